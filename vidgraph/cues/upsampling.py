"""Carrying superpixels from the working size up to the video's, along the video's own edges."""

import numpy as np

from vidgraph.algorithms.grouping import run_lengths
from vidgraph.support.jit import kernel
from vidgraph.video.pixels import resize_labels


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
    if np.bincount(runs[:, 0], minlength=superpixels.max() + 1).all():
        return runs
    return enlarge(superpixels, large.shape[:2])  # A speck was outvoted; this loses none.


def enlarge(superpixels: np.ndarray, size: tuple[int, ...]) -> np.ndarray:
    """Return runs as `upsample` does, from the nearest working pixel alone."""
    return np.column_stack(run_lengths(resize_labels(superpixels, size))).astype(np.int32)


@kernel
def _vote(ids: np.ndarray, small: np.ndarray, large: np.ndarray) -> np.ndarray:
    (h, w), (height, width) = ids.shape, large.shape[:2]
    left, across = np.empty(width, np.int32), np.empty(width, np.float32)
    for x in range(width):
        at = max((x + 0.5) * w / width - 0.5, 0.0)
        left[x], across[x] = int(at), at - int(at)
    runs = np.empty((height * width, 2), np.int32)
    voters, votes = np.empty(4, np.int32), np.empty(4, np.float32)
    count, current = -1, -1
    for y in range(height):
        at = max((y + 0.5) * h / height - 0.5, 0.0)
        y0, y1, down = int(at), min(int(at) + 1, h - 1), at - int(at)
        for x in range(width):
            x0, x1 = left[x], min(left[x] + 1, w - 1)
            winner = ids[y0, x0]
            if winner != ids[y0, x1] or winner != ids[y1, x0] or winner != ids[y1, x1]:
                for k in range(4):
                    row, column = (y1 if k > 1 else y0), (x1 if k % 2 else x0)
                    gap = 0.0
                    for c in range(3):
                        gap += (float(large[y, x, c]) - float(small[row, column, c])) ** 2
                    near = (down if k > 1 else 1 - down) * (across[x] if k % 2 else 1 - across[x])
                    voters[k], votes[k] = ids[row, column], (near + 0.02) / (gap + 100)
                best = 0.0
                for k in range(4):
                    total = 0.0
                    for other in range(4):
                        total += votes[other] * (voters[other] == voters[k])
                    if total > best:
                        best, winner = total, voters[k]
            if winner != current:
                count, current = count + 1, winner
                runs[count, 0], runs[count, 1] = winner, 0
            runs[count, 1] += 1
    return runs[: count + 1].copy()
