"""One input to its output files, as the command line asks for them."""

from collections.abc import Sequence
from typing import Any

from vidgraph.builder import N_SUPERPIXELS, build_graph
from vidgraph.graph.core import VideoGraph
from vidgraph.results.outputs import write_result
from vidgraph.segmenters.job import Job, jobs_on_one_graph
from vidgraph.streaming.long_video import run_in_windows
from vidgraph.support.errors import InputError
from vidgraph.support.files import PathLike
from vidgraph.video.clip import Video
from vidgraph.viz.explorer import check_explorable, write_explorer

LONG_FRAMES = 200
EXPLORED_METHODS = ("agglomerative", "pgp", "spectral", "gbh")


def segment_to_files(
    source: Video | VideoGraph,
    outputs: Sequence[PathLike],
    job: Job,
    window: int | None = None,
) -> str:
    """Segment and write, in windows if asked or past `LONG_FRAMES`; return a summary."""
    video = source if isinstance(source, Video) else None
    if video is not None and (window or len(video) > LONG_FRAMES):
        done = run_in_windows(job, video, outputs, window)
        resumed = f", {done.n_resumed} of them resumed" if done.n_resumed else ""
        windows = f"{done.n_windows} windows{resumed}"
        return f"{done.n_segments:,} segments in {len(video):,} frames, from {windows}"
    if window:
        raise InputError("a window applies to a video, not to a saved graph")
    result = job.on(source)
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
    jobs = jobs_on_one_graph(methods or EXPLORED_METHODS)
    if isinstance(source, Video):
        check_explorable(source.length_hint * building.get("n_superpixels", N_SUPERPIXELS))
        source = build_graph(source, **building)
    check_explorable(source.n_nodes)
    write_explorer({label: job.run(source) for label, job in jobs.items()}, output, title)
