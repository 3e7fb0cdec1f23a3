"""`Video`: a lazy view of a source's frames."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from vidgraph.support import limits
from vidgraph.support.checks import check_count, check_number
from vidgraph.support.digests import content_sample
from vidgraph.support.errors import InputError
from vidgraph.support.files import PathLike, is_collection, reading
from vidgraph.video import images, pixels
from vidgraph.video.calibration import UNCALIBRATED, Calibration, given_calibration
from vidgraph.video.movies import MovieSource
from vidgraph.video.sources import (
    ArraySource,
    Calibrated,
    Indexable,
    Source,
    as_indexable,
    guess_axes,
)
from vidgraph.video.tiffs import TIFF_SUFFIXES, TiffSource


class Video:
    """Frames that are read when asked for. Make one with `read_video`.

    Iterate it for (H, W, C) frames, index it for one, slice it for a shorter `Video`, or call
    ``np.asarray`` for the (T, H, W, C) array. Values keep the source's type.

    Attributes
    ----------
    size : (int, int)
        Height and width, after rotation and scale.
    name : str
    dtype : dtype

    Examples
    --------
    >>> video = read_video(np.zeros((10, 48, 64), np.uint16))[2:8:2]
    >>> video
    <Video 'the video array': 3 frames of 64x48, uint16>
    >>> video.shape, video[0].shape
    ((3, 48, 64, 1), (48, 64, 1))
    >>> list(video.frame_numbers), video.frame_names[0]
    ([2, 4, 6], '00002')
    >>> video.fps, video.times.tolist(), video.calibration.interval
    (12.5, [0.08, 0.16, 0.24], None)
    """

    # For a window of a long video: the (2, 3) gain and offset that the one before gave its start.
    light: np.ndarray | None = None

    def __init__(self, source: Source, frames: slice, size: tuple[int, ...]) -> None:
        self.source, self._frames, self.size = source, frames, size
        self.name, self.dtype = source.name, source.dtype

    @cached_property
    def frame_numbers(self) -> range:
        """Each frame's number in the source, from 0."""
        total = len(self.source.times(self._frames.stop))
        if self._frames.start >= total:
            raise InputError(
                f"{self.name}: start is {self._frames.start}, but there are only {total} frames"
            )
        return range(total)[self._frames]

    @cached_property
    def times(self) -> np.ndarray:
        """(T,) rising seconds from the source's first frame, at `fps` if it states no times."""
        return self.source.times(self._frames.stop)[self._frames]

    @cached_property
    def fps(self) -> float:
        """Frames a second, after the stride; 25 before it where the source states none."""
        stated, steps = self.source.fps / self._frames.step, np.diff(self.times)
        # The header's rate is exact where stamps are rounded, but only a wish where they vary.
        if (
            not len(steps)
            or np.isclose([steps.mean(), np.median(steps)], 1 / stated, 0.05, 0).any()
        ):
            return stated
        return float(1 / steps.mean())

    @property
    def calibration(self) -> Calibration:
        """What the source states about time and scale, after the stride and the scale."""
        height, width = self.source.frame_shape[:2]
        zoom = self.size[0] / height, self.size[1] / width
        stated = self.source.calibration.resampled(self._frames.step, zoom)
        if stated.interval and self.fps != self.source.fps / self._frames.step:
            return replace(stated, interval=1 / self.fps)
        return stated

    @property
    def frame_names(self) -> list[str]:
        """The source's file names without extensions, or else the frame numbers."""
        return [self.source.frame_name(number) for number in self.frame_numbers]

    @property
    def origin(self) -> dict[str, Any]:
        """The source's file name and fingerprint, and the axes, channels and plane taken.

        Frames that are files add their ``folder``'s name, and their ``suffixes``: one, or one each.
        """
        origin: dict[str, Any] = {"source": Path(self.name).name}
        if self.source.fingerprint:
            origin["fingerprint"] = self.source.fingerprint
        if files := self.source.frame_files:
            suffixes = [files[number].suffix for number in self.frame_numbers]
            origin["folder"] = Path(os.path.abspath(files[0])).parent.name
            origin["suffixes"] = suffixes if len(set(suffixes)) > 1 else suffixes[:1]
        return origin | dict(self.source.layout)

    @property
    def length_hint(self) -> int:
        """About how many frames there are, known without decoding."""
        return len(range(self.source.rough_length(self._frames.stop))[self._frames])

    @property
    def shape(self) -> tuple[int, ...]:
        """(T, H, W, C)."""
        return (len(self), *self.size, self.source.frame_shape[2])

    @cached_property
    def levels(self) -> np.ndarray:
        """(2, C) values that show as black and white, fixed for the whole clip."""
        white = 255 if self.dtype == np.uint8 else self.source.full_scale
        if white is None:
            return pixels.value_range(self, self.dtype, self.source.photographic)
        return np.array([[0.0], [white]]).repeat(self.source.frame_shape[2], axis=1)

    def rgb(self) -> Iterator[np.ndarray]:
        """Yield the frames as (H, W, 3) uint8 RGB.

        Examples
        --------
        >>> ramp = np.linspace(0, 1, 6).reshape(1, 1, 6)
        >>> next(read_video(ramp).rgb())[0, :, 0].tolist()
        [0, 51, 102, 153, 204, 255]
        """
        return (pixels.to_rgb(frame, self.levels) for frame in self)

    def __len__(self) -> int:
        return len(self.frame_numbers)

    def __iter__(self) -> Iterator[np.ndarray]:
        return (pixels.resize(frame, self.size) for frame in self.source.read(self.frame_numbers))

    def __getitem__(self, index: int | slice) -> Any:
        if not isinstance(index, slice):
            return pixels.resize(self.source.frame(self.frame_numbers[index]), self.size)
        kept = self.frame_numbers[index]
        if not kept or kept.step < 0:
            raise InputError(f"{self.name}: a slice must run forward and hold a frame, got {index}")
        return Video(self.source, slice(kept.start, kept.stop, kept.step), self.size)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        frame = np.dtype((self.dtype, (*self.size, self.source.frame_shape[2])))
        limits.check_dense(self.length_hint * frame.itemsize, "iterate over the video instead")
        return np.fromiter(self, frame, len(self)).astype(dtype or self.dtype, copy=False)

    def __repr__(self) -> str:
        height, width = self.size
        return f"<Video {self.name!r}: {len(self)} frames of {width}x{height}, {self.dtype}>"


