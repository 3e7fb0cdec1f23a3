"""Where the default method loses accuracy: in superpixels, in temporal links, or in merging.

python benchmarks/errors.py DATA_DIR OUT.png

The picture shows wrongly assigned pixels of each Chen clip: yellow where the superpixel is to
blame, and red where merging is.
"""

import sys
from pathlib import Path

import numpy as np
from PIL import Image

import vidgraph as vg
from vidgraph.algorithms.edges import components
from vidgraph.support.spreadsheets import markdown

rows, pictures = [], []
for name, options in (("chen", {}), ("davis", {"stop": 30, "scale": 0.5})):
    scores = []
    for clip in vg.read_dataset(name, Path(sys.argv[1], name), **options):
        result = vg.segment(clip.video, n_segments=100)
        graph = result.graph
        nodes = graph.paint(np.arange(graph.n_nodes))
        ceiling = vg.best_grouping(nodes, clip.truth)
        best = graph.pool(ceiling).round()
        # With perfect merging, a region still comes in as many pieces as the edges leave it.
        pieces = components(graph.n_nodes, graph.edges[graph.node_distance(best) == 0])
        volumes = np.bincount(pieces, graph.node_values("area"))
        largest = np.isin(pieces, np.argsort(-volumes)[:100])
        linked = graph.paint(np.where(largest, pieces, -1))
        scores.append([vg.evaluate(each, clip.truth)["acc"] for each in (nodes, linked, result)])
        if name == "chen":
            t = graph.n_frames // 2
            picture, truth = clip.video[t] // 2, clip.truth[t]
            picture[(vg.best_grouping(result, clip.truth)[t] != truth) & (truth > 0)] = 255, 0, 0
            picture[(ceiling[t] != truth) & (truth > 0)] = 255, 255, 0
            pictures.append(picture)
    columns = ("every superpixel alone", "perfect merging to 100", "ours at 100")
    rows.append({"set": name} | dict(zip(columns, np.mean(scores, axis=0), strict=True)))
print(markdown(rows))
Image.fromarray(np.vstack([np.hstack(pictures[:4]), np.hstack(pictures[4:])])).save(sys.argv[2])
