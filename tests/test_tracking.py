"""Linking instance masks into tracks."""

import csv
import pickle
import tracemalloc
from itertools import combinations

import cv2
import networkx as nx
import numpy as np
import pytest
import tifffile
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from matplotlib.figure import Figure
from PIL import Image
from scipy import stats
from skimage import data

import vidgraph as vg
from vidgraph.algorithms import packing
from vidgraph.linking import assignment, student

quick = settings(max_examples=40, deadline=None, derandomize=True)


def discs(frames, size=(96, 128)):
    """Draw each frame's {true id: (y, x, radius)}."""
    truth = np.zeros((len(frames), *size), np.int32)
    for mask, frame in zip(truth, frames, strict=True):
        for i, (y, x, radius) in frame.items():
            cv2.circle(mask, (x, y), radius, i, -1)
    return truth


def check(truth, parents=None, blank=False, **options):
    """Track like discs under shuffled ids, and require exactly the true tracks and parents."""
    rng = np.random.default_rng(0)
    masks = [np.append(0, 1 + rng.permutation(truth.max()))[frame] for frame in truth]
    tracks = vg.track(np.uint8(truth > 0) * np.uint8(0 if blank else 180), masks, **options)
    pairs = np.unique([tracks.volume().ravel(), truth.ravel()], axis=1)
    assert len(set(pairs[0])) == len(set(pairs[1])) == pairs.shape[1]
    true_id = dict(pairs.T.tolist())
    assert {true_id[a]: true_id[b] for a, b in tracks.parents.items()} == (parents or {})
    return tracks


@pytest.fixture(scope="module")
def cells():
    sample = vg.sample_cells(16, 16, missed=0.05, seed=1)
    return sample, vg.track(sample.frames, sample.masks)


@pytest.mark.parametrize("n_frames", [1, 2, 9])
def test_a_still_instance_is_one_track(n_frames):
    check(discs([{1: (40, 40, 9)}] * n_frames))


def test_touching_instances_stay_apart():
    tracks = check(discs([{1: (40, 30 + t, 8), 2: (40, 45 + t, 8)} for t in range(6)]))
    assert len(tracks.graph.edges_of("spatial")) == 6


@pytest.mark.parametrize("divisions", [True, False])
@pytest.mark.parametrize("pole", [5, 24])
def test_an_instance_behind_a_pole_is_one_track(pole, divisions):
    truth = discs([{1: (40, 12 + 5 * t, 9)} for t in range(20)])
    truth[:, :, 55 : 55 + pole] = 0
    tracks = check(truth, divisions=divisions)
    assert tracks.graph.n_nodes == truth.any(axis=(1, 2)).sum()


@pytest.mark.parametrize("gap", [1, 3, 5])
def test_gaps_close_up_to_max_gap(gap):
    truth = discs([{1: (30, 20 + 2 * t, 7), 2: (60, 90 - t, 7)} for t in range(12)])
    truth[3 : 3 + gap][truth[3 : 3 + gap] == 1] = 0
    check(truth)
    truth[3:][truth[3:] == 1] = 3
    check(truth, max_gap=gap - 1)


def test_masks_on_every_third_frame_only():
    truth = discs([{i: (20 * i, 20 + 2 * t, 6) for i in (1, 2, 3)} for t in range(12)])
    truth[np.arange(12) % 3 != 1] = 0
    check(truth)


def test_an_instance_far_away_is_another():
    check(discs([{1: (25, 25, 7)}] * 5 + [{2: (70, 100, 7)}] * 5))


@pytest.mark.parametrize("blank", [False, True])
def test_like_instances_that_cross_keep_their_courses(blank):
    frames = [{1: (42, 8 + 10 * t, 4), 2: (50, 118 - 10 * t, 4)} for t in range(12)]
    check(discs(frames), blank=blank, divisions=False)


