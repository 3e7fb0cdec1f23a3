"""Training crops from BSDS500, degraded the way that video frames are."""

import cv2
import numpy as np
import torch
from network import EMBEDDING_SIZE, to_tensor
from scipy.io import loadmat
from teacher import patch_features, principal_axes

SCALES = (0.42, 0.5, 0.6, 0.72, 0.85, 1.0, 1.0, 1.2)
CROP = 128


def consensus(segmentations, size):
    """Return the share of annotators who put a border beside each pixel, at `size`."""
    total = np.zeros(size[::-1], np.float32)
    cross = cv2.getStructuringElement(cv2.MORPH_CROSS, (3, 3))
    for labels in segmentations:
        labels = cv2.resize(labels, size, interpolation=cv2.INTER_NEAREST_EXACT)
        total += cv2.morphologyEx(labels, cv2.MORPH_GRADIENT, cross) > 0
    return total / len(segmentations)


def teacher_embeddings(images):
    """Return the leading principal components of the teacher's patch features, per image."""
    grids = list(patch_features(images))
    mean, axes = principal_axes(grids, EMBEDDING_SIZE)
    return [(grid - mean) @ axes for grid in grids]


def load(root, share=1.0):
    """Return (image, contour target, embedding target) for each training image and scale."""
    paths = sorted((root / "images" / "train").glob("*.jpg"))[:: round(1 / share)]
    images = [cv2.cvtColor(cv2.imread(str(path)), cv2.COLOR_BGR2RGB) for path in paths]
    samples = []
    for path, image, grid in zip(paths, images, teacher_embeddings(images), strict=True):
        truth = loadmat(root / "groundTruth" / "train" / f"{path.stem}.mat")["groundTruth"][0]
        segmentations = [entry["Segmentation"][0, 0] for entry in truth]
        for scale in SCALES:
            size = (round(image.shape[1] * scale), round(image.shape[0] * scale))
            small = cv2.resize(image, size, interpolation=cv2.INTER_AREA)
            samples.append((small, consensus(segmentations, size), grid))
    return samples


def degrade(image, rng):
    """Change colour and exposure, then add what cameras and codecs do."""
    x = image.astype(np.float32)
    grey = cv2.cvtColor(x, cv2.COLOR_RGB2GRAY)[..., None]
    x = grey + (x - grey) * (0.0 if rng.random() < 0.08 else rng.uniform(0.6, 1.4))
    gain = (rng.uniform(0.6, 1.25) * rng.uniform(0.92, 1.08, 3)).astype(np.float32)
    x = (x - 114) * gain + 114 + rng.uniform(-25, 25)
    if rng.random() < 0.2:
        x = cv2.GaussianBlur(x, (0, 0), rng.uniform(0.3, 1.5), sigmaY=rng.uniform(0.3, 1.0))
    if rng.random() < 0.2:
        x += rng.standard_normal(x.shape, np.float32) * rng.uniform(1, 7)
    image = x.clip(0, 255).astype(np.uint8)
    if rng.random() < 0.2:
        quality = [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(25, 85))]
        image = cv2.imdecode(cv2.imencode(".jpg", image, quality)[1], cv2.IMREAD_COLOR)
    return image


def crop(sample, rng):
    image, target, grid = sample
    height, width = target.shape
    # Clipping a wider range shows the margins as often as the middle.
    y, x = (np.clip(rng.integers(-24, s - CROP + 24), 0, s - CROP) for s in (height, width))
    centres = np.arange(4, CROP, 8, dtype=np.float32)
    columns, rows = np.meshgrid(
        np.float32((x + centres) * grid.shape[1] / width - 0.5),
        np.float32((y + centres) * grid.shape[0] / height - 0.5),
    )
    embedding = cv2.remap(grid, columns, rows, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
    window = np.s_[y : y + CROP, x : x + CROP]
    parts = [degrade(image[window], rng), target[window], embedding]
    if rng.random() < 0.5:
        parts = [part[:, ::-1] for part in parts]
    if rng.random() < 0.35:
        turns = rng.integers(1, 4)
        parts = [np.rot90(part, turns) for part in parts]
    return parts


def batch(samples, size, rng):
    """Return images, contour targets and embedding targets as (N, C, H, W) tensors."""
    chosen = rng.integers(len(samples), size=size)
    images, targets, embeddings = zip(*(crop(samples[i], rng) for i in chosen), strict=True)
    return (
        to_tensor(images),
        torch.from_numpy(np.stack(targets))[:, None],
        torch.from_numpy(np.stack(embeddings)).permute(0, 3, 1, 2),
    )
