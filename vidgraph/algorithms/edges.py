"""Edge lists: their checks, their sparse matrix, components and spanning trees."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import csgraph, csr_array

from vidgraph.support.errors import InputError


def check_edges(edges: ArrayLike, n_nodes: int, what: str = "edge") -> np.ndarray:
    """Return `edges` as an (n_edges, 2) int32 array, or name the first edge that is wrong."""
    pairs = np.asarray(edges)
    if pairs.size == 0:
        return np.empty((0, 2), np.int32)
    if pairs.ndim != 2 or pairs.shape[1] != 2 or pairs.dtype.kind not in "iu":
        raise InputError(f"{what}s must be (n, 2) integers, got {pairs.shape} {pairs.dtype}")
    if pairs.min() < 0 or pairs.max() >= n_nodes or (pairs[:, 0] == pairs[:, 1]).any():
        wrong = ((pairs < 0) | (pairs >= n_nodes)).any(axis=1) | (pairs[:, 0] == pairs[:, 1])
        i = wrong.argmax()
        raise InputError(
            f"{what} {i} is {tuple(pairs[i].tolist())}; it must join two different nodes "
            f"from 0 to {n_nodes - 1}"
        )
    return pairs.astype(np.int32, copy=False)


def check_weights(weights: ArrayLike, edges: np.ndarray, name: str = "weights") -> np.ndarray:
    """Return one finite, non-negative float64 per edge, or name the first edge that is wrong."""
    values = np.asarray(weights)
    if values.shape != (len(edges),) or values.dtype.kind not in "biuf":
        raise InputError(
            f"{name!r} needs one number for each of {len(edges)} edges, "
            f"got {values.shape} {values.dtype}"
        )
    valid = np.isfinite(values) & (values >= 0)
    if not valid.all():
        i = valid.argmin()
        raise InputError(
            f"{name!r} is {values[i]} on edge {i} {tuple(edges[i].tolist())}; "
            "it must be finite and not negative"
        )
    return values.astype(np.float64, copy=False)


def adjacency(n_nodes: int, edges: np.ndarray, weights: np.ndarray | None = None) -> csr_array:
    """Return the symmetric sparse matrix of an edge list; zero weights stay stored."""
    weights = np.ones(len(edges)) if weights is None else weights
    ends = (edges.T.ravel(), edges.T[::-1].ravel())
    return csr_array((np.tile(weights, 2), ends), shape=(n_nodes, n_nodes))


def components(n_nodes: int, edges: np.ndarray) -> np.ndarray:
    """Return each node's connected component, from 0, in order of first appearance."""
    matrix = csr_array((np.ones(len(edges), bool), tuple(edges.T)), shape=(n_nodes, n_nodes))
    return csgraph.connected_components(matrix, directed=False)[1]


def spanning_tree(n_nodes: int, edges: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Return the edge indices of a minimum spanning forest, lightest first.

    Each pair may occur once. Ties go to the earlier edge.
    """
    order = np.argsort(weights, kind="stable")
    # SciPy drops zero weights, so it is given ranks, which also say which edges it kept.
    ranks = csr_array(
        (np.arange(1.0, len(order) + 1), tuple(edges[order].T.astype(np.int32))), (n_nodes, n_nodes)
    )
    return order[np.sort(csgraph.minimum_spanning_tree(ranks).data).astype(int) - 1]
