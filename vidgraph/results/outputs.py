"""Results written in the format that a path's extension names."""

import json
import os
import zipfile
import zlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
import tifffile
from PIL import Image

from vidgraph.graph.core import VideoGraph
from vidgraph.graph.hdf5 import new_hdf5
from vidgraph.graph.storage import write_graph
from vidgraph.results.overlay import palette, result_pictures
from vidgraph.results.pieces import segment_table
from vidgraph.results.segmentation import Segmentation
from vidgraph.support.errors import InputError
from vidgraph.support.files import NativeOutput, PathLike, atomic, check_output, reading
from vidgraph.support.parallel import stream, track
from vidgraph.support.spreadsheets import rows_of, write_csv
from vidgraph.video.clip import VideoLike, read_video
from vidgraph.video.encoding import encode_video
from vidgraph.video.masks import LABELS_FORMAT_VERSION, colors_of_ids

MANIFEST = "vidgraph.json"


@dataclass(frozen=True, eq=False)
class LabelStream:
    """A result that can be read a frame at a time, however long it is."""

    shape: tuple[int, ...]
    largest_id: int
    fps: float
    frame_names: list[str]
    record: dict[str, Any]
    frames: Callable[[], Iterator[np.ndarray]]
    pictures: Callable[[], Iterator[np.ndarray]]
    regions: Callable[[], VideoGraph]

    def typed(self, dtype: type) -> Iterator[np.ndarray]:
        """Yield the (H, W) label frames as `dtype`."""
        return (frame.astype(dtype) for frame in track(self.frames(), "writing", self.shape[0]))

    @property
    def dtype(self) -> type:
        """The smallest usual type that holds every id."""
        return np.uint16 if self.largest_id < 2**16 else np.uint32


def make_record(method: str, numbers: Sequence[int], **more: Any) -> dict[str, Any]:
    """Return what a result file says about its making, from the source's frames `numbers`."""
    step = numbers[1] - numbers[0] if len(numbers) > 1 else 1
    return {
        "format": "vidgraph-labels",
        "format_version": LABELS_FORMAT_VERSION,
        "version": version("vidgraph"),
        "method": method,
        "frames": [numbers[0], numbers[-1] + 1, step],
        **more,
    }


def _npz(path: Path, labels: LabelStream) -> None:
    header = {"descr": np.dtype(np.int32).str, "fortran_order": False, "shape": labels.shape}
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        with archive.open("labels.npy", "w", force_zip64=True) as entry:
            np.lib.format.write_array_header_1_0(entry, header)
            for frame in labels.typed(np.int32):
                entry.write(frame.tobytes())
        with archive.open("record.npy", "w") as entry:
            np.lib.format.write_array(entry, np.array(json.dumps(labels.record)))


def _hdf5(path: Path, labels: LabelStream) -> None:
    with new_hdf5(path) as file:
        file.attrs["record"] = json.dumps(labels.record)
        chunk = (1, *labels.shape[1:])
        stored = file.create_dataset(
            "labels", labels.shape, labels.dtype, chunks=chunk, compression="gzip"
        )
        # h5py would compress on one core.
        for t, packed in enumerate(
            stream(lambda f: zlib.compress(f.data, 1), labels.typed(labels.dtype))
        ):
            stored.id.write_direct_chunk((t, 0, 0), packed)
        if labels.largest_id:
            regions = labels.regions()
            write_graph(file.create_group("region_graph"), regions)
            for name, column in segment_table(regions).items():
                file[f"segments/{name}"] = column


def _tiff(path: Path, labels: LabelStream) -> None:
    # ImageJ has no 32-bit integers, but its floats are exact up to 2**24.
    if labels.largest_id > 2**24:
        raise InputError("ids above 16,777,216 do not fit a TIFF stack; write .h5 or .npz")
    dtype = np.uint16 if labels.dtype is np.uint16 else np.float32
    notes = {"axes": "TZCYXS", "finterval": 1 / labels.fps, "Info": json.dumps(labels.record)}
    frames = labels.typed(dtype)
    tifffile.imwrite(
        path,
        frames,
        shape=(labels.shape[0], 1, 1, *labels.shape[1:], 1),
        dtype=dtype,
        imagej=True,
        metadata=notes,
        compression="zlib",
    )


