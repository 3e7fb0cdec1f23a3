"""Graphs made from other graphs, and results on them."""

import pickle

import h5py
import networkx as nx
import numpy as np
import pytest
from helpers import as_networkx, weighted_graphs
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist

import vidgraph as vg
from vidgraph.results.overlay import result_pictures


@pytest.fixture(scope="module")
def small(frames):
    """It works at a reduced size, and has attributes of a user's on each kind of edge."""
    graph = vg.build_graph(frames[:4], 40, working_pixels=40 * 60)
    rng = np.random.default_rng(0)
    graph.set_node_values("red", graph.pool(frames[:4, ..., 0]))
    graph.set_edge_values("mine", rng.random(graph.n_edges))
    graph.set_edge_values("rim", rng.random(len(graph.edges_of("spatial"))), kind="spatial")
    graph.add_edge_set("tracks", vg.trajectory_edges(graph))
    return graph


def left(graph):
    return graph.node_values("x") < 60


def rewired(graph):
    return graph.with_edges(vg.nearest_edges(graph, "lab", 2))


def regions(graph):
    return vg.segment(graph, n_segments=30).region_graph()


DERIVATIONS = {
    "nodes": lambda g: g.subgraph(nodes=left(g)),
    "nodes of a late frame": lambda g: g.subgraph(nodes=left(g) & (g.frame == 2)),
    "with": rewired,
    "without": lambda g: g.without_edges(g.edge_values("distance") > 0.2),
    "regions": regions,
    "regions of a rewired part": lambda g: regions(rewired(g.subgraph(nodes=left(g)))),
    "rewired part of regions": lambda g: rewired(regions(g).subgraph(nodes=range(20))),
}


@pytest.fixture(scope="module", params=DERIVATIONS)
def derived(request, small):
    return DERIVATIONS[request.param](small)


def pair_set(pairs):
    return set(map(frozenset, np.asarray(pairs).tolist()))


def assert_same_graph(a, b):
    for ours, theirs in ((a.node_table(), b.node_table()), (a.edge_table(), b.edge_table())):
        np.testing.assert_equal(ours, theirs)
    assert list(a.edge_sets) == list(b.edge_sets)
    assert np.array_equal(a.dropped, b.dropped)


@pytest.mark.parametrize("method", vg.list_methods())
def test_every_method_runs_paints_and_moves_back(small, derived, method):
    result = vg.segment(derived, method, n_segments=4)
    volume, moved = result.volume(), result.on(small)
    assert np.array_equal(volume, derived.paint(result.labels))
    assert np.array_equal(volume, small.paint(moved.labels))
    assert np.array_equal(result.cut(6).volume(), moved.cut(6).volume())
    assert np.array_equal(moved.on(derived).labels, result.labels)


METHODS = [*vg.list_methods(), vg.PGP(as_published=["window"])]


@pytest.mark.parametrize("method", METHODS, ids=lambda method: str(method)[:13])
def test_no_method_crosses_a_wall_of_dropped_edges(small, method):
    side = left(small)
    walled = small.without_edges(small.node_distance(side) > 0)
    labels = vg.segment(walled, method, n_segments=8).labels
    assert not set(labels[side]) & set(labels[~side])


@pytest.mark.parametrize("method", METHODS, ids=lambda method: str(method)[:13])
def test_added_edges_join_look_alikes_except_in_a_lifted_multicut(method):
    frames = np.random.default_rng(0).integers(90, 100, (3, 48, 96, 3), np.uint8)
    frames[:, 12:36, 6:30, 0] = frames[:, 12:36, 66:90, 0] = 250
    graph = vg.build_graph(frames, 40)
    a, b = graph.node_at(1, 24, 18), graph.node_at(1, 24, 78)
    alike = graph.with_edges(vg.nearest_edges(graph, "lab", 8))
    count = 3 if method == "msp-mrf" else 2  # Its data term must first have both squares.
    before, after = (vg.segment(g, method, n_segments=count).labels for g in (graph, alike))
    assert before[a] != before[b]
    if method == "multicut":  # Its segments stay connected without the added edges.
        assert vg.Segmentation(graph, after).n_pieces == 2
    else:
        assert after[a] == after[b] != after[0]


