import csv

import numpy as np
import pytest
from helpers import write_frames
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy.io import loadmat, savemat

import vidgraph as vg
from vidgraph.evaluation import precision_recall as pr
from vidgraph.evaluation.contours import contour_counts

LIBSVX = {
    "bus": (46.472513, 20.235603, 77.523817, 40.549542, 54.106976, 11.383314),
    "ice": (80.859647, 20.688404, 76.994017, 23.391071, 80.898225, 10.315736),
    "salesman": (88.647993, 1.832230, 57.207183, 6.580749, 88.905988, 1.231264),
}


def volumes(low):
    return arrays(int, (2, 3, 4), elements=st.integers(low, 3))


@pytest.mark.parametrize("clip", LIBSVX)
def test_metrics_equal_libsvx(data, clip):
    with np.load(data / "checks" / f"libsvx_{clip}.npz") as saved:
        scores = vg.evaluate(saved["labels"], saved["truth"])
    found = [scores[name] for name in ("acc", "ue", "br", "bp", "acc_2d", "ue_2d")]
    assert found == pytest.approx(LIBSVX[clip], abs=1e-4)


def test_boundary_precision_recall_equals_the_bsds_benchmark(data):
    folder, counts = data / "checks" / "bsds", []
    for path in sorted((folder / "ucm2").glob("*.mat")):
        truths = [
            t["Boundaries"][0, 0]
            for t in loadmat(folder / "groundTruth" / path.name)["groundTruth"][0]
        ]
        counts.append(
            contour_counts(loadmat(path)["ucm2"][2::2, 2::2], truths, np.arange(1, 6) / 6)
        )
    curve, expected = pr.Curve.from_counts(counts), np.loadtxt(folder / "eval_bdry_thr.txt")
    np.testing.assert_allclose([curve.recall, curve.precision], expected.T[1:3], atol=0.002)
    assert (curve.ods, curve.oss) == pytest.approx(
        np.loadtxt(folder / "eval_bdry.txt")[[3, 6]], abs=0.002
    )


def test_default_method_on_a_real_clip(data):
    (clip,) = vg.read_dataset("chen", data / "chen", clips=["salesman"], stop=20)
    assert vg.evaluate(vg.segment(clip.video, n_segments=100), clip.truth)["acc"] > 85


@given(volumes(0), volumes(1))
def test_metrics_equal_brute_force(labels, truth):
    segments, regions = ([v == i for i in np.unique(v)] for v in (labels, truth))
    acc = [
        sum((s & g).sum() for s in segments if (s & g).sum() >= s.sum() / 2) / g.sum()
        for g in regions
    ]
    ue = [sum(s.sum() for s in segments if (s & g).any()) / g.sum() - 1 for g in regions]
    video = np.random.default_rng(0).random((*labels.shape, 3))
    explained = sum(
        s.sum() * ((video[s].mean(0) - video.mean((0, 1, 2))) ** 2).sum() for s in segments
    )
    scores = vg.evaluate(labels, truth, video)
    assert (scores["acc"], scores["ue"]) == pytest.approx((100 * np.mean(acc), np.mean(ue)))
    assert scores["length"] == pytest.approx(np.mean([s.any((1, 2)).sum() for s in segments]))
    assert scores["explained_variation"] == pytest.approx(
        explained / (labels.size * video.var((0, 1, 2)).sum()), abs=1e-9
    )


@given(volumes(-1), st.lists(volumes(-1), min_size=1, max_size=3))
def test_volume_counts_equal_brute_force(labels, truths):
    expected = np.zeros(4)
    for truth in truths:
        valid = (labels >= 0) & (truth >= 0)
        segments = [(labels == i) & valid for i in (1, 2, 3)]
        regions = [(truth == i) & valid for i in np.unique(truth[valid])]
        if regions:
            shared = np.array([[(s & g).sum() for g in regions] for s in segments])
            largest = shared.sum(0).max()
            expected += [
                shared.max(1).sum() - largest,
                shared.sum() - largest,
                shared.max(0).sum() - len(regions),
                valid.sum() - len(regions),
            ]
    np.testing.assert_array_equal(pr.volume_counts(labels, truths), expected)


def test_trivial_segmentations(truth):
    voxels = np.arange(truth.size).reshape(truth.shape) + 1
    for labels, expected in ((np.ones_like(truth), (0, 1)), (voxels, (1, 0)), (truth, (1, 1))):
        assert pr.precision_recall(pr.volume_counts(labels, [truth])) == expected
    lines = pr.boundary_map(truth[0])
    assert pr.precision_recall(pr.boundary_counts(lines, [lines])) == (1, 1)
    assert pr.precision_recall(pr.boundary_counts(lines & False, [lines])) == (0, 0)


