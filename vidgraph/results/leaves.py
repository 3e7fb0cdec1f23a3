"""Leaves: the smallest parts that a result labels, with their pixels and their sums.

Painting, tables and files read a result through its leaves alone. So they work alike on the
nodes of a graph, on a stored file, and on a video too long to have one graph.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from vidgraph.algorithms.grouping import sum_rows
from vidgraph.algorithms.regions import Regions, add_rows
from vidgraph.graph.core import VideoGraph
from vidgraph.graph.drawing import NodeMap
from vidgraph.graph.footage import Footage
from vidgraph.graph.runs import checked_runs, cross, moments, pack, relabel, unpack
from vidgraph.results import summaries
from vidgraph.support.parallel import stream


class Leaves(ABC):
    """Parts of a video, numbered from 0. They may span frames, and need hold no picture."""

    lasting = True  # Whether they can still be read after the call that made them.

    @abstractmethod
    def __len__(self) -> int:
        """Return the number of leaves."""

    @property
    @abstractmethod
    def footage(self) -> Footage:
        """The video that the leaves divide."""

    @abstractmethod
    def runs(self, frames: Iterable[int]) -> Iterator[np.ndarray]:
        """Yield each of `frames` as (leaf, length) rows; leaf -1 marks pixels that are left out."""

    @abstractmethod
    def sums(self) -> Iterator[Regions]:
        """Yield the table of `summaries`, in the blocks that `summaries.merge_blocks` takes."""

    def packed_runs(self) -> Iterator[bytes]:
        """Yield the runs of every frame, as `pack` compresses them."""
        return stream(pack, self.runs(range(len(self.footage))))

    @property
    def has_footage(self) -> bool:
        """Whether there is a video, which a hand-made graph lacks."""
        return True

    @property
    def volumes(self) -> np.ndarray:
        """(n_leaves,) sizes in voxels."""
        return np.concatenate([block.nodes["volume"].copy() for block in self.sums()])

    @cached_property
    def graph(self) -> VideoGraph:
        """The graph whose node i is leaf i."""
        numbers = np.arange(len(self))
        graph = summaries.region_graph(summaries.merge_blocks(self.sums(), numbers), numbers + 1)
        graph.own_drawing = self if self.lasting else None
        return graph


class GraphLeaves(Leaves):
    """The nodes of a graph."""

    def __init__(self, graph: VideoGraph) -> None:
        self.graph = graph

    def __len__(self) -> int:
        return self.graph.n_nodes

    @property
    def footage(self) -> Footage:
        return self.graph.footage

    @property
    def has_footage(self) -> bool:
        return self.graph.drawing is not None

    def runs(self, frames: Iterable[int]) -> Iterator[np.ndarray]:
        return (self.graph.drawing or NodeMap(self.graph.pixels)).runs(frames)

    def sums(self) -> Iterator[Regions]:
        yield summaries.node_sums(self.graph)


class DrawnLeaves(GraphLeaves):
    """The nodes of a graph with no pixels, and each frame's (node, length) runs beside it."""

    def __init__(self, graph: VideoGraph, footage: Footage, runs: Iterable[np.ndarray]) -> None:
        super().__init__(graph)
        self._footage = footage
        self._packed = [
            pack(checked_runs(frame, footage.size, -1, graph.n_nodes - 1)) for frame in runs
        ]

    @property
    def footage(self) -> Footage:
        return self._footage

    @property
    def has_footage(self) -> bool:
        return True

    def runs(self, frames: Iterable[int]) -> Iterator[np.ndarray]:
        return (unpack(self._packed[t]) for t in frames)


