"""Leiden communities, through igraph.

With w the affinities, k a node's sum of them and m the sum over all edges, it maximises modularity:

    Q = 1 / (2 m) * sum over i, j in one community of (w_ij - resolution * k_i k_j / (2 m))

References
----------
Traag, Waltman and van Eck, "From Louvain to Leiden: guaranteeing well-connected communities",
Scientific Reports 9, 2019.
"""

from dataclasses import dataclass
from math import exp, log
from typing import ClassVar

from vidgraph.algorithms.communities import leiden
from vidgraph.graph.core import VideoGraph
from vidgraph.results.segmentation import Segmentation
from vidgraph.segmenters.contract import Method
from vidgraph.segmenters.search import nearest_count
from vidgraph.segmenters.terms import Term, blend_term, main_affinity
from vidgraph.support.checks import check_count, check_number

_LEAST_AFFINITY = 1e-9  # Keeps an edge of zero affinity an edge.
_USUAL_COUNT = 50  # About what resolution 1 gives on a video's graph; the search starts from it.
_LOG_RANGE = 14  # The search tries resolutions from about 1e-6 to 1e6.


@dataclass(frozen=True, kw_only=True)
class Leiden(Method):
    """Communities of high modularity, found by the Leiden algorithm.

    Parameters
    ----------
    n_segments : int, optional
        If given, the resolution is searched for about this count.
    attributes : mapping of str to float
        Further attributes of the base edges or of named edge sets, with weights.
    affinity : str
        The edge attribute that weights the edges.
    resolution : float
        Higher gives more segments.
    seed : int

    References
    ----------
    Traag, Waltman and van Eck, "From Louvain to Leiden: guaranteeing well-connected communities",
    Scientific Reports 9, 2019.

    Examples
    --------
    >>> chain = VideoGraph.from_edges([(0, 1), (1, 2), (2, 3)], affinity=[1, 0.1, 1])
    >>> Leiden().segment(chain).labels.tolist()
    [1, 1, 2, 2]
    """

    registered_name: ClassVar[str] = "leiden"

    affinity: str = "affinity"
    resolution: float = 1.0
    seed: int = 0

    def __post_init__(self) -> None:
        super().__post_init__()
        check_number("resolution", self.resolution, 1e-9)
        check_count("seed", self.seed, 0)

    def segment(self, graph: VideoGraph) -> Segmentation:
        """Label the nodes of `graph`; ``details`` holds the resolution and the modularity."""
        own = Term(graph.edges, main_affinity(graph, self.affinity))
        term = blend_term(graph, own, self.attributes)
        weights = term.affinity + _LEAST_AFFINITY
        with leiden(graph.n_nodes, term.pairs, weights, self.seed) as solve:

            def run(log_resolution: float) -> Segmentation:
                labels, modularity = solve(exp(log_resolution))
                details = {"resolution": exp(log_resolution), "modularity": modularity}
                return Segmentation(graph, labels, details=details, recut=self)

            if self.n_segments is None:
                return run(log(self.resolution))
            start = 1.5 * log(self.n_segments / min(_USUAL_COUNT, graph.n_nodes))
            return nearest_count(run, self.n_segments, start, -_LOG_RANGE, _LOG_RANGE)
