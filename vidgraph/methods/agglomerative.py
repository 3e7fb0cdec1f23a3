"""The default method: merge neighbouring regions, cheapest first, into one hierarchy."""

from dataclasses import dataclass

from vidgraph.algorithms.agglomeration import Score, mean_distance, merge_stages, merge_tree
from vidgraph.algorithms.merge_tree import MergeTree
from vidgraph.algorithms.regions import Regions
from vidgraph.features.merge_score import merge_cost
from vidgraph.features.region_sums import has_region_features, regions_of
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

_EXACT_BELOW = 300  # nodes; such a graph can afford new scores after every merge
_HASTY_ABOVE = 4000  # regions


def _pace(n_regions: int) -> float:
    """Return the share of the regions that may merge in a stage. The first merges are easy."""
    return 0.75 if n_regions > _HASTY_ABOVE else 0.5


@dataclass(frozen=True, kw_only=True)
class Agglomerative(Method):
    """Merge regions in stages by a learned score, into a hierarchy that cuts at any count.

    Parameters
    ----------
    n_segments : int, optional
        By default the square root of the node count, and at most 100.
    attributes : mapping of str to float
        Further edge attributes, with weights.
    distance : str, optional
        Use average linkage on this edge attribute instead of the learned score. A hand-made
        graph uses ``distance``.
    size_power : float
        Costs grow with region size to this power. Higher gives segments of more even size.

    Notes
    -----
    Joining regions of a and b voxels costs ``(p + 0.05) * (2ab / (a + b)) ** size_power *
    extent ** 0.4``. Here p is the learned chance that they lie in different objects, and the
    extent is the standard deviation of position in their union.

    References
    ----------
    Nunez-Iglesias, Kennedy, Parag, Shi and Chklovskii, "Machine learning of hierarchical
    clustering to segment 2D and 3D images", PLoS ONE 8(8), 2013, for a score learned on the way.

    Examples
    --------
    >>> chain = VideoGraph.from_edges([(0, 1), (1, 2), (2, 3)], distance=[0.1, 0.9, 0.2])
    >>> result = Agglomerative(n_segments=2).segment(chain)
    >>> result.labels.tolist(), result.cut(3).labels.tolist()
    ([1, 1, 2, 2], [1, 1, 2, 3])
    """

    distance: str | None = None
    size_power: float = 0.4

    def __post_init__(self) -> None:
        super().__post_init__()
        check_number("size_power", self.size_power, 0, 2)

    def segment(self, graph: VideoGraph) -> Segmentation:
        """Label the nodes of `graph`; ``tree`` holds every level, and ``details`` the ``score``."""
        regions, score = self.regions(graph)
        tree = self.hierarchy(regions, score)
        details = {"score": "learned" if score is merge_cost else self.distance or "distance"}
        return Segmentation(graph, tree.cut(self.count_for(graph)), tree=tree, details=details)

    def regions(self, graph: VideoGraph, first_frame: int = 0) -> tuple[Regions, Score]:
        """Step 1: return the nodes as a region table, and the score that reads it."""
        if self.distance is not None or not has_region_features(graph):
            own = main_distance(graph, self.distance or "distance")
            return linkage_regions(graph, blend(graph, own, self.attributes)), mean_distance
        regions = regions_of(graph, first_frame)
        if self.attributes:
            total, weight = weighted_distances(graph, self.attributes)
            regions.edges["contact"] = contact = linkage_weights(graph)
            regions.edges["own_total"] = contact * total
            regions.edges["own_weight"] = contact * weight
        return regions, merge_cost

    def hierarchy(self, regions: Regions, score: Score, stop: int = 1) -> MergeTree:
        """Step 2: merge until `stop` regions remain."""
        pace = 0 if len(regions) < _EXACT_BELOW else _pace
        stages = merge_stages(regions, score, size_power=self.size_power, pace=pace, stop=stop)
        return merge_tree(len(regions), stages)
