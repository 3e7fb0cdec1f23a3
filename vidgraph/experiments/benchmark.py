"""The one runner that compares methods over a data set."""

import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from vidgraph.builder import build_graph
from vidgraph.evaluation.clips import precision_recall_counts, supervoxel_scores
from vidgraph.evaluation.datasets import Clip
from vidgraph.evaluation.metrics import best_grouping
from vidgraph.evaluation.precision_recall import Curve, segment_spans
from vidgraph.graph.core import VideoGraph
from vidgraph.results.segmentation import Segmentation
from vidgraph.segmenters.job import Job, named_jobs
from vidgraph.segmenters.registry import DEFAULT_METHOD
from vidgraph.support.checks import check_count
from vidgraph.support.errors import InputError
from vidgraph.support.files import PathLike, atomic, check_fixed_names, fixed_names, write_text
from vidgraph.support.parallel import track
from vidgraph.support.spreadsheets import column_order, markdown, write_csv
from vidgraph.video.clip import read_video
from vidgraph.video.pixels import resize_labels
from vidgraph.viz import curves
from vidgraph.viz.figures import new_figure, save_figure

_COUNT_METRICS = ("acc", "ue", "br", "bp", "length")
_NOT_AVERAGED = ("clip", "method", "level", "objects")
_REPORT_FILES = ("clips.csv", "summary.csv", "precision_recall.csv", "summary.md", "curves.png")


@dataclass(frozen=True)
class Oracle:
    """Stands for a perfect grouping of a graph's nodes: the ceiling of any method on it."""

    graph_options: dict[str, Any] = field(default_factory=dict)

    def segment(self, graph: VideoGraph) -> Segmentation:
        """Return every node alone; the runner groups them by the truth."""
        return Segmentation(graph, np.arange(graph.n_nodes))


@dataclass(frozen=True)
class Sweep:
    """Stands for a method whose levels in a benchmark are the `values` of one `parameter`.

    Examples
    --------
    >>> import vidgraph as vg
    >>> by_threshold = Sweep(vg.MSPMRF(n_labels=100), "threshold", (0.9, 0.7))
    >>> by_threshold.at(0.7).threshold
    0.7
    """

    method: Any
    parameter: str
    values: Sequence[Any]

    @property
    def graph_options(self) -> dict[str, Any]:
        """Those of the method."""
        return getattr(self.method, "graph_options", {})

    def at(self, value: Any) -> Any:
        """Return the method with the parameter set to `value`."""
        return replace(self.method, **{self.parameter: value})

    def segment(self, graph: VideoGraph) -> Segmentation:
        """Return the first level; the runner makes the others."""
        return self.at(self.values[0]).segment(graph)


@dataclass(frozen=True, eq=False)
class Report:
    """What `benchmark` found.

    Attributes
    ----------
    rows : list of dict
        One per clip, method and level.
    summary : list of dict
        The means over clips, one per method and level. A clip with several objects counts once
        for each, as in SegTrack v2.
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
    ...     benchmark([clip], counts=[5]).write(folder)
    ...     sorted(path.name for path in Path(folder).glob("*.csv"))
    ['clips.csv', 'summary.csv']
    """

    rows: list[dict[str, Any]]
    summary: list[dict[str, Any]]
    curves: dict[str, dict[str, Curve]]
    precision_recall: list[dict[str, Any]]

    def __str__(self) -> str:
        return "\n".join(
            markdown(table) for table in (self.summary, self.precision_recall) if table
        )

    def write(self, folder: PathLike) -> None:
        """Write ``clips.csv``, ``summary.csv``, ``summary.md`` and ``curves.png``."""
        folder = Path(folder)
        figure, axes = new_figure(2, 4 if self.curves else 3, (4.0, 3.4))
        panels = iter(axes.flat)
        for metric in _COUNT_METRICS:
            curves.score_by_count(self.summary, metric, next(panels))
        for measure in ("bpr", "vpr") if self.curves else ():
            by_method = {method: both[measure] for method, both in self.curves.items()}
            curves.precision_recall(by_method, next(panels)).set_title(measure.upper())
        key = next(panels)
        key.legend(
            axes[0, 0].lines, list(dict.fromkeys(r["method"] for r in self.summary)), loc="center"
        )
        key.set_axis_off()
        tables = {
            "clips": self.rows,
            "summary": self.summary,
            "precision_recall": self.precision_recall,
        }
        with fixed_names(folder, _REPORT_FILES):
            save_figure(figure, folder / "curves.png")
            for name, rows in tables.items():
                if rows:
                    with atomic(folder / f"{name}.csv") as scratch:
                        write_csv(scratch, rows, column_order(rows))
                else:  # An earlier run's table would pass for this one's.
                    (folder / f"{name}.csv").unlink(missing_ok=True)
            write_text(folder / "summary.md", str(self))


def check_report_folder(folder: PathLike) -> None:
    """Refuse a folder in which a report would replace other files."""
    check_fixed_names(folder, _REPORT_FILES)


