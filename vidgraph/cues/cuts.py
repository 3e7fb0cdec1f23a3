"""Scene cuts."""

import cv2
import numpy as np

from vidgraph.cues.flow import estimate_flow, warp
from vidgraph.video.pixels import resize, to_grey

_GRID = 48  # cells along a side
_BLACK, _VISIBLE = 20, 6  # grey levels
_OVER_CONTRAST, _OVER_GRAIN = 0.55, 1.2
_MOST_GAIN = 2.0


def is_scene_cut(first: np.ndarray, second: np.ndarray) -> bool:
    """Say whether most of an RGB frame changed in a way that neither light nor motion explains."""
    # Bars at the frame's edges never change, and would hide a cut between them.
    lit = np.uint8(to_grey(np.maximum(first, second)) > _BLACK)
    x, y, width, height = cv2.boundingRect(lit)
    if not width:
        return False
    first, second = (frame[y : y + height, x : x + width] for frame in (first, second))
    if not _differ(first, second):
        return False
    # Dimming any frame would make it match a black one, so the dimmer is the one relit.
    dimmer, brighter = sorted((first, second), key=np.mean)
    relit = _lit_like(dimmer, brighter)
    return _differ(brighter, warp(relit, estimate_flow(to_grey(brighter), to_grey(relit))))


def _lit_like(frame: np.ndarray, model: np.ndarray) -> np.ndarray:
    """Match the mean and, within limits, the contrast, so that a flicker is no cut."""
    gain = np.clip(model.std() / (frame.std() or 1), 1 / _MOST_GAIN, _MOST_GAIN)
    return cv2.addWeighted(frame, gain, frame, 0, model.mean() - gain * frame.mean())


def _differ(first: np.ndarray, second: np.ndarray) -> bool:
    """Compare on a coarse grid.

    The typical change must be visible, large beside the frames' contrast, and larger than their
    grain, so that noise is no cut.
    """
    size = tuple(min(side, _GRID) for side in first.shape[:2])
    pair = np.array([resize(first, size), resize(second, size)], np.float32)
    change = np.median(np.abs(pair[0] - pair[1]) @ np.full(3, 1 / 3, np.float32))
    if change < _VISIBLE:
        return False
    contrast = np.abs(pair - pair.mean(axis=(1, 2), keepdims=True)).mean()
    grain = np.abs(np.diff(pair, axis=2)).sum() / pair.size
    return bool(change > max(_OVER_CONTRAST * contrast, _OVER_GRAIN * grain))
