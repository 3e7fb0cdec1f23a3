import os
import pickle
import subprocess
import sys
from dataclasses import dataclass

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from helpers import same_partition
from scipy import ndimage
from skimage import data as photos

import vidgraph as vg
from vidgraph.algorithms.kmeans import kmeans
from vidgraph.methods.pgp import method as pgp
from vidgraph.methods.spectral import method as spectral
from vidgraph.segmenters import registry

METHODS = vg.list_methods()
each_method = pytest.mark.parametrize("method", METHODS)


@pytest.fixture
def small_graph():
    return vg.build_graph(vg.sample_clip(3, (40, 56)), 40)


@each_method
def test_conformance(method):
    vg.check_segmenter(method)
    vg.check_segmenter(method, n_segments=3)


@pytest.mark.parametrize(("method", "steps"), [("pgp", pgp.STEPS), ("spectral", spectral.STEPS)])
def test_conformance_with_the_geodesic_histogram(method, steps):
    vg.check_segmenter(method, hand_made=False, geodesic=True)
    vg.check_segmenter(method, hand_made=False, geodesic=True, as_published=steps)


def test_conformance_catches_broken_methods():
    class Fickle:
        def segment(self, graph):
            return vg.Segmentation(graph, np.random.default_rng().integers(3, size=graph.n_nodes))

    class Meddler:
        def segment(self, graph):
            graph.set_edge_values("distance", np.zeros(graph.n_edges))
            return vg.Segmentation(graph, graph.frame)

    class AgainstItsTree:
        def segment(self, graph):
            labels = np.arange(graph.n_nodes) % 3
            return vg.Segmentation(graph, labels, tree=vg.segment(graph).tree)

    @dataclass
    class Levels:
        level: object

        def segment(self, graph):
            return vg.Segmentation(graph, graph.frame, recut=lambda k: self.level(graph, k))

    def backwards(graph, k):
        return vg.segment(graph, n_segments=7 - k)

    def elsewhere(graph, k):
        return vg.segment(graph.subgraph(), n_segments=k)

    for method, message in (
        (Fickle(), "second run"),
        (Meddler(), "left as it was"),
        (AgainstItsTree(), "a level of the tree"),
        (Levels(lambda graph, k: Fickle().segment(graph)), "second cut"),
        (Levels(backwards), "no finer"),
        (Levels(elsewhere), "graph that was given"),
    ):
        with pytest.raises(AssertionError, match=message):
            vg.check_segmenter(method)


@each_method
def test_methods_find_the_objects_at_about_the_count(method, frames, truth):
    result = vg.segment(frames, method, n_segments=40)
    assert 32 <= result.n_segments <= 48
    assert 14 <= result.cut(20).n_segments <= 26
    assert vg.evaluate(result, truth)["acc"] > 80
    # Position alone nearly passes that bar, but its borders do not follow the objects.
    graph = result.graph
    place = np.column_stack([graph.node_values("y"), graph.node_values("x")])
    blind = vg.Segmentation(graph, kmeans(place, 40)[0])
    assert vg.evaluate(result, truth)["br"] > vg.evaluate(blind, truth)["br"] + 5


@each_method
def test_methods_split_two_cliques(method):
    edges = np.array(nx.barbell_graph(5, 0).edges)
    bridge = (edges == [4, 5]).all(1)
    for given in (
        {"distance": np.where(bridge, 0.9, 0.1)},
        {"affinity": np.where(bridge, 0.1, 0.9)},
    ):
        result = vg.segment(vg.VideoGraph.from_edges(edges, **given), method, n_segments=2)
        assert result.labels.tolist() == [1] * 5 + [2] * 5


@each_method
def test_an_attribute_made_from_the_truth_helps(method, own_graph):
    # These regions are invisible in the frames, so only the attribute can reveal them.
    graph = own_graph
    region = 1 + (graph.node_values("x") + graph.node_values("y")) // 50
    graph.set_edge_values("oracle", graph.node_distance(region) > 0)
    truth = graph.paint(region.astype(int))
    plain, helped = (
        vg.evaluate(vg.segment(graph, method, n_segments=15, attributes=extra), truth)["acc"]
        for extra in ({}, {"oracle": 5})
    )
    assert helped > plain + 3
    with pytest.raises(vg.InputError, match="'orcale'.*oracle"):
        vg.segment(graph, method, attributes={"orcale": 1})


@each_method
def test_attributes_act_alike_in_any_unit_and_not_at_all_with_no_weight(method, small_graph):
    graph = small_graph
    values = graph.node_distance("y")[graph.base.mask("spatial")]

    def labels(weight):
        return vg.segment(graph, method, n_segments=8, attributes={"mine": weight}).labels

    for role, given in (
        ("distance", values),
        ("affinity", 9 / (1 + values)),
        ("signed", 4 - values),
    ):
        found = []
        for unit in (2**-12, 2**12):
            graph.set_edge_values("mine", unit * given, role=role, kind="spatial")
            found.append(labels(3))
        np.testing.assert_array_equal(*found)
        assert not same_partition(found[0], labels(0))
    np.testing.assert_array_equal(labels(0), vg.segment(graph, method, n_segments=8).labels)
    with pytest.raises(vg.InputError, match=r"node attribute.*node_distance\('lab'\)"):
        vg.segment(graph, method, attributes={"lab": 1})


