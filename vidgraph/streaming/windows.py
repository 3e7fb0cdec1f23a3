"""Overlapping windows of a video, read in one pass."""

from collections import deque
from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from vidgraph.support.parallel import track
from vidgraph.video.clip import Video
from vidgraph.video.sources import Source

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
    shared = max((len(range(b.start, a.stop)) for a, b in pairwise(spans)), default=0)
    numbers, levels = video.frame_numbers, video.levels
    source = _OnePass(video.source, numbers[spans[0].start : spans[-1].stop], max(shared, 1))
    for span in spans:
        own = numbers[span.start : span.stop]
        part = Video(source, slice(own.start, own.stop, own.step), video.size)
        part.levels = levels  # One scale serves the whole clip.
        yield part
