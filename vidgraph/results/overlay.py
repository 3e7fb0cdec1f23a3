"""Segments drawn on frames."""

import colorsys
from collections.abc import Iterable, Iterator
from functools import cache
from itertools import repeat

import cv2
import numpy as np

from vidgraph.algorithms.grouping import best_rows, find, singletons, sum_rows
from vidgraph.graph.core import VideoGraph
from vidgraph.graph.pixels import Pixels
from vidgraph.graph.runs import encode, moments
from vidgraph.results.labelling import Labelling
from vidgraph.support.errors import InputError
from vidgraph.support.jit import kernel
from vidgraph.support.parallel import stream
from vidgraph.video.pixels import resize

TINT = 0.5  # A segment's colour and the frame count alike; `_overlay` halves their sum.


@cache
def palette() -> np.ndarray:
    """Return (256, 3) uint8 colours: black, then hues a golden angle apart."""
    colors = [
        colorsys.hsv_to_rgb(
            0.618034 * i % 1, (0.9, 0.55, 0.75)[i % 3], (1.0, 0.95, 0.7, 0.85)[i % 4]
        )
        for i in range(255)
    ]
    return np.vstack([[0, 0, 0], 255 * np.array(colors)]).astype(np.uint8)


def color_index(ids: np.ndarray) -> np.ndarray:
    """Return the uint8 palette entry of each id; 0 stays 0."""
    # A prime keeps apart the ids of pure colours, which are all multiples of 255.
    return np.where(ids < 256, np.maximum(ids, 0), ids % 251 + 1).astype(np.uint8)


def absorptions(result: Labelling) -> np.ndarray:
    """Return, per merge, the root node that is absorbed and the one that lives on: the larger."""
    merges = np.empty((0, 2), np.int32) if result.tree is None else result.tree.merges
    return _absorptions(merges, result.leaves.volumes)


def color_ranks(result: Labelling) -> np.ndarray:
    """Rank the nodes from 1; a segment takes the colour of its first node in this order.

    In a merge tree the larger side of each merge lives on, and nodes rank by how long they do.
    Without a tree they rank by area.
    """
    if result.tree is None:
        life = result.leaves.volumes
    else:
        absorbed = absorptions(result)[:, 0]
        life = np.full(len(result.labels), len(absorbed))
        life[absorbed] = np.arange(len(absorbed))
    longest_first = np.argsort(-life, kind="stable")
    return np.argsort(longest_first) + 1  # Sorting an order gives each item its place in it.


def color_ids(result: Labelling) -> np.ndarray:
    """Return, per node, an id whose colour its segment keeps through time and across levels."""
    if result.background is not None:
        return result.labels
    ranks = color_ranks(result)
    return ranks[best_rows(result.labels, -ranks)][result.labels - 1]


@kernel
def _absorptions(merges: np.ndarray, volumes: np.ndarray) -> np.ndarray:
    parent, size, roots = singletons(len(volumes)), volumes.copy(), merges.copy()
    for m in range(len(merges)):
        a, b = find(parent, merges[m, 0]), find(parent, merges[m, 1])
        if size[a] < size[b]:
            a, b = b, a
        parent[b] = a
        size[a] += size[b]
        roots[m, 0], roots[m, 1] = b, a
    return roots


def overlay(rgb: np.ndarray, ids: np.ndarray, colors: np.ndarray | None = None) -> np.ndarray:
    """Tint an (H, W, 3) uint8 frame by its (H, W) ids, and outline them; 0 stays bare.

    `colors`, if given, holds for each id another to take its tint from.
    """
    if rgb.shape != (*ids.shape, 3):
        raise InputError(f"the picture has shape {rgb.shape}, but its ids {ids.shape}")
    runs = encode(ids)
    tints = runs[:, 0] if colors is None else colors.ravel()[runs[:, 1].cumsum() - 1]
    return _overlay(rgb, runs, palette()[color_index(tints)])


