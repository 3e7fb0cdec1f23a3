"""Hierarchical graph-based segmentation (Grundmann, Kwatra, Han and Essa 2010)."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from vidgraph.algorithms.agglomeration import Regions, Stage, merge_tree
from vidgraph.algorithms.felzenszwalb import JOINED, Forest
from vidgraph.algorithms.grouping import count_rows, group_pairs, mean_rows, renumber
from vidgraph.algorithms.histograms import count_bins, pair_distances, unit_mass
from vidgraph.features.standard import contact, lab_bins, sizes
from vidgraph.graph.core import VideoGraph
from vidgraph.graph.pooling import find_pairs
from vidgraph.segmenters.contract import Method
from vidgraph.segmenters.result import Segmentation
from vidgraph.segmenters.terms import main_distance, weighted_distances
from vidgraph.support.checks import check_flag, check_number
from vidgraph.support.parallel import spread
from vidgraph.video.pixels import to_lab

N_BINS = 20
CONSTANT_GROWTH, MIN_SIZE_GROWTH = 1.4, 1.2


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
        labels = renumber(graph.node_attributes.get("supervoxel", np.arange(graph.n_nodes)))
        first = np.unique(labels, return_index=True)[1][labels]
        joins = np.column_stack([first, np.arange(graph.n_nodes)])[
            first != np.arange(graph.n_nodes)
        ]
        own = np.zeros(graph.n_edges) if graph.has_pixels else main_distance(graph)
        total, weight = weighted_distances(graph, self.attributes)
        sums = (
            np.column_stack([np.ones(graph.n_edges), own, total, weight]) * contact(graph)[:, None]
        )
        regions = Regions(graph.edges, sizes(graph)[:, None], sums).merged(labels)
        constant, min_size, motion = self.constant, self.min_size, None
        if graph.has_pixels:
            regions = Regions(regions.pairs, _color_sums(graph, labels), regions.edge_sums)
            motion = _Motion(graph, labels) if self.use_flow else None
        else:  # Sizes and distances have no known unit, so the constants follow theirs.
            voxel = sizes(graph).mean() / 2000
            constant, min_size = (
                constant * voxel * (own.sum() / max(len(own), 1) or 1),
                min_size * voxel,
            )

        stages = [Stage(joins.astype(np.int32), np.zeros(len(joins)), labels)]
        while len(regions.pairs):
            touch, distance, total, weight = regions.edge_sums.T
            distance = distance / touch
            if graph.has_pixels:
                histograms = unit_mass(regions.node_sums[:, 1:].reshape(len(regions), 3, N_BINS))
                distance = pair_distances(histograms, regions.pairs, "chi2")
            if motion:
                distance = 3 * (1 - (1 - distance / 3) * (1 - motion.distance(regions.pairs)))
            distance = (distance + 3 * total / touch) / (1 + weight / touch)

            min_size *= MIN_SIZE_GROWTH
            order = distance.argsort(kind="stable")
            pairs, forest = regions.pairs[order], Forest(regions.node_sums[:, 0])
            by_rule = pairs[forest.merge(pairs, distance[order], constant) == JOINED]
            joins = np.vstack([by_rule, pairs[forest.absorb(pairs, min_size) == JOINED]])
            labels = forest.labels()
            stages.append(Stage(joins, np.full(len(joins), float(len(stages))), labels))
            regions, motion = regions.merged(labels), motion and motion.merged(labels)
            constant *= CONSTANT_GROWTH
        return stages


def _color_sums(graph: VideoGraph, labels: np.ndarray) -> np.ndarray:
    """Return each region's size in working voxels, and its L, a and b histograms."""
    pixels, n = graph.pixels, int(labels.max()) + 1
    region = np.append(labels, np.int32(-1))[pixels.node_map]
    bins = np.array(spread(lambda t: lab_bins(to_lab(pixels.rgb(t)), N_BINS), range(len(pixels))))
    return np.column_stack(
        [count_rows(region, n), count_bins(region, bins, n, N_BINS).reshape(n, -1)]
    )


class _Motion:
    """The regions' histograms of flow direction, frame by frame."""

    def __init__(self, graph: VideoGraph, labels: np.ndarray) -> None:
        area = sizes(graph)
        speed = np.hypot(*(graph.node_values("flow") / graph.pixels.zoom[::-1]).T)
        # An even floor keeps still regions alike, whatever the direction of their noise.
        votes = (graph.node_values("flow_histogram") * speed[:, None] + 0.1) * area[:, None]
        sums, touching = np.column_stack([area, votes]), graph.edges_of("spatial")
        self._slices = Regions(touching, sums, np.empty((len(touching), 0)))
        self._region, self._frame = np.arange(graph.n_nodes), graph.frame
        self.merged(labels)

    def merged(self, labels: np.ndarray) -> "_Motion":
        n = int(labels.max()) + 1
        keys, group = group_pairs(labels[self._region], n + self._frame, n + self._frame.max() + 1)
        self._slices, self._region, self._frame = (
            self._slices.merged(group),
            keys[:, 0],
            keys[:, 1] - n,
        )
        return self

    def distance(self, pairs: np.ndarray) -> np.ndarray:
        """Return chi-square, averaged over the frames in which each pair touches."""
        touching, sums = self._slices.pairs, self._slices.node_sums
        chi2 = pair_distances(unit_mass(sums[:, 1:]), touching, "chi2")
        row = find_pairs(pairs, self._region[touching], int(self._region.max()) + 1)
        return mean_rows(row, chi2, len(pairs), np.minimum(*sums[touching.T, 0]))
