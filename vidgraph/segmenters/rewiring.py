"""Added and dropped edges, for the methods that find pairs of their own in the pixels.

Such a method would overlook an edge that `VideoGraph.with_edges` added, and would find again one
that `VideoGraph.without_edges` dropped.
"""

import numpy as np

from vidgraph.algorithms.edges import components
from vidgraph.graph.core import VideoGraph
from vidgraph.graph.pooling import find_pairs
from vidgraph.segmenters.terms import Term, main_affinity


def allowed_pairs(graph: VideoGraph, pairs: np.ndarray) -> np.ndarray:
    """Mark the (n, 2) `pairs` that are no dropped edge, and join no parts that were cut apart."""
    if not len(graph.dropped):
        return np.ones(len(pairs), bool)
    u, v = components(graph.n_nodes, graph.edges)[pairs.T]
    return (u == v) & (find_pairs(graph.dropped, pairs, graph.n_nodes) < 0)


def rewired(graph: VideoGraph, own: Term) -> Term:
    """Return a method's `own` affinity less the dropped edges, and with the added ones.

    The method's scale is its own, so an added edge is placed on it by rank. If its ``affinity``
    beats 80% of the touching edges, it gets the value that beats 80% of the method's on those.
    A pair that the method has already keeps the larger value.
    """
    kept, added = allowed_pairs(graph, own.pairs), graph.base.mask("added")
    if kept.all() and not added.any():
        return own
    pairs, values = own.pairs[kept], own.affinity[kept]
    if added.any():
        row, affinity = find_pairs(pairs, graph.edges, graph.n_nodes), main_affinity(graph)
        new, both = affinity[added], ~added & (row >= 0)
        if both.any():
            new = np.interp(new, np.sort(affinity[both]), np.sort(values[row[both]]))
        known = row[added] >= 0
        np.maximum.at(values, row[added][known], new[known])
        pairs = np.vstack([pairs, graph.edges[added][~known]])
        values = np.append(values, new[~known])
    return Term(pairs, values)
