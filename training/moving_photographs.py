"""Clips with exact truth, made by setting photographs and their regions in motion."""

from dataclasses import dataclass

import cv2
import numpy as np

SIZES = ((160, 240), (160, 240), (200, 300), (240, 360))
FIRST_COPY = 1001  # The id of the first region that is pasted in.


@dataclass(frozen=True, eq=False)
class Scene:
    """An (H, W, 3) photograph, and (H, W, K) ids in K truths; 0 is unknown."""

    image: np.ndarray
    truths: np.ndarray

    def scaled(self, factor):
        image = cv2.resize(self.image, None, fx=factor, fy=factor, interpolation=cv2.INTER_AREA)
        ids = cv2.resize(
            np.float32(self.truths), image.shape[1::-1], None, 0, 0, cv2.INTER_NEAREST_EXACT
        )
        return Scene(image, np.atleast_3d(ids))

    def pick_region(self, rng):
        """Return the mask of a region of middling size that avoids the image's edge, or None."""
        ids = self.truths[..., -1].astype(int).clip(0)
        share = np.bincount(ids.ravel()) / ids.size
        share[np.concatenate([[0], ids[0], ids[:, 0], ids[:, -1]])] = 0
        choices = np.flatnonzero((share > 0.004) & (share < 0.3))
        if not len(choices):
            return None
        odds = np.sqrt(share[choices])
        return np.float32(ids == rng.choice(choices, p=odds / odds.sum()))


def plain(rng, image):
    """Return a nearly even surface, as of a wall, a road or a drawing, with traces of `image`."""
    traces = cv2.GaussianBlur(np.float32(image), (0, 0), 12) - image.mean(axis=(0, 1))
    grain = cv2.GaussianBlur(rng.normal(0, 1, image.shape[:2]), (0, 0), rng.uniform(0.5, 2))
    color = rng.uniform(30, 220) + rng.normal(0, rng.choice([5, 50]), 3)
    surface = color + rng.uniform(0, 0.3) * traces + rng.choice([0, 8, 25]) * grain[..., None]
    return np.uint8(surface.clip(0, 255))


def poses(rng, n_frames, pivot, target, speed):
    """Return (T, 2, 3) smooth affine maps that put `pivot` near `target` halfway through."""
    t = np.arange(n_frames)[:, None] - (n_frames - 1) / 2
    wobble = np.sin(t * rng.uniform(0.1, 0.6)) * rng.normal(0, speed, 2)
    shifts = t * rng.normal(0, speed, 2) + wobble
    turn, growth = rng.normal(0, 0.15 * speed), rng.normal(0, 0.002 * speed)
    maps = [cv2.getRotationMatrix2D(pivot, turn * step, np.exp(growth * step)) for step in t[:, 0]]
    maps = np.array(maps)
    maps[:, :, 2] += np.subtract(target, pivot) + shifts
    return maps


def ripple(rng, amplitude, size):
    """Return a function from time to a smooth (H, W, 2) deformation."""
    grid = (2, *rng.integers(3, 9, 2), 2)
    a, b = (
        cv2.resize(field, size[::-1], interpolation=cv2.INTER_CUBIC)
        for field in rng.normal(0, amplitude, grid).astype(np.float32)
    )
    rate = rng.uniform(0.15, 0.5)
    return lambda t: a * float(np.sin(rate * t)) + b * float(np.cos(rate * t))


