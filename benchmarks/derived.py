"""Time each derived graph on a parent and on one of ten times its size, or score added edges.

python benchmarks/derived.py
python benchmarks/derived.py CHEN_DIR

Times are CPU time, the least of five runs. A growth near 10 is in proportion to the parent.
"""

import sys
import time

import numpy as np

import vidgraph as vg
from vidgraph.support.spreadsheets import markdown


def calls(graph):
    result = vg.segment(graph, n_segments=graph.n_nodes // 100)
    pairs = vg.nearest_edges(graph, "lab")
    coarse = vg.segment(result.region_graph(), "leiden")
    inside = graph.node_values("x") < graph.shape[2] / 2
    dropped = graph.edge_values("distance") > np.median(graph.edge_values("distance"))
    return {
        "subgraph(nodes=)": lambda: graph.subgraph(nodes=inside),
        "without_edges": lambda: graph.without_edges(dropped),
        "with_edges": lambda: graph.with_edges(pairs),
        "region_graph": result.region_graph,
        "result.on": lambda: coarse.on(graph),
        'nearest_edges of "lab"': lambda: vg.nearest_edges(graph, "lab"),
    }


def cpu_seconds(call):
    start = time.process_time()
    call()
    return time.process_time() - start


def time_all(n_frames):
    graph = vg.build_graph(vg.sample_clip(n_frames))
    print(graph)
    return {name: min(cpu_seconds(call) for _ in range(5)) for name, call in calls(graph).items()}


def timing_rows():
    small, large = time_all(20), time_all(200)
    return [
        {
            "call": k,
            "20 frames (ms)": 1e3 * s,
            "200 frames (ms)": 1e3 * large[k],
            "growth": large[k] / s,
        }
        for k, s in small.items()
    ]


def added_edge_rows(folder):
    """Give the best-segment IoU and the count of each method, with 5 neighbours in a feature."""
    found = {}
    for clip in vg.read_dataset("chen", folder):
        plain = vg.build_graph(clip.video)
        for feature in ("none", "lab", "semantic"):
            graph = (
                plain if feature == "none" else plain.with_edges(vg.nearest_edges(plain, feature))
            )
            for method in ("agglomerative", "multicut", "leiden"):
                scores = vg.evaluate(vg.segment(graph, method), clip.truth)
                found.setdefault((method, feature), []).append([scores["iou"], scores["segments"]])
    return [
        dict(
            zip(
                ("method", "neighbours", "iou", "segments"),
                (*key, *np.mean(values, axis=0)),
                strict=True,
            )
        )
        for key, values in sorted(found.items())
    ]


print(markdown(added_edge_rows(sys.argv[1]) if sys.argv[1:] else timing_rows()))
