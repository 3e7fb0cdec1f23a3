"""Edges between nodes that are alike, wherever they lie."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial import KDTree

from vidgraph.algorithms.grouping import group_pairs
from vidgraph.algorithms.histograms import pair_distances
from vidgraph.graph.attributes import EdgeSet, check_finite, checked_values
from vidgraph.graph.core import VideoGraph
from vidgraph.support import limits
from vidgraph.support.checks import check_choice, check_count
from vidgraph.support.errors import InputError
from vidgraph.support.parallel import row_blocks, spread

_TREE_UP_TO = 64  # columns; with more, a k-d tree visits most points, and a matrix product wins
_BLOCK = 2**22  # distances held at once
_BYTES_PER_EDGE = 64


def nearest_edges(
    graph: VideoGraph, values: str | ArrayLike, k: int = 5, *, metric: str = "euclidean"
) -> EdgeSet:
    """Join each node to the `k` nodes nearest to it in a node attribute, in any frame.

    The search is exact. With more than 64 columns it compares all pairs, so its time grows with
    the square of the node count.

    Parameters
    ----------
    graph : VideoGraph
    values : str or (n_nodes, ...) array_like
        A node attribute's name, or the values. Columns count in their own units.
    k : int
        A node may end with more edges, since others choose it too.
    metric : {"euclidean", "cosine"}

    Returns
    -------
    EdgeSet
        For `VideoGraph.with_edges` or `VideoGraph.add_edge_set`. Its one attribute is the
        distance in `values`: ``lab_gap`` for ``"lab"``, and ``gap`` for an array.

    Examples
    --------
    >>> chain = VideoGraph.from_edges([(0, 1), (1, 2), (2, 3)])
    >>> nearest_edges(chain, [10, 50, 11, 52], k=1).pairs().tolist()
    [[0, 2], [1, 3]]
    """
    check_count("k", k)
    check_choice("metric", metric, ("euclidean", "cosine"))
    n, named = graph.n_nodes, isinstance(values, str)
    name = str(values) if named else "values"
    rows = graph.node_values(name) if named else checked_values(name, values, n, "nodes")
    check_finite(name, rows, "node")
    points, k = rows.reshape(n, -1).astype(np.float64), min(k, n - 1)
    if not points.size:
        raise InputError(f"{name!r} has no columns")
    limits.check_dense(_BYTES_PER_EDGE * n * k, "use a smaller k")
    if metric == "cosine":  # On the unit sphere, the nearest by distance are the nearest by angle.
        length = np.linalg.norm(points, axis=1, keepdims=True)
        points /= np.where(length > 0, length, 1)

    found = _nearest(points, k + 1)
    # A node finds itself, unless more than k others are its equals. Then the last of those goes.
    itself = found == np.arange(n)[:, None]
    itself[~itself.any(axis=1), -1] = True
    pairs = group_pairs(np.arange(n).repeat(k), found[~itself], n)[0]
    edges = EdgeSet(pairs, graph.frame)
    edges.set(f"{name}_gap" if named else "gap", pair_distances(rows, pairs, metric).clip(0))
    return edges


def _nearest(points: np.ndarray, k: int) -> np.ndarray:
    """Return the (n, k) nearest points to each, itself among them."""
    n = len(points)
    if points.shape[1] > _TREE_UP_TO:
        centred = points - points.mean(axis=0)
        half_square = (centred**2).sum(axis=1) / 2

        def compare(block: slice) -> np.ndarray:
            # Half the squared distance, less a term that is the same along each row.
            farness = half_square - centred[block] @ centred.T
            return farness.argpartition(k - 1, axis=1)[:, :k].copy()

        return np.vstack(spread(compare, row_blocks(n, max(_BLOCK // n, 1))))

    # A k-d tree cannot split equal points, so each query would scan them all. No more than k of
    # them can be an answer, so the tree holds only the first k.
    order = np.lexsort(points.T)
    repeated = np.append(np.zeros(k, bool), (points[order[k:]] == points[order[:-k]]).all(axis=1))
    held = order[~repeated]
    tree = KDTree(points[held])
    found = spread(lambda block: tree.query(points[block], k)[1], row_blocks(n, 4096))
    return held[np.concatenate(found).reshape(n, k)]
