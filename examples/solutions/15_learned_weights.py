# %% [markdown]
# # Solutions 15. Learning the edge weights
#
# The code carries on from the end of the lesson, on its own clip.

# %% tags=["run-lesson"]
from pathlib import Path

here = Path(globals().get("__file__", "notebook")).resolve()  # A notebook runs in its own folder.
exec((here.parents[1] / "15_learned_weights.py").read_text("utf-8"))

# %% [markdown]
# ## 1. No weak border
#
# No weak edge is a border now, so the best $p$ for them is 0, and $\theta_0$ heads for minus
# infinity. Only the penalty stops it. Three examples do not justify such certainty.

# %%
clean = np.column_stack([np.ones(7), [1, 0, 0, 0, 1, 1, 1]])
firm, loose = (fit(clean, border, penalty) for penalty in (0.1, 0.001))
print(firm.round(2), loose.round(2))
assert loose[0] < firm[0] - 3 and np.isclose(expit(loose.sum()), 3 / 4, atol=0.01)

# %% [markdown]
# ## 2. More borders among the examples
#
# The odds triple in both groups, so $\theta_0$ gains $\log 3$, and $\theta_1$ stays. Every edge
# then repels more, and a multicut has more segments. This is the bias of lesson 6.

# %%
listed = np.repeat(np.arange(7), 1 + 2 * border)
tripled = fit(np.column_stack([np.ones(7), strong])[listed], border[listed], penalty=0)
print(tripled.round(2))
assert np.allclose(tripled, np.log([1, 6]))

# %% [markdown]
# ## 3. One feature
#
# Ours. A temporal edge crosses no contour, so the other model gives them all one chance.

# %%
test = columns(vg.pair_features(graph))
plain = expit(test[:, :2] @ fit(features[:, :2], np.concatenate(targets)))
losses = [-np.log(np.where(apart, p, 1 - p)).mean() for p in (chance, plain)]
print(np.round(losses, 3))
assert losses[0] < losses[1]
assert np.ptp(plain[vg.pair_features(graph)["in_time"] == 1]) == 0

# %% [markdown]
# ## 4. The area under the curve
#
# It does. For each border, a search in the sorted others counts those below it, and those that are
# not above it. The mean of the two counts gives ties their half. This measure sees only the order
# of the chances, so it says nothing of calibration.


# %%
def auc(chance, apart):
    within = np.sort(chance[~apart])
    counts = [within.searchsorted(chance[apart], side) for side in ("left", "right")]
    return np.mean(counts) / len(within)


check(auc)
learned, by_hand = auc(chance, apart), auc(graph.edge_values("distance"), apart)
print(f"learned {learned:.3f}, distance {by_hand:.3f}")
assert learned > by_hand

# %% [markdown]
# ## The lesson's claims

# %%
assert np.abs(said - found)[[0, -1]].max() < 0.05 and np.isin(bins, (0, 4)).mean() > 0.85
assert theta[1 + NAMES.index("centre_gap")] > 0
assert len(np.unique(results["ours"].volume()[0][truth[0] == 1])) > 2
assert iou["fit_merge_score"] > iou["ours"]
assert len(np.unique(guesses["ours"].volume()[vg.hard_truth(4) == 2])) > 10
