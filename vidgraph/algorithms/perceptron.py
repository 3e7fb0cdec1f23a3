"""A perceptron of three layers, each (n_out, n_in + 1) with the bias last."""

from functools import cache
from importlib import resources

import numpy as np

from vidgraph.support.jit import kernel, subroutine

Layers = tuple[np.ndarray, ...]


@cache
def load_layers(package: str, name: str) -> Layers:
    """Read weights that ship with a package."""
    with resources.files(package).joinpath(name).open("rb") as file:
        return tuple(np.load(file).values())


def log_odds(features: np.ndarray, layers: Layers) -> np.ndarray:
    """Score the columns of (n_features, n) `features`. Layer widths are multiples of 4."""
    assert len(features) == layers[0].shape[1] - 1  # The compiled loops do not check.
    return _perceptron(features.astype(np.float32, copy=False), *layers).clip(-30, 30)


@subroutine
def _layer(x: np.ndarray, weights: np.ndarray, floor: np.float32) -> np.ndarray:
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
def _perceptron(
    x: np.ndarray, first: np.ndarray, second: np.ndarray, last: np.ndarray
) -> np.ndarray:
    zero = np.float32(0)
    return _layer(_layer(_layer(x.copy(), first, zero), second, zero), last, np.float32(-np.inf))[0]
