"""Video of any length: fine regions window by window, then one hierarchy over them all."""

import logging
import os
from collections.abc import Sequence
from dataclasses import dataclass
from math import prod
from typing import Any

import numpy as np

from vidgraph.builder import WORKING_PIXELS, working_size
from vidgraph.features.hierarchy import level_counts
from vidgraph.graph.core import VideoGraph
from vidgraph.graph.footage import footage_of
from vidgraph.methods.agglomerative import Agglomerative, is_learned
from vidgraph.results.outputs import check_result_paths, write_result
from vidgraph.results.segmentation import Segmentation
from vidgraph.segmenters import constraints
from vidgraph.segmenters.contract import Segmenter
from vidgraph.segmenters.job import Job, make_job
from vidgraph.segmenters.registry import DEFAULT_METHOD
from vidgraph.streaming.checkpoints import Arrays, CheckpointLeaves, Checkpoints
from vidgraph.streaming.fine_regions import Place, merges_regions, reduce_window, wanted_count
from vidgraph.streaming.hierarchy import default_count, whole_tree
from vidgraph.streaming.windows import Visit, run_identity, visit_windows, window_spans
from vidgraph.support.checks import check_count
from vidgraph.support.errors import InputError
from vidgraph.support.files import PathLike
from vidgraph.video.clip import Video, VideoLike, read_video

LONG_FRAMES = 200  # The longest clip that the command line holds whole.
WINDOW = 80
# With two shared frames, the nodes on both sides of a seam are measured with all their neighbours.
OVERLAP = 2
_WINDOW_VOXELS = 16_000_000  # at the working size; their graph takes about 450 MB


@dataclass(frozen=True, eq=False)
class LongResult:
    """What `segment_long` wrote. `load_result` opens a ``.h5`` output, with its other levels.

    Attributes
    ----------
    n_segments, n_windows : int
    n_resumed : int
        The windows that were taken from an interrupted run.
    region_graph : VideoGraph
        Node i is segment i + 1.
    """

    n_segments: int
    n_windows: int
    n_resumed: int
    region_graph: VideoGraph


def segment_long(
    video: VideoLike,
    output: PathLike | Sequence[PathLike],
    method: str | Segmenter = DEFAULT_METHOD,
    *,
    window: int | None = None,
    overlap: int | None = None,
    **parameters: Any,
) -> LongResult:
    """Segment a video of any length to disk, in bounded memory.

    Each window is reduced to fine regions, and those are merged into one hierarchy. Finished
    windows wait in the folder ``OUTPUT.parts``, so the same call after an interruption carries
    on, and ends with the same labels. A scene cut starts new segments.

    Parameters
    ----------
    video : Video, path or ndarray
    output : path or sequence of paths
        As for `write_result`.
    method : str or Segmenter
    window : int, optional
        Frames at a time; by default 80, or fewer at a large working size.
    overlap : int, optional
        The frames that neighbouring windows share; by default 2.
    **parameters
        As for `segment`, with cues as names or callables. ``n_segments`` counts the whole video.
        Without it the default method gives whole things, as on a short clip.

    Returns
    -------
    LongResult

    Examples
    --------
    >>> import tempfile, vidgraph as vg
    >>> clip = vg.sample_clip(8, (24, 32))
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     done = vg.segment_long(clip, f"{folder}/r.h5", window=5, n_segments=6)
    ...     done.n_windows, done.n_segments, vg.load_result(f"{folder}/r.h5").cut(20).n_segments
    (2, 6, 20)
    """
    outputs = [output] if isinstance(output, str | os.PathLike) else list(output)
    return run_in_windows(
        make_job(method, **parameters), read_video(video), outputs, window, overlap
    )


