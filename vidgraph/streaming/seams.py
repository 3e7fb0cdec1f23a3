"""Segment ids that carry from one window to the next."""

import numpy as np
from scipy.sparse.csgraph import dijkstra

from vidgraph.algorithms.edges import adjacency
from vidgraph.algorithms.grouping import best_rows, count_pairs, mean_rows, renumber, sum_rows
from vidgraph.features.merge_score import separation
from vidgraph.features.standard import contact
from vidgraph.graph.core import VideoGraph
from vidgraph.results.segmentation import Segmentation

_SMALLEST_SHARE = 0.03  # of a segment, for an earlier id inside it to live on
_DISTINCT = 0.3  # The mean `separation` along a border that is surely an object's.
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
    """Return each node's earlier id, or 0."""
    earlier_ids, before = np.unique(before, return_inverse=True)
    shared_nodes = graph.pixels.node_map[: len(before)]
    n = int(segment.max()) + 1
    # One row for each segment and earlier id that overlap on the shared frames.
    new, old, overlap = count_pairs(segment[shared_nodes], before)
    shared_volume, rows = sum_rows(new, overlap, n), np.arange(len(new))
    is_main = np.isin(rows, best_rows(new, overlap))
    is_heir = np.isin(rows, best_rows(old, overlap))
    swallowed = (2 * overlap > np.bincount(before.ravel())[old]) & (
        overlap > _SMALLEST_SHARE * shared_volume[new]
    )
    kept = is_main | (is_heir & swallowed)
    main_id = np.zeros(n, np.int32)
    main_id[new[is_main]] = earlier_ids[old[is_main]]

    nearest = _divide(graph, segment, before, new[kept], old[kept])
    ids = np.where(nearest >= 0, earlier_ids[nearest], main_id[segment])
    # Several segments may now share an id. Its heir keeps it, and the others may part from it.
    free = main_id > 0
    free[new[is_heir & kept]] = False
    parting = _parting(graph, segment, ids, free, shared_volume, len(before))
    return np.where(parting[segment], 0, ids).astype(np.int32)


def _divide(
    graph: VideoGraph, segment: np.ndarray, before: np.ndarray, new: np.ndarray, old: np.ndarray
) -> np.ndarray:
    """Give each node the nearest `old` id that its segment in `new` keeps, or -1."""
    node, held, votes = count_pairs(graph.pixels.node_map[: len(before)], before)
    most = best_rows(node, votes)
    node, held = node[most], held[most]
    is_seed = np.isin(
        (segment[node].astype(np.int64) << 32) + held, (new.astype(np.int64) << 32) + old
    )
    seed_id = np.full(graph.n_nodes, -1)
    seed_id[node] = held
    inside = np.equal(*segment[graph.edges.T])
    # Cubed lengths make one strong border count for more than many weak ones.
    lengths = adjacency(
        graph.n_nodes, graph.edges[inside], graph.edge_values("distance")[inside] ** 3
    )
    *_, seed = dijkstra(lengths, indices=node[is_seed], min_only=True, return_predecessors=True)
    return np.where(seed >= 0, seed_id[seed.clip(0)], -1)


def _parting(
    graph: VideoGraph,
    segment: np.ndarray,
    ids: np.ndarray,
    free: np.ndarray,
    shared_volume: np.ndarray,
    n_shared: int,
) -> np.ndarray:
    """Choose the `free` segments that give up an inherited id.

    The emerging and the distinct do, then those most unlike the rest of the id, until the window
    has its own count.
    """
    n, (u, v) = len(free), graph.edges.T
    volume = sum_rows(segment, graph.node_values("area"), n) / graph.pixels.zoom.prod()
    n_frames = np.bincount(count_pairs(segment, graph.frame)[0])
    emerging = shared_volume / n_shared < _EMERGING * volume / n_frames
    seam = (segment[u] != segment[v]) & (ids[u] == ids[v])
    distance, weights = (np.tile(x[seam], 2) for x in (separation(graph), contact(graph)))
    unlike = mean_rows(segment[graph.edges[seam].T.ravel()], distance, n, weights)
    parting = free & (emerging | (unlike > _DISTINCT))

    later = graph.frame >= n_shared
    count = len(np.unique(ids[later & (ids > 0)])) + (shared_volume == 0).sum() + parting.sum()
    lacking = max(len(np.unique(segment[later])) - count, 0)
    others = np.flatnonzero(free & ~parting)
    parting[others[np.argsort(-(unlike * volume**0.2)[others], kind="stable")[:lacking]]] = True
    return parting
