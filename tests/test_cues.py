"""The cues of `build_graph`: the built-in ones against plain loops, and the user's own."""

import os
import subprocess
import sys
import threading

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from skimage import data

import vidgraph as vg
from vidgraph.cues.contours import gradient_norm
from vidgraph.cues.flow import estimate_flow, follow_flow, invert_flow
from vidgraph.cues.upsampling import _vote
from vidgraph.support.parallel import spread
from vidgraph.video.pixels import to_grey


def grid(rgb):
    y, x = np.indices(rgb.shape[:2])
    return y // 10 * 100 + x // 15


def gradient_contours(rgb):
    return vg.detect_boundaries(rgb, "gradient")


def flow_of(first, second):
    return estimate_flow(to_grey(first), to_grey(second))


def test_functions_give_the_graph_that_their_arrays_give(frames):
    frames = frames[:4]
    by_function = vg.build_graph(frames, superpixels=grid, contours=gradient_contours, flow=flow_of)
    pairs = list(zip(frames[:-1], frames[1:], strict=True))
    by_array = vg.build_graph(
        frames,
        superpixels=np.array([grid(frame) for frame in frames]),
        contours=np.array([gradient_contours(frame) for frame in frames]),
        flow=tuple(np.array([flow_of(*pair[::way]) for pair in pairs]) for way in (1, -1)),
    )
    for table in (vg.VideoGraph.node_table, vg.VideoGraph.edge_table):
        np.testing.assert_equal(table(by_function), table(by_array))


def test_a_function_is_called_alone_and_cannot_spoil_the_frames(frames, monkeypatch):
    monkeypatch.setenv("VIDGRAPH_THREADS", "4")
    busy = threading.Lock()

    def careless(rgb):
        assert busy.acquire(blocking=False)
        found = gradient_contours(rgb)
        rgb[:] = 0
        busy.release()
        return found

    np.testing.assert_array_equal(vg.build_graph(frames, contours=careless).pixels.frames, frames)


def test_functions_work_at_the_working_size(frames):
    graph = vg.build_graph(frames[:2], superpixels=grid, background=0, working_pixels=40 * 60)
    painted = graph.paint(graph.node_values("original_id"), fill=-1)
    assert painted.shape == frames[:2].shape[:3]
    assert (painted[:, :18, :28] == -1).all() and (painted[:, 24:36, 34:56] == 101).all()


@pytest.mark.parametrize(
    ("cue", "message"),
    [
        ({"contours": lambda rgb: rgb[..., 0]}, "from 0 to 1"),
        ({"contours": lambda rgb: np.zeros((3, 3))}, "contours function's result must have shape"),
        ({"flow": lambda a, b: np.full((*a.shape[:2], 2), np.nan)}, "NaN"),
        ({"superpixels": lambda rgb: None}, "superpixels function"),
    ],
)
def test_a_function_with_a_bad_result_is_named(frames, cue, message):
    with pytest.raises(vg.InputError, match=message):
        vg.build_graph(frames[:2], **cue)


def test_unknown_flow_takes_its_neighbours_value(frames):
    flow = np.full((1, *frames.shape[1:3], 2), 2, np.float32)
    flow[0, 5:30, 5:30, 0] = 1.67e9
    np.testing.assert_allclose(vg.build_graph(frames[:2], flow=flow).node_values("flow"), 2)


def test_inverted_flow_finds_what_a_mover_covers():
    first, second = np.full((2, 6, 20), 50, np.uint8)
    first[:, 4:8] = second[:, 7:11] = 200
    forward = np.zeros((6, 20, 2), np.float32)
    forward[:, 4:8, 0] = 3
    backward = invert_flow(forward, first, second)
    assert (backward[:, 7:11, 0] == -3).all() and not backward[:, 11:].any()
    hidden = ~follow_flow(forward, backward)[1].reshape(6, 20)
    assert np.flatnonzero(hidden.all(axis=0)).tolist() == [8, 9, 10] and hidden.sum() == 18


def test_carried_contours_follow_a_pan():
    photo = data.astronaut()[::2, ::2]
    frames = np.array([photo[20:180, 4 * t : 4 * t + 192] for t in range(4)])
    carried, own = (
        vg.build_graph(frames, contours=name).pixels.contours[:, 8:-8, 8:-8]
        for name in ("learned-fast", "learned")
    )
    np.testing.assert_array_equal(carried[::2], own[::2])
    for t in (1, 3):
        assert 0 < np.abs(carried[t] - own[t]).mean() < np.abs(own[2] - own[t]).mean() / 2


def test_contours_are_not_carried_across_a_cut():
    frames = np.array([data.coffee()[:96, :128], data.chelsea()[:96, :128]])
    carried, own = (vg.build_graph(frames, contours=name) for name in ("learned-fast", "learned"))
    np.testing.assert_array_equal(carried.pixels.contours, own.pixels.contours)


