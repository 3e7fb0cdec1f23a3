import pickle

import h5py
import numpy as np
import pytest
from helpers import write_movie
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy import ndimage

import vidgraph as vg
from vidgraph.graph import runs
from vidgraph.graph.footage import footage_of
from vidgraph.results import overlay, stored_leaves
from vidgraph.results.leaves import DrawnLeaves, JoinedLeaves

label_frames = arrays(
    np.int32, st.tuples(st.integers(1, 7), st.integers(1, 9)), elements=st.integers(0, 3)
)


def assert_same(a, b):
    """Compare nested data, arrays included."""
    if hasattr(a, "__dataclass_fields__"):
        assert type(a) is type(b)
        a, b = ({k: getattr(x, k) for k in x.__dataclass_fields__} for x in (a, b))
    if isinstance(a, dict):
        assert list(a) == list(b)
        a, b = list(a.values()), list(b.values())
    if isinstance(a, list | tuple):
        assert type(a) is type(b)
        for pair in zip(a, b, strict=True):
            assert_same(*pair)
    else:
        np.testing.assert_array_equal(a, b)


def assert_tables_match_pixels(result):
    volume, segments, rows = result.volume(), result.segment_table(), result.position_table()
    assert segments["segment"].tolist() == np.unique(volume[volume > 0]).tolist()
    for i, segment in enumerate(segments["segment"]):
        t = np.nonzero(volume == segment)[0]
        found = [segments[name][i] for name in ("volume", "first_frame", "last_frame")]
        assert found == [len(t), t.min(), t.max()]
    assert rows["area"].sum() == (volume > 0).sum()
    for segment, t, y, x in zip(*(rows[k] for k in ("segment", "frame", "y", "x")), strict=True):
        assert np.allclose(ndimage.center_of_mass(volume[t] == segment), (y, x))


