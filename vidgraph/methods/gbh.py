"""Hierarchical graph-based segmentation (Grundmann, Kwatra, Han and Essa 2010)."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from vidgraph.algorithms.agglomeration import Stage, merge_tree
from vidgraph.algorithms.felzenszwalb import JOINED, Forest
from vidgraph.algorithms.grouping import count_rows, group_pairs, mean_rows, renumber
from vidgraph.algorithms.histograms import count_bins, pair_distances, unit_mass
from vidgraph.algorithms.regions import Regions, table
from vidgraph.features.standard import (
    contact,
    lab_bins,
    sizes,
    working_flow,
)
from vidgraph.graph.core import VideoGraph
from vidgraph.graph.pooling import find_pairs
from vidgraph.results.segmentation import Segmentation
from vidgraph.segmenters.contract import Method
from vidgraph.segmenters.terms import main_distance, weighted_distances
from vidgraph.support.checks import check_flag, check_number
from vidgraph.support.parallel import spread
from vidgraph.video.pixels import to_lab

N_BINS = 20
CONSTANT_GROWTH, MIN_SIZE_GROWTH = 1.4, 1.2
_FARTHEST = 3  # Chi-square reaches 1 in each of L, a and b.
_NODE_VOXELS = 2000  # What a node of a graph with no pixels stands for.


@dataclass(frozen=True, kw_only=True)
class GBH(Method):
    """Apply Felzenszwalb and Huttenlocher's rule again and again, to ever larger regions.

    Given a video it starts from voxels; given a graph, from that graph's nodes.

    Parameters
    ----------
    n_segments : int, optional
        By default 100, or fewer for a small graph.
    attributes : mapping of str to float
        Further edge attributes, with weights.
    use_flow : bool
        Let temporal edges follow the flow, and compare regions' motion.
    constant : float
        The rule's constant at the first level, in voxels. It grows by 1.4 a level.
    min_size : float
        Smaller regions are absorbed, in voxels. It grows by 1.2 a level.
    """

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
        stages = self._levels(graph)
        tree = merge_tree(graph.n_nodes, iter(stages))
        counts = [int(stage.labels.max()) + 1 for stage in stages]
        labels = tree.cut(self.count_for(graph))
        return Segmentation(graph, labels, tree=tree, details={"level_counts": counts})

    def _levels(self, graph: VideoGraph) -> list[Stage]:
        stages = [_finest_level(graph)]
        labels = stages[0].labels
        regions = self._regions(graph, labels)
        motion = _Motion.of(graph).merged(labels) if graph.has_pixels and self.use_flow else None
        constant, min_size = self._constants(graph)
        while len(regions.pairs):
            distance = _distance(regions, motion)
            min_size *= MIN_SIZE_GROWTH
            order = distance.argsort(kind="stable")
            pairs, forest = regions.pairs[order], Forest(regions.nodes["size"].copy())
            by_rule = pairs[forest.merge(pairs, distance[order], constant) == JOINED]
            joins = np.vstack([by_rule, pairs[forest.absorb(pairs, min_size) == JOINED]])
            labels = forest.labels()
            stages.append(Stage(joins, np.full(len(joins), float(len(stages))), labels))
            regions, motion = regions.merged(labels), motion and motion.merged(labels)
            constant *= CONSTANT_GROWTH
        return stages

    def _regions(self, graph: VideoGraph, labels: np.ndarray) -> Regions:
        own = np.zeros(graph.n_edges) if graph.has_pixels else main_distance(graph)
        sums = np.array([np.ones(graph.n_edges), own, *weighted_distances(graph, self.attributes)])
        edges = table(
            **dict(zip(("contact", "own", "total", "weight"), sums * contact(graph), strict=True))
        )
        regions = Regions(graph.edges, table(size=sizes(graph)), edges)
        regions = regions.merged(labels)
        return replace(regions, nodes=_color_sums(graph, labels)) if graph.has_pixels else regions

    def _constants(self, graph: VideoGraph) -> tuple[float, float]:
        if graph.has_pixels:
            return self.constant, self.min_size
        # Sizes and distances have no known unit, so the constants follow theirs.
        voxel, distance = sizes(graph).mean() / _NODE_VOXELS, main_distance(graph)
        typical = distance.sum() / max(len(distance), 1) or 1
        return self.constant * voxel * typical, self.min_size * voxel


def _finest_level(graph: VideoGraph) -> Stage:
    """Join the per-frame pieces of each supervoxel, if the graph has those."""
    nodes = np.arange(graph.n_nodes)
    labels = renumber(graph.node_attributes.get("supervoxel", nodes))
    first = np.unique(labels, return_index=True)[1][labels]
    joins = np.column_stack([first, nodes])[first != nodes]
    return Stage(joins.astype(np.int32), np.zeros(len(joins)), labels)


def _distance(regions: Regions, motion: "_Motion | None") -> np.ndarray:
    """Compare neighbours by colour and motion, and average in any further attributes."""
    touch, own, total, weight = (regions.edges[k] for k in ("contact", "own", "total", "weight"))
    distance = own / touch
    if "colors" in (regions.nodes.dtype.names or ()):
        histograms = unit_mass(regions.nodes["colors"])
        distance = pair_distances(histograms, regions.pairs, "chi2")
    if motion:
        alike = (1 - distance / _FARTHEST) * (1 - motion.distance(regions.pairs))
        distance = _FARTHEST * (1 - alike)
    return (distance + _FARTHEST * total / touch) / (1 + weight / touch)


def _color_sums(graph: VideoGraph, labels: np.ndarray) -> np.ndarray:
    """Return each region's size in working voxels, and its L, a and b histograms."""
    pixels, n = graph.pixels, int(labels.max()) + 1
    region = np.append(labels, np.int32(-1))[pixels.node_map]
    bins = np.array(spread(lambda t: lab_bins(to_lab(pixels.rgb(t)), N_BINS), range(len(pixels))))
    return table(size=count_rows(region, n), colors=count_bins(region, bins, n, N_BINS))


@dataclass(frozen=True, eq=False)
class _Motion:
    """Histograms of flow direction, one for each slice: a region in one frame."""

    slices: Regions
    region: np.ndarray
    frame: np.ndarray

    @classmethod
    def of(cls, graph: VideoGraph) -> "_Motion":
        area, speed = sizes(graph), np.hypot(*working_flow(graph).T)
        # An even floor keeps still regions alike, whatever the direction of their noise.
        votes = (graph.node_values("flow_histogram") * speed[:, None] + 0.1) * area[:, None]
        sums, touching = table(size=area, votes=votes), graph.edges_of("spatial")
        slices = Regions(touching, sums, table(count=np.ones(len(touching))))
        return cls(slices, np.arange(graph.n_nodes), graph.frame)

    def merged(self, labels: np.ndarray) -> "_Motion":
        n = int(labels.max()) + 1
        keys, group = group_pairs(labels[self.region], n + self.frame, n + self.frame.max() + 1)
        return _Motion(self.slices.merged(group), keys[:, 0], keys[:, 1] - n)

    def distance(self, pairs: np.ndarray) -> np.ndarray:
        """Return chi-square, averaged over the frames in which each pair touches."""
        touching, sums = self.slices.pairs, self.slices.nodes
        chi2 = pair_distances(unit_mass(sums["votes"]), touching, "chi2")
        row = find_pairs(pairs, self.region[touching], int(self.region.max()) + 1)
        return mean_rows(row, chi2, len(pairs), np.minimum(*sums["size"][touching.T]))
