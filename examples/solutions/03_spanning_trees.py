# %% [markdown]
# # Solutions 3. Spanning trees and Felzenszwalb's rule
#
# The code carries on from the end of the lesson, on its own clip.

# %% tags=["run-lesson"]
from pathlib import Path

here = Path(globals().get("__file__", "notebook")).resolve()  # A notebook runs in its own folder.
exec((here.parents[1] / "03_spanning_trees.py").read_text("utf-8"))

# %% [markdown]
# ## 1. Other constants
#
# With $k = 3$ only 0–1 and 3–4 are joined, since a lone node now accepts no edge above 3. With
# $k = 8$ the edge 0–3 meets its limits of 5 and 6, and 2–5 is joined. Then 4–5, of length 6, meets
# 4.5 + 2 and 5 + 4, so one region is left.

# %%
for k, expected in ((3, [1, 1, 2, 3, 3, 4]), (8, [1, 1, 1, 1, 1, 1])):
    labels = vg.Segmentation(ladder, felzenszwalb(ladder, k)[0]).labels
    print(k, labels)
    assert labels.tolist() == expected

# %% [markdown]
# ## 2. The tree
#
# It has the five shortest edges, since they close no cycle: 1 + 2 + 4.5 + 5 + 6 = 18.5.

# %%
kept = felzenszwalb(ladder, np.inf)[1]
print(ladder.edges[kept].tolist())
assert ladder.edge_values("distance")[kept].sum() == 18.5

# %% [markdown]
# ## 3. Minimax paths lie in the tree
#
# Kruskal's algorithm drops an edge only when its ends are already linked by edges that are no
# longer. So any path can replace its dropped edges by detours, and climb no higher.

# %%
kept = felzenszwalb(graph, np.inf)[1]
tree = vg.VideoGraph.from_edges(graph.edges[kept], distance=graph.edge_values("distance")[kept])
print(f"{tree.n_edges:,} of {graph.n_edges:,} edges")
assert np.allclose(*(vg.distances_from(g, 0, metric="minimax") for g in (tree, graph)))

# %% [markdown]
# ## 4. Borůvka's algorithm
#
# Every pick is in the tree, by the cut property. Each region joins at least one other, so a round
# at least halves their number. The picks do not depend on each other, which suits many cores.


# %%
def boruvka(graph):
    region, kept = np.arange(graph.n_nodes), set()
    lengths = graph.edge_values("distance")
    while True:
        shortest = {}  # For each region, the best edge out of it so far.
        for e, (a, b) in enumerate(region[graph.edges]):
            for end in (a, b) if a != b else ():
                if end not in shortest or lengths[e] < lengths[shortest[end]]:
                    shortest[end] = e
        if not shortest:
            return kept
        for e in shortest.values():
            a, b = region[graph.edges[e]]
            region[region == b] = a
            kept.add(e)


check(boruvka)

# %% [markdown]
# ## The lesson's claims

# %%
assert ours.labels.tolist() == [1, 1, 2, 3, 3, 2]
typical = [np.median(np.bincount(each.labels)[1:]) for each in (single, by_rule)]  # In nodes.
assert typical[0] < typical[1], typical
truth, volume = vg.hard_truth(), leaky.volume()
homes = [np.bincount(volume[truth == thing]).argmax() for thing in (1, 2, 3, 4, 6)]
assert len(set(homes)) < len(homes)  # Two things with clear outlines share their main segment.
sky, grass = photograph.node_at(0, 20, 200), photograph.node_at(0, 200, 230)
assert specks.labels[sky] == specks.labels[grass] and parts.labels[sky] != parts.labels[grass]
