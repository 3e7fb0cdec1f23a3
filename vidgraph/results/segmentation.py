"""`Segmentation`: what every method returns."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from vidgraph.algorithms.edges import components
from vidgraph.algorithms.grouping import renumber
from vidgraph.algorithms.merge_tree import MergeTree
from vidgraph.graph.core import VideoGraph
from vidgraph.graph.tables import html_summary
from vidgraph.results import summaries
from vidgraph.support.checks import check_count, check_number
from vidgraph.support.errors import InputError
from vidgraph.support.jit import read_only


class Segmentation:
    """A segment id for each node of a graph.

    Parameters
    ----------
    graph : VideoGraph
    labels : (n_nodes,) array_like
        Any ids. They are renumbered from 1, in order of first appearance.
    details : mapping, optional
        What the method learnt, to inspect and plot.
    tree : MergeTree, optional
        A hierarchy over the nodes, for `cut` and `linkage`.
    recut : callable, optional
        Given a count, returns the `Segmentation` nearest to it; for levels that do not nest.

    Attributes
    ----------
    graph : VideoGraph
    labels : (n_nodes,) ndarray of int32
    details : dict
    method : str
        The method and its parameters, as `segment` ran it.
    """

    own_ids = False  # Whether the ids are the user's, kept as given with 0 for no segment.

    def __init__(
        self,
        graph: VideoGraph,
        labels: ArrayLike,
        *,
        details: Mapping[str, Any] | None = None,
        tree: MergeTree | None = None,
        recut: Callable[[int], Segmentation] | None = None,
    ) -> None:
        ids = np.asarray(labels)
        if ids.shape != (graph.n_nodes,):
            raise InputError(
                f"labels need one id for each of {graph.n_nodes} nodes, got {ids.shape}"
            )
        if ids.dtype.kind == "f" and np.isnan(ids).any():
            raise InputError(f"the label of node {np.isnan(ids).argmax()} is NaN")
        if tree is not None and not (isinstance(tree, MergeTree) and tree.n_leaves == len(ids)):
            raise InputError(f"tree must be a MergeTree with {len(ids)} leaves")
        self.graph, self.labels = (
            graph,
            read_only(ids.astype(np.int32) if self.own_ids else renumber(ids) + 1),
        )
        self.details, self.tree, self._recut = dict(details or {}), tree, recut
        self.method = ""

    @classmethod
    def from_partition(cls, graph: VideoGraph, partition: Any) -> Segmentation:
        """Adopt an igraph clustering, networkx's sets of nodes, or a node-to-id mapping.

        Parameters
        ----------
        graph : VideoGraph
        partition : clustering, iterable of sets, or mapping
            It holds each node once.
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
    def ids(self) -> np.ndarray:
        """The segment ids, in rising order."""
        return np.unique(self.labels[self.labels > 0])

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
        return self.nested or self._recut is not None

    def volume(self) -> np.ndarray:
        """Return the (T, H, W) segment ids, at the video's size; 0 means no segment."""
        return self.graph.paint(self.labels)

    def frames(self) -> Iterator[np.ndarray]:
        """Yield `volume` a frame at a time."""
        return (self.graph.paint(self.labels, t) for t in range(self.graph.n_frames))

    def cut(self, n_segments: int | None = None, *, height: float | None = None) -> Segmentation:
        """Return another level, reusing the graph and its features.

        Parameters
        ----------
        n_segments : int
            A merge tree gives exactly this many, but never fewer than the graph has components.
            Other methods give the nearest count that they find.
        height : float
            Instead, make every merge up to this height of a merge tree.
        """
        if (n_segments is None) == (height is None):
            raise InputError("cut takes either n_segments or height")
        if n_segments is None:
            check_number("height", height)
            n_segments = self._tree().count_at(height or 0.0)
        check_count("n_segments", n_segments)
        if self.tree is not None:
            labels = self.tree.cut(n_segments)
            level = Segmentation(self.graph, labels, details=self.details, tree=self.tree)
        elif self._recut is not None:
            level = self._recut(n_segments)
        else:
            raise InputError(
                f"this result has one level, so it cannot be cut at {n_segments} segments"
            )
        level.method = self.method
        return level

    def linkage(self) -> np.ndarray:
        """Return the merge tree as a SciPy linkage matrix; separate components join last."""
        return self._tree().linkage()

    def _tree(self) -> MergeTree:
        if self.tree is None:
            raise InputError("this result has no merge tree: its levels do not nest")
        return self.tree

    def segment_table(self) -> dict[str, np.ndarray]:
        """Return one row per segment, as columns for ``pandas.DataFrame``.

        ``segment``, ``first_frame``, ``last_frame``, their ``source_frame`` numbers, ``volume``
        in voxels, and the mean colour ``lab_0`` to ``lab_2`` and raw ``channels_0`` onward.
        """
        return summaries.segment_table(self.region_graph())

    def position_table(self) -> dict[str, np.ndarray]:
        """Return a row per segment and frame: ``area``, ``y``, ``x``, and source frame and time."""
        return summaries.position_table(self.graph, self.labels)

    def region_graph(self) -> VideoGraph:
        """Return the graph whose node i is segment ``ids[i]``, joined to those that it touches."""
        return summaries.region_graph(summaries.as_pieces(self.graph), self.labels)

    def __repr__(self) -> str:
        levels = (
            f"levels {'nest' if self.nested else 'do not nest'}" if self.can_cut else "one level"
        )
        counts = f"{self.n_segments:,} segments of {self.graph.n_nodes:,} nodes"
        return f"<Segmentation: {counts}, {levels}>"

    def _repr_html_(self) -> str:
        table = self.segment_table()
        largest = np.argsort(-table["volume"], kind="stable")[:10]
        shown = {name: column[largest].round(1) for name, column in table.items()}
        return html_summary(f"{repr(self)[1:-1]}. The largest:", shown)
