"""Entropy-rate superpixels.

Think of a random walk on the pixels. At first no edge is open, and the walk stays where it is, on
a loop as heavy as all of that pixel's edges. Opening an edge moves its weight from the two loops
onto the edge. The walk's entropy rate H rises most when the edge joins like pixels, and a balance
term B rises most when it joins small clusters. Edges are opened greedily by their gain in
``H + balance * B``, never closing a cycle, until the wanted number of clusters is left.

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


def entropy_rate_superpixels(rgb: np.ndarray, count: int) -> np.ndarray:
    """Cut a frame into `count` 4-connected superpixels, which hug colour edges.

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
    pixel = np.arange(rgb[..., 0].size, dtype=np.int32).reshape(rgb.shape[:2])
    if count >= pixel.size:
        return pixel
    first = np.append(pixel[:, :-1], pixel[:-1])
    second = np.append(pixel[:, 1:], pixel[1:])
    share = np.arange(pixel.size + 1) / pixel.size
    similarity = np.exp(-(np.arange(3 * 255 + 1.0) ** 2) / (2 * SIGMA**2))
    labels = _open_edges(
        rgb.reshape(-1, 3), first, second, similarity, xlogy(share, share) / np.log(2), int(count)
    )
    return labels.reshape(pixel.shape)


@subroutine
def _f(x: float) -> float:
    return x * np.log2(x) if x > 0 else 0.0


@subroutine
def _entropy_gain(loop: np.ndarray, f_of_loop: np.ndarray, p: int, q: int, w: float) -> float:
    return f_of_loop[p] + f_of_loop[q] - _f(loop[p] - w) - _f(loop[q] - w) - 2 * _f(w)


@subroutine
def _balance_gain(f_of_size: np.ndarray, a: int, b: int) -> float:
    """Leave out the 1, which is the same for every edge."""
    return f_of_size[a] + f_of_size[b] - f_of_size[a + b]


@subroutine
def _bucket(gain: float, top: float, n_buckets: int) -> int:
    """Share out the gains from `top` down to `-top`; the last bucket takes the rest."""
    return int(min(max((top - gain) * (n_buckets / (2 * top)), 0), n_buckets - 1))


@kernel
def _open_edges(
    colors: np.ndarray,
    first: np.ndarray,
    second: np.ndarray,
    similarity: np.ndarray,
    f_of_size: np.ndarray,
    count: int,
) -> np.ndarray:
    """Open the edge of largest gain until `count` clusters remain; ties go to the earlier edge.

    Gains only fall, so a gain computed earlier is an upper bound. Each edge waits in a bucket
    by its bound, and the buckets are emptied from the top. An edge whose fresh gain belongs
    lower just moves down. The few that stay are put in exact order by a heap.
    """
    n_pixels, n_edges = len(colors), len(first)
    weight, loop = np.empty(n_edges), np.zeros(n_pixels)
    for e in range(n_edges):
        difference = 0
        for c in range(3):
            difference += abs(int(np.int32(colors[first[e], c]) - np.int32(colors[second[e], c])))
        weight[e] = similarity[difference]
        loop[first[e]] += weight[e]
        loop[second[e]] += weight[e]
    total = max(loop.sum(), 1e-300)
    weight /= total
    loop /= total

    # Logarithms are the main cost, so an edge's gain in H is kept until one of its loops changes.
    f_of_loop, entropy_gain = np.empty(n_pixels), np.empty(n_edges)
    changed_at, scored_at = np.zeros(n_pixels, np.int32), np.zeros(n_edges, np.int32)
    parent, size = singletons(n_pixels), np.ones(n_pixels, np.int32)

    for p in range(n_pixels):
        f_of_loop[p] = _f(loop[p])
    for e in range(n_edges):
        entropy_gain[e] = _entropy_gain(loop, f_of_loop, first[e], second[e], weight[e])
    # Where no edge gains any entropy, as on a checkerboard, balance alone decides.
    top = max(entropy_gain.max(), 1e-12 / n_pixels)
    first_balance = _balance_gain(f_of_size, 1, 1)
    balance = BALANCE * count * top / max(1 + first_balance, 0.5)

    # Each bucket is a linked list of edges.
    n_buckets = n_edges
    head, following = np.full(n_buckets, -1, np.int32), np.empty(n_edges, np.int32)
    for e in range(n_edges):
        bucket = _bucket(entropy_gain[e] + balance * first_balance, top, n_buckets)
        following[e], head[bucket] = head[bucket], e

    heap = [(0.0, 0) for _ in range(0)]  # Empty, with its type shown to the compiler.
    current, n_opened = 0, 0
    while n_pixels - n_opened > count:
        if head[current] >= 0:
            e, bound = int(head[current]), np.inf
            head[current] = following[e]
        elif heap:
            lowest, e = heapq.heappop(heap)
            bound = -lowest
        else:
            current += 1
            continue
        p, q = first[e], second[e]
        a, b = find(parent, p), find(parent, q)
        if a == b:
            continue
        if scored_at[e] < max(changed_at[p], changed_at[q]):
            entropy_gain[e] = _entropy_gain(loop, f_of_loop, p, q, weight[e])
            scored_at[e] = n_opened
        gain = entropy_gain[e] + balance * _balance_gain(f_of_size, size[a], size[b])
        bucket = _bucket(gain, top, n_buckets)
        if gain >= bound:  # It is still the best.
            n_opened += 1
            if size[a] < size[b]:
                a, b = b, a
            parent[b] = a
            size[a] += size[b]
            for end in (p, q):
                loop[end] -= weight[e]
                f_of_loop[end], changed_at[end] = _f(loop[end]), n_opened
        elif bucket > current:
            following[e], head[bucket] = head[bucket], e
        else:
            heapq.heappush(heap, (-gain, e))
    return number_trees(parent)
