"""What each node shows: a network looks at key frames, and the graph carries its answers on."""

import numpy as np

from vidgraph.algorithms.grouping import mean_rows, sum_rows
from vidgraph.algorithms.histograms import pair_distances
from vidgraph.cues.semantics import N_COMPONENTS, semantic_maps
from vidgraph.graph.core import VideoGraph
from vidgraph.graph.pooling import mean_cells, per_node
from vidgraph.support.checks import check_count
from vidgraph.support.jit import kernel
from vidgraph.video.pixels import resize, resize_labels

EVERY = 8  # frames
_FADE = 0.75  # The weight that an answer keeps from one frame to the next.
_COLOR_SCALE = 20  # Lab units; less is carried between nodes that differ by more.


def semantics(graph: VideoGraph, every: int = EVERY) -> np.ndarray:
    """Return an embedding of each node, in which parts of one kind of thing lie close together.

    Parameters
    ----------
    graph : VideoGraph
        A built graph.
    every : int
        The network runs on one frame in so many, and on each shot's first and last.

    Returns
    -------
    embedding : (n_nodes, 32) ndarray of float32
        Rows of length 1, so their dot product is a cosine.

    References
    ----------
    Oquab et al., "DINOv2: learning robust visual features without supervision", TMLR 2024, is
    what the network imitates.

    Examples
    --------
    >>> import vidgraph as vg
    >>> semantics(vg.build_graph(vg.sample_clip(2), 50)).shape
    (100, 32)
    """
    if every == EVERY and "semantic" in graph.node_attributes:
        return graph.node_values("semantic")
    embedding = _answers(graph, every)[:, :-1]
    lengths = np.sqrt(np.einsum("ij,ij->i", embedding, embedding))
    return embedding / np.maximum(lengths, 1e-12)[:, None]


def objectness(graph: VideoGraph, every: int = EVERY) -> np.ndarray:
    """Return the chance that each node lies on an object, by its looks alone.

    Parameters
    ----------
    graph : VideoGraph
        A built graph.
    every : int
        As for `semantics`.

    Returns
    -------
    chance : (n_nodes,) ndarray of float
        From 0 to 1.

    Examples
    --------
    >>> import vidgraph as vg
    >>> graph = vg.build_graph(vg.sample_clip(2))
    >>> objectness(graph).shape == (graph.n_nodes,)
    True
    """
    if every == EVERY and "object" in graph.node_attributes:
        return graph.node_values("object")
    return _answers(graph, every)[:, -1].astype(float).clip(0, 1)


def _answers(graph: VideoGraph, every: int) -> np.ndarray:
    """Return a row per node: its embedding, and then its chance of being an object."""
    check_count("every", every)
    if graph.parent is not None and graph.from_parent is not None and graph.has_pixels:
        # Only the whole graph has all the edges that carry the answers.
        return _answers(graph.parent, every)[graph.from_parent >= 0]
    return graph.cached(("semantics", every), lambda: _look_and_carry(graph, every))


def _look_and_carry(graph: VideoGraph, every: int) -> np.ndarray:
    pixels = graph.pixels
    is_key = np.arange(len(pixels)) % every == 0
    is_key |= ~np.append(pixels.linked, False) | ~np.append(False, pixels.linked)

    def look(t: int, ids: np.ndarray, n: int) -> np.ndarray:
        # The last column is a weight, which travels beside the answers that it has multiplied.
        rows = np.zeros((n, N_COMPONENTS + 2), np.float32)
        if is_key[t]:
            embedding, chance = semantic_maps(pixels.rgb(t))
            cells = np.arange(embedding[..., 0].size, dtype=np.int32).reshape(embedding.shape[:2])
            rows[:, :-2] = mean_cells(ids, resize_labels(cells, ids.shape), embedding, n)
            rows[:, -2], rows[:, -1] = mean_rows(ids, resize(chance, ids.shape), n), 1
        return rows

    known = per_node(graph, look)
    pairs = np.sort(graph.edges_of("temporal"), axis=1)
    alike = np.exp(-pair_distances(graph.node_values("lab"), pairs) / _COLOR_SCALE)
    carried = _FADE * alike * graph.edge_values("overlap", "temporal")
    order = graph.frame[pairs[:, 0]].argsort(kind="stable")
    pairs, carried = pairs[order], carried[order]
    area, fixed = graph.node_values("area").astype(float), is_key[graph.frame]
    total = _sweep(known, fixed, pairs, carried, area)
    total += _sweep(known, fixed, pairs[::-1, ::-1], carried[::-1], area)

    # What no key frame shows takes after its neighbours in its own frame.
    u, v = graph.edges_of("spatial").T
    while len(open_edges := np.flatnonzero((total[u, -1] > 0) != (total[v, -1] > 0))):
        a, b = u[open_edges], v[open_edges]
        blank, filled = np.where(total[a, -1] > 0, (b, a), (a, b))
        nodes, row = np.unique(blank, return_inverse=True)
        total[nodes] = sum_rows(row, total[filled], len(nodes))
    return total[:, :-1] / np.maximum(total[:, -1:], np.finfo(np.float32).tiny)


@kernel
def _sweep(
    known: np.ndarray, fixed: np.ndarray, pairs: np.ndarray, carried: np.ndarray, area: np.ndarray
) -> np.ndarray:
    """Pass rows from the first node of each pair to the second, in order; `fixed` rows stay."""
    rows = known.copy()
    for e in range(len(pairs)):
        source, target = pairs[e, 0], pairs[e, 1]
        if not fixed[target]:
            share = np.float32(carried[e] / area[target])
            for k in range(rows.shape[1]):
                rows[target, k] += share * rows[source, k]
    return rows
