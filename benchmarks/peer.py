"""The default method, or another, beside the higra peer: quality, time and stages, in one run.

python benchmarks/peer.py DATA_DIR [--all-methods]

A speed is the peer's time divided by ours, warm, from a uint8 array to a label volume.
"""

import argparse
import time
from pathlib import Path

import higra as hg
import numpy as np
from skimage.color import rgb2lab
from stages import stage_table

import vidgraph as vg
from vidgraph.support.spreadsheets import markdown

# The sets, and the counts to score at beside the timed one.
SETS = {
    "chen": ({}, (50, 100, 200, 500)),
    "davis": ({"stop": 30, "scale": 0.5}, (20, 100)),
    "segtrack": ({}, (1000,)),
}
OURS = {"agglomerative": ("agglomerative", {"n_segments": 100}, None)}
OTHERS = {
    **{
        f"quality {q}": ("agglomerative", {"n_segments": 100, "quality": q}, (100,))
        for q in (0.7, 1, 2)
    },
    "pgp, geodesic": ("pgp", {"geodesic": True}, (None,)),
    "spectral, geodesic": ("spectral", {"geodesic": True, "n_segments": 100}, (100,)),
    "gbh": ("gbh", {"n_segments": 100}, (50, 100, 200, 500)),
    "msp-mrf": ("msp-mrf", {"n_segments": 50}, (None, 100)),
    "leiden": ("leiden", {"n_segments": 100}, (None,)),
}


def peer(frames):
    """Return the peer's volume at 100 segments, and a function for other counts."""
    grid = hg.get_6_adjacency_graph(frames.shape[:3])
    weights = hg.weight_graph(grid, rgb2lab(frames), hg.WeightFunction.L2)
    tree, heights = hg.watershed_hierarchy_by_volume(grid, weights)
    explorer = hg.HorizontalCutExplorer(tree, heights)

    def cut(count):
        return explorer.horizontal_cut_from_num_regions(count).labelisation_leaves(tree)

    return cut(100), cut


def ours(frames, method, parameters):
    result = vg.segment(frames, method, **parameters)
    return result.volume(), lambda count: result.cut(count).volume()


def compare(clips, counts, methods):
    runs = {"higra peer": (peer, counts)}
    for label, (method, parameters, own) in methods.items():
        runs[label] = (lambda f, m=method, p=parameters: ours(f, m, p)), own or counts
    for run, _ in runs.values():
        run(np.asarray(vg.sample_clip(6)))  # Warm up.
    seconds, scores = {label: [] for label in runs}, {}
    for clip in clips:
        frames = np.asarray(clip.video)
        for label, (run, levels) in runs.items():
            start = time.perf_counter()
            volume, cut = run(frames)
            seconds[label].append(time.perf_counter() - start)
            for count in levels:
                found = vg.evaluate(cut(count) if count else volume, clip.truth)
                scores.setdefault((label, count), []).append(found)
            del cut
    return [
        {"method": label}
        | {k: np.mean([s[k] for s in found]) for k in ("segments", "acc", "ue", "br", "bp")}
        | {
            "seconds": np.mean(seconds[label]),
            "speed": sum(seconds["higra peer"]) / sum(seconds[label]),
        }
        for (label, _), found in scores.items()
    ]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="holds chen/, davis/ and segtrack/")
    parser.add_argument("--sets", nargs="+", choices=SETS, default=list(SETS))
    parser.add_argument("--all-methods", action="store_true", help="on Chen")
    arguments = parser.parse_args()
    for name in arguments.sets:
        options, counts = SETS[name]
        methods = OURS | OTHERS if arguments.all_methods and name == "chen" else OURS
        clips = vg.read_dataset(name, arguments.data / name, **options)
        print(f"{name}\n{markdown(compare(clips, counts, methods))}", flush=True)
    print(markdown(stage_table(next(vg.read_dataset("chen", arguments.data / "chen")).video)))


if __name__ == "__main__":
    main()
