# %% [markdown]
# # 11. Communities, with networkx and igraph
#
# People who study social networks also look for groups in graphs, and have built good tools for it.
# **What do their tools find in a video?**

# %%
import random

import matplotlib.pyplot as plt
import networkx as nx
import numpy as np

import vidgraph as vg

video = vg.hard_clip()  # Or your own: vg.read_video("mine.mp4")[:12]

# %% [markdown]
# ## The mathematics
#
# A *community* is a group with more affinity inside it than chance would give. Let $m$ be the total
# affinity of all edges, and $m_C$ that of the edges inside group $C$. A node's *degree* is the
# total affinity of its edges, and $\mathrm{vol}(C)$ is the sum of the degrees in $C$.
#
# Now rewire the graph at random, but keep every degree. An end of an edge lands in $C$ with the
# chance $\mathrm{vol}(C) / 2m$, and both ends with the square of that. *Modularity* sums the excess
# over chance:
#
# $$Q = \sum_C \left( \frac{m_C}{m} - \gamma \left( \frac{\mathrm{vol}(C)}{2m} \right)^2 \right).$$
#
# The *resolution* $\gamma$ is normally 1. Raising it punishes large groups more. No count is given:
# the partition of highest $Q$ has as many groups as it has.
#
# ## Six nodes by hand

# %%
edges = [(0, 1), (0, 2), (1, 2), (2, 3), (3, 4), (3, 5), (4, 5)]
triangles = vg.VideoGraph.from_edges(edges, affinity=np.ones(7))
theirs = vg.segment(triangles, "leiden")
vg.plot.graph(triangles, edges="affinity", nodes=theirs, ax=plt.subplots(figsize=(4, 2.3))[1])
plt.show()

# %% [markdown]
# Here $m = 7$. Each triangle holds 3 edges and has the volume 7, so $Q = 2 (3/7 - 1/4) = 5/14$, or
# 0.357. One group of all six has $Q = 1 - 1 = 0$.
#
# ## In code
#
# Start with each node alone. Move a node to a neighbour's group whenever that raises $Q$, until no
# move does. The *Louvain* and *Leiden* algorithms then shrink each group to one node, and go on.


# %%
def modularity(w, labels):
    groups = [labels == label for label in set(labels)]
    return sum(w[g][:, g].sum() / w.sum() - (w[g].sum() / w.sum()) ** 2 for g in groups)


def local_moves(w):
    labels, moved = np.arange(len(w)), True
    while moved:
        moved = False
        for node, neighbour in np.argwhere(w):
            trial = np.where(np.arange(len(w)) == node, labels[neighbour], labels)
            if modularity(w, trial) > modularity(w, labels) + 1e-12:
                labels, moved = trial, True
    return labels


w = triangles.to_scipy("affinity").toarray()  # Each edge is in it twice, so its sum is 2m.
labels = local_moves(w)
print(labels, round(modularity(w, labels), 3))
assert np.isclose(modularity(w, labels), theirs.details["modularity"])

# %% [markdown]
# ## On video
#
# Node $i$ here is node $i$ in networkx and vertex $i$ in igraph. So any partition of theirs is a
# segmentation, and any number for each node can be painted on a frame. On the right, networkx
# follows the temporal edges forward from the shirt. What it can reach by the last frame includes
# more than the shirt, because small errors add up.

# %%
graph = vg.build_graph(video, n_superpixels=150)
n_frames, height, width = graph.shape
random.seed(0)  # igraph draws on Python's generator.
communities = graph.to_igraph().community_multilevel(weights="affinity")  # Louvain.
result = vg.Segmentation.from_partition(graph, communities)

forward = graph.subgraph(kind="temporal").to_networkx(directed=True)
shirt = graph.node_at(0, y=0.4 * height, x=0.3 * width)
reached = np.isin(range(graph.n_nodes), list(nx.descendants(forward, shirt)))

figure, axes = plt.subplots(1, 2, figsize=(9, 3.2), layout="constrained")
vg.plot.segments(result, ax=axes[0]).set_title(f"{result.n_segments} communities")
vg.plot.segments(vg.Segmentation(graph, 3 * reached, background=0), n_frames - 1, ax=axes[1])
axes[1].set_title("reached from the shirt, in the last frame")
plt.show()

# %% [markdown]
# ## Where it fails
#
# The squared term makes a large group dear, however uniform it is. So on the left the lawn is in
# several pieces, even where no contour parts them. What counts as large depends on $m$, and so on
# parts of the graph that may be far away.
#
# ## Exercises
#
# 1. Work out $Q$ for the three pairs {0, 1}, {2, 3} and {4, 5}. Check with `modularity`.
# 2. Add a far-off edge 6–7 of affinity $x$, which touches neither triangle. Above which $x$ is it
#    better to merge the triangles? Merging gains the bridge, $1 / m$; work out what it loses.
# 3. `result.region_graph()` has a node for each segment, and an edge where two touch. Use
#    `to_networkx()` to find whether it is connected, and which segment has the most neighbours.
#    Each node has an attribute `segment`.
