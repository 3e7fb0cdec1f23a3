"""Pairing masks with frames: by name where there are names, and by position otherwise."""

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import compress, islice
from typing import TypeVar

import numpy as np

from vidgraph.support.errors import InputError
from vidgraph.support.files import PathLike, is_collection
from vidgraph.video.clip import Video
from vidgraph.video.masks import open_labels

_BY_NAME = "name each mask after its frame"

Item = TypeVar("Item")


@dataclass(frozen=True, eq=False)
class Frames:
    """What tells the frames of a video, or of a set of masks, apart.

    Attributes
    ----------
    name : str
        For messages.
    shape : (int, int, int)
    names : sequence of str, optional
        Each frame's file name, without the extension.
    numbers : sequence of int, optional
        Each frame's number in the source video, from 0.
    """

    name: str
    shape: tuple[int, ...]
    names: Sequence[str] | None = None
    numbers: Sequence[int] | None = None

    def __len__(self) -> int:
        return self.shape[0]


def masks_for(video: Video, path: PathLike) -> Iterator[np.ndarray]:
    """Yield the (H, W) mask of each frame of `video`, from anything that `read_labels` reads.

    Boolean masks stay boolean. A frame with no mask is refused at once.
    """
    masks = open_labels(path)
    chosen = taking(masks, rows_for(video, Frames(str(path), masks.shape, masks.names)))
    return (mask.astype(bool) for mask in chosen) if masks.is_boolean else chosen


def rows_for(video: Video, masks: Frames) -> np.ndarray:
    """Return the position among `masks` of each frame's own. They may cover the whole source."""
    frames, numbers = _frames_of(video), video.frame_numbers
    if len(masks) == len(frames) and numbers.step > 1 and _count_afresh(masks, frames):
        return np.arange(len(frames))
    if len(masks) > len(frames) and len(masks) == len(video.source.times(None)):
        frames = _frames_of(Video(video.source, slice(0, None, 1), video.size))
    elif len(masks) != len(frames) and _keys(frames, masks) is None:
        raise InputError(
            f"{masks.name}: {len(masks)} masks for the {len(frames)} frames of {frames.name}"
        )
    at, rows = pair_frames(frames, masks)
    row_of = dict(zip(np.array(frames.numbers)[at], rows, strict=True))
    if lacking := [number for number in numbers if number not in row_of]:
        raise InputError(
            f"{masks.name}: frame {video.source.frame_name(lacking[0])} of {frames.name} has no "
            "mask; add one, of zeros if the frame is empty, or read fewer frames"
        )
    return np.array([row_of[number] for number in numbers])


def _frames_of(video: Video) -> Frames:
    names = file_names(video.frame_names, video.frame_numbers, video.source.path)
    return Frames(video.name, video.shape[:3], names, video.frame_numbers)


def _count_afresh(masks: Frames, frames: Frames) -> bool:
    """Say whether masks are numbered 0, 1, 2 or 1, 2, 3, under names that are not the frames'."""
    names = masks.names or ()
    counted = _numbers_in(names) in [list(range(first, first + len(masks))) for first in (0, 1)]
    return counted and not _named_alike(frames.names or (), names)


def taking(items: Iterable[Item], rows: np.ndarray) -> Iterator[Item]:
    """Yield the items at `rows`, which rise, and read no further."""
    stop = int(rows[-1]) + 1
    return compress(islice(items, stop), np.isin(np.arange(stop), rows))


def file_names(
    names: Sequence[str], numbers: Sequence[int], source: PathLike | None = None
) -> Sequence[str] | None:
    """Return the frames' names, unless they are only the numbers that we gave to a movie's."""
    numbered = all(
        name.isdecimal() and int(name) == n for name, n in zip(names, numbers, strict=True)
    )
    return names if not numbered or (source and is_collection(source)) else None


