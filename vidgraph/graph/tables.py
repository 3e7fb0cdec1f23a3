"""A graph's attributes as flat columns."""

from collections.abc import Mapping
from html import escape
from typing import Any

import numpy as np

from vidgraph.graph.attributes import KINDS
from vidgraph.graph.structure import Structure
from vidgraph.support.errors import InputError

Table = dict[str, np.ndarray]


def column_names(name: str, shape: tuple[int, ...]) -> list[str]:
    """Name the columns of an attribute whose rows have `shape`."""
    return ["_".join([name, *map(str, index)]) for index in np.ndindex(*shape)]


def flatten(attributes: Mapping[str, np.ndarray]) -> Table:
    """Split vector attributes into one column per entry."""
    table: Table = {}
    for name, values in attributes.items():
        names = column_names(name, values.shape[1:])
        if clash := table.keys() & names:
            raise InputError(f"two attributes would both make the column {clash.pop()!r}")
        table.update(zip(names, values.reshape(len(values), len(names)).T, strict=True))
    return table


def node_table(graph: Structure) -> Table:
    """See `VideoGraph.node_table`."""
    return flatten({"node": np.arange(graph.n_nodes), **graph.node_attributes})


def edge_table(graph: Structure) -> Table:
    """See `VideoGraph.edge_table`."""
    columns = {
        "source": graph.edges[:, 0],
        "target": graph.edges[:, 1],
        "kind": np.array(KINDS)[graph.base.kinds],
    }
    for name, attribute in graph.edge_attributes.items():
        columns[name] = attribute.values
        if attribute.kind:
            columns[name] = np.full((graph.n_edges, *attribute.values.shape[1:]), np.nan)
            columns[name][graph.base.mask(attribute.kind)] = attribute.values
    return flatten(columns)


def attribute_table(graph: Structure) -> dict[str, list]:
    """List every attribute with where it lives, its role and its shape."""
    rows = [(name, "nodes", "", values.shape) for name, values in graph.node_attributes.items()]
    rows += [
        (name, f"{a.kind or 'all'} edges", a.role, a.values.shape)
        for name, a in graph.edge_attributes.items()
    ]
    return dict(
        zip(("attribute", "on", "role", "shape"), map(list, zip(*rows, strict=True)), strict=True)
    )


def html_summary(title: str, table: Mapping[str, Any]) -> str:
    """Return a title over a table, for notebooks."""
    rows = [list(table), *zip(*table.values(), strict=True)]
    body = "".join(
        "<tr>" + "".join(f"<td>{escape(str(cell))}</td>" for cell in row) + "</tr>" for row in rows
    )
    return f"<p><b>{escape(title.strip('<>'))}</b></p><table>{body}</table>"
