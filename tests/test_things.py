"""The two levels of the default hierarchy, and constraints on it."""

import itertools

import cv2
import networkx as nx
import numpy as np
import pytest
from helpers import weighted_graphs
from hypothesis import given
from hypothesis import strategies as st
from skimage import data as photos

import vidgraph as vg
from vidgraph.features.hierarchy import THINGS_CHANCE
from vidgraph.features.merge_score import wrong_merge_chance
from vidgraph.features.region_sums import regions_of
from vidgraph.features.semantics import semantics


def two_discs(n_frames, size=(72, 96)):
    """Return frames and ids of two discs that cross a grainy floor."""
    y, x = np.indices(size)
    frames = np.random.default_rng(0).integers(95, 105, (1, *size, 3), np.uint8).repeat(n_frames, 0)
    ids = np.ones((n_frames, *size), np.uint8)
    for t, sway in enumerate(25 * np.sin(np.arange(n_frames) / 15)):
        ids[t][np.hypot(y - 20, x - 45 - sway) < 11] = 2
        ids[t][np.hypot(y - 52, x - 50 + sway) < 11] = 3
    frames[ids == 2], frames[ids == 3] = (220, 40, 40), (40, 60, 220)
    return frames, ids


def pan(photograph, n_frames):
    crops = (photograph[:260, 2 * t : 400 + 2 * t] for t in range(n_frames))
    return np.array([cv2.resize(crop, (96, 64), interpolation=cv2.INTER_AREA) for crop in crops])


@pytest.mark.parametrize("n_frames", [1, 8])
def test_a_plain_scene_gives_its_few_things_whole(n_frames):
    frames, ids = two_discs(n_frames)
    result = vg.segment(frames)
    assert result.n_segments <= 5 and vg.evaluate(result, ids)["iou"] > 0.85
    assert result.cut("supervoxels").n_segments == 100
    assert vg.segment(pan(photos.astronaut(), n_frames)).n_segments > result.n_segments


def test_the_things_are_where_every_merge_is_more_likely_wrong(graph):
    result = vg.segment(graph)
    for count, done in ((result.n_segments, True), (result.n_segments + 1, False)):
        regions = regions_of(graph).merged(result.tree.cut(count))
        assert (wrong_merge_chance(regions, level="things").min() > THINGS_CHANCE) == done


def test_levels_are_named_alike_everywhere(graph, tmp_path, cli):
    result = vg.segment(graph, n_segments=7)
    graph.save(source := tmp_path / "graph.h5")
    vg.write_result(result, stored := tmp_path / "result.h5")
    for level in ("things", "supervoxels"):
        expected = vg.segment(graph, level=level).volume()
        assert np.array_equal(result.cut(level).volume(), expected)
        for name, file in (("segment", source), ("cut", stored)):
            assert cli(name, file, "--level", level, "-o", out := tmp_path / "out.npz")[0] == 0
            assert np.array_equal(vg.read_labels(out), expected)


def test_levels_that_do_not_exist_are_refused(graph):
    for call, message in (
        (lambda: vg.segment(graph, level="things", n_segments=3), "not both"),
        (lambda: vg.segment(graph, level="things", distance="color"), "merge score"),
        (lambda: vg.segment(graph).cut("thing"), "things"),
        (lambda: vg.segment(graph, "leiden").cut("things"), "names no levels"),
    ):
        with pytest.raises(vg.InputError, match=message):
            call()


def test_a_short_shot_beside_a_long_one_is_not_starved():
    shots = pan(photos.astronaut(), 12), pan(photos.coffee(), 2)
    result = vg.segment(np.concatenate(shots))
    parts = np.split(result.cut("supervoxels").volume(), [12])
    assert [len(np.unique(part)) for part in parts] == [100, 100]
    alone = vg.segment(shots[1]).n_segments
    assert len(np.unique(result.volume()[12:])) == pytest.approx(alone, rel=0.4)


def test_things_keep_their_ids_through_a_long_video(tmp_path):
    frames, ids = two_discs(130)
    vg.segment_long(frames, tmp_path / "r.h5", window=30, n_superpixels=60)
    result = vg.load_result(tmp_path / "r.h5")
    assert result.n_segments <= 8 and vg.evaluate(result, ids)["iou"] > 0.85
    assert result.cut("supervoxels").n_segments == 130


def test_the_embedding_is_carried_between_key_frames():
    graph = vg.build_graph(pan(photos.astronaut(), 9), 100)
    carried, direct = graph.node_values("semantic"), semantics(graph, every=1)
    np.testing.assert_allclose(np.linalg.norm(carried, axis=1), 1, atol=1e-4)
    cosine = (carried * direct).sum(axis=1)
    assert cosine[graph.frame % 8 == 0].min() > 0.999 and np.median(cosine[graph.frame == 4]) > 0.9
    assert np.median(direct @ direct.T) < 0.7


@given(weighted_graphs(), st.data())
def test_constraints_hold_at_every_level_or_contradict(case, data):
    n, edges, weights = case
    pairs = st.lists(st.tuples(st.integers(0, n - 1), st.integers(0, n - 1)), max_size=4)
    together, apart = data.draw(pairs), data.draw(pairs)
    graph, joined = vg.VideoGraph.from_edges(edges, n_nodes=n, distance=weights), nx.empty_graph(n)
    joined.add_edges_from(together)
    if any(nx.has_path(joined, a, b) for a, b in apart):
        with pytest.raises(vg.InputError, match="contradictory"):
            vg.segment(graph, together=together, apart=apart)
        return
    result = vg.segment(graph, together=together, apart=apart)
    for count in range(1, nx.number_connected_components(joined) + 1):
        labels = result.cut(count).labels
        assert all(labels[a] == labels[b] for a, b in together)
        assert all(labels[a] != labels[b] for a, b in apart)


def test_constraints_hold_in_stages_of_many_merges(graph):
    rng = np.random.default_rng(0)
    apart = graph.edges[rng.choice(graph.n_edges, 6, replace=False)]
    together = rng.choice(np.setdiff1d(np.arange(graph.n_nodes), apart), (3, 2), replace=False)
    for count in (None, 20, 200):
        result = vg.segment(graph, n_segments=count, together=together, apart=apart)
        assert count in (None, result.n_segments)
        assert np.equal(*result.labels[together.T]).all()
        assert np.not_equal(*result.labels[apart.T]).all()
    with pytest.raises(vg.InputError, match="contradictory"):
        vg.segment(graph, n_segments=2, apart=list(itertools.combinations((0, 9, 99), 2)))
