"""`spread_labels`, against networkx, scikit-image and brute force."""

from itertools import product

import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from scipy import ndimage
from skimage.segmentation import random_walker

import vidgraph as vg
from vidgraph.algorithms.multigrid import _DIRECT_UP_TO
from vidgraph.algorithms.seeded import nearest_classes, potts_choice
from vidgraph.seeding.spreading import METHODS

each_method = pytest.mark.parametrize("method", METHODS)
IDS = (3, 255, 70_000)


@st.composite
def problems(draw, most=12, distinct=False):
    """A graph, perhaps in pieces and with edges of length 0, and an id or 0 for each node."""
    n = draw(st.integers(2, most))
    pairs = draw(st.lists(st.sampled_from(list(nx.complete_graph(n).edges)), unique=True))
    size = {"min_size": len(pairs), "max_size": len(pairs), "unique": distinct}
    lengths = draw(st.lists(st.integers(1, 999) if distinct else st.integers(0, 5), **size))
    seeds = draw(st.lists(st.sampled_from((0, 0, 0, *IDS)), min_size=n, max_size=n).filter(any))
    graph = vg.VideoGraph.from_edges(pairs, n_nodes=n, distance=np.array(lengths, float))
    return graph, np.array(seeds)


def class_distances(graph, seeds, metric):
    """Return the (n_nodes, 3) distance to each of `IDS`, by networkx."""
    theirs = graph.to_networkx()
    found = np.full((graph.n_nodes, len(IDS)), np.inf)
    tree = nx.minimum_spanning_tree(theirs, "distance")
    for seed in np.flatnonzero(seeds).tolist():
        if metric == "geodesic":
            lengths = nx.single_source_dijkstra_path_length(theirs, seed, weight="distance")
        else:
            lengths = {
                node: max((tree.edges[e]["distance"] for e in nx.utils.pairwise(path)), default=0)
                for node, path in nx.shortest_path(tree, seed).items()
            }
        np.minimum.at(found[:, IDS.index(seeds[seed])], list(lengths), list(lengths.values()))
    return found


@given(problems(), st.sampled_from(["geodesic", "minimax"]))
def test_paths_and_confidence_agree_with_networkx(problem, metric):
    graph, seeds = problem
    result = vg.spread_labels(graph, seeds, metric)
    found = class_distances(graph, seeds, metric)
    for node, (label, sure) in enumerate(
        zip(result.labels, result.details["confidence"], strict=True)
    ):
        best, second = np.sort(found[node])[:2]
        if seeds[node]:
            assert (label, sure) == (seeds[node], 1)
        elif np.isinf(best):
            assert (label, sure) == (0, 0)
        else:
            assert found[node, IDS.index(label)] == best
            lead = 1 if np.isinf(second) else (second - best) / (second + best or 1)
            assert sure == pytest.approx(lead)


@given(problems(distinct=True))
def test_minimax_is_the_minimum_spanning_forest(problem):
    graph, seeds = problem
    theirs, roots = graph.to_networkx(), np.flatnonzero(seeds).tolist()
    theirs.add_edges_from((("root", seed) for seed in roots), distance=-1)
    forest = nx.minimum_spanning_tree(theirs, "distance")
    forest.remove_node("root")
    wanted = np.zeros(graph.n_nodes, int)
    for seed in roots:
        wanted[list(nx.node_connected_component(forest, seed))] = seeds[seed]
    np.testing.assert_array_equal(vg.spread_labels(graph, seeds, "minimax").labels, wanted)


@pytest.mark.parametrize("side", [12, int(_DIRECT_UP_TO**0.5) + 10])
def test_the_random_walker_agrees_with_scikit_image(side):
    rng = np.random.default_rng(0)
    image = ndimage.gaussian_filter(rng.random((side, side)), 2)
    image = (image - image.min()) / np.ptp(image)
    seeds = np.zeros(side * side, int)
    seeds[rng.choice(len(seeds), 12, replace=False)] = np.arange(12) % 6 + 1
    chances = random_walker(image, seeds.reshape(side, side), 130, "bf", return_full_prob=True)
    chances = chances.reshape(6, -1)
    edges = np.array(nx.convert_node_labels_to_integers(nx.grid_2d_graph(side, side)).edges)
    step = np.subtract(*image.ravel()[edges.T])
    graph = vg.VideoGraph.from_edges(edges, affinity=np.exp(-13 * step**2 / image.std()))
    result = vg.spread_labels(graph, seeds, "random-walk")
    lead = np.diff(np.sort(chances, axis=0)[-2:], axis=0)[0]
    np.testing.assert_allclose(result.details["confidence"], lead, atol=1e-4)
    np.testing.assert_array_equal(result.labels[lead > 1e-4], 1 + chances.argmax(0)[lead > 1e-4])


