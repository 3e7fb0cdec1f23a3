"""`build_graph`: run the cues, then attach the standard features."""

import json
import os
from collections.abc import Callable
from itertools import chain, groupby, starmap
from typing import Any

import numpy as np

from vidgraph.cues import sources
from vidgraph.cues.carrying import Frame, carry_contours, key_frames
from vidgraph.cues.motion import Motion
from vidgraph.cues.superpixels import connected_pieces
from vidgraph.cues.supervoxels import check_voxels, supervoxels
from vidgraph.cues.upsampling import upsample
from vidgraph.features.node_maps import SHORTER, keep_ids, number_nodes
from vidgraph.features.objectness import own_motion
from vidgraph.features.semantics import objectness, semantics
from vidgraph.features.standard import measure
from vidgraph.graph.core import VideoGraph
from vidgraph.graph.pixels import Pixels
from vidgraph.support import limits
from vidgraph.support.checks import check_count, check_number
from vidgraph.support.errors import InputError
from vidgraph.support.parallel import spread, stream, track
from vidgraph.video.clip import VideoLike, read_video
from vidgraph.video.pixels import resize, to_lab, to_rgb

N_SUPERPIXELS = 400
# By default, small frames are enlarged toward this many pixels for the contour network.
_NETWORK_PIXELS, _MOST_ENLARGED = 80_000, 1.4
WORKING_PIXELS = 427 * 240


def working_size(size: tuple[int, ...], working_pixels: int | None) -> tuple[int, ...]:
    """Return the (height, width) at which frames of `size` are processed."""
    if working_pixels is None:
        return size
    check_count("working_pixels", working_pixels)
    scale = (working_pixels / (size[0] * size[1])) ** 0.5
    # A slight reduction would blur the frames and save little.
    return size if scale > 0.85 else tuple(max(1, round(side * scale)) for side in size)


def default_quality(size: tuple[int, ...]) -> float:
    """Return the factor by which frames of a working `size` are enlarged to find contours."""
    return min(max((_NETWORK_PIXELS / (size[0] * size[1])) ** 0.5, 1.0), _MOST_ENLARGED)


