"""The user's own attributes as further columns of the region table, and as pair features.

The columns follow the standard ones, and are sums like those. An attribute NAME gives:

- on nodes, ``NAME_gap``, the distance between the two regions' means, and ``NAME_step``, the mean
  distance between the nodes across their border; if it is one number, also ``smaller_NAME`` and
  ``larger_NAME``, the means of the smaller and the larger region;
- on edges, ``NAME_mean`` along the border, which is 0 where the border has no such edge.
"""

from collections.abc import Sequence

import numpy as np

from vidgraph.algorithms.histograms import pair_distances
from vidgraph.algorithms.regions import Regions, table
from vidgraph.graph.core import VideoGraph
from vidgraph.support.checks import check_choice
from vidgraph.support.errors import InputError

_SUM, _WEIGHT = "sum of ", "weight of "  # No standard column starts so.


def with_own_columns(regions: Regions, graph: VideoGraph, names: Sequence[str]) -> Regions:
    """Add the attributes `names` of `graph` to the table of its nodes and base edges."""
    if not names:
        return regions
    nodes, edges = _columns(regions.nodes), _columns(regions.edges)
    for name in names:
        check_choice(
            "attribute", name, dict.fromkeys([*graph.node_attributes, *graph.edge_attributes])
        )
        weight, values = regions.edges["contact"], np.zeros(graph.n_edges)
        if name in graph.node_attributes:
            rows = _finite(name, graph.node_values(name)).reshape(graph.n_nodes, -1)
            nodes[_SUM + name] = rows * regions.nodes["size"][:, None]
            values = pair_distances(rows, graph.edges)
        else:
            attribute = graph.base.attribute(name)
            if attribute.values.ndim > 1:
                raise InputError(f"a score reads one number of each edge, and {name!r} has several")
            weight = weight * (defined := graph.base.mask(attribute.kind))
            values[defined] = _finite(name, attribute.values)
        edges[_SUM + name], edges[_WEIGHT + name] = weight * values, weight
    return Regions(regions.pairs, table(**nodes), table(np.float32, **edges))


def own_features(regions: Regions, rows: slice | np.ndarray) -> dict[str, np.ndarray]:
    """Return the features that own columns give some `rows` of the pairs."""
    features, size = {}, regions.nodes["size"]
    for column in regions.edges.dtype.names or ():
        if not column.startswith(_SUM):
            continue
        name, borders = column.removeprefix(_SUM), regions.edges[rows]
        along = borders[column] / np.maximum(borders[_WEIGHT + name], 1e-30)
        if column not in (regions.nodes.dtype.names or ()):
            features[f"{name}_mean"] = along
            continue
        u, v = regions.pairs[rows].T
        ends = np.where(size[u] <= size[v], (u, v), (v, u))
        smaller, larger = regions.nodes[column][ends] / size[ends][..., None]
        features[f"{name}_step"] = along
        features[f"{name}_gap"] = np.linalg.norm(smaller - larger, axis=1)
        if smaller.shape[1] == 1:
            features[f"smaller_{name}"], features[f"larger_{name}"] = smaller[:, 0], larger[:, 0]
    return features


def standard_columns(rows: np.ndarray, standard: np.dtype) -> np.ndarray:
    """Return a table without its own columns, as the compiled loops expect it."""
    if rows.dtype == standard:
        return rows
    raw = np.ascontiguousarray(rows).view(np.uint8).reshape(len(rows), rows.itemsize)
    return np.ascontiguousarray(raw[:, : standard.itemsize]).view(standard)[:, 0]


def _columns(rows: np.ndarray) -> dict[str, np.ndarray]:
    return {name: rows[name] for name in rows.dtype.names or ()}


def _finite(name: str, values: np.ndarray) -> np.ndarray:
    if values.dtype.kind not in "biuf" or not np.isfinite(values).all():
        raise InputError(f"a score reads finite numbers, and {name!r} holds others")
    return values.astype(np.float64)
