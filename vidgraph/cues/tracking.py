"""Dense point trajectories.

A point starts where the picture has structure and no track is near. It follows the flow w, and
ends when it leaves the frame, when the flow back disagrees (see `follow_flow`), or on a motion
boundary: where ``|grad w|**2 > 0.01 |w|**2 + 0.002``.

References
----------
Sundaram, Brox and Keutzer, "Dense point trajectories by GPU-accelerated large displacement optical
flow", ECCV 2010.
"""

from collections.abc import Callable

import cv2
import numpy as np

from vidgraph.cues.contours import gradient_norm
from vidgraph.cues.flow import follow_flow
from vidgraph.support.parallel import stream

POINT = np.dtype([("track", np.int32), ("frame", np.int32), ("y", np.float32), ("x", np.float32)])

# The paper's 0.002 presumes very smooth variational flow; DIS is noisier.
_SHEAR_ALLOWED = 0.02
_SHEAR_PER_SPEED = 0.01
# Seeding, as in a public port of Brox's tracker. Lengths are in pixels.
_IMAGE_SIGMA, _TENSOR_SIGMA, _BORDER = 0.8, 3, 4
_LEAST_STRUCTURE = 0.1  # As a share of the frame's mean.
_BORDER_DECAY = 0.1  # More structure is asked for near the frame's border; this fades it.


def track_points(
    rgb: Callable[[int], np.ndarray],
    forward: np.ndarray,
    backward: np.ndarray,
    linked: np.ndarray,
    step: int,
) -> np.ndarray:
    """Follow a grid of points through the flow, until each is hidden or meets a motion boundary.

    Returns
    -------
    points : (n_points,) ndarray of POINT
        Sorted by track, then frame. Every track has two points or more.
    """
    height, width = forward.shape[1:3]

    def prepare(t: int) -> tuple[np.ndarray, np.ndarray]:
        visible = follow_flow(forward[t], backward[t])[1].reshape(height, width)
        speed2 = forward[t, ..., 0] ** 2 + forward[t, ..., 1] ** 2
        steady = gradient_norm(forward[t]) ** 2 <= _SHEAR_PER_SPEED * speed2 + _SHEAR_ALLOWED
        return _seeds(rgb(t), step), visible & steady & linked[t]

    def nearest(points: np.ndarray) -> tuple[np.ndarray, ...]:
        return tuple(points.round().astype(int).clip(0, [height - 1, width - 1]).T)

    records = [np.empty(0, POINT)]

    def record(ids: np.ndarray, t: int, points: np.ndarray) -> None:
        records.append(np.rec.fromarrays([ids, np.full(len(ids), t), *points.T], POINT))

    ids, live, n_tracks = np.empty(0, int), np.empty((0, 2)), 0
    disc = np.uint8(np.hypot(*np.ogrid[-step : step + 1, -step : step + 1]) < step)
    for t, (seeds, trackable) in enumerate(stream(prepare, range(len(forward)))):
        covered = np.zeros((height, width), np.uint8)
        covered[nearest(live)] = 1
        seeds = seeds[(trackable & (cv2.dilate(covered, disc) == 0))[tuple(seeds.T)]]
        new_ids = n_tracks + np.arange(len(seeds))
        n_tracks += len(seeds)
        record(new_ids, t, seeds)
        going = trackable[nearest(live)]
        ids, live = np.append(ids[going], new_ids), np.vstack([live[going], seeds])
        live = (live + forward[t][nearest(live)][:, ::-1]).clip(0, [height - 1, width - 1])
        record(ids, t + 1, live)
    points = np.concatenate(records).view(np.ndarray).astype(POINT)
    return points[points["track"].argsort(kind="stable")]


def _seeds(rgb: np.ndarray, step: int) -> np.ndarray:
    """Return the (y, x) grid points with enough structure to be tracked."""
    image = cv2.GaussianBlur(rgb.astype(np.float32), (0, 0), _IMAGE_SIGMA)
    dx, dy = (cv2.Sobel(image, -1, *order, ksize=1, scale=0.5) for order in ((1, 0), (0, 1)))
    grid = slice(_BORDER, -_BORDER, step)
    xx, xy, yy = (
        cv2.GaussianBlur(cv2.transform(product, np.ones((1, 3))), (0, 0), _TENSOR_SIGMA)[grid, grid]
        for product in (dx * dx, dx * dy, dy * dy)
    )
    weaker = (xx + yy) / 2 - np.hypot((xx - yy) / 2, xy)  # The tensor's smaller eigenvalue.
    if not weaker.size:
        return np.empty((0, 2), int)
    y, x = _BORDER + step * np.indices(weaker.shape)
    margin = np.exp(-_BORDER_DECAY * np.minimum.reduce([y, x, rgb.shape[0] - y, rgb.shape[1] - x]))
    good = (weaker >= (_LEAST_STRUCTURE + margin) * weaker.mean()) & (weaker >= 1 + margin)
    return np.column_stack([y[good], x[good]])
