# %% [markdown]
# # Solutions 5. Agglomeration and hierarchies
#
# The code carries on from the end of the lesson, on its own clip.

# %% tags=["run-lesson"]
from pathlib import Path

here = Path(globals().get("__file__", "notebook")).resolve()  # A notebook runs in its own folder.
exec((here.parents[1] / "05_agglomeration.py").read_text("utf-8"))

# %% [markdown]
# ## 1. Single linkage
#
# The edge of 3 now joins {0, 1} to {3, 4}, whatever the 11 beside it. The segments are {0, 1, 3, 4}
# and {2, 5}.

# %%
labels = hierarchy(ladder, 2, min).labels
print(labels)
assert labels.tolist() == [1, 1, 2, 1, 1, 2]

# %% [markdown]
# ## 2. Costs never fall
#
# No. A new border is one old border, or the union of two, and its mean lies between theirs. Neither
# was cheaper than the merge just made. That is why no bar of a dendrogram hangs below its children.

# %%
costs = np.array(agglomerate(graph)[1])
print(len(costs), "merges, from", costs[0].round(2), "to", costs[-1].round(2))
assert (np.diff(costs) >= -1e-6).all()

# %% [markdown]
# ## 3. The halves of the wall
#
# They meet only near the top of the tree, and their segment then holds most of the post, or much of
# the lawn.

# %%
left, right = graph.node_at(0, 60, 20), graph.node_at(0, 60, 220)
count = max(k for k in range(1, 50) if result.cut(k).labels[left] == result.cut(k).labels[right])
level, truth = result.cut(count), vg.hard_truth()
inside = level.volume() == level.labels[left]
lawn, post = inside[truth == 2].mean(), inside[truth == 3].mean()
print(f"At {count} segments, with {lawn:.0%} of the lawn and {post:.0%} of the post")
assert count < 30 and (post > 0.5 or lawn > 0.25)

# %% [markdown]
# ## 4. Meeting heights
#
# A merge sets the height of every pair with one node on each side. Under single linkage that is
# the minimax distance: two nodes meet when the lowest pass between them is flooded.


# %%
def meeting_heights(n_nodes, merges, costs):
    region, heights = np.arange(n_nodes), np.zeros((n_nodes, n_nodes))
    for (a, b), cost in zip(merges, costs, strict=True):
        one, other = region == region[a], region == region[b]
        heights[np.ix_(one, other)] = heights[np.ix_(other, one)] = cost
        region[other] = region[a]
    return heights


check(meeting_heights)
single = meeting_heights(6, *agglomerate(ladder, min))
assert np.allclose(single, vg.frame_distances(ladder, 0, metric="minimax"))

# %% [markdown]
# ## The lesson's claims

# %%
assert np.allclose(theirs.tree.heights, [1, 2, 4, 5, 20 / 3])
for fine, coarse in ((40, 12), (12, 5)):  # Each fine segment lies in one coarse one.
    assert len(set(zip(result.cut(fine).labels, result.cut(coarse).labels, strict=True))) == fine
