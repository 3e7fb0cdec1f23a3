"""Clips with exact object masks: cut-outs that move, pause, come and go over a photograph.

The scenes are COCO's photographs, which the object network never saw. They are full of things
that stand out and keep still, so a score fitted here cannot go by looks alone.
"""

import cv2
import numpy as np

SIZES = ((160, 240), (180, 320), (240, 320), (240, 426))


def read(path):
    return cv2.cvtColor(cv2.imread(str(path)), cv2.COLOR_BGR2RGB)


class Photographs:
    """The scenes and the cut-outs of a folder with `images` and `objects`."""

    def __init__(self, root):
        self.root = root
        self.scenes = sorted((root / "images").glob("coco-*"))
        self.things = sorted((root / "images").glob("duts-*"))

    def scene(self, rng, size):
        """Return a float32 image of `size`: a photograph or, now and then, a plain backdrop."""
        if rng.random() < 0.15:
            grain = rng.normal(0, rng.choice([0, 5, 20]), (*size, 3)) + rng.uniform(30, 220, 3)
            return cv2.GaussianBlur(np.float32(grain), (0, 0), rng.uniform(0.3, 2))
        image = read(rng.choice(self.scenes))
        return np.float32(cv2.resize(image, size[::-1], interpolation=cv2.INTER_AREA))

    def cut_out(self, rng, area):
        """Return float32 RGBA of about `area` pixels: a real object, or a simple shape."""
        path = rng.choice(self.things)
        image, kind = read(path), rng.random()
        if kind < 0.55:
            mask = cv2.imread(str(self.root / "objects" / f"{path.stem}.png"), 0) > 127
        else:
            y, x = np.abs(np.mgrid[-1 : 1 : image.shape[0] * 1j, -1 : 1 : image.shape[1] * 1j])
            power = rng.choice([2, 2, 20])
            mask = y**power + x**power < 0.9**power
            if kind > 0.8:
                image = image * rng.choice([0, 0.2]) + rng.uniform(0, 230, 3)
        rgba = np.float32(np.dstack([image, mask]))
        scale = max(np.sqrt(area / max(mask.sum(), 2000)), 0.02)
        return cv2.resize(rgba, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)


def travelled(rng, n_frames, speed):
    """Return (T, 2) displacements along a curve, with a pause in a third of the cases."""
    t = np.arange(n_frames)
    heading = rng.uniform(0, 2 * np.pi) + rng.normal(0, 0.04) * t
    steps = speed * np.column_stack([np.cos(heading), np.sin(heading)])
    if rng.random() < 0.33:
        length = rng.integers(n_frames // 4, 3 * n_frames // 4)
        start = np.clip(rng.integers(-5, n_frames - length + 5), 0, n_frames - length)
        steps[start : start + length] = 0
    return steps.cumsum(axis=0) - steps[: n_frames // 2].sum(axis=0)


def make_clip(rng, photographs, n_frames, fixed, following=False):
    """Return (T, H, W, 3) frames, and (T, H, W) ids of the movers; some clips have none.

    A camera that is `following` keeps the first mover in view. It travels past near things that
    keep still, and parallax moves those faster than the scene.
    """
    size = SIZES[rng.integers(len(SIZES))]
    extent, margin = np.array(size[::-1]), 0 if fixed else 50
    scene = photographs.scene(rng, (size[0] + 2 * margin, size[1] + 2 * margin))
    camera = travelled(rng, n_frames, 0 if fixed else rng.uniform(0.3, 4) + 2 * following)
    camera += rng.normal(0, rng.choice([0, 0, 0.15]), camera.shape)
    zoom = 0 if fixed else rng.normal(0, 0.002)
    count = rng.choice([0, 1, 3, 6, 12, 20] if fixed else [0, 1, 1, 2, 3, 6])
    count = rng.choice([1, 1, 2]) if following else count
    typical = extent.prod() * rng.uniform(0.02, 0.12) / max(count, 1)
    movers = []
    for _ in range(count):
        path = travelled(rng, n_frames, np.exp(rng.uniform(np.log(0.6), np.log(6))))
        cut_out = photographs.cut_out(rng, typical * rng.uniform(0.4, 1.6))
        movers.append((cut_out, rng.uniform(0.1, 0.9, 2) * extent + path, rng.normal(0, 0.2)))
    if following:
        centre = rng.uniform(0.35, 0.65, 2) * extent
        movers[0] = movers[0][0], centre - rng.uniform(0.7, 1.2) * camera, movers[0][2]
        for _ in range(rng.integers(1, 4)):
            path = rng.uniform(0.1, 0.9, 2) * extent + rng.uniform(0.4, 2) * camera
            movers.append((photographs.cut_out(rng, typical * rng.uniform(0.4, 1.6)), path, 0))
    shade = rng.choice([0, rng.uniform(0.1, 0.4)])
    shadow = np.float32([[1, 0, 0], [0, 1, 0]])
    shadow[:, 2] = rng.normal(0, 0.35, 2) * np.sqrt(typical)
    flicker, noise = rng.choice([0, 0.01, 0.04]), rng.uniform(0, 5)
    quality = [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(50, 100))]

    frames, truth = np.empty((n_frames, *size, 3), np.uint8), np.zeros((n_frames, *size), np.uint8)
    for t in range(n_frames):
        view = cv2.getRotationMatrix2D(extent / 2 + margin, 0, np.exp(zoom * t))
        view[:, 2] += camera[t] - margin
        frame = cv2.warpAffine(scene, view, size[::-1], borderMode=cv2.BORDER_REFLECT)
        layer = np.zeros((*size, 4), np.float32)  # Its colours are multiplied by its alpha.
        for number, (cut_out, path, spin) in enumerate(movers, 1):
            turn = spin * np.hypot(*np.diff(path[: t + 1], axis=0).T).sum()
            paste(layer, truth[t], number * (number <= count), cut_out, path[t] + camera[t], turn)
        alpha = layer[..., 3]
        cast = cv2.blur(cv2.warpAffine(alpha, shadow, size[::-1]), (5, 5))
        frame = frame * ((1 - shade * cast) * (1 - alpha))[..., None] + layer[..., :3]
        frame *= 1 + flicker * np.sin(0.7 * t)
        frame += noise * rng.standard_normal((*size, 1), np.float32)
        encoded = cv2.imencode(".jpg", np.uint8(frame.clip(0, 255)), quality)[1]
        frames[t] = cv2.imdecode(encoded, cv2.IMREAD_COLOR)
    return frames, truth


def paste(layer, truth, number, cut_out, centre, degrees):
    """Draw a cut-out over `layer`, and its `number` into `truth`."""
    own_centre = np.array(cut_out.shape[1::-1]) / 2
    reach = np.hypot(*own_centre)
    low, high = (np.int32(centre + s * reach).clip(0, layer.shape[1::-1]) for s in (-1, 1))
    if (high > low).all():
        pose = cv2.getRotationMatrix2D(own_centre, degrees, 1)
        pose[:, 2] += centre - own_centre - low
        drawn = cv2.warpAffine(cut_out, pose, high - low)
        alpha, window = drawn[..., 3:].copy(), np.s_[low[1] : high[1], low[0] : high[0]]
        drawn[..., 3] = 1
        layer[window] += alpha * (drawn - layer[window])
        truth[window][alpha[..., 0] > 0.5] = number
