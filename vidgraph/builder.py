"""`build_graph`: run the cues, then attach the standard features."""

import json
import os
from collections.abc import Iterable
from itertools import repeat
from typing import Any

import numpy as np

from vidgraph.cues import contours as contour_cues
from vidgraph.cues import superpixels as superpixel_cues
from vidgraph.cues.cuts import linked_frames
from vidgraph.cues.entropy_rate import entropy_rate_superpixels
from vidgraph.cues.flow import estimate_flow, warp
from vidgraph.cues.light import steady_light
from vidgraph.cues.supervoxels import check_voxels, supervoxels
from vidgraph.cues.upsampling import upsample
from vidgraph.features.node_maps import SHORTER, keep_ids, number_nodes
from vidgraph.features.standard import measure
from vidgraph.graph.core import VideoGraph
from vidgraph.graph.pixels import Pixels
from vidgraph.support import limits
from vidgraph.support.checks import check_choice, check_count, check_number
from vidgraph.support.errors import InputError
from vidgraph.support.parallel import spread, stream, track
from vidgraph.video.clip import Video, VideoLike, read_video
from vidgraph.video.masks import as_labels
from vidgraph.video.pixels import resize, to_grey, to_lab, to_rgb

N_SUPERPIXELS = 400
QUALITY = 1.4
WORKING_PIXELS = 427 * 240


def working_size(size: tuple[int, ...], working_pixels: int | None) -> tuple[int, ...]:
    """Return the (height, width) at which frames of `size` are processed."""
    if working_pixels is None:
        return size
    check_count("working_pixels", working_pixels)
    scale = (working_pixels / (size[0] * size[1])) ** 0.5
    # A slight reduction would blur the frames and save little.
    return size if scale > 0.85 else tuple(max(1, round(side * scale)) for side in size)