def test_aggregation_by_hand():
    curve = pr.Curve.from_counts([[[1, 1, 0, 1], [0, 1, 1, 1]]])
    assert (curve.ods, curve.oss, curve.ap) == pytest.approx((0.5, 0, 0.505), abs=1e-3)
    assert pr.Curve.from_counts([[[1, 2, 1, 4]]]).ap == 0.125
    assert pr.segment_spans([[[1, 2]], [[2, 2]], [[1, 3]]]).tolist() == [3, 2, 1]


def test_object_measures():
    truth = np.zeros((1, 100, 100), int)
    truth[:, 20:60, 20:60] = 7
    assert vg.evaluate_masks(np.roll(truth, 1, 2), truth) == pytest.approx({"j": 39 / 41, "f": 1})
    assert vg.evaluate_masks(0 * truth, truth) == {"j": 0, "f": 0}


def save_annotators(path, *regions):
    cells = np.empty((1, len(regions)), object)
    for i, ids in enumerate(regions):
        cells[0, i] = (
            np.empty((0, 0))
            if ids is None
            else {"Segmentation": ids, "Boundaries": pr.boundary_map(ids)}
        )
    path.parent.mkdir(parents=True, exist_ok=True)
    savemat(path, {"groundTruth": cells})


@pytest.fixture
def chen(tmp_path, frames, truth):
    write_frames(tmp_path / "frames" / "=clip", frames)
    write_frames(tmp_path / "truth" / "=clip", truth.repeat(2, 1).repeat(2, 2))
    return tmp_path


def test_readers(chen, frames, truth):
    root = chen
    assert (next(vg.read_dataset("chen", root)).truth == truth).all()

    write_frames(root / "davis/JPEGImages/480p/a", frames, "{}.jpg")
    write_frames(root / "davis/Annotations/480p/a", np.uint8(255 * (truth == 2)))
    clip = next(vg.read_dataset("davis", root / "davis", stop=3, scale=0.5))
    assert (clip.truth == 255 * (truth[:3, 1::2, 1::2] == 2)).all()

    write_frames(root / "seg/JPEGImages/a", frames, "{}.bmp")
    for i in (2, 3):
        write_frames(
            root / f"seg/GroundTruth/a/{i}",
            np.uint8(np.where(truth == i, 200, 90))[..., None].repeat(3, 3),
        )
    np.testing.assert_array_equal(
        next(vg.read_dataset("segtrack", root / "seg")).objects, [truth == 2, truth == 3]
    )

    write_frames(root / "vsb/Images/a", frames, "image{:03d}.png")
    save_annotators(root / "vsb/Groundtruth/a/image001.mat", truth[0], truth[0])
    save_annotators(root / "vsb/Groundtruth/a/image006.mat", truth[5], None)
    clip = next(vg.read_dataset("vsb100", root / "vsb"))
    assert clip.annotated.tolist() == [0, 5]
    assert (clip.truths[0] == truth[[0, 5]]).all()
    assert (clip.truths[1][1] == -1).all()
    scores = vg.benchmark([clip], counts=(4, 8, 30), precision_recall=True).precision_recall[0]
    assert scores["bpr_ods"] > 0.5
    assert scores["vpr_ods"] > 0.5

    write_frames(root / "bsds/images/val", frames[:1], "{}.jpg")
    save_annotators(root / "bsds/groundTruth/val/1.mat", truth[0])
    assert (
        next(vg.read_dataset("bsds500", root / "bsds")).boundaries[0][0]
        == pr.boundary_map(truth[0])
    ).all()
    with pytest.raises(vg.InputError, match="holds JPEGImages.480p"):
        vg.read_dataset("davis", root)


def test_benchmark_shares_graphs_and_compares_at_equal_counts(chen, truth):
    graphs = []

    def hook(graph):
        graphs.append(graph)
        region = graph.pool(truth[..., None] == np.unique(truth)).argmax(axis=1)
        graph.set_edge_values("oracle", graph.node_distance(region) > 0)

    methods = ["agglomerative", ("agglomerative", {"attributes": {"oracle": 9}}), vg.Leiden()]
    report = vg.benchmark(vg.read_dataset("chen", chen), methods, (4, 20), hook=hook)
    assert len(graphs) == 1
    assert [row["segments"] for row in report.summary[:4]] == [4, 20, 4, 20]
    assert report.summary[2]["acc"] > 95
    report.write(chen / "out")
    with open(chen / "out" / "clips.csv") as file:
        assert next(csv.DictReader(file))["clip"] == "'=clip"


@pytest.mark.parametrize("preset", ["le2016-pgp", "le2016-spectral", "yi2015", "yi2015-levels"])
def test_presets(chen, cli, preset):
    status, out, _ = cli(
        "benchmark", "chen", chen, "--preset", preset, "--stop", 3, "-k", 10, "-o", chen / "out"
    )
    assert status == 0
    assert out == (chen / "out" / "summary.md").read_text()
    assert (chen / "out" / "curves.png").stat().st_size > 10_000
