"""Clips with exact object masks: cut-outs that move, pause, come and go over a photograph.

The scenes are COCO's photographs, and the cut-outs are those whose masks the semantic network never
saw. Scenes are full of things that stand out and keep still, so no score can go by looks alone.
"""

from dataclasses import dataclass

import cv2
import numpy as np
from photographs import teaches_objects

SIZES = ((96, 128), (160, 240), (180, 320), (240, 320), (240, 426), (240, 426))


def read(path):
    return cv2.cvtColor(cv2.imread(str(path)), cv2.COLOR_BGR2RGB)


class Photographs:
    """The scenes and the cut-outs of a folder with `images` and `objects`."""

    def __init__(self, root):
        self.root = root
        self.scenes = sorted((root / "images").glob("coco-*"))
        self.things = [
            p for p in sorted((root / "images").glob("duts-*")) if not teaches_objects(p.stem)
        ]

    def scene(self, rng, size):
        """Return a float32 image of `size`: a photograph or, now and then, a plain backdrop."""
        if rng.random() < 0.2:
            grain = rng.normal(0, rng.choice([0, 5, 20, 40]), (*size, 3)) + rng.uniform(
                30, 220, rng.choice([1, 3])
            )
            return cv2.GaussianBlur(np.float32(grain), (0, 0), rng.uniform(0.3, 2))
        image = read(rng.choice(self.scenes))
        return np.float32(cv2.resize(image, size[::-1], interpolation=cv2.INTER_AREA))

    def cut_out(self, rng, area, real=0.55):
        """Return float32 RGBA of about `area` pixels: a real object, or a simple shape."""
        path = rng.choice(self.things)
        image, kind = read(path), rng.random()
        if kind < real:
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


@dataclass
class Actor:
    """A cut-out, its (T, 2) centres in the scene, and its (T,) angles and scales."""

    cut_out: np.ndarray
    path: np.ndarray
    degrees: np.ndarray
    scale: np.ndarray
    moves: bool


def cast(rng, photographs, kind, extent, camera):
    """Return the actors of a clip, from back to front."""
    n_frames, actors = len(camera), []
    counts = {
        "fixed": [0, 1, 2, 3, 6, 12, 20],
        "drifting": [0, 1, 1, 2, 3, 6],
        "following": [1, 1, 2],
    }
    count = rng.choice((counts | {"arriving": [1, 2, 3], "swarming": [60, 150, 300]})[kind])
    share = rng.uniform(*{"arriving": (0.1, 0.4), "swarming": (0.06, 0.2)}.get(kind, (0.015, 0.12)))
    typical = extent.prod() * share / max(count, 1)

    def add(path, moves=True, real=0.55, area=typical, scale=1):
        turn = rng.normal(0, 0.2) * moves * np.hypot(*np.diff(path, axis=0, prepend=path[:1]).T)
        cut_out = photographs.cut_out(rng, area * rng.uniform(0.5, 1.5), real)
        actors.append(Actor(cut_out, path, turn.cumsum(), scale * np.ones(n_frames), moves))

    # How much of their way the arriving things have left, in each frame.
    left = (1 - np.arange(n_frames) / (n_frames * rng.uniform(0.2, 0.5))).clip(0) ** 1.5
    left = left[:: rng.choice([1, 1, -1])]
    for i in range(count):
        if kind == "arriving":
            stand = [(i + 0.5) / count * 0.7 + 0.15, rng.uniform(0.55, 0.8)] * extent
            sway = rng.normal(0, rng.choice([0, 0.08]), (n_frames, 2)).cumsum(axis=0)
            path = stand + sway + left[:, None] * rng.normal(0, 0.06, 2) * extent
            add(path, real=1, scale=1 - rng.uniform(0.1, 0.3) * left)
        elif kind == "following" and not i:
            add(rng.uniform(0.35, 0.65, 2) * extent - rng.uniform(0.7, 1.2) * camera, real=0.9)
        else:
            path = travelled(rng, n_frames, np.exp(rng.uniform(np.log(0.6), np.log(7))))
            add(
                rng.uniform(0.05, 0.95, 2) * extent + path, real=0.1 if kind == "swarming" else 0.55
            )
    # Still things hide the movers, or are hidden by them. Parallax moves the near ones.
    for _ in range(rng.integers(1, 4) if kind == "following" else rng.integers(3)):
        met = (
            actors[rng.integers(len(actors))].path[rng.integers(n_frames)] if actors else extent / 2
        )
        parallax = rng.uniform(0.4, 2) * camera * (kind == "following")
        aside = rng.normal(0, 0.25 if kind in ("following", "arriving") else 0.02, 2) * extent
        add(met + aside + parallax, moves=False, area=min(typical, extent.prod() / 25))
        if kind != "following" and rng.random() < 0.6:
            actors.insert(0, actors.pop())
    return actors, np.sqrt(typical)