@dataclass(frozen=True, eq=False)
class Excerpt:
    """Some frames of a result without their graph, in a few kilobytes a frame.

    Attributes
    ----------
    ids : (n,) ndarray of int32
        The ids that are painted, rising from 0, which is always listed.
    regions : Regions
        Their sums, with frames counted from the excerpt's first.
    packed_runs : list of bytes
        Each frame's (row of `ids`, length) runs, compressed.
    """

    ids: np.ndarray
    regions: Regions
    packed_runs: list[bytes]

    @classmethod
    def measure(
        cls, graph: VideoGraph, labels: np.ndarray, frames: range, runs: Sequence[np.ndarray]
    ) -> "Excerpt":
        """Sum up `frames`, painted as `runs`. Colours and borders come from the nodes beneath."""
        ids = np.unique(np.concatenate([[0], *(frame[:, 0] for frame in runs)])).astype(np.int32)
        nodes, sums, packed = summaries.node_sums(graph), [], []
        for t, frame in zip(frames, runs, strict=True):
            rows = np.column_stack([ids.searchsorted(frame[:, 0]), frame[:, 1]]).astype(np.int32)
            packed.append(pack(rows))
            sums.append(_painted_sums(graph, nodes.nodes, t, rows))
        row, pieces = map(np.concatenate, zip(*sums, strict=True))
        pieces["first_frame"] -= frames.start
        pieces["last_frame"] -= frames.start
        # An edge counts in the frame of its later end, so adjoining excerpts count each once.
        later = graph.frame[nodes.pairs].max(axis=1)
        counted = (later >= frames.start) & (later < frames.stop)
        node_row = np.where(np.isin(labels, ids), ids.searchsorted(labels), -1)
        pairs, totals = node_row[nodes.pairs[counted]], add_rows(row, pieces, len(ids))
        painted = (pairs >= 0).all(axis=1)
        regions = Regions(pairs[painted], totals, nodes.edges[counted][painted])
        return cls(ids, regions.merged(np.arange(len(ids))), packed)


def _painted_sums(
    graph: VideoGraph, nodes: np.ndarray, t: int, runs: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the values in frame `t`'s runs, and a row of sums for each."""
    node, value, length = cross(graph.pixels.node_runs(t), runs)
    present, row = np.unique(value, return_inverse=True)
    sums = np.zeros(len(present), nodes.dtype)
    area, sums["y"], sums["x"] = sum_rows(row, moments(length, graph.shape[2]), len(present)).T
    sums["volume"] = area
    sums["first_frame"] = sums["last_frame"] = t
    sums["first_source_frame"] = sums["last_source_frame"] = graph.pixels.frame_numbers[t]
    # Each stretch of pixels takes its share of the sums of the node that it lies in.
    share = np.where(node >= 0, length / nodes["volume"][node], 0)
    for name in set(summaries.weighted_columns(nodes)) - {"y", "x"}:
        sums[name] = sum_rows(row, (nodes[name][node].T * share).T, len(present))
    return present, sums


class JoinedLeaves(Leaves):
    """Excerpts that follow one another through a video. A leaf is one id in one excerpt.

    Attributes
    ----------
    ids : (n_leaves,) ndarray of int32
        The labels that paint the excerpts as they were.
    """

    def __init__(self, footage: Footage, excerpts: Iterable[Excerpt]) -> None:
        self._footage, self._excerpts = footage, list(excerpts)
        self.ids = np.concatenate([excerpt.ids for excerpt in self._excerpts])
        self._first_leaves = np.cumsum([0, *(len(each.ids) for each in self._excerpts)])
        self._first_frames = np.cumsum([0, *(len(each.packed_runs) for each in self._excerpts)])

    def __len__(self) -> int:
        return len(self.ids)

    @property
    def footage(self) -> Footage:
        return self._footage

    def runs(self, frames: Iterable[int]) -> Iterator[np.ndarray]:
        for t in frames:
            i = int(self._first_frames.searchsorted(t, side="right")) - 1
            rows = unpack(self._excerpts[i].packed_runs[t - self._first_frames[i]])
            yield relabel(rows, np.arange(*self._first_leaves[i : i + 2]))

    def sums(self) -> Iterator[Regions]:
        whole = Regions.stacked([excerpt.regions for excerpt in self._excerpts])
        for name in ("first_frame", "last_frame"):
            whole.nodes[name] += self._first_frames[:-1].repeat(np.diff(self._first_leaves))
        yield whole
