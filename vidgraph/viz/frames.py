"""Plots on a video's frames."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from numpy.typing import ArrayLike

from vidgraph.features import geodesic
from vidgraph.features.standard import centroids
from vidgraph.graph.core import VideoGraph
from vidgraph.graph.paths import distances_from, shortest_path
from vidgraph.results.overlay import color_ids, frame_picture, overlay, result_pictures
from vidgraph.results.segmentation import Segmentation
from vidgraph.support.checks import check_count
from vidgraph.support.errors import InputError
from vidgraph.viz.figures import axes_or_new, grid_or_new, new_figure


def _show(ax: Axes | None, picture: np.ndarray, title: str | None, **options: Any) -> Axes:
    ax = axes_or_new(ax)
    ax.imshow(picture, **options)
    ax.set(xticks=[], yticks=[])
    if title:
        ax.set_title(title, fontsize=10, parse_math=False)
    return ax


def _color_bar(ax: Axes, artist: Any, label: str | None = None) -> None:
    bar = ax.figure.colorbar(artist, cax=ax.inset_axes((1.02, 0, 0.03, 1)))
    bar.set_label(label or "", parse_math=False)


def _scalars(graph: VideoGraph, values: str | ArrayLike) -> np.ndarray:
    array = graph.node_values(values) if isinstance(values, str) else np.asarray(values)
    if array.shape[:1] != (graph.n_nodes,):
        raise InputError(
            f"values need one row for each of {graph.n_nodes} nodes, got {array.shape}"
        )
    return np.linalg.norm(array.reshape(len(array), -1), axis=1) if array.ndim > 1 else array * 1.0


def node_positions(graph: VideoGraph) -> np.ndarray:
    """Return (n_nodes, 2) x and y: centroids, or a layout for a graph that has none."""
    if {"x", "y"} <= graph.node_attributes.keys():
        return centroids(graph)
    import networkx

    layout = networkx.kamada_kawai_layout(graph.to_networkx(), weight=None)
    return np.array([layout[node] for node in range(graph.n_nodes)])


def graph(
    graph: VideoGraph,
    frame: int = 0,
    *,
    edges: str | None = "distance",
    nodes: str | ArrayLike | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw a frame's nodes and spatial edges over it, or a whole hand-made graph.

    Parameters
    ----------
    graph : VideoGraph
    frame : int
    edges : str, optional
        The edge attribute that colours the edges.
    nodes : str or (n_nodes, ...) array_like, optional
        What colours the nodes; a vector shows its length.
    ax : Axes, optional
    """
    place, shown, kind = node_positions(graph), np.arange(graph.n_nodes), None
    if graph.has_pixels:
        shown, kind = graph.nodes_in(frame), "spatial"
        ax = _show(ax, frame_picture(graph, frame), None, alpha=0.6)
    else:
        ax = axes_or_new(ax)
        ax.set(xticks=[], yticks=[])
        ax.margins(0.15)
    pairs = graph.edges_of(kind)
    here = np.isin(pairs[:, 0], shown)
    small = len(shown) <= 40
    lines = LineCollection(list(place[pairs[here]]), linewidths=3 if small else 1, cmap="plasma")
    ax.add_collection(lines)
    if edges:
        lines.set_array(graph.edge_values(edges, kind)[here])
        _color_bar(ax, lines, edges)
    colors: Any = "white" if nodes is None else _scalars(graph, nodes)[shown]
    size = 300 if small else 5 if nodes is None else 16
    dots = ax.scatter(
        place[shown, 0],
        place[shown, 1],
        size,
        colors,
        edgecolors="black",
        linewidths=0.4,
        zorder=3,
        cmap=None if nodes is None else "cool",
    )
    if nodes is not None:
        bar = ax.inset_axes((0, -0.07, 1, 0.04))
        label = nodes if isinstance(nodes, str) else "node values"
        ax.figure.colorbar(dots, cax=bar, orientation="horizontal").set_label(
            label, parse_math=False
        )
    for node in shown if small else ():
        ax.annotate(str(node), place[node], ha="center", va="center")
    return ax


def values(
    graph: VideoGraph,
    values: str | ArrayLike,
    frame: int = 0,
    *,
    cmap: str = "viridis",
    ax: Axes | None = None,
) -> Axes:
    """Paint a node attribute, or any per-node array, on a frame; a vector shows its length.

    Parameters
    ----------
    graph : VideoGraph
    values : str or (n_nodes, ...) array_like
    frame : int
    cmap : str
    ax : Axes, optional
    """
    painted = graph.paint(_scalars(graph, values), frame, fill=np.nan)
    ax = _show(
        ax, np.ma.masked_invalid(painted), values if isinstance(values, str) else None, cmap=cmap
    )
    _color_bar(ax, ax.images[-1])
    return ax


