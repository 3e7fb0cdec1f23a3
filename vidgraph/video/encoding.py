"""Video files and stacks out."""

import io
from collections.abc import Iterable
from fractions import Fraction
from itertools import chain
from pathlib import Path
from typing import Any

import av
import cv2
import numpy as np
import tifffile
from av.video.reformatter import ColorPrimaries, ColorRange, ColorTrc

from vidgraph.support.parallel import thread_count
from vidgraph.video.calibration import UNCALIBRATED, Calibration

_SLOWEST_RATE, _FASTEST_RATE = 1, 240  # Frames a second that a player shows well.
_TIME_LAPSE_RATE, _SLOW_MOTION_RATE = 10.0, 30.0
# As sharp as "veryfast" at 20, in a fifth of the time, for a file that is a third larger.
_X264_OPTIONS = {"preset": "ultrafast", "crf": "22"}
_BT601 = 6  # OpenCV's colour matrix, by its number in H.273. It is four times faster than FFmpeg's.


def playback_rate(fps: float) -> float:
    """Return `fps`, or a watchable rate for a time-lapse or a high-speed recording.

    Examples
    --------
    >>> playback_rate(24.0), playback_rate(1 / 300), playback_rate(5000.0)
    (24.0, 10.0, 30.0)
    """
    if fps < _SLOWEST_RATE:
        return _TIME_LAPSE_RATE
    return _SLOW_MOTION_RATE if fps > _FASTEST_RATE else fps


def encode_video(
    file: Any,
    pictures: Iterable[np.ndarray],
    fps: float,
    comment: str = "",
    calibration: Calibration = UNCALIBRATED,
) -> None:
    """Write (H, W, 3) uint8 RGB pictures as H.264 in MP4, at `playback_rate` of `fps`.

    `file` is an open binary file. The pixels keep `calibration`'s aspect.
    """
    pictures = map(_with_even_sides, pictures)
    first = next(pictures)
    # With its index first, a file plays before it has loaded. To move the index, FFmpeg reopens
    # the file by its name, so no bytes may wait in a buffer.
    options = {"movflags": "faststart"} if isinstance(file, io.FileIO) else {}
    with av.open(file, "w", "mp4", options=options) as container:
        container.metadata["comment"] = comment
        rate = Fraction(playback_rate(fps)).limit_denominator(10_000)
        track = container.add_stream("libx264", rate, options=_X264_OPTIONS)
        codec = track.codec_context
        codec.height, codec.width = first.shape[:2]
        codec.pix_fmt, codec.color_range = "yuv420p", ColorRange.MPEG
        codec.colorspace = _BT601
        codec.color_primaries, codec.color_trc = ColorPrimaries.BT709, ColorTrc.BT709
        codec.sample_aspect_ratio = Fraction(calibration.aspect or 1).limit_denominator(1000)
        codec.thread_count, codec.thread_type = thread_count(), "FRAME"
        for picture in chain([first], pictures):
            planes = cv2.cvtColor(picture, cv2.COLOR_RGB2YUV_I420)
            container.mux(track.encode(av.VideoFrame.from_numpy_buffer(planes, "yuv420p")))
        container.mux(track.encode())


def _with_even_sides(picture: np.ndarray) -> np.ndarray:
    """Repeat the last row or column of an odd side, which players cannot show."""
    extra = [(0, side % 2) for side in picture.shape[:2]] + [(0, 0)]
    return np.pad(picture, extra, "edge") if np.any(extra) else np.ascontiguousarray(picture)


def write_stack(
    path: Path,
    frames: Iterable[np.ndarray],
    shape: tuple[int, ...],
    dtype: type,
    info: str = "",
    calibration: Calibration = UNCALIBRATED,
) -> None:
    """Write (H, W) frames as an ImageJ stack of (T, H, W) `shape`, with what is stated of it."""
    notes: dict[str, Any] = {"axes": "TZCYXS", "Info": info}
    if calibration.interval:
        notes["finterval"] = calibration.interval
    if calibration.unit:
        # ImageJ's description is ASCII, with Java's escapes.
        notes["unit"] = "".join(
            c if " " <= c <= "~" else f"\\u{ord(c):04X}" for c in calibration.unit
        )
    height, width = calibration.pixel_size or (1, calibration.aspect or 1)
    tifffile.imwrite(
        path,
        iter(frames),
        shape=(shape[0], 1, 1, *shape[1:], 1),
        dtype=dtype,
        imagej=True,
        resolution=(1 / width, 1 / height),
        metadata=notes,
        compression="zlib",
    )
