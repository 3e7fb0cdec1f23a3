"""The six affinities of Galasso, Cipolla and Schiele (2012), which Le et al. (2016) list in 4.1.

Each function takes the graph and the names of the steps to do as in the authors' code (see
`Spectral`), and returns an affinity from 0 to 1 on the pairs of nodes that it is defined for.
"""

from collections.abc import Callable, Collection, Sequence
from typing import Any

import numpy as np
from scipy import ndimage, sparse

from vidgraph.algorithms.edges import adjacency
from vidgraph.algorithms.histograms import pair_distances
from vidgraph.features.geodesic import geodesic_histogram_distance
from vidgraph.features.standard import working_flow
from vidgraph.features.tracks import GAPS, trajectory_edges
from vidgraph.graph.attributes import EdgeSet
from vidgraph.graph.core import VideoGraph
from vidgraph.graph.pooling import per_node, pool_boundaries
from vidgraph.methods.spectral.overlaps import nearest_overlaps, splatted_overlaps
from vidgraph.segmenters.terms import Term
from vidgraph.support.checks import check_choice
from vidgraph.video.pixels import lab_units, to_lab

COLOR_RATE = 0.005  # Per squared unit of Lab distance; the default of the authors' code.

Steps = Collection[str]


def stt(graph: VideoGraph, published: Steps = ()) -> Term:
    """Short-term temporal: the Dice overlap under the flow, one and two frames on."""
    return Term(*(splatted_overlaps if "splatting" in published else nearest_overlaps)(graph))


def ltt(graph: VideoGraph, published: Steps = ()) -> Term:
    """Long-term temporal: the Dice overlap of the trajectories through two nodes."""
    shared = trajectory_edges(graph, gaps=None if "tracks" in published else GAPS)
    return Term(shared.pairs(), shared.values("dice"))


def aba(graph: VideoGraph, published: Steps = ()) -> Term:
    """Across-boundary appearance: 1 minus the mean contour strength on the common border."""
    return Term(graph.edges_of("spatial"), (1 - graph.edge_values("boundary", "spatial")).clip(0))


def abm(graph: VideoGraph, published: Steps = ()) -> Term:
    """Across-boundary motion: ``exp(-d**2)``, for the mean jump d in flow across the border."""
    jump = pool_boundaries(graph, graph.pixels.motion, lambda a, b: np.hypot(*(a - b).T))
    return Term(graph.edges_of("spatial"), np.exp(-(jump**2)))


def sta(graph: VideoGraph, published: Steps = ()) -> Term:
    """Spatio-temporal appearance: ``exp(-0.005 d**2)``, for the distance d in Lab."""
    pairs, lab = extended_neighbours(graph, published), graph.node_values("lab")
    if "medians" in published:
        lab = lab_units(_medians(graph, lambda t: to_lab(graph.pixels.rgb(t))))
    return Term(pairs, np.exp(-COLOR_RATE * pair_distances(lab, pairs) ** 2))


def stm(graph: VideoGraph, published: Steps = ()) -> Term:
    """Spatio-temporal motion: ``exp(-d**2)``, for the distance d in flow, in working pixels."""
    pairs = extended_neighbours(graph, published)
    flow = _medians(graph, graph.pixels.motion) if "medians" in published else working_flow(graph)
    return Term(pairs, np.exp(-(pair_distances(flow, pairs) ** 2)))


def geodesic(graph: VideoGraph, published: Steps = (), **options: Any) -> Term:
    """Le et al.'s seventh term, from the chi-square distance d (their equation 1)."""
    pairs = extended_neighbours(graph, published)
    distance = geodesic_histogram_distance(graph, "chi2", pairs, **options)
    if "raw distance" in published:  # Their code uses d itself, so unlike pairs gain.
        return Term(pairs[distance > 0], distance[distance > 0].clip(0, 1))
    # The median pair gets 1/2, which is neutral in the product of odds.
    median = np.median(distance) if len(distance) else 0
    return Term(pairs, 0.5 ** (distance / (median or 1)))


_CUES = {cue.__name__: cue for cue in (stt, ltt, aba, abm, sta, stm)}
AFFINITIES = tuple(_CUES)
_STEPS_OF = {"stt": ["splatting"], "ltt": ["tracks"]} | dict.fromkeys(
    ["sta", "stm"], ["medians", "neighbours"]
)


def galasso_affinity(graph: VideoGraph, name: str, published: Steps = ()) -> Term:
    """Return one of `AFFINITIES`, computed once for each graph."""
    check_choice("affinity", name, AFFINITIES)
    steps = frozenset(published).intersection(_STEPS_OF.get(name, ()))
    return graph.cached(("galasso", name, steps), lambda: _CUES[name](graph, steps))


def galasso_affinities(graph: VideoGraph, names: Sequence[str] = AFFINITIES) -> dict[str, EdgeSet]:
    """Compute affinities from 0 to 1, each on the pairs of nodes that it is defined for.

    ``stt`` is overlap under the flow, one and two frames apart, and ``ltt`` is shared
    trajectories. ``aba`` and ``abm`` are appearance and motion across a common boundary;
    ``sta`` and ``stm`` are the same between nodes of an extended neighbourhood.

    Parameters
    ----------
    graph : VideoGraph
    names : sequence of str
        By default all six.

    Returns
    -------
    dict of EdgeSet
        Each holds one attribute under its own name, and suits `VideoGraph.add_edge_set`.

    References
    ----------
    Galasso, Cipolla and Schiele, "Video segmentation with superpixels", ACCV 2012.

    Examples
    --------
    >>> import vidgraph as vg
    >>> graph = vg.build_graph(vg.sample_clip(3, (48, 64)), 30)
    >>> pairs = galasso_affinities(graph, ["stt"])["stt"].pairs()
    >>> np.unique(np.diff(graph.frame[pairs])).tolist()
    [1, 2]
    """
    sets = {}
    for name in names:
        term = galasso_affinity(graph, name)
        sets[name] = EdgeSet(term.pairs, graph.frame)
        sets[name].set(name, term.affinity, "affinity")
    return sets


def extended_neighbours(graph: VideoGraph, published: Steps = ()) -> np.ndarray:
    """Return the pairs within two hops in a frame, or one hop (theirs: two) of a time partner."""
    wide = "neighbours" in published

    def compute() -> np.ndarray:
        space, time = (adjacency(graph.n_nodes, graph.edges_of(k)) for k in ("spatial", "temporal"))
        hop = space + sparse.eye_array(graph.n_nodes)
        two_hops = hop @ hop
        across = time @ (two_hops if wide else hop)
        upper = sparse.triu(two_hops + across + across.T, 1, "coo")
        return np.column_stack([upper.row, upper.col]).astype(np.int32)

    return graph.cached(("extended neighbours", wide), compute)


def _medians(graph: VideoGraph, image_at: Callable[[int], np.ndarray]) -> np.ndarray:
    """Return each node's median of each channel."""

    def of_frame(t: int, ids: np.ndarray, n: int) -> np.ndarray:
        channels = np.moveaxis(image_at(t).astype(np.float32), -1, 0)
        if not n:
            return np.empty((0, len(channels)))
        return np.column_stack([ndimage.median(each, ids, np.arange(n)) for each in channels])

    return per_node(graph, of_frame)
