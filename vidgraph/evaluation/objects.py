"""DAVIS's measures for object masks (Perazzi et al. 2016): region overlap J and boundary F."""

from collections.abc import Sequence

import cv2
import numpy as np

from vidgraph.evaluation.precision_recall import f_measure, mixed_blocks
from vidgraph.evaluation.truth import paired
from vidgraph.evaluation.volumes import Labels, as_volume
from vidgraph.support.checks import check_count
from vidgraph.support.errors import InputError
from vidgraph.support.parallel import stream
from vidgraph.video.masks import VOID, has_void

TOLERANCE = 0.008  # Of the frame's diagonal.


def evaluate_masks(
    masks: Labels, truth: Labels, frames: Sequence[int] | None = None
) -> dict[str, float]:
    """Score object masks whose ids are those of the truth; 0 is the background.

    A lone object on each side is the same one, whatever its id. Where the truth holds 255 beside
    other objects whose ids are all under 32, those pixels are void, and are not scored.

    Parameters
    ----------
    masks : Segmentation, (T, H, W) array_like of int, or a path
    truth : (T, H, W) array_like of int, or a path
        A folder of masks is paired with the frames by name, and only those frames are scored.
    frames : sequence of int, optional
        The frames to score; by default all but the first and last, if there are any others.

    Returns
    -------
    scores : dict
        ``j`` and ``f``, from 0 to 1, averaged over frames and objects.

    References
    ----------
    Perazzi et al., "A benchmark dataset and evaluation methodology for video object
    segmentation", CVPR 2016.

    Examples
    --------
    >>> evaluate_masks([[[0, 1, 1, 0]]], [[[0, 1, 1, 1]]])["j"] == 2 / 3
    True
    """
    masks = as_volume(masks, "masks")
    found, wanted, at = paired(masks, truth)
    objects, ours = (np.setdiff1d(volume.ids(), [0]) for volume in (wanted, found))
    if voided := has_void(objects):
        objects = objects[objects != VOID]
        ours = ours[ours != VOID] if len(ours) > 1 else ours
    if not len(objects):
        raise InputError(f"{wanted.name} holds no object")
    lone = len(ours) == len(objects) == 1
    if len(ours) and not lone and not np.isin(ours, objects).any():
        raise InputError(
            f"the masks have ids {ours[:5].tolist()}, but the truth has {objects[:5].tolist()}"
        )
    rows = _rows_to_score(frames, at, len(masks))

    def score(pair: tuple[np.ndarray, np.ndarray]) -> list[tuple[float, float]]:
        known = pair[1] != VOID if voided else True
        return [
            _j_and_f((pair[0] == (ours[0] if lone else i)) & known, pair[1] == i) for i in objects
        ]

    pairs = zip(found.select(rows), wanted.select(rows), strict=True)
    j, f = np.mean(list(stream(score, pairs)), axis=(0, 1))
    return {"j": float(j), "f": float(f)}


def _rows_to_score(frames: Sequence[int] | None, at: np.ndarray, n_frames: int) -> np.ndarray:
    """Choose among the frames `at`, which have truth."""
    if frames is None:
        inner = (at > 0) & (at < n_frames - 1)
        return np.flatnonzero(inner | ~inner.any())
    check_count("the number of frames", len(frames))
    for t in frames:
        check_count("a frame", t, -n_frames, n_frames - 1)
        if t % n_frames not in at:
            raise InputError(f"frame {t} has no truth")
    return np.flatnonzero(np.isin(at, np.mod(frames, n_frames)))


def _j_and_f(found: np.ndarray, wanted: np.ndarray) -> tuple[float, float]:
    reach = np.ceil(TOLERANCE * np.hypot(*found.shape))
    x, y, width, height = cv2.boundingRect((found | wanted).view(np.uint8))
    if not width:
        return 1.0, 1.0
    # Both outlines lie within a pixel of this box, which is mostly far smaller than the frame.
    box = np.s_[max(y - 1, 0) : y + height + 1, max(x - 1, 0) : x + width + 1]
    found, wanted = found[box], wanted[box]
    j = np.count_nonzero(found & wanted) / np.count_nonzero(found | wanted)
    ours, theirs = mixed_blocks(found), mixed_blocks(wanted)
    if not (ours.any() and theirs.any()):
        return j, float(ours.any() == theirs.any())

    def share_near(outline: np.ndarray, other: np.ndarray) -> np.ndarray:
        distance = cv2.distanceTransform(np.uint8(~other), cv2.DIST_L2, cv2.DIST_MASK_PRECISE)
        return (distance[outline] <= reach).mean()

    return j, float(f_measure(share_near(ours, theirs), share_near(theirs, ours)))
