"""One function for each output format. Each fills a scratch path, from the result's run lengths."""

import json
import os
import zipfile
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from vidgraph.graph.hdf5 import new_hdf5
from vidgraph.graph.runs import decode
from vidgraph.results.labelling import Labelling
from vidgraph.results.overlay import palette, result_pictures
from vidgraph.results.storage import label_type, write_file
from vidgraph.support.errors import InputError
from vidgraph.support.files import MANIFEST, NativeOutput
from vidgraph.support.parallel import stream, track
from vidgraph.support.spreadsheets import rows_of, write_csv
from vidgraph.video.clip import Video
from vidgraph.video.encoding import encode_video, write_stack
from vidgraph.video.masks import colors_of_ids


@dataclass(frozen=True, eq=False)
class Output:
    """A result to write, what its file should say of its making, and its video if at hand."""

    result: Labelling
    record: dict[str, Any]
    video: Video | None

    def frames(self, dtype: type) -> Iterable[np.ndarray]:
        """Yield the (H, W) label frames as `dtype`."""
        shape = self.result.shape
        frames = (decode(runs, shape[1:], dtype) for runs in self.result.runs())
        return track(frames, "writing", shape[0])


def write_npz(path: Path, output: Output) -> None:
    """Write ``labels`` as int32, and the ``record``."""
    shape = output.result.shape
    header = {"descr": np.dtype(np.int32).str, "fortran_order": False, "shape": shape}
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        with archive.open("labels.npy", "w", force_zip64=True) as entry:
            np.lib.format.write_array_header_1_0(entry, header)
            for frame in output.frames(np.int32):
                entry.write(frame.data.cast("B"))
        with archive.open("record.npy", "w") as entry:
            np.lib.format.write_array(entry, np.array(json.dumps(output.record)))


def write_hdf5(path: Path, output: Output, with_pixels: bool = False) -> None:
    """Write the result file of `storage`."""
    with new_hdf5(path) as file:
        write_file(file, output.result, output.record, with_pixels)


def write_tiff(path: Path, output: Output) -> None:
    """Write an ImageJ stack."""
    result = output.result
    # ImageJ has no 32-bit integers, but its floats are exact up to 2**24.
    if result.ids.max(initial=0) > 2**24:
        raise InputError("ids above 16,777,216 do not fit a TIFF stack; write .h5 or .npz")
    dtype = np.uint16 if label_type(result) is np.uint16 else np.float32
    info, calibration = json.dumps(output.record), result.leaves.footage.calibration
    write_stack(path, output.frames(dtype), result.shape, dtype, info, calibration)


def write_masks(path: Path, output: Output) -> None:
    """Write a folder with one PNG for each frame, under the frame's name."""
    result, video = output.result, output.video
    if (largest := result.ids.max(initial=0)) >= 2**24:
        raise InputError(f"id {largest:,} does not fit a PNG; write .h5 or .npz")
    stems = video.frame_names if video else map(os.fsdecode, result.leaves.footage.frame_names)
    names = [f"{stem}.png" for stem in stems]
    if len({name.casefold() for name in names}) < len(names):
        raise InputError("two source frames have the same name, so their masks would too")
    path.mkdir()

    def save(job: tuple[str, np.ndarray]) -> None:
        name, ids = job
        image = Image.fromarray(colors_of_ids(ids) if ids.dtype == np.uint32 else ids)
        if ids.dtype == np.uint8:
            image.putpalette(palette().tobytes())
        image.save(path / name, compress_level=3)

    dtype = np.uint8 if largest < 256 else label_type(result)
    list(stream(save, zip(names, output.frames(dtype), strict=True)))
    (path / MANIFEST).write_text(json.dumps(output.record | {"files": names}), encoding="utf-8")


def write_movie(path: Path, output: Output) -> None:
    """Write the overlay as MP4."""
    result, video, footage = output.result, output.video, output.result.leaves.footage
    pictures = result_pictures(result, rgb=video.rgb() if video else None)
    with NativeOutput(path) as file:
        encode_video(
            file,
            track(pictures, "encoding", len(footage)),
            footage.fps,
            json.dumps(output.record),
            footage.calibration,
        )


def write_table(path: Path, output: Output) -> None:
    """Write the segment table as CSV."""
    table = output.result.segment_table()
    write_csv(path, rows_of(table), list(table))