def make_layers(rng, scene, others, n_frames, size):
    """Return (scene, mask, poses, ripple) for the backdrop, and for each region in front of it.

    Some of the scene's own regions move where they stand. Copies of them, which look alike but
    are other things, and regions of `others` cross in front.
    """
    centre, middle = np.divide(scene.image.shape[1::-1], 2), np.divide(size[::-1], 2)
    pan = rng.choice([0.02, 0.02, 0.5, 1.5, 3.0])
    camera = poses(rng, n_frames, centre, middle, pan * min(16 / n_frames, 1))
    backdrop, in_front = Scene(scene.image.copy(), scene.truths.copy()), []
    if bare := rng.random() < 0.1:
        backdrop = Scene(plain(rng, scene.image), np.ones_like(scene.truths))
    for number in range(rng.integers(0, 6) + bare):
        kind = rng.choice(["in place", "copy", "visitor"], p=[0.5, 0.25, 0.25])
        kind = "visitor" if bare else kind
        source = backdrop if kind == "in place" else scene
        if kind == "visitor":
            source = others[rng.integers(len(others))].scaled(rng.uniform(0.25, 0.6))
            if rng.random() < 0.3:
                source = Scene(plain(rng, source.image), source.truths)
        if (mask := source.pick_region(rng)) is None:
            continue
        pivot = np.argwhere(mask).mean(axis=0)[::-1]
        if kind == "in place":
            own = poses(
                rng, n_frames, pivot, pivot, rng.choice([0.3, 0.8, 1.5]) * min(12 / n_frames, 1)
            )
            path = camera[:, :, :2] @ own
            path[:, :, 2] += camera[:, :, 2]
            source, hole = scene, cv2.dilate(np.uint8(mask), None)
            backdrop.image[:] = cv2.inpaint(backdrop.image, hole, 1, cv2.INPAINT_NS)
            backdrop.truths[mask > 0] = 0  # What it uncovers is made up, so it is not judged.
        else:
            place = rng.uniform(0.1, 0.9, 2) * size[::-1]
            path = poses(rng, n_frames, pivot, place, rng.choice([0.3, 1.0, 2.0, 3.5]))
            ids = np.full((*mask.shape, scene.truths.shape[2]), FIRST_COPY + number, np.float32)
            source = Scene(source.image, ids)
        in_front.append((source, mask, path, ripple(rng, rng.choice([0.5, 1.5, 3.0]), size)))
    return [(backdrop, None, camera, ripple(rng, rng.choice([0.0, 0.5, 1.5]), size)), *in_front]


def make_clip(rng, scene, others, n_frames):
    """Return (T, H, W, 3) frames of `scene` under a moving camera, and (K, T, H, W) truths."""
    size = SIZES[rng.integers(len(SIZES))]
    if scene.image.shape[0] > scene.image.shape[1]:
        size = size[::-1]
    scene = scene.scaled(np.divide(size, scene.image.shape[:2]).max() * rng.uniform(1.0, 1.2))
    grid = np.dstack(np.meshgrid(np.arange(size[1]), np.arange(size[0]))).astype(np.float32)
    frames = np.zeros((n_frames, *size, 3), np.float32)
    truth = np.zeros((n_frames, *size, scene.truths.shape[2]), np.int32)
    for layer, mask, path, bend in make_layers(rng, scene, others, n_frames, size):
        for t, frame in enumerate(frames):
            source = cv2.transform(grid + bend(t), cv2.invertAffineTransform(path[t]))
            colors = cv2.remap(
                layer.image, source, None, cv2.INTER_LINEAR, None, cv2.BORDER_REFLECT
            )
            ids = cv2.remap(layer.truths, source, None, cv2.INTER_NEAREST, None, cv2.BORDER_REFLECT)
            if mask is None:
                frame[:], truth[t] = colors, np.atleast_3d(ids)
                continue
            alpha = cv2.remap(mask, source, None, cv2.INTER_LINEAR)
            seen, covered = np.nonzero(alpha), np.nonzero(alpha > 0.5)
            frame[seen] += alpha[seen][:, None] * (colors[seen] - frame[seen])
            truth[t][covered] = np.atleast_3d(ids)[covered]
    # The exposure drifts, as a camera's does when something bright goes by.
    drift = np.sin(np.arange(n_frames) * rng.uniform(0.03, 0.15)) * rng.choice([0, 0, 0.1, 0.4])
    frames *= np.float32(np.exp(drift * rng.choice([-1, 1])))[:, None, None, None]
    frames += rng.standard_normal(frames.shape, np.float32) * rng.uniform(0.5, 3)
    return frames.clip(0, 255).astype(np.uint8), np.moveaxis(truth, 3, 0)
