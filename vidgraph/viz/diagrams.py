"""Plots of what the algorithms compute."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator
from numpy.typing import ArrayLike
from scipy.cluster import hierarchy

from vidgraph.algorithms.spectral import normalized_laplacian
from vidgraph.algorithms.weibull import WeibullFit
from vidgraph.graph.core import VideoGraph
from vidgraph.results.segmentation import Segmentation
from vidgraph.support import limits
from vidgraph.support.errors import InputError
from vidgraph.viz.figures import axes_or_new


def weibull(fit: WeibullFit, *, ax: Axes | None = None) -> Axes:
    """Draw a fit's components and threshold over the sample's histogram.

    Parameters
    ----------
    fit : WeibullFit
        From `fit_weibull`.
    ax : Axes, optional

    Examples
    --------
    >>> import vidgraph as vg
    >>> ax = weibull(vg.fit_weibull(np.random.default_rng(0).weibull(2, 500)))
    """
    ax = axes_or_new(ax)
    ax.stairs(fit.heights, fit.bin_edges, fill=True, color="0.8")
    x = np.linspace(0, fit.largest, 300)[1:]
    for i, part in enumerate(fit.components, 1):
        ax.plot(x, part.density(x), "--", label=f"component {i}")
    ax.plot(x, fit.density(x), color="black", label=fit.model)
    ax.axvline(fit.threshold, color="red", label=f"threshold {fit.threshold:.3g}")
    ax.set(xlabel="distance", ylabel="density")
    ax.margins(y=0.4)  # Room for the legend.
    ax.legend(fontsize=8, framealpha=1)
    return ax


def laplacian(
    graph: VideoGraph,
    order: ArrayLike | None = None,
    *,
    affinity: str = "affinity",
    ax: Axes | None = None,
) -> Axes:
    """Show a small graph's normalised Laplacian; labels as `order` bring out its blocks.

    As in the spectral method, each node has an affinity of 1 to itself.

    Parameters
    ----------
    graph : VideoGraph
        Of up to 4,000 nodes.
    order : (n_nodes,) array_like, optional
        Rows and columns are sorted by it.
    affinity : str
        The edge attribute that weights the edges.
    ax : Axes, optional

    Examples
    --------
    >>> import vidgraph as vg
    >>> chain = vg.VideoGraph.from_edges([(0, 1), (1, 2)], affinity=[0.1, 0.9])
    >>> laplacian(chain).get_title()
    'normalised Laplacian'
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


def eigengap(eigenvalues: ArrayLike | Segmentation, *, ax: Axes | None = None) -> Axes:
    """Plot eigenvalues in order, and shade the widest gap between neighbours.

    Parameters
    ----------
    eigenvalues : (k,) array_like, or a result of the spectral method
        A result's are shown with the 0 of each component, so that k groups give a gap after k.
    ax : Axes, optional

    Examples
    --------
    >>> ax = eigengap([0, 0.02, 0.03, 0.8, 0.9])
    """
    if isinstance(eigenvalues, Segmentation):
        details = eigenvalues.details
        if "eigenvalues" not in details:
            raise InputError("only a result of the spectral method has eigenvalues")
        eigenvalues = np.append(np.zeros(details["n_components"]), details["eigenvalues"])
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

    Examples
    --------
    >>> import vidgraph as vg
    >>> ax = energy(vg.minimize_potts([[0, 5], [2, 1], [0, 5]], [(0, 1), (1, 2)]).energies)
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

    Examples
    --------
    >>> import vidgraph as vg
    >>> chain = vg.VideoGraph.from_edges([(0, 1), (1, 2)], distance=[0.1, 0.9])
    >>> ax = dendrogram(vg.segment(chain, n_segments=2))
    """
    links = result.linkage()
    if not len(links):
        raise InputError("a graph of one node has no dendrogram")
    heights = np.concatenate([[0], links[:, 2], [1.05 * links[-1, 2]]])
    level = heights[len(links) + 1 - result.n_segments :][:2].mean()
    ax = axes_or_new(ax)
    hierarchy.dendrogram(links, n_leaves, "lastp", level, ax=ax, leaf_font_size=8, leaf_rotation=90)
    ax.axhline(level, color="black", linestyle=":")
    ax.set(xlabel="node, or (number of nodes)", ylabel="merge cost")
    return ax
