"""Score `spread_labels` from strokes on each clip's middle frame, and time it on Chen.

python benchmarks/strokes.py DATA_DIR [FOLDER_OF_VERSION_0.2.0]

The time includes `border_chance`. Given the earlier version, it is also stated as a share of the
time in which that version builds the graph; the two take turns on every clip.
"""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from scipy import ndimage
from skimage.morphology import skeletonize

import vidgraph as vg
from vidgraph.seeding.spreading import METHODS, STEP_LENGTH
from vidgraph.support.spreadsheets import markdown

LEAST_IOU, MOST_TIME = 0.76, 0.2
BUILDER = """
import sys, time, numpy as np, vidgraph as vg
frames = np.load(sys.argv[1])
vg.build_graph(frames[:6])
start = time.perf_counter()
vg.build_graph(frames)
print(time.perf_counter() - start)
"""
VARIANTS = {method: {"method": method} for method in METHODS} | {
    "geodesic, with no jumps": {"weight": "length of a step"},
    "random-walk, on exp(-8 p)": {"method": "random-walk", "weight": "gentle affinity"},
    "potts, with no data term": {"method": "potts", "weight": "steep affinity"},
}


def clips(data):
    """Yield (set, frames, truth). Where a set has a background, that is a class too."""
    for clip in vg.read_dataset("chen", data / "chen"):
        yield "Chen", np.asarray(clip.video), clip.truth
    for clip in vg.read_dataset("davis", data / "davis", stop=50, scale=0.5):
        yield "DAVIS", np.asarray(clip.video), 1 + (clip.truth > 0)
    for path in sorted((data / "cells").glob("*.npz")):
        with np.load(path) as cells:
            for span in (slice(0, 20), slice(30, 50)):
                yield "Cells", cells["images"][span], 1 + cells["masks"][span].astype(int)


def draw_strokes(truth):
    """Return the skeleton of each true region, after 3 pixels are taken off its rim."""
    strokes = np.zeros_like(truth)
    for region in np.setdiff1d(truth, [0]):
        core = ndimage.binary_erosion(truth == region, iterations=3)
        strokes[skeletonize(core)] = region
    return strokes


def class_iou(labels, truth, classes):
    found, wanted = labels[truth > 0], truth[truth > 0]
    return np.mean(
        [
            ((found == c) & (wanted == c)).sum() / ((found == c) | (wanted == c)).sum()
            for c in classes
        ]
    )


def earlier_building_time(folder, frames):
    with tempfile.TemporaryDirectory() as scratch:
        np.save(path := Path(scratch, "clip.npy"), frames)
        return float(subprocess.check_output([sys.executable, "-c", BUILDER, path], cwd=folder))


def main(data, earlier=None):
    vg.spread_labels(vg.build_graph(vg.sample_clip(2)), {0: 1, 9: 2})  # Compile.
    scores, seconds, building = {label: {} for label in VARIANTS}, [], []
    for name, frames, truth in clips(Path(data)):
        graph, middle = vg.build_graph(frames), len(truth) // 2
        strokes = draw_strokes(truth[middle])
        if name == "Chen" and earlier:
            start = time.perf_counter()
            vg.spread_labels(graph, {middle: strokes})
            seconds.append(time.perf_counter() - start)
            building.append(earlier_building_time(earlier, frames))
        chance = vg.border_chance(graph)
        graph.set_edge_values("length of a step", chance**2 + STEP_LENGTH)
        graph.set_edge_values("gentle affinity", np.exp(-8 * chance), role="affinity")
        graph.set_edge_values("steep affinity", 1 / (chance**2 + STEP_LENGTH), role="affinity")
        for label, options in VARIANTS.items():
            labels = vg.spread_labels(graph, {middle: strokes}, **options).volume()
            iou = class_iou(labels, truth, np.setdiff1d(strokes, [0]))
            scores[label].setdefault(name, []).append(iou)
    means = {label: {k: np.mean(v) for k, v in sets.items()} for label, sets in scores.items()}
    print(markdown([{"method": label} | row for label, row in means.items()]))
    assert means["geodesic"]["Chen"] >= LEAST_IOU
    if earlier:
        share = sum(seconds) / sum(building)
        print(f"{np.mean(seconds):.3f} s a clip, {share:.2f} of the earlier version's building")
        assert share < MOST_TIME


if __name__ == "__main__":
    main(*sys.argv[1:])
