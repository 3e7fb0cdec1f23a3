"""Every method on one graph."""

import time
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from vidgraph.builder import build_graph
from vidgraph.evaluation.metrics import evaluate
from vidgraph.evaluation.truth import truth_for
from vidgraph.evaluation.volumes import Labels
from vidgraph.graph.core import VideoGraph
from vidgraph.results.segmentation import Segmentation
from vidgraph.segmenters.job import jobs_on_one_graph
from vidgraph.segmenters.registry import list_methods
from vidgraph.support.checks import check_count
from vidgraph.support.files import PathLike, atomic, fixed_names
from vidgraph.support.parallel import track
from vidgraph.support.spreadsheets import column_order, markdown, write_csv
from vidgraph.video.clip import VideoLike
from vidgraph.viz.figures import save_figure
from vidgraph.viz.frames import contact_sheet

COMPARISON_FILES = ("compare.png", "compare.csv")
_SHOWN = ("acc", "ue", "iou", "volume_f", "br", "bp", "length")


@dataclass(frozen=True, eq=False)
class Comparison:
    """Results by method, and a row of time, count and scores for each.

    Examples
    --------
    >>> chain = VideoGraph.from_edges([(0, 1), (1, 2)], distance=[0.1, 0.9])
    >>> compare(chain, ["agglomerative"], 2).results["agglomerative"].labels.tolist()
    [1, 1, 2]
    """

    results: dict[str, Segmentation]
    rows: list[dict[str, Any]]

    def __str__(self) -> str:
        return markdown(self.rows)

    def write(self, folder: PathLike) -> None:
        """Write ``compare.png`` and ``compare.csv``.

        Examples
        --------
        >>> import tempfile, vidgraph as vg
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     compare(vg.sample_clip(2, (24, 32)), ["agglomerative"], 4).write(folder)
        """
        sources = [result.graph.source_path for result in self.results.values()]
        with fixed_names(folder, COMPARISON_FILES, *sources):
            picture, table = (Path(folder, name) for name in COMPARISON_FILES)
            save_figure(contact_sheet(self.results), picture)
            with atomic(table) as scratch:
                write_csv(scratch, self.rows, column_order(self.rows))


def compare(
    source: VideoGraph | VideoLike,
    methods: Iterable[Any] | Mapping[str, Any] | None = None,
    n_segments: int = 50,
    truth: Labels | None = None,
) -> Comparison:
    """Run methods on one graph, at one count.

    Parameters
    ----------
    source : VideoGraph, Video, path or ndarray
    methods : sequence or mapping, optional
        As for `benchmark`; by default all of `list_methods`.
    n_segments : int
        For the methods whose parameters give no count.
    truth : (T, H, W) ndarray of int or path, optional
        Adds scores; 0 is void.

    Returns
    -------
    Comparison

    Examples
    --------
    >>> import vidgraph as vg
    >>> found = compare(vg.sample_clip(3, (24, 32)), ["agglomerative"], n_segments=4)
    >>> found.rows[0]["segments"]
    4
    """
    jobs = jobs_on_one_graph(methods or list_methods())
    check_count("n_segments", n_segments)
    graph = source if isinstance(source, VideoGraph) else build_graph(source)
    if truth is not None:
        truth = truth_for(graph, truth)
    results, rows = {}, []
    for label, job in track(jobs.items(), "methods", len(jobs)):
        start = time.perf_counter()
        result = results[label] = job.at(n_segments).run(graph)
        rows.append(
            {"method": label, "seconds": time.perf_counter() - start, "segments": result.n_segments}
        )
        if truth is not None:
            scores = evaluate(result, truth)
            rows[-1] |= {name: scores[name] for name in _SHOWN if name in scores}
    return Comparison(results, rows)
