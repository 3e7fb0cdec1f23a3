"""The normalised Laplacian, and the embedding that its smallest eigenvectors give.

With W the affinities and D their row sums, the eigenvectors u of ``I - D^-1/2 W D^-1/2`` relax the
normalised cut: ``D^-1/2 u`` varies little along heavy edges, and jumps where a cut is cheap.

References
----------
Shi and Malik, "Normalized cuts and image segmentation", PAMI 22(8), 2000.
"""

import warnings
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from scipy.sparse import linalg

from vidgraph.algorithms.edges import adjacency, check_edges, check_weights, components
from vidgraph.algorithms.multigrid import approximate_inverse, exact_inverse
from vidgraph.support import limits
from vidgraph.support.checks import check_count
from vidgraph.support.shared_state import one_blas_thread

_DENSE_UP_TO, _FACTORISED_UP_TO = 400, 8000  # nodes
_NODES_PER_VECTOR = 5  # The sparse solvers need this many.
_TOLERANCE = 1e-7  # On the length of ``L u - eigenvalue u``.
_SHIFT = 1e-8  # Added to the Laplacian, so that it has an inverse.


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

    Examples
    --------
    >>> spectral_embedding(4, [(0, 1), (2, 3)], [1, 1]).component.tolist()
    [0, 0, 1, 1]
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
        Of the sparse solvers: Lanczos up to 8,000 nodes, and above that LOBPCG with multigrid.

    Returns
    -------
    Embedding

    References
    ----------
    Shi and Malik, "Normalized cuts and image segmentation", PAMI 22(8), 2000.

    Examples
    --------
    The first coordinate changes sign at the weakest link:

    >>> x = spectral_embedding(4, [(0, 1), (1, 2), (2, 3)], [1, 0.1, 1]).eigenvectors[:, 0]
    >>> (x * x[0] > 0).tolist()
    [True, True, False, False]
    """
    check_count("n_dimensions", n_dimensions)
    pairs = check_edges(edges, n_nodes)
    weights = check_weights(affinities, pairs, "affinities")
    laplacian, degree = normalized_laplacian(n_nodes, pairs, weights, loops)
    component = components(n_nodes, pairs[weights > 0])
    k = min(n_dimensions, n_nodes - int(component.max()) - 1)
    # Each component has the eigenvalue 0. Those eigenvectors are known, and are left out.
    entries = np.sqrt(degree / np.bincount(component, degree)[component])
    trivial = sparse.csr_array((entries, (np.arange(n_nodes), component)))

    with one_blas_thread():
        if not k:
            vectors = np.empty((n_nodes, 0))
        elif n_nodes <= _DENSE_UP_TO or n_nodes - trivial.shape[1] < _NODES_PER_VECTOR * k:
            limits.check_dense(32 * n_nodes**2, "ask for fewer dimensions")
            lifted = laplacian + 3 * trivial @ trivial.T  # No other eigenvalue is above 2.
            vectors = np.linalg.eigh(lifted.toarray())[1][:, :k]
        else:
            vectors = _smallest_eigenvectors(laplacian, degree, trivial, k, max_iterations)
    images = laplacian @ vectors
    values = (vectors * images).sum(axis=0).clip(0)
    done = np.linalg.norm(images - values * vectors, axis=0) < 100 * _TOLERANCE
    vectors = vectors * np.sign(vectors[np.abs(vectors).argmax(axis=0), np.arange(len(values))])
    order = np.flatnonzero(done)[values[done].argsort(kind="stable")]
    coordinates = vectors[:, order] / np.sqrt(degree)[:, None]
    return Embedding(values[order], coordinates, component, len(order) == k)


def _smallest_eigenvectors(
    laplacian: sparse.csr_array,
    degree: np.ndarray,
    trivial: sparse.csr_array,
    k: int,
    max_iterations: int,
) -> np.ndarray:
    """Iterate with the Laplacian's inverse, which makes its smallest eigenvalues stand out."""
    n, random = len(degree), np.random.default_rng(0)
    shifted = (laplacian + _SHIFT * sparse.eye_array(n)).tocsr()

    def nontrivial(x: np.ndarray) -> np.ndarray:
        return x - trivial @ (trivial.T @ x)

    if n <= _FACTORISED_UP_TO:
        inverse = exact_inverse(shifted)
        operator = linalg.LinearOperator(
            (n, n), lambda x: nontrivial(inverse(nontrivial(x.ravel()))), dtype=float
        )
        start = nontrivial(random.standard_normal(n))
        try:
            return linalg.eigsh(
                operator, k, which="LA", v0=start, tol=_TOLERANCE, maxiter=max_iterations
            )[1]
        except linalg.ArpackNoConvergence as partial:
            return partial.eigenvectors

    # LOBPCG needs only a rough inverse, and with it takes about as many steps on any size of graph.
    root = sparse.diags_array(np.sqrt(degree))
    rough = approximate_inverse((root @ shifted @ root).tocsr())

    def precondition(x: np.ndarray) -> np.ndarray:
        return nontrivial(root @ rough(root @ nontrivial(x)))

    smooth = np.linalg.qr(precondition(random.standard_normal((n, k))))[0]
    with warnings.catch_warnings(action="ignore"):  # The caller judges convergence.
        return linalg.lobpcg(
            laplacian,
            nontrivial(smooth),
            M=precondition,
            tol=10 * _TOLERANCE,
            maxiter=max_iterations,
            largest=False,
        )[1]