def test_a_ball_too_fast_for_the_flow_keeps_its_outline():
    frames, (y, x) = np.array([data.chelsea()[:160, :240]] * 4), np.mgrid[:160, :240]
    balls = np.array([np.hypot(y - 80, x - 30 - 60 * t) < 7 for t in range(4)])
    frames[balls] = 30, 200, 60
    graph = vg.build_graph(frames)
    inside = graph.pool(balls.astype(float)) > 0.5
    for found, ball in zip(inside[graph.pixels.node_map], balls, strict=True):
        assert (found & ball).sum() > 0.9 * (found | ball).sum()


def test_flow_found_early_is_found_again_in_steady_light(frames):
    frames = frames[:6].copy()
    frames[4:] //= 2
    early, late = (vg.build_graph(frames, contours=name) for name in ("learned-fast", "gradient"))
    np.testing.assert_array_equal(early.pixels.forward, late.pixels.forward)


def test_gradient_norm_equals_central_differences():
    image = np.random.default_rng(0).random((7, 9, 3), np.float32)
    dy, dx = np.gradient(np.pad(image, [(1, 1), (1, 1), (0, 0)], "edge"), axis=(0, 1))
    expected = np.sqrt((dx**2 + dy**2).sum(axis=2))[1:-1, 1:-1]
    np.testing.assert_allclose(gradient_norm(image), expected, rtol=1e-5)


@given(st.integers(0, 99), st.integers(1, 5), st.integers(1, 6), st.integers(0, 9))
def test_upsampling_equals_a_vote_at_each_pixel(seed, h, w, more):
    rng, height, width = np.random.default_rng(seed), h + more, 2 * w + more
    ids = rng.choice(np.array([-1, 0, 0, 0, 0, 1, 2], np.int32), (h, w))
    small, large = (rng.integers(0, 256, (*s, 3), np.uint8) for s in ((h, w), (height, width)))
    runs = _vote(ids, small, large)
    assert (runs[:, 1] > 0).all()
    found = runs[:, 0].repeat(runs[:, 1]).reshape(height, width)
    for y, x in np.ndindex(height, width):
        row, down = divmod(max((y + 0.5) * h / height - 0.5, 0), 1)
        column, across = divmod(max((x + 0.5) * w / width - 0.5, 0), 1)
        votes = dict.fromkeys(range(-1, 3), 0.0)
        for i, j in np.ndindex(2, 2):
            voter = min(int(row) + i, h - 1), min(int(column) + j, w - 1)
            near = (down if i else 1 - down) * (across if j else 1 - across)
            gap = ((large[y, x] - small[voter].astype(float)) ** 2).sum()
            votes[ids[voter]] += (near + 0.02) / (gap + 100)
        assert votes[found[y, x]] == pytest.approx(max(votes.values()), rel=1e-4)


def test_temporal_edges_equal_a_pixel_walk(graph):
    pixels, overlap, visible = graph.pixels, {}, {}
    for y, x in np.ndindex(pixels.working_size):
        there = pixels.forward[0, y, x]
        j, i = np.floor(np.float32([x, y]) + there + 0.5).astype(int)
        if 0 <= i < pixels.working_size[0] and 0 <= j < pixels.working_size[1]:
            pair, back = (
                (pixels.node_map[0, y, x], pixels.node_map[1, i, j]),
                pixels.backward[0, i, j],
            )
            agree = ((there + back) ** 2).sum() < 0.01 * (there @ there + back @ back) + 0.5
            overlap[pair], visible[pair] = overlap.get(pair, 0) + 1, visible.get(pair, 0) + agree
    area, first_two = graph.node_values("area"), graph.subgraph(range(2))
    pairs = list(map(tuple, first_two.edges_of("temporal")))
    assert set(pairs) == {p for p in overlap if overlap[p] >= 0.1 * area[list(p)].min()}
    assert first_two.edge_values("overlap", "temporal").tolist() == [overlap[p] for p in pairs]
    shares = [visible[p] / overlap[p] for p in pairs]
    np.testing.assert_allclose(first_two.edge_values("visible", "temporal"), shares)


def test_opencv_keeps_to_our_threads_and_gets_its_own_back():
    before = cv2.getNumThreads()
    cv2.setNumThreads(3)
    try:
        assert spread(lambda _: cv2.getNumThreads(), range(4)) == [1] * 4
        assert cv2.getNumThreads() == 3
    finally:
        cv2.setNumThreads(before)


def test_the_runtime_keeps_no_record_of_its_use(tmp_path):
    """Left to itself, it stores an id for the machine and a queue of reports."""
    environment = {k: v for k, v in os.environ.items() if not k.startswith(("ORT_", "XDG_", "CI"))}
    code = (
        "import os, numpy; from vidgraph.cues.network import run_network;"
        "run_network('contours.onnx', numpy.zeros((1, 3, 32, 32), 'f'));"
        "assert 'ORT_DISABLE_TELEMETRY' not in os.environ"
    )
    subprocess.run(
        [sys.executable, "-c", code], env=environment | {"HOME": str(tmp_path)}, check=True
    )
    assert not [path for path in tmp_path.rglob("*") if path.is_file()]
