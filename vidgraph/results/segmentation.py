"""`Segmentation`: what every method returns."""

from __future__ import annotations

import dataclasses
import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from vidgraph.algorithms.edges import components
from vidgraph.algorithms.grouping import renumber
from vidgraph.algorithms.merge_tree import MergeTree
from vidgraph.algorithms.regions import Regions
from vidgraph.graph.core import VideoGraph
from vidgraph.graph.runs import checked_runs, decode, relabel
from vidgraph.graph.tables import html_summary
from vidgraph.results import summaries
from vidgraph.results.leaves import Excerpt, GraphLeaves, JoinedLeaves, Leaves
from vidgraph.support import limits
from vidgraph.support.checks import check_count, check_number
from vidgraph.support.errors import InputError
from vidgraph.support.jit import read_only

LARGEST_ID = 2**31 - 1


class Segmentation:
    """A segment id for each node of a graph.

    A result is data, so it pickles and saves. A subclass keeps its own data in `details`, and
    then needs no code to be saved or loaded.

    Parameters
    ----------
    graph : VideoGraph or Leaves
        A stored or a long result has only `Leaves`: fine regions, without their pictures.
    labels : (n_nodes,) array_like
        Any ids. Without `background` they are renumbered from 1, in order of first appearance.
    background : int, optional
        The id that means no segment. It becomes 0, and the others, all positive, are kept.
    details : mapping, optional
        What the method learnt, to inspect and plot.
    tree : MergeTree, optional
        A hierarchy over the nodes, for `cut` and `linkage`.
    recut : segmenter or callable, optional
        For levels that do not nest. A segmenter (a dataclass with ``n_segments``) is run again
        with another count. A callable returns the `Segmentation` nearest to the count given.
    runs : sequence of (n_runs, 2) arrays of int, optional
        Outlines finer than the nodes: each frame at the video's size, as (id, length) rows in
        raster order. Pictures, tables and files then show these. They need a `background`.

    Attributes
    ----------
    labels : (n_nodes,) ndarray of int32
    background : int or None
        0 if the ids are the caller's own.
    details : dict
    tree : MergeTree or None
    method : str
        The method and its parameters, as `segment` ran it.

    Examples
    --------
    >>> chain = VideoGraph.from_edges([(0, 1), (1, 2)])
    >>> Segmentation(chain, [7, 0, 7]).labels.tolist()
    [1, 2, 1]
    >>> Segmentation(chain, [7, 0, 7], background=0).labels.tolist()
    [7, 0, 7]
    """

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
        self.refined_runs = None
        if runs is not None:
            if background != 0 or len(runs) != self.shape[0]:
                raise InputError(f"runs need background=0, and {self.shape[0]} frames")
            self.refined_runs = [checked_runs(each, self.shape[1:], 0, LARGEST_ID) for each in runs]

    @classmethod
    def from_partition(cls, graph: VideoGraph, partition: Any) -> Segmentation:
        """Adopt an igraph clustering, networkx's sets of nodes, or a node-to-id mapping.

        Parameters
        ----------
        graph : VideoGraph
        partition : clustering, iterable of sets, or mapping
            It holds each node once.

        Examples
        --------
        >>> chain = VideoGraph.from_edges([(0, 1), (1, 2)])
        >>> Segmentation.from_partition(chain, [{0, 2}, {1}]).labels.tolist()
        [1, 2, 1]
        """
        if hasattr(partition, "as_clustering"):
            partition = partition.as_clustering()
        if isinstance(partition, Mapping):
            nodes, ids = list(partition), list(partition.values())
        else:
            groups = list(partition)
            if not all(hasattr(group, "__iter__") for group in groups):
                return cls(graph, groups)
            groups = [list(group) for group in groups]
            nodes = [node for group in groups for node in group]
            ids = [i for i, group in enumerate(groups) for _ in group]
        nodes = list(map(int, nodes))  # GraphML turns node numbers into text.
        if not np.array_equal(np.sort(nodes), np.arange(graph.n_nodes)):
            raise InputError(f"a partition must hold each node from 0 to {graph.n_nodes - 1} once")
        return cls(graph, np.array(ids)[np.argsort(nodes)])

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

    @property
    def ids(self) -> np.ndarray:
        """The segment ids, in rising order."""
        labels = self.painted[1]
        return np.unique(labels[labels > 0])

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

    @property
    def nested(self) -> bool:
        """Whether the levels that `cut` gives nest."""
        return self.tree is not None

    @property
    def can_cut(self) -> bool:
        """Whether `cut` can give other levels."""
        return self.nested or self.recut is not None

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

    def cut(self, n_segments: int | None = None, *, height: float | None = None) -> Segmentation:
        """Return another level, reusing the graph and its features.

        Parameters
        ----------
        n_segments : int
            A merge tree gives exactly this many, but never fewer than the graph has components.
            Other methods give the nearest count that they find.
        height : float
            Instead, make every merge up to this height of a merge tree.

        Examples
        --------
        >>> import vidgraph as vg
        >>> chain = VideoGraph.from_edges([(0, 1), (1, 2)], distance=[0.1, 0.9])
        >>> vg.segment(chain, n_segments=1).cut(2).labels.tolist()
        [1, 1, 2]
        """
        if (n_segments is None) == (height is None):
            raise InputError("cut takes either n_segments or height")
        if n_segments is None:
            check_number("height", height)
            n_segments = self._tree().count_at(height or 0.0)
        check_count("n_segments", n_segments)
        if self.tree is not None:
            labels = self.tree.cut(n_segments)
            level = Segmentation(self.leaves, labels, details=self.details, tree=self.tree)
        elif self.recut is None:
            raise InputError(
                f"this result has one level, so it cannot be cut at {n_segments} segments"
            )
        elif hasattr(self.recut, "segment"):
            level = dataclasses.replace(self.recut, n_segments=n_segments).segment(self.graph)
        else:
            level = self.recut(n_segments)
        level.method = self.method
        return level

    def linkage(self) -> np.ndarray:
        """Return the merge tree as a SciPy linkage matrix; separate components join last.

        Examples
        --------
        >>> import vidgraph as vg
        >>> chain = VideoGraph.from_edges([(0, 1), (1, 2)], distance=[0.1, 0.9])
        >>> vg.segment(chain).linkage()[:, [0, 1, 3]].tolist()
        [[0.0, 1.0, 2.0], [2.0, 3.0, 3.0]]
        """
        return self._tree().linkage()

    def _tree(self) -> MergeTree:
        if self.tree is None:
            raise InputError("this result has no merge tree: its levels do not nest")
        return self.tree

    def _regions(self) -> Regions:
        leaves, labels = self.painted
        group = np.where(labels > 0, self.ids.searchsorted(labels), -1)
        return summaries.merge_blocks(leaves.sums(), group)

    def segment_table(self) -> dict[str, np.ndarray]:
        """Return one row per segment, as columns for ``pandas.DataFrame``.

        ``segment``, ``first_frame``, ``last_frame``, their ``source_frame`` numbers, ``volume``
        in voxels, and the mean colour ``lab_0`` to ``lab_2`` and raw ``channels_0`` onward.

        Examples
        --------
        >>> import vidgraph as vg
        >>> result = vg.segment(vg.sample_clip(3, (24, 32)), n_segments=4)
        >>> int(result.segment_table()["volume"].sum()) == 3 * 24 * 32
        True
        """
        return summaries.segment_table(self._regions(), self.ids)

    def position_table(self) -> dict[str, np.ndarray]:
        """Return a row per segment and frame: ``area``, ``y``, ``x``, and source frame and time.

        Examples
        --------
        >>> import vidgraph as vg
        >>> result = vg.segment(np.zeros((2, 4, 6), np.uint8), n_segments=1)
        >>> result.position_table()["x"].tolist()
        [2.5, 2.5]
        """
        if self.leaves.has_footage:
            return summaries.painted_positions(self.leaves.footage, self.runs())
        return summaries.node_positions(self.graph, self.labels)

    def region_graph(self) -> VideoGraph:
        """Return the graph whose node i is segment ``ids[i]``, joined to those that it touches.

        Examples
        --------
        >>> chain = VideoGraph.from_edges([(0, 1), (1, 2), (2, 3)])
        >>> Segmentation(chain, [1, 1, 2, 3]).region_graph().edges.tolist()
        [[0, 1], [1, 2]]
        """
        return summaries.region_graph(self._regions(), self.ids)

    def __repr__(self) -> str:
        levels = (
            f"levels {'nest' if self.nested else 'do not nest'}" if self.can_cut else "one level"
        )
        counts = f"{self.n_segments:,} segments of {len(self.labels):,} nodes"
        return f"<Segmentation: {counts}, {levels}>"

    def _repr_html_(self) -> str:
        table = self.segment_table()
        largest = np.argsort(-table["volume"], kind="stable")[:10]
        shown = {name: column[largest].round(1) for name, column in table.items()}
        return html_summary(f"{repr(self)[1:-1]}. The largest:", shown)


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
