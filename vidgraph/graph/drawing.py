"""The way from a graph's nodes back to the video's pixels."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from vidgraph.graph.footage import Footage
from vidgraph.graph.pixels import Pixels
from vidgraph.graph.runs import relabel, unpack


class Drawing(Protocol):
    """Which node each pixel of a video lies in."""

    @property
    def footage(self) -> Footage:
        """The video."""

    def runs(self, frames: Iterable[int]) -> Iterator[np.ndarray]:
        """Yield each of `frames` as (node, length) rows; node -1 marks pixels that are left out."""


@dataclass(frozen=True, eq=False)
class NodeMap:
    """The drawing of a graph that owns its pixels."""

    footage: Pixels

    def runs(self, frames: Iterable[int]) -> Iterator[np.ndarray]:
        """See `Drawing.runs`."""
        return map(self.footage.node_runs, frames)


@dataclass(frozen=True, eq=False)
class Regrouped:
    """Another drawing, in which node i becomes ``new_id[i]``, or is left out if that is -1."""

    source: Drawing
    new_id: np.ndarray

    @property
    def footage(self) -> Footage:
        """The video."""
        return self.source.footage

    def runs(self, frames: Iterable[int]) -> Iterator[np.ndarray]:
        """See `Drawing.runs`."""
        table = np.append(self.new_id, -1)  # Node -1 takes the last entry.
        return (relabel(frame, table) for frame in self.source.runs(frames))


@dataclass(frozen=True, eq=False)
class PackedDrawing:
    """A drawing that was read from a file, with each frame's runs compressed."""

    footage: Footage
    packed: list[bytes]

    def runs(self, frames: Iterable[int]) -> Iterator[np.ndarray]:
        """See `Drawing.runs`."""
        return (unpack(self.packed[t]) for t in frames)
