"""Figures and axes, made without touching pyplot's state unless a user asks for a plot."""

from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from vidgraph.graph.footage import Footage
from vidgraph.support.files import PathLike, atomic


def axes_or_new(ax: Axes | None) -> Axes:
    """Return `ax`, or the axes of a new pyplot figure."""
    if ax is not None:
        return ax
    from matplotlib import pyplot

    return pyplot.subplots(layout="constrained")[1]


def show_picture(
    ax: Axes | None,
    footage: Footage,
    picture: np.ndarray,
    title: str | None = None,
    **options: Any,
) -> Axes:
    """Show a picture of a frame, with its pixels in their true shape and no ticks."""
    ax = axes_or_new(ax)
    ax.imshow(picture, aspect=1 / (footage.calibration.aspect or 1), **options)
    ax.set(xticks=[], yticks=[])
    if title:
        ax.set_title(title, fontsize=10, parse_math=False)
    return ax


def color_bar(ax: Axes, artist: Any, label: str = "") -> None:
    """Put a colour bar beside `ax`, as tall as it is."""
    bar = ax.figure.colorbar(artist, cax=ax.inset_axes((1.02, 0, 0.03, 1)))
    bar.set_label(label, parse_math=False)


def grid_or_new(axes: Any, n_rows: int, n_columns: int, panel: tuple[float, float]) -> np.ndarray:
    """Return `axes` as an (n_rows, n_columns) array, or those of a new pyplot figure."""
    if axes is None:
        from matplotlib import pyplot

        size = (panel[0] * n_columns, panel[1] * n_rows)
        axes = pyplot.subplots(n_rows, n_columns, figsize=size, layout="constrained")[1]
    return np.reshape(axes, (n_rows, n_columns))


def new_figure(
    n_rows: int, n_columns: int, panel: tuple[float, float]
) -> tuple[Figure, np.ndarray]:
    """Return a figure for saving, and its 2D array of axes; `panel` is one's size in inches."""
    figure = Figure((panel[0] * n_columns, panel[1] * n_rows), layout="constrained")
    return figure, figure.subplots(n_rows, n_columns, squeeze=False)


def save_figure(figure: Figure, path: PathLike) -> None:
    """Write a figure atomically."""
    with atomic(path) as scratch:
        figure.savefig(scratch, format=Path(path).suffix[1:], dpi=100)
