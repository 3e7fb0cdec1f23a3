"""Tracks through merges, solving again, edits, tables and exports."""

import json

import cv2
import networkx as nx
import numpy as np
import pytest
import tifffile
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from pycocotools.coco import COCO

import vidgraph as vg
from vidgraph.linking import job
from vidgraph.linking.occlusions import _least_cost_flow
from vidgraph.results.overlay import result_pictures

COLORS = np.uint8([(20, 20, 20), (230, 60, 40), (50, 90, 230)])


def two_discs(first, second):
    """Return frames and true ids, given each disc's x by frame."""
    truth = np.zeros((len(first), 48, 160), np.uint8)
    for frame, a, b in zip(truth, first, second, strict=True):
        cv2.circle(frame, (int(a), 22), 8, 1, -1)
        cv2.circle(frame, (int(b), 26), 8, 2, -1)
    return COLORS[truth], truth


@pytest.fixture(scope="module")
def cells():
    sample = vg.sample_cells(30, 6, seed=1)
    return sample, vg.track(sample.frames, sample.masks)


@pytest.mark.parametrize("cross", [True, False])
def test_ids_hold_through_a_long_merge(cross):
    """They meet, go on as one blob for far longer than max_gap, and part on either side."""
    apart = np.r_[24:6:-3, [6] * 12, 6:30:3] * np.where(cross & (np.arange(26) > 11), -1, 1)
    middle = 50 + 2 * np.arange(26)
    frames, truth = two_discs(middle - apart, middle + apart)
    tracks = vg.track(frames, truth > 0, divisions=False, max_gap=1)
    found = tracks.volume()
    assert tracks.n_segments == 2 and np.array_equal(found > 0, truth > 0)
    assert [found[-1][truth[-1] == i][0] for i in (1, 2)] == [
        found[0][truth[0] == i][0] for i in (1, 2)
    ]


def test_a_mask_that_shrinks_at_an_obstacle_goes_on_behind_it():
    frames, truth = two_discs(10 + 3 * np.arange(44), [-50] * 44)
    frames[:, :, 50:110], truth[:, :, 50:110] = 120, 0
    assert vg.track(frames, truth, divisions=False, max_gap=20).n_segments == 1


@given(arrays(int, (3, 5, 5), elements=st.integers(-4, 9)))
def test_the_flow_costs_what_networkx_finds(draws):
    holding, edges = np.sort(draws[0, :, :3], axis=1), np.argwhere(np.triu(draws[1] % 2, 1))
    holding[:, -1] = holding[:, -1].clip(0)
    cost, (opening, closing) = np.abs(draws[2][tuple(edges.T)]), np.abs(draws[0, :, 3:].T)
    counts, flows = _least_cost_flow(holding, edges, cost, opening, closing, False)
    came, went = (np.bincount(ends, flows, 5) for ends in edges.T[::-1])
    ours = opening @ (counts - came) + closing @ (counts - went)
    ours += sum(
        row[np.minimum(range(n), 2)].sum() for row, n in zip(holding, counts, strict=True) if n
    )
    ours += cost @ flows
    network = nx.MultiDiGraph()
    for i in range(5):
        for price, room in zip(holding[i], (1, 1, 99), strict=True):
            network.add_edge(("in", i), ("out", i), weight=price, capacity=room)
        network.add_edge("outside", ("in", i), weight=opening[i])
        network.add_edge(("out", i), "outside", weight=closing[i])
    for (a, b), price in zip(edges, cost, strict=True):
        network.add_edge(("out", a), ("in", b), weight=price)
    assert ours == nx.network_simplex(network)[0]


@pytest.mark.parametrize("divisions", [True, False])
def test_a_graph_is_solved_again_with_an_attribute(cells, divisions, tmp_path):
    sample, _ = cells
    tracks = vg.track(sample.frames[:12], sample.masks[:12], divisions=divisions)
    tracks.save(tmp_path / "t.h5")
    graph = vg.load_result(tmp_path / "t.h5").graph
    graph.set_edge_values("flat", np.ones(graph.n_edges))
    again = vg.link(graph, {"flat": 5})
    assert np.array_equal(again.volume(), tracks.volume()) and again.parents == tracks.parents
    late = graph.frame[graph.edges] >= 6
    graph.set_edge_values("crosses", late[:, 0] != late[:, 1], role="distance")
    for parted in (
        vg.link(graph, {"crosses": 100}),
        vg.link(graph.without_edges(late[:, 0] != late[:, 1])),
    ):
        assert np.intersect1d(*np.split(parted.volume(), 2)).tolist() == [0]
    with pytest.raises(vg.InputError, match="instance_graph"):
        vg.link(vg.VideoGraph.from_edges([(0, 1)]))


def test_windows_change_no_track(cells, monkeypatch):
    sample, tracks = cells
    monkeypatch.setattr(job, "_WINDOW", 11)
    again = vg.track(sample.frames, iter(sample.masks))
    assert np.array_equal(again.volume(), tracks.volume()) and again.parents == tracks.parents


def check_lineage(tracks):
    forest = tracks.lineage()
    assert sorted(forest) == tracks.ids.tolist()
    for mother, child in forest.edges:
        assert forest.nodes[mother]["last_frame"] < forest.nodes[child]["first_frame"]
        assert forest.out_degree(mother) > 1
    return forest


