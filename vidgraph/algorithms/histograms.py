"""Histograms by group, and distances between rows."""

import numpy as np

from vidgraph.algorithms.edges import check_edges
from vidgraph.support.checks import check_choice
from vidgraph.support.jit import kernel
from vidgraph.support.parallel import row_blocks, spread

METRICS = ("euclidean", "manhattan", "cosine", "chi2", "emd")


def count_bins(group: np.ndarray, bins: np.ndarray, n_groups: int, n_bins: int) -> np.ndarray:
    """Count the votes of each group.

    Parameters
    ----------
    group : ndarray of int
        Negative groups are skipped.
    bins : (..., n_channels) ndarray of uint8
        Its leading axes are those of `group`. A vote for `n_bins` or more is skipped.

    Returns
    -------
    counts : (n_groups, n_channels, n_bins) ndarray of float32
    """
    votes = bins.reshape(group.size, -1)
    return _count_bins(group.astype(np.int32, copy=False).ravel(), votes, n_groups, n_bins)


@kernel
def _count_bins(group: np.ndarray, bins: np.ndarray, n_groups: int, n_bins: int) -> np.ndarray:
    counts = np.zeros((n_groups, bins.shape[1], n_bins), np.float32)
    for i in range(len(group)):
        if group[i] >= 0:
            for channel in range(bins.shape[1]):
                if bins[i, channel] < n_bins:
                    counts[group[i], channel, bins[i, channel]] += 1
    return counts


def quantise(values: np.ndarray, low: float, high: float, n_bins: int) -> np.ndarray:
    """Return the uint8 bin of each value; those outside `low` to `high` go to the end bins."""
    scale = np.float32(n_bins / (high - low) if high > low else 0)
    return ((values - np.float32(low)) * scale).clip(0, n_bins - 1).astype(np.uint8)


def unit_mass(counts: np.ndarray) -> np.ndarray:
    """Scale the last axis to sum to 1; an empty histogram stays empty."""
    total = counts.sum(axis=-1, keepdims=True)
    return counts / np.where(total > 0, total, 1)


def pair_distances(values: np.ndarray, pairs: np.ndarray, metric: str = "euclidean") -> np.ndarray:
    """Measure the distance between the two rows of each pair.

    Parameters
    ----------
    values : (n, ...) ndarray
    pairs : (n_pairs, 2) ndarray of int
    metric : {"euclidean", "manhattan", "cosine", "chi2", "emd"}
        "chi2" is half the sum of ``(h - g)**2 / (h + g)``, Le et al.'s equation 1. "emd" is the
        earth mover's distance along the last axis, in bins, summed over any other axes. Masses are
        not equalised.
        "cosine" is 1 less the cosine of the angle, and 1 beside a row of zeros.

    Returns
    -------
    distances : (n_pairs,) ndarray of float64

    Examples
    --------
    >>> pair_distances(np.array([[1, 0, 0], [0, 0, 1]]), np.array([[0, 1]]), "emd").tolist()
    [2.0]
    """
    check_choice("metric", metric, METRICS)
    pairs = check_edges(pairs, len(values))
    rows = values if values.dtype == np.float32 else values.astype(np.float64)
    if metric == "emd" and rows.ndim > 1:
        rows = rows.cumsum(axis=-1)  # In one dimension, it is the L1 distance of running sums.
    rows = np.ascontiguousarray(rows.reshape(len(rows), int(np.prod(rows.shape[1:]))))
    if metric == "cosine":
        # Between unit vectors, 1 - cos is half the squared distance, which is never negative.
        lengths = np.linalg.norm(rows, axis=1)
        chords = pair_distances(rows / np.where(lengths == 0, 1, lengths)[:, None], pairs)
        return np.where((lengths[pairs] == 0).any(axis=1), 1, chords**2 / 2)
    blocks = [pairs[block] for block in row_blocks(len(pairs))]
    square, relative = metric == "euclidean", metric == "chi2"
    return np.concatenate(spread(lambda some: _distances(rows, some, square, relative), blocks))


@kernel
def _distances(rows: np.ndarray, pairs: np.ndarray, square: bool, relative: bool) -> np.ndarray:
    distances = np.empty(len(pairs))
    tiny = np.float32(1e-30)
    for e in range(len(pairs)):
        h, g = rows[pairs[e, 0]], rows[pairs[e, 1]]
        total = rows.dtype.type(0)
        if square:
            for k in range(len(h)):
                total += (h[k] - g[k]) * (h[k] - g[k])
            distances[e] = np.sqrt(total)
        elif relative:
            for k in range(len(h)):
                total += (h[k] - g[k]) * (h[k] - g[k]) / (h[k] + g[k] + tiny)
            distances[e] = total / 2
        else:
            for k in range(len(h)):
                total += abs(h[k] - g[k])
            distances[e] = total
    return distances
