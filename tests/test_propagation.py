import pickle

import numpy as np
import pytest
from PIL import Image
from skimage import data

import vidgraph as vg


@pytest.fixture(scope="module")
def scene():
    truth = np.array([0, 0, 7, 255, 1000])[vg.sample_truth(12)]
    return vg.build_graph(vg.sample_clip(12)), truth


def centre(mask):
    return np.argwhere(mask).mean(0).astype(int).tolist()


@pytest.mark.parametrize("frame", [0, 6, 11])
def test_masks_spread_both_ways_under_their_own_ids(scene, frame):
    graph, truth = scene
    result = vg.propagate(graph, {frame: truth[frame]})
    assert set(np.unique(result.volume())) == {0, 7, 255, 1000}
    assert vg.evaluate_masks(result, truth)["j"] > 0.9


def test_clicks_and_scribbles(scene):
    graph, truth = scene
    points = [(0, *centre(truth[0] == i), i) for i in (7, 255, 1000)]
    assert vg.evaluate_masks(vg.propagate(graph, points=points), truth)["j"] > 0.85
    alone = vg.propagate(graph, points=points[:1])
    assert vg.evaluate_masks(alone, truth * (truth == 7))["j"] > 0.85
    strokes = np.zeros_like(truth[0])
    strokes[5, 20:200] = 9
    for _, y, x, i in points:
        strokes[y, x - 10 : x + 10] = i
    assert (
        vg.evaluate_masks(vg.propagate(graph, scribbles={0: strokes}, background_id=9), truth)["j"]
        > 0.85
    )


def test_a_correction_reuses_the_graph(scene):
    graph, truth = scene
    first = vg.propagate(graph, {0: truth[0] * (truth[0] == 7)})
    for fixed in (
        first.correct({6: truth[6]}),
        first.correct(points=[(6, *centre(truth[6] == 255), 255)]),
    ):
        assert fixed.graph is graph
        assert vg.evaluate_masks(fixed, truth * (truth < 1000), range(6, 12))["j"] > 0.85


@pytest.mark.parametrize("shape", [(1, 20, 20), (3, 2, 2), (3, 1, 1)])
@pytest.mark.parametrize("contours", ["learned", "gradient"])
def test_tiny_clips(shape, contours):
    result = vg.propagate(
        np.zeros((*shape, 3), np.uint8), {0: np.ones(shape[1:], bool)}, contours=contours
    )
    assert result.volume()[0].all()


@pytest.mark.parametrize(
    ("prompts", "message"),
    [
        ({}, "needs a mask"),
        ({"masks": {0: np.zeros((160, 240))}}, "no object"),
        ({"masks": {0: np.ones((5, 5))}}, "shape"),
        ({"masks": {99: np.ones((160, 240))}}, "got 99"),
        ({"masks": np.ones((160, 240))}, "frame's number"),
        ({"points": [(0, 500, 0, 1)]}, "y must"),
        ({"points": [(0.5, 9, 9, 1)]}, "frame must"),
        ({"points": [(0, float("nan"), 9, 1)]}, "y must"),
        ({"boxes": [(0, 50, 50, 40, 90, 1)]}, "holds no pixel"),
        ({"boxes": [(0, 50, 50, 90, 90)]}, "a box is"),
        ({"points": [(0, 9, 9, 1)], "window": 8}, "window is for a video"),
        ({"points": [(0, 9, 9, 1), (0, 9, 9, 2)]}, "no superpixel of its own"),
    ],
)
def test_bad_prompts(scene, prompts, message):
    with pytest.raises(vg.InputError, match=message):
        vg.propagate(scene[0], **prompts)


def test_command_line(clip_file, truth, tmp_path, cli):
    objects = np.uint8(255 * (truth == 2))
    Image.fromarray(objects[0]).save(tmp_path / "m.png")
    np.save(tmp_path / "truth.npy", objects)
    arguments = [
        "--mask",
        0,
        tmp_path / "m.png",
        "--truth",
        tmp_path / "truth.npy",
        "-o",
        tmp_path / "masks",
    ]
    status, out, _ = cli(
        "propagate", clip_file, *arguments, "-o", tmp_path / "r.h5", "-o", tmp_path / "r.mp4"
    )
    assert status == 0
    assert "\nj " in out
    assert vg.evaluate_masks(vg.read_labels(tmp_path / "masks"), objects)["j"] > 0.85


@pytest.mark.parametrize("clicked", [0, 7])
def test_a_correction_before_the_mask_erases_nothing(scene, clicked):
    graph, truth = scene
    at = centre(truth[2] == clicked) if clicked else (2, 2)
    fixed = vg.propagate(graph, {8: truth[8]}).correct(points=[(2, *at, clicked)])
    assert vg.evaluate_masks(fixed, truth, range(8))["j"] > 0.9


