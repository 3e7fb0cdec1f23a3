"""The finest level of Grundmann et al.'s hierarchy: the merge rule on 26-connected voxels.

The rule needs the edges by rising weight, and there are 13 for each voxel. So each frame sorts its
own edges by counting, and keeps them as one number each. They are decoded into pairs a batch of
weights at a time.

References
----------
Grundmann, Kwatra, Han and Essa, "Efficient hierarchical graph-based video segmentation", CVPR 2010.
"""

from collections.abc import Sequence
from itertools import pairwise

import cv2
import numpy as np

from vidgraph.algorithms.felzenszwalb import REFUSED, Forest
from vidgraph.support import limits
from vidgraph.support.jit import kernel
from vidgraph.support.parallel import spread, stream

# The defaults of LIBSVX.
SMOOTHING = 0.5  # pixels
CONSTANT = 5.0
MIN_SIZE = 100  # voxels

# A voxel owns its edges to 4 neighbours in its frame and 9 in the frame before: (dt, dy, dx).
_OFFSETS = np.array(
    [(0, 0, 1), (0, 1, -1), (0, 1, 0), (0, 1, 1)]
    + [(-1, dy, dx) for dy in (-1, 0, 1) for dx in (-1, 0, 1)],
    np.int32,
)
# Weights are rounded to 1/8 of a grey level, so that sorting them is counting.
_STEPS = 8
_N_WEIGHTS = 442 * _STEPS  # White is 441.7 from black.
_BATCH = 1 << 20


def check_voxels(n_voxels: int) -> None:
    """Refuse a clip whose voxel graph would be too large."""
    limits.check_limit(
        "voxels for GBH", n_voxels, limits.SUPERVOXEL_VOXELS, "use segment_long or a frame range"
    )


def supervoxels(rgb: Sequence[np.ndarray], backward: np.ndarray, linked: np.ndarray) -> np.ndarray:
    """Group voxels of like colour.

    Parameters
    ----------
    rgb : T arrays of (H, W, 3) uint8
    backward : (T - 1, H, W, 2) ndarray of float32
        Edges to the frame before follow this flow.
    linked : (T - 1,) ndarray of bool
        False across a scene cut.

    Returns
    -------
    ids : (T, H, W) ndarray of int32
    """
    shape = (len(rgb), *rgb[0].shape[:2])
    n_voxels = int(np.prod(shape))
    check_voxels(n_voxels)

    def smooth(t: int) -> np.ndarray:
        return cv2.GaussianBlur(rgb[t].astype(np.float32), (0, 0), SMOOTHING)

    def sorted_edges(t: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        joined = bool(t and linked[t - 1])
        flow = backward[t - 1] if joined else np.zeros((*shape[1:], 2), np.float32)
        return _sorted_edges(smooth(t), smooth(t - joined), flow, joined)

    codes, starts, landings = zip(*spread(sorted_edges, range(len(rgb)), "voxels"), strict=True)
    landing = np.concatenate(landings)
    counts = np.diff(starts, axis=1).sum(axis=0)
    # Runs of weights that hold about a batch of edges each.
    cuts = np.flatnonzero(np.diff(counts.cumsum() // _BATCH, prepend=-1, append=-1))

    def batch(
        span: tuple[int, int], wanted: np.ndarray | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        low, high = span
        pieces = [code[at[low] : at[high]] for code, at in zip(codes, starts, strict=True)]
        lengths = np.diff([at[low : high + 1] for at in starts], axis=1)
        wanted = np.ones(lengths.sum(), bool) if wanted is None else wanted
        return _interleave(np.concatenate(pieces), lengths, wanted, low, landing, *shape[1:])

    forest = Forest(np.ones(n_voxels, np.float32))
    spans = list(pairwise(cuts.tolist()))
    refused = [forest.merge(*edges, CONSTANT) == REFUSED for edges in stream(batch, spans)]
    # Decoding the edges again takes far less memory than keeping them.
    for pairs, _ in stream(lambda i: batch(spans[i], refused[i]), range(len(spans))):
        forest.absorb(pairs, MIN_SIZE)
    return forest.labels().reshape(shape)


@kernel
def _sorted_edges(
    frame: np.ndarray, before: np.ndarray, flow: np.ndarray, joined: bool
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return one frame's edges as ``16 * pixel + offset``, by weight, and where pixels land."""
    height, width = frame.shape[:2]
    weights = np.full((height * width, 13), _N_WEIGHTS, np.uint16)
    landing = np.empty(height * width, np.int32)
    starts = np.zeros(_N_WEIGHTS + 1, np.int64)
    for y in range(height):
        for x in range(width):
            p = y * width + x
            y0 = int(min(max(y + flow[y, x, 1] + 0.5, 0), height - 1))
            x0 = int(min(max(x + flow[y, x, 0] + 0.5, 0), width - 1))
            landing[p] = y0 * width + x0
            for k in range(13 if joined else 4):
                row, column = (
                    (y if k < 4 else y0) + _OFFSETS[k, 1],
                    (x if k < 4 else x0) + _OFFSETS[k, 2],
                )
                if 0 <= row < height and 0 <= column < width:
                    total = np.float32(0)
                    for c in range(3):
                        other = frame[row, column, c] if k < 4 else before[row, column, c]
                        total += (frame[y, x, c] - other) * (frame[y, x, c] - other)
                    weights[p, k] = int(np.sqrt(total) * _STEPS + 0.5)
                    starts[weights[p, k] + 1] += 1
    for weight in range(_N_WEIGHTS):
        starts[weight + 1] += starts[weight]
    codes, cursor = np.empty(starts[-1], np.int32), starts.copy()
    for p in range(height * width):
        for k in range(13):
            if weights[p, k] < _N_WEIGHTS:
                codes[cursor[weights[p, k]]] = 16 * p + k
                cursor[weights[p, k]] += 1
    return codes, starts, landing


@kernel
def _interleave(
    codes: np.ndarray,
    lengths: np.ndarray,
    wanted: np.ndarray,
    low: int,
    landing: np.ndarray,
    height: int,
    width: int,
) -> tuple[np.ndarray, np.ndarray]:
    """Decode edges listed by frame and then weight into voxel pairs listed by weight.

    `wanted` marks those to return, in the new order.
    """
    pairs, weights = np.empty((len(codes), 2), np.int32), np.empty(len(codes), np.float32)
    cursor, steps = np.zeros(len(lengths), np.int64), np.empty(len(_OFFSETS), np.int64)
    for t in range(1, len(lengths)):
        cursor[t] = cursor[t - 1] + lengths[t - 1].sum()
    for k in range(len(steps)):
        steps[k] = (_OFFSETS[k, 0] * height + _OFFSETS[k, 1]) * width + _OFFSETS[k, 2]
    seen = count = 0
    for step in range(lengths.shape[1]):
        for t in range(len(lengths)):
            for code in codes[cursor[t] : cursor[t] + lengths[t, step]]:
                first, pixel, k, e = t * height * width, code >> 4, code & 15, np.uint32(count)
                # A product stands in for a branch, and writing first for another.
                moved = (landing[np.uint32(first + pixel)] - pixel) * (k >= 4)
                pairs[e, 0], pairs[e, 1] = first + pixel, first + pixel + moved + steps[k]
                weights[e] = (low + step) / _STEPS
                seen, count = seen + 1, count + wanted[np.uint32(seen)]
            cursor[t] += lengths[t, step]
    return pairs[:count], weights[:count]
