# %% [markdown]
# # Solutions 1. A video as a graph
#
# The code carries on from the end of the lesson, on its own clip.

# %% tags=["run-lesson"]
from pathlib import Path

here = Path(globals().get("__file__", "notebook")).resolve()  # A notebook runs in its own folder.
exec((here.parents[1] / "01_graph.py").read_text("utf-8"))

# %% [markdown]
# ## 1. With no flow
#
# Pixel c now stays where it is, and lands in node 3. So the edge 1–3 is new: it ties the object to
# the background that it has just uncovered.

# %%
before, after = edges_of(ids, flow), edges_of(ids, 0 * flow)
print("temporal:", [[u, v] for u, v in after if u < 3 <= v])
assert [edge for edge in after if edge not in before] == [[1, 3]]

# %% [markdown]
# ## 2. Which distances are lower?
#
# The temporal ones. Most join a patch to itself a frame later, while a spatial edge joins two
# patches that were parted for being different.

# %%
median = {kind: np.median(graph.edge_values("distance", kind)) for kind in ("spatial", "temporal")}
print({kind: f"{value:.2f}" for kind, value in median.items()})
assert median["temporal"] < median["spatial"]

# %% [markdown]
# ## 3. Neighbours
#
# Each edge has two ends, so the mean is at most $2(3n - 6) / n$, which is below 6. The graph is
# sparse, and that is why the methods of this course are fast.

# %%
neighbours = 2 * len(graph.edges_of("spatial")) / graph.n_nodes
print(f"{neighbours:.2f} spatial neighbours")
assert neighbours < 6

# %% [markdown]
# ## 4. Border lengths
#
# List the two nodes at every pixel side, drop the sides inside a node, and count equal rows.


# %%
def border_lengths(ids):
    across = np.column_stack([ids[:, :-1].ravel(), ids[:, 1:].ravel()])
    down = np.column_stack([ids[:-1].ravel(), ids[1:].ravel()])
    sides = np.sort(np.vstack([across, down]))
    pairs, counts = np.unique(sides[sides[:, 0] != sides[:, 1]], axis=0, return_counts=True)
    return dict(zip(map(tuple, pairs.tolist()), counts.tolist(), strict=True))


check(border_lengths)

# %% [markdown]
# ## The lesson's claims

# %%
truth = graph.pool(np.eye(7)[vg.hard_truth()]).argmax(axis=1)  # Each node's commonest true id.
u, v = graph.edges_of("spatial").T
assert (
    np.median(graph.edge_values("distance", "spatial")[truth[u] != truth[v]])
    > 2 * median["spatial"]
)
assert (truth[shirt], truth[wall], truth[sliver]) == (4, 1, 6)
assert 6 not in vg.hard_truth()[7]
