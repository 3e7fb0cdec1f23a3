"""Pairing truth with frames: by name where there are names, and by position otherwise."""

import re
from collections.abc import Sequence

import numpy as np

from vidgraph.evaluation.volumes import Labels, Volume, as_volume, described
from vidgraph.graph.core import VideoGraph
from vidgraph.graph.footage import footage_of
from vidgraph.results.segmentation import Segmentation
from vidgraph.support.errors import InputError
from vidgraph.video.clip import Video

_BY_NAME = "name each mask after its frame"


def paired(labels: Labels, truth: Labels) -> tuple[Volume, Volume, np.ndarray]:
    """Return the frames of `labels` that have truth, that truth, and those frames' positions."""
    found, wanted = as_volume(labels), as_volume(truth, "truth")
    at, rows = pair_frames(found, wanted)
    if found.shape[1:] != wanted.shape[1:]:
        raise _other_shape(found, wanted)
    return found.select(at), wanted.select(rows), at


def truth_for(source: Video | VideoGraph | Segmentation, truth: Labels) -> Volume:
    """Open truth for the frames of `source`, and refuse it now if it does not fit them.

    A file or an array may also hold every frame of the video that `source` is a range of.

    Examples
    --------
    >>> import vidgraph as vg
    >>> truth_for(vg.sample_clip(6, (24, 32))[::2], vg.sample_truth(6, (24, 32))).shape
    (3, 24, 32)
    """
    frames, wanted = frames_of(source), as_volume(truth, "truth")
    numbers = np.array(frames.numbers)
    if wanted.names is None and len(frames) != len(wanted) > numbers[-1]:
        wanted = wanted.select(numbers)
    paired(frames, wanted)
    return wanted


def frames_of(source: Video | VideoGraph | Segmentation) -> Volume:
    """Describe the frames of `source`, as a volume that holds no ids."""
    if isinstance(source, Video):
        return described(source.name, footage_of(source), list)
    footage = source.pixels if isinstance(source, VideoGraph) else source.leaves.footage
    return described("the video", footage, list)


def pair_frames(frames: Volume, truth: Volume) -> tuple[np.ndarray, np.ndarray]:
    """Return the positions of the frames that have truth, and of their truth; both rise."""
    keys = _keys(frames, truth)
    if keys is None:
        if len(frames) != len(truth):
            raise _other_shape(frames, truth)
        return np.arange(len(frames)), np.arange(len(truth))
    row_of = {key: row for row, key in enumerate(keys[1])}
    if len(row_of) < len(truth):
        raise InputError(f"{truth.name}: two masks have the same name or number; {_BY_NAME}")
    pairs = [(t, row_of[key]) for t, key in enumerate(keys[0]) if key in row_of]
    if not pairs or (np.diff(pairs, axis=0) <= 0).any():
        raise InputError(f"{truth.name}: its masks are not those of {frames.name}; {_BY_NAME}")
    at, rows = np.transpose(pairs)
    return at, rows


def _keys(frames: Volume, truth: Volume) -> tuple[Sequence, Sequence] | None:
    """Return what identifies a frame on either side, or None to pair them by position."""
    ours = _numbers_in(frames.names) if frames.names else frames.numbers
    theirs = _numbers_in(truth.names or ())
    # 1. The same names, unless two folders of masks differ only in counting from 0 or from 1.
    if frames.names and truth.names and not set(frames.names).isdisjoint(truth.names):
        counts = [list(range(first, first + len(frames))) for first in (0, 1)]
        if not frames.numbers and sorted([list(ours or ()), theirs]) == counts:
            raise InputError(f"{truth.name} and {frames.name} count from 0 and from 1; {_BY_NAME}")
        return frames.names, truth.names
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


def _numbers_in(names: Sequence[str]) -> list[int]:
    """Return the last number in each name; none unless every name has one, and they rise."""
    numbers = [int(digits[-1]) for name in names if (digits := re.findall(r"\d+", name))]
    return numbers if len(numbers) == len(names) and (np.diff(numbers) > 0).all() else []


def _other_shape(frames: Volume, truth: Volume) -> InputError:
    return InputError(f"{frames.name} has shape {frames.shape}, but {truth.name} has {truth.shape}")
