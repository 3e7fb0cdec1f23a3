"""`track`: from a video and its masks to a graph of instances, and from that to tracks."""

import logging
import os
from collections.abc import Iterable, Iterator, Sized
from itertools import zip_longest
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import expit
from skimage.measure import label

from vidgraph.algorithms.edges import components
from vidgraph.algorithms.grouping import best_rows
from vidgraph.graph.core import VideoGraph
from vidgraph.graph.footage import Footage, footage_of
from vidgraph.graph.pooling import find_pairs
from vidgraph.graph.runs import unpack
from vidgraph.objects.tracking.instances import Instances
from vidgraph.objects.tracking.linking import Linking, link_instances
from vidgraph.objects.tracking.measuring import measure_instances
from vidgraph.objects.tracking.tracks import Tracks
from vidgraph.results.leaves import DrawnLeaves
from vidgraph.support.checks import check_count, check_flag
from vidgraph.support.errors import InputError
from vidgraph.support.files import PathLike
from vidgraph.video.clip import Video, VideoLike, read_video
from vidgraph.video.masks import as_labels
from vidgraph.video.pairing import masks_for

MAX_GAP = 5
LONGEST_GAP = 50  # A flow and a mask are held for each frame of it.
_WHITE = 255
_MANY_PIECES = 3  # A pole parts a person in two.


def track(
    video: VideoLike,
    masks: PathLike | Iterable[ArrayLike],
    *,
    divisions: bool = True,
    max_gap: int = MAX_GAP,
) -> Tracks:
    """Link each frame's instance masks into tracks.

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
        Whether an instance may divide in two. Turn it off for people and cars.
    max_gap : int
        The most frames in a row, up to 50, in which a track may be missing.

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
    check_flag("divisions", divisions)
    check_count("max_gap", max_gap, 0, LONGEST_GAP)
    video = read_video(video)
    name = str(masks) if isinstance(masks, str | os.PathLike) else "masks"
    found, runs = measure_instances(video, _mask_frames(video, masks, name), max_gap + 1)
    if not len(found):
        raise InputError(f"{name}: every pixel is 0, the background, so there is nothing to track")
    linking = link_instances(found, divisions)
    labels = components(len(found), linking.links) + 1
    parents = {
        child: mother for mother, *pair in labels[linking.divisions].tolist() for child in pair
    }
    footage = footage_of(video)
    leaves = DrawnLeaves(_instance_graph(found, linking, footage), footage, map(unpack, runs))
    tracks = Tracks(
        leaves, labels, background=0, details={"parents": dict(sorted(parents.items()))}
    )
    tracks.method = f"track(divisions={bool(divisions)}, max_gap={max_gap})"
    tracks.inputs = [Path(masks).absolute()] if isinstance(masks, str | os.PathLike) else []
    return tracks


def _mask_frames(
    video: Video, masks: PathLike | Iterable[ArrayLike], name: str
) -> Iterator[np.ndarray]:
    """Yield one checked (H, W) mask for each frame of the video."""
    frames: Iterable[ArrayLike]
    if isinstance(masks, str | os.PathLike):
        frames = masks_for(video, masks)
    elif isinstance(masks, Iterable):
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


def _instance_graph(found: Instances, linking: Linking, footage: Footage) -> VideoGraph:
    """Join instances that touch, and those whose link was chosen or had a gain above 0."""
    chosen = np.vstack([linking.links, linking.divisions[:, :2], linking.divisions[:, ::2]])
    linked = find_pairs(chosen, linking.candidates, len(found)) >= 0
    kept = linked | (linking.gain > 0)
    pairs = linking.candidates[kept]
    graph = VideoGraph(found.frame, np.vstack([found.touching[:, :2], pairs]))
    when = {"source_frame": footage.frame_numbers[found.frame], "time": footage.times[found.frame]}
    for name, values in (when | found.nodes).items():
        if name not in ("frame", "shot"):
            graph.set_node_values(name, values)
    graph.set_edge_values("length", found.touching[:, 2], role="other", kind="spatial")
    graph.set_edge_values("overlap", found.overlap(*pairs.T), role="affinity", kind="temporal")
    graph.set_edge_values("gain", linking.gain[kept], role="signed", kind="temporal")
    graph.set_edge_values("linked", linked[kept], role="other", kind="temporal")
    # Instances of one frame are never the same thing.
    affinity = np.append(np.zeros(len(found.touching)), expit(linking.gain[kept]))
    graph.set_edge_values("affinity", affinity)
    graph.set_edge_values("distance", 1 - affinity)
    return graph
