# %% [markdown]
# # 5. Agglomeration and hierarchies
#
# Is a walker one thing, or a head, a shirt and two legs? Both answers are right. **Can one result
# hold every level of detail?**

# %%
import heapq
from statistics import fmean

import matplotlib.pyplot as plt
import numpy as np
from scipy.cluster.hierarchy import cophenet
from scipy.spatial.distance import squareform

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
#
# A heap holds an offer for every border. A merge changes the borders round it, and makes new offers
# for those. The old ones stay in the heap, and are skipped when they come up.


# %%
def agglomerate(graph, linkage=fmean):
    """Return the merges, each a pair of nodes that stand for their regions, and the costs."""
    borders = [{} for _ in range(graph.n_nodes)]  # borders[a][b] lists the distances between them.
    offers, merges, costs = [], [], []
    for (a, b), d in zip(graph.edges.tolist(), graph.edge_values("distance").tolist(), strict=True):
        borders[a][b] = borders[b][a] = [d]
        heapq.heappush(offers, (d, a, b))
    while offers:
        cost, a, b = heapq.heappop(offers)
        if b not in borders[a] or cost != linkage(borders[a][b]):
            continue
        merges.append((a, b))
        costs.append(cost)
        while borders[b]:  # Region a takes over the borders of b.
            c, border = borders[b].popitem()
            del borders[c][b]
            if c != a:
                borders[a][c] = borders[c][a] = borders[a].get(c, []) + border
                heapq.heappush(offers, (linkage(borders[a][c]), a, c))
    return merges, costs


def hierarchy(graph, n_segments, linkage=fmean):
    """Return our merges as a result that can be cut again. A tree's heights may never fall."""
    merges, costs = agglomerate(graph, linkage)
    tree = vg.MergeTree(graph.n_nodes, merges, np.maximum.accumulate(costs))
    return vg.Segmentation(graph, tree.cut(n_segments), tree=tree)


small = hierarchy(ladder, 2)
print(small.tree.heights.round(2), small.labels)
assert np.allclose(small.tree.heights, theirs.tree.heights)
assert (small.labels == theirs.labels).all()

# %% [markdown]
# ## On video
#
# The top row is our function, at three counts. From left to right, outlines vanish and none
# appears. The bottom row is the library's default, which merges in the same way at another cost:
# the learned chance that two regions are different things. Lesson 15 learns one. Until about 100
# regions are left, it also multiplies the cost by a power of their size, so that scraps merge
# early; we switched that off above with `size_power=0`.

# %%
graph = vg.build_graph(video, n_superpixels=200)
result, learned = hierarchy(graph, 12), vg.segment(graph)

figure, axes = plt.subplots(2, 3, figsize=(11, 5.4), layout="constrained")
for row, name, each in zip(axes, ("ours", "the default"), (result, learned), strict=True):
    for ax, count in zip(row, (40, 12, 5), strict=True):
        vg.plot.segments(each.cut(count), ax=ax).set_title(f"{name}, {count} segments")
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
# 1. Predict the ladder's two segments under single linkage. Check with `hierarchy(ladder, 2, min)`.
# 2. Could a merge under average linkage ever cost less than the one before it? Think about the
#    border of a newly merged region. Test your answer with `agglomerate(graph)`.
# 3. `graph.node_at(0, 60, 20)` and `graph.node_at(0, 60, 220)` lie in the two halves of the wall,
#    and `result.cut(k).labels` has each node's segment. Find the largest $k$ at which the two share
#    a segment. What else is in it? In `vg.hard_truth()`, 1 is the wall, 2 the lawn and 3 the post;
#    `volume()` paints a result on the pixels.
# 4. **Write** `meeting_heights(n_nodes, merges, costs)`. It returns the matrix of the costs at
#    which two nodes first share a region, with 0 on the diagonal. Under single linkage, which
#    distance of lesson 2 is that?


# %%
def check(meeting_heights):
    for example in (ladder, vg.build_graph(vg.hard_clip(1), n_superpixels=40)):
        yours = meeting_heights(example.n_nodes, *agglomerate(example))
        scipys = squareform(cophenet(hierarchy(example, 1).linkage()))
        assert np.allclose(yours, scipys), "SciPy's cophenetic distances differ"
    print("Correct.")


# Write your function here, and pass it to check.
