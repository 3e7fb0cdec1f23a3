"""Rules that forbid some merges, for `merge_stages`.

A rule is asked twice in each stage. First it bars the pairs that may not merge now. Several merges
that are each allowed may still break it together, so it then goes through those that were chosen.
"""

from typing import Protocol

import numpy as np

from vidgraph.algorithms.grouping import find, group_pairs, singletons
from vidgraph.support.jit import kernel


class Rule(Protocol):
    """A condition on merges, which follows the regions from stage to stage."""

    def bars(self, pairs: np.ndarray, n_regions: int) -> np.ndarray:
        """Say which of (n, 2) `pairs` may not merge."""

    def allows(self, merges: np.ndarray, n_regions: int) -> np.ndarray:
        """Say which of `merges` may be made, if they are made in order."""

    def follow(self, labels: np.ndarray) -> None:
        """Take note that region i is now region ``labels[i]``."""


class Quotas:
    """Region i lies in ``part[i]``, and part k keeps at least ``fewest[k]`` regions."""

    def __init__(self, part: np.ndarray, fewest: np.ndarray) -> None:
        self.part, self.fewest = part, fewest

    def _spare(self) -> np.ndarray:
        return np.bincount(self.part, minlength=len(self.fewest)) - self.fewest

    def bars(self, pairs: np.ndarray, n_regions: int) -> np.ndarray:
        full = self._spare() <= 0
        return full[self.part[pairs[:, 0]]] if full.any() else np.zeros(len(pairs), bool)

    def allows(self, merges: np.ndarray, n_regions: int) -> np.ndarray:
        return _within(self.part[merges[:, 0]], self._spare())

    def follow(self, labels: np.ndarray) -> None:
        part = np.empty(labels.max() + 1, self.part.dtype)
        part[labels] = self.part
        self.part = part


@kernel
def _within(part: np.ndarray, spare: np.ndarray) -> np.ndarray:
    left, allowed = spare.copy(), np.empty(len(part), np.bool_)
    for m in range(len(part)):
        left[part[m]] -= 1
        allowed[m] = left[part[m]] >= 0
    return allowed


class Apart:
    """The two regions of each of (n, 2) `pairs` never become one."""

    def __init__(self, pairs: np.ndarray) -> None:
        self.pairs = pairs

    def bars(self, pairs: np.ndarray, n_regions: int) -> np.ndarray:
        u, v = np.vstack([self.pairs, pairs]).T
        distinct, row = group_pairs(u, v, n_regions)
        barred = np.zeros(len(distinct), bool)
        barred[row[: len(self.pairs)]] = True
        return barred[row[len(self.pairs) :]]

    def allows(self, merges: np.ndarray, n_regions: int) -> np.ndarray:
        return _keeping_apart(merges, self.pairs.ravel(), n_regions)

    def follow(self, labels: np.ndarray) -> None:
        u, v = labels[self.pairs.T]
        self.pairs = group_pairs(u, v, len(labels))[0]


@kernel
def _keeping_apart(merges: np.ndarray, ends: np.ndarray, n: int) -> np.ndarray:
    """`ends` lists the pairs one after another, so end ``i ^ 1`` is the partner of end ``i``.

    Each group keeps a chain of the ends that lie in it. A merge walks the shorter chain.
    """
    parent, length = singletons(n), np.zeros(n, np.int32)
    head, following = np.full(n, -1, np.int32), np.empty(len(ends), np.int32)
    for i in range(len(ends)):
        following[i], head[ends[i]] = head[ends[i]], i
        length[ends[i]] += 1
    allowed = np.ones(len(merges), np.bool_)
    for m in range(len(merges)):
        a, b = find(parent, merges[m, 0]), find(parent, merges[m, 1])
        if length[a] > length[b]:
            a, b = b, a
        i, last = head[a], -1
        while i >= 0 and allowed[m]:
            allowed[m] = find(parent, ends[i ^ 1]) != b
            i, last = following[i], i
        if allowed[m]:
            parent[a] = b
            length[b] += length[a]
            if last >= 0:
                following[last], head[b] = head[b], head[a]
    return allowed
