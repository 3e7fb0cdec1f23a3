"""What a `Video` reads from, and the source for arrays and stacks."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from types import MappingProxyType
from typing import Any

import numpy as np

from vidgraph.support.checks import check_count
from vidgraph.support.errors import InputError
from vidgraph.video.calibration import UNCALIBRATED, Calibration

DEFAULT_FPS = 25.0


class Source:
    """Frames of one size and dtype, numbered from 0.

    Attributes
    ----------
    name : str
        What messages call it.
    frame_shape : (int, int, int)
    length_hint : int
        About how many frames there are, known without decoding.
    photographic : bool
        Whether the channels are colours on one scale, rather than separate measurements.
    full_scale : float or None
        The value of white, where the format fixes it.
    layout : mapping
        The choice of axes, channels and plane, where there is one.
    """

    name: str
    frame_shape: tuple[int, ...]
    dtype: np.dtype
    length_hint: int
    path: Path | None = None
    fps: float = DEFAULT_FPS
    calibration: Calibration = UNCALIBRATED
    photographic: bool = True
    full_scale: float | None = None
    layout: Mapping[str, Any] = MappingProxyType({})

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
    """An array or memory map, with axes named from T, Z, Y, X, C (channels) and S (RGB or RGBA)."""

    def __init__(
        self,
        array: np.ndarray,
        name: str,
        axes: str,
        channels: Sequence[int] | None = None,
        z: int | str | None = None,
    ) -> None:
        axes = axes.upper()
        order = axes.replace("S", "C")
        if (
            len(set(order)) != len(order)
            or len(order) != array.ndim
            or not set("YX") <= set(order) <= set("TZYXC")
        ):
            raise InputError(
                f"{name}: cannot read shape {array.shape} with axes {axes!r}; pass axes (--axes) "
                "that name each axis once, from T, Z, Y, X and C"
            )
        if array.size == 0 or array.dtype.kind not in "biuf":
            raise InputError(f"{name}: expected pixel values, got {array.shape} {array.dtype}")
        missing = "".join(axis for axis in "TZYXC" if axis not in order)
        array = array.reshape(array.shape + (1,) * len(missing))
        self._array: np.ndarray = array.transpose(
            [(order + missing).index(axis) for axis in "TZYXC"]
        )
        self.name, self.length_hint = name, len(self._array)
        self._z = self._choose_plane(z)
        self._channels = self._choose_channels(channels, "S" in axes)
        self.photographic = "S" in axes or "C" not in axes or axes.endswith("C")
        self.layout = {"axes": axes, "channels": self._channels, "z": str(self._z)}
        self.frame_shape = (*self._array.shape[2:4], len(self._channels))
        # OpenCV resizes only these types.
        native = np.dtype(array.dtype.type)
        kept = native in (np.uint8, np.uint16, np.int16, np.float32, np.float64)
        self.dtype = native if kept else np.dtype(np.float32 if native.itemsize < 4 else np.float64)

    def _choose_plane(self, z: int | str | None) -> int | str:
        depth = self._array.shape[1]
        if z is None and depth > 1:
            raise InputError(
                f"{self.name}: it has {depth} Z planes; pass z (--z) as a plane number, 'max' or "
                "'mean', or pass axes (--axes) with T for Z if the planes are times"
            )
        if z not in (None, "max", "mean"):
            check_count("z, unless 'max' or 'mean',", z, 0, depth - 1)
        return z or 0

    def _choose_channels(self, channels: Sequence[int] | None, has_alpha: bool) -> list[int]:
        count = self._array.shape[-1]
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
        everything = self._channels == list(range(self._array.shape[-1]))
        for number in numbers:
            planes = self._array[number] if everything else self._array[number][..., self._channels]
            frame = getattr(planes, self._z)(0) if isinstance(self._z, str) else planes[self._z]
            if frame.dtype.kind == "f" and not np.isfinite(frame).all():
                raise InputError(f"{self.name}: frame {number} holds NaN or infinite values")
            yield np.ascontiguousarray(frame, self.dtype)
