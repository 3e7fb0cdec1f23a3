"""Per-node histograms of colour, gradient and motion, at any number of bins."""

from collections.abc import Callable

import numpy as np

from vidgraph.algorithms.histograms import count_bins, quantise, unit_mass
from vidgraph.features.standard import lab_bins, working_flow
from vidgraph.graph.core import VideoGraph
from vidgraph.graph.pooling import per_node
from vidgraph.support import limits
from vidgraph.video.pixels import to_lab


def node_histograms(
    graph: VideoGraph, bins_at: Callable[[int], np.ndarray], n_bins: int
) -> np.ndarray:
    """Return (n_nodes, C, n_bins) unit-mass histograms of each frame's (h, w, C) uint8 bins."""
    limits.check_dense(12 * graph.n_nodes * n_bins, "use fewer superpixels or frames")
    return per_node(graph, lambda t, ids, n: unit_mass(count_bins(ids, bins_at(t), n, n_bins)))


def lab_histograms(graph: VideoGraph, n_bins: int) -> np.ndarray:
    """Return (n_nodes, 3, n_bins) histograms of L, a and b."""
    return node_histograms(graph, lambda t: lab_bins(to_lab(graph.pixels.rgb(t)), n_bins), n_bins)


def flow_histograms(graph: VideoGraph, n_bins: int) -> np.ndarray:
    """Return (n_nodes, 2, n_bins) histograms of dx and dy, over the range of the nodes' means."""
    means = working_flow(graph)
    low, high = means.min(), means.max()
    return node_histograms(
        graph, lambda t: quantise(graph.pixels.motion(t), low, high, n_bins), n_bins
    )
