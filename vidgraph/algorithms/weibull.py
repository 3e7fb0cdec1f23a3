"""Weibull mixtures, and the threshold that they put between small and large distances.

A distance that sums many correlated differences tends to follow a Weibull law. With scale a,
shape b and location c, its density is

    f(x) = (b / a) z**(b - 1) exp(-z**b),  z = (x - c) / a,  and 0 for x < c

Distances within objects and across their borders make a mixture of two, ``p f1 + (1 - p) f2``,
in which f1 has location 0. The threshold lies where the second overtakes the first.

References
----------
Yu, Le, Zelinsky and Samaras, "Efficient video segmentation using parametric graph partitioning",
ICCV 2015.
"""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import least_squares, minimize

from vidgraph.support.checks import check_choice, check_number
from vidgraph.support.errors import InputError

# From Yu et al.'s code.
SINGLE_QUANTILE = 0.6  # The threshold of a single Weibull.
_OUTLIER_IQRS = 3  # Values further above the upper quartile are not fitted.
_FEWEST_BINS, _MOST_BINS = 25, 75  # Bounds on Freedman and Diaconis's rule.
_MOST_SHARE = 0.85  # Of either component.
_LEAST_SHAPES = 1, 1.5  # Of the first component and of the second.
# A crossing with this share of the sample below it is not believed, and a quantile stands in.
_LATE_CROSSING, _LATE_QUANTILE = 0.96, 0.7

# Ours. Scales are in units of the largest value.
_FEWEST_VALUES, _FEWEST_DISTINCT = 30, 10  # With fewer, nothing is fitted.
_LEAST_SCALE, _MOST_SCALE, _MOST_SHAPE = 1e-3, 4, 20
_START_SHARES = 0.4, 0.7  # A mixture's fit starts from the sample parted at each of these.


@dataclass(frozen=True)
class Weibull:
    """One component: its share of the mixture, and its scale, shape and location.

    Examples
    --------
    >>> decay = Weibull(share=1, scale=2, shape=1)
    >>> decay.mode, round(decay.quantile(0.5), 3), float(decay.density(2).round(3))
    (0.0, 1.386, 0.184)
    """

    share: float
    scale: float
    shape: float
    location: float = 0.0

    def density(self, x: ArrayLike) -> np.ndarray:
        """Return the density at `x`, times the share."""
        return self.share * _density(np.asarray(x, float) - self.location, self.scale, self.shape)

    def quantile(self, q: float) -> float:
        """Return the value below which a share `q` of this component lies."""
        return float(self.location + self.scale * (-np.log1p(-q)) ** (1 / self.shape))

    @property
    def mode(self) -> float:
        """The most likely value."""
        return self.location + self.scale * (1 - 1 / self.shape) ** (1 / self.shape)


@dataclass(frozen=True, eq=False)
class WeibullFit:
    """A fit to a sample of distances.

    Attributes
    ----------
    model : {"single", "mixture", "quantile"}
        "quantile" is the fallback for a sample with too few distinct values to fit.
    components : tuple of Weibull
    threshold : float
        Distances below it count as small.
    largest : float
        The largest value that was not an outlier.
    bin_edges, heights : ndarray
        The sample's histogram, as a density.
    aic : dict
        Akaike's criterion of each model tried; the lowest is chosen.

    Examples
    --------
    >>> fit = fit_weibull(np.random.default_rng(0).weibull(2, 1000), n_components=1)
    >>> fit.score(np.array([0, fit.threshold, fit.largest])).tolist()
    [-1.0, 0.0, 1.0]
    """

    model: str
    components: tuple[Weibull, ...]
    threshold: float
    largest: float
    bin_edges: np.ndarray
    heights: np.ndarray
    aic: dict[str, float]

    def density(self, x: ArrayLike) -> np.ndarray:
        """Return the fitted density at `x`."""
        return sum((part.density(x) for part in self.components), np.zeros(np.shape(x)))

    def score(self, distances: np.ndarray) -> np.ndarray:
        """Map distances onto -1 at zero, 0 at the threshold, and 1 at `largest` and beyond."""
        top = max(self.largest, self.threshold * (1 + 1e-6))
        return np.interp(distances, [0, self.threshold, top], [-1, 0, 1])


