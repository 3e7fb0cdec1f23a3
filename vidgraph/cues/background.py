"""Background subtraction for a fixed camera: the empty scene, and what differs from it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from vidgraph.video.pixels import to_grey

N_SAMPLES = 13  # frames
_LEAST_CHANGE, _MOST_NOISE = 10, 6  # grey levels
_CELL = 8  # pixels
_MOST_BUSY = 0.45  # The share of cells that may change while the camera is called fixed.
_DECISIVE = 0.25
_NEARBY = 11  # pixels


@dataclass(frozen=True, eq=False)
class Background:
    """The empty scene.

    Attributes
    ----------
    image : (H, W, 3) ndarray of uint8
    threshold : (H, W) ndarray of float32
        The difference, in grey levels, that noise and rustling do not explain.
    """

    image: np.ndarray
    threshold: np.ndarray

    @cached_property
    def is_plain(self) -> bool:
        """Whether the scene has too few edges to show a camera's motion."""
        return bool(np.mean(_edges(self.image) > _LEAST_CHANGE) < 0.03)

    def change(self, rgb: np.ndarray) -> np.ndarray:
        """Return (H, W) float32 from 0 to 1, which is 0.5 where a pixel differs by `threshold`."""
        ratio = (_difference(lit_like(rgb, self.image), self.image) / self.threshold) ** 2
        return ratio / (1 + ratio)


def estimate_background(
    samples: Sequence[np.ndarray], earlier: Background | None = None
) -> Background | None:
    """Return the empty scene behind some RGB frames of a shot, or None if the camera moves.

    It starts as their median. That holds any object which rests for half of the time, so such
    ghosts are then replaced from a frame, or an `earlier` background, that shows what is behind.
    """
    samples = [lit_like(frame, samples[len(samples) // 2]) for frame in samples]
    image = _ranked(samples)[len(samples) // 2]
    differences = [_difference(frame, image) for frame in samples]
    if np.median([_busy_share(each) for each in differences]) > _MOST_BUSY:
        return None
    # The lower quartile measures the noise even where objects pass most of the time.
    noise = cv2.blur(np.float32(_ranked(differences)[len(samples) // 4]), (3, 3))
    threshold = _LEAST_CHANGE + 4 * np.minimum(noise, _MOST_NOISE)
    for i in (*range(2, len(samples) - 2, 2), 0, len(samples) - 1):
        others = samples[:i] + samples[i + 1 :]
        image = _without_ghosts(image, samples[i], threshold, others)
    if earlier is not None:
        image = _without_ghosts(image, lit_like(earlier.image, image), threshold, [])
    return Background(image, threshold)


def lit_like(rgb: np.ndarray, model: np.ndarray) -> np.ndarray:
    """Undo a change of exposure or white balance, by each channel's median ratio to `model`."""
    ratios = (model[::_CELL, ::_CELL] + 8.0) / (rgb[::_CELL, ::_CELL] + 8.0)
    gain = np.median(ratios.reshape(-1, 3), axis=0)
    return cv2.transform(rgb, np.column_stack([np.diag(gain), 8 * (gain - 1)]))


def _ranked(images: Sequence[np.ndarray]) -> list[np.ndarray]:
    """Sort each pixel's values, by insertion; `np.sort` is far slower on so short an axis."""
    ranked: list[np.ndarray] = []
    for image in images:
        for rank, held in enumerate(ranked):
            ranked[rank], image = np.minimum(held, image), np.maximum(held, image)
        ranked.append(image)
    return ranked


def _difference(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    red, green, blue = cv2.split(cv2.absdiff(first, second))
    return np.maximum(np.maximum(red, green), blue)


def _busy_share(difference: np.ndarray) -> float:
    """Return the share of cells in which a fifth of the pixels differ beyond the usual noise."""
    noise = min(float(np.median(difference[::_CELL, ::_CELL])), _MOST_NOISE)
    changed = np.float32(difference > _LEAST_CHANGE + noise)
    return float(np.mean(cv2.blur(changed, (_CELL, _CELL))[::_CELL, ::_CELL] > 0.2))


def _without_ghosts(
    image: np.ndarray, frame: np.ndarray, threshold: np.ndarray, witnesses: Sequence[np.ndarray]
) -> np.ndarray:
    """Copy from `frame` each patch of difference whose outline is an edge in `image` instead.

    Of two pictures that differ in a patch, the one with the object has edges along its outline.
    What is seen only once may be passing by, so any `witnesses` must show the same as `frame`.
    """
    square = np.ones((3, 3), np.uint8)
    differs = np.uint8(_difference(frame, image) > threshold)
    differs = cv2.morphologyEx(differs, cv2.MORPH_OPEN, square)
    # An earlier background has no witnesses. It may hold slivers of the object, which are bridged.
    differs = cv2.morphologyEx(differs, cv2.MORPH_CLOSE, square, iterations=2 if witnesses else 4)
    n_patches, patches = cv2.connectedComponents(differs)
    outline = differs > cv2.erode(differs, square)
    here, there = (np.float32(_edges(picture)) * outline for picture in (image, frame))
    totals = [np.bincount(patches[outline], each[outline], n_patches) for each in (here, there)]
    verdict = (totals[0] - totals[1]) / (totals[0] + totals[1] + 1)  # From -1 to 1.
    # An undecided patch may be an object that overlaps its own ghost; the outline nearby decides.
    nearby = cv2.blur(cv2.blur(here - there, (_NEARBY, _NEARBY)), (_NEARBY, _NEARBY)) > 0.5
    ghosts = differs * np.where(
        (abs(verdict) > _DECISIVE)[patches],
        (verdict > 0)[patches],
        nearby,
    )
    if witnesses:
        where = np.nonzero(ghosts)
        gaps = np.abs(np.array([each[where] for each in witnesses], np.int16) - frame[where]).max(
            axis=2
        )
        ghosts[where] = (gaps < threshold[where]).any(axis=0)
    ghosts = cv2.dilate(cv2.morphologyEx(ghosts, cv2.MORPH_OPEN, square), square)
    return cv2.copyTo(frame, ghosts, image.copy())


def _edges(rgb: np.ndarray) -> np.ndarray:
    return to_grey(cv2.morphologyEx(rgb, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8)))
