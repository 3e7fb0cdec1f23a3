"""Training the close-up network: the object network, told by a rough mask which object is meant."""

import cv2
import numpy as np
import torch
from object_network import GuidedNet
from samples import degrade, to_tensor
from train_objectness import BATCH, load, train

SHAPES = ((128, 160), (160, 128), (128, 160))
REAL_SHARE = 0.4


def frames_with_guides(clip, chance):
    """Yield (H, W, 5) uint8 frames: RGB, the truth, and the first step's `chance`."""
    pixels, levels = clip.graph.pixels, np.uint8(255 * chance)
    for t in range(0, len(pixels), 2):
        if np.count_nonzero(clip.truth[t]) > 50:
            truth = np.uint8(clip.truth[t] > 0) * 255
            yield np.dstack([pixels.rgb(t), truth, levels[pixels.node_map[t]]])


def smooth_noise(rng, shape):
    grid = rng.standard_normal(rng.integers(3, 12, 2), np.float32)
    return cv2.resize(grid, shape[::-1], interpolation=cv2.INTER_CUBIC)


def rough(mask, rng):
    """Spoil a float mask as the flow, a score or a box would: bent, with parts lost and gained."""
    y, x = np.indices(mask.shape, np.float32)
    if rng.random() < 0.1:
        left, top, width, height = cv2.boundingRect(np.uint8(mask > 0.5))
        across, down = 2 * (x - left) / (width + 1) - 1, 2 * (y - top) / (height + 1) - 1
        return (1.2 - across**2 - down**2).clip(0, 1)
    bend = rng.uniform(0.5, 5)
    bent = cv2.remap(mask, *(p + bend * smooth_noise(rng, mask.shape) for p in (x, y)), 1)
    near, far = (cv2.blur(bent, (size, size)) for size in (int(rng.integers(2, 14)), 41))
    odds = 4 * near + 2 * far - 2.5 + rng.uniform(0.3, 1.6) * smooth_noise(rng, mask.shape)
    return 1 / (1 + np.exp(-rng.uniform(1, 3) * (odds + rng.normal(0, 0.4))))


def crop(picture, shape, rng):
    """Frame the object about as `Scene.close_up` does; return the view, its guide and its mask."""
    m = cv2.moments(np.ascontiguousarray(picture[..., 3]))
    mass = max(m["m00"], 1)
    centre, deviation = (
        np.array([m["m10"], m["m01"]]) / mass,
        np.sqrt(np.array([m["mu20"], m["mu02"]]) / mass) + 1,
    )
    reach = 3.2 * np.maximum(deviation, 0.6 * deviation.max()) * np.exp(rng.normal(0.05, 0.22)) + 4
    centre = centre + rng.normal(0, 0.35, 2) * deviation
    last = np.array(picture.shape[1::-1]) - 1
    (left, top), (right, bottom) = (np.int32(centre + s * reach).clip(0, last) for s in (-1, 1))
    view = picture[top : bottom + 1, left : right + 1, :][:, :: rng.choice([-1, 1])]
    rgb, masks = (cv2.resize(part, shape[::-1]) for part in (view[..., :3], view[..., 3:]))
    masks = np.float32(masks).reshape(*shape, -1) / 255
    measured = masks.shape[2] > 1 and rng.random() < 0.6
    return (
        degrade(rgb, rng),
        masks[..., 1] if measured else rough(masks[..., 0], rng),
        masks[..., 0],
    )


def train_close_ups(frames, photos_folder, checkpoint, output, steps=1000):
    """Go on from the object network's `checkpoint`, on `frames_with_guides` and on photographs."""
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    photos, rng = load(photos_folder, every=2), np.random.default_rng(0)

    def batch():
        shape = SHAPES[rng.integers(len(SHAPES))]
        sets = (frames if rng.random() < REAL_SHARE else photos for _ in range(BATCH))
        views = (crop(each[rng.integers(len(each))], shape, rng) for each in sets)
        images, *planes = zip(*views, strict=True)
        guides, masks = (torch.from_numpy(np.float32(each))[:, None] for each in planes)
        inputs = torch.cat([to_tensor(images), guides], 1)
        return inputs.contiguous(memory_format=torch.channels_last), masks

    train(GuidedNet(torch.load(checkpoint)), batch, steps, output)
