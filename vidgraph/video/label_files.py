"""The frames of a file of masks, as pictures, one at a time."""

import json
import math
import mmap
import re
import struct
import zipfile
from collections.abc import Callable, Iterator
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple

import h5py
import numpy as np
from PIL import Image, ImageSequence

from vidgraph.support.errors import InputError
from vidgraph.video import images
from vidgraph.video.mask_ids import Picture, fills_the_border
from vidgraph.video.pixels import orient
from vidgraph.video.tiff_pages import PageArray, inverted
from vidgraph.video.tiffs import TIFF_SUFFIXES, read_stack

LABELS_FORMAT_VERSION = 2  # of the record, which every format holds
RESULT_FORMAT_VERSION = 3  # of the layout of a .h5 file
_OUR_FORMAT = "vidgraph-labels"
_NARROWEST_PICTURE = 8  # A smaller (n, m, 3) array is frames of width 3, not a colour image.


class LabelFile(NamedTuple):
    """A file's (T, H, W) shape, a function that reads its frames, and our record of its making."""

    shape: tuple[int, ...]
    pictures: Callable[[], Iterator[Picture]]
    record: dict[str, Any] = {}


def open_label_file(path: Path) -> LabelFile:
    """Open a file in the format that its extension names, without reading its frames."""
    openers = {".npy": _npy, ".npz": _npz, ".h5": _hdf5, ".hdf5": _hdf5}
    return (openers | dict.fromkeys(TIFF_SUFFIXES, _tiff)).get(path.suffix.lower(), _image)(path)


def parse_record(path: Path, text: str | bytes) -> dict[str, Any]:
    """Return the record that vidgraph wrote as `text`, or nothing if it is another program's."""
    record = json.loads(text) if _OUR_FORMAT in str(text) else {}
    _check_version(path, record.get("format_version", 1), LABELS_FORMAT_VERSION)
    return record


def _check_version(path: Path, version: int, newest: int) -> None:
    if version > newest:
        raise InputError(f"{path}: a newer vidgraph wrote this file; upgrade vidgraph")


def _stacked(path: Path, shape: tuple[int, ...], ours: bool = False) -> tuple[int, ...]:
    """Return a bare array's shape as (T, H, W), or as (T, H, W, C) if it holds colours."""
    colored = not ours and len(shape) > 2 and shape[-1] in (1, 3, 4)
    if colored and len(shape) == 3 and min(shape[:2]) >= _NARROWEST_PICTURE:
        return (1, *shape)
    if 0 in shape or len(shape) not in (2, 3, 3 + colored):
        raise InputError(f"{path}: labels must be (T, H, W), got shape {shape}")
    return (1, *shape) if len(shape) == 2 else shape


def _npy(path: Path) -> LabelFile:
    shape = _stacked(path, np.load(path, mmap_mode="r").shape)

    def pictures() -> Iterator[Picture]:
        return (Picture(str(path), frame) for frame in np.load(path, mmap_mode="r").reshape(shape))

    return LabelFile(shape[:3], pictures)


def _npz(path: Path) -> LabelFile:
    with np.load(path) as archive:
        record = parse_record(path, str(archive.get("record", "")))
        key = archive.files[0] if len(archive.files) == 1 else "labels"
        if key not in archive.files:
            raise InputError(f"{path}: none of its arrays is named labels: {archive.files}")
        with archive.zip.open(f"{key}.npy") as entry:
            stored, by_columns, dtype = _array_header(entry)
    shape = _stacked(path, stored, bool(record))

    def pictures() -> Iterator[Picture]:
        with zipfile.ZipFile(path) as archive, archive.open(f"{key}.npy") as entry:
            if by_columns:
                frames: Any = np.lib.format.read_array(entry).reshape(shape)
            else:
                _array_header(entry)
                n_bytes = math.prod(shape[1:]) * dtype.itemsize
                frames = (np.frombuffer(entry.read(n_bytes), dtype) for _ in range(shape[0]))
            yield from (Picture(str(path), frame.reshape(shape[1:])) for frame in frames)

    return LabelFile(shape[:3], pictures, record)


def _array_header(entry: Any) -> tuple[tuple[int, ...], bool, np.dtype]:
    npy = np.lib.format
    first = npy.read_magic(entry) == (1, 0)
    return (npy.read_array_header_1_0 if first else npy.read_array_header_2_0)(entry)


