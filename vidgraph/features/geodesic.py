"""The geodesic distance histogram (Le et al. 2016)."""

import inspect
import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from vidgraph.algorithms.grouping import mean_rows
from vidgraph.algorithms.histograms import count_bins, pair_distances
from vidgraph.graph.core import VideoGraph
from vidgraph.graph.paths import frame_distances
from vidgraph.graph.pooling import per_node
from vidgraph.support import limits
from vidgraph.support.checks import check_choice, check_flag, check_number
from vidgraph.support.jit import kernel
from vidgraph.video.pixels import to_grey

GEODESIC_BINS, INTENSITY_BINS = 9, 13
_SAMPLE_STEP = 7  # The axis is fitted to the distances from every seventh node.


def geodesic_weights(graph: VideoGraph, motion: bool = False) -> np.ndarray:
    """Return the length of each spatial edge: the contour strength of its two sides, summed."""
    strength = graph.edge_values("boundary", "spatial")
    return 2 * (strength + graph.edge_values("motion_boundary", "spatial") if motion else strength)


def geodesic_range(graph: VideoGraph, motion: bool = False) -> float:
    """Return the top of the geodesic axis: Q3 + 1.5 IQR of the distances in three frames."""

    def estimate() -> float:
        weights = geodesic_weights(graph, motion)
        frames = np.unique(graph.frame[np.linspace(0, graph.n_nodes - 1, 3).astype(int)]).tolist()
        found = np.concatenate(
            [frame_distances(graph, t, weight=weights)[::_SAMPLE_STEP].ravel() for t in frames]
        )
        low, high = np.quantile(found[np.isfinite(found)], [0.25, 0.75])
        return float(high + 1.5 * (high - low)) or 1.0

    return graph.cached(("geodesic range", motion), estimate)


def intensity_bins(graph: VideoGraph) -> np.ndarray:
    """Return the bin of each node's mean grey value."""

    def bins(t: int, ids: np.ndarray, n: int) -> np.ndarray:
        return (mean_rows(ids, to_grey(graph.pixels.rgb(t)), n) * INTENSITY_BINS / 256).astype(int)

    return graph.cached("intensity bins", lambda: per_node(graph, bins))


def distance_bins(graph: VideoGraph, node: int) -> np.ndarray:
    """Return the bin that each node votes for in the default histogram of `node`, or -1."""
    frame = int(graph.frame[node])
    nodes = graph.nodes_in(frame)
    far = frame_distances(graph, frame, weight=geodesic_weights(graph))[nodes.searchsorted(node)]
    at, bins = far * (GEODESIC_BINS / geodesic_range(graph)), np.full(graph.n_nodes, -1)
    bins[nodes[at < GEODESIC_BINS]] = at[at < GEODESIC_BINS]
    return bins


