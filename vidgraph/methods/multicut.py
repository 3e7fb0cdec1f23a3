"""The multicut method: signed weights decide the segments, and how many there are."""

from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np
from scipy.special import expit, logit

from vidgraph.algorithms.agglomeration import merge_tree
from vidgraph.algorithms.edges import components
from vidgraph.algorithms.grouping import sum_rows
from vidgraph.algorithms.merge_rules import Apart, Quotas
from vidgraph.algorithms.merge_tree import MergeTree
from vidgraph.algorithms.multicut import contract, multicut
from vidgraph.algorithms.regions import Regions, table
from vidgraph.features.hierarchy import supervoxel_stages
from vidgraph.features.merge_score import LEVELS, PairTable, ScoreLike, as_score, score_for
from vidgraph.features.region_sums import OVERLAP_PER_LENGTH, has_region_features
from vidgraph.graph.core import VideoGraph
from vidgraph.methods.agglomerative import Agglomerative
from vidgraph.results.segmentation import Segmentation
from vidgraph.segmenters.constraints import Constrained, Constraints
from vidgraph.segmenters.terms import attribute_shifts, main_distance, typical, unit_distance
from vidgraph.support.checks import check_number
from vidgraph.support.errors import InputError

# The learned chance is surer of regions than of superpixels, so the problem is posed on a fine
# level of the default hierarchy. These counts and `threshold` were chosen on Chen and DAVIS.
NODES_PER_REGION, FEWEST_REGIONS = 200, 200  # In each shot.
REGIONS_PER_SEGMENT = 4  # At least, so that the multicut makes the answer and not that hierarchy.
_SUREST = 1e-4  # No single edge may have an infinite weight.


@dataclass(frozen=True, kw_only=True)
class Multicut(Constrained):
    """Cut the edges that repel and spare those that attract; the count follows from the weights.

    The energy is the sum of the signed weights of the cut edges. On a built graph, two regions
    whose chance of lying in different objects is p get the weight
    ``sqrt(contact) * (logit(threshold) - logit(p))``. Added edges are lifted: they count in the
    energy, but each segment is connected without them.

    Parameters
    ----------
    n_segments : int, optional
        By default the energy decides. For a count, the greedy contraction stops early or goes on.
    score : MergeScore, path or callable, optional
        Your own source of p, as for `Agglomerative`.
    attributes : mapping of str to float
        Further edge attributes, with weights.
    together, apart : sequence of (int, int)
        Pairs of nodes, near or far, that must share a segment, and that must not.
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

    score: ScoreLike = None
    signed: str | None = None
    threshold: float = 0.5

    def __post_init__(self) -> None:
        super().__post_init__()
        check_number("threshold", self.threshold, _SUREST, 1 - _SUREST)
        if self.score is not None and self.signed is not None:
            raise InputError("give score or signed, not both")
        object.__setattr__(self, "score", as_score(self.score))

    def segment(self, graph: VideoGraph) -> Segmentation:
        """Label the nodes of `graph`.

        ``details`` holds the problem, as each node's ``region`` and the regions' ``pairs``, their
        ``weights`` and which are ``lifted``; the ``energy`` of its solution; and the ``energies``
        on the way there.
        """
        wanted = self.constraints(graph.n_nodes)
        learned = self.signed is None and (self.score is not None or has_region_features(graph))
        fewest = REGIONS_PER_SEGMENT * (self.n_segments or 0)
        while True:
            problem = (
                self._learned(graph, wanted, fewest) if learned else self._given(graph, wanted)
            )
            labels, energies = problem.solve()
            found = int(labels.max()) + 1
            on_nodes = len(problem.within) == len(wanted.joins)
            if on_nodes or self.n_segments or 2 * found <= len(labels):
                break
            fewest = REGIONS_PER_SEGMENT * found

        tree = problem.levels(labels)
        coarsest = tree.n_leaves - len(tree.merges)
        if len(wanted.apart) and (self.n_segments or coarsest) < coarsest:
            raise InputError(
                f"contradictory constraints: with apart=, merging ends at {coarsest} segments, "
                f"but n_segments is {self.n_segments}"
            )
        details = {
            name: getattr(problem, name) for name in ("region", "pairs", "weights", "lifted")
        }
        details |= {"energies": energies, "energy": energies[-1]}
        return Segmentation(graph, tree.cut(self.n_segments or found), tree=tree, details=details)

    def _learned(self, graph: VideoGraph, wanted: Constraints, fewest: int) -> "Problem":
        """Merge the nodes into `fewest` regions or more, and weigh their pairs by the score."""
        score = as_score(self.score)
        nodes = Agglomerative(attributes=self.attributes, score=score).regions(graph)
        local, lifted = _by_kind(graph, nodes)
        groups = local.merged(wanted.group)
        rules = Apart(wanted.apart), _quotas(groups, fewest)
        tree = merge_tree(len(groups), supervoxel_stages(groups, score, rules=rules))
        a_node = np.unique(wanted.group, return_index=True)[1]
        within, region = np.vstack([wanted.joins, a_node[tree.merges]]), tree.cut(1)[wanted.group]

        scores = dict.fromkeys(score_for(level, score) for level in LEVELS)

        def weighed(regions: Regions) -> tuple[np.ndarray, np.ndarray]:
            contact = regions.edges["length"] + regions.edges["overlap"] / OVERLAP_PER_LENGTH
            # The regions lie between the levels that the two shipped scores know, so both vote.
            features = PairTable(regions)
            votes = [self._attraction(features.chances(each)) for each in scores]
            return regions.pairs, np.sqrt(contact) * np.mean(votes, axis=0)

        near, far = (weighed(each.merged(region)) for each in (local, lifted))
        return Problem.of(within, region, near, far, a_node[wanted.apart])

    def _given(self, graph: VideoGraph, wanted: Constraints) -> "Problem":
        """Pose the problem on the graph's own nodes, once those that must be together are one."""
        size, weights = table(size=np.ones(graph.n_nodes)), table(weight=self._given_weights(graph))
        tables = _by_kind(graph, Regions(graph.edges, size, weights))
        merged = [each.merged(wanted.group) for each in tables]
        near, far = ((each.pairs, each.edges["weight"]) for each in merged)
        a_node = np.unique(wanted.group, return_index=True)[1]
        return Problem.of(wanted.joins, wanted.group, near, far, a_node[wanted.apart])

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


