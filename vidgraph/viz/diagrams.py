"""Plots of what the algorithms compute."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator
from numpy.typing import ArrayLike
from scipy.cluster import hierarchy

from vidgraph.algorithms.edges import adjacency, check_edges, check_weights
from vidgraph.algorithms.potts_moves import minimum_cut, move_network
from vidgraph.algorithms.spectral import normalized_laplacian
from vidgraph.algorithms.weibull import WeibullFit
from vidgraph.features import geodesic
from vidgraph.graph.core import VideoGraph
from vidgraph.results.segmentation import Segmentation
from vidgraph.support import limits
from vidgraph.support.checks import check_count
from vidgraph.support.errors import InputError
from vidgraph.viz.figures import axes_or_new


def geodesic_histogram(graph: VideoGraph, node: int, *, ax: Axes | None = None) -> Axes:
    """Show a node's 2D histogram of intensity by geodesic distance.

    Parameters
    ----------
    graph : VideoGraph
    node : int
    ax : Axes, optional
    """
    check_count("node", node, 0, graph.n_nodes - 1)
    table = geodesic.geodesic_histograms(graph)[node].reshape(-1, geodesic.GEODESIC_BINS)
    ax = axes_or_new(ax)
    ax.figure.colorbar(
        ax.imshow(table, origin="lower", aspect="auto", cmap="magma"), ax=ax, label="votes"
    )
    ax.set(xlabel="geodesic distance bin", ylabel="intensity bin")
    return ax


def weibull(fit: WeibullFit, *, ax: Axes | None = None) -> Axes:
    """Draw a fit's components and threshold over the sample's histogram.

    Parameters
    ----------
    fit : WeibullFit
        From `fit_weibull`.
    ax : Axes, optional
    """
    ax = axes_or_new(ax)
    ax.stairs(fit.heights, fit.bin_edges, fill=True, color="0.8")
    x = np.linspace(0, fit.largest, 300)[1:]
    for i, part in enumerate(fit.components, 1):
        ax.plot(x, part.density(x), "--", label=f"component {i}")
    ax.plot(x, fit.density(x), color="black", label=fit.model)
    ax.axvline(fit.threshold, color="red", label=f"threshold {fit.threshold:.3g}")
    ax.set(xlabel="distance", ylabel="density")
    ax.legend(fontsize=8)
    return ax


def laplacian(
    graph: VideoGraph,
    order: ArrayLike | None = None,
    *,
    affinity: str = "affinity",
    ax: Axes | None = None,
) -> Axes:
    """Show a small graph's normalised Laplacian; labels as `order` bring out its blocks.

    Parameters
    ----------
    graph : VideoGraph
        Of up to 4,000 nodes.
    order : (n_nodes,) array_like, optional
        Rows and columns are sorted by it.
    affinity : str
        The edge attribute that weights the edges.
    ax : Axes, optional
    """
    limits.check_limit("nodes in a picture of a matrix", graph.n_nodes, 4000, "take a subgraph")
    matrix = normalized_laplacian(graph.n_nodes, graph.edges, graph.edge_values(affinity))[
        0
    ].toarray()
    if order is not None:
        rows = np.argsort(order, kind="stable")
        matrix = matrix[rows][:, rows]
    reach = -matrix.min() or 1
    ax = axes_or_new(ax)
    ax.figure.colorbar(ax.imshow(matrix, cmap="RdBu_r", vmin=-reach, vmax=reach), ax=ax)
    ax.set(title="normalised Laplacian", xlabel="node", ylabel="node")
    return ax


def eigengap(eigenvalues: ArrayLike, *, ax: Axes | None = None) -> Axes:
    """Plot eigenvalues in order, and shade the widest gap between neighbours.

    Parameters
    ----------
    eigenvalues : (k,) array_like
    ax : Axes, optional
    """
    values = np.asarray(eigenvalues)
    ax = axes_or_new(ax)
    ax.plot(np.arange(len(values)) + 1, values, "o-", markersize=4)
    if len(values) > 1:
        after = int(np.diff(values).argmax()) + 1
        ax.axvspan(after, after + 1, color="orange", alpha=0.3, label="widest gap")
        ax.legend()
    ax.set(xlabel="eigenvector", ylabel="eigenvalue")
    ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    return ax


def energy(energies: ArrayLike, *, ax: Axes | None = None) -> Axes:
    """Plot a Potts energy by sweep.

    Parameters
    ----------
    energies : (n_sweeps + 1,) array_like
        From `minimize_potts`.
    ax : Axes, optional
    """
    ax = axes_or_new(ax)
    ax.plot(np.asarray(energies), "o-")
    ax.set(xlabel="sweep", ylabel="energy")
    ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    return ax


def dendrogram(result: Segmentation, n_leaves: int = 30, *, ax: Axes | None = None) -> Axes:
    """Draw the top of a merge tree, with a line at the result's level.

    Parameters
    ----------
    result : Segmentation
    n_leaves : int
        How many branches to show.
    ax : Axes, optional
    """
    links = result.linkage()
    if not len(links):
        raise InputError("a graph of one node has no dendrogram")
    heights = np.concatenate([[0], links[:, 2], [1.05 * links[-1, 2]]])
    level = heights[len(links) + 1 - result.n_segments :][:2].mean()
    ax = axes_or_new(ax)
    hierarchy.dendrogram(links, n_leaves, "lastp", level, ax=ax, leaf_font_size=7, leaf_rotation=90)
    ax.axhline(level, color="black", linestyle=":")
    ax.set(xlabel="node, or (number of nodes)", ylabel="merge cost")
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

    Parameters
    ----------
    costs : (n_nodes, n_labels) array_like
    edges : (n_edges, 2) array_like of int
    weights : (n_edges,) array_like
    labels : (n_nodes,) array_like of int
        Before the move.
    alpha : int
    ax : Axes, optional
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

    Parameters
    ----------
    costs : (n_nodes, 2) array_like
    edges : (n_edges, 2) array_like of int
    weights : (n_edges,) array_like
    ax : Axes, optional
    """
    ax = expansion_move(costs, edges, weights, np.zeros(np.shape(costs)[:1], int), 1, ax=ax)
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
