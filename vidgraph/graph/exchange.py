"""To and from networkx and igraph.

Attributes travel as plain Python scalars, one per column. A JSON note on the graph records
their shapes, types, roles and kinds, so that they come back as they were.
"""

from __future__ import annotations

import json
from collections.abc import Mapping
from numbers import Real
from typing import TYPE_CHECKING

import numpy as np

from vidgraph.graph import tables
from vidgraph.graph.attributes import KINDS, RESERVED, SELECTIONS, EdgeSet, default_role
from vidgraph.graph.structure import Graph, Structure
from vidgraph.support.checks import check_choice
from vidgraph.support.errors import InputError

if TYPE_CHECKING:
    import igraph
    import networkx

NOTE = "vidgraph"
FORMAT_VERSION = 1
Columns = dict[str, list]


def note_of(graph: Structure, **more: object) -> str:
    """Describe the attributes, as JSON."""
    nodes = {name: [v.shape[1:], v.dtype.str] for name, v in graph.node_attributes.items()}
    edges = {
        name: [a.values.shape[1:], a.values.dtype.str, a.role, a.kind]
        for name, a in graph.edge_attributes.items()
    }
    return json.dumps({"format_version": FORMAT_VERSION, "nodes": nodes, "edges": edges, **more})


def node_columns_of(graph: Structure) -> Columns:
    """Return the node attributes as lists of scalars."""
    return {name: column.tolist() for name, column in tables.flatten(graph.node_attributes).items()}


def edge_columns_of(
    graph: Structure, directed: bool, weight: str | None = None
) -> tuple[list, Columns]:
    """Return the pairs and their columns, with None where an attribute is not defined."""
    pairs, rows = graph.edges, np.arange(graph.n_edges)
    if directed:
        backward = graph.frame[pairs[:, 0]] > graph.frame[pairs[:, 1]]
        in_frame = graph.frame[pairs[:, 0]] == graph.frame[pairs[:, 1]]
        pairs = np.vstack(
            [np.where(backward[:, None], pairs[:, ::-1], pairs), pairs[in_frame, ::-1]]
        )
        rows = np.append(rows, rows[in_frame])
    columns = {"kind": np.array(KINDS, object)[graph.base.kinds]}
    for name, attribute in graph.edge_attributes.items():
        columns[name] = np.full((graph.n_edges, *attribute.values.shape[1:]), None)
        columns[name][graph.base.mask(attribute.kind)] = attribute.values
    if weight is not None:
        if weight != "weight" and "weight" in columns:
            raise InputError(f"weight={weight!r} would replace the graph's own attribute 'weight'")
        columns["weight"] = graph.edge_values(weight).astype(float)
        if columns["weight"].ndim != 1 or not np.isfinite(columns["weight"]).all():
            raise InputError(f"as the weight, {weight!r} needs one finite number for each edge")
    # Tuples of numbers, unlike lists, drop out of the garbage collector's passes.
    return list(zip(*pairs.T.tolist(), strict=True)), {
        k: column[rows].tolist() for k, column in tables.flatten(columns).items()
    }


def _records(columns: Columns) -> list[dict]:
    return [
        {name: value for name, value in zip(columns, row, strict=True) if value is not None}
        for row in zip(*columns.values(), strict=True)
    ]


def to_networkx(graph: Structure, directed: bool, weight: str | None) -> networkx.Graph:
    """See `VideoGraph.to_networkx`."""
    import networkx

    result = networkx.DiGraph() if directed else networkx.Graph()
    result.graph[NOTE] = note_of(graph)
    result.add_nodes_from(enumerate(_records(node_columns_of(graph))))
    pairs, columns = edge_columns_of(graph, directed, weight)
    result.add_edges_from(
        (*pair, data) for pair, data in zip(pairs, _records(columns), strict=True)
    )
    return result


def to_igraph(graph: Structure, directed: bool, weight: str | None) -> igraph.Graph:
    """See `VideoGraph.to_igraph`."""
    import igraph

    pairs, columns = edge_columns_of(graph, directed, weight)
    return igraph.Graph(
        graph.n_nodes, pairs, directed, {NOTE: note_of(graph)}, node_columns_of(graph), columns
    )


