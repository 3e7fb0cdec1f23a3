"""`Spectral`: its parameters, and the way from a graph through `steps` to a result."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from vidgraph.features.geodesic import geodesic_options
from vidgraph.graph.core import VideoGraph
from vidgraph.methods.agglomerative import Agglomerative
from vidgraph.methods.spectral.cues import AFFINITIES, galasso_affinity, geodesic
from vidgraph.methods.spectral.steps import cluster, combine, embed, on_sphere
from vidgraph.results.segmentation import Segmentation
from vidgraph.segmenters.contract import Method, check_names
from vidgraph.segmenters.rewiring import rewired
from vidgraph.segmenters.terms import Term, blend_term, main_affinity
from vidgraph.support.checks import check_count
from vidgraph.support.errors import VidgraphError

STEPS = ("odds", "embedding", "neighbours", "tracks", "medians", "splatting", "raw distance")


@dataclass(frozen=True, kw_only=True)
class Spectral(Method):
    """Run k-means on the eigenvectors of the normalised Laplacian.

    Parameters
    ----------
    n_segments : int, optional
        By default the square root of the node count, at most 100. Never fewer than the graph has
        components.
    attributes : mapping of str to float
        Further attributes of the base edges or of named edge sets, with weights.
    cues : sequence of str
        From "stt", "ltt", "aba", "abm", "sta" and "stm". A graph with no pixels uses its
        ``affinity`` instead.
    geodesic : bool or mapping
        Add the geodesic histogram; a mapping holds options of `geodesic_histograms`.
    n_eigenvectors : int
        One embedding of this size serves every level. The authors use 6.
    max_nodes : int or None
        A larger graph is first reduced by the default method to this many groups, or twice
        `n_segments` if that is more. None embeds every node, as the authors do.
    as_published : sequence of str
        Steps to do as in the authors' code: "odds" (no shift), "embedding" (every eigenvector at
        every level, unscaled), "neighbours" (two hops beyond a partner in time), "tracks" (all
        pairs of frames), "medians" (of colour and flow), "splatting" (for "stt") and
        "raw distance" (the histogram's distance, used as if it were an affinity).
    n_starts, seed : int
        Of k-means. The authors start 100 times.

    References
    ----------
    Galasso, Cipolla and Schiele, "Video segmentation with superpixels", ACCV 2012.

    Examples
    --------
    >>> chain = VideoGraph.from_edges([(0, 1), (1, 2), (2, 3)], affinity=[1, 0.1, 1])
    >>> Spectral(n_segments=2).segment(chain).labels.tolist()
    [1, 1, 2, 2]
    """

    registered_name: ClassVar[str] = "spectral"
    graph_options: ClassVar = {"n_superpixels": 300, "contours": "learned", "flow": "dis"}

    cues: Sequence[str] = AFFINITIES
    geodesic: bool | Mapping[str, Any] = False
    n_eigenvectors: int = 100
    max_nodes: int | None = 300
    as_published: Sequence[str] = ()
    n_starts: int = 3
    seed: int = 0

    def __post_init__(self) -> None:
        super().__post_init__()
        object.__setattr__(self, "cues", check_names("cue", self.cues, AFFINITIES))
        object.__setattr__(self, "as_published", check_names("step", self.as_published, STEPS))
        geodesic_options(self.geodesic)
        check_count("n_eigenvectors", self.n_eigenvectors)
        if self.max_nodes is not None:
            check_count("max_nodes", self.max_nodes, 2)
        check_count("n_starts", self.n_starts)
        check_count("seed", self.seed, 0, 2**31 - 1)

    def segment(self, graph: VideoGraph) -> Segmentation:
        """Label the nodes of `graph`.

        ``details`` holds the ``eigenvalues``, the (n_nodes, k) ``eigenvectors``, the combined
        ``affinity`` on its ``pairs``, ``n_components``, and whether the solver ``converged``.
        """
        # Every cut comes back here, so all but k-means is remembered.
        own = graph.cached(
            ("spectral", self.cues, repr(self.geodesic), self.as_published),
            lambda: combine(
                graph.n_nodes, self._terms(graph), shifted="odds" not in self.as_published
            ),
        )
        term, group = blend_term(graph, rewired(graph, own), self.attributes), self._groups(graph)
        content = hashlib.sha256(b"".join(a.tobytes() for a in (term.pairs, term.affinity, group)))
        embedding = graph.cached(
            ("embedding", content.digest(), self.n_eigenvectors),
            lambda: embed(term, group, self.n_eigenvectors),
        )
        if not embedding.converged and not len(embedding.eigenvalues):
            raise VidgraphError("the eigensolver did not converge; lower max_nodes")
        count = self.count_for(graph)
        points = embedding if "embedding" in self.as_published else on_sphere(embedding, count)
        labels = cluster(points, count, self.seed, self.n_starts)
        details = {
            "eigenvalues": embedding.eigenvalues.copy(),
            "eigenvectors": embedding.eigenvectors[group],
            "pairs": term.pairs.copy(),
            "affinity": term.affinity.copy(),
            "n_components": int(embedding.component.max()) + 1,
            "converged": embedding.converged,
        }
        return Segmentation(graph, labels[group], details=details, recut=self)

    def _terms(self, graph: VideoGraph) -> list[Term]:
        if graph.has_pixels:
            terms = [galasso_affinity(graph, name, self.as_published) for name in self.cues]
        else:
            terms = [Term(graph.edges, main_affinity(graph))]
        if (options := geodesic_options(self.geodesic)) is not None:
            terms.append(geodesic(graph, self.as_published, **options))
        return terms

    def _groups(self, graph: VideoGraph) -> np.ndarray:
        """Return the group, from 0, that stands for each node in the embedding."""
        count = max(self.max_nodes or graph.n_nodes, 2 * (self.n_segments or 0))
        if graph.n_nodes <= count:
            return np.arange(graph.n_nodes)
        on_base = {k: w for k, w in self.attributes.items() if k in graph.edge_attributes}
        tree = graph.cached(
            ("spectral reduction", *on_base.items()),
            lambda: Agglomerative(attributes=on_base).segment(graph).tree,
        )
        assert tree is not None
        return tree.cut(count)
