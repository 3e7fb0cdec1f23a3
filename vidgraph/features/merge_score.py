"""The learned merge score: a small perceptron that says how likely a merge is to be wrong."""

import numpy as np

from vidgraph.algorithms.perceptron import Perceptron, load_perceptron
from vidgraph.algorithms.regions import Regions
from vidgraph.features.region_pairs import joint_extent, pair_features, summarise
from vidgraph.features.region_sums import has_region_features, regions_of
from vidgraph.graph.core import VideoGraph
from vidgraph.support.parallel import row_blocks, spread

# The floor lets size decide among likely merges. A sprawling segment touches more objects, and
# leaks into each, so its extent is charged too. Both were chosen on Chen and DAVIS.
COST_FLOOR, EXTENT_POWER = 0.12, 0.4


def split_log_odds(regions: Regions, model: Perceptron | None = None) -> np.ndarray:
    """Return, per pair, the log odds that its regions lie in different objects."""
    model = model or load_perceptron(__package__, "merge_score.npz")
    summaries = summarise(regions.nodes)

    def score(block: slice) -> np.ndarray:
        return model.log_odds(pair_features(regions.pairs[block], summaries, regions.edges[block]))

    blocks = row_blocks(len(regions.pairs), 4096)
    return np.concatenate(spread(score, blocks) if len(blocks) > 1 else [score(blocks[0])])


def wrong_merge_chance(regions: Regions, model: Perceptron | None = None) -> np.ndarray:
    """Return `split_log_odds` as a chance, averaged with any attributes of the user's own."""
    chance = 1 / (1 + np.exp(-split_log_odds(regions, model)))
    borders = regions.edges
    contact = np.maximum(borders["contact"], 1e-30)
    return (chance + borders["own_total"] / contact) / (1 + borders["own_weight"] / contact)


def separation(graph: VideoGraph) -> np.ndarray:
    """Return, per base edge, the chance of an object's border, or else ``distance``."""
    if not has_region_features(graph):
        return graph.edge_values("distance")
    return wrong_merge_chance(regions_of(graph)).astype(float)


def merge_cost(regions: Regions, model: Perceptron | None = None) -> np.ndarray:
    """Return the score by which pairs merge, before the size term."""
    sprawl = np.exp(EXTENT_POWER * np.log(joint_extent(regions) + 1e-9))
    return (wrong_merge_chance(regions, model) + COST_FLOOR) * sprawl
