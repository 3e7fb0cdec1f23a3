"""Label volumes that are read a frame at a time, so that scoring holds only a few frames."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import compress, islice

import numpy as np
from numpy.typing import ArrayLike

from vidgraph.graph.footage import Footage
from vidgraph.results.segmentation import Segmentation
from vidgraph.support.errors import InputError
from vidgraph.video.masks import as_labels, open_labels
from vidgraph.video.pixels import resize_labels


@dataclass(frozen=True, eq=False)
class Volume:
    """(T, H, W) ids, with what is known of their frames. Iterate for each (H, W) frame.

    Attributes
    ----------
    name : str
        For messages.
    shape : (int, int, int)
    read : callable
        Starts a pass over the frames.
    names : sequence of str, optional
        Each frame's file name, without the extension.
    numbers : sequence of int, optional
        Each frame's number in the source video, from 0.
    """

    name: str
    shape: tuple[int, ...]
    read: Callable[[], Iterable[np.ndarray]]
    names: Sequence[str] | None = None
    numbers: Sequence[int] | None = None

    def __len__(self) -> int:
        return self.shape[0]

    def __iter__(self) -> Iterator[np.ndarray]:
        return iter(self.read())

    def select(self, frames: np.ndarray) -> "Volume":
        """Keep `frames`, which rise."""
        kept = np.isin(np.arange(len(self)), frames)
        shape, stop = (len(frames), *self.shape[1:]), int(frames[-1]) + 1
        return Volume(self.name, shape, lambda: compress(islice(self, stop), kept))

    def resized(self, size: tuple[int, ...]) -> "Volume":
        """Resize each frame by the nearest pixel centre."""
        return replace(
            self, shape=(len(self), *size), read=lambda: (resize_labels(f, size) for f in self)
        )

    def ids(self) -> np.ndarray:
        """Return every id, in rising order."""
        return np.unique(np.concatenate([np.unique(f.take(run_starts(f))) for f in self]))


Labels = Segmentation | Volume | ArrayLike | os.PathLike


def as_volume(labels: Labels, name: str = "labels") -> Volume:
    """Open a result, an array or a file, without painting or reading it."""
    if isinstance(labels, Volume):
        return labels
    if isinstance(labels, str | os.PathLike):
        opened = open_labels(labels)
        numbers = range(*opened.record["frames"]) if "frames" in opened.record else ()
        if len(numbers) != len(opened):  # It is not ours, or masks were deleted from the folder.
            return Volume(str(labels), opened.shape, lambda: opened, opened.names)
        names = None if not opened.names or _are_numbers(opened.names, numbers) else opened.names
        return Volume(str(labels), opened.shape, lambda: opened, names, numbers)
    if isinstance(labels, Segmentation):
        return described(name, labels.leaves.footage, labels.frames)
    array = label_array(labels, name)
    return Volume(name, array.shape, lambda: array)


def described(name: str, footage: Footage, read: Callable[[], Iterable[np.ndarray]]) -> Volume:
    """Return a volume with the frames of `footage`."""
    names, numbers = list(map(os.fsdecode, footage.frame_names)), footage.frame_numbers.tolist()
    # The frames of a video file have no names but the numbers that we gave them.
    from_files = (footage.path and footage.path.is_dir()) or not _are_numbers(names, numbers)
    return Volume(name, (len(footage), *footage.size), read, names if from_files else None, numbers)


def _are_numbers(names: Sequence[str], numbers: Sequence[int]) -> bool:
    return all(name.isdecimal() and int(name) == n for name, n in zip(names, numbers, strict=True))


def label_array(labels: Labels, name: str = "labels") -> np.ndarray:
    """Return a result, an array or a file as a (T, H, W) integer array."""
    if isinstance(labels, Segmentation | Volume | str | os.PathLike):
        return np.stack(list(as_volume(labels)))
    array = as_labels(labels, name)
    if array.ndim != 3 or not array.size:
        raise InputError(f"{name} must have shape (T, H, W), got {array.shape}")
    return array


def run_starts(*frames: np.ndarray) -> np.ndarray:
    """Return the flat index of each pixel at which any of the frames takes a new id.

    A frame has far fewer such runs than pixels, so they are cheap to sort and count.
    """
    starts = np.zeros(frames[0].size, bool)
    starts[:1] = True
    for flat in map(np.ravel, frames):
        starts[1:] |= flat[1:] != flat[:-1]
    return np.flatnonzero(starts)


def compact(volume: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the ids in a volume, in rising order, and the volume as indices into them."""
    if volume.min() < 0 or volume.max() > 1 << 24:
        ids, inverse = np.unique(volume, return_inverse=True)
        return ids, inverse.reshape(volume.shape).astype(np.int32)
    present = np.zeros(int(volume.max()) + 1, bool)
    present[volume] = True
    return np.flatnonzero(present), (present.cumsum(dtype=np.int32) - 1)[volume]
