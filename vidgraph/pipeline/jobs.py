"""One input to its output files, as the command line asks for them."""

import logging
from collections.abc import Sequence

import numpy as np

from vidgraph.graph.core import VideoGraph
from vidgraph.graph.pixels import Pixels
from vidgraph.results.outputs import (
    check_result_paths,
    find_video,
    reopen_video,
    source_paths,
    suffix_of,
    write_result,
)
from vidgraph.segmenters.job import Job
from vidgraph.segmenters.loading import load_result
from vidgraph.streaming.fine_regions import wanted_count
from vidgraph.streaming.long_video import LONG_FRAMES, note_missed_count, run_in_windows
from vidgraph.support.errors import InputError
from vidgraph.support.files import PathLike
from vidgraph.video.clip import Video


def segment_to_files(
    source: Video | VideoGraph,
    outputs: Sequence[PathLike],
    job: Job,
    window: int | None = None,
) -> str:
    """Segment and write, in windows if asked or past `LONG_FRAMES`; return a summary.

    Cues that are arrays cover the whole clip, which is then held whole at any length.
    """
    video = source if isinstance(source, Video) else None
    whole = any(isinstance(cue, np.ndarray | tuple) for cue in job.building.values())
    if window and whole:
        raise InputError("files of superpixels, contours or flow cannot be used with a window")
    if video is not None and not whole and (window or len(video) > LONG_FRAMES):
        done = run_in_windows(job, video, outputs, window)
        resumed = f", {done.n_resumed} of them resumed" if done.n_resumed else ""
        windows = f"{done.n_windows} windows{resumed}"
        return f"{done.n_segments:,} segments in {len(video):,} frames, from {windows}"
    if window:
        raise InputError("a window applies to a video, not to a saved graph")
    result = job.on(source)
    note_missed_count(result, wanted_count(job))
    for path in outputs:
        write_result(result, path, video)
    graph = result.graph
    return (
        f"{result.n_segments:,} segments in {graph.n_frames:,} frames, from {graph.n_nodes:,} nodes"
    )


def cut_to_files(
    source: PathLike,
    outputs: Sequence[PathLike],
    n_segments: int | str | None,
    video_path: PathLike | None = None,
) -> str:
    """Write another level of a stored result, or else its own; return a summary."""
    result = load_result(source)
    footage = result.leaves.footage
    check_result_paths(outputs, video_path, *source_paths(footage))
    video = None if video_path is None else reopen_video(video_path, footage)
    if video is None and ".mp4" in map(suffix_of, outputs):
        video = find_video(result)
        if video is None and not isinstance(footage, Pixels):
            logging.getLogger("vidgraph").warning(
                f"vidgraph: {source}: its video was not found, so the overlay is on grey; "
                "name it with --video"
            )
    if n_segments not in (None, result.n_segments):
        if not result.can_cut:
            remedy = "Leave out -k to write that level"
            if result.background is None:
                remedy = "Segment again with -k; result.save also keeps levels that do not nest"
            raise InputError(
                f"{source}: it holds one level, of {result.n_segments:,} segments. {remedy}"
            )
        result = result.cut(n_segments)
        note_missed_count(result, None if isinstance(n_segments, str) else n_segments)
    for path in outputs:
        write_result(result, path, video)
    return f"{result.n_segments:,} segments in {len(footage):,} frames"