def test_objects_clicked_on_different_frames_all_span_the_clip(scene):
    graph, truth = scene
    points = [(t, *centre(truth[t] == i), i) for t, i in ((2, 7), (5, 255), (9, 1000))]
    assert vg.evaluate_masks(vg.propagate(graph, points=points), truth, range(3))["j"] > 0.85


def test_painted_prompts(clip_file, truth, tmp_path):
    red = np.uint8((truth[0] == 2)[..., None] * [255, 0, 0, 255])
    Image.fromarray(red).save(tmp_path / "red.png")
    result = vg.propagate(clip_file, {0: tmp_path / "red.png"})
    vg.write_result(result, tmp_path / "masks")
    assert Image.open(tmp_path / "masks/00003.png").getextrema() == ((0, 255), (0, 0), (0, 0))
    assert vg.evaluate_masks(result, truth == 2)["j"] > 0.85
    with pytest.raises(vg.InputError, match="the truth has"):
        vg.evaluate_masks(result, truth - 1)
    Image.fromarray(255 - red[..., :3]).save(tmp_path / "canvas.png")
    with pytest.raises(vg.InputError, match="on black"):
        vg.propagate(clip_file, scribbles={0: tmp_path / "canvas.png"})


def squares(n_frames=10, second_from=0):
    """A yellow square (1) and, from some frame on, a green one (2), over dark gravel."""
    frames = np.repeat(data.gravel()[None, :72, :120, None] // 3, n_frames, 0).repeat(3, 3)
    ids = np.zeros(frames.shape[:3], np.uint8)
    for t in range(n_frames):
        ids[t, 8:26, 6 + 2 * t : 24 + 2 * t] = 1
        ids[t, 42:62, 94 - 2 * t : 114 - 2 * t] = 2 * (t >= second_from)
    frames[ids == 1], frames[ids == 2] = (230, 210, 40), (30, 190, 90)
    return frames, ids


def agreement(result, ids, frames=slice(None)):
    """The lowest IoU of any object in any frame; an absent object must be absent."""
    found, ids = result.volume()[frames], ids[frames]
    both, either = (
        np.array([join(found == i, ids == i).sum(axis=(1, 2)) for i in (1, 2)])
        for join in (np.logical_and, np.logical_or)
    )
    return ((both + 1) / (either + 1)).min()


def test_a_marked_frame_comes_back_as_it_was_given(scene):
    graph, truth = scene
    assert (vg.propagate(graph, {5: truth[5]}).volume()[5] == truth[5]).all()


def test_boxes_and_fractional_clicks(scene):
    graph, truth = scene
    y, x = np.nonzero(truth[0] == 7)
    box = (0, y.min() - 0.3, x.min(), y.max() + 1, x.max() + 1.2, 7)
    clicks = np.array([[0, y.mean() + 0.3, x.mean() - 0.4, 7]])
    for prompt in ({"boxes": [box]}, {"points": clicks}):
        assert vg.evaluate_masks(vg.propagate(graph, **prompt), truth * (truth == 7))["j"] > 0.85


@pytest.mark.parametrize("second_from", [0, 5])
def test_a_newcomer_leaves_the_others_alone(second_from):
    frames, ids = squares(second_from=second_from)
    masks = {0: ids[0] * (ids[0] == 1), 5: ids[5] * (ids[5] == 2)}
    assert agreement(vg.propagate(frames, masks, n_superpixels=100), ids) > 0.8


def test_a_mask_of_zeros_clears_its_frame_alone():
    frames, ids = squares()
    ids[4] = 0
    assert agreement(vg.propagate(frames, {0: ids[0], 4: ids[4]}, n_superpixels=100), ids) > 0.8


def test_255_is_void_beside_small_ids_only(tmp_path):
    frames, ids = squares(3)
    np.save(tmp_path / "void.npy", np.where(np.arange(120) % 100 < 10, 255, ids[0]))
    graph = vg.build_graph(frames, 100)
    result = vg.propagate(graph, {0: tmp_path / "void.npy"})
    assert result.ids.tolist() == [1, 2]
    assert agreement(result, ids) > 0.8
    assert vg.propagate(graph, {0: np.uint8([0, 255, 40])[ids[0]]}).ids.tolist() == [40, 255]


@pytest.mark.parametrize("window", [None, 8])
@pytest.mark.parametrize("key", [0, 23])
def test_objects_skip_a_black_frame_and_another_shot(key, window):
    frames, ids = squares(24)
    frames[4], frames[15:17], ids[4], ids[15:17] = 0, data.coffee()[100:172, 200:320], 0, 0
    result = vg.propagate(frames, {key: ids[key]}, n_superpixels=100, window=window)
    assert agreement(result, ids) > 0.8


def test_a_long_result_is_corrected_saved_and_pickled(tmp_path):
    frames, ids = squares(24, second_from=10)
    first = vg.propagate(frames, {0: ids[0]}, n_superpixels=100, window=8)
    result = first.correct({18: ids[18] * (ids[18] == 2)})
    assert not result.graph.has_pixels
    assert agreement(result, ids) > 0.8
    result.save(tmp_path / "r.h5")
    for copy in (vg.load_result(tmp_path / "r.h5"), pickle.loads(pickle.dumps(result))):
        assert (copy.volume() == result.volume()).all()
        with pytest.raises(vg.InputError, match="holds no frames"):
            copy.correct(points=[(0, 1, 1, 0)])


def test_a_pickled_result_can_be_corrected():
    frames, ids = squares(4)
    copy = pickle.loads(pickle.dumps(vg.propagate(frames, {0: ids[0] == 1}, n_superpixels=100)))
    assert agreement(copy.correct(points=[(2, 50, 100, 2)]), ids) > 0.8


def test_a_marked_part_of_the_scene_is_followed_though_it_keeps_still():
    frames, ids = squares()
    frames[:, 45:65, 10:40], still = frames[:, 45:65, 10:40] + [20, 30, 70], np.zeros_like(ids)
    still[:, 45:65, 10:40] = 1
    assert agreement(vg.propagate(frames, {0: still[0]}, n_superpixels=100), still) > 0.8


def test_each_mask_says_by_itself_what_255_means():
    frames, ids = squares(5, second_from=3)
    white = vg.propagate(frames, {0: np.uint8(ids[0] == 1) * 255}, n_superpixels=100)
    for newcomer in ({"masks": {3: ids[3] == 2}}, {"points": [(3, 50, 98, 1)]}):
        assert white.correct(**newcomer).ids.tolist() == [1, 255]
    void = np.where(np.arange(120) > 110, 255, 2 * (ids[3] == 2))
    assert not white.correct({3: void}).volume()[3, :, 111:].any()


@pytest.mark.parametrize("way", ["inner first", "outer first", "outer later", "outer as a mask"])
def test_an_object_inside_another_keeps_its_prompt(way):
    frames, ids = squares(3)[0] // 4, np.zeros((3, 72, 120), np.uint8)
    ids[:, 10:60, 30:90], ids[:, 28:42, 52:68] = 1, 2
    frames[ids == 1], frames[ids == 2] = (230, 210, 40), (30, 90, 190)
    graph, outer, inner = (
        vg.build_graph(frames, 100),
        (0, 10, 30, 60, 90, 1),
        (0, 28, 52, 42, 68, 2),
    )
    result = {
        "inner first": lambda: vg.propagate(graph, boxes=[inner, outer]),
        "outer first": lambda: vg.propagate(graph, boxes=[outer, inner]),
        "outer later": lambda: vg.propagate(graph, boxes=[inner]).correct(boxes=[outer]),
        "outer as a mask": lambda: vg.propagate(graph, {0: ids[0] > 0}, boxes=[inner]),
    }[way]()
    assert agreement(result, ids) > 0.7


def test_a_prompt_that_yields_no_object_is_refused():
    frames, ids = squares(2)
    with pytest.raises(vg.InputError, match="object 1 has no superpixel"):
        vg.propagate(frames, boxes=[(0, 8, 6, 26, 24, i) for i in (1, 2)], n_superpixels=100)
    with pytest.raises(vg.InputError, match="object 5 has no superpixel"):
        vg.propagate(frames, points=[(0, 70, 5, 5)], superpixels=ids, background=0)


@pytest.mark.parametrize(("key", "cleared"), [(0, 7), (0, 8), (15, 7), (15, 8)])
def test_a_cleared_frame_at_a_seam_ends_no_object(key, cleared):
    frames, ids = squares(16)
    ids[cleared] = 0
    result = vg.propagate(
        frames, {key: ids[key], cleared: ids[cleared]}, n_superpixels=100, window=8
    )
    assert agreement(result, ids) > 0.8


def test_frames_with_no_interval_have_no_seconds():
    frames, ids = squares(2)
    assert np.isnan(vg.propagate(frames, {0: ids[0]}, n_superpixels=50).box_table()["time"]).all()


@pytest.mark.parametrize("window", [None, 12])
def test_a_still_object_survives_a_passer_by(window):
    frames = squares(24)[0][:1].repeat(24, 0)
    ids = squares(1)[1].repeat(24, 0) % 2
    for t in range(24):
        passing = np.s_[t, :40, max(5 * t - 30, 0) : max(5 * t - 4, 0)]
        frames[passing], ids[passing] = (60, 80, 220), 0
    result = vg.propagate(frames, {0: ids[0]}, n_superpixels=100, window=window)
    assert (result.volume()[14:] == ids[14:]).mean() > 0.995 and result.volume()[-1].any()


def test_a_covered_object_is_told_from_its_twin_by_where_it_was():
    frames, ids = (each[:1].repeat(20, 0) for each in squares(1, second_from=1))
    frames[:, 8:26, 90:108] = frames[:, 8:26, 6:24]
    for t in range(20):
        passing = np.s_[t, :40, max(6 * t - 50, 0) : min(max(6 * t - 6, 0), 70)]
        frames[passing], ids[passing] = (60, 80, 220), 0
    assert (
        agreement(vg.propagate(frames, {0: ids[0]}, n_superpixels=100), ids, slice(14, None)) > 0.8
    )


def test_an_object_is_absent_before_it_enters():
    frames, ids = squares(16)
    for t in range(16):
        entering = np.s_[t, 44:62, max(4 * t - 42, 0) : max(4 * t - 24, 0)]
        frames[entering], ids[entering] = (220, 60, 200), 3
    found = vg.propagate(frames, {15: ids[15] == 3}, n_superpixels=100).volume()
    assert not found[:7].any() and (found[10:] > 0)[ids[10:] == 3].mean() > 0.9


def test_a_small_object_is_kept():
    frames, ids = np.repeat(data.coffee()[None, :300], 4, 0), np.zeros((4, 300, 600), np.uint8)
    for t in range(4):
        ids[t, 200:207, 100 + 2 * t : 107 + 2 * t] = 1
    frames[ids > 0] = 40, 220, 230
    found = vg.propagate(frames, {0: ids[0]}).volume()
    assert all(
        0 < own.sum() < 400 and own[mask > 0].any() for own, mask in zip(found, ids, strict=True)
    )


def two_coloured(n_frames):
    """The yellow square of `squares`, with a red one that is fixed to its side."""
    frames, ids = squares(n_frames, second_from=n_frames)
    side = np.roll(ids == 1, 18, axis=2)
    frames[side], ids[side] = (220, 50, 50), 2
    return frames, ids


@pytest.mark.parametrize("kind", ["click", "mask"])
def test_a_correction_holds_in_the_frames_either_side(kind):
    frames, ids = two_coloured(14)
    both = vg.propagate(frames, {0: ids[0] > 0}, n_superpixels=100)
    assert (both.volume() > 0)[ids == 2].mean() > 0.9
    correction = {"points": [(8, 17, 49, 0)]} if kind == "click" else {"masks": {8: ids[8] == 1}}
    fixed = both.correct(**correction)
    assert agreement(fixed, ids % 2, slice(5, None)) > 0.8
    assert (fixed.volume()[0] == (ids[0] > 0)).all()
    back = fixed.correct(points=[(12, 17, 57, 1)]).volume()  # Until something contradicts it.
    assert (back[12:] > 0)[ids[12:] == 2].mean() > 0.8 and not back[8][ids[8] == 2].any()


def test_later_clicks_beside_an_object_do_not_take_the_backdrop():
    frames, ids = two_coloured(4)
    y, x = np.argwhere(ids[0] == 1).mean(axis=0).astype(int)
    points = [(0, y, x, 1), (0, y + 14, x, 1), (0, y + 14, x + 12, 1)]
    assert not ids[0, y + 14].any()
    assert (vg.propagate(frames, points=points, n_superpixels=100).volume() > 0).mean() < 0.35


def test_a_later_prompt_wins_its_object():
    frames, ids = two_coloured(12)
    first = vg.propagate(frames, {0: ids[0] > 0}, n_superpixels=100)
    assert agreement(first.correct({6: 2 * (ids[6] == 2)}), ids, slice(4, None)) > 0.8


def test_a_click_amends_the_mask_of_its_frame_even_on_one_frame():
    frames, ids = two_coloured(3)
    alone = vg.build_graph(frames, 100).subgraph(1)
    result = vg.propagate(alone, {0: ids[1] > 0}, points=[(0, 17, 35, 1), (0, 17, 35, 0)])
    assert agreement(result, ids[1:2] % 2) > 0.8
    assert result.details["confidence"].shape == (alone.n_nodes,)


def test_only_propagate_can_be_corrected():
    frames, ids = squares(2)
    edited = vg.propagate(frames, {0: ids[0]}, n_superpixels=50).merge(1, 2)
    for result in (edited, vg.track(frames, ids)):
        with pytest.raises(vg.InputError, match="only a result of propagate"):
            result.correct(points=[(0, 1, 1, 0)])
