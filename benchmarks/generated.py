"""Generated clips with exact ids: small movers, cells and walkers."""

from itertools import islice

import cv2
import numpy as np
from skimage import data

SCENES = (data.rocket, data.coffee, data.chelsea, data.astronaut)


def crowd(seed, n_movers=20, n_frames=60, size=(480, 854)):
    """Return (T, H, W, 3) frames and (T, H, W) ids of movers that come, go, cross and pause.

    The camera is fixed, and movers are 4% to 9% of the frame's height. This shares no picture and
    no code with the clips that the scores are trained on.
    """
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


def grow(culture, n_frames, seed):
    """Return a culture's images, true ids and parents."""
    parents = {}
    frames = islice(culture.film(seed, parents), n_frames)
    images, truth = zip(*((image, ids.astype(np.uint16)) for image, ids in frames), strict=True)
    return np.stack(images), np.stack(truth), parents


def walkers(n_walkers, n_frames, speed, seed):
    """Return figures that cross a street in perspective, behind each other and behind a pole.

    `speed` is in body widths a frame. As from a detector, the outlines jitter, and a figure that
    is mostly hidden has no mask.
    """
    rng, height, width = np.random.default_rng(seed), 240, 400
    street = cv2.GaussianBlur(rng.normal(110, 90, (height, width, 3)), None, 2)
    feet = np.sort(rng.uniform(70, height, n_walkers))
    girth = feet / 11 * rng.uniform(0.85, 1.15, n_walkers)
    pace = speed * girth * rng.choice([-1, 1], n_walkers) * rng.uniform(0.6, 1.4, n_walkers)
    x = rng.uniform(0, width, n_walkers) - pace * rng.uniform(0, n_frames, n_walkers)
    clothes = rng.uniform(20, 200, (n_walkers, 2, 1)) + rng.normal(0, 20, (n_walkers, 2, 3))
    images, truths = [], []
    for _ in range(n_frames):
        pace *= rng.lognormal(0, 0.03, n_walkers)
        x += pace
        image, truth = street.copy(), np.zeros((height, width), np.int32)
        for i, w in enumerate(girth):
            stride = 0.8 + 0.3 * np.sin(2 * x[i] / w)
            for part, (rise, across) in enumerate([(0.9, stride), (2.3, 1.0)]):
                outline = np.array([x[i], feet[i] - rise * w, across * w, 1.9 * w])
                seen = outline + rng.normal(0, 0.04 * w, 4)
                cv2.ellipse(image, (outline[:2], outline[2:], 0), clothes[i, part].tolist(), -1)
                cv2.ellipse(truth, (seen[:2], seen[2:], 0), i + 1, -1)
        image[:, 195:207], truth[:, 195:207] = 60, 0
        shown = np.bincount(truth.ravel(), minlength=n_walkers + 1) > np.append(0, 0.7 * girth**2)
        images.append((image + rng.normal(0, 3, (height, width, 1))).clip(0, 255).astype(np.uint8))
        truths.append(truth * shown[truth])
    return np.stack(images), np.stack(truths), {}


def as_detected(truth, missed, seed=0):
    """Return masks with a share of the instances missed, and new ids in every frame."""
    rng, n = np.random.default_rng(seed), int(truth.max()) + 1
    masks = np.empty_like(truth)
    for t, frame in enumerate(truth):
        kept = rng.random(n) >= missed
        masks[t] = (np.append(0, rng.permutation(n - 1) + 1) * kept)[frame]
    return masks
