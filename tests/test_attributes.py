"""The rule by which every method takes ``attributes=``."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import zscore

import vidgraph as vg
from vidgraph.segmenters.terms import Term, attribute_shifts, blend_term

ROLES = ("distance", "affinity", "signed")
READ_EDGE_SETS = ("spectral", "msp-mrf", "leiden")


def chain(n_edges, **attributes):
    return vg.VideoGraph.from_edges([(i, i + 1) for i in range(n_edges)], **attributes)


@pytest.mark.parametrize("method", vg.list_methods())
@pytest.mark.parametrize("built", [True, False])
def test_a_constant_changes_no_label(method, built):
    graph = vg.build_graph(vg.sample_clip(3, (40, 60)), 40)
    if not built:
        graph = vg.VideoGraph.from_edges(
            graph.edges, frame=graph.frame, distance=graph.edge_values("distance")
        )
    weights = {}
    constants = [("distance", None, 0.1), ("affinity", "spatial", 0), ("signed", "temporal", -3)]
    # On a hand-made graph, multicut takes a lone signed attribute for its own weights.
    for role, kind, value in constants if built or method != "multicut" else constants[:2]:
        values = np.full(len(graph.base.pairs(kind)), value)
        graph.set_edge_values(f"flat {role}", values, role=role, kind=kind)
        weights[f"flat {role}"] = 2
    if method in READ_EDGE_SETS:
        graph.add_edge_set("far", [(0, 50), (1, 40)]).set("flat far", [1, 1], "affinity")
        weights["flat far"] = 2
    for count in (None, 8):
        plain, flat = (
            vg.segment(graph, method, n_segments=count, attributes=each) for each in ({}, weights)
        )
        np.testing.assert_array_equal(flat.labels, plain.labels)


@given(st.lists(st.integers(0, 50), min_size=2, max_size=20, unique=True), st.sampled_from(ROLES))
def test_a_shift_is_the_weight_times_the_standard_score(values, role):
    graph = chain(len(values))
    graph.set_edge_values("mine", np.array(values) * 1e200, role=role)
    expected = 3 * zscore(values) * (1 if role == "distance" else -1)
    np.testing.assert_allclose(attribute_shifts(graph, {"mine": 3}), expected, atol=1e-9)


def test_rounding_is_not_mistaken_for_a_signal():
    assert not attribute_shifts(chain(2, mine=[0.1 + 0.2, 0.3]), {"mine": 1}).any()


def test_a_wild_value_does_not_silence_the_others():
    values = np.append(np.linspace(0, 1, 2000), 1e12)
    shifts = attribute_shifts(chain(len(values), mine=values), {"mine": 1})
    assert shifts[:-1].std() == pytest.approx(1, abs=0.01)


def test_a_few_marked_edges_are_heard_and_the_mean_stays():
    shifts = attribute_shifts(chain(5000, mine=np.arange(5000) == 7), {"mine": 1})
    assert shifts[7] == pytest.approx(5, abs=0.05) and shifts.mean() == pytest.approx(0)


@pytest.mark.parametrize("method", ["agglomerative", "gbh", "leiden", "multicut", "spectral"])
@pytest.mark.parametrize("own", [0.0, 1.0])
def test_an_attribute_decides_where_the_method_sees_no_difference(method, own):
    graph = chain(5, distance=np.full(5, own), mine=[0, 1, 0, 0, 0])
    result = vg.segment(graph, method, n_segments=2, attributes={"mine": 1000})
    assert result.labels.tolist() == [1, 1, 2, 2, 2, 2]


def test_affinities_move_on_base_edges_two_steps_away_and_on_edge_sets():
    graph = chain(4, mine=[0, 0, 2, 2])  # Shifts of -1, -1, 1, 1.
    graph.add_edge_set("far", [(0, 3), (0, 4)]).set("like", [8, 2], "affinity")
    own = Term(np.vstack([graph.edges, [(2, 4), (1, 4)]]), np.full(6, 0.5))
    term = blend_term(graph, own, {"mine": 1, "like": 1})
    gain, low = 0.05 * (np.e - 1), 0.5 / np.e
    expected = {(0, 1): 0.5 * np.e + gain, (1, 2): 0.5 * np.e + gain, (0, 3): gain}
    expected |= {(2, 3): low, (3, 4): low, (2, 4): low, (1, 4): 0.5}
    found = dict(zip(map(tuple, term.pairs.tolist()), term.affinity, strict=True))
    assert found == pytest.approx(expected)
    with pytest.raises(vg.InputError, match="named edge set"):
        attribute_shifts(graph, {"like": 1})
