"""The data of a result, and the one path by which it is painted and measured."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from vidgraph.algorithms.edges import components
from vidgraph.algorithms.grouping import renumber
from vidgraph.algorithms.merge_tree import MergeTree
from vidgraph.algorithms.regions import Regions
from vidgraph.graph.core import VideoGraph
from vidgraph.graph.drawing import Regrouped
from vidgraph.graph.runs import checked_runs, decode, relabel
from vidgraph.results import positions, summaries
from vidgraph.results.leaves import Excerpt, GraphLeaves, JoinedLeaves, Leaves
from vidgraph.support import limits
from vidgraph.support.checks import check_count
from vidgraph.support.errors import InputError
from vidgraph.support.jit import read_only
from vidgraph.video.clip import VideoLike

LARGEST_ID = 2**31 - 1


class Labelling:
    """What a `Segmentation` holds. Pictures, tables and writers are written against this."""

    def __init__(
        self,
        graph: VideoGraph | Leaves,
        labels: ArrayLike,
        *,
        background: int | None = None,
        details: Mapping[str, Any] | None = None,
        tree: MergeTree | None = None,
        recut: Any = None,
        runs: Sequence[ArrayLike] | None = None,
    ) -> None:
        self.leaves = graph if isinstance(graph, Leaves) else GraphLeaves(graph)
        self.labels = read_only(_checked_labels(labels, len(self.leaves), background))
        self.background = None if background is None else 0
        n_leaves = len(self.labels)
        if tree is not None and not (isinstance(tree, MergeTree) and tree.n_leaves == n_leaves):
            raise InputError(f"tree must be a MergeTree with {n_leaves} leaves")
        if not (recut is None or callable(recut) or hasattr(recut, "n_segments")):
            raise InputError(f"recut is a function of a count, or a segmenter, got {recut!r}")
        self.details, self.tree, self.recut = dict(details or {}), tree, recut
        self.method = ""
        self.inputs: list[Path] = []  # Files beside the video, which no output may replace.
        self.refined_runs = None
        if runs is not None:
            if background != 0 or len(runs) != self.shape[0]:
                raise InputError(f"runs need background=0, and {self.shape[0]} frames")
            self.refined_runs = [checked_runs(each, self.shape[1:], 0, LARGEST_ID) for each in runs]

    @property
    def graph(self) -> VideoGraph:
        """The graph that was labelled; for a stored or a long result, that of its fine regions."""
        return self.leaves.graph

    @property
    def shape(self) -> tuple[int, ...]:
        """(T, H, W) of the video."""
        return (len(self.leaves.footage), *self.leaves.footage.size)

    @cached_property
    def painted(self) -> tuple[Leaves, np.ndarray]:
        """The leaves whose pixels the result shows, and the id of each."""
        if self.refined_runs is None:
            return self.leaves, self.labels
        leaves = JoinedLeaves(self.leaves.footage, [self.excerpt()])
        return leaves, leaves.ids

    @cached_property
    def ids(self) -> np.ndarray:
        """The segment ids, in rising order."""
        labels = self.painted[1]
        return read_only(np.unique(labels[labels > 0]))

    @property
    def n_segments(self) -> int:
        """The number of segments."""
        return len(self.ids)

    @property
    def n_pieces(self) -> int:
        """The number of connected pieces that the segments form in the graph."""
        u, v = self.graph.edges.T
        inside = self.graph.edges[self.labels[u] == self.labels[v]]
        return len(np.unique(components(self.graph.n_nodes, inside)[self.labels > 0]))

    def runs(self, frames: Iterable[int] | None = None) -> Iterator[np.ndarray]:
        """Yield frames as (id, length) rows in raster order. All painting starts from these.

        Parameters
        ----------
        frames : iterable of int, optional
            By default, all of them.

        Examples
        --------
        >>> import vidgraph as vg
        >>> result = vg.segment(np.zeros((2, 4, 6), np.uint8), n_segments=1)
        >>> next(result.runs()).tolist()
        [[1, 24]]
        """
        n_frames = self.shape[0]
        chosen = range(n_frames) if frames is None else list(frames)
        for t in () if frames is None else chosen:
            check_count("frame", t, 0, n_frames - 1)
        if self.refined_runs is not None:
            return map(self.refined_runs.__getitem__, chosen)
        table = np.append(self.labels, np.int32(0))  # Leaf -1 takes the last entry.
        return (relabel(frame, table) for frame in self.leaves.runs(chosen))

    def frames(self, frames: Iterable[int] | None = None) -> Iterator[np.ndarray]:
        """Yield `volume` a frame at a time: all of it, or only `frames`.

        Examples
        --------
        >>> import vidgraph as vg
        >>> result = vg.segment(vg.sample_clip(3, (24, 32)), n_segments=4)
        >>> [frame.shape for frame in result.frames([0, 2])]
        [(24, 32), (24, 32)]
        """
        return (decode(frame, self.shape[1:]) for frame in self.runs(frames))

    def volume(self) -> np.ndarray:
        """Return the (T, H, W) segment ids, at the video's size; 0 means no segment.

        Examples
        --------
        >>> import vidgraph as vg
        >>> vg.segment(vg.sample_clip(3, (24, 32)), n_segments=4).volume().shape
        (3, 24, 32)
        """
        limits.check_dense(4 * math.prod(self.shape), "use frames(), for one frame at a time")
        return np.fromiter(self.frames(), np.dtype((np.int32, self.shape[1:])), self.shape[0])

    def excerpt(self, frames: range | None = None) -> Excerpt:
        """Return consecutive frames without the graph, to be put together by `JoinedLeaves`.

        Examples
        --------
        >>> import vidgraph as vg
        >>> result = vg.segment(vg.sample_clip(3, (24, 32)), n_segments=1)
        >>> result.excerpt(range(1, 3)).ids.tolist()
        [0, 1]
        """
        frames = range(self.shape[0]) if frames is None else frames
        return Excerpt.measure(self.graph, self.labels, frames, list(self.runs(frames)))

    @property
    def _regions(self) -> Regions:
        """The segments' sums. A graph is read afresh, since it may have gained attributes."""
        if not isinstance(self.leaves, GraphLeaves):
            return self._stored_regions
        if self.refined_runs is None:
            return self._summed(self.leaves, self.labels)
        leaves = JoinedLeaves(self.leaves.footage, [self.excerpt()])
        return self._summed(leaves, leaves.ids)

    @cached_property
    def _stored_regions(self) -> Regions:
        return self._summed(*self.painted)

    def _summed(self, leaves: Leaves, labels: np.ndarray) -> Regions:
        return summaries.merge_blocks(leaves.sums(), self._rows(labels))

    def segment_table(self) -> dict[str, np.ndarray]:
        """Return one row per segment, as columns for ``pandas.DataFrame``.

        ``segment``, ``first_frame``, ``last_frame``, their ``source_frame`` numbers, ``volume``
        in voxels, and the mean colour ``lab_0`` to ``lab_2`` and raw ``channels_0`` onward.
        Each node attribute of your own is averaged too, by area.

        Examples
        --------
        >>> import vidgraph as vg
        >>> result = vg.segment(vg.sample_clip(3, (24, 32)), n_segments=4)
        >>> int(result.segment_table()["volume"].sum()) == 3 * 24 * 32
        True
        """
        return summaries.segment_table(self._regions, self.ids)

    def position_table(self, video: VideoLike | None = None) -> dict[str, np.ndarray]:
        """Return a row per segment and frame, as columns for ``pandas.DataFrame``.

        ``segment``, ``frame``, ``source_frame``, ``time``, ``area``, the centroid ``y`` and ``x``,
        and the box ``[y_start:y_stop, x_start:x_stop]``, all in pixels. Where the source states a
        pixel size, say in micrometres, there are also ``y_um``, ``x_um`` and ``area_um2``.
        ``time`` is in seconds, and NaN where the source states no interval.

        A result that holds its graph adds the mean raw values ``channels_0`` onward, the mean of
        each node attribute of your own, and the ``original_id`` that covers most of the row.

        Parameters
        ----------
        video : Video, path or ndarray, optional
            Measure ``channels_0`` onward on these frames: the source of a long result, which
            holds no pixels, or another channel of the same scene.

        Examples
        --------
        >>> import vidgraph as vg
        >>> result = vg.segment(np.zeros((2, 4, 6), np.uint8), n_segments=1)
        >>> result.position_table()["x"].tolist()
        [2.5, 2.5]
        """
        if self.leaves.has_footage:
            source = None if video is None else positions.checked_source(video, self.shape)
            return positions.painted_positions(self.leaves, self.runs(), source)
        if video is not None:
            raise InputError("a result on a hand-made graph has no pixels to measure in a video")
        return positions.node_positions(self.graph, self.labels)

    def region_graph(self) -> VideoGraph:
        """Return the graph whose node i is segment ``ids[i]``, joined to those that it touches.

        It has the attributes of the graph, averaged or added up, and the way back to the pixels.
        So any method can segment it, and that result paints, saves, and moves back by `on`.

        Examples
        --------
        >>> import vidgraph as vg
        >>> chain = vg.VideoGraph.from_edges([(0, 1), (1, 2), (2, 3)])
        >>> vg.Segmentation(chain, [1, 1, 2, 3]).region_graph().edges.tolist()
        [[0, 1], [1, 2]]
        """
        coarse = summaries.region_graph(self._regions, self.ids)
        # Finer outlines may paint an id that has no node, or leave a node's id unpainted.
        nodes_tell_all = np.array_equal(np.unique(self.labels[self.labels > 0]), self.ids)
        if isinstance(self.leaves, GraphLeaves) and nodes_tell_all:
            summaries.inherit(coarse, self.graph, self._rows(self.labels))
        leaves, labels = self.painted
        if type(leaves) is not GraphLeaves and leaves.lasting:  # No parent knows these pixels.
            coarse.own_drawing = Regrouped(leaves, self._rows(labels))
        return coarse

    def _rows(self, labels: np.ndarray) -> np.ndarray:
        """Return the place of each label in `ids`, or -1 for the background."""
        return np.where(labels > 0, self.ids.searchsorted(labels), -1)


def _checked_labels(labels: ArrayLike, n_nodes: int, background: int | None) -> np.ndarray:
    ids = np.asarray(labels)
    if ids.shape != (n_nodes,):
        raise InputError(f"labels need one id for each of {n_nodes} nodes, got {ids.shape}")
    if ids.dtype.kind == "f" and np.isnan(ids).any():
        raise InputError(f"the label of node {np.isnan(ids).argmax()} is NaN")
    if background is None:
        return renumber(ids) + 1
    check_count("background", background, -(2**63))
    if ids.dtype.kind not in "biuf":
        raise InputError(f"with a background, labels must be whole numbers, got {ids.dtype}")
    shown = ids != background
    values = ids[shown].astype(np.float64)
    if len(wrong := values[(values < 1) | (values > LARGEST_ID) | (values != values.round())]):
        raise InputError(
            f"beside the background, ids are whole numbers from 1 to {LARGEST_ID}, since 0 means "
            f"no segment; got {wrong[0]:g}. If yours count from 0, add 1 to them all"
        )
    return np.where(shown, ids, 0).astype(np.int32)
