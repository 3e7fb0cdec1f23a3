"""The edges that PGP chooses among: the graph's own, or those of Yu et al.'s temporal window."""

import math
from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from vidgraph.algorithms.grouping import count_rows, group_pairs
from vidgraph.features.standard import centroids
from vidgraph.graph.core import VideoGraph
from vidgraph.graph.pooling import find_pairs, first_nodes, local_map
from vidgraph.segmenters.rewiring import allowed_pairs
from vidgraph.segmenters.terms import linkage_weights
from vidgraph.support.parallel import spread

WINDOW = 0.1  # Its side, as a share of the mean of the frame's sides; from Yu et al.'s code.


@dataclass(frozen=True, eq=False)
class Candidates:
    """Edges, with what PGP needs to know of them besides its cues.

    Attributes
    ----------
    pairs : (n_edges, 2) ndarray of int
    location : (n_edges,) ndarray
        1 on spatial and added edges. On temporal ones, the offset of the centres in half
        diagonals. That is small, so the spanning tree runs through time where it can.
    contact : (n_edges,) ndarray
        How much the ends touch, for the levels above PGP's own.
    """

    pairs: np.ndarray
    location: np.ndarray
    contact: np.ndarray


def plain_edges(graph: VideoGraph) -> Candidates:
    """Return the base edges of a graph whose nodes have no positions."""
    return Candidates(graph.edges, np.ones(graph.n_edges), linkage_weights(graph))


def flow_edges(graph: VideoGraph) -> Candidates:
    """Return the base edges, whose offset is what the earlier node's flow leaves."""
    centre, (early, late) = centroids(graph), graph.edges.T
    offset = np.hypot(*(centre[late] - centre[early] - graph.node_values("flow")[early]).T)
    location = np.where(graph.base.mask("temporal"), 2 * offset / math.hypot(*graph.pixels.size), 1)
    return Candidates(graph.edges, location, linkage_weights(graph))


def touching(graph: VideoGraph) -> np.ndarray:
    """Return the pairs of nodes that share a border or just a corner: a blob is 8-connected.

    An added edge within a frame joins two blobs into one.
    """
    first = first_nodes(graph)

    def at_corners(t: int) -> np.ndarray:
        ids, n = local_map(graph, t)
        lower, upper = np.append(ids[1:, 1:], ids[1:, :-1]), np.append(ids[:-1, :-1], ids[:-1, 1:])
        return group_pairs(lower, upper, n)[0] + first[t]

    in_frame = graph.edges[np.equal(*graph.frame[graph.edges.T])]
    pairs = np.vstack([in_frame, *spread(at_corners, range(graph.n_frames))])
    return pairs[allowed_pairs(graph, pairs)]


def window_edges(graph: VideoGraph) -> Candidates:
    """Join each node to those of the next frame that meet it, or a square round its centre.

    No flow is used. A centre is the middle of the node's bounding box.
    """
    return graph.cached("pgp window", lambda: _window_edges(graph))


def _window_edges(graph: VideoGraph) -> Candidates:
    (height, width), first = graph.pixels.working_size, first_nodes(graph)
    half = round(WINDOW * (height + width) / 4)
    reach = np.arange(-half, half + 1)

    def box_centres(t: int) -> np.ndarray:
        boxes = ndimage.find_objects(local_map(graph, t)[0] + 1)
        return np.array([[(s.start + s.stop - 1) / 2 for s in box] for box in boxes]).reshape(-1, 2)

    centre = np.vstack(spread(box_centres, range(graph.n_frames)))

    def of_frame(t: int) -> np.ndarray:
        now, later = graph.pixels.node_map[t : t + 2]
        nodes = np.arange(first[t], first[t + 1])
        y, x = (centre[nodes].T[..., None] + 0.5).astype(int) + reach
        met = later[y.clip(0, height - 1)[:, :, None], x.clip(0, width - 1)[:, None, :]]
        u, v = np.append(now, nodes.repeat(len(reach) ** 2)), np.append(later, met)
        pairs, row = group_pairs(u, v, first[t + 2])
        return np.column_stack([pairs, count_rows(row[: now.size], len(pairs))])

    linked = np.flatnonzero(graph.pixels.linked).tolist()
    rows = np.vstack([np.empty((0, 3), int), *spread(of_frame, linked)])
    rows = rows[allowed_pairs(graph, rows[:, :2])]
    rows = rows[find_pairs(graph.edges_of("added"), rows[:, :2], graph.n_nodes) < 0]
    temporal, overlap = rows[:, :2].astype(np.int32), rows[:, 2]
    offset = np.hypot(*(centre[temporal[:, 1]] - centre[temporal[:, 0]]).T)
    kept = ~graph.base.mask("temporal")
    return Candidates(
        np.vstack([graph.edges[kept], temporal]),
        np.append(np.ones(kept.sum()), 2 * offset / math.hypot(height, width)),
        # As in `linkage_weights`; a pair that only the window joins counts for next to nothing.
        np.append(linkage_weights(graph)[kept], overlap / 4 + 1e-3),
    )
