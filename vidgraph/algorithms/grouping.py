"""Grouping rows and pairs: the few loops that pooling, contraction and scoring all rest on."""

import math
from collections.abc import Iterable

import numpy as np
from numpy.typing import DTypeLike

from vidgraph.support.jit import kernel, subroutine


def sum_rows(
    group: np.ndarray, values: np.ndarray, n_groups: int, dtype: DTypeLike = np.float64
) -> np.ndarray:
    """Add up the rows of `values` by `group`, skipping negative groups.

    Parameters
    ----------
    group : ndarray of int
        Each entry is below `n_groups`.
    values : ndarray
        Its leading axes are those of `group`.

    Returns
    -------
    sums : (n_groups, ...) ndarray of `dtype`
    """
    shape = values.shape[group.ndim :]
    rows = values.reshape(group.size, math.prod(shape))
    if rows.dtype not in (np.uint8, np.float32):
        rows = rows.astype(np.float64, copy=False)
    sums = _sum_rows(group.astype(np.int32, copy=False).ravel(), rows, n_groups, np.dtype(dtype))
    return sums.reshape(n_groups, *shape)


@kernel
def _sum_rows(group: np.ndarray, rows: np.ndarray, n_groups: int, dtype: np.dtype) -> np.ndarray:
    sums = np.zeros((n_groups, rows.shape[1]), dtype)
    # A short loop is far faster if its length is known when compiling.
    if rows.shape[1] == 2:
        _add_rows(sums, group, rows, (0, 1))
    elif rows.shape[1] == 3:
        _add_rows(sums, group, rows, (0, 1, 2))
    else:
        _add_rows(sums, group, rows, range(rows.shape[1]))
    return sums


@subroutine
def _add_rows(sums: np.ndarray, group: np.ndarray, rows: np.ndarray, columns: Iterable) -> None:
    for i in range(len(group)):
        g = group[i]
        if g >= 0:
            for k in columns:
                sums[np.uint32(g), k] += rows[i, k]


def count_rows(group: np.ndarray, n_groups: int) -> np.ndarray:
    """Count the members of each group, skipping negative groups."""
    return np.bincount(group.ravel() + 1, minlength=n_groups + 1)[1:]


def mean_rows(
    group: np.ndarray, values: np.ndarray, n_groups: int, weights: np.ndarray | None = None
) -> np.ndarray:
    """Average the rows of `values` by `group`; an empty group gets 0."""
    if weights is None:
        sums, totals = sum_rows(group, values, n_groups), count_rows(group, n_groups)
    else:
        sums = sum_rows(group, (values.T * weights).T, n_groups)
        totals = sum_rows(group, weights, n_groups)
    return (sums.T / np.where(totals > 0, totals, 1)).T


def best_rows(group: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Return the row of the largest value in each group that occurs; ties go to the first."""
    order = np.lexsort((-values, group))
    return order[np.diff(group[order], prepend=-1) != 0]


def group_pairs(u: np.ndarray, v: np.ndarray, n: int) -> tuple[np.ndarray, np.ndarray]:
    """Find the distinct unordered pairs among ``zip(u, v)``, all below `n`, in linear time.

    Returns
    -------
    pairs : (n_pairs, 2) ndarray of int32
        The smaller end comes first.
    group : (len(u),) ndarray of int32
        Each input's row in `pairs`; -1 where the ends are equal or one is negative.
    """
    return _group_pairs(u.astype(np.int32, copy=False), v.astype(np.int32, copy=False), int(n))


@kernel
def _group_pairs(u: np.ndarray, v: np.ndarray, n: int) -> tuple[np.ndarray, np.ndarray]:
    # A counting sort brings together the inputs that share their smaller end. Among those, a pair
    # is new unless its larger end was seen since they began. Sums stand in for the branches, which
    # could not be predicted.
    lows, ends = np.empty(len(u), np.uint32), np.zeros(n + 2, np.uint32)
    for i in range(len(u)):
        low = min(u[i], v[i])
        lows[i] = low if (low >= 0) & (u[i] != v[i]) else n
        ends[lows[i] + 1] += 1
    for k in range(n):
        ends[k + 1] += ends[k]
    order, n_kept = np.empty(len(u), np.uint32), ends[n]
    for i in range(len(u)):
        order[ends[lows[i]]] = i
        ends[lows[i]] += 1
    group, pairs = np.full(len(u), -1, np.int32), np.empty((len(u), 2), np.int32)
    seen_with, row_of = np.full(n, n, np.uint32), np.zeros(n, np.int32)
    n_pairs = 0
    for i in order[:n_kept]:
        smaller, larger = lows[i], np.uint32(max(u[i], v[i]))
        is_new = seen_with[larger] != smaller
        pairs[np.uint32(n_pairs), 0], pairs[np.uint32(n_pairs), 1] = smaller, larger
        group[i] = row_of[larger] = max(row_of[larger], n_pairs * is_new)
        seen_with[larger] = smaller
        n_pairs += is_new
    return pairs[:n_pairs].copy(), group


def count_pairs(a: np.ndarray, b: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Cross-tabulate two arrays of ids from 0, skipping negative ones.

    Returns
    -------
    a_ids, b_ids, counts : (n_cells,) ndarray of int
        The cells that are not empty.
    """
    a, b = a.ravel(), b.ravel()
    n_a, n_b = int(a.max(initial=0)) + 1, int(b.max(initial=0)) + 1
    pairs, group = group_pairs(a, np.where(b < 0, -1, b.astype(np.int32) + n_a), n_a + n_b)
    return pairs[:, 0], pairs[:, 1] - n_a, count_rows(group, len(pairs))


def run_lengths(labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the value and the length of each run of equal labels, in raster order."""
    flat = labels.ravel()
    is_edge = np.ones(flat.size + 1, bool)
    np.not_equal(flat[1:], flat[:-1], out=is_edge[1:-1])
    edges = np.flatnonzero(is_edge)
    return flat.take(edges[:-1]), np.subtract(edges[1:], edges[:-1], dtype=np.int32)


def renumber(labels: np.ndarray) -> np.ndarray:
    """Number the distinct values of a 1D array from 0, in order of first appearance."""
    _, first, inverse = np.unique(labels, return_index=True, return_inverse=True)
    in_order = np.argsort(first)
    place = np.argsort(in_order)  # Sorting an order gives each value its place in it.
    return place.astype(np.int32)[inverse]


@subroutine
def find(parent: np.ndarray, i: int) -> int:
    """Return the root of `i` in a union-find forest, halving the path on the way."""
    while parent[i] != i:
        parent[i] = parent[parent[i]]
        i = parent[i]
    return i


@subroutine
def number_trees(parent: np.ndarray) -> np.ndarray:
    """Number the trees of a union-find forest from 0, in order of first appearance."""
    labels = np.full(len(parent), -1, np.int32)
    count = 0
    for i in range(len(parent)):
        root = find(parent, i)
        if labels[root] < 0:
            labels[root] = count
            count += 1
        labels[i] = labels[root]
    return labels


@subroutine
def singletons(n: int) -> np.ndarray:
    """Return a union-find forest in which every element stands alone."""
    parent = np.empty(n, np.int32)
    for i in range(n):
        parent[i] = i
    return parent
