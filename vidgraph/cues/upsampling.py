"""Carrying superpixels from the working size up to the video's, along the video's own edges."""

import numpy as np

from vidgraph.algorithms.grouping import count_rows, run_lengths
from vidgraph.support.jit import kernel, subroutine
from vidgraph.video.pixels import resize_labels

# A vote is nearness over squared colour distance. These floors keep either from deciding alone.
_NEARNESS_FLOOR, _COLOR_FLOOR = np.float32(0.02), np.float32(100)


def upsample(superpixels: np.ndarray, small: np.ndarray, large: np.ndarray) -> np.ndarray:
    """Let the four nearest working pixels vote on each large one, by nearness and colour.

    Parameters
    ----------
    superpixels : (h, w) ndarray of int32
    small, large : (h, w, 3) and (H, W, 3) ndarray of uint8
        The same frame at both sizes.

    Returns
    -------
    runs : (n_runs, 2) ndarray of int32
        The (H, W) map in raster order, as (id, length) rows. Every superpixel is in it.
    """
    runs = _vote(superpixels, small, large)
    if count_rows(runs[:, 0], superpixels.max() + 1).all():
        return runs
    return enlarge(superpixels, large.shape[:2])  # A speck was outvoted; this loses none.


def enlarge(superpixels: np.ndarray, size: tuple[int, ...]) -> np.ndarray:
    """Return runs as `upsample` does, from the nearest working pixel alone."""
    return np.column_stack(run_lengths(resize_labels(superpixels, size))).astype(np.int32)


@subroutine
def _between(n_large: int, n_small: int) -> tuple[np.ndarray, np.ndarray]:
    """Place large pixels between small ones.

    Those from ``first[i]`` to ``first[i + 1]`` lie between small pixels i and i + 1, each at its
    `fraction` of the way.
    """
    first, fraction = np.full(n_small + 1, n_large, np.int64), np.empty(n_large, np.float32)
    for x in range(n_large - 1, -1, -1):
        at = max((x + 0.5) * n_small / n_large - 0.5, 0.0)
        first[int(at)], fraction[x] = x, at - int(at)
    for i in range(n_small - 1, -1, -1):
        first[i] = min(first[i], first[i + 1])
    return first, fraction


@subroutine
def _weight(nearness: float, a: tuple, b: tuple) -> float:
    red, green, blue = a[0] - b[0], a[1] - b[1], a[2] - b[2]
    return (nearness + _NEARNESS_FLOOR) / (red * red + green * green + blue * blue + _COLOR_FLOOR)


@kernel
def _vote(ids: np.ndarray, small: np.ndarray, large: np.ndarray) -> np.ndarray:
    """Most cells of four working pixels agree, and become one run without a look at the frame."""
    (h, w), (height, width) = ids.shape, large.shape[:2]
    (first_row, down), (first_column, across) = _between(height, h), _between(width, w)
    # A run starts wherever the winner changes. Writing first and counting after saves a branch.
    starts, winners = np.empty(height * width + 1, np.int32), np.empty(height * width + 1, np.int32)
    count, current, one = 0, -2, np.float32(1)
    stretches = np.empty(w + 1, np.int64)

    def color(image: np.ndarray, y: int, x: int) -> tuple:
        return np.float32(image[y, x, 0]), np.float32(image[y, x, 1]), np.float32(image[y, x, 2])

    for y0 in range(h):
        # List the disputed cells of this row, and the first of each stretch of the others.
        y1, n_stretches, after_dispute = min(y0 + 1, h - 1), 0, True
        for x0 in range(w):
            x1, a = min(x0 + 1, w - 1), ids[y0, x0]
            disputed = (a != ids[y0, x1]) | (a != ids[y1, x0]) | (a != ids[y1, x1])
            stretches[n_stretches] = x0
            n_stretches += disputed | after_dispute
            after_dispute = disputed
        for y in range(first_row[y0], first_row[y0 + 1]):
            for x0 in stretches[:n_stretches]:
                x1 = min(x0 + 1, w - 1)
                a, b, c, d = ids[y0, x0], ids[y0, x1], ids[y1, x0], ids[y1, x1]
                if (a == b) & (a == c) & (a == d):
                    starts[count], winners[count] = y * width + first_column[x0], a
                    count, current = count + (a != current), a
                    continue
                color_a, color_b = color(small, y0, x0), color(small, y0, x1)
                color_c, color_d = color(small, y1, x0), color(small, y1, x1)
                for x in range(first_column[x0], first_column[x0 + 1]):
                    own, right, low = color(large, y, x), across[x], down[y]
                    by_a = _weight((one - low) * (one - right), own, color_a)
                    by_b = _weight((one - low) * right, own, color_b)
                    by_c = _weight(low * (one - right), own, color_c)
                    by_d = _weight(low * right, own, color_d)
                    # An id's votes are added up at its first voter.
                    winner, most = a, by_a + by_b * (b == a) + by_c * (c == a) + by_d * (d == a)
                    for_b, for_c = by_b + by_c * (c == b) + by_d * (d == b), by_c + by_d * (d == c)
                    winner, most = b if for_b > most else winner, max(for_b, most)
                    winner, most = c if for_c > most else winner, max(for_c, most)
                    winner = d if by_d > most else winner
                    starts[count], winners[count] = y * width + x, winner
                    count, current = count + (winner != current), winner
    starts[count] = height * width
    runs = np.empty((count, 2), np.int32)
    for i in range(count):
        runs[i, 0], runs[i, 1] = winners[i], starts[i + 1] - starts[i]
    return runs
