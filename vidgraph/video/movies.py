"""Video files, decoded by PyAV."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import dropwhile, islice
from pathlib import Path
from typing import Any, NamedTuple

import av
import numpy as np

from vidgraph.support.errors import InputError
from vidgraph.support.files import reading
from vidgraph.support.parallel import thread_count
from vidgraph.video.calibration import Calibration
from vidgraph.video.containers import first_fault
from vidgraph.video.conversion import Converter
from vidgraph.video.sources import DEFAULT_FPS, Source, read_ahead

_MOST_REORDERED = 16  # H.264 and HEVC show a frame at most this far from where it is stored.
_MOST_THREADS = 16  # FFmpeg's own bound.
_NO_TIMESTAMPS = av.format.Flags.no_timestamps.value
_JOINED_IMAGES = ("_pipe", "image2pipe")  # How FFmpeg's names for such formats end.
# Codecs that store one frame in each packet, as do all that have only keyframes.
_ONE_FRAME_A_PACKET = ("h264", "hevc", "vp9", "av1", "ffv1")


class _Packet(NamedTuple):
    """What the container says of a packet, with times in the track's ticks."""

    pts: int | None
    dts: int | None
    offset: int
    is_keyframe: bool
    is_corrupt: bool


class MovieSource(Source):
    """A video file, upright as a player shows it, with every frame once.

    Frames are counted from the packets, without decoding, where each packet is plainly one frame.
    Reading then checks every frame against that count, so that none is lost in silence.
    """

    def __init__(self, path: Path) -> None:
        self.path, self.name = path, str(path)
        self._times, self._scanned = np.empty(0), False
        self._expected: list[int] = []
        with self._open(n_threads=1) as (container, track):
            first = next(_frames(container, track), None)
            if first is None:
                raise InputError(f"{path}: the file holds no frames")
            codec = track.codec_context
            self._format, self._tick = container.format.name, track.time_base
            self._first_pts, self._reorders = first.pts, codec.has_b_frames
            self._countable = not first.interlaced_frame and (
                codec.codec.canonical_name in _ONE_FRAME_A_PACKET or codec.codec.intra_only
            )
            # A bare stream has no clock but its codec's; FFmpeg would make one up.
            bare = container.format.flags & _NO_TIMESTAMPS or self._format.endswith(_JOINED_IMAGES)
            own_rate = None if codec.codec.intra_only else codec.framerate
            rate = own_rate if bare else track.average_rate or track.guessed_rate
            aspect = float(track.sample_aspect_ratio or 0) or None
            self._converter = Converter(first, self.name)
        if aspect and self._converter.transposes:
            aspect = 1 / aspect
        self.fps = float(rate or DEFAULT_FPS)
        self.calibration = Calibration(1 / self.fps if rate else None, aspect=aspect)
        self.frame_shape, self.dtype = self._converter.shape, self._converter.dtype
        # Scientific cameras store 12 bits in 16-bit grey, so only colour has a known white.
        self.full_scale = 65535 if self.dtype == np.uint16 and self.frame_shape[2] == 3 else None

    @contextmanager
    def _open(self, n_threads: int | None = None) -> Iterator[tuple[Any, Any]]:
        # A playlist may name addresses; only local files are ever opened.
        options = {"protocol_whitelist": "file"}
        with (
            reading(self.name, "a video"),
            av.open(str(Path(self.name).absolute()), options=options) as container,
        ):
            cover = av.stream.Disposition.attached_pic
            tracks = [track for track in container.streams.video if not track.disposition & cover]
            # FFmpeg would happily draw a text file as a terminal animation.
            if not tracks or container.format.name == "tty":
                raise InputError(f"{self.name}: the file holds no video")
            best = container.streams.best("video")
            track = best if best in tracks else tracks[0]
            track.codec_context.thread_type = "AUTO"
            track.codec_context.thread_count = n_threads or min(thread_count(), _MOST_THREADS)
            yield container, track

    def _damaged(self, number: int) -> InputError:
        return InputError(
            f"{self.name}: the video is truncated or damaged near frame {number}; pass an "
            "earlier stop (--stop), or re-encode it with ffmpeg to keep the frames that survive"
        )

    def _packets(self, stop: int | None) -> list[_Packet]:
        """List the packets that are shown, with enough past `stop` to put them in order."""
        packets: list[_Packet] = []
        with self._open() as (container, track):
            shown = (p for p in _from_keyframe(container, track) if p.size and not p.is_discard)
            try:
                for p in islice(shown, stop and stop + 2 * _MOST_REORDERED):
                    packets.append(_Packet(p.pts, p.dts, p.pos or 0, p.is_keyframe, p.is_corrupt))
                size = Path(self.name).stat().st_size
                whole = all(entry.pos + entry.size <= size for entry in track.index_entries[-1:])
            except av.FFmpegError:
                whole = False
        self._check_packets(packets, stop, whole)
        return packets

    def _check_packets(self, packets: list[_Packet], stop: int | None, whole: bool) -> None:
        """Refuse damage before frame `stop`; `whole` says that FFmpeg found every listed packet."""
        end = math.inf if stop is None or stop > len(packets) else packets[stop - 1].offset + 1
        fault = first_fault(Path(self.name), self._format, end)
        if fault is not None:
            raise self._damaged(sum(packet.offset < fault for packet in packets))
        if end == math.inf and not whole:
            raise self._damaged(len(packets))
        for number, packet in enumerate(packets[:stop]):
            # Where transport streams were joined, FFmpeg marks a packet just before the join.
            if packet.is_corrupt and not (
                self._format == "mpegts"
                and any(later.is_keyframe for later in packets[number + 1 : number + 3])
            ):
                raise self._damaged(number)

    def rough_length(self, stop: int | None) -> int:
        return len(self._times if self._knows(stop) else self._packets(stop))

    def _knows(self, stop: int | None) -> bool:
        return self._scanned or (stop is not None and stop <= len(self._times))

    def times(self, stop: int | None) -> np.ndarray:
        if not self._knows(stop):
            packets = self._packets(stop)
            self._expected = self._plain_stamps(packets)[:stop]
            stamps = self._expected or self._decoded_stamps(packets, stop)
            self._scanned = stop is None or len(stamps) < stop
            self._times = _seconds(stamps, self._tick, self.fps)[:stop]
        return self._times[:stop]

    def _plain_stamps(self, packets: list[_Packet]) -> list[int]:
        """Return the frames' stamps in order, or none if only decoding can tell them."""
        stored = [packet.pts for packet in packets if packet.pts is not None]
        if not self._countable or len(stored) < len(packets) or self._first_pts not in stored:
            return []
        order = np.argsort(stored)
        steps, moved = np.diff(np.sort(stored)), np.abs(order - np.arange(len(order))).max()
        # A hidden frame has almost its neighbour's stamp, and a join sets the clock back.
        if (len(steps) and steps.min() <= np.median(steps) / 4) or moved > _MOST_REORDERED:
            return []
        if self._reorders and not moved:  # As in AVI, these stamps give the order of storage.
            return []
        # Frames that lean on a keyframe before the file's start are never shown.
        return sorted(pts for pts in stored if pts >= self._first_pts)

    def _decoded_stamps(self, packets: list[_Packet], stop: int | None) -> list[int | None]:
        """Return the frames' stamps as they are shown, with enough past `stop` to sort them."""
        frames = islice(self._decoded(math.inf), stop and stop + _MOST_REORDERED * self._reorders)
        stamps = [frame.pts for frame in frames]
        # AVI has only the clock of storage, from which FFmpeg guesses the rest.
        if self._format == "avi" and self._reorders and len(packets) >= len(stamps):
            return [packet.dts for packet in packets[: len(stamps)]]
        return stamps

    def _decoded(self, checked_from: float) -> Iterator[Any]:
        """Yield every frame. None may be lost, and none from `checked_from` on be patched up."""
        expected, count = self._expected, 0
        with self._open() as (container, track):
            try:
                for frame in _frames(container, track):
                    lost = count < len(expected) and frame.pts != expected[count]
                    if lost or (frame.is_corrupt and count >= checked_from):
                        raise self._damaged(count)
                    if (frame.width, frame.height) != self._converter.stored_size:
                        raise InputError(f"{self.name}: the frame size changes at frame {count}")
                    yield frame
                    count += 1
            except av.FFmpegError as error:
                raise self._damaged(count) from error
        if count < len(expected):
            raise self._damaged(count)

    def read(self, numbers: range) -> Iterator[np.ndarray]:
        # Seeking is inexact in many files, so a range is found by decoding from the start.
        wanted = islice(self._decoded(numbers.start), numbers.start, numbers[-1] + 1, numbers.step)
        return read_ahead(self._converter(frame) for _, frame in zip(numbers, wanted, strict=True))

    def frame(self, number: int) -> np.ndarray:
        # Keeping the decoder lets a loop over indices take one pass.
        at, frames = vars(self).pop("_cursor", (0, None))
        if frames is None or at > number:
            at, frames = 0, self._decoded(number)
        found = self._converter(next(islice(frames, number - at, None)))
        self._cursor = number + 1, frames
        return found

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_cursor"}


