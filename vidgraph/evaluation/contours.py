"""Scoring a contour map as BSDS500 does."""

from collections.abc import Sequence

import cv2
import numpy as np
from numpy.typing import ArrayLike
from skimage.morphology import thin

from vidgraph.evaluation.precision_recall import boundary_counts


def contour_counts(
    contours: np.ndarray, truths: Sequence[np.ndarray], thresholds: ArrayLike
) -> np.ndarray:
    """Return (n_thresholds, 4) counts of an (H, W) strength map, thinned at each threshold."""
    return np.array([boundary_counts(thin(contours >= t), truths) for t in np.ravel(thresholds)])


def suppress_non_maxima(contours: np.ndarray) -> np.ndarray:
    """Keep the crest of each ridge in an (H, W) strength map, and zero the rest."""
    crest = cv2.GaussianBlur(contours.astype(np.float32), (0, 0), 0.7)
    smooth = cv2.GaussianBlur(crest, (0, 0), 1.7)
    xx, xy, yy = (cv2.Sobel(smooth, -1, dx, 2 - dx) for dx in (2, 1, 0))
    across = np.arctan2(-2 * xy, yy - xx) / 2  # The direction that curves down most.
    y, x = np.indices(crest.shape, np.float32)
    keep = np.ones(crest.shape, bool)
    for side in (1, -1):
        at = (x + side * np.cos(across), y + side * np.sin(across))
        keep &= 1.01 * crest >= cv2.remap(
            crest, *at, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE
        )
    return crest * keep
