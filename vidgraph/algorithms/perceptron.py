"""A small perceptron that reads its features by name, and its fitting."""

from dataclasses import dataclass
from functools import cache, cached_property
from importlib import resources
from typing import Any

import numpy as np
from numpy.lib.recfunctions import structured_to_unstructured
from scipy.special import expit

from vidgraph.support.shared_state import one_blas_thread

# BLAS keeps a product of so few rows on one thread, so it rounds alike whatever the thread count.
_ROWS_AT_ONCE = 64
_BATCH, _RATE, _DECAY = 512, 0.01, 0.1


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

    @cached_property
    def _row(self) -> np.dtype:
        return np.dtype([(name, np.float32) for name in self.features])

    def log_odds(self, columns: Any) -> np.ndarray:
        """Score each row of a structured array, or of a mapping from names to (n,) arrays."""
        if isinstance(columns, np.ndarray) and columns.dtype == self._row:
            rows = np.ascontiguousarray(columns).view(np.float32).reshape(-1, len(self.features))
        else:
            rows = np.array([columns[name] for name in self.features], np.float32).T
        whole = len(rows) - len(rows) % _ROWS_AT_ONCE
        blocks = rows[:whole].reshape(-1, _ROWS_AT_ONCE, len(self.features))
        return np.append(self._forward(blocks), self._forward(rows[whole:])).clip(-30, 30)

    def _forward(self, rows: np.ndarray) -> np.ndarray:
        x = rows.swapaxes(-1, -2)
        for layer in self.layers:
            x = layer[:, :-1] @ x
            x += layer[:, -1:]
            if layer is not self.layers[-1]:
                np.maximum(x, 0, out=x)
        return x

    def save(self, path: Any) -> None:
        """Write the ``.npz`` file that `load_perceptron` reads."""
        np.savez(path, *self.layers, features=self.features)


def read_perceptron(file: Any) -> Perceptron:
    """Read a model from a path or an open file."""
    stored = dict(np.load(file))
    return Perceptron(tuple(stored.pop("features").tolist()), tuple(stored.values()))


@cache
def load_perceptron(package: str, name: str) -> Perceptron:
    """Read a model that ships with a package."""
    with resources.files(package).joinpath(name).open("rb") as file:
        return read_perceptron(file)


def fit_perceptron(
    samples: np.ndarray,
    targets: np.ndarray,
    weights: np.ndarray | None = None,
    *,
    hidden: tuple[int, int] = (24, 12),
    steps: int = 1500,
    noise: float = 0.15,
    seed: int = 0,
) -> Perceptron:
    """Minimise the cross-entropy by Adam (Kingma and Ba 2015), on random batches.

    Parameters
    ----------
    samples : (n,) structured ndarray
        Its columns are the features.
    targets : (n,) ndarray
        Chances, from 0 to 1.
    weights : (n,) ndarray, optional
        Samples are drawn in proportion to these.
    hidden : (int, int)
        The units of the two hidden layers.
    steps : int
    noise : float
        Added to each feature, in standard deviations, so that no fine detail is relied on.
    seed : int

    Examples
    --------
    >>> x = np.linspace(-1, 1, 100).astype([("x", np.float32)])
    >>> model = fit_perceptron(x, x["x"] > 0, steps=100)
    >>> (model.log_odds(x[[0, -1]]) > 0).tolist()
    [False, True]
    """
    rng, x = np.random.default_rng(seed), structured_to_unstructured(samples, np.float32)
    mean, deviation = x.mean(axis=0, dtype=float), x.std(axis=0, dtype=float)
    deviation[deviation <= 1e-6 * np.abs(mean)] = np.inf  # A constant feature stays unused.
    x = (x - mean.astype(np.float32)) / deviation.astype(np.float32)
    shapes = zip((*hidden, 1), (x.shape[1], *hidden), strict=True)
    layers = [
        rng.normal(0, n_in**-0.5, (n_out, n_in + 1)).astype(np.float32) for n_out, n_in in shapes
    ]
    momenta, squares = ([np.zeros_like(layer) for layer in layers] for _ in range(2))
    share = None if weights is None else weights / weights.sum(dtype=float)
    batches = rng.choice(len(x), (steps, _BATCH), p=share)
    # Drawing fresh noise would take longer than all the rest.
    jitter = noise * rng.standard_normal((16 * _BATCH, x.shape[1]), np.float32)
    with one_blas_thread():
        for step, rows in enumerate(batches, 1):
            noisy = x[rows] + jitter[(start := rng.integers(15 * _BATCH)) : start + _BATCH]
            gradients = _gradients(layers, noisy, targets[rows].astype(np.float32))
            rate = _RATE * min(20 * step / steps, 1) * (1 - step / (steps + 1))
            for layer, gradient, m, v in zip(layers, gradients, momenta, squares, strict=True):
                m += 0.1 * (gradient - m)
                v += 0.01 * (gradient**2 - v)
                layer -= rate * (m / (np.sqrt(v / (1 - 0.99**step)) + 1e-8) + _DECAY * layer)
    # The first layer takes over the standardising, so that the model reads plain features.
    layers[0][:, :-1] /= deviation
    layers[0][:, -1] -= layers[0][:, :-1] @ mean
    return Perceptron(tuple(samples.dtype.names or ()), tuple(layers))


def _gradients(layers: list[np.ndarray], x: np.ndarray, targets: np.ndarray) -> list[np.ndarray]:
    """Back-propagation: the gradient of the mean cross-entropy by each layer's weights."""
    inputs: list[np.ndarray] = []
    for layer in layers:
        inputs.append(np.maximum(x, 0) if inputs else x)
        x = inputs[-1] @ layer[:, :-1].T + layer[:, -1]
    error, gradients = (expit(x) - targets[:, None]) / len(x), []
    for layer, below in zip(layers[::-1], inputs[::-1], strict=True):
        gradients.append(np.column_stack([error.T @ below, error.sum(axis=0)]))
        if layer is not layers[0]:
            error = (error @ layer[:, :-1]) * (below > 0)
    return gradients[::-1]
