"""Edge attributes on one scale, and the one rule by which every method takes ``attributes=``.

1. An attribute becomes a shift s on each edge: its weight times its standard score, positive
   where it says "apart" (`attribute_shifts`). Shifts have a mean of 0, and no unit.
2. The method adds s to its own log odds, multiplies its own distance by ``exp(s)``, or divides
   its own affinity by that (`shifted`).

So edges move up and down about the method's own values, and a constant moves none.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from vidgraph.algorithms.edges import adjacency
from vidgraph.algorithms.grouping import group_pairs, mean_rows, sum_rows
from vidgraph.algorithms.regions import Regions, table
from vidgraph.features.standard import contact, sizes
from vidgraph.graph.attributes import EdgeAttribute, EdgeSet
from vidgraph.graph.core import VideoGraph
from vidgraph.graph.pooling import find_pairs
from vidgraph.support.checks import check_choice
from vidgraph.support.errors import InputError

_WILD = 0.001  # This share of an attribute's distinct values, at each end, is pulled in.
_FARTHEST = 5.0  # standard deviations
_ROUNDING = 1e-6  # Values that differ by less than this share are one constant.
_FLOOR = 0.1  # Of the mean. It lets a value of 0 rise, which no factor could.
_LARGEST_SHIFT = 30.0  # Keeps sums of exp(s) finite and precise at any weight.


@dataclass(frozen=True, eq=False)
class Term:
    """An affinity from 0 to 1 on some (n, 2) pairs of nodes, and its weight."""

    pairs: np.ndarray
    affinity: np.ndarray
    weight: float = 1.0


def typical(values: np.ndarray) -> float:
    """Return the mean of the finite `values`, as a scale to divide by: never 0."""
    finite = values[np.isfinite(values)]
    return float(finite.sum()) / max(len(finite), 1) or 1.0


def unit_distance(name: str, values: np.ndarray, role: str) -> np.ndarray:
    """Map an attribute onto a distance from 0 to 1, in which its unit cancels.

    A distance d becomes ``1 - exp(-d / mean)``, and an affinity a becomes ``1 - a / max``.
    A signed value s, positive where nodes attract, becomes ``1 / (1 + exp(s / mean |s|))``.

    Examples
    --------
    >>> unit_distance("overlap", np.array([0, 20, 80]), "affinity").tolist()
    [1.0, 0.75, 0.0]
    """
    _check_role(name, role)
    values = values.astype(np.float64)
    if role == "affinity":
        return 1 - values / (values.max(initial=0) or 1)
    if role == "signed":
        return expit(-values / typical(np.abs(values)))
    return -np.expm1(-values / typical(values))


def standard_scores(name: str, attribute: EdgeAttribute) -> np.ndarray:
    """Return by how many standard deviations each value lies above the mean, towards "apart".

    Examples
    --------
    >>> standard_scores("overlap", EdgeAttribute(np.array([20, 80]), "affinity", None)).tolist()
    [1.0, -1.0]
    """
    _check_role(name, attribute.role)
    values = attribute.values.astype(np.float64)
    if not len(values):
        return values
    # A few wild values would set the scale, and silence all the others.
    values = values.clip(*np.quantile(np.unique(values), (_WILD, 1 - _WILD), method="nearest"))
    values /= np.abs(values).max() or 1
    if np.ptp(values) <= _ROUNDING:
        return np.zeros(len(values))
    scores = ((values - values.mean()) / values.std()).clip(-_FARTHEST, _FARTHEST)
    return (scores - scores.mean()) * (1 if attribute.role == "distance" else -1)


def attribute_shifts(graph: VideoGraph, attributes: Mapping[str, float]) -> np.ndarray:
    """Return the log odds that `attributes` add to each base edge's ends lying apart.

    They have a mean of 0, and are exactly 0 for a constant and where no attribute is defined.

    Examples
    --------
    >>> chain = VideoGraph.from_edges([(0, 1), (1, 2)], gap=[3.0, 5.0], flat=[7.0, 7.0])
    >>> attribute_shifts(chain, {"gap": 0.5, "flat": 1}).round(6).tolist()
    [-0.5, 0.5]
    """
    shifts = np.zeros(graph.n_edges)
    for name, weight in attributes.items():
        if _home(graph, name) is not graph.base:
            raise InputError(
                f"{name!r} belongs to a named edge set, and this method reads the base edges only; "
                'use "spectral", "msp-mrf" or "leiden"'
            )
        attribute = graph.base.attribute(name)
        shifts[graph.base.mask(attribute.kind)] += weight * standard_scores(name, attribute)
    return shifts


def _check_role(name: str, role: str) -> None:
    if role == "other":
        raise InputError(
            f"{name!r} is neither a distance nor an affinity; say which with "
            "graph.set_edge_values(..., role=...)"
        )


def shifted(own: np.ndarray, shifts: np.ndarray, mean: float | None = None) -> np.ndarray:
    """Multiply a method's `own` distances by ``exp(shifts)``; for affinities, negate the shifts.

    `mean` is the usual size of a value, by default the mean of `own`.

    Examples
    --------
    >>> shifted(np.array([3.0, 3.0, 0.0]), np.log([1, 0.5, 2])).round(6).tolist()
    [3.0, 1.5, 0.2]
    """
    factor = np.exp(shifts.clip(-_LARGEST_SHIFT, _LARGEST_SHIFT))
    moved = own * factor + _FLOOR * (mean or typical(own)) * (factor - 1).clip(0)
    return moved.astype(own.dtype)


def blend(graph: VideoGraph, own: np.ndarray, attributes: Mapping[str, float]) -> np.ndarray:
    """Apply the rule to a distance on each base edge."""
    return shifted(own, attribute_shifts(graph, attributes))


def blend_term(graph: VideoGraph, own: Term, attributes: Mapping[str, float]) -> Term:
    """Apply the rule to an affinity on any pairs, with attributes of any edge set.

    A pair that `own` lacks has an affinity of 0, and so becomes an edge only where it is raised.
    """
    on_base = {name: w for name, w in attributes.items() if _home(graph, name) is graph.base}
    base_shifts = attribute_shifts(graph, on_base)
    pairs = [own.pairs, graph.edges]
    shifts = [_shifts_two_steps_away(graph, base_shifts, own.pairs), base_shifts]
    for name, weight in attributes.items():
        if name not in on_base:
            edges = _home(graph, name)
            attribute = edges.attribute(name)
            pairs.append(edges.pairs(attribute.kind))
            shifts.append(weight * standard_scores(name, attribute))
    if not any(each.any() for each in shifts):
        return own
    u, v = np.vstack(pairs).T
    joined, row = group_pairs(u, v, graph.n_nodes)
    own_rows, affinity = row[: len(own.pairs)], np.zeros(len(joined))
    affinity[own_rows] = own.affinity
    total = sum_rows(row, np.concatenate(shifts), len(joined))
    affinity = shifted(affinity, -total, typical(own.affinity))
    kept = affinity > 0
    kept[own_rows] = True
    return Term(joined[kept], affinity[kept])


def _shifts_two_steps_away(graph: VideoGraph, shifts: np.ndarray, pairs: np.ndarray) -> np.ndarray:
    """Give those `pairs` that are not base edges the mean shift on the two-edge paths between them.

    Most of a spectral affinity lies on such pairs, which would else bridge any border.
    """
    means = np.zeros(len(pairs))
    if shifts.any() and (far := find_pairs(graph.edges, pairs, graph.n_nodes) < 0).any():
        u, v = pairs[far].T
        step = adjacency(graph.n_nodes, graph.edges)
        first_shifts = adjacency(graph.n_nodes, graph.edges, shifts) @ step
        n_paths = (step @ step)[u, v]
        means[far] = (first_shifts[u, v] + first_shifts[v, u]) / (2 * n_paths).clip(1)
    return means


def joined_pairs(n_nodes: int, terms: Sequence[Term]) -> tuple[np.ndarray, np.ndarray]:
    """Return the pairs that any term has, and the row there of each term's pairs in turn."""
    u, v = np.vstack([np.empty((0, 2), np.int32), *(term.pairs for term in terms)]).T
    return group_pairs(u, v, n_nodes)