@pytest.mark.parametrize("data", ["leiden", "result", "volume"])
def test_the_mrf_keeps_its_levels_with_any_data_term(small_graph, data, tmp_path):
    other = vg.segment(small_graph, n_segments=12)
    data = {"result": other, "volume": other.volume()}.get(data, data)
    result = vg.MSPMRF(data=data, cues="color", threshold=0.8).segment(small_graph)
    result.save(tmp_path / "r.h5")
    for copy in (pickle.loads(pickle.dumps(result)), vg.load_result(tmp_path / "r.h5")):
        np.testing.assert_array_equal(copy.cut(4).labels, result.cut(4).labels)


def test_without_a_score_the_default_count_is_the_root_of_the_node_count(small_graph, graph):
    assert [vg.segment(g, distance="color").n_segments for g in (small_graph, graph)] == [10, 30]


def test_labels_do_not_depend_on_order_process_or_threads(own_graph, clip_file, tmp_path):
    first = [vg.segment(own_graph, method).labels for method in METHODS]
    again = [vg.segment(own_graph, method).labels for method in reversed(METHODS)]
    np.testing.assert_array_equal(first, again[::-1])
    script = (
        "import sys, numpy as np, vidgraph as vg; g = vg.build_graph(sys.argv[1], 120); "
        "np.save(sys.argv[2], [vg.segment(g, m).labels for m in vg.list_methods()])"
    )
    names = ("VIDGRAPH_THREADS", "OPENBLAS_NUM_THREADS", "OPENCV_FOR_THREADS_NUM")
    for threads in ("1", "3"):
        environment = os.environ | dict.fromkeys(names, threads)
        subprocess.run(
            [sys.executable, "-c", script, clip_file, tmp_path / "l.npy"],
            env=environment,
            check=True,
        )
        np.testing.assert_array_equal(np.load(tmp_path / "l.npy"), first)


@pytest.mark.parametrize("bars", [0, 30])
@pytest.mark.parametrize("flow", ["dis", "none"])
def test_no_segment_spans_a_scene_cut(frames, bars, flow):
    video = np.concatenate([frames[:3], [photos.coffee()[100:180, 100:220]] * 3])
    volume = vg.segment(
        np.pad(video, [(0, 0), (bars, bars), (0, 0), (0, 0)]), n_segments=1, flow=flow
    ).volume()
    assert [np.unique(frame).tolist() for frame in volume] == [[1]] * 3 + [[2]] * 3


@pytest.mark.parametrize(("gain", "offset"), [(1.3, 0), (0.6, 0), (1, 8), (1, 40)])
def test_a_flicker_is_not_a_scene_cut(frames, truth, gain, offset):
    cells = np.where(truth > 1, 120, 60)[..., None]
    for video in (frames[:3] * 1.0, cells[:3] * 1.0):
        video[1] = gain * video[1] + offset
        assert vg.segment(np.uint8(video.clip(0, 255)), n_segments=1).n_segments == 1


def test_cuts_from_and_to_black(frames):
    assert not vg.build_graph([0 * frames[0], frames[0], 0 * frames[0]]).pixels.linked.any()


def test_noise_is_not_a_scene_cut():
    noise = np.random.default_rng(0).integers(0, 256, (4, 32, 48, 3), np.uint8)
    assert vg.segment(noise, n_segments=1).n_segments == 1


def test_identical_frames_keep_their_segments(frames):
    volume = vg.segment(frames[[0] * 5], n_segments=20).volume()
    assert (volume == volume[0]).mean() > 0.99


@pytest.mark.parametrize("superpixels", ["ers", "contours"])
def test_pgp_segments_are_one_blob_in_each_frame(frames, superpixels):
    def most_blobs(result):
        square = np.ones((3, 3))
        return max(ndimage.label(f == i, square)[1] for f in result.frames() for i in np.unique(f))

    graph = vg.build_graph(frames, 100, superpixels=superpixels)
    result = vg.segment(graph, "pgp", geodesic=True)
    assert most_blobs(result) == 1 < most_blobs(vg.segment(graph, "pgp", split=False))
    assert set(result.details["fits"]) == {"intensity", "hue", "ab", "orientation", "geodesic"}


@pytest.mark.parametrize(
    ("method", "cues"),
    [("pgp", ["ab", "motion"]), ("spectral", ["stt", "aba"]), ("msp-mrf", ["boundary"])],
)
def test_cues_can_be_switched_off(graph, method, cues):
    assert not same_partition(
        vg.segment(graph, method).labels, vg.segment(graph, method, cues=cues).labels
    )
    with pytest.raises(vg.InputError, match="unknown cue"):
        vg.segment(graph, method, cues=["smell"])


