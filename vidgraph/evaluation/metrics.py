"""The supervoxel metrics of Xu and Corso (2012), as Le et al. (2016) report them."""

import os

import numpy as np
from numpy.typing import ArrayLike

from vidgraph.algorithms.grouping import best_rows, count_pairs, count_rows, sum_rows
from vidgraph.results.segmentation import Segmentation
from vidgraph.support.checks import check_count
from vidgraph.support.errors import InputError
from vidgraph.support.parallel import spread
from vidgraph.video.clip import VideoLike, read_video
from vidgraph.video.masks import as_labels, read_labels


def label_volume(labels: Segmentation | ArrayLike, name: str = "labels") -> np.ndarray:
    """Return a result, an array or a file as a (T, H, W) integer array."""
    if isinstance(labels, str | os.PathLike):
        return read_labels(labels)
    volume = labels.volume() if isinstance(labels, Segmentation) else as_labels(labels, name)
    if volume.ndim != 3 or not volume.size:
        raise InputError(f"{name} must have shape (T, H, W), got {volume.shape}")
    return volume


def compact(volume: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the ids in a volume, in rising order, and the volume as indices into them."""
    if volume.min() < 0 or volume.max() > 1 << 24:
        ids, inverse = np.unique(volume, return_inverse=True)
        return ids, inverse.reshape(volume.shape).astype(np.int32)
    present = np.zeros(int(volume.max()) + 1, bool)
    present[volume] = True
    return np.flatnonzero(present), (present.cumsum(dtype=np.int32) - 1)[volume]


def evaluate(
    labels: Segmentation | ArrayLike,
    truth: ArrayLike,
    video: VideoLike | None = None,
    *,
    void: int | None = 0,
) -> dict[str, float]:
    """Score a segmentation against ground truth. docs/evaluation.md has the formulas.

    Parameters
    ----------
    labels : Segmentation or (T, H, W) array_like of int
        Every id is a segment, 0 too.
    truth : (T, H, W) array_like of int, or a path
    video : Video, path or ndarray, optional
        Adds ``explained_variation``.
    void : int or None
        The truth id that is not a region.

    Returns
    -------
    scores : dict
        ``segments``; accuracy ``acc`` and ``acc_2d`` in percent; undersegmentation error ``ue``
        and ``ue_2d`` as ratios; boundary recall ``br`` and precision ``bp`` in percent; and the
        mean ``length`` in frames. More segments make most of them easier.

    Examples
    --------
    >>> evaluate([[[1, 1, 1, 2]]], [[[5, 5, 7, 7]]])["acc"]
    75.0
    """
    if void is not None:
        check_count("void", void, -(2**63))
    volume, regions = label_volume(labels), label_volume(truth, "truth")
    if volume.shape != regions.shape:
        raise InputError(f"labels have shape {volume.shape}, but the truth has {regions.shape}")
    (ids, volume), (classes, regions) = compact(volume), compact(regions)
    scored = classes != void
    if not scored.any():
        raise InputError(f"the truth holds only the void id {void}")

    def tabulate(t: int) -> tuple[np.ndarray, ...]:
        ours, theirs = _boundary(volume, t), _boundary(regions, t) & scored[regions[t]]
        shared = np.array([np.count_nonzero(mask) for mask in (ours & theirs, theirs, ours)])
        return np.array(count_pairs(volume[t], regions[t])), shared

    tables, shared = zip(*spread(tabulate, range(len(volume))), strict=True)
    both, n_theirs, n_ours = np.sum(shared, axis=0)
    per_frame = np.array([_overlap_scores(len(classes), *table) for table in tables])
    pooled = _pooled(np.hstack(tables))
    flat = np.nanmean(per_frame[..., scored], axis=0).mean(axis=1)
    whole = _overlap_scores(len(classes), *pooled)[:, scored].mean(axis=1)
    scores = {
        "segments": len(ids),
        "acc": float(whole[0]),
        "ue": float(whole[1]),
        "iou": float(whole[2]),
        "br": float(100 * both / max(n_theirs, 1)),
        "bp": float(100 * both / max(n_ours, 1)),
        "acc_2d": float(flat[0]),
        "ue_2d": float(flat[1]),
        "length": sum(len(np.unique(table[0])) for table in tables) / len(ids),
    }
    if video is not None:
        scores["explained_variation"] = explained_variation(volume, video)
    return scores


def _pooled(cells: np.ndarray) -> tuple[np.ndarray, ...]:
    width = cells[1].max() + 1
    keys, row = np.unique(cells[0] * width + cells[1], return_inverse=True)
    return keys // width, keys % width, sum_rows(row, cells[2], len(keys))


def _overlap_scores(
    n_regions: int, segment: np.ndarray, region: np.ndarray, shared: np.ndarray
) -> np.ndarray:
    """Return (2, n_regions) accuracy and undersegmentation error; NaN for an absent region."""
    size = np.bincount(segment, shared)[segment]
    area = sum_rows(region, shared, n_regions)
    area[area == 0] = np.nan
    inside = sum_rows(region, shared * (2 * shared >= size), n_regions)
    best = np.zeros(n_regions)
    np.maximum.at(best, region, shared / (size + area[region] - shared))
    return np.array([100 * inside / area, sum_rows(region, size, n_regions) / area - 1, best])


def _boundary(volume: np.ndarray, t: int) -> np.ndarray:
    """Mark the voxels of frame `t` that differ from one of their six neighbours."""
    frame = volume[t]
    marked = (frame != volume[max(t - 1, 0)]) | (frame != volume[min(t + 1, len(volume) - 1)])
    for ids, marks in ((frame, marked), (frame.T, marked.T)):
        step = ids[1:] != ids[:-1]
        marks[1:] |= step
        marks[:-1] |= step
    return marked


def explained_variation(labels: Segmentation | ArrayLike, video: VideoLike) -> float:
    """Return the share of the video's variance that segment means explain, from 0 to 1."""
    (ids, volume), video = compact(label_volume(labels)), read_video(video)
    if volume.shape != video.shape[:3]:
        raise InputError(f"labels have shape {volume.shape}, but the video has {video.shape[:3]}")
    origin = video[0].mean(axis=(0, 1))  # Sums about a typical value lose less to rounding.
    sums, squares = np.zeros((len(ids), len(origin))), 0.0
    for segments, frame in zip(volume, video, strict=True):
        sums += sum_rows(segments, frame - origin, len(ids))
        squares += np.square(frame - origin).sum()
    of_mean = np.square(sums.sum(axis=0)).sum() / volume.size
    between = (np.square(sums).sum(axis=1) / count_rows(volume, len(ids))).sum() - of_mean
    return float(between / (squares - of_mean)) if squares - of_mean > 1e-12 else 1.0


def best_grouping(nodes: ArrayLike, truth: ArrayLike) -> np.ndarray:
    """Give each id in the (T, H, W) volume `nodes` the truth id that most of it has.

    Scoring this volume gives the ceiling of any method that groups those nodes.

    Parameters
    ----------
    nodes, truth : (T, H, W) array_like of int

    Returns
    -------
    labels : (T, H, W) ndarray of int
    """
    (_, volume), (classes, regions) = compact(label_volume(nodes)), compact(label_volume(truth))
    node, region, shared = count_pairs(volume, regions)
    return classes[region[best_rows(node, shared)]][volume]
