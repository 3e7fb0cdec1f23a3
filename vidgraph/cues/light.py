"""Jumps in light: a lamp, a flash, or a step in exposure or white balance.

Flow assumes that a point keeps its brightness, and merging that a region keeps its colour. So each
jump is measured, as a gain and an offset per channel, and undone before either sees the frames.
"""

from collections.abc import Sequence
from itertools import pairwise

import cv2
import numpy as np

from vidgraph.cues.flow import estimate_flow, warp
from vidgraph.cues.thumbnails import aligned, change, picture_window, quantile, thumbnail
from vidgraph.support.parallel import spread
from vidgraph.video.pixels import to_grey

_SMALLEST_JUMP = 0.04  # of a channel's mean
_VISIBLE = 1.5  # grey levels
_CLIPPED = 250  # Brighter pixels say nothing of the gain.
_LONGEST_FLASH = 3  # frames
_FADING = 0.98  # a frame: slow enough to pass for a cloud
_INLIERS = 0.7  # The rest may be occluded or wrongly aligned.
_EXPLAINED = 0.5  # A jump accounts for at least this share of the change.


def light_jump(first: np.ndarray, second: np.ndarray) -> np.ndarray | None:
    """Measure a jump in light between two frames of one shot.

    Parameters
    ----------
    first, second : (H, W, 3) ndarray of uint8

    Returns
    -------
    jump : (2, 3) ndarray of float, or None if the light is steady
        Each channel's gain and offset: ``gain * second + offset`` is lit like `first`.

    Examples
    --------
    >>> from skimage import data
    >>> cat = data.chelsea()
    >>> light_jump(cat, cat // 2)[0].round(1).tolist(), light_jump(cat, cat)
    ([2.0, 2.0, 2.0], None)
    """
    # A sample of the pixels is enough to rule out a jump in nearly every pair of frames.
    if not _means_differ(first[::4], second[::4]):
        return None
    before, after = thumbnail(first), thumbnail(second)
    window = picture_window(before, after)
    after[window] = aligned(after[window], before[window])
    # Warping blurs one side, which would pass for a loss of contrast.
    before, after = cv2.blur(before, (3, 3)), cv2.blur(after, (3, 3))
    old, new = before[window], after[window]
    unclipped = np.maximum(old, new) < _CLIPPED
    gain, offset = _fit(old, new, unclipped)
    misfit = change(old, _relit(new, gain, offset))
    inliers = misfit <= quantile(misfit, _INLIERS)
    gain, offset = _fit(old, new, unclipped & inliers[..., None])

    # It is a jump if undoing it mends the picture, and does less harm than that to any bars.
    relit = _relit(after, gain, offset)
    was, now = change(before, after), change(before, relit)
    mended = quantile(now[window], 0.5) < (1 - _EXPLAINED) * quantile(was[window], 0.5)
    if mended and now.mean() < was.mean() and _means_differ(new, relit[window]):
        return np.array([gain, offset])
    return None


def _means_differ(first: np.ndarray, second: np.ndarray) -> bool:
    means = zip(cv2.mean(first), cv2.mean(second), strict=True)
    return any(abs(a - b) > max(_VISIBLE, _SMALLEST_JUMP * max(a, b)) for a, b in means)


def _relit(image: np.ndarray, gain: np.ndarray, offset: np.ndarray) -> np.ndarray:
    return (gain * image + offset).clip(0, 255).astype(np.float32)


