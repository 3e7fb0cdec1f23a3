"""What one image shows, by a small network that imitates DINOv2. docs/models.md has its card."""

import cv2
import numpy as np

from vidgraph.cues.network import run_network, standardised
from vidgraph.video.pixels import resize

N_COMPONENTS = 32  # of the embedding
_PIXELS = 224 * 352  # Things in video then have about the size of those in training.
_STRIDE = 32


def semantic_maps(rgb: np.ndarray, n_pixels: int = _PIXELS) -> tuple[np.ndarray, np.ndarray]:
    """Describe an RGB frame on two coarse grids, each of which covers all of it.

    The network sees it at about `n_pixels`.

    Returns
    -------
    embedding : (h, w, 32) ndarray of float32
        Parts of one kind of thing point in one direction.
    chance : (2 h, 2 w) ndarray of float32
        That a cell lies on an object that stands out.
    """
    size = rgb.shape[:2]
    scale = (n_pixels / (size[0] * size[1])) ** 0.5
    most = n_pixels // _STRIDE**2  # Cells; a strip one pixel high must not grow without bound.
    height, width = (_STRIDE * int(np.clip(round(scale * s / _STRIDE), 1, most)) for s in size)
    # Averaging areas is slow at odd ratios, and matters only below half size.
    small = cv2.resize(rgb, (width, height)) if scale > 0.5 else resize(rgb, (height, width))
    embedding, chance = run_network("semantics.onnx", standardised(small))
    return np.moveaxis(embedding[0], 0, -1), chance[0, 0]
