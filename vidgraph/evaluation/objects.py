"""DAVIS's measures for object masks (Perazzi et al. 2016): region overlap J and boundary F."""

from collections.abc import Sequence
from itertools import product
from typing import Any

import cv2
import numpy as np
from scipy.optimize import linear_sum_assignment

from vidgraph.evaluation.precision_recall import f_measure, mixed_blocks
from vidgraph.evaluation.truth import paired
from vidgraph.evaluation.volumes import Labels, as_volume, run_starts
from vidgraph.graph.runs import boxes
from vidgraph.support.checks import check_count, check_flag
from vidgraph.support.errors import InputError
from vidgraph.support.parallel import stream
from vidgraph.video.masks import VOID, has_void

TOLERANCE = 0.008  # Of the frame's diagonal.
_CHOOSE_THEIR_OWN_IDS = ("find_objects", "track(")


def evaluate_masks(
    masks: Labels, truth: Labels, frames: Sequence[int] | None = None, *, match: bool | None = None
) -> dict[str, float]:
    """Score object masks as DAVIS's tool does; 0 is the background.

    Where the truth holds 255 beside other objects whose ids are all under 32, those pixels are
    void. A lone object on each side is the same one, whatever its id.

    Parameters
    ----------
    masks : Segmentation, (T, H, W) array_like of int, or a path
    truth : (T, H, W) array_like of int, or a path
        A folder of masks is paired with the frames by name, and only those frames are scored.
    frames : sequence of int, optional
        The frames to score, in place of the task's own.
    match : bool, optional
        False is the semi-supervised task: the ids are the truth's, void is background, and the
        first and last frames are left out if there are others. True is the unsupervised task:
        objects are matched one to one for the best J and F, void is left out, and every frame
        counts. By default, the results and files of `find_objects` and `track` are matched.

    Returns
    -------
    scores : dict
        ``j`` and ``f``, from 0 to 1, averaged over frames and objects.

    References
    ----------
    Perazzi et al., "A benchmark dataset and evaluation methodology for video object
    segmentation", CVPR 2016. Caelles et al., "The 2019 DAVIS challenge on VOS: unsupervised
    multi-object segmentation", 2019.

    Examples
    --------
    >>> evaluate_masks([[[0, 1, 1, 0]]], [[[0, 1, 1, 1]]])["j"] == 2 / 3
    True
    >>> evaluate_masks([[[2, 2, 1, 1]]], [[[1, 1, 2, 2]]], match=True)["j"]
    1.0
    """
    masks = as_volume(masks, "masks")
    match = masks.method.startswith(_CHOOSE_THEIR_OWN_IDS) if match is None else match
    check_flag("match", match)
    found, wanted, at = paired(masks, truth)
    objects, ours = (np.setdiff1d(volume.ids(), [0]) for volume in (wanted, found))
    if voided := has_void(objects):
        objects = objects[objects != VOID]
    if not len(objects):
        raise InputError(f"{wanted.name} holds no object")
    if match:
        # As in the tool, empty masks stand in where too few objects were found.
        candidates = [*ours.tolist(), *[None] * (len(objects) - len(ours))]
        pairs = list(product(candidates, objects.tolist()))
    else:
        pairs = _by_id(ours[ours != VOID] if voided and len(ours) > 1 else ours, objects)
    rows = _rows_to_score(frames, at, len(masks), whole=match)

    def score(frame: tuple[np.ndarray, np.ndarray]) -> np.ndarray:
        shown = np.where(frame[1] == VOID, 0, frame[0]) if match and voided else frame[0]
        return _frame_scores(shown, frame[1], pairs)

    totals = sum(stream(score, zip(found.select(rows), wanted.select(rows), strict=True)))
    scores = np.divide(totals, len(rows))
    if match:
        table = scores.reshape(-1, len(objects), 2)
        scores = table[linear_sum_assignment(table.sum(axis=2), maximize=True)]
    j, f = scores.mean(axis=0)
    return {"j": float(j), "f": float(f)}


def _by_id(ours: np.ndarray, objects: np.ndarray) -> list[tuple[Any, Any]]:
    """Pair each true object with the mask of its own id."""
    if len(ours) == len(objects) == 1:
        return [(ours[0], objects[0])]
    if len(ours) and not np.isin(ours, objects).any():
        raise InputError(
            f"the masks have ids {ours[:5].tolist()}, but the truth has {objects[:5].tolist()}; "
            "pass match=True (--match) to pair them by their overlap"
        )
    return [(i, i) for i in objects.tolist()]


def _rows_to_score(
    frames: Sequence[int] | None, at: np.ndarray, n_frames: int, whole: bool
) -> np.ndarray:
    """Choose among the frames `at`, which have truth."""
    if frames is None:
        inner = (at > 0) & (at < n_frames - 1)
        return np.flatnonzero(inner | whole | ~inner.any())
    check_count("the number of frames", len(frames))
    for t in frames:
        check_count("a frame", t, -n_frames, n_frames - 1)
        if t % n_frames not in at:
            raise InputError(f"frame {t} has no truth")
    return np.flatnonzero(np.isin(at, np.mod(frames, n_frames)))


def _frame_scores(found: np.ndarray, wanted: np.ndarray, pairs: list[tuple]) -> np.ndarray:
    """Return (n_pairs, 2) J and F of one frame, for pairs of a found and a true id."""
    reach = np.ceil(TOLERANCE * np.hypot(*found.shape))
    ours, theirs = _boxes(found), _boxes(wanted)
    scores = np.zeros((len(pairs), 2))
    for row, (i, k) in enumerate(pairs):
        present = [box for box in (ours.get(i), theirs.get(k)) if box]
        if not present:
            scores[row] = 1
            continue
        tops, lefts, bottoms, rights = zip(*present, strict=True)
        if max(max(tops) - min(bottoms), max(lefts) - min(rights)) > reach:
            continue  # Most pairs lie too far apart to score anything.
        # Both outlines lie within a pixel of this box, which is mostly far smaller than the frame.
        box = np.s_[
            max(min(tops) - 1, 0) : max(bottoms) + 1, max(min(lefts) - 1, 0) : max(rights) + 1
        ]
        scores[row] = _j_and_f(found[box] == i, wanted[box] == k, reach)
    return scores


def _boxes(frame: np.ndarray) -> dict[int, list[int]]:
    """Return each id's top, left, bottom and right."""
    starts = run_starts(frame)
    ids, row = np.unique(frame.take(starts), return_inverse=True)
    corners = boxes(row, np.diff(starts, append=frame.size), frame.shape[1], len(ids))
    return dict(zip(ids.tolist(), corners.tolist(), strict=True))


def _j_and_f(found: np.ndarray, wanted: np.ndarray, reach: float) -> tuple[float, float]:
    j = np.count_nonzero(found & wanted) / np.count_nonzero(found | wanted)
    ours, theirs = mixed_blocks(found), mixed_blocks(wanted)
    if not (ours.any() and theirs.any()):
        return j, float(ours.any() == theirs.any())

    def share_near(outline: np.ndarray, other: np.ndarray) -> np.ndarray:
        distance = cv2.distanceTransform(np.uint8(~other), cv2.DIST_L2, cv2.DIST_MASK_PRECISE)
        return (distance[outline] <= reach).mean()

    return j, float(f_measure(share_near(ours, theirs), share_near(theirs, ours)))
