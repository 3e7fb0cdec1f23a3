"""Visual words: dense SIFT descriptors, quantised by several dictionaries.

References
----------
Yi and Pavlovic, "Multi-cue structure preserving MRF for unconstrained video segmentation", 2015,
sections 3.3 and 4.2.
"""

from collections.abc import Sequence

import cv2
import numpy as np

from vidgraph.algorithms.kmeans import kmeans
from vidgraph.support.parallel import row_blocks, spread

DICTIONARY_SIZES = (100, 200, 400, 800, 1000)  # The paper's. It gives none of the rest.
STEP = 8  # pixels
_TRAINING_SAMPLE, _ROUNDS = 6000, 3  # Of k-means.


def visual_words(grey: Sequence[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """Describe a grid of points in each (H, W) uint8 frame.

    Returns
    -------
    grid : (n_points, 2) ndarray of int
        (y, x).
    words : (T, n_points, 5) ndarray of int
        One word from each dictionary, numbered on from the dictionary before.
    """
    rows, columns = (np.arange(min(STEP, side) // 2, side, STEP) for side in grey[0].shape)
    grid = np.array([(y, x) for y in rows for x in columns])
    points = [cv2.KeyPoint(float(x), float(y), STEP / 3, 0) for y, x in grid]

    def describe(frame: np.ndarray) -> np.ndarray:
        padded = np.pad(frame, [(0, max(0, 16 - side)) for side in frame.shape], mode="edge")
        return cv2.SIFT_create(nOctaveLayers=1).compute(padded, points)[1]

    descriptors = np.vstack(spread(describe, grey, "texture"))
    order = np.random.default_rng(0).permutation(len(descriptors))
    sample = descriptors[order[:_TRAINING_SAMPLE]]
    words, first = [], 0
    for size in DICTIONARY_SIZES:
        centres = kmeans(sample, min(size, len(sample)), n_rounds=_ROUNDS)[1].round()
        words.append(first + _nearest(descriptors, centres))
        first += size
    return grid, np.column_stack(words).reshape(len(grey), len(grid), -1)


def _nearest(descriptors: np.ndarray, centres: np.ndarray) -> np.ndarray:
    # These are small whole numbers, so the product is exact with any number of threads.
    half_norms = (centres**2).sum(axis=1) / 2
    blocks = row_blocks(len(descriptors), 2048)
    return np.concatenate(
        [(descriptors[b] @ centres.T - half_norms).argmax(axis=1) for b in blocks]
    )
