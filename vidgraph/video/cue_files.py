"""The user's own superpixels, contours and flow, read from files to fit a video."""

from pathlib import Path

import numpy as np

from vidgraph.support.errors import InputError
from vidgraph.support.files import files_of, is_collection, reading
from vidgraph.video.clip import Video, read_video
from vidgraph.video.masks import open_labels
from vidgraph.video.names import in_frame_order
from vidgraph.video.pairing import Frames, rows_for, taking

_FLO_MAGIC = b"PIEH"


def read_superpixels(path: Path, video: Video) -> np.ndarray:
    """Read (T, H, W) ids from anything that `read_labels` reads."""
    ids = open_labels(path)
    rows = rows_for(video, Frames(str(path), ids.shape, ids.names))
    return _for_video(path, np.stack(list(taking(ids, rows))), video)


def read_contours(path: Path, video: Video) -> np.ndarray:
    """Read (T, H, W) strengths from an array or from grey frames, whose white is 1."""
    if path.suffix.lower() in (".npy", ".npz"):
        values = np.array(_arrays(path, ["contours"])[0], ndmin=3)
    else:
        maps = read_video(path)
        names = maps.frame_names if is_collection(path) else None
        rows = rows_for(video, Frames(str(path), maps.shape[:3], names))
        values = np.stack([frame.max(axis=2) for frame in taking(maps, rows)])
    if values.dtype in (np.uint8, np.uint16) and values.max(initial=0) > 1:
        values = values / np.float32(np.iinfo(values.dtype).max)
    values = _for_video(path, values, video)
    if not 0 <= values.min() <= values.max() <= 1:
        raise InputError(f"{path}: contours run from 0 to 1, got {values.min()} to {values.max()}")
    return values


def read_flow(path: Path, video: Video) -> tuple[np.ndarray, ...]:
    """Read (T - 1, H, W, 2) forward flow, and perhaps backward flow, as (dx, dy).

    The path is a ``.npy`` file, a ``.npz`` file with one array or with ``forward`` and
    ``backward``, or a folder or a pattern of Middlebury ``.flo`` files.
    """
    if is_collection(path):
        files = [file for file in files_of(path) if file.suffix.lower() == ".flo"]
        if not files:
            raise InputError(f"{path}: it holds no .flo files")
        with reading(path, "flow"):
            fields = [np.stack([_read_flo(file) for file in in_frame_order(files)])]
    else:
        fields = _arrays(path, ["forward", "backward"])
    return tuple(_for_video(path, field, video, between=True) for field in fields)


def _read_flo(path: Path) -> np.ndarray:
    with reading(path, "Middlebury flow"):
        data = path.read_bytes()
        if data[:4] != _FLO_MAGIC:
            raise InputError(f"{path}: not a Middlebury .flo file")
        width, height = np.frombuffer(data, "<i4", 2, offset=4)
        return np.frombuffer(data, "<f4", offset=12).reshape(height, width, 2)


def _arrays(path: Path, names: list[str]) -> list[np.ndarray]:
    """Return a file's only array, or else those of `names`, of which it must have the first."""
    with reading(path, "a NumPy file"):
        stored = np.load(path, mmap_mode="r")
        if isinstance(stored, np.ndarray):
            return [stored]
        with stored:
            if len(stored) > 1 and names[0] not in stored:
                raise InputError(f"{path}: it holds several arrays, and none named {names[0]!r}")
            return [
                stored[name] for name in (stored if len(stored) == 1 else names) if name in stored
            ]


def _for_video(path: Path, values: np.ndarray, video: Video, between: bool = False) -> np.ndarray:
    """Check values for the video's frames, or take them from values for its whole source.

    Values `between` frames are one fewer, and cannot follow a stride.
    """
    shape = (len(video) - between, *video.size, *(2,) * between)
    numbers = video.frame_numbers
    if values.shape != shape and not (between and numbers.step > 1):
        whole = (len(video.source.times(None)) - between, *shape[1:])
        if values.shape == whole:
            values = values[numbers.start :: numbers.step][: shape[0]]
    if values.shape != shape or values.dtype.kind not in "biuf":
        raise InputError(
            f"{path}: the video needs numbers of shape {shape}, got {values.shape} {values.dtype}"
        )
    if not np.isfinite(values).all():
        raise InputError(f"{path}: it holds NaN or infinite values")
    return values