@given(label_frames)
def test_runs_hold_a_frame_and_its_moments(ids):
    rows = runs.unpack(runs.pack(runs.encode(ids)))
    assert (runs.decode(rows, ids.shape) == ids).all()
    assert (runs.relabel(rows, np.arange(4) // 2) == runs.encode(ids // 2)).all()
    sums = runs.moments(rows[:, 1], ids.shape[1])[rows[:, 0] == 1].sum(axis=0)
    y, x = np.nonzero(ids == 1)
    assert sums.tolist() == [len(y), y.sum(), x.sum()]


@given(label_frames)
def test_the_overlay_is_a_tint_with_outlines(ids):
    rgb = np.random.default_rng(0).integers(256, size=(*ids.shape, 3), dtype=np.uint8)
    tinted = np.ceil((1 - overlay.TINT) * rgb + overlay.TINT * overlay.palette()[ids])
    expected = np.where(ids[..., None] > 0, tinted, rgb)
    expected[1:][ids[1:] != ids[:-1]] = expected[:, 1:][ids[:, 1:] != ids[:, :-1]] = 255
    assert (overlay.overlay(rgb, ids) == expected).all()


def test_a_background_keeps_the_ids(graph, tmp_path):
    ids = np.array([255, 7, 40])[np.arange(graph.n_nodes) % 3]
    result = vg.Segmentation(graph, ids, background=255)
    assert result.ids.tolist() == [7, 40]
    vg.write_result(result, tmp_path / "masks")
    assert (vg.read_labels(tmp_path / "masks") == graph.paint(ids % 255)).all()
    assert_tables_match_pixels(result)


@pytest.mark.parametrize("labels", [[-1, 0, 1], [-1, 1, 1.5], [-1, 1, 2**31], ["a", "b", "c"]])
def test_ids_that_cannot_be_kept_are_refused(labels):
    with pytest.raises(vg.InputError, match="whole numbers"):
        vg.Segmentation(vg.VideoGraph.from_edges([(0, 1), (1, 2)]), labels, background=-1)


@pytest.fixture(scope="module")
def small_graph(frames):
    return vg.build_graph(frames[:3], 40, working_pixels=2400)


@pytest.mark.parametrize("method", vg.list_methods())
def test_every_result_pickles_and_saves(small_graph, tmp_path, method):
    result = vg.segment(small_graph, method, n_segments=5)
    result.save(tmp_path / "r.h5")
    for copy in (vg.load_result(tmp_path / "r.h5"), pickle.loads(pickle.dumps(result))):
        assert (copy.method, copy.nested, copy.can_cut) == (result.method, result.nested, True)
        assert_same(result.details, copy.details)
        assert (copy.volume() == result.volume()).all()
        assert (copy.cut(8).labels == result.cut(8).labels).all()
    assert vg.load_graph(tmp_path / "r.h5").n_nodes == result.n_segments


def test_a_file_without_the_graph_keeps_nested_levels(small_graph, tmp_path, monkeypatch):
    monkeypatch.setattr(stored_leaves, "_BLOCKS_OF", 50)
    result = vg.segment(small_graph)
    vg.write_result(result, tmp_path / "r.h5")
    loaded, level = vg.load_result(tmp_path / "r.h5").cut(17), result.cut(17)
    assert not loaded.graph.has_pixels
    assert (loaded.volume() == level.volume()).all()
    assert_tables_match_pixels(loaded)
    assert np.allclose(*(x.region_graph().to_scipy("distance").toarray() for x in (loaded, level)))
    loaded.save(tmp_path / "r.h5")  # in its own place
    assert (vg.read_labels(tmp_path / "r.h5") == loaded.volume()).all()
    vg.write_result(vg.segment(small_graph.subgraph(0)), tmp_path / "r.h5")
    with pytest.raises(vg.InputError, match="replaced since"):
        loaded.volume()


def test_refined_outlines_reach_tables_and_files(graph, truth, tmp_path):
    # Object 4 is in the outlines alone, and 9 in the nodes alone.
    labels = np.array([0, 1, 2, 3, 9])[graph.pool(truth).round().astype(int)]
    result = vg.Segmentation(graph, labels, background=0, runs=list(map(runs.encode, truth)))
    result.save(tmp_path / "whole.h5")
    vg.write_result(result, tmp_path / "light.h5")
    parts = [result.excerpt(range(3)), result.excerpt(range(3, 8))]
    leaves = JoinedLeaves(graph.pixels, parts)
    joined = vg.Segmentation(leaves, leaves.ids, background=0)
    for each in (result, joined, *map(vg.load_result, tmp_path.iterdir())):
        assert (each.volume() == truth).all()
        assert_tables_match_pixels(each)
        assert np.allclose(each.segment_table()["lab_0"], result.segment_table()["lab_0"])
    with pytest.raises(vg.InputError, match="fill a frame"):
        vg.Segmentation(graph, labels, background=0, runs=[[[1, 5]]] * 8)


def test_a_graph_without_pixels_saves_with_or_without_a_video(tmp_path):
    graph = vg.VideoGraph.from_edges([(0, 1)], frame=[0, 1], distance=[1.0])
    vg.segment(graph, n_segments=1).save(tmp_path / "r.h5")
    assert vg.load_result(tmp_path / "r.h5").cut(2).labels.tolist() == [1, 2]
    footage = footage_of(vg.read_video(np.zeros((2, 1, 2), np.uint8)))
    leaves = DrawnLeaves(graph, footage, [[[0, 1], [-1, 1]], [[1, 2]]])
    vg.write_result(vg.Segmentation(leaves, [4, 6], background=0), tmp_path / "r.h5")
    assert vg.load_result(tmp_path / "r.h5").volume().tolist() == [[[4, 0]], [[6, 6]]]


def test_only_plain_data_is_saved(tmp_path, caplog):
    graph = vg.VideoGraph.from_edges([(0, 1)])
    plain = {"parents": {2: 1}, "mixed": [1.5, ("é", None), np.eye(2), np.empty((0, 2)), np.inf]}
    result = vg.Segmentation(graph, [0, 1], details=plain | {"model": object()}, recut=print)
    result.save(tmp_path / "r.h5")
    loaded = vg.load_result(tmp_path / "r.h5")
    assert_same(plain, loaded.details)
    assert "'model' is not saved" in caplog.text
    assert not loaded.can_cut


def test_objects_come_back_as_objects(graph, truth, tmp_path):
    result = vg.propagate(graph, {0: truth[0]})
    result.save(tmp_path / "r.h5")
    loaded = vg.load_result(tmp_path / "r.h5")
    assert type(loaded) is type(result)
    assert (loaded.correct({7: truth[7]}).volume() == result.correct({7: truth[7]}).volume()).all()


def test_damage_is_refused_or_harmless(small_graph, tmp_path):
    def contents(path):
        level = vg.load_result(path).cut(9)
        return [vg.read_labels(path), level.volume(), level.segment_table(), level.method]

    vg.write_result(vg.segment(small_graph), path := tmp_path / "r.h5")
    whole, expected, n_refused = path.read_bytes(), contents(path), 0
    # Blocks of zeros, at even steps, and in the one heap that HDF5 does not checksum.
    for at in [whole.index(b"GCOL") + 16, *range(0, len(whole), len(whole) // 60)]:
        path.write_bytes(whole[:at] + bytes(64) + whole[at + 64 :])
        try:
            assert_same(expected, contents(path))
        except vg.InputError as error:
            assert "r.h5" in str(error)
            n_refused += 1
    assert n_refused > 5


def test_other_files_are_named_for_what_they_are(small_graph, tmp_path):
    small_graph.save(tmp_path / "g.h5")
    vg.segment(small_graph).save(tmp_path / "r.h5")
    with pytest.raises(vg.InputError, match="use load_graph"):
        vg.load_result(tmp_path / "g.h5")
    with pytest.raises(vg.InputError, match="also the input"):
        vg.load_result(tmp_path / "r.h5").graph.save(tmp_path / "r.h5")
    with pytest.raises(vg.InputError, match="also the input"):
        vg.segment(vg.load_graph(tmp_path / "g.h5")).save(tmp_path / "g.h5")
    with h5py.File(tmp_path / "r.h5", "a") as file:
        file.attrs["format_version"] = 99
    with pytest.raises(vg.InputError, match="upgrade"):
        vg.load_result(tmp_path / "r.h5")


def test_cut_writes_another_level_in_any_format(tmp_path, frames, cli):
    def shown(name):
        return np.asarray(vg.read_video(tmp_path / name))

    movie, stored = write_movie(tmp_path / "clip.mp4", frames), tmp_path / "r.h5"
    assert cli("segment", movie, "--stride", 3, "--scale", 0.5, "-k", 4, "-o", stored)[0] == 0
    outputs = ["-o", tmp_path / "finer.npz", "-o", tmp_path / "found.mp4"]
    assert cli("cut", stored, "-k", 30, *outputs)[::2] == (0, [])
    expected = vg.segment(vg.read_video(movie, stride=3, scale=0.5), n_segments=30)
    assert (vg.read_labels(tmp_path / "finer.npz") == expected.volume()).all()
    for taken in (movie, stored):
        assert "also the input" in cli("cut", stored, "-o", taken)[2][0]
    moved = movie.rename(tmp_path / "moved.mp4")
    cli("cut", stored, "-k", 30, "-o", tmp_path / "named.mp4", "--video", moved)
    cli("cut", stored, "-k", 30, "-o", tmp_path / "grey.mp4")
    assert (shown("named.mp4") == shown("found.mp4")).all()
    assert (shown("grey.mp4") != shown("found.mp4")).any()


def test_an_empty_result_says_why_it_has_no_region_graph(graph, tmp_path, cli):
    empty = vg.Segmentation(graph, np.zeros(graph.n_nodes), background=0)
    empty.save(path := tmp_path / "r.h5", graph=False)
    for call in (empty.region_graph, lambda: vg.load_graph(path)):
        with pytest.raises(vg.InputError, match="has no segments"):
            call()
    assert "Leave out -k" in cli("cut", path, "-k", 3, "-o", tmp_path / "a.npz")[2][0]


def test_commands_take_the_graph_of_a_saved_result(graph, tmp_path, cli):
    vg.segment(graph, n_segments=3).save(path := tmp_path / "r.h5")
    content = path.read_bytes()
    assert cli("segment", path, "-k", 9, "-o", tmp_path / "a.npz")[0] == 0
    assert (vg.read_labels(tmp_path / "a.npz") == vg.segment(graph, n_segments=9).volume()).all()
    assert cli("segment", path, "-o", path)[0] == cli("graph", path, "-o", path)[0] == 1
    assert path.read_bytes() == content
