"""Files in each released format keep opening. Add new ones beside them; never remake these."""

from pathlib import Path

import numpy as np

import vidgraph as vg

STORED = Path(__file__).parent / "stored"


def test_graph_format_1():
    graph = vg.load_graph(STORED / "graph_v1.h5")
    assert (graph.n_nodes, graph.shape) == (12, (2, 24, 36))
    assert graph.edge_sets["far"].values("gap").tolist() == [2.5]
    assert (np.bincount(graph.paint(np.arange(12)).ravel()) == graph.node_values("area")).all()
    assert vg.segment(graph, n_segments=3).n_segments == 3


def test_labels_format_1():
    labels = vg.read_labels(STORED / "labels_v1.h5")
    assert (labels == vg.read_labels(STORED / "labels_v1.npz")).all()
    regions = vg.load_graph(STORED / "labels_v1.h5")
    assert np.bincount(labels.ravel()).tolist() == [0, *regions.node_values("volume")]


def test_labels_format_1_as_a_result(tmp_path):
    result, labels = (
        vg.load_result(STORED / "labels_v1.h5"),
        vg.read_labels(STORED / "labels_v1.h5"),
    )
    assert (result.volume() == labels).all()
    assert not result.can_cut
    assert result.n_pieces == result.n_segments
    stored = vg.load_graph(STORED / "labels_v1.h5")
    assert np.allclose(result.region_graph().node_values("lab"), stored.node_values("lab"))
    result.save(tmp_path / "again.h5")
    assert (vg.load_result(tmp_path / "again.h5").volume() == labels).all()


def test_result_format_2_with_its_graph():
    result = vg.load_result(STORED / "result_v2.h5")
    assert (result.graph.n_nodes, result.graph.shape) == (12, (2, 24, 36))
    assert (result.volume() == vg.read_labels(STORED / "result_v2.h5")).all()
    assert "modularity" in result.details
    assert result.cut(8).n_segments > result.n_segments


def test_result_format_2_of_a_long_video():
    result = vg.load_result(STORED / "long_v2.h5")
    assert (result.volume() == vg.read_labels(STORED / "long_v2.h5")).all()
    finer = result.cut(7)
    assert np.bincount(finer.volume().ravel()).tolist() == [0, *finer.segment_table()["volume"]]
    assert vg.load_graph(STORED / "long_v2.h5").n_nodes == 3