VideoLike = Video | PathLike | np.ndarray | Indexable


def read_video(
    source: VideoLike,
    *,
    start: int = 0,
    stop: int | None = None,
    stride: int = 1,
    scale: float = 1.0,
    axes: str | None = None,
    channels: Sequence[int] | None = None,
    z: int | str | None = None,
    pixel_size: float | tuple[float, float] | None = None,
    unit: str | None = None,
    interval: float | None = None,
) -> Video:
    """Open a video without loading it.

    Parameters
    ----------
    source : path, array or Video
        A video file or animation, a folder of frames or a pattern such as ``"t???.tif"``, a TIFF
        stack, a ``.npy`` file, or an array of shape (T, H, W) or (T, H, W, C). A lazy array, such
        as zarr's, dask's or h5py's, is read a frame at a time. Alpha is dropped.
    start, stop, stride : int
        The frames to keep, as in ``frames[start:stop:stride]``.
    scale : float
        Factor on height and width.
    axes : str, optional
        The axes of an array or stack, from T, Z, Y, X and C, such as "TCYX".
    channels : sequence of int, optional
        Up to three channels of an array or stack.
    z : int, "max" or "mean", optional
        The plane or projection to take from a Z axis.
    pixel_size : float or (float, float), optional
        A pixel's side, or its height and width, before `scale`. It replaces what `source` states.
    unit : str, optional
        The unit of `pixel_size`; by default "um".
    interval : float, optional
        Seconds from one frame to the next, before `stride`. It replaces the source's times.

    Returns
    -------
    Video

    Examples
    --------
    >>> read_video(np.zeros((10, 48, 64, 3), np.uint8), stride=2, scale=0.5).shape
    (5, 24, 32, 3)
    >>> read_video(np.zeros((10, 48, 64)), stride=2, pixel_size=0.65, interval=30).calibration
    Calibration(interval=60.0, pixel_size=(0.65, 0.65), unit='um', aspect=1.0)
    """
    check_count("start", start, 0)
    check_count("stride", stride)
    if stop is not None:
        check_count("stop", stop, start + 1)
    check_number("scale", scale, 0.001, 16)
    frames, given = slice(start, stop, stride), given_calibration(pixel_size, unit, interval)
    if isinstance(source, Video):
        _refuse_layout(source.name, axes, channels, z)
        if frames == slice(0, None, 1) and scale == 1 and given == UNCALIBRATED:
            return source
        # What is given describes the frames of this view, so its stride and scale are undone.
        height, width = np.divide(source.source.frame_shape[:2], source.size).tolist()
        given = given.resampled(1 / source._frames.step, (height, width))
        opened, size, frames = source.source, source.size, source[frames]._frames
    else:
        opened = _open(source, axes, channels, z)
        size = opened.frame_shape[:2]
        if path := opened.path:
            files = images.list_files(path) if is_collection(path) else [path]
            with reading(files[0], "a video"):
                opened.fingerprint = content_sample(files)
    size = tuple(max(1, round(side * scale)) for side in size)
    limits.check_limit(
        f"pixels in a frame of {opened.name}",
        size[0] * size[1],
        limits.FRAME_PIXELS,
        "pass a smaller scale (--scale)",
    )
    return Video(opened if given == UNCALIBRATED else Calibrated(opened, given), frames, size)


def _refuse_layout(name: object, *layout: object) -> None:
    if any(option is not None for option in layout):
        raise InputError(f"{name}: axes, channels and z apply only to arrays and TIFF stacks")


def _open(
    source: Any, axes: str | None, channels: Sequence[int] | None, z: int | str | None
) -> Source:
    if not isinstance(source, str | os.PathLike):
        array, name = as_indexable(source), "the video array"
        return ArraySource(array, name, axes or guess_axes(name, array.shape), channels, z)
    path = Path(source)
    suffix = path.suffix.lower()
    if is_collection(path):
        files = images.list_files(path)
        if files[0].suffix.lower() in TIFF_SUFFIXES:
            return images.open_tiff_folder(path, files, axes, channels, z)
        _refuse_layout(path, axes, channels, z)
        return images.FolderSource(path, files)
    if suffix in TIFF_SUFFIXES:
        return TiffSource(path, axes, channels, z)
    if suffix == ".npy":
        with reading(path, "a NumPy array"):
            array = np.load(path, mmap_mode="r")
        stack = ArraySource(
            array, str(path), axes or guess_axes(str(path), array.shape), channels, z
        )
        stack.path = path
        return stack
    _refuse_layout(path, axes, channels, z)
    if suffix not in images.STILL_SUFFIXES:
        return MovieSource(path)
    if not images.is_animation(path):
        return images.FolderSource(path, [path])
    # FFmpeg keeps an APNG's 16 bits, but cannot decode an animated WebP.
    return images.AnimationSource(path) if suffix == ".webp" else MovieSource(path)
