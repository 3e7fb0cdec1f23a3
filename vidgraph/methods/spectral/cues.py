"""The six affinities of Galasso, Cipolla and Schiele (2012)."""

from collections.abc import Sequence

import numpy as np
from scipy import sparse

from vidgraph.algorithms.edges import adjacency
from vidgraph.algorithms.grouping import count_pairs, count_rows
from vidgraph.algorithms.histograms import pair_distances
from vidgraph.cues.flow import follow_flow
from vidgraph.features.standard import working_flow
from vidgraph.features.tracks import trajectory_edges
from vidgraph.graph.attributes import EdgeSet
from vidgraph.graph.core import VideoGraph
from vidgraph.graph.pooling import first_nodes, local_map, pool_boundaries
from vidgraph.support.checks import check_choice
from vidgraph.support.parallel import spread

AFFINITIES = ("stt", "ltt", "aba", "abm", "sta", "stm")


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
    """
    sets = {}
    for name in names:
        pairs, values = galasso_affinity(graph, name)
        sets[name] = EdgeSet(pairs, graph.frame)
        sets[name].set(name, values, "affinity")
    return sets


def galasso_affinity(graph: VideoGraph, name: str) -> tuple[np.ndarray, np.ndarray]:
    """Return the pairs and values of one affinity."""
    check_choice("affinity", name, AFFINITIES)
    return graph.cached(("galasso", name), lambda: _compute(graph, name))


def _compute(graph: VideoGraph, name: str) -> tuple[np.ndarray, np.ndarray]:
    if name == "stt":
        return _warped_overlaps(graph)
    if name == "ltt":
        shared = trajectory_edges(graph)
        return shared.pairs(), shared.values("dice")
    if name == "aba":
        return graph.edges_of("spatial"), (1 - graph.edge_values("boundary", "spatial")).clip(0)
    if name == "abm":
        jump = pool_boundaries(graph, graph.pixels.motion, lambda a, b: np.hypot(*(a - b).T))
        return graph.edges_of("spatial"), np.exp(-(jump**2))
    pairs = extended_neighbours(graph)
    if name == "sta":
        return pairs, np.exp(-0.005 * pair_distances(graph.node_values("lab"), pairs) ** 2)
    flow = working_flow(graph)
    return pairs, np.exp(-(pair_distances(flow, pairs) ** 2))


def extended_neighbours(graph: VideoGraph) -> np.ndarray:
    """Return the pairs within two hops in a frame, or one hop of a temporal partner."""

    def compute() -> np.ndarray:
        space, time = (adjacency(graph.n_nodes, graph.edges_of(k)) for k in ("spatial", "temporal"))
        hop = space + sparse.eye_array(graph.n_nodes)
        across = time @ hop
        upper = sparse.triu(hop @ hop + across + across.T, 1, "coo")
        return np.column_stack([upper.row, upper.col]).astype(np.int32)

    return graph.cached("extended neighbours", compute)


def _warped_overlaps(graph: VideoGraph) -> tuple[np.ndarray, np.ndarray]:
    pixels, first = graph.pixels, first_nodes(graph)

    def of_frame(t: int) -> list[np.ndarray]:
        ids, n = local_map(graph, t)
        area, at, found = count_rows(ids, n), np.arange(ids.size), []
        for s in range(t, min(t + 2, len(pixels.linked))):
            if not pixels.linked[s]:
                break
            at = np.append(follow_flow(pixels.forward[s], pixels.backward[s])[0], -1).take(at)
            later, m = local_map(graph, s + 1)
            u, v, shared = count_pairs(ids, np.append(later, -1).take(at))
            dice = np.minimum(2 * shared / (area[u] + count_rows(later, m)[v]), 1)
            found.append(np.column_stack([u + first[t], v + first[s + 1], dice]))
        return found

    rows = np.vstack([np.empty((0, 3)), *sum(spread(of_frame, range(len(pixels))), [])])
    return rows[:, :2].astype(np.int32), rows[:, 2]
