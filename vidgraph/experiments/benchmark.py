"""The one runner that compares methods over a data set."""

import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from vidgraph.builder import build_graph
from vidgraph.evaluation.clips import precision_recall_counts, supervoxel_scores
from vidgraph.evaluation.datasets import Clip
from vidgraph.evaluation.metrics import best_grouping
from vidgraph.evaluation.precision_recall import Curve, segment_spans
from vidgraph.experiments.report import Report
from vidgraph.features.merge_score import LEVELS
from vidgraph.graph.core import VideoGraph
from vidgraph.results.segmentation import Segmentation
from vidgraph.segmenters.job import Job, named_jobs
from vidgraph.segmenters.registry import DEFAULT_METHOD
from vidgraph.support.checks import check_choice, check_count
from vidgraph.support.errors import InputError
from vidgraph.support.parallel import track
from vidgraph.video.clip import read_video
from vidgraph.video.pixels import resize_labels

MIRRORS = ("", "x", "y", "yx", "t", "tx", "ty", "tyx")  # The axes that are reversed.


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


def benchmark(
    clips: Iterable[Clip],
    methods: Iterable[Any] | Mapping[str, Any] = (DEFAULT_METHOD,),
    counts: Sequence[int | str | None] = (50, 100, 200, 500),
    *,
    hook: Callable[[VideoGraph], object] | None = None,
    precision_recall: bool = False,
    height: int | None = None,
    mirrors: int = 1,
) -> Report:
    """Run methods over a data set, and compare them at equal segment counts.

    Parameters
    ----------
    clips : iterable of Clip
        From `read_dataset`.
    methods : sequence, or mapping from labels
        Names, segmenter objects, or ``(method, parameters)`` pairs. Those that call for the same
        graph share it, and its cached features.
    counts : sequence of int, str or None
        None is the method's own level, which is all that a one-level method gives. A name, such as
        "supervoxels", is scored for the methods that have that level.
    hook : callable, optional
        Called on each new graph, to add attributes.
    precision_recall : bool
        Also score VSB100's BPR and VPR.
    height : int, optional
        Resize the frames and the truth to this many rows first, as Le et al. do to 240.
    mirrors : int
        Run each clip in this many of its 8 mirror images: 2 reverses x, 4 also y, and 8 also time.
        They are equally hard, but near ties fall differently, so their mean is steadier.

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
        if isinstance(count, str):
            check_choice("level", count, LEVELS)
        elif count is not None:
            check_count("a count", count)
    check_count("mirrors", mirrors, 1, len(MIRRORS))
    if height is not None:
        check_count("height", height)
        clips = (_resized(clip, height) for clip in clips)
    rows: list[dict[str, Any]] = []
    tallies: dict[str, list[list[dict]]] = {label: [] for label in jobs}
    copies = (
        (_mirrored(clip, axes), axes)
        for clip in track(_named_apart(clips), "clips")
        for axes in MIRRORS[:mirrors]
    )
    for clip, axes in copies:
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
                    {"clip": clip.name}
                    | ({"mirror": axes} if mirrors > 1 else {})
                    | {"method": label, "level": name, "objects": len(clip.objects) or 1}
                    | supervoxel_scores(volume, clip)
                    | {"segments": level.n_segments, "pieces": level.n_pieces, **times}
                )
                if precision_recall:
                    spans = {"spans": segment_spans(volume)}
                    tallies[label][-1].append(precision_recall_counts(volume, clip) | spans)
    if not rows:
        raise InputError("there is nothing to score: no clip, or no method with such a level")
    return Report(rows, *_curves(tallies if precision_recall else {}))


def _named_apart(clips: Iterable[Clip]) -> Iterator[Clip]:
    """Number the clips whose name is taken, since a report pairs its rows by name."""
    seen: Counter[str] = Counter()
    for clip in clips:
        seen[clip.name] += 1
        n = seen[clip.name]
        yield clip if n == 1 else replace(clip, name=f"{clip.name} ({n})")


def _mirrored(clip: Clip, axes: str) -> Clip:
    """Return the clip and its truth, reversed along those of "t", "y" and "x" in `axes`."""
    if not axes:
        return clip
    view = tuple(slice(None, None, -1 if axis in axes else 1) for axis in "tyx")
    return replace(
        clip,
        video=read_video(np.asarray(clip.video)[view].copy()),
        annotated=len(clip.video) - 1 - clip.annotated[::-1] if "t" in axes else clip.annotated,
        truths=[truth[view].copy() for truth in clip.truths],
        objects=[mask[view].copy() for mask in clip.objects],
        boundaries=[lines[view].copy() for lines in clip.boundaries],
    )


def _resized(clip: Clip, height: int) -> Clip:
    if clip.video.size[0] == height:
        return clip
    video = read_video(clip.video, scale=height / clip.video.size[0])
    truths = [resize_labels(truth, video.size) for truth in clip.truths]
    objects = [resize_labels(mask, video.size) for mask in clip.objects]
    # Stored boundary maps do not resize, so the truth's own outlines take their place.
    return replace(clip, video=video, truths=truths, objects=objects, boundaries=[])


def _levels(
    job: Job, result: Segmentation, counts: Sequence[int | str | None]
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
            if not isinstance(count, str) or count in result.details.get("levels", ()):
                yield count or "own", result.cut(count) if count else result


def _grouped_by_truth(graph: VideoGraph, clip: Clip) -> Segmentation:
    nodes = graph.paint(np.arange(graph.n_nodes))[clip.annotated]
    labels = np.zeros(graph.n_nodes, int)
    labels[nodes] = best_grouping(nodes, clip.truth)
    return Segmentation(graph, labels)


def _curves(tallies: dict[str, list[list[dict]]]) -> tuple[dict, list[dict[str, Any]]]:
    found, table = {}, []
    for label, tally in tallies.items():
        if not (clips := [levels for levels in tally if levels]):
            continue  # The method has none of the named levels.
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