@pytest.mark.parametrize(("apart", "radius"), [(7, 7), (12, 7), (18, 6), (11, 10)])
def test_a_division(apart, radius):
    after = [{2: (48, 50 - apart - t, radius), 3: (48, 50 + apart + t, radius)} for t in range(3)]
    truth = discs([frame | {4: (15, 110, 9)} for frame in [{1: (48, 50, 10)}] * 3 + after])
    check(truth, {2: 1, 3: 1})
    undivided = vg.track(np.uint8(truth > 0), truth, divisions=False)
    assert undivided.parents == {} and undivided.n_segments in (3, 4)


def test_a_newcomer_beside_an_unchanged_instance_is_no_daughter():
    check(discs([{1: (48, 50, 10)}] * 4 + [{1: (48, 50, 10), 2: (48, 73, 10)}] * 4))


def test_stretches_of_a_long_video_join(cells, monkeypatch):
    sample, tracks = cells
    monkeypatch.setattr(assignment, "_STRETCH", 3)
    monkeypatch.setattr(assignment, "_LOOK_AHEAD", 6)
    assert np.array_equal(vg.track(sample.frames, sample.masks).labels, tracks.labels)


def test_a_jolt_of_the_stage():
    places = np.random.default_rng(0).permutation(np.argwhere(np.ones((5, 7))))[:20] * 12 + 14
    jolts = [(0, 0), (1, 0), (13, 11), (12, 12), (0, 22), (1, 21)]
    frames = [{i: (*(p + jolt).tolist(), 4) for i, p in enumerate(places, 1)} for jolt in jolts]
    check(discs(frames))


def test_generated_cells(cells):
    sample, tracks = cells
    volume = tracks.volume()
    assert np.array_equal(volume > 0, sample.masks > 0)
    inside = volume > 0
    assert vg.evaluate(volume, sample.truth)["acc"] > 97
    true_id = dict(zip(volume[inside].tolist(), sample.truth[inside].tolist(), strict=True))
    right = [sample.parents.get(true_id[a]) == true_id[b] for a, b in tracks.parents.items()]
    assert len(right) >= 6 and all(right)


def test_the_graph_marks_the_chosen_links(cells):
    _, tracks = cells
    graph = tracks.graph
    chosen = graph.edges_of("temporal")[graph.edge_values("linked", "temporal")]
    assert len(chosen) == graph.n_nodes - tracks.n_segments + len(tracks.parents)
    assert all(a in (b, tracks.parents.get(b)) for a, b in tracks.labels[chosen].tolist())
    assert not graph.edge_values("affinity", "spatial").any()


def test_the_result_depends_on_neither_ids_nor_threads(cells, monkeypatch):
    sample, tracks = cells
    monkeypatch.setenv("VIDGRAPH_THREADS", "3")
    again = vg.track(sample.frames, (frame.astype(np.int64) << 33 for frame in sample.truth))
    pairs = np.unique([tracks.volume().ravel(), again.volume().ravel()], axis=1)
    assert pairs.shape[1] - 1 == tracks.n_segments == again.n_segments


@quick
@given(arrays(np.uint8, st.tuples(*[st.integers(1, 5)] * 3), elements=st.integers(0, 4)))
@pytest.mark.filterwarnings("error")
def test_any_masks_give_valid_tracks(masks):
    masks[-1, 0, 0] = 1
    tracks = vg.track(masks[..., None] * 50, masks)
    for given_ids, found in zip(masks, tracks.volume(), strict=True):
        pairs = np.unique([given_ids.ravel(), found.ravel()], axis=1)
        assert len(set(pairs[0])) == len(set(pairs[1])) == pairs.shape[1]
        assert np.array_equal(given_ids > 0, found > 0)
    forest = tracks.lineage()
    for mother, child in forest.edges:
        assert forest.nodes[mother]["last_frame"] < forest.nodes[child]["first_frame"]
        assert forest.out_degree(mother) == 2


@quick
@given(
    st.lists(
        st.tuples(st.sets(st.integers(0, 7), min_size=2, max_size=3), st.integers(1, 9)), max_size=9
    )
)
def test_packing_is_as_good_as_brute_force(events):
    def total(chosen):
        used = [slot for slots, _ in chosen for slot in slots]
        return sum(gain for _, gain in chosen) if len(set(used)) == len(used) else -1

    slots = np.array([[*each, max(each)][:3] for each, _ in events]).reshape(-1, 3)
    taken = packing.best_packing(slots, np.array([gain for _, gain in events], float))
    best = max(total(chosen) for k in range(5) for chosen in combinations(events, k))
    assert total([events[i] for i in taken]) == best