def make_clip(rng, photographs, n_frames, kind):
    """Return (T, H, W, 3) frames, and (T, H, W) ids: above 0 for movers, below for the still.

    `kind` is a "fixed" or a "drifting" camera, one "following" a mover past near things, large
    things "arriving" and stopping, or hundreds of small ones "swarming".
    """
    size, fixed = SIZES[rng.integers(len(SIZES))], kind not in ("drifting", "following")
    size = SIZES[-1] if kind == "swarming" else size
    extent, margin = np.array(size[::-1]), 0 if fixed else 50
    scene = photographs.scene(rng, (size[0] + 2 * margin, size[1] + 2 * margin))
    camera = travelled(
        rng, n_frames, 0 if fixed else rng.uniform(0.3, 4) + 2 * (kind == "following")
    )
    actors, typical_side = cast(rng, photographs, kind, extent, camera)
    camera += rng.normal(0, rng.choice([0, 0, 0, 0.15, 1.2]), camera.shape)
    zoom = 0 if fixed else rng.normal(0, 0.002)
    shade, softness = rng.choice([0, *rng.uniform(0.1, 0.55, 2)]), rng.choice([5, 5, 21, 61])
    shadow = np.float32([[1, 0, 0], [0, 1, 0]])
    shadow[:, 2] = rng.normal(0, 0.35, 2) * min(typical_side, 60)
    flicker, noise = rng.choice([0, 0.01, 0.04, 0.15]), rng.uniform(0, 5)
    exposure = 1 + flicker * np.sin(rng.uniform(0.1, 0.7) * np.arange(n_frames))
    haze, curve = rng.choice([1, 1, rng.uniform(0.35, 0.8)]), rng.uniform(-2, 2)
    quality = [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(50, 100))]

    frames, truth = np.empty((n_frames, *size, 3), np.uint8), np.zeros((n_frames, *size), np.int16)
    for t in range(n_frames):
        view = cv2.getRotationMatrix2D(extent / 2 + margin, 0, np.exp(zoom * t))
        view[:, 2] += camera[t] - margin
        frame = cv2.warpAffine(scene, view, size[::-1], borderMode=cv2.BORDER_REFLECT)
        layer = np.zeros((*size, 4), np.float32)  # Its colours are multiplied by its alpha.
        for number, actor in enumerate(actors, 1):
            paste(layer, truth[t], number if actor.moves else -number, actor, t, camera[t])
        alpha = layer[..., 3]
        shaded = cv2.blur(cv2.warpAffine(alpha, shadow, size[::-1]), (softness, softness))
        frame = frame * ((1 - shade * shaded) * (1 - alpha))[..., None] + layer[..., :3]
        # A camera's curve makes a change of exposure more than one gain.
        frame = (haze * frame + (1 - haze) * 90) * exposure[t] + 40 * curve * (exposure[t] - 1)
        frame += noise * rng.standard_normal((*size, 1), np.float32)
        encoded = cv2.imencode(".jpg", np.uint8(frame.clip(0, 255)), quality)[1]
        frames[t] = cv2.imdecode(encoded, cv2.IMREAD_COLOR)
    return frames, truth


def paste(layer, truth, number, actor, t, camera):
    """Draw an actor as in frame `t` over `layer`, and its `number` into `truth`."""
    cut_out, centre = actor.cut_out, actor.path[t] + camera
    own_centre = np.array(cut_out.shape[1::-1]) / 2
    reach = np.hypot(*own_centre)
    low, high = (np.int32(centre + s * reach).clip(0, layer.shape[1::-1]) for s in (-1, 1))
    if (high > low).all():
        pose = cv2.getRotationMatrix2D(own_centre, actor.degrees[t], actor.scale[t])
        pose[:, 2] += centre - own_centre - low
        drawn = cv2.warpAffine(cut_out, pose, high - low)
        alpha, window = drawn[..., 3:].copy(), np.s_[low[1] : high[1], low[0] : high[0]]
        drawn[..., 3] = 1
        layer[window] += alpha * (drawn - layer[window])
        truth[window][alpha[..., 0] > 0.5] = number