def run_in_windows(
    job: Job,
    video: Video,
    outputs: Sequence[PathLike],
    window: int | None,
    overlap: int | None = None,
) -> LongResult:
    """See `segment_long`."""
    options = job.graph_options
    if not all(np.isscalar(cue) or cue is None or callable(cue) for cue in options.values()):
        raise InputError("segment_long takes cues as names or callables; for arrays, use segment")
    if any(np.size(getattr(job.segmenter, name, ())) for name in constraints.NAMES):
        raise InputError("together= and apart= name the nodes of one graph, so use segment")
    check_count("the number of outputs", len(outputs))
    check_result_paths(outputs, video.source.path)
    if window is None:
        area = prod(working_size(video.size, options.get("working_pixels", WORKING_PIXELS)))
        window = max(min(WINDOW, _WINDOW_VOXELS // area), 2 * OVERLAP)
    check_count("window", window, 2)
    overlap = min(OVERLAP, window // 2) if overlap is None else overlap
    check_count("overlap", overlap, 1, window // 2)

    settings = {"window": int(window), "overlap": int(overlap)}
    with Checkpoints(outputs[0], [settings, job_identity(job, video)]) as checkpoints:
        return _run_and_write(job, video, outputs, settings, checkpoints)


def _run_and_write(
    job: Job,
    video: Video,
    outputs: Sequence[PathLike],
    settings: dict[str, int],
    checkpoints: Checkpoints,
) -> LongResult:
    overlap = settings["overlap"]
    spans = window_spans(len(video), settings["window"], overlap)
    # A seam lies in the middle of the shared frames.
    starts = [0, *(span.start + (overlap + 1) // 2 for span in spans[1:])]
    # The last window is always run, since the options come from a graph.
    n_resumed = checkpoints.count(len(spans) - 1)
    owned = list(map(range, starts, [*starts[1:], len(video)]))
    latest: dict[str, Any] = {}

    def work(visit: Visit) -> Arrays:
        graph = visit.build_graph(job.graph_options)
        window = reduce_window(job, graph, _place(visit, owned[visit.index], len(video)))
        latest.update(options=graph.pixels.options)
        return window.arrays()

    visit_windows(video, spans, work, checkpoints, n_resumed)
    if not checkpoints.leaves(len(spans) - 1).stop:
        checkpoints.remove()
        raise InputError(f"{job.describe()} left every frame as background, so nothing was written")
    method = job.segmenter if merges_regions(job) else Agglomerative()
    assert isinstance(method, Agglomerative)
    tree = whole_tree(checkpoints, len(spans), method)
    details: dict[str, Any] = {"windows": settings}
    if is_learned(checkpoints.regions(0, "merging")):
        details["levels"] = level_counts(tree)
        count = wanted_count(job) or details["levels"][method.level or "things"]
    else:
        count = wanted_count(job) or default_count(checkpoints, len(spans), tree)
    leaves = CheckpointLeaves(checkpoints, starts, footage_of(video, latest["options"]))
    result = Segmentation(leaves, tree.cut(count), tree=tree, details=details)
    result.method = job.describe()
    note_missed_count(result, count)
    for path in outputs:
        write_result(result, path, video)
    done = LongResult(result.n_segments, len(spans), n_resumed, result.region_graph())
    checkpoints.remove()
    return done


def _place(visit: Visit, own: range, n_frames: int) -> Place:
    first = visit.span.start
    return Place(
        first_frame=first,
        own=range(own.start - first, own.stop - first),
        share=len(own) / n_frames,
        earlier_leaves=range(*visit.before.get("leaves", [0])),
        earlier_frame=visit.before.get("last_frame"),
    )


def note_missed_count(result: Segmentation, count: int | None) -> None:
    """Say in one line why a hierarchy could not give `count` segments."""
    if count and result.nested and count != result.n_segments:
        reason = (
            "the video has that many shots or separate parts"
            if result.n_segments > count
            else "that is the finest level"
        )
        logging.getLogger("vidgraph").warning(
            f"vidgraph: {result.n_segments:,} segments, not {count:,}: {reason}"
        )


def job_identity(job: Job, video: Video) -> str:
    """Hash a job, so that checkpoints of another input or other parameters are never used."""
    return run_identity(video, job.graph_options, [job.segmenter, job.cut])
