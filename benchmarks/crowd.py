"""A fixed camera over many small movers that come, go, cross and pause, with exact ids.

It shares no picture and no code with the clips that the scores are trained on.
"""

import cv2
import numpy as np
from skimage import data

SCENES = (data.rocket, data.coffee, data.chelsea, data.astronaut)


def crowd(seed, n_movers=20, n_frames=60, size=(480, 854)):
    """Return (T, H, W, 3) frames, and (T, H, W) ids. Movers are 4% to 9% of the frame's height."""
    rng = np.random.default_rng(seed)
    scene = cv2.resize(SCENES[seed % len(SCENES)](), size[::-1], interpolation=cv2.INTER_AREA)
    frames, ids = np.repeat(scene[None], n_frames, 0), np.zeros((n_frames, *size), np.uint8)
    for mover in range(1, n_movers + 1):
        heading, speed = rng.uniform(0, 2 * np.pi), rng.uniform(0.004, 0.014) * size[0]
        walking = np.ones(n_frames)
        if mover % 4 == 0:
            walking[n_frames // 4 : 3 * n_frames // 4] = 0
        along = (walking.cumsum() - walking.sum() * rng.uniform(0.2, 0.8))[:, None] * speed
        path = rng.uniform(0.03, 0.97, 2) * size[::-1] + along * [np.cos(heading), np.sin(heading)]
        axes = np.int32(rng.uniform(0.02, 0.045, 2) * size[0])
        body, spot = rng.integers(0, 256, (2, 3)).tolist()
        for frame, truth, centre in zip(frames, ids, np.int32(path.round()), strict=True):
            cv2.ellipse(frame, centre, axes, np.degrees(heading), 0, 360, body, -1)
            cv2.circle(frame, centre, axes.min() // 2, spot, -1)
            cv2.ellipse(truth, centre, axes, np.degrees(heading), 0, 360, mover, -1)
    for frame in frames:
        frame[:] = (frame + 2 * rng.standard_normal(frame.shape, np.float32)).clip(0, 255)
    return frames, ids
