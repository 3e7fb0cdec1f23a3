"""The learned hierarchy: compact supervoxels first, and then whole things.

Let p be the chance that two neighbours lie in different things. The hierarchy has three parts.

1. Up to the level "supervoxels", a merge costs more the larger and the more sprawling its result,
   so the regions stay compact and leak little. Heights run from 0 to 1.
2. Up to the level "things", the pair with the lowest p merges first, until every p is over 1/2.
   The height is 1 + p.
3. Any further merge is probably wrong, so it should cost little: size counts again, and the small
   things go first. Heights run from 1.5 to 2.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from vidgraph.algorithms.agglomeration import Stage, merge_stages
from vidgraph.algorithms.edges import components
from vidgraph.algorithms.grouping import sum_rows
from vidgraph.algorithms.merge_rules import Quotas, Rule
from vidgraph.algorithms.merge_tree import MergeTree
from vidgraph.algorithms.regions import Regions
from vidgraph.features.merge_score import MergeScore, PairTable, score_for, wrong_merge_chance
from vidgraph.features.region_pairs import joint_extent

# The floor lets size decide among likely merges. A sprawling segment touches more objects, and
# leaks into each, so its extent is charged too. All these were chosen on Chen and DAVIS.
COST_FLOOR, SIZE_POWER, EXTENT_POWER = 0.05, 0.4, 0.4
FORCED_SIZE_POWER = 0.3  # Above the things.
THINGS_CHANCE = 0.5  # A merge that is likelier than this to be wrong lies above the things.

SUPERVOXELS, PER_FRAMES = 100, 100  # A shot has so many, and more in proportion if it is longer.
_NODES_PER_SUPERVOXEL = 4  # at least, on average
HALF_HEIGHT = 30  # The cost that `height_of` takes to 1/2.
LEVEL_HEIGHTS = {"supervoxels": np.nextafter(1, 0), "things": 1 + THINGS_CHANCE}

EXACT_BELOW = 300  # regions; so few can afford new scores after every merge
_HASTY_ABOVE = 4000  # regions


def supervoxel_pace(n_regions: int) -> float:
    """Return the share of the regions that may merge in a stage. The first merges are easy."""
    return 0.75 if n_regions > _HASTY_ABOVE else 0.5


def _things_pace(n_regions: int) -> float:
    return 0.1 if n_regions >= EXACT_BELOW else 0


def supervoxel_cost(regions: Regions, score: MergeScore | None = None) -> np.ndarray:
    """Return the cost of each pair's merge below the supervoxels, before the size term."""
    pairs = PairTable(regions)
    extent = joint_extent(regions.pairs, pairs.summaries) + 1e-9
    chance = pairs.chances(score_for("supervoxels", score))
    return (chance + COST_FLOOR) * np.exp(EXTENT_POWER * np.log(extent))


def supervoxel_quotas(regions: Regions) -> Quotas:
    """Give each shot, or other connected part, its own count, so that none is starved."""
    part, nodes = components(len(regions), regions.pairs), regions.nodes
    columns = nodes["size"], nodes["position"][:, 2], nodes["position_squared"][:, 2]
    size, time, time_squared = (sum_rows(part, column, part.max() + 1) for column in columns)
    # Frames that are spread evenly over a duration d have the variance (d**2 - 1) / 12.
    duration = np.sqrt(12 * np.maximum(time_squared / size - (time / size) ** 2, 0) + 1)
    most = sum_rows(part, nodes["n_nodes"], len(size)) // _NODES_PER_SUPERVOXEL
    wanted = np.round(SUPERVOXELS * np.maximum(duration / PER_FRAMES, 1))
    return Quotas(part, np.minimum(wanted, most).clip(1).astype(np.int64))


def supervoxel_stages(
    regions: Regions,
    score: MergeScore | None = None,
    size_power: float = SIZE_POWER,
    stop: int = 1,
    rules: Sequence[Rule] = (),
) -> Iterator[Stage]:
    """Merge the table of `scored_regions` as far as the supervoxels, or until `stop` remain."""
    for stage in merge_stages(
        regions,
        lambda now: supervoxel_cost(now, score),
        size_power=size_power,
        pace=0 if len(regions) < EXACT_BELOW else supervoxel_pace,
        stop=stop,
        rules=[*rules, supervoxel_quotas(regions)],
    ):
        yield replace(stage, heights=height_of(stage.heights))


def height_of(costs: np.ndarray) -> np.ndarray:
    """Squeeze costs, which have no top, between 0 and 1."""
    return costs / (costs + HALF_HEIGHT)


def cost_at(heights: np.ndarray) -> np.ndarray:
    """Undo `height_of`."""
    return HALF_HEIGHT * heights / (1 - heights)


def thing_stages(
    regions: Regions, score: MergeScore | None = None, stop: int = 1, rules: Sequence[Rule] = ()
) -> Iterator[Stage]:
    """Merge supervoxels into things, and those on until `stop` regions remain."""

    def chance(now: Regions) -> np.ndarray:
        return wrong_merge_chance(now, score, "things")

    stages = partial(merge_stages, score=chance, pace=_things_pace, stop=stop, rules=rules)
    for stage in stages(regions, size_power=0, limit=THINGS_CHANCE):
        yield replace(stage, heights=1 + stage.heights)
        regions = stage.after
    for stage in stages(regions, size_power=FORCED_SIZE_POWER):
        yield replace(stage, heights=LEVEL_HEIGHTS["things"] + height_of(stage.heights) / 2)


def learned_stages(
    regions: Regions,
    score: MergeScore | None = None,
    size_power: float = SIZE_POWER,
    stop: int = 1,
    rules: Sequence[Rule] = (),
) -> Iterator[Stage]:
    """Merge through all parts of the hierarchy."""
    for stage in supervoxel_stages(regions, score, size_power, stop, rules):
        yield stage
        regions = stage.after
    yield from thing_stages(regions, score, stop, rules)


def level_counts(tree: MergeTree) -> dict[str, int]:
    """Return the number of segments at each named level of a tree of `learned_stages`."""
    return {name: tree.count_at(height) for name, height in LEVEL_HEIGHTS.items()}
