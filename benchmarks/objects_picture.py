"""Draw docs/images/objects.png: `find_objects` on two generated clips.

python benchmarks/objects_picture.py
"""

from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
from crowd import crowd

import vidgraph as vg

FRAMES = (4, 24, 44)
clips = {
    "Moving camera": np.asarray(vg.sample_clip(48, (240, 427))),
    "Fixed camera": crowd(4, n_frames=48, size=(240, 427))[0],
}
figure, axes = plt.subplots(2, 1 + len(FRAMES), figsize=(12, 3.75), layout="constrained")
for (name, frames), row in zip(clips.items(), axes, strict=True):
    found = vg.find_objects(frames)
    row[0].imshow(frames[FRAMES[0]])
    row[0].set_title(f"{name}, frame {FRAMES[0]}", fontsize=10)
    row[0].set_axis_off()
    for t, ax in zip(FRAMES, row[1:], strict=True):
        vg.plot.segments(found, t, ax=ax).set_title(f"find_objects, frame {t}", fontsize=10)
figure.savefig(Path(__file__).parents[1] / "docs" / "images" / "objects.png", dpi=100)