def fit_weibull(
    values: ArrayLike,
    *,
    n_components: int | None = None,
    method: str = "least-squares",
    quantile: float = SINGLE_QUANTILE,
) -> WeibullFit:
    """Fit one Weibull or a mixture of two, as in Yu et al. (2015), and find the threshold.

    Zeros, and outliers over three interquartile ranges above the upper quartile, are left out.

    Parameters
    ----------
    values : array_like
        Finite and not negative.
    n_components : {1, 2}, optional
        By default Akaike's criterion chooses.
    method : {"least-squares", "likelihood"}
    quantile : float
        A single Weibull's threshold is this quantile. A mixture's is where the second
        component overtakes the first.

    Returns
    -------
    WeibullFit

    References
    ----------
    Yu, Le, Zelinsky and Samaras, "Efficient video segmentation using parametric graph
    partitioning", ICCV 2015.

    Examples
    --------
    >>> random = np.random.default_rng(0)
    >>> within, across = random.weibull(2, 700), 3 + 2 * random.weibull(3, 300)
    >>> fit = fit_weibull(np.append(within, across))
    >>> fit.model, bool(2 < fit.threshold < 4)
    ('mixture', True)
    """
    check_choice("method", method, ("least-squares", "likelihood"))
    check_choice("n_components", n_components, (None, 1, 2))
    check_number("quantile", quantile, 0.01, 0.99)
    everything = np.sort(np.asarray(values, float).ravel())
    if not (np.isfinite(everything) & (everything >= 0)).all():
        raise InputError("a Weibull fit needs values that are finite and not negative")
    x = everything[everything > 0]
    if len(x):
        low, high = x[[len(x) // 4, 3 * len(x) // 4]]
        x = x[x <= high + _OUTLIER_IQRS * (high - low)] if high > low else x
    if len(x) < _FEWEST_VALUES or np.count_nonzero(np.diff(x) > 1e-9 * x[-1]) < _FEWEST_DISTINCT:
        middle = float(np.quantile(everything, quantile, method="lower")) if len(everything) else 0
        heights, edges = np.histogram(everything, _FEWEST_BINS, (0, x[-1] if len(x) else 1))
        heights = heights / (max(len(everything), 1) * edges[1])
        # Just above the quantile, so that a sample of equal values counts as small.
        return WeibullFit(
            "quantile", (), middle * (1 + 1e-6) + 1e-300, edges[-1], edges, heights, {}
        )

    # The fit works on values scaled to at most 1, so its bounds hold in any unit.
    top = float(x[-1])
    x = x / top
    by_rule = round(len(x) ** (1 / 3) * top / (2 * (high - low) + 1e-300))
    n_bins = int(min(max(by_rule, _FEWEST_BINS), _MOST_BINS))
    heights, edges = np.histogram(x, n_bins, (0, 1), density=True)
    fits = {}
    for model in {None: ("single", "mixture"), 1: ("single",), 2: ("mixture",)}[n_components]:
        tries = [_optimise(x, heights, start, method) for start in _starts(x, model)]
        fits[model] = min(tries, key=lambda attempt: attempt[0])
    model = min(reversed(fits), key=lambda name: fits[name][0])
    parts = _components(fits[model][1].tolist())
    return WeibullFit(
        model,
        tuple(replace(c, scale=c.scale * top, location=c.location * top) for c in parts),
        _threshold(parts, x, quantile) * top,
        top,
        edges * top,
        heights / top,
        {name: float(aic) for name, (aic, _) in fits.items()},
    )


def _density(x: np.ndarray, scale: float, shape: float) -> np.ndarray:
    z = np.maximum(x, 1e-12 * scale) / scale
    power = z**shape
    return (x > 0) * shape / scale * power / z * np.exp(-power)


def _components(parameters: list) -> tuple[Weibull, ...]:
    if len(parameters) == 2:
        return (Weibull(1.0, *parameters),)
    share, scale1, shape1, *second = parameters
    return Weibull(share, scale1, shape1), Weibull(1 - share, *second)


def _starts(x: np.ndarray, model: str) -> list[np.ndarray]:
    """Return, for each try, a (start, lower bound, upper bound) row per parameter."""

    def component(scale: float, shape: float, least_shape: float) -> list[tuple]:
        return [(scale, _LEAST_SCALE, _MOST_SCALE), (shape, least_shape, _MOST_SHAPE)]

    if model == "single":
        return [np.array(component(x.mean(), 1.5, _LEAST_SHAPES[0]))]
    starts = []
    for share in _START_SHARES:
        small, large = np.split(x, [int(share * len(x))])
        location = 0.8 * large[0]  # A little early, so that the components overlap.
        rows = [
            (share, 1 - _MOST_SHARE, _MOST_SHARE),
            *component(small.mean(), 1.5, _LEAST_SHAPES[0]),
            *component(large.mean() - location, 2, _LEAST_SHAPES[1]),
            (location, x[len(x) // 10], 1.01),
        ]
        starts.append(np.array(rows))
    return starts


def _optimise(
    x: np.ndarray, heights: np.ndarray, setup: np.ndarray, method: str
) -> tuple[float, np.ndarray]:
    """Return Akaike's criterion and the parameters."""
    start, low, high = setup.T
    start, k, n_bins = start.clip(low, high), len(start), len(heights)

    def model(parameters: np.ndarray, at: np.ndarray) -> np.ndarray:
        return sum((part.density(at) for part in _components(list(parameters))), np.zeros(1))

    if method == "likelihood":
        some = x[:: 1 + len(x) // 2000]
        found = minimize(
            lambda p: -np.log(model(p, some) + 1e-9).mean(),
            start,
            bounds=np.column_stack([low, high]),
        )
        return 2 * k + 2 * len(x) * found.fun, found.x

    # One residual per value means that a bin weighs as much as it holds.
    centres, weights = (np.arange(n_bins) + 0.5) / n_bins, np.sqrt(heights)

    def jacobian(p: np.ndarray) -> np.ndarray:
        # Forward differences in all k parameters at once; the last row is not stepped.
        stepped = model(p[:, None, None] + 1e-7 * np.eye(k, k + 1)[..., None], centres)
        return (weights * (stepped[:-1] - stepped[-1]) / 1e-7).T

    found = least_squares(
        lambda p: weights * (model(p, centres) - heights),
        start,
        jacobian,
        (low, high),
        ftol=1e-3,
        max_nfev=40,
    )
    fit = n_bins * np.log(2 * found.cost / n_bins + 1e-300)
    # The last term corrects the criterion for a small number of bins.
    return fit + 2 * k + 2 * k * (k + 1) / (n_bins - k - 1), found.x


def _threshold(parts: tuple[Weibull, ...], x: np.ndarray, quantile: float) -> float:
    """Return the first value, past the first component's mode, where the second is denser."""
    first, second = parts[0], parts[-1]
    overtaken = np.flatnonzero((second.density(x) > first.density(x)) & (x >= first.mode))
    if not len(overtaken):
        return first.quantile(quantile)
    if overtaken[0] >= _LATE_CROSSING * len(x):
        return min(first.quantile(_LATE_QUANTILE), second.mode)
    return float(x[overtaken[0]])
