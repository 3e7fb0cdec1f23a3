"""Tables and region graphs of labelled nodes."""

from dataclasses import dataclass

import numpy as np

from vidgraph.algorithms.grouping import group_pairs, mean_rows, sum_rows
from vidgraph.features.standard import contact, sizes
from vidgraph.graph.core import VideoGraph
from vidgraph.graph.tables import Table, flatten

_AVERAGED = ("y", "x", "lab", "channels", "flow")


@dataclass(frozen=True, eq=False)
class Pieces:
    """Nodes and edges in a form that can be grouped into regions, and grouped again.

    Node columns are ``volume``, ``first_*`` and ``last_*`` extremes, and volume-weighted means.
    Edge columns are ``contact`` and contact-weighted means.
    """

    nodes: Table
    pairs: np.ndarray
    edges: Table


def as_pieces(graph: VideoGraph) -> Pieces:
    """Describe a graph's nodes as pieces of regions."""
    known = graph.node_attributes
    nodes = {}
    for name in ("frame", "source_frame"):
        if name in known:
            nodes[f"first_{name}"] = nodes[f"last_{name}"] = known[name]
    nodes["volume"] = sizes(graph)
    nodes |= {name: known[name] for name in _AVERAGED if name in known}
    edges = {"contact": contact(graph)}
    for name in ("distance", "affinity"):
        if name in graph.edge_attributes and not graph.edge_attributes[name].kind:
            edges[name] = graph.edge_values(name)
    return Pieces(nodes, graph.edges, edges)


def group_pieces(pieces: Pieces, labels: np.ndarray) -> Pieces:
    """Join the pieces that share a label, and name it ``segment``; label 0 is left out."""
    ids = np.unique(labels[labels > 0])
    group, n = np.where(labels > 0, np.searchsorted(ids, labels), -1), len(ids)
    nodes, counted = {"segment": ids}, (group >= 0) & (pieces.nodes["volume"] > 0)
    for name, values in pieces.nodes.items():
        if name.startswith(("first_", "last_")):
            extreme, start = (np.minimum, values.max()) if "first" in name else (np.maximum, 0)
            nodes[name] = np.full(n, start, values.dtype)
            extreme.at(nodes[name], group[counted], values[counted])
        elif name == "volume":
            nodes[name] = sum_rows(group, values, n).round().astype(np.int64)
        elif name != "segment":
            nodes[name] = mean_rows(group, values, n, pieces.nodes["volume"])
    pairs, border = group_pairs(group[pieces.pairs[:, 0]], group[pieces.pairs[:, 1]], n)
    touch = pieces.edges["contact"]
    edges = {name: mean_rows(border, v, len(pairs), touch) for name, v in pieces.edges.items()}
    return Pieces(nodes, pairs, edges | {"contact": sum_rows(border, touch, len(pairs))})


def region_graph(pieces: Pieces, labels: np.ndarray) -> VideoGraph:
    """See `Segmentation.region_graph`."""
    regions = group_pieces(pieces, labels)
    graph = VideoGraph(np.zeros(len(regions.nodes["segment"]), int), regions.pairs)
    for name, values in regions.nodes.items():
        graph.set_node_values(name, values)
    for name, values in regions.edges.items():
        graph.set_edge_values(name, values, role="other" if name == "contact" else name)
    return graph


def segment_table(regions: VideoGraph) -> Table:
    """Return the segment table of a region graph."""
    left_out = ("frame", "y", "x", "flow")
    return flatten({k: v for k, v in regions.node_attributes.items() if k not in left_out})