def test_tables_describe_the_painted_pixels(derived, frames):
    result = vg.segment(derived, n_segments=4)
    volume, table = result.volume(), result.segment_table()
    inside = [volume == i for i in result.ids]
    assert table["volume"].tolist() == [mask.sum() for mask in inside]
    assert table["last_frame"].tolist() == [np.nonzero(mask)[0].max() for mask in inside]
    assert table["red"] == pytest.approx([frames[:4, ..., 0][mask].mean() for mask in inside])
    assert result.position_table()["area"].sum() == (volume > 0).sum()
    assert derived.pool(frames[:4, ..., 0]) == pytest.approx(derived.node_values("red"))
    assert derived.node_at(2, 40, 20) == derived.paint(np.arange(derived.n_nodes), 2, -1)[40, 20]
    assert next(result_pictures(result)).std() > 20  # On the frames, and not on grey.


def test_graphs_and_results_survive_files(small, derived, tmp_path):
    result = vg.segment(derived, n_segments=4)
    derived.save(tmp_path / "g.h5")
    for graph in (vg.load_graph(tmp_path / "g.h5"), pickle.loads(pickle.dumps(derived))):
        assert_same_graph(graph, derived)
        assert_same_graph(graph.parent, derived.parent)
        assert np.array_equal(graph.from_parent, derived.from_parent)
        assert np.array_equal(vg.segment(graph, n_segments=4).volume(), result.volume())
    result.save(tmp_path / "whole.h5")
    vg.write_result(result, tmp_path / "lean.h5")
    for name in ("whole.h5", "lean.h5"):
        loaded = vg.load_result(tmp_path / name)
        assert np.array_equal(loaded.cut(6).volume(), result.cut(6).volume())
        assert np.array_equal(loaded.on(small).labels, result.on(small).labels)
        with h5py.File(tmp_path / name) as file:
            parts = []
            file.visit(parts.append)
        assert sum(part.endswith("pixels/frames") for part in parts) == (name == "whole.h5")


def test_a_file_that_lost_its_parent_is_refused(small, tmp_path):
    regions(small).save(tmp_path / "g.h5")
    with h5py.File(tmp_path / "g.h5", "r+") as file:
        del file["parent"]
    with pytest.raises(vg.InputError, match="lost parent"):
        vg.load_graph(tmp_path / "g.h5")


def test_some_frames_hold_nothing_of_the_others_and_still_move_back(small):
    part = small.subgraph(range(1, 3), nodes=left(small))
    assert part.parent is None
    result = vg.segment(part, n_segments=3)
    expected = np.zeros(small.n_nodes)
    expected[part.node_values("parent_node")] = result.labels
    assert np.array_equal(result.on(small).labels, expected)


def test_moving_onto_other_superpixels_takes_the_majority(small, frames):
    result, other = vg.segment(small, n_segments=5), vg.build_graph(frames[:4], 15)
    volume, nodes = result.volume(), other.paint(np.arange(other.n_nodes))
    expected = [np.bincount(volume[nodes == i]).argmax() for i in range(other.n_nodes)]
    assert result.on(other).labels.tolist() == expected


def test_moving_onto_an_unrelated_graph_is_refused(small, frames):
    result = vg.segment(small, n_segments=5)
    for graph, reason in (
        (vg.VideoGraph.from_edges(small.edges, frame=small.frame), "neither"),
        (vg.build_graph(frames[:1, :40], 5), "frames are"),
        (vg.build_graph(255 - frames[:1], 5, working_pixels=40 * 60), "different videos"),
    ):
        with pytest.raises(vg.InputError, match=reason):
            result.on(graph)


def test_the_regions_of_a_lean_file_paint_and_save(small, tmp_path):
    vg.write_result(vg.segment(small, n_segments=12), tmp_path / "lean.h5")
    stored = vg.load_result(tmp_path / "lean.h5")
    coarse = vg.segment(stored.region_graph(), "leiden")
    expected = np.append(0, coarse.labels)[stored.volume()]
    coarse.save(tmp_path / "coarse.h5")
    assert np.array_equal(coarse.on(stored.graph).volume(), expected)
    (tmp_path / "lean.h5").unlink()
    assert np.array_equal(vg.load_result(tmp_path / "coarse.h5").volume(), expected)


