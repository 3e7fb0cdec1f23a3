"""Distil DINOv2 into the semantic network, which also learns where objects are."""

import itertools
import pickle

import cv2
import numpy as np
import torch
from fitting import export, fit_network
from network import to_tensor
from photographs import photograph_names, read_object, read_photograph, teaches_objects
from samples import degrade
from semantic_network import N_TAUGHT, STRIDE, Deployed, SemanticNet
from teacher import patch_features, principal_axes
from torch.nn import functional as F

STEPS, BATCH = 4000, 16
CROPS = ((160, 192), (160, 224), (192, 192), (128, 224))
SCALES = (0.4, 0.95)  # Things in video are mostly smaller than in photographs.
N_FOR_AXES = 400  # photographs


def taught_features(images, cache):
    """Return the teacher's leading components for each image, which `cache` keeps."""
    if not cache.exists():
        order = np.random.default_rng(0).permutation(len(images))
        grids = patch_features((images[i] for i in order), torch.bfloat16)
        first = list(itertools.islice(grids, N_FOR_AXES))
        mean, axes = principal_axes(first, N_TAUGHT)
        reduced = [np.float16((grid - mean) @ axes) for grid in itertools.chain(first, grids)]
        cache.with_suffix(".part").write_bytes(pickle.dumps([reduced[i] for i in order.argsort()]))
        cache.with_suffix(".part").replace(cache)
    return pickle.loads(cache.read_bytes())


def random_view(image, mask, grid, shape, rng):
    """Return a turned, scaled and degraded crop, with its mask and the teacher's features."""
    height, width = shape
    scale = np.exp(rng.uniform(*np.log(SCALES)))
    centre = np.array(image.shape[1::-1]) * rng.uniform(0.3, 0.7, 2)
    warp = cv2.getRotationMatrix2D(centre, rng.normal(0, 5), scale)
    warp[:, 2] += np.array([width, height]) / 2 - centre
    if rng.random() < 0.5:
        warp[0] = [0, 0, width - 1] - warp[0]
    smooth = cv2.GaussianBlur(image, (3, 3), 0.35 / scale)  # Shrinking must not alias.
    view, inside = (
        cv2.warpAffine(each, warp, (width, height), borderMode=cv2.BORDER_REFLECT)
        for each in (smooth, mask)
    )
    # Where the centre of each output cell lies in the photograph, from -1 to 1.
    cells = np.dstack(np.meshgrid(np.arange(width // STRIDE), np.arange(height // STRIDE)))
    source = cv2.transform(np.float32((cells + 0.5) * STRIDE), cv2.invertAffineTransform(warp))
    where = torch.from_numpy(np.float32(2 * source / image.shape[1::-1] - 1))
    features = torch.from_numpy(grid).float().permute(2, 0, 1)
    taught = F.grid_sample(features[None], where[None], "bilinear", "reflection", False)[0]
    return degrade(view, rng), inside, taught


def object_loss(logits, masks):
    """Cross-entropy, plus a soft IoU that makes small objects count; one value per image."""
    target, chance = F.adaptive_avg_pool2d(masks, logits.shape[2:]), logits.sigmoid()
    shared = (chance * target).sum((1, 2, 3))
    union = (chance + target).sum((1, 2, 3)) - shared
    entropy = F.binary_cross_entropy_with_logits(logits, target, reduction="none")
    return entropy.mean((1, 2, 3)) + 0.5 * (1 - (shared + 1) / (union + 1))


def train_semantics(data, work, models, budget=1.0):
    """Write ``semantics.onnx`` to `models`."""
    photos = data / "photos"
    names = photograph_names(photos, budget)
    images = [read_photograph(photos, name) for name in names]
    grids = taught_features(images, work / "teacher.pickle")
    has_mask = np.array([teaches_objects(name) for name in names])
    masks = [
        np.uint8(read_object(photos, name, image.shape[:2])) * 255 if known else 0 * image[..., 0]
        for name, image, known in zip(names, images, has_mask, strict=True)
    ]
    torch.manual_seed(0)
    net = SemanticNet()

    def batch(step):
        rng = np.random.default_rng([1, step])
        chosen, shape = rng.integers(len(names), size=BATCH), CROPS[rng.integers(len(CROPS))]
        views = [random_view(images[i], masks[i], grids[i], shape, rng) for i in chosen]
        crops, inside, taught = zip(*views, strict=True)
        inside = torch.from_numpy(np.stack(inside))[:, None] / 255
        return to_tensor(crops), inside, torch.stack(taught), torch.from_numpy(has_mask[chosen])

    def loss_at(step):
        crops, inside, taught, known = batch(step)
        with torch.autocast("cpu", torch.bfloat16):
            features, logits = net(crops)
        imitation = 1 - F.cosine_similarity(features.float(), taught).mean()
        return imitation + 0.4 * (object_loss(logits.float(), inside) * known).mean()

    steps = max(round(STEPS * budget), 2)
    fit_network(net, loss_at, steps, (8e-4, 4e-3), work / "semantics.pt")
    examples = [batch(steps + extra)[0] for extra in range(1, max(round(20 * budget), 2))]
    deployed = Deployed(net, examples)
    export(deployed, examples[0][:1], ("semantic", "object"), models / "semantics.onnx", half=True)
