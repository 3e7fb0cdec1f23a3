"""The one loop over the windows of a long video.

A job turns each window into a few named arrays, and may read those of the window before. The loop
decodes the frames once, keeps the light steady from window to window, and skips the windows that
an interrupted run has left on disk.
"""

import hashlib
from collections import deque
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np

from vidgraph import __version__
from vidgraph.builder import build_graph
from vidgraph.cues.light import corrections
from vidgraph.graph.core import VideoGraph
from vidgraph.streaming.checkpoints import Arrays, Checkpoints
from vidgraph.support.digests import file_stamp, value_digest
from vidgraph.support.files import PathLike, files_of
from vidgraph.support.parallel import progress, track
from vidgraph.video.clip import Video
from vidgraph.video.sources import Source

_CHECKPOINT_FORMAT = 3
_DESCRIBING = ("name", "frame_shape", "dtype", "path", "fps", "calibration")


def window_spans(n_frames: int, window: int, overlap: int) -> list[range]:
    """Cover the frames with spans of near-equal length, at most `window`, sharing `overlap`."""
    count = max(1, -(-(n_frames - overlap) // (window - overlap)))
    starts = [i * (n_frames - overlap) // count for i in range(count)]
    return list(map(range, starts, [start + overlap for start in starts[1:]] + [n_frames]))


class _OnePass(Source):
    """A source that is decoded once, for readers that each start just before the last one's end.

    It holds only the `n_held` latest frames. Any other frame is read afresh.
    """

    def __init__(self, source: Source, numbers: range, n_held: int) -> None:
        for name in (*_DESCRIBING, "photographic", "full_scale", "layout"):
            setattr(self, name, getattr(source, name))
        self._source, self._times = source, source.times(numbers[-1] + 1)
        self.length_hint = len(self._times)
        self._frames = iter(track(source.read(numbers), "frames", len(numbers)))
        self._waiting = numbers
        self._held: deque[tuple[int, np.ndarray]] = deque(maxlen=n_held)

    def times(self, stop: int | None) -> np.ndarray:
        return self._times[:stop]

    def frame_name(self, number: int) -> str:
        return self._source.frame_name(number)

    def read(self, numbers: range) -> Iterator[np.ndarray]:
        for i, number in enumerate(numbers):
            if number in self._waiting[:1]:
                self._waiting = self._waiting[1:]
                self._held.append((number, next(self._frames)))
                if not self._waiting:
                    next(self._frames, None)  # The decoder makes its last checks, and closes.
            if (frame := dict(self._held).get(number)) is None:
                yield from self._source.read(numbers[i:])
                return
            yield frame


def read_windows(video: Video, spans: list[range]) -> Iterator[Video]:
    """Yield each span as a `Video`. Reading them in turn decodes each frame once.

    A progress bar, if bars are on, counts the frames of all the spans.
    """
    if not spans:
        return
    shared = max((a.stop - b.start for a, b in pairwise(spans) if b.start > a.start), default=0)
    numbers, levels = video.frame_numbers, video.levels
    first = min(span.start for span in spans)
    source = _OnePass(video.source, numbers[first : spans[-1].stop], max(shared, 1))
    for span in spans:
        own = numbers[span.start : span.stop]
        part = Video(source, slice(own.start, own.stop, own.step), video.size)
        part.levels = levels  # One scale serves the whole clip.
        yield part


@dataclass(eq=False)
class Visit:
    """What a job is given of one window.

    Attributes
    ----------
    index : int
        Its place among the spans.
    span : range
    video : Video
        Those frames.
    before : mapping of str to ndarray
        What the job returned for the window before; empty for the first.
    done : mapping of int to mapping
        Likewise for every earlier window, by index.
    n_shared : int
        How many of its first frames that window held too.
    """

    index: int
    span: range
    video: Video
    before: Arrays
    done: Checkpoints | dict[int, Arrays]
    n_shared: int
    _next_start: int | None
    _next_light: np.ndarray | None = None

    def build_graph(self, options: Mapping[str, Any]) -> VideoGraph:
        """Build the window's graph, in the light in which the window before ended."""
        light = self.video.light = self.before.get("light")
        graph = build_graph(self.video, **options)
        if self._next_start is not None:
            rgb = list(map(graph.pixels.rgb, range(len(self.span))))
            lights, _ = corrections(rgb, graph.pixels.linked, light)
            self._next_light = lights[min(self._next_start, self.span[-1]) - self.span.start]
        return graph


Work = Callable[[Visit], Arrays]


def visit_windows(
    video: Video, spans: list[range], work: Work, done: Checkpoints | dict[int, Arrays], first: int
) -> None:
    """Run `work` on the spans from number `first` on, and put its arrays in `done`."""

    def leads_to(i: int) -> bool:
        return 0 < i < len(spans) and spans[i - 1].start < spans[i].start

    for i, frames in enumerate(read_windows(video, spans[first:]), first):
        n_shared = spans[i - 1].stop - spans[i].start if leads_to(i) else 0
        next_start = spans[i + 1].start if leads_to(i + 1) else None
        visit = Visit(i, spans[i], frames, done[i - 1] if i else {}, done, n_shared, next_start)
        with progress(False):  # The one bar counts the frames of all windows.
            arrays = dict(work(visit))
        if visit._next_light is not None:
            arrays["light"] = visit._next_light
        done[i] = arrays
        if leads_to(i) and isinstance(done, dict):
            done[i - 1] = _lasting(done[i - 1])


def _lasting(arrays: Arrays) -> Arrays:
    """Drop the arrays named ``carry_*``, which only the next window reads."""
    return {name: values for name, values in arrays.items() if not name.startswith("carry_")}


def collect_windows(
    video: Video,
    spans: list[range],
    work: Work,
    checkpoint: PathLike | None,
    settings: Any,
    graph_options: Mapping[str, Any],
) -> list[Arrays]:
    """Return the arrays of every window.

    With a `checkpoint`, they wait in ``CHECKPOINT.parts`` until the last is done. `settings` is all
    else on which they depend.
    """
    if checkpoint is None or len(spans) == 1:
        held: dict[int, Arrays] = {}
        visit_windows(video, spans, work, held, 0)
        return list(held.values())
    with Checkpoints(checkpoint, [spans, run_identity(video, graph_options, settings)]) as done:
        visit_windows(video, spans, work, done, done.count(len(spans)))
        windows = [_lasting(done[i]) for i in range(len(spans))]
        done.remove()
    return windows


def run_identity(video: Video, graph_options: Mapping[str, Any], settings: Any) -> str:
    """Hash a run, so that checkpoints of another input or other parameters are never used."""
    digest = hashlib.sha256()
    if video.source.path is None:
        for frame in video:
            digest.update(frame.tobytes())
    else:
        digest.update(file_stamp(files_of(video.source.path)).encode())
    options = dict(graph_options)
    if own := [name for name, cue in options.items() if callable(cue)]:
        # A function has no lasting name, and its weights may change. Know it by what it makes.
        middle = len(video) // 2
        with progress(False):
            pixels = build_graph(video[max(middle - 1, 0) : middle + 1], **options).pixels
        for array in (pixels.node_map, pixels.contours, pixels.forward):
            digest.update(array.tobytes())
        options |= dict.fromkeys(own, "callable")
    source = [video.frame_numbers, video.size, video.origin, digest.hexdigest()]
    return value_digest([_CHECKPOINT_FORMAT, __version__, settings, options, source])
