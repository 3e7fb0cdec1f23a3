"""The supervoxel metrics of Xu and Corso (2012), as Le et al. (2016) report them.

All but the boundary scores follow from one table: how many pixels each segment shares with each
true region in each frame. So a clip is scored in one pass, a frame at a time.
"""

from collections.abc import Iterable, Iterator

import numpy as np
from numpy.typing import ArrayLike

from vidgraph.algorithms.grouping import best_rows, count_pairs
from vidgraph.evaluation.truth import paired
from vidgraph.evaluation.volumes import Labels, as_volume, compact, label_array, run_starts
from vidgraph.support.checks import check_count
from vidgraph.support.errors import InputError
from vidgraph.video.clip import VideoLike, read_video

Overlaps = tuple[np.ndarray, np.ndarray, np.ndarray]  # segment id, region id, shared pixels


def evaluate(
    labels: Labels,
    truth: Labels,
    video: VideoLike | None = None,
    *,
    void: int | None = 0,
    ignore: int | None = None,
) -> dict[str, float]:
    """Score a segmentation against ground truth. docs/evaluation.md has the formulas.

    Parameters
    ----------
    labels : Segmentation, (T, H, W) array_like of int, or a path
        Every id is a segment, 0 too.
    truth : (T, H, W) array_like of int, or a path
        A folder of masks is paired with the frames by name, and only those frames are scored.
    video : Video, path or ndarray, optional
        Adds ``explained_variation``.
    void : int or None
        The truth id that is not a region. Its voxels count in a segment's size, as in LIBSVX.
    ignore : int, optional
        A truth id whose voxels count for nothing.

    Returns
    -------
    scores : dict
        ``segments``; accuracy ``acc`` and ``acc_2d`` in percent; undersegmentation error ``ue``
        and ``ue_2d`` as ratios; boundary recall ``br`` and precision ``bp`` in percent; and the
        mean ``length`` in frames. More segments make most of them easier, but not ``iou``: that of
        each region's best single segment, from 0 to 1. Nor ``volume_f``, the F of volume precision
        and recall, which is there if the truth has two regions or more.

    References
    ----------
    Xu and Corso, "Evaluation of super-voxel methods for early video processing", CVPR 2012.

    Examples
    --------
    >>> evaluate([[[1, 1, 1, 2]]], [[[5, 5, 7, 7]]])["acc"]
    75.0
    """
    for name, value in {"void": void, "ignore": ignore}.items():
        if value is not None:
            check_count(name, value, -(2**63))
    volume, regions, _ = paired(labels, truth)
    tables, present, (both, n_theirs, n_ours) = [], [], np.zeros(3, int)
    for ours, theirs in zip(_with_neighbours(volume), _with_neighbours(regions), strict=True):
        segment, region, shared = _overlaps(ours[1], theirs[1])
        present.append(np.unique(segment))
        tables.append(tuple(column[region != ignore] for column in (segment, region, shared)))
        found, wanted = _boundary(*ours), _boundary(*theirs)
        if void is not None:
            wanted &= theirs[1] != void
        if ignore is not None:  # Nobody knows where the boundaries run in or beside it.
            unknown = [frame == ignore for frame in theirs]
            known = ~(unknown[1] | _boundary(*unknown))
            found, wanted = found & known, wanted & known
        both += np.count_nonzero(found & wanted)
        n_theirs += np.count_nonzero(wanted)
        n_ours += np.count_nonzero(found)

    segment, region, shared = _summed(*map(np.concatenate, zip(*tables, strict=True)))
    classes, whole = _region_scores(segment, region, shared)
    scored = classes != void
    if not scored.any():
        raise InputError(f"{regions.name} holds only the void id {void}")
    # A region's 2D scores are averaged over the frames that hold it.
    flat, n_frames = np.zeros_like(whole), np.zeros((len(classes), 1))
    for here, values in (_region_scores(*table) for table in tables):
        flat[classes.searchsorted(here)] += values
        n_frames[classes.searchsorted(here)] += 1
    acc, ue, iou = whole[scored].mean(axis=0).tolist()
    acc_2d, ue_2d, _ = (flat / n_frames)[scored].mean(axis=0).tolist()
    n_segments = len(np.unique(np.concatenate(present)))
    scores = {
        "segments": n_segments,
        "acc": acc,
        "ue": ue,
        "iou": iou,
        "br": float(100 * both / max(n_theirs, 1)),
        "bp": float(100 * both / max(n_ours, 1)),
        "acc_2d": acc_2d,
        "ue_2d": ue_2d,
        "length": sum(map(len, present)) / n_segments,
    }
    if scored.sum() > 1:
        known = region != void
        scores["volume_f"] = _volume_f(segment[known], region[known], shared[known])
    if video is not None:
        scores["explained_variation"] = explained_variation(labels, video)
    return scores


def _with_neighbours(frames: Iterable[np.ndarray]) -> Iterator[tuple[np.ndarray, ...]]:
    """Yield each frame between the one before and the one after; at either end, itself."""
    frames = iter(frames)
    before = frame = next(frames)
    for after in frames:
        yield before, frame, after
        before, frame = frame, after
    yield before, frame, frame


