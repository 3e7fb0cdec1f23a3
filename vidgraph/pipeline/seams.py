"""Segment ids that carry from one window to the next."""

import numpy as np
from scipy.sparse.csgraph import dijkstra

from vidgraph.algorithms.edges import adjacency
from vidgraph.algorithms.grouping import best_rows, count_pairs, mean_rows, renumber, sum_rows
from vidgraph.features.standard import contact
from vidgraph.graph.core import VideoGraph
from vidgraph.segmenters.result import Segmentation

_SMALLEST_SHARE = 0.03  # of a segment, for an earlier id inside it to live on
_DISTINCT = 0.3  # The mean `distance` along a border that is surely an object's.
_EMERGING = 0.5  # A segment this much smaller on the shared frames than later is something new.


def carry_ids(result: Segmentation, before: np.ndarray, last_id: int) -> np.ndarray:
    """Return an id for each node of a window, continuing the ids of the window before.

    A segment inherits the id that it overlaps most on the shared frames. One that swallows
    several is divided between them, so no id ends just because the window changed. Segments
    that are new, or that follow a scene cut, get new ids.

    Parameters
    ----------
    result : Segmentation
    before : (n_shared, h, w) ndarray of int
        The earlier ids on this window's first frames.
    last_id : int
        The highest id given out so far.
    """
    graph = result.graph
    shot = np.append(0, np.cumsum(~graph.pixels.linked))[graph.frame]
    segment = renumber(shot * graph.n_nodes + result.labels)
    ids = _inherit(graph, segment, before) if len(before) else np.zeros(graph.n_nodes, np.int32)
    # Nodes of the shared frames were written by the window before, so they open no id.
    fresh = (ids == 0) & np.isin(segment, segment[graph.frame >= len(before)])
    ids[fresh] = last_id + 1 + renumber(segment[fresh])
    return ids


def _inherit(graph: VideoGraph, segment: np.ndarray, before: np.ndarray) -> np.ndarray:
    n, shared_nodes = int(segment.max()) + 1, graph.pixels.node_map[: len(before)]
    names, old = np.unique(before, return_inverse=True)
    seg, name, shared = count_pairs(segment[shared_nodes], old)
    then, name_size = sum_rows(seg, shared, n), np.bincount(old.ravel())
    main = np.isin(np.arange(len(seg)), best_rows(seg, shared))
    heir = np.isin(np.arange(len(seg)), best_rows(name, shared))
    kept = main | (heir & (2 * shared > name_size[name]) & (shared > _SMALLEST_SHARE * then[seg]))

    # Each node takes the id of the nearest seed within its own segment.
    node, its_name, votes = count_pairs(shared_nodes, old)
    most = best_rows(node, votes)
    seed_name = np.full(graph.n_nodes, -1)
    seed_name[node[most]] = its_name[most]
    cells = seg[kept].astype(np.int64) * len(names) + name[kept]
    seeds = np.isin(segment.astype(np.int64) * len(names) + seed_name, cells) & (seed_name >= 0)
    (u, v), distance = graph.edges.T, graph.edge_values("distance")
    inside = segment[u] == segment[v]
    lengths = adjacency(graph.n_nodes, graph.edges[inside], distance[inside] ** 3)
    found = dijkstra(
        lengths, indices=np.flatnonzero(seeds), min_only=True, return_predecessors=True
    )
    main_id = np.zeros(n, np.int32)
    main_id[seg[main]] = names[name[main]]
    ids = np.where(found[2] >= 0, names[seed_name[found[2].clip(0)]], main_id[segment])

    # Several segments may now share an id. Of those that are not its main heir, the emerging and
    # the distinct part from it, then those most unlike it, until the window has its own count.
    spare = main_id > 0
    spare[seg[heir & kept]] = False
    volume = sum_rows(segment, graph.node_values("area"), n) / graph.pixels.zoom.prod()
    frames = np.bincount(count_pairs(segment, graph.frame)[0])
    parting = spare & (then / len(before) < _EMERGING * volume / frames)
    inner = ~inside & (ids[u] == ids[v])
    ends, weights = segment[graph.edges[inner].T.ravel()], np.tile(contact(graph)[inner], 2)
    unlike = mean_rows(ends, np.tile(distance[inner], 2), n, weights)
    parting |= spare & (unlike > _DISTINCT)
    unlike *= volume**0.2
    later = graph.frame >= len(before)
    count = len(np.unique(ids[later & (ids > 0)])) + (main_id == 0).sum() + parting.sum()
    ranked = np.flatnonzero(spare & ~parting)
    lacking = max(len(np.unique(segment[later])) - count, 0)
    parting[ranked[np.argsort(-unlike[ranked], kind="stable")[:lacking]]] = True
    return np.where(parting[segment], 0, ids).astype(np.int32)
