"""Overlapping windows of a video, and segment ids that carry across their seams."""

from collections.abc import Iterator
from itertools import islice

import numpy as np

from vidgraph.algorithms.grouping import count_pairs, count_rows
from vidgraph.segmenters.result import Segmentation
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


def split_at_cuts(result: Segmentation) -> np.ndarray:
    """Return the labels, from 1, with a new id for each shot that a segment reaches into."""
    graph = result.graph
    shot = np.append(0, np.cumsum(~graph.pixels.linked))[graph.frame]
    return np.unique(shot * graph.n_nodes + result.labels, return_inverse=True)[1] + 1


def carry_ids(before: np.ndarray, now: np.ndarray, n_now: int, last_id: int) -> np.ndarray:
    """Name a window's segments after those that they continue.

    Parameters
    ----------
    before, now : ndarray of int
        The earlier ids and this window's labels, on the frames that both windows hold.
    n_now : int
        This window's labels run from 1 to this.
    last_id : int
        The highest id given out so far.

    Returns
    -------
    ids : (n_now + 1,) ndarray of int
        The id for each label. Pairs are taken by falling intersection over union, each side once.
    """
    ids = np.zeros(n_now + 1, np.int32)
    if before.size:
        names, old = np.unique(before, return_inverse=True)
        a, b, shared = count_pairs(old, now)
        old_size, new_size = count_rows(old, len(names))[a], count_rows(now, n_now + 1)[b]
        taken = set()
        for i in np.argsort(-shared / (old_size + new_size - shared), kind="stable"):
            mostly = 2 * shared[i] > min(old_size[i], new_size[i])
            if mostly and b[i] and not ids[b[i]] and a[i] not in taken:
                ids[b[i]] = names[a[i]]
                taken.add(a[i])
    fresh = np.flatnonzero(ids[1:] == 0) + 1
    ids[fresh] = last_id + 1 + np.arange(len(fresh))
    return ids
