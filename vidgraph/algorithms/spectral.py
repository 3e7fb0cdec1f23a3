"""The normalised Laplacian, its embedding, and k-means on that embedding."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from scipy.sparse import linalg

from vidgraph.algorithms.edges import adjacency, check_edges, check_weights, components
from vidgraph.support.checks import check_count
from vidgraph.support.shared_state import one_blas_thread

_DENSE_UP_TO, _FACTORISED_UP_TO = 400, 8000  # nodes


@dataclass(frozen=True, eq=False)
class Embedding:
    """The smallest eigenpairs of ``I - D^-1/2 W D^-1/2``, less the trivial one of each component.

    Attributes
    ----------
    eigenvalues : (k,) ndarray
    eigenvectors : (n_nodes, k) ndarray
        The coordinates ``D^-1/2 u``.
    component : (n_nodes,) ndarray of int
    converged : bool
        If not, only the eigenpairs that did converge are here.
    """

    eigenvalues: np.ndarray
    eigenvectors: np.ndarray
    component: np.ndarray
    converged: bool


def normalized_laplacian(
    n_nodes: int, edges: np.ndarray, weights: np.ndarray, loops: ArrayLike = 1.0
) -> tuple[sparse.csr_array, np.ndarray]:
    """Return the sparse Laplacian and the degrees, with `loops` on the affinity's diagonal."""
    affinity = adjacency(n_nodes, edges, weights) + sparse.diags_array(
        np.full(n_nodes, loops, float)
    )
    degree = np.maximum(affinity.sum(axis=1), 1e-300)
    scale = sparse.diags_array(degree**-0.5)
    return (sparse.eye_array(n_nodes) - scale @ affinity @ scale).tocsr(), degree


def spectral_embedding(
    n_nodes: int,
    edges: ArrayLike,
    affinities: ArrayLike,
    n_dimensions: int = 6,
    *,
    loops: ArrayLike = 1.0,
    max_iterations: int = 300,
) -> Embedding:
    """Embed a graph by the eigenvectors of its normalised Laplacian.

    Parameters
    ----------
    n_nodes : int
    edges : (n_edges, 2) array_like of int
    affinities : (n_edges,) array_like
    n_dimensions : int
        A small graph may have fewer.
    loops : float or (n_nodes,) array_like
        Each node's affinity to itself.
    max_iterations : int
        Of the Lanczos solver's restarts.

    Returns
    -------
    Embedding
    """
    check_count("n_dimensions", n_dimensions)
    pairs = check_edges(edges, n_nodes)
    weights = check_weights(affinities, pairs, "affinities")
    laplacian, degree = normalized_laplacian(n_nodes, pairs, weights, loops)
    component = components(n_nodes, pairs[weights > 0])
    k = min(n_dimensions, n_nodes - int(component.max()) - 1)
    # Each component has the eigenvalue 0. Those eigenvectors are known, and are projected away.
    trivial = np.sqrt(degree / np.bincount(component, degree)[component])

    def project(x: np.ndarray) -> np.ndarray:
        return x - trivial * np.bincount(component, trivial * x)[component]

    converged, vectors = True, np.empty((n_nodes, 0))
    with one_blas_thread():
        if k and (n_nodes <= _DENSE_UP_TO or 3 * k > n_nodes):
            lifted = 3 * np.outer(trivial, trivial) * (component[:, None] == component)
            vectors = np.linalg.eigh(laplacian.toarray() + lifted)[1][:, :k]
        elif k:
            # Either operator turns the smallest eigenvalues into the largest; the inverse also
            # spreads them apart, but its factors outgrow memory on a large graph.
            flip = (2 * sparse.eye_array(n_nodes) - laplacian).dot
            if n_nodes <= _FACTORISED_UP_TO:
                shifted = (laplacian + 1e-8 * sparse.eye_array(n_nodes)).tocsc()
                flip = linalg.splu(
                    shifted, "MMD_AT_PLUS_A", 0, options={"SymmetricMode": True}
                ).solve
            operator = linalg.LinearOperator(
                laplacian.shape, lambda x: project(flip(project(x.ravel()))), dtype=float
            )
            start = project(np.random.default_rng(0).standard_normal(n_nodes))
            try:
                vectors = linalg.eigsh(
                    operator, k, which="LA", v0=start, tol=1e-7, maxiter=max_iterations
                )[1]
            except linalg.ArpackNoConvergence as partial:
                converged, vectors = False, partial.eigenvectors
    values = (vectors * (laplacian @ vectors)).sum(axis=0).clip(0)
    vectors = vectors * np.sign(vectors[np.abs(vectors).argmax(axis=0), np.arange(len(values))])
    order = values.argsort(kind="stable")
    return Embedding(
        values[order], vectors[:, order] / np.sqrt(degree)[:, None], component, converged
    )
