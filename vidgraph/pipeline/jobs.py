"""One input to its output files, whole or in windows."""

from collections.abc import Sequence
from typing import Any

from vidgraph.graph.core import VideoGraph
from vidgraph.pipeline.long_video import segment_long
from vidgraph.pipeline.outputs import check_result_path, write_result
from vidgraph.segmenters.contract import Segmenter
from vidgraph.segmenters.registry import make_job, segment
from vidgraph.support.errors import InputError
from vidgraph.support.files import PathLike
from vidgraph.video.clip import Video

LONG_FRAMES = 200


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
        return f"{done.n_segments:,} segments in {len(video):,} frames, from {done.n_windows} windows{resumed}"
    if window:
        raise InputError("a window applies to a video, not to a saved graph")
    result = segment(source, method, **parameters)
    for path in outputs:
        write_result(result, path, video)
    graph = result.graph
    return f"{result.n_segments:,} segments in {graph.n_frames:,} frames, from {graph.n_nodes:,} nodes"
