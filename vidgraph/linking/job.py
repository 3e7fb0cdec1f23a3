"""`track`: from a video and its masks to a graph of instances, and from that to tracks."""

import logging
import os
import zlib
from collections import deque
from collections.abc import Iterable, Iterator, Sized
from dataclasses import replace
from itertools import chain, islice, pairwise, zip_longest
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from skimage.measure import label

from vidgraph.algorithms.grouping import best_rows, mean_rows
from vidgraph.cues.cuts import is_scene_cut
from vidgraph.cues.flow import estimate_flow
from vidgraph.graph.core import VideoGraph
from vidgraph.graph.drawing import PackedDrawing
from vidgraph.graph.footage import footage_of
from vidgraph.graph.runs import encode, pack
from vidgraph.linking.candidates import candidate_graph
from vidgraph.linking.measuring import (
    Frame,
    join_windows,
    measure_frame,
    measure_window,
    steadied_flow,
)
from vidgraph.linking.solver import tracks_on
from vidgraph.linking.tracks import Tracks
from vidgraph.streaming.checkpoints import Arrays, run_arrays, stored_runs
from vidgraph.streaming.windows import Visit, collect_windows, window_spans
from vidgraph.support.checks import check_count, check_flag
from vidgraph.support.digests import file_stamp
from vidgraph.support.errors import InputError
from vidgraph.support.files import PathLike, files_of
from vidgraph.support.parallel import stream
from vidgraph.video.clip import Video, VideoLike, read_video
from vidgraph.video.masks import as_labels
from vidgraph.video.pairing import masks_for
from vidgraph.video.pixels import to_grey, to_rgb

MAX_GAP, LONGEST_GAP = 5, 50
_FLOW_STEPS = 6  # The flow is followed no further, since one is held for each frame of the way.
_WINDOW = 200  # Frames between checkpoints.
_WHITE = 255
_MANY_PIECES = 3  # A pole parts a person in two.
_CROWD = 8  # Among fewer instances, one could pass for another under a jolt that never happened.

Masks = PathLike | Iterable[ArrayLike]


def track(
    video: VideoLike,
    masks: Masks,
    *,
    divisions: bool = True,
    max_gap: int = MAX_GAP,
    checkpoint: PathLike | None = None,
) -> Tracks:
    """Link each frame's instance masks into tracks: `instance_graph`, and then `link`.

    Links are weighed by overlap under the optical flow, distance, size and appearance, on scales
    that are fitted to this video, and chosen together by a linear program. Frames are read once,
    a few at a time.

    Parameters
    ----------
    video : Video, path or ndarray
    masks : (T, H, W) array_like of int, iterable of (H, W) frames, or path
        0 is the background. Every other id in a frame is one instance, in however many pieces;
        ids need not agree between frames. In a boolean mask, or one of only 0 and 255, each
        connected piece is an instance. A path is anything that `read_labels` reads, and may
        cover the whole source of which `video` is a part.
    divisions : bool
        Whether an instance may divide in two. Turn it off for people and cars. Tracks may then
        run into one instance, and go on under their own ids when it parts.
    max_gap : int
        The most frames in a row, up to 50, in which a track may be missing.
    checkpoint : path, optional
        Keep finished work in the folder ``CHECKPOINT.parts``, so that the same call carries on
        after an interruption. The masks must be a path or an array.

    Returns
    -------
    Tracks
        Every instance is in one track, and a track holds at most one a frame. No track crosses a
        scene cut.

    Examples
    --------
    >>> masks = np.zeros((4, 32, 32), int)
    >>> masks[0, 4:12, 4:12], masks[1, 5:13, 5:13], masks[3, 7:15, 7:15] = 7, 2, 5
    >>> tracks = track(np.uint8(masks > 0) * 200, masks)
    >>> tracks.labels.tolist(), tracks.graph.node_values("original_id").tolist()
    ([1, 1, 1], [7, 2, 5])
    """
    graph = instance_graph(
        video, masks, divisions=divisions, max_gap=max_gap, checkpoint=checkpoint
    )
    tracks = tracks_on(graph, {})
    tracks.method = f"track(divisions={bool(divisions)}, max_gap={max_gap})"
    tracks.inputs = [Path(masks).absolute()] if isinstance(masks, str | os.PathLike) else []
    return tracks


