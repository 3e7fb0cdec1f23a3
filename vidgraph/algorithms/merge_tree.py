"""A hierarchy stored as the order of its merges."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from vidgraph.algorithms.edges import check_edges, components
from vidgraph.algorithms.grouping import find, singletons
from vidgraph.support.errors import InputError
from vidgraph.support.jit import kernel


@dataclass(frozen=True, eq=False)
class MergeTree:
    """Nested partitions of `n_leaves` items, computed once and cut many ways.

    Attributes
    ----------
    n_leaves : int
    merges : (n_merges, 2) ndarray of int32
        One leaf from each of the two groups that a merge joins; not SciPy's cluster numbers.
    heights : (n_merges,) ndarray of float
        They never fall.

    Examples
    --------
    >>> tree = MergeTree(3, np.array([[0, 1], [1, 2]]), np.array([0.1, 0.9]))
    >>> tree.n_leaves, len(tree.merges)
    (3, 2)
    """

    n_leaves: int
    merges: np.ndarray
    heights: np.ndarray

    def __post_init__(self) -> None:
        # Compiled loops trust a tree.
        merges = check_edges(self.merges, self.n_leaves, "merge")
        heights = np.asarray(self.heights, float)
        if heights.shape != (len(merges),) or not (np.diff(heights) >= 0).all():
            raise InputError(f"a tree needs {len(merges)} heights that never fall")
        if components(self.n_leaves, merges).max() + 1 != self.n_leaves - len(merges):
            raise InputError("a merge joins two leaves that are in one group already")
        object.__setattr__(self, "merges", merges)
        object.__setattr__(self, "heights", heights)

    @classmethod
    def from_linkage(cls, linkage: ArrayLike) -> "MergeTree":
        """Make a tree from SciPy's linkage matrix, which higra and fastcluster also give.

        Parameters
        ----------
        linkage : (n_leaves - 1, 4) array_like
            Row m joins two clusters into cluster ``n_leaves + m``, at the height in its third
            column. A height below an earlier one, as centroid linkage may give, is raised to it.

        Examples
        --------
        >>> from scipy.cluster.hierarchy import linkage
        >>> MergeTree.from_linkage(linkage([[0], [9], [1]])).cut(2).tolist()
        [0, 1, 0]
        """
        rows = np.asarray(linkage)
        if rows.ndim != 2 or rows.shape[1] != 4 or rows.dtype.kind not in "iuf":
            raise InputError(f"a linkage is (n - 1, 4) numbers, got {rows.shape} {rows.dtype}")
        n_leaves, children, heights = len(rows) + 1, rows[:, :2], rows[:, 2]
        parents = n_leaves + np.arange(len(rows))
        each_once = np.array_equal(np.sort(children, axis=None), np.arange(children.size))
        if not each_once or (children >= parents[:, None]).any() or np.isnan(heights).any():
            raise InputError(
                "a linkage must join each cluster once, after the row that makes it, at some height"
            )
        leaf_of = list(range(n_leaves))  # Any one leaf of each cluster.
        for first in children[:, 0].astype(int).tolist():
            leaf_of.append(leaf_of[first])
        merges = np.array(leaf_of)[children.astype(int)]
        return cls(n_leaves, merges, np.maximum.accumulate(heights))

    def cut(self, n_groups: int) -> np.ndarray:
        """Return each leaf's group, from 0: exactly `n_groups`, as far as the merges allow.

        Examples
        --------
        >>> tree = MergeTree(3, np.array([[0, 1], [1, 2]]), np.array([0.1, 0.9]))
        >>> tree.cut(2).tolist()
        [0, 0, 1]
        """
        return components(self.n_leaves, self.merges[: max(self.n_leaves - n_groups, 0)])

    def count_at(self, height: float) -> int:
        """Return the number of groups once every merge up to `height` is made.

        Examples
        --------
        >>> tree = MergeTree(3, np.array([[0, 1], [1, 2]]), np.array([0.1, 0.9]))
        >>> tree.count_at(0.5)
        2
        """
        return self.n_leaves - int(np.searchsorted(self.heights, height, side="right"))

    def linkage(self) -> np.ndarray:
        """Return the (n_leaves - 1, 4) SciPy linkage; separate components join last.

        Examples
        --------
        >>> tree = MergeTree(3, np.array([[0, 1], [1, 2]]), np.array([0.1, 0.9]))
        >>> tree.linkage().tolist()
        [[0.0, 1.0, 0.1, 2.0], [2.0, 3.0, 0.9, 3.0]]
        """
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
