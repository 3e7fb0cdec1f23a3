"""Video files, decoded by PyAV."""

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import Any

import av
import numpy as np

from vidgraph.support.errors import InputError
from vidgraph.support.files import reading
from vidgraph.video.calibration import Calibration
from vidgraph.video.sources import DEFAULT_FPS, Source


class MovieSource(Source):
    """A video file, upright as a player shows it, with every frame once."""

    def __init__(self, path: Path) -> None:
        self.path, self.name = path, str(path)
        self._times, self._scanned = np.empty(0), False
        with self._open() as (container, track):
            first = next(container.decode(track), None)
            if first is None:
                raise InputError(f"{path}: the file holds no frames")
            self.fps = float(track.average_rate or track.guessed_rate or DEFAULT_FPS)
            aspect = float(track.sample_aspect_ratio or 0) or None
            self.calibration = Calibration(1 / self.fps, aspect=aspect)
            self.length_hint = track.frames or round((container.duration or 0) / 1e6 * self.fps)
        deep = max(component.bits for component in first.format.components) > 8
        grey = first.format.name.startswith("gray")
        self._format = [["rgb24", "rgb48le"], ["gray", "gray16le"]][grey][deep]
        self._size, self._display = (first.width, first.height), _display_matrix(first)
        # Scientific cameras store 12 bits in 16-bit grey, so only colour has a known white.
        self.full_scale = 65535 if deep and not grey else None
        frame = self._convert(first)
        self.frame_shape, self.dtype = frame.shape, frame.dtype

    @contextmanager
    def _open(self) -> Iterator[tuple[Any, Any]]:
        # A playlist may name addresses; only local files are ever opened.
        options = {"protocol_whitelist": "file"}
        with (
            reading(self.name, "a video"),
            av.open(
                str(Path(self.name).absolute()), options=options, metadata_errors="replace"
            ) as container,
        ):
            # FFmpeg would happily draw a text file as a terminal animation.
            if not container.streams.video or container.format.name == "tty":
                raise InputError(f"{self.name}: the file holds no video")
            track = container.streams.best("video")
            track.thread_type = "AUTO"
            yield container, track

    def _convert(self, frame: Any) -> np.ndarray:
        pixels = np.atleast_3d(frame.to_ndarray(format=self._format))
        (a, b), (c, d) = self._display
        if abs(b) > abs(a):
            pixels, a, d = pixels.swapaxes(0, 1), c, b
        return np.ascontiguousarray(pixels[:: -1 if d < 0 else 1, :: -1 if a < 0 else 1])

    def times(self, stop: int | None) -> np.ndarray:
        # Headers and packet counts can both be wrong, so frames are counted by decoding them.
        if not self._scanned and (stop is None or stop > len(self._times)):
            stamps = list(islice(self._scan(), stop))
            self._scanned = stop is None or len(stamps) < stop
            known = None not in stamps
            self._times = np.array(stamps) - stamps[0] if known else np.r_[: len(stamps)] / self.fps
        return self._times[:stop]

    def _scan(self) -> Iterator[Any]:
        with self._open() as (container, track):
            track.codec_context.options = {"skip_loop_filter": "all", "skip_idct": "all"}
            n_packets, end, longest = 0, 0.0, 1 / self.fps
            for packet in container.demux(track):
                if packet.is_corrupt:
                    raise InputError(f"{self.name}: the video is truncated or damaged")
                n_packets += packet.size > 0
                if packet.pts is not None:
                    duration = float((packet.duration or 0) * track.time_base)
                    end = max(end, float(packet.pts * track.time_base) + duration)
                    longest = max(longest, duration)
                for frame in packet.decode():
                    if (frame.width, frame.height) != self._size:
                        raise InputError(f"{self.name}: the frame size changes along the video")
                    yield frame.time
            stated = _stated_end(container, track)
            counted = track.frames > 0
            if (n_packets < track.frames or not counted) and end < stated - 1.5 * longest:
                raise InputError(
                    f"{self.name}: the video is truncated: it ends at {end:.2f} s of {stated:.2f} s"
                )

    def _decoded(self) -> Iterator[Any]:
        with self._open() as (container, track):
            yield from container.decode(track)

    def read(self, numbers: range) -> Iterator[np.ndarray]:
        # Seeking is inexact in many files, so a range is found by decoding from the start.
        wanted = islice(self._decoded(), numbers.start, numbers[-1] + 1, numbers.step)
        return (self._convert(frame) for _, frame in zip(numbers, wanted, strict=True))

    def frame(self, number: int) -> np.ndarray:
        # Keeping the decoder lets a loop over indices take one pass.
        at, frames = vars(self).pop("_cursor", (0, None))
        if frames is None or at > number:
            at, frames = 0, self._decoded()
        found = self._convert(next(islice(frames, number - at, None)))
        self._cursor = number + 1, frames
        return found

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_cursor"}


def _display_matrix(frame: Any) -> list[list[int]]:
    """Return the 2x2 matrix by which a player turns or mirrors (x, y)."""
    stored = frame.side_data.get("DISPLAYMATRIX")
    if stored is None:
        return [[1, 0], [0, 1]]
    return np.frombuffer(bytes(stored), np.int32).reshape(3, 3)[:2, :2].tolist()


def _stated_end(container: Any, track: Any) -> float:
    """Return the length in seconds that the header claims for the picture, or 0."""
    if track.frames and track.average_rate and container.format.name == "avi":
        return float(track.frames / track.average_rate)
    if "mp4" in container.format.name and track.duration:
        return float(track.duration * track.time_base)
    if clock := track.metadata.get("DURATION"):
        hours, minutes, seconds = map(float, clock.split(":"))
        return 3600 * hours + 60 * minutes + seconds
    return 0.0