def test_spectral_keeps_components_apart_and_survives_underflow():
    pairs = [(0, 1), (2, 3), (4, 5), (6, 7)]
    result = vg.segment(
        vg.VideoGraph.from_edges(pairs, affinity=[1, 1, 1, 1e-320]), "spectral", n_segments=2
    )
    assert result.labels.tolist() == [1, 1, 2, 2, 3, 3, 4, 4]
    assert result.details["n_components"] == 4


def test_mrf_threshold_data_term_and_hybrid(graph, truth):
    alone = vg.segment(graph, "msp-mrf", data=truth, threshold=2)
    assert alone.details["n_edges"] == 0
    assert (vg.best_grouping(alone.volume(), truth) == truth).mean() > 0.98
    counts = [
        vg.segment(graph, "msp-mrf", n_labels=80, threshold=t).n_segments for t in (2, 0.7, 0.4)
    ]
    assert counts[0] > counts[1] > counts[2]
    hybrid = vg.segment(graph, "msp-mrf", hybrid=True, n_labels=30)
    fine = hybrid.cut(60)
    assert (fine.graph, fine.details["n_edges"]) == (graph, 0)
    assert fine.n_segments == pytest.approx(60, rel=0.05)
    assert fine.cut(15).details["n_edges"] > 0
    with pytest.raises(vg.InputError, match="drop n_segments or threshold"):
        vg.segment(graph, "msp-mrf", data=truth, threshold=2, n_segments=3)
    assert alone.cut(3).details["threshold"] != 2


def test_gbh_levels(frames):
    result = vg.segment(frames, "gbh", use_flow=False)
    counts = result.details["level_counts"]
    assert [result.cut(height=level).n_segments for level in range(len(counts))] == counts
    assert counts[-1] == 1
    assert result.cut(height=0).segment_table()["volume"].min() >= 100


def test_tables_and_region_graph(graph, frames):
    result = vg.segment(graph, n_segments=15)
    volume = result.volume()
    table, positions = pd.DataFrame(result.segment_table()), pd.DataFrame(result.position_table())
    for row in table.itertuples():
        times = np.nonzero(volume == row.segment)[0]
        assert (row.first_frame, row.last_frame, row.volume) == (
            times.min(),
            times.max(),
            len(times),
        )
        assert row.channels_1 == pytest.approx(frames[volume == row.segment, 1].mean())
    for row in positions.itertuples():
        assert (row.y, row.x) == pytest.approx(
            np.argwhere(volume[row.frame] == row.segment).mean(0)
        )
    touching = {
        tuple(sorted(pair)) for pair in result.labels[graph.edges].tolist() if pair[0] != pair[1]
    }
    assert set(map(tuple, (result.region_graph().edges + 1).tolist())) == touching
    assert vg.segment(result.region_graph(), n_segments=3).n_segments == 3


def test_partitions_become_results(graph):
    clustering = graph.to_igraph().community_multilevel("affinity")
    forms = (clustering, map(set, clustering), dict(enumerate(clustering.membership)))
    for form in forms:
        result = vg.Segmentation.from_partition(graph, form)
        assert same_partition(result.labels, clustering.membership)
    with pytest.raises(vg.InputError, match="one level"):
        result.cut(3)
    with pytest.raises(vg.InputError, match="each node"):
        vg.Segmentation.from_partition(graph, [{0, 1}])


@dataclass(frozen=True)
class ByFrame:
    every: int = 1

    def segment(self, graph):
        return vg.Segmentation(graph, graph.frame // self.every)


def test_registration_and_entry_points(graph, tmp_path, monkeypatch):
    monkeypatch.setattr(registry, "_registered", {})
    vg.register("by-frame")(ByFrame)
    package = tmp_path / "plug-1.dist-info"
    package.mkdir()
    (package / "METADATA").write_text("Name: plug\nVersion: 1\n")
    (package / "entry_points.txt").write_text(
        f"[vidgraph.segmenters]\nplugged = {__name__}:ByFrame\n"
    )
    monkeypatch.syspath_prepend(tmp_path)
    for method in ("by-frame", "plugged", ByFrame()):
        assert vg.segment(graph, method, every=4).n_segments == 2


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"method": "nope"}, "'nope'.*agglomerative"),
        ({"n_segments": 0}, "n_segments.*got 0"),
        ({"n_segmets": 3}, "'n_segmets'.*n_segments"),
        ({"n_superpixels": 50}, "built already"),
        ({"method": "pgp", "geodesic": "no"}, "True or False"),
    ],
)
def test_bad_parameters(graph, arguments, message):
    with pytest.raises(vg.InputError, match=message):
        vg.segment(graph, **arguments)


def test_compare_honours_or_refuses_each_parameter(graph):
    rows = vg.compare(graph, ["agglomerative", ("agglomerative", {"n_segments": 5})], 9).rows
    assert [row["segments"] for row in rows] == [9, 5]
    rows = vg.compare(graph, [vg.Agglomerative(), vg.Agglomerative(n_segments=5)], 9).rows
    assert [row["segments"] for row in rows] == [9, 5]
    with pytest.raises(vg.InputError, match="share one graph"):
        vg.compare(graph, [("agglomerative", {"contours": "gradient"})])
