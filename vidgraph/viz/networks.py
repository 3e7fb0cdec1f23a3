"""Plots of nodes and edges."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from numpy.typing import ArrayLike

from vidgraph.algorithms.edges import adjacency, check_edges, check_weights
from vidgraph.algorithms.potts_moves import minimum_cut, move_network
from vidgraph.features.standard import centroids, contact
from vidgraph.graph.core import VideoGraph
from vidgraph.results.overlay import color_ids, color_index, frame_picture, overlay, palette
from vidgraph.results.segmentation import Segmentation
from vidgraph.support import limits
from vidgraph.support.checks import check_count
from vidgraph.support.errors import InputError
from vidgraph.viz.figures import axes_or_new, color_bar, show_picture
from vidgraph.viz.frames import node_scalars

_MOST_NUMBERED_NODES, _MOST_NUMBERED_EDGES = 40, 15
_LIME = 3  # An entry of the palette.


def node_positions(graph: VideoGraph) -> np.ndarray:
    """Return (n_nodes, 2) x and y, downward: centroids, or a layout for a graph that has none."""
    if {"x", "y"} <= graph.node_attributes.keys():
        return centroids(graph)
    import networkx

    network = graph.to_networkx()
    # From a circle alone the edges often stay crossed. The Laplacian's eigenvectors untangle them,
    # but may put two nodes in one place.
    circle, spectral = networkx.circular_layout(network), networkx.spectral_layout(network, None)
    start = {node: spectral[node] + 0.05 * circle[node] for node in network}
    layout = networkx.kamada_kawai_layout(network, pos=start, weight=None)
    place = np.array([layout[node] for node in range(graph.n_nodes)])
    # Lay the long axis level, and put node 0 at the top left.
    place = place @ np.linalg.eigh(place.T @ place)[1][:, ::-1]
    return place * np.where(place[0] > 0, -1, 1)


def graph(
    graph: VideoGraph,
    frame: int = 0,
    *,
    edges: str | None = "distance",
    nodes: str | ArrayLike | Segmentation | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw a frame's nodes and spatial edges over it, or a whole hand-made graph.

    A hand-made graph's temporal edges are dashed. See `temporal_edges` for those of a video.

    Parameters
    ----------
    graph : VideoGraph
    frame : int
    edges : str, optional
        The edge attribute that colours the edges. Up to 15 edges have it written on them instead.
    nodes : str, (n_nodes, ...) array_like or Segmentation, optional
        What colours the nodes; a vector shows its length, and a segment has its own colour.
    ax : Axes, optional

    Examples
    --------
    >>> import vidgraph as vg
    >>> chain = vg.VideoGraph.from_edges([(0, 1), (1, 2)], distance=[0.1, 0.9])
    >>> ax = vg.plot.graph(chain, nodes=vg.segment(chain, n_segments=2))
    """
    place, shown, kind = node_positions(graph), np.arange(graph.n_nodes), None
    if graph.has_pixels:
        shown, kind = graph.nodes_in(frame), "spatial"
        ax = show_picture(ax, graph.pixels, frame_picture(graph, frame), alpha=0.6)
    else:
        ax = axes_or_new(ax)
        ax.set(xticks=[], yticks=[])
        ax.yaxis.set_inverted(True)
        ax.margins(0.2)
        ax.update_datalim(place.mean(axis=0) + 0.2 * np.ptp(place) * np.array([[-1], [1]]))
    here = np.isin(graph.edges_of(kind)[:, 0], shown)
    pairs, small = graph.edges_of(kind)[here], len(shown) <= _MOST_NUMBERED_NODES
    lines = LineCollection(list(place[pairs]), linewidths=2 if small else 1, cmap="plasma")
    lines.set_linestyle(["-" if s == t else "--" for s, t in graph.frame[pairs]] or "-")
    ax.add_collection(lines)
    if edges and len(pairs) > _MOST_NUMBERED_EDGES:
        lines.set_array(graph.edge_values(edges, kind)[here])
        color_bar(ax, lines, edges)
    else:
        lines.set_color("0.5")
        if edges:
            for ends, value in zip(place[pairs], graph.edge_values(edges, kind)[here], strict=True):
                _tag(ax, ends.mean(axis=0), f"{value:.3g}", "white", "white")

    size = 400 if small else 5 if nodes is None else 16
    x, y = place[shown].T
    style: dict[str, Any] = {"s": size, "edgecolors": "black", "linewidths": 0.4, "zorder": 3}
    if nodes is None:
        ax.scatter(x, y, color="white", **style)
    elif isinstance(nodes, Segmentation):
        ids = color_ids(nodes)[shown, None]
        # Pale, so that the numbers can be read; the background stays white.
        pale = np.where(ids > 0, 0.4 + 0.6 * palette()[color_index(ids[:, 0])] / 255, 1)
        ax.scatter(x, y, color=pale, **style)
    else:
        dots = ax.scatter(x, y, c=node_scalars(graph, nodes)[shown], cmap="cool", **style)
        below = ax.inset_axes((0, -0.07, 1, 0.04))
        bar = ax.figure.colorbar(dots, cax=below, orientation="horizontal")
        bar.set_label(nodes if isinstance(nodes, str) else "node values", parse_math=False)
    for node in shown if small else ():
        ax.annotate(str(node), place[node], ha="center", va="center")
    return ax


