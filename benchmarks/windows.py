"""What windows cost: Chen in windows of 20 frames, against whole clips at the same count.

python benchmarks/windows.py DATA_DIR [N_COPIES]

Merging is chaotic, so up to 4 mirrored copies of each clip may be averaged.
"""

import sys
import tempfile
from pathlib import Path

import numpy as np

import vidgraph as vg

COUNTS = (25, 50, 100)
MIRRORED_AXES = [(), (2,), (1,), (1, 2)][: int(sys.argv[2]) if sys.argv[2:] else 1]


def in_windows(video, path):
    """Yield the labels at each count."""
    for count in COUNTS:
        # Version 0.1 stores one level.
        if count == COUNTS[0] or not hasattr(vg, "load_result"):
            vg.segment_long(video, path, window=20, n_segments=count)
            yield vg.read_labels(path)
        else:
            yield vg.load_result(path).cut(count).volume()


scores = {count: [] for count in COUNTS}
for clip in vg.read_dataset("chen", Path(sys.argv[1], "chen")):
    for axes in MIRRORED_AXES:
        video, truth = np.flip(np.asarray(clip.video), axes).copy(), np.flip(clip.truth, axes)
        whole = vg.segment(video)
        with tempfile.TemporaryDirectory() as folder:
            for count, labels in zip(COUNTS, in_windows(video, Path(folder, "r.h5")), strict=True):
                parts, one = vg.evaluate(labels, truth), vg.evaluate(whole.cut(count), truth)
                scores[count].append(
                    [parts["segments"], parts["acc"], one["acc"], parts["ue"], one["ue"]]
                )
for count, rows in scores.items():
    line = "{} asked, {:.1f} given: ACC {:.2f} (whole {:.2f}), UE {:.2f} (whole {:.2f})"
    print(line.format(count, *np.mean(rows, axis=0)))
