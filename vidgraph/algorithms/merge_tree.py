"""A hierarchy stored as the order of its merges."""

from dataclasses import dataclass

import numpy as np

from vidgraph.algorithms.edges import components
from vidgraph.algorithms.grouping import find, singletons
from vidgraph.support.jit import kernel


@dataclass(frozen=True, eq=False)
class MergeTree:
    """Nested partitions of `n_leaves` items, computed once and cut many ways.

    Attributes
    ----------
    n_leaves : int
    merges : (n_merges, 2) ndarray of int32
        One leaf from each of the two groups that a merge joins.
    heights : (n_merges,) ndarray of float
        They never fall.
    """

    n_leaves: int
    merges: np.ndarray
    heights: np.ndarray

    def cut(self, n_groups: int) -> np.ndarray:
        """Return each leaf's group, from 0: exactly `n_groups`, as far as the merges allow."""
        return components(self.n_leaves, self.merges[: max(self.n_leaves - n_groups, 0)])

    def count_at(self, height: float) -> int:
        """Return the number of groups once every merge up to `height` is made."""
        return self.n_leaves - int(np.searchsorted(self.heights, height, side="right"))

    def linkage(self) -> np.ndarray:
        """Return the (n_leaves - 1, 4) SciPy linkage; separate components join last."""
        roots = np.unique(self.cut(1), return_index=True)[1].astype(np.int32)
        joins = np.column_stack([roots[:-1], roots[1:]])
        top = 2 * self.heights.max(initial=0.0) or 1.0
        heights = np.append(self.heights, np.full(len(joins), top))
        return _linkage(self.n_leaves, np.vstack([self.merges, joins]), heights)


@kernel
def _linkage(n: int, merges: np.ndarray, heights: np.ndarray) -> np.ndarray:
    parent, cluster, size = singletons(n), singletons(n), np.ones(n)
    rows = np.empty((len(merges), 4))
    for m in range(len(merges)):
        a, b = find(parent, merges[m, 0]), find(parent, merges[m, 1])
        parent[b] = a
        size[a] += size[b]
        rows[m, 0], rows[m, 1] = min(cluster[a], cluster[b]), max(cluster[a], cluster[b])
        rows[m, 2], rows[m, 3] = heights[m], size[a]
        cluster[a] = n + m
    return rows
