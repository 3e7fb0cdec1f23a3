"""Truth as people keep it: named, sparse, with void, and too large to hold."""

import json
import tracemalloc
from itertools import permutations
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from PIL import Image
from scipy import ndimage
from test_evaluation import save_annotators

import vidgraph as vg
from vidgraph.evaluation import precision_recall as pr
from vidgraph.evaluation.clips import precision_recall_counts, supervoxel_scores
from vidgraph.video.pairing import Frames, pair_frames

small_volumes = arrays(int, (3, 3, 4), elements=st.integers(1, 3))


def save(folder, images, pattern="{:05d}.png"):
    folder.mkdir(parents=True)
    for number, image in images.items():
        Image.fromarray(np.uint8(image)).save(folder / pattern.format(number))
    return folder


@pytest.fixture
def bar():
    """An object that is somewhere else in each of 12 frames."""
    ids = np.zeros((12, 16, 48), np.uint8)
    for t in range(12):
        ids[t, 4:12, 4 * t : 4 * t + 4] = 1
    return ids


@given(small_volumes, small_volumes)
def test_best_iou_and_boundaries_equal_brute_force(labels, truth):
    segments, regions = ([v == i for i in np.unique(v)] for v in (labels, truth))
    iou = [max((s & g).sum() / (s | g).sum() for s in segments) for g in regions]
    cross = ndimage.generate_binary_structure(3, 1)
    ours, theirs = (ndimage.morphological_gradient(v, footprint=cross) > 0 for v in (labels, truth))
    scores = vg.evaluate(labels * 2**40, -truth)
    assert scores["iou"] == pytest.approx(np.mean(iou))
    assert scores["br"] == pytest.approx(100 * (ours & theirs).sum() / max(theirs.sum(), 1))
    assert scores["bp"] == pytest.approx(100 * (ours & theirs).sum() / max(ours.sum(), 1))


def named(pattern, numbers):
    return [pattern.format(number) for number in numbers]


@pytest.mark.parametrize(
    ("names", "numbers", "truth", "expected"),
    [
        (named("{:05d}", range(4)), range(4), named("{:05d}", [0, 5, 10, 15]), {0: 0}),
        (named("{:05d}", range(4)), range(4), named("{:05d}", [1, 2, 3, 4]), {1: 0, 2: 1, 3: 2}),
        (["a", "b", "c"], None, ["b", "c", "d"], {1: 0, 2: 1}),
        (["a", "b"], None, ["x", "y"], {0: 0, 1: 1}),
        (named("t{}", range(9)), range(9), named("man_seg{}", [2, 7]), {2: 0, 7: 1}),
        (named("{}", [1, 2]), range(2), named("bus{}_GT", range(5)), {0: 0, 1: 1}),
        (None, range(2, 7, 2), named("{}", range(1, 9)), {0: 2, 1: 4, 2: 6}),
        (None, range(4), named("{}", [0, 3, 6, 9]), {0: 0, 3: 1}),
        (None, range(2), named("{}", [100, 101]), {0: 0, 1: 1}),
        (None, None, named("{}", [0, 5]), {0: 0, 1: 1}),
        (None, range(9), named("{}", [1, 6]), "count from 1"),
        (["0", "1"], None, ["1", "2"], "from 0 and from 1"),
        (["f1", "f2"], None, ["g7", "g8", "g9"], "not those of"),
        (["a", "b"], None, ["a", "a"], "same name"),
        (["a", "b"], None, ["x"], "has shape"),
    ],
)
def test_pairing(names, numbers, truth, expected):
    frames = Frames("clip", (len(names or numbers or truth), 1, 1), names, numbers)
    masks = Frames("truth", (len(truth), 1, 1), truth)
    if isinstance(expected, str):
        with pytest.raises(vg.InputError, match=expected):
            pair_frames(frames, masks)
    else:
        assert dict(zip(*pair_frames(frames, masks), strict=True)) == expected


@pytest.mark.parametrize("output", ["masks", "labels.npz"])
def test_sparse_truth_is_paired_by_name(bar, tmp_path, cli, output):
    clip = save(tmp_path / "clip", dict(enumerate(255 * bar)))
    truth = save(tmp_path / "truth", {t: bar[t] for t in (0, 3, 6, 9)})
    graph = vg.build_graph(vg.read_video(clip, start=2, stop=6), superpixels=bar[2:6])
    result = vg.Segmentation(graph, graph.node_values("original_id"), background=0)
    assert vg.evaluate_masks(result, truth) == {"j": 1, "f": 1}
    vg.write_result(result, tmp_path / output)
    assert json.loads(cli("evaluate", tmp_path / output, truth, "--json")[1])["iou"] == 1
    with pytest.raises(vg.InputError, match="frame 0 has no truth"):
        vg.evaluate_masks(result, truth, frames=[0])


