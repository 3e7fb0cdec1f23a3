"""Potts energy minimisation by graph cuts.

    E(labels) = sum of costs[i, labels[i]]  +  sum of weights[e] over edges whose ends differ

With three labels or more this is NP-hard. But the best expansion (any nodes may take one label)
or swap (two labels may trade nodes) is one minimum cut, so such moves are made until none helps.

References
----------
Boykov, Veksler and Zabih, "Fast approximate energy minimization via graph cuts", PAMI 23(11), 2001.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from vidgraph.algorithms import potts_moves
from vidgraph.algorithms.edges import adjacency, check_edges, check_weights
from vidgraph.algorithms.grouping import best_rows
from vidgraph.support import limits
from vidgraph.support.checks import check_choice, check_count
from vidgraph.support.errors import InputError, import_extra


@dataclass(frozen=True, eq=False)
class PottsResult:
    """A labelling and how it was reached.

    Attributes
    ----------
    labels : (n_nodes,) ndarray of int
        Columns of the costs, from 0.
    energies : (n_sweeps + 1,) ndarray
        At the start and after each sweep over the labels. It never rises.

    Examples
    --------
    >>> minimize_potts([[0, 5], [2, 1], [0, 5]], [(0, 1), (1, 2)]).energies.tolist()
    [3.0, 2.0]
    """

    labels: np.ndarray
    energies: np.ndarray


def minimize_potts(
    costs: ArrayLike | sparse.sparray,
    edges: ArrayLike,
    weights: ArrayLike = 1.0,
    *,
    moves: str = "expansion",
    solver: str = "maxflow",
    max_sweeps: int = 100,
    start: ArrayLike | None = None,
) -> PottsResult:
    """Label a graph so that nodes are cheap and heavy edges are not cut.

    With two labels the result is optimal. With more, no single move improves it. Both hold up to
    rounding: to a billionth of the median weight or, under pyGCO, a millionth of the heaviest.

    Parameters
    ----------
    costs : (n_nodes, n_labels) array_like or sparse array
        A node may not take a label whose cost is infinite or, in a sparse array, not stored.
    edges : (n_edges, 2) array_like of int
    weights : float or (n_edges,) array_like
        The price of giving an edge's ends different labels.
    moves : {"expansion", "swap"}
    solver : {"maxflow", "gco"}
        PyMaxflow, or pyGCO from the ``gco`` extra.
    max_sweeps : int
    start : (n_nodes,) array_like of int, optional
        The labels to improve; by default each node's cheapest.

    Returns
    -------
    PottsResult

    References
    ----------
    Boykov, Veksler and Zabih, "Fast approximate energy minimization via graph cuts", PAMI 23(11),
    2001.

    Examples
    --------
    >>> minimize_potts([[0, 5], [2, 1], [0, 5]], [(0, 1), (1, 2)]).labels.tolist()
    [0, 0, 0]
    """
    check_choice("moves", moves, ("expansion", "swap"))
    check_choice("solver", solver, _SOLVERS)
    check_count("max_sweeps", max_sweeps, 0)
    table = allowed_costs(costs)
    n_nodes = table.shape[0]
    pairs = check_edges(edges, n_nodes)
    prices = check_weights(
        np.full(len(pairs), weights) if np.ndim(weights) == 0 else weights, pairs
    )
    pairs, prices = pairs[prices > 0], prices[prices > 0]

    def energy(labels: np.ndarray) -> float:
        unary = table.data[table.col == labels[table.row]].sum()
        return float(unary + prices[labels[pairs[:, 0]] != labels[pairs[:, 1]]].sum())

    # A label dearer than the cheapest by more than the pull of all a node's edges is never chosen.
    cheapest = best_rows(table.row, -table.data)
    extra = table.data - table.data[cheapest][table.row]
    graph = adjacency(n_nodes, pairs, prices)
    pull = graph.sum(axis=1)
    labels = table.col[cheapest].astype(np.int32)
    if start is not None:
        held = _starting_entries(start, table) & (extra <= pull[table.row])
        labels[table.row[held]] = table.col[held]
    energies = [energy(labels)]
    if len(pairs) and table.shape[1] > 1:
        # Everything is rounded onto whole numbers, so the costs' unit cannot matter.
        sweeps, largest = _SOLVERS[solver]
        unit = max(np.median(prices) / 2**30, pull.max() / largest)
        extra = np.round(extra / unit)
        useful = extra <= np.round(pull / unit)[table.row]
        graph.data = np.round(graph.data / unit)
        rounded = sparse.coo_array(
            (extra[useful], (table.row[useful], table.col[useful])), table.shape
        )
        for _, found in zip(range(max_sweeps), sweeps(rounded, graph, labels, moves), strict=False):
            if not energy(found) < energies[-1]:
                break
            labels = found.copy()
            energies.append(energy(labels))
    return PottsResult(labels, np.array(energies))


def _starting_entries(start: ArrayLike, table: sparse.coo_array) -> np.ndarray:
    """Mark the entry of the costs that `start` picks for each node."""
    labels, n_nodes = np.asarray(start), table.shape[0]
    if labels.shape != (n_nodes,) or (held := table.col == labels[table.row]).sum() < n_nodes:
        raise InputError(f"start needs, for each of {n_nodes} nodes, a label that it may take")
    return held


def allowed_costs(costs: ArrayLike | sparse.sparray) -> sparse.coo_array:
    """Check the costs, and return the finite ones as a sparse table."""
    given: Any = costs if sparse.issparse(costs) else np.asarray(costs)
    if given.ndim != 2 or 0 in given.shape or given.dtype.kind not in "biuf":
        raise InputError(
            f"costs must be (n_nodes, n_labels) numbers, got {given.shape} {given.dtype}"
        )
    if isinstance(given, np.ndarray):
        (row, column), data = np.indices(given.shape, np.int32).reshape(2, -1), given.ravel()
    else:
        stored = sparse.coo_array(given, copy=True)
        stored.sum_duplicates()
        row, column, data = stored.row, stored.col, stored.data
    if (wrong := np.isnan(data) | np.isneginf(data)).any():
        i = wrong.argmax()
        raise InputError(f"the cost of label {column[i]} at node {row[i]} is {data[i]}")
    finite = np.isfinite(data)
    if not (choices := np.bincount(row[finite], minlength=given.shape[0])).all():
        raise InputError(f"node {choices.argmin()} has no label that it may take")
    return sparse.coo_array(
        (data[finite].astype(float), (row[finite], column[finite])), given.shape
    )


def _gco_sweeps(
    costs: sparse.coo_array, graph: sparse.csr_array, labels: np.ndarray, moves: str
) -> Iterator[np.ndarray]:
    names = set(vars(np))
    gco = import_extra("gco", "gco")
    for alias in (set(vars(np)) - names) & {"int", "float"}:  # Its import adds these to NumPy.
        delattr(np, alias)
    n_nodes, n_labels = costs.shape
    limits.check_dense(4 * n_labels * max(n_nodes, n_labels), 'use solver="maxflow"')
    dense = np.full(costs.shape, 10**7, np.int32)  # The most that pyGCO accepts.
    dense[costs.row, costs.col] = costs.data
    upper = sparse.triu(graph, 1, "coo")
    problem = gco.GCO()
    problem.create_general_graph(n_nodes, n_labels)
    try:
        problem.set_data_cost(dense)
        problem.set_all_neighbors(upper.row, upper.col, upper.data)
        problem.set_smooth_cost(1 - np.eye(n_labels, dtype=np.int32))
        for node, label in enumerate(labels.tolist()):
            problem.init_label_at_site(node, label)
        while True:
            getattr(problem, moves)(1)
            yield problem.get_labels()
    finally:
        problem.destroy_graph()


# name: its sweeps, and the most that a node's edges may add up to
_SOLVERS = {"maxflow": (potts_moves.sweeps, 2**51), "gco": (_gco_sweeps, 2**21)}
