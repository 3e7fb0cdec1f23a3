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
def _packed(row: np.ndarray, x: int) -> np.int32:
    """Return a pixel of a flat RGB row as one number, which is quicker to copy."""
    at = np.uint32(3 * x)
    return np.int32(row[at] | row[at + 1] << 8 | row[at + 2] << 16)


@subroutine
def _weight(nearness: float, a: np.int32, b: np.int32) -> float | np.float32:
    distance = _COLOR_FLOOR
    for shift in (0, 8, 16):
        gap = np.float32(np.int32((a >> shift & 255) - (b >> shift & 255)))
        distance += gap * gap
    return (nearness + _NEARNESS_FLOOR) / distance


@subroutine
def _elect(
    ids: np.ndarray,
    colors: np.ndarray,
    own: np.ndarray,
    across: np.ndarray,
    low: float,
    winners: np.ndarray,
) -> None:
    """Write each ballot's winner. With no look-up and no branch, this loop is vectorised.

    `ids` and `colors` have a row for each voter: top left, top right, bottom left, bottom right.
    """
    one, none = np.float32(1), np.float32(0)
    for i in range(len(winners)):
        a, b, c, d, right = ids[0, i], ids[1, i], ids[2, i], ids[3, i], across[i]
        by_a = _weight((one - low) * (one - right), own[i], colors[0, i])
        by_b = _weight((one - low) * right, own[i], colors[1, i])
        by_c = _weight(low * (one - right), own[i], colors[2, i])
        by_d = _weight(low * right, own[i], colors[3, i])
        # An id's votes are added up at its first voter.
        most = by_a + (by_b if b == a else none) + (by_c if c == a else none)
        most += by_d if d == a else none
        for_b = by_b + (by_c if c == b else none) + (by_d if d == b else none)
        for_c = by_c + (by_d if d == c else none)
        winner, most = b if for_b > most else a, for_b if for_b > most else most
        winner, most = c if for_c > most else winner, for_c if for_c > most else most
        winners[i] = d if by_d > most else winner


@kernel
def _vote(ids: np.ndarray, small: np.ndarray, large: np.ndarray) -> np.ndarray:
    """Most cells of four working pixels agree, and a whole stretch of them needs one ballot.

    The large rows between two working rows have the same voters, so they share the ballots.
    """
    (h, w), (height, width) = ids.shape, large.shape[:2]
    (first_row, down), (first_column, fraction) = _between(height, h), _between(width, w)
    small_rows, large_rows = small.reshape(h, -1), large.reshape(height, -1)
    voters, colors = np.empty((4, width), np.int32), np.empty((4, width), np.int32)
    column, across = np.empty(width, np.int32), np.empty(width, np.float32)
    own, elected = np.empty(width, np.int32), np.empty(width, np.int32)
    # A run starts wherever the winner changes. Writing first and counting after saves a branch.
    starts, winners = np.empty(height * width + 1, np.int32), np.empty(height * width + 1, np.int32)
    count, current = 0, -2
    for y0 in range(h):
        y1, n, after_dispute = min(y0 + 1, h - 1), 0, True
        top, bottom = small_rows[y0], small_rows[y1]
        for x0 in range(w):
            x1 = min(x0 + 1, w - 1)
            cell = ids[y0, x0], ids[y0, x1], ids[y1, x0], ids[y1, x1]
            disputed = (cell[0] != cell[1]) | (cell[0] != cell[2]) | (cell[0] != cell[3])
            if disputed | after_dispute:
                seen = _packed(top, x0), _packed(top, x1), _packed(bottom, x0), _packed(bottom, x1)
                start, stop = first_column[x0], first_column[x0 + 1]
                for x in range(start, stop if disputed else min(start + 1, stop)):
                    at, n = np.uint32(n), n + 1
                    column[at], across[at] = x, fraction[x]
                    for k in range(4):
                        voters[k, at], colors[k, at] = cell[k], seen[k]
            after_dispute = disputed
        for y in range(first_row[y0], first_row[y0 + 1]):
            row = large_rows[y]
            for j in range(n):
                own[j] = _packed(row, column[j])
            _elect(voters, colors, own, across, down[y], elected[:n])
            for j in range(n):
                at = np.uint32(count)
                starts[at], winners[at] = y * width + column[j], elected[j]
                count, current = count + (elected[j] != current), elected[j]
    starts[count] = height * width
    runs = np.empty((count, 2), np.int32)
    for i in range(count):
        runs[i, 0], runs[i, 1] = winners[i], starts[i + 1] - starts[i]
    return runs
