"""Segments drawn on frames."""

import colorsys
from collections.abc import Iterable, Iterator
from functools import cache

import cv2
import numpy as np

from vidgraph.algorithms.grouping import best_rows, find, singletons
from vidgraph.features.standard import sizes
from vidgraph.graph.core import VideoGraph
from vidgraph.results.segmentation import Segmentation
from vidgraph.support.jit import kernel
from vidgraph.video.pixels import resize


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


def color_ranks(result: Segmentation) -> np.ndarray:
    """Rank the nodes from 1; a segment takes the colour of its first node in this order.

    In a merge tree the larger side of each merge lives on, and nodes rank by how long they do.
    Without a tree they rank by area.
    """
    area = sizes(result.graph)
    life = area if result.tree is None else _lifetimes(result.tree.merges, area)
    return np.argsort(np.argsort(-life, kind="stable")) + 1


def color_ids(result: Segmentation) -> np.ndarray:
    """Return, per node, an id whose colour its segment keeps through time and across levels."""
    if result.own_ids:
        return result.labels
    ranks = color_ranks(result)
    return ranks[best_rows(result.labels, -ranks)][result.labels - 1]


@kernel
def _lifetimes(merges: np.ndarray, area: np.ndarray) -> np.ndarray:
    parent, size, life = singletons(len(area)), area.copy(), np.full(len(area), float(len(merges)))
    for m in range(len(merges)):
        a, b = find(parent, merges[m, 0]), find(parent, merges[m, 1])
        if size[a] < size[b]:
            a, b = b, a
        parent[b], life[b] = a, m
        size[a] += size[b]
    return life


def overlay(rgb: np.ndarray, ids: np.ndarray, colors: np.ndarray | None = None) -> np.ndarray:
    """Tint an (H, W, 3) uint8 frame by its (H, W) ids, and outline them; 0 stays bare.

    `colors`, if given, holds other ids to take the tints from.
    """
    tint = palette().take(color_index(ids if colors is None else colors), axis=0)
    picture = cv2.addWeighted(np.ascontiguousarray(rgb), 0.5, tint, 0.5, 0)
    cv2.copyTo(np.ascontiguousarray(rgb), np.uint8(ids <= 0), picture)
    outline = np.zeros(ids.shape, bool)
    outline[1:] = ids[1:] != ids[:-1]
    outline[:, 1:] |= ids[:, 1:] != ids[:, :-1]
    picture[outline] = 255
    return picture


def frame_picture(graph: VideoGraph, t: int) -> np.ndarray:
    """Return frame `t` as uint8 RGB at the video's size."""
    return resize(graph.pixels.rgb(t), graph.pixels.size)


def result_pictures(
    result: Segmentation,
    frames: Iterable[int] | None = None,
    rgb: Iterable[np.ndarray] | None = None,
) -> Iterator[np.ndarray]:
    """Yield the overlay of each frame, on `rgb` or else on the graph's own frames."""
    graph, colors = result.graph, color_ids(result)
    frames = list(range(graph.n_frames) if frames is None else frames)
    for t, picture in zip(frames, rgb or (frame_picture(graph, t) for t in frames), strict=True):
        ids = graph.paint(result.labels, t)
        yield overlay(picture, ids, graph.paint(colors, t))