def mean_term(n_nodes: int, terms: Sequence[Term]) -> Term:
    """Return the weighted mean of the terms that each pair has."""
    pairs, row = joined_pairs(n_nodes, terms)
    weights = np.repeat([term.weight for term in terms], [len(term.pairs) for term in terms] or 0)
    affinities = np.concatenate([[], *(term.affinity for term in terms)])
    return Term(pairs, mean_rows(row, affinities, len(pairs), weights))


def _home(graph: VideoGraph, name: str) -> EdgeSet:
    """Find the edges that hold an attribute; the base edges come first."""
    homes = {
        key: edges for edges in (*graph.edge_sets.values(), graph.base) for key in edges.attributes
    }
    if name not in homes and name in graph.node_attributes:
        raise InputError(
            f"{name!r} is a node attribute, and attributes= takes edge attributes; make one with "
            f"graph.set_edge_values({name!r}, graph.node_distance({name!r}))"
        )
    check_choice("edge attribute", name, homes)
    return homes[name]


def main_distance(graph: VideoGraph, name: str = "distance") -> np.ndarray:
    """Return a distance on all base edges; a graph with only ``affinity`` has it turned round."""
    if name == "distance" and name not in graph.edge_attributes:
        if not graph.n_edges:
            return np.empty(0)
        name = "affinity" if "affinity" in graph.edge_attributes else name
    values, role = graph.edge_values(name), graph.base.attribute(name).role
    return values.astype(np.float64) if role == "distance" else unit_distance(name, values, role)


def main_affinity(graph: VideoGraph, name: str = "affinity") -> np.ndarray:
    """Return an affinity from 0 to 1 on all base edges, by default from ``distance`` if need be."""
    if name == "affinity" and name not in graph.edge_attributes:
        return 1 - unit_distance("distance", main_distance(graph), "distance")
    return 1 - unit_distance(name, graph.edge_values(name), graph.base.attribute(name).role)


def linkage_weights(graph: VideoGraph) -> np.ndarray:
    """Return each edge's contact, scaled so that overlaps and borders count about alike."""
    return contact(graph) / np.where(graph.base.mask("temporal") & graph.has_pixels, 4, 1)


def linkage_regions(graph: VideoGraph, distance: np.ndarray) -> Regions:
    """Return the nodes as regions, for average linkage on one `distance` per base edge."""
    weights = linkage_weights(graph)
    return Regions(
        graph.edges, table(size=sizes(graph)), table(weight=weights, distance=weights * distance)
    )