def check_text_heaps(path: Path) -> None:
    """Refuse an HDF5 file whose heaps of text are broken, since HDF5 would read those for ever.

    A heap is a header of 16 bytes, then entries of (index, count, length, text), which must
    fill it exactly; the entry of index 0 is the free space.
    """
    with open(path, "rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        for start in [heap.start() for heap in re.finditer(b"GCOL\x01", data)]:
            at, end = start + 16, start + struct.unpack_from("<Q", data, start + 8)[0]
            while at + 16 <= end <= len(data):
                index, length = struct.unpack_from("<H6xQ", data, at)
                step = 16 + -(-length // 8) * 8 if index else length
                if not 0 < step <= end - at:
                    raise InputError(f"{path}: the file is damaged: its text cannot be read")
                at += step


def _hdf5(path: Path) -> LabelFile:
    with h5py.File(path) as file:
        if "labels" not in file:
            raise InputError(f"{path}: it holds no array named labels")
        record = {}
        if "record" in file.attrs:
            _check_version(path, file.attrs.get("format_version", 1), RESULT_FORMAT_VERSION)
            check_text_heaps(path)
            record = parse_record(path, file.attrs["record"])
        labels = file["labels"]
        shape = _stacked(path, labels.shape, bool(record))
        if (record or "region_graph" in file) and labels.chunks:
            _check_chunks(path, labels)

    def pictures() -> Iterator[Picture]:
        with h5py.File(path) as file:
            labels = file["labels"]
            step = len(labels) if labels.shape != shape else (labels.chunks or (1,))[0]
            for start in range(0, len(labels), step):
                for frame in labels[start : start + step].reshape(-1, *shape[1:]):
                    yield Picture(str(path), frame)

    return LabelFile(shape[:3], pictures, record)


def _check_chunks(path: Path, labels: h5py.Dataset) -> None:
    """Refuse labels that lack a chunk: HDF5 would read it as zeros, but we write every one."""
    corners = [range(0, side, step) for side, step in zip(labels.shape, labels.chunks, strict=True)]
    for corner in product(*corners):
        try:
            # A flipped bit may also tell HDF5 to skip the decompression, and with it the checksum.
            whole = labels.id.read_direct_chunk(corner)[0] == 0
        except (OSError, RuntimeError, ValueError, MemoryError):
            whole = False
        if not whole:
            raise InputError(f"{path}: the file is damaged: frame {corner[0]} is lost")


def _tiff(path: Path) -> LabelFile:
    stack = read_stack(path, as_ids=True)
    shapes = [_tiff_shape(path, piece) for piece in stack.pieces]
    if len({shape[1:] for shape in shapes}) > 1:
        raise InputError(f"{path}: its images differ in size")

    def pictures() -> Iterator[Picture]:
        for piece in stack.pieces:
            yield from _tiff_pictures(path, piece)

    n_frames = sum(shape[0] for shape in shapes)
    return LabelFile((n_frames, *shapes[0][1:]), pictures, parse_record(path, stack.info))


def _tiff_shape(path: Path, piece: PageArray) -> tuple[int, ...]:
    if piece.is_lossy:
        raise InputError(f"{path}: JPEG compression changes ids; save masks as PNG")
    if not piece.present.all():
        raise InputError(f"{path}: some of its planes are missing")
    outer = [n for axis, n in zip(piece.axes, piece.shape, strict=True) if axis not in "YXS"]
    if sum(n > 1 for n in outer) > 1 or ("S" in piece.axes and piece.page.samplesperpixel > 4):
        raise InputError(f"{path}: labels must be (T, H, W), got shape {piece.shape}")
    return math.prod(outer), *(piece.shape[piece.axes.index(axis)] for axis in "YX")


def _tiff_pictures(path: Path, piece: PageArray) -> Iterator[Picture]:
    inner = [axis for axis in piece.axes if axis in "YXS"]
    steps = [
        [slice(None)] if axis in inner else range(n)
        for axis, n in zip(piece.axes, piece.shape, strict=True)
    ]
    for number, key in enumerate(product(*steps)):
        values = piece[key].transpose([inner.index(axis) for axis in "YXS" if axis in inner])
        if piece.model == "MINISWHITE":
            values = _white_is_zero(path, values, piece.page)
        yield Picture(str(path), values, piece.palette(number))


def _white_is_zero(path: Path, stored: np.ndarray, page: Any) -> np.ndarray:
    # ImageJ shows its masks so, and tifffile tags any bool array so: both mean the stored values.
    as_stored = page.parent.is_imagej or (page.parent.is_shaped and stored.dtype == bool)
    values = stored if as_stored else inverted(stored, page.bitspersample)
    if values.ndim > 2 or not fills_the_border(values == 0):
        raise InputError(
            f"{path}: it is stored with white as 0, so either shade may be the background; "
            "save it as an 8-bit grey image in which the background is black"
        )
    return values


def _image(path: Path) -> LabelFile:
    with Image.open(path) as image:
        if image.format in ("JPEG", "MPO"):
            raise InputError(f"{path}: JPEG compression changes ids; save masks as PNG")
        turn = images.orientation(image)
        shape = (images.n_frames(image), *image.size[:: 1 if turn > 4 else -1])

    def pictures() -> Iterator[Picture]:
        with Image.open(path) as image:
            for frame in ImageSequence.Iterator(image):
                # Each frame of a GIF may have its own palette, so only the colours are lasting.
                indexed = frame.mode == "P" and (image.format != "GIF" or shape[0] == 1)
                values = _values(frame, path, indexed)
                palette = _palette(frame) if indexed else None
                yield Picture(str(path), orient(values, turn), palette)

    return LabelFile(shape, pictures)


def _values(image: Any, path: Path, indexed: bool) -> np.ndarray:
    if (deep := images.deep_samples(image, path)) is not None:
        return deep
    plain = image.mode in ("1", "L", "RGB") and "transparency" not in image.info
    if indexed or plain or image.mode[0] in "IF":
        return np.asarray(image)
    return np.asarray(image.convert("RGBA"))


def _palette(image: Any) -> np.ndarray:
    """Return the (256, 4) colours and opacities of a palette image."""
    swatch = image.crop((0, 0, 256, 1))
    swatch.frombytes(bytes(range(256)))
    return np.asarray(swatch.convert("RGBA"))[0]
