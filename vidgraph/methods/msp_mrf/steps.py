"""The MRF on plain arrays. Numbers of equations are the paper's.

References
----------
Yi and Pavlovic, "Multi-cue structure preserving MRF for unconstrained video segmentation", 2015.
"""

from collections.abc import Sequence

import numpy as np
from scipy import sparse

from vidgraph.algorithms.edges import adjacency, components
from vidgraph.algorithms.grouping import count_pairs
from vidgraph.algorithms.potts import PottsResult, minimize_potts
from vidgraph.algorithms.regions import Regions, table
from vidgraph.segmenters.terms import Term, mean_term

TOLERANCE = 1e-3  # Inference ends when a round lowers the energy by less than this share.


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


def node_potentials(h: sparse.csr_array, allowed: sparse.csr_array) -> sparse.csr_array:
    """Equation 6: return phi = -h, for the labels that each node is `allowed`, and no others."""
    # An allowed label with h = 0 must stay stored, and a sparse sum would drop that zero.
    shift = h.max() + 1
    phi = shift * allowed - h
    phi.data -= shift
    return phi


def mean_of_channels(n_nodes: int, channels: Sequence[Term]) -> Term:
    """Equations 9 and 15: average the channels of each pair, with equal weights.

    A spatial pair has four, ``(psi_b + psi_c + psi_o + psi_x) / 4``, and a temporal pair two,
    ``(psi_r + psi_c) / 2``.
    """
    return mean_term(n_nodes, channels)


def edge_potentials(psi: Term, threshold: float) -> Term:
    """Equations 9 and 15: keep the edges whose psi reaches the threshold, tau."""
    kept = psi.affinity >= threshold
    # An attribute may lift psi above 1, which is the top of its range in the paper.
    return Term(psi.pairs[kept], psi.affinity[kept].clip(max=1))


def infer(
    likelihood: sparse.csr_array, psi: Term, *, smoothness: float = 1.0, solver: str = "maxflow"
) -> PottsResult:
    """Equations 1-5: minimise ``E(Y) = sum of phi_i . p_i + sum of psi_ij : q_ij``.

    Equations 2-5 only say that p_i marks the one label of node i, and q_ij the one pair of labels
    of edge ij. An edge costs psi when its labels differ and else 0 (equations 9 and 14), so this
    is a Potts energy. The paper minimises it by FastPD, and we by expansion moves.

    Any node may end with any label, but offering each label to the whole graph is slow. So a move
    offers a label only where it is near, and the moves take turns: single nodes, then whole
    connected pieces of one label. That carries a label across a piece in one step.

    Parameters
    ----------
    likelihood : (n_nodes, n_labels) sparse array
        From `label_likelihood`.
    psi : Term
        From `edge_potentials`.
    smoothness : float
        A factor on psi; 1 in the paper.
    solver : str
        As for `minimize_potts`.

    Returns
    -------
    PottsResult
        Its energies, one per turn, are E plus 1 for each node, so that they are not negative.

    Examples
    --------
    >>> likelihood = sparse.csr_array([[1.0, 0], [0.4, 0.6], [1, 0]])
    >>> infer(likelihood, Term(np.array([[0, 1], [1, 2]]), np.full(2, 0.5))).labels.tolist()
    [0, 0, 0]
    """
    n = likelihood.shape[0]
    nodes = Regions(psi.pairs, table(size=np.ones(n)), table(psi=smoothness * psi.affinity))
    found = _sweep(nodes, likelihood, likelihood.argmax(axis=1).ravel(), solver)
    labels, energies = found.labels, [*(found.energies + n)]
    while True:
        before = energies[-1]
        # Each connected piece of one label becomes a node, with the summed h and psi of its parts.
        u, v = labels[psi.pairs].T
        piece = components(n, psi.pairs[u == v])
        first = np.unique(piece, return_index=True)[1]
        pooled = (_indicator(piece, len(first)).T @ likelihood).tocsr()
        coarse = _sweep(nodes.merged(piece), pooled, labels[first], solver)
        fine = _sweep(nodes, likelihood, coarse.labels[piece], solver)
        labels = fine.labels
        for turn in (coarse, fine):  # The two sum the same terms, in another order.
            energies.append(min(turn.energies[-1] + n, energies[-1]))
        if before - energies[-1] <= TOLERANCE * abs(before):
            return PottsResult(labels, np.array(energies))


def _sweep(graph: Regions, h: sparse.csr_array, labels: np.ndarray, solver: str) -> PottsResult:
    """Expand each label once, over the nodes that hold some of it, have it, or adjoin it."""
    p = _indicator(labels, h.shape[1])
    phi = node_potentials(h, (h + p + adjacency(len(graph), graph.pairs) @ p) > 0)
    psi = graph.edges["psi"]
    return minimize_potts(phi, graph.pairs, psi, solver=solver, max_sweeps=1, start=labels)


def _indicator(labels: np.ndarray, n_labels: int) -> sparse.csr_array:
    """Equations 2 and 4: return the rows p_i, each a single 1 at the label of node i."""
    n = len(labels)
    return sparse.csr_array((np.ones(n), (np.arange(n), labels)), (n, n_labels))
