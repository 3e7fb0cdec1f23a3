"""Whether an object is seen to move. The flow errs on flat or fine patterns, so pixels decide."""

import cv2
import numpy as np

from vidgraph.algorithms.grouping import mean_rows
from vidgraph.cues.flow import warp
from vidgraph.features.objectness import camera_flow
from vidgraph.objects.movers import Backgrounds
from vidgraph.objects.scene import Scene

_LEAST_FRAMES = 3
# In grey levels: a mismatch that is too large for noise, and one that is too small to count.
_LARGE, _SMALL = 10.0, 1.0
_BETTER = 1.5  # By this factor the object's own flow must match better than the camera's.


def seen_to_move(scene: Scene, ids: np.ndarray, backgrounds: Backgrounds) -> np.ndarray:
    """Say, for each id from 0, whether the camera's motion fails to explain it in a few frames."""
    n_ids, linked = ids.max() + 1, np.flatnonzero(scene.graph.pixels.linked)
    missing = np.full(n_ids, min(_LEAST_FRAMES, max(len(linked), 1)))
    for t in linked.tolist():
        own, area = ids[scene.frames[t]], scene.area[scene.frames[t]]
        if (missing[own[own > 0]] > 0).any():
            background = backgrounds[t]
            # Over a plain backdrop the camera's flow was fitted to the objects themselves.
            errors = _mismatches(scene, t, still=background is not None and background.is_plain)
            by_camera, by_flow = mean_rows(own, errors, n_ids, area).T
            missing -= by_camera > np.minimum(_BETTER * by_flow + _SMALL, _LARGE)
    return missing <= 0


def _mismatches(scene: Scene, t: int, still: bool) -> np.ndarray:
    """Return each node's difference from the next frame: along the camera's flow, and its own."""
    pixels = scene.graph.pixels
    now, following = (cv2.blur(pixels.rgb(s), (3, 3)) for s in (t, t + 1))
    camera = camera_flow(scene.graph, t) * (not still)
    margin = 2 + int(np.abs(camera).max())  # What leaves the frame matches nothing.
    inner = np.s_[margin:-margin, margin:-margin]
    differences = (cv2.absdiff(now, warp(following, flow)) for flow in (camera, pixels.forward[t]))
    return np.column_stack([scene.pool(t, each[inner], inner).max(axis=1) for each in differences])
