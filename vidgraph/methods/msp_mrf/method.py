"""The multi-cue structure-preserving MRF (Yi and Pavlovic 2015)."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, field
from math import exp, log
from typing import Any, ClassVar

import numpy as np
from scipy import sparse

from vidgraph.algorithms.edges import adjacency
from vidgraph.algorithms.grouping import count_pairs, group_pairs, mean_rows
from vidgraph.algorithms.potts import minimize_potts
from vidgraph.features.node_maps import supervoxel_graph
from vidgraph.graph.core import VideoGraph
from vidgraph.methods.gbh import GBH
from vidgraph.methods.msp_mrf.cues import CUES, mrf_potentials
from vidgraph.results.segmentation import Segmentation
from vidgraph.segmenters.contract import Method, check_names
from vidgraph.segmenters.job import segment
from vidgraph.segmenters.registry import list_methods
from vidgraph.segmenters.search import nearest_count
from vidgraph.segmenters.terms import Term, main_affinity, named_terms
from vidgraph.support.checks import check_choice, check_count, check_flag, check_number
from vidgraph.support.errors import InputError
from vidgraph.video.masks import as_labels
from vidgraph.video.pixels import resize_labels

EDGES_PER_NODE, MOST_EDGES_PER_NODE = 2, 15
HYBRID_ABOVE = 300  # segments


@dataclass(frozen=True, kw_only=True)
class MSPMRF(Method):
    """Relabel superpixels by graph cuts, with another segmentation as the data term.

    Parameters
    ----------
    n_segments : int, optional
        About this count is searched for: over the threshold if the data term's level is fixed,
        and otherwise over that level. By default 100, or fewer for a small graph.
    attributes : mapping of str to float
        Further attributes of the base edges or of named edge sets, with weights.
    data : str, Segmentation or (T, H, W) ndarray of int
        The data term: a method's name, a result or a label volume. "gbh" runs on the voxels.
    n_labels : int, optional
        Fix the level of `data` at this count.
    cues : sequence of str
        From "boundary", "color", "flow", "texture" and "trajectory". A graph with no pixels uses
        its ``affinity`` instead.
    threshold : float, optional
        Edges of less affinity are left out. Lower gives fewer segments; above 1 leaves no edge.
        By default the strongest edges pass, two for each node.
    smoothness : float
        The weight of the edges against the data term.
    hybrid : bool
        For counts above `n_labels` (by default 300), return the data term's own level.
    solver : {"maxflow", "gco"}
    """

    graph_options: ClassVar = {"n_superpixels": 100}

    data: Any = field(default="gbh", repr=False)
    n_labels: int | None = None
    cues: Sequence[str] = CUES
    threshold: float | None = None
    smoothness: float = 1.0
    hybrid: bool = False
    solver: str = "maxflow"
    data_name: str = field(init=False, default="")

    def __post_init__(self) -> None:
        super().__post_init__()
        object.__setattr__(self, "cues", check_names("cue", self.cues, CUES))
        if isinstance(self.data, str):
            check_choice("data", self.data, [name for name in list_methods() if name != "msp-mrf"])
            name = self.data
        else:
            ids = (
                self.data.labels
                if isinstance(self.data, Segmentation)
                else as_labels(self.data, "data")
            )
            name = f"labels {hashlib.sha256(np.ascontiguousarray(ids).data).hexdigest()[:8]}"
        object.__setattr__(self, "data_name", name)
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
        problem = _Problem(self, graph, self._source(graph), *self._edges(graph))
        if self.n_segments is None and (self.n_labels or self.threshold is not None):
            return problem.with_labels(self.n_labels or self.count_for(graph))
        return problem.with_segments(self.count_for(graph))

    def _source(self, graph: VideoGraph) -> Segmentation | np.ndarray:
        if not isinstance(self.data, str):
            return (
                self.data if isinstance(self.data, Segmentation) else as_labels(self.data, "data")
            )
        if self.data == "gbh" and graph.has_pixels and "supervoxel" not in graph.node_attributes:
            return graph.cached("gbh on voxels", lambda: GBH().segment(supervoxel_graph(graph)))
        return segment(graph, self.data)

    def _edges(self, graph: VideoGraph) -> tuple[np.ndarray, np.ndarray]:
        """Return the pairs, and the weighted mean of the cues that each has."""
        if graph.has_pixels:
            cues = mrf_potentials(graph, self.cues)
            terms = [Term(cues.pairs(a.kind), a.values) for a in cues.attributes.values()]
        else:
            terms = [Term(graph.edges, main_affinity(graph))]
        terms += named_terms(graph, self.attributes)
        if not terms:
            return graph.edges[:0], np.empty(0)
        u, v = np.vstack([term.pairs for term in terms]).T
        pairs, row = group_pairs(u, v, graph.n_nodes)
        weights = np.repeat([term.weight for term in terms], [len(term.pairs) for term in terms])
        return pairs, mean_rows(
            row, np.concatenate([t.affinity for t in terms]), len(pairs), weights
        )


@dataclass(frozen=True, eq=False)
class _Problem:
    """One graph's data term and edges, solved at any level."""

    method: MSPMRF
    graph: VideoGraph
    source: Segmentation | np.ndarray
    pairs: np.ndarray
    affinity: np.ndarray

    def with_labels(self, n_labels: int) -> Segmentation:
        """Solve once, with the data term cut at `n_labels`."""
        threshold = self.method.threshold
        if threshold is None:
            threshold = self._passing(EDGES_PER_NODE * self.graph.n_nodes)
        return self._solve(label_likelihood(self.graph, self.source, n_labels), threshold)

    def with_segments(self, count: int) -> Segmentation:
        """Search for about `count` segments."""
        source, n_labels = self.source, self.method.n_labels
        if isinstance(source, Segmentation):
            if self.method.hybrid and count > (n_labels or HYBRID_ABOVE):
                fine = source.cut(count)
                return Segmentation(fine.graph, fine.labels, recut=self.with_segments)
            if n_labels is None and source.can_cut:
                return self._search_labels(count)
        return self._search_threshold(count)

    def _search_labels(self, count: int) -> Segmentation:
        def run(log_labels: float) -> Segmentation:
            return self.with_labels(round(exp(log_labels)))

        return nearest_count(run, count, log(1.3 * count), 0, log(8 * count))

    def _search_threshold(self, count: int) -> Segmentation:
        likelihood = label_likelihood(self.graph, self.source, self.method.n_labels)

        def run(minus_log_edges: float) -> Segmentation:
            return self._solve(likelihood, self._passing(round(exp(-minus_log_edges)) - 1))

        most = min(len(self.pairs), MOST_EDGES_PER_NODE * self.graph.n_nodes) + 1
        return nearest_count(run, count, -log(self.graph.n_nodes), -log(most), 0)

    def _passing(self, n_edges: int) -> float:
        """Return the threshold that the strongest `n_edges` pass."""
        rank = min(n_edges, len(self.pairs))
        return float(np.partition(self.affinity, -rank)[-rank]) if rank else np.inf

    def _solve(self, likelihood: sparse.csr_array, threshold: float) -> Segmentation:
        kept = self.affinity >= threshold
        edges, weights = self.pairs[kept], self.method.smoothness * self.affinity[kept]
        found = minimize_potts(
            label_costs(likelihood, edges), edges, weights, solver=self.method.solver, max_sweeps=3
        )
        details = {
            "threshold": threshold,
            "n_edges": len(edges),
            "n_labels": likelihood.shape[1],
            "energies": found.energies,
        }
        return Segmentation(self.graph, found.labels, details=details, recut=self.with_segments)


