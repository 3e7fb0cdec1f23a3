import networkx as nx
import numpy as np
import pytest
from helpers import same_partition, weighted_graphs
from hypothesis import given
from hypothesis import strategies as st
from scipy import linalg, stats
from scipy.cluster import hierarchy
from scipy.spatial.distance import cdist, pdist

import vidgraph as vg
from vidgraph.algorithms import multigrid, spectral
from vidgraph.algorithms.histograms import pair_distances
from vidgraph.algorithms.neighbours import nearest_by_class
from vidgraph.algorithms.perceptron import Perceptron
from vidgraph.cues.supervoxels import CONSTANT, MIN_SIZE, supervoxels


@given(st.integers(0, 1000), st.integers(3, 15))
def test_agglomeration_is_average_linkage_on_a_complete_graph(seed, n):
    distances = pdist(np.random.default_rng(seed).random((n, 2)))
    graph = vg.VideoGraph.from_edges(np.column_stack(np.triu_indices(n, 1)), distance=distances)
    result = vg.segment(graph, size_power=0)
    np.testing.assert_allclose(result.linkage(), hierarchy.linkage(distances, "average"))


@given(weighted_graphs(), st.integers(1, 14))
def test_a_tree_cuts_exactly_but_never_below_the_components(case, k):
    n, edges, weights = case
    graph = vg.VideoGraph.from_edges(edges, n_nodes=n, distance=weights)
    result = vg.segment(graph).cut(k)
    assert result.n_segments == result.n_pieces
    assert result.n_segments == max(min(k, n), nx.number_connected_components(graph.to_networkx()))
    if n > 1:
        assert hierarchy.is_valid_linkage(result.linkage())
        assert hierarchy.is_monotonic(result.linkage())


def test_histogram_distances():
    h, g = np.random.default_rng(0).dirichlet(np.ones(9), 2)
    rows, pair = np.array([h, g]), np.array([[0, 1]])
    emd = stats.wasserstein_distance(range(9), range(9), h, g)
    assert pair_distances(rows, pair, "emd") == pytest.approx(emd)
    assert pair_distances(rows, pair, "chi2") == pytest.approx(((h - g) ** 2 / (h + g)).sum() / 2)


def test_perceptron_equals_matrix_products():
    rng = np.random.default_rng(0)
    layers = [rng.normal(0, 0.3, shape).astype(np.float32) for shape in ((12, 8), (4, 13), (1, 5))]
    y = x = rng.normal(size=(7, 600))
    for i, layer in enumerate(layers):
        y = layer[:, :-1] @ (y.clip(0) if i else y) + layer[:, -1:]
    columns = dict(zip("gfedcba", x[::-1], strict=True))
    found = Perceptron(tuple("abcdefg"), tuple(layers)).log_odds(columns)
    np.testing.assert_allclose(found, y[0], atol=1e-5)


@pytest.mark.parametrize("method", ["least-squares", "likelihood"])
@pytest.mark.parametrize("unit", [1, 1e-4])
def test_weibull_recovers_a_mixture(method, unit):
    rng = np.random.default_rng(1)
    x = np.append(0.1 * rng.weibull(1.8, 12000), 0.3 + 0.25 * rng.weibull(2.5, 8000))
    fit = vg.fit_weibull(unit * x, method=method)
    first, second = fit.components
    assert fit.model == "mixture"
    assert (first.share, first.scale / unit, first.shape) == pytest.approx(
        (0.6, 0.1, 1.8), rel=0.08
    )
    assert second.quantile(0.5) / unit == pytest.approx(0.3 + 0.25 * np.log(2) ** 0.4, rel=0.03)
    assert 0.22 < fit.threshold / unit < 0.35


def test_weibull_starts_from_the_values_that_are_likely_small():
    rng = np.random.default_rng(1)
    within, across = 0.1 * rng.weibull(1.8, 12000), 0.3 + 0.25 * rng.weibull(2.5, 8000)
    fit = vg.fit_weibull(np.append(within, across), small=np.append(within, across[:3000]))
    assert fit.components[0].share == pytest.approx(0.6, abs=0.03)
    assert 0.25 < fit.threshold < 0.35

    # The first component may fall only 0.1 below the share that it starts with.
    x = np.append(within[:2000], across)
    assert vg.fit_weibull(x).components[0].share < 0.25
    assert vg.fit_weibull(x, n_components=2, small=x).components[0].share > 1 / 1.4 - 0.101
    for useless in ([], [0], [x[0]] * 3, [99]):
        assert 0 < vg.fit_weibull(x, small=useless).threshold < x.max()


def test_weibull_recovers_one_component():
    x = 2 * np.random.default_rng(2).weibull(1.6, 20000)
    fit = vg.fit_weibull(x, method="likelihood")
    assert fit.model == "single"
    assert (fit.components[0].scale, fit.components[0].shape) == pytest.approx((2, 1.6), rel=0.04)
    assert fit.threshold == pytest.approx(np.quantile(x, 0.6), rel=0.03)


