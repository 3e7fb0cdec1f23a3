# %% [markdown]
# # Solutions 13. Objects from clicks
#
# The code carries on from the end of the lesson, on its own clip.
#
# ## 1. Equal edges
#
# The voltage falls evenly, so the border is in the middle. The graph cut pays the same for any one
# of the five edges, and so has five answers.

# %%
even = random_walker(vg.VideoGraph.from_edges(edges, affinity=np.ones(5)), {0: 1, 5: 0})
print(even.round(2))
assert np.allclose(even, [1, 0.8, 0.6, 0.4, 0.2, 0])
borders = [np.count_nonzero(np.diff([1, *middle, 0])) for middle in np.ndindex(*[2] * 4)]
assert borders.count(min(borders)) == 5

# %% [markdown]
# ## 2. No new peaks
#
# No. A mean cannot exceed all of its terms. So if the highest value is at a free node, its
# neighbours share it, and so on until a seed does.

# %%
print(chance.min().round(3), chance.max().round(3))
assert chance.min() > -1e-6 and chance.max() < 1 + 1e-6

# %% [markdown]
# ## 3. No outlines
#
# The walk no longer sees outlines, so $x$ depends only on where the clicks lie, and the mask bears
# little likeness to the walker.

# %%
truth = vg.hard_truth() == 4


def iou(x):
    mask = graph.paint(x > 0.5)
    return (mask & truth).sum() / (mask | truth).sum()


blind = random_walker(graph, seeds, power=0.01)
print(f"power 0.01: {iou(blind):.2f}, power 2: {iou(chance):.2f}")
assert iou(blind) < 0.4 and iou(chance) > 0.7

# %% [markdown]
# ## The lesson's claims

# %%
assert np.allclose(x, [1, 0.9, 0.8, 0.7, 0.1, 0])
assert np.median(graph.paint(chance, later)[truth[later]]) > 0.7
assert (theirs.volume()[later][truth[later]] > 0).mean() > 0.6
legs = truth[later] & (np.arange(height) > 92)[:, None]
assert shirt.volume()[later][legs].mean() < 0.2
assert np.median(found.volume()[later][legs]) == found.volume()[later, 64, 96] != 0
assert found.volume()[later, 125:140, 55:75].any()  # The shadow.