def label_likelihood(
    graph: VideoGraph, source: Segmentation | np.ndarray, count: int | None
) -> sparse.csr_array:
    """Return the share of each node's pixels that each label of the data term holds."""
    if isinstance(source, Segmentation) and source.can_cut and count:
        source = source.cut(count)
    if isinstance(source, Segmentation) and source.graph is graph:
        nodes, ids = np.arange(graph.n_nodes), source.labels
    else:
        shape = source.graph.shape if isinstance(source, Segmentation) else source.shape
        if shape != graph.shape:
            raise InputError(f"data has shape {shape}, but the graph's video has {graph.shape}")
        if isinstance(source, Segmentation):
            volume = np.append(source.labels, np.int32(0))[source.graph.pixels.node_map]
        else:
            volume = np.unique(source, return_inverse=True)[1].reshape(shape)
        nodes, ids = graph.pixels.node_map, resize_labels(volume, graph.pixels.working_size)
    node, label, shared = count_pairs(nodes, ids)
    column = np.unique(label, return_inverse=True)[1]
    return sparse.csr_array((shared / np.bincount(node, shared)[node], (node, column)))


def label_costs(likelihood: sparse.csr_array, edges: np.ndarray) -> sparse.csr_array:
    """Return 1 minus the likelihood, for the labels in each node and those that lead near it."""
    n = likelihood.shape[0]
    leading = sparse.csr_array(
        (np.ones(n), (np.arange(n), likelihood.argmax(axis=1).ravel())), likelihood.shape
    )
    allowed = (likelihood + adjacency(n, edges) @ leading) > 0
    costs = 2.0 * allowed - likelihood  # Shifted, because a sparse sum drops zeros.
    costs.data -= 1
    return costs
