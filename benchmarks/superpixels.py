"""Each kind of superpixel on microscopy: what a perfect grouping keeps, and the default method.

python benchmarks/superpixels.py DATA_DIR

A score is the mean over cells of the volume IoU: of the perfect grouping, or of the best single
segment at 100 segments. It takes 10 frames from the middle of each sequence.
"""

import sys
from pathlib import Path

import numpy as np

import vidgraph as vg
from vidgraph.support.spreadsheets import markdown

GRAPHS = {
    "default": {},
    "gradient contours": {"contours": "gradient"},
    "ers": {"superpixels": "ers"},
    "slic": {"superpixels": "slic"},
}

rows = []
for path in sorted(Path(sys.argv[1], "cells").glob("*.npz")):
    data = np.load(path)
    middle = len(data["masks"]) // 2
    frames, truth = (data[name][middle : middle + 10] for name in ("images", "masks"))
    for name, options in GRAPHS.items():
        graph = vg.build_graph(frames, **options)
        perfect = vg.best_grouping(graph.paint(np.arange(graph.n_nodes)), truth + 1)
        rows.append(
            {
                "sequence": path.stem,
                "superpixels": name,
                "perfect grouping": vg.evaluate(perfect, truth)["iou"],
                "100 segments": vg.evaluate(vg.segment(graph, n_segments=100), truth)["iou"],
            }
        )
print(markdown(rows))
