"""The region table, the pair features against plain loops, and what the learned score is worth."""

from collections import defaultdict

import numpy as np
import pytest
from helpers import weighted_graphs
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import roc_auc_score

import vidgraph as vg
from vidgraph.algorithms.regions import Regions, table
from vidgraph.features.hierarchy import supervoxel_cost
from vidgraph.features.merge_score import PairTable, wrong_merge_chance
from vidgraph.features.region_pairs import FEATURES
from vidgraph.features.region_sums import regions_of


@given(weighted_graphs(), st.integers(0, 99))
def test_merging_adds_rows_and_keeps_extremes(case, seed):
    n, edges, weights = case
    rng = np.random.default_rng(seed)
    labels = np.unique(np.append(-1, rng.integers(-1, 4, n)), return_inverse=True)[1][1:] - 1
    values, times = rng.random((n, 2)), rng.integers(0, 9, n)
    nodes = table(value=values, first_time=times, last_time=times)
    merged = Regions(edges, nodes, table(weight=weights)).merged(labels)
    assert len(merged) == labels.max() + 1
    for label, row in enumerate(merged.nodes):
        np.testing.assert_allclose(row["value"], values[labels == label].sum(axis=0))
        assert row["first_time"] == times[labels == label].min()
        assert row["last_time"] == times[labels == label].max()
    expected = defaultdict(float)
    for (a, b), weight in zip(np.sort(labels[edges]).tolist(), weights, strict=True):
        if 0 <= a < b:
            expected[a, b] += weight
    found = zip(map(tuple, merged.pairs.tolist()), merged.edges["weight"], strict=True)
    assert dict(found) == expected


def squashed(x):
    return x / (x + 1)


def plain_region(graph, members):
    """Describe a set of nodes from the graph's own attributes."""
    value, area = graph.node_values, graph.node_values("area")[members]

    def mean(values):
        return np.average(values[members], axis=0, weights=area)

    def variance(values):
        return mean((values - mean(values)) ** 2)

    speed = np.linalg.norm(value("own_motion"), axis=1)
    fastest = np.array([np.mean(speed[graph.frame == t] ** 4) ** 0.25 for t in graph.frame])
    width, height = (np.sqrt(12 * variance(value(k)) + mean(value("area")) + 1) for k in "xy")
    duration, touches = np.sqrt(12 * variance(graph.frame) + 1), members[graph.edges].sum(axis=1)
    return {
        "size": area.sum(),
        "perimeter": graph.edge_values("length", "spatial") @ touches[graph.base.mask("spatial")],
        "overlap": graph.edge_values("overlap", "temporal") @ touches[graph.base.mask("temporal")],
        **{name: mean(value(name)) for name in ("lab", "lab_histogram", "own_motion", "object")},
        "embedding": mean(value("contour_embedding")),
        "semantic": (semantic := mean(value("semantic"))) / np.linalg.norm(semantic),
        "semantic_spread": (1.0001 - np.linalg.norm(semantic)) ** 0.5,
        "life": mean(graph.frame) + duration * np.array([-0.5, 0.5]),
        "centre": np.array([mean(value("x")), mean(value("y"))]),
        "extent": np.sqrt((width**2 + height**2 - 2) / 12),
        "area": (area.sum() / duration) ** 0.25,
        "brevity": 1 / min(duration, 8),
        "color_spread": variance(value("lab")).sum() ** 0.25,
        "texture": mean(np.linalg.norm(value("lab_std"), axis=1)) ** 0.5,
        "contour": mean(value("contour")) ** 0.5,
        "speed": squashed(np.linalg.norm(mean(value("own_motion")))),
        "compactness": (area.sum() / (duration * width * height)) ** 0.5,
        "moving": mean(np.minimum(speed / (2 * fastest + 0.3), 1)),
    }


