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
from vidgraph.builder import supervoxel_graph
from vidgraph.features.yi import CUES, mrf_potentials
from vidgraph.graph.core import VideoGraph
from vidgraph.segmenters.contract import Method, check_cues, nearest_count
from vidgraph.segmenters.gbh import GBH
from vidgraph.segmenters.registry import list_methods, segment
from vidgraph.segmenters.result import Segmentation
from vidgraph.segmenters.terms import Term, main_affinity, named_terms
from vidgraph.support.checks import check_choice, check_count, check_flag, check_number
from vidgraph.support.errors import InputError
from vidgraph.video.masks import as_labels
from vidgraph.video.pixels import resize_labels

EDGES_PER_NODE, MOST_EDGES_PER_NODE = 2, 15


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
        object.__setattr__(self, "cues", check_cues(self.cues, CUES))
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
        source = self._source(graph)
        pairs, affinity = self._edges(graph)
        ranked = np.append(np.inf, np.sort(affinity)[::-1])

        def passing(n_edges: int) -> float:
            return float(ranked[min(n_edges, len(pairs))])

        usual = passing(int(EDGES_PER_NODE * graph.n_nodes))

        def solve(likelihood: sparse.csr_array, threshold: float) -> Segmentation:
            kept = affinity >= threshold
            edges, weights = pairs[kept], self.smoothness * affinity[kept]
            found = minimize_potts(
                label_costs(likelihood, edges), edges, weights, solver=self.solver, max_sweeps=3
            )
            details = {
                "threshold": threshold,
                "n_edges": len(edges),
                "n_labels": likelihood.shape[1],
                "energies": found.energies,
            }
            return Segmentation(graph, found.labels, details=details, recut=level)

        def level(count: int) -> Segmentation:
            if self.hybrid and isinstance(source, Segmentation) and count > (self.n_labels or 300):
                fine = source.cut(count)
                return Segmentation(fine.graph, fine.labels, recut=level)
            if self.n_labels is None and isinstance(source, Segmentation) and source.can_cut:

                def with_labels(log_count: float) -> Segmentation:
                    likelihood = label_likelihood(graph, source, round(exp(log_count)))
                    return solve(likelihood, usual if self.threshold is None else self.threshold)

                return nearest_count(with_labels, count, log(1.3 * count), 0, log(8 * count))
            likelihood = label_likelihood(graph, source, self.n_labels)

            def with_fewer_edges(minus_log_count: float) -> Segmentation:
                return solve(likelihood, passing(round(exp(-minus_log_count)) - 1))

            most = min(len(pairs), MOST_EDGES_PER_NODE * graph.n_nodes) + 1
            return nearest_count(with_fewer_edges, count, -log(graph.n_nodes), -log(most), 0)

        if self.n_segments is None and (self.n_labels or self.threshold is not None):
            likelihood = label_likelihood(graph, source, self.n_labels or self.count_for(graph))
            return solve(likelihood, usual if self.threshold is None else self.threshold)
        return level(self.count_for(graph))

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