def temporal_edges(graph: VideoGraph, nodes: ArrayLike, *, ax: Axes | None = None) -> Axes:
    """Draw a frame beside the next, with the edges that lead on from some of its nodes.

    A line is as thick as the share of its node's outgoing overlap that it carries.

    Parameters
    ----------
    graph : VideoGraph
    nodes : int or sequence of int
        Of one frame, which is not the last.
    ax : Axes, optional

    Examples
    --------
    >>> import vidgraph as vg
    >>> graph = vg.build_graph(vg.sample_clip(2, (40, 60)), 30)
    >>> vg.plot.temporal_edges(graph, [3, 12]).get_title()
    'frames 0 and 1'
    """
    sources = np.ravel(nodes)
    for node in sources:
        check_count("a node", node, 0, graph.n_nodes - 1)
    frames = np.unique(graph.frame[sources]).tolist()
    if len(frames) != 1 or frames[0] == graph.n_frames - 1:
        raise InputError("the nodes must be of one frame, and not of the last")
    t, width = frames[0], graph.shape[2]
    pairs = np.sort(graph.edges_of("temporal"), axis=1)  # Nodes are numbered frame by frame.
    overlap = contact(graph)[graph.base.mask("temporal")]
    ids = np.zeros(graph.n_nodes, int)
    ids[sources] = ids[pairs[np.isin(pairs[:, 0], sources), 1]] = 1
    own = ids * (np.arange(graph.n_nodes) + 1)
    pictures = [
        overlay(frame_picture(graph, s), graph.paint(own, s), graph.paint(_LIME * ids, s))
        for s in (t, t + 1)
    ]
    ax = show_picture(ax, graph.pixels, np.hstack(pictures), f"frames {t} and {t + 1}")
    ax.axvline(width - 0.5, color="black", linewidth=3)
    place = centroids(graph) + [width, 0] * (graph.frame == t + 1)[:, None]
    for node in sources:
        leaving = pairs[:, 0] == node
        widths = 0.5 + 3 * overlap[leaving] / overlap[leaving].sum()
        ax.add_collection(
            LineCollection(list(place[pairs[leaving]]), colors="cyan", linewidths=widths)
        )
    x, y = place[ids > 0].T
    ax.scatter(x, y, 12, "cyan", edgecolors="black", linewidths=0.4, zorder=3)
    return ax


