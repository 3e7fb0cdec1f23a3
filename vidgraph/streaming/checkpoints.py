"""Finished windows on disk. Together they are the leaves of the whole video."""

import hashlib
import json
import shutil
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from vidgraph.algorithms.regions import Regions
from vidgraph.graph.footage import Footage
from vidgraph.graph.runs import pack, unpack
from vidgraph.results.leaves import Leaves
from vidgraph.support.files import PathLike, atomic, reading
from vidgraph.support.parallel import spread

_PARTS_OF_REGIONS = ("pairs", "nodes", "edges")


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


class Checkpoints:
    """The windows of one job, in the folder ``OUTPUT.parts``, which other jobs may share."""

    def __init__(self, output: PathLike, job: Any) -> None:
        """`job` is anything, in JSON's types, that tells this job from every other."""
        path = Path(output).absolute()
        self._folder = path.with_name(f"{path.name}.parts")
        key = hashlib.sha256(json.dumps(job, default=str).encode()).hexdigest()[:16]
        self._prefix = f"vidgraph-{key}-"

    def _path(self, i: int) -> Path:
        return self._folder / f"{self._prefix}{i:06d}.npz"

    def __contains__(self, i: int) -> bool:
        return self._path(i).exists()

    def write(self, i: int, window: Window, light: np.ndarray) -> None:
        """Store window `i`, and the `light` that it gave to the next window's first frame."""
        packed = spread(pack, window.runs)
        arrays: dict[str, Any] = {
            f"{name}_{part}": getattr(getattr(window, name), part)
            for name in ("merging", "summary")
            for part in _PARTS_OF_REGIONS
        }
        with atomic(self._path(i)) as scratch:
            np.savez(
                scratch,
                leaves=[window.first_leaf, window.first_leaf + len(window.summary)],
                runs=np.frombuffer(b"".join(packed), np.uint8),
                run_ends=np.cumsum([len(frame) for frame in packed]),
                light=light,
                last_frame=window.last_frame,
                n_sightings=window.n_sightings,
                **arrays,
            )

    def read(self, i: int, *names: str) -> list[np.ndarray]:
        """Return arrays of window `i`."""
        path = self._path(i)
        with reading(path, "a checkpoint (delete it to go on)"), np.load(path) as saved:
            return [saved[name] for name in names]

    def leaves(self, i: int) -> range:
        """Return the numbers of window `i`'s leaves."""
        return range(*self.read(i, "leaves")[0])

    def regions(self, i: int, name: str) -> Regions:
        """Return window `i`'s "merging" or "summary" table."""
        return Regions(*self.read(i, *(f"{name}_{part}" for part in _PARTS_OF_REGIONS)))

    def remove(self) -> None:
        """Delete this job's files, with any that a kill left half written, and no others."""
        for path in self._folder.glob(f"{self._prefix}*.npz"):
            path.unlink(missing_ok=True)
        for path in list(self._folder.glob(f".vidgraph-*/{self._prefix}*")):
            shutil.rmtree(path.parent, ignore_errors=True)
        with suppress(OSError):  # It is not empty.
            self._folder.rmdir()


class CheckpointLeaves(Leaves):
    """The leaves of finished windows, whose own frames begin at `starts`."""

    def __init__(self, checkpoints: Checkpoints, starts: list[int], footage: Footage) -> None:
        self._checkpoints, self._starts, self._footage = checkpoints, starts, footage
        self._count = checkpoints.leaves(len(starts) - 1).stop

    def __len__(self) -> int:
        return self._count

    @property
    def footage(self) -> Footage:
        return self._footage

    def runs(self, frames: Iterable[int]) -> Iterator[np.ndarray]:
        held, packed = None, []
        for t in frames:
            if (i := int(np.searchsorted(self._starts, t, side="right")) - 1) != held:
                data, ends = self._checkpoints.read(i, "runs", "run_ends")
                held, packed = i, np.split(data, ends[:-1])
            yield unpack(packed[t - self._starts[i]].tobytes())

    def sums(self) -> Iterator[Regions]:
        return (self._checkpoints.regions(i, "summary") for i in range(len(self._starts)))


def file_stamp(path: Path) -> str:
    """Return text that changes when a file, or a file in a folder, does."""
    files = (
        sorted(p for p in path.iterdir() if p.is_file() and p.name[0] != ".")
        if path.is_dir()
        else [path]
    )
    stats = [(file.name, file.stat().st_size, file.stat().st_mtime_ns) for file in files]
    return hashlib.sha256(json.dumps(stats).encode()).hexdigest()
