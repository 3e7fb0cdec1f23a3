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
_MOST_BUSY = 0.33  # The share of pixels that may change while the camera is called fixed.
_N_CORNERS, _LEAST_CORNERS = 80, 5
_SHADOW_RATIOS, _SHADOW_TINT = (0.4, 0.93), 0.15
_EDGE_SLACK = 0.3  # of the contrast
_LEAST_SHAKE, _MOST_SHAKE = 0.1, 12.0  # pixels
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

    @cached_property
    def _corners(self) -> np.ndarray | None:
        return _corners(self.image)

    def matched(self, rgb: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return a frame in the light of the scene, and the scene as that frame's camera saw it."""
        lit = lit_like(rgb, self.image)
        return lit, _shifted(self.image, _shake(self.image, self._corners, lit))

    def change(self, rgb: np.ndarray, empty: np.ndarray) -> np.ndarray:
        """Compare `matched` pictures: (H, W) uint8, which is 128 at a difference of `threshold`."""
        ratio = (_difference(rgb, empty) / self.threshold) ** 2
        return (255 * ratio / (1 + ratio)).astype(np.uint8)


def estimate_background(
    samples: Sequence[np.ndarray], earlier: Background | None = None
) -> Background | None:
    """Return the empty scene behind some RGB frames of a shot, or None if the camera moves.

    It starts as their median, with any shake of the camera undone. That holds any object which
    rests for half of the time, so such ghosts are then replaced from a frame, or an `earlier`
    background, that shows what is behind.
    """
    middle = len(samples) // 2
    # The light is that of most frames. Any one of them may be in a flash, or behind a large mover.
    image = _ranked(samples)[middle]
    samples = [lit_like(frame, image) for frame in samples]
    corners = _corners(image)
    samples = [_shifted(frame, -_shake(image, corners, frame)) for frame in samples]
    image = _ranked(samples)[middle]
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
    # No camera keeps still to a fraction of a pixel, so the scene's own edges may differ more.
    return Background(image, threshold + np.float32(_EDGE_SLACK) * _edges(image))


def shadow_map(rgb: np.ndarray, empty: np.ndarray) -> np.ndarray:
    """Return (H, W) uint8: how like a cast shadow the change between `matched` pictures is.

    A shadow dims the three channels alike, and leaves the pattern of the ground as it was.
    """
    red, green, blue = cv2.split((rgb + np.float32(8)) / (empty + np.float32(8)))
    high, low = cv2.max(cv2.max(red, green), blue), cv2.min(cv2.min(red, green), blue)
    unlike = (high - low + cv2.absdiff(high, cv2.blur(high, (3, 3)))) / (_SHADOW_TINT * high)
    return (cv2.inRange(high, *_SHADOW_RATIOS) / (1 + unlike * unlike)).astype(np.uint8)


def _corners(image: np.ndarray) -> np.ndarray | None:
    return cv2.goodFeaturesToTrack(to_grey(image), _N_CORNERS, 0.03, min(image.shape[:2]) / 12)


def _shake(image: np.ndarray, corners: np.ndarray | None, rgb: np.ndarray) -> np.ndarray:
    """Return the (dx, dy) by which most `corners` of `image` have moved in `rgb`, or else 0."""
    if corners is None or len(corners) < _LEAST_CORNERS:
        return np.zeros(2)
    greys = to_grey(image), to_grey(rgb)
    moved = cv2.calcOpticalFlowPyrLK(*greys, corners, None, winSize=(15, 15), maxLevel=2)[0]
    steps = (moved - corners)[:, 0]
    shift = np.median(steps, axis=0)
    along = corners[np.abs(steps - shift).max(axis=1) < 0.5, 0]
    # Corners that lie close together may all be on one object.
    agreed = 2 * len(along) > len(corners) and np.ptp(along, axis=0).max() > max(rgb.shape) / 2
    return shift * (agreed and _LEAST_SHAKE < np.abs(shift).max() < _MOST_SHAKE)


def _shifted(image: np.ndarray, shift: np.ndarray) -> np.ndarray:
    if not shift.any():
        return image
    move = np.column_stack([np.eye(2), shift])
    return cv2.warpAffine(image, move, image.shape[1::-1], borderMode=cv2.BORDER_REPLICATE)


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
    """Return the share of the pixels that differ beyond the usual noise."""
    noise = min(float(np.median(difference[::_CELL, ::_CELL])), _MOST_NOISE)
    return float(np.mean(difference > _LEAST_CHANGE + noise))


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
