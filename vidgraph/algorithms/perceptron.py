"""A small perceptron that reads its features by name."""

from dataclasses import dataclass
from functools import cache
from importlib import resources
from typing import Any

import numpy as np

from vidgraph.support.jit import kernel, subroutine


@dataclass(frozen=True, eq=False)
class Perceptron:
    """Two hidden layers of rectified linear units, and one output.

    Attributes
    ----------
    features : tuple of str
        The columns that it reads, in the order of the first layer's inputs.
    layers : three (n_out, n_in + 1) ndarrays of float32
        The weights, with the bias in the last column.
    """

    features: tuple[str, ...]
    layers: tuple[np.ndarray, ...]

    def __post_init__(self) -> None:
        widths = [len(self.features), *map(len, self.layers[:-1])]
        # The compiled loops do not check.
        assert [layer.shape[1] - 1 for layer in self.layers] == widths

    def log_odds(self, columns: Any) -> np.ndarray:
        """Score each row of a structured array, or of a mapping from names to (n,) arrays."""
        x = np.array([columns[name] for name in self.features], np.float32)
        return _forward(x, *self.layers).clip(-30, 30)

    def save(self, path: Any) -> None:
        """Write the ``.npz`` file that `load_perceptron` reads."""
        np.savez(path, *self.layers, features=self.features)


@cache
def load_perceptron(package: str, name: str) -> Perceptron:
    """Read a model that ships with a package."""
    with resources.files(package).joinpath(name).open("rb") as file:
        stored = dict(np.load(file))
    return Perceptron(tuple(stored.pop("features").tolist()), tuple(stored.values()))


@subroutine
def _layer(x: np.ndarray, weights: np.ndarray, floor: np.float32) -> np.ndarray:
    """Return ``max(W x + b, floor)`` for each column of `x`.

    The product is written out because BLAS may round differently with another thread count.
    Four inputs are added at a time, which quarters the traffic to the output row.
    """
    y = np.empty((len(weights), x.shape[1]), np.float32)
    in_fours = len(x) - len(x) % 4
    for j in range(len(weights)):
        row = y[j]
        for e in range(len(row)):
            row[e] = weights[j, -1]
        for k in range(0, in_fours, 4):
            w0, w1, w2, w3 = weights[j, k], weights[j, k + 1], weights[j, k + 2], weights[j, k + 3]
            x0, x1, x2, x3 = x[k], x[k + 1], x[k + 2], x[k + 3]
            for e in range(len(row)):
                row[e] += w0 * x0[e] + w1 * x1[e] + w2 * x2[e] + w3 * x3[e]
        for k in range(in_fours, len(x)):
            for e in range(len(row)):
                row[e] += weights[j, k] * x[k, e]
        for e in range(len(row)):
            row[e] = max(row[e], floor)
    return y


@kernel
def _forward(x: np.ndarray, first: np.ndarray, second: np.ndarray, last: np.ndarray) -> np.ndarray:
    zero, block = np.float32(0), 256  # So many columns stay in the processor's cache.
    scores = np.empty(x.shape[1], np.float32)
    for start in range(0, len(scores), block):
        hidden = _layer(_layer(x[:, start : start + block].copy(), first, zero), second, zero)
        for e, score in enumerate(_layer(hidden, last, np.float32(-np.inf))[0]):
            scores[start + e] = score
    return scores
