"""The features of parametric graph partitioning (Yu et al. 2015; Le et al. 2016, section 4.2).

Each is an earth mover's distance (EMD) between the histograms of two nodes, from 0 to about 1.
Its weight in the decision to cut says how far it can be trusted there. With S the pair's
colourfulness, G its relative gradient and M its relative speed, the score of an edge is

    (1 - S) intensity + S (hue + ab) / 2 + G orientation + M motion + geodesic

where each name stands for that feature's score, which is negative below its threshold; see
`steps.score_cue`. The bins and limits are those of the authors' code.
"""

from collections.abc import Callable
from typing import Any

import cv2
import numpy as np

from vidgraph.algorithms.grouping import mean_rows
from vidgraph.algorithms.histograms import pair_distances, quantise
from vidgraph.algorithms.regions import table
from vidgraph.features.appearance import flow_histograms, node_histograms
from vidgraph.features.geodesic import geodesic_histogram_distance
from vidgraph.graph.core import VideoGraph
from vidgraph.graph.pooling import per_node
from vidgraph.methods.pgp.steps import Cue
from vidgraph.support.parallel import spread
from vidgraph.video.pixels import to_grey

INTENSITY_BINS, HUE_BINS, AB_BINS, ORIENTATION_BINS, MOTION_BINS = 256, 77, 20, 180, 50
# A node has an orientation if its mean gradient, in grey levels a pixel, and the share of its
# pixels that vote are above these.
LEAST_GRADIENT, LEAST_VOTING = 10, 0.3
MOTION_QUANTILE = 0.95  # Most neighbours move alike, so motion's threshold lies far out.

_CHROMA_AXES = np.array([[2, -1, -1], [0, 3**0.5, -(3**0.5)]])  # Hue is the angle in this plane.
_NO_VOTE = 255


def intensity(graph: VideoGraph, pairs: np.ndarray) -> Cue:
    """Compare grey values; this counts most where there is little colour."""
    histograms = node_histograms(graph, lambda t: to_grey(graph.pixels.rgb(t)), INTENSITY_BINS)
    return Cue(_emd(histograms, pairs) / INTENSITY_BINS, 1 - _colorfulness(graph, pairs))


def hue(graph: VideoGraph, pairs: np.ndarray) -> Cue:
    """Compare the cosine and the sine of the hue, which unlike the angle do not wrap round."""

    def bins(t: int) -> np.ndarray:
        chroma = cv2.transform(graph.pixels.rgb(t).astype(np.float32), _CHROMA_AXES)
        angle = cv2.phase(chroma[..., 0].copy(), chroma[..., 1].copy())
        return _nearest_bin(cv2.merge([np.cos(angle), np.sin(angle)]), -1, 1, HUE_BINS)

    histograms = node_histograms(graph, bins, HUE_BINS)
    return Cue(_emd(histograms, pairs) / HUE_BINS, _colorfulness(graph, pairs) / 2)


def ab(graph: VideoGraph, pairs: np.ndarray) -> Cue:
    """Compare Lab's a and b, binned over their joint range in the video."""
    chroma = spread(lambda t: _lab(graph.pixels.rgb(t))[..., 1:].copy(), range(graph.n_frames))
    low, high = min(int(each.min()) for each in chroma), max(int(each.max()) for each in chroma)
    bin_of = _nearest_bin(np.arange(256), low, high, AB_BINS)
    histograms = node_histograms(graph, lambda t: cv2.LUT(chroma[t], bin_of), AB_BINS)
    return Cue(_emd(histograms, pairs) / AB_BINS, _colorfulness(graph, pairs) / 2)


