"""The sums behind segment tables and region graphs.

They are `Regions` whose node columns are ``volume``, ``first_*`` and ``last_*`` frames, and sums
weighted by volume. The edge columns are ``contact``, and sums weighted by it.
"""

from collections.abc import Collection, Iterable

import numpy as np

from vidgraph.algorithms.grouping import mean_rows
from vidgraph.algorithms.regions import Regions, add_rows, table
from vidgraph.features.standard import contact, is_region_graph, sizes
from vidgraph.graph.attributes import MEASURED_ON_NODES
from vidgraph.graph.core import VideoGraph
from vidgraph.graph.derived import merged_edges
from vidgraph.graph.tables import Table, flatten
from vidgraph.support.errors import InputError

AVERAGED = ("y", "x", "lab", "channels", "flow")
# What vidgraph itself puts on the nodes of any graph, and on those of a region graph.
_OURS = {*MEASURED_ON_NODES, "frame", "source_frame", "time", "original_id", "supervoxel"}
_OURS |= {"channels", "parent_node", "pixel_covariance", "frame_contact", "lab_thirds", "shot"}
_OURS |= {"instance", "appearance", "border_distance", "segments", "background_change", "shading"}
_OURS |= {"cast_shadow"}
_OF_REGIONS = {"segment", "volume", "first_frame", "last_frame"}
_OF_REGIONS |= {"first_source_frame", "last_source_frame"}
_OWN = "own:"  # It marks the sums of the user's attributes, whose names could mean anything.


def own_attributes(graph: VideoGraph, taken: Collection[str] = ()) -> Table:
    """Return the user's own node attributes; ``mean_`` goes before a name that is taken."""
    known = graph.node_attributes
    ours = _OURS | _OF_REGIONS if is_region_graph(graph) else _OURS
    return {
        f"mean_{name}" if name in _OF_REGIONS or name in taken else name: values
        for name, values in known.items()
        if name not in ours
    }


def weighted_columns(rows: np.ndarray) -> list[str]:
    """Name the node columns that are sums weighted by volume."""
    return [name for name in rows.dtype.names or () if name in AVERAGED or name.startswith(_OWN)]


def node_sums(graph: VideoGraph) -> Regions:
    """Return every node of a graph as a region, with the edges along which nodes touch."""
    known, volume = graph.node_attributes, sizes(graph)
    nodes = {}
    for name in ("frame", "source_frame"):
        for end in (f"first_{name}", f"last_{name}"):
            if (source := end if is_region_graph(graph) else name) in known:
                nodes[end] = known[source]
    nodes["volume"] = volume
    nodes |= {name: (known[name].T * volume).T for name in AVERAGED if name in known}
    nodes |= {_OWN + name: (values.T * volume).T for name, values in own_attributes(graph).items()}
    kind = "touching" if graph.base.mask("added").any() else None
    touch = contact(graph)[graph.base.mask(kind)]
    edges = {"contact": touch}
    for name in ("distance", "affinity"):
        attribute = graph.edge_attributes.get(name)
        if attribute and attribute.role == name and not attribute.kind:
            edges[name] = graph.edge_values(name, kind) * touch
    return Regions(graph.edges_of(kind), table(**nodes), table(**edges))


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
    total = np.where(rows[weight] > 0, rows[weight], 1)  # A stored background may be empty.
    for name in rows.dtype.names or ():
        if name == "volume" or name.startswith(("first_", "last_")):
            columns[name] = rows[name].round().astype(np.int64)
        else:
            mean = rows[name] if name == weight else (rows[name].T / total).T
            columns[name.removeprefix(_OWN)] = mean
    return columns


def region_graph(regions: Regions, ids: np.ndarray) -> VideoGraph:
    """Return the graph whose node i is region i, with ``segment`` ``ids[i]``."""
    if not len(regions):
        raise InputError("the result has no segments, so it has no region graph")
    graph = VideoGraph(np.zeros(len(regions), int), regions.pairs)
    for name, values in {"segment": ids, **_means(regions.nodes, "volume")}.items():
        graph.set_node_values(name, values)
    for name, values in _means(regions.edges, "contact").items():
        graph.set_edge_values(name, values, role="other" if name == "contact" else name)
    return graph


def inherit(coarse: VideoGraph, fine: VideoGraph, group: np.ndarray) -> None:
    """Give a `region_graph` all else that is known of each `group` of nodes, and their edges."""
    n, area = coarse.n_nodes, sizes(fine)
    for name, values in fine.node_attributes.items():
        if name in MEASURED_ON_NODES and name not in ("area", *coarse.node_attributes):
            coarse.set_node_values(name, mean_rows(group, values, n, area))
    coarse.base = merged_edges(fine.base, group, n, contact(fine))
    if fine.built is not None and "color" in coarse.edge_attributes:
        coarse.set_edge_values("color", coarse.node_distance("lab"))
    for name, edges in fine.edge_sets.items():
        coarse.add_edge_set(name, merged_edges(edges, group, n))
    coarse.descend_from(fine, group)


def segment_table(regions: Regions, ids: np.ndarray) -> Table:
    """See `Segmentation.segment_table`."""
    columns = {"segment": ids, **_means(regions.nodes, "volume")}
    return flatten({k: v for k, v in columns.items() if k not in ("y", "x", "flow")})
