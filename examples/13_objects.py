# %% [markdown]
# # 13. Seeds: paths, watersheds and random walks
#
# No cue says that a head, a shirt and two legs are one walker. But a person can say so with a few
# clicks. **How do labels spread from a few nodes to a whole clip?**

# %%
import heapq

import matplotlib.pyplot as plt
import numpy as np
from scipy.sparse import diags_array
from scipy.sparse.linalg import spsolve

import vidgraph as vg

video = vg.hard_clip()  # Or your own: vg.read_video("mine.mp4")[:12]

# %% [markdown]
# ## The mathematics
#
# The clicked nodes are *seeds*. Give each node a value $x_i$, which is 1 at the object's seeds and
# 0 at the background's. Choose the other values to change as little as they can along edges of high
# affinity $w$, and take the object to be wherever $x > 1/2$. That is, minimise
#
# $$E(x) = \sum_{ij} w_{ij}^p \, {|x_i - x_j|}^q.$$
#
# Four well-known methods are four choices of the two powers (Couprie et al., 2011).
#
# - $p = q = 1$ is the *graph cut* of lesson 8. One jump costs no more than many small steps, so $x$
#   need only take the values 0 and 1.
# - $p = q = 2$ is the *random walker*. Squares make small steps cheap, so $x$ is smooth.
# - As $p = q$ grows, only the steepest step counts. One best answer then gives each node to the
#   nearest seed, by the *geodesic* distance of lesson 2 with the lengths $1 / w$.
# - As $p$ alone grows, each edge outweighs all weaker ones, so only their order counts. Each node
#   goes to a seed that is nearest by minimax distance. This is the *watershed*.
#
# For the random walker, set the derivative of $E$ by each free $x_i$ to 0:
#
# $$x_i = \frac{\sum_j w_{ij}^2 x_j}{\sum_j w_{ij}^2}.$$
#
# So each value is a weighted mean of its neighbours'. It is also the chance that a walk from node
# $i$, which picks its steps by those weights, meets a seed of the object first (Grady, 2006). Take
# the Laplacian $L$ of lesson 7 for the weights $w^2$, and split its rows and columns into the seeds
# $S$ and the free nodes $F$. What is left is one linear system:
#
# $$L_{FF} \, x_F = -L_{FS} \, x_S.$$
#
# The same equations give the voltages in a circuit whose edges have the resistances $1 / w^2$.
#
# ## Six nodes by hand

# %%
edges, lengths = [(0, 1), (1, 2), (2, 3), (3, 4), (4, 5)], np.array([5, 2, 3, 3, 3])
chain = vg.VideoGraph.from_edges(edges, distance=lengths, affinity=1 / lengths)
vg.plot.graph(chain, ax=plt.subplots(figsize=(6, 1.3))[1])
plt.show()

# %% [markdown]
# The figure shows the lengths $1 / w$. Node 0 is the object's seed, and node 5 the background's.
#
# | Method | Reasoning | Object |
# |---|---|---|
# | Graph cut | The cheapest edge to cut is the longest | 0 |
# | Watershed | From node 5, all but node 0 is reached with no edge above 3 | 0 |
# | Random walker | Resistances of 25, 4, 9, 9, 9 give $x$ = 56, 31, 27, 18, 9, 0 over 56 | 0, 1 |
# | Geodesic | Node 2 is 7 from the left and 9 from the right; node 3 is 10 and 6 | 0, 1, 2 |
#
# ## In code
#
# Both kinds of path grow from all seeds at once, as the superpixels of lesson 4 did. They differ
# only in what an offer holds: the whole path's length, or just its last edge's. The latter floods
# the graph over its lowest passes first, which gives the watershed its name.


# %%
OBJECT, BACKGROUND = 1, 2


def grow(graph, seeds, whole_path):
    """Return each node's label, or 0 where no seed reaches. `seeds` maps nodes to labels."""
    network, labels = graph.to_networkx(weight="affinity"), np.zeros(graph.n_nodes, int)
    offers = sorted((0, node, label) for node, label in seeds.items())
    while offers:
        offer, u, label = heapq.heappop(offers)
        if not labels[u]:
            labels[u] = label
            for v, edge in network[u].items():
                heapq.heappush(offers, (whole_path * offer + 1 / edge["weight"], v, label))
    return labels


def random_walker(graph, seeds, p=2):
    """Return each node's chance of being the object."""
    w = graph.to_scipy("affinity").astype(float) ** p
    degree = w.sum(axis=1) + 1e-14  # The trifle gives 0 to a part with no seed.
    laplacian = (diags_array(degree) - w).tocsr()
    known = list(seeds)
    free = np.setdiff1d(range(graph.n_nodes), known)
    x = np.zeros(graph.n_nodes)
    x[known] = [label == OBJECT for label in seeds.values()]
    x[free] = spsolve(laplacian[free][:, free], -laplacian[free][:, known] @ x[known])
    return x


