"""The learned merge score: a small perceptron that says how likely a merge is to be wrong."""

from functools import cache
from importlib import resources

import numpy as np

from vidgraph.algorithms.agglomeration import Regions
from vidgraph.features.region_pairs import joint_extent, pair_features, region_means
from vidgraph.support.jit import kernel, subroutine
from vidgraph.support.parallel import row_blocks, spread

Layers = tuple[np.ndarray, ...]


@cache
def shipped_layers() -> Layers:
    """Return the three layers, each (n_out, n_in + 1) with the bias last."""
    with resources.files(__package__).joinpath("merge_score.npz").open("rb") as file:
        return tuple(np.load(file).values())


def wrong_merge_chance(regions: Regions, layers: Layers) -> np.ndarray:
    """Return, per pair, the chance that its regions lie in different objects."""
    means = region_means(regions.node_sums)

    def score(block: slice) -> np.ndarray:
        features = pair_features(regions.pairs[block], means, regions.edge_sums[block])
        return 1 / (1 + np.exp(-_perceptron(features, *layers).clip(-30, 30)))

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
    return (chance + 0.02) * np.sqrt(joint_extent(regions))


@subroutine
def _layer(x: np.ndarray, weights: np.ndarray, floor: float) -> np.ndarray:
    # A matrix product by hand: BLAS may round differently with another thread count.
    y = np.empty((len(weights), x.shape[1]), np.float32)
    for j in range(len(weights)):
        row = y[j]
        for e in range(len(row)):
            row[e] = weights[j, -1]
        for k in range(0, len(x), 4):
            w0, w1, w2, w3 = weights[j, k], weights[j, k + 1], weights[j, k + 2], weights[j, k + 3]
            x0, x1, x2, x3 = x[k], x[k + 1], x[k + 2], x[k + 3]
            for e in range(len(row)):
                row[e] += w0 * x0[e] + w1 * x1[e] + w2 * x2[e] + w3 * x3[e]
        for e in range(len(row)):
            row[e] = max(row[e], floor)
    return y


@kernel
def _perceptron(x: np.ndarray, first: np.ndarray, second: np.ndarray, last: np.ndarray) -> np.ndarray:
    zero = np.float32(0)
    return _layer(_layer(_layer(x.copy(), first, zero), second, zero), last, np.float32(-np.inf))[0]