def _fit(old: np.ndarray, new: np.ndarray, used: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Match each channel's mean and deviation; least squares would shrink the gain in noise."""
    used = used | ~used.any(axis=(0, 1))
    mean_old, mean_new = (image.mean(axis=(0, 1), where=used) for image in (old, new))
    # A little of the mean settles the gain of a picture with no contrast.
    spread_old = old.std(axis=(0, 1), where=used) + 0.02 * (mean_old + 1)
    spread_new = new.std(axis=(0, 1), where=used) + 0.02 * (mean_new + 1)
    gain = spread_old / spread_new
    return gain, mean_old - gain * mean_new


def steady_light(
    rgb: Sequence[np.ndarray], linked: np.ndarray, first: np.ndarray | None = None
) -> list[np.ndarray]:
    """Undo the jumps in light within each shot.

    Parameters
    ----------
    rgb : sequence of (H, W, 3) ndarray of uint8
    linked : (T - 1,) ndarray of bool
        False across a scene cut.
    first : (2, 3) ndarray of float, optional
        The gain and offset that the window before gave to the first frame.

    Returns
    -------
    rgb : list of (H, W, 3) ndarray of uint8
        Each shot in the light of its best stretch. A shot with no jump keeps its very frames.

    Examples
    --------
    >>> from skimage import data
    >>> cat = data.chelsea()
    >>> steadied = steady_light([cat, cat // 2, cat], np.array([True, True]))
    >>> [round(frame.mean()) for frame in steadied]
    [115, 115, 115]
    """
    light, flashes = corrections(rgb, linked, first)
    steadied = [
        cv2.transform(frame, np.c_[np.diag(gain), offset])
        if (gain != 1).any() or offset.any()
        else frame
        for frame, (gain, offset) in zip(rgb, light, strict=True)
    ]
    for t, neighbour in flashes:
        ceiling = light[t, 0] * _CLIPPED + light[t, 1]
        steadied[t] = _with_highlights(steadied[t], steadied[neighbour], ceiling)
    return steadied


def corrections(
    rgb: Sequence[np.ndarray], linked: np.ndarray, first: np.ndarray | None = None
) -> tuple[np.ndarray, list[tuple[int, int]]]:
    """Plan `steady_light`.

    Returns
    -------
    light : (T, 2, 3) ndarray of float
        Each frame's gain and offset.
    flashes : list of (int, int)
        Each frame that is briefly in another light, with its neighbour towards the steady side.
    """
    later = (np.flatnonzero(linked) + 1).tolist()
    jumps = dict(zip(later, spread(lambda t: light_jump(rgb[t - 1], rgb[t]), later), strict=True))
    light, flashes = np.empty((len(rgb), 2, 3)), []
    shots = list(pairwise([0, *np.flatnonzero(~linked) + 1, len(rgb)]))
    for start, stop in shots:
        starts = [start, *(t for t in range(start + 1, stop) if jumps[t] is not None)]
        # Chain the jumps, to map each steady stretch onto the first.
        gains, offsets = np.ones((len(starts), 3)), np.zeros((len(starts), 3))
        for i, t in enumerate(starts[1:]):
            gain, offset = np.asarray(jumps[t])
            gains[i + 1], offsets[i + 1] = gains[i] * gain, gains[i] * offset + offsets[i]
        # The best stretch is long and has much variance, so that little detail is squeezed out.
        lengths = np.diff([*starts, stop])
        best = np.argmax(lengths / gains.mean(axis=1) ** 2)
        onto_best = np.stack([gains, offsets - offsets[best]], axis=1) / gains[best]
        light[start:stop] = onto_best.repeat(lengths, axis=0)
        for i, (t, length) in enumerate(zip(starts, lengths, strict=True)):
            if i != best and length <= _LONGEST_FLASH:
                step = 1 if i else -1
                flashes += [(frame, frame - step) for frame in range(t, t + length)[::step]]
    if first is not None:
        _carry_on(light[: shots[0][1]], first)
    return light, flashes


def _carry_on(light: np.ndarray, first: np.ndarray) -> None:
    """Make a shot's `light` start at `first`. The difference fades, or errors would pile up."""
    gain = first[0] / light[0, 0]
    offset = first[1] - gain * light[0, 1]
    if max(np.abs(gain - 1).max() * 255, np.abs(offset).max()) > _VISIBLE:
        left = _FADING ** np.arange(len(light))[:, None]
        light *= (1 + left * (gain - 1))[:, None]
        light[:, 1] += left * offset


def _with_highlights(frame: np.ndarray, neighbour: np.ndarray, ceiling: np.ndarray) -> np.ndarray:
    """Fill in from a neighbouring frame what a flash burnt out, which now lies at `ceiling`."""
    burnt = frame >= ceiling
    if not burnt.any():
        return frame
    burnt_alike = np.minimum(neighbour, ceiling.clip(0, 255).astype(np.uint8))
    moved = warp(neighbour, estimate_flow(to_grey(frame), to_grey(burnt_alike)))
    return np.where(burnt, np.maximum(frame, moved), frame)
