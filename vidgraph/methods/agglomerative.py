"""The default method: merge neighbouring regions, cheapest first, into one hierarchy."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from vidgraph.algorithms.agglomeration import mean_distance, merge_stages, merge_tree
from vidgraph.algorithms.merge_rules import Apart, Rule
from vidgraph.algorithms.merge_tree import MergeTree
from vidgraph.algorithms.regions import Regions
from vidgraph.features.hierarchy import (
    EXACT_BELOW,
    SIZE_POWER,
    learned_stages,
    level_counts,
    supervoxel_pace,
)
from vidgraph.features.merge_score import LEVELS, ScoreLike, as_score, scored_regions
from vidgraph.features.region_sums import has_region_features
from vidgraph.graph.core import VideoGraph
from vidgraph.results.segmentation import Segmentation
from vidgraph.segmenters.constraints import Constrained
from vidgraph.segmenters.terms import attribute_shifts, blend, linkage_regions, main_distance
from vidgraph.support.checks import check_choice, check_number
from vidgraph.support.errors import InputError


@dataclass(frozen=True, kw_only=True)
class Agglomerative(Constrained):
    """Merge regions by a learned score into supervoxels and then whole things, in one hierarchy.

    Parameters
    ----------
    n_segments : int, optional
        An exact count, instead of a named level.
    level : {"things", "supervoxels"}, optional
        By default whole things and surfaces, as many as the content calls for. The supervoxels
        are compact pieces of those, about 100 to a shot.
    score : MergeScore, path or callable, optional
        Your own, from `fit_merge_score`, or any function from `pair_features` to chances.
    attributes : mapping of str to float
        Further edge attributes, with weights.
    together, apart : sequence of (int, int)
        Pairs of nodes, near or far, that must share a segment, and that must not. They hold at
        every level that has no more segments than `together` leaves.
    distance : str, optional
        Use average linkage on this edge attribute instead of a score. A hand-made graph uses
        ``distance``. There is then no level of things: the default count is the square root of
        the node count, and at most 100.
    size_power : float
        Below the supervoxels, costs grow with region size to this power. Higher evens them out.

    Notes
    -----
    Let p be the learned chance that two regions, of a and b voxels, lie in different things. Up to
    the supervoxels, joining them costs ``(p + 0.05) * (2ab / (a + b)) ** size_power *
    extent ** 0.4``, where the extent is the standard deviation of position in their union. From
    there to the things it costs p alone, up to 1/2. Above those, small things go first.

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
    >>> Agglomerative(n_segments=2, apart=[(0, 1)]).segment(chain).labels.tolist()
    [1, 2, 2, 2]
    """

    level: str | None = None
    score: ScoreLike = None
    distance: str | None = None
    size_power: float = SIZE_POWER

    def __post_init__(self) -> None:
        super().__post_init__()
        check_number("size_power", self.size_power, 0, 2)
        check_choice("level", self.level, (None, *LEVELS))
        for one, other in (("level", "n_segments"), ("score", "distance")):
            if getattr(self, one) is not None and getattr(self, other) is not None:
                raise InputError(f"give {one} or {other}, not both")
        object.__setattr__(self, "score", as_score(self.score))

    def segment(self, graph: VideoGraph) -> Segmentation:
        """Label the nodes of `graph`.

        ``tree`` holds every level. ``details`` names the ``score``, counts the ``levels``, and
        keeps the ``settings`` with which `explain_merge` makes the merges again.
        """
        regions = self.regions(graph)
        if np.size(self.together) or np.size(self.apart):
            tree = self._constrained_hierarchy(regions)
        else:
            tree = self.hierarchy(regions)
        learned = is_learned(regions)
        levels = level_counts(tree) if learned else {"supervoxels": self.count_for(graph)}
        count = self.n_segments or levels[self.level or ("things" if learned else "supervoxels")]
        name = ("own" if self.score else "learned") if learned else self.distance or "distance"
        settings = {"size_power": self.size_power, "attributes": dict(self.attributes)}
        details = {"score": name, "levels": levels, "settings": settings}
        return Segmentation(graph, tree.cut(count), tree=tree, details=details)

    def regions(self, graph: VideoGraph, first_frame: int = 0) -> Regions:
        """Step 1: return the nodes as a region table. `first_frame` places a window in time."""
        score = as_score(self.score)
        if score is None and (self.distance is not None or not has_region_features(graph)):
            if self.level == "things":
                raise InputError(
                    'the level "things" needs a merge score, so a built graph and no distance='
                )
            own = main_distance(graph, self.distance or "distance")
            return linkage_regions(graph, blend(graph, own, self.attributes))
        regions = scored_regions(graph, score.attributes if score else (), first_frame)
        if self.attributes:
            shifts = attribute_shifts(graph, self.attributes)
            regions.edges["shift"] = regions.edges["contact"] * shifts
        return regions

    def hierarchy(self, regions: Regions, stop: int = 1, rules: Sequence[Rule] = ()) -> MergeTree:
        """Step 2: merge until `stop` regions remain."""
        if is_learned(regions):
            stages = learned_stages(regions, as_score(self.score), self.size_power, stop, rules)
        else:
            pace = 0 if len(regions) < EXACT_BELOW else supervoxel_pace
            stages = merge_stages(
                regions,
                mean_distance,
                size_power=self.size_power,
                pace=pace,
                stop=stop,
                rules=rules,
            )
        return merge_tree(len(regions), stages)

    def _constrained_hierarchy(self, regions: Regions) -> MergeTree:
        """Join what must be together first, and then make no merge that joins a pair apart."""
        wanted = self.constraints(len(regions))
        apart = Apart(wanted.apart)
        above = self.hierarchy(regions.merged(wanted.group), rules=[apart])
        fewest = above.n_leaves - len(above.merges)
        if len(apart.pairs) and (self.n_segments or fewest) < fewest:
            raise InputError(
                f"contradictory constraints: with apart=, merging ends at {fewest} segments, "
                f"but n_segments is {self.n_segments}"
            )
        a_node = np.unique(wanted.group, return_index=True)[1]
        heights = np.append(np.zeros(len(wanted.joins)), above.heights)
        return MergeTree(len(regions), np.vstack([wanted.joins, a_node[above.merges]]), heights)


def is_learned(regions: Regions) -> bool:
    """Say whether a table of `Agglomerative.regions` is for a merge score, not for linkage."""
    return "distance" not in (regions.edges.dtype.names or ())
