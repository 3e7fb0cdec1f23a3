"""One frame's pixels added up by node, along each border, and over each overlap in time.

These loops are the only ones that visit pixels for the standard attributes. They return sums,
which `standard` turns into means for the whole clip at once.
"""

import numpy as np

from vidgraph.algorithms.grouping import group_pairs
from vidgraph.algorithms.regions import add_rows
from vidgraph.cues.flow import follow_flow
from vidgraph.cues.superpixels import borders
from vidgraph.support.jit import kernel, subroutine

LAB_BINS, DIRECTIONS = 8, 8
NODE_SUMS = np.dtype(
    [(name, np.float64) for name in ("area", "y", "x", "contour")]
    + [("lab", np.float64, (3,)), ("lab_squared", np.float64, (3,)), ("flow", np.float64, (2,))]
    + [("lab_votes", np.float32, (3, LAB_BINS)), ("speed_by_direction", np.float32, (DIRECTIONS,))]
)
BORDER_SUMS = np.dtype([(name, np.float64) for name in ("length", "boundary", "motion_boundary")])
OVERLAP_SUMS = np.dtype([(name, np.float64) for name in ("overlap", "visible")])


@kernel
def node_sums(
    ids: np.ndarray,
    n: int,
    lab: np.ndarray,
    flow: np.ndarray,
    contours: np.ndarray,
    bin_of: np.ndarray,
) -> np.ndarray:
    """Return `n` rows of `NODE_SUMS`. `bin_of` is (256, 3): the bin of each level of 8-bit Lab.

    A row of pixels is taken in runs of one id, whose sums stay in registers until the run ends.
    """
    sums, width = np.zeros(n, NODE_SUMS), ids.shape[1]
    speed, octant = np.empty(width, np.float32), np.empty(width, np.uint8)
    ends = np.empty(width + 1, np.uint32)
    for y in range(len(ids)):
        _polar(flow[y], speed, octant)
        start = np.uint32(0)
        for end in ends[: _run_ends(ids[y], ends)]:
            if ids[y, start] >= 0:
                node = sums[ids[y, start]]
                votes, by_direction = node.lab_votes, node.speed_by_direction
                light = a = b = light2 = a2 = b2 = np.int64(0)
                dx = dy = contour = np.float32(0)
                for x in range(start, end):
                    u, v, w = lab[y, x, 0], lab[y, x, 1], lab[y, x, 2]
                    light, a, b = light + np.int64(u), a + np.int64(v), b + np.int64(w)
                    light2 += np.int64(u) * np.int64(u)
                    a2, b2 = a2 + np.int64(v) * np.int64(v), b2 + np.int64(w) * np.int64(w)
                    dx, dy = dx + flow[y, x, 0], dy + flow[y, x, 1]
                    contour += contours[y, x]
                    votes[0, bin_of[u, 0]] += np.float32(1)
                    votes[1, bin_of[v, 1]] += np.float32(1)
                    votes[2, bin_of[w, 2]] += np.float32(1)
                    by_direction[octant[x]] += speed[x]
                length = float(end) - float(start)
                node.area += length
                node.y += length * y
                node.x += length * (float(start) + float(end) - 1) / 2
                node.contour += contour
                node.flow[0] += dx
                node.flow[1] += dy
                for c, (total, squares) in enumerate(((light, light2), (a, a2), (b, b2))):
                    node.lab[c] += total
                    node.lab_squared[c] += squares
            start = end
    return sums


@subroutine
def _run_ends(row: np.ndarray, ends: np.ndarray) -> int:
    """Write where each run of equal values ends, and return the count."""
    count = 0
    for x in range(len(row) - 1):
        ends[count] = x + 1  # Writing first and counting after saves a branch.
        count += row[x] != row[x + 1]
    ends[count] = len(row)
    return count + 1


@subroutine
def _polar(flow: np.ndarray, speed: np.ndarray, octant: np.ndarray) -> None:
    """Write each vector's length, and its octant from the x axis toward the y axis."""
    for x in range(len(flow)):
        dx, dy = flow[x, 0], flow[x, 1]
        speed[x] = np.sqrt(dx * dx + dy * dy)
        steep = int(abs(dy) > abs(dx))
        half = 3 - steep if dx < 0 else steep
        octant[x] = 7 - half if dy < 0 else half


def border_sums(
    ids: np.ndarray, n: int, contours: np.ndarray, motion_boundaries: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the pairs of nodes that touch, and a row of `BORDER_SUMS` for each."""
    p, q, pairs, border = borders(ids, n)
    return pairs, _along(p, q, border, len(pairs), contours.ravel(), motion_boundaries.ravel())


@kernel
def _along(
    p: np.ndarray,
    q: np.ndarray,
    border: np.ndarray,
    n_borders: int,
    contours: np.ndarray,
    motion_boundaries: np.ndarray,
) -> np.ndarray:
    sums = np.zeros(n_borders, BORDER_SUMS)
    for i in range(len(p)):
        if border[i] >= 0:
            row = sums[border[i]]
            row.length += 1
            row.boundary += (contours[p[i]] + contours[q[i]]) / 2
            row.motion_boundary += (motion_boundaries[p[i]] + motion_boundaries[q[i]]) / 2
    return sums


def overlap_sums(
    ids: np.ndarray, n: int, next_ids: np.ndarray, forward: np.ndarray, backward: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the pairs of nodes that the flow joins, and a row of `OVERLAP_SUMS` for each.

    The next frame's nodes are numbered on from this frame's `n`.
    """
    source, target, runs = _landings(
        ids.ravel(), n, next_ids.ravel(), *follow_flow(forward, backward)
    )
    pairs, group = group_pairs(source, target, max(target.max() + 1, n))
    return pairs, add_rows(group, runs, len(pairs))


@kernel
def _landings(
    ids: np.ndarray, n: int, next_ids: np.ndarray, lands_on: np.ndarray, visible: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Pool the runs of pixels that leave one node and land in one node, a tenth as many."""
    source, target = np.empty(len(ids) + 1, np.int32), np.empty(len(ids) + 1, np.int32)
    start, seen_before = np.empty(len(ids) + 1, np.int32), np.empty(len(ids) + 1, np.int32)
    count, seen, last_source, last_target = 0, 0, -2, -2
    for p in range(len(ids)):
        there = next_ids[np.uint32(lands_on[p])] if lands_on[p] >= 0 else -1
        there = there + n if there >= 0 else -1
        source[count], target[count], start[count], seen_before[count] = ids[p], there, p, seen
        count += (ids[p] != last_source) | (there != last_target)
        seen, last_source, last_target = seen + visible[p], ids[p], there
    start[count], seen_before[count] = len(ids), seen
    runs = np.empty(count, OVERLAP_SUMS)
    for i in range(count):
        runs[i].overlap = start[i + 1] - start[i]
        runs[i].visible = seen_before[i + 1] - seen_before[i]
    return source[:count], target[:count], runs
