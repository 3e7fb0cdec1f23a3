"""The five channels of the edge potentials (Yi and Pavlovic 2015, sections 3.3 and 3.4).

Each function takes the graph and its temporal pairs, and returns an affinity from 0 to 1.
Each gamma is its distance's mean (`typical`) over the spatial edges of the whole video. An earth
mover's distance (EMD) is the sum of the 1D ones of the channels: L, a and b, or dx and dy.
"""

from collections.abc import Sequence

import numpy as np

from vidgraph.algorithms.histograms import pair_distances, unit_mass
from vidgraph.cues.words import DICTIONARY_SIZES, visual_words
from vidgraph.features.appearance import flow_histograms, lab_histograms
from vidgraph.features.standard import centroids, in_working_pixels
from vidgraph.features.tracks import trajectory_overlap
from vidgraph.graph.attributes import EdgeSet
from vidgraph.graph.core import VideoGraph
from vidgraph.graph.pooling import local_map
from vidgraph.methods.msp_mrf.pairs import spatial_pairs, temporal_pairs
from vidgraph.segmenters.terms import Term, typical
from vidgraph.support.checks import check_choice
from vidgraph.support.parallel import spread
from vidgraph.video.pixels import to_grey

N_BINS = 50  # For each channel of colour and of flow; section 4.2.


def boundary(graph: VideoGraph, temporal: np.ndarray) -> Term:
    """Equation 10: ``exp(-d_MMPW / gamma_b)``, where gamma_b is the mean of d_MMPW."""
    spatial, minimax = spatial_pairs(graph)
    return Term(spatial, np.exp(-minimax / typical(minimax)))


def color(graph: VideoGraph, temporal: np.ndarray) -> Term:
    """Equations 11 and 17: ``exp(-d_EMD / gamma_c)`` on Lab histograms, in space and in time.

    The bins of a and b span -50 to 50; a more saturated colour falls in the end bin.
    """
    spatial = spatial_pairs(graph)[0]
    pairs = np.vstack([spatial, temporal])
    distance = pair_distances(lab_histograms(graph, N_BINS), pairs, "emd")
    # Both equations have the one gamma_c: the mean over the spatial pairs, if there are any.
    return Term(pairs, np.exp(-distance / typical(distance[: len(spatial) or None])))


def flow(graph: VideoGraph, temporal: np.ndarray) -> Term:
    """Equation 12: ``exp(-d_EMD / gamma_o)`` on histograms of horizontal and vertical motion."""
    spatial = spatial_pairs(graph)[0]
    distance = pair_distances(flow_histograms(graph, N_BINS), spatial, "emd")
    return Term(spatial, np.exp(-distance / typical(distance)))


def texture(graph: VideoGraph, temporal: np.ndarray) -> Term:
    """Equation 13: ``exp(-d_chi2 / gamma_x)`` on bags of dense-SIFT words."""
    spatial = spatial_pairs(graph)[0]
    grid, words = visual_words([to_grey(graph.pixels.rgb(t)) for t in range(graph.n_frames)])
    bounds = graph.frame[spatial[:, 0]].searchsorted(np.arange(graph.n_frames + 1))
    centre = in_working_pixels(graph, centroids(graph))[:, ::-1]  # (y, x), as the grid is.

    def of_frame(t: int) -> np.ndarray:
        (ids, n), nodes = local_map(graph, t), graph.nodes_in(t)
        owner = ids[tuple(grid.T)]
        counts = np.zeros((n + 1, sum(DICTIONARY_SIZES)), np.float32)  # The last row is for -1.
        np.add.at(counts, (owner[:, None], words[t]), 1)
        for i in np.setdiff1d(np.arange(n), owner):  # A small node borrows the nearest point.
            counts[i, words[t, np.abs(grid - centre[nodes[i]]).sum(axis=1).argmin()]] = 1
        local = nodes.searchsorted(spatial[bounds[t] : bounds[t + 1]])
        return pair_distances(unit_mass(counts[:n]), local, "chi2")

    distance = np.concatenate(spread(of_frame, range(graph.n_frames)))
    return Term(spatial, np.exp(-distance / typical(distance)))


def trajectory(graph: VideoGraph, temporal: np.ndarray) -> Term:
    """Equation 16: ``|Ti and Tj| / |Ti or Tj|``, for the trajectories T through each node."""
    return Term(temporal, trajectory_overlap(graph, temporal))


_CHANNELS = {cue.__name__: cue for cue in (boundary, color, flow, texture, trajectory)}
_KINDS = {"color": None, "trajectory": "temporal"}  # The others are spatial.
CUES = tuple(_CHANNELS)


def channel(graph: VideoGraph, name: str, every_gap: bool = False) -> Term:
    """Return one of `CUES`, computed once for each graph; see `temporal_pairs`."""
    check_choice("cue", name, CUES)
    every_gap = every_gap and name in _KINDS  # A spatial cue is the same either way.
    return graph.cached(
        ("mrf cue", name, every_gap),
        lambda: _CHANNELS[name](graph, temporal_pairs(graph, every_gap)),
    )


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

    References
    ----------
    Yi and Pavlovic, "Multi-cue structure preserving MRF for unconstrained video segmentation",
    2015, equations 10-13, 16 and 17.

    Examples
    --------
    >>> import vidgraph as vg
    >>> graph = vg.build_graph(vg.sample_clip(1, (48, 64)), 10)
    >>> mrf_potentials(graph, ["boundary", "color"])
    <EdgeSet: 45 edges; boundary, color>
    """
    edges = EdgeSet(np.vstack([spatial_pairs(graph)[0], temporal_pairs(graph)]), graph.frame)
    for name in cues:
        edges.set(name, channel(graph, name).affinity, "affinity", _KINDS.get(name, "spatial"))
    return edges
