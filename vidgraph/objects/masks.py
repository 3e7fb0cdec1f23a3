"""What the results of `find_objects` and `propagate` share, and how long video is parted."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from vidgraph.builder import WORKING_PIXELS, working_size
from vidgraph.graph.core import VideoGraph
from vidgraph.results.segmentation import Segmentation
from vidgraph.segmenters.job import refuse_building
from vidgraph.streaming.windows import window_spans
from vidgraph.support.checks import check_count
from vidgraph.support.errors import InputError
from vidgraph.support.files import PathLike, atomic
from vidgraph.support.spreadsheets import rows_of, write_csv
from vidgraph.video.clip import Video, VideoLike, read_video

WINDOW = 120  # Frames at the default working size. A clip of up to twice as many is held whole.
_SHORTEST_WINDOW = 8


class Masks(Segmentation):
    """A result in which 0 is the background and each other id is an object."""

    def box_table(self) -> dict[str, np.ndarray]:
        """Return a row per object and frame in which it shows, as columns for a data frame.

        ``segment`` is the id, and ``frame``, ``source_frame`` and ``time`` say when. The object's
        ``area`` pixels lie in ``mask[top:bottom, left:right]``.

        Examples
        --------
        >>> import vidgraph as vg
        >>> mask = np.zeros((20, 30), int)
        >>> mask[5:15, 10:25] = 7
        >>> boxes = vg.propagate(np.zeros((1, 20, 30), np.uint8), {0: mask}).box_table()
        >>> [boxes[name].item() for name in ("segment", "top", "left", "bottom", "right")]
        [7, 5, 10, 15, 25]
        """
        footage = self.leaves.footage
        boxes = [_boxes(runs, self.shape[2]) for runs in self.runs()]
        frame = np.arange(len(boxes)).repeat(list(map(len, boxes)))
        segment, *measures = np.vstack(boxes).T
        time = footage.times[frame] if footage.calibration.interval else np.full(len(frame), np.nan)
        when = {"source_frame": footage.frame_numbers[frame], "time": time}
        where = zip(("top", "left", "bottom", "right", "area"), measures, strict=True)
        return {"segment": segment, "frame": frame, **when, **dict(where)}

    def write_box_table(self, path: PathLike) -> None:
        """Write `box_table` as CSV.

        Examples
        --------
        >>> import tempfile, vidgraph as vg
        >>> found = vg.find_objects(vg.sample_clip(3, (40, 60)))
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     found.write_box_table(f"{folder}/boxes.csv")
        """
        table = self.box_table()
        with atomic(path, self.leaves.footage.path, *self.inputs) as scratch:
            write_csv(scratch, rows_of(table), list(table))


def _boxes(runs: np.ndarray, width: int) -> np.ndarray:
    """Return (id, top, left, bottom, right, area) rows for one frame."""
    ids, lengths = runs.T
    ends = lengths.cumsum()
    (top, left), (bottom, right) = np.divmod(ends - lengths, width), np.divmod(ends - 1, width)
    wraps = bottom > top  # Such a run touches both sides of the frame.
    left, right = np.where(wraps, 0, left), np.where(wraps, width - 1, right)
    order = np.flatnonzero(ids)[np.argsort(ids[ids > 0], kind="stable")]
    present, starts = np.unique(ids[order], return_index=True)
    lows = np.minimum.reduceat(np.column_stack([top, left])[order], starts)
    highs = np.maximum.reduceat(np.column_stack([bottom, right])[order], starts) + 1
    return np.column_stack([present, lows, highs, np.add.reduceat(lengths[order], starts)])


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
