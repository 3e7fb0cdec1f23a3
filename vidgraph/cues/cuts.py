"""Scene cuts."""

import numpy as np

from vidgraph.cues.flow import warp
from vidgraph.video.pixels import resize

_GRID = 48
_BLACK = 20


def is_scene_cut(first: np.ndarray, second: np.ndarray, flow: np.ndarray) -> bool:
    """Say whether most of an RGB frame changed in a way that the flow does not explain.

    The frames are compared on a coarse grid. The typical change must be visible, large beside
    the frames' contrast, and larger than their grain, so that noise is no cut.
    """
    size = tuple(min(side, _GRID) for side in first.shape[:2])
    pair = np.array([resize(first, size), resize(warp(second, flow), size)], np.float32)
    # Bars at the frame's edges never change, and would hide a cut between them.
    lit = pair.max(axis=0) > _BLACK
    pair = pair[:, lit.any(axis=(1, 2))][:, :, lit.any(axis=(0, 2))]
    if not pair.size:
        return False
    change = np.median(np.abs(pair[0] - pair[1]).sum(axis=2)) / 3
    if change < 6:
        return False
    contrast = np.abs(pair - pair.mean(axis=(1, 2), keepdims=True)).mean()
    grain = np.abs(np.diff(pair, axis=2)).sum() / pair.size
    return bool(change > max(0.55 * contrast, 1.2 * grain))
