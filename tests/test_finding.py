import csv
import pickle
from functools import partial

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
from vidgraph.linking import job
from vidgraph.objects.bodies import part_into_instances
from vidgraph.objects.movers import along_flow, foreground
from vidgraph.streaming.checkpoints import Checkpoints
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
    assert np.allclose(carried[graph.frame == 0], direct[graph.frame == 0])
    assert np.corrcoef(carried, direct)[0, 1] > 0.9


def test_averages_along_the_flow_in_a_still_clip():
    graph = vg.build_graph(np.zeros((5, 8, 8), np.uint8), 1, flow="none")
    values, t = np.random.default_rng(0).random((5, 2)), np.arange(5)
    weights = 0.5 ** np.abs(t - t[:, None]) + np.eye(5)  # Past and future each hold the present.
    wanted = weights @ values / weights.sum(axis=1, keepdims=True)
    assert np.allclose(along_flow(graph, values, 0.5), wanted)


@given(arrays(np.uint8, (2, 4, 5), elements=st.integers(0, 3)))
def test_boxes_are_scipys(blank_graph, volume):
    runs = [np.column_stack([frame.ravel(), np.ones(20, int)]) for frame in volume]
    runs = [relabel(each, np.arange(4)) for each in runs]
    table = vg.Tracks(blank_graph, [0] * blank_graph.n_nodes, background=0, runs=runs).box_table()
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


def test_a_region_and_a_least_area(crowd):
    frames, ids = crowd
    graph = vg.build_graph(frames[:10], 300)
    upper = vg.find_objects(graph, region=(0, 0, 50, 100)).volume()
    assert not upper[:, 50:].any() and not upper[..., 100:].any()
    assert (upper > 0)[ids[:10] == 1].mean() > 0.8
    lower = vg.find_objects(graph, region=np.mgrid[:100, :160][0] >= 50, refine=False).volume()
    assert lower.any() and not lower[:, :50].any()
    assert vg.find_objects(graph, min_area=80).n_segments >= 3
    assert vg.find_objects(graph, min_area=300).n_segments == 0
    for region in [(0, 0, 0, 9), np.ones((5, 5)), (0, 0, -3, 9)]:
        with pytest.raises(vg.InputError, match="region"):
            vg.find_objects(graph, region=region)


def test_evidence_is_node_attributes_that_can_be_replaced(crowd):
    frames, ids = crowd[0][:8], crowd[1][:8]
    graph = vg.find_objects(frames).graph
    evidence = vg.object_evidence(graph)
    assert evidence.keys() - graph.node_attributes.keys() == {"mover_odds"}
    assert np.corrcoef(evidence["background_change"], graph.pool(ids > 0))[0, 1] > 0.7
    graph.set_node_values("background_change", np.zeros(graph.n_nodes))
    movers = graph.pool(ids > 0) > 0.5
    assert (vg.object_evidence(graph)["mover_odds"] - evidence["mover_odds"])[movers].mean() < -1
    graph.set_node_values("mover_odds", np.where(graph.pool(ids == 2) > 0.5, 9, -9))
    assert worst_match(vg.find_objects(graph).volume(), np.uint8(ids == 2)) > 0.75


