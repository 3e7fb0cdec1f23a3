"""Contours in one image: a small network, or plain colour gradients."""

import cv2
import numpy as np

from vidgraph.cues.network import run_network, standardised
from vidgraph.support import limits
from vidgraph.support.checks import check_choice
from vidgraph.support.errors import InputError
from vidgraph.support.jit import kernel
from vidgraph.video.pixels import to_lab

METHODS = ("learned", "gradient")
EMBEDDING_STRIDE = 8

_STRIDE = 16  # The network's coarsest level.
_LAB_WEIGHTS = (0.6, 1.5, 1.5)  # Shading counts for less than colour.
_SMOOTHING = cv2.getGaussianKernel(7, 0.8, cv2.CV_32F)
_HALF_SLOPE = 15  # The gradient that gives a strength of 0.5.
_TILE, _MARGIN = 768, 96


def detect_boundaries(image: np.ndarray, method: str = "learned") -> np.ndarray:
    """Estimate how likely each pixel is to lie on an object's contour.

    Parameters
    ----------
    image : (H, W, 3) or (H, W) ndarray of uint8
        RGB or grey.
    method : {"learned", "gradient"}
        The network was trained on photographs; gradients suit other images.

    Returns
    -------
    contours : (H, W) ndarray of float32
        From 0 to 1, not thinned.

    Examples
    --------
    >>> image = np.zeros((32, 32), np.uint8)
    >>> image[:, 16:] = 200
    >>> int(detect_boundaries(image)[16].argmax()) in (15, 16)
    True
    """
    check_choice("contour method", method, METHODS)
    image = np.asarray(image)
    if image.ndim == 2:
        image = np.dstack([image] * 3)
    if image.ndim != 3 or image.shape[2] != 3 or image.dtype != np.uint8 or image.size == 0:
        raise InputError(f"image must be (H, W, 3) uint8 RGB, got {image.shape} {image.dtype}")
    limits.check_limit("pixels", image.size // 3, limits.FRAME_PIXELS, "resize the image")
    image = np.ascontiguousarray(image)
    return learned_contours(image)[0] if method == "learned" else gradient_contours(to_lab(image))


def gradient_contours(lab: np.ndarray) -> np.ndarray:
    """Return the smoothed gradient of an 8-bit Lab image, squashed into [0, 1)."""
    slope = gradient_norm(cv2.sepFilter2D(lab, cv2.CV_32F, _SMOOTHING, _SMOOTHING), _LAB_WEIGHTS)
    return slope / (slope + _HALF_SLOPE)


def gradient_norm(image: np.ndarray, weights: tuple[float, ...] | None = None) -> np.ndarray:
    """Return the norm of an (H, W, C) float32 image's central differences, per pixel."""
    return _gradient_norm(image, weights or (1.0,) * image.shape[2])


@kernel
def _gradient_norm(image: np.ndarray, weights: tuple[float, ...]) -> np.ndarray:
    """Channels lie side by side in a row, so one flat loop serves them all.

    The length of a tuple is known when compiling, which lets the sum over channels vectorise.
    """
    height, width, depth = len(image), image.shape[1], len(weights)
    rows, norm = image.reshape(height, -1), np.empty((height, width), np.float32)
    padded, squares = np.empty((2, (width + 2) * depth), np.float32)
    inside, right = padded[depth:], padded[2 * depth :]
    for y in range(height):
        above, row, below = rows[max(y - 1, 0)], rows[y], rows[min(y + 1, height - 1)]
        for i in range(len(row)):
            inside[i] = row[i]
        for c in range(depth):
            padded[c], inside[len(row) + c] = row[c], row[len(row) - depth + c]
        for i in range(len(row)):
            dx, dy = right[i] - padded[i], below[i] - above[i]
            squares[i] = dx * dx + dy * dy
        for x in range(width):
            total = np.float32(0)
            for c in range(depth):
                total += np.float32(weights[c] ** 2 / 4) * squares[x * depth + c]
            norm[y, x] = np.sqrt(total)
    return norm


def learned_contours(rgb: np.ndarray, scale: float = 1.0) -> tuple[np.ndarray, np.ndarray]:
    """Run the network on an image enlarged by about `scale`.

    Returns
    -------
    contours : (H, W) ndarray of float32
    embedding : (ceil(H / 8), ceil(W / 8), 12) ndarray of float32
        Near for regions of the same kind.
    """
    if scale == 1:
        return _tiled(rgb)
    size = rgb.shape[:2]
    # Whole cells of the network's coarsest level waste no work on padding.
    seen = [_STRIDE * max(1, round(scale * side / _STRIDE)) for side in size]
    contours, embedding = _tiled(cv2.resize(rgb, seen[::-1], interpolation=cv2.INTER_CUBIC))
    cells = [-(-side // EMBEDDING_STRIDE) for side in size]
    return cv2.resize(contours, size[::-1]), cv2.resize(embedding, cells[::-1])


def _tiled(rgb: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Overlapping tiles keep memory bounded."""
    height, width = rgb.shape[:2]
    if max(height, width) <= _TILE:
        return _forward(rgb)
    rows = []
    for y in range(0, height, _TILE):
        tiles = []
        for x in range(0, width, _TILE):
            top, left = min(y, _MARGIN), min(x, _MARGIN)
            tile = rgb[y - top : y + _TILE + _MARGIN, x - left : x + _TILE + _MARGIN]
            tiles.append(
                [
                    output[top // step :, left // step :][: _TILE // step, : _TILE // step]
                    for output, step in zip(_forward(tile), (1, EMBEDDING_STRIDE), strict=True)
                ]
            )
        rows.append([np.hstack(outputs) for outputs in zip(*tiles, strict=True)])
    contours, embedding = (np.vstack(outputs) for outputs in zip(*rows, strict=True))
    return contours, embedding


def _forward(rgb: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    height, width = rgb.shape[:2]
    padded = cv2.copyMakeBorder(rgb, 0, -height % _STRIDE, 0, -width % _STRIDE, cv2.BORDER_REFLECT)
    embedding, cells = run_network("contours.onnx", standardised(padded))
    rows, columns = (-(-side // EMBEDDING_STRIDE) for side in (height, width))
    embedding = embedding[0, :, :rows, :columns].transpose(1, 2, 0).copy()
    return _unfold(cells[0])[:height, :width], embedding


@kernel
def _unfold(cells: np.ndarray) -> np.ndarray:
    """Turn 16 planes at a quarter of the size, one for each pixel of a 4x4 cell, into an image."""
    image = np.empty((4 * cells.shape[1], 4 * cells.shape[2]), np.float32)
    for y in range(len(image)):
        for x in range(cells.shape[2]):
            for k in range(4):
                image[y, 4 * x + k] = cells[4 * (y % 4) + k, y // 4, x]
    return image