def pair_frames(frames: Frames, truth: Frames) -> tuple[np.ndarray, np.ndarray]:
    """Return the positions of the frames that have truth, and of their truth; both rise."""
    keys = _keys(frames, truth)
    if keys is None:
        if len(frames) != len(truth):
            raise other_shape(frames, truth)
        return np.arange(len(frames)), np.arange(len(truth))
    row_of = {key: row for row, key in enumerate(keys[1])}
    if len(row_of) < len(truth):
        raise InputError(f"{truth.name}: two masks have the same name or number; {_BY_NAME}")
    pairs = [(t, row_of[key]) for t, key in enumerate(keys[0]) if key in row_of]
    if not pairs or (np.diff(pairs, axis=0) <= 0).any():
        raise InputError(f"{truth.name}: its masks are not those of {frames.name}; {_BY_NAME}")
    at, rows = np.transpose(pairs)
    return at, rows


def _keys(frames: Frames, truth: Frames) -> tuple[Sequence, Sequence] | None:
    """Return what identifies a frame on either side, or None to pair them by position."""
    ours = _numbers_in(frames.names) if frames.names else frames.numbers
    theirs = _numbers_in(truth.names or ())
    # 1. The same names, unless two folders of masks differ only in counting from 0 or from 1.
    if frames.names and truth.names and (alike := _named_alike(frames.names, truth.names)):
        counts = [list(range(first, first + len(frames))) for first in (0, 1)]
        if not frames.numbers and sorted([list(ours or ()), theirs]) == counts:
            raise InputError(f"{truth.name} and {frames.name} count from 0 and from 1; {_BY_NAME}")
        return frames.names, alike
    # 2. Otherwise the numbers in the names, or a video file's frame numbers, are all there is.
    if not ours or not theirs:
        return None
    # 3. Either side may count from 0 or from 1, which does not matter if no frame is missing.
    unbroken = theirs[0] <= 1 and theirs[-1] - theirs[0] == len(theirs) - 1
    if unbroken and frames.numbers and len(theirs) > frames.numbers[-1]:
        return frames.numbers, range(len(theirs))
    in_step = np.array_equal(np.diff(ours), np.diff(theirs))
    if in_step and (abs(ours[0] - theirs[0]) <= 1 or set(ours).isdisjoint(theirs)):
        return None
    # 4. Some frames lack truth, so both sides must count alike.
    first = ours[0] - (frames.numbers[0] if frames.numbers else 0)
    if {first, theirs[0]} == {0, 1}:
        raise InputError(
            f"{truth.name}: its masks seem to count from {theirs[0]}, and the frames of "
            f"{frames.name} from {first}; {_BY_NAME}, or give every frame a mask"
        )
    return ours, theirs


def _named_alike(frames: Sequence[str], masks: Sequence[str]) -> list[str]:
    """Return the masks' names less a tag such as ``_cp_masks``, if some are then frames' names."""
    ending, known = os.path.commonprefix([name[::-1] for name in masks])[::-1], set(frames)
    # A tag begins at a word's edge, so that t10 is not taken for a mask of t1.
    edges = [word.start() for word in re.finditer(r"[\W_]|(?<![a-zA-Z])[a-zA-Z]", ending)]
    for start in [len(ending), *reversed(edges)]:
        bare = [name.removesuffix(ending[start:]) for name in masks]
        if not known.isdisjoint(bare):
            return bare
    return []


def _numbers_in(names: Sequence[str]) -> list[int]:
    """Return each name's last number that is not the same in all; none unless they rise."""
    from_the_end = (map(int, re.findall(r"\d+", name)[::-1]) for name in names)
    for numbers in zip(*from_the_end, strict=False):
        if len(set(numbers)) > 1 or len(numbers) == 1:
            return list(numbers) if (np.diff(numbers) > 0).all() else []
    return []


def other_shape(frames: Frames, truth: Frames) -> InputError:
    """Return the error for masks that do not fit their frames."""
    return InputError(f"{frames.name} has shape {frames.shape}, but {truth.name} has {truth.shape}")
