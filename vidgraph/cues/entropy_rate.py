"""Entropy-rate superpixels.

Think of a random walk on the pixels, each of which has edges to its eight neighbours. At first no
edge is open, and the walk stays where it is, on a loop as heavy as all of that pixel's edges.
Opening an edge moves its weight from the two loops onto the edge. The walk's entropy rate H rises
most when the edge joins like pixels, and a balance term B rises most when it joins small clusters.
Edges are opened greedily by their gain in ``H + balance * B``, never closing a cycle, until the
wanted number of clusters is left.

With f(x) = x log2 x, an edge of weight w between pixels with loops s and t, in clusters that hold
the shares a and b of the frame, gains

    H:  f(s) + f(t) - f(s - w) - f(t - w) - 2 f(w)
    B:  1 - f(a + b) + f(a) + f(b)

References
----------
Liu, Tuzel, Ramalingam and Chellappa, "Entropy rate superpixel segmentation", CVPR 2011.
"""

import heapq

import numpy as np
from scipy.special import xlogy

from vidgraph.algorithms.grouping import find, number_trees, singletons
from vidgraph.support.jit import kernel, subroutine

# The defaults of Liu et al.'s code.
SIGMA = 15.0  # Of the similarity, in L1 distance between 8-bit RGB colours.
BALANCE = 0.5  # Per superpixel, once the two terms' largest first gains are made equal.

# Logarithms are the main cost, so f(loop) and an edge's gain in H are kept until a loop changes.
# Times count the edges opened so far.
_PIXEL = np.dtype([("loop", "f8"), ("f_of_loop", "f8"), ("changed_at", "i4"), ("size", "u4")])
_EDGE = np.dtype(
    [("p", "u4"), ("q", "u4"), ("weight", "f8"), ("entropy_gain", "f8")]
    + [("scored_at", "i4"), ("following", "i4")]
)


def entropy_rate_superpixels(rgb: np.ndarray, count: int) -> np.ndarray:
    """Cut a frame into `count` 8-connected superpixels, which hug colour edges.

    Parameters
    ----------
    rgb : (H, W, 3) ndarray of uint8
    count : int

    Returns
    -------
    superpixels : (H, W) ndarray of int32
        From 0, in raster order.

    Examples
    --------
    >>> frame = np.zeros((2, 5, 3), np.uint8)
    >>> frame[:, 3:] = 200
    >>> entropy_rate_superpixels(frame, 2).tolist()
    [[0, 0, 0, 1, 1], [0, 0, 0, 1, 1]]
    """
    size, n_pixels = rgb.shape[:2], rgb[..., 0].size
    if count >= n_pixels:
        return np.arange(n_pixels, dtype=np.int32).reshape(size)
    # Two rows, for a side and for a diagonal, on which a colour difference counts sqrt 2 times.
    difference = np.outer([1, np.sqrt(2)], np.arange(3 * 255 + 1))
    similarity = np.exp(-(difference**2) / (2 * SIGMA**2))
    share = np.arange(n_pixels + 1) / n_pixels
    return _cluster(rgb, similarity, xlogy(share, share) / np.log(2), int(count)).reshape(size)


@kernel
def _cluster(
    rgb: np.ndarray, similarity: np.ndarray, f_of_size: np.ndarray, count: int
) -> np.ndarray:
    pixels, edges = _random_walk(rgb, similarity)
    return number_trees(_open_edges(pixels, edges, f_of_size, count))


