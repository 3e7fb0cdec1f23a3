import h5py
import networkx as nx
import numpy as np
import pandas as pd
import pytest
from skimage import color, measure

import vidgraph as vg


def node_volume(graph):
    return graph.paint(np.arange(graph.n_nodes), fill=-1)


def assert_same(a, b):
    assert a.node_attributes.keys() == b.node_attributes.keys()
    for name, values in a.node_attributes.items():
        np.testing.assert_array_equal(values, b.node_values(name), strict=True)
    first, second = (
        pd.DataFrame(g.edge_table()).sort_values(["source", "target"], ignore_index=True)
        for g in (a, b)
    )
    pd.testing.assert_frame_equal(first, second[first.columns], check_exact=True)
    for name, attribute in a.edge_attributes.items():
        other = b.edge_attributes[name]
        assert (attribute.role, attribute.kind, attribute.values.dtype) == (
            other.role,
            other.kind,
            other.values.dtype,
        )


def test_node_attributes_equal_scikit_image(graph, frames):
    ids = node_volume(graph)[2]
    assert measure.label(ids + 1, connectivity=1).max() == len(graph.nodes_in(2)) == 120
    for region in measure.regionprops(ids + 1, frames[2]):
        values = {name: column[region.label - 1] for name, column in graph.node_attributes.items()}
        assert values["area"] == region.area
        assert (values["y"], values["x"]) == pytest.approx(region.centroid)
        assert values["channels"] == pytest.approx(region.intensity_mean)
        assert values["lab"] == pytest.approx(
            color.rgb2lab(frames[2][ids == region.label - 1]).mean(0), abs=1
        )


def test_spatial_edges_equal_a_pixel_walk(graph):
    ids, contours, steps = node_volume(graph), graph.pixels.contours, {}
    for t, y, x in np.ndindex(ids.shape):
        for q in ((t, y + 1, x), (t, y, x + 1)):
            if q[1] < ids.shape[1] and q[2] < ids.shape[2] and ids[q] != ids[t, y, x]:
                steps.setdefault(tuple(sorted((ids[q], ids[t, y, x]))), []).append(
                    (contours[q] + contours[t, y, x]) / 2
                )
    walked = [steps.pop(tuple(pair)) for pair in graph.edges_of("spatial")]
    assert not steps
    np.testing.assert_array_equal(graph.edge_values("length", "spatial"), list(map(len, walked)))
    for found in (graph.edge_values("boundary", "spatial"), graph.pool(contours, "boundaries")):
        np.testing.assert_allclose(found, list(map(np.mean, walked)), rtol=1e-4)


def test_own_masks_flow_and_background():
    cells = np.zeros((2, 20, 30), int)
    cells[0, 2:6, 2:6], cells[1, 2:6, 12:16] = 900, 900
    cells[:, 12:15, 2:5] = cells[:, 12:15, 20:23] = 5
    flow = np.zeros((1, 20, 30, 2))
    flow[0, :10, :, 0] = 10
    video = np.uint16(cells)
    graph = vg.build_graph(video, superpixels=cells, background=0, flow=flow, contours=cells / 900)
    assert graph.node_values("original_id").tolist() == [900, 5, 5] * 2
    assert graph.node_values("channels").ravel().tolist() == [900, 5, 5] * 2
    assert graph.edges.tolist() == [[0, 3], [1, 4], [2, 5]]
    assert graph.edge_values("overlap").tolist() == [16, 9, 9]
    assert (graph.node_at(1, 3, 13), graph.node_at(0, 0, 0)) == (3, -1)
    assert ((vg.segment(graph).volume() == 0) == (cells == 0)).all()


def test_numbering_of_superpixels_does_not_matter(graph, frames):
    ids = node_volume(graph)
    shuffled = np.random.default_rng(0).permutation(graph.n_nodes)[ids] * 7
    a, b = (vg.build_graph(frames, superpixels=each) for each in (ids, shuffled))
    b.set_node_values("original_id", a.node_values("original_id"))
    assert_same(a, b)
    assert (vg.segment(a).labels == vg.segment(b).labels).all()


@pytest.mark.parametrize(
    "options",
    [{"superpixels": "slic"}, {"contours": "gradient"}, {"flow": "dis-fine"}, {"flow": "none"}],
)
def test_other_cues_find_the_objects(frames, truth, options):
    assert vg.evaluate(vg.segment(frames, n_segments=40, **options), truth)["acc"] > 90


