"""Optical flow, its occlusion check and its boundaries. Flow is (dx, dy) in pixels."""

import cv2
import numpy as np

from vidgraph.cues.contours import gradient_norm
from vidgraph.support.jit import kernel, subroutine

_SMALLEST_SIDE = 48  # DIS refuses smaller frames.


# By name: the finest pyramid level (1 is half size), the stride of the 8x8 patches there, and the
# rounds of variational refinement.
PRESETS = {"dis-fast": (1, 6, 0), "dis-forward": (1, 4, 1), "dis": (1, 4, 1), "dis-fine": (0, 4, 1)}


def estimate_flow(first: np.ndarray, second: np.ndarray, preset: str = "dis") -> np.ndarray:
    """Return the (H, W, 2) flow between grey frames, by dense inverse search (Kroeger 2016)."""
    height, width = first.shape
    padding = (0, max(0, _SMALLEST_SIDE - height), 0, max(0, _SMALLEST_SIDE - width))
    first, second = (cv2.copyMakeBorder(f, *padding, cv2.BORDER_REPLICATE) for f in (first, second))
    finest, stride, rounds = PRESETS[preset]
    dis = cv2.DISOpticalFlow_create(cv2.DISOPTICAL_FLOW_PRESET_MEDIUM)
    dis.setFinestScale(finest)
    dis.setPatchStride(stride)
    dis.setGradientDescentIterations(8)
    dis.setVariationalRefinementIterations(rounds)
    return dis.calc(first, second, None)[:height, :width]


def flow_both_ways(
    first: np.ndarray, second: np.ndarray, preset: str
) -> tuple[np.ndarray, np.ndarray]:
    """Return the forward and the backward flow; two presets invert the one to get the other."""
    forward = estimate_flow(first, second, preset)
    if preset in ("dis-fast", "dis-forward"):
        return forward, invert_flow(forward, first, second)
    return forward, estimate_flow(second, first, preset)


@subroutine
def _land(flow: np.ndarray, y: int, height: int, target: np.ndarray) -> None:
    """Write the flat index of the pixel on which each one of row `y` lands, or -1 outside.

    `flow` is the row's (dx, dy), flat. With no look-up in it, this loop is vectorised.
    """
    width = len(target)
    for x in range(width):
        column, row = x + 0.5 + flow[2 * x], y + 0.5 + flow[2 * x + 1]
        inside = (column >= 0) & (column < width) & (row >= 0) & (row < height)
        target[x] = np.int32(row) * width + np.int32(column) if inside else -1


@kernel
def invert_flow(forward: np.ndarray, first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Return the backward flow that undoes `forward`, between two grey frames.

    Each pixel sends its reversed vector to where it lands. Where several land, the one that
    matches best in brightness is in front, and the others are occluded. Where none lands, the
    forward flow at that place stands in.
    """
    height, width = first.shape
    # A claim on a pixel is the mismatch and then the sender, in one number, so the least wins.
    claims, unclaimed = np.empty(first.size, np.int64), 256 << 32
    for p in range(len(claims)):
        claims[p] = unclaimed | p
    lands_on, seen = np.empty(width, np.int32), second.reshape(-1)
    for y in range(height):
        _land(forward[y].reshape(-1), y, height, lands_on)
        for x in range(width):
            if lands_on[x] >= 0:
                q = np.uint32(lands_on[x])
                mismatch = abs(np.int64(first[y, x]) - np.int64(seen[q]))
                claims[q] = min(claims[q], mismatch << 32 | y * width + x)
    sent, backward = forward.reshape(-1, 2), np.empty((first.size, 2), np.float32)
    for p in range(len(claims)):
        sender = np.uint32(claims[p])
        backward[p, 0], backward[p, 1] = -sent[sender, 0], -sent[sender, 1]
    return backward.reshape(height, width, 2)


@kernel
def follow_flow(forward: np.ndarray, backward: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Move every pixel into the next frame, and check that the flow back agrees.

    Returns
    -------
    target : (H * W,) ndarray of int32
        Flat index of the nearest pixel there, or -1 outside the frame.
    visible : (H * W,) ndarray of bool
        Sundaram et al.'s test: ``|w + w'|**2 < 0.01 (|w|**2 + |w'|**2) + 0.5``.
    """
    height, width = forward.shape[:2]
    target, visible = np.empty((height, width), np.int32), np.empty((height, width), np.bool_)
    back, there = backward.reshape(-1), np.empty((2, width), np.float32)
    for y in range(height):
        ahead, lands_on = forward[y].reshape(-1), target[y]
        _land(ahead, y, height, lands_on)
        for x in range(width):
            p = np.uint32(2 * max(lands_on[x], 0))
            there[0, x], there[1, x] = back[p], back[p + 1]
        for x in range(width):
            dx, dy, bx, by = ahead[2 * x], ahead[2 * x + 1], there[0, x], there[1, x]
            allowed = np.float32(0.01) * (dx * dx + dy * dy + bx * bx + by * by) + np.float32(0.5)
            agrees = (dx + bx) * (dx + bx) + (dy + by) * (dy + by) < allowed
            visible[y, x] = agrees & (lands_on[x] >= 0)
    return target.reshape(-1), visible.reshape(-1)


def motion_boundaries(flow: np.ndarray) -> np.ndarray:
    """Estimate where the motion changes abruptly.

    Parameters
    ----------
    flow : (H, W, 2) ndarray
        In pixels a frame.

    Returns
    -------
    strength : (H, W) ndarray of float32
        ``g / (g + 0.5)``, where g is the norm of the flow's gradient; from 0 to 1.

    Examples
    --------
    >>> flow = np.zeros((1, 4, 2))
    >>> flow[:, 2:, 0] = 1
    >>> motion_boundaries(flow).tolist()
    [[0.0, 0.5, 0.5, 0.0]]
    """
    slope = gradient_norm(np.ascontiguousarray(flow, np.float32))
    return slope / (slope + 0.5)


def warp(image: np.ndarray, flow: np.ndarray) -> np.ndarray:
    """Return what `image` holds at each pixel plus its flow."""
    how = cv2.INTER_LINEAR | cv2.WARP_RELATIVE_MAP
    return cv2.remap(image, flow, None, how, borderMode=cv2.BORDER_REPLICATE)