@subroutine
def _random_walk(rgb: np.ndarray, similarity: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the pixels and their edges, all closed. The loops add up to 1."""
    height, width = rgb.shape[:2]
    pixels, edges = np.zeros(height * width, _PIXEL), np.empty(4 * height * width, _EDGE)
    n_edges, total = 0, 1e-300
    for y in range(height):
        for x in range(width):
            for dy, dx in ((0, 1), (1, 0), (1, 1), (1, -1)):
                if y + dy < height and 0 <= x + dx < width:
                    difference = np.int64(0)
                    for c in range(3):
                        difference += abs(np.int64(rgb[y, x, c]) - np.int64(rgb[y + dy, x + dx, c]))
                    edge, n_edges = edges[n_edges], n_edges + 1
                    edge.p, edge.q = y * width + x, (y + dy) * width + x + dx
                    edge.weight = similarity[abs(dy * dx), difference]
                    pixels[edge.p].loop += edge.weight
                    pixels[edge.q].loop += edge.weight
                    total += 2 * edge.weight
    for pixel in pixels:
        pixel.loop /= total
        pixel.f_of_loop, pixel.size = _f(pixel.loop), 1
    for edge in edges[:n_edges]:
        edge.weight /= total
        edge.entropy_gain = _entropy_gain(pixels[edge.p], pixels[edge.q], edge.weight)
        edge.scored_at = 0
    return pixels, edges[:n_edges]


@subroutine
def _f(x: float) -> float:
    return x * np.log2(x) if x > 0 else 0.0


@subroutine
def _entropy_gain(p: np.record, q: np.record, w: float) -> float:
    return p.f_of_loop + q.f_of_loop - _f(p.loop - w) - _f(q.loop - w) - 2 * _f(w)


@subroutine
def _balance_gain(f_of_size: np.ndarray, a: int, b: int) -> float:
    """Leave out the 1, which is the same for every edge."""
    return f_of_size[a] + f_of_size[b] - f_of_size[a + b]


@subroutine
def _bucket(gain: float, top: float, n_buckets: int) -> int:
    """Share out the gains from `top` down to `-top`; the last bucket takes the rest."""
    return int(min(max((top - gain) * (n_buckets / (2 * top)), 0), n_buckets - 1))


@subroutine
def _open_edges(
    pixels: np.ndarray, edges: np.ndarray, f_of_size: np.ndarray, count: int
) -> np.ndarray:
    """Open the edge of largest gain until `count` clusters remain, and return their forest.

    Gains only fall, so a gain computed earlier is an upper bound. Each edge waits in a bucket
    by its bound, and the buckets are emptied from the top. An edge whose fresh gain belongs
    lower just moves down. The few that stay are put in exact order by a heap, in which ties go
    to the earlier edge.
    """
    # Where no edge gains any entropy, as on a lone row of stripes, balance alone decides.
    top = max(edges["entropy_gain"].max(), 1e-12 / len(pixels))
    first_balance = _balance_gain(f_of_size, 1, 1)
    balance = BALANCE * count * top / max(1 + first_balance, 0.5)

    # Each bucket is a list of edges, linked by `following`.
    n_buckets = len(pixels)
    head = np.full(n_buckets, -1, np.int32)
    for e, edge in enumerate(edges):
        bucket = _bucket(edge.entropy_gain + balance * first_balance, top, n_buckets)
        edge.following, head[bucket] = head[bucket], e

    heap = [(0.0, 0) for _ in range(0)]  # Empty, with its type shown to the compiler.
    parent, current, n_opened = singletons(len(pixels)), 0, 0
    while len(pixels) - n_opened > count:
        if head[current] >= 0:
            e, bound = int(head[current]), np.inf
            head[current] = edges[e].following
        elif heap:
            lowest, e = heapq.heappop(heap)
            bound = -lowest
        else:
            current += 1
            continue
        edge = edges[e]
        a, b = find(parent, edge.p), find(parent, edge.q)
        if a == b:
            continue
        p, q = pixels[edge.p], pixels[edge.q]
        if edge.scored_at < max(p.changed_at, q.changed_at):
            edge.entropy_gain, edge.scored_at = _entropy_gain(p, q, edge.weight), n_opened
        sizes = pixels[a].size, pixels[b].size
        gain = edge.entropy_gain + balance * _balance_gain(f_of_size, *sizes)
        bucket = _bucket(gain, top, n_buckets)
        if gain >= bound:  # It is still the best.
            n_opened += 1
            if sizes[0] < sizes[1]:
                a, b = b, a
            parent[b] = a
            pixels[a].size += pixels[b].size
            for end in (p, q):
                end.loop -= edge.weight
                end.f_of_loop, end.changed_at = _f(end.loop), n_opened
        elif bucket > current:
            edge.following, head[bucket] = head[bucket], e
        else:
            heapq.heappush(heap, (-gain, e))
    return parent
