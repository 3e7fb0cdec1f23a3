"""Plots on a video's frames."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import ArrayLike

from vidgraph.graph.core import VideoGraph
from vidgraph.results.overlay import frame_picture, result_pictures
from vidgraph.results.segmentation import Segmentation
from vidgraph.support.checks import check_count
from vidgraph.support.errors import InputError
from vidgraph.viz.figures import axes_or_new, color_bar, grid_or_new, new_figure, show_picture


def node_scalars(graph: VideoGraph, values: str | ArrayLike) -> np.ndarray:
    """Return one number per node, of an attribute or an array; a vector gives its length."""
    array = graph.node_values(values) if isinstance(values, str) else np.asarray(values)
    if array.shape[:1] != (graph.n_nodes,):
        raise InputError(
            f"values need one row for each of {graph.n_nodes} nodes, got {array.shape}"
        )
    return np.linalg.norm(array.reshape(len(array), -1), axis=1) if array.ndim > 1 else array * 1.0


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

    Examples
    --------
    >>> import vidgraph as vg
    >>> graph = vg.build_graph(vg.sample_clip(2, (40, 60)), 30)
    >>> values(graph, "area").get_title()
    'area'
    """
    painted = graph.paint(node_scalars(graph, values), frame, fill=np.nan)
    ax = show_picture(
        ax,
        graph.pixels,
        np.ma.masked_invalid(painted),
        values if isinstance(values, str) else None,
        cmap=cmap,
    )
    color_bar(ax, ax.images[-1])
    return ax


def segments(result: Segmentation, frame: int = 0, *, ax: Axes | None = None) -> Axes:
    """Tint a frame by its segments. A segment keeps its colour through time and across levels.

    Parameters
    ----------
    result : Segmentation
    frame : int
    ax : Axes, optional

    Examples
    --------
    >>> import vidgraph as vg
    >>> graph = vg.build_graph(vg.sample_clip(2, (40, 60)), 30)
    >>> ax = segments(vg.segment(graph, n_segments=4), frame=1)
    """
    return show_picture(ax, result.leaves.footage, next(result_pictures(result, [frame])))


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

    Examples
    --------
    >>> import vidgraph as vg
    >>> graph = vg.build_graph(vg.sample_clip(2, (40, 60)), 30)
    >>> eigenvectors(vg.segment(graph, "spectral"), count=2).shape
    (2,)
    """
    if "eigenvectors" not in result.details:
        raise InputError("only a result of the spectral method has eigenvectors")
    vectors = result.details["eigenvectors"].T[:count]
    panels = grid_or_new(axes, 1, len(vectors), (3, 2.3))[0]
    for i, (ax, vector) in enumerate(zip(panels, vectors, strict=True), 1):
        show_picture(
            ax,
            result.graph.pixels,
            result.graph.paint(vector, frame),
            f"eigenvector {i}",
            cmap="coolwarm",
        )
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

    Examples
    --------
    >>> import vidgraph as vg
    >>> graph = vg.build_graph(vg.sample_clip(2, (40, 60)), 30)
    >>> time_slice(vg.segment(graph, n_segments=4), y=25).get_title()
    'y = 25'
    """
    if x is not None and y is not None:
        raise InputError("a slice is a row y or a column x, not both")
    axis, at = (1, x) if x is not None else (0, result.shape[1] // 2 if y is None else y)
    check_count("yx"[axis], at, 0, result.shape[1 + axis] - 1)
    ax = axes_or_new(ax)
    lines = [picture.take(at, axis) for picture in result_pictures(result)]
    ax.imshow(np.array(lines), aspect="auto", interpolation="nearest")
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

    Examples
    --------
    >>> import vidgraph as vg
    >>> graph = vg.build_graph(vg.sample_clip(2, (40, 60)), 30)
    >>> side_by_side({"default": vg.segment(graph)}, frames=[0, 1]).shape
    (2, 2)
    """
    graph = next(iter(results.values())).graph
    grid = grid_or_new(axes, 1 + len(results), len(frames), _panel(graph))
    for ax, t in zip(grid[0], frames, strict=True):
        show_picture(ax, graph.pixels, frame_picture(graph, t), f"frame {t}")
    for row, (name, result) in zip(grid[1:], results.items(), strict=True):
        for ax, picture in zip(row, result_pictures(result, frames), strict=True):
            show_picture(ax, result.leaves.footage, picture)
        row[0].set_ylabel(f"{name}\n({result.n_segments:,})", fontsize=9, parse_math=False)
    return grid


def _panel(graph: VideoGraph) -> tuple[float, float]:
    shape = graph.shape[1] / graph.shape[2] / (graph.pixels.calibration.aspect or 1)
    return 2.5, 0.12 + 2.35 * float(np.clip(shape, 0.45, 2))


def contact_sheet(results: Mapping[str, Segmentation], n_frames: int = 4) -> Figure:
    """Return `side_by_side` on evenly spaced frames, as a figure for saving."""
    graph = next(iter(results.values())).graph
    frames = np.unique(np.linspace(0, graph.n_frames - 1, n_frames).astype(int)).tolist()
    figure, axes = new_figure(1 + len(results), len(frames), _panel(graph))
    side_by_side(results, frames, axes=axes)
    return figure
