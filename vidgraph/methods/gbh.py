"""Hierarchical graph-based segmentation.

Level 0 groups voxels (see `cues.supervoxels`). Each further level compares the regions of the one
before by their histograms, and applies Felzenszwalb and Huttenlocher's rule to them afresh. The
constants are those of LIBSVX's version.

References
----------
Grundmann, Kwatra, Han and Essa, "Efficient hierarchical graph-based video segmentation", CVPR 2010.

Xu and Corso, "Evaluation of super-voxel methods for early video processing", CVPR 2012.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np

from vidgraph.algorithms.agglomeration import Stage, merge_tree
from vidgraph.algorithms.edges import components
from vidgraph.algorithms.felzenszwalb import JOINED, Forest
from vidgraph.algorithms.grouping import count_rows, group_pairs, mean_rows, renumber
from vidgraph.algorithms.histograms import count_bins, pair_distances, unit_mass
from vidgraph.algorithms.regions import Regions, table
from vidgraph.features.standard import contact, lab_bins, sizes, working_flow
from vidgraph.graph.core import VideoGraph
from vidgraph.graph.pooling import find_pairs
from vidgraph.results.segmentation import Segmentation
from vidgraph.segmenters.contract import Method
from vidgraph.segmenters.terms import attribute_shifts, main_distance, shifted, typical
from vidgraph.support.checks import check_flag, check_number
from vidgraph.support.parallel import spread
from vidgraph.video.pixels import to_lab

N_BINS = 20  # For each of L, a and b.
CONSTANT_GROWTH, MIN_SIZE_GROWTH = 1.4, 1.2  # From one level to the next.
FARTHEST = 3  # Chi-square reaches 1 in each of L, a and b.
_NODE_VOXELS = 2000  # What a node of a graph with no pixels stands for.
_STILL = 0.1  # Pixels a frame, voted in every direction, so that still regions stay alike.


@dataclass(frozen=True, kw_only=True)
class GBH(Method):
    """Apply Felzenszwalb and Huttenlocher's rule again and again, to ever larger regions.

    Given a video it starts from voxels; given a graph, from that graph's nodes.

    Parameters
    ----------
    n_segments : int, optional
        By default the square root of the node count, at most 100.
    attributes : mapping of str to float
        Further edge attributes, with weights.
    use_flow : bool
        Let temporal edges follow the flow, and compare regions' motion.
    constant : float
        The rule's constant at the first level, in voxels. It grows by 1.4 a level.
    min_size : float
        Smaller regions are absorbed, in voxels. It grows by 1.2 a level.

    References
    ----------
    Grundmann, Kwatra, Han and Essa, "Efficient hierarchical graph-based video segmentation",
    CVPR 2010.

    Examples
    --------
    >>> import vidgraph as vg
    >>> result = vg.segment(vg.sample_clip(3, (48, 64)), GBH(n_segments=5))
    >>> result.n_segments, result.details["level_counts"][-1]
    (5, 1)
    """

    registered_name: ClassVar[str] = "gbh"

    use_flow: bool = True
    constant: float = 200.0
    min_size: float = 100.0

    def __post_init__(self) -> None:
        super().__post_init__()
        check_flag("use_flow", self.use_flow)
        check_number("constant", self.constant, 1e-6)
        check_number("min_size", self.min_size)

    @property
    def graph_options(self) -> dict[str, Any]:
        """The graph for a video: the per-frame pieces of the finest level."""
        return {"superpixels": "supervoxels", "flow": "dis" if self.use_flow else "none"}

    def segment(self, graph: VideoGraph) -> Segmentation:
        """Label the nodes of `graph`. ``cut(height=n)`` is level n; ``details`` has the counts."""
        joins, labels = _finest_level(graph)
        nodes = Regions(graph.edges, table(size=sizes(graph)), table(contact=contact(graph)))
        evidence = self._evidence(graph, labels)
        finest = Stage(joins, np.zeros(len(joins)), labels, nodes, evidence.regions)
        stages = [finest, *levels(evidence, self.constant, self.min_size)]
        tree = merge_tree(graph.n_nodes, iter(stages))
        counts = [int(stage.labels.max()) + 1 for stage in stages]
        labels = tree.cut(self.count_for(graph))
        return Segmentation(graph, labels, tree=tree, details={"level_counts": counts})

    def _evidence(self, graph: VideoGraph, labels: np.ndarray) -> "Evidence":
        touch = contact(graph)
        sums = {"contact": touch, "shift": touch * attribute_shifts(graph, self.attributes)}
        if graph.has_pixels:
            regions = Regions(graph.edges, table(size=sizes(graph)), table(**sums)).merged(labels)
            motion = Motion.of(graph).merged(labels) if self.use_flow else None
            return Evidence(replace(regions, nodes=_color_sums(graph, labels)), _color, motion)
        # Sizes and distances have no known unit, so each is measured by its own mean.
        size, distance = sizes(graph), main_distance(graph)
        nodes = table(size=size * (_NODE_VOXELS / size.mean()))
        edges = table(**sums, distance=touch * distance / typical(distance))
        return Evidence(Regions(graph.edges, nodes, edges).merged(labels), _mean_distance)


def levels(evidence: "Evidence", constant: float, min_size: float) -> Iterator[Stage]:
    """Yield the levels above level 0, until no regions touch; a level's height is its number."""
    level = 0
    while len(evidence.regions.pairs):
        level, min_size = level + 1, min_size * MIN_SIZE_GROWTH
        # 1. Weigh the borders. The weights stay fixed for the whole level.
        distance = evidence.distance()
        order = distance.argsort(kind="stable")
        pairs = evidence.regions.pairs[order]
        # 2. Apply the rule, with every region's internal difference back at 0.
        forest = Forest(evidence.regions.nodes["size"])
        by_rule = pairs[forest.merge(pairs, distance[order], constant) == JOINED]
        # 3. Absorb the regions that are still too small.
        joins = np.vstack([by_rule, pairs[forest.absorb(pairs, min_size) == JOINED]])
        # 4. Add up the histograms, and ask less of the next level.
        labels, before = forest.labels(), evidence.regions
        evidence, constant = evidence.merged(labels), constant * CONSTANT_GROWTH
        yield Stage(joins, np.full(len(joins), float(level)), labels, before, evidence.regions)