def benchmark(
    clips: Iterable[Clip],
    methods: Iterable[Any] | Mapping[str, Any] = (DEFAULT_METHOD,),
    counts: Sequence[int | None] = (50, 100, 200, 500),
    *,
    hook: Callable[[VideoGraph], object] | None = None,
    precision_recall: bool = False,
    height: int | None = None,
) -> Report:
    """Run methods over a data set, and compare them at equal segment counts.

    Parameters
    ----------
    clips : iterable of Clip
        From `read_dataset`.
    methods : sequence, or mapping from labels
        Names, segmenter objects, or ``(method, parameters)`` pairs. Those that call for the same
        graph share it, and its cached features.
    counts : sequence of int or None
        None is the method's own level, which is all that a one-level method gives.
    hook : callable, optional
        Called on each new graph, to add attributes.
    precision_recall : bool
        Also score VSB100's BPR and VPR.
    height : int, optional
        Resize the frames and the truth to this many rows first, as Le et al. do to 240.

    Returns
    -------
    Report

    Examples
    --------
    >>> import vidgraph as vg
    >>> size = (48, 64)
    >>> clip = vg.Clip("sample", vg.sample_clip(3, size), [vg.sample_truth(3, size)], np.arange(3))
    >>> [row["segments"] for row in benchmark([clip], counts=[5, 20]).summary]
    [5.0, 20.0]
    """
    jobs = named_jobs(methods)
    for count in counts:
        if count is not None:
            check_count("a count", count)
    if height is not None:
        check_count("height", height)
        clips = (_resized(clip, height) for clip in clips)
    rows: list[dict[str, Any]] = []
    tallies: dict[str, list[list[dict]]] = {label: [] for label in jobs}
    for clip in track(clips, "clips"):
        graphs: dict[str, tuple[VideoGraph, float]] = {}
        for label, job in jobs.items():
            if (key := repr(sorted(job.graph_options.items()))) not in graphs:
                start = time.perf_counter()
                graph = build_graph(clip.video, **job.graph_options)
                if hook:
                    hook(graph)
                graphs[key] = graph, time.perf_counter() - start
            graph, building = graphs[key]
            start = time.perf_counter()
            result = job.run(graph)
            times = {"graph_seconds": building, "seconds": time.perf_counter() - start}
            tallies[label].append([])
            for name, level in _levels(job, result, counts):
                if isinstance(job.segmenter, Oracle):
                    level = _grouped_by_truth(graph, clip)
                volume = level.volume()
                rows.append(
                    {"clip": clip.name, "method": label, "level": name}
                    | {"objects": len(clip.objects) or 1}
                    | supervoxel_scores(volume, clip)
                    | {"segments": level.n_segments, "pieces": level.n_pieces, **times}
                )
                if precision_recall:
                    spans = {"spans": segment_spans(volume)}
                    tallies[label][-1].append(precision_recall_counts(volume, clip) | spans)
    if not rows:
        raise InputError("there are no clips to score")
    return Report(rows, _summarise(rows), *_curves(tallies if precision_recall else {}))


def _resized(clip: Clip, height: int) -> Clip:
    if clip.video.size[0] == height:
        return clip
    video = read_video(clip.video, scale=height / clip.video.size[0])
    truths = [resize_labels(truth, video.size) for truth in clip.truths]
    objects = [resize_labels(mask, video.size) for mask in clip.objects]
    # Stored boundary maps do not resize, so the truth's own outlines take their place.
    return replace(clip, video=video, truths=truths, objects=objects, boundaries=[])


def _levels(
    job: Job, result: Segmentation, counts: Sequence[int | None]
) -> Iterator[tuple[int | str, Segmentation]]:
    """Yield the name and the result of each level to score."""
    if isinstance(sweep := job.segmenter, Sweep):
        for i, value in enumerate(sweep.values):
            yield (
                f"{sweep.parameter}={value}",
                sweep.at(value).segment(result.graph) if i else result,
            )
    else:
        for count in counts if result.can_cut else [None]:
            yield count or "own", result.cut(count) if count else result


def _grouped_by_truth(graph: VideoGraph, clip: Clip) -> Segmentation:
    nodes = graph.paint(np.arange(graph.n_nodes))[clip.annotated]
    labels = np.zeros(graph.n_nodes, int)
    labels[nodes] = best_grouping(nodes, clip.truth)
    return Segmentation(graph, labels)


def _summarise(rows: list[dict[str, Any]]) -> list[dict[str, Any]]:
    groups: dict[tuple, list[dict[str, Any]]] = {}
    for row in rows:
        groups.setdefault((row["method"], row["level"]), []).append(row)
    summary = []
    for (method, level), group in groups.items():
        means = {"method": method, "level": level}
        for name in [name for name in group[0] if name not in _NOT_AVERAGED]:
            by_object = name.startswith(("acc", "ue", "br", "bp"))
            weights = [row["objects"] if by_object else 1 for row in group]
            means[name] = float(np.average([row[name] for row in group], weights=weights))
        summary.append(means)
    return summary


def _curves(tallies: dict[str, list[list[dict]]]) -> tuple[dict, list[dict[str, Any]]]:
    found, table = {}, []
    for label, clips in tallies.items():
        found[label] = {
            measure: Curve.from_counts([[level[measure] for level in clip] for clip in clips])
            for measure in ("bpr", "vpr")
        }
        best = found[label]["vpr"].best_level
        spans = np.concatenate([clip[min(best, len(clip) - 1)]["spans"] for clip in clips])
        table.append(
            {"method": label}
            | {
                f"{m}_{k}": getattr(c, k)
                for m, c in found[label].items()
                for k in ("ods", "oss", "ap")
            }
            | {
                "length": spans.mean(),
                "length_std": spans.std(),
                "clusters": len(spans) / len(clips),
            }
        )
    return found, table
