"""Overlapping windows of a video."""

from collections.abc import Iterator
from itertools import islice

import numpy as np

from vidgraph.video.clip import Video
from vidgraph.video.sources import Source


def window_spans(n_frames: int, window: int, overlap: int) -> list[range]:
    """Cover the frames with spans of near-equal length, at most `window`, sharing `overlap`."""
    count = max(1, -(-(n_frames - overlap) // (window - overlap)))
    starts = [i * (n_frames - overlap) // count for i in range(count)]
    return list(map(range, starts, [start + overlap for start in starts[1:]] + [n_frames]))


class _HeldFrames(Source):
    """Some frames of a video, in memory, under their own numbers and times."""

    def __init__(self, video: Video, frames: dict[int, np.ndarray]) -> None:
        self._source, self._frames = video.source, frames
        self.name, self.dtype, self.fps = video.name, video.dtype, video.source.fps
        self.frame_shape, self.length_hint = video.shape[1:], max(frames) + 1

    def times(self, stop: int | None) -> np.ndarray:
        return self._source.times(stop)

    def read(self, numbers: range) -> Iterator[np.ndarray]:
        return (self._frames[number] for number in numbers)


def read_windows(video: Video, spans: list[range]) -> Iterator[Video]:
    """Yield each span as a `Video`, in one pass over the source."""
    if not spans:
        return
    frames = zip(video.frame_numbers[spans[0].start :], video[spans[0].start :], strict=True)
    held: dict[int, np.ndarray] = {}
    for span in spans:
        numbers = video.frame_numbers[span.start : span.stop]
        for old in [number for number in held if number < numbers.start]:
            del held[old]
        held.update(islice(frames, len(numbers) - len(held)))
        part = Video(
            _HeldFrames(video, held), slice(numbers.start, numbers.stop, numbers.step), video.size
        )
        part.levels = video.levels  # One scale serves the whole clip.
        yield part
