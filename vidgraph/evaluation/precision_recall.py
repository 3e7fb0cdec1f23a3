"""Boundary and volume precision-recall, as in BSDS500 and VSB100 (Galasso et al. 2013).

A level is scored as four counts: precision's numerator and denominator, then recall's.
Counts, never ratios, are summed over frames, annotators and videos.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import csr_array
from scipy.sparse.csgraph import min_weight_full_bipartite_matching
from scipy.spatial import KDTree
from skimage.morphology import thin

from vidgraph.algorithms.grouping import best_rows, count_pairs
from vidgraph.evaluation.volumes import compact, label_array
from vidgraph.support.errors import InputError

TOLERANCE = 0.0075  # Of the frame's diagonal.


def mixed_blocks(labels: np.ndarray) -> np.ndarray:
    """Mark the top-left pixel of each 2x2 block of (H, W) labels that holds more than one."""
    padded = np.pad(labels, ((0, 1), (0, 1)), mode="edge")
    return (labels != padded[1:, :-1]) | (labels != padded[:-1, 1:]) | (labels != padded[1:, 1:])


def boundary_map(labels: np.ndarray) -> np.ndarray:
    """Return the thin boundaries of (H, W) labels.

    Examples
    --------
    >>> boundary_map(np.array([[1, 1, 2, 2]] * 2)).astype(int).tolist()
    [[0, 1, 0, 0], [0, 1, 0, 0]]
    """
    return thin(mixed_blocks(labels))


def boundary_counts(found: np.ndarray, truths: Sequence[np.ndarray]) -> np.ndarray:
    """Match a thin (H, W) boundary map one-to-one to each annotator's, and return the counts.

    Examples
    --------
    >>> line = np.eye(4, dtype=bool)
    >>> boundary_counts(line, [line, line[::-1]]).tolist()
    [4.0, 4.0, 4.0, 8.0]
    """
    ours = np.argwhere(found)
    tree, limit = KDTree(ours), TOLERANCE * np.hypot(*found.shape)
    matched, recalled, total = np.zeros(len(ours), bool), 0, 0
    for truth in truths:
        if truth.shape != found.shape:
            raise InputError(f"boundaries have shape {found.shape}, but the truth {truth.shape}")
        theirs = np.argwhere(truth)
        total += len(theirs)
        near = KDTree(theirs).sparse_distance_matrix(tree, limit, output_type="ndarray")
        if not len(near):
            continue
        rows = np.unique(near["i"], return_inverse=True)[1]
        used, columns = np.unique(near["j"], return_inverse=True)
        # Each true pixel may instead take a costly column of its own. Whole-number costs keep
        # the solver from cycling.
        spare = np.arange(rows.max() + 1)
        costs = np.append(
            1 + np.round(100 * near["v"]), np.full(len(spare), round(1e4 * limit) + 2)
        )
        ends = np.array([np.append(rows, spare), np.append(columns, len(used) + spare)], np.int32)
        chosen = min_weight_full_bipartite_matching(csr_array((costs, tuple(ends))))[1]
        matched[used[chosen[chosen < len(used)]]] = True
        recalled += int((chosen < len(used)).sum())
    return np.array([matched.sum(), len(ours), recalled, total], float)


def volume_counts(labels: ArrayLike, truths: Sequence[ArrayLike]) -> np.ndarray:
    """Return the counts of volume precision-recall.

    Parameters
    ----------
    labels : (T, H, W) array_like of int
        0 means unlabelled.
    truths : sequence of (T, H, W) array_like of int
        One per annotator. A negative id, on either side, leaves a voxel out.

    Examples
    --------
    >>> volume_counts([[[1, 1, 1, 2]]], [[[[5, 5, 7, 7]]]]).tolist()
    [1.0, 2.0, 1.0, 2.0]
    """
    volume, counts = label_array(labels), np.zeros(4)
    for annotation in truths:
        truth = label_array(annotation, "truth")
        if truth.shape != volume.shape:
            raise InputError(f"labels have shape {volume.shape}, but the truth has {truth.shape}")
        valid = (volume >= 0) & (truth >= 0)
        if not valid.any():
            continue
        (ids, ours), (classes, theirs) = compact(volume[valid]), compact(truth[valid])
        segment, region, shared = count_pairs(ours, theirs)
        shared = shared * (ids[segment] != 0)
        largest = np.bincount(region, shared).max()
        counts += [
            shared[best_rows(segment, shared)].sum() - largest,
            shared.sum() - largest,
            shared[best_rows(region, shared)].sum() - len(classes),
            len(ours) - len(classes),
        ]
    return counts


def _ratio(top: np.ndarray, bottom: np.ndarray) -> np.ndarray:
    return np.maximum(top, 0) / np.where(bottom > 0, bottom, np.inf)


def precision_recall(counts: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
    """Turn (..., 4) counts into precision and recall; a zero denominator gives 0.

    Examples
    --------
    >>> [float(ratio) for ratio in precision_recall([3, 4, 1, 2])]
    [0.75, 0.5]
    """
    four = np.moveaxis(np.asarray(counts, float), -1, 0)
    return _ratio(four[0], four[1]), _ratio(four[2], four[3])


def f_measure(precision: np.ndarray, recall: np.ndarray) -> np.ndarray:
    """Return the harmonic mean."""
    return _ratio(2 * precision * recall, precision + recall)


@dataclass(frozen=True, eq=False)
class Curve:
    """A precision-recall curve over a data set.

    Attributes
    ----------
    precision, recall : (n_levels,) ndarray
    ods : float
        The best F with one level for all videos, interpolated between levels.
    oss : float
        F with each video at its own best level.
    ap : float
        The area under the curve.
    best_level : int
        The level nearest to the ODS.

    References
    ----------
    Galasso et al., "A unified video segmentation benchmark: annotation, metrics and analysis",
    ICCV 2013.

    Examples
    --------
    >>> Curve.from_counts([[[4, 4, 1, 4], [3, 4, 3, 4]]]).best_level
    1
    """

    precision: np.ndarray
    recall: np.ndarray
    ods: float
    oss: float
    ap: float
    best_level: int

    @classmethod
    def from_counts(cls, videos: Sequence[ArrayLike]) -> "Curve":
        """Pool each video's (n_levels, 4) counts; one with fewer levels repeats its last.

        Examples
        --------
        >>> Curve.from_counts([[[1, 2, 1, 2]], [[2, 2, 2, 2]]]).ods
        0.75
        """
        tables = [np.atleast_2d(np.asarray(counts, float)) for counts in videos]
        levels = np.arange(max(map(len, tables)))
        counts = np.array([table[np.minimum(levels, len(table) - 1)] for table in tables])
        precision, recall = precision_recall(counts.sum(axis=0))
        between = np.linspace(0, levels[-1], 99 * levels[-1] + 1)
        along = f_measure(np.interp(between, levels, precision), np.interp(between, levels, recall))
        own_best = f_measure(*precision_recall(counts)).argmax(axis=1)
        oss = f_measure(*precision_recall(counts[np.arange(len(counts)), own_best].sum(axis=0)))
        distinct, at = np.unique(recall, return_index=True)
        ap = 0.01 * np.interp(np.linspace(0, 1, 101), distinct, precision[at], right=0).sum()
        if len(distinct) == 1:
            ap = precision[0] * recall[0]
        best = round(between[along.argmax()])
        return cls(precision, recall, float(along.max()), float(oss), float(ap), best)


def segment_spans(labels: ArrayLike) -> np.ndarray:
    """Return VSB100's length of each segment: last frame minus first, plus one.

    Examples
    --------
    >>> segment_spans([[[1, 2]], [[2, 2]], [[1, 3]]]).tolist()
    [3, 2, 1]
    """
    ids, volume = compact(label_array(labels))
    first, last = np.empty((2, len(ids)), int)
    for t in range(len(volume)):
        last[volume[t]] = t
        first[volume[-1 - t]] = len(volume) - 1 - t
    return (last - first + 1)[ids > 0]
