"""`propagate` from the first frame's mask, on whole DAVIS clips at 854x480.

python benchmarks/propagation.py DATA_DIR
"""

import sys
import time
from pathlib import Path

import numpy as np

import vidgraph as vg
from vidgraph.support.spreadsheets import markdown

TRAINED_ON = ("bmx-trees", "dance-twirl", "drift-straight", "kite-surf")

vg.propagate(vg.sample_clip(3), points=[(0, 100, 70, 1)])  # Warm up.
rows = []
for clip in vg.read_dataset("davis", Path(sys.argv[1], "davis")):
    start, middle = time.perf_counter(), len(clip.video) // 2
    result = vg.propagate(clip.video, {0: clip.truth[0]})
    volume, done = result.volume(), time.perf_counter()
    result.correct({middle: clip.truth[middle]})
    times = {
        "frames a second": len(volume) / (done - start),
        "correction (s)": time.perf_counter() - done,
    }
    half = "trained on" if clip.name in TRAINED_ON else "held out"
    rows.append({"clip": clip.name, "half": half} | vg.evaluate_masks(volume, clip.truth) | times)
for half in ("trained on", "held out"):
    means = {k: np.mean([row[k] for row in rows if row["half"] == half]) for k in list(rows[0])[2:]}
    rows.append({"clip": "mean", "half": half} | means)
print(markdown(rows))
