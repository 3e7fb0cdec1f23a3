"""Plots of distances along paths, and of the histograms made from them."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes

from vidgraph.features import geodesic
from vidgraph.features.standard import centroids
from vidgraph.graph.core import VideoGraph
from vidgraph.graph.paths import distances_from, shortest_path
from vidgraph.results.overlay import frame_picture, overlay
from vidgraph.support.checks import check_count
from vidgraph.support.errors import InputError
from vidgraph.viz.figures import axes_or_new, show_picture
from vidgraph.viz.frames import values


def _mark(ax: Axes, graph: VideoGraph, node: int) -> None:
    ax.plot(*centroids(graph)[node], "*", color="red", markeredgecolor="white", markersize=13)


def distance_field(
    graph: VideoGraph,
    source: int,
    target: int | None = None,
    *,
    weight: str = "boundary",
    metric: str = "geodesic",
    ax: Axes | None = None,
) -> Axes:
    """Paint the "geodesic" or "minimax" distance from a node, and the path to `target`.

    Parameters
    ----------
    graph : VideoGraph
    source : int
    target : int, optional
        A node of the source's frame; paths stay within it.
    weight : str
        The edge attribute that gives the lengths.
    metric : {"geodesic", "minimax"}
    ax : Axes, optional

    Examples
    --------
    >>> import vidgraph as vg
    >>> graph = vg.build_graph(vg.sample_clip(2, (40, 60)), 30)
    >>> distance_field(graph, 0, 20, metric="minimax").get_title()
    'minimax distance'
    """
    options: dict[str, Any] = {"weight": weight, "metric": metric, "kind": "spatial"}
    ax = values(graph, distances_from(graph, source, **options), int(graph.frame[source]), ax=ax)
    if target is not None:
        check_count("target", target, 0, graph.n_nodes - 1)
        if graph.frame[target] != graph.frame[source]:
            raise InputError("the picture shows one frame, so source and target must share it")
        path = shortest_path(graph, source, target, **options)
        ax.plot(*centroids(graph)[path].T, ".-", color="white")
    _mark(ax, graph, source)
    ax.set_title(f"{metric} distance", fontsize=10)
    return ax


def geodesic_histogram(graph: VideoGraph, node: int, *, ax: Axes | None = None) -> Axes:
    """Show a node's 2D histogram of intensity by geodesic distance.

    Parameters
    ----------
    graph : VideoGraph
    node : int
    ax : Axes, optional

    Examples
    --------
    >>> import vidgraph as vg
    >>> graph = vg.build_graph(vg.sample_clip(2, (40, 60)), 30)
    >>> ax = geodesic_histogram(graph, graph.node_at(0, 20, 30))
    """
    check_count("node", node, 0, graph.n_nodes - 1)
    table = geodesic.geodesic_histograms(graph)[node].reshape(-1, geodesic.GEODESIC_BINS)
    ax = axes_or_new(ax)
    ax.figure.colorbar(
        ax.imshow(table, origin="lower", aspect="auto", cmap="magma"), ax=ax, label="votes"
    )
    ax.set(xlabel="geodesic distance bin", ylabel="intensity bin")
    return ax


def histogram_bin(
    graph: VideoGraph,
    node: int,
    distance_bin: int,
    intensity_bin: int | None = None,
    *,
    ax: Axes | None = None,
) -> Axes:
    """Tint the nodes that vote for one bin of a node's geodesic histogram (Le et al., Figure 2).

    Parameters
    ----------
    graph : VideoGraph
    node : int
    distance_bin : int
        From 0 to 8.
    intensity_bin : int, optional
        From 0 to 12; by default all.
    ax : Axes, optional

    Examples
    --------
    >>> import vidgraph as vg
    >>> graph = vg.build_graph(vg.sample_clip(2, (40, 60)), 30)
    >>> histogram_bin(graph, 12, 1).get_title()
    'distance bin 1'
    """
    check_count("node", node, 0, graph.n_nodes - 1)
    frame = int(graph.frame[node])
    voters = geodesic.distance_bins(graph, node) == distance_bin
    title = f"distance bin {distance_bin}"
    if intensity_bin is not None:
        voters &= geodesic.intensity_bins(graph) == intensity_bin
        title += f", intensity bin {intensity_bin}"
    picture = overlay(frame_picture(graph, frame), graph.paint(3 * voters, frame))
    ax = show_picture(ax, graph.pixels, picture, title)
    _mark(ax, graph, node)
    return ax


def histogram_similarity(
    graph: VideoGraph, node: int, frame: int, *, ax: Axes | None = None, **options: Any
) -> Axes:
    """Paint how alike a node's geodesic histogram is to those of a frame (Le et al., Figure 3).

    Parameters
    ----------
    graph : VideoGraph
    node, frame : int
    ax : Axes, optional
    **options
        As for `geodesic_histograms`.

    Examples
    --------
    >>> import vidgraph as vg
    >>> graph = vg.build_graph(vg.sample_clip(2, (40, 60)), 30)
    >>> ax = histogram_similarity(graph, 12, frame=1)
    """
    others = np.setdiff1d(graph.nodes_in(frame), node)
    pairs = np.column_stack([np.full(len(others), node), others])
    distance = geodesic.geodesic_histogram_distance(graph, "chi2", pairs, **options)
    similarity = np.ones(graph.n_nodes)
    similarity[others] = np.exp(-distance / (distance.mean() or 1))
    return values(graph, similarity, frame, cmap="inferno", ax=ax)
