"""The multicut against brute force, and the method on top of it."""

import networkx as nx
import numpy as np
import pytest
from helpers import as_networkx, same_partition, weighted_graphs
from hypothesis import given
from hypothesis import strategies as st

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
    assert vg.evaluate(result, truth)["iou"] > 0.7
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


def test_added_edges_repel_and_attract_but_do_not_connect():
    chain = vg.VideoGraph.from_edges([(0, 1), (1, 2), (2, 3)])
    for local, far, expected in (
        ([3, 1, 3], -2, [1, 1, 2, 2]),
        ([3, -1, 3], 2, [1, 1, 1, 1]),
        ([3, -3, 3], 2, [1, 1, 2, 2]),
        ([-3, -3, -3], 5, [1, 2, 3, 4]),
    ):
        chain.set_edge_values("vote", local, role="signed")
        result = vg.segment(chain.with_edges([(0, 3)], vote=[far]), "multicut")
        assert result.labels.tolist() == expected


def test_the_problem_is_well_finer_than_the_answer(graph):
    for options in ({}, {"threshold": 0.02}, {"n_segments": 25}, {"n_segments": 150}):
        result = vg.segment(graph, "multicut", **options)
        assert result.details["region"].max() + 1 >= min(2 * result.n_segments, graph.n_nodes)
        default = vg.segment(graph, n_segments=result.n_segments)
        assert not same_partition(result.labels, default.labels)


def test_each_shot_gets_about_the_segments_that_it_gets_alone(frames):
    shots = [frames[:3], 255 - frames[:3, ::-1]]
    alone = sum(vg.segment(shot, "multicut", n_superpixels=120).n_segments for shot in shots)
    graph = vg.build_graph(np.concatenate(shots * 4), 120)
    assert graph.pixels.linked.sum() == 16
    assert vg.segment(graph, "multicut").n_segments == pytest.approx(4 * alone, rel=0.3)


def test_it_takes_a_score(graph):
    def by_space(pairs):
        return pairs["in_space"]

    assert vg.segment(graph, "multicut", score=lambda pairs: 0 * pairs["boundary"]).n_segments == 1
    labels = vg.segment(graph, "multicut", score=by_space).labels
    assert labels.max() >= len(graph.nodes_in(0))


@given(weighted_graphs(), st.sampled_from(["agglomerative", "multicut"]), st.data())
def test_constraints_hold_or_contradict(case, method, data):
    n, edges, weights = case
    pairs = st.lists(st.tuples(*[st.integers(0, n - 1)] * 2), max_size=3)
    together, apart = data.draw(pairs), data.draw(pairs)
    graph, joined = vg.VideoGraph.from_edges(edges, n_nodes=n, distance=weights), nx.empty_graph(n)
    joined.add_edges_from(together)
    if any(nx.has_path(joined, *pair) for pair in apart):
        with pytest.raises(vg.InputError, match="contradictory"):
            vg.segment(graph, method, together=together, apart=apart)
        return
    result = vg.segment(graph, method, together=together, apart=apart)
    counts = range(1, nx.number_connected_components(joined) + 1)
    for level in (result, *map(result.cut, counts)):
        assert all(level.labels[a] == level.labels[b] for a, b in together)
        assert all(level.labels[a] != level.labels[b] for a, b in apart)


@pytest.mark.parametrize("count", [None, 5, 60])
def test_constraints_hold_on_a_built_graph(graph, count, tmp_path):
    together = [(0, graph.n_nodes - 1), (60, 500)]
    apart = [*graph.edges[graph.edge_values("distance").argsort()[:3]].tolist(), (0, 60)]
    result = vg.segment(graph, "multicut", n_segments=count, together=together, apart=apart)
    assert count in (None, result.n_segments)
    assert all(result.labels[a] == result.labels[b] for a, b in together)
    assert all(result.labels[a] != result.labels[b] for a, b in apart)
    result.save(tmp_path / "r.h5")
    assert np.array_equal(vg.load_result(tmp_path / "r.h5").cut(2).labels, result.cut(2).labels)


@pytest.mark.parametrize(
    ("method", "options", "reason"),
    [
        ("leiden", {"together": [(0, 1)]}, "leiden cannot keep together="),
        (vg.GBH(), {"apart": [(0, 1)]}, "GBH cannot keep apart="),
        ("multicut", {"together": (0, 1)}, "pairs of node numbers"),
        ("multicut", {"apart": [(0, 1.5)]}, "pairs of node numbers"),
        ("multicut", {"apart": [(0, -1)]}, "nodes are 0 to 2"),
        ("multicut", {"together": [(0, 1)], "n_segments": 3}, "at most 2"),
        ("multicut", {"apart": [(0, 1), (1, 2), (0, 2)], "n_segments": 2}, "ends at 3"),
    ],
)
def test_bad_constraints_are_refused(method, options, reason):
    with pytest.raises(vg.InputError, match=reason):
        vg.segment(vg.VideoGraph.from_edges([(0, 1), (1, 2)], distance=[1, 2]), method, **options)
