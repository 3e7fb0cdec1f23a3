"""The edge potentials of Yi and Pavlovic (2015)."""

from collections.abc import Sequence

import numpy as np

from vidgraph.algorithms.grouping import group_pairs
from vidgraph.algorithms.histograms import pair_distances, unit_mass
from vidgraph.cues.words import DICTIONARY_SIZES, visual_words
from vidgraph.features.appearance import flow_histograms, lab_histograms
from vidgraph.features.standard import centroids, in_working_pixels
from vidgraph.features.tracks import trajectory_edges, trajectory_overlap
from vidgraph.graph.attributes import EdgeSet
from vidgraph.graph.core import VideoGraph
from vidgraph.graph.paths import frame_distances
from vidgraph.graph.pooling import local_map
from vidgraph.support.checks import check_choice
from vidgraph.support.parallel import spread
from vidgraph.video.pixels import to_grey

CUES = ("boundary", "color", "flow", "texture", "trajectory")
N_BINS = 50
ALL_PAIRS_UP_TO, PAIRS_PER_NODE = 120, 30


def mrf_potentials(graph: VideoGraph, cues: Sequence[str] = CUES) -> EdgeSet:
    """Compute the MRF's edges, with an affinity from 0 to 1 for each cue.

    Spatial edges join all nodes of a frame or, above 120 of them, each node to the 30 nearest
    in minimax contour strength and colour, and to its neighbours. Temporal edges join nodes that
    share a trajectory or overlap under the flow.

    Parameters
    ----------
    graph : VideoGraph
    cues : sequence of str
        By default all five.

    Returns
    -------
    EdgeSet
        ``boundary`` (minimax), ``flow`` and ``texture`` on spatial edges, ``trajectory``
        (Jaccard) on temporal edges, and ``color`` on both. Distances d become
        ``exp(-d / mean)``.
    """
    (spatial, minimax), temporal = _spatial_pairs(graph), _temporal_pairs(graph)
    edges = EdgeSet(np.vstack([spatial, temporal]), graph.frame)

    def affinity(name: str) -> np.ndarray:
        if name == "trajectory":
            return trajectory_overlap(graph, temporal)
        if name == "boundary":
            distance = minimax
        elif name == "color":
            distance = pair_distances(lab_histograms(graph, N_BINS), edges.pairs(), "emd")
        elif name == "flow":
            distance = pair_distances(flow_histograms(graph, N_BINS), spatial, "emd")
        else:
            distance = _texture_distance(graph, spatial)
        # One scale serves colour in space and in time.
        typical = distance[: len(spatial) or None]
        typical = typical[np.isfinite(typical)]
        return np.exp(-distance / (typical.sum() / max(len(typical), 1) or 1))

    for name in cues:
        check_choice("cue", name, CUES)
        values = graph.cached(("mrf cue", name), lambda name=name: affinity(name))  # type: ignore[misc]
        kind = {"color": None, "trajectory": "temporal"}.get(name, "spatial")
        edges.set(name, values, "affinity", kind)
    return edges


def _spatial_pairs(graph: VideoGraph) -> tuple[np.ndarray, np.ndarray]:
    """Return the pairs, frame by frame, and their minimax contour strength."""
    touching = graph.to_scipy(None, "spatial")

    def of_frame(t: int) -> tuple[np.ndarray, np.ndarray]:
        nodes = graph.nodes_in(t)
        minimax = frame_distances(graph, t, weight="boundary", metric="minimax")
        chosen = np.ones(minimax.shape, bool)
        if len(nodes) > ALL_PAIRS_UP_TO:
            lab = graph.node_values("lab")[nodes].astype(np.float32)
            color = np.sqrt(sum(np.subtract.outer(channel, channel) ** 2 for channel in lab.T))
            apart = minimax / (minimax[np.isfinite(minimax)].mean() or 1) + color / (
                color.mean() or 1
            )
            nearest = apart.argsort(axis=1, kind="stable")[:, : PAIRS_PER_NODE + 1]
            chosen = touching[nodes][:, nodes].toarray() > 0
            np.put_along_axis(chosen, nearest, True, axis=1)
        local = np.argwhere(np.triu(chosen | chosen.T, 1))
        return nodes[local].astype(np.int32), minimax[tuple(local.T)]

    def compute() -> tuple[np.ndarray, np.ndarray]:
        pairs, minimax = zip(*spread(of_frame, range(graph.n_frames)), strict=True)
        return np.vstack(pairs), np.concatenate(minimax)

    return graph.cached("mrf spatial pairs", compute)


def _temporal_pairs(graph: VideoGraph) -> np.ndarray:
    def compute() -> np.ndarray:
        u, v = np.vstack([trajectory_edges(graph).pairs(), graph.edges_of("temporal")]).T
        return group_pairs(u, v, graph.n_nodes)[0]

    return graph.cached("mrf temporal pairs", compute)


def _texture_distance(graph: VideoGraph, pairs: np.ndarray) -> np.ndarray:
    grid, words = visual_words([to_grey(graph.pixels.rgb(t)) for t in range(graph.n_frames)])
    bounds = graph.frame[pairs[:, 0]].searchsorted(np.arange(graph.n_frames + 1))
    place = in_working_pixels(graph, centroids(graph))

    def of_frame(t: int) -> np.ndarray:
        (ids, n), nodes = local_map(graph, t), graph.nodes_in(t)
        owner = ids[tuple(grid.T)]
        counts = np.zeros((n + 1, sum(DICTIONARY_SIZES)), np.float32)
        np.add.at(counts, (owner[:, None], words[t]), 1)
        for i in np.setdiff1d(np.arange(n), owner):  # A small node borrows the nearest point.
            counts[i, words[t, np.abs(grid - place[nodes[i]]).sum(axis=1).argmin()]] = 1
        local = nodes.searchsorted(pairs[bounds[t] : bounds[t + 1]])
        return pair_distances(unit_mass(counts[:n]), local, "chi2")

    return np.concatenate(spread(of_frame, range(graph.n_frames)))
