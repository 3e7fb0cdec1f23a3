"""GraphML, written a column at a time.

networkx's writer builds an element per value and takes ten times as long. igraph's rounds floats,
and turns integers into them.
"""

from __future__ import annotations

from collections.abc import Iterator
from html import escape

from vidgraph.graph.exchange import NOTE, Columns, edge_columns_of, node_columns_of, note_of
from vidgraph.graph.structure import Structure
from vidgraph.support.files import PathLike, atomic

_TYPES = {bool: "boolean", int: "long", float: "double", str: "string"}
# Gephi reads values as Java does, and takes these names for the colour to draw in.
_SPELLINGS = {
    "True": "true",
    "False": "false",
    "inf": "Infinity",
    "-inf": "-Infinity",
    "nan": "NaN",
}
_GEPHI_COLORS = ("color", "r", "g", "b")


def _keys(scope: str, columns: Columns) -> Iterator[str]:
    for i, (name, column) in enumerate(columns.items()):
        kind = _TYPES[type(next((value for value in column if value is not None), 0.0))]
        about = f'attr.name="{escape(name)}" attr.type="{kind}"'
        yield f'<key id="{scope[0]}{i}" for="{scope}" {about}/>\n'


def _data(scope: str, columns: Columns) -> Iterator[str]:
    def cells(i: int, column: list) -> Iterator[str]:
        start = f'<data key="{scope[0]}{i}">'
        for value in column:
            text = str(value)
            yield "" if value is None else f"{start}{_SPELLINGS.get(text, text)}</data>"

    return map("".join, zip(*(cells(*each) for each in enumerate(columns.values())), strict=True))


def _free_names(taken: set[str]) -> dict[str, str]:
    """Return a new name for each column that Gephi would take for a colour."""
    renamed = {}
    for name in sorted(name for name in taken if name.lower() in _GEPHI_COLORS):
        renamed[name] = f"{name}_value"
        while renamed[name] in taken:
            renamed[name] += "_"
    return renamed


def write_graphml(graph: Structure, path: PathLike, directed: bool) -> None:
    """See `VideoGraph.to_graphml`."""
    nodes, (pairs, edges) = node_columns_of(graph), edge_columns_of(graph, directed)
    if "affinity" in edges:
        edges.setdefault("weight", edges["affinity"])
    renamed = _free_names({*nodes, *edges})
    nodes, edges = ({renamed.get(k, k): v for k, v in part.items()} for part in (nodes, edges))
    note = note_of(graph, renamed={new: old for old, new in renamed.items()})
    with atomic(path, graph.source_path) as scratch, open(scratch, "w", encoding="utf-8") as file:
        file.write('<?xml version="1.0" encoding="UTF-8"?>\n')
        file.write('<graphml xmlns="http://graphml.graphdrawing.org/xmlns">\n')
        file.writelines(
            [*_keys("graph", {NOTE: [""]}), *_keys("node", nodes), *_keys("edge", edges)]
        )
        file.write(f'<graph edgedefault="{"directed" if directed else "undirected"}">\n')
        file.write(f'<data key="g0">{escape(note)}</data>\n')
        for node, data in enumerate(_data("node", nodes)):
            file.write(f'<node id="{node}">{data}</node>\n')
        for (u, v), data in zip(pairs, _data("edge", edges), strict=True):
            file.write(f'<edge source="{u}" target="{v}">{data}</edge>\n')
        file.write("</graph>\n</graphml>\n")
