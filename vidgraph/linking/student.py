"""Student's t, the bell curve with heavy tails, under which one odd measurement vetoes nothing."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

FREEDOM = 4  # The usual choice for robust fits: Lange, Little and Taylor 1989.
_PEAK = 3 / 8  # The density at 0, for those degrees of freedom.
_QUANTILE, _AT_QUANTILE = 0.7, 1.1896  # That share of the values lies within this many scales.
_GUESS_WEIGHT = 4  # A guess counts as this many observations.


@dataclass(frozen=True, eq=False)
class Student:
    """Independent t distributions, with a centre and a scale for each column."""

    centre: np.ndarray
    scale: np.ndarray

    @classmethod
    def fit(cls, values: np.ndarray, scale: ArrayLike, centre: ArrayLike | None = None) -> Student:
        """Fit (n, ...) `values` by quantiles, from a guess that matters only while they are few.

        With no guess of the `centre`, it is known to be 0.
        """
        middle, guess = np.asarray(0.0 if centre is None else centre), np.asarray(scale)
        if not len(values):
            return cls(middle, guess)
        trust = len(values) / (len(values) + _GUESS_WEIGHT)
        if centre is not None:
            middle = trust * np.median(values, axis=0) + (1 - trust) * middle
        seen = np.quantile(np.abs(values - middle), _QUANTILE, axis=0) / _AT_QUANTILE
        return cls(middle, np.sqrt(trust * seen**2 + (1 - trust) * guess**2))

    def at_least(self, scale: ArrayLike) -> Student:
        """Return these distributions, widened to `scale` where they are narrower."""
        return Student(self.centre, np.maximum(self.scale, scale))

    def log_density(self, values: np.ndarray, widen: ArrayLike = 1.0) -> np.ndarray:
        """Return the log density of each value, with the scales multiplied by `widen`."""
        scale = self.scale * widen
        squared = ((values - self.centre) / scale) ** 2
        return np.log(_PEAK / scale) - (FREEDOM + 1) / 2 * np.log1p(squared / FREEDOM)


def planar_log_density(offsets: np.ndarray, scale: np.ndarray) -> np.ndarray:
    """Return the log density of (n, 2) offsets under a round t distribution in the plane."""
    squared = (offsets**2).sum(axis=1) / scale**2
    return -np.log(2 * np.pi * scale**2) - (FREEDOM + 2) / 2 * np.log1p(squared / FREEDOM)
