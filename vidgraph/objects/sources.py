"""What `find_objects` and `propagate` read: a graph, a short video, or a long one in windows."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from vidgraph.builder import WORKING_PIXELS, build_graph, working_size
from vidgraph.graph.core import VideoGraph
from vidgraph.graph.footage import Footage
from vidgraph.objects.evidence import MEASURED, evidence
from vidgraph.results.leaves import Excerpt, JoinedLeaves
from vidgraph.segmenters.job import refuse_building
from vidgraph.streaming.checkpoints import (
    Arrays,
    region_arrays,
    run_arrays,
    stored_regions,
    stored_runs,
)
from vidgraph.streaming.windows import window_spans
from vidgraph.support.checks import check_count
from vidgraph.support.errors import InputError
from vidgraph.video.clip import Video, VideoLike, read_video

# Thin and fast parts need more superpixels, contours in every frame and a denser flow
# than the defaults.
GRAPH_OPTIONS: dict[str, Any] = {"n_superpixels": 600, "contours": "learned", "flow": "dis-forward"}
WINDOW = 120  # Frames at the default working size. A clip of up to twice as many is held whole.
_SHORTEST_WINDOW = 8


def open_source(
    source: VideoGraph | VideoLike, graph_options: Mapping[str, Any]
) -> VideoGraph | Video:
    """Open a video, or pass a built graph through."""
    if not isinstance(source, VideoGraph):
        return read_video(source)
    refuse_building(graph_options)
    if not source.has_pixels:
        raise InputError("this graph holds no frames; give a video, or a graph built from one")
    return source


def plan_windows(
    source: VideoGraph | Video, window: int | None, overlap: int, graph_options: Mapping[str, Any]
) -> list[range]:
    """Return the spans of frames that are held at once."""
    n_frames = source.shape[0]
    if window is not None:
        check_count("window", window, _SHORTEST_WINDOW)
    # A graph, or a cue given as an array, is whole in memory already.
    cues = (graph_options.get(name, "") for name in ("superpixels", "contours", "flow"))
    if isinstance(source, VideoGraph) or not all(isinstance(c, str) or callable(c) for c in cues):
        if window is not None:
            raise InputError("window is for a video, with no cue given as an array")
        return [range(n_frames)]
    if window is None:
        height, width = working_size(
            source.size, graph_options.get("working_pixels", WORKING_PIXELS)
        )
        window = int(np.clip(WINDOW * WORKING_PIXELS // (height * width), _SHORTEST_WINDOW, WINDOW))
        window = n_frames + overlap if n_frames <= 2 * window else window
    return window_spans(n_frames, window, overlap)


def whole_graph(source: VideoGraph | Video, graph_options: Mapping[str, Any]) -> VideoGraph:
    """Return the user's graph as it is, or build one, with the evidence as node attributes."""
    if isinstance(source, VideoGraph):
        return source
    graph = build_graph(source, **graph_options)
    for name in MEASURED:
        graph.set_node_values(name, evidence(graph, name))
    return graph


def excerpt_arrays(excerpt: Excerpt) -> dict[str, np.ndarray]:
    """Return the masks of a window as the arrays that `joined_leaves` reads."""
    regions = region_arrays("excerpt", excerpt.regions)
    return {"excerpt_ids": excerpt.ids} | regions | run_arrays(excerpt.packed_runs)


def joined_leaves(footage: Footage, windows: Sequence[Arrays]) -> JoinedLeaves:
    """Put the masks of all windows end to end."""
    excerpts = (
        Excerpt(each["excerpt_ids"], stored_regions(each, "excerpt"), stored_runs(each))
        for each in windows
    )
    return JoinedLeaves(footage, excerpts)
