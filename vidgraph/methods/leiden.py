"""Leiden communities (Traag et al. 2019), through igraph."""

import random
import threading
from dataclasses import dataclass
from math import exp, log

import igraph
import numpy as np

from vidgraph.graph.core import VideoGraph
from vidgraph.results.segmentation import Segmentation
from vidgraph.segmenters.contract import Method
from vidgraph.segmenters.search import nearest_count
from vidgraph.segmenters.terms import main_affinity, weighted_distances
from vidgraph.support.checks import check_count, check_number

_generator_lock = threading.Lock()  # igraph has one random generator for the whole process.


@dataclass(frozen=True, kw_only=True)
class Leiden(Method):
    """Communities of high modularity, found by the Leiden algorithm.

    Parameters
    ----------
    n_segments : int, optional
        If given, the resolution is searched for about this count.
    attributes : mapping of str to float
        Further edge attributes; each multiplies the affinity by ``exp(-4 weight distance)``.
    affinity : str
        The edge attribute that weights the edges.
    resolution : float
        Higher gives more segments.
    seed : int
    """

    affinity: str = "affinity"
    resolution: float = 1.0
    seed: int = 0

    def __post_init__(self) -> None:
        super().__post_init__()
        check_number("resolution", self.resolution, 1e-9)
        check_count("seed", self.seed, 0)

    def segment(self, graph: VideoGraph) -> Segmentation:
        """Label the nodes of `graph`; ``details`` holds the resolution and the modularity."""
        extra = weighted_distances(graph, self.attributes)[0]
        # The floor keeps an edge of zero affinity an edge.
        weights = (main_affinity(graph, self.affinity) * np.exp(-4 * extra) + 1e-9).tolist()
        network = igraph.Graph(graph.n_nodes, graph.edges.tolist())

        def run(log_resolution: float) -> Segmentation:
            resolution = exp(log_resolution)
            with _generator_lock:
                igraph.set_random_number_generator(random.Random(int(self.seed)))
                try:
                    found = network.community_leiden("modularity", weights or None, resolution)
                finally:
                    igraph.set_random_number_generator(random)
            modularity = network.modularity(found.membership, weights or None, resolution)
            details = {"resolution": resolution, "modularity": modularity}
            return Segmentation(graph, found.membership, details=details, recut=recut)

        def recut(count: int) -> Segmentation:
            return nearest_count(run, count, 1.5 * log(count / min(50, graph.n_nodes)), -14, 14)

        return recut(self.n_segments) if self.n_segments else run(log(self.resolution))
