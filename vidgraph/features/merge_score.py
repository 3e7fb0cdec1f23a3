"""The learned merge score: a small perceptron that says how likely a merge is to be wrong."""

from collections.abc import Callable

import numpy as np

from vidgraph.algorithms.perceptron import Perceptron, load_perceptron
from vidgraph.algorithms.regions import Regions
from vidgraph.features.region_pairs import joint_extent, pair_features, summarise
from vidgraph.features.region_sums import has_region_features, regions_of
from vidgraph.graph.core import VideoGraph
from vidgraph.support.parallel import row_blocks, spread

# The floor lets size decide among likely merges. A sprawling segment touches more objects, and
# leaks into each, so its extent is charged too. Both were chosen on Chen and DAVIS.
COST_FLOOR, EXTENT_POWER = 0.05, 0.4


def wrong_merge_chance(regions: Regions, model: Perceptron | None = None) -> np.ndarray:
    """Return, per pair, the chance that its regions lie in different objects.

    Attributes of the user's own, if the borders hold any, are averaged in by their weights.
    """
    return _by_blocks(regions, model, lambda chance, summaries, pairs: chance)


def merge_cost(regions: Regions, model: Perceptron | None = None) -> np.ndarray:
    """Return the score by which pairs merge, before the size term."""

    def cost(chance: np.ndarray, summaries: np.ndarray, pairs: np.ndarray) -> np.ndarray:
        sprawl = np.exp(EXTENT_POWER * np.log(joint_extent(pairs, summaries) + 1e-9))
        return (chance + COST_FLOOR) * sprawl

    return _by_blocks(regions, model, cost)


def _by_blocks(regions: Regions, model: Perceptron | None, finish: Callable) -> np.ndarray:
    """Score the pairs in blocks, which stay in the cache and are shared among the cores."""
    model = model or load_perceptron(__package__, "merge_score.npz")
    summaries = summarise(regions.nodes)

    def score(block: slice) -> np.ndarray:
        pairs, borders = regions.pairs[block], regions.edges[block]
        chance = 1 / (1 + np.exp(-model.log_odds(pair_features(pairs, summaries, borders))))
        if borders["own_weight"].any():
            contact = borders["contact"]
            chance = (chance * contact + borders["own_total"]) / (contact + borders["own_weight"])
        return finish(chance, summaries, pairs)

    blocks = row_blocks(len(regions.pairs), 4096)
    return np.concatenate(spread(score, blocks) if len(blocks) > 1 else [score(blocks[0])])


def border_chance(graph: VideoGraph) -> np.ndarray:
    """Return the learned chance that each base edge joins two different objects.

    Parameters
    ----------
    graph : VideoGraph
        A built graph.

    Returns
    -------
    chance : (n_edges,) ndarray of float
        From 0 to 1. ``log((1 - chance) / chance)`` is a signed weight for a multicut.

    Examples
    --------
    >>> import vidgraph as vg
    >>> graph = vg.build_graph(vg.sample_clip(2))
    >>> thing = graph.pool(vg.sample_truth(2)).round()
    >>> apart = graph.node_distance(thing) > 0
    >>> chance = vg.border_chance(graph)
    >>> bool(chance[apart].mean() > 0.5 > chance[~apart].mean())
    True
    """
    return graph.cached(
        "border chance", lambda: wrong_merge_chance(regions_of(graph)).astype(float)
    )


def separation(graph: VideoGraph) -> np.ndarray:
    """Return `border_chance`, or ``distance`` on a graph that lacks the attributes for it."""
    return border_chance(graph) if has_region_features(graph) else graph.edge_values("distance")
