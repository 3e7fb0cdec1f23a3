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
from skimage import data

import vidgraph as vg

pair = np.stack(data.stereo_motorcycle()[:2])
video = vg.read_video(pair, scale=0.4)  # Or your own: vg.read_video("mine.mp4")[:2]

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
# the partition of highest $Q$ has as many groups as it has. Finding it is NP-hard.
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
# The *Louvain* algorithm starts with each node alone. It takes a node $i$ out of its group, and
# puts it where $Q$ gains most. With $d_i$ for its degree, and $w_{iC}$ for its affinity to group
# $C$, joining $C$ gains
#
# $$\frac{1}{m} \left( w_{iC} - \frac{d_i \, \mathrm{vol}(C)}{2m} \right).$$
#
# When no node wants to move, each group shrinks to one node, and the moves start again.


# %%
def modularity(w, labels):
    groups = [labels == label for label in set(labels)]
    return sum(w[g][:, g].sum() / w.sum() - (w[g].sum() / w.sum()) ** 2 for g in groups)


def local_moves(w):
    """Return groups, numbered from 0, that no move of one node improves."""
    labels, degree, moved = np.arange(len(w)), w.sum(axis=1), True
    while moved:
        moved = False
        for i in range(len(w)):
            others = np.arange(len(w)) != i
            excess = w[i] - degree[i] * degree / degree.sum()
            gain = np.bincount(labels[others], excess[others], minlength=len(w))
            if gain.max() > gain[labels[i]] + 1e-9:
                labels[i], moved = gain.argmax(), True
    return np.unique(labels, return_inverse=True)[1]


def louvain(w):
    labels = local_moves(w)
    if labels.max() + 1 == len(w):
        return labels
    member = np.eye(labels.max() + 1)[labels]  # A row for each node, and a column for each group.
    return louvain(member.T @ w @ member)[labels]


w = triangles.to_scipy("affinity").toarray()  # Each edge is in it twice, so its sum is 2m.
labels = louvain(w)
print(labels, round(modularity(w, labels), 3))
assert np.isclose(modularity(w, labels), theirs.details["modularity"])

# %% [markdown]
# ## On video
#
# Node $i$ here is node $i$ in networkx and vertex $i$ in igraph. So any partition of theirs is a
# segmentation, and we can set ours beside them. This clip is two photographs, taken a step apart.
# The three visit the nodes in different orders, so their borders differ, but their $Q$ hardly does.

# %%
graph = vg.build_graph(video, n_superpixels=300)
affinities = graph.to_scipy("affinity").toarray().astype(float)
random.seed(0)  # igraph draws on Python's generator.
by_igraph = graph.to_igraph().community_multilevel(weights="affinity")
by_networkx = nx.community.louvain_communities(graph.to_networkx(weight="affinity"), seed=0)
results = {
    "ours": vg.Segmentation(graph, louvain(affinities)),
    "igraph": vg.Segmentation.from_partition(graph, by_igraph),
    "networkx": vg.Segmentation.from_partition(graph, by_networkx),
}

figure, axes = plt.subplots(1, 3, figsize=(11, 2.8), layout="constrained")
for ax, (name, result) in zip(axes, results.items(), strict=True):
    q = modularity(affinities, result.labels)
    vg.plot.segments(result, ax=ax).set_title(f"{name}: {result.n_segments} groups, Q = {q:.3f}")
plt.show()

# %% [markdown]
# ## Where it fails
#
# The squared term makes a large group dear, however well it hangs together. So no group holds much
# of the graph, and the motorcycle is in many pieces. What counts as large depends on $m$, and so on
# parts of the graph that may be far away. And unlike partitions have nearly the same $Q$, so no
# single border deserves much trust.
#
# ## Exercises
#
# 1. Work out $Q$ for the three pairs {0, 1}, {2, 3} and {4, 5}. Check with `modularity`.
# 2. Add a far-off edge 6–7 of affinity $x$, which touches neither triangle. Above which $x$ is it
#    better to merge the triangles? Merging gains the bridge, $1 / m$; work out what it loses.
# 3. `results["ours"].region_graph()` has a node for each segment, and an edge where two touch. Use
#    `to_networkx()` to find whether it is connected, and which segment has the most neighbours.
#    Each node has an attribute `segment`.
# 4. When a node moves away, the group that it leaves may fall apart. The *Leiden* algorithm was
#    made to prevent that. **Write** `connected(w, labels)`, which gives each connected piece of a
#    group a label of its own. Can that ever lower $Q$?


# %%
def check(connected):
    for given, pieces in (("000111", "000111"), ("001000", "001222"), ("010101", "010232")):
        yours = np.asarray(connected(w, np.array(list(given), int)))
        right = np.array(list(pieces), int)
        assert ((yours == yours[:, None]) == (right == right[:, None])).all(), f"{given}: {pieces}"
    print("Correct.")


# Write your function here, and pass it to check.