@dataclass(frozen=True, eq=False)
class Evidence:
    """One level's regions, a function that compares their appearance, and perhaps their motion."""

    regions: Regions
    appearance: Callable[[Regions], np.ndarray]
    motion: "Motion | None" = None

    def merged(self, labels: np.ndarray) -> "Evidence":
        """Return the evidence on the coarser regions that `labels` make."""
        motion = self.motion and self.motion.merged(labels)
        return Evidence(self.regions.merged(labels), self.appearance, motion)

    def distance(self) -> np.ndarray:
        """Return, per border, ``3 (1 - (1 - colour / 3) (1 - motion))``, with any attributes."""
        distance, edges = self.appearance(self.regions), self.regions.edges
        if self.motion:
            alike = (1 - distance / FARTHEST) * (1 - self.motion.distance(self.regions.pairs))
            distance = FARTHEST * (1 - alike)
        return shifted(distance, edges["shift"] / edges["contact"])


def _color(regions: Regions) -> np.ndarray:
    return pair_distances(unit_mass(regions.nodes["colors"]), regions.pairs, "chi2")


def _mean_distance(regions: Regions) -> np.ndarray:
    return regions.edges["distance"] / regions.edges["contact"]


def _finest_level(graph: VideoGraph) -> tuple[np.ndarray, np.ndarray]:
    """Return the merges that join the per-frame pieces of any supervoxels, and the labels."""
    nodes = np.arange(graph.n_nodes)
    labels = renumber(graph.node_attributes.get("supervoxel", nodes))
    if len(graph.dropped):  # A supervoxel must not bridge parts that were cut apart.
        labels = renumber(labels * np.int64(len(nodes)) + components(len(nodes), graph.edges))
    first = np.unique(labels, return_index=True)[1][labels]
    joins = np.column_stack([first, nodes])[first != nodes]
    return joins.astype(np.int32), labels


def _color_sums(graph: VideoGraph, labels: np.ndarray) -> np.ndarray:
    """Return each region's size in working voxels, and its L, a and b histograms."""
    pixels, n = graph.pixels, int(labels.max()) + 1
    region = np.append(labels, np.int32(-1))[pixels.node_map]
    bins = np.array(spread(lambda t: lab_bins(to_lab(pixels.rgb(t)), N_BINS), range(len(pixels))))
    return table(size=count_rows(region, n), colors=count_bins(region, bins, n, N_BINS))


@dataclass(frozen=True, eq=False)
class Motion:
    """Histograms of flow direction, one for each slice: a region in one frame."""

    slices: Regions
    region: np.ndarray
    frame: np.ndarray

    @classmethod
    def of(cls, graph: VideoGraph) -> "Motion":
        """Return the nodes as slices; a pixel votes with its speed."""
        area, speed = sizes(graph), np.hypot(*working_flow(graph).T)
        votes = (graph.node_values("flow_histogram") * speed[:, None] + _STILL) * area[:, None]
        sums, touching = table(size=area, votes=votes), graph.edges_of("spatial")
        slices = Regions(touching, sums, table(count=np.ones(len(touching))))
        return cls(slices, np.arange(graph.n_nodes), graph.frame)

    def merged(self, labels: np.ndarray) -> "Motion":
        """Join the slices whose regions merge, frame by frame."""
        n = int(labels.max()) + 1
        keys, group = group_pairs(labels[self.region], n + self.frame, n + self.frame.max() + 1)
        return Motion(self.slices.merged(group), keys[:, 0], keys[:, 1] - n)

    def distance(self, pairs: np.ndarray) -> np.ndarray:
        """Return chi-square, averaged over the frames where each pair touches, by the smaller."""
        touching, sums = self.slices.pairs, self.slices.nodes
        chi2 = pair_distances(unit_mass(sums["votes"]), touching, "chi2")
        row = find_pairs(pairs, self.region[touching], int(self.region.max()) + 1)
        return mean_rows(row, chi2, len(pairs), np.minimum(*sums["size"][touching.T]))
