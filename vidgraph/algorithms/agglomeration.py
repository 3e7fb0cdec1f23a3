"""Agglomeration in stages: score every border, make the cheapest merges, pool, and repeat."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from vidgraph.algorithms.edges import components
from vidgraph.algorithms.grouping import find, number_trees, singletons
from vidgraph.algorithms.merge_rules import Rule
from vidgraph.algorithms.merge_tree import MergeTree
from vidgraph.algorithms.regions import Regions
from vidgraph.support.jit import kernel, subroutine


@dataclass(frozen=True, eq=False)
class Stage:
    """The pairs of regions that merged, their heights, each one's new label, and both tables."""

    merges: np.ndarray
    heights: np.ndarray
    labels: np.ndarray
    before: Regions
    after: Regions


Score = Callable[[Regions], np.ndarray]


def mean_distance(regions: Regions) -> np.ndarray:
    """Average linkage, for edges with the columns ``weight`` and weighted ``distance``."""
    return regions.edges["distance"] / regions.edges["weight"]


def merge_stages(
    regions: Regions,
    score: Score,
    *,
    size_power: float,
    pace: float | Callable[[int], float],
    stop: int = 1,
    limit: float = np.inf,
    rules: Sequence[Rule] = (),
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
    pace : float, or a function of the count of regions
        The share of regions that may merge before scores are refreshed. With 0 they are
        refreshed after every merge.
    stop : int
    limit : float
        No merge costs more than this.
    rules : sequence of Rule
        Conditions that every merge must meet.

    Examples
    --------
    >>> from vidgraph.algorithms.regions import table
    >>> borders = table(weight=[1, 1], distance=[0.9, 0.1])
    >>> chain = Regions(np.array([[0, 1], [1, 2]], np.int32), table(size=[1, 1, 1]), borders)
    >>> next(merge_stages(chain, mean_distance, size_power=0, pace=0)).labels.tolist()
    [0, 1, 1]
    """
    while len(regions) > stop and len(regions.pairs):
        n, pairs, sizes = len(regions), regions.pairs, np.ascontiguousarray(regions.nodes["size"])
        # NumPy's exp and log are vectorised, which its power is not.
        costs = score(regions) * np.exp(np.float32(size_power) * np.log(_joint_sizes(pairs, sizes)))
        costs = costs.astype(np.float64, copy=False)
        for rule in rules:
            costs[rule.bars(pairs, n)] = np.inf
        cheapest = _cheapest_per_region(pairs, costs, n)
        if not len(cheapest) or cheapest.min() > limit:
            return
        share = pace(n) if callable(pace) else pace
        rank = int(share * len(cheapest))
        ceiling = min(float(np.partition(cheapest, rank)[rank]), limit)
        offered = np.sort(_offers(costs, ceiling)).astype(np.uint32)
        most = n - stop if share else 1
        taken, labels = _merge_below(pairs, offered, costs, sizes, float(size_power), ceiling, most)
        for rule in rules:
            if not (allowed := rule.allows(pairs[taken], n)).all():
                taken = taken[allowed]
                labels = components(n, pairs[taken])
        for rule in rules:
            rule.follow(labels)
        before, regions = regions, regions.merged(labels)
        yield Stage(pairs[taken], costs[taken], labels, before, regions)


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
    # Regions with no neighbour left have no part in the pace.
    count = 0
    for cost in cheapest:
        cheapest[count] = cost
        count += cost < np.inf
    return cheapest[:count]


@subroutine
def _joint_size(a: float, b: float) -> float:
    """Return the harmonic mean, which is near twice the smaller of two unequal sizes."""
    return 2 * a * b / (a + b)


@kernel
def _joint_sizes(pairs: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    joint = np.empty(len(pairs), np.float32)
    for e in range(len(pairs)):
        joint[e] = _joint_size(sizes[pairs[e, 0]], sizes[pairs[e, 1]])
    return joint


@kernel
def _offers(costs: np.ndarray, ceiling: float) -> np.ndarray:
    """Return a 64-bit key for each pair up to `ceiling`: the bits of its cost, then its number.

    Floats that are not negative sort as their bits do, and plain keys sort ten times faster than
    a stable argsort.
    """
    keys, bits, count = np.empty(len(costs), np.int64), costs.astype(np.float32).view(np.int32), 0
    for e in range(len(costs)):
        keys[count] = np.int64(bits[e]) << 32 | e
        count += costs[e] <= ceiling
    return keys[:count]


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
    """Take the `offered` pairs in order, as Kruskal's algorithm does; return those that merged."""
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
