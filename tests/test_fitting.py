"""Scores of the user's own: the table that they read, their fitting, and their files."""

import numpy as np
import pytest
from scipy.special import expit, log_expit
from sklearn.linear_model import LogisticRegression

import vidgraph as vg
from vidgraph.algorithms.perceptron import Perceptron, _gradients
from vidgraph.features.votes import count_votes


def halves(n_frames):
    """Return a graph whose truth is in no picture: only the attribute ``dye`` tells of it."""
    graph = vg.build_graph(vg.sample_clip(n_frames, (48, 72)), 120)
    side = 1 + (graph.node_values("x") + graph.node_values("y") > 60)
    graph.set_node_values("dye", side + np.random.default_rng(n_frames).normal(0, 0.1, len(side)))
    return graph, graph.paint(side)


@pytest.fixture(scope="module")
def dyed():
    graph, truth = halves(4)
    return vg.fit_merge_score([graph], [truth], attributes=["dye"], rounds=2)


def test_a_fitted_score_learns_from_the_users_attribute(dyed):
    graph, truth = halves(3)
    assert vg.evaluate(vg.segment(graph, score=dyed), truth)["iou"] > 0.9
    assert vg.evaluate(vg.segment(graph, "multicut", score=dyed), truth)["iou"] > 0.8
    assert vg.evaluate(vg.segment(graph, n_segments=2), truth)["iou"] < 0.7
    with pytest.raises(vg.InputError, match="dye"):
        vg.segment(vg.sample_clip(2, (24, 32)), score=dyed)


def test_one_labelled_frame_and_any_estimator_will_do():
    (graph, truth), estimator = halves(4), LogisticRegression(max_iter=2000)
    score = vg.fit_merge_score([graph], [{1: truth[1]}], estimator, attributes="dye", rounds=1)
    assert vg.evaluate(vg.segment(graph, score=score, n_segments=2), truth)["iou"] > 0.8
    assert not hasattr(estimator, "coef_")


def test_a_saved_score_is_plain_data(dyed, tmp_path):
    graph, _ = halves(2)
    dyed.save(path := tmp_path / "score.npz")
    assert all(array.dtype != object for array in np.load(path).values())
    assert np.array_equal(vg.border_chance(graph, path), vg.border_chance(graph, dyed))
    path.write_bytes(path.read_bytes()[:500])
    with pytest.raises(vg.InputError, match="score.npz"):
        vg.segment(graph, score=path)


def test_a_score_reaches_long_video_and_the_command_line(tmp_path, cli):
    frames = np.asarray(vg.sample_clip(6, (24, 32)))
    never = Perceptron(("boundary",), (*np.zeros((2, 1, 2), "f4"), np.float32([[0, 9]])))
    vg.MergeScore(never, level="things").save(path := tmp_path / "score.npz")
    np.save(clip := tmp_path / "clip.npy", frames)
    for more in ([], ["--window", 4]):
        assert cli("segment", clip, "--score", path, "-o", tmp_path / "r.npz", *more)[0] == 0
        assert vg.read_labels(tmp_path / "r.npz").max() == 100


def test_own_features_equal_plain_means():
    graph, _ = halves(2)
    graph.set_edge_values("mine", np.arange(graph.n_edges) % 7)
    table, (u, v) = vg.pair_features(graph, ["dye", "mine"]), graph.edges.T
    dye, area = graph.node_values("dye"), graph.node_values("area")
    np.testing.assert_allclose(table["dye_gap"], np.abs(dye[u] - dye[v]), atol=1e-5)
    np.testing.assert_allclose(table["dye_step"], table["dye_gap"], atol=1e-5)
    np.testing.assert_allclose(table["smaller_dye"], dye[np.where(area[u] <= area[v], u, v)], 1e-5)
    np.testing.assert_allclose(table["mine_mean"], graph.edge_values("mine"), 1e-5)
    by_table = vg.border_chance(graph, lambda pairs: pairs["boundary"].clip(0, 1))
    np.testing.assert_allclose(by_table, table["boundary"].clip(0, 1))


def test_unknown_and_other_say_only_what_they_know():
    graph = vg.build_graph(
        np.zeros((1, 8, 40, 3), np.uint8), superpixels=[[np.arange(40) // 8] * 8]
    )
    truth = graph.paint(np.array([0, 5, -1, -1, 5]))
    found = count_votes(graph, truth).disagreement(np.array([[0, 1], [1, 2], [2, 3], [1, 4]]))
    np.testing.assert_allclose(found, [np.nan, 1, np.nan, 0], atol=1e-6)


def test_bad_truths_and_scores_are_refused():
    graph, truth = halves(2)
    for call, message in (
        (lambda: vg.fit_merge_score([graph], [truth == 1]), "background"),
        (lambda: vg.fit_merge_score([graph], [truth[:1]]), "shape"),
        (lambda: vg.fit_merge_score([graph], [truth / 2]), "whole ids"),
        (lambda: vg.fit_merge_score([graph], []), "as many"),
        (lambda: vg.fit_merge_score(graph, truth), "lists"),
        (lambda: vg.segment(graph, score=lambda pairs: pairs["color_step"] + 2), "from 0 to 1"),
        (lambda: vg.segment(graph, score=3), "function"),
    ):
        with pytest.raises(vg.InputError, match=message):
            call()


def test_back_propagation_equals_finite_differences():
    rng = np.random.default_rng(0)
    layers = [rng.normal(size=shape) for shape in ((5, 4), (3, 6), (1, 4))]
    x, targets = rng.normal(size=(20, 3)), expit(rng.normal(size=20))

    def loss():
        odds = Perceptron(tuple("abc"), tuple(layers))._forward(x)[0]
        return -np.mean(targets * log_expit(odds) + (1 - targets) * log_expit(-odds))

    for layer, gradient in zip(layers, _gradients(layers, x, targets), strict=True):
        for index in np.ndindex(layer.shape):
            before = loss()
            layer[index] += 1e-7
            assert (loss() - before) / 1e-7 == pytest.approx(gradient[index], abs=1e-4)
            layer[index] -= 1e-7