@given(weighted_graphs(), st.data())
def test_parts_match_networkx(case, data):
    n, edges, weights = case
    graph, network = vg.VideoGraph.from_edges(edges, n_nodes=n, weight=weights), as_networkx(*case)
    nodes = data.draw(st.sets(st.integers(0, n - 1), min_size=1))
    dropped = np.array([data.draw(st.booleans()) for _ in edges], bool)
    part = graph.without_edges(dropped).subgraph(nodes=nodes)
    network.remove_edges_from(edges[dropped].tolist())
    old = part.node_values("parent_node").tolist()
    ours = {frozenset((old[u], old[v])): w for u, v, w in part.to_networkx().edges(data="weight")}
    assert ours == {frozenset(e): w for *e, w in network.subgraph(nodes).edges(data="weight")}
    copy = pickle.loads(pickle.dumps(vg.Segmentation(part, np.arange(part.n_nodes))))
    assert np.flatnonzero(copy.on(graph).labels).tolist() == sorted(nodes)
    assert np.array_equal(graph.without_edges(edges[dropped, ::-1]).edges, edges[~dropped])


def test_a_region_graph_keeps_the_edge_attributes(small):
    small = small.subgraph()
    small.set_edge_values("vote", small.edge_values("mine") - 0.5, role="signed")
    result = vg.segment(small, n_segments=12)
    coarse, ends = result.region_graph(), np.sort(result.labels[small.edges] - 1)
    table = small.edge_table()
    contact = np.where(table["kind"] == "spatial", table["length"], table["overlap"])
    for row, pair in enumerate(coarse.edges):
        here = (ends == np.sort(pair)).all(axis=1)
        rim = here & (table["kind"] == "spatial")
        expected = {
            "mine": np.average(table["mine"][here], weights=contact[here]),
            "vote": table["vote"][here].sum(),
            "length": table["length"][rim].sum(),
            "contact": contact[here].sum(),
        }
        if rim.any():
            expected["rim"] = np.average(table["rim"][rim], weights=contact[rim])
        assert {name: coarse.edge_values(name)[row] for name in expected} == pytest.approx(expected)
    assert coarse.node_values("lab_histogram").sum(axis=2) == pytest.approx(1, abs=1e-5)
    assert "jaccard" in coarse.edge_sets["tracks"].attributes


