"""Superpixels of one frame. A map holds ids from 0 in raster order, and -1 for left-out pixels."""

import cv2
import numpy as np

from vidgraph.algorithms.agglomeration import merge_stages
from vidgraph.algorithms.grouping import find, group_pairs, number_trees, singletons
from vidgraph.algorithms.regions import Regions
from vidgraph.support.jit import kernel, subroutine

# What one level of 8-bit Lab counts for beside a contour strength: between two pixels, and between
# two regions' means. These and the merging's constants were chosen on Chen and DAVIS.
_COLOR_STEP, _COLOR_MEAN = 0.003, 0.004
_LAB_WEIGHTS = (1.0, 2.0, 2.0)  # Shading counts for less than colour.
_FLOOR, _SIZE_POWER, _PACE = 0.03, 0.8, 0.8
_BASIN = np.dtype([("size", np.float64), ("lab", np.float64, (3,))])
_BORDER = np.dtype([("length", np.float64), ("evidence", np.float64)])


def contour_superpixels(contours: np.ndarray, lab: np.ndarray, count: int) -> np.ndarray:
    """Cut the hierarchy of a contour map at `count` regions.

    The watershed basins of the contours merge by the mean strength of their shared border and
    the gap between their mean colours, small ones first.

    Parameters
    ----------
    contours : (H, W) ndarray of float32
    lab : (H, W, 3) ndarray of uint8
    count : int

    Returns
    -------
    superpixels : (H, W) ndarray of int32
    """
    # A frame of seeds on this grid alone would have half as many basins again as are wanted.
    spacing = max(1, int(np.sqrt(contours.size / (1.5 * count))))
    steps = _color_steps(*cv2.split(lab))
    basins = _basins(cv2.copyMakeBorder(contours, 1, 1, 1, 1, 0, value=np.inf), *steps, spacing)
    n = int(basins.max()) + 1
    p, q, pairs, border = borders(basins, n)
    regions = Regions(
        pairs,
        _basin_sums(basins.ravel(), n, lab.reshape(-1, 3)),
        _border_evidence(p, q, border, len(pairs), contours, *steps),
    )
    labels = np.arange(n, dtype=np.int32)
    for stage in merge_stages(regions, _score, size_power=_SIZE_POWER, pace=_PACE, stop=count):
        labels = stage.labels.take(labels)
    return labels.take(basins)


def _score(regions: Regions) -> np.ndarray:
    return _contrast(regions.pairs, regions.nodes, regions.edges)


@kernel
def _contrast(pairs: np.ndarray, basins: np.ndarray, borders: np.ndarray) -> np.ndarray:
    """Return each border's mean evidence, plus the gap between the mean colours beside it."""
    means, scores = np.empty((len(basins), 3)), np.empty(len(pairs))
    for i, basin in enumerate(basins):
        per_pixel = 1 / basin.size
        for k in range(3):
            means[i, k] = _LAB_WEIGHTS[k] * basin.lab[k] * per_pixel
    for e in range(len(pairs)):
        a, b, gap = np.uint32(pairs[e, 0]), np.uint32(pairs[e, 1]), 0.0
        for k in range(3):
            gap += (means[a, k] - means[b, k]) ** 2
        scores[e] = borders[e].evidence / borders[e].length + _COLOR_MEAN * np.sqrt(gap) + _FLOOR
    return scores


