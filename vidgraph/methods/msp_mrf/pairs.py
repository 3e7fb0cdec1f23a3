"""The MRF's edge set (section 3.1), which reaches far beyond the nodes that touch."""

import numpy as np

from vidgraph.algorithms.grouping import group_pairs
from vidgraph.features.tracks import GAPS, trajectory_edges
from vidgraph.graph.core import VideoGraph
from vidgraph.graph.paths import frame_distances
from vidgraph.segmenters.terms import typical
from vidgraph.support.parallel import spread

# The paper joins all pairs among about 100 nodes a frame. That grows with the square, so in a
# fuller frame each node keeps only its likeliest partners.
ALL_PAIRS_UP_TO, PAIRS_PER_NODE = 120, 30


def minimax_path_weights(graph: VideoGraph, t: int) -> np.ndarray:
    """Algorithm 1: return the (n, n) minimum max-edge path weights, d_MMPW, within frame `t`.

    A path weighs as much as the strongest contour b(e) that it crosses, and d_MMPW is the weight
    of the lightest path. That is Floyd-Warshall with ``max`` in place of ``+``::

        d[i][j] = min(d[i][j], max(d[i][k], d[k][j]))                       (lines 10 and 11)

    `algorithms.paths.all_pairs` makes this update in an order that spares most of the paper's
    three loops, and finds the same distances.
    """
    return frame_distances(graph, t, weight="boundary", metric="minimax")


def spatial_pairs(graph: VideoGraph) -> tuple[np.ndarray, np.ndarray]:
    """Return the spatial edges, frame by frame, and d_MMPW on each."""

    def compute() -> tuple[np.ndarray, np.ndarray]:
        touching = graph.to_scipy(None, "spatial")

        def of_frame(t: int) -> tuple[np.ndarray, np.ndarray]:
            nodes, minimax = graph.nodes_in(t), minimax_path_weights(graph, t)
            chosen = np.ones(minimax.shape, bool)
            if len(nodes) > ALL_PAIRS_UP_TO:
                chosen = touching[nodes][:, nodes].toarray() > 0
                nearest = _likeliest_partners(minimax, graph.node_values("lab")[nodes])
                np.put_along_axis(chosen, nearest, True, axis=1)
            local = np.argwhere(np.triu(chosen | chosen.T, 1))
            return nodes[local].astype(np.int32), minimax[tuple(local.T)]

        pairs, minimax = zip(*spread(of_frame, range(graph.n_frames)), strict=True)
        return np.vstack(pairs), np.concatenate(minimax)

    return graph.cached("mrf spatial pairs", compute)


def _likeliest_partners(minimax: np.ndarray, lab: np.ndarray) -> np.ndarray:
    """Return a row for each node: those nearest to it in d_MMPW and mean colour together."""
    color = np.sqrt(sum(np.subtract.outer(c, c) ** 2 for c in lab.astype(np.float32).T))
    apart = minimax / typical(minimax) + color / (color.mean() or 1)
    return apart.argsort(axis=1, kind="stable")[:, : PAIRS_PER_NODE + 1]  # Itself comes too.


def temporal_pairs(graph: VideoGraph, every_gap: bool = False) -> np.ndarray:
    """Return the pairs that overlap under the flow, or share a trajectory.

    Trajectories join frames 1, 2, 4, ... apart, or with `every_gap` any two, as in the paper. With
    `every_gap`, the pairs left out share no trajectory, so equation 15 gives them at most 1/2.
    """

    def compute() -> np.ndarray:
        tracked = trajectory_edges(graph, gaps=None if every_gap else GAPS).pairs()
        u, v = np.vstack([tracked, graph.edges_of("temporal")]).T
        return group_pairs(u, v, graph.n_nodes)[0]

    return graph.cached(("mrf temporal pairs", every_gap), compute)
