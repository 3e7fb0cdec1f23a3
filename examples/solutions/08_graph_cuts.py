# %% [markdown]
# # Solutions 8. Graph cuts and the Potts model
#
# The code carries on from the end of the lesson, on its own clip.

# %% tags=["run-lesson"]
from pathlib import Path

here = Path(globals().get("__file__", "notebook")).resolve()  # A notebook runs in its own folder.
exec((here.parents[1] / "08_graph_cuts.py").read_text("utf-8"))

# %% [markdown]
# ## 1. Weaker and stronger edges
#
# With a factor $f$, node 2 saves $4f$ by paying 1, so it holds out below 1/4. The labelling with
# one border costs $5 + f$. All 0 costs 14 and all 1 costs 13, so above $f = 8$ every node takes
# label 1.

# %%
for factor, n_borders in ((0.24, 3), (0.26, 1), (7.9, 1), (8.1, 0)):
    found, cost = graph_cut(costs, edges, factor * np.array(weights))
    print(factor, found, round(cost, 2))
    assert np.count_nonzero(np.diff(found)) == n_borders
assert found == [1] * 6

# %% [markdown]
# ## 2. Brute force
#
# It is unique. The runner-up has the energy 9.


# %%
def potts_energy(costs, edges, weights, labels):
    borders = [w for (u, v), w in zip(edges, weights, strict=True) if labels[u] != labels[v]]
    return int(sum(costs[node, label] for node, label in enumerate(labels)) + sum(borders))


ranked = sorted((potts_energy(costs, edges, weights, x), x) for x in np.ndindex(*[2] * 6))
print(*ranked[:3], sep="\n")
assert ranked[0] == (6, (0, 0, 0, 0, 1, 1)) and ranked[1][0] == 9

# %% [markdown]
# ## 3. A third label
#
# Alone, node 2 would raise the energy to 7, and node 3 to 8. Together they lower it to 5. A method
# that changes one node at a time would be stuck at 6, but one expansion move takes both.

# %%
three = np.column_stack([costs, [9, 9, 0, 0, 9, 9]])
tries = [[0, 0, 2, 0, 1, 1], [0, 0, 0, 2, 1, 1], [0, 0, 2, 2, 1, 1]]
energies = [potts_energy(three, edges, weights, x) for x in tries]
print(energies)
assert energies == [7, 8, 5]
assert vg.minimize_potts(three, edges, weights).labels.tolist() == tries[2]

# %% [markdown]
# ## 4. An expansion move
#
# In the two-label problem, 0 means "keep" and 1 means "take alpha".


# %%
def expand(costs, edges, weights, labels, alpha):
    two = np.column_stack([costs[range(len(costs)), labels], costs[:, alpha]]).astype(float)
    capacities = []
    for (u, v), weight in zip(edges, weights, strict=True):
        both_keep = weight * (labels[u] != labels[v])
        u_keeps, v_keeps = weight * (labels[u] != alpha), weight * (labels[v] != alpha)
        capacity = (u_keeps + v_keeps - both_keep) / 2
        two[u, 0] += u_keeps - capacity
        two[v, 0] += v_keeps - capacity
        capacities.append(capacity)
    return np.where(graph_cut(two, edges, capacities)[0], alpha, labels)


check(expand)
assert expand(three, edges, weights, labels, alpha=2).tolist() == tries[2]

# %% [markdown]
# ## The lesson's claims

# %%
truth = vg.hard_truth(1)[0]
alone, pulled = (result.volume()[0] > 0 for result in results.values())
assert pulled[truth == 1].mean() < alone[truth == 1].mean() / 4  # The wall.
assert pulled[truth == 4].mean() > 0.9 and pulled[truth == 6].mean() > 0.9
assert alone[truth == 5].mean() > 0.3 and not pulled[truth == 5].any()
