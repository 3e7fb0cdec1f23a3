# %% [markdown]
# # Solutions 11. Communities, with networkx and igraph
#
# The code carries on from the end of the lesson, on its own clip.

# %% tags=["run-lesson"]
from pathlib import Path

here = Path(globals().get("__file__", "notebook")).resolve()  # A notebook runs in its own folder.
exec((here.parents[1] / "11_networkx_and_igraph.py").read_text("utf-8"))

# %% [markdown]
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
regions = results["ours"].region_graph().to_networkx()
busiest = max(regions, key=regions.degree)
print("segment", regions.nodes[busiest]["segment"], "touches", regions.degree[busiest])
assert nx.is_connected(graph.to_networkx()) and nx.is_connected(regions)

# %% [markdown]
# ## 4. Connected groups
#
# No. No edge runs between the pieces, so the first term of $Q$ stays. The second shrinks, since
# $a^2 + b^2 \le (a + b)^2$.


# %%
def connected(w, labels):
    within = nx.from_numpy_array(w * (labels == labels[:, None]))
    pieces = np.empty(len(w), int)
    for number, nodes in enumerate(nx.connected_components(within)):
        pieces[list(nodes)] = number
    return pieces


check(connected)
torn = np.array([0, 0, 1, 0, 0, 0])
assert modularity(w, connected(w, torn)) > modularity(w, torn)

# %% [markdown]
# ## The lesson's claims

# %%
assert np.isclose(modularity(w, labels), 5 / 14)
assert np.ptp([modularity(affinities, result.labels) for result in results.values()]) < 0.01
volumes = np.bincount(results["ours"].labels, affinities.sum(axis=1))
assert volumes.max() < 0.15 * volumes.sum()
