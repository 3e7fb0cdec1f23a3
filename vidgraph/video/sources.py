"""What a `Video` reads from, and the source for arrays and stacks."""

from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path
from types import MappingProxyType
from typing import Any, Protocol

import numpy as np

from vidgraph.support.checks import check_count
from vidgraph.support.errors import InputError
from vidgraph.support.parallel import thread_count
from vidgraph.video.calibration import UNCALIBRATED, Calibration

DEFAULT_FPS = 25.0
_FRAMES_AHEAD = 4


class Source:
    """Frames of one size and dtype, numbered from 0.

    Attributes
    ----------
    name : str
        What messages call it.
    frame_shape : (int, int, int)
    length_hint : int
        How many frames there are, for a source that does not define `times` and `rough_length`.
    photographic : bool
        Whether the channels are colours on one scale, rather than separate measurements.
    full_scale : float or None
        The value of white, where the format fixes it.
    fingerprint : str or None
        A sample of its files' content, by which a stored result knows its video again.
    frame_files : sequence of Path
        Where each frame is a file of its own, those files.
    layout : mapping
        The choice of axes, channels and plane, where there is one.
    """

    name: str
    frame_shape: tuple[int, ...]
    dtype: np.dtype
    length_hint: int
    path: Path | None = None
    fingerprint: str | None = None
    frame_files: Sequence[Path] = ()
    fps: float = DEFAULT_FPS
    calibration: Calibration = UNCALIBRATED
    photographic: bool = True
    full_scale: float | None = None
    layout: Mapping[str, Any] = MappingProxyType({})

    def rough_length(self, stop: int | None) -> int:
        """Return about how many frames there are, without decoding or looking far past `stop`."""
        return self.length_hint

    def times(self, stop: int | None) -> np.ndarray:
        """Return the time in seconds of every frame before `stop`."""
        return np.arange(self.length_hint)[:stop] / self.fps

    def frame_name(self, number: int) -> str:
        """Return the name, with no extension, that this frame's mask takes."""
        return f"{number:05d}"

    def read(self, numbers: range) -> Iterator[np.ndarray]:
        """Yield the (H, W, C) frames with these numbers."""
        raise NotImplementedError

    def frame(self, number: int) -> np.ndarray:
        """Return one (H, W, C) frame."""
        return next(self.read(range(number, number + 1)))


class Calibrated(Source):
    """Another source, with the interval or the pixel size that the user has `given` for it."""

    def __init__(self, source: Source, given: Calibration) -> None:
        self._source, self._retimed = source, given.interval is not None
        self.name, self.path, self.fingerprint = source.name, source.path, source.fingerprint
        self.frame_shape, self.dtype = source.frame_shape, source.dtype
        self.photographic, self.full_scale = source.photographic, source.full_scale
        self.frame_files, self.layout = source.frame_files, source.layout
        self.fps = 1 / given.interval if given.interval else source.fps
        stated = {name: value for name, value in vars(given).items() if value is not None}
        self.calibration = replace(source.calibration, **stated)

    def rough_length(self, stop: int | None) -> int:
        return self._source.rough_length(stop)

    def times(self, stop: int | None) -> np.ndarray:
        times = self._source.times(stop)
        return np.arange(len(times)) / self.fps if self._retimed else times

    def frame_name(self, number: int) -> str:
        return self._source.frame_name(number)

    def read(self, numbers: range) -> Iterator[np.ndarray]:
        return self._source.read(numbers)

    def frame(self, number: int) -> np.ndarray:
        return self._source.frame(number)


def read_ahead(frames: Iterator[np.ndarray]) -> Iterator[np.ndarray]:
    """Yield `frames`, which another thread decodes while the caller works."""
    if thread_count() == 1:
        yield from frames
        return
    pool = ThreadPoolExecutor(1, "vidgraph-reader")
    try:
        coming = deque(pool.submit(next, frames, None) for _ in range(_FRAMES_AHEAD))
        while (frame := coming.popleft().result()) is not None:
            coming.append(pool.submit(next, frames, None))
            yield frame
    finally:
        # The collector may end an abandoned pass from any thread, the reader's too.
        pool.shutdown(wait=False, cancel_futures=True)


class Indexable(Protocol):
    """An array whose parts are read or computed when indexed, such as zarr's or dask's."""

    @property
    def shape(self) -> tuple[int, ...]:
        """Its sides."""

    def __getitem__(self, key: Any, /) -> Any: ...


class _LazyArray:
    """An `Indexable` that gives NumPy arrays, whatever its own types are."""

    def __init__(self, array: Any) -> None:
        if not np.isfinite(array.shape).all():  # As dask's is, after some operations.
            raise InputError(f"the video array's shape must be known, got {array.shape}")
        self._array, self.shape = array, tuple(map(int, array.shape))
        dtype = getattr(array, "dtype", None)
        self.dtype = dtype if isinstance(dtype, np.dtype) else np.asarray(array[0]).dtype

    def __getitem__(self, key: tuple) -> np.ndarray:
        # A plain frame number is the one index that every reader of frames takes.
        whole_frame = all(part == slice(None) for part in key[1:])
        return np.asarray(self._array[key[0] if whole_frame else key])


