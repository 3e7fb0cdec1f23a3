"""`link`: from a graph of instances to tracks."""

from collections.abc import Mapping

import numpy as np

from vidgraph.algorithms.edges import components
from vidgraph.algorithms.grouping import best_rows, group_pairs, renumber
from vidgraph.graph.core import VideoGraph
from vidgraph.graph.pooling import find_pairs
from vidgraph.linking.assignment import choose_events
from vidgraph.linking.candidates import LEAST_GAIN
from vidgraph.linking.occlusions import follow_through_occlusions
from vidgraph.linking.tracks import Tracks
from vidgraph.segmenters.terms import attribute_shifts
from vidgraph.support.checks import check_number
from vidgraph.support.errors import InputError

FORBIDDEN = 1.5 * LEAST_GAIN  # No track takes an edge whose gain is lower, even through a merge.


def link(graph: VideoGraph, attributes: Mapping[str, float] | None = None) -> Tracks:
    """Choose the tracks through a graph of instances.

    Parameters
    ----------
    graph : VideoGraph
        From `instance_graph`, or the ``graph`` of a result of `track`. It is left unchanged. Its
        temporal edges are the links that may be made, and ``gain`` says what each is worth.
    attributes : mapping of str to float, optional
        Further edge attributes, with their weights. As in every method, each moves an edge's log
        odds by its weight times its standard score, so a constant changes nothing.

    Returns
    -------
    Tracks

    Examples
    --------
    >>> import vidgraph as vg
    >>> graph = vg.instance_graph(*vg.sample_cells(4)[:2])
    >>> graph.set_edge_values("brightness_gap", graph.node_distance("channels"))
    >>> link(graph, {"brightness_gap": 2.0}).parents == link(graph).parents
    True
    """
    if not isinstance(graph, VideoGraph) or "instance" not in graph.node_attributes:
        raise InputError("link takes a graph from instance_graph; for a video and masks, use track")
    for name, weight in (attributes or {}).items():
        check_number(f"the weight of {name!r}", weight, 0)
    # The result's graph gains an attribute, so it is a copy.
    return tracks_on(graph.without_edges(np.zeros(graph.n_edges, bool)), attributes or {})


def tracks_on(graph: VideoGraph, attributes: Mapping[str, float]) -> Tracks:
    """Do `link`, and mark the chosen edges of `graph` itself as ``linked``."""
    rows, chain, divisions = solve(graph, attributes)
    # The masks are the user's, so an instance that holds several tracks shows one: that to which
    # most of its chain of plain links belongs.
    node, held = rows.T
    cell = group_pairs(chain[node], graph.n_nodes + held, graph.n_nodes + len(rows))[1]
    votes = np.bincount(cell, np.bincount(node)[node] == 1)[cell]
    labels = renumber(held[best_rows(node, votes)]) + 1
    order = np.lexsort((graph.frame, labels))
    steps = np.column_stack([order[:-1], order[1:]])[np.diff(labels[order]) == 0]
    chosen = np.vstack([steps, divisions[:, :2], divisions[:, ::2]])
    linked = find_pairs(chosen, graph.edges_of("temporal"), graph.n_nodes) >= 0
    graph.set_edge_values("linked", linked, role="other", kind="temporal")
    parents = {child: mother for mother, *pair in labels[divisions].tolist() for child in pair}
    tracks = Tracks(graph, labels, background=0, details={"parents": dict(sorted(parents.items()))})
    tracks.method = f"link(attributes={dict(attributes)})"
    return tracks


def solve(
    graph: VideoGraph, attributes: Mapping[str, float], worth: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return (instance, track) rows, each instance's chain of one-to-one links, and the divisions.

    Those are (mother, daughter, daughter) instances. For `worth`, see `follow_through_occlusions`.
    """
    shifts = attribute_shifts(graph, attributes)[graph.base.mask("temporal")]
    gain = graph.edge_values("gain", "temporal") - shifts
    allowed = gain > FORBIDDEN
    pairs = np.sort(graph.edges_of("temporal")[allowed], axis=1)
    shifts, gain = shifts[allowed], gain[allowed]
    triples, triple_gain = _divisions(graph, pairs, shifts)
    links, divisions = choose_events(graph.frame, pairs, gain, triples, triple_gain)
    chain = components(graph.n_nodes, links)
    if "sisters" in graph.edge_sets:  # Where cells divide, a parting is no sign of a merge.
        return np.column_stack([range(graph.n_nodes), chain]), chain, divisions
    overlap = graph.edge_values("overlap", "temporal")[allowed]
    return follow_through_occlusions(graph, pairs, overlap, shifts, links, worth), chain, divisions


def _divisions(
    graph: VideoGraph, pairs: np.ndarray, shifts: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the divisions whose two edges are among `pairs`, and their gains."""
    if not len(sisters := graph.edge_sets.get("sisters", ())):
        return np.empty((0, 3), int), np.empty(0)
    sisters, numbers = graph.edge_sets["sisters"], graph.node_values("instance")
    mother = numbers.searchsorted(sisters.values("mother")).clip(max=graph.n_nodes - 1)
    triples = np.column_stack([mother, sisters.pairs()])
    rows = np.array([find_pairs(pairs, triples[:, [0, i]], graph.n_nodes) for i in (1, 2)])
    whole = (numbers[mother] == sisters.values("mother")) & (rows >= 0).all(axis=0)
    return triples[whole], sisters.values("division_gain")[whole] - shifts[rows[:, whole]].sum(0)