def test_void_is_background_by_id_and_left_out_of_a_match(bar):
    truth, generous = bar.copy(), bar.copy()
    truth[:, :4], generous[:, :4] = 255, 1
    for masks in (bar, truth):
        assert vg.evaluate_masks(masks, truth) == {"j": 1, "f": 1}
    assert (
        vg.evaluate_masks(generous, truth) == vg.evaluate_masks(generous, bar) != {"j": 1, "f": 1}
    )
    assert vg.evaluate_masks(generous, truth, match=True) == {"j": 1, "f": 1}
    assert vg.evaluate_masks(bar, 255 * bar)["j"] == 1
    assert vg.evaluate_masks(bar * 128, np.where(bar, 128, truth))["j"] == 0.5


@pytest.mark.parametrize("flags", [[], ["--objects"]])
def test_memory_does_not_grow_with_length(tmp_path, cli, flags, monkeypatch):
    monkeypatch.setenv("VIDGRAPH_THREADS", "1")
    frame = np.arange(200 * 300, dtype=np.int32).reshape(200, 300) // 30_000
    peaks = []
    for n_frames in (5, 5, 100):
        np.savez_compressed(tmp_path / "labels.npz", np.broadcast_to(frame, (n_frames, 200, 300)))
        tracemalloc.start()
        assert cli("evaluate", *[tmp_path / "labels.npz"] * 2, *flags)[0] == 0
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[2] < peaks[1] + 10 * frame.nbytes


def test_vsb100_with_only_its_annotated_frames(tmp_path):
    regions = np.ones((48, 64), np.uint16)
    regions[:, 30:] = 2
    truth = regions.copy()
    truth[:9, :9] = 65535
    numbers = range(100, 161, 20)
    save(tmp_path / "Images/a", dict.fromkeys(numbers, regions), "image{}.png")
    for number in numbers:
        save_annotators(tmp_path / f"Groundtruth/a/image{number}.mat", truth)
    clip, labels = next(vg.read_dataset("vsb100", tmp_path)), np.array([regions] * 4)
    labels[:, :5, :5] = 2  # Wrong, but ignored.
    for counts in precision_recall_counts(labels, clip).values():
        assert pr.precision_recall(counts) == (1, 1)
    scores = supervoxel_scores(labels, clip)
    assert [scores[name] for name in ("acc", "ue", "br", "bp")] == [100, 0, 100, 100]
    labels[1:] = 1
    assert pr.precision_recall(precision_recall_counts(labels, clip)["bpr"]) == (1, 0.25)


def test_davis_splits_and_void(bar, tmp_path):
    truth = bar[:2].copy()
    truth[:, 0] = 255
    for name in "abc":
        save(tmp_path / "JPEGImages/480p" / name, dict(enumerate(bar[:2])))
        save(tmp_path / "Annotations/480p" / name, dict(enumerate(truth)))

    def names(**options):
        return "".join(clip.name for clip in vg.read_dataset("davis", tmp_path, **options))

    assert names() == "abc"
    with pytest.raises(vg.InputError, match="no splits"):
        names(split="train")
    for path, text in {
        "2017/val": "b\r\nc\r\n",
        "2016/val": "c\n",
        "480p/train": "/JPEGImages/480p/a/00000.jpg /Annotations/480p/a/00000.png \n" * 2,
    }.items():
        (tmp_path / "ImageSets" / path).parent.mkdir(parents=True)
        (tmp_path / "ImageSets" / f"{path}.txt").write_text(text)
    assert (names(), names(split="2016/val"), names(split="train")) == ("bc", "c", "a")
    with pytest.raises(vg.InputError, match="choices are: train, val"):
        names(split="test")
    clip = next(vg.read_dataset("davis", tmp_path))
    assert supervoxel_scores(bar[:2], clip)["ue"] == 0


@pytest.mark.parametrize("n_found", [1, 3, 4])
def test_matching_takes_the_best_of_every_assignment(n_found):
    def boxes(count):
        ids = np.zeros((3, 40, 60), np.uint8)
        for i, (y, x) in enumerate(rng.integers(0, 30, (count, 2)), 1):
            ids[i % 2 :, y : y + 14, x : x + 20] = i
        return ids

    def alone(i, k):
        pair = np.uint8(found == i), np.uint8(truth == k)
        return list(vg.evaluate_masks(*pair, range(3)).values())

    rng = np.random.default_rng(n_found)
    found, truth = boxes(n_found), boxes(3)
    table = np.array([[alone(i, k) for k in (1, 2, 3)] for i in range(1, max(n_found, 3) + 1)])
    options = [table[list(rows), range(3)].mean(0) for rows in permutations(range(len(table)), 3)]
    scores = vg.evaluate_masks(found, truth, match=True)
    assert list(scores.values()) == pytest.approx(max(options, key=sum))


def test_found_objects_are_matched_in_memory_and_from_files(tmp_path, cli):
    found = vg.load_result(Path(__file__).parent / "stored/found_v2.h5")
    truth = 2 * found.volume()
    truth[:, :4, :4] = 1
    np.save(tmp_path / "truth.npy", truth)
    vg.write_result(found, tmp_path / "found.npz")
    assert vg.evaluate_masks(found, truth)["j"] == 0.5
    for flags, j in [((), 0.5), (("--no-match",), 0)]:
        files = tmp_path / "found.npz", tmp_path / "truth.npy"
        assert json.loads(cli("evaluate", *files, "--objects", "--json", *flags)[1])["j"] == j
