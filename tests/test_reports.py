"""Error bars, mirror images, volume F, and trees from other tools."""

import higra
import numpy as np
import pytest
from helpers import same_partition
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy import stats
from scipy.cluster import hierarchy

import vidgraph as vg


def report_of(scores, **more):
    """Make a report from (method, clip, mirror) scores."""
    return vg.Report(
        [
            {"clip": f"c{c}", "mirror": k, "method": f"m{m}", "level": 5, "segments": 5}
            | {"acc": score, "ue": score, "iou": score}
            | {name: values[c] for name, values in more.items()}
            for (m, c, k), score in np.ndenumerate(scores)
        ]
    )


@given(st.integers(0, 999), st.integers(2, 9), st.integers(1, 4), st.sampled_from([0.8, 0.95]))
def test_intervals_agree_with_scipys_t_tests(seed, n_clips, n_mirrors, confidence):
    scores = np.random.default_rng(seed).random((2, n_clips, n_mirrors))
    report, (old, new) = report_of(scores), scores.mean(axis=2)
    [row] = report.difference("m1", "m0", confidence=confidence)
    paired = stats.ttest_rel(new, old).confidence_interval(confidence)
    assert (row["low"], row["high"]) == pytest.approx(paired)
    assert (row["clips"], row["higher"]) == (n_clips, (new > old).sum())
    row = report.intervals("iou", confidence)[1]
    alone = stats.ttest_1samp(new, 0).confidence_interval(confidence)
    assert (row["low"], row["high"]) == pytest.approx(alone)


def test_a_difference_is_that_of_the_summary_where_clips_hold_several_objects():
    report = report_of(np.array([[[10.0], [20]], [[14], [28]]]), objects=[3, 1])
    assert [row["acc"] for row in report.summary] == [12.5, 17.5]
    assert report.difference("m1", "m0", "acc")[0]["difference"] == 5


def test_one_clip_gives_no_certainty_and_wrong_names_are_refused():
    report = report_of(np.array([[[0.1, 0.1]], [[0.9, 0.9]]]))
    assert report.difference("m1", "m0")[0]["low"] == -np.inf
    with pytest.raises(vg.InputError, match="m0.*m1"):
        report.difference("mine", "m0")
    with pytest.raises(vg.InputError, match="iou"):
        report.difference("m1", "m0", "IoU")


def test_a_written_report_holds_differences_and_bars(tmp_path):
    report = report_of(np.random.default_rng(0).random((2, 3, 1)))
    report.write(tmp_path)
    assert len((tmp_path / "differences.csv").read_text().splitlines()) == 4
    rows = report.intervals()
    bar = vg.plot.score_by_count(rows, "iou").collections[0].get_segments()[0]
    assert bar[:, 1].tolist() == [rows[0]["low"], rows[0]["high"]]


class ByGrey:
    """Labels the nodes of a clip that is a picture of its own truth."""

    graph_options = {"superpixels": lambda rgb: rgb[..., 0].astype(int) + 1}  # noqa: RUF012

    def segment(self, graph):
        return vg.Segmentation(graph, graph.node_values("lab")[:, 0].round())


def test_mirror_images_keep_frames_and_sparse_truth_together():
    truth = np.ones((4, 24, 32), np.uint8)
    for t in range(4):
        truth[t, 2:10, 4 * t : 4 * t + 8] = 2
    clip, seen = vg.Clip("box", vg.read_video(100 * truth), [truth[:2]], np.arange(2)), set()

    def hook(graph):
        seen.add(graph.paint("lab").tobytes())

    report = vg.benchmark([clip, clip], [ByGrey()], hook=hook, mirrors=8)
    assert len(seen) == 8
    assert [row["iou"] for row in report.rows] == [1] * 16
    assert {row["clip"] for row in report.rows} == {"box", "box (2)"}


def test_methods_are_scored_at_their_own_and_at_named_levels(frames, truth, graph):
    clip = vg.Clip("sample", vg.read_video(frames[:3]), [truth[:3]], np.arange(3))
    report = vg.benchmark([clip], ["agglomerative", "leiden"], [None, "supervoxels"])
    result = vg.segment(frames[:3])
    assert [(row["method"], row["level"], row["segments"]) for row in report.summary] == [
        ("agglomerative", "own", result.n_segments),
        ("agglomerative", "supervoxels", result.cut("supervoxels").n_segments),
        ("leiden", "own", vg.segment(frames[:3], "leiden").n_segments),
    ]


@given(*[arrays(int, (2, 3, 4), elements=st.integers(0, 3)).filter(np.any)] * 2)
def test_volume_f_by_brute_force(labels, truth):
    table = np.array([[((labels == s) & (truth == g)).sum() for g in (1, 2, 3)] for s in range(4)])
    scores = vg.evaluate(labels, truth)
    if table.any(axis=0).sum() == 1:
        assert "volume_f" not in scores
        return
    free = table.sum(axis=0).max()
    precision = (table.max(axis=1).sum() - free) / (table.sum() - free)
    recall = table.max(axis=0).sum() / table.sum()
    assert scores["volume_f"] == pytest.approx(stats.hmean([precision, recall]))


@given(st.integers(0, 99), st.integers(2, 20), st.sampled_from(["single", "average", "ward"]))
def test_a_tree_from_a_linkage_cuts_as_scipy_does(seed, n, method):
    linkage = hierarchy.linkage(np.random.default_rng(seed).random((n, 2)), method)
    tree = vg.MergeTree.from_linkage(linkage)
    np.testing.assert_allclose(tree.linkage(), linkage)
    for count in range(1, n):
        assert same_partition(tree.cut(count), hierarchy.fcluster(linkage, count, "maxclust"))


def test_a_tree_from_higra():
    graph = higra.UndirectedGraph(4)
    graph.add_edges([0, 1, 2], [1, 2, 3])
    found = higra.binary_partition_tree_single_linkage(graph, np.array([1.0, 9, 2]))
    tree = vg.MergeTree.from_linkage(higra.binary_hierarchy_to_scipy_linkage_matrix(*found))
    assert tree.cut(2).tolist() == [0, 0, 1, 1]


@pytest.mark.parametrize(
    "linkage",
    [
        [[0, 1, 1]],
        [[0, 0, 1, 2]],
        [[0, 3, 1, 2], [1, 2, 2, 3]],
        [[0, 0.5, 1, 2]],
        [[0, 1, np.nan, 2]],
    ],
)
def test_a_broken_linkage_is_refused(linkage):
    with pytest.raises(vg.InputError, match="linkage"):
        vg.MergeTree.from_linkage(linkage)