def _by_kind(graph: VideoGraph, nodes: Regions) -> list[Regions]:
    """Return a graph's table twice: with its touching edges, and with its added ones."""
    masks = map(graph.base.mask, ("touching", "added"))
    return [replace(nodes, pairs=nodes.pairs[mask], edges=nodes.edges[mask]) for mask in masks]


def _quotas(regions: Regions, fewest: int) -> Quotas:
    """Give each shot the regions that it would get alone, and at least its share of `fewest`."""
    part = components(len(regions), regions.pairs)
    n_nodes = sum_rows(part, regions.nodes["n_nodes"], int(part.max()) + 1)
    share = np.ceil(fewest * np.bincount(part) / len(part))
    wanted = np.maximum(n_nodes // NODES_PER_REGION, share).clip(FEWEST_REGIONS)
    return Quotas(part, wanted.astype(np.int64))


@dataclass(frozen=True, eq=False)
class Problem:
    """A lifted multicut problem on regions of a graph.

    Attributes
    ----------
    within : (n_nodes - n_regions, 2) ndarray of int
        The merges of nodes that make the regions.
    region : (n_nodes,) ndarray of int
    pairs, weights, lifted : ndarray
        The regions' edges, as `multicut` takes them.
    """

    within: np.ndarray
    region: np.ndarray
    pairs: np.ndarray
    weights: np.ndarray
    lifted: np.ndarray

    @classmethod
    def of(
        cls,
        within: np.ndarray,
        region: np.ndarray,
        local: tuple[np.ndarray, np.ndarray],
        lifted: tuple[np.ndarray, np.ndarray],
        apart: np.ndarray,
    ) -> "Problem":
        """Join `local` and `lifted` (pairs, weights); nodes that are `apart` repel infinitely."""
        pairs = np.vstack([local[0], lifted[0], region[apart]])
        weights = np.concatenate([local[1], lifted[1], np.full(len(apart), -np.inf)])
        return cls(within, region, pairs, weights, np.arange(len(pairs)) >= len(local[0]))

    def solve(self) -> tuple[np.ndarray, list[float]]:
        """Return each region's segment, and the energies on the way."""
        return multicut(int(self.region.max()) + 1, self.pairs, self.weights, self.lifted)

    def levels(self, labels: np.ndarray) -> MergeTree:
        """Return a tree that has a solution as a level, by contracting in three rounds.

        The first stays inside its segments, and the second goes on between them. The third joins
        what only lifted edges connect. Heights run from 0 to 1, and pass 1/2 about where merges
        start to raise the energy.
        """
        n, inside = len(labels), labels[self.pairs[:, 0]] == labels[self.pairs[:, 1]]
        merges, savings = contract(n, self.pairs[inside], self.weights[inside], self.lifted[inside])
        for lifted in (self.lifted, np.isinf(self.weights)):
            group = components(n, merges)
            a_region, ends = np.unique(group, return_index=True)[1], group[self.pairs]
            between = ends[:, 0] != ends[:, 1]
            more = contract(len(a_region), ends[between], self.weights[between], lifted[between])
            merges, savings = np.vstack([merges, a_region[more[0]]]), np.append(savings, more[1])
        heights = np.maximum.accumulate(expit(-savings / typical(np.abs(self.weights))))
        a_node = np.unique(self.region, return_index=True)[1]
        return MergeTree(
            len(self.region),
            np.vstack([self.within, a_node[merges]]),
            np.append(np.zeros(len(self.within)), heights),
        )
