"""`MSPMRF`: its parameters, its data term, and the search for a level."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from math import exp, inf, log
from typing import Any, ClassVar

import numpy as np
from scipy import sparse

from vidgraph.algorithms.merge_tree import MergeTree
from vidgraph.features.node_maps import supervoxel_graph
from vidgraph.graph.core import VideoGraph
from vidgraph.methods.msp_mrf.cues import CUES, channel
from vidgraph.methods.msp_mrf.steps import (
    edge_potentials,
    infer,
    label_likelihood,
    mean_of_channels,
)
from vidgraph.results.segmentation import Segmentation
from vidgraph.segmenters.contract import Method, Names, check_names
from vidgraph.segmenters.rewiring import rewired
from vidgraph.segmenters.search import nearest_count
from vidgraph.segmenters.terms import Term, blend_term, main_affinity
from vidgraph.support.checks import check_choice, check_count, check_flag, check_number
from vidgraph.support.errors import InputError
from vidgraph.video.masks import as_labels
from vidgraph.video.pixels import resize_labels

STEPS = ("tracks",)
EDGES_PER_NODE = 2  # What passes by default.
HYBRID_ABOVE = 300  # segments


@dataclass(frozen=True, kw_only=True)
class MSPMRF(Method):
    """Relabel superpixels by graph cuts, with another segmentation as the data term.

    Parameters
    ----------
    n_segments : int, optional
        About this count is searched for: over the threshold if the data term's level is fixed,
        and otherwise over that level. By default the square root of the node count, at most 100.
    attributes : mapping of str to float
        Further attributes of the base edges or of named edge sets, with weights.
    data : str, Segmentation or (T, H, W) ndarray of int
        The data term: a method's name, a result or a label volume. "gbh" runs on the voxels.
    n_labels : int, optional
        Fix the level of `data` at this count, if it has levels.
    cues : sequence of str
        From "boundary", "color", "flow", "texture" and "trajectory". A graph with no pixels uses
        its ``affinity`` instead.
    threshold : float, optional
        The paper's tau: edges of less affinity are left out. Lower gives fewer segments; above 1
        leaves no edge. By default the strongest edges pass, two for each node. With a data term
        of one level it fixes the count, so `n_segments` is then refused.
    smoothness : float
        The weight of the edges against the data term.
    hybrid : bool
        For counts above `n_labels` (by default 300), use no edges: each node takes its leading
        label at a finer level of the data term.
    as_published : sequence of str
        Steps to do as in the paper: "tracks" (trajectories join all pairs of frames).
    solver : {"maxflow", "gco"}

    References
    ----------
    Yi and Pavlovic, "Multi-cue structure preserving MRF for unconstrained video segmentation",
    2015.

    Examples
    --------
    >>> chain = VideoGraph.from_edges([(0, 1), (1, 2), (2, 3)], affinity=[1, 1, 0.1])
    >>> noisy = Segmentation(chain, [1, 2, 1, 3])
    >>> MSPMRF(data=noisy, threshold=0.5).segment(chain).labels.tolist()
    [1, 1, 1, 2]
    """

    registered_name: ClassVar[str] = "msp-mrf"
    # Section 4.2.
    graph_options: ClassVar = {"n_superpixels": 100, "contours": "learned", "flow": "dis"}

    data: Any = field(default="gbh", repr=False)
    n_labels: int | None = None
    cues: Sequence[str] = CUES
    threshold: float | None = None
    smoothness: float = 1.0
    hybrid: bool = False
    as_published: Sequence[str] = ()
    solver: str = "maxflow"
    data_name: str = field(init=False, default="")

    def __post_init__(self) -> None:
        super().__post_init__()
        object.__setattr__(self, "cues", check_names("cue", self.cues, CUES))
        object.__setattr__(self, "as_published", check_names("step", self.as_published, STEPS))
        object.__setattr__(self, "data_name", _name_of(self.data))
        if self.n_labels is not None:
            check_count("n_labels", self.n_labels)
        if self.threshold is not None:
            check_number("threshold", self.threshold)
            if self.n_segments and self.n_labels:
                raise InputError("n_labels and threshold together fix the count; drop n_segments")
        check_number("smoothness", self.smoothness)
        check_flag("hybrid", self.hybrid)
        check_choice("solver", self.solver, ("maxflow", "gco"))

    def segment(self, graph: VideoGraph) -> Segmentation:
        """Label the nodes of `graph`.

        ``details`` holds the ``threshold``, the ``n_edges`` that passed it, the data term's
        ``n_labels``, and the ``energies`` by sweep.
        """
        psi = blend_term(graph, self._own_affinity(graph), self.attributes)
        levels = _Levels(self, graph, self._data_term(graph), psi)
        if self.n_segments is None and (self.n_labels or self.threshold is not None):
            return levels.with_labels(self.n_labels or self.count_for(graph), self.threshold)
        return levels.with_segments(self.count_for(graph))

    def _data_term(self, graph: VideoGraph) -> Segmentation | np.ndarray:
        if isinstance(self.data, Segmentation):
            return self.data
        if isinstance(self.data, _Labels):
            return Segmentation(graph, self.data.labels, tree=self.data.tree, recut=self.data.recut)
        if not isinstance(self.data, str):
            return as_labels(self.data, "data")
        method = Names.find(self.data)
        # The voxels know nothing of dropped edges.
        whole = graph.has_pixels and not len(graph.dropped)
        voxels = self.data == "gbh" and whole and "supervoxel" not in graph.node_attributes
        return graph.cached(
            ("mrf data term", method),
            lambda: method().segment(supervoxel_graph(graph) if voxels else graph),
        )

    def _own_affinity(self, graph: VideoGraph) -> Term:
        def compute() -> Term:
            if graph.has_pixels:
                channels = [channel(graph, name, every_gap) for name in self.cues]
            else:
                channels = [Term(graph.edges, main_affinity(graph))]
            return rewired(graph, mean_of_channels(graph.n_nodes, channels))

        every_gap = "tracks" in self.as_published
        return graph.cached(("mrf affinity", self.cues, every_gap), compute)


@dataclass(frozen=True, eq=False)
class _Labels:
    """A result on the MRF's own graph, less that graph, so that it can be saved as a parameter."""

    labels: np.ndarray
    tree: MergeTree | None
    recut: Any


