"""Where one image shows an object, by a network. docs/models.md has its card."""

import cv2
import numpy as np

from vidgraph.cues.network import PIXEL_DEVIATION, PIXEL_MEAN, run_network
from vidgraph.video.pixels import resize

_CLOSE_UP = 128 * 160
_STRIDE = 32


def guided_map(rgb: np.ndarray, guide: np.ndarray) -> np.ndarray:
    """Return each pixel's chance of lying on the object that a rough float32 mask marks."""
    image = _network_input(rgb, _CLOSE_UP)
    both = np.concatenate([image, cv2.resize(guide, image.shape[:1:-1])[None, None]], axis=1)
    return cv2.resize(run_network("close_ups.onnx", both)[0][0, 0], rgb.shape[1::-1])


def _network_input(rgb: np.ndarray, n_pixels: int) -> np.ndarray:
    """Resize to about `n_pixels`, in whole cells of the network's coarsest level."""
    size = rgb.shape[:2]
    scale = (n_pixels / (size[0] * size[1])) ** 0.5
    most = n_pixels // _STRIDE**2  # Cells; a strip one pixel high must not grow without bound.
    height, width = (_STRIDE * int(np.clip(round(scale * s / _STRIDE), 1, most)) for s in size)
    # Averaging areas is slow at odd ratios, and matters only below half size.
    small = cv2.resize(rgb, (width, height)) if scale > 0.5 else resize(rgb, (height, width))
    return cv2.dnn.blobFromImage(small, 1 / PIXEL_DEVIATION, mean=(PIXEL_MEAN,) * 3)
