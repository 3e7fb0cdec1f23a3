"""Label frames as run lengths.

A frame in raster order is a list of (value, length) rows, in an (n_runs, 2) array of int32. It is
about a hundredth of the size of the pixels, so relabelling and measuring are done on the runs,
and pixels are made last.
"""

import imagecodecs
import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from vidgraph.algorithms.grouping import run_lengths
from vidgraph.support.errors import InputError
from vidgraph.support.jit import read_only


def encode(labels: np.ndarray) -> np.ndarray:
    """Return the runs of an (H, W) frame of ids.

    Examples
    --------
    >>> encode(np.array([[7, 7, 0], [0, 0, 7]])).tolist()
    [[7, 2], [0, 3], [7, 1]]
    """
    return np.column_stack(run_lengths(labels)).astype(np.int32, copy=False)


def decode(runs: np.ndarray, size: tuple[int, ...], dtype: DTypeLike = np.int32) -> np.ndarray:
    """Return the (H, W) frame that `runs` describe."""
    return runs[:, 0].astype(dtype).repeat(runs[:, 1]).reshape(size)


def pack(runs: np.ndarray) -> bytes:
    """Compress runs. Bytes of equal significance go side by side, since the high ones are alike."""
    planes = np.ascontiguousarray(runs, "<i4").view(np.uint8).T
    return imagecodecs.zlibng_encode(planes.tobytes(), 2)


def unpack(packed: bytes) -> np.ndarray:
    """Undo `pack`."""
    planes = np.frombuffer(imagecodecs.zlibng_decode(packed), np.uint8).reshape(8, -1)
    return np.column_stack(list(planes)).view("<i4")


def checked_runs(runs: ArrayLike, size: tuple[int, ...], low: int, high: int) -> np.ndarray:
    """Require runs that fill a frame with values from `low` to `high`; kernels trust them."""
    rows = np.asarray(runs)
    if not (
        rows.dtype.kind in "iu"
        and rows.shape[1:] == (2,)
        and rows[:, 1].sum(dtype=np.int64) == size[0] * size[1]
        and rows[:, 1].min() > 0
        and low <= rows[:, 0].min() <= rows[:, 0].max() <= high
    ):
        raise InputError(f"runs are (id, length) rows that fill a frame of size {size}")
    return read_only(rows.astype(np.int32, copy=False))


def relabel(runs: np.ndarray, table: np.ndarray) -> np.ndarray:
    """Replace each value v by ``table[v]``, and join the neighbours that become equal.

    Examples
    --------
    >>> relabel(np.array([[0, 2], [1, 3], [2, 1]]), np.array([5, 5, 6])).tolist()
    [[5, 5], [6, 1]]
    """
    values = table.take(runs[:, 0])
    starts = np.flatnonzero(np.append(True, values[1:] != values[:-1]))
    joined = np.empty((len(starts), 2), np.int32)
    joined[:, 0], joined[:, 1] = values[starts], np.add.reduceat(runs[:, 1], starts)
    return joined


def cross(first: np.ndarray, second: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Cut two descriptions of one frame wherever either changes; return both values and lengths."""
    first_ends, second_ends = first[:, 1].cumsum(), second[:, 1].cumsum()
    ends = np.union1d(first_ends, second_ends)
    return (
        first[first_ends.searchsorted(ends), 0],
        second[second_ends.searchsorted(ends), 0],
        np.diff(ends, prepend=0),
    )


def moments(lengths: np.ndarray, width: int) -> np.ndarray:
    """Return, per run, its area and the sums of y and of x over its pixels."""
    # Sum over all pixels before each run's end: `rows` whole rows, and `rest` of the next.
    rows, rest = np.divmod(lengths.cumsum(dtype=np.int64), width)
    y = width * (rows * (rows - 1) // 2) + rest * rows
    x = rows * (width * (width - 1) // 2) + rest * (rest - 1) // 2
    return np.column_stack([lengths, np.diff(y, prepend=0), np.diff(x, prepend=0)])


def boxes(group: np.ndarray, lengths: np.ndarray, width: int, n_groups: int) -> np.ndarray:
    """Return the bounding box of each group of runs, as (y start, x start, y stop, x stop).

    Examples
    --------
    >>> boxes(np.array([0, 1, 0]), np.array([4, 2, 3]), 3, 2).tolist()
    [[0, 0, 3, 3], [1, 1, 2, 3]]
    """
    ends = lengths.cumsum(dtype=np.int64)
    (top, left), (bottom, right) = np.divmod(ends - lengths, width), np.divmod(ends - 1, width)
    wraps = bottom > top  # Such a run reaches both sides of the frame.
    starts, stops = np.full((2, n_groups), ends[-1]), np.zeros((2, n_groups), np.int64)
    for axis, (low, high) in enumerate(
        [(top, bottom + 1), (np.where(wraps, 0, left), np.where(wraps, width, right + 1))]
    ):
        np.minimum.at(starts[axis], group, low)
        np.maximum.at(stops[axis], group, high)
    return np.vstack([starts, stops]).T
