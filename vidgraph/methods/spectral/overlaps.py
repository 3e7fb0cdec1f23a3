"""How much of a node lands on the nodes of the next two frames, when moved along the flow."""

from collections.abc import Callable, Iterator
from itertools import product, takewhile

import numpy as np
from scipy import sparse

from vidgraph.algorithms.grouping import count_pairs, count_rows
from vidgraph.cues.flow import follow_flow
from vidgraph.graph.core import VideoGraph
from vidgraph.graph.pooling import first_nodes, local_map
from vidgraph.support.parallel import spread

REACH = 2  # frames

# For one later frame: nodes u and v, each numbered within its frame, and their overlap.
Overlaps = Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]


def nearest_overlaps(graph: VideoGraph) -> tuple[np.ndarray, np.ndarray]:
    """Move each pixel to the nearest pixel, and return pairs with ``2 shared / (|u| + |v|)``."""
    pixels = graph.pixels

    def from_frame(t: int) -> Overlaps:
        ids, n = local_map(graph, t)
        area, at = count_rows(ids, n), np.arange(ids.size)
        for s in _steps(graph, t):
            # The appended -1 keeps a pixel that has left the frame out of it.
            at = np.append(follow_flow(pixels.forward[s], pixels.backward[s])[0], -1).take(at)
            later, m = local_map(graph, s + 1)
            u, v, shared = count_pairs(ids, np.append(later, -1).take(at))
            yield u, v, 2 * shared / (area[u] + count_rows(later, m)[v])

    return _collect(graph, from_frame)


def splatted_overlaps(graph: VideoGraph) -> tuple[np.ndarray, np.ndarray]:
    """Spread each pixel over four, as Galasso et al.'s code does, into a soft mask m of node u.

    The overlap with node v is ``(sum of m over v + count of m > 0 in v) / (|v| + sum of m)``.
    """

    def masks_of(t: int) -> sparse.csr_array:
        ids, n = local_map(graph, t)
        inside = np.flatnonzero(ids >= 0)
        return sparse.csr_array((np.ones(len(inside)), (ids.take(inside), inside)), (n, ids.size))

    def from_frame(t: int) -> Overlaps:
        masks = masks_of(t)
        for s in _steps(graph, t):
            soft, later = masks @ _bilinear(graph.pixels.forward[s]), masks_of(s + 1)
            shared = ((soft + (soft > 0)) @ later.T).tocoo()
            u, v = shared.row, shared.col
            yield u, v, shared.data / (later.sum(axis=1)[v] + soft.sum(axis=1)[u])
            masks = (soft > 0.5).astype(float)

    return _collect(graph, from_frame)


def _bilinear(flow: np.ndarray) -> sparse.csr_array:
    """Return the share of each pixel that lands on each pixel; the frame's edge stops it."""
    height, width = flow.shape[:2]
    y, x = np.indices((height, width))
    y, x = (y + flow[..., 1]).clip(0, height - 1), (x + flow[..., 0]).clip(0, width - 1)
    corners = list(product((y // 1, y // 1 + 1), (x // 1, x // 1 + 1)))
    shares = np.ravel([(1 - abs(y - row)) * (1 - abs(x - column)) for row, column in corners])
    target = np.ravel([row * width + column for row, column in corners]).astype(int)
    source, some = np.tile(np.arange(y.size), 4), shares > 0
    return sparse.csr_array((shares[some], (source[some], target[some])), (y.size, y.size))


def _steps(graph: VideoGraph, t: int) -> Iterator[int]:
    """Yield the flows that lead on from frame `t`, up to a scene cut."""
    linked = graph.pixels.linked
    return takewhile(lambda s: linked[s], range(t, min(t + REACH, len(linked))))


def _collect(
    graph: VideoGraph, from_frame: Callable[[int], Overlaps]
) -> tuple[np.ndarray, np.ndarray]:
    first = first_nodes(graph)

    def rows_of(t: int) -> np.ndarray:
        parts = [
            np.column_stack([u + first[t], v + first[later], overlap])
            for later, (u, v, overlap) in enumerate(from_frame(t), t + 1)
        ]
        return np.vstack([np.empty((0, 3)), *parts])

    rows = np.vstack(spread(rows_of, range(graph.n_frames)))
    return rows[:, :2].astype(np.int32), np.minimum(rows[:, 2], 1)
