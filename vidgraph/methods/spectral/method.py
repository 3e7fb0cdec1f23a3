"""Spectral clustering on six affinities (Galasso, Cipolla and Schiele 2012)."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np
from scipy.special import expit, logit

from vidgraph.algorithms.grouping import group_pairs, sum_rows
from vidgraph.algorithms.spectral import cluster, spectral_embedding
from vidgraph.features.geodesic import geodesic_histogram_distance, geodesic_options
from vidgraph.graph.core import VideoGraph
from vidgraph.methods.agglomerative import Agglomerative
from vidgraph.methods.spectral.cues import AFFINITIES, extended_neighbours, galasso_affinity
from vidgraph.results.segmentation import Segmentation
from vidgraph.segmenters.contract import Method, check_names
from vidgraph.segmenters.terms import Term, main_affinity, named_terms
from vidgraph.support.checks import check_count
from vidgraph.support.errors import VidgraphError

CLAMP = 0.05  # No single cue may overrule all the others.
NEUTRAL_QUANTILE = 0.95


@dataclass(frozen=True, kw_only=True)
class Spectral(Method):
    """Run k-means on the eigenvectors of the normalised Laplacian.

    Parameters
    ----------
    n_segments : int, optional
        By default 100, or fewer for a small graph. Never fewer than the graph has components.
    attributes : mapping of str to float
        Further attributes of the base edges or of named edge sets, with weights.
    cues : sequence of str
        From "stt", "ltt", "aba", "abm", "sta" and "stm". A graph with no pixels uses its
        ``affinity`` instead.
    geodesic : bool or mapping
        Add the geodesic histogram; a mapping holds options of `geodesic_histograms`.
    n_eigenvectors : int
        One embedding of this size serves every level.
    max_nodes : int
        A larger graph is first reduced to this many groups, by the default method.
    seed : int
        Of k-means.
    """

    graph_options: ClassVar = {"n_superpixels": 300}

    cues: Sequence[str] = AFFINITIES
    geodesic: bool | Mapping[str, Any] = False
    n_eigenvectors: int = 100
    max_nodes: int = 300
    seed: int = 0

    def __post_init__(self) -> None:
        super().__post_init__()
        object.__setattr__(self, "cues", check_names("cue", self.cues, AFFINITIES))
        geodesic_options(self.geodesic)
        check_count("n_eigenvectors", self.n_eigenvectors)
        check_count("max_nodes", self.max_nodes, 2)
        check_count("seed", self.seed, 0, 2**31 - 1)

    def segment(self, graph: VideoGraph) -> Segmentation:
        """Label the nodes of `graph`.

        ``details`` holds the ``eigenvalues``, the (n_nodes, k) ``eigenvectors``, the combined
        ``affinity`` on its ``pairs``, ``n_components``, and whether the solver ``converged``.
        """
        pairs, affinity = _combine(graph.n_nodes, self._terms(graph))
        group = self._reduce(graph)
        n_groups = int(group.max()) + 1
        links, link = group_pairs(group[pairs[:, 0]], group[pairs[:, 1]], n_groups)
        # Edges inside a group become its loop, so every cut keeps its normalised cost.
        loops = np.bincount(group) + 2 * sum_rows(
            group[pairs[:, 0]], affinity * (link < 0), n_groups
        )
        weights = sum_rows(link, affinity, len(links))
        embedding = spectral_embedding(n_groups, links, weights, self.n_eigenvectors, loops=loops)
        if not embedding.converged and not len(embedding.eigenvalues):
            raise VidgraphError("the eigensolver did not converge; lower max_nodes")
        details = {
            "eigenvalues": embedding.eigenvalues,
            "eigenvectors": embedding.eigenvectors[group],
            "pairs": pairs,
            "affinity": affinity,
            "n_components": int(embedding.component.max()) + 1,
            "converged": embedding.converged,
        }

        def level(count: int) -> Segmentation:
            too_coarse = n_groups < min(count, graph.n_nodes)
            if too_coarse and count != self.n_segments:
                return replace(self, n_segments=count).segment(graph)
            points = embedding.eigenvectors[:, : max(count - details["n_components"], 1)]
            points = points / (np.linalg.norm(points, axis=1, keepdims=True) + 1e-300)
            labels = cluster(points, embedding.component, count, self.seed)
            return Segmentation(graph, labels[group], details=details, recut=level)

        return level(self.count_for(graph))

    def _terms(self, graph: VideoGraph) -> list[Term]:
        if graph.has_pixels:
            terms = [Term(*galasso_affinity(graph, name)) for name in self.cues]
        else:
            terms = [Term(graph.edges, main_affinity(graph))]
        if (options := geodesic_options(self.geodesic)) is not None:
            pairs = extended_neighbours(graph)
            distance = geodesic_histogram_distance(graph, "chi2", pairs, **options)
            # The median pair gets 1/2, which is neutral in the product of odds.
            median = np.median(distance) if len(distance) else 0
            terms.append(Term(pairs, 0.5 ** (distance / (median or 1))))
        return terms + named_terms(graph, self.attributes)

    def _reduce(self, graph: VideoGraph) -> np.ndarray:
        count = max(self.max_nodes, 2 * (self.n_segments or 0))
        if graph.n_nodes <= count:
            return np.arange(graph.n_nodes)
        on_base = {k: w for k, w in self.attributes.items() if k in graph.edge_attributes}
        return Agglomerative(n_segments=count, attributes=on_base).segment(graph).labels - 1


def _combine(n_nodes: int, terms: list[Term]) -> tuple[np.ndarray, np.ndarray]:
    """Multiply the odds of the terms that each pair has; an absent term is neutral."""
    if len(terms) == 1:
        return terms[0].pairs, terms[0].affinity.clip(1e-12)
    u, v = np.vstack([np.empty((0, 2), np.int32), *(term.pairs for term in terms)]).T
    pairs, row = group_pairs(u, v, n_nodes)
    logits = [term.weight * logit(term.affinity.clip(CLAMP, 1 - CLAMP)) for term in terms]
    total = sum_rows(row, np.concatenate([[], *logits]), len(pairs))
    # Most cues call most neighbours alike. Unshifted, nearly every affinity would be 1.
    shift = np.quantile(total, NEUTRAL_QUANTILE) if len(total) else 0
    return pairs, expit(total - shift).clip(1e-12)
