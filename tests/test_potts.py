import importlib.util
import itertools
import os

import numpy as np
import pytest
from helpers import weighted_graphs
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

import vidgraph as vg

without_gco = not importlib.util.find_spec("gco") and not os.environ.get("VIDGRAPH_TEST_ALL")
solvers = pytest.mark.parametrize(
    "solver",
    ["maxflow", pytest.param("gco", marks=pytest.mark.skipif(without_gco, reason="no gco extra"))],
)


def energy(costs, edges, weights, labels):
    labels = np.array(labels)
    return (
        costs[np.arange(len(costs)), labels].sum()
        + weights[labels[edges[:, 0]] != labels[edges[:, 1]]].sum()
    )


def random_costs(seed, n, n_labels):
    rng = np.random.default_rng(seed)
    costs = rng.integers(-20, 40, (n, n_labels)) / 8
    costs[np.arange(n), rng.integers(n_labels, size=n)] += np.where(rng.random(n) < 0.2, np.inf, 0)
    return costs


@solvers
@pytest.mark.parametrize("moves", ["expansion", "swap"])
@given(weighted_graphs(8), st.integers(0, 999))
def test_two_labels_reach_the_optimum(solver, moves, case, seed):
    n, *graph = case
    costs = random_costs(seed, n, 2)
    found = vg.minimize_potts(costs, *graph, solver=solver, moves=moves)
    best = min(energy(costs, *graph, labels) for labels in itertools.product((0, 1), repeat=n))
    assert found.energies[-1] == energy(costs, *graph, found.labels) == best


@solvers
@pytest.mark.parametrize("moves", ["expansion", "swap"])
@given(weighted_graphs(7), st.integers(0, 999))
def test_no_move_improves_the_result(solver, moves, case, seed):
    n, *graph = case
    costs = random_costs(seed, n, 4)
    found = vg.minimize_potts(costs, *graph, solver=solver, moves=moves)
    assert (np.diff(found.energies) <= 0).all()
    if moves == "expansion":
        options = [[{own, alpha} for own in found.labels] for alpha in range(4)]
    else:
        swaps = itertools.combinations(range(4), 2)
        options = [[pair if own in pair else {own} for own in found.labels] for pair in swaps]
    nearby = (labels for choice in options for labels in itertools.product(*choice))
    assert min(energy(costs, *graph, labels) for labels in nearby) == found.energies[-1]


@solvers
@given(weighted_graphs(), st.integers(0, 999))
def test_units_and_storage_do_not_matter(solver, case, seed):
    n, edges, weights = case
    costs, weights = np.random.default_rng(seed).integers(0, 30, (n, 4)), (8 * weights).astype(int)
    expected = vg.minimize_potts(costs, edges, weights, solver=solver).labels
    for unit in (1e-6, 1.0, 1e6):
        assert (
            vg.minimize_potts(unit * costs, edges, unit * weights, solver=solver).labels == expected
        ).all()
    stored = sparse.coo_array((costs.ravel(), tuple(np.indices(costs.shape).reshape(2, -1))))
    assert (vg.minimize_potts(stored, edges, weights, solver=solver).labels == expected).all()
    assert (vg.minimize_potts(costs, edges, 0, solver=solver).labels == costs.argmin(1)).all()
    assert "int" not in vars(np)


@solvers
@pytest.mark.parametrize(
    ("costs", "edges", "weights", "message"),
    [
        ([[0, np.nan], [0, 1]], [(0, 1)], 1, "label 1 at node 0"),
        ([[np.inf, np.inf], [0, 1]], [(0, 1)], 1, "node 0 has no label"),
        ([[0, 1], [0, 1]], [(0, 2)], 1, r"edge 0 is \(0, 2\)"),
        ([[0, 1], [0, 1]], [(-1, 1)], 1, "edge 0"),
        ([[0, 1], [0, 1]], [(0, 1)], -1, "on edge 0"),
        ([[0, 1], [0, 1]], [(0, 1)], [1, 2], "each of 1 edges"),
        ([0, 1], [(0, 1)], 1, "costs must be"),
    ],
)
def test_bad_input_never_reaches_native_code(solver, costs, edges, weights, message):
    with pytest.raises(vg.InputError, match=message):
        vg.minimize_potts(costs, edges, weights, solver=solver)


@solvers
@given(weighted_graphs(7), st.integers(0, 999))
def test_any_start_reaches_the_optimum_of_two_labels(solver, case, seed):
    n, *graph = case
    rng = np.random.default_rng(seed)
    costs, start = rng.integers(-20, 40, (n, 2)) / 8, rng.integers(2, size=n)
    found = vg.minimize_potts(costs, *graph, solver=solver, start=start)
    assert found.energies[0] <= energy(costs, *graph, start)
    assert found.energies[-1] == vg.minimize_potts(costs, *graph).energies[-1]


def test_a_start_is_kept_if_nothing_is_better_and_refused_if_not_allowed():
    assert vg.minimize_potts(np.zeros((2, 3)), [(0, 1)], start=[2, 2]).labels.tolist() == [2, 2]
    for start in ([0], [0, 1], [0, 5]):
        with pytest.raises(vg.InputError, match="start needs"):
            vg.minimize_potts([[0, 1], [0, np.inf]], [(0, 1)], start=start)


def test_a_huge_weight_leaves_the_others_their_say():
    costs, edges = [[0, 9], [0, 9], [1, 0], [0, 9]], [(0, 1), (1, 2), (2, 3)]
    assert vg.minimize_potts(costs, edges, [1e12, 1, 1]).labels.tolist() == [0, 0, 0, 0]
