"""Single frames: resizing, and the one conversion to 8-bit RGB that every cue sees."""

from collections.abc import Iterable

import cv2
import numpy as np

from vidgraph.support.parallel import stream


def resize(image: np.ndarray, size: tuple[int, ...]) -> np.ndarray:
    """Resize an (H, W) or (H, W, C) image to `size`, given as (height, width)."""
    if image.shape[:2] == size:
        return image
    if image.shape[2:] > (4,):  # The most that OpenCV takes.
        return np.dstack([resize(image[..., :4], size), resize(image[..., 4:], size)])
    channels = image.shape[2:]
    # OpenCV halves several times faster than it shrinks by any other factor.
    while all(old % 2 == 0 and old > 2 * new for old, new in zip(image.shape, size, strict=False)):
        image = cv2.resize(image, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    shrinking = size[0] * size[1] < image.shape[0] * image.shape[1]
    how = cv2.INTER_AREA if shrinking else cv2.INTER_LINEAR
    resized = cv2.resize(image, size[::-1], interpolation=how)
    return resized.reshape(*size, *channels)


def resize_labels(labels: np.ndarray, size: tuple[int, ...]) -> np.ndarray:
    """Resize the last two axes to `size` by the nearest pixel centre."""
    if labels.shape[-2:] == size:
        return labels
    rows, columns = (
        (2 * np.arange(new) + 1) * old // (2 * new)
        for new, old in zip(size, labels.shape[-2:], strict=True)
    )
    return labels.take(rows, axis=-2).take(columns, axis=-1)


def orient(image: np.ndarray, orientation: int, y: int = 0) -> np.ndarray:
    """Turn or mirror an image by its EXIF `orientation`; its rows are axis `y`, then columns."""
    if orientation in (5, 6, 7, 8):
        image = image.swapaxes(y, y + 1)
    if orientation in (3, 4, 7, 8):
        image = np.flip(image, y)
    return np.flip(image, y + 1) if orientation in (2, 3, 6, 7) else image


def value_range(frames: Iterable[np.ndarray], dtype: np.dtype, together: bool) -> np.ndarray:
    """Choose the values that become black and white, once for a whole clip.

    Data that fill a usual range (0 to 1, or 8 to 16 bits) keep it; others are stretched.
    A few hot pixels in a frame do not count.

    Returns
    -------
    levels : (2, C) ndarray of float
        Black and white for each channel; the same for all if `together`.
    """
    extremes = np.array(list(stream(_extremes, frames)), float)
    low, high = extremes[:, 0].min(axis=0), extremes[:, 1].max(axis=0)
    if together:
        low[:], high[:] = low.min(), high.max()
    whites = np.array([1.0] * (dtype.kind == "f") + [255, 1023, 4095, 16383, 65535, np.inf])
    white = whites[np.searchsorted(whites, high)]
    usual = (low >= 0) & (high - low >= white / 4)
    return np.where(usual, [0 * low, white], [low, np.where(high > low, high, low + 1)])


def _extremes(frame: np.ndarray) -> np.ndarray:
    low, high = np.quantile(frame, [1e-4, 1 - 1e-4], axis=(0, 1), method="nearest")
    # A rare bright spot still counts if it is wider than a hot pixel.
    spots = [
        cv2.medianBlur(np.array(plane, np.float32), 3).max() for plane in frame.transpose(2, 0, 1)
    ]
    return np.array([low, np.maximum(high, spots)])


def to_rgb(frame: np.ndarray, levels: np.ndarray) -> np.ndarray:
    """Turn an (H, W, C) frame into uint8 RGB; two channels become magenta and green."""
    if frame.dtype != np.uint8:
        black, white = levels
        frame = ((frame - black) * (255 / (white - black))).round().clip(0, 255).astype(np.uint8)
    if frame.shape[2] == 3:
        return frame
    return np.ascontiguousarray(frame[..., [0, frame.shape[2] - 1, 0]])


def to_lab(rgb: np.ndarray) -> np.ndarray:
    """Return OpenCV's 8-bit Lab: L times 2.55, and a and b plus 128."""
    return cv2.cvtColor(rgb, cv2.COLOR_RGB2Lab)


def lab_units(lab: np.ndarray) -> np.ndarray:
    """Turn 8-bit Lab values, or their means, into CIE units."""
    return (lab - np.array([0, 128, 128])) * np.array([100 / 255, 1, 1])


def to_grey(rgb: np.ndarray) -> np.ndarray:
    """Return (H, W) uint8 luma."""
    return cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY)
