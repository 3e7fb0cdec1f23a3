"""A small perceptron that reads its features by name."""

from dataclasses import dataclass
from functools import cache, cached_property
from importlib import resources
from typing import Any

import numpy as np

# BLAS keeps a product of so few rows on one thread, so it rounds alike whatever the thread count.
_ROWS_AT_ONCE = 64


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