def test_generations_and_cycles():
    rows = [(1, 0, 0, 1), (2, 1, 2, 4), (3, 1, 2, 5), (4, 2, 5, 5), (5, 2, 5, 5)]
    volume = np.zeros((6, 4, 12), np.uint8)
    for i, _, first, last in rows:
        volume[first : last + 1, :, 2 * i] = i
    graph = vg.instance_graph(volume, volume)
    details = {"parents": {i: mother for i, mother, *_ in rows if mother}}
    table = vg.Tracks(
        graph, graph.node_values("original_id"), background=0, details=details
    ).segment_table()
    assert table["generation"].tolist() == [0, 1, 1, 2, 2]
    np.testing.assert_equal(table["cycle_frames"], [np.nan, 3, np.nan, np.nan, np.nan])
    assert np.isnan(table["cycle_time"]).all()


def test_speed_in_the_sources_units(tmp_path):
    frames, truth = two_discs(20 + 4 * np.arange(4), [-50] * 4)
    metadata = {"axes": "TYX", "unit": "um", "finterval": 10}
    tifffile.imwrite(
        tmp_path / "a.tif", frames[..., 0], imagej=True, resolution=(2, 2), metadata=metadata
    )
    truth[2] = 0
    table = vg.track(tmp_path / "a.tif", truth).position_table()
    np.testing.assert_allclose(table["speed"], [np.nan, 4, 4])
    np.testing.assert_allclose(table["speed_um_per_s"], [np.nan, 0.2, 0.2])


def test_edits_keep_the_lineage_true(cells):
    _, tracks = cells
    forest = check_lineage(tracks)
    mother = next(i for i in forest if forest.out_degree(i) and np.ptp(tracks._spans()[i]) > 1)
    daughters, new = sorted(forest[mother]), tracks.ids[-1] + 1
    parted = tracks.split(mother, frame=forest.nodes[mother]["last_frame"])
    assert sorted(check_lineage(parted)[new]) == daughters
    joined = parted.merge(mother, new)
    assert joined.parents == tracks.parents and np.array_equal(joined.volume(), tracks.volume())
    for undone in (tracks.merge(mother, daughters[0]), tracks.merge(*daughters)):
        assert not check_lineage(undone)[mother] and daughters[1] not in undone.parents
    assert check_lineage(tracks.split(mother)).number_of_edges() == len(tracks.parents)
    with pytest.raises(vg.InputError, match="is parted"):
        tracks.split(mother, frame=forest.nodes[mother]["first_frame"])


@pytest.mark.parametrize("way", ["whole", "in windows", "written"])
def test_any_result_is_parted_at_a_frame(way, tmp_path):
    frames, truth = two_discs(20 + 3 * np.arange(12), 140 - 3 * np.arange(12))
    result = vg.propagate(
        frames, {0: truth[0]}, n_superpixels=40, window=8 if way == "in windows" else None
    )
    if way == "written":
        vg.write_result(result, tmp_path / "r.h5")
        result = vg.load_result(tmp_path / "r.h5")
    wanted = result.volume()
    wanted[4:][wanted[4:] == 1] = 3
    result.split(1, frame=4).save(tmp_path / "parted.h5")
    parted = vg.load_result(tmp_path / "parted.h5")
    assert np.array_equal(parted.volume(), wanted) and parted.scores == {1: 1, 2: 1, 3: 1}
    assert np.array_equal(parted.merge(1, 3).volume(), result.volume())


def test_motchallenge_text(cells, tmp_path):
    frames, truth = two_discs([20, 24], [60, 60])
    vg.write_result(vg.track(frames, truth), tmp_path / "a.txt")
    assert (tmp_path / "a.txt").read_text().splitlines()[0] == "1,1,13,15,17,17,1,-1,-1,-1"
    vg.write_result(tracks := cells[1], tmp_path / "b.txt")
    for name, column in vg.read_mot(tmp_path / "b.txt").items():
        assert np.array_equal(column, tracks.box_table()[name]), name
    for text in ("1,2,3", "frame,id,a,b,c,d", "0,1,1,1,1,1"):
        (tmp_path / "c.txt").write_text(text)
        with pytest.raises(vg.InputError, match="c.txt"):
            vg.read_mot(tmp_path / "c.txt")


def test_coco_and_geff_in_their_own_readers(cells, cli, tmp_path, monkeypatch):
    geff = pytest.importorskip("geff")
    sample, tracks = cells
    monkeypatch.chdir(tmp_path)
    np.save("cells.npy", sample.frames), np.save("masks.npy", sample.masks)
    for _ in range(2):  # An earlier output may be replaced.
        assert (
            cli(*["track", "cells.npy", "masks.npy", "--coco", "c.json", "--geff", "t.geff"])[0]
            == 0
        )
    coco, painted = COCO("c.json"), np.zeros(tracks.shape, int)
    for each in json.loads((tmp_path / "c.json").read_text())["annotations"]:
        painted[each["image_id"] - 1][coco.annToMask(each) > 0] = each["attributes"]["track_id"]
    assert np.array_equal(painted, tracks.volume())
    graph, _ = geff.read("t.geff", backend="networkx")
    ids = nx.get_node_attributes(graph, "segment")
    assert {ids[b]: ids[a] for a, b in graph.edges if ids[a] != ids[b]} == tracks.parents
    assert graph.number_of_edges() == len(tracks.labels) - tracks.n_segments + len(tracks.parents)


def test_the_overlay_shows_the_ids():
    frames, truth = two_discs([20], [100])
    tracks = vg.track(frames, truth)
    plain = vg.Segmentation(tracks.graph, tracks.labels, background=0)
    differs = np.not_equal(*(next(result_pictures(r, rgb=frames)) for r in (tracks, plain))).any(
        axis=2
    )
    assert set(truth[0][differs]) == {1, 2}
