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


def _keys(scope: str, columns: Columns) -> Iterator[str]:
    for i, (name, column) in enumerate(columns.items()):
        kind = _TYPES[type(next((value for value in column if value is not None), 0.0))]
        about = f'attr.name="{escape(name)}" attr.type="{kind}"'
        yield f'<key id="{scope[0]}{i}" for="{scope}" {about}/>\n'


def _data(scope: str, columns: Columns) -> Iterator[str]:
    def cells(i: int, column: list) -> Iterator[str]:
        start = f'<data key="{scope[0]}{i}">'
        for value in column:
            text = str(value).lower() if isinstance(value, bool) else value
            yield "" if value is None else f"{start}{text}</data>"

    return map("".join, zip(*(cells(*each) for each in enumerate(columns.values())), strict=True))


def write_graphml(graph: Structure, path: PathLike, directed: bool) -> None:
    """See `VideoGraph.to_graphml`."""
    nodes, (pairs, edges) = node_columns_of(graph), edge_columns_of(graph, directed)
    if "affinity" in edges:
        edges.setdefault("weight", edges["affinity"])
    with atomic(path, graph.source_path) as scratch, open(scratch, "w", encoding="utf-8") as file:
        file.write('<?xml version="1.0" encoding="UTF-8"?>\n')
        file.write('<graphml xmlns="http://graphml.graphdrawing.org/xmlns">\n')
        file.writelines(
            [*_keys("graph", {NOTE: [""]}), *_keys("node", nodes), *_keys("edge", edges)]
        )
        file.write(f'<graph edgedefault="{"directed" if directed else "undirected"}">\n')
        file.write(f'<data key="g0">{escape(note_of(graph))}</data>\n')
        for node, data in enumerate(_data("node", nodes)):
            file.write(f'<node id="{node}">{data}</node>\n')
        for (u, v), data in zip(pairs, _data("edge", edges), strict=True):
            file.write(f'<edge source="{u}" target="{v}">{data}</edge>\n')
        file.write("</graph>\n</graphml>\n")