def test_student_agrees_with_scipy():
    law = stats.t(student.FREEDOM, 2, 3)
    values = law.ppf(np.linspace(0, 1, 4001)[1:-1])
    fitted = student.Student.fit(values, 3, centre=2)
    assert fitted.log_density(values) == pytest.approx(law.logpdf(values), abs=0.01)
    offsets = values[:10].reshape(5, 2)
    plane = stats.multivariate_t([0, 0], 9, df=student.FREEDOM)
    assert student.planar_log_density(offsets, np.array(3.0)) == pytest.approx(
        plane.logpdf(offsets)
    )


def test_tracks_pickle_and_save_with_their_parents(cells, tmp_path):
    _, tracks = cells
    tracks.save(tmp_path / "saved.h5")
    vg.write_result(tracks, tmp_path / "written.h5")
    copies = [vg.load_result(tmp_path / name) for name in ("saved.h5", "written.h5")]
    for copy in (*copies, pickle.loads(pickle.dumps(tracks))):
        assert isinstance(copy, vg.Tracks) and copy.parents == tracks.parents
        assert np.array_equal(copy.volume(), tracks.volume())
        assert np.array_equal(*(each.position_table()["original_id"] for each in (copy, tracks)))


def test_lineage_and_its_plot(cells):
    _, tracks = cells
    forest = tracks.lineage()
    assert nx.is_branching(forest) and sorted(forest) == tracks.ids.tolist()
    assert {child: mother for mother, child in forest.edges} == tracks.parents
    ax = vg.plot.lineage(tracks, Figure().subplots())
    assert len(ax.collections[0].get_segments()) == tracks.n_segments
    assert len(ax.lines) == len(tracks.parents)


def test_the_challenge_folder_has_no_gaps_and_the_same_links(cells, tmp_path):
    _, tracks = cells
    tracks.to_ctc(tmp_path / "01_RES")
    tracks.to_ctc(tmp_path / "01_RES")  # An earlier one may be replaced.
    masks = np.stack([tifffile.imread(p) for p in sorted(tmp_path.glob("01_RES/mask???.tif"))])
    rows = np.loadtxt(tmp_path / "01_RES/res_track.txt", int).tolist()
    volume = tracks.volume()
    assert masks.dtype == np.uint16 and np.array_equal(masks > 0, volume > 0)
    assert len(rows) == len(np.unique(masks)) - 1 > tracks.n_segments
    track_of = {0: 0} | {part: volume[masks == part].item(0) for part, *_ in rows}
    for part, first, last, parent in rows:
        assert np.flatnonzero((masks == part).any(axis=(1, 2))).tolist() == [
            *range(first, last + 1)
        ]
        own = track_of[part]
        assert track_of[parent] == (tracks.parents.get(own, 0) if part == own else own)
        if parent:
            seen = [
                (ids[:first] == i).any(axis=(1, 2))
                for ids, i in [(masks, parent), (volume, track_of[parent])]
            ]
            assert np.flatnonzero(seen[0])[-1] == np.flatnonzero(seen[1])[-1]


def test_memory_does_not_grow_with_the_pixels():
    frame = discs([{1: (40, 40, 9)}])[0]

    def peak(n_frames):
        video = np.broadcast_to(np.uint8(frame), (n_frames, *frame.shape))
        tracemalloc.start()
        vg.track(video, (frame for _ in range(n_frames)))
        used = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return used

    peak(3)
    assert peak(140) - peak(40) < 100 * frame.size  # Under a byte for each further pixel.