def graph_cut(graph, seeds):
    costs = np.zeros((graph.n_nodes, 2))
    for node, label in seeds.items():
        costs[node, int(label == OBJECT)] = np.inf  # A seed may not take the other label.
    return 1 + vg.minimize_potts(costs, graph.edges, graph.edge_values("affinity")).labels


def family(graph, seeds):
    """Return each method's object, as a boolean for each node."""
    return {
        "graph cut": graph_cut(graph, seeds) == OBJECT,
        "watershed": grow(graph, seeds, whole_path=False) == OBJECT,
        "random walker": random_walker(graph, seeds) > 0.5,
        "geodesic": grow(graph, seeds, whole_path=True) == OBJECT,
    }


ends = {0: OBJECT, 5: BACKGROUND}
ours = family(chain, ends)
print({name: np.flatnonzero(inside).tolist() for name, inside in ours.items()})

squared = vg.VideoGraph.from_edges(edges, distance=lengths, affinity=1 / lengths**2)
for name, method in zip(ours, ("potts", "minimax", "random-walk", "geodesic"), strict=True):
    assert ((vg.spread_labels(squared, ends, method).labels == OBJECT) == ours[name]).all()

# %% [markdown]
# ## On video
#
# We click four times on the walker and five times on the scenery, all in frame 0. The pictures show
# a later frame, which the labels reach by the temporal edges. Where outlines are as clear as these,
# the choice of method matters little.

# %%
graph = vg.build_graph(video, n_superpixels=200)
n_frames, height, width = graph.shape
later = n_frames // 2
walker = [(0.4, 0.3), (0.23, 0.3), (0.64, 0.25), (0.64, 0.35)]  # Shirt, head and legs, as shares.
scenery = [(0.3, 0.1), (0.3, 0.9), (0.3, 0.52), (0.8, 0.2), (0.65, 0.8)]


def click(on_object, on_background):
    places = dict.fromkeys(on_object, OBJECT) | dict.fromkeys(on_background, BACKGROUND)
    return {graph.node_at(0, y * height, x * width): label for (y, x), label in places.items()}


def show(found, frame):
    axes = plt.subplots(1, len(found), figsize=(11, 2.6), layout="constrained")[1]
    for ax, (name, inside) in zip(axes, found.items(), strict=True):
        result = vg.Segmentation(graph, 1 * inside, background=0)
        vg.plot.segments(result, frame, ax=ax).set_title(name)
    plt.show()


seeds = click(walker, scenery)
clear = family(graph, seeds)
show(clear, later)

# %% [markdown]
# ## Where it fails
#
# Now click once on the tortoise, which has no outline, and on the same scenery. Even in frame 0,
# the methods now disagree. The cut pays for every edge of the border, so it shrinks round the seed.
# The watershed goes wherever one weak edge leads. The geodesic border lies about halfway between
# the seeds, wherever that may be.

# %%
faint = family(graph, click([(0.86, 0.82)], scenery))
show(faint, 0)

# %% [markdown]
# Affinities know nothing of objects, so the library adds what it has learned. `vg.spread_labels`
# runs this family on the learned weights of lesson 15. `vg.propagate` follows the clicks with a
# model of objects. `vg.find_objects` needs no click, because it asks what moves by itself.

# %%
clicks = [(0, int(y * height), int(x * width), int((y, x) in walker)) for y, x in walker + scenery]
spread = vg.spread_labels(graph, seeds).labels == OBJECT
theirs = {
    "vg.spread_labels": vg.Segmentation(graph, 1 * spread, background=0),
    "vg.propagate": vg.propagate(graph, points=clicks),
    "vg.find_objects": vg.find_objects(graph),
}
figure, axes = plt.subplots(1, 3, figsize=(11, 2.7), layout="constrained")
for ax, (name, result) in zip(axes, theirs.items(), strict=True):
    vg.plot.segments(result, later, ax=ax).set_title(name)
plt.show()

# %% [markdown]
# ## Exercises
#
# 1. Give all five edges of the chain the same affinity. Predict the walker's $x$, and check. How
#    many equally good answers does the graph cut have?
# 2. Can the walker's $x$ ever exceed 1 at a free node? Argue from the mean, and check on the clip.
# 3. Raise `p` in `random_walker(chain, ends, p)`. Predict which of the four answers it tends to,
#    and find the least whole `p` at which it gives that one.
# 4. **Write** `kruskal_watershed(graph, seeds)`, with no heap. Go through the edges from high
#    affinity to low, as in lesson 3, and join their regions, unless both already hold a seed.
#    Return each node's label. Why is that the watershed?


# %%
def check(kruskal_watershed):
    rng, pairs = np.random.default_rng(0), np.column_stack(np.triu_indices(12, 1))
    for _ in range(20):
        complete = vg.VideoGraph.from_edges(pairs, affinity=1 + rng.permutation(len(pairs)))
        four = dict(zip(rng.permutation(12)[:4].tolist(), (1, 2, 2, 3), strict=True))
        flooded = grow(complete, four, whole_path=False)
        assert np.array_equal(kruskal_watershed(complete, four), flooded), "flooding differs"
    print("Correct.")


# Write your function here, and pass it to check.
