"""Where each cue comes from: a built-in one by name, the user's array, or the user's function.

Whichever it is, it is checked here and becomes one function of a frame or a pair of frames.
"""

import threading
from collections.abc import Callable
from typing import Any

import numpy as np

from vidgraph.cues import contours, flow, superpixels
from vidgraph.cues.carrying import Frame
from vidgraph.cues.entropy_rate import entropy_rate_superpixels
from vidgraph.support.checks import check_choice, check_count
from vidgraph.support.errors import InputError
from vidgraph.video.masks import as_labels
from vidgraph.video.pixels import resize, to_grey

CONTOURS = ("learned-fast", *contours.METHODS)
SUPERPIXELS = ("contours", "ers", "slic", "supervoxels")
FLOWS = (*flow.PRESETS, "none")
_UNKNOWN_FLOW = 1e9  # In Middlebury's .flo files, larger values mark pixels with no flow.

# frame -> contours, and the network's embedding if there is one
ContourSource = Callable[[Frame], tuple[np.ndarray, np.ndarray | None]]
# (frame, contours) -> ids
SuperpixelSource = Callable[[Frame, np.ndarray], np.ndarray]
# (t, rgb, the next rgb) -> forward and backward flow
FlowSource = Callable[[int, np.ndarray, np.ndarray], tuple[np.ndarray, np.ndarray]]


def describe(cue: Any) -> str:
    """Name a cue for the record of a graph."""
    if callable(cue):
        return f"function {getattr(cue, '__qualname__', type(cue).__qualname__)}"
    return cue if isinstance(cue, str) else "given"


def contour_source(cue: Any, shape: tuple[int, ...], quality: float) -> ContourSource:
    """Return the contours of frames of a video of (T, H, W) `shape`."""
    if isinstance(cue, str):
        check_choice("contours", cue, CONTOURS)
        if cue == "gradient":
            return lambda frame: (contours.gradient_contours(frame.lab), None)
        return lambda frame: contours.learned_contours(frame.rgb, quality)

    def strengths(values: np.ndarray) -> np.ndarray:
        if values.min() < 0 or values.max() > 1:
            raise InputError(f"contours run from 0 to 1, got {values.min()} to {values.max()}")
        return values

    if callable(cue):
        call = _one_at_a_time("contours", cue)
        return lambda frame: (strengths(call(frame.rgb)).astype(np.float32), None)
    given = strengths(_checked("contours", cue, shape))
    return lambda frame: (resize(given[frame.t].astype(np.float32), frame.rgb.shape[:2]), None)


def superpixel_source(cue: Any, shape: tuple[int, ...], count: int) -> SuperpixelSource:
    """Return the superpixels of frames. The user's ids may fall into several pieces."""
    if isinstance(cue, str):
        check_choice("superpixels", cue, SUPERPIXELS)
        if cue == "slic":
            return lambda frame, _: superpixels.slic_superpixels(frame.rgb, count)
        if cue == "ers":
            return lambda frame, _: entropy_rate_superpixels(frame.rgb, count)
        return lambda frame, found: superpixels.contour_superpixels(found, frame.lab, count)
    if callable(cue):
        call = _one_at_a_time("superpixels", cue)
        return lambda frame, _: as_labels(call(frame.rgb), "superpixels")
    given = as_labels(_checked("superpixels", cue, shape), "superpixels")
    return lambda frame, _: given[frame.t]


def flow_source(cue: Any, shape: tuple[int, ...]) -> FlowSource:
    """Return the flow between frames, in their own pixels."""
    if isinstance(cue, str):
        check_choice("flow", cue, FLOWS)
        if cue == "none":
            return lambda t, first, second: (np.zeros((*first.shape[:2], 2), np.float32),) * 2
        return lambda t, first, second: flow.flow_both_ways(to_grey(first), to_grey(second), cue)
    if callable(cue):
        call = _one_at_a_time("flow", cue, depth=(2,))
        return lambda t, first, second: (_known(call(first, second)), _known(call(second, first)))
    fields = cue if isinstance(cue, tuple) else (cue,)
    check_count("the number of flow arrays", len(fields), 1, 2)
    given = [_checked("flow", field, (shape[0] - 1, *shape[1:], 2)) for field in fields]

    def adopt(t: int, first: np.ndarray, second: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        size = first.shape[:2]
        shrink = np.divide(size, shape[1:], dtype=np.float32)[::-1]
        forward, *backward = (resize(_known(field[t]), size) * shrink for field in given)
        if backward:
            return forward, backward[0]
        return forward, flow.invert_flow(forward, to_grey(first), to_grey(second))

    return adopt


def _checked(name: str, values: Any, shape: tuple[int, ...]) -> np.ndarray:
    array = np.asarray(values)
    if array.shape != shape or array.dtype.kind not in "biuf":
        raise InputError(f"{name} must have shape {shape}, got {array.shape} {array.dtype}")
    if not np.isfinite(array).all():
        raise InputError(f"{name} holds NaN or infinite values")
    return array


def _one_at_a_time(name: str, function: Callable, depth: tuple[int, ...] = ()) -> Callable:
    """Wrap a user's function, which may change its input and need not be safe for threads."""
    lock = threading.Lock()

    def call(*frames: np.ndarray) -> np.ndarray:
        with lock:
            values = np.array(function(*(frame.copy() for frame in frames)))
        return _checked(f"the {name} function's result", values, frames[0].shape[:2] + depth)

    return call


def _known(field: np.ndarray) -> np.ndarray:
    """Return (H, W, 2) float32 flow in which each unknown vector is the nearest known one."""
    unknown = (np.abs(field.astype(float)) >= _UNKNOWN_FLOW).any(axis=2)
    if unknown.all():
        return np.zeros(field.shape, np.float32)
    if unknown.any():
        from scipy import ndimage

        nearest = ndimage.distance_transform_edt(unknown, None, False, return_indices=True)
        field = field[tuple(nearest)]
    return field.astype(np.float32)