def from_networkx(cls: type[Graph], graph: networkx.Graph, roles: Mapping[str, str]) -> Graph:
    """See `VideoGraph.from_networkx`."""
    # GraphML turns node numbers into text.
    by_name = {str(node): data for node, data in graph.nodes(data=True)}
    if by_name.keys() != set(map(str, range(len(graph)))):
        raise InputError("nodes must be 0 to n - 1; use networkx.convert_node_labels_to_integers")

    def columns(records: list[dict]) -> Columns:
        names = dict.fromkeys(name for record in records for name in record)
        return {name: [record.get(name) for record in records] for name in names}

    edges = list(graph.edges(data=True))
    return _assemble(
        cls,
        len(graph),
        columns([by_name[str(i)] for i in range(len(graph))]),
        [(int(u), int(v)) for u, v, _ in edges],
        columns([data for *_, data in edges]),
        graph.graph.get(NOTE),
        graph.is_directed(),
        roles,
    )


def from_igraph(cls: type[Graph], graph: igraph.Graph, roles: Mapping[str, str]) -> Graph:
    """See `VideoGraph.from_igraph`."""
    return _assemble(
        cls,
        graph.vcount(),
        {name: graph.vs[name] for name in graph.vs.attributes()},
        graph.get_edgelist(),
        {name: graph.es[name] for name in graph.es.attributes()},
        graph[NOTE] if NOTE in graph.attributes() else None,
        graph.is_directed(),
        roles,
    )


def _gather(columns: Columns, described: Mapping[str, list], count: int) -> dict[str, np.ndarray]:
    """Join split columns again, and keep any others that hold numbers; gaps stay None."""
    joined = {}
    for name, (shape, *_) in described.items():
        names = tables.column_names(name, shape)
        if any(column in columns for column in names):
            parts = [columns.pop(column, [None] * count) for column in names]
            joined[name] = np.array(parts, object).T.reshape(count, *shape)
    for name, column in columns.items():
        if name not in RESERVED and all(
            v is None or isinstance(v, Real | np.bool_) for v in column
        ):
            joined[name] = np.array(column, object)
    return joined


def _complete(name: str, values: np.ndarray, dtype: str | None) -> np.ndarray:
    if np.equal(values, np.array(None)).any():
        raise InputError(f"attribute {name!r} is missing on some nodes or edges")
    found = np.array(values.tolist()).reshape(values.shape)
    # The note's type holds unless the values were changed into ones that it cannot hold.
    if dtype and np.array_equal(found.astype(dtype), found, equal_nan=True):
        return found.astype(dtype)
    return found


def _assemble(
    cls: type[Graph],
    n_nodes: int,
    node_columns: Columns,
    edges: list,
    edge_columns: Columns,
    note: str | None,
    directed: bool,
    roles: Mapping[str, str],
) -> Graph:
    described = json.loads(note) if note else {"nodes": {}, "edges": {}}
    own_names = described.get("renamed", {})
    node_columns, edge_columns = (
        {own_names.get(name, name): column for name, column in columns.items()}
        for columns in (node_columns, edge_columns)
    )
    nodes = {
        name: _complete(name, values, described["nodes"].get(name, [None, None])[1])
        for name, values in _gather(node_columns, described["nodes"], n_nodes).items()
    }
    pairs, rows = np.array(edges, int).reshape(-1, 2), np.arange(len(edges))
    if directed:
        rows = np.sort(np.unique(np.sort(pairs), axis=0, return_index=True)[1])
    graph = cls(nodes.pop("frame", np.zeros(n_nodes, int)).astype(int), [])
    added = np.array([kind == "added" for kind in edge_columns.get("kind", [None] * len(pairs))])
    graph.base = EdgeSet(pairs[rows], graph.frame, added[rows].astype(bool))
    for name, values in nodes.items():
        graph.set_node_values(name, values)
    attributes = _gather(edge_columns, described["edges"], len(pairs))
    for name in roles:
        check_choice("edge attribute", name, attributes)
    for name, values in attributes.items():
        unknown = [None, None, default_role(name, "other"), None]
        _, dtype, role, kind = described["edges"].get(name, unknown)
        if name not in described["edges"]:
            present = np.not_equal(values[rows], np.array(None))
            kind = next(
                (k for k in (None, *SELECTIONS) if (graph.base.mask(k) == present).all()), None
            )
        complete = _complete(name, values[rows][graph.base.mask(kind)], dtype)
        graph.set_edge_values(name, complete, role=roles.get(name, role), kind=kind)
    return graph
