"""The edge distances of parametric graph partitioning (Yu et al. 2015)."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from vidgraph.algorithms.grouping import mean_rows
from vidgraph.algorithms.histograms import pair_distances, quantise
from vidgraph.features.appearance import flow_histograms, node_histograms
from vidgraph.features.standard import centroids
from vidgraph.graph.core import VideoGraph
from vidgraph.graph.pooling import per_node
from vidgraph.support.checks import check_choice
from vidgraph.video.pixels import to_grey, to_lab

CUES = ("intensity", "hue", "ab", "orientation", "motion")


@dataclass(frozen=True, eq=False)
class Cue:
    """A distance on each base edge, NaN where it is not defined, and its say in the cut."""

    distance: np.ndarray
    say: np.ndarray | float


def pgp_cue(graph: VideoGraph, name: str) -> Cue:
    """Return one of `CUES`: an earth mover's distance between histograms, from 0 to about 1."""
    check_choice("cue", name, CUES)
    return graph.cached(("pgp cue", name), lambda: _compute(graph, name))


def location_distance(graph: VideoGraph) -> np.ndarray:
    """Return 1 on spatial edges, and the offset left by the flow, in half diagonals, in time."""
    place = centroids(graph)
    early, late = graph.edges.T
    offset = np.hypot(*(place[late] - place[early] - graph.node_values("flow")[early]).T)
    return np.where(graph.base.mask("temporal"), 2 * offset / math.hypot(*graph.pixels.size), 1)


def _gradients(rgb: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    grey = to_grey(rgb)
    dx, dy = (cv2.Sobel(grey, cv2.CV_32F, *order, ksize=1) for order in ((1, 0), (0, 1)))
    return cv2.cartToPolar(dx, dy, angleInDegrees=True)


def _node_means(graph: VideoGraph) -> np.ndarray:
    """Return each node's mean colourfulness, gradient, and share of pixels with a gradient."""

    def of_frame(t: int, ids: np.ndarray, n: int) -> np.ndarray:
        rgb = graph.pixels.rgb(t)
        saturation = cv2.cvtColor(rgb, cv2.COLOR_RGB2HSV)[..., 1] / np.float32(255)
        middling = 1 - np.abs(to_lab(rgb)[..., 0] / np.float32(127.5) - 1)
        slope = _gradients(rgb)[0]
        return mean_rows(ids, cv2.merge([saturation * middling, slope, np.float32(slope > 0)]), n)

    return graph.cached("pgp node means", lambda: per_node(graph, of_frame))


def _compute(graph: VideoGraph, name: str) -> Cue:
    rgb, (u, v), area = graph.pixels.rgb, graph.edges.T, graph.node_values("area")
    colorful, slope, voting = _node_means(graph).T

    def pooled(values: np.ndarray) -> np.ndarray:
        return (values[u] * area[u] + values[v] * area[v]) / (area[u] + area[v])

    def emd(histograms: np.ndarray, span: int) -> np.ndarray:
        return pair_distances(histograms, graph.edges, "emd") / span

    def hue(t: int) -> np.ndarray:
        axes = np.array([[2, -1, -1], [0, 3**0.5, -(3**0.5)]])
        chroma = cv2.transform(rgb(t).astype(np.float32), axes)
        angle = cv2.phase(chroma[..., 0].copy(), chroma[..., 1].copy())
        return quantise(cv2.merge([np.cos(angle), np.sin(angle)]), -1, 1, 77)

    def orientation(t: int) -> np.ndarray:
        magnitude, degrees = _gradients(rgb(t))
        return np.where(magnitude > 0, degrees.astype(np.uint16) % 180, 255).astype(np.uint8)

    if name == "intensity":
        histograms = node_histograms(graph, lambda t: to_grey(rgb(t)), 256)
        return Cue(emd(histograms, 256), 1 - pooled(colorful))
    if name == "hue":
        return Cue(emd(node_histograms(graph, hue, 77), 77), pooled(colorful) / 2)
    if name == "ab":
        chroma = graph.node_values("lab")[:, 1:] + 128
        bins = quantise(np.arange(256), chroma.min(), chroma.max(), 20)
        histograms = node_histograms(graph, lambda t: cv2.LUT(to_lab(rgb(t)), bins)[..., 1:], 20)
        return Cue(emd(histograms, 20), pooled(colorful) / 2)
    if name == "orientation":
        textured = (slope > 20) & (voting > 0.3)  # Our differences span two pixels.
        distance = emd(node_histograms(graph, orientation, 180), 90)
        return Cue(
            np.where(textured[u] & textured[v], distance, np.nan),
            pooled(slope) / (slope.max() or 1),
        )
    speed = np.hypot(*graph.node_values("flow").T)
    distance = np.where(graph.base.mask("spatial"), emd(flow_histograms(graph, 50), 50), np.nan)
    return Cue(distance, pooled(speed) / (speed.max() or 1))