@given(problems(), st.randoms())
def test_potts_on_two_classes_is_networkxs_minimum_cut(problem, random):
    graph, seeds = problem
    seeds = seeds.clip(0, IDS[1])
    graph.set_edge_values("affinity", [random.randint(1, 9) for _ in range(graph.n_edges)])
    theirs = graph.to_networkx()
    theirs.add_nodes_from(f"id {each}" for each in IDS)
    theirs.add_edges_from((f"id {seeds[node]}", node) for node in np.flatnonzero(seeds).tolist())
    least = nx.minimum_cut_value(theirs, f"id {IDS[0]}", f"id {IDS[1]}", capacity="affinity")
    cut = np.not_equal(*vg.spread_labels(graph, seeds, "potts").labels[graph.edges.T])
    assert graph.edge_values("affinity")[cut].sum() == least


@given(problems(most=8), st.randoms())
def test_potts_with_the_geodesic_data_term_by_brute_force(problem, random):
    graph, ids = problem
    seeds = np.sign(ids - IDS[0])
    prices = np.array([random.random() for _ in range(graph.n_edges)])
    nearest = nearest_classes(graph.edges, graph.edge_values("distance"), seeds, 0.0 * seeds)
    own = nearest.label[:, 0]

    def energy(labels):
        cut = np.not_equal(*labels[graph.edges.T])
        return nearest.lead()[labels != own].sum() + prices[cut].sum()

    choices = [
        (0, 1) if seed < 0 <= label else [label] for label, seed in zip(own, seeds, strict=True)
    ]
    least = min(energy(np.array(labels)) for labels in product(*choices))
    assert energy(potts_choice(graph.edges, prices, nearest, seeds)) == pytest.approx(
        least, abs=1e-6
    )


def test_potts_moves_a_close_call_to_a_weak_edge():
    chain = vg.VideoGraph.from_edges([(0, 1), (1, 2)], distance=[1, 1.01], affinity=[0.01, 1])
    assert vg.spread_labels(chain, [1, 0, 2]).labels.tolist() == [1, 1, 2]
    result = vg.spread_labels(chain, [1, 0, 2], "potts")
    assert (result.labels.tolist(), result.details["confidence"].tolist()) == ([1, 2, 2], [1, 0, 1])


@given(problems(), st.sampled_from(METHODS))
def test_seeds_stay_and_only_their_pieces_are_labelled(problem, method):
    graph, seeds = problem
    result = vg.spread_labels(graph, seeds, method)
    np.testing.assert_array_equal(result.labels[seeds > 0], seeds[seeds > 0])
    assert ((result.details["confidence"] >= 0) & (result.details["confidence"] <= 1)).all()
    for piece in map(list, nx.connected_components(graph.to_networkx())):
        assert set(result.labels[piece]) == (set(seeds[piece]) - {0} or {0})


@each_method
def test_weights_of_either_role_and_attributes_are_followed(method):
    chain = vg.VideoGraph.from_edges([(i, i + 1) for i in range(5)], distance=[1, 1, 1, 1, 9])
    chain.set_edge_values("gap", [9, 1, 1, 1, 1])
    chain.set_edge_values("like", [1, 9, 9, 9, 9], role="affinity")
    chain.set_edge_values("flat", np.ones(5))

    def labels(**options):
        return vg.spread_labels(chain, {0: 1, 5: 2}, method, **options).labels.tolist()

    assert labels() == labels(attributes={"flat": 1}) == [1, 1, 1, 1, 1, 2]
    assert labels(weight="gap") == labels(weight="like") == [1, 2, 2, 2, 2, 2]
    assert labels(attributes={"gap": 3}) == [1, 2, 2, 2, 2, 2]


@pytest.fixture(scope="module")
def strokes(truth):
    """The core of each true region in the middle frame, under ten times its id."""
    frame = truth[4].astype(int)
    return 10 * frame * (ndimage.minimum_filter(frame, 7) == ndimage.maximum_filter(frame, 7))


@each_method
def test_strokes_on_one_frame_label_the_clip(method, graph, truth, strokes, tmp_path):
    result = vg.spread_labels(graph, {4: strokes}, method)
    assert (result.volume() == 10 * truth).mean() > 0.95
    result.save(tmp_path / "result.h5")
    loaded = vg.load_result(tmp_path / "result.h5")
    np.testing.assert_array_equal(loaded.volume(), result.volume())