def test_command(cells, cli, tmp_path, monkeypatch):
    sample, _ = cells
    monkeypatch.chdir(tmp_path)
    tifffile.imwrite("cells.tif", sample.frames, imagej=True, metadata={"axes": "TYX"})
    (tmp_path / "masks").mkdir()
    for t, mask in enumerate(sample.masks):
        Image.fromarray(mask.astype(np.uint16)).save(f"masks/m{t}.png")
    outputs = "-o t.h5 -o t.mp4 -o t.csv --ctc ctc --positions p.csv"
    assert cli(*f"track cells.tif masks --start 2 --stride 2 {outputs}".split())[0] == 0
    wanted = vg.track(sample.frames[2::2], sample.masks[2::2])
    assert np.array_equal(vg.read_labels("t.h5"), wanted.volume())
    with open("t.csv") as file:
        parents = {int(row["segment"]): int(row["parent"]) for row in csv.DictReader(file)}
    assert {child: mother for child, mother in parents.items() if mother} == wanted.parents
    assert len((tmp_path / "p.csv").read_text().splitlines()) == wanted.graph.n_nodes + 1
    assert cli("track", "cells.tif", "masks", "--no-divisions", "-o", "t.h5")[0] == 0
    assert vg.load_result("t.h5").parents == {}
    assert cli("track", "cells.tif", "masks", "--ctc", "masks")[0] != 0


def test_the_masks_are_never_replaced(tmp_path):
    masks = discs([{1: (40, 40, 9)}] * 2)
    np.savez(tmp_path / "masks.npz", masks)
    tracks = vg.track(np.uint8(masks), tmp_path / "masks.npz")
    with pytest.raises(vg.InputError, match="also the input"):
        vg.write_result(tracks, tmp_path / "masks.npz")


@pytest.mark.parametrize(
    ("masks", "message"),
    [
        (np.ones((2, 8, 9), int), "2 masks for the 3 frames"),
        (iter(np.ones((4, 8, 9), int)), "one for each of the 3 frames"),
        (iter(np.ones((2, 8, 9), int)), "one for each of the 3 frames"),
        (np.ones((3, 9, 8), int), "frame 0 has shape"),
        (np.full((3, 8, 9), 0.5), "whole-number"),
        (np.full((3, 8, 9), -1), "make the background 0"),
        (np.zeros((3, 8, 9), int), "nothing to track"),
        (None, "masks are"),
    ],
)
def test_bad_masks(masks, message):
    with pytest.raises(vg.InputError, match=message):
        vg.track(np.zeros((3, 8, 9), np.uint8), masks)


def test_a_generator_may_reuse_its_buffer(cells, monkeypatch):
    sample, tracks = cells
    monkeypatch.setenv("VIDGRAPH_THREADS", "3")
    buffer = np.empty_like(sample.masks[0])
    reused = (np.add(mask, 0, out=buffer) for mask in sample.masks)
    assert np.array_equal(vg.track(sample.frames, reused).volume(), tracks.volume())


def test_each_piece_of_a_binary_mask_is_an_instance(caplog):
    truth = discs([{i: (20 * i, 20 + 2 * t, 6) for i in (1, 2, 3)} for t in range(4)])
    frames = np.uint8(truth > 0) * 255
    for masks in (truth > 0, frames):
        assert np.array_equal(vg.track(frames, masks).volume(), truth)
    assert "pieces" not in caplog.text
    assert vg.track(frames, frames // 255).n_segments == 1
    assert caplog.text.count("the id 1 in 3 pieces") == 1


def test_no_track_crosses_a_cut_but_a_blank_frame_is_bridged():
    cat, cup = (np.array([photo()[100:196, 150:278]] * 3) for photo in (data.chelsea, data.coffee))
    masks = discs([{1: (40, 40, 12)}] * 7)
    masks[3] = 0
    assert vg.track(np.vstack([cat, cup]), masks[masks.any(axis=(1, 2))]).n_segments == 2
    assert vg.track(np.vstack([cat, 0 * cat[:1], cup]), masks).n_segments == 2
    assert vg.track(np.vstack([cat, 0 * cat[:1], cat]), masks).n_segments == 1


def test_given_flow_crosses_no_cut():
    frames = np.array([photo()[100:148, 150:214] for photo in (data.chelsea, data.coffee)])
    graph = vg.build_graph(frames, 20, flow=np.zeros((1, 48, 64, 2)))
    assert not len(graph.edges_of("temporal"))
