"""Agglomeration in stages: score every border, make the cheapest merges, pool, and repeat."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from vidgraph.algorithms.grouping import find, number_trees, singletons
from vidgraph.algorithms.merge_tree import MergeTree
from vidgraph.algorithms.regions import Regions
from vidgraph.support.jit import kernel, subroutine


@dataclass(frozen=True, eq=False)
class Stage:
    """One stage: the pairs of regions that merged, their heights, and each region's new label."""

    merges: np.ndarray
    heights: np.ndarray
    labels: np.ndarray


Score = Callable[[Regions], np.ndarray]


def mean_distance(regions: Regions) -> np.ndarray:
    """Average linkage, for edges with the columns ``weight`` and weighted ``distance``."""
    return regions.edges["distance"] / regions.edges["weight"]


def merge_stages(
    regions: Regions, score: Score, *, size_power: float, pace: float, stop: int = 1
) -> Iterator[Stage]:
    """Merge neighbours, cheapest first, until `stop` regions or no borders remain.

    Joining regions of sizes a and b costs ``score * (2 a b / (a + b)) ** size_power``.
    Ties go to the earlier pair.

    Parameters
    ----------
    regions : Regions
    score : callable
        From `Regions` to one non-negative number per pair.
    size_power : float
        0 ignores sizes; more evens them out.
    pace : float
        The share of regions that may merge before scores are refreshed. With 0 they are
        refreshed after every merge.
    stop : int
    """
    while len(regions) > stop and len(regions.pairs):
        sizes, scores = regions.nodes["size"], score(regions).astype(np.float64, copy=False)
        a, b = sizes.take(regions.pairs[:, 0]), sizes.take(regions.pairs[:, 1])
        costs = scores * (2 * a * b / (a + b)).astype(np.float32) ** np.float32(size_power)
        cheapest = _cheapest_per_region(regions.pairs, costs, len(regions))
        rank = int(pace * len(cheapest))
        ceiling = np.partition(cheapest, rank)[rank]
        offered = np.flatnonzero(costs <= ceiling)
        offered = offered[costs[offered].argsort(kind="stable")]
        most = len(regions) - stop if pace else 1
        taken, labels = _merge_below(
            regions.pairs, offered, costs, sizes, float(size_power), ceiling, most
        )
        yield Stage(regions.pairs[taken], costs[taken], labels)
        regions = regions.merged(labels)


def merge_tree(n_leaves: int, stages: Iterator[Stage]) -> MergeTree:
    """Collect successive stages into one tree; a height is raised to the highest before it."""
    leaf = np.arange(n_leaves, dtype=np.int32)
    merges, heights = [np.empty((0, 2), np.int32)], [np.empty(0)]
    for stage in stages:
        merges.append(leaf[stage.merges])
        heights.append(stage.heights)
        coarser = np.empty(len(leaf) - len(stage.merges), np.int32)
        coarser[stage.labels] = leaf
        leaf = coarser
    return MergeTree(n_leaves, np.vstack(merges), np.maximum.accumulate(np.concatenate(heights)))


@kernel
def _cheapest_per_region(pairs: np.ndarray, costs: np.ndarray, n: int) -> np.ndarray:
    cheapest = np.full(n, np.inf)
    for e in range(len(pairs)):
        for end in range(2):
            cheapest[pairs[e, end]] = min(cheapest[pairs[e, end]], costs[e])
    # Regions with no neighbour left have no say in the pace.
    count = 0
    for cost in cheapest:
        cheapest[count] = cost
        count += cost < np.inf
    return cheapest[:count]


@subroutine
def _joint_size(a: float, b: float) -> float:
    return 2 * a * b / (a + b)


@kernel
def _merge_below(
    pairs: np.ndarray,
    offered: np.ndarray,
    costs: np.ndarray,
    sizes: np.ndarray,
    power: float,
    ceiling: float,
    most: int,
) -> tuple[np.ndarray, np.ndarray]:
    parent, grown = singletons(len(sizes)), sizes.copy()
    taken = np.empty(min(most, len(offered)), np.int32)
    count = 0
    for e in offered:
        u, v = pairs[e, 0], pairs[e, 1]
        a, b = find(parent, u), find(parent, v)
        if a == b or count == most:
            continue
        # Regions that grew during this stage must still be cheap at their new size.
        if grown[a] != sizes[u] or grown[b] != sizes[v]:
            growth = _joint_size(grown[a], grown[b]) / _joint_size(sizes[u], sizes[v])
            if costs[e] * growth**power > ceiling:
                continue
        parent[b] = a
        grown[a] += grown[b]
        taken[count] = e
        count += 1
    return taken[:count], number_trees(parent)
