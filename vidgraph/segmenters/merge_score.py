"""The learned merge score: a small perceptron that says how likely a merge is to be wrong."""

import numpy as np

from vidgraph.algorithms.agglomeration import Regions
from vidgraph.algorithms.perceptron import Layers, load_layers, log_odds
from vidgraph.features.region_pairs import joint_shape, pair_features, region_means
from vidgraph.support.parallel import row_blocks, spread

_FLOOR = 0.02  # It lets size decide among safe merges.
# A large or sprawling segment touches more objects, and leaks into each.
_SIZE_POWER, _EXTENT_POWER = 0.1, 0.4


def shipped_layers() -> Layers:
    """Return the weights that ship."""
    return load_layers("vidgraph.segmenters", "merge_score.npz")


def wrong_merge_chance(regions: Regions, layers: Layers) -> np.ndarray:
    """Return, per pair, the chance that its regions lie in different objects."""
    means = region_means(regions.node_sums)

    def score(block: slice) -> np.ndarray:
        features = pair_features(regions.pairs[block], means, regions.edge_sums[block])
        return 1 / (1 + np.exp(-log_odds(features, layers)))

    blocks = row_blocks(len(regions.pairs), 4000)
    return np.concatenate(spread(score, blocks) if len(blocks) > 1 else [score(blocks[0])])


def merge_cost(
    regions: Regions,
    layers: Layers,
    other_total: np.ndarray | float = 0.0,
    other_weight: np.ndarray | float = 0.0,
) -> np.ndarray:
    """Return the score by which pairs merge, averaged with any other weighted distances."""
    chance = (wrong_merge_chance(regions, layers) + other_total) / (1 + other_weight)
    size, extent = joint_shape(regions)
    return (chance + _FLOOR) * size**_SIZE_POWER * extent**_EXTENT_POWER
