"""The geodesic distance histogram.

Within a frame, the geodesic distance between two superpixels is the least total contour strength
on a path between them (section 3). A superpixel x is described by the votes of every superpixel y
of its frame f, for the cell of y's geodesic distance from x and y's intensity (section 3.2):

    weight_y = |y| / |f| * exp(-mu * L2(x, y))                                    (equation 2)

Two histograms are compared by the earth mover's distance, or by

    chi2(Hp, Hq) = 1/2 sum over cells of (Hp - Hq)**2 / (Hp + Hq)                 (equation 1)

========================================  =========================================================
In the paper                              Here
========================================  =========================================================
Section 3, the edge weights               `geodesic_weights`
Section 3.4, Dijkstra from every node     `graph.paths.frame_distances`: the same, by Floyd-Warshall
Sections 3.1-3.2, 1D and 2D histograms    `geodesic_histograms`; ``_vote`` fills the bins
Equation 1, chi-square; the EMD after it  `geodesic_histogram_distance`, through `pair_distances`
Equation 2, the voting weight             `cell_shares` times `nearness`, in ``_vote``
Section 3.3, the spatial pyramid          `cell_shares`
Section 4, the two frameworks             `methods.spectral` and `methods.pgp`
========================================  =========================================================

References
----------
Le, Nguyen, Yu and Samaras, "Geodesic distance histogram feature for video segmentation", 2016.
"""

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

GEODESIC_BINS, INTENSITY_BINS = 9, 13  # Section 3.4.
DECAY = 5.0  # The paper's mu of 0.02 a pixel, times a frame height of 250.
_SAMPLE_STEP = 7  # The axis is fitted to the distances from every seventh node.


def geodesic_weights(graph: VideoGraph, motion: bool = False) -> np.ndarray:
    """Return the length of each spatial edge: the contour strength of its two sides, summed."""
    strength = graph.edge_values("boundary", "spatial")
    return 2 * (strength + graph.edge_values("motion_boundary", "spatial") if motion else strength)


def geodesic_range(graph: VideoGraph, motion: bool = False) -> float:
    """Return the top of the geodesic axis: Q3 + 1.5 IQR of the distances in three frames.

    The paper gives the number of bins but not their range, which depends on the contour detector.
    """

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
    decay: float = DECAY,
    top: float | None = None,
) -> np.ndarray:
    """Describe each node by how far the rest of its frame lies from it, across contours.

    Every node y of the frame votes ``area(y) / frame area * exp(-decay * offset / height)``
    (equation 2) for the bin of its geodesic distance and its own mean grey value.

    Parameters
    ----------
    graph : VideoGraph
    intensity : bool
        The 2D histogram (section 3.2); otherwise the 1D one, of geodesic distance alone (3.1).
    pyramid : bool
        Add a histogram for each quarter of the frame (section 3.3).
    motion : bool
        Add motion boundaries to the contours (section 3.4).
    decay : float
        Per frame height; 0 weighs near and far alike. The paper's 0.02 a pixel is about 5.
    top : float, optional
        Votes from further away are dropped. By default it is fitted to the clip.

    Returns
    -------
    histograms : (n_nodes, n_cells * n_intensities * 9) ndarray of float32
        A row reshapes to (1 or 5 cells, 1 or 13 intensities, 9 distances).

    References
    ----------
    Le, Nguyen, Yu and Samaras, "Geodesic distance histogram feature for video segmentation", 2016.

    Examples
    --------
    >>> import vidgraph as vg
    >>> graph = vg.build_graph(vg.sample_clip(2, (48, 64)), 30)
    >>> geodesic_histograms(graph).shape
    (60, 117)

    With no decay and no end to the axis, a node's votes add up to the whole frame:

    >>> round(float(geodesic_histograms(graph, decay=0, top=1e6)[0].sum()), 3)
    1.0
    """
    for name, flag in (("intensity", intensity), ("pyramid", pyramid), ("motion", motion)):
        check_flag(name, flag)
    check_number("decay", decay)
    if top is not None:
        check_number("top", top, 1e-12)

    def compute() -> np.ndarray:
        shape = (5 if pyramid else 1, INTENSITY_BINS if intensity else 1, GEODESIC_BINS)
        limits.check_dense(4 * graph.n_nodes * math.prod(shape), "use fewer superpixels or frames")
        weights, reach = geodesic_weights(graph, motion), top or geodesic_range(graph, motion)
        grey = intensity_bins(graph) if intensity else np.zeros(graph.n_nodes, int)
        mu = decay / graph.pixels.size[0]

        def of_frame(t: int, ids: np.ndarray, n: int) -> np.ndarray:
            nodes = graph.nodes_in(t)
            geodesic = frame_distances(graph, t, weight=weights)
            near = nearness(graph.node_values("y")[nodes], graph.node_values("x")[nodes], mu)
            shares = cell_shares(ids, n)[:, : shape[0]]
            return _vote(geodesic, GEODESIC_BINS / reach, near, grey[nodes], shares, shape[1])

        return per_node(graph, of_frame).reshape(graph.n_nodes, -1)

    return graph.cached(("geodesic histograms", intensity, pyramid, motion, decay, top), compute)


