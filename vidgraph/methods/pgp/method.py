"""`PGP`: its parameters, and the way from a graph through `partition` to a result."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, ClassVar

import numpy as np

from vidgraph.algorithms.agglomeration import mean_distance, merge_stages, merge_tree
from vidgraph.algorithms.edges import components
from vidgraph.algorithms.merge_tree import MergeTree
from vidgraph.algorithms.regions import Regions, table
from vidgraph.features.geodesic import geodesic_options
from vidgraph.features.standard import centroids, sizes
from vidgraph.graph.core import VideoGraph
from vidgraph.graph.pooling import find_pairs
from vidgraph.methods.pgp.cues import CUES, geodesic
from vidgraph.methods.pgp.edges import Candidates, flow_edges, plain_edges, touching, window_edges
from vidgraph.methods.pgp.steps import Cue, Layout, Partition, partition
from vidgraph.results.segmentation import Segmentation
from vidgraph.segmenters.contract import Method, check_names
from vidgraph.segmenters.terms import attribute_shifts, main_distance, shifted
from vidgraph.support.checks import check_choice, check_count, check_flag, check_number

STEPS = ("window", "fit")
# For the levels above PGP's own, which the paper lacks; see `merge_stages`.
_SIZE_POWER, _PACE = 0.4, 0.3


@dataclass(frozen=True, kw_only=True)
class PGP(Method):
    """Cut a spanning tree where Weibull mixtures say that its edges are long.

    Given a video, it starts from 300 entropy-rate superpixels a frame, as the papers do.

    Parameters
    ----------
    n_segments : int, optional
        By default the fitted thresholds decide.
    attributes : mapping of str to float
        Further edge attributes, with weights. They move each cue's distance.
    cues : sequence of str
        From "intensity", "hue", "ab", "orientation" and "motion". A graph with no pixels uses
        its ``distance`` instead.
    geodesic : bool or mapping
        Add Le et al.'s geodesic histogram; a mapping holds options of `geodesic_histograms`.
    n_subvolumes : int
        Spans of time with thresholds of their own.
    fit : {"least-squares", "likelihood"}
        How `fit_weibull` fits.
    margin : float
        Added to every edge's score. Higher gives more segments; 0 is the paper's rule.
    split : bool
        Split segments until each is one blob in every frame.
    as_published : sequence of str
        Steps to do as in the authors' code: "window" (temporal neighbours are sought in a window
        round each node, with no flow) and "fit" (their starts and bounds for the mixtures).

    References
    ----------
    Yu, Le, Zelinsky and Samaras, "Efficient video segmentation using parametric graph
    partitioning", ICCV 2015.

    Le, Nguyen, Yu and Samaras, "Geodesic distance histogram feature for video segmentation", 2016.

    Examples
    --------
    >>> import vidgraph as vg
    >>> result = vg.segment(vg.sample_clip(3, (48, 64)), PGP(geodesic=True), n_superpixels=60)
    >>> list(result.details["fits"])
    ['intensity', 'hue', 'ab', 'orientation', 'geodesic']
    """

    registered_name: ClassVar[str] = "pgp"
    graph_options: ClassVar = {"n_superpixels": 300, "superpixels": "ers", "flow": "dis"}

    cues: Sequence[str] = ("intensity", "hue", "ab", "orientation")
    geodesic: bool | Mapping[str, Any] = False
    n_subvolumes: int = 4
    fit: str = "least-squares"
    split: bool = True
    margin: float = 0.0
    as_published: Sequence[str] = ()

    def __post_init__(self) -> None:
        super().__post_init__()
        object.__setattr__(self, "cues", check_names("cue", self.cues, list(CUES)))
        geodesic_options(self.geodesic)
        check_count("n_subvolumes", self.n_subvolumes)
        check_choice("fit", self.fit, ("least-squares", "likelihood"))
        check_flag("split", self.split)
        check_number("margin", self.margin, -10, 10)
        object.__setattr__(self, "as_published", check_names("step", self.as_published, STEPS))

    def segment(self, graph: VideoGraph) -> Segmentation:
        """Label the nodes of `graph`.

        ``details`` holds the ``fits`` (by cue, one per sub-volume), the ``pairs`` (the base edges,
        unless "window" is on), the ``spanning_tree`` as rows of those, and each pair's ``score``;
        a tree edge is cut where that is 0 or more.
        """
        edges, cues, layout = self._evidence(graph)
        found = partition(
            graph.frame,
            edges.pairs,
            self._with_attributes(graph, edges.pairs, cues),
            edges.location,
            layout if self.split else None,
            n_subvolumes=self.n_subvolumes,
            fit=self.fit,
            margin=self.margin,
            published_fit="fit" in self.as_published,
        )
        levels = _hierarchy(sizes(graph), edges, found)
        labels = levels.cut(self.n_segments or graph.n_nodes - len(found.kept))
        details = {
            "fits": found.fits,
            "pairs": edges.pairs,
            "spanning_tree": found.tree,
            "score": found.score,
        }
        return Segmentation(graph, labels, tree=levels, details=details)

    def _evidence(self, graph: VideoGraph) -> tuple[Candidates, dict[str, Cue], Layout | None]:
        if graph.has_pixels:
            window = "window" in self.as_published
            edges = window_edges(graph) if window else flow_edges(graph)
            cues = {
                name: graph.cached(
                    ("pgp cue", name, window), partial(CUES[name], graph, edges.pairs)
                )
                for name in self.cues
            }
            layout = Layout(touching(graph), centroids(graph))
        else:
            edges, cues, layout = plain_edges(graph), {"distance": Cue(main_distance(graph))}, None
        if (options := geodesic_options(self.geodesic)) is not None:
            cues["geodesic"] = geodesic(graph, edges.pairs, **options)
        return edges, cues, layout

    def _with_attributes(
        self, graph: VideoGraph, pairs: np.ndarray, cues: dict[str, Cue]
    ) -> dict[str, Cue]:
        shifts = attribute_shifts(graph, self.attributes)
        if not shifts.any():
            return cues
        shifts = np.append(shifts, 0)[find_pairs(graph.edges, pairs, graph.n_nodes)]
        shifts /= np.sqrt(
            len(cues) or 1
        )  # The cues' errors partly cancel, but a shared one adds up.
        return {
            name: replace(cue, distance=shifted(cue.distance, shifts))
            for name, cue in (cues or {"attributes": Cue(np.ones(len(pairs)))}).items()
        }


def _hierarchy(size: np.ndarray, edges: Candidates, found: Partition) -> MergeTree:
    """Add levels: finer ones cut more tree edges, and coarser ones join by mean score."""
    kept = found.kept[found.score[found.kept].argsort(kind="stable")]
    labels = components(len(size), edges.pairs[kept])
    distance = np.exp(found.score.clip(-20, 20))  # Below 1 on the kept edges.
    borders = table(weight=edges.contact, distance=edges.contact * distance)
    segments = Regions(edges.pairs, table(size=size), borders).merged(labels)
    stages = merge_stages(segments, mean_distance, size_power=_SIZE_POWER, pace=_PACE)
    above = merge_tree(len(segments), stages)
    leaf = np.unique(labels, return_index=True)[1].astype(np.int32)
    merges = np.vstack([edges.pairs[kept], leaf[above.merges]])
    return MergeTree(len(size), merges, np.append(distance[kept], 1 + above.heights))