def _name_of(data: Any) -> str:
    """Check a data term, and name it in a way that is the same in every process."""
    if isinstance(data, str):
        Names.find(data)
        return data
    ids = data.labels if isinstance(data, Segmentation | _Labels) else as_labels(data, "data")
    return f"labels {hashlib.sha256(np.ascontiguousarray(ids).data).hexdigest()[:8]}"


@dataclass(frozen=True, eq=False)
class _Levels:
    """One graph's data term and edges, solved at any level."""

    method: MSPMRF
    graph: VideoGraph
    data: Segmentation | np.ndarray
    psi: Term

    @property
    def data_has_levels(self) -> bool:
        return isinstance(self.data, Segmentation) and self.data.can_cut

    def with_labels(self, n_labels: int, threshold: float | None) -> Segmentation:
        """Solve once, with the data term cut at `n_labels`."""
        if threshold is None:
            threshold = self._passing(EDGES_PER_NODE * self.graph.n_nodes)
        return self._solve(self._likelihood(n_labels), threshold)

    def with_segments(self, count: int) -> Segmentation:
        """Search for about `count` segments."""
        method = self.method
        if self.data_has_levels:
            if method.hybrid and count > (method.n_labels or HYBRID_ABOVE):
                return self._search_labels(count, inf)  # Section 4.5: unrectified, with no edges.
            if method.n_labels is None:
                return self._search_labels(count, method.threshold)
        if method.threshold is not None:
            raise InputError(
                "data has one level, so threshold fixes the count; drop n_segments or threshold"
            )
        return self._search_threshold(count)

    def _search_labels(self, count: int, threshold: float | None) -> Segmentation:
        def run(log_labels: float) -> Segmentation:
            return self.with_labels(round(exp(log_labels)), threshold)

        # Some labels lead in no node and vanish, so the search starts a little high.
        return nearest_count(run, count, log(1.3 * count), 0, log(8 * count))

    def _search_threshold(self, count: int) -> Segmentation:
        """Section 3.5: the more edges pass, the fewer labels survive."""
        likelihood = self._likelihood(self.method.n_labels)

        def run(minus_log_edges: float) -> Segmentation:
            return self._solve(likelihood, self._passing(round(exp(-minus_log_edges)) - 1))

        densest = -log(len(self.psi.pairs) + 1)
        return nearest_count(run, count, -log(self.graph.n_nodes), densest, 0)

    def _passing(self, n_edges: int) -> float:
        """Return the threshold that the strongest `n_edges` pass."""
        rank = min(n_edges, len(self.psi.pairs))
        return float(np.partition(self.psi.affinity, -rank)[-rank]) if rank else inf

    def _on_own_graph(self, data: Any) -> Segmentation | None:
        """Return `data` if it is a result that gives each of our nodes one label."""
        whole_nodes = isinstance(data, Segmentation) and data.refined_runs is None
        return data if whole_nodes and data.graph is self.graph else None

    def _likelihood(self, n_labels: int | None) -> sparse.csr_array:
        data, graph, numbers = self.data, self.graph, np.arange(self.graph.n_nodes)
        if isinstance(data, Segmentation):
            data = data.cut(n_labels) if data.can_cut and n_labels else data
            if self._on_own_graph(data) is not None:
                return label_likelihood(numbers, data.labels)
        if data.shape != graph.shape:
            raise InputError(f"data has shape {data.shape}, but the graph's video {graph.shape}")
        nodes = graph.pixels.node_map if graph.has_pixels else graph.paint(numbers, fill=-1)
        size = nodes.shape[1:]
        if isinstance(data, Segmentation):
            volume = np.array([resize_labels(frame, size) for frame in data.frames()])
        else:
            volume = resize_labels(data, size)
        if volume.min() < 0 or volume.max() > volume.size:  # Counting needs small ids from 0.
            volume = np.unique(volume, return_inverse=True)[1]
        return label_likelihood(nodes, volume)

    def _solve(self, likelihood: sparse.csr_array, threshold: float) -> Segmentation:
        method, psi = self.method, edge_potentials(self.psi, threshold)
        found = infer(likelihood, psi, smoothness=method.smoothness, solver=method.solver)
        details = {
            "threshold": threshold,
            "n_edges": len(psi.pairs),
            "n_labels": likelihood.shape[1],
            "energies": found.energies,
        }
        if method.n_labels or not self.data_has_levels:
            method = replace(method, threshold=None)  # Only the threshold can give other levels.
        if (data := self._on_own_graph(method.data)) is not None:
            method = replace(method, data=_Labels(data.labels, data.tree, data.recut))
        return Segmentation(self.graph, found.labels, details=details, recut=method)
