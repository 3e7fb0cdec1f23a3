"""Superpixels of one frame. A map holds ids from 0 in raster order, and -1 for left-out pixels."""

import numpy as np

from vidgraph.algorithms.agglomeration import merge_stages
from vidgraph.algorithms.grouping import find, group_pairs, number_trees, singletons, sum_rows
from vidgraph.algorithms.regions import Regions, table
from vidgraph.support.jit import kernel, subroutine

# What one level of 8-bit Lab counts for beside a contour strength: across a border, between two
# regions' means, and when a pixel chooses where to drain.
_COLOR_STEP, _COLOR_MEAN, _COLOR_DRAIN = 0.003, 0.004, 0.003
_FLOOR, _SIZE_POWER = 0.03, 0.8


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
    spacing = max(1, int(np.sqrt(contours.size / (1.5 * count))))
    basins = _basins(contours, lab, spacing)
    n = int(basins.max()) + 1
    p, q, pairs, border = borders(basins, n)
    evidence = _border_evidence(contours.ravel(), lab.reshape(-1, 3), p, q)
    sizes = np.bincount(basins.ravel())
    sums = sum_rows(border, evidence, len(pairs))
    regions = Regions(
        pairs,
        table(size=sizes, lab=sum_rows(basins, lab, n)),
        table(length=sums[:, 0], evidence=sums[:, 1]),
    )
    labels = np.arange(n, dtype=np.int32)
    for stage in merge_stages(regions, _score, size_power=_SIZE_POWER, pace=0.6, stop=count):
        labels = stage.labels.take(labels)
    return labels.take(basins)


def _score(regions: Regions) -> np.ndarray:
    return _contrast(regions.pairs, regions.nodes, regions.edges)


@kernel
def _contrast(pairs: np.ndarray, nodes: np.ndarray, edges: np.ndarray) -> np.ndarray:
    scores = np.empty(len(pairs))
    for e in range(len(pairs)):
        a, b = pairs[e, 0], pairs[e, 1]
        gap = 0.0
        for k in range(3):
            gap += (nodes[a].lab[k] / nodes[a].size - nodes[b].lab[k] / nodes[b].size) ** 2 * (
                1 if k == 0 else 4
            )
        scores[e] = edges[e].evidence / edges[e].length + _COLOR_MEAN * np.sqrt(gap) + _FLOOR
    return scores


@subroutine
def _color_step(lab: np.ndarray, p: int, q: int) -> np.int32:
    return (
        abs(np.int32(lab[p, 0]) - np.int32(lab[q, 0]))
        + 2 * abs(np.int32(lab[p, 1]) - np.int32(lab[q, 1]))
        + 2 * abs(np.int32(lab[p, 2]) - np.int32(lab[q, 2]))
    )


@kernel
def _border_evidence(
    contours: np.ndarray, lab: np.ndarray, p: np.ndarray, q: np.ndarray
) -> np.ndarray:
    evidence = np.ones((len(p), 2), np.float32)
    for i in range(len(p)):
        evidence[i, 1] = (contours[p[i]] + contours[q[i]]) / 2 + _COLOR_STEP * _color_step(
            lab, p[i], q[i]
        )
    return evidence


@kernel
def _basins(contours: np.ndarray, lab: np.ndarray, spacing: int) -> np.ndarray:
    """Let each pixel drain to a lower neighbour, preferring one of its own colour.

    Pixels on a grid never drain, so that flat areas still hold enough basins.
    """
    height, width = contours.shape
    relief, colors = contours.reshape(-1), lab.reshape(-1, 3)
    parent = singletons(height * width)
    for y in range(height):
        sinks = y % spacing == spacing // 2
        for x in range(width):
            if sinks and x % spacing == spacing // 2:
                continue
            p = y * width + x
            best = np.inf
            for q, inside in (
                (p - 1, x > 0),
                (p - width, y > 0),
                (p + 1, x < width - 1),
                (p + width, y < height - 1),
            ):
                if inside and (relief[q] < relief[p] or (relief[q] == relief[p] and q < p)):
                    cost = relief[q] + _COLOR_DRAIN * _color_step(colors, p, q)
                    if cost < best:
                        best, parent[p] = cost, q
    return number_trees(parent).reshape(height, width)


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
    p, q = _steps(superpixels)
    return p, q, *group_pairs(superpixels.take(p), superpixels.take(q), n)


@kernel
def _steps(ids: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    height, width = ids.shape
    p, q = np.empty(2 * ids.size, np.int32), np.empty(2 * ids.size, np.int32)
    count = 0
    for y in range(height):
        below = min(y + 1, height - 1)
        for x in range(width):
            # Writing first and counting after avoids a branch that cannot be predicted.
            p[count], q[count] = y * width + x, y * width + x + 1
            count += ids[y, x] != ids[y, min(x + 1, width - 1)]
            p[count], q[count] = y * width + x, below * width + x
            count += ids[y, x] != ids[below, x]
    return p[:count], q[:count]
