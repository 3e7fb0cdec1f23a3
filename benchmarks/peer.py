"""The default method, or every method, beside the peers: quality and time, in one run.

python benchmarks/peer.py DATA_DIR [--all-methods] [--chart OUT.png]

A speed is higra's time divided by ours, warm, from a uint8 array to a label volume.
"""

import argparse
import time
from functools import partial
from pathlib import Path

import higra as hg
import numpy as np
from matplotlib.figure import Figure
from skimage.color import rgb2lab

import vidgraph as vg
from vidgraph.builder import default_quality
from vidgraph.cues.contours import learned_contours
from vidgraph.support.parallel import spread
from vidgraph.support.spreadsheets import markdown

# The sets, and the counts to score at beside the timed one.
SETS = {
    "chen": ({}, (50, 100, 200, 500)),
    "davis": ({"stop": 30, "scale": 0.5}, (20, 100)),
    "segtrack": ({}, (1000,)),
}
SCORES = ("segments", "acc", "ue", "br", "bp", "iou")


def watershed(voxels, weight):
    """Return higra's volume at 100 segments, and a function for other counts."""
    grid = hg.get_6_adjacency_graph(voxels.shape[:3])
    tree, heights = hg.watershed_hierarchy_by_volume(grid, hg.weight_graph(grid, voxels, weight))
    explorer = hg.HorizontalCutExplorer(tree, heights)

    def cut(count):
        return explorer.horizontal_cut_from_num_regions(count).labelisation_leaves(tree)

    return cut(100), cut


def peer(frames):
    return watershed(rgb2lab(frames), hg.WeightFunction.L2)


def peer_on_our_contours(frames):
    contours = spread(
        lambda frame: learned_contours(frame, default_quality(frame.shape))[0], frames
    )
    return watershed(np.array(contours), hg.WeightFunction.mean)


def static_grid(frames):
    y, x = (10 * np.arange(side) // side for side in frames.shape[1:3])
    return np.broadcast_to(1 + 10 * y[:, None] + x, frames.shape[:3]), None


def ours(method, frames, **parameters):
    result = vg.segment(frames, method, **parameters)
    return result.volume(), lambda count: result.cut(count).volume()


def contenders(counts, everything):
    """Return, by label, a function of the frames and the counts to score it at; None is its own."""
    runs = {
        "higra": (peer, counts),
        "default": (partial(ours, "agglomerative", n_segments=100), counts),
        "multicut": (partial(ours, "multicut"), [None]),
        "a 10x10 grid": (static_grid, [None]),
    }
    if everything:
        runs["higra on our contours"] = (peer_on_our_contours, [None])
        for label, method, parameters in (
            ("quality=1", "agglomerative", {"quality": 1}),
            ("quality=2", "agglomerative", {"quality": 2}),
            *((name, name, {}) for name in ("spectral", "gbh", "msp-mrf", "leiden")),
        ):
            runs[label] = (partial(ours, method, n_segments=100, **parameters), [None])
        runs["pgp"] = (partial(ours, "pgp", geodesic=True), [None, 100])
    return runs


def compare(clips, runs):
    for run, _ in runs.values():
        run(np.asarray(vg.sample_clip(6)))  # Warm up.
    seconds, scores = {label: [] for label in runs}, {}
    for clip in clips:
        frames = np.asarray(clip.video)
        for label, (run, counts) in runs.items():
            start = time.perf_counter()
            volume, cut = run(frames)
            seconds[label].append(time.perf_counter() - start)
            for count in counts:
                found = vg.evaluate(cut(count) if count else volume, clip.truth)
                scores.setdefault((label, count), []).append(found)
            del cut
    return [
        {"method": label}
        | {name: np.mean([each[name] for each in found]) for name in SCORES}
        | {"seconds": np.mean(seconds[label]), "speed": sum(seconds["higra"]) / sum(seconds[label])}
        for (label, _), found in scores.items()
    ]


def draw(rows, path):
    """Plot accuracy against time, for the methods that ran at about 100 segments."""
    figure = Figure(figsize=(7, 4), layout="constrained")
    axes = figure.subplots()
    for row in rows:
        if abs(row["segments"] - 100) < 10 and "grid" not in row["method"]:
            place, is_peer = (row["seconds"], row["acc"]), "higra" in row["method"]
            axes.plot(*place, "s" if is_peer else "o", color="C1" if is_peer else "C0")
            axes.annotate(
                row["method"], place, (0, 6), textcoords="offset points", ha="center", size=8
            )
    axes.set(xscale="log", xlabel="Seconds a clip", ylabel="Accuracy (ACC), in percent")
    axes.set_title("Chen at about 100 segments, on two cores")
    axes.set_xticks([0.5, 1, 2, 5, 10], ["0.5", "1", "2", "5", "10"])
    axes.minorticks_off()
    axes.margins(x=0.15, y=0.12)
    figure.savefig(path, dpi=110)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="holds chen/, davis/ and segtrack/")
    parser.add_argument("--sets", nargs="+", choices=SETS, default=list(SETS))
    parser.add_argument("--all-methods", action="store_true", help="on Chen")
    parser.add_argument("--chart", type=Path, help="of Chen")
    arguments = parser.parse_args()
    for name in arguments.sets:
        options, counts = SETS[name]
        runs = contenders(counts, arguments.all_methods and name == "chen")
        rows = compare(vg.read_dataset(name, arguments.data / name, **options), runs)
        print(f"{name}\n{markdown(rows)}", flush=True)
        if arguments.chart and name == "chen":
            draw(rows, arguments.chart)


if __name__ == "__main__":
    main()