def expansion_move(
    costs: ArrayLike,
    edges: ArrayLike,
    weights: ArrayLike,
    labels: ArrayLike,
    alpha: int,
    *,
    ax: Axes | None = None,
) -> Axes:
    """Draw the source-sink network of one expansion move on a small graph, with its minimum cut.

    Nodes left on the source's side keep their label; those on the sink's side take `alpha`.
    A node's link to the source is what taking `alpha` would cost it, net, and its link to the sink
    is what that would save it. The net figure includes its edges to nodes that have `alpha`
    already, which are not drawn. An edge whose ends differ is drawn at half its weight, and the
    other half counts as a saving at each end.

    Parameters
    ----------
    costs : (n_nodes, n_labels) array_like
    edges : (n_edges, 2) array_like of int
    weights : (n_edges,) array_like
    labels : (n_nodes,) array_like of int
        Before the move.
    alpha : int
    ax : Axes, optional

    Examples
    --------
    >>> ax = expansion_move([[0, 4, 3], [5, 2, 0]], [(0, 1)], [1], labels=[0, 1], alpha=2)
    """
    table, before = np.asarray(costs, float), np.asarray(labels, np.int32)
    if table.ndim != 2 or before.shape != table.shape[:1] or not np.isfinite(table).all():
        raise InputError("costs must be finite and (n_nodes, n_labels), with one label per node")
    limits.check_limit("nodes in a picture of a network", len(table), 60, "draw a smaller graph")
    for label in (alpha, *before.tolist()):
        check_count("a label", label, 0, table.shape[1] - 1)
    pairs = check_edges(edges, len(table))
    near = adjacency(len(table), pairs, check_weights(weights, pairs))
    nodes = np.flatnonzero(before != alpha).astype(np.int32)
    price, links, capacity = move_network(
        near.indptr.astype(np.int32), near.indices.astype(np.int32), near.data, before,
        nodes, before[nodes], alpha, table[nodes, alpha] - table[nodes, before[nodes]],
    )  # fmt: skip
    taken = minimum_cut(price, links, capacity)

    ax = axes_or_new(ax)
    place = np.column_stack([np.arange(len(nodes)), 0.25 * (-1) ** np.arange(len(nodes))])
    source, sink = np.array([[(len(nodes) - 1) / 2, y] for y in (1.4, -1.4)])
    arcs = [
        (place[i], place[j], c, taken[i] != taken[j])
        for (i, j), c in zip(links, capacity, strict=True)
    ]
    arcs += [
        (source if p > 0 else sink, place[i], abs(p), taken[i] == (p > 0))
        for i, p in enumerate(price)
        if p
    ]
    for start, end, amount, cut in arcs:
        ax.plot(
            *np.transpose([start, end]),
            color="red" if cut else "0.6",
            linestyle="--" if cut else "-",
            zorder=1,
        )
        _tag(ax, 0.4 * start + 0.6 * end, f"{amount:.3g}", "white", "white", 8)
    for i, node in enumerate(nodes):
        _tag(ax, place[i], str(node), "gold" if taken[i] else "lightblue")
    _tag(ax, source, "source: keep", "lightblue")
    _tag(ax, sink, f"sink: take label {alpha}", "gold")
    ax.set(
        ylim=(-1.7, 1.7),
        xlim=(-0.6, len(nodes) - 0.4),
        title=f"expansion of label {alpha}; the cut is dashed",
    )
    ax.set_axis_off()
    return ax


def cut_network(
    costs: ArrayLike, edges: ArrayLike, weights: ArrayLike, *, ax: Axes | None = None
) -> Axes:
    """Draw the source-sink network of a two-label problem, whose minimum cut is its optimum.

    Each node's lower cost is taken off both its costs, which leaves it one link: to the source if
    it prefers label 0, and to the sink if it prefers label 1. The other links are the edges.

    Parameters
    ----------
    costs : (n_nodes, 2) array_like
    edges : (n_edges, 2) array_like of int
    weights : (n_edges,) array_like
    ax : Axes, optional

    Examples
    --------
    >>> ax = cut_network([[0, 4], [2, 1], [3, 0]], [(0, 1), (1, 2)], [3, 1])
    """
    ax = expansion_move(costs, edges, weights, np.zeros(np.shape(costs)[:1], int), 1, ax=ax)
    ax.texts[-2].set_text("source: label 0")
    ax.texts[-1].set_text("sink: label 1")
    ax.set_title("labels 0 and 1; the minimum cut is dashed")
    return ax


def _tag(ax: Axes, at: Any, text: str, face: str, edge: str = "black", size: int = 10) -> None:
    box = {
        "boxstyle": "round",
        "facecolor": face,
        "edgecolor": edge,
        "pad": 0.1 if face == edge else 0.35,
    }
    ax.text(at[0], at[1], text, ha="center", va="center", fontsize=size, bbox=box)