def geodesic_histograms(
    graph: VideoGraph,
    *,
    intensity: bool = True,
    pyramid: bool = False,
    motion: bool = False,
    decay: float = 5.0,
    top: float | None = None,
) -> np.ndarray:
    """Describe each node by how far the rest of its frame lies from it, across contours.

    Every node y of the frame votes ``area(y) / frame area * exp(-decay * offset / height)``
    for the bin of its geodesic distance and its own mean grey value.

    Parameters
    ----------
    graph : VideoGraph
    intensity : bool
        The 2D histogram; otherwise the 1D one, of geodesic distance alone.
    pyramid : bool
        Add a histogram for each quarter of the frame.
    motion : bool
        Add motion boundaries to the contours.
    decay : float
        Per frame height; 0 weighs near and far alike. The paper's 0.02 a pixel is about 5.
    top : float, optional
        Votes from further away are dropped. By default it is fitted to the clip.

    Returns
    -------
    histograms : (n_nodes, n_cells * n_intensities * 9) ndarray of float32
        A row reshapes to (1 or 5 cells, 1 or 13 intensities, 9 distances).
    """
    for name, flag in (("intensity", intensity), ("pyramid", pyramid), ("motion", motion)):
        check_flag(name, flag)
    check_number("decay", decay)
    if top is not None:
        check_number("top", top, 1e-12)

    def compute() -> np.ndarray:
        height, width = graph.pixels.working_size
        shape = (5 if pyramid else 1, INTENSITY_BINS if intensity else 1, GEODESIC_BINS)
        limits.check_dense(4 * graph.n_nodes * math.prod(shape), "use fewer superpixels or frames")
        weights, reach = geodesic_weights(graph, motion), top or geodesic_range(graph, motion)
        grey = intensity_bins(graph) if intensity else np.zeros(graph.n_nodes, int)
        y, x = (graph.node_values(k) * (decay / graph.pixels.size[0]) for k in "yx")
        rows, columns = np.indices((height, width))
        quarter = (2 * (2 * rows // height) + 2 * columns // width).astype(np.uint8)

        def of_frame(t: int, ids: np.ndarray, n: int) -> np.ndarray:
            nodes = graph.nodes_in(t)
            cells = count_bins(ids, quarter, n, 4)[:, 0] / np.float32(height * width)
            mass = np.column_stack([cells.sum(axis=1), cells])[:, : shape[0]]
            geodesic = frame_distances(graph, t, weight=weights)
            dy, dx = (np.subtract.outer(v[nodes], v[nodes], dtype=np.float32) for v in (y, x))
            nearness = np.exp(-np.sqrt(dy * dy + dx * dx))
            return _vote(geodesic, GEODESIC_BINS / reach, nearness, grey[nodes], mass, shape[1])

        return per_node(graph, of_frame).reshape(graph.n_nodes, -1)

    return graph.cached(("geodesic histograms", intensity, pyramid, motion, decay, top), compute)


@kernel
def _vote(
    geodesic: np.ndarray,
    scale: float,
    nearness: np.ndarray,
    grey: np.ndarray,
    mass: np.ndarray,
    n_greys: int,
) -> np.ndarray:
    n, n_cells = mass.shape
    histograms = np.zeros((n, n_cells, n_greys, GEODESIC_BINS), np.float32)
    for i in range(n):
        for j in range(n):
            at = geodesic[i, j] * scale
            if at < GEODESIC_BINS:
                for cell in range(n_cells):
                    histograms[i, cell, grey[j], int(at)] += mass[j, cell] * nearness[i, j]
    return histograms


def geodesic_histogram_distance(
    graph: VideoGraph, metric: str = "chi2", pairs: np.ndarray | None = None, **options: Any
) -> np.ndarray:
    """Compare the geodesic histograms of pairs of nodes.

    Parameters
    ----------
    graph : VideoGraph
    metric : {"chi2", "emd"}
        The earth mover's distance runs along the geodesic axis, summed over intensities.
    pairs : (n, 2) ndarray of int, optional
        By default the base edges, so that the result can be set as an edge attribute.
    **options
        As for `geodesic_histograms`. The pyramid adds the mean distance of the quarters.

    Returns
    -------
    distances : (n,) ndarray of float
    """
    check_choice("metric", metric, ("chi2", "emd"))
    rows = geodesic_histograms(graph, **options)
    if options.get("pyramid"):
        # Both metrics scale with mass, so weighting the histograms weights the distances.
        rows = rows * np.array([1, 0.25, 0.25, 0.25, 0.25], np.float32).repeat(rows.shape[1] // 5)
    shaped = rows.reshape(graph.n_nodes, -1, GEODESIC_BINS)
    return pair_distances(shaped, graph.edges if pairs is None else pairs, metric)


def geodesic_options(geodesic: bool | Mapping[str, Any]) -> dict[str, Any] | None:
    """Read a method's `geodesic` parameter as options of `geodesic_histograms`, or None for off."""
    if not isinstance(geodesic, Mapping):
        check_flag("geodesic, unless a mapping of options,", geodesic)
        return {} if geodesic else None
    for name in geodesic:
        check_choice(
            "geodesic option", name, list(inspect.signature(geodesic_histograms).parameters)[1:]
        )
    return dict(geodesic)
