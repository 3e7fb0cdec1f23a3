"""Explanations of the default method's merges."""

import numpy as np
import pytest
from scipy.special import expit, logit

import vidgraph as vg
from vidgraph.methods.explaining import explain_merge, explain_merges

CUP, SKY = (54, 34), (8, 20)


@pytest.mark.parametrize("settings", [{}, {"size_power": 0.2, "attributes": {"color": 1.0}}])
def test_explanations_account_for_the_merges(graph, settings):
    result = vg.segment(graph, **settings)
    tree, area = result.tree, graph.node_values("area")
    small, things, forced = levels = explain_merges(result)
    low, high = (merges.cost / (merges.cost + 30) for merges in (small, forced))
    heights = np.concatenate([low, 1 + things.chance, 1.5 + high / 2])
    assert np.maximum.accumulate(heights) == pytest.approx(tree.heights, rel=1e-4)
    for merges in levels:
        odds = logit(merges.usual_chance) + sum(merges.effects.values())
        assert expit(odds) == pytest.approx(merges.chance, abs=1e-4)

    last = explain_merge(result, *tree.merges[-1])
    a, b = (area[side].sum() for side in last.sides)
    assert last.factors["size"] == pytest.approx((2 * a * b / (a + b)) ** 0.3, rel=1e-3)

    # The first merge joins two superpixels, so its factors can be worked out by hand.
    a, b = tree.merges[0]
    why = explain_merge(result.cut(3), a, b)
    assert [side.tolist() for side in why.sides] == [[a], [b]]
    joint = 2 * area[a] * area[b] / (area[a] + area[b])
    assert why.factors["size"] == pytest.approx(joint ** settings.get("size_power", 0.4), rel=1e-3)


def test_an_explanation_names_the_cue_that_a_score_reads(graph):
    def by_motion(pairs):
        return pairs["flow_gap"].clip(0.01, 0.99)

    result, ends = vg.segment(graph, score=by_motion), [graph.node_at(0, *p) for p in (CUP, SKY)]
    why = explain_merge(result, *ends, score=by_motion)
    assert [cue for cue, odds in why.effects.items() if odds] == ["motion"]
    assert why.chance == pytest.approx(by_motion(why.features))
    for other in (result, vg.segment(graph, "gbh"), vg.segment(graph, apart=[ends])):
        with pytest.raises(vg.InputError, match="merges"):
            explain_merge(other, *ends)
