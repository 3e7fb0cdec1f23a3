"""Files in each released format keep opening. Add new ones beside them; never remake these."""

import shutil
from pathlib import Path

import h5py
import numpy as np
import pytest

import vidgraph as vg
from vidgraph.results.kinds import KINDS, stored_class, stored_name
from vidgraph.results.outputs import find_video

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
    level = result.cut(8)
    if result.nested:
        assert level.n_segments == 8
    else:  # The method runs again, with its stored parameters.
        assert (
            level.labels.tolist()
            == vg.segment(result.graph, result.recut, n_segments=8).labels.tolist()
        )
        assert level.n_segments != result.n_segments


def test_result_format_2_of_a_long_video():
    result = vg.load_result(STORED / "long_v2.h5")
    assert (result.volume() == vg.read_labels(STORED / "long_v2.h5")).all()
    finer = result.cut(7)
    assert np.bincount(finer.volume().ravel()).tolist() == [0, *finer.segment_table()["volume"]]
    assert vg.load_graph(STORED / "long_v2.h5").n_nodes == 3


@pytest.fixture(params=["as released", "saved again"])
def stored(request, tmp_path):
    def load(name):
        result = vg.load_result(STORED / name)
        assert (result.volume() == vg.read_labels(STORED / name)).all()
        if request.param == "as released":
            return result
        result.save(tmp_path / name)
        assert b"vidgraph." not in (tmp_path / name).read_bytes()
        return vg.load_result(tmp_path / name)

    return load


def test_tracks_of_format_2(stored):
    tracks = stored("tracks_v2.h5")
    assert type(tracks) is vg.Tracks
    assert (tracks.n_segments, tracks.parents) == (17, {12: 10, 13: 10, 16: 8, 17: 8})


def test_found_objects_of_format_2(stored):
    found = stored("found_v2.h5")
    assert list(found.scores) == [1]
    assert len(found.box_table()["frame"]) == 8


def test_propagated_objects_of_format_2_keep_their_prompts(stored):
    assert stored("propagated_v2.h5").correct(points=[(0, 4, 40, 5)]).ids.tolist() == [3, 5]


def test_fits_of_format_2(stored):
    fits = stored("pgp_v2.h5").details["fits"]["intensity"]
    assert {stored_name(type(fit)) for fit in fits} == {"WeibullFit"}


@pytest.mark.parametrize("name", KINDS)
def test_each_stored_name_has_its_class(name):
    assert stored_class(stored_name(stored_class(name))) is stored_class(name)


def test_each_kind_of_result_has_a_stored_name():
    kinds = [vg.Segmentation]
    for name in vg.__all__:
        getattr(vg, name)
    for kind in kinds:
        kinds += [each for each in kind.__subclasses__() if each.__module__.startswith("vidgraph.")]
        assert stored_name(kind), kind


@pytest.fixture(params=["labels_v1.h5", "result_v2.h5", "long_v2.h5", "tracks_v2.h5", "new"])
def copy(request, tmp_path):
    if request.param == "new":
        vg.load_result(STORED / "long_v2.h5").save(tmp_path / "r.h5")
    else:
        shutil.copy(STORED / request.param, tmp_path / "r.h5")
    return tmp_path / "r.h5"


def test_edited_labels_are_read_as_labels_and_refused_as_a_result(copy):
    with h5py.File(copy, "r+") as file:
        file["labels"][0] = 2
    assert (vg.read_labels(copy)[0] == 2).all()
    for load in (vg.load_result, vg.load_graph):
        with pytest.raises(vg.InputError, match=r"r\.h5: its labels were changed"):
            load(copy)


def test_labels_that_were_only_stored_anew_still_load(copy):
    with h5py.File(copy, "r+") as file:
        labels = file.pop("labels")[()]
        file["labels"], file["notes"] = labels, [1, 2]
    assert (vg.load_result(copy).volume() == labels).all()
    assert vg.load_graph(copy).n_nodes == len(np.unique(labels[labels > 0]))


@pytest.mark.parametrize("part", ["result/merges", "result/recut", "labels", "region_graph"])
def test_a_lost_part_is_noticed(part, tmp_path):
    name = "result_v2.h5" if "recut" in part else "long_v2.h5"
    vg.load_result(STORED / name).save(tmp_path / "r.h5")
    with h5py.File(tmp_path / "r.h5", "r+") as file:
        del file[part]
    with pytest.raises(vg.InputError, match=f"has lost {part}"):
        vg.load_result(tmp_path / "r.h5")


def test_any_attribute_name_is_saved(tmp_path):
    graph, names = vg.VideoGraph.from_edges([(0, 1)]), ["a", "a/b", "a%2Fb", "/c", "."]
    for value, name in enumerate(names):
        graph.set_node_values(name, [value, value])
    vg.Segmentation(graph, [1, 1]).save(tmp_path / "r.h5")
    table = vg.load_result(tmp_path / "r.h5").segment_table()
    assert [table[name][0] for name in names] == [0, 1, 2, 3, 4]
    with h5py.File(tmp_path / "r.h5") as file:
        assert (file["segments/a%2Fb"][0], file["segments/a%252Fb"][0]) == (1, 2)


def disc(color):
    """Return the clip of disc_v2.h5, whose disc is red."""
    y, x = np.mgrid[:32, :48]
    frames = np.random.default_rng(0).integers(90, 110, (1, 32, 48, 3), np.uint8).repeat(4, 0)
    for t, frame in enumerate(frames):
        frame[(y - 16) ** 2 + (x - 14 - 3 * t) ** 2 < 60] = color
    return frames


@pytest.mark.parametrize(("released", "other"), [(True, (40, 40, 220)), (False, (221, 40, 40))])
def test_a_result_knows_its_video_from_another_of_that_name(tmp_path, released, other):
    np.save(tmp_path / "disc.npy", disc((220, 40, 40)))
    if released:
        shutil.copy(STORED / "disc_v2.h5", tmp_path / "r.h5")
    else:
        vg.write_result(vg.segment(tmp_path / "disc.npy", n_segments=2), tmp_path / "r.h5")
    for color, is_found in [(other, False), ((220, 40, 40), True)]:
        np.save(tmp_path / "disc.npy", disc(color))
        assert (find_video(vg.load_result(tmp_path / "r.h5")) is not None) == is_found


@pytest.mark.parametrize("method", ["multicut", "spectral", "msp-mrf"])
def test_stored_methods_of_format_2_still_cut(stored, method):
    result = stored(f"{method}_v2.h5")
    level = result.cut(8)
    if result.nested:
        assert level.n_segments == 8
    else:  # The method runs again, with its stored parameters.
        assert (
            level.labels.tolist()
            == vg.segment(result.graph, result.recut, n_segments=8).labels.tolist()
        )
        assert level.n_segments != result.n_segments
