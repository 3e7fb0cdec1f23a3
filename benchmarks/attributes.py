"""Check that the rule for ``attributes=`` is fair to every method, on Chen.

python benchmarks/attributes.py DATA_DIR [N_FRAMES]

A constant must change no label, and a noisy copy of the true boundaries must raise the
best-segment IoU. The same values, shuffled over the edges, are the control.
The manual shows the first 30 frames; on whole clips, the gain of pgp at its own count is chance.
"""

import sys
from pathlib import Path

import numpy as np

import vidgraph as vg
from vidgraph.support.spreadsheets import markdown

NOISE = 0.3  # The standard deviation added to 1 on a true boundary, and to 0 elsewhere.
LEVELS = (None, 25)  # None is the method's own count.


def graph_with_attributes(clip):
    graph, rng = vg.build_graph(clip.video), np.random.default_rng(0)
    nodes = graph.paint(np.arange(graph.n_nodes))
    region = np.zeros(graph.n_nodes)
    region[nodes] = vg.best_grouping(nodes, clip.truth)
    noisy = np.abs(rng.normal(graph.node_distance(region) > 0, NOISE))
    graph.set_edge_values("boundaries", noisy)
    graph.set_edge_values("shuffled", rng.permutation(noisy))
    graph.set_edge_values("constant", np.ones(graph.n_edges))
    return graph


def score(clip, graph, method):
    """Yield a row for each attribute and level."""
    plain = vg.segment(graph, method)
    flat = vg.segment(graph, method, attributes={"constant": 1})
    assert np.array_equal(flat.labels, plain.labels), f"a constant changes {method} on {clip.name}"
    for name in ("none", "boundaries", "shuffled"):
        result = plain if name == "none" else vg.segment(graph, method, attributes={name: 1})
        for count in LEVELS:
            run = {"clip": clip.name, "method": name, "level": count}
            yield run | vg.evaluate(result.cut(count) if count else result, clip.truth)


def main(data, stop=None):
    rows = {method: [] for method in vg.list_methods()}
    for clip in vg.read_dataset("chen", Path(data, "chen"), stop=stop and int(stop)):
        graph = graph_with_attributes(clip)
        for method in rows:
            rows[method] += score(clip, graph, method)
    table, gains = [], []
    for method, report in zip(rows, map(vg.Report, rows.values()), strict=True):
        for i, count in enumerate(LEVELS):
            plain = report.summary[i]
            row = {"method": method, "count": count or f"own: {plain['segments']:.0f}"}
            row["IoU"] = plain["iou"]
            for name in ("boundaries", "shuffled"):
                gap = report.difference(name, "none")[i]
                row[name] = f"{gap['difference']:+.3f} ± {gap['high'] - gap['difference']:.3f}"
            gains.append(report.difference("boundaries", "none")[i]["difference"])
            table.append(row)
    print(markdown(table))
    assert min(gains) > 0, "the true boundaries do not help every method"


if __name__ == "__main__":
    main(*sys.argv[1:])
