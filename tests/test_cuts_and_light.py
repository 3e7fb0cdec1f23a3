"""Scene cuts are found however the picture is dressed, and a jump in light is no cut."""

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from skimage import data as photos

import vidgraph as vg
from vidgraph.cues.cuts import linked_frames
from vidgraph.cues.light import light_jump, steady_light


def pan(photo, n_frames, size=(128, 72)):
    views = (photo[:260, 3 * t : 380 + 3 * t] for t in range(n_frames))
    return np.array([cv2.resize(view, size, interpolation=cv2.INTER_AREA) for view in views])


def as_bytes(frames):
    return np.uint8(np.clip(np.round(frames), 0, 255))


def pillarboxed(frames, fill):
    dressed = np.pad(frames[:, :, 44:84], [(0, 0), (0, 0), (44, 44), (0, 0)], constant_values=fill)
    for t, frame in enumerate(dressed):
        cv2.putText(frame, f"0:0{t}", (3, 12), 0, 0.4, (255, 255, 0))
    return dressed


def blurred_bars(frames):
    dressed = np.array([cv2.GaussianBlur(frame, (0, 0), 6) for frame in frames])
    dressed[:, :, 44:84] = frames[:, :, 44:84]
    return dressed


DRESSES = {
    "plain": lambda f: f,
    "black bars": lambda f: pillarboxed(f, 0),
    "grey bars": lambda f: pillarboxed(f, 128),
    "blurred bars": blurred_bars,
    "a frame": lambda f: np.pad(f, [(0, 0), (20, 20), (30, 30), (0, 0)], constant_values=230),
    "dark": lambda f: as_bytes(0.15 * f + np.random.default_rng(0).normal(0, 2, f.shape)),
}
JUMPS = {
    "dimming": lambda f: 0.3 * f,
    "white balance": lambda f: f * [1.2, 1, 0.65],
    "haze": lambda f: 0.7 * f + 70,
    "flash": lambda f: 2.0 * f + 30,
}


@pytest.mark.parametrize("dress", DRESSES)
def test_a_cut_is_found_and_nothing_else(dress):
    frames = DRESSES[dress](np.concatenate([pan(photos.coffee(), 3), pan(photos.rocket(), 3)]))
    assert linked_frames(frames).tolist() == [True, True, False, True, True]
    assert light_jump(*frames[:2]) is None


def test_a_blank_frame_is_a_shot_and_a_new_object_is_not():
    picture = pan(photos.coffee(), 1)[0]
    for level in (0, 128, 255):
        blank = np.full_like(picture, level)
        assert linked_frames([picture, blank, blank, picture]).tolist() == [False, True, False]
    for before in (picture, np.full_like(picture, 100)):
        after = cv2.circle(before.copy(), (64, 36), 22, (0, 0, 255), -1)
        assert linked_frames([before, after]).all()
        assert light_jump(before, after) is None


def test_a_known_jump_is_measured_despite_motion():
    first, second = pan(photos.chelsea(), 2)
    gain, offset = light_jump(first, as_bytes(second * [0.5, 0.8, 1.1] + 10))
    np.testing.assert_allclose(gain, [2, 1.25, 1 / 1.1], rtol=0.05)
    np.testing.assert_allclose(offset, -10 * gain, atol=6)


@pytest.mark.parametrize("jump", JUMPS)
def test_a_jump_in_light_ends_no_ids_and_changes_no_stored_value(jump):
    frames = pan(photos.astronaut(), 6)
    lit = slice(3, 4 if jump == "flash" else None)
    frames[lit] = as_bytes(JUMPS[jump](frames[lit]))
    graph = vg.build_graph(frames, 100)
    volume = vg.segment(graph, n_segments=15).volume()
    assert min(np.isin(volume[t], volume[2]).mean() for t in (3, 4)) > 0.9
    assert (graph.pixels.frames == frames).all()
    own = graph.nodes_in(3)
    mean = np.average(graph.node_values("channels")[own], 0, graph.node_values("area")[own])
    np.testing.assert_allclose(mean, frames[3].mean(axis=(0, 1)), rtol=1e-5)


def test_the_light_stays_steady_across_windows(tmp_path):
    frames = pan(photos.astronaut(), 14, (80, 48))
    frames[4:] = as_bytes(frames[4:] * [0.9, 0.7, 0.35])
    vg.segment_long(frames, tmp_path / "labels.npz", window=8, n_segments=12, n_superpixels=80)
    volume = vg.read_labels(tmp_path / "labels.npz")
    assert np.isin(volume[-1], volume[0]).mean() > 0.9


def test_a_carried_correction_fades():
    frames = [np.full((4, 4, 3), 50, np.uint8)] * 300
    steadied = steady_light(frames, np.ones(299, bool), np.array([[2.0] * 3, [10.0] * 3]))
    levels = np.array([frame[0, 0, 0] for frame in steadied], int)
    assert (levels[0], levels[-1], np.abs(np.diff(levels)).max()) == (110, 50, 2)


@given(arrays(np.uint8, st.tuples(st.just(3), st.integers(1, 9), st.integers(1, 40), st.just(3))))
def test_any_frames_are_accepted(frames):
    steadied = steady_light(frames, linked_frames(frames))
    assert (np.shape(steadied), np.asarray(steadied).dtype) == (frames.shape, np.uint8)