def plain_features(graph, labels, pair):
    a, b = sorted((plain_region(graph, labels == k) for k in pair), key=lambda r: r["size"])
    features, contact = {}, {}
    for kind, weight, suffix in (("spatial", "length", "step"), ("temporal", "overlap", "change")):
        between = (np.sort(labels[graph.edges_of(kind)]) == pair).all(axis=1)
        (u, v), w = graph.edges_of(kind)[between].T, graph.edge_values(weight, kind)[between]
        color, flow, embedding, semantic = (
            np.linalg.norm(graph.node_values(k)[u] - graph.node_values(k)[v], axis=1)
            for k in ("lab", "own_motion", "contour_embedding", "semantic")
        )
        values = {f"color_{suffix}": color**0.5, f"flow_{suffix}": squashed(flow)}
        values |= {f"embedding_{suffix}": embedding, f"semantic_{suffix}": semantic}
        if kind == "spatial":
            boundary = graph.edge_values("boundary", kind)[between]
            values |= {"boundary": boundary, "boundary_squared": boundary**2}
            values["boundary_root"] = boundary**0.5
            values["motion_boundary"] = graph.edge_values("motion_boundary", kind)[between]
        else:
            areas = graph.node_values("area")[[u, v]]
            values["visible"] = graph.edge_values("visible", kind)[between]
            values["share_of_both"] = w / areas.sum(axis=0)
            values["share_of_smaller"] = np.minimum(w / areas.min(axis=0), 1)
        features |= {name: w @ x / (w.sum() or 1) for name, x in values.items()}
        contact[kind] = w.sum()

    def gap(name, part=np.s_[:]):
        return np.linalg.norm(np.atleast_1d(a[name] - b[name])[part])

    length, overlap = contact.values()
    shared = min(a["life"][1], b["life"][1]) - max(a["life"][0], b["life"][0])
    return (
        features
        | {f"smaller_{name}": x for name, x in a.items()}
        | {f"larger_{name}": x for name, x in b.items()}
        | {
            "in_space": length > 0,
            "in_time": overlap > 0,
            "time_share": overlap / (overlap + 3 * length),
            "perimeter_share": (length / (a["perimeter"] + 1)) ** 0.5,
            "overlap_share": (overlap / (a["overlap"] + 1)) ** 0.5,
            "coexistence": max(shared, 0) / min(np.ptp(a["life"]), np.ptp(b["life"])),
            "semantic_gap": gap("semantic"),
            "lightness_gap": gap("lab", 0) ** 0.5,
            "chroma_gap": gap("lab", [1, 2]) ** 0.5,
            "embedding_gap": gap("embedding"),
            "flow_gap": squashed(gap("own_motion")),
            "lightness_histogram_gap": gap("lab_histogram", 0),
            "chroma_histogram_gap": gap("lab_histogram", [1, 2]),
            "centre_gap": gap("centre") ** 0.5,
            "size_ratio": (a["size"] / b["size"]) ** 0.25,
            "object_gap": gap("object"),
            "moving_gap": gap("moving"),
        }
    )


def test_pair_features_and_cost_equal_plain_loops(graph):
    labels = vg.segment(graph, n_segments=25).labels - 1
    regions = regions_of(graph).merged(labels)
    found = PairTable(regions)[:]
    costs, chances = supervoxel_cost(regions), wrong_merge_chance(regions)
    assert found["in_time"].any() and found["in_space"].any()
    for i in range(0, len(found), 4):
        expected = plain_features(graph, labels, regions.pairs[i])
        for name in FEATURES:
            assert found[name][i] == pytest.approx(float(expected[name]), 2e-3, 2e-3), name
        extent = plain_region(graph, np.isin(labels, regions.pairs[i]))["extent"]
        assert costs[i] == pytest.approx((chances[i] + 0.05) * extent**0.4, 1e-3)


def test_a_windows_place_in_time_changes_no_score(graph):
    labels = vg.segment(graph, n_segments=40).labels - 1
    early, late = (supervoxel_cost(regions_of(graph, t).merged(labels)) for t in (0, 100_000))
    np.testing.assert_allclose(early, late, rtol=1e-3)


def test_the_learned_score_beats_the_plain_distance_on_real_footage(data):
    gains = []
    for clip in vg.read_dataset("chen", data / "chen", stop=6):
        graph = vg.build_graph(clip.video, contours="gradient")
        learned, plain = (vg.segment(graph, n_segments=50, distance=d) for d in (None, "distance"))
        assert (learned.details["score"], plain.details["score"]) == ("learned", "distance")
        gains.append(
            vg.evaluate(learned, clip.truth)["acc"] - vg.evaluate(plain, clip.truth)["acc"]
        )
    assert np.mean(gains) > 3


def test_the_learned_chance_ranks_true_borders_better_than_the_distance():
    graph, truth = vg.build_graph(vg.sample_clip(4)), vg.sample_truth(4)
    thing = graph.pool(np.eye(truth.max() + 1)[truth]).argmax(axis=1)
    apart = graph.node_distance(thing) > 0
    learned, plain = (
        roc_auc_score(apart, values)
        for values in (vg.border_chance(graph), graph.edge_values("distance"))
    )
    assert learned > max(plain + 0.01, 0.9)
