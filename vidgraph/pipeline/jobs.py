"""One input to its output files, as the command line asks for them."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from vidgraph.builder import N_SUPERPIXELS, build_graph
from vidgraph.graph.core import VideoGraph
from vidgraph.pipeline.long_video import segment_long
from vidgraph.pipeline.outputs import check_result_path, write_result
from vidgraph.segmenters.contract import Segmenter
from vidgraph.segmenters.registry import make_job, named_jobs, segment
from vidgraph.support.errors import InputError
from vidgraph.support.files import PathLike
from vidgraph.video.clip import Video
from vidgraph.video.masks import read_labels
from vidgraph.viz.explorer import check_explorable, write_explorer

LONG_FRAMES = 200
EXPLORED_METHODS = ("agglomerative", "pgp", "spectral", "gbh")


def segment_to_files(
    source: Video | VideoGraph,
    outputs: Sequence[PathLike],
    method: str | Segmenter,
    window: int | None = None,
    **parameters: Any,
) -> str:
    """Segment and write, in windows if asked or past `LONG_FRAMES`; return a summary."""
    make_job(method, **parameters)
    video = source if isinstance(source, Video) else None
    for path in outputs:
        check_result_path(path, video.source.path if video is not None else None)
    if video is not None and (window or len(video) > LONG_FRAMES):
        done = segment_long(video, outputs, method, window=window, **parameters)
        resumed = f", {done.n_resumed} of them resumed" if done.n_resumed else ""
        windows = f"{done.n_windows} windows{resumed}"
        return f"{done.n_segments:,} segments in {len(video):,} frames, from {windows}"
    if window:
        raise InputError("a window applies to a video, not to a saved graph")
    result = segment(source, method, **parameters)
    for path in outputs:
        write_result(result, path, video)
    graph = result.graph
    return (
        f"{result.n_segments:,} segments in {graph.n_frames:,} frames, from {graph.n_nodes:,} nodes"
    )


def explore_to_file(
    source: Video | VideoGraph,
    output: PathLike,
    methods: Sequence[Any],
    title: str,
    **building: Any,
) -> None:
    """Run methods on one graph, and write the explorer page."""
    jobs = named_jobs(methods or EXPLORED_METHODS)
    if isinstance(source, Video):
        check_explorable(source.length_hint * building.get("n_superpixels", N_SUPERPIXELS))
        source = build_graph(source, **building)
    check_explorable(source.n_nodes)
    write_explorer({label: job.run(source) for label, job in jobs.items()}, output, title)


def truth_for(graph: VideoGraph, path: PathLike) -> np.ndarray:
    """Read truth for a graph's frames, from labels of those frames or of the whole source."""
    truth, numbers = read_labels(path), graph.pixels.frame_numbers
    if len(truth) != len(numbers) and len(truth) > numbers[-1]:
        truth = truth[numbers]
    if truth.shape != graph.shape:
        raise InputError(f"{path}: the truth has shape {truth.shape}, but the video {graph.shape}")
    return truth
