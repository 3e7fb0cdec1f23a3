"""Finished windows on disk. Together they are the leaves of the whole video."""

import shutil
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import filelock
import numpy as np

from vidgraph.algorithms.regions import Regions
from vidgraph.graph.footage import Footage
from vidgraph.graph.runs import pack, unpack
from vidgraph.results.leaves import Leaves
from vidgraph.support.digests import value_digest
from vidgraph.support.errors import InputError
from vidgraph.support.files import PathLike, atomic, reading
from vidgraph.support.parallel import spread

Arrays = Mapping[str, np.ndarray]

_PARTS_OF_REGIONS = ("pairs", "nodes", "edges")


def region_arrays(name: str, regions: Regions) -> dict[str, np.ndarray]:
    """Return a table as the arrays from which `stored_regions` makes it again."""
    return {f"{name}_{part}": getattr(regions, part) for part in _PARTS_OF_REGIONS}


def stored_regions(arrays: Arrays, name: str) -> Regions:
    """Undo `region_arrays`."""
    return Regions(*(arrays[f"{name}_{part}"] for part in _PARTS_OF_REGIONS))


def run_arrays(packed: list[bytes]) -> dict[str, np.ndarray]:
    """Return frames of packed runs as the arrays from which `stored_runs` makes them again."""
    ends = np.cumsum([len(frame) for frame in packed])
    return {"runs": np.frombuffer(b"".join(packed), np.uint8), "run_ends": ends}


def stored_runs(arrays: Arrays) -> list[bytes]:
    """Undo `run_arrays`."""
    return [frame.tobytes() for frame in np.split(arrays["runs"], arrays["run_ends"][:-1])]


@dataclass(frozen=True, eq=False)
class Window:
    """What is kept of one window. Leaves are numbered through the whole video.

    Attributes
    ----------
    first_leaf : int
    merging, summary : Regions
        What the merging reads, and the sums of `results.summaries`. Their nodes are this window's
        leaves. Their pairs also reach back across the seam, to the leaves of the window before.
    runs : list of (n_runs, 2) ndarray of int32
        Its own frames, as (leaf, length) rows.
    last_frame : (h, w) ndarray of int32
        The leaves of its last own frame, at the working size, counted from `first_leaf`.
    n_sightings : int
        The (segment, frame) pairs that it would have as a clip by itself.
    """

    first_leaf: int
    merging: Regions
    summary: Regions
    runs: list[np.ndarray]
    last_frame: np.ndarray
    n_sightings: int

    def arrays(self) -> Arrays:
        """Return what its checkpoint holds."""
        return {
            "leaves": np.array([self.first_leaf, self.first_leaf + len(self.summary)]),
            "last_frame": self.last_frame,
            "n_sightings": np.array(self.n_sightings),
            **run_arrays(spread(pack, self.runs)),
            **region_arrays("merging", self.merging),
            **region_arrays("summary", self.summary),
        }


class Checkpoints:
    """The windows of one job, in the folder ``OUTPUT.parts``, which other jobs may share.

    Use it in a ``with`` block, which keeps a second run of the same job away from these files.
    """

    def __init__(self, output: PathLike, job: Any) -> None:
        """`job` is anything whose value tells this job from every other."""
        path = Path(output).absolute()
        self._output, self._folder = output, path.with_name(f"{path.name}.parts")
        self._prefix = f"vidgraph-{value_digest(job)[:16]}-"
        # The system frees this lock when its process ends, so a killed run blocks no other.
        self._lock = filelock.FileLock(self._folder / f"{self._prefix}lock", blocking=False)

    def __enter__(self) -> "Checkpoints":
        try:
            self._lock.acquire()
        except filelock.Timeout:
            raise InputError(
                f"{self._output}: the same job is at work on it in another run; wait for that"
            ) from None
        return self

    def __exit__(self, *raised: Any) -> None:
        self._lock.release()
        with suppress(OSError):  # The folder stays while it holds any job's windows.
            Path(self._lock.lock_file).unlink(missing_ok=True)
            self._folder.rmdir()

    def _path(self, i: int) -> Path:
        return self._folder / f"{self._prefix}{i:06d}.npz"

    def count(self, most: int) -> int:
        """Return how many windows are done, up to `most`."""
        return next((i for i in range(most) if not self._path(i).exists()), most)

    def __setitem__(self, i: int, arrays: Mapping[str, Any]) -> None:
        with atomic(self._path(i)) as scratch:
            np.savez(scratch, **arrays)

    def __getitem__(self, i: int) -> Arrays:
        with self._opened(i) as saved:
            return dict(saved)

    def read(self, i: int, *names: str) -> list[np.ndarray]:
        """Return some arrays of window `i`."""
        with self._opened(i) as saved:
            return [saved[name] for name in names]

    @contextmanager
    def _opened(self, i: int) -> Iterator[Arrays]:
        path = self._path(i)
        with reading(path, "a checkpoint (delete it to go on)"), np.load(path) as saved:
            yield saved

    def leaves(self, i: int) -> range:
        """Return the numbers of window `i`'s leaves."""
        return range(*self.read(i, "leaves")[0])

    def regions(self, i: int, name: str) -> Regions:
        """Return window `i`'s "merging" or "summary" table."""
        with self._opened(i) as saved:
            return stored_regions(saved, name)

    def remove(self) -> None:
        """Delete this job's files, with any that a kill left half written, and no others."""
        for path in self._folder.glob(f"{self._prefix}*.npz"):
            path.unlink(missing_ok=True)
        for path in list(self._folder.glob(f".vidgraph-*/{self._prefix}*")):
            shutil.rmtree(path.parent, ignore_errors=True)


class CheckpointLeaves(Leaves):
    """The leaves of finished windows, whose own frames begin at `starts`."""

    lasting = False

    def __init__(self, checkpoints: Checkpoints, starts: list[int], footage: Footage) -> None:
        self._checkpoints, self._starts, self._footage = checkpoints, starts, footage
        self._count = checkpoints.leaves(len(starts) - 1).stop

    def __len__(self) -> int:
        return self._count

    @property
    def footage(self) -> Footage:
        return self._footage

    def runs(self, frames: Iterable[int]) -> Iterator[np.ndarray]:
        return map(unpack, self._packed(frames))

    def packed_runs(self) -> Iterator[bytes]:
        return self._packed(range(len(self._footage)))

    def _packed(self, frames: Iterable[int]) -> Iterator[bytes]:
        held, packed = None, []
        for t in frames:
            if (i := int(np.searchsorted(self._starts, t, side="right")) - 1) != held:
                data, ends = self._checkpoints.read(i, "runs", "run_ends")
                held, packed = i, np.split(data, ends[:-1])
            yield packed[t - self._starts[i]].tobytes()

    def sums(self) -> Iterator[Regions]:
        return (self._checkpoints.regions(i, "summary") for i in range(len(self._starts)))
