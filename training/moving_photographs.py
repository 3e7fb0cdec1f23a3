"""Clips with exact truth, made by setting photographs and their regions in motion."""

import cv2
import numpy as np

import vidgraph as vg

HEIGHT, WIDTH = 160, 240
FIRST_OBJECT = 1001


def load_photographs(bsds):
    """Return (image, segmentations) of the validation set.

    The contour network never saw these, so it errs on them as it will in use.
    """
    return [
        (clip.video[0], [truth[0].astype(np.uint16) for truth in clip.truths])
        for clip in vg.read_dataset("bsds500", bsds, split="val")
    ]


def load_regions(photos, name):
    """Return a photograph's model-labelled partitions into parts and into wholes; 0 is unknown."""
    return np.hsplit(cv2.imread(str(photos / "regions" / f"{name}.png"), 0).astype(np.uint16), 2)


def poses(rng, n_frames, pivot, target, scale, speed):
    """Return (T, 2, 3) smooth affine maps that start by putting `pivot` at `target`."""
    t = np.arange(n_frames)[:, None]
    wobble = np.sin(t * rng.uniform(0.1, 0.6) + rng.uniform(0, 6.3, 2)) * rng.normal(0, speed, 2)
    shifts = (t - n_frames / 2) * rng.normal(0, speed, 2) + wobble
    turn, growth = rng.normal(0, 0.15 * speed), rng.normal(0, 0.002 * speed)
    maps = []
    for step, shift in zip(t[:, 0] - n_frames / 2, shifts, strict=True):
        pose = cv2.getRotationMatrix2D(pivot, turn * step, scale * np.exp(growth * step))
        pose[:, 2] += np.subtract(target, pivot) + shift
        maps.append(pose)
    return maps


def ripple(rng, amplitude):
    """Return a function from time to a smooth (H, W, 2) deformation."""
    grid = (2, *rng.integers(3, 9, 2), 2)
    a, b = (
        cv2.resize(field, (WIDTH, HEIGHT), interpolation=cv2.INTER_CUBIC)
        for field in rng.normal(0, amplitude, grid).astype(np.float32)
    )
    rate = rng.uniform(0.15, 0.5)
    return lambda t: a * float(np.sin(rate * t)) + b * float(np.cos(rate * t))


def render(array, pose, bend, how, border):
    grid = np.dstack(np.meshgrid(np.arange(WIDTH), np.arange(HEIGHT))).astype(np.float32)
    source = cv2.transform(grid + bend, cv2.invertAffineTransform(pose))
    return cv2.remap(array, source, None, how, borderMode=border)


def shrink(photo, scale):
    image, truths = photo
    image = cv2.resize(image, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    size = image.shape[1::-1]
    return image, [cv2.resize(t, size, interpolation=cv2.INTER_NEAREST_EXACT) for t in truths]


def pick_object(rng, truth):
    """Return the mask of a region of middling size that avoids the image's edge, or None."""
    share = np.bincount(truth.ravel()) / truth.size
    share[np.concatenate([[0], truth[0], truth[:, 0], truth[:, -1]])] = 0
    choices = np.flatnonzero((share > 0.004) & (share < 0.25))
    return (truth == rng.choice(choices)).astype(np.float32) if len(choices) else None


def make_clip(rng, photos, index, n_frames, n_annotators=3):
    """Return (T, H, W, 3) frames and (n_annotators, T, H, W) truth.

    Photograph `index` is the scene, under a moving camera. Some of its regions move by
    themselves, and regions of other photographs cross in front.
    """
    scale = rng.uniform(0.55, 0.8) if photos[index][0].shape[1] > 400 else rng.uniform(0.78, 0.95)
    image, truths = shrink(photos[index], scale)
    labels = np.dstack([truths[i] for i in rng.choice(len(truths), n_annotators)]).astype(
        np.float32
    )
    centre, middle = (image.shape[1] / 2, image.shape[0] / 2), (WIDTH / 2, HEIGHT / 2)
    camera = poses(rng, n_frames, centre, middle, 1.0, rng.choice([0.02, 0.5, 1.5, 3.0]))
    layers = [(image, labels, None, camera, ripple(rng, rng.choice([0.0, 0.5, 1.5])))]
    for number in range(1, rng.integers(2, 7)):
        own = rng.random() < 0.35
        other, regions = (
            (image, truths)
            if own
            else shrink(photos[rng.integers(len(photos))], rng.uniform(0.3, 0.6))
        )
        mask = pick_object(rng, regions[rng.integers(len(regions))])
        if mask is None:
            continue
        pivot = tuple(np.argwhere(mask).mean(axis=0)[::-1])
        place = rng.uniform(0.1, 0.9, 2) * (WIDTH, HEIGHT)
        path = poses(rng, n_frames, pivot, place, 1.0, rng.choice([0.3, 1.0, 2.0, 3.5]))
        ids = np.full((*mask.shape, n_annotators), FIRST_OBJECT - 1 + number, np.float32)
        layers.append((other, ids, mask, path, ripple(rng, rng.choice([0.5, 2.0, 4.0]))))

    frames = np.zeros((n_frames, HEIGHT, WIDTH, 3), np.float32)
    truth = np.zeros((n_frames, HEIGHT, WIDTH, n_annotators), np.int32)
    for t in range(n_frames):
        for colors, ids, mask, path, bend in layers:
            at = path[t], bend(t)
            alpha = np.ones((HEIGHT, WIDTH, 1), np.float32)
            if mask is not None:
                alpha = render(mask, *at, cv2.INTER_LINEAR, cv2.BORDER_CONSTANT)[..., None]
            frames[t] += alpha * (
                render(colors, *at, cv2.INTER_LINEAR, cv2.BORDER_REFLECT) - frames[t]
            )
            shown = render(ids, *at, cv2.INTER_NEAREST, cv2.BORDER_REFLECT)
            np.copyto(truth[t], shown, where=alpha > 0.5, casting="unsafe")
    frames += rng.standard_normal(frames.shape, np.float32) * rng.uniform(0.5, 3)
    return frames.clip(0, 255).astype(np.uint8), np.moveaxis(truth, 3, 0)
