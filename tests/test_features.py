import networkx as nx
import numpy as np
import pytest
from skimage import data as photos

import vidgraph as vg
from vidgraph.cues import contours
from vidgraph.cues.flow import follow_flow
from vidgraph.video.pixels import to_grey


@pytest.mark.parametrize("size", [(1, 1), (1, 70), (17, 3), (33, 47)])
@pytest.mark.parametrize("method", contours.METHODS)
def test_contours_of_any_size(size, method):
    found = vg.detect_boundaries(photos.astronaut()[: size[0], : size[1]], method)
    assert found.shape == size
    assert 0 <= found.min() <= found.max() <= 1


def test_contours_lie_on_outlines(frames, truth):
    found, outline = vg.detect_boundaries(frames[0]), truth[0, 1:] != truth[0, :-1]
    assert found[1:][outline].mean() > 0.7 > 0.3 > np.median(found)


def test_tiles_leave_no_seam(monkeypatch):
    image = photos.astronaut()[:500, :470]
    whole = vg.detect_boundaries(image)
    monkeypatch.setattr(contours, "_TILE", 192)
    assert np.abs(vg.detect_boundaries(image) - whole).max() < 0.1


@pytest.mark.parametrize("count", [50, 333, 2000])
def test_superpixels_come_at_the_count_asked(count):
    assert vg.build_graph(vg.sample_clip(1), count).n_nodes == count


def test_motion_boundaries_and_occlusion():
    forward = np.zeros((10, 20, 2), np.float32)
    forward[:, :10, 0] = 3
    strength = vg.motion_boundaries(forward)
    assert np.flatnonzero(strength[5]).tolist() == [9, 10]
    backward = -np.roll(forward, 3, axis=1)
    assert np.flatnonzero(~follow_flow(forward, backward)[1][:20]).tolist() == [10, 11, 12]


def test_trajectories_follow_a_pan_and_end_at_a_cut():
    video = [photos.astronaut()[100:196, 150 + 2 * t : 278 + 2 * t] for t in range(6)]
    graph = vg.build_graph(
        np.array([*video, photos.coffee()[:96, :128], photos.coffee()[:96, :128]]), 60
    )
    points = vg.trajectories(graph)
    along = (np.diff(points["track"]) == 0) & (points["frame"][1:] < 6)
    assert np.median(np.diff(points["x"])[along]) == pytest.approx(-2, abs=0.1)
    assert not set(points["track"][points["frame"] == 5]) & set(
        points["track"][points["frame"] == 6]
    )

    tracks = [set() for _ in range(graph.n_nodes)]
    for track, t, y, x in points.tolist():
        tracks[graph.pixels.node_map[t, round(y), round(x)]].add(track)
    edges = vg.trajectory_edges(graph)
    assert set(np.diff(graph.frame[edges.pairs()]).ravel()) == {1, 2, 4}
    expected = [len(tracks[u] & tracks[v]) / len(tracks[u] | tracks[v]) for u, v in edges.pairs()]
    np.testing.assert_allclose(edges.values("jaccard"), expected)


@pytest.mark.parametrize(
    "options", [{}, {"intensity": False}, {"pyramid": True, "motion": True, "decay": 0}]
)
def test_geodesic_histograms_equal_a_networkx_oracle(graph, frames, options):
    t, top = 3, 2.5
    network, ids = graph.subgraph(t).to_networkx(), graph.subgraph(t).pixels.node_map[0]
    height, grey = len(ids), to_grey(frames[t])
    cells = [np.s_[:, :]] + [
        np.s_[y : y + 40, x : x + 60] for y in (0, 40) for x in (0, 60)
    ] * options.get("pyramid", 0)
    centres = [np.argwhere(ids == i).mean(0) for i in network]
    masses = np.array([[(ids[cell] == i).sum() / ids.size for cell in cells] for i in network])
    greys = [int(grey[ids == i].mean() * 13 / 256) * options.get("intensity", 1) for i in network]
    expected = np.zeros((len(network), len(cells), 13 if options.get("intensity", 1) else 1, 9))

    def length(u, v, edge):
        return 2 * (edge["boundary"] + edge["motion_boundary"] * options.get("motion", 0))

    for i, reached in nx.all_pairs_dijkstra_path_length(network, weight=length):
        for j, far in reached.items():
            if far < top:
                nearness = np.exp(
                    -options.get("decay", 5) * np.linalg.norm(centres[i] - centres[j]) / height
                )
                expected[i, :, greys[j], int(9 * far / top)] += masses[j] * nearness
    found = vg.geodesic_histograms(graph, top=top, **options)
    np.testing.assert_allclose(
        found[graph.nodes_in(t)], expected.reshape(len(network), -1), atol=1e-5
    )

    pair = graph.nodes_in(t)[None, [0, 50]]
    per_cell = np.abs((expected[0] - expected[50]).cumsum(-1)).sum((1, 2))
    emd = vg.geodesic_histogram_distance(graph, "emd", pair, top=top, **options)
    assert emd == pytest.approx(per_cell[0] + per_cell[1:].sum() / 4, rel=1e-4)


def test_cached_features_follow_a_replaced_attribute(own_graph):
    before = vg.geodesic_histograms(own_graph)
    assert vg.geodesic_histograms(own_graph) is before
    own_graph.set_edge_values(
        "boundary", own_graph.edge_values("length", "spatial"), kind="spatial"
    )
    assert not np.allclose(vg.geodesic_histograms(own_graph), before)


def test_every_affinity_is_higher_within_objects(graph, truth):
    region = graph.pool(truth).round()
    for edges in (*vg.galasso_affinities(graph).values(), vg.mrf_potentials(graph)):
        for name, attribute in edges.attributes.items():
            u, v = edges.pairs(attribute.kind).T
            within, values = region[u] == region[v], attribute.values
            assert 0 <= values.min() <= values.max() <= 1, name
            assert values[within].mean() > values[~within].mean(), name


def test_mrf_pairs_grow_in_step_with_nodes(frames):
    small, large = (vg.build_graph(frames[:1], n) for n in (100, 800))
    assert len(vg.mrf_potentials(small, ["boundary"])) == 100 * 99 // 2
    assert len(vg.mrf_potentials(large, ["boundary"])) < 35 * 800