def test_the_mrf_takes_a_label_volume_on_a_region_graph(small):
    coarse = regions(small)
    volume = coarse.paint(np.arange(coarse.n_nodes) // 10)
    result = vg.segment(coarse, "msp-mrf", data=volume, threshold=2)
    assert np.array_equal(result.volume(), volume + 1)


def test_a_region_graph_keeps_the_learned_score(small):
    singles = vg.Segmentation(small, np.arange(small.n_nodes)).region_graph()
    ours, theirs = (
        dict(zip(map(frozenset, g.edges.tolist()), vg.border_chance(g), strict=True))
        for g in (singles, small)
    )
    assert ours == pytest.approx(theirs, abs=1e-5)
    assert vg.segment(regions(small)).details["score"] == "learned"


def test_added_edges_have_the_attributes_of_their_nodes_and_no_border(small):
    far = [(0, small.n_nodes - 1), (small.n_nodes - 1, 0), tuple(small.edges[5, ::-1]), (1, 39)]
    graph = small.with_edges(far)
    assert graph.edges_of("added").tolist() == [list(far[0]), list(far[3])]
    assert np.array_equal(graph.edges_of("touching"), small.edges)
    assert graph.edge_values("color") == pytest.approx(graph.node_distance("lab"))
    assert graph.edge_values("affinity") == pytest.approx(
        np.exp(-10 * graph.edge_values("distance"))
    )
    assert np.array_equal(graph.edge_values("mine", "touching"), small.edge_values("mine"))
    for name in ("boundary", "overlap", "mine"):
        with pytest.raises(vg.InputError, match="edges only"):
            graph.edge_values(name, "added")
    assert vg.network_arrays(graph)["edge_type"][graph.n_edges - 1] == 2
    assert "2 added" in repr(graph)
    for directed in (False, True):
        back = vg.VideoGraph.from_igraph(graph.to_igraph(directed))
        assert pair_set(back.edges_of("added")) == pair_set(graph.edges_of("added"))
        assert back.edge_attributes["mine"].kind == "touching"


def test_edges_can_be_added_twice(small):
    first = rewired(small)
    second = first.with_edges(vg.nearest_edges(small, "red", 1))
    n = len(first.edges_of("added"))
    gaps = second.edge_values("lab_gap", "added")
    assert gaps[:n] == pytest.approx(first.edge_values("color", "added"))
    assert gaps[n:] == pytest.approx(gaps[:n].mean())
    reds = second.node_distance("red")[first.n_edges :]
    assert second.edge_values("red_gap", "added")[n:] == pytest.approx(reds)


@pytest.mark.parametrize(
    ("call", "reason"),
    [
        (lambda g: g.subgraph(nodes=[]), "no nodes"),
        (lambda g: g.subgraph(nodes=[-1]), "nodes are 0 to"),
        (lambda g: g.subgraph(nodes=[True, False]), "a bool for each"),
        (lambda g: g.subgraph(nodes=left(g).astype(int)), "astype"),
        (lambda g: g.without_edges([(0, g.n_nodes - 1)]), "not an edge"),
        (lambda g: g.with_edges([(0, 0)]), "two different nodes"),
        (lambda g: g.with_edges([(0, 150)], distance=[-1]), "not negative"),
        (lambda g: g.with_edges([(0, 150)], boundary=[1]), "another name"),
        (lambda g: g.set_node_values("a", {0: 1}), "node 1"),
        (lambda g: g.set_node_values("a", {-1: 1}, fill=0), "the key -1"),
        (lambda g: g.set_edge_values("a", {(0, 150): 1}), "no value for edge"),
        (lambda g: g.to_networkx(weight="boundary"), "spatial edges only"),
        (lambda g: g.to_scipy("jacard"), "jaccard"),
    ],
)
def test_bad_input_is_refused(small, call, reason):
    with pytest.raises(vg.InputError, match=reason):
        call(small)


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
@pytest.mark.parametrize("n_columns", [3, 70])
def test_nearest_edges_match_brute_force(metric, n_columns):
    points = np.random.default_rng(0).normal(size=(60, n_columns))
    edges = vg.nearest_edges(vg.VideoGraph.from_edges([], n_nodes=60), points, 3, metric=metric)
    gaps = cdist(points, points, metric)
    expected = [(i, j) for i, row in enumerate(gaps.argsort()) for j in row[1:4]]
    assert pair_set(edges.pairs()) == pair_set(expected)
    assert edges.values("gap") == pytest.approx(gaps[tuple(edges.pairs().T)])


@given(st.lists(st.integers(0, 3), min_size=1, max_size=20), st.integers(1, 5))
def test_nearest_edges_among_equal_values(values, k):
    graph = vg.VideoGraph.from_edges([], n_nodes=len(values))
    edges = vg.nearest_edges(graph, values, k)
    network = as_networkx(len(values), edges.pairs(), edges.values("gap"))
    for node, value in enumerate(values):
        found = sorted(gap for *_, gap in network.edges(node, data="weight"))[:k]
        assert found == sorted(abs(value - other) for other in values)[1 : k + 1]


def test_named_edge_sets_work_in_matrices_and_paths():
    graph = vg.VideoGraph.from_edges([(0, 1), (1, 2), (2, 3)], distance=[1, 1, 1])
    hops = graph.add_edge_set("hops", [(0, 2), (1, 2)])
    hops.set("gap", [5.0, 2.0])
    hops.set("distance", [3.0, 3.0])
    assert graph.to_scipy("gap")[2, 0] == 5
    assert graph.to_scipy(None, edge_set="hops").sum() == 4
    assert vg.distances_from(graph, 0, weight="gap").tolist() == [0, 7, 5, np.inf]
    assert vg.shortest_path(graph, 0, 1, edge_set="hops").tolist() == [0, 2, 1]
    assert [vg.frame_distances(graph, 0, edge_set=name)[0, 1] for name in (None, "hops")] == [1, 6]
    graph.add_edge_set("again", hops)
    with pytest.raises(vg.InputError, match="edge_set="):
        graph.to_scipy("gap")


def test_the_dicts_of_networkx_come_back(small):
    graph = small.subgraph(0)
    network = graph.to_networkx(weight="distance")
    graph.set_node_values("far", nx.single_source_dijkstra_path_length(network, 7))
    assert graph.node_values("far") == pytest.approx(vg.distances_from(graph, 7))
    graph.set_node_values("degree", network.degree)
    assert np.array_equal(graph.node_values("degree"), np.bincount(graph.edges.ravel()))
    graph.set_edge_values("again", {(v, u): w for u, v, w in network.edges(data="weight")})
    assert np.array_equal(graph.edge_values("again"), graph.edge_values("distance"))
    assert graph.to_igraph(weight="affinity").es["weight"] == graph.edge_values("affinity").tolist()
