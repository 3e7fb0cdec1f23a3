"""The sums behind segment tables and region graphs.

They are `Regions` whose node columns are ``volume``, ``first_*`` and ``last_*`` frames, and sums
weighted by volume. The edge columns are ``contact``, and sums weighted by it.
"""

from collections.abc import Iterable

import numpy as np

from vidgraph.algorithms.grouping import sum_rows
from vidgraph.algorithms.regions import Regions, add_rows, table
from vidgraph.features.standard import contact, sizes
from vidgraph.graph.core import VideoGraph
from vidgraph.graph.footage import Footage
from vidgraph.graph.runs import moments
from vidgraph.graph.tables import Table, flatten

AVERAGED = ("y", "x", "lab", "channels", "flow")


def node_sums(graph: VideoGraph) -> Regions:
    """Return every node of a graph as a region."""
    known, volume, touch = graph.node_attributes, sizes(graph), contact(graph)
    nodes = {}
    for name in ("frame", "source_frame"):
        if name in known:
            nodes[f"first_{name}"] = nodes[f"last_{name}"] = known[name]
    nodes["volume"] = volume
    nodes |= {name: (known[name].T * volume).T for name in AVERAGED if name in known}
    edges = {"contact": touch}
    for name in ("distance", "affinity"):
        attribute = graph.edge_attributes.get(name)
        if attribute and attribute.role == name and not attribute.kind:
            edges[name] = attribute.values * touch
    return Regions(graph.edges, table(**nodes), table(**edges))


def region_sums(graph: VideoGraph) -> Regions:
    """Undo `region_graph`."""
    nodes = {k: v for k, v in graph.node_attributes.items() if k not in ("frame", "segment")}
    nodes |= {name: (nodes[name].T * nodes["volume"]).T for name in AVERAGED if name in nodes}
    edges = {name: attribute.values for name, attribute in graph.edge_attributes.items()}
    edges |= {name: edges[name] * edges["contact"] for name in edges if name != "contact"}
    return Regions(graph.edges, table(**nodes), table(**edges))


def merge_blocks(blocks: Iterable[Regions], group: np.ndarray) -> Regions:
    """Return `Regions.merged` of a table that comes in blocks, holding one at a time.

    The blocks' nodes follow one another, and their pairs number the nodes of the whole table.
    """
    pieces, names, first = [], [], 0
    for block in blocks:
        own, ends = group[first : first + len(block)], group[block.pairs]
        first += len(block)
        met, local = np.unique(np.append(own, ends), return_inverse=True)
        nodes = add_rows(local[: len(own)], block.nodes, len(met))
        piece = Regions(local[len(own) :].reshape(-1, 2), nodes, block.edges)
        pieces.append(piece.merged(np.arange(len(met))))  # This adds up repeated pairs.
        names.append(met)
    return Regions.stacked(pieces).merged(np.concatenate(names))


def _means(rows: np.ndarray, weight: str) -> Table:
    columns = {}
    for name in rows.dtype.names or ():
        if name == "volume" or name.startswith(("first_", "last_")):
            columns[name] = rows[name].round().astype(np.int64)
        else:
            columns[name] = rows[name] if name == weight else (rows[name].T / rows[weight]).T
    return columns


def region_graph(regions: Regions, ids: np.ndarray) -> VideoGraph:
    """Return the graph whose node i is region i, with ``segment`` ``ids[i]``."""
    graph = VideoGraph(np.zeros(len(regions), int), regions.pairs)
    for name, values in {"segment": ids, **_means(regions.nodes, "volume")}.items():
        graph.set_node_values(name, values)
    for name, values in _means(regions.edges, "contact").items():
        graph.set_edge_values(name, values, role="other" if name == "contact" else name)
    return graph


def segment_table(regions: Regions, ids: np.ndarray) -> Table:
    """See `Segmentation.segment_table`."""
    columns = {"segment": ids, **_means(regions.nodes, "volume")}
    return flatten({k: v for k, v in columns.items() if k not in ("y", "x", "flow")})


def painted_positions(footage: Footage, runs: Iterable[np.ndarray]) -> Table:
    """Return `Segmentation.position_table`, measured on each frame's runs of ids."""
    ids, sums = [], []
    for frame in runs:
        present, row = np.unique(frame[:, 0], return_inverse=True)
        ids.append(present)
        sums.append(sum_rows(row, moments(frame[:, 1], footage.size[1]), len(present)))
    t = np.arange(len(ids), dtype=np.int32).repeat(list(map(len, ids)))
    when = {"frame": t, "source_frame": footage.frame_numbers[t], "time": footage.times[t]}
    area, y, x = np.vstack(sums).T
    return _positions(np.concatenate(ids), when, table(volume=area, y=y, x=x))


def node_positions(graph: VideoGraph, labels: np.ndarray) -> Table:
    """Return `Segmentation.position_table` for a graph with no pixels."""
    known = graph.node_attributes
    when = {name: known[name] for name in ("frame", "source_frame", "time") if name in known}
    return _positions(labels, when, node_sums(graph).nodes)


def _positions(ids: np.ndarray, when: Table, sums: np.ndarray) -> Table:
    kept = np.flatnonzero(ids > 0)
    keys = (ids[kept].astype(np.int64) << 32) + when["frame"][kept]
    _, first, row = np.unique(keys, return_index=True, return_inverse=True)
    means = _means(add_rows(row, sums[kept], len(first)), "volume")
    columns = {name: values[kept[first]] for name, values in {"segment": ids, **when}.items()}
    return columns | {"area": means["volume"]} | {k: means[k] for k in "yx" if k in means}
