"""HDF5 in which damage is noticed.

HDF5 checksums its own structures only in the layout of version 1.10, its data only when asked,
and text of variable length never. So every array here has a checksum, and text has a fixed length.
"""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from vidgraph.support import limits
from vidgraph.support.files import NativeOutput

_CHUNK_BYTES = 2**16  # The last chunk of an array is stored whole, so they are small.
_FEWEST_ROWS = 64


@contextmanager
def new_hdf5(path: Path) -> Iterator[h5py.File]:
    """Create an HDF5 file on which a full disk raises OSError."""
    with NativeOutput(path) as raw, h5py.File(raw, "w", libver=("v110", "v110")) as file:
        yield file


def write_array(
    group: h5py.Group, key: str, array: np.ndarray, compress: bool = False, grows: bool = False
) -> h5py.Dataset:
    """Store an array in chunks of whole rows; one that `grows` takes more by `append_rows`."""
    row_bytes = array.itemsize * math.prod(array.shape[1:])
    if not row_bytes or not (len(array) or grows):
        return group.create_dataset(key, data=array)
    rows = max(_CHUNK_BYTES // row_bytes, 1)
    return group.create_dataset(
        key,
        data=array,
        chunks=(min(rows, max(len(array), _FEWEST_ROWS if grows else 1)), *array.shape[1:]),
        maxshape=(None if grows else len(array), *array.shape[1:]),
        fletcher32=True,
        **({"compression": 1, "shuffle": True} if compress else {}),
    )


def append_rows(group: h5py.Group, key: str, rows: np.ndarray, compress: bool = True) -> None:
    """Add rows to an array, which the first call makes."""
    if key not in group:
        write_array(group, key, rows, compress, grows=True)
    elif len(rows):
        group[key].resize(len(group[key]) + len(rows), axis=0)
        group[key][-len(rows) :] = rows


def read_array(stored: h5py.Dataset) -> np.ndarray:
    """Read a whole array, unless its stated size is past the limit."""
    limits.check_dense(stored.nbytes, "the file may be damaged")
    return stored[()]


def write_notes(entry: h5py.HLObject, **notes: Any) -> None:
    """Set attributes: text, numbers, or short sequences of numbers."""
    for name, value in notes.items():
        entry.attrs[name] = np.bytes_(value.encode()) if isinstance(value, str) else value


def read_note(entry: h5py.HLObject, name: str) -> Any:
    """Return an attribute as a Python value."""
    value = entry.attrs[name]
    if isinstance(value, bytes):
        return value.decode()
    return tuple(value.tolist()) if np.ndim(value) else np.asarray(value).item()