@kernel
def _color_steps(light: np.ndarray, a: np.ndarray, b: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return two (H + 1, W + 1) arrays: each pixel's step from its left, and from above."""
    height, width = light.shape
    across = np.zeros((height + 1, width + 1), np.float32)
    down = np.zeros((height + 1, width + 1), np.float32)
    for y in range(height):
        for k, plane in enumerate((light, a, b)):
            weight = np.float32(_COLOR_STEP * _LAB_WEIGHTS[k])
            _add_step(across[y, 1:], plane[y, 1:], plane[y], weight)
            _add_step(down[y], plane[y], plane[max(y - 1, 0)], weight)
    return across, down


@subroutine
def _add_step(total: np.ndarray, row: np.ndarray, before: np.ndarray, weight: np.float32) -> None:
    for x in range(len(row)):
        total[x] += weight * abs(np.float32(row[x]) - np.float32(before[x]))


@kernel
def _basins(relief: np.ndarray, across: np.ndarray, down: np.ndarray, spacing: int) -> np.ndarray:
    """Let each pixel drain to a lower neighbour, preferring one of its own colour.

    `relief` has a wall of one pixel round it. On level ground water runs left or up, so it never
    runs in a circle. Pixels on a grid never drain, so that flat areas still hold enough basins.
    """
    height, width = relief.shape[0] - 2, relief.shape[1] - 2
    parent, never = np.empty((height, width), np.uint32), np.float32(np.inf)
    for y in range(height):
        above, row, below, drain = relief[y], relief[y + 1], relief[y + 2], parent[y]
        for x in range(width):
            here = row[x + 1]
            left = row[x] + across[y, x] if row[x] <= here else never
            up = above[x + 1] + down[y, x] if above[x + 1] <= here else never
            right = row[x + 2] + across[y, x + 1] if row[x + 2] < here else never
            under = below[x + 1] + down[y + 1, x] if below[x + 1] < here else never
            step, cost = -1 if left < never else 0, left
            step, cost = -width if up < cost else step, up if up < cost else cost
            step, cost = 1 if right < cost else step, right if right < cost else cost
            drain[x] = y * width + x + (width if under < cost else step)
        if y % spacing == spacing // 2:
            for x in range(spacing // 2, width, spacing):
                drain[x] = y * width + x
    return _number_basins(parent.reshape(-1)).reshape(height, width)


@subroutine
def _number_basins(drain: np.ndarray) -> np.ndarray:
    """Number the pixels by the sink that they drain to, in order of first appearance."""
    # Sweeps down and up shorten nearly every path to one step, with no branch to mispredict.
    for p in range(len(drain)):
        drain[p] = drain[drain[p]]
    for p in range(len(drain)):
        last = np.uint32(len(drain) - 1 - p)
        drain[last] = drain[drain[drain[last]]]
    basins, count = np.full(len(drain), -1, np.int32), 0
    for p in range(len(drain)):
        sink = drain[drain[drain[p]]]
        while drain[sink] != sink:
            sink = drain[sink]
        if basins[sink] < 0:
            basins[sink], count = count, count + 1
        basins[p] = basins[sink]
    return basins


@kernel
def _basin_sums(basins: np.ndarray, n: int, lab: np.ndarray) -> np.ndarray:
    sums = np.zeros(n, _BASIN)
    for p in range(len(basins)):
        basin = sums[np.uint32(basins[p])]
        basin.size += 1
        for k in range(3):
            basin.lab[k] += lab[p, k]
    return sums


@kernel
def _border_evidence(
    p: np.ndarray,
    q: np.ndarray,
    border: np.ndarray,
    n_borders: int,
    contours: np.ndarray,
    across: np.ndarray,
    down: np.ndarray,
) -> np.ndarray:
    """Add up the contour strength and the colour step along each border."""
    sums, strength, width = np.zeros(n_borders, _BORDER), contours.reshape(-1), contours.shape[1]
    for i in range(len(p)):
        y, x = divmod(np.uint32(q[i]), np.uint32(width))
        step = down[y, x] if q[i] - p[i] == width else across[y, x]
        sums[border[i]].length += 1
        sums[border[i]].evidence += (strength[p[i]] + strength[q[i]]) / 2 + step
    return sums


def slic_superpixels(rgb: np.ndarray, count: int) -> np.ndarray:
    """Return about `count` SLIC superpixels."""
    from skimage.color import rgb2lab
    from skimage.segmentation import slic

    # slic stretches each image to [0, 1]; dividing by that range keeps one scale for the clip.
    lab = rgb2lab(rgb).astype(np.float32)
    compactness = 10 / max(float(np.ptp(lab)), 1)
    ids = slic(lab, count, compactness, max_num_iter=5, convert2lab=False, channel_axis=-1)
    return connected_pieces(ids)


def connected_pieces(ids: np.ndarray, background: int | None = None) -> np.ndarray:
    """Give each 4-connected piece of each id its own number, and `background` -1."""
    pieces = _pieces(ids.astype(np.int64))
    if background is None:
        return pieces
    kept = np.zeros(pieces.max() + 1, bool)
    kept[pieces[ids != background]] = True
    return np.where(kept, kept.cumsum() - 1, -1).astype(np.int32)[pieces]


@kernel
def _pieces(ids: np.ndarray) -> np.ndarray:
    height, width = ids.shape
    parent = singletons(ids.size)
    for y in range(height):
        for x in range(width):
            p = y * width + x
            if x > 0 and ids[y, x] == ids[y, x - 1]:
                parent[p] = parent[p - 1]
            if y > 0 and ids[y, x] == ids[y - 1, x]:
                parent[find(parent, p)] = find(parent, p - width)
    return number_trees(parent).reshape(height, width)


def borders(superpixels: np.ndarray, n: int) -> tuple[np.ndarray, ...]:
    """Find the 4-adjacent pixel pairs that lie in different superpixels.

    Returns
    -------
    p, q : (n_steps,) ndarray of int32
        Flat indices of the two pixels.
    pairs : (n_pairs, 2) ndarray of int32
        The superpixels that touch.
    border : (n_steps,) ndarray of int32
        Each pixel pair's row in `pairs`; -1 beside a left-out pixel.
    """
    p, q, first, second = _steps(superpixels)
    return p, q, *group_pairs(first, second, n)


@kernel
def _steps(ids: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Return both pixels of each step, and both ids."""
    (height, width), flat = ids.shape, ids.reshape(-1)
    # A step's code is twice its first pixel, plus one if it leads down.
    codes, differs, count = np.empty(2 * ids.size, np.uint32), np.zeros(2 * width, np.uint8), 0
    for y in range(height):
        row, below = ids[y], ids[min(y + 1, height - 1)]
        for x in range(width - 1):
            differs[2 * x], differs[2 * x + 1] = row[x] != row[x + 1], row[x] != below[x]
        differs[-1] = row[-1] != below[-1]
        for k in range(2 * width):
            # Writing first and counting after avoids a branch that cannot be predicted.
            codes[np.uint32(count)] = 2 * width * y + k
            count += differs[k]
    p, q, first, second = np.empty((4, count), np.int32)
    for i in range(count):
        p[i] = codes[i] >> 1
        q[i] = p[i] + (width if codes[i] & 1 else 1)
        first[i], second[i] = flat[np.uint32(p[i])], flat[np.uint32(q[i])]
    return p, q, first, second