@pytest.mark.parametrize(
    ("values", "fallback"),
    [
        ([], True),
        ([0] * 99, True),
        ([3] * 99, True),
        ([1, 2, 3], True),
        ([0] * 99 + [*range(99)], False),
    ],
)
def test_weibull_on_awkward_samples(values, fallback):
    fit = vg.fit_weibull(values)
    assert (fit.model == "quantile") == fallback
    assert 0 < fit.threshold <= 1.01 * max([1, *values])
    assert (np.abs(fit.score(np.array(values))) <= 1).all()


@pytest.mark.parametrize("solver", ["dense", "factorised", "multigrid"])
def test_embedding_equals_a_dense_solver(solver, monkeypatch):
    monkeypatch.setattr(spectral, "_DENSE_UP_TO", 999 * (solver == "dense"))
    monkeypatch.setattr(spectral, "_FACTORISED_UP_TO", 999 * (solver == "factorised"))
    monkeypatch.setattr(multigrid, "_DIRECT_UP_TO", 10)
    network = nx.disjoint_union(nx.grid_2d_graph(9, 13), nx.grid_2d_graph(5, 7))
    edges, n = np.array(network.edges), len(network)
    weights = np.random.default_rng(0).uniform(0.05, 1, len(edges))
    affinity = np.eye(n)
    affinity[tuple(edges.T)] = affinity[tuple(edges.T[::-1])] = weights
    degree = np.diag(affinity.sum(1))
    values, vectors = linalg.eigh(degree - affinity, degree)
    found = vg.spectral_embedding(n, edges, weights, 6)
    assert found.converged
    np.testing.assert_allclose(found.eigenvalues, values[2:8], atol=1e-8)
    np.testing.assert_allclose(np.abs(found.eigenvectors), np.abs(vectors[:, 2:8]), atol=1e-4)


def test_embedding_reports_non_convergence(monkeypatch):
    monkeypatch.setattr(spectral, "_FACTORISED_UP_TO", 0)
    monkeypatch.setattr(multigrid, "_DIRECT_UP_TO", 10)
    chain = np.column_stack([np.arange(2999), np.arange(2999) + 1])
    assert not vg.spectral_embedding(3000, chain, np.ones(2999), max_iterations=1).converged
    assert vg.spectral_embedding(3000, chain, np.ones(2999)).converged


def test_supervoxels_equal_a_plain_implementation():
    import cv2

    rng = np.random.default_rng(0)
    rgb = np.kron(rng.integers(0, 255, (3, 3, 3, 3)), np.ones((1, 6, 6, 1))).astype(np.uint8)
    rgb[1] = rgb[0]
    smooth = np.array([cv2.GaussianBlur(frame.astype(np.float32), (0, 0), 0.5) for frame in rgb])
    steps = [(0, 0, 1), (0, 1, -1), (0, 1, 0), (0, 1, 1)]
    steps += [(-1, dy, dx) for dy in (-1, 0, 1) for dx in (-1, 0, 1)]
    voxels = list(np.ndindex(rgb.shape[:3]))
    edges = [
        (int(8 * np.linalg.norm(smooth[p] - smooth[q]) + 0.5) / 8, p, q)
        for p in voxels
        for q in (tuple(np.add(p, step)) for step in steps)
        if min(q) >= 0 and max(q) < 18
    ]
    edges.sort(key=lambda edge: edge[0])
    sets, inner = nx.utils.UnionFind(voxels), dict.fromkeys(voxels, 0)
    for w, p, q in edges:
        roots = sets[p], sets[q]
        if roots[0] != roots[1] and all(w <= inner[r] + CONSTANT / sets.weights[r] for r in roots):
            sets.union(p, q)
            inner[sets[p]] = w
    for _, p, q in edges:
        if min(sets.weights[sets[p]], sets.weights[sets[q]]) < MIN_SIZE:
            sets.union(p, q)
    found = supervoxels(list(rgb), np.zeros((2, 18, 18, 2), np.float32), np.ones(2, bool))
    assert found.max() > 1
    assert same_partition(found, [voxels.index(sets[p]) for p in voxels])


def test_tied_merges_are_averaged_too():
    graph = vg.VideoGraph.from_edges([(0, 1), (0, 2), (1, 2)], distance=[1, 100, 1])
    assert vg.segment(graph, size_power=0).linkage()[:, 2].tolist() == [1, 50.5]


@pytest.mark.parametrize(
    ("merges", "heights"),
    [([(0, 1), (3, 2)], [1, 2]), ([(0, 1), (1, 0)], [1, 2]), ([(0, 1), (1, 2)], [2, 1])],
)
def test_a_wrong_tree_is_refused(merges, heights):
    with pytest.raises(vg.InputError):
        vg.MergeTree(3, np.array(merges), np.array(heights))


@given(st.integers(0, 1000), st.integers(0, 12))
def test_nearest_by_class_equals_sorting(seed, m):
    rng = np.random.default_rng(seed)
    points, known, classes = rng.random((9, 3)), rng.random((m, 3)), rng.integers(0, 3, m)
    masked = np.where(classes == np.arange(3)[:, None], cdist(points, known)[:, None], np.inf)
    wanted = np.sort(np.dstack([masked, np.full((9, 3, 2), np.inf)]))[..., :2]
    np.testing.assert_allclose(nearest_by_class(points, known, classes, 3, 2), wanted, atol=1e-5)