def nearness(y: np.ndarray, x: np.ndarray, mu: float) -> np.ndarray:
    """Return equation 2's ``exp(-mu * L2)`` for all pairs of n centres, at rows y and columns x."""
    dy, dx = (np.subtract.outer(mu * v, mu * v, dtype=np.float32) for v in (y, x))
    return np.exp(-np.sqrt(dy * dy + dx * dx))


def cell_shares(ids: np.ndarray, n: int) -> np.ndarray:
    """Return ``|y| / |f|`` of equation 2 for the pyramid's cells: the frame, then its quarters."""
    lower, right = (np.uint8(2 * np.arange(side) // side) for side in ids.shape)
    quarters = count_bins(ids, np.add.outer(2 * lower, right), n, 4)[:, 0] / np.float32(ids.size)
    return np.column_stack([quarters.sum(axis=1), quarters])


@kernel
def _vote(
    geodesic: np.ndarray,
    scale: float,
    near: np.ndarray,
    grey: np.ndarray,
    shares: np.ndarray,
    n_greys: int,
) -> np.ndarray:
    """Add node j's weight (equation 2) to node i's histogram, unless it lies past the last bin.

    The paper's x is node i, and its y is node j. `scale` turns a geodesic distance into bins.
    """
    n, n_cells = shares.shape
    histograms = np.zeros((n, n_cells, n_greys, GEODESIC_BINS), np.float32)
    for i in range(n):
        for j in range(n):
            at = geodesic[i, j] * scale
            if at < GEODESIC_BINS:
                for cell in range(n_cells):
                    histograms[i, cell, grey[j], int(at)] += shares[j, cell] * near[i, j]
    return histograms


def geodesic_histogram_distance(
    graph: VideoGraph, metric: str = "chi2", pairs: np.ndarray | None = None, **options: Any
) -> np.ndarray:
    """Compare the geodesic histograms of pairs of nodes.

    Parameters
    ----------
    graph : VideoGraph
    metric : {"chi2", "emd"}
        Le et al.'s equation 1, or the earth mover's distance along the geodesic axis, summed
        over intensities (the end of their section 3.2). Neither normalises the histograms: the
        EMD moves any surplus of one to the far end of the axis.
    pairs : (n, 2) ndarray of int, optional
        By default the base edges, so that the result can be set as an edge attribute.
    **options
        As for `geodesic_histograms`. The pyramid adds the mean distance of the quarters.

    Returns
    -------
    distances : (n,) ndarray of float

    Examples
    --------
    >>> import vidgraph as vg
    >>> graph = vg.build_graph(vg.sample_clip(2, (48, 64)), 30)
    >>> graph.set_edge_values("geodesic", geodesic_histogram_distance(graph))
    >>> vg.segment(graph, n_segments=4, attributes={"geodesic": 1}).n_segments
    4
    """
    check_choice("metric", metric, ("chi2", "emd"))
    rows = geodesic_histograms(graph, **options)
    if options.get("pyramid"):
        # The frame counts 1 and each quarter 1/4. Both metrics scale with mass, so weighting the
        # histograms weights the distances.
        rows = rows * np.array([1, 0.25, 0.25, 0.25, 0.25], np.float32).repeat(rows.shape[1] // 5)
    # "chi2" is equation 1, summed over all cells.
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
