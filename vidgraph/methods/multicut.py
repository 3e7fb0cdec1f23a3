"""The multicut method: signed weights decide the segments, and how many there are."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from scipy.special import expit, logit

from vidgraph.algorithms.edges import components
from vidgraph.algorithms.merge_tree import MergeTree
from vidgraph.algorithms.multicut import contract, multicut
from vidgraph.algorithms.regions import Regions, table
from vidgraph.features.merge_score import wrong_merge_chance
from vidgraph.features.region_sums import has_region_features
from vidgraph.graph.core import VideoGraph
from vidgraph.methods.agglomerative import Agglomerative
from vidgraph.results.segmentation import Segmentation
from vidgraph.segmenters.contract import Method
from vidgraph.segmenters.terms import attribute_shifts, main_distance, typical, unit_distance
from vidgraph.support.checks import check_number
from vidgraph.support.errors import InputError

# The learned chance is far surer of large regions than of superpixels, so the problem is posed on
# a coarse level of the default hierarchy. This ratio and `threshold` were chosen on Chen and DAVIS.
NODES_PER_REGION, FEWEST_REGIONS = 500, 24
_OVERLAP_PER_LENGTH = 4  # So many pixels of overlap count as one of border.
_SUREST = 1e-4  # No single edge may have an infinite weight.


@dataclass(frozen=True, kw_only=True)
class Multicut(Method):
    """Cut the edges that repel and spare those that attract; the count follows from the weights.

    The energy is the sum of the signed weights of the cut edges. On a built graph, two regions
    whose chance of lying in different objects is p get the weight
    ``contact * (logit(threshold) - logit(p))``.

    Parameters
    ----------
    n_segments : int, optional
        By default the energy decides. For a count, the greedy contraction stops early or goes on.
    attributes : mapping of str to float
        Further edge attributes, with weights.
    signed : str, optional
        Take the weights from this signed edge attribute, on the graph's own nodes. A hand-made
        graph uses its only signed attribute, or else its ``distance``.
    threshold : float
        The chance at which an edge neither attracts nor repels. Higher gives fewer segments.

    References
    ----------
    Keuper, Levinkov, Bonneel, Lavoue, Brox and Andres, "Efficient decomposition of image and mesh
    graphs by lifted multicuts", ICCV 2015.

    Examples
    --------
    >>> triangle = VideoGraph.from_edges([(0, 1), (1, 2), (0, 2)])
    >>> triangle.set_edge_values("mine", [3, 1, -2], role="signed")
    >>> result = Multicut(signed="mine").segment(triangle)
    >>> result.labels.tolist(), result.details["energy"]
    ([1, 1, 2], -1.0)
    """

    registered_name: ClassVar[str] = "multicut"

    signed: str | None = None
    threshold: float = 0.35

    def __post_init__(self) -> None:
        super().__post_init__()
        check_number("threshold", self.threshold, _SUREST, 1 - _SUREST)

    def segment(self, graph: VideoGraph) -> Segmentation:
        """Label the nodes of `graph`.

        ``details`` holds the problem, as each node's ``region`` and the regions' ``pairs`` and
        ``weights``; the ``energy`` of its solution; and the ``energies`` on the way there.
        """
        if self.signed is None and has_region_features(graph):
            within, pairs, weights = self._learned_weights(graph)
        else:
            within, pairs, weights = graph.edges[:0], graph.edges, self._given_weights(graph)
        region = components(graph.n_nodes, within)
        labels, energies = multicut(int(region.max()) + 1, pairs, weights)

        tree = _levels(within, region, pairs, weights, labels)
        details = {"region": region, "pairs": pairs, "weights": weights, "energies": energies}
        return Segmentation(
            graph,
            tree.cut(self.n_segments or int(labels.max()) + 1),
            tree=tree,
            details=details | {"energy": energies[-1]},
        )

    def _learned_weights(self, graph: VideoGraph) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return the merges that make the regions, and the regions' pairs and weights."""
        merging = Agglomerative(attributes=self.attributes)
        nodes = merging.regions(graph)
        count = max(graph.n_nodes // NODES_PER_REGION, FEWEST_REGIONS)
        tree = merging.hierarchy(nodes, stop=count)
        regions = nodes.merged(tree.cut(count))
        contact = regions.edges["length"] + regions.edges["overlap"] / _OVERLAP_PER_LENGTH
        return tree.merges, regions.pairs, contact * self._attraction(wrong_merge_chance(regions))

    def _given_weights(self, graph: VideoGraph) -> np.ndarray:
        signed = [name for name, each in graph.edge_attributes.items() if each.role == "signed"]
        shifts = attribute_shifts(graph, self.attributes)
        if self.signed is None and not signed:
            distance = unit_distance("distance", main_distance(graph), "distance")
            return self._attraction(distance) - shifts
        if self.signed is None and len(signed) > 1:
            raise InputError(f"{', '.join(signed)} are all signed; choose one with signed=")
        name = self.signed or signed[0]
        values = graph.edge_values(name).astype(float)
        if name not in signed:
            raise InputError(
                f'{name!r} is not signed; set it with role="signed", positive where nodes attract'
            )
        return values - typical(np.abs(values)) * shifts

    def _attraction(self, chance: np.ndarray) -> np.ndarray:
        return logit(self.threshold) - logit(chance.astype(float).clip(_SUREST, 1 - _SUREST))


def _levels(
    within: np.ndarray,
    region: np.ndarray,
    pairs: np.ndarray,
    weights: np.ndarray,
    labels: np.ndarray,
) -> MergeTree:
    """Return a tree that has the solution as a level: contract inside its segments, then between.

    Heights run from 0 to 1, and pass 1/2 about where merges start to raise the energy.
    """
    inside = labels[pairs[:, 0]] == labels[pairs[:, 1]]
    below, gains = contract(len(labels), pairs[inside], weights[inside])
    segments = Regions(pairs, table(size=np.ones(len(labels))), table(weight=weights)).merged(
        labels
    )
    above, losses = contract(len(segments), segments.pairs, segments.edges["weight"])
    a_node, a_region = (np.unique(each, return_index=True)[1] for each in (region, labels))
    merges = np.vstack([within, a_node[below], a_node[a_region[above]]])
    heights = expit(-np.append(gains, losses) / typical(np.abs(weights)))
    heights = np.append(np.zeros(len(within)), np.maximum.accumulate(heights))
    return MergeTree(len(region), merges, heights)