def _boundary(before: np.ndarray, frame: np.ndarray, after: np.ndarray) -> np.ndarray:
    """Mark the voxels of `frame` that differ from one of their six neighbours."""
    marked = (frame != before) | (frame != after)
    for ids, marks in ((frame, marked), (frame.T, marked.T)):
        step = ids[1:] != ids[:-1]
        marks[1:] |= step
        marks[:-1] |= step
    return marked


def _overlaps(segments: np.ndarray, regions: np.ndarray) -> Overlaps:
    """Tabulate one frame."""
    starts = run_starts(segments, regions)
    return _summed(
        segments.take(starts), regions.take(starts), np.diff(starts, append=regions.size)
    )


def _summed(segment: np.ndarray, region: np.ndarray, shared: np.ndarray) -> Overlaps:
    """Add up the rows that name the same segment and region."""
    order = np.lexsort((region, segment))
    segment, region = segment[order], region[order]
    starts = run_starts(segment, region)
    return segment[starts], region[starts], np.add.reduceat(shared[order], starts)


def _region_scores(
    segment: np.ndarray, region: np.ndarray, shared: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the regions' ids, and their (n, 3) accuracy, undersegmentation error and best IoU."""
    classes, region = np.unique(region, return_inverse=True)
    segment = np.unique(segment, return_inverse=True)[1]
    size, area = np.bincount(segment, shared)[segment], np.bincount(region, shared)
    inside = np.bincount(region, shared * (2 * shared >= size))
    best = np.zeros(len(classes))
    np.maximum.at(best, region, shared / (size + area[region] - shared))
    return classes, np.c_[100 * inside / area, np.bincount(region, size) / area - 1, best]


def _volume_f(segment: np.ndarray, region: np.ndarray, shared: np.ndarray) -> float:
    """Match each segment and each region with its largest overlap (Galasso et al. 2013).

    Precision leaves out the largest region's voxels, which one segment would get for nothing.
    """
    segment, region = (np.unique(ids, return_inverse=True)[1] for ids in (segment, region))
    total, largest = shared.sum(), np.bincount(region, shared).max()
    precision = (shared[best_rows(segment, shared)].sum() - largest) / (total - largest)
    recall = shared[best_rows(region, shared)].sum() / total
    return float(2 * precision * recall / (precision + recall))


def explained_variation(labels: Labels, video: VideoLike) -> float:
    """Return the share of the video's variance that segment means explain, from 0 to 1.

    Parameters
    ----------
    labels : Segmentation, (T, H, W) array_like of int, or a path
    video : Video, path or ndarray

    Examples
    --------
    >>> halves = np.uint8([[[[0, 0, 0]] * 2 + [[9, 9, 9]] * 2] * 2])
    >>> explained_variation([[[1, 1, 2, 2]] * 2], halves)
    1.0
    """
    volume, video = as_volume(labels), read_video(video)
    if volume.shape != video.shape[:3]:
        raise InputError(
            f"{volume.name} has shape {volume.shape}, but the video has {video.shape[:3]}"
        )
    origin = video[0].mean(axis=(0, 1), dtype=float)  # Sums about it lose less to rounding.
    tables, squares = [], 0.0
    for segments, frame in zip(volume, video, strict=True):
        starts = run_starts(segments)
        columns = [np.diff(starts, append=segments.size)]
        for channel, typical in enumerate(origin):
            values = frame[..., channel].ravel() - typical
            columns.append(np.add.reduceat(values, starts))
            squares += np.square(values, out=values).sum()
        tables.append(_sums_by_id(segments.take(starts), np.column_stack(columns)))
    sums = _sums_by_id(*map(np.concatenate, zip(*tables, strict=True)))[1]
    sizes, sums = sums[:, 0], sums[:, 1:]
    of_mean = np.square(sums.sum(axis=0)).sum() / sizes.sum()
    between = (np.square(sums).sum(axis=1) / sizes).sum() - of_mean
    return float(between / (squares - of_mean)) if squares - of_mean > 1e-12 else 1.0


def _sums_by_id(ids: np.ndarray, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    distinct, index = np.unique(ids, return_inverse=True)
    return distinct, np.column_stack([np.bincount(index, column) for column in rows.T])


def best_grouping(nodes: ArrayLike, truth: ArrayLike) -> np.ndarray:
    """Give each id in the (T, H, W) volume `nodes` the truth id that most of it has.

    Scoring this volume gives the ceiling of any method that groups those nodes.

    Parameters
    ----------
    nodes, truth : (T, H, W) array_like of int

    Returns
    -------
    labels : (T, H, W) ndarray of int

    Examples
    --------
    >>> best_grouping([[[1, 1, 1, 2]]], [[[5, 5, 7, 7]]]).tolist()
    [[[5, 5, 5, 7]]]
    """
    (_, volume), (classes, regions) = compact(label_array(nodes)), compact(label_array(truth))
    node, region, shared = count_pairs(volume, regions)
    return classes[region[best_rows(node, shared)]][volume]