def orientation(graph: VideoGraph, pairs: np.ndarray) -> Cue:
    """Compare the gradient's direction, between textured nodes only. It has no say in the tree.

    As in the authors' code, the EMD does not wrap round: 1 and 179 degrees are far apart.
    """

    def bins(t: int) -> np.ndarray:
        degrees = _gradients(graph.pixels.rgb(t))[1]  # Flat pixels have the angle 0, and no vote.
        direction = degrees.astype(np.uint16) % ORIENTATION_BINS
        return np.where(degrees > 0, direction, _NO_VOTE).astype(np.uint8)

    means = _node_means(graph)
    textured = (means["gradient"] > LEAST_GRADIENT) & (means["voting"] > LEAST_VOTING)
    distance = _emd(node_histograms(graph, bins, ORIENTATION_BINS), pairs) / (ORIENTATION_BINS / 2)
    weight = _pooled(graph, pairs, means["gradient"]) / (means["gradient"].max() or 1)
    return Cue(np.where(textured[pairs].all(axis=1), distance, np.nan), weight, in_tree=False)


def motion(graph: VideoGraph, pairs: np.ndarray) -> Cue:
    """Compare the flow's two components, within a frame only."""
    distance = _emd(flow_histograms(graph, MOTION_BINS), pairs) / MOTION_BINS
    spatial = graph.frame[pairs[:, 0]] == graph.frame[pairs[:, 1]]
    speed = np.hypot(*graph.node_values("flow").T)
    weight = _pooled(graph, pairs, speed) / (speed.max() or 1)
    return Cue(np.where(spatial, distance, np.nan), weight, quantile=MOTION_QUANTILE)


def geodesic(graph: VideoGraph, pairs: np.ndarray, **options: Any) -> Cue:
    """Compare Le et al.'s geodesic histograms; this weighs as much as intensity and colour."""
    return Cue(geodesic_histogram_distance(graph, "emd", pairs, **options))


CUES: dict[str, Callable[[VideoGraph, np.ndarray], Cue]] = {
    cue.__name__: cue for cue in (intensity, hue, ab, orientation, motion)
}


def _emd(histograms: np.ndarray, pairs: np.ndarray) -> np.ndarray:
    return pair_distances(histograms, pairs, "emd")


def _nearest_bin(values: np.ndarray, low: float, high: float, n_bins: int) -> np.ndarray:
    """Round to one of `n_bins` even steps, of which the first is `low` and the last `high`."""
    half_step = (high - low) / (n_bins - 1) / 2
    return quantise(values, low - half_step, high + half_step, n_bins)


def _lab(rgb: np.ndarray) -> np.ndarray:
    """Return 8-bit Lab as the authors compute it, without removing sRGB's gamma."""
    return cv2.cvtColor(rgb, cv2.COLOR_LRGB2Lab)


def _gradients(rgb: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the magnitude and the direction, in degrees, of central differences of grey."""
    grey = to_grey(rgb)
    dx, dy = (cv2.Sobel(grey, cv2.CV_32F, *d, ksize=1, scale=0.5) for d in ((1, 0), (0, 1)))
    return cv2.cartToPolar(dx, dy, angleInDegrees=True)


def _node_means(graph: VideoGraph) -> np.ndarray:
    """Return each node's mean colourfulness, gradient, and share of pixels that vote."""

    def of_frame(t: int, ids: np.ndarray, n: int) -> np.ndarray:
        rgb = graph.pixels.rgb(t)
        saturation = cv2.cvtColor(rgb, cv2.COLOR_RGB2HSV)[..., 1] / np.float32(255)
        # Near black and white, saturation says little: 1 - |L - 50| / 50.
        midtone = 1 - np.abs(_lab(rgb)[..., 0] / np.float32(127.5) - 1)
        gradient, degrees = _gradients(rgb)
        planes = cv2.merge([saturation * midtone, gradient, np.float32(degrees > 0)])
        means = mean_rows(ids, planes, n)
        return table(colorfulness=means[:, 0], gradient=means[:, 1], voting=means[:, 2])

    return graph.cached("pgp node means", lambda: per_node(graph, of_frame))


def _pooled(graph: VideoGraph, pairs: np.ndarray, means: np.ndarray) -> np.ndarray:
    """Return the mean over the pixels of both nodes of each pair."""
    area, (u, v) = graph.node_values("area"), pairs.T
    return (means[u] * area[u] + means[v] * area[v]) / (area[u] + area[v])


def _colorfulness(graph: VideoGraph, pairs: np.ndarray) -> np.ndarray:
    return _pooled(graph, pairs, _node_means(graph)["colorfulness"])
