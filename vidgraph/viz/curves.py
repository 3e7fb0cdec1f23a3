"""Plots of scores."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

from matplotlib.axes import Axes

from vidgraph.evaluation.precision_recall import Curve
from vidgraph.viz.figures import axes_or_new

_TITLES = {
    "acc": "accuracy (%)",
    "ue": "undersegmentation error",
    "iou": "best-segment IoU",
    "volume_f": "volume F",
    "br": "boundary recall (%)",
    "bp": "boundary precision (%)",
    "length": "mean length (frames)",
}


def _style(index: int) -> dict[str, Any]:
    return {"color": f"C{index}", "marker": "os^"[index // 10 % 3], "markersize": 3}


def score_by_count(
    summary: Sequence[Mapping[str, Any]], metric: str = "acc", ax: Axes | None = None
) -> Axes:
    """Plot a metric of a benchmark's ``summary`` against the segment count, a line per method.

    Parameters
    ----------
    summary : sequence of dict
        `Report.summary`, or `Report.intervals`, whose ``low`` and ``high`` are drawn as bars.
    metric : str
        A column, such as "acc", "ue", "iou", "br", "bp" or "length".
    ax : Axes, optional

    Examples
    --------
    >>> rows = [{"method": "mine", "segments": n, "acc": a} for n, a in [(10, 60), (100, 85)]]
    >>> score_by_count(rows).get_ylabel()
    'accuracy (%)'
    """
    ax = axes_or_new(ax)
    for i, method in enumerate(dict.fromkeys(row["method"] for row in summary)):
        rows = sorted(
            (row for row in summary if row["method"] == method), key=lambda row: row["segments"]
        )
        counts, style = [row["segments"] for row in rows], _style(i)
        ax.plot(counts, [row[metric] for row in rows], label=method, **style)
        bars = [
            (row["segments"], row["low"], row["high"])
            for row in rows
            if math.isfinite(row.get("low", math.inf))
        ]
        if bars:
            ax.vlines(*zip(*bars, strict=True), color=style["color"], alpha=0.35, linewidth=3)
    ax.set(xscale="log", xlabel="segments", ylabel=_TITLES.get(metric, metric))
    ax.grid(alpha=0.3)
    return ax


def precision_recall(curves: Mapping[str, Curve], ax: Axes | None = None) -> Axes:
    """Plot precision against recall, a line per method.

    Parameters
    ----------
    curves : mapping of str to Curve
        One measure of each method in ``Report.curves``.
    ax : Axes, optional

    Examples
    --------
    >>> import numpy as np
    >>> precision, recall = np.array([0.9, 0.6]), np.array([0.3, 0.8])
    >>> ax = precision_recall({"mine": Curve(precision, recall, 0.69, 0.7, 0.64, best_level=1)})
    """
    ax = axes_or_new(ax)
    for i, (method, curve) in enumerate(curves.items()):
        order = curve.recall.argsort()
        ax.plot(curve.recall[order], curve.precision[order], label=method, **_style(i))
    ax.set(xlim=(0, 1.02), ylim=(0, 1.02), xlabel="recall", ylabel="precision")
    ax.grid(alpha=0.3)
    return ax
