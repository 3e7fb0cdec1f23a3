"""Small copies of two frames, on which cuts and jumps in light are judged.

They are (h, w, 3) float32 RGB. Shrinking makes every test cheap, and averages the noise away.
"""

import cv2
import numpy as np

from vidgraph.cues.flow import warp

_LONGEST_SIDE = 150
_DIS_SIDE = 32  # DIS refuses smaller frames.
_STILL = 0.15  # A bar changes by less than this share of the picture's change.
_SMALLEST_PICTURE = 0.125  # of the frame; a phone's 9:16 picture in a 16:9 frame has 0.32
_CHANNEL_MEAN = np.full((1, 3), 1 / 3, np.float32)


def thumbnail(rgb: np.ndarray) -> np.ndarray:
    """Halve an (H, W, 3) frame until it is small."""
    while max(rgb.shape[:2]) > _LONGEST_SIDE:
        rgb = cv2.pyrDown(rgb)
    return rgb.astype(np.float32, copy=False)


def channel_mean(image: np.ndarray) -> np.ndarray:
    """Return the (h, w) mean of the three channels."""
    return cv2.transform(image, _CHANNEL_MEAN)


def change(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Return each pixel's absolute difference, in grey levels."""
    return channel_mean(cv2.absdiff(first, second))


def contrast(image: np.ndarray) -> float:
    """Return the mean distance from the mean colour, in grey levels."""
    return sum(cv2.mean(cv2.absdiff(image, cv2.mean(image)))) / 3


def quantile(values: np.ndarray, share: float) -> float:
    """Return a quantile; on so few values `np.quantile` spends most of its time on checks."""
    rank = int(share * values.size)
    return float(np.partition(values, rank, axis=None)[rank])


def picture_window(first: np.ndarray, second: np.ndarray) -> tuple[slice, ...]:
    """Return the rows and columns of the picture between bars, or else of the whole frame.

    Bars are known by standing still, whatever they show. A logo or a clock may change in them.
    """
    difference = change(first, second)
    changed = difference > _STILL * quantile(difference, 1 - _SMALLEST_PICTURE / 2)
    window, margins = [], []
    for counts in (changed.sum(axis=1), changed.sum(axis=0)):
        start, last = np.flatnonzero(counts >= counts.max() / 4)[[0, -1]].tolist()
        margins.append((start, len(counts) - 1 - last))
        # One more line goes with each bar, whose edge is blurred into the picture.
        window.append(slice(start + (start > 0), last + (last == len(counts) - 1)))
    # A moving object also changes only a part of the frame, but seldom one placed like a picture.
    area = changed[*window].size / changed.size
    reaches_across = (0, 0) in margins
    centred = all(abs(before - after) <= 2 for before, after in margins)
    if (reaches_across and area > _SMALLEST_PICTURE) or (centred and area > 2 * _SMALLEST_PICTURE):
        return tuple(window)
    return np.s_[:, :]


def aligned(image: np.ndarray, model: np.ndarray) -> np.ndarray:
    """Warp `image` onto `model`, by a flow too coarse to make unrelated pictures match."""
    height, width = model.shape[:2]
    padding = (0, max(0, _DIS_SIDE - height), 0, max(0, _DIS_SIDE - width))

    def standardised(rgb: np.ndarray) -> np.ndarray:
        grey = channel_mean(rgb)
        grey = (128 + 45 * (grey - grey.mean()) / (grey.std() + 1e-3)).clip(0, 255)
        return cv2.copyMakeBorder(grey.astype(np.uint8), *padding, cv2.BORDER_REPLICATE)

    dis = cv2.DISOpticalFlow_create(cv2.DISOPTICAL_FLOW_PRESET_ULTRAFAST)
    dis.setFinestScale(1)
    return warp(image, dis.calc(standardised(model), standardised(image), None)[:height, :width])
