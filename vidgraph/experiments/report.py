"""What a benchmark found: means over clips, paired differences, their intervals, and files."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from statistics import fmean
from typing import Any

import numpy as np
from scipy.special import stdtrit

from vidgraph.evaluation.precision_recall import Curve
from vidgraph.support.checks import check_choice, check_number
from vidgraph.support.errors import InputError
from vidgraph.support.files import PathLike, atomic, check_fixed_names, fixed_names, write_text
from vidgraph.support.spreadsheets import column_order, markdown, write_csv
from vidgraph.viz import curves
from vidgraph.viz.figures import new_figure, save_figure

Row = dict[str, Any]

_DRAWN = ("acc", "ue", "iou", "volume_f", "br", "bp", "length")
_COMPARED = ("acc", "ue", "iou")
_NOT_AVERAGED = ("clip", "mirror", "method", "level", "objects")
_TABLES = ("clips", "summary", "differences", "precision_recall")
_FILES = (*(f"{name}.csv" for name in _TABLES), "summary.md", "curves.png")
_PANELS_PER_ROW = 4


@dataclass(frozen=True, eq=False)
class Report:
    """What `benchmark` found.

    Attributes
    ----------
    rows : list of dict
        One per clip, mirror image, method and level.
    curves : dict
        If asked for: per method, the `Curve` of ``bpr`` and of ``vpr``.
    precision_recall : list of dict
        Per method: ODS, OSS and AP of both, and length and count at the best VPR level.

    Examples
    --------
    >>> import tempfile
    >>> import vidgraph as vg
    >>> size = (48, 64)
    >>> clip = vg.Clip("sample", vg.sample_clip(2, size), [vg.sample_truth(2, size)], np.arange(2))
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     vg.benchmark([clip], counts=[5]).write(folder)
    ...     sorted(path.name for path in Path(folder).glob("*.csv"))
    ['clips.csv', 'summary.csv']
    """

    rows: list[Row]
    curves: dict[str, dict[str, Curve]] = field(default_factory=dict)
    precision_recall: list[Row] = field(default_factory=list)

    @cached_property
    def summary(self) -> list[Row]:
        """The means over clips, one row per method and level.

        A clip with several objects counts once for each, as in SegTrack v2.
        """
        return [
            {"method": method, "level": level}
            | {name: _interval(_by_clip(rows, name))["mean"] for name in _metrics(rows)}
            for (method, level), rows in self._groups.items()
        ]

    def intervals(self, metric: str = "iou", confidence: float = 0.95) -> list[Row]:
        """Return each method's and level's mean `metric`, with Student's t interval over clips.

        Clips differ more than methods do, so these overlap even where one method always wins. To
        compare two methods, use `difference`.

        Parameters
        ----------
        metric : str
            A column of `summary`.
        confidence : float

        Returns
        -------
        rows : list of dict
            ``method``, ``level``, ``segments``, the metric, ``low`` and ``high``.

        Examples
        --------
        >>> run = {"method": "mine", "level": 10, "segments": 10}
        >>> report = Report([run | {"clip": "a", "iou": 0.4}, run | {"clip": "b", "iou": 0.42}])
        >>> [round(report.intervals()[0][end], 2) for end in ("low", "iou", "high")]
        [0.28, 0.41, 0.54]
        """
        check_choice("metric", metric, _metrics(self.rows))
        found = []
        for row, runs in zip(self.summary, self._groups.values(), strict=True):
            if metric in row:
                ends = _interval(_by_clip(runs, metric), confidence)
                names = ("method", "level", "segments", metric)
                found.append({k: row[k] for k in names} | {k: ends[k] for k in ("low", "high")})
        return found

    def difference(
        self, method: str, baseline: str, metric: str = "iou", confidence: float = 0.95
    ) -> list[Row]:
        """Return `method` less `baseline`, paired by clip, with Student's t interval.

        A clip's mirror images are averaged first, since they are not independent clips. With one
        clip the interval is infinite.

        Parameters
        ----------
        method, baseline : str
            Labels, as in the ``method`` column.
        metric : str
            A column of `summary`.
        confidence : float

        Returns
        -------
        rows : list of dict
            One for each level that both have: the mean ``difference``, its ``low`` and ``high``
            ends, the number of ``clips``, and on how many `method` is ``higher`` and ``lower``.

        Examples
        --------
        >>> scores = {("a", "old"): 0.2, ("a", "new"): 0.3, ("b", "old"): 0.7, ("b", "new"): 0.81}
        >>> rows = [{"clip": c, "method": m, "level": 10, "iou": v} for (c, m), v in scores.items()]
        >>> [row] = Report(rows).difference("new", "old")
        >>> [round(row[name], 3) for name in ("low", "difference", "high")]
        [0.041, 0.105, 0.169]
        """
        for label in (method, baseline):
            check_choice("method", label, self._methods)
        check_choice("metric", metric, _metrics(self.rows))
        if not (found := self._paired(method, baseline, metric, confidence)):
            raise InputError(
                f"{method!r} and {baseline!r} share no level; put None among the counts to score "
                "each at its own"
            )
        return found

    def write(self, folder: PathLike) -> None:
        """Write the tables as CSV files and in ``summary.md``, and draw ``curves.png``."""
        folder = Path(folder)
        tables = self.rows, self.summary, self._differences(), self.precision_recall
        with fixed_names(folder, _FILES):
            save_figure(self._figure(), folder / "curves.png")
            for name, rows in zip(_TABLES, tables, strict=True):
                if rows:
                    with atomic(folder / f"{name}.csv") as scratch:
                        write_csv(scratch, rows, column_order(rows))
                else:  # An earlier run's table would pass for this one's.
                    (folder / f"{name}.csv").unlink(missing_ok=True)
            write_text(folder / "summary.md", str(self))

    def __str__(self) -> str:
        tables = self.summary, self._differences(), self.precision_recall
        return "\n".join(markdown(table) for table in tables if table)

    @cached_property
    def _groups(self) -> dict[tuple[str, Any], list[Row]]:
        groups: dict[tuple[str, Any], list[Row]] = {}
        for row in self.rows:
            groups.setdefault((row["method"], row["level"]), []).append(row)
        return groups

    @property
    def _methods(self) -> list[str]:
        return list(dict.fromkeys(method for method, _ in self._groups))

    def _paired(self, method: str, baseline: str, metric: str, confidence: float) -> list[Row]:
        found = []
        for level in [level for label, level in self._groups if label == method]:
            ours = _by_clip(self._groups[method, level], metric)
            theirs = _by_clip(self._groups.get((baseline, level), []), metric)
            gaps = {c: (value - theirs[c][0], w) for c, (value, w) in ours.items() if c in theirs}
            if gaps:
                ends, signs = _interval(gaps, confidence), [gap for gap, _ in gaps.values()]
                found.append(
                    {"method": method, "baseline": baseline, "level": level, "metric": metric}
                    | {"difference": ends["mean"], "low": ends["low"], "high": ends["high"]}
                    | {"clips": len(gaps), "higher": sum(gap > 0 for gap in signs)}
                    | {"lower": sum(gap < 0 for gap in signs)}
                )
        return found

    def _differences(self) -> list[Row]:
        """Compare every other method with the first, where there are clips enough."""
        first, *others = self._methods
        rows = [
            row
            for method in others
            for metric in _COMPARED
            for row in self._paired(method, first, metric, 0.95)
        ]
        return [row for row in rows if row["clips"] > 1]

    def _figure(self) -> Any:
        metrics = [name for name in _DRAWN if name in _metrics(self.rows)]
        measures = ("bpr", "vpr") if self.curves else ()
        n_rows = -(-(len(metrics) + len(measures) + 1) // _PANELS_PER_ROW)
        figure, axes = new_figure(n_rows, _PANELS_PER_ROW, (4.0, 3.4))
        panels = iter(axes.flat)
        for metric in metrics:
            curves.score_by_count(self.intervals(metric), metric, next(panels))
        for measure in measures:
            by_method = {method: both[measure] for method, both in self.curves.items()}
            curves.precision_recall(by_method, next(panels)).set_title(measure.upper())
        key, *spare = panels
        key.legend(axes[0, 0].lines, self._methods, loc="center", title="bars: 95% over clips")
        for panel in (key, *spare):
            panel.set_axis_off()
        return figure


def check_report_folder(folder: PathLike) -> None:
    """Refuse a folder in which a report would replace other files."""
    check_fixed_names(folder, _FILES)


def _metrics(rows: Sequence[Row]) -> list[str]:
    return [name for name in column_order(rows) if name not in _NOT_AVERAGED]


def _by_clip(rows: Sequence[Row], metric: str) -> dict[str, tuple[float, float]]:
    """Return each clip's mean over its mirror images, and its weight."""
    by_object = metric.startswith(("acc", "ue", "br", "bp"))
    copies: dict[str, list[Row]] = {}
    for row in rows:
        if metric in row:
            copies.setdefault(row["clip"], []).append(row)
    return {
        clip: (fmean(run[metric] for run in runs), runs[0].get("objects", 1) if by_object else 1)
        for clip, runs in copies.items()
    }


def _interval(clips: dict[str, tuple[float, float]], confidence: float = 0.95) -> dict[str, float]:
    """Return the weighted ``mean`` of (value, weight) pairs, and its ``low`` and ``high`` ends."""
    check_number("confidence", confidence, 0, 1)
    values, weights = np.array(list(clips.values()), float).T
    n, mean, margin = len(values), float(np.average(values, weights=weights)), np.inf
    if n > 1:
        # With equal weights this is the usual variance of a mean, s**2 / n.
        variance = n / (n - 1) * np.sum((weights / weights.sum() * (values - mean)) ** 2)
        margin = float(stdtrit(n - 1, (1 + confidence) / 2) * np.sqrt(variance))
    return {"mean": mean, "low": mean - margin, "high": mean + margin}
