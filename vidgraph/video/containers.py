"""Where a video file is cut short or has a hole.

FFmpeg skips what it cannot parse and plays on, so the frames after a hole would take the wrong
numbers. A stated duration is no evidence either way: pipes, joins and copied tags all spoil it.
But a container is a chain of blocks that each state their length, and in a whole file the chain
ends exactly where the file does. Each function here follows one format's chain, and yields the
end of every block, or `_BROKEN`.
"""

import mmap
import struct
import zlib
from collections.abc import Iterator
from pathlib import Path

import av

_BROKEN = -1
_SEGMENT, _CLUSTER = b"\x18\x53\x80\x67", b"\x1f\x43\xb6\x75"  # Matroska's two nesting blocks.
_UNKNOWN_RIFF_SIZES = (0, 0xFFFFFFFF)  # A writer to a pipe cannot go back to fill the size in.
_BITS_REVERSED = bytes(int(f"{byte:08b}"[::-1], 2) for byte in range(256))
_TS_PACKET, _TS_SYNC = 188, 0x47
_ASF_PROPERTIES = bytes.fromhex("a1dcab8c47a9cf11")
# What may follow the packets: either kind of index, or the end mark of a stream.
_ASF_TRAILERS = (bytes.fromhex("90080033b1e5cf11"), bytes.fromhex("d329e2d6da35d111"), b"$E")
_MXF_KEY, _MXF_FOOTER = bytes.fromhex("060e2b34"), bytes.fromhex("0d0102010104")


