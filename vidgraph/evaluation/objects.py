"""DAVIS's measures for object masks (Perazzi et al. 2016): region overlap J and boundary F."""

from collections.abc import Sequence

import cv2
import numpy as np
from numpy.typing import ArrayLike

from vidgraph.evaluation.metrics import label_volume
from vidgraph.evaluation.precision_recall import f_measure, mixed_blocks
from vidgraph.results.segmentation import Segmentation
from vidgraph.support.errors import InputError
from vidgraph.support.parallel import spread

TOLERANCE = 0.008  # Of the frame's diagonal.


def evaluate_masks(
    masks: Segmentation | ArrayLike, truth: ArrayLike, frames: Sequence[int] | None = None
) -> dict[str, float]:
    """Score object masks whose ids are those of the truth; 0 is the background.

    A lone object on each side is the same one, whatever its id.

    Parameters
    ----------
    masks : Segmentation or (T, H, W) array_like of int
    truth : (T, H, W) array_like of int, or a path
    frames : sequence of int, optional
        The frames to score; by default all but the first and last, if there are any others.

    Returns
    -------
    scores : dict
        ``j`` and ``f``, from 0 to 1, averaged over frames and objects.
    """
    found, wanted = label_volume(masks, "masks"), label_volume(truth, "truth")
    if found.shape != wanted.shape:
        raise InputError(f"masks have shape {found.shape}, but the truth has {wanted.shape}")
    objects = np.unique(wanted[wanted != 0])
    if not len(objects):
        raise InputError("the truth holds no object")
    ours = np.unique(found[found != 0])
    if len(ours) == len(objects) == 1:
        found = np.where(found != 0, objects[0], 0)
    elif len(ours) and not np.isin(ours, objects).any():
        raise InputError(
            f"the masks have ids {ours[:5].tolist()}, but the truth has {objects[:5].tolist()}"
        )
    if frames is None:
        frames = range(1, len(found) - 1) or range(len(found))
    reach = np.ceil(TOLERANCE * np.hypot(*found.shape[1:]))

    def near(rim: np.ndarray, other: np.ndarray) -> float:
        distance = cv2.distanceTransform(np.uint8(~other), cv2.DIST_L2, cv2.DIST_MASK_PRECISE)
        return float((distance[rim] <= reach).mean())

    def score(job: tuple[int, int]) -> tuple[float, float]:
        a, b = found[job[0]] == job[1], wanted[job[0]] == job[1]
        union, rim_a, rim_b = np.count_nonzero(a | b), mixed_blocks(a), mixed_blocks(b)
        j = np.count_nonzero(a & b) / union if union else 1.0
        if not (rim_a.any() and rim_b.any()):
            return j, float(rim_a.any() == rim_b.any())
        return j, float(f_measure(np.array(near(rim_a, rim_b)), np.array(near(rim_b, rim_a))))

    j, f = np.mean(spread(score, [(t, i) for t in frames for i in objects]), axis=0)
    return {"j": float(j), "f": float(f)}
