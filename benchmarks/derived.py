"""Time each derived graph on a parent, and on one of ten times the size.

python benchmarks/derived.py

Times are CPU seconds, the least of five runs. A growth near 10 is in proportion to the parent.
"""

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


small, large = time_all(20), time_all(200)
rows = [
    {
        "call": k,
        "20 frames (ms)": 1e3 * s,
        "200 frames (ms)": 1e3 * large[k],
        "growth": large[k] / s,
    }
    for k, s in small.items()
]
print(markdown(rows))
