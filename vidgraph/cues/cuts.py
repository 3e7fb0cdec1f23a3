"""Scene cuts.

Two frames are of one shot if, once motion is undone, either their colours or their edges agree.
Colours survive blur and fast motion, and edges survive a change of light. The tests are ratios,
so dark footage is judged like bright.
"""

from collections.abc import Sequence
from itertools import pairwise

import cv2
import numpy as np

from vidgraph.cues.thumbnails import (
    aligned,
    change,
    channel_mean,
    contrast,
    picture_window,
    quantile,
    thumbnail,
)
from vidgraph.support.parallel import spread

# These were chosen on half of DAVIS's training clips; benchmarks/cuts.py scores the other half.
_VISIBLE = 1.5  # grey levels
_SAME_COLORS = 0.55  # the median change, over the contrast
_SAME_RELIT = 0.35  # the mean change, over the contrast, once the light is matched
_SAME_EDGES = 0.5  # a correlation
_SMALL = 2000  # pixels of a thumbnail
_BLANK = 1 / 8  # of the other frame's contrast
_OTHER_HUE = 0.2  # a change in one channel's share of the light
_GRAIN = 0.55  # Blurring leaves less than this share of a change that is only noise.


def linked_frames(rgb: Sequence[np.ndarray]) -> np.ndarray:
    """Return (T - 1,) bool for T frames: False across a scene cut."""
    small = spread(thumbnail, rgb)
    return ~np.array(spread(lambda pair: is_scene_cut(*pair), pairwise(small)), bool)


def is_scene_cut(first: np.ndarray, second: np.ndarray) -> bool:
    """Say whether most of a picture changed in a way that neither light nor motion explains.

    A blank frame is a shot of its own. Bars round the picture are left out.

    Parameters
    ----------
    first, second : (H, W, 3) ndarray of uint8
        RGB frames, which need not be neighbours.

    Examples
    --------
    >>> from skimage import data
    >>> cat, cup = data.chelsea()[:300, :400], data.coffee()[:300, :400]
    >>> is_scene_cut(cat, cup), is_scene_cut(cat, cat // 3)
    (True, False)
    """
    first, second = thumbnail(first), thumbnail(second)
    window = picture_window(first, second)
    first, second = first[window], second[window]
    contrasts = contrast(first), contrast(second)
    allowed = max(_VISIBLE, _SAME_COLORS * sum(contrasts) / 2)
    if quantile(change(first, second), 0.5) < allowed:
        return False  # Nearly every pair of frames ends here.
    if quantile(change(first, aligned(second, first)), 0.5) < allowed:
        return False
    # A flash clips the highlights. That can be done to the dimmer frame, but not undone.
    dimmer, brighter = sorted((first, second), key=np.mean)
    relit = aligned(_lit_like(dimmer, brighter), brighter)
    # The fewer the pixels, the better unrelated edges correlate by chance.
    smallness = np.clip(np.sqrt(_SMALL / relit[..., 0].size), 1, 1.5)
    if _edge_correlation(brighter, relit) > _SAME_EDGES * smallness:
        return False
    if min(contrasts) < _BLANK * max(contrasts) or _hue_change(first, second) > _OTHER_HUE:
        return True
    left = change(brighter, relit).mean()
    coarse = np.abs(cv2.blur(brighter - relit, (5, 5))).mean()
    return bool(left > _SAME_RELIT * contrast(brighter) and coarse > _GRAIN * left)


def _lit_like(image: np.ndarray, model: np.ndarray) -> np.ndarray:
    """Give each channel the model's histogram, which undoes any gain, offset or gamma."""
    relit = np.empty_like(image)
    for c in range(3):
        levels = image[..., c].astype(np.uint8)
        counts = np.bincount(levels.ravel())
        middle_rank = counts.cumsum() - (counts + 1) // 2
        relit[..., c] = np.sort(model[..., c], axis=None)[middle_rank][levels]
    return relit


def _edge_correlation(first: np.ndarray, second: np.ndarray) -> float:
    """Correlate two pictures' differences of Gaussians."""

    def edges(image: np.ndarray) -> np.ndarray:
        grey = channel_mean(image)
        band = cv2.GaussianBlur(grey, (0, 0), 0.8) - cv2.GaussianBlur(grey, (0, 0), 3)
        # Even out the edges' strength, so that a caption cannot outvote the picture.
        energy = cv2.GaussianBlur(band * band, (0, 0), 3)
        return band / np.sqrt(energy + 0.3 * energy.mean() + 1e-3)

    a, b = edges(first), edges(second)
    # The floor keeps rounding errors in two blank frames from correlating.
    return float((a * b).mean() / np.sqrt((a * a).mean() * (b * b).mean() + 1e-4))


def _hue_change(first: np.ndarray, second: np.ndarray) -> float:
    colors = np.array([cv2.mean(image)[:3] for image in (first, second)]) + _VISIBLE
    return float(np.ptp(colors / colors.sum(axis=1, keepdims=True), axis=0).max())
