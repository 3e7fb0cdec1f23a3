"""Merging and splitting the segments of a result."""

import numpy as np
import pytest
from helpers import same_partition

import vidgraph as vg
from vidgraph.graph.runs import encode


def from_tree(graph, tmp_path):
    return vg.segment(graph, n_segments=6)


def own_ids(graph, tmp_path):
    return vg.Segmentation(graph, 10 * (from_tree(graph, tmp_path).labels - 1), background=0)


def stored(graph, tmp_path):
    vg.write_result(from_tree(graph, tmp_path), tmp_path / "lean.h5")
    return vg.load_result(tmp_path / "lean.h5")


def refined(graph, tmp_path):
    result = from_tree(graph, tmp_path)
    runs = list(map(encode, np.roll(result.volume(), 2, axis=2)))
    return vg.Segmentation(graph, result.labels, background=0, runs=runs)


def of_regions(graph, tmp_path):
    return vg.segment(vg.segment(graph, n_segments=60).region_graph(), "leiden")


@pytest.mark.parametrize("make", [from_tree, own_ids, stored, refined, of_regions])
def test_other_segments_keep_their_ids_and_pixels(graph, tmp_path, make):
    result = make(graph, tmp_path)
    before, (a, b, c) = result.volume(), result.ids[:3].tolist()
    joined = result.merge(c, a)
    assert np.array_equal(joined.volume(), np.where(before == a, c, before))

    halves = result.split(b)
    after, new = halves.volume(), result.ids[-1] + 1
    assert np.array_equal(np.where(after == new, b, after), before)
    assert (after == b).any() and (after == new).any()
    volumes = np.bincount(halves.labels, halves.leaves.volumes)  # Of nodes, not finer outlines.
    assert volumes[b] >= volumes[new]
    halves.save(tmp_path / "edited.h5")
    assert np.array_equal(vg.load_result(tmp_path / "edited.h5").merge(b, new).volume(), before)
    assert np.array_equal(result.volume(), before)


def test_splits_follow_the_tree_through_other_edits(graph, tmp_path):
    result = vg.segment(graph, n_segments=6)
    finer = result.cut(7).labels
    [divided] = [i for i in result.ids if np.ptp(finer[result.labels == i])]
    assert same_partition(result.split(divided).labels, finer)
    result.merge(1, 5).save(tmp_path / "edited.h5")
    assert same_partition(vg.load_result(tmp_path / "edited.h5").split(1).labels, result.labels)


def test_without_a_tree_a_split_finds_the_object(graph, truth):
    halves = vg.Segmentation(graph, np.ones(graph.n_nodes)).split(1)
    assert min(np.bincount(halves.labels)[1:]) > 10
    assert len(set(halves.labels[graph.pool(truth == 2) > 0.9])) == 1


def test_separate_pieces_split_into_the_largest_and_the_rest():
    graph = vg.VideoGraph.from_edges([(1, 2)], n_nodes=4)
    assert vg.Segmentation(graph, [1, 1, 1, 1]).split(1).labels.tolist() == [2, 1, 1, 2]


def test_bad_edits_are_refused():
    result = vg.Segmentation(vg.VideoGraph.from_edges([(0, 1), (1, 2)]), [1, 1, 2])
    for call, reason in (
        (lambda: result.merge(1, 1), "two or more"),
        (lambda: result.merge(1, 3), "no segment 3"),
        (lambda: result.merge(0, 1), "at least 1"),
        (lambda: result.split(2), "too small"),
    ):
        with pytest.raises(vg.InputError, match=reason):
            call()
