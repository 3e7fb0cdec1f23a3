import csv
import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy import ndimage
from skimage import data

import vidgraph as vg
from vidgraph.cues.background import estimate_background
from vidgraph.features.objectness import own_motion
from vidgraph.features.semantics import objectness
from vidgraph.graph.runs import relabel
from vidgraph.objects.masks import Masks
from vidgraph.objects.movers import along_flow
from vidgraph.objects.scene import scene_of
from vidgraph.video.pixels import resize

COLORS = np.uint8([(0, 0, 0), (250, 240, 60), (30, 220, 90), (240, 60, 220), (60, 230, 250)])


def discs(paths, pan=0):
    """Discs at (T, n, 2) centres over a photograph, which slides by `pan` pixels a frame."""
    photo, (y, x) = data.coffee()[::2, ::2], np.mgrid[:100, :160]
    frames = np.array([photo[40:140, pan * t : 160 + pan * t] for t in range(len(paths))])
    ids = np.zeros(frames.shape[:3], np.uint8)
    for t, centres in enumerate(paths):
        for i, (row, column) in enumerate(centres, 1):
            ids[t][(y - row) ** 2 + (x - column) ** 2 < 50] = i
    frames[ids > 0] = COLORS[ids[ids > 0]]
    noise = np.random.default_rng(0).normal(0, 2, frames.shape)
    return np.uint8((frames + noise).clip(0, 255)), ids


def worst_match(found, ids):
    """The lowest volume IoU of a mover with its best id."""
    best = [np.bincount(found[ids == i])[1:].argmax() + 1 for i in range(1, ids.max() + 1)]
    pairs = [(found == ours, ids == i) for i, ours in enumerate(best, 1)]
    return min((a & b).sum() / (a | b).sum() for a, b in pairs)


@pytest.fixture(scope="module")
def crowd():
    """Two that cross, one that comes late and leaves, and one that rests for most of the clip."""
    paths = [
        [
            (30, 30 + 4 * t),
            (38, 130 - 4 * t),
            (85, 9 * t - 40),
            (62, 20 + 3 * max(min(t, 4), t - 16)),
        ]
        for t in range(26)
    ]
    return discs(paths)


@pytest.mark.parametrize("window", [None, 14])
def test_small_movers_get_an_id_each(crowd, window):
    frames, ids = crowd
    found = vg.find_objects(frames, window=window)
    assert found.ids.tolist() == list(found.scores) == [1, 2, 3, 4]
    assert worst_match(found.volume(), ids) > 0.75
    assert all(0.5 < score <= 1 for score in found.scores.values())


def test_large_objects_under_a_moving_camera():
    found, truth = vg.find_objects(vg.sample_clip(12)).volume(), vg.sample_truth(12)
    assert vg.evaluate_masks(found > 0, truth > 1)["j"] > 0.85


@pytest.mark.parametrize("pan", [0, 3])
def test_nothing_is_found_where_nothing_moves(pan):
    found = vg.find_objects(discs([[]] * 8, pan)[0])
    assert not found.volume().any()
    assert (found.scores, found.box_table()["segment"].tolist()) == ({}, [])


@pytest.mark.parametrize("photo", [data.astronaut, data.rocket])
def test_nothing_is_found_in_a_pan_by_fractions_of_a_pixel(photo):
    views = [photo()[2 * t : 260 + 2 * t, 3 * t : 380 + 3 * t] for t in range(6)]
    assert not vg.find_objects(np.array([resize(v, (160, 240)) for v in views])).n_segments


def test_a_lone_mover_on_a_plain_backdrop():
    ids = discs([[(50, 20 + 5 * t)] for t in range(12)])[1]
    assert worst_match(vg.find_objects(COLORS[ids]).volume(), ids) > 0.8


@pytest.mark.parametrize("shape", [(1, 20, 20), (3, 2, 2), (3, 1, 1), (2, 1, 300)])
def test_tiny_clips(shape):
    assert not vg.find_objects(np.zeros((*shape, 3), np.uint8)).volume().any()


def test_no_id_crosses_a_cut(crowd):
    frames, ids = crowd[0][:8], crowd[1][:8]
    other = np.where(ids[..., None] > 0, frames, data.rocket()[150:250, 200:360])
    found = vg.find_objects(np.concatenate([frames, other[::-1]])).volume()
    assert found[:8].any()
    assert np.intersect1d(found[:8], found[8:]).tolist() == [0]


