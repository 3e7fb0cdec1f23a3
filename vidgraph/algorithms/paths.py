"""Geodesic and minimax paths.

A geodesic path has the least sum of weights. A minimax path has the least largest weight.

References
----------
Yi and Pavlovic, "Multi-cue structure preserving MRF for unconstrained video segmentation", 2015:
their Algorithm 1 is Floyd-Warshall for minimax paths.
"""

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import csgraph

from vidgraph.algorithms.edges import adjacency, check_edges, check_weights, spanning_tree
from vidgraph.algorithms.grouping import best_rows, group_pairs
from vidgraph.support import limits
from vidgraph.support.checks import check_choice, check_count
from vidgraph.support.errors import InputError
from vidgraph.support.jit import kernel, subroutine

METRICS = ("geodesic", "minimax")


def _checked(
    n_nodes: int, edges: ArrayLike, weights: ArrayLike, metric: str
) -> tuple[np.ndarray, np.ndarray]:
    check_choice("metric", metric, METRICS)
    pairs = check_edges(edges, n_nodes)
    lengths = check_weights(weights, pairs)
    distinct, group = group_pairs(pairs[:, 0], pairs[:, 1], n_nodes)
    if len(distinct) < len(pairs):
        return distinct, lengths[best_rows(group, -lengths)]
    return pairs, lengths


def search(
    n_nodes: int, edges: ArrayLike, weights: ArrayLike, sources: ArrayLike, metric: str = "geodesic"
) -> tuple[np.ndarray, np.ndarray]:
    """Find the best path to every node from the nearest of `sources`.

    Parameters
    ----------
    n_nodes : int
    edges : (n_edges, 2) array_like of int
    weights : (n_edges,) array_like
        Finite and not negative; zero is an edge like any other.
    sources : int or sequence of int
    metric : {"geodesic", "minimax"}

    Returns
    -------
    distances : (n_nodes,) ndarray of float
        Infinite where there is no path.
    previous : (n_nodes,) ndarray of int
        The node before each one on its path; negative at sources and where there is none.

    Examples
    --------
    >>> search(3, [(0, 1), (1, 2)], [2, 3], 0, "minimax")[0].tolist()
    [0.0, 2.0, 3.0]
    """
    pairs, lengths = _checked(n_nodes, edges, weights, metric)
    starts = np.unique(sources)
    if starts.size == 0:
        raise InputError("a path needs at least one source node")
    for extreme in starts[[0, -1]].tolist():
        check_count("source", extreme, 0, n_nodes - 1)
    if metric == "geodesic":
        matrix = adjacency(n_nodes, pairs, lengths)
        return csgraph.dijkstra(matrix, indices=starts, min_only=True, return_predecessors=True)[:2]
    # A minimum spanning tree holds a minimax path for every pair. One extra node, joined to
    # the sources more lightly than any edge, turns several sources into one.
    links = np.column_stack([starts, np.full(len(starts), n_nodes)]).astype(np.int32)
    pairs, lengths = np.vstack([pairs, links]), np.append(lengths, np.full(len(links), -1.0))
    tree = spanning_tree(n_nodes + 1, pairs, lengths)
    order, previous = csgraph.breadth_first_order(adjacency(n_nodes + 1, pairs[tree]), n_nodes)
    u, v = pairs[tree].T
    step = np.zeros(n_nodes + 1)
    step[np.where(previous[u] == v, u, v)] = lengths[tree]
    distances = _running_max(order, previous, step)
    return distances[:-1], np.where(previous == n_nodes, -1, previous)[:-1]


@kernel
def _running_max(order: np.ndarray, previous: np.ndarray, step: np.ndarray) -> np.ndarray:
    """Walk a tree from its root, parents first, and carry the largest step so far."""
    distances = np.full(len(step), np.inf)
    distances[order[0]] = 0.0
    for node in order[1:]:
        distances[node] = max(distances[previous[node]], step[node])
    return distances


def trace(previous: np.ndarray, target: int) -> np.ndarray:
    """Return the nodes from the source to `target`, given `previous` from `search`."""
    path = [target]
    while previous[path[-1]] >= 0:
        path.append(int(previous[path[-1]]))
    return np.array(path[::-1])


def all_pairs(
    n_nodes: int, edges: ArrayLike, weights: ArrayLike, metric: str = "geodesic"
) -> np.ndarray:
    """Return the (n_nodes, n_nodes) distances between all nodes; infinite with no path.

    This is Floyd-Warshall in an elimination order. Removing a node of least degree and linking
    its neighbours through it keeps all other distances. Put back in reverse, each node reaches
    the rest through those few neighbours, so a planar graph costs about n_nodes**2.

    Examples
    --------
    >>> all_pairs(3, [(0, 1), (1, 2)], [2, 3], "minimax")[0].tolist()
    [0.0, 2.0, 3.0]
    """
    limits.check_limit(
        "nodes in an all-pairs search", n_nodes, limits.ALL_PAIRS_NODES, "use fewer superpixels"
    )
    return _all_pairs(int(n_nodes), *_checked(n_nodes, edges, weights, metric), metric == "minimax")


@subroutine
def _joined(first: float, second: float, minimax: bool) -> float:
    """Return the length of two paths end to end; line 11 of Algorithm 1 takes the larger."""
    return max(first, second) if minimax else first + second


@kernel
def _all_pairs(n: int, edges: np.ndarray, weights: np.ndarray, minimax: bool) -> np.ndarray:
    # Invariant: paths along `link` between the nodes that remain are as long as in the full graph.
    link = np.full((n, n), np.inf)
    degree = np.zeros(n, np.int32)
    for e in range(len(edges)):
        i, j = edges[e, 0], edges[e, 1]
        link[i, j] = link[j, i] = weights[e]
        degree[i] += 1
        degree[j] += 1

    # 1. Remove the nodes, least degree first. Note each one's neighbours, and link them through it.
    removed = 2 * n  # As a degree, it is never the least.
    position_of, node_at = np.empty(n, np.int32), np.empty(n, np.int32)
    neighbours, n_neighbours = np.empty((n, n), np.int32), np.zeros(n, np.int32)
    for position in range(n - 1, -1, -1):
        k = degree.argmin()
        position_of[k], node_at[position], degree[k] = position, k, removed
        for i in range(n):
            if link[k, i] < np.inf and degree[i] != removed:
                neighbours[k, n_neighbours[k]] = i
                n_neighbours[k] += 1
                degree[i] -= 1
        for i in neighbours[k, : n_neighbours[k]]:
            for j in neighbours[k, : n_neighbours[k]]:
                if i != j:
                    degree[i] += link[i, j] == np.inf
                    link[i, j] = min(link[i, j], _joined(link[k, i], link[k, j], minimax))

    # 2. Put them back, last first. All distances among the earlier positions are final, and a path
    # from the new node to any of those starts with one of its noted neighbours.
    ordered = np.full((n, n), np.inf)
    for position in range(n):
        k, row = node_at[position], ordered[position]
        for i in neighbours[k, : n_neighbours[k]]:
            step, onward = link[k, i], ordered[position_of[i]]
            for j in range(position):
                row[j] = min(row[j], _joined(step, onward[j], minimax))
        for j in range(position):
            ordered[j, position] = row[j]
        row[position] = 0.0

    # 3. Return from positions to nodes, in the memory of `link`.
    for i in range(n):
        for j in range(n):
            link[i, j] = ordered[position_of[i], position_of[j]]
    return link
