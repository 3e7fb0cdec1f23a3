"""`spread_labels`: the graph's edges as lengths or conductances, and the choice of algorithm."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from vidgraph.algorithms.seeded import cheapest_cut, nearest_classes, potts_choice, random_walker
from vidgraph.features.merge_score import ScoreLike, border_chance
from vidgraph.features.region_sums import has_region_features
from vidgraph.graph.core import VideoGraph
from vidgraph.results.segmentation import Segmentation
from vidgraph.seeding.lookalikes import jumps
from vidgraph.seeding.seeds import is_path, node_seeds
from vidgraph.segmenters.terms import (
    attribute_shifts,
    main_affinity,
    main_distance,
    shifted,
    typical,
)
from vidgraph.support.checks import check_choice, check_number
from vidgraph.support.errors import InputError

METHODS = ("geodesic", "minimax", "random-walk", "potts")
STEP_LENGTH = 0.003  # Added to every edge, so that of two clear paths the shorter wins.
SMOOTHNESS = 0.003  # What it costs, in the Potts energy, to cut the clearest of edges.
# These bound the conductance of the shortest edges: a learned chance, and a share of the mean.
_LEAST_CHANCE, _LEAST_LENGTH = 0.01, 0.003


def spread_labels(
    graph: VideoGraph,
    seeds: Any,
    method: str = "geodesic",
    *,
    weight: str | None = None,
    score: ScoreLike = None,
    attributes: Mapping[str, float] | None = None,
) -> Segmentation:
    """Give every node one of your classes, from seeds on nodes or strokes on frames.

    Parameters
    ----------
    graph : VideoGraph
        Built, derived or made by hand.
    seeds : mapping or array_like of int
        ``{frame: strokes}``, each an (H, W) image of ids or its path; a (T, H, W) volume;
        ``{node: id}``; or an id for each node. 0 means unknown.
    method : {"geodesic", "minimax", "random-walk", "potts"}
        A node takes the class with the shortest path to it; or with the path whose longest edge is
        shortest (a seeded watershed); or that a random walk most likely meets first. "potts"
        cuts edges of least total affinity between the classes.
    weight : str, optional
        The edge attribute to follow: a distance or an affinity. By default the learned
        `border_chance` or, on a hand-made graph, its ``distance`` or ``affinity``. Only with the
        learned chance, a geodesic path may also jump from a seed to a node that looks like it, and
        "potts" has the geodesic classes as its data term.
    score : MergeScore, path or callable, optional
        Your own score, for `border_chance`.
    attributes : mapping of str to float, optional
        Further edge attributes, with weights, as for `segment`.

    Returns
    -------
    Segmentation
        With your ids; seeds keep theirs. A part of the graph that holds no seed, such as another
        shot, gets 0. ``details`` holds each node's ``seeds`` id, and its ``confidence``: from 0,
        where two classes tie, to 1 at a seed.

    References
    ----------
    Couprie, Grady, Najman and Talbot, "Power watershed: a unifying graph-based optimization
    framework", PAMI 33(7), 2011, relates the four methods.

    Examples
    --------
    >>> chain = VideoGraph.from_edges([(0, 1), (1, 2), (2, 3)], distance=[2, 2, 3])
    >>> result = spread_labels(chain, [7, 0, 0, 9])
    >>> result.labels.tolist(), result.details["confidence"].round(2).tolist()
    ([7, 7, 9, 9], [1.0, 0.43, 0.14, 1.0])
    >>> spread_labels(chain, {0: 7, 3: 9}, "minimax").labels.tolist()
    [7, 7, 7, 9]
    """
    if not isinstance(graph, VideoGraph):
        raise InputError(
            f"spread_labels takes a graph, got {type(graph).__name__}; use build_graph"
        )
    check_choice("method", method, METHODS)
    if weight is not None and score is not None:
        raise InputError("give weight or score, not both")
    for name, value in (attributes or {}).items():
        check_number(f"the weight of {name!r}", value)
    ids = node_seeds(graph, seeds)
    classes = np.unique(ids[ids > 0])
    known = np.where(ids > 0, classes.searchsorted(ids), -1)

    labels, confidence = _spread(_Edges(graph, weight, score, attributes or {}), known, method)
    confidence[ids > 0] = 1
    details = {"confidence": confidence, "seeds": ids.astype(np.int32)}
    result = Segmentation(graph, np.append(classes, 0)[labels], background=0, details=details)
    result.method = f"spread_labels({method!r})"
    if isinstance(seeds, Mapping):
        result.inputs = [Path(each) for each in seeds.values() if is_path(each)]
    return result


class _Edges:
    """A graph's edges as each algorithm wants them, moved by the user's attributes."""

    def __init__(
        self,
        graph: VideoGraph,
        weight: str | None,
        score: ScoreLike,
        attributes: Mapping[str, float],
    ) -> None:
        self.graph, self.weight, self.score = graph, weight, score
        self.learned = score is not None or (weight is None and has_region_features(graph))
        self.shifts = attribute_shifts(graph, attributes)

    def lengths(self, step: float = STEP_LENGTH) -> np.ndarray:
        """Return distances. Squaring makes one sure border longer than several doubtful ones."""
        if self.learned:
            return shifted(border_chance(self.graph, self.score) ** 2 + step, self.shifts)
        return shifted(main_distance(self.graph, self.weight or "distance"), self.shifts)

    def affinities(self) -> np.ndarray:
        """Return affinities of about 0 to 1."""
        if self.learned:
            return STEP_LENGTH / self.lengths()
        return shifted(main_affinity(self.graph, self.weight or "affinity"), -self.shifts)

    def conductances(self) -> np.ndarray:
        """Return the user's own affinities, or else the inverse squares of the lengths.

        A walker from a far frame takes thousands of steps to the strokes. Unless borders conduct
        thousands of times less than other edges, it crosses one first, and forgets its start.
        """
        if self.learned:
            return self.lengths(_LEAST_CHANCE**2) ** -2
        own = self.graph.edge_attributes.get(self.weight or "affinity")
        if own is not None and own.role == "affinity":
            return self.affinities()
        lengths = self.lengths()
        return (lengths / typical(lengths) + _LEAST_LENGTH) ** -2


def _spread(edges: _Edges, known: np.ndarray, method: str) -> tuple[np.ndarray, np.ndarray]:
    """Return each node's class, from 0 or else -1, and its confidence."""
    graph = edges.graph
    if method == "random-walk":
        return random_walker(graph.edges, edges.conductances(), known)
    metric, lengths = "minimax" if method == "minimax" else "geodesic", edges.lengths()
    start, spent = known, np.zeros(graph.n_nodes)
    if edges.learned and metric == "geodesic":
        start, spent = jumps(graph, known, STEP_LENGTH)
        start[known >= 0], spent[known >= 0] = known[known >= 0], 0
    nearest = nearest_classes(graph.edges, lengths, start, spent, metric)
    labels = nearest.label[:, 0]
    if method == "potts" and edges.learned:
        labels = potts_choice(graph.edges, SMOOTHNESS * edges.affinities(), nearest, known)
    elif method == "potts":
        labels = cheapest_cut(graph.edges, edges.affinities(), known, labels)
    return labels, nearest.lead() * (labels == nearest.label[:, 0])