def _masks(path: Path, labels: LabelStream) -> None:
    if labels.largest_id >= 2**24:
        raise InputError(f"id {labels.largest_id:,} does not fit a PNG; write .h5 or .npz")
    names = [f"{name}.png" for name in labels.frame_names]
    if len({name.casefold() for name in names}) < len(names):
        raise InputError("two source frames have the same name, so their masks would too")
    path.mkdir()

    def save(job: tuple[str, np.ndarray]) -> None:
        name, ids = job
        image = Image.fromarray(colors_of_ids(ids) if ids.dtype == np.uint32 else ids)
        if ids.dtype == np.uint8:
            image.putpalette(palette().tobytes())
        image.save(path / name, compress_level=3)

    dtype = np.uint8 if labels.largest_id < 256 else labels.dtype
    list(stream(save, zip(names, labels.typed(dtype), strict=True)))
    (path / MANIFEST).write_text(json.dumps(labels.record | {"files": names}), encoding="utf-8")


def _movie(path: Path, labels: LabelStream) -> None:
    with NativeOutput(path) as file:
        pictures = track(labels.pictures(), "encoding", labels.shape[0])
        encode_video(file, pictures, labels.fps, json.dumps(labels.record))


def _table(path: Path, labels: LabelStream) -> None:
    table = segment_table(labels.regions()) if labels.largest_id else {"segment": np.empty(0)}
    write_csv(path, rows_of(table), list(table))


_WRITERS = {
    ".npz": _npz,
    ".h5": _hdf5,
    ".hdf5": _hdf5,
    ".tif": _tiff,
    ".tiff": _tiff,
    ".mp4": _movie,
    ".csv": _table,
    "": _masks,
}


def _suffix(path: PathLike) -> str:
    return (
        "" if Path(path).is_dir() or str(path).endswith(("/", "\\")) else Path(path).suffix.lower()
    )


def check_result_paths(paths: Sequence[PathLike], *inputs: PathLike | None) -> None:
    """Refuse, before any work, paths that a result could not be written to without loss."""
    for path in paths:
        _check_result_path(path, inputs)
        if any(Path(other).resolve() in Path(path).resolve().parents for other in paths):
            raise InputError(f"{path}: it lies inside another output; write it beside that")


def _check_result_path(path: PathLike, inputs: Sequence[PathLike | None]) -> None:
    if _suffix(path) not in _WRITERS:
        known = ", ".join(filter(None, _WRITERS))
        raise InputError(f"{path}: unknown format; end the name in {known}, or in / for PNG masks")
    check_output(path, *inputs, folder=not _suffix(path))
    folder = Path(path)
    if folder.is_dir():  # It will be replaced whole.
        for source in filter(None, inputs):
            if folder.resolve() in Path(source).resolve().parents:
                raise InputError(f"{path}: the folder holds the input {source}; name a new one")
        ours = {MANIFEST, ".DS_Store", "Thumbs.db"}
        if (folder / MANIFEST).exists():
            with reading(folder / MANIFEST, "a record"):
                ours.update(json.loads((folder / MANIFEST).read_bytes())["files"])
        if others := {entry.name for entry in folder.iterdir()} - ours:
            raise InputError(
                f"{path}: the folder holds other files, such as {min(others)}; name a new one"
            )


def write_stream(labels: LabelStream, path: PathLike) -> None:
    """Write `labels` atomically."""
    check_result_paths([path])
    writer = _WRITERS[_suffix(path)]
    with atomic(path) as scratch:
        writer(scratch, labels)


def write_result(result: Segmentation, path: PathLike, video: VideoLike | None = None) -> None:
    """Write a result; the file appears whole or not at all.

    Parameters
    ----------
    result : Segmentation
    path : path
        ``.npz``, ``.h5`` or ``.tif`` for labels, no extension for a folder of PNG masks, ``.mp4``
        for an overlay, or ``.csv`` for the segment table.
    video : Video, path or ndarray, optional
        The source, to lend an overlay its full-size frames.
    """
    graph, source = result.graph, None if video is None else read_video(video)
    if source is not None and source.shape[:3] != graph.shape:
        raise InputError(
            f"{source.name} has shape {source.shape[:3]}, but the result {graph.shape}"
        )
    check_result_paths([path], graph.source_path, source.source.path if source else None)
    pixels = graph.pixels
    labels = LabelStream(
        shape=graph.shape,
        largest_id=int(result.ids.max(initial=0)),
        fps=pixels.fps,
        frame_names=source.frame_names if source else list(map(os.fsdecode, pixels.frame_names)),
        record=make_record(
            result.method,
            pixels.frame_numbers.tolist(),
            size=pixels.size,
            **json.loads(pixels.origin),
            n_segments=result.n_segments,
            graph=json.loads(pixels.options),
        ),
        frames=result.frames,
        pictures=lambda: result_pictures(result, rgb=source.rgb() if source else None),
        regions=result.region_graph,
    )
    write_stream(labels, path)