def _mark(ax: Axes, graph: VideoGraph, node: int) -> None:
    ax.plot(*node_positions(graph)[node], "*", color="red", markeredgecolor="white", markersize=13)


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
    """
    options: dict[str, Any] = {"weight": weight, "metric": metric, "kind": "spatial"}
    ax = values(graph, distances_from(graph, source, **options), int(graph.frame[source]), ax=ax)
    if target is not None:
        check_count("target", target, 0, graph.n_nodes - 1)
        if graph.frame[target] != graph.frame[source]:
            raise InputError("the picture shows one frame, so source and target must share it")
        path = shortest_path(graph, source, target, **options)
        ax.plot(*node_positions(graph)[path].T, ".-", color="white")
    _mark(ax, graph, source)
    ax.set_title(f"{metric} distance", fontsize=10)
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
    """
    check_count("node", node, 0, graph.n_nodes - 1)
    frame = int(graph.frame[node])
    voters = geodesic.distance_bins(graph, node) == distance_bin
    title = f"distance bin {distance_bin}"
    if intensity_bin is not None:
        voters &= geodesic.intensity_bins(graph) == intensity_bin
        title += f", intensity bin {intensity_bin}"
    ax = _show(ax, overlay(frame_picture(graph, frame), graph.paint(3 * voters, frame)), title)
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
    """
    others = np.setdiff1d(graph.nodes_in(frame), node)
    pairs = np.column_stack([np.full(len(others), node), others])
    distance = geodesic.geodesic_histogram_distance(graph, "chi2", pairs, **options)
    similarity = np.ones(graph.n_nodes)
    similarity[others] = np.exp(-distance / (distance.mean() or 1))
    return values(graph, similarity, frame, cmap="inferno", ax=ax)


def segments(result: Segmentation, frame: int = 0, *, ax: Axes | None = None) -> Axes:
    """Tint a frame by its segments. A segment keeps its colour through time and across levels.

    Parameters
    ----------
    result : Segmentation
    frame : int
    ax : Axes, optional
    """
    return _show(ax, next(result_pictures(result, [frame])), None)


def eigenvectors(
    result: Segmentation, frame: int = 0, count: int = 4, *, axes: Any = None
) -> np.ndarray:
    """Paint the first eigenvectors of a spectral result on a frame, and return their axes.

    Parameters
    ----------
    result : Segmentation
    frame : int
    count : int
    axes : (count,) array_like of Axes, optional
    """
    if "eigenvectors" not in result.details:
        raise InputError("only a result of the spectral method has eigenvectors")
    vectors = result.details["eigenvectors"].T[:count]
    panels = grid_or_new(axes, 1, len(vectors), (3, 2.3))[0]
    for i, (ax, vector) in enumerate(zip(panels, vectors, strict=True), 1):
        _show(ax, result.graph.paint(vector, frame), f"eigenvector {i}", cmap="coolwarm")
    return panels


def time_slice(
    result: Segmentation, *, y: int | None = None, x: int | None = None, ax: Axes | None = None
) -> Axes:
    """Show one row `y` (by default the middle) or one column `x` of every frame, against time.

    Parameters
    ----------
    result : Segmentation
    y, x : int, optional
        In pixels.
    ax : Axes, optional
    """
    graph, colors = result.graph, color_ids(result)
    if x is not None and y is not None:
        raise InputError("a slice is a row y or a column x, not both")
    axis, at = (1, x) if x is not None else (0, graph.shape[1] // 2 if y is None else y)
    check_count("yx"[axis], at, 0, graph.shape[1 + axis] - 1)
    lines = [
        (frame_picture(graph, t).take(at, axis), graph.paint(colors, t).take(at, axis))
        for t in range(graph.n_frames)
    ]
    rgb, ids = (np.repeat(part, 5, axis=0) for part in zip(*lines, strict=True))
    ax = axes_or_new(ax)
    ax.imshow(
        overlay(rgb, ids),
        aspect="auto",
        extent=(-0.5, ids.shape[1] - 0.5, graph.n_frames - 0.5, -0.5),
    )
    ax.set(xlabel="xy"[axis], ylabel="frame", title=f"{'yx'[axis]} = {at}")
    return ax


def side_by_side(
    results: Mapping[str, Segmentation], frames: Sequence[int] = (0,), *, axes: Any = None
) -> np.ndarray:
    """Draw the frames in the top row and a row and count for each result; return the axes.

    Parameters
    ----------
    results : mapping of str to Segmentation
    frames : sequence of int
    axes : (1 + n_results, n_frames) array_like of Axes, optional
    """
    graph = next(iter(results.values())).graph
    grid = grid_or_new(axes, 1 + len(results), len(frames), _panel(graph))
    for ax, t in zip(grid[0], frames, strict=True):
        _show(ax, frame_picture(graph, t), f"frame {t}")
    for row, (name, result) in zip(grid[1:], results.items(), strict=True):
        for ax, picture in zip(row, result_pictures(result, frames), strict=True):
            _show(ax, picture, None)
        row[0].set_ylabel(f"{name}\n({result.n_segments:,})", fontsize=9, parse_math=False)
    return grid


def _panel(graph: VideoGraph) -> tuple[float, float]:
    return 2.5, 0.12 + 2.35 * float(np.clip(graph.shape[1] / graph.shape[2], 0.45, 2))


def contact_sheet(results: Mapping[str, Segmentation], n_frames: int = 4) -> Figure:
    """Return `side_by_side` on evenly spaced frames, as a figure for saving."""
    graph = next(iter(results.values())).graph
    frames = np.unique(np.linspace(0, graph.n_frames - 1, n_frames).astype(int)).tolist()
    figure, axes = new_figure(1 + len(results), len(frames), _panel(graph))
    side_by_side(results, frames, axes=axes)
    return figure
