"""Paths over a graph's edge attributes."""

import numpy as np
from numpy.typing import ArrayLike

from vidgraph.algorithms import paths
from vidgraph.algorithms.edges import check_weights
from vidgraph.graph.core import VideoGraph
from vidgraph.support.checks import check_count
from vidgraph.support.errors import InputError


def _weighted(
    graph: VideoGraph, weight: str, kind: str | None, edge_set: str | None
) -> tuple[np.ndarray, np.ndarray]:
    edges = graph.edges_with(weight, edge_set)
    return edges.pairs(kind), check_weights(edges.values(weight, kind), edges.pairs(kind), weight)


def distances_from(
    graph: VideoGraph,
    source: ArrayLike,
    *,
    weight: str = "distance",
    metric: str = "geodesic",
    kind: str | None = None,
    edge_set: str | None = None,
) -> np.ndarray:
    """Measure the best path from `source` to every node.

    Parameters
    ----------
    graph : VideoGraph
    source : int or sequence of int
        With several, the nearest counts.
    weight : str
        The edge attribute that gives the lengths, on the base edges or a named edge set.
    metric : {"geodesic", "minimax"}
        A path's length is the sum of its edges, or the largest of them.
    kind : {"spatial", "temporal", "added", "touching"}, optional
        Walk only these edges.
    edge_set : str, optional
        Walk this named edge set, even if other edges have an attribute named `weight` too.

    Returns
    -------
    distances : (n_nodes,) ndarray of float
        In the units of `weight`; infinite where there is no path.

    Examples
    --------
    >>> chain = VideoGraph.from_edges([(0, 1), (1, 2)], distance=[2, 3])
    >>> distances_from(chain, 0).tolist()
    [0.0, 2.0, 5.0]
    """
    return paths.search(graph.n_nodes, *_weighted(graph, weight, kind, edge_set), source, metric)[0]


def shortest_path(
    graph: VideoGraph,
    source: int,
    target: int,
    *,
    weight: str = "distance",
    metric: str = "geodesic",
    kind: str | None = None,
    edge_set: str | None = None,
) -> np.ndarray:
    """Return the nodes of a best path, ends included.

    Parameters
    ----------
    graph : VideoGraph
    source, target : int
    weight, metric, kind, edge_set
        As for `distances_from`.

    Examples
    --------
    >>> chain = VideoGraph.from_edges([(0, 1), (1, 2)], distance=[2, 3])
    >>> shortest_path(chain, 0, 2).tolist()
    [0, 1, 2]
    """
    check_count("target", target, 0, graph.n_nodes - 1)
    weighted = _weighted(graph, weight, kind, edge_set)
    lengths, previous = paths.search(graph.n_nodes, *weighted, source, metric)
    if np.isinf(lengths[target]):
        raise InputError(f"no path joins nodes {source} and {target}")
    return paths.trace(previous, target)


def frame_distances(
    graph: VideoGraph,
    frame: int,
    *,
    weight: str | np.ndarray = "distance",
    metric: str = "geodesic",
    edge_set: str | None = None,
) -> np.ndarray:
    """Measure the best paths between all nodes of one frame, along its spatial edges.

    Parameters
    ----------
    graph : VideoGraph
    frame : int
    weight : str or ndarray
        An edge attribute, or one length for each of ``graph.edges_of("spatial")``.
    metric : {"geodesic", "minimax"}
    edge_set : str, optional
        As for `distances_from`.

    Returns
    -------
    distances : (n, n) ndarray of float
        Rows and columns follow ``graph.nodes_in(frame)``.

    Examples
    --------
    >>> chain = VideoGraph.from_edges([(0, 1), (1, 2)], distance=[2, 3])
    >>> frame_distances(chain, 0)[2].tolist()
    [5.0, 3.0, 0.0]
    """
    nodes = graph.nodes_in(frame)
    walked = graph.edges_with(weight if isinstance(weight, str) else None, edge_set)

    def split() -> tuple[np.ndarray, list[np.ndarray]]:
        edges = walked.pairs("spatial")
        frames = graph.frame[edges[:, 0]]
        ends = np.bincount(frames, minlength=graph.n_frames).cumsum()
        return edges, np.split(frames.argsort(kind="stable"), ends[:-1])

    edges, rows = graph.cached(("spatial edges by frame", walked), split)
    lengths = walked.values(weight, "spatial") if isinstance(weight, str) else weight
    if np.shape(lengths) != (len(edges),):
        raise InputError(f"weight needs one number for each of {len(edges)} spatial edges")
    local = np.searchsorted(nodes, edges[rows[frame]])
    return paths.all_pairs(len(nodes), local, lengths[rows[frame]], metric)
