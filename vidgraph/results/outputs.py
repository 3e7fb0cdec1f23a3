"""Results written in the format that a path's extension names."""

import json
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from vidgraph import __version__
from vidgraph.graph.footage import Footage
from vidgraph.graph.pixels import Pixels
from vidgraph.graph.storage import holds_result, is_graph_file
from vidgraph.results import writers
from vidgraph.results.labelling import Labelling
from vidgraph.results.mot import write_mot
from vidgraph.results.positions import checked_source
from vidgraph.results.youtube_vis import write_json
from vidgraph.support.errors import InputError, VidgraphError
from vidgraph.support.files import (
    PathLike,
    atomic,
    check_output,
    check_separate,
    check_whole_folder,
)
from vidgraph.video.clip import Video, VideoLike, read_video
from vidgraph.video.label_files import LABELS_FORMAT_VERSION

_COLOR_TOLERANCE = 0.05  # The stored means are those of whole superpixels, at the working size.

WRITERS: dict[str, Callable[[Path, writers.Output], None]] = {
    ".npz": writers.write_npz,
    ".h5": writers.write_hdf5,
    ".hdf5": writers.write_hdf5,
    ".tif": writers.write_tiff,
    ".tiff": writers.write_tiff,
    ".mp4": writers.write_movie,
    ".csv": writers.write_table,
    ".json": write_json,
    ".txt": write_mot,
    "": writers.write_masks,
}


def suffix_of(path: PathLike) -> str:
    """Return the key of `WRITERS` that a path names; a folder has none."""
    is_folder = Path(path).is_dir() or str(path).endswith(("/", "\\"))
    return "" if is_folder else Path(path).suffix.lower()


def check_result_paths(paths: Sequence[PathLike], *inputs: PathLike | None) -> None:
    """Refuse, before any work, paths that a result could not be written to without loss."""
    for path in paths:
        if suffix_of(path) not in WRITERS:
            known = ", ".join(filter(None, WRITERS))
            raise InputError(
                f"{path}: unknown format; end the name in {known}, or in / for PNG masks"
            )
        (check_output if suffix_of(path) else check_whole_folder)(path, *inputs)
    check_separate(paths)


def record_of(result: Labelling) -> dict[str, Any]:
    """Return what a result's files say about its making."""
    record = {
        "format": "vidgraph-labels",
        "format_version": LABELS_FORMAT_VERSION,
        "version": __version__,
        "method": result.method,
        "n_segments": result.n_segments,
    }
    if not result.leaves.has_footage:
        return record
    footage = result.leaves.footage
    frames = _frames(footage)
    return record | {
        "frames": [frames.start, frames.stop, frames.step],
        "size": footage.size,
        **json.loads(footage.origin),
        "graph": json.loads(footage.options),
        **result.details.get("windows", {}),
    }


def _frames(footage: Footage) -> slice:
    numbers = footage.frame_numbers[[0, min(1, len(footage) - 1), -1]].tolist()
    return slice(numbers[0], numbers[2] + 1, numbers[1] - numbers[0] or 1)


def source_paths(footage: Footage) -> list[Path]:
    """Return where a result came from, and where the video of a stored one may lie.

    A file keeps only its video's name, so that is looked for beside it and in the current folder.
    """
    if footage.path is None or not is_graph_file(footage.path):
        return [footage.path] if footage.path else []
    name = Path(json.loads(footage.origin)["source"]).name
    return [footage.path, *(folder / name for folder in (footage.path.parent, Path()) if name)]


def find_video(result: Labelling) -> Video | None:
    """Open the first of `source_paths` that is the result's video, and not just of its name."""
    footage = result.leaves.footage
    wanted = json.loads(footage.origin).get("fingerprint")
    for path in source_paths(footage):
        with suppress(VidgraphError):
            if not is_graph_file(path):
                video = reopen_video(path, footage)
                if video.source.fingerprint == wanted if wanted else _has_its_colors(video, result):
                    return video
    return None


def _has_its_colors(video: Video, result: Labelling) -> bool:
    """Say whether the segments' stored mean values are this video's. Format 2 tells no more."""
    stored, rows = result.segment_table(), result.position_table(video)
    names = [name for name in rows if name.startswith("channels")]
    if not names or not set(names) <= set(stored):
        return False
    segment = result.ids.searchsorted(rows["segment"])
    measured = [np.bincount(segment, rows[name] * rows["area"]) for name in names]
    expected = [stored[name] * stored["volume"] for name in names]
    error = np.abs(np.subtract(measured, expected)).sum()
    return bool(error <= _COLOR_TOLERANCE * np.abs(expected).sum())


def reopen_video(path: PathLike, footage: Footage) -> Video:
    """Open a source as it was read for `footage`: the same frames, layout and size."""
    origin = json.loads(footage.origin)
    z = origin.get("z", "None")  # It was recorded as text.
    z = int(z) if z.isdecimal() else None if z == "None" else z
    whole = read_video(path, axes=origin.get("axes"), channels=origin.get("channels"), z=z)
    video = Video(whole.source, _frames(footage), footage.size)
    zoom = np.divide(footage.size, whole.size)
    # Scaled sides were rounded, each by up to half a pixel.
    if len(video) != len(footage) or np.ptp(zoom) > np.divide(0.5, whole.size).sum():
        raise InputError(f"{path}: its length or shape is not that of the result's source")
    return video


def write_result(result: Labelling, path: PathLike, video: VideoLike | None = None) -> None:
    """Write a result; the file appears whole or not at all.

    Parameters
    ----------
    result : Segmentation
    path : path
        ``.npz``, ``.h5`` or ``.tif`` for labels, no extension for a folder of PNG masks, ``.mp4``
        for an overlay, ``.csv`` for the segment table, ``.json`` for YouTube-VIS annotations,
        or ``.txt`` for MOTChallenge's boxes. A ``.h5`` file also keeps levels that nest, for
        `load_result`.
    video : Video, path or ndarray, optional
        The source, to lend an overlay its full-size frames. A result that holds no frames looks
        for its source by name, and is drawn on grey if that is gone.

    Examples
    --------
    >>> import tempfile, vidgraph as vg
    >>> result = vg.segment(vg.sample_clip(2, (24, 32)), n_segments=4)
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     vg.write_result(result, f"{folder}/labels.npz")
    ...     vg.read_labels(f"{folder}/labels.npz").shape
    (2, 24, 32)
    """
    footage = result.leaves.footage
    source = None if video is None else checked_source(video, result.shape)
    inputs = [
        *source_paths(footage),
        *result.inputs,
        None if source is None else source.source.path,
    ]
    check_result_paths([path], *inputs)
    if source is None and suffix_of(path) == ".mp4" and not isinstance(footage, Pixels):
        source = find_video(result)
    with atomic(path, *inputs) as scratch:
        WRITERS[suffix_of(path)](scratch, writers.Output(result, record_of(result), source))


def save_result(result: Labelling, path: PathLike, graph: bool) -> None:
    """See `Segmentation.save`."""
    if WRITERS.get(suffix_of(path)) is not writers.write_hdf5:
        raise InputError(f"{path}: the name must end in .h5; write_result has the other formats")
    inputs = source_paths(result.leaves.footage) if result.leaves.has_footage else []
    if graph and inputs and holds_result(inputs[0]):
        del inputs[0]  # A loaded result may be saved again in its own place.
    with atomic(path, *inputs, *result.inputs) as scratch:
        writers.write_hdf5(scratch, writers.Output(result, record_of(result), None), graph)
