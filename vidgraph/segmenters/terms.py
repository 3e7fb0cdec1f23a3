"""Edge attributes brought to one scale, so that a method can mix and average them."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from vidgraph.algorithms.regions import Regions, table
from vidgraph.features.standard import contact, sizes
from vidgraph.graph.core import VideoGraph
from vidgraph.support.checks import check_choice
from vidgraph.support.errors import InputError


@dataclass(frozen=True, eq=False)
class Term:
    """An affinity from 0 to 1 on some pairs of nodes, and its weight."""

    pairs: np.ndarray
    affinity: np.ndarray
    weight: float = 1.0


def unit_distance(name: str, values: np.ndarray, role: str) -> np.ndarray:
    """Map a distance d to ``1 - exp(-d / mean)``, and an affinity a to ``1 - a / max``."""
    if role == "other":
        raise InputError(f"{name!r} is neither a distance nor an affinity; set it with a role")
    values = values.astype(np.float64)
    if role == "affinity":
        return 1 - values / (values.max(initial=0) or 1)
    return -np.expm1(-values / (values.sum() / max(len(values), 1) or 1))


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


def weighted_distances(
    graph: VideoGraph, attributes: Mapping[str, float]
) -> tuple[np.ndarray, np.ndarray]:
    """Return, per base edge, the weighted sum of the attributes defined there, and its weight."""
    total, weights = np.zeros(graph.n_edges), np.zeros(graph.n_edges)
    for name, weight in attributes.items():
        attribute = graph.base.attribute(name)
        defined = graph.base.mask(attribute.kind)
        total[defined] += weight * unit_distance(name, attribute.values, attribute.role)
        weights[defined] += weight
    return total, weights


def blend(graph: VideoGraph, own: np.ndarray, attributes: Mapping[str, float]) -> np.ndarray:
    """Average a method's own distance with further attributes, brought to the same mean."""
    if not any(attributes.values()):
        weighted_distances(graph, attributes)  # A misspelt name is an error at any weight.
        return own
    total, weights = weighted_distances(graph, attributes)
    return (own + total * (2 * own.sum() / max(len(own), 1) or 1)) / (1 + weights)


def named_terms(graph: VideoGraph, attributes: Mapping[str, float]) -> list[Term]:
    """Find each attribute on the base edges or in a named edge set."""
    homes = {
        name: edges
        for edges in (*graph.edge_sets.values(), graph.base)
        for name in edges.attributes
    }
    terms = []
    for name, weight in attributes.items():
        check_choice("edge attribute", name, homes)
        attribute = homes[name].attribute(name)
        affinity = 1 - unit_distance(name, attribute.values, attribute.role)
        if weight > 0:
            terms.append(Term(homes[name].pairs(attribute.kind), affinity, weight))
    return terms


def linkage_weights(graph: VideoGraph) -> np.ndarray:
    """Return each edge's contact, scaled so that overlaps and borders count about alike."""
    return contact(graph) / np.where(graph.base.mask("temporal") & graph.has_pixels, 4, 1)


def linkage_regions(graph: VideoGraph, distance: np.ndarray) -> Regions:
    """Return the nodes as regions, for average linkage on one `distance` per base edge."""
    weights = linkage_weights(graph)
    return Regions(
        graph.edges, table(size=sizes(graph)), table(weight=weights, distance=weights * distance)
    )