def test_results_are_at_the_videos_size_and_follow_its_edges():
    size = (400, 600)
    video, truth = np.asarray(vg.sample_clip(3, size)), vg.sample_truth(3, size)
    graph = vg.build_graph(video, working_pixels=100 * 150)
    ids = node_volume(graph)
    assert graph.pixels.working_size == (100, 150)
    assert (np.bincount(ids.ravel()) == graph.node_values("area")).all()
    assert np.abs(graph.pool(np.indices(ids.shape)[2]) - graph.node_values("x")).mean() < 1.5
    blocky = graph.pixels.node_map.repeat(4, 1).repeat(4, 2)
    errors = [(vg.best_grouping(volume, truth) != truth).sum() for volume in (ids, blocky)]
    assert errors[0] < 0.8 * errors[1]
    cat = (graph.pool(truth == 3) == 1) & (graph.frame == 0)
    assert np.median(graph.node_values("flow")[cat, 0]) == pytest.approx(-8, abs=1)
    assert (node_volume(graph.subgraph(1)) == ids[1] - ids[1].min()).all()


def test_attributes_are_guarded(own_graph):
    graph = own_graph
    with pytest.raises(ValueError, match="read-only"):
        graph.node_values("area")[0] = 1
    with pytest.raises(vg.InputError, match="spatial edges only"):
        graph.edge_values("boundary")
    with pytest.raises(vg.InputError, match="'bondary'.*boundary"):
        graph.edge_values("bondary")
    with pytest.raises(vg.InputError, match="'mine'.*one row for each"):
        graph.set_edge_values("mine", [1, 2])
    for bad in (np.nan, -1):
        with pytest.raises(vg.InputError, match="'mine'.*on edge 0"):
            graph.set_edge_values("mine", np.full(graph.n_edges, bad))
    with pytest.raises(vg.InputError, match="more than once"):
        vg.VideoGraph.from_edges([(0, 1), (1, 0)])
    mine = np.zeros(graph.n_nodes)
    graph.set_node_values("mine", mine)
    mine[0] = 1
    assert not graph.node_distance("mine").any()


def test_subgraph(graph):
    part = graph.subgraph(range(2, 5), "temporal")
    parent = part.node_values("parent_node")
    u, v = graph.frame[graph.edges_of("temporal")].T
    assert (parent[part.edges] == graph.edges_of("temporal")[(u >= 2) & (v < 5)]).all()
    assert (parent[node_volume(part)] == node_volume(graph)[2:5]).all()
    assert set(part.node_values("source_frame")) == {2, 3, 4}


@pytest.mark.parametrize("directed", [False, True])
def test_round_trips(graph, directed, tmp_path):
    graph = graph.subgraph(range(2))
    graph.set_node_values('<"flag"> & ü', graph.node_values("area") > 50)
    graph.set_node_values("big", np.arange(graph.n_nodes) + 2**60)
    graph.set_edge_values("zero", np.zeros(graph.n_edges))
    graph.set_edge_values("pair", graph.edges_of("temporal") > 9, role="other", kind="temporal")
    graph.to_graphml(tmp_path / "g.graphml", directed)
    read = nx.read_graphml(tmp_path / "g.graphml")
    assert {"x", "y"} <= read.nodes["0"].keys()
    assert_same(graph, vg.VideoGraph.from_networkx(read))
    assert_same(graph, vg.VideoGraph.from_networkx(graph.to_networkx(directed)))
    assert_same(graph, vg.VideoGraph.from_igraph(graph.to_igraph(directed)))
    assert graph.to_scipy("zero").nnz == 2 * graph.n_edges
    if directed:
        assert all(
            graph.frame[u] <= graph.frame[v] for u, v in graph.to_igraph(True).get_edgelist()
        )


def test_networkx_nodes_keep_their_numbers():
    network = nx.Graph([(2, 0, {"weight": 3}), (0, 1, {"weight": 1})])
    graph = vg.VideoGraph.from_networkx(network, {"weight": "distance"})
    assert vg.distances_from(graph, 2, weight="weight").tolist() == [3, 4, 0]


