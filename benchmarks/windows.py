"""What windows cost: Chen in windows of 20 frames, against whole clips at the same total count.

python benchmarks/windows.py DATA_DIR
"""

import sys
import tempfile
from pathlib import Path

import numpy as np

import vidgraph as vg

rows = []
for clip in vg.read_dataset("chen", Path(sys.argv[1], "chen")):
    whole = vg.segment(clip.video)
    with tempfile.TemporaryDirectory() as folder:
        row = []
        for count in (25, 50, 100):
            vg.segment_long(clip.video, Path(folder, "r.h5"), window=20, n_segments=count)
            parts = vg.evaluate(vg.read_labels(Path(folder, "r.h5")), clip.truth)
            one = vg.evaluate(whole.cut(parts["segments"]), clip.truth)
            row.append([count, parts["segments"], parts["acc"], parts["ue"], one["acc"], one["ue"]])
    rows.append(row)
for means in np.mean(rows, axis=0):
    print(
        "{:.0f} a window, {:.0f} in all: ACC / UE {:.2f} / {:.2f}, whole {:.2f} / {:.2f}".format(
            *means
        )
    )