@kernel
def _overlay(rgb: np.ndarray, runs: np.ndarray, tints: np.ndarray) -> np.ndarray:
    """Blend each run with its tint, and whiten the pixels unlike the one above or to the left.

    One row of tints is kept, and changed only where a run differs from the runs above it. Those
    pixels are also the outline. So all that is done per pixel is one plain blend of two rows.
    """
    height, width = rgb.shape[:2]
    picture = np.empty((height, 3 * width), np.uint8)
    source = rgb.reshape(height, 3 * width)
    tint, tinted = np.empty(3 * width, np.uint8), np.empty(3 * width, np.uint8)
    outline = np.empty(2 * width, np.int32)
    # Two cursors walk the runs, one row apart; each knows the pixel at which its run ends.
    run, run_end, above, above_end = 0, np.int64(runs[0, 1]), 0, np.int64(runs[0, 1])
    for y in range(height):
        x, n_outline = 0, 0
        while x < width:
            pixel = y * width + x
            if run_end == pixel:
                run += 1
                run_end += runs[run, 1]
                if x > 0:
                    outline[n_outline] = x
                    n_outline += runs[run, 0] != runs[run - 1, 0]
            if above_end == pixel - width:
                above += 1
                above_end += runs[above, 1]
            stop = min(x + min(run_end, above_end + width) - pixel, width)
            if y == 0 or runs[run, 0] != runs[above, 0]:
                for changed in range(x, stop):
                    for c in range(3):
                        tint[3 * changed + c] = tints[run, c]
                        tinted[3 * changed + c] = runs[run, 0] > 0
                    outline[n_outline] = changed
                    n_outline += y > 0
            x = stop
        row, out = source[y], picture[y]
        for k in range(3 * width):
            blend = np.uint8((np.uint16(row[k]) + np.uint16(tint[k]) + 1) >> 1)
            out[k] = blend if tinted[k] else row[k]
        for x in outline[:n_outline]:
            for c in range(3):
                out[3 * x + c] = 255
    return picture.reshape(height, width, 3)


def frame_picture(graph: VideoGraph, t: int) -> np.ndarray:
    """Return frame `t` as uint8 RGB at the video's size."""
    return resize(graph.pixels.rgb(t), graph.pixels.size)


def result_pictures(
    result: Labelling,
    frames: Iterable[int] | None = None,
    rgb: Iterable[np.ndarray] | None = None,
) -> Iterator[np.ndarray]:
    """Yield the overlay of each frame: on `rgb`, or the graph's own frames, or else on grey."""
    frames = list(range(result.shape[0]) if frames is None else frames)
    if rgb is None and isinstance(footage := result.leaves.footage, Pixels):
        rgb = (resize(footage.rgb(t), footage.size) for t in frames)
    elif rgb is None:
        rgb = repeat(np.full((*result.shape[1:], 3), 128, np.uint8), len(frames))
    color_of = np.zeros(0, np.int64)
    if result.background is None:
        color_of = np.zeros(result.labels.max() + 1, np.int64)
        color_of[result.labels] = color_ids(result)

    def draw(job: tuple[np.ndarray, np.ndarray]) -> np.ndarray:
        picture, runs = job
        if picture.shape != (*result.shape[1:], 3):
            raise InputError(f"a frame has shape {picture.shape}, but the result {result.shape}")
        tints = color_of[runs[:, 0]] if len(color_of) else runs[:, 0]
        drawn = _overlay(picture, runs, palette()[color_index(tints)])
        return _with_ids(drawn, runs) if getattr(result, "shows_ids", False) else drawn

    return stream(draw, zip(rgb, result.runs(frames), strict=True))


def _with_ids(picture: np.ndarray, runs: np.ndarray) -> np.ndarray:
    """Write each id in the middle of its segment, unless that is too small to be seen beside it."""
    ids, row = np.unique(runs[:, 0], return_inverse=True)
    sums = sum_rows(row, moments(runs[:, 1], picture.shape[1]), len(ids))
    scale = max(0.3, picture.shape[0] / 900)
    for i, (area, y, x) in zip(ids.tolist(), sums.tolist(), strict=True):
        (width, height), _ = cv2.getTextSize(str(i), cv2.FONT_HERSHEY_SIMPLEX, scale, 1)
        if i and area > width * height / 2:
            corner = round(x / area - width / 2), round(y / area + height / 2)
            for shift, color in ((1, (0, 0, 0)), (0, (255, 255, 255))):
                at = corner[0] + shift, corner[1] + shift
                cv2.putText(
                    picture, str(i), at, cv2.FONT_HERSHEY_SIMPLEX, scale, color, 1, cv2.LINE_AA
                )
    return picture