def test_save_and_load(frames, tmp_path):
    graph = vg.build_graph(frames, 60, working_pixels=3000)
    graph.add_edge_set("long/range", vg.trajectory_edges(graph))
    graph.set_node_values("a/b ü", np.arange(graph.n_nodes))
    graph.save(tmp_path / "g.h5")
    loaded = vg.load_graph(tmp_path / "g.h5")
    assert_same(graph, loaded)
    assert (
        loaded.edge_sets["long/range"].values("dice")
        == graph.edge_sets["long/range"].values("dice")
    ).all()
    for method in vg.list_methods():
        assert (vg.segment(loaded, method).volume() == vg.segment(graph, method).volume()).all()


def test_bad_graph_files(graph, tmp_path):
    path = tmp_path / "g.h5"
    graph.save(path)
    whole = path.read_bytes()
    middle = len(whole) // 2
    for content in (whole[:middle], b"text", whole[:middle] + b"?" * 9000 + whole[middle + 9000 :]):
        path.write_bytes(content)
        with pytest.raises(vg.InputError, match="g.h5: cannot be read"):
            vg.load_graph(path)
    path.write_bytes(whole)
    for key, value, message in (
        ("format_version", 99, "newer"),
        ("format", "other", "not a vidgraph"),
    ):
        with h5py.File(path, "r+") as file:
            file.attrs[key] = value
        with pytest.raises(vg.InputError, match=message):
            vg.load_graph(path)


def test_limits_refuse_before_taking_memory():
    endless = np.broadcast_to(np.uint8(0), (10**6, 240, 320, 3))
    with pytest.raises(vg.LimitError, match="segment_long"):
        vg.build_graph(endless)
    with pytest.raises(vg.LimitError, match="iterate"):
        np.asarray(vg.read_video(endless))
    with pytest.raises(vg.LimitError, match="scale"):
        vg.read_video(np.broadcast_to(np.uint8(0), (1, 20000, 20000, 3)))


def test_a_replaced_attribute_keeps_its_role_and_clears_the_cache(own_graph):
    own_graph.set_edge_values(
        "overlap", own_graph.edge_values("overlap", "temporal"), kind="temporal"
    )
    assert own_graph.edge_attributes["overlap"].role == "affinity"
    before = vg.geodesic_histograms(own_graph)
    own_graph.base.set("boundary", 0 * own_graph.edge_values("boundary", "spatial"), kind="spatial")
    assert not np.array_equal(vg.geodesic_histograms(own_graph), before)


def test_a_standard_attribute_of_another_shape_is_named(own_graph):
    own_graph.set_node_values("flow", np.zeros((own_graph.n_nodes, 5)))
    with pytest.raises(vg.InputError, match="'flow' needs finite rows"):
        vg.segment(own_graph)


def test_pooling_many_channels_at_a_working_size(frames):
    graph = vg.build_graph(frames[:2], 30, working_pixels=1500)
    means = graph.pool(np.broadcast_to(np.arange(9.0), (*graph.shape, 9)), "boundaries")
    np.testing.assert_allclose(means, np.broadcast_to(np.arange(9), means.shape), atol=1e-5)


@pytest.mark.parametrize("bad", [np.nan, np.inf])
def test_values_that_kernels_read_must_be_finite(own_graph, bad):
    lab = own_graph.node_values("lab").copy()
    lab[3] = bad
    with pytest.raises(vg.InputError, match="'lab' must be finite.* node 3"):
        own_graph.set_node_values("lab", lab)
    own_graph.set_node_values("mine", lab)
    for name, role in (("length", "other"), ("vote", "signed")):
        with pytest.raises(vg.InputError, match="must be finite"):
            own_graph.set_edge_values(name, np.full(own_graph.n_edges, bad), role=role)


def test_signed_attributes_are_kept_but_are_no_lengths(tmp_path):
    graph = vg.VideoGraph.from_edges([(0, 1), (1, 2)])
    graph.set_edge_values("vote", [2.0, -1.0], role="signed")
    graph.save(tmp_path / "g.h5")
    for copy in (vg.load_graph(tmp_path / "g.h5"), vg.VideoGraph.from_igraph(graph.to_igraph())):
        assert copy.edge_attributes["vote"].role == "signed"
        assert copy.edge_values("vote").tolist() == [2.0, -1.0]
    with pytest.raises(vg.InputError, match="not negative"):
        vg.distances_from(graph, 0, weight="vote")
