"""The learned merge score: a small perceptron that says how likely a merge is to be wrong."""

import numpy as np

from vidgraph.algorithms.agglomeration import Regions
from vidgraph.algorithms.perceptron import Layers, load_layers, log_odds
from vidgraph.features.region_pairs import (
    has_region_features,
    joint_extent,
    pair_features,
    region_means,
    regions_of,
)
from vidgraph.graph.core import VideoGraph
from vidgraph.support.parallel import row_blocks, spread

# The floor lets size decide among likely merges. A sprawling segment touches more objects, and
# leaks into each, so its extent is charged too.
_FLOOR, _EXTENT_POWER = 0.12, 0.4


def shipped_layers() -> Layers:
    """Return the weights that ship."""
    return load_layers("vidgraph.features", "merge_score.npz")


def wrong_merge_chance(regions: Regions, layers: Layers) -> np.ndarray:
    """Return, per pair, the chance that its regions lie in different objects."""
    means = region_means(regions.node_sums)

    def score(block: slice) -> np.ndarray:
        features = pair_features(regions.pairs[block], means, regions.edge_sums[block])
        return 1 / (1 + np.exp(-log_odds(features, layers)))

    blocks = row_blocks(len(regions.pairs), 4000)
    return np.concatenate(spread(score, blocks) if len(blocks) > 1 else [score(blocks[0])])


def separation(graph: VideoGraph) -> np.ndarray:
    """Return, per base edge, the chance of an object's border, or else ``distance``."""
    if not has_region_features(graph):
        return graph.edge_values("distance")
    return wrong_merge_chance(regions_of(graph), shipped_layers()).astype(float)


def merge_cost(
    regions: Regions,
    layers: Layers,
    other_total: np.ndarray | float = 0.0,
    other_weight: np.ndarray | float = 0.0,
) -> np.ndarray:
    """Return the score by which pairs merge, averaged with any other weighted distances."""
    chance = (wrong_merge_chance(regions, layers) + other_total) / (1 + other_weight)
    return (chance + _FLOOR) * joint_extent(regions) ** _EXTENT_POWER
