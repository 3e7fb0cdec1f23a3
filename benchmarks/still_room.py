"""Whether ids last in fixed-camera video, at the default level and at 40 segments.

python benchmarks/still_room.py VIDEO [SCALE]

"kept N" is the share of still pixels that have the same id N frames later. "foreground" is the
share of pixels far from their median colour that lie in segments made mostly of such pixels.
"""

import sys
import tempfile
from pathlib import Path

import numpy as np

import vidgraph as vg

STRIDE, LAGS, FAR = 20, (80, 400, 1000), 45

video = vg.read_video(sys.argv[1], scale=float(sys.argv[2]) if sys.argv[2:] else 0.4)
rgb = np.asarray(video[::STRIDE])
foreground = np.abs(rgb - np.median(rgb, axis=0)).max(axis=-1) > FAR
still = ~foreground.any(axis=0)


def report(level, labels):
    ids = labels[::STRIDE]
    kept = {f"kept {n}": (ids[n // STRIDE :] == ids[: -n // STRIDE])[:, still].mean() for n in LAGS}
    share = np.bincount(ids.ravel(), foreground.ravel()) / np.bincount(ids.ravel()).clip(1)
    counts = {"segments": labels.max(), "a frame": np.mean([len(np.unique(x)) for x in ids])}
    scores = counts | kept | {"foreground": (share[ids[foreground]] > 0.5).mean()}
    print(level, {name: round(float(value), 2) for name, value in scores.items()})


with tempfile.TemporaryDirectory() as folder:
    vg.segment_long(video, path := Path(folder, "r.h5"))
    report("default", vg.read_labels(path))
    if hasattr(vg, "load_result"):  # Version 0.1 stores one level.
        report("40", vg.load_result(path).cut(40).volume())
