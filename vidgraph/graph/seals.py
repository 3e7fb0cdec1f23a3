"""Noticing that a result file was edited, or has lost a part.

Other programs read its painted ``labels``, while we read its leaves, levels and region graph.
Each is valid by itself after an edit of another, so the file also keeps what ties them together.
"""

import json
import zlib
from contextlib import suppress

import h5py
import numpy as np

from vidgraph.graph.hdf5 import read_array, read_note, write_array, write_notes
from vidgraph.support.errors import InputError

EDITED = (
    "its labels were changed after it was written, so its levels and tables no longer describe "
    "them; read_labels reads them as they are"
)
_FIRST_SEALED_FORMAT = 3


def seal(file: h5py.File) -> None:
    """Store the list of a finished file's parts, and a checksum of its labels."""
    listing = json.dumps(_contents(file)).encode()
    write_array(file["result"], "contents", np.frombuffer(listing, np.uint8))
    if "labels" in file:
        write_notes(file["result"], labels_checksum=_labels_checksum(file))


def check_contents(file: h5py.File) -> None:
    """Refuse a file that has lost a part: without its tree, say, it would pass for one level."""
    if file.attrs["format_version"] >= _FIRST_SEALED_FORMAT:
        written = json.loads(read_array(file["result/contents"]).tobytes())
        if lost := set(written).difference(_contents(file)):
            raise InputError(f"it has lost {min(lost)}")


def labels_are_sealed(file: h5py.File) -> bool:
    """Say whether the checksum vouches for the labels. If it does not, they must be compared.

    Earlier formats have no checksum, and a file that was compressed anew has another.
    """
    with suppress(KeyError, OSError, RuntimeError):
        return read_note(file["result"], "labels_checksum") == _labels_checksum(file)
    return False


def labels_have_volumes(file: h5py.File, ids: np.ndarray, volumes: np.ndarray) -> bool:
    """Say whether the painted labels hold just the rising `ids`, with these counts of voxels."""
    left = volumes.astype(np.float64)
    for frame in file["labels"]:
        present, counts = np.unique(frame[frame != 0], return_counts=True)
        if not np.isin(present, ids).all():
            return False
        left[ids.searchsorted(present)] -= counts
    return not left.round().any()


def _contents(file: h5py.File) -> list[str]:
    paths: list[str] = []
    file.visit(paths.append)
    return paths


def _labels_checksum(file: h5py.File) -> int:
    """Sum up the leaves' labels and the painted ones, which are not even decompressed."""
    stored, checksum = file["labels"], zlib.crc32(read_array(file["result/labels"]).tobytes())
    for t in range(len(stored)):
        checksum = zlib.crc32(stored.id.read_direct_chunk((t, 0, 0))[1], checksum)
    return checksum
