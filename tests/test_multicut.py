"""The multicut against brute force, and the method on top of it."""

import networkx as nx
import numpy as np
import pytest
from helpers import as_networkx, same_partition, weighted_graphs
from hypothesis import given

import vidgraph as vg
from vidgraph.algorithms.multicut import contract, multicut


def partitions(n):
    """Every partition of n items, as restricted growth strings."""
    found = [[0]]
    for _ in range(n - 1):
        found = [[*labels, new] for labels in found for new in range(max(labels) + 2)]
    return np.array(found)


def energy(labels, edges, weights):
    return (labels[..., edges[:, 0]] != labels[..., edges[:, 1]]) @ weights


def test_it_nearly_always_finds_the_optimum_and_moves_help():
    rng, every, exact, greedy_exact = np.random.default_rng(0), partitions(8), 0, 0
    for _ in range(100):
        edges = np.argwhere(np.triu(rng.random((8, 8)) < 0.7, 1))
        weights = rng.normal(0.1, 1, len(edges))
        labels, energies = multicut(8, edges, weights)
        best = energy(every, edges, weights).min()
        assert energies[-1] == pytest.approx(energy(labels, edges, weights))
        assert best - 1e-9 <= energies[-1] <= best + 0.05 * np.abs(weights).sum()
        exact += np.isclose(energies[-1], best)
        greedy_exact += np.isclose(energies[0], best)
    assert exact >= 93 and exact >= greedy_exact + 5


@given(weighted_graphs())
def test_no_single_move_or_merge_is_left(case):
    n, edges, weights = case
    weights = weights - 1.5
    labels, energies = multicut(n, edges, weights)
    assert (np.diff(energies) < 0).all()
    for source, target in np.ndindex(n, n + 1):
        for chosen in (np.arange(n) == source, labels == source):
            assert energy(np.where(chosen, target, labels), edges, weights) >= energies[-1] - 1e-9


@given(weighted_graphs())
def test_each_contraction_saves_the_most_that_any_would(case):
    n, edges, weights = case
    weights, labels = weights - 1.5, np.arange(n)
    for (u, v), saving in zip(*contract(n, edges, weights), strict=True):
        now = energy(labels, edges, weights)
        savings = {
            frozenset((a, b)): now - energy(np.where(labels == a, b, labels), edges, weights)
            for a, b in labels[edges]
            if a != b
        }
        assert saving == savings[frozenset(labels[[u, v]])] == max(savings.values())
        labels[labels == labels[u]] = labels[v]
    assert (labels[edges[:, 0]] == labels[edges[:, 1]]).all()


@pytest.mark.parametrize("unit", [1e-6, 1, 1e6])
def test_a_signed_attribute_decides_the_count(unit):
    graph = vg.VideoGraph.from_edges([(0, 1), (1, 2), (0, 2), (2, 3), (3, 4)])
    graph.set_edge_values("mine", unit * np.array([3, 1, -2, 2, -1]), role="signed")
    result = vg.segment(graph, "multicut", signed="mine")
    assert result.labels.tolist() == [1, 1, 2, 2, 3]
    assert result.details["energy"] == pytest.approx(-2 * unit)
    assert [result.cut(k).n_segments for k in range(1, 6)] == [1, 2, 3, 4, 5]
    assert vg.segment(graph, "multicut").labels.tolist() == [1, 1, 2, 2, 3]


def test_only_a_signed_attribute_will_do(graph):
    with pytest.raises(vg.InputError, match='role="signed"'):
        vg.segment(graph, "multicut", signed="color")


def test_it_finds_each_object_whole_with_no_count(graph, truth):
    result = vg.segment(graph, "multicut")
    assert result.n_segments < result.details["region"].max() + 1
    at_one_count, scores = (
        vg.segment(graph, n_segments=result.n_segments),
        vg.evaluate(result, truth),
    )
    assert scores["iou"] > max(0.7, vg.evaluate(at_one_count, truth)["iou"])
    assert same_partition(result.cut(result.n_segments).labels, result.labels)
    assert vg.segment(graph, "multicut", n_segments=300).n_segments == 300


def connected(labels, edges):
    inside = edges[labels[edges[:, 0]] == labels[edges[:, 1]]]
    network = as_networkx(len(labels), inside, np.ones(len(inside)))
    return nx.number_connected_components(network) == len(set(labels))


def test_a_lifted_multicut_is_connected_and_nearly_always_the_best():
    rng, every, exact, differs = np.random.default_rng(0), partitions(7), 0, 0
    for _ in range(100):
        edges = np.argwhere(np.triu(rng.random((7, 7)) < 0.8, 1))
        weights, lifted = rng.normal(0.1, 1, len(edges)), rng.random(len(edges)) < 0.45
        labels, energies = multicut(7, edges, weights, lifted)
        assert connected(labels, edges[~lifted])
        assert energies[-1] == pytest.approx(energy(labels, edges, weights))
        ranked = every[energy(every, edges, weights).argsort()]
        best = energy(next(p for p in ranked if connected(p, edges[~lifted])), edges, weights)
        assert best <= energies[-1] + 1e-9
        exact += np.isclose(energies[-1], best)
        differs += best > energy(ranked[0], edges, weights) + 1e-9
    assert differs > 30
    assert exact >= 93
