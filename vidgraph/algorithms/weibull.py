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
# Their starts, given values that are likely small. The second component starts from what lies above
# a quantile of those, at each of two locations, and the first may lose only so much of its share.
_LARGE_QUANTILE, _START_LOCATIONS, _SHARE_SLACK = 0.6, (0.5, 0.65), 0.1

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
    small: ArrayLike | None = None,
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
    small : array_like, optional
        Those of `values` that likely belong to the first component. A mixture then has the starts
        and the least share that Yu et al.'s code derives from them.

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
    if len(x) < _FEWEST_VALUES or not _varied(x):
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
    starts = {"single": [np.array(_bounded(x.mean(), 1.5, _LEAST_SHAPES[0]))]}
    starts["mixture"] = _starts(x) if small is None else _starts_from(np.divide(small, top), x)
    fits = {}
    for model in {None: ("single", "mixture"), 1: ("single",), 2: ("mixture",)}[n_components]:
        tries = [_optimise(x, heights, start, method) for start in starts[model]]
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


def _bounded(scale: float, shape: float, least_shape: float) -> list[tuple]:
    """Return a component's rows of (start, lower bound, upper bound)."""
    return [(scale, _LEAST_SCALE, _MOST_SCALE), (shape, least_shape, _MOST_SHAPE)]


def _mixture(
    x: np.ndarray, share: float, least_share: float, first: tuple, second: tuple, location: float
) -> np.ndarray:
    """Return a (start, lower bound, upper bound) row for each parameter of a mixture."""
    return np.array(
        [
            (share, least_share, _MOST_SHARE),
            *_bounded(first[0], first[1], _LEAST_SHAPES[0]),
            *_bounded(second[0], second[1], _LEAST_SHAPES[1]),
            (location, x[len(x) // 10], 1.01),
        ]
    )


def _starts(x: np.ndarray) -> list[np.ndarray]:
    """Start each component from one part of the sorted sample."""
    starts = []
    for share in _START_SHARES:
        small, large = np.split(x, [int(share * len(x))])
        location = 0.8 * large[0]  # A little early, so that the components overlap.
        first, second = (small.mean(), 1.5), (large.mean() - location, 2)
        starts.append(_mixture(x, share, 1 - _MOST_SHARE, first, second, location))
    return starts


def _starts_from(small: np.ndarray, x: np.ndarray) -> list[np.ndarray]:
    """Start as Yu et al.'s code does, from the values of `x` that are likely `small`."""
    from scipy.stats import weibull_min  # It is slow to import, and only this form needs it.

    small = np.sort(small[(small > 0) & (small <= 1)])  # Zeros and outliers are not fitted.
    large = x[x >= np.quantile(small, _LARGE_QUANTILE)] if len(small) else small
    if not (_varied(small) and _varied(large)):
        return _starts(x)
    share = min(len(small) / (len(small) + len(large)), _MOST_SHARE)
    fits = (weibull_min.fit(part, floc=0) for part in (small, large))
    first, second = ((scale, shape) for shape, _, scale in fits)
    least = max(share - _SHARE_SLACK, 0)
    return [_mixture(x, share, least, first, second, c) for c in np.quantile(x, _START_LOCATIONS)]


def _varied(x: np.ndarray) -> bool:
    """Say whether a sorted sample has enough distinct values to fit."""
    return len(x) > 0 and int((np.diff(x) > 1e-9 * x[-1]).sum()) >= _FEWEST_DISTINCT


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
