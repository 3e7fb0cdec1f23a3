"""The default method: merge neighbouring regions, cheapest first, into one hierarchy."""

from dataclasses import dataclass

import numpy as np

from vidgraph.algorithms.agglomeration import Regions, mean_distance, merge_stages, merge_tree
from vidgraph.features.merge_score import merge_cost, shipped_layers
from vidgraph.features.region_pairs import has_region_features, regions_of
from vidgraph.graph.core import VideoGraph
from vidgraph.results.segmentation import Segmentation
from vidgraph.segmenters.contract import Method
from vidgraph.segmenters.terms import (
    blend,
    linkage_regions,
    linkage_weights,
    main_distance,
    weighted_distances,
)
from vidgraph.support.checks import check_number

_PACE = 0.5
_EXACT_BELOW = 300  # nodes; such a graph can afford new scores after every merge


@dataclass(frozen=True, kw_only=True)
class Agglomerative(Method):
    """Merge regions in stages by a learned score, into a hierarchy that cuts at any count.

    Parameters
    ----------
    n_segments : int, optional
        By default 100, or fewer for a small graph.
    attributes : mapping of str to float
        Further edge attributes, with weights.
    distance : str, optional
        Use average linkage on this edge attribute instead of the learned score. A graph built
        without the learned contours, or by hand, uses ``distance``.
    size_power : float
        Costs grow with region size to this power. Higher gives segments of more even size.
    """

    distance: str | None = None
    size_power: float = 0.3

    def __post_init__(self) -> None:
        super().__post_init__()
        check_number("size_power", self.size_power, 0, 2)

    def segment(self, graph: VideoGraph) -> Segmentation:
        """Label the nodes of `graph`; the result's ``tree`` holds every level."""
        learned = self.distance is None and has_region_features(graph)
        if learned:
            regions, score = regions_of(graph), self._learned_score
            if self.attributes:
                weights = linkage_weights(graph)
                extra = np.array(weighted_distances(graph, self.attributes)) * weights
                edge_sums = np.column_stack([regions.edge_sums, weights, *extra])
                regions = Regions(regions.pairs, regions.node_sums, edge_sums)
        else:
            own = main_distance(graph, self.distance or "distance")
            regions = linkage_regions(graph, blend(graph, own, self.attributes))
        stages = merge_stages(
            regions,
            score if learned else mean_distance,
            size_power=self.size_power,
            pace=0 if graph.n_nodes < _EXACT_BELOW else _PACE,
        )
        tree = merge_tree(graph.n_nodes, stages)
        details = {"score": "learned" if learned else self.distance or "distance"}
        return Segmentation(graph, tree.cut(self.count_for(graph)), tree=tree, details=details)

    def _learned_score(self, regions: Regions) -> np.ndarray:
        if not self.attributes:
            return merge_cost(regions, shipped_layers())
        touch, total, weight = regions.edge_sums[:, -3:].T
        return merge_cost(regions, shipped_layers(), total / touch, weight / touch)
