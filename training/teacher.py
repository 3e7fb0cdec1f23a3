"""DINOv2, the teacher whose patch features both networks learn to imitate."""

import cv2
import numpy as np
import torch
from network import to_tensor

TEACHER = "facebook/dinov2-small"
PATCH = 14  # pixels
PIXELS_PER_PATCH = 18  # Images are shrunk a little, so that a patch covers so many a side.


@torch.no_grad()
def patch_features(images, dtype=torch.float32):
    """Yield each image's (rows, columns, 384) features."""
    from transformers import AutoModel

    teacher = AutoModel.from_pretrained(TEACHER).eval().to(dtype)
    for image in images:
        rows, columns = (round(side / PIXELS_PER_PATCH) for side in image.shape[:2])
        resized = cv2.resize(image, (columns * PATCH, rows * PATCH), interpolation=cv2.INTER_AREA)
        tokens = teacher(to_tensor([resized]).to(dtype)).last_hidden_state[0, 1:]
        yield tokens.reshape(rows, columns, -1).float().numpy()


def principal_axes(grids, n_axes):
    """Return the mean feature, and the axes along which features vary most within an image.

    Those directions separate an image's regions; the others only name the scene. The axes are
    scaled to give components of unit spread.
    """
    centred = np.concatenate([(g - g.mean((0, 1))).reshape(-1, g.shape[2]) for g in grids])
    axes = np.linalg.eigh(centred.T @ centred)[1][:, -n_axes:]
    axes /= (centred @ axes).std()
    return np.mean([g.mean((0, 1)) for g in grids], axis=0), axes
