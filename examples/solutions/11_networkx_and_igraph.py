# %% [markdown]
# # Solutions 11. Communities, with networkx and igraph
#
# The code carries on from the end of the lesson, on its own clip.
#
# ## 1. Three pairs
#
# Each holds one edge, and their volumes are 4, 6 and 4. So $Q = 3/7 - 68/196 = 4/49$, or 0.082.

# %%
pairs = modularity(w, np.array([0, 0, 1, 1, 2, 2]))
print(round(pairs, 3))
assert np.isclose(pairs, 4 / 49)

# %% [markdown]
# ## 2. The resolution limit
#
# Merging loses $(14^2 - 2 \cdot 7^2) / 4m^2$, which is less than $1 / m$ once $m > 24.5$. Since
# $m = 7 + x$, the triangles merge above $x = 17.5$, although nothing near them has changed.

# %%
for x, merged in ((17, False), (18, True)):
    wider = vg.VideoGraph.from_edges([*edges, (6, 7)], affinity=[1] * 7 + [x])
    matrix = wider.to_scipy("affinity").toarray()
    apart, together = (
        modularity(matrix, np.repeat([0, second, 2], [3, 3, 2])) for second in (1, 0)
    )
    print(x, f"apart {apart:.4f}, together {together:.4f}")
    assert (together > apart) == merged

# %% [markdown]
# ## 3. The graph of segments
#
# It is connected, because the graph of nodes is, and merging nodes breaks no path.

# %%
regions = result.region_graph().to_networkx()
busiest = max(regions, key=regions.degree)
print("segment", regions.nodes[busiest]["segment"], "touches", regions.degree[busiest])
assert nx.is_connected(graph.to_networkx()) and nx.is_connected(regions)

# %% [markdown]
# ## The lesson's claims

# %%
truth = vg.hard_truth()
assert np.isclose(modularity(w, labels), 5 / 14)
assert (np.bincount(result.volume()[0][truth[0] == 2]) > 300).sum() >= 3  # Pieces of lawn.
assert (truth[-1][graph.paint(reached, n_frames - 1)] != 4).mean() > 0.1
