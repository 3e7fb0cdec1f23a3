# %% [markdown]
# # 5. Agglomeration and hierarchies
#
# Is a walker one thing, or a head, a shirt and two legs? Both answers are right. **Can one result
# hold every level of detail?**

# %%
import matplotlib.pyplot as plt
import numpy as np

import vidgraph as vg

video = vg.hard_clip()  # Or your own: vg.read_video("mine.mp4")[:12]

# %% [markdown]
# ## The mathematics
#
# Start with each node as its own region. Merge the two neighbouring regions that are cheapest to
# merge, and repeat until one is left. This is *agglomeration*. Let $E(A, B)$ be the set of edges
# between regions $A$ and $B$, and $d_e$ the distance on edge $e$. *Average linkage* takes their
# mean as the cost:
#
# $$D(A, B) = \frac{1}{|E(A, B)|} \sum_{e \in E(A, B)} d_e.$$
#
# The single linkage of lesson 3 took their minimum, so one weak edge decided. Here the whole border
# votes.
#
# The merges form a tree, which is drawn as a *dendrogram*: each merge is a bar at the height of its
# cost. Of $n$ nodes, the first $n - k$ merges leave $k$ segments. The levels *nest*: each coarse
# segment is a union of finer ones. So the tree is built once, and can be cut at any count.
#
# ## Six nodes by hand

# %%
edges = [(0, 1), (1, 2), (3, 4), (4, 5), (0, 3), (1, 4), (2, 5)]
ladder = vg.VideoGraph.from_edges(edges, distance=[1, 5, 2, 6, 3, 11, 4])
theirs = vg.segment(ladder, n_segments=2, size_power=0)

figure, axes = plt.subplots(1, 2, figsize=(8, 2.6), layout="constrained")
vg.plot.graph(ladder, nodes=theirs, ax=axes[0])
vg.plot.dendrogram(theirs, ax=axes[1])
plt.show()

# %% [markdown]
# First 0 and 1 merge, at a cost of 1, and then 3 and 4, at 2. Two edges run between these pairs, so
# merging them would cost (3 + 11) / 2 = 7. Cheaper is 2 with 5, at 4, and then {0, 1} with {2, 5},
# at 5. Three edges lead on to {3, 4}, and the last merge costs (3 + 11 + 6) / 3, or about 6.67. The
# dotted line cuts the tree at two segments, which colour the nodes.
#
# ## In code


# %%
def agglomerate(graph, linkage=np.mean):
    """Return the cost of each merge, and every level: {number of regions: each node's region}."""
    region, costs, levels = np.arange(graph.n_nodes), [], {}
    while True:
        levels[len(set(region))], borders = region, {}
        for (a, b), d in zip(region[graph.edges], graph.edge_values("distance"), strict=True):
            if a != b:
                borders.setdefault((min(a, b), max(a, b)), []).append(d)
        if not borders:
            return np.array(costs), levels
        cost, a, b = min((linkage(border), a, b) for (a, b), border in borders.items())
        region = np.where(region == b, a, region)
        costs.append(cost)


costs, levels = agglomerate(ladder)
print(costs.round(2), levels[2])
assert np.allclose(costs, theirs.tree.heights)
assert (vg.Segmentation(ladder, levels[2]).labels == theirs.labels).all()

# %% [markdown]
# ## On video
#
# This is the library's default method, with two changes. Its cost is learnt from examples, and
# reads contours, colours and motion. And the cost is multiplied by a power of the regions' size, so
# that scraps merge early; we switched that off above with `size_power=0`. From left to right,
# outlines vanish and none appears.

# %%
graph = vg.build_graph(video, n_superpixels=200)
result = vg.segment(graph)

figure, axes = plt.subplots(1, 3, figsize=(11, 2.8), layout="constrained")
for ax, count in zip(axes, (40, 12, 4), strict=True):
    vg.plot.segments(result.cut(count), ax=ax).set_title(f"{count} segments")
plt.show()

# %% [markdown]
# ## Where it fails
#
# A merge is never undone, and only neighbours merge. The two halves of the wall look alike, but the
# post stands between them. So at no level is the whole wall a segment of its own: the halves meet
# only once one of them has taken in something else.
#
# ## Exercises
#
# 1. Predict the ladder's two segments under single linkage. Check with `agglomerate(ladder, min)`.
# 2. Could a merge under average linkage ever cost less than the one before it? Think about the
#    border of a newly merged region. Test your answer on the first frame,
#    `vg.build_graph(video[:1], 60)`.
# 3. `graph.node_at(0, 60, 20)` and `graph.node_at(0, 60, 220)` lie in the two halves of the wall,
#    and `result.cut(k).labels` has each node's segment. Find the largest $k$ at which the two share
#    a segment. What else is in it? In `vg.hard_truth()`, 1 is the wall, 2 the lawn and 3 the post;
#    `volume()` paints a result on the pixels.