def instance_graph(
    video: VideoLike,
    masks: Masks,
    *,
    divisions: bool = True,
    max_gap: int = MAX_GAP,
    checkpoint: PathLike | None = None,
) -> VideoGraph:
    """Return the graph whose nodes are instances, and whose temporal edges are possible links.

    Parameters
    ----------
    video, masks, divisions, max_gap, checkpoint
        As for `track`.

    Returns
    -------
    VideoGraph
        It paints, but holds no frames. An edge's ``gain`` is the log of how much likelier that link
        is than one track ending and another beginning. With `divisions`, the edge set ``sisters``
        joins instances that may be one mother's daughters.

    Examples
    --------
    >>> masks = np.zeros((2, 32, 32), int)
    >>> masks[0, 4:12, 4:12], masks[1, 5:13, 5:13] = 7, 2
    >>> instance_graph(np.uint8(masks > 0) * 200, masks).edges.tolist()
    [[0, 1]]
    """
    check_flag("divisions", divisions)
    check_count("max_gap", max_gap, 0, LONGEST_GAP)
    video = read_video(video)
    name = str(masks) if isinstance(masks, str | os.PathLike) else "masks"
    n_steps = min(max_gap + 1, _FLOW_STEPS)
    numbered = enumerate(_mask_frames(video, masks, name))
    held: deque[tuple[int, np.ndarray]] = deque(maxlen=n_steps)  # The next window shares these.

    def masks_of(span: range) -> Iterator[np.ndarray]:
        """Read no further than `span`. After a checkpoint, the masks before it are passed over."""
        yield from [mask for t, mask in held if t in span]
        for t, mask in islice(numbered, span.stop - (held[-1][0] + 1 if held else 0)):
            held.append((t, mask))
            if t in span:
                yield mask

    def work(visit: Visit) -> Arrays:
        return _measure(visit, masks_of(visit.span), n_steps)

    spans = window_spans(len(video), _WINDOW, n_steps)
    identity = None if checkpoint is None else ["track", n_steps, _identity(masks)]
    windows = collect_windows(video, spans, work, checkpoint, identity, {})
    deque(numbered, 0)  # This finds any mask too many.
    found = join_windows(windows, video.size, max_gap + 1)
    if not len(found):
        raise InputError(f"{name}: every pixel is 0, the background, so there is nothing to track")
    footage = footage_of(video)
    drawing = PackedDrawing(footage, [frame for each in windows for frame in stored_runs(each)])
    del windows
    graph = candidate_graph(found, divisions)
    graph.set_node_values("source_frame", footage.frame_numbers[graph.frame])
    graph.set_node_values("time", footage.times[graph.frame])
    graph.own_drawing = drawing
    return graph


def _identity(masks: Masks) -> Any:
    if isinstance(masks, str | os.PathLike):
        return file_stamp(files_of(Path(masks)))
    if not isinstance(masks, Sized):
        raise InputError("a checkpoint needs masks as a path or an array, to know them again")
    return [zlib.crc32(np.ascontiguousarray(mask).data) for mask in masks]


def _measure(visit: Visit, masks: Iterable[np.ndarray], n_steps: int) -> Arrays:
    """Return `measure_window`, and each own frame's runs of instances."""
    levels = visit.video.levels

    def measure(job: tuple[tuple[Any, np.ndarray], np.ndarray]) -> Frame:
        (raw_before, raw), mask = job
        rgb = to_rgb(raw, levels)
        frame = measure_frame(rgb, mask, None)
        n, inside = len(frame.nodes["area"]), mask != 0
        frame.nodes["channels"] = mean_rows(frame.node_map[inside], raw[inside], n)
        if raw_before is None or is_scene_cut(before := to_rgb(raw_before, levels), rgb):
            return frame
        flow = steadied_flow if n >= _CROWD else estimate_flow
        return replace(frame, backward=flow(to_grey(rgb), to_grey(before)))

    runs, n_instances = [], int(visit.before.get("n_instances", 0))

    def drawn(frames: Iterable[Frame]) -> Iterator[Frame]:
        nonlocal n_instances
        for t, frame in enumerate(frames):
            if t >= visit.n_shared:
                rows = encode(frame.node_map)
                rows[rows[:, 0] >= 0, 0] += n_instances
                runs.append(pack(rows))
                n_instances += len(frame.nodes["area"])
            yield frame

    jobs: Iterable[Any] = zip(pairwise(chain([None], visit.video)), masks, strict=True)
    arrays = measure_window(drawn(stream(measure, jobs)), visit.n_shared, n_steps)
    return arrays | run_arrays(runs) | {"n_instances": np.array(n_instances)}


def _mask_frames(video: Video, masks: Masks, name: str) -> Iterator[np.ndarray]:
    """Yield one checked (H, W) mask for each frame of the video."""
    frames: Iterable[ArrayLike]
    if isinstance(masks, str | os.PathLike):
        frames = masks_for(video, masks)
    elif isinstance(masks, Iterable) or np.ndim(masks):  # A zarr array iterates by indexing.
        frames = masks
    else:
        raise InputError(f"masks are a (T, H, W) array, frames or a path, got {masks!r}")
    if isinstance(frames, Sized) and len(frames) != len(video):
        raise InputError(f"{name}: {len(frames)} masks for the {len(video)} frames of {video.name}")
    warned = False
    for t, frame in zip_longest(range(len(video)), frames):
        if t is None or frame is None:
            raise InputError(f"{name}: there must be one for each of the {len(video)} frames")
        mask = as_labels(frame, name)
        if mask.shape != video.size:
            raise InputError(
                f"{name}: frame {t} has shape {mask.shape}, but the video {video.size}"
            )
        if mask.min() < 0:
            raise InputError(f"{name}: frame {t} has the id {mask.min()}; make the background 0")
        if np.asarray(frame).dtype == bool or not mask[mask != _WHITE].any():
            yield label(mask)  # A threshold's output: each connected piece is an instance.
            continue
        warned = warned or _warn_of_pieces(mask, f"{name}: frame {t}")
        yield mask.copy()  # Frames are read ahead, and a generator may reuse its buffer.


def _warn_of_pieces(mask: np.ndarray, where: str) -> bool:
    """Say so if one id lies in several pieces of like size, and return whether it does."""
    inside = mask != 0
    piece = label(mask)[inside] - 1
    area, ids = np.bincount(piece), np.zeros(piece.max() + 1, mask.dtype)
    ids[piece] = mask[inside]
    ids, owner = np.unique(ids, return_inverse=True)
    counts = np.bincount(owner, area > area[best_rows(owner, area)][owner] / 4)
    if counts.max() < _MANY_PIECES:
        return False
    logging.getLogger("vidgraph").warning(
        f"vidgraph: {where} has the id {ids[counts.argmax()]} in {counts.max():.0f} pieces, which "
        "count as one instance; if each is its own, pass boolean masks, or masks of 0 and 255"
    )
    return True