def test_every_form_of_seeds_means_the_same(graph, strokes, tmp_path):
    result = vg.spread_labels(graph, {4: strokes})
    ids, volume = result.details["seeds"], np.zeros(graph.shape)
    volume[4] = strokes
    Image.fromarray(strokes.astype(np.uint8)).save(tmp_path / "strokes.png")
    by_node = {node: ids[node] for node in np.flatnonzero(ids)}
    for seeds in (ids, by_node, volume, {4: tmp_path / "strokes.png", 0: 0 * strokes}):
        np.testing.assert_array_equal(vg.spread_labels(graph, seeds).labels, result.labels)


@each_method
def test_derived_graphs_take_strokes(method, graph, frames, truth, strokes):
    left = graph.node_values("x") < 90
    derived = (
        graph.subgraph(nodes=left),
        vg.segment(graph, n_segments=60).region_graph(),
        graph.with_edges(vg.nearest_edges(graph, "lab", k=2)),
        graph.without_edges(np.arange(graph.n_edges) % 5 == 0),
    )
    for each in derived:
        volume = vg.spread_labels(each, {4: strokes}, method).volume()
        assert (volume == 10 * truth)[graph.paint(left)].mean() > 0.9


def discs(colors, late=None):
    """Return a graph of four still discs on grey; disc `late` is missing from the first frames."""
    y, x = np.mgrid[:48, :160]
    frames = np.random.default_rng(0).integers(115, 125, (1, 48, 160, 3), np.uint8).repeat(12, 0)
    for k, color in enumerate(colors):
        frames[6 * (k == late) :, np.hypot(y - 24, x - 20 - 40 * k) < 12] = color
    return vg.build_graph(frames, 60)


def test_a_late_lookalike_takes_its_class_but_not_beyond_a_wall():
    red, blue = (220, 30, 30), (30, 30, 220)
    graph = discs([red, blue, blue, red], late=3)
    seeds = {graph.node_at(0, 24, 20): 1, graph.node_at(0, 24, 60): 2}
    seeds |= {graph.node_at(0, 3, x): 3 for x in range(5, 160, 10)}
    assert vg.spread_labels(graph, seeds).volume()[-1, 24, 20::40].tolist() == [1, 2, 2, 1]
    walled = graph.without_edges(graph.node_distance(graph.node_values("x") > 120) > 0)
    assert vg.spread_labels(walled, seeds).volume()[-1, 24, 20::40].tolist() == [1, 2, 2, 3]


def test_identical_things_keep_their_own_ids():
    graph = discs([(220, 30, 30)] * 4)
    seeds = {graph.node_at(0, 24, 20 + 40 * k): k + 1 for k in range(4)}
    seeds |= {graph.node_at(0, 3, x): 9 for x in range(5, 160, 10)}
    assert (vg.spread_labels(graph, seeds).volume()[:, 24, 20::40] == [1, 2, 3, 4]).all()


def test_a_score_of_ones_own_is_followed(graph, strokes):
    def blind(pairs):
        return np.full(len(pairs), 0.5)

    own, learned = (vg.spread_labels(graph, {4: strokes}, score=each) for each in (blind, None))
    assert (own.labels != learned.labels).any()
    with pytest.raises(vg.InputError, match="not both"):
        vg.spread_labels(graph, {4: strokes}, weight="color", score=blind)


def test_an_outvoted_class_keeps_a_node(graph):
    nodes = graph.paint(np.arange(graph.n_nodes), 0)
    first, second = nodes[20, 20], nodes[60, 100]
    strokes = 5 * np.isin(nodes, [first, second])
    strokes[20, 20] = 9
    seeds = vg.spread_labels(graph, {0: strokes}).details["seeds"]
    assert (seeds[first], seeds[second]) == (9, 5)
    with pytest.raises(vg.InputError, match="id 9 lie only on nodes that other ids need"):
        vg.spread_labels(graph, {0: strokes * (nodes == first)})
    rest = graph.subgraph(nodes=np.arange(graph.n_nodes) != first)
    assert vg.spread_labels(rest, {0: strokes}).ids.tolist() == [5]


@pytest.mark.parametrize(
    ("seeds", "message"),
    [
        ({}, "no node has a seed"),
        ({0: np.zeros((80, 120))}, "no node has a seed"),
        ({8: np.ones((80, 120))}, "frame of a stroke"),
        ({0: np.ones((8, 12))}, "not a frame's"),
        ({0: np.full((80, 120), 0.5)}, "whole-number"),
        ({0: np.full((80, 120), -1)}, "0 means unknown"),
        ({10**6: 1}, "seed's node"),
        (np.ones((80, 120)), "frame: strokes"),
    ],
)
def test_bad_seeds_are_refused(graph, seeds, message):
    with pytest.raises(vg.InputError, match=message):
        vg.spread_labels(graph, seeds)
