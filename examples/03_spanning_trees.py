# %% [markdown]
# # 3. Spanning trees and Felzenszwalb's rule
#
# The simplest segmenter cuts every edge above some threshold. But a step that is large on a smooth
# wall is small on rough grass. **Can each region set its own threshold?**

# %%
import matplotlib.pyplot as plt
import numpy as np
from skimage import data

import vidgraph as vg

video = vg.hard_clip()  # Or your own: vg.read_video("mine.mp4")[:12]

# %% [markdown]
# ## The mathematics
#
# A *spanning tree* links all nodes with no cycle. The *minimum* spanning tree has the least total
# length. *Kruskal's algorithm* builds it: start with each node as its own region, go through the
# edges from short to long, and keep each edge that joins two different regions. Stopping early
# leaves a segmentation, which is called *single linkage*.
#
# Greed is safe here because of the *cut property*: of all the edges that leave a set of nodes, the
# shortest is in a minimum tree. A tree without it has another edge out of the set that it could
# replace.
#
# Felzenszwalb and Huttenlocher (2004) add a test. Let $|A|$ count the nodes of region $A$. Let
# $I(A)$, its *internal difference*, be the longest edge kept inside it, or 0 for a lone node. An
# edge of length $d$ joins $A$ and $B$ only if
#
# $$d \le I(A) + \frac{k}{|A|} \quad \text{and} \quad d \le I(B) + \frac{k}{|B|}.$$
#
# So a border must stand out from what is inside. The term with the constant $k$ gives small
# regions, of which we know little, the benefit of the doubt. With $k = \infty$ this is Kruskal's
# algorithm.
#
# ## Six nodes by hand

# %%
edges = [(0, 1), (1, 2), (3, 4), (4, 5), (0, 3), (1, 4), (2, 5)]
ladder = vg.VideoGraph.from_edges(edges, distance=[1, 9, 2, 6, 4.5, 7, 5])
vg.plot.graph(ladder, ax=plt.subplots(figsize=(4, 2.3))[1])
plt.show()

# %% [markdown]
# Take $k = 6$. Each side of an edge has the limit $I + 6 / \text{size}$.
#
# | Edge | Length | The two limits | Outcome |
# |---|---|---|---|
# | 0–1 | 1 | 6 and 6 | joined |
# | 3–4 | 2 | 6 and 6 | joined |
# | 0–3 | 4.5 | 1 + 3 and 2 + 3 | refused |
# | 2–5 | 5 | 6 and 6 | joined |
# | 4–5 | 6 | 2 + 3 and 5 + 3 | refused |
#
# The last two edges are refused too, which leaves {0, 1}, {3, 4} and {2, 5}. An edge of 4.5 was cut
# and one of 5 was kept, which no single threshold could do.
#
# ## In code
#
# Edges arrive in rising order, so the edge that joins two regions is the new internal difference.


# %%
def felzenszwalb(graph, k, n_regions=1):
    """Return each node's region, and the edges kept. Stop early at `n_regions`."""
    region, kept = np.arange(graph.n_nodes), []
    size, internal = np.ones(graph.n_nodes), np.zeros(graph.n_nodes)
    lengths = graph.edge_values("distance")
    for e in np.argsort(lengths, kind="stable"):
        a, b = region[graph.edges[e]]
        limit = min(internal[a] + k / size[a], internal[b] + k / size[b])
        if a != b and lengths[e] <= limit and graph.n_nodes - len(kept) > n_regions:
            region[region == b] = a
            size[a], internal[a] = size[a] + size[b], lengths[e]
            kept.append(e)
    return region, kept


ours = vg.Segmentation(ladder, felzenszwalb(ladder, 6)[0])  # This numbers the regions from 1.
print(ours.labels)

# %% [markdown]
# The library's `"gbh"` applies the rule in rounds, with a growing $k$, and `cut(height=1)` is its
# first round. On a hand-made graph it takes $k$ in units of 1/2000 of the mean length.

# %%
constant = 6 * 2000 / ladder.edge_values("distance").mean()
theirs = vg.segment(ladder, "gbh", constant=constant, min_size=0).cut(height=1)
assert (ours.labels == theirs.labels).all()

# %% [markdown]
# ## On video
#
# Both pictures have the same number of segments over the whole clip. Each segment has a tint and a
# white outline. Single linkage has one threshold, so a speck with a strong outline is as good a
# segment as the whole lawn. Under the rule a speck has a high limit and is taken in, which leaves
# the count for larger regions.


# %%
def compare(graph, k):
    by_rule = vg.Segmentation(graph, felzenszwalb(graph, k)[0])
    single = vg.Segmentation(graph, felzenszwalb(graph, np.inf, by_rule.n_segments)[0])
    axes = plt.subplots(1, 2, figsize=(9, 3.2), layout="constrained")[1]
    vg.plot.segments(single, ax=axes[0]).set_title(f"single linkage, {single.n_segments} segments")
    vg.plot.segments(by_rule, ax=axes[1]).set_title(f"Felzenszwalb's rule, k = {k}")
    plt.show()
    return single, by_rule


graph = vg.build_graph(video, n_superpixels=150)
single, by_rule = compare(graph, k=4)

# %% [markdown]
# A photograph is a video of one frame. Here single linkage spends its segments on specks of the
# tripod, and joins the grass to the sky. The rule parts them.

# %%
photograph = vg.build_graph(data.camera()[None, ::2, ::2, None], n_superpixels=600)
specks, parts = compare(photograph, k=1.5)

# %% [markdown]
# ## Where it fails
#
# Two regions are judged by the one shortest edge between them, in any frame. With a larger $k$, one
# such edge pours one thing into another, although nearly all of the outline between them is strong.
# Lesson 5 lets the whole border vote.

# %%
leaky = vg.Segmentation(graph, felzenszwalb(graph, k=25)[0])
vg.plot.segments(leaky, ax=plt.subplots(figsize=(4.5, 3.2))[1]).set_title("k = 25")
plt.show()

# %% [markdown]
# ## Exercises
#
# 1. Predict the ladder's regions for $k = 3$ and for $k = 8$. Check with `felzenszwalb`.
# 2. Find the ladder's minimum spanning tree by hand. What is its total length? Check with
#    `k=np.inf`: `kept` lists rows of `ladder.edges`.
# 3. The minimax distance of lesson 2 needs only this tree. Make a graph of the video's tree with
#    `vg.VideoGraph.from_edges(graph.edges[kept], distance=...)`, and compare
#    `vg.distances_from(..., 0, metric="minimax")` on it and on `graph`. Why do they agree?
# 4. **Write** `boruvka(graph)`, which returns the rows of `graph.edges` that form the minimum
#    spanning tree, without sorting them. In each round, every region picks the shortest edge that
#    leaves it, and all of those are joined. No two lengths are equal. Why are $\log_2 n$ rounds
#    enough?


# %%
def check(boruvka):
    rng = np.random.default_rng(0)
    for n in (2, 5, 20, 40):
        pairs = np.column_stack(np.triu_indices(n, 1))
        complete = vg.VideoGraph.from_edges(pairs, distance=rng.permutation(len(pairs)))
        assert sorted(boruvka(complete)) == sorted(felzenszwalb(complete, np.inf)[1]), f"{n} nodes"
    print("Correct.")


# Write your function here, and pass it to check.
