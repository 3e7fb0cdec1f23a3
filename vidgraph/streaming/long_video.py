"""Video of any length: fine regions window by window, then one hierarchy over them all."""

import hashlib
import logging
import os
from collections.abc import Sequence
from dataclasses import dataclass
from math import prod
from typing import Any

import numpy as np

from vidgraph import __version__
from vidgraph.algorithms.agglomeration import Score
from vidgraph.builder import WORKING_PIXELS, build_graph, working_size
from vidgraph.cues.light import corrections
from vidgraph.graph.core import VideoGraph
from vidgraph.graph.footage import footage_of
from vidgraph.methods.agglomerative import Agglomerative
from vidgraph.results.outputs import check_result_paths, write_result
from vidgraph.results.segmentation import Segmentation
from vidgraph.segmenters.contract import Segmenter
from vidgraph.segmenters.job import Job, make_job
from vidgraph.segmenters.registry import DEFAULT_METHOD
from vidgraph.streaming.checkpoints import CheckpointLeaves, Checkpoints
from vidgraph.streaming.fine_regions import Place, merges_regions, reduce_window, wanted_count
from vidgraph.streaming.hierarchy import default_count, whole_tree
from vidgraph.streaming.windows import read_windows, window_spans
from vidgraph.support.checks import check_count
from vidgraph.support.digests import file_stamp, value_digest
from vidgraph.support.errors import InputError
from vidgraph.support.files import PathLike, files_of
from vidgraph.support.parallel import progress
from vidgraph.video.clip import Video, VideoLike, read_video

WINDOW = 80
# With two shared frames, the nodes on both sides of a seam are measured with all their neighbours.
OVERLAP = 2
_WINDOW_VOXELS = 16_000_000  # at the working size; their graph takes about 450 MB
_CHECKPOINT_FORMAT = 2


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
        Without it, a frame gets about as many segments as in a short clip.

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
    # The last window is always run, since the score and the options come from a graph.
    n_resumed = next((i for i in range(len(spans) - 1) if i not in checkpoints), len(spans) - 1)
    for i, frames in enumerate(read_windows(video, spans[n_resumed:]), n_resumed):
        with progress(False):
            own = range(starts[i], starts[i + 1] if i + 1 < len(spans) else len(video))
            score, used = _run_window(job, frames, checkpoints, i, spans, own, len(video))

    if not checkpoints.leaves(len(spans) - 1).stop:
        checkpoints.remove()
        raise InputError(f"{job.describe()} left every frame as background, so nothing was written")
    method = job.segmenter if merges_regions(job) else Agglomerative()
    assert isinstance(method, Agglomerative)
    tree = whole_tree(checkpoints, len(spans), method, score)
    count = wanted_count(job) or default_count(checkpoints, len(spans), tree)
    leaves = CheckpointLeaves(checkpoints, starts, footage_of(video, used))
    result = Segmentation(leaves, tree.cut(count), tree=tree, details={"windows": settings})
    result.method = job.describe()
    note_missed_count(result, count)
    for path in outputs:
        write_result(result, path, video)
    done = LongResult(result.n_segments, len(spans), n_resumed, result.region_graph())
    checkpoints.remove()
    return done


def _run_window(
    job: Job,
    frames: Video,
    checkpoints: Checkpoints,
    i: int,
    spans: Sequence[range],
    own: range,
    total: int,
) -> tuple[Score, str]:
    """Store window `i`; return the score for its leaves, and the options that built its graph."""
    span, light = spans[i], checkpoints.read(i - 1, "light")[0] if i else None
    options: dict[str, Any] = job.graph_options | {"light": light}
    graph = build_graph(frames, **options)
    place = Place(
        first_frame=span.start,
        own=range(own.start - span.start, own.stop - span.start),
        share=len(own) / total,
        earlier_leaves=checkpoints.leaves(i - 1) if i else range(0),
        earlier_frame=checkpoints.read(i - 1, "last_frame")[0] if i else None,
    )
    window, score = reduce_window(job, graph, place)
    rgb = list(map(graph.pixels.rgb, range(len(span))))
    lights, _ = corrections(rgb, graph.pixels.linked, light)
    next_start = spans[min(i + 1, len(spans) - 1)].start
    checkpoints.write(i, window, lights[next_start - span.start])
    return score, graph.pixels.options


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
    digest = hashlib.sha256()
    if video.source.path is None:
        for frame in video:
            digest.update(frame.tobytes())
    else:
        digest.update(file_stamp(files_of(video.source.path)).encode())
    options = dict(job.graph_options)
    if own := [name for name, cue in options.items() if callable(cue)]:
        # A function has no lasting name, and its weights may change. Know it by what it makes.
        middle = len(video) // 2
        with progress(False):
            pixels = build_graph(video[max(middle - 1, 0) : middle + 1], **options).pixels
        for array in (pixels.node_map, pixels.contours, pixels.forward):
            digest.update(array.tobytes())
        options |= dict.fromkeys(own, "callable")
    source = [video.frame_numbers, video.size, video.origin, digest.hexdigest()]
    return value_digest([_CHECKPOINT_FORMAT, __version__, job.segmenter, job.cut, options, source])
