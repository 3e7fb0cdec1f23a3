# %% [markdown]
# # Solutions 13. Seeds: paths, watersheds and random walks
#
# The code carries on from the end of the lesson, on its own clip.

# %% tags=["run-lesson"]
from pathlib import Path

here = Path(globals().get("__file__", "notebook")).resolve()  # A notebook runs in its own folder.
exec((here.parents[1] / "13_objects.py").read_text("utf-8"))

# %% [markdown]
# ## 1. Equal edges
#
# The voltage falls evenly, so the border is in the middle. The graph cut pays the same for any one
# of the five edges, and so has five answers.

# %%
even = random_walker(vg.VideoGraph.from_edges(edges, affinity=np.ones(5)), ends)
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
chance = random_walker(graph, seeds)
print(chance.min().round(3), chance.max().round(3))
assert chance.min() > -1e-6 and chance.max() < 1 + 1e-6

# %% [markdown]
# ## 3. A higher power
#
# This raises $p$ and keeps $q = 2$, so it tends to the watershed: nearly all of the voltage falls
# across the longest edge. Node 1 changes sides once $5^p > 2^p + 3 \cdot 3^p$, which is at $p = 3$.

# %%
sizes = [int((random_walker(chain, ends, p) > 0.5).sum()) for p in (1, 2, 3, 10)]
print(sizes)
assert sizes == [3, 2, 1, 1]

# %% [markdown]
# ## 4. The watershed is a spanning forest
#
# Think of all seeds as one node. This is then Kruskal's algorithm, and `grow` is Prim's, which
# always adds the shortest edge that leaves its tree. By the cut property of lesson 3, both build
# the minimum spanning tree, and minimax paths lie in that tree.


# %%
def kruskal_watershed(graph, seeds):
    region, labels = np.arange(graph.n_nodes), np.zeros(graph.n_nodes, int)
    labels[list(seeds)] = list(seeds.values())
    for u, v in graph.edges[np.argsort(-graph.edge_values("affinity"))]:
        if not (labels[u] and labels[v]):
            joined = np.isin(region, region[[u, v]])
            region[joined], labels[joined] = region[u], max(labels[u], labels[v])
    return labels


check(kruskal_watershed)

# %% [markdown]
# ## The lesson's claims

# %%
assert np.allclose(56 * random_walker(chain, ends), [56, 31, 27, 18, 9, 0], atol=1e-4)
assert [inside.sum() for inside in ours.values()] == [1, 1, 2, 3]
truth = vg.hard_truth()


def iou(inside, true_id, frame):
    mask, true = graph.paint(inside, frame), truth[frame] == true_id
    return (mask & true).sum() / (mask | true).sum()


assert min(iou(inside, 4, later) for inside in clear.values()) > 0.6
assert iou(faint["geodesic"], 5, 0) < 0.5
assert faint["graph cut"].sum() < faint["geodesic"].sum() / 5
