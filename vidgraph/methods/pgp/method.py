"""Parametric graph partitioning (Yu, Le, Zelinsky and Samaras 2015)."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from vidgraph.algorithms.agglomeration import mean_distance, merge_stages, merge_tree
from vidgraph.algorithms.edges import components, spanning_tree
from vidgraph.algorithms.grouping import best_rows
from vidgraph.algorithms.merge_tree import MergeTree
from vidgraph.algorithms.tree_splitting import split_until_connected
from vidgraph.algorithms.weibull import WeibullFit, fit_weibull
from vidgraph.features.geodesic import geodesic_histogram_distance, geodesic_options
from vidgraph.features.standard import centroids
from vidgraph.graph.core import VideoGraph
from vidgraph.methods.pgp.cues import CUES, Cue, location_distance, pgp_cue
from vidgraph.results.segmentation import Segmentation
from vidgraph.segmenters.contract import Method, check_names
from vidgraph.segmenters.terms import linkage_regions, main_distance, unit_distance
from vidgraph.support.checks import check_choice, check_count, check_flag, check_number


@dataclass(frozen=True, kw_only=True)
class PGP(Method):
    """Cut a spanning tree where Weibull mixtures say that its edges are long.

    Parameters
    ----------
    n_segments : int, optional
        By default the fitted thresholds decide.
    attributes : mapping of str to float
        Further edge attributes. Each is a factor in the tree, and has its own threshold.
    cues : sequence of str
        From "intensity", "hue", "ab", "orientation" and "motion". A graph with no pixels uses
        its ``distance`` instead.
    geodesic : bool or mapping
        Add the geodesic histogram; a mapping holds options of `geodesic_histograms`,
        whose ``decay`` is 10 here unless given.
    n_subvolumes : int
        Spans of time with thresholds of their own.
    fit : {"least-squares", "likelihood"}
    margin : float
        Added to every edge's score. Higher gives more segments; 0 is the paper's rule.
    split : bool
        Split segments until each is one blob in every frame.
    """

    graph_options: ClassVar = {"n_superpixels": 300}

    cues: Sequence[str] = CUES[:4]
    geodesic: bool | Mapping[str, Any] = False
    n_subvolumes: int = 4
    fit: str = "least-squares"
    split: bool = True
    margin: float = 0.46

    def __post_init__(self) -> None:
        super().__post_init__()
        object.__setattr__(self, "cues", check_names("cue", self.cues, CUES))
        geodesic_options(self.geodesic)
        check_count("n_subvolumes", self.n_subvolumes)
        check_choice("fit", self.fit, ("least-squares", "likelihood"))
        check_flag("split", self.split)
        check_number("margin", self.margin, -10, 10)

    def segment(self, graph: VideoGraph) -> Segmentation:
        """Label the nodes of `graph`.

        ``details`` holds the ``fits`` (by cue, one per sub-volume), the ``spanning_tree`` as
        edge indices, and each base edge's ``score``; a tree edge is cut where that is 0 or more.
        """
        cues = self._cues(graph)
        weight = location_distance(graph) if graph.has_pixels else np.ones(graph.n_edges)
        weight = np.log(weight + 1e-16)  # A product of distances, as a sum of logarithms.
        for name, cue in cues.items():
            if name != "orientation":
                weight += np.nan_to_num(np.log(cue.distance + 1e-16))

        pruned = _prune(graph, weight)
        tree = pruned[spanning_tree(graph.n_nodes, graph.edges[pruned], weight[pruned])]
        score, fits = self._score(graph, cues, pruned)
        score += self.margin
        kept = tree[score[tree] < 0]
        if self.split and graph.has_pixels:
            place = centroids(graph)
            touching = graph.edges_of("spatial")
            kept = kept[
                split_until_connected(graph.edges[kept], score[kept], touching, graph.frame, place)
            ]

        levels = _hierarchy(graph, kept, score)
        labels = levels.cut(self.n_segments or graph.n_nodes - len(kept))
        details = {"fits": fits, "spanning_tree": tree, "score": score}
        return Segmentation(graph, labels, tree=levels, details=details)

    def _cues(self, graph: VideoGraph) -> dict[str, Cue]:
        if graph.has_pixels:
            cues = {name: pgp_cue(graph, name) for name in self.cues}
        else:
            cues = {"distance": Cue(main_distance(graph), 1.0)}
        if (options := geodesic_options(self.geodesic)) is not None:
            options = {"decay": 10.0} | options
            cues["geodesic"] = Cue(geodesic_histogram_distance(graph, "emd", **options), 1.0)
        for name, say in self.attributes.items():
            attribute = graph.base.attribute(name)
            values, distance = attribute.values, np.full(graph.n_edges, np.nan)
            if attribute.role != "distance":
                values = unit_distance(name, values, attribute.role)
            distance[graph.base.mask(attribute.kind)] = values
            if say:
                cues[f"{name} (attribute)" if name in (*CUES, *cues) else name] = Cue(distance, say)
        return cues

    def _score(
        self, graph: VideoGraph, cues: dict[str, Cue], pruned: np.ndarray
    ) -> tuple[np.ndarray, dict[str, list[WeibullFit]]]:
        n_blocks = max(1, min(self.n_subvolumes, graph.n_frames // 2))
        block = graph.frame[graph.edges].min(axis=1) * n_blocks // graph.n_frames
        sampled = np.zeros(graph.n_edges, bool)
        sampled[pruned] = True
        total = np.zeros(graph.n_edges)
        fits: dict[str, list[WeibullFit]] = {name: [] for name in cues}
        for name, cue in cues.items():
            score = np.zeros(graph.n_edges)
            for b in range(n_blocks):
                here = (block == b) & ~np.isnan(cue.distance)
                quantile = 0.95 if name == "motion" else 0.6
                fit = fit_weibull(cue.distance[here & sampled], method=self.fit, quantile=quantile)
                score[here] = fit.score(cue.distance[here])
                fits[name].append(fit)
            total += cue.say * score
        return total, fits


def _prune(graph: VideoGraph, weight: np.ndarray) -> np.ndarray:
    """Keep the spatial edges, and each node's lightest edge forward and back in time."""
    keep, temporal = graph.base.mask("spatial"), np.flatnonzero(graph.base.mask("temporal"))
    u, v = graph.edges[temporal].T
    forward = graph.frame[u] < graph.frame[v]
    for end in np.where(forward, [u, v], [v, u]):
        keep[temporal[best_rows(end, -weight[temporal])]] = True
    return np.flatnonzero(keep)


def _hierarchy(graph: VideoGraph, kept: np.ndarray, score: np.ndarray) -> MergeTree:
    """Add levels: finer ones cut more tree edges, and coarser ones join by mean score."""
    kept = kept[score[kept].argsort(kind="stable")]
    labels = components(graph.n_nodes, graph.edges[kept])
    regions = linkage_regions(graph, np.exp(score.clip(-20, 20))).merged(labels)
    above = merge_tree(len(regions), merge_stages(regions, mean_distance, size_power=0.4, pace=0.3))
    leaf = np.unique(labels, return_index=True)[1].astype(np.int32)
    merges = np.vstack([graph.edges[kept], leaf[above.merges]])
    return MergeTree(graph.n_nodes, merges, np.append(np.exp(score[kept]), 1 + above.heights))
