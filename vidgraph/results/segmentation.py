"""`Segmentation`: what every method returns."""

from __future__ import annotations

import dataclasses
from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np

from vidgraph.algorithms.grouping import renumber
from vidgraph.algorithms.merge_tree import MergeTree
from vidgraph.graph.core import VideoGraph
from vidgraph.graph.tables import html_summary
from vidgraph.results import edits, moving
from vidgraph.results.labelling import Labelling
from vidgraph.results.outputs import save_result
from vidgraph.support.checks import check_choice, check_count, check_number
from vidgraph.support.errors import InputError
from vidgraph.support.files import PathLike


class Segmentation(Labelling):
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
    def nested(self) -> bool:
        """Whether the levels that `cut` gives nest."""
        return self.tree is not None

    @property
    def can_cut(self) -> bool:
        """Whether `cut` can give other levels."""
        return self.nested or self.recut is not None

    def cut(
        self, n_segments: int | str | None = None, *, height: float | None = None
    ) -> Segmentation:
        """Return another level, reusing the graph and its features.

        Parameters
        ----------
        n_segments : int or {"things", "supervoxels"}
            A count, or a level that the default method names.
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
        if isinstance(n_segments, str):
            n_segments = self._count_of(n_segments)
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

    def on(self, graph: VideoGraph) -> Segmentation:
        """Return these segments, with the same ids, as a result on another graph.

        Parameters
        ----------
        graph : VideoGraph
            One that this result's graph was derived from, any other derived from those, or any
            graph of the same video. A node takes the id that covers most of it, and 0 where the
            result does not reach.

        Examples
        --------
        >>> chain = VideoGraph.from_edges([(0, 1), (1, 2)])
        >>> Segmentation(chain.subgraph(nodes=[1, 2]), [1, 2]).on(chain).labels.tolist()
        [0, 1, 2]
        """
        if not isinstance(graph, VideoGraph):
            raise InputError(f"on takes a VideoGraph, got {type(graph).__name__}")
        labels = moving.labels_on(self, graph)
        in_order = self.background is None and np.array_equal(renumber(labels) + 1, labels)
        moved = Segmentation(
            graph,
            labels,
            background=None if in_order else 0,
            details={key: self.details[key] for key in ("levels",) if key in self.details},
            recut=partial(_cut_on, self, graph) if self.can_cut else None,
            runs=self.refined_runs if self.refined_runs and graph in self.graph.lineage() else None,
        )
        moved.method, moved.inputs = self.method, list(self.inputs)
        return moved

    def merge(self, *ids: int) -> Segmentation:
        """Return a result in which two or more segments, touching or not, have the first's id.

        All other ids stay. The new result has one level.

        Examples
        --------
        >>> chain = VideoGraph.from_edges([(0, 1), (1, 2)])
        >>> Segmentation(chain, [1, 2, 3]).merge(1, 2).labels.tolist()
        [1, 1, 3]
        """
        return self._edited(*edits.merged(self, ids))

    def split(self, segment: int) -> Segmentation:
        """Return a result in which a segment is cut in two, at the last merge that made it.

        Without a merge tree, its nodes are agglomerated anew. The part whose nodes cover more
        keeps the id, and the other takes one more than the largest id. All other ids stay. The new
        result has one level.

        Examples
        --------
        >>> chain = VideoGraph.from_edges([(0, 1), (1, 2), (2, 3)], distance=[0.9, 0.1, 0.5])
        >>> Segmentation(chain, [1, 1, 1, 2]).split(1).labels.tolist()
        [3, 1, 1, 2]
        """
        return self._edited(*edits.split(self, segment))

    def _edited(self, labels: np.ndarray, runs: list[np.ndarray] | None) -> Segmentation:
        # The method's details describe its own answer, so only those of the run as a whole stay.
        details = {name: self.details[name] for name in ("windows",) if name in self.details}
        if (tree := edits.tree_of(self)) is not None:
            details[edits.TREE] = tree
        edited = Segmentation(self.leaves, labels, background=0, details=details, runs=runs)
        edited.method, edited.inputs = self.method, list(self.inputs)
        return edited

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

    def _count_of(self, level: str) -> int:
        if not (levels := self.details.get("levels")) or not isinstance(levels, Mapping):
            raise InputError(f"this result names no levels, so cut takes a count, not {level!r}")
        check_choice("level", level, levels)
        return levels[level]

    def _tree(self) -> MergeTree:
        if self.tree is None:
            raise InputError("this result has no merge tree: its levels do not nest")
        return self.tree

    def save(self, path: PathLike, *, graph: bool = True) -> None:
        """Write the labels, the levels, the details and the graph, for `load_result`.

        Parameters
        ----------
        path : path
            A ``.h5`` file. `read_labels` reads its labels, and `load_graph` its region graph.
        graph : bool
            Whether to keep a built graph, with the frames that it holds. Without it the file is
            that of `write_result`: far smaller, and with other levels only if they nest.

        Examples
        --------
        >>> import tempfile, vidgraph as vg
        >>> result = vg.segment(vg.sample_clip(2, (24, 32)), n_segments=4)
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     result.save(f"{folder}/result.h5")
        ...     vg.load_result(f"{folder}/result.h5").n_segments
        4
        """
        save_result(self, path, graph)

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


def _cut_on(result: Segmentation, graph: VideoGraph, n_segments: int) -> Segmentation:
    return result.cut(n_segments).on(graph)