def test_the_background_leaves_out_an_object_that_rests(crowd):
    frames, empty = crowd[0], discs([[]])[0][0]
    resting = crowd[1][10] == 4
    assert np.abs(np.median(frames, axis=0) - empty)[resting].mean() > 50
    image = estimate_background(list(frames[::2])).image
    assert np.median(np.abs(np.int32(image) - empty)[resting]) < 5  # A sliver is never uncovered.
    assert estimate_background(list(discs([[]] * 13, pan=3)[0])) is None


def test_own_motion_leaves_out_the_camera():
    frames, ids = discs([[(50, 80)]] * 3, pan=2)
    flow = np.where(ids[:2, ..., None] > 0, 0.0, [-2.0, 0.0])
    graph = vg.build_graph(frames, 100, flow=flow)
    inside = graph.pool(ids)
    first = graph.frame < 2
    assert np.allclose(own_motion(graph)[first], np.outer(inside[first], [2, 0]), atol=0.05)


def test_the_flow_carries_objectness_between_frames(graph):
    carried, direct = objectness(graph), objectness(graph, every=1)
    assert np.allclose(carried[graph.frame == 4], direct[graph.frame == 4])
    assert np.corrcoef(carried, direct)[0, 1] > 0.9


def test_averages_along_the_flow_in_a_still_clip():
    graph = vg.build_graph(np.zeros((5, 8, 8), np.uint8), 1, flow="none")
    values, t = np.random.default_rng(0).random((5, 2)), np.arange(5)
    weights = 0.5 ** np.abs(t - t[:, None]) + np.eye(5)  # Past and future each hold the present.
    wanted = weights @ values / weights.sum(axis=1, keepdims=True)
    assert np.allclose(along_flow(scene_of(graph), values, 0.5), wanted)


@given(arrays(np.uint8, (2, 4, 5), elements=st.integers(0, 3)))
def test_boxes_are_scipys(blank_graph, volume):
    runs = [np.column_stack([frame.ravel(), np.ones(20, int)]) for frame in volume]
    runs = [relabel(each, np.arange(4)) for each in runs]
    table = Masks(blank_graph, [0] * blank_graph.n_nodes, background=0, runs=runs).box_table()
    columns = ("frame", "segment", "top", "bottom", "left", "right", "area")
    assert list(zip(*(table[name] for name in columns), strict=True)) == [
        (t, i, box[0].start, box[0].stop, box[1].start, box[1].stop, (frame == i).sum())
        for t, frame in enumerate(volume)
        for i, box in enumerate(ndimage.find_objects(frame), 1)
        if box
    ]


@pytest.fixture(scope="module")
def blank_graph():
    return vg.build_graph(np.zeros((2, 4, 5), np.uint8), 1)


def test_refined_outlines_beat_superpixels_at_the_videos_size():
    clip, truth = vg.sample_clip(4), vg.sample_truth(4) - 1
    graph = vg.build_graph(clip, 60, working_pixels=80 * 120)
    coarse, fine = (vg.propagate(graph, {0: truth[0]}, refine=flag) for flag in (False, True))
    assert (coarse.volume() == graph.paint(coarse.labels)).all()
    assert vg.evaluate_masks(fine, truth)["j"] > vg.evaluate_masks(coarse, truth)["j"]


def test_a_stored_graph_and_stored_results_give_the_same(crowd, tmp_path, monkeypatch):
    found = vg.find_objects(crowd[0][:8])
    found.graph.save(tmp_path / "g.h5")
    found.save(tmp_path / "r.h5")
    monkeypatch.setenv("VIDGRAPH_THREADS", "3")
    again = vg.find_objects(vg.load_graph(tmp_path / "g.h5"))
    for copy in (again, vg.load_result(tmp_path / "r.h5"), pickle.loads(pickle.dumps(found))):
        assert (copy.volume() == found.volume()).all()
        assert copy.scores == found.scores


def test_command_line(crowd, tmp_path, cli):
    np.save(clip := tmp_path / "clip.npy", crowd[0][:12])
    outputs = ["-o", tmp_path / "r.npz", "--box-table", tmp_path / "boxes.csv"]
    assert cli("objects", clip, *outputs, "--window", 8)[0] == 0
    found = vg.read_labels(tmp_path / "r.npz")
    with open(tmp_path / "boxes.csv", newline="") as file:
        rows = list(csv.DictReader(file))
    assert sum(int(row["area"]) for row in rows) == np.count_nonzero(found) > 0
    assert all(0 < float(row["score"]) <= 1 for row in rows)
    status, _, errors = cli("objects", clip, *outputs[:3], tmp_path / "r.npz")
    assert status
    assert ".csv" in errors[-1]
