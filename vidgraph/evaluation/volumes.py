"""Label volumes that are read a frame at a time, so that scoring holds only a few frames."""

import os
from collections.abc import Callable, Iterable, Iterator
from dataclasses import KW_ONLY, dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from vidgraph.graph.footage import Footage
from vidgraph.results.segmentation import Segmentation
from vidgraph.support.errors import InputError
from vidgraph.video.masks import as_labels, open_labels
from vidgraph.video.pairing import Frames, file_names, taking
from vidgraph.video.pixels import resize_labels


@dataclass(frozen=True, eq=False)
class Volume(Frames):
    """(T, H, W) ids, with what is known of their frames. Iterate for each (H, W) frame.

    Attributes
    ----------
    read : callable
        Starts a pass over the frames.
    method : str
        What made the ids, if vidgraph did.
    """

    _: KW_ONLY
    read: Callable[[], Iterable[np.ndarray]]
    method: str = ""

    def __iter__(self) -> Iterator[np.ndarray]:
        return iter(self.read())

    def select(self, frames: np.ndarray) -> "Volume":
        """Keep `frames`, which rise."""
        return Volume(self.name, (len(frames), *self.shape[1:]), read=lambda: taking(self, frames))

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
        method = opened.record.get("method", "")
        volume = Volume(str(labels), opened.shape, opened.names, read=lambda: opened, method=method)
        if len(numbers) != len(opened):  # It is not ours, or masks were deleted from the folder.
            return volume
        return replace(
            volume, names=opened.names and file_names(opened.names, numbers), numbers=numbers
        )
    if isinstance(labels, Segmentation):
        return replace(described(name, labels.leaves.footage, labels.frames), method=labels.method)
    array = label_array(labels, name)
    return Volume(name, array.shape, read=lambda: array)


def described(name: str, footage: Footage, read: Callable[[], Iterable[np.ndarray]]) -> Volume:
    """Return a volume with the frames of `footage`."""
    names, numbers = list(map(os.fsdecode, footage.frame_names)), footage.frame_numbers.tolist()
    shape = (len(footage), *footage.size)
    return Volume(name, shape, file_names(names, numbers, footage.path), numbers, read=read)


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