def build_graph(
    video: VideoLike,
    n_superpixels: int = N_SUPERPIXELS,
    *,
    superpixels: str | np.ndarray = "contours",
    contours: str | np.ndarray = "learned",
    flow: str | np.ndarray | tuple[np.ndarray, np.ndarray] = "dis",
    background: int | None = None,
    working_pixels: int | None = WORKING_PIXELS,
    quality: float = QUALITY,
) -> VideoGraph:
    """Turn a video into a graph of superpixels.

    Parameters
    ----------
    video : Video, path or (T, H, W, C) ndarray
    n_superpixels : int
        Per frame.
    superpixels : {"contours", "ers", "slic", "supervoxels"} or (T, H, W) ndarray of int
        A cut of the contour hierarchy, entropy-rate superpixels, SLIC, the pieces of GBH's finest
        level, or your own ids. Each connected piece of an id is a node, and keeps the id as
        ``original_id``.
    contours : {"learned", "gradient"} or (T, H, W) ndarray
        Your own are strengths from 0 to 1.
    flow : {"dis", "dis-fine", "none"}, (T - 1, H, W, 2) ndarray, or a pair of them
        Your own is (dx, dy) in pixels: forward, or forward and backward.
    background : int, optional
        An id in your own superpixels whose pixels are left out.
    working_pixels : int or None
        Frames well above this size are processed at about this many pixels. None keeps the
        full size, as do your own superpixels. Results are always at the video's size.
    quality : float
        From 0.5 to 3: the contour network sees each frame enlarged by this factor. Higher finds
        smaller objects, and its time grows with the square.

    Returns
    -------
    VideoGraph
    """
    video = read_video(video)
    check_count("n_superpixels", n_superpixels)
    check_number("quality", quality, 0.5, 3)
    own_ids = not isinstance(superpixels, str)
    if background is not None:
        check_count("background", background, -(2**63))
        if not own_ids:
            raise InputError("background names an id in your own superpixels; pass those too")
    size = working_size(video.size, None if own_ids else working_pixels)
    area = size[0] * size[1]
    # The hint needs no decoding, so most refusals come at once.
    _check_limits(video.length_hint, area, n_superpixels, superpixels)
    _check_limits(len(video), area, n_superpixels, superpixels)
    cues = {"superpixels": superpixels, "contours": contours, "flow": flow}
    options: dict[str, Any] = {
        k: cue if isinstance(cue, str) else "given" for k, cue in cues.items()
    }
    options |= {"n_superpixels": n_superpixels, "background": background, "working_size": size}
    options["quality"] = float(quality)
    superpixels, contours, flow = _checked_cues(video, superpixels, contours, flow)

    frames = np.fromiter(
        track(stream(lambda frame: resize(frame, size), video), "reading", len(video)),
        np.dtype((video.dtype, (*size, video.shape[3]))),
        len(video),
    )
    as_shot = [to_rgb(frame, video.levels) for frame in frames]
    rgb, linked = as_shot, np.ones(len(video) - 1, bool)
    if not isinstance(flow, list):  # Given flow vouches that each frame follows from the last.
        linked = linked_frames(as_shot)
        rgb = steady_light(as_shot, linked)
    forward, backward = _flows(rgb, flow)
    if not own_ids and superpixels == "supervoxels":
        superpixels = supervoxels(rgb, backward, linked)
    node_map = np.empty((len(video), *size), np.int32)
    strengths = np.empty(node_map.shape, np.float32)

    def partition(job: tuple[int, np.ndarray | None]) -> tuple[np.ndarray | None, np.ndarray]:
        t, large = job
        strengths[t], embedding = _contours(rgb[t], contours, t, quality)
        node_map[t] = _superpixels(rgb[t], strengths[t], superpixels, t, n_superpixels, background)
        if large is None:
            return embedding, np.empty((0, 2), np.int32)
        return embedding, upsample(node_map[t], as_shot[t], to_rgb(large, video.levels))

    # Large frames are read a second time rather than held.
    larger: Iterable = repeat(None, len(video)) if size == video.size else video
    jobs = track(stream(partition, enumerate(larger)), "superpixels", len(video))
    embeddings, runs = zip(*jobs, strict=True)
    counts = number_nodes(node_map, runs)
    pixels = Pixels(
        frames=frames,
        levels=video.levels,
        node_map=node_map,
        contours=strengths,
        forward=forward,
        backward=backward,
        linked=linked,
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
    graph = measure(pixels, counts, [each for each in embeddings if each is not None], rgb)
    if not isinstance(superpixels, str):
        keep_ids(graph, "original_id" if own_ids else "supervoxel", superpixels)
    return graph


def _check_limits(n_frames: int, area: int, n_superpixels: int, superpixels: Any) -> None:
    limits.check_limit("voxels", n_frames * area, limits.GRAPH_VOXELS, SHORTER)
    limits.check_limit("nodes", n_frames * min(n_superpixels, area), limits.NODES, SHORTER)
    if isinstance(superpixels, str) and superpixels == "supervoxels":
        check_voxels(n_frames * area)


def _checked_cues(video: Video, superpixels: Any, contours: Any, flow: Any) -> tuple[Any, Any, Any]:
    def checked(name: str, values: Any, shape: tuple[int, ...]) -> np.ndarray:
        array = np.asarray(values)
        if array.shape != shape or array.dtype.kind not in "biuf":
            raise InputError(f"{name} must have shape {shape}, got {array.shape} {array.dtype}")
        if not np.isfinite(array).all():
            raise InputError(f"{name} holds NaN or infinite values")
        return array

    if isinstance(superpixels, str):
        check_choice("superpixels", superpixels, ("contours", "ers", "slic", "supervoxels"))
    else:
        superpixels = as_labels(checked("superpixels", superpixels, video.shape[:3]), "superpixels")
    if isinstance(contours, str):
        check_choice("contours", contours, contour_cues.METHODS)
    else:
        contours = checked("contours", contours, video.shape[:3])
        if contours.min() < 0 or contours.max() > 1:
            raise InputError(f"contours run from 0 to 1, got {contours.min()} to {contours.max()}")
    if isinstance(flow, str):
        check_choice("flow", flow, ("dis", "dis-fine", "none"))
    else:
        fields = flow if isinstance(flow, tuple) else (flow,)
        check_count("the number of flow arrays", len(fields), 1, 2)
        flow = [checked("flow", field, (len(video) - 1, *video.size, 2)) for field in fields]
    return superpixels, contours, flow


def _flows(rgb: list[np.ndarray], flow: Any) -> tuple[np.ndarray, np.ndarray]:
    size = rgb[0].shape[:2]
    forward, backward = np.zeros((2, len(rgb) - 1, *size, 2), np.float32)

    def estimate(t: int) -> None:
        if flow != "none":
            first, second = to_grey(rgb[t]), to_grey(rgb[t + 1])
            forward[t] = estimate_flow(first, second, flow == "dis-fine")
            backward[t] = estimate_flow(second, first, flow == "dis-fine")

    def adopt(t: int) -> None:
        shrink = np.divide(size, flow[0].shape[1:3])[::-1]
        for own, field in zip((forward, backward), flow, strict=False):
            own[t] = resize(field[t].astype(np.float32), size) * shrink
        if len(flow) == 1:
            backward[t] = -warp(forward[t], -forward[t])

    step = estimate if isinstance(flow, str) else adopt
    spread(step, range(len(forward)), "flow")
    return forward, backward


def _contours(
    rgb: np.ndarray, contours: Any, t: int, quality: float
) -> tuple[np.ndarray, np.ndarray | None]:
    if not isinstance(contours, str):
        return resize(contours[t].astype(np.float32), rgb.shape[:2]), None
    if contours == "gradient":
        return contour_cues.gradient_contours(rgb), None
    return contour_cues.learned_contours(rgb, quality)


def _superpixels(
    rgb: np.ndarray, contours: np.ndarray, how: Any, t: int, count: int, background: int | None
) -> np.ndarray:
    if not isinstance(how, str):
        return superpixel_cues.connected_pieces(how[t], background)
    if how == "ers":
        return entropy_rate_superpixels(rgb, count)
    if how == "slic":
        return superpixel_cues.slic_superpixels(rgb, count)
    return superpixel_cues.contour_superpixels(contours, to_lab(rgb), count)