def as_indexable(frames: Any) -> Any:
    """Return an array, or something indexed like one. Only nested lists are copied."""
    lazy = hasattr(frames, "__getitem__") and not isinstance(frames, np.ndarray)
    if lazy and len(getattr(frames, "shape", ())):
        return _LazyArray(frames)
    try:
        return np.asarray(frames)
    except ValueError as error:
        raise InputError("the frames of a video must all have one shape") from error


def guess_axes(name: str, shape: tuple[int, ...]) -> str:
    """Name the axes of a bare array, or ask for them where two readings are likely."""
    if len(shape) == 3 and shape[-1] in (3, 4):
        raise InputError(
            f"{name}: shape {shape} may be one colour image or grey frames; "
            "pass axes='YXC' or axes='TYX' (--axes)"
        )
    if len(shape) == 3:
        return "TYX"
    if len(shape) == 4 and shape[-1] <= 4:
        return "TYXS"
    raise InputError(
        f"{name}: expected shape (T, H, W) or (T, H, W, C) with up to 4 channels, got {shape}; "
        "name other layouts with axes (--axes), such as 'TCYX'"
    )


class ArraySource(Source):
    """An array, or anything indexed like one.

    Its axes are named from T, Z, Y, X, C (channels) and S (RGB or RGBA); "-" is one of length 1.
    """

    def __init__(
        self,
        array: Any,
        name: str,
        axes: str,
        channels: Sequence[int] | None = None,
        z: int | str | None = None,
    ) -> None:
        axes = axes.upper()
        self._array, self._order = array, axes.replace("S", "C")
        named = self._order.replace("-", "")
        if (
            len(set(named)) != len(named)
            or len(axes) != len(array.shape)
            or not set("YX") <= set(named) <= set("TZYXC")
            or any(axis == "-" and size > 1 for axis, size in zip(axes, array.shape, strict=True))
        ):
            raise InputError(
                f"{name}: cannot read shape {array.shape} with axes {axes!r}; pass axes (--axes) "
                "that name each axis once, from T, Z, Y, X and C"
            )
        if 0 in array.shape or array.dtype.kind not in "biuf":
            raise InputError(f"{name}: expected pixel values, got {array.shape} {array.dtype}")
        self._sizes = dict.fromkeys("TZC", 1) | dict(zip(self._order, array.shape, strict=True))
        self.name, self.length_hint = name, self._sizes["T"]
        self._z = self._choose_plane(z)
        self._channels = self._choose_channels(channels, "S" in axes)
        self.photographic = "S" in axes or "C" not in axes or axes.endswith("C")
        self.layout = {"axes": axes, "channels": self._channels, "z": str(self._z)}
        self.frame_shape = (self._sizes["Y"], self._sizes["X"], len(self._channels))
        self.full_scale = 1 if array.dtype == bool else None
        # OpenCV resizes only these types.
        native = np.dtype(array.dtype.type)
        kept = native in (np.uint8, np.uint16, np.int16, np.float32, np.float64)
        self.dtype = native if kept else np.dtype(np.float32 if native.itemsize < 4 else np.float64)

    def _choose_plane(self, z: int | str | None) -> int | str:
        depth = self._sizes["Z"]
        if z is None and depth > 1:
            raise InputError(
                f"{self.name}: it has {depth} Z planes; pass z (--z) as a plane number, 'max' or "
                "'mean', or pass axes (--axes) with T for Z if the planes are times"
            )
        if z not in (None, "max", "mean"):
            check_count("z, unless 'max' or 'mean',", z, 0, depth - 1)
        return z or 0

    def _choose_channels(self, channels: Sequence[int] | None, has_alpha: bool) -> list[int]:
        count = self._sizes["C"]
        if channels is None and count > 3 + has_alpha:
            raise InputError(
                f"{self.name}: it has {count} channels; choose up to three with channels "
                "(--channels), such as 0,2"
            )
        chosen = list(range(min(count, 3))) if channels is None else np.ravel(channels).tolist()
        check_count("the number of channels", len(chosen), 1, 3)
        for channel in chosen:
            check_count("a channel", channel, 0, count - 1)
        return chosen

    def read(self, numbers: range) -> Iterator[np.ndarray]:
        return map(self.frame, numbers)

    def frame(self, number: int) -> np.ndarray:
        picked = {"T": number, "-": 0} | ({} if isinstance(self._z, str) else {"Z": self._z})
        planes = self._array[tuple(picked.get(axis, slice(None)) for axis in self._order)]
        left = [axis for axis in self._order if axis not in picked]
        missing = [axis for axis in "ZC" if axis not in left]
        planes = planes.reshape(planes.shape + (1,) * len(missing))
        planes = planes.transpose([(left + missing).index(axis) for axis in "ZYXC"])
        if self._channels != list(range(self._sizes["C"])):
            planes = planes[..., self._channels]
        frame = getattr(planes, self._z)(0) if isinstance(self._z, str) else planes[0]
        if frame.dtype.kind == "f" and not np.isfinite(frame).all():
            raise InputError(f"{self.name}: frame {number} holds NaN or infinite values")
        return np.ascontiguousarray(frame, self.dtype)