def build_graph(
    video: VideoLike,
    n_superpixels: int = N_SUPERPIXELS,
    *,
    superpixels: str | np.ndarray | Callable = "contours",
    contours: str | np.ndarray | Callable = "learned-fast",
    flow: str | np.ndarray | tuple[np.ndarray, np.ndarray] | Callable = "dis-fast",
    background: int | None = None,
    working_pixels: int | None = WORKING_PIXELS,
    quality: float | None = None,
) -> VideoGraph:
    """Turn a video into a graph of superpixels.

    A cue is a name, an array at the video's size, or a function. A function is given (h, w, 3)
    uint8 RGB frames at the working size, one call at a time, in no fixed order.

    Parameters
    ----------
    video : Video, path or (T, H, W, C) ndarray
    n_superpixels : int
        Per frame.
    superpixels : {"contours", "ers", "slic", "supervoxels"}, (T, H, W) ndarray of int, or callable
        A cut of the contour hierarchy, entropy-rate superpixels, SLIC, the pieces of GBH's finest
        level, or your own ids. Each connected piece of an id is a node, and keeps the id as
        ``original_id``.
    contours : {"learned-fast", "learned", "gradient"}, (T, H, W) ndarray, or callable
        A network on every third frame, carried to the others along the flow; the network on every
        frame; or colour gradients. Your own are strengths from 0 to 1.
    flow : {"dis-fast", "dis-forward", "dis", "dis-fine", "none"}, ndarray, pair, or callable
        In rising cost. The first two invert the forward flow; the others solve both ways.
        Your own is (T - 1, H, W, 2), as (dx, dy) in pixels: forward, or forward and backward.
        A function takes two frames, and returns the flow from the first to the second.
    background : int, optional
        An id in your own superpixels whose pixels are left out.
    working_pixels : int or None
        Frames well above this size are processed at about this many pixels. None keeps the
        full size, as does an array of superpixels. Results are always at the video's size.
    quality : float, optional
        From 0.5 to 3: the contour network sees each frame enlarged by this factor. Higher finds
        smaller objects, and its time grows with the square. By default 1.4 for frames up to
        240x160, falling to 1 at about 380x210.

    Returns
    -------
    VideoGraph

    Examples
    --------
    >>> import vidgraph as vg
    >>> build_graph(vg.sample_clip(3), 50).n_nodes
    150
    >>> bright_or_dark = lambda rgb: rgb.mean(axis=2) > 128
    >>> graph = build_graph(vg.sample_clip(3), superpixels=bright_or_dark)
    >>> np.unique(graph.node_values("original_id")).tolist()
    [0, 1]
    """
    video = read_video(video)
    check_count("n_superpixels", n_superpixels)
    own_ids = not isinstance(superpixels, str)
    if background is not None:
        check_count("background", background, -(2**63))
        if not own_ids:
            raise InputError("background names an id in your own superpixels; pass those too")
    size = working_size(video.size, None if _is_array(superpixels) else working_pixels)
    area = size[0] * size[1]
    quality = default_quality(size) if quality is None else quality
    check_number("quality", quality, 0.5, 3)
    # The hint needs no decoding, so most refusals come at once.
    _check_limits(video.length_hint, area, n_superpixels, superpixels)
    _check_limits(len(video), area, n_superpixels, superpixels)
    contours_of = sources.contour_source(contours, video.shape[:3], quality)
    superpixels_of = sources.superpixel_source(superpixels, video.shape[:3], n_superpixels)
    flow_of = sources.flow_source(flow, video.shape[:3])
    levels = video.levels
    motion = Motion(flow_of, len(video), size)

    # GBH's finest level follows the flow, so for it alone the video is read twice.
    steadied, voxel_ids = None, None
    if not own_ids and superpixels == "supervoxels":
        small = spread(lambda frame: to_rgb(resize(frame, size), levels), video, "reading")
        steadied = motion.complete(small, video.light)
        voxel_ids = supervoxels(steadied, motion.backward, motion.linked)
        superpixels_of = sources.superpixel_source(voxel_ids, voxel_ids.shape, n_superpixels)

    frames = np.empty((len(video), *size, video.shape[3]), video.dtype)
    node_map = np.empty((len(video), *size), np.int32)
    strengths = np.empty(node_map.shape, np.float32)
    in_pieces = own_ids or voxel_ids is not None
    carried = isinstance(contours, str) and contours == "learned-fast"
    key_of = key_frames(len(video)) if carried else np.arange(len(video))

    def shrink(t: int, large: np.ndarray) -> Frame:
        frames[t] = resize(large, size)
        return Frame(t, rgb := to_rgb(frames[t], levels), to_lab(rgb))

    def partition(group: list[tuple[int, np.ndarray]]) -> list[tuple[Any, ...]]:
        """Do all that needs these full-size frames, which are then let go."""
        small, rows = list(starmap(shrink, group)), []
        key = next(frame for frame in small if key_of[frame.t] == frame.t)
        on_key: Any = contours_of(key)  # Only the network's are carried, and have an embedding.
        for frame, (t, large) in zip(small, group, strict=True):
            found = on_key
            if frame is not key:
                moved = carry_contours(key.rgb, on_key, frame, motion.between(frame, key))
                found = moved or contours_of(frame)
            strengths[t], embedding = found
            ids = superpixels_of(frame, strengths[t])
            node_map[t] = connected_pieces(ids, background) if in_pieces else ids
            runs = np.empty((0, 2), np.int32)
            if size != video.size:
                runs = upsample(node_map[t], frame.rgb, to_rgb(large, levels))
            rows.append((frame, embedding, runs, ids if in_pieces else None))
        return rows

    groups = (list(group) for _, group in groupby(enumerate(video), lambda each: key_of[each[0]]))
    done = track(chain.from_iterable(stream(partition, groups)), "superpixels", len(video))
    as_shot, embeddings, runs, ids = zip(*done, strict=True)
    steadied = steadied or motion.complete([frame.rgb for frame in as_shot], video.light)

    def steady_lab(t: int) -> np.ndarray:
        return as_shot[t].lab if steadied[t] is as_shot[t].rgb else to_lab(steadied[t])

    cues = {"superpixels": superpixels, "contours": contours, "flow": flow}
    options: dict[str, Any] = {name: sources.describe(cue) for name, cue in cues.items()}
    options |= {"n_superpixels": n_superpixels, "background": background, "working_size": size}
    options["quality"] = float(quality)
    counts = number_nodes(node_map, runs)
    pixels = Pixels(
        frames=frames,
        levels=levels,
        node_map=node_map,
        contours=strengths,
        forward=motion.forward,
        backward=motion.backward,
        linked=motion.linked,
        runs=np.vstack(runs),
        run_starts=np.cumsum([0, *map(len, runs)]),
        frame_numbers=np.array(video.frame_numbers),
        times=video.times,
        size=video.size,
        fps=video.fps,
        calibration=video.calibration,
        options=json.dumps(options, default=int),
        origin=json.dumps(video.origin),
        frame_names=np.array([os.fsencode(name) for name in video.frame_names]),
        path=video.source.path and video.source.path.absolute(),
    )
    graph = measure(pixels, counts, [each for each in embeddings if each is not None], steady_lab)
    for name, values in {"semantic": semantics(graph), "object": objectness(graph)}.items():
        graph.set_node_values(name, values)
    graph.set_node_values("own_motion", own_motion(graph))
    if in_pieces:
        keep_ids(graph, "original_id" if own_ids else "supervoxel", np.array(ids))
    return graph


def _check_limits(n_frames: int, area: int, n_superpixels: int, superpixels: Any) -> None:
    limits.check_limit("voxels", n_frames * area, limits.GRAPH_VOXELS, SHORTER)
    limits.check_limit("nodes", n_frames * min(n_superpixels, area), limits.NODES, SHORTER)
    if isinstance(superpixels, str) and superpixels == "supervoxels":
        check_voxels(n_frames * area)


def _is_array(cue: Any) -> bool:
    return not isinstance(cue, str) and not callable(cue)
