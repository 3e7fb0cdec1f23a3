"""Leaves in an HDF5 file, written and read a little at a time."""

import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

import h5py
import numpy as np

from vidgraph.algorithms.regions import Regions
from vidgraph.graph.footage import Footage
from vidgraph.graph.hdf5 import append_rows, read_note, write_notes
from vidgraph.graph.runs import checked_runs
from vidgraph.graph.storage import read_footage, read_runs, write_footage, write_runs
from vidgraph.results.leaves import Leaves
from vidgraph.support.errors import InputError
from vidgraph.support.files import reading

_BLOCKS_OF = 2**17  # leaves


def write_leaves(group: h5py.Group, leaves: Leaves) -> None:
    """Store leaves in an open group."""
    write_footage(group.create_group("footage"), leaves.footage)
    checksum = write_runs(group, leaves.packed_runs())
    for block in leaves.sums():
        append_rows(group, "nodes", block.nodes, compress=False)
        append_rows(group, "pairs", block.pairs.astype(np.int32, copy=False))
        single = [(name, np.float32) for name in block.edges.dtype.names or ()]
        append_rows(group, "edges", block.edges.astype(single), compress=False)
        checksum = zlib.crc32(block.nodes.tobytes(), checksum)
    write_notes(group, checksum=checksum)


class StoredLeaves(Leaves):
    """Leaves that stay on disk. The file is open only while it is read, so it may be replaced."""

    def __init__(self, group: h5py.Group) -> None:
        self._footage = read_footage(group["footage"], Footage)
        self._path, self._key = Path(group.file.filename).absolute(), group.name
        self._count, self._checksum = len(group["nodes"]), read_note(group, "checksum")

    def __len__(self) -> int:
        return self._count

    @property
    def footage(self) -> Footage:
        return self._footage

    @contextmanager
    def _opened(self) -> Iterator[h5py.Group]:
        with reading(self._path, "a vidgraph result"), h5py.File(self._path) as file:
            if self._key not in file or read_note(file[self._key], "checksum") != self._checksum:
                raise InputError(f"{self._path}: it was replaced since it was loaded")
            yield file[self._key]

    def runs(self, frames: Iterable[int]) -> Iterator[np.ndarray]:
        with self._opened() as group:
            for frame in read_runs(group, frames):
                yield checked_runs(frame, self._footage.size, -1, self._count - 1)

    def sums(self) -> Iterator[Regions]:
        with self._opened() as group:
            n_blocks = -(-self._count // _BLOCKS_OF)

            def part(key: str, i: int) -> np.ndarray:
                n_rows = len(group[key])
                return group[key][n_rows * i // n_blocks : n_rows * (i + 1) // n_blocks]

            for i in range(n_blocks):
                edges = part("edges", i)
                double = [(name, np.float64) for name in edges.dtype.names or ()]
                yield Regions(part("pairs", i), part("nodes", i), edges.astype(double))
