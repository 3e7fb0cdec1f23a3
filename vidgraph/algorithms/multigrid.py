"""An approximate inverse of a graph Laplacian, in time that grows in step with the edges.

Relaxing each node against its neighbours removes the rough part of an error at once, and the
smooth part hardly at all. But a smooth error is rough on a coarser graph, so the rest is handed
down a ladder of ever coarser graphs. Nodes are grouped along their heaviest edges, so that weak
links, which the smallest eigenvectors cut, survive to the top.
"""

from collections.abc import Callable

import numpy as np
from scipy import sparse
from scipy.sparse import linalg

from vidgraph.algorithms.edges import components
from vidgraph.support.errors import VidgraphError

_DIRECT_UP_TO = 3000  # nodes
_DAMPING = 0.8  # Of a Jacobi step; a full one would not damp the roughest errors.
_TOLERANCE, _MOST_STEPS = 1e-6, 5000

Solve = Callable[[np.ndarray], np.ndarray]


def exact_inverse(matrix: sparse.csr_array) -> Solve:
    """Factorise a positive definite matrix; on a large graph the factors outgrow memory."""
    return linalg.splu(matrix.tocsc(), "MMD_AT_PLUS_A", 0, options={"SymmetricMode": True}).solve


def approximate_inverse(matrix: sparse.csr_array) -> Solve:
    """Return one V-cycle for (n, k) right-hand sides; it is exact on a small graph.

    `matrix` is a Laplacian ``D - W`` with a little added to its diagonal.
    """
    n = matrix.shape[0]
    group = _along_heaviest_edges(matrix) if n > _DIRECT_UP_TO else np.arange(n)
    if group.max() + 1 == n:
        return exact_inverse(matrix)
    spread = sparse.csr_array((np.ones(n), (np.arange(n), group)))
    gather = spread.T.tocsr()
    coarse = approximate_inverse(gather @ matrix @ spread)
    step = _DAMPING / matrix.diagonal()[:, None]

    def cycle(right: np.ndarray) -> np.ndarray:
        x = step * right
        x += coarse(gather @ (right - matrix @ x))[group]
        return x + step * (right - matrix @ x)

    return cycle


def solve_laplacian(matrix: sparse.csr_array) -> Solve:
    """Return a solver for (n, k) right-hand sides whose solutions lie between 0 and 1.

    It runs conjugate gradients on each column, preconditioned by `approximate_inverse`. SciPy's
    stops at a small residual, which a weakly attached cluster has however wrong its value. This
    stops when the preconditioned residual, an estimate of the error itself, is small at every node.
    """
    precondition = approximate_inverse(matrix)

    def ratio(above: np.ndarray, below: np.ndarray) -> np.ndarray:
        return np.divide(above, below, out=np.zeros_like(above), where=below > 0)

    def solve(right: np.ndarray) -> np.ndarray:
        x, residual, direction = np.zeros_like(right), right.copy(), np.zeros_like(right)
        energy = np.zeros(right.shape[1])
        for _ in range(_MOST_STEPS):
            error = precondition(residual)
            if np.abs(error).max() < _TOLERANCE:
                return x
            energy, before = np.einsum("ij,ij->j", residual, error), energy
            direction = error + ratio(energy, before) * direction
            pushed = matrix @ direction
            step = ratio(energy, np.einsum("ij,ij->j", direction, pushed))
            x += step * direction
            residual -= step * pushed
        raise VidgraphError(f"the linear solver did not converge in {_MOST_STEPS} steps")

    return solve


def _along_heaviest_edges(matrix: sparse.csr_array) -> np.ndarray:
    """Group each node with its closest neighbour, which at least halves those that have one."""
    lengths = np.diff(matrix.indptr)  # The diagonal is stored, so no row is empty.
    # Without noise, a run of equal or rising weights would collapse into one group.
    entries = matrix.data * np.random.default_rng(0).uniform(0.5, 1, matrix.nnz)
    lowest = np.minimum.reduceat(entries, matrix.indptr[:-1]).repeat(lengths)
    heaviest = np.flatnonzero((entries == lowest) & (lowest < 0))
    node, first = np.unique(np.arange(len(lengths)).repeat(lengths)[heaviest], return_index=True)
    return components(len(lengths), np.column_stack([node, matrix.indices[heaviest[first]]]))
