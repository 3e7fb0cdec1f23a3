"""Where one image shows an object, by the object network. docs/models.md has its card."""

import cv2
import numpy as np

from vidgraph.cues.network import run_network
from vidgraph.video.pixels import resize

WHOLE_FRAME = 160 * 288  # Pixels; objects in video then have the size of those in training.
_STRIDE = 32
_MEAN, _DEVIATION = 114, 58


def object_map(rgb: np.ndarray, n_pixels: int = WHOLE_FRAME) -> np.ndarray:
    """Return the (H, W) float32 chance that each pixel lies on an object that stands out.

    The network sees the (H, W, 3) uint8 image resized to about `n_pixels`.
    """
    size = rgb.shape[:2]
    scale = (n_pixels / (size[0] * size[1])) ** 0.5
    most = n_pixels // _STRIDE**2  # Cells; a strip one pixel high must not grow without bound.
    height, width = (_STRIDE * int(np.clip(round(scale * s / _STRIDE), 1, most)) for s in size)
    # Averaging areas is slow at odd ratios, and matters only below half size.
    small = cv2.resize(rgb, (width, height)) if scale > 0.5 else resize(rgb, (height, width))
    image = cv2.dnn.blobFromImage(small, 1 / _DEVIATION, mean=(_MEAN,) * 3)
    return cv2.resize(run_network("objects.onnx", image)[0][0, 0], size[::-1])