def test_smoothing_stops_at_borders():
    """Every third node of a bar is in doubt. Its neighbours outvote it, and not the backdrop."""
    frames = np.full((3, 40, 60, 3), 40, np.uint8)
    frames[:, 16:24, 4:56] = 230, 200, 60
    cells = np.broadcast_to((np.arange(40) // 8)[:, None] * 15 + np.arange(60) // 4, (3, 40, 60))
    graph = vg.build_graph(frames, superpixels=cells)
    bar = graph.pool(frames[..., 0]) > 100
    graph.set_node_values("mover_odds", np.where(bar & (np.arange(graph.n_nodes) % 3 > 0), 2, -0.1))
    assert np.array_equal(foreground(graph), bar)


def test_a_shaking_camera_is_still_a_fixed_one():
    frames, ids = discs([[(50, 20 + 6 * t)] for t in range(16)])
    for t, (dy, dx) in enumerate(np.random.default_rng(3).integers(0, 4, (16, 2))):
        frames[t], ids[t] = (np.roll(each[t], (dy, dx), (0, 1)) for each in (frames, ids))
    found = vg.find_objects(np.ascontiguousarray(frames[:, 4:, 4:]))
    assert found.n_segments == 1 and worst_match(found.volume(), ids[:, 4:, 4:]) > 0.75
    scenery = found.graph.pool(ids[:, 4:, 4:]) == 0
    assert np.mean(found.graph.node_values("background_change")[scenery] > 0.3) < 0.02


def test_a_cast_shadow_is_left_out():
    frames, ids = discs([[(45, 20 + 6 * t)] for t in range(16)])
    frames = np.where(ids[..., None] > 0, frames, data.gravel()[:100, :160, None] // 2 + 70)
    shadow = (np.roll(ids, (9, 7), (1, 2)) > 0) & (ids == 0)
    frames[shadow] = frames[shadow] * 0.65
    found = vg.find_objects(frames).volume() > 0
    assert found[ids > 0].mean() > 0.85 and found[shadow].mean() < 0.25


@pytest.mark.parametrize("window", [None, 12])
def test_an_id_goes_on_behind_an_obstacle(window):
    frames, ids = discs([[(50, 12 + 5 * t)] for t in range(28)])
    frames[:, 30:70, 55:105], ids[:, :, 55:105] = data.brick()[:40, :50, None], 0
    found = vg.find_objects(frames, window=window)
    assert found.n_segments == 1 and worst_match(found.volume(), ids) > 0.75


def test_a_parting_is_carried_back_in_time():
    """Two discs overlap for most of the clip, and then go their ways."""
    rise = np.maximum(np.arange(26) - 14, 0) * 2 + 5
    frames, ids = discs([[(50 - r, 15 + 5 * t), (50 + r, 15 + 5 * t)] for t, r in enumerate(rise)])
    found = vg.find_objects(frames)
    assert found.n_segments == 2 and worst_match(found.volume()[:12], ids[:12]) > 0.7


def test_upright_bodies_side_by_side_are_told_by_their_heads():
    body = np.zeros((50, 16), np.uint8)
    body[:10, 5:11] = body[10:] = 1
    pair = np.pad(np.hstack([body, body]), 2)
    cells = (np.arange(54) // 6)[:, None] * 36 + np.arange(36) // 2
    for contour, n_bodies in ((0, 1), (0.9, 2)):
        contours = np.zeros((1, 54, 36))
        contours[..., 17:19] = contour
        graph = vg.build_graph(
            200 * pair[None], superpixels=(2 * cells + pair)[None], contours=contours
        )
        ids = part_into_instances(graph, 0, np.where(pair, graph.pixels.node_map[0], -1))
        assert len({ids[graph.node_at(0, 30, x)] for x in (4, 15, 20, 31)} - {0}) == n_bodies


@pytest.mark.parametrize("call", ["find_objects", "propagate", "track"])
def test_an_interrupted_call_resumes(call, crowd, tmp_path, monkeypatch):
    frames, ids = crowd[0][:24], crowd[1][:24]
    monkeypatch.setattr(job, "_WINDOW", 12)
    run = {
        "find_objects": partial(vg.find_objects, frames, window=10, n_superpixels=150),
        "propagate": partial(vg.propagate, frames, {9: ids[9]}, window=8, n_superpixels=150),
        "track": partial(vg.track, frames, ids),
    }[call]
    whole, stored, keep = run(), [], Checkpoints.__setitem__

    def stop_after_the_second(checkpoints, i, arrays):
        keep(checkpoints, i, arrays)
        stored.append(i)
        if i == 1:
            raise KeyboardInterrupt

    monkeypatch.setattr(Checkpoints, "__setitem__", stop_after_the_second)
    with pytest.raises(KeyboardInterrupt):
        run(checkpoint=tmp_path / "out")
    assert np.array_equal(run(checkpoint=tmp_path / "out").volume(), whole.volume())
    assert stored == [*range(len(stored))] and len(stored) > 2
    assert not list(tmp_path.iterdir())


def test_three_people_who_walk_up_and_pause(request):
    folder = request.getfixturevalue("data")
    found = vg.find_objects(folder / "rooms" / "pause.gif")
    last = found.volume()[-1]
    faces, chests = last[[115, 100, 130], [78, 228, 372]], last[240, [75, 230, 370]]
    assert found.n_segments == 3 and sorted(faces) == [1, 2, 3] and (faces == chests).all()


def test_pedestrians_who_walk_side_by_side_keep_an_id_each(request):
    folder = request.getfixturevalue("data") / "people"
    truth = np.loadtxt(folder / "pets.csv", delimiter=",", skiprows=1)
    found = vg.find_objects(vg.read_video(folder / "pets.mp4", start=45, stop=100)).volume()
    ids = []
    for person in (11, 12, 13):
        own = truth[(truth[:, 1] == person) & (truth[:, 0] >= 45) & (truth[:, 0] < 100)]
        x, y = (own[:, 2:4] + own[:, 4:] * [0.5, 0.35]).astype(int).T  # The chest.
        counts = np.bincount(found[own[:, 0].astype(int) - 45, y, x])
        assert counts[1:].max() > 0.8 * len(own)
        ids.append(counts[1:].argmax())
    assert len(set(ids)) == 3


def test_a_white_car_on_a_plain_road_as_the_exposure_shifts(request):
    clip = vg.read_video(request.getfixturevalue("data") / "rooms" / "car.mp4", stop=90, stride=2)
    found = vg.find_objects(clip)
    assert found.n_segments == 1 and found.volume()[[16, 20], [330, 190], [335, 310]].all()
