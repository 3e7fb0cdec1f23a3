# %% [markdown]
# # 13. Objects from clicks
#
# No cue says that a head, a shirt and two legs are one walker. But a person can say so with a few
# clicks. **How do labels spread from a few nodes to a whole clip?**

# %%
import matplotlib.pyplot as plt
import numpy as np
from scipy.sparse import diags_array
from scipy.sparse.linalg import spsolve

import vidgraph as vg

video = vg.hard_clip()  # Or your own: vg.read_video("mine.mp4")[:12]

# %% [markdown]
# ## The mathematics
#
# The clicked nodes are *seeds*, of the object or of the background. Let a walk start at node $i$,
# and step to a neighbour $j$ with a chance in proportion to the affinity $w_{ij}$. Let $x_i$ be the
# chance that the first seed it meets is the object's. A seed has $x = 1$ or $x = 0$. For any other
# node, looking one step ahead gives
#
# $$x_i = \frac{\sum_j w_{ij} x_j}{\sum_j w_{ij}}.$$
#
# So each value is the weighted mean of its neighbours'. With the Laplacian $L$ of lesson 7, this
# says that row $i$ of $L x$ is 0. Split the nodes into the seeds $S$ and the free nodes $F$, and
# split the rows and columns of $L$ likewise. What is left is one linear system:
#
# $$L_{FF} \, x_F = -L_{FS} \, x_S.$$
#
# The object is wherever $x > 1/2$. This is the *random walker* of Grady (2006). The same equations
# give the voltages in a circuit whose edges have the resistances $1 / w$.
#
# ## Six nodes by hand

# %%
edges, affinities = [(0, 1), (1, 2), (2, 3), (3, 4), (4, 5)], [6, 6, 6, 1, 6]
chain = vg.VideoGraph.from_edges(edges, affinity=affinities)
vg.plot.graph(chain, edges="affinity", ax=plt.subplots(figsize=(6, 1.3))[1])
plt.show()

# %% [markdown]
# Node 0 is the object's seed, and node 5 the background's. In sixths, the resistances are 1, 1, 1,
# 6 and 1, or 10 in all. The voltage falls from 1 to 0 in proportion, so
# $x = (1, 0.9, 0.8, 0.7, 0.1, 0)$. Node 3 is nearer to the background's seed, yet it belongs to the
# object. Check the mean there: (6 · 0.8 + 1 · 0.1) / 7 = 0.7.
#
# ## In code
#
# The graph cut of lesson 8 answers the same question, if seeds pay dearly for the wrong label. On
# the chain, the two agree.


# %%
def random_walker(graph, seeds, power=1):
    """Return each node's chance of being the object. `seeds` maps a node to 1 or 0."""
    w = graph.to_scipy("affinity").astype(float) ** power
    degree = w.sum(axis=1) + 1e-12  # The trifle gives 0 to a part with no seed.
    laplacian = (diags_array(degree) - w).tocsr()
    known = list(seeds)
    free = np.setdiff1d(range(graph.n_nodes), known)
    x = np.zeros(graph.n_nodes)
    x[known] = list(seeds.values())
    x[free] = spsolve(laplacian[free][:, free], -laplacian[free][:, known] @ x[known])
    return x


x = random_walker(chain, {0: 1, 5: 0})
print(x.round(2))

costs = np.zeros((6, 2))
costs[0, 0] = costs[5, 1] = 1000
assert ((x > 0.5) == vg.minimize_potts(costs, edges, affinities).labels).all()

# %% [markdown]
# ## On video
#
# A click is (frame, y, x, id), with id 0 for the background. We click four times on the walker and
# four times on the scenery, all in frame 0. Squaring the affinities makes outlines harder to cross.
# Six frames later, $x$ is high on the walker alone. The library's `propagate` takes the same
# clicks, and follows them with a learnt model.

# %%
graph = vg.build_graph(video, n_superpixels=200)
n_frames, height, width = graph.shape
walker = [(0.4, 0.3), (0.23, 0.3), (0.64, 0.25), (0.64, 0.35)]  # Shirt, head and legs, as shares.
scenery = [(0.3, 0.1), (0.3, 0.9), (0.3, 0.52), (0.8, 0.2)]  # Wall, wall, post and shadow.
clicks = [(0, int(y * height), int(x * width), int((y, x) in walker)) for y, x in walker + scenery]
seeds = {graph.node_at(t, y, x): label for t, y, x, label in clicks}
chance = random_walker(graph, seeds, power=2)
ours = vg.Segmentation(graph, 1 * (chance > 0.5), background=0)
theirs = vg.propagate(graph, points=clicks)

later = n_frames // 2
figure, axes = plt.subplots(1, 3, figsize=(11, 2.7), layout="constrained")
vg.plot.values(graph, chance, later, ax=axes[0]).set_title(f"x in frame {later}")
vg.plot.segments(ours, later, ax=axes[1]).set_title("x > 1/2")
vg.plot.segments(theirs, later, ax=axes[2]).set_title("vg.propagate")
plt.show()

# %% [markdown]
# ## Where it fails
#
# Affinities know nothing of objects. With only the shirt clicked, the legs are left out: for a walk
# that starts there, the hem is as hard to cross as any outline. On the right, `vg.find_objects`
# needs no click, because it asks what moves by itself. That ties the legs to the shirt. But the
# shadow moves too, and part of it passes for an object.

# %%
fewer = {graph.node_at(t, y, x): label for t, y, x, label in clicks[:1] + clicks[4:]}
shirt = vg.Segmentation(graph, 1 * (random_walker(graph, fewer, power=2) > 0.5), background=0)
found = vg.find_objects(graph)
figure, axes = plt.subplots(1, 2, figsize=(9, 3.2), layout="constrained")
vg.plot.segments(shirt, later, ax=axes[0]).set_title(f"one click on the walker, frame {later}")
vg.plot.segments(found, later, ax=axes[1]).set_title("vg.find_objects")
plt.show()

# %% [markdown]
# ## Exercises
#
# 1. Give all five edges of the chain the same affinity. Predict $x$, and check. How many equally
#    good answers does the graph cut have?
# 2. Can $x$ ever exceed 1 at a free node? Argue from the mean, and check on `chance`.
# 3. With a `power` near 0, such as 0.01, all edges are nearly alike. Predict what becomes of the
#    walker. `vg.hard_truth() == 4` is its true mask, and `graph.paint(x > 0.5)` is yours. Measure
#    their intersection over union, the shared pixels over the pixels in either, for the powers 0.01
#    and 2.