def first_fault(path: Path, format_name: str, before: float) -> int | None:
    """Return the offset of the first broken block that starts `before` an offset, if any."""
    chain = _CHAINS.get(format_name.split(",")[0])
    if chain is None:
        return None
    with open(path, "rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        start = 0
        try:
            for end in chain(data):
                if start >= before:
                    break
                if not 0 <= end <= len(data):
                    return start
                start = end
        except (IndexError, struct.error):  # The file ends inside a block's header.
            return start if start < before else None
    return None


def _matroska(data: mmap.mmap) -> Iterator[int]:
    at, segment_end = 0, None
    while at < (segment_end or len(data)):
        # The leading zeros of a name's or a size's first byte count its further bytes.
        name = data[at : at + 9 - data[at].bit_length()]
        at += len(name)
        width = 9 - data[at].bit_length()
        if len(name) > 4 or width > 8:
            yield _BROKEN
        unknown = (1 << 7 * width) - 1
        size = int.from_bytes(data[at : at + width]) & unknown
        at += width
        if name == _SEGMENT and size not in (0, unknown):
            segment_end = at + size
        if name not in (_SEGMENT, _CLUSTER):
            at += size
        yield at


def _avi(data: mmap.mmap) -> Iterator[int]:
    at, riff_end = 0, 0
    while at < riff_end or data[at : at + 4] == b"RIFF":
        name, size = struct.unpack_from("<4sI", data, at)
        if name == b"RIFF":
            riff_end = len(data) if size in _UNKNOWN_RIFF_SIZES else at + 8 + size
        nests = name == b"RIFF" or (name == b"LIST" and data[at + 8 : at + 12] in b"movi rec ")
        at += 12 if nests else 8 + size
        yield at if name.strip().isalnum() else _BROKEN
        at += at % 2


def _mp4(data: mmap.mmap) -> Iterator[int]:
    # Only fragments need following. One index covers a plain file, and phones append to those.
    at, fragmented = 0, False
    while at < len(data):
        size, name = struct.unpack_from(">I4s", data, at)
        if size == 1:
            (size,) = struct.unpack_from(">Q", data, at + 8)
        if name == b"moov":
            fragmented = data.find(b"mvex", at, at + size) >= 0
            if not fragmented:
                return
        at += size or len(data) - at
        if fragmented:
            yield at if name.strip().isalnum() else _BROKEN


def _transport_stream(data: mmap.mmap) -> Iterator[int]:
    # Camcorders put a 4-byte time before each packet, and tuners 16 bytes of parity after it.
    for step, first in ((_TS_PACKET, 0), (_TS_PACKET + 4, 4), (_TS_PACKET + 16, 0)):
        if set(data[first : 5 * step : step]) == {_TS_SYNC}:
            for at in range(first, len(data), step):
                yield at + _TS_PACKET if data[at] == _TS_SYNC else _BROKEN
            return


def _flv(data: mmap.mmap) -> Iterator[int]:
    at = int.from_bytes(data[5:9]) + 4
    while at < len(data):
        size = 11 + int.from_bytes(data[at + 1 : at + 4])
        at += size + 4
        yield at if data[at - size - 4] else _BROKEN  # No tag has type 0.


def _asf(data: mmap.mmap) -> Iterator[int]:
    # No packet states its length, but the header gives one for all, and their count.
    at = int.from_bytes(data[16:24], "little") + 50
    count, flags, size = struct.unpack_from("<56xQ24xII", data, data.find(_ASF_PROPERTIES, 0))
    counted = count and not flags & 1  # A live stream cannot know its count.
    end = at + count * size if counted else len(data)
    yield at
    while size and at < end and not data[at : at + 8].startswith(_ASF_TRAILERS):
        # Past any bytes for error correction, two bits say that a stream's number has one byte.
        skipped = 1 + (data[at] & 15) if data[at] & 128 else 0
        marked = data[at + skipped + 1] >> 6 == 1
        at += size
        yield at if marked else _BROKEN


def _mxf(data: mmap.mmap) -> Iterator[int]:
    at = data.find(_MXF_KEY, 0)
    while at < len(data) and data[at + 8 : at + 14] != _MXF_FOOTER:
        # After a 16-byte key comes the size or, from 128 on, the number of bytes that hold it.
        marked, size = data[at : at + 4] == _MXF_KEY, data[at + 16]
        width = max(size - 128, 0)
        at += 17 + width + (int.from_bytes(data[at + 17 : at + 17 + width]) if width else size)
        yield at if marked else _BROKEN


def _png(data: mmap.mmap) -> Iterator[int]:
    at, name = 8, b""
    while name != b"IEND":
        size, name = struct.unpack_from(">I4s", data, at)
        at += size + 12
        yield at if name.isalpha() else _BROKEN


def _gif(data: mmap.mmap) -> Iterator[int]:
    def palette_bytes(flags: int) -> int:
        return 6 << (flags & 7) if flags & 128 else 0

    at = 13 + palette_bytes(data[10])
    while (kind := data[at : at + 1]) not in (b";", b""):
        at += 11 + palette_bytes(data[at + 9]) if kind == b"," else 2
        while data[at]:
            at += data[at] + 1
        at += 1
        yield at if kind in (b",", b"!") else _BROKEN  # A picture or an extension.


def _ogg(data: mmap.mmap) -> Iterator[int]:
    at = 0
    while at < len(data):
        lengths = data[at + 27 : at + 27 + data[at + 26]]
        end = at + 27 + len(lengths) + sum(lengths)
        # A page holds many frames, and FFmpeg drops it if its checksum fails. That is zlib's
        # checksum with the bits in reverse order, over the page with its own four bytes as 0.
        page = data[at:end].translate(_BITS_REVERSED)
        checksum = zlib.crc32(page[:22] + bytes(4) + page[26:], 0xFFFFFFFF) ^ 0xFFFFFFFF
        at = end
        yield at if checksum == int.from_bytes(page[22:26]) else _BROKEN


def _y4m(data: mmap.mmap) -> Iterator[int]:
    # No frame states its length, but all have the same, so FFmpeg's first tells it.
    with av.open(data, format="yuv4mpegpipe") as container:
        size = next(container.demux()).size
    at = data.find(b"\n", 0) + 1
    yield at
    while at < len(data):
        line_end = data.find(b"\n", at)
        marked = data[at : at + 5] == b"FRAME" and line_end >= 0
        at = line_end + 1 + size
        yield at if marked else _BROKEN


_CHAINS = {
    "gif": _gif,
    "ogg": _ogg,
    "matroska": _matroska,
    "avi": _avi,
    "mov": _mp4,
    "mpegts": _transport_stream,
    "flv": _flv,
    "asf": _asf,
    "mxf": _mxf,
    "apng": _png,
    "yuv4mpegpipe": _y4m,
}