def _from_keyframe(container: Any, track: Any) -> Iterator[Any]:
    """Yield a track's packets from the first that can be decoded by itself."""
    return dropwhile(lambda packet: not packet.is_keyframe, container.demux(track))


def _frames(container: Any, track: Any) -> Iterator[Any]:
    for packet in _from_keyframe(container, track):
        # An empty packet with a stamp repeats a frame; one without drains the decoder.
        if packet.size or packet.pts is None:
            yield from packet.decode()


def _seconds(stamps: list, tick: Any, fps: float) -> np.ndarray:
    """Turn the stamps of frames, in the order shown, into seconds that rise from 0."""
    if None in stamps:
        return np.arange(len(stamps)) / fps
    ticks = np.array(stamps, np.int64)
    # Distinct stamps that are only a little out of order were given in the order of storage.
    moved = np.abs(np.argsort(ticks) - np.arange(len(ticks))).max()
    if moved <= _MOST_REORDERED and len(set(stamps)) == len(stamps):
        ticks.sort()
    seconds = (ticks - ticks[0]) * tick.numerator / tick.denominator
    # Where the clock stops or is set back, as at a join, time goes on by one frame.
    steps = np.diff(seconds)
    return seconds + np.r_[0, np.where(steps > 0, 0, 1 / fps - steps).cumsum()]
