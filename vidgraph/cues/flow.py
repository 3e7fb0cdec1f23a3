"""Optical flow, its occlusion check and its boundaries. Flow is (dx, dy) in pixels."""

import cv2
import numpy as np

from vidgraph.cues.contours import gradient_norm
from vidgraph.support.jit import kernel

_SMALLEST_SIDE = 48  # DIS refuses smaller frames.


# By name: the finest pyramid level (1 is half size), and the stride of the 8x8 patches there.
PRESETS = {"dis-fast": (1, 6), "dis-forward": (1, 4), "dis": (1, 4), "dis-fine": (0, 4)}


def estimate_flow(first: np.ndarray, second: np.ndarray, preset: str = "dis") -> np.ndarray:
    """Return the (H, W, 2) flow between grey frames, by dense inverse search (Kroeger 2016)."""
    height, width = first.shape
    padding = (0, max(0, _SMALLEST_SIDE - height), 0, max(0, _SMALLEST_SIDE - width))
    first, second = (cv2.copyMakeBorder(f, *padding, cv2.BORDER_REPLICATE) for f in (first, second))
    finest, stride = PRESETS[preset]
    dis = cv2.DISOpticalFlow_create(cv2.DISOPTICAL_FLOW_PRESET_MEDIUM)
    dis.setFinestScale(finest)
    dis.setPatchStride(stride)
    dis.setGradientDescentIterations(8)
    dis.setVariationalRefinementIterations(1)
    return dis.calc(first, second, None)[:height, :width]


def flow_both_ways(
    first: np.ndarray, second: np.ndarray, preset: str
) -> tuple[np.ndarray, np.ndarray]:
    """Return the forward and the backward flow; two presets invert the one to get the other."""
    forward = estimate_flow(first, second, preset)
    if preset in ("dis-fast", "dis-forward"):
        return forward, invert_flow(forward, first, second)
    return forward, estimate_flow(second, first, preset)


@kernel
def invert_flow(forward: np.ndarray, first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Return the backward flow that undoes `forward`, between two grey frames.

    Each pixel sends its reversed vector to where it lands. Where several land, the one that
    matches best in brightness is in front, and the others are occluded. Where none lands, the
    forward flow at that place stands in.
    """
    height, width = first.shape
    backward, half = -forward, np.float32(0.5)
    mismatch = np.full((height, width), 256, np.int16)
    for y in range(height):
        for x in range(width):
            dx, dy = forward[y, x, 0], forward[y, x, 1]
            column, row = np.float32(x) + dx + half, np.float32(y) + dy + half
            if 0 <= column < width and 0 <= row < height:
                i, j = np.uint32(row), np.uint32(column)
                error = abs(np.int16(first[y, x]) - np.int16(second[i, j]))
                if error < mismatch[i, j]:
                    mismatch[i, j], backward[i, j, 0], backward[i, j, 1] = error, -dx, -dy
    return backward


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
    target = np.full(height * width, -1, np.int32)
    visible = np.zeros(height * width, np.bool_)
    for y in range(height):
        for x in range(width):
            dx, dy = forward[y, x, 0], forward[y, x, 1]
            column, row = x + dx + 0.5, y + dy + 0.5
            if 0 <= column < width and 0 <= row < height:
                bx, by = backward[int(row), int(column), 0], backward[int(row), int(column), 1]
                allowed = 0.01 * (dx * dx + dy * dy + bx * bx + by * by) + 0.5
                target[y * width + x] = int(row) * width + int(column)
                visible[y * width + x] = (dx + bx) * (dx + bx) + (dy + by) * (dy + by) < allowed
    return target, visible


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
    moved = flow.copy()
    moved[..., 0] += np.arange(flow.shape[1], dtype=np.float32)
    moved[..., 1] += np.arange(flow.shape[0], dtype=np.float32)[:, None]
    return cv2.remap(image, moved, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
