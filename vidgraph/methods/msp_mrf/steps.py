"""The MRF on plain arrays. Numbers of equations are the paper's.

References
----------
Yi and Pavlovic, "Multi-cue structure preserving MRF for unconstrained video segmentation", 2015.
"""

from collections.abc import Sequence

import numpy as np
from scipy import sparse

from vidgraph.algorithms.edges import adjacency
from vidgraph.algorithms.grouping import count_pairs
from vidgraph.algorithms.potts import PottsResult, minimize_potts
from vidgraph.segmenters.terms import Term, mean_term
from vidgraph.support import limits


def label_likelihood(nodes: np.ndarray, labels: np.ndarray) -> sparse.csr_array:
    """Equations 7 and 8: return h / H, the share of each node's pixels that each label holds.

    Parameters
    ----------
    nodes, labels : ndarray of int
        Each pixel's node, and its label in the data term, both from 0.

    Examples
    --------
    >>> label_likelihood(np.array([0, 0, 1]), np.array([0, 1, 1])).toarray().tolist()
    [[0.5, 0.5], [0.0, 1.0]]
    """
    node, label, h = count_pairs(nodes, labels)
    total = np.bincount(node, h)  # H, equation 8.
    column = np.unique(label, return_inverse=True)[1]
    return sparse.csr_array((h / total[node], (node, column)))


def node_potentials(likelihood: sparse.csr_array, allowed: sparse.csr_array) -> sparse.csr_array:
    """Equation 6: return phi = -h, plus a constant 1, for the labels that each node may take."""
    costs = 2.0 * allowed - likelihood  # Shifted, because a sparse sum drops zeros.
    costs.data -= 1
    return costs


def nearby_labels(likelihood: sparse.csr_array, edges: np.ndarray) -> sparse.csr_array:
    """Allow each node the labels in it, and the leading label of each node that it is joined to."""
    n = likelihood.shape[0]
    leading = sparse.csr_array(
        (np.ones(n), (np.arange(n), likelihood.argmax(axis=1).ravel())), likelihood.shape
    )
    return (likelihood + adjacency(n, edges) @ leading) > 0


def mean_of_channels(n_nodes: int, channels: Sequence[Term]) -> Term:
    """Equations 9 and 15: average the channels of each pair, with equal weights.

    A spatial pair has four, ``(psi_b + psi_c + psi_o + psi_x) / 4``, and a temporal pair two,
    ``(psi_r + psi_c) / 2``.
    """
    return mean_term(n_nodes, channels)


def edge_potentials(psi: Term, threshold: float) -> Term:
    """Equations 9 and 15: keep the edges whose psi reaches the threshold, tau."""
    kept = psi.affinity >= threshold
    return Term(psi.pairs[kept], psi.affinity[kept])


def infer(
    likelihood: sparse.csr_array,
    psi: Term,
    *,
    smoothness: float = 1.0,
    any_label: bool = False,
    max_sweeps: int = 3,
    solver: str = "maxflow",
) -> PottsResult:
    """Equations 1-5: minimise ``E(Y) = sum of phi_i . p_i + sum of psi_ij : q_ij``.

    Equations 2-5 only say that p_i marks the one label of node i, and q_ij the one pair of labels
    of edge ij. An edge costs psi when its labels differ and else 0 (equations 9 and 14), so this
    is a Potts energy. The paper minimises it by FastPD, and we by expansion moves.

    Parameters
    ----------
    likelihood : (n_nodes, n_labels) sparse array
        From `label_likelihood`.
    psi : Term
        From `edge_potentials`.
    smoothness : float
        A factor on psi; 1 in the paper.
    any_label : bool
        As in the paper; otherwise only `nearby_labels`, which keeps the moves small.
    max_sweeps, solver
        As for `minimize_potts`.

    Examples
    --------
    >>> likelihood = sparse.csr_array([[1.0, 0], [0.4, 0.6], [1, 0]])
    >>> infer(likelihood, Term(np.array([[0, 1], [1, 2]]), np.full(2, 0.5))).labels.tolist()
    [0, 0, 0]
    """
    if any_label:
        limits.check_dense(64 * likelihood.shape[0] * likelihood.shape[1], "lower n_labels")
        allowed = sparse.csr_array(np.ones(likelihood.shape, bool))
    else:
        allowed = nearby_labels(likelihood, psi.pairs)
    phi, prices = node_potentials(likelihood, allowed), smoothness * psi.affinity
    return minimize_potts(phi, psi.pairs, prices, solver=solver, max_sweeps=max_sweeps)
