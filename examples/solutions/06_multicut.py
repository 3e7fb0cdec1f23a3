# %% [markdown]
# # Solutions 6. Multicut
#
# The code carries on from the end of the lesson, on its own clip.

# %% tags=["run-lesson"]
from pathlib import Path

here = Path(globals().get("__file__", "notebook")).resolve()  # A notebook runs in its own folder.
exec((here.parents[1] / "06_multicut.py").read_text("utf-8"))

# %% [markdown]
# ## 1. A stronger edge
#
# Now 2 merges with 5, then with 1, and then with 0. Next 3 merges with 4. Between the two regions
# the total is 3 − 1 − 4, so we stop at a cost of −2.

# %%
stronger = np.where((ladder.edges == (1, 2)).all(axis=1), 5.5, costs)
found = contract(ladder.edges, stronger)
print(found, objective(ladder.edges, stronger, found))
assert vg.Segmentation(ladder, found).labels.tolist() == [1, 1, 1, 2, 2, 1]
assert objective(ladder.edges, stronger, found) == -2

# %% [markdown]
# ## 2. Brute force
#
# It is.

# %%
best = min(objective(ladder.edges, costs, np.array(x)) for x in np.ndindex(*[4] * 6))
print(best)
assert best == objective(ladder.edges, costs, region) == -3

# %% [markdown]
# ## 3. Greed goes wrong
#
# Greedy contraction merges 1 with 2. Both other nodes are then repelled, by 2 − 3, so it stops at a
# cost of −2. Cutting that strongest edge instead, into {0, 1} and {2, 3}, costs 3 − 3 − 3 = −3. The
# library's local moves find that.

# %%
four, prices = np.array([(0, 1), (1, 2), (2, 3), (0, 2), (1, 3)]), np.array([2, 3, 2, -3, -3])
greedy = objective(four, prices, contract(four, prices))
better = objective(four, prices, np.array([0, 0, 1, 1]))
print(greedy, better)
assert (greedy, better) == (-2, -3)
hard = vg.VideoGraph.from_edges(four)
hard.set_edge_values("cost", prices, role="signed")
assert vg.segment(hard, "multicut").details["energy"] == -3

# %% [markdown]
# ## 4. Is it a multicut?
#
# Join the ends of every uncut edge. If a cut edge then lies inside one region, it is the only cut
# edge of some cycle.


# %%
def is_multicut(edges, cut):
    region = np.arange(edges.max() + 1)
    for u, v in edges[~cut]:
        region[region == region[v]] = region[u]
    return all(region[u] != region[v] for u, v in edges[cut])


check(is_multicut)

# %% [markdown]
# ## The lesson's claims

# %%
low, high = results["bias 0.25"], results["bias 0.5"]
assert low.n_segments > high.n_segments
for labels in (low.volume()[0], high.volume()[0]):
    assert labels[64, 72] != labels[102, 60]  # The shirt and a leg.
    assert labels[138, 196] == labels[100, 220]  # The tortoise and the lawn.
assert 24 <= results["coins, bias 0.5"].n_segments <= 32
assert region_of.max() + 1 < graph.n_nodes
assert learned.details["energy"] <= objective(pairs, weights, greedy_labels) + 1e-3
