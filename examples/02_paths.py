# %% [markdown]
# # 2. Geodesic and minimax paths
#
# An edge says how unlike two neighbours are. **How unlike are two nodes that are not neighbours?**
# Colour alone will not do: two red things with a wall between them are two things.

# %%
import heapq
from operator import add

import matplotlib.pyplot as plt
import networkx as nx
import numpy as np

import vidgraph as vg

video = vg.hard_clip()  # Or your own: vg.read_video("mine.mp4")[:12]

# %% [markdown]
# ## The mathematics
#
# Give each edge $e$ a length $d_e \ge 0$, and consider all paths $P$ from node $s$ to node $t$. The
# *geodesic* distance is the least total length. The *minimax* distance is the lowest pass: the
# least height that you must climb over.
#
# $$\mathrm{geo}(s, t) = \min_P \sum_{e \in P} d_e, \qquad
#   \mathrm{mm}(s, t) = \min_P \, \max_{e \in P} d_e.$$
#
# *Dijkstra's algorithm* finds either, from $s$ to all nodes. Keep a list of offers, each a node and
# the length of some path to it. Take the lowest offer. If its node has no distance yet, this is its
# distance, and it makes an offer to each neighbour. That is right because extending a path never
# shortens it, so no later offer can be lower. The argument holds for a sum and for a maximum alike.
# With $m$ edges it takes about $m \log m$ steps.
#
# ## Six nodes by hand

# %%
edges = [(0, 1), (1, 2), (3, 4), (4, 5), (0, 3), (1, 4), (2, 5)]
ladder = vg.VideoGraph.from_edges(edges, distance=[1, 6, 2, 4, 2, 5, 2])
vg.plot.graph(ladder, ax=plt.subplots(figsize=(4, 2.3))[1])
plt.show()

# %% [markdown]
# Start at node 0, with sums. It offers 1 to node 1, and 2 to node 3. Node 1 takes its offer, and
# offers 7 to node 2 and 6 to node 4. Node 3 takes 2, and offers node 4 a better 4. Node 4 takes
# that, and offers 8 to node 5. Last, node 2 takes 7 and node 5 takes 8.
#
# With maxima, the long way round wins: 0–3–4–5–2 never climbs above 4.
#
# | Node | 0 | 1 | 2 | 3 | 4 | 5 |
# |---|---|---|---|---|---|---|
# | Geodesic distance from 0 | 0 | 1 | 7 | 2 | 4 | 8 |
# | Minimax distance from 0 | 0 | 1 | 4 | 2 | 2 | 4 |
#
# ## In code
#
# A *heap* is a list that gives up its lowest item quickly. The argument `extend` is `add` or `max`.


# %%
def dijkstra(graph, source, extend):
    neighbours = [[] for _ in range(graph.n_nodes)]
    for (u, v), length in zip(graph.edges, graph.edge_values("distance"), strict=True):
        neighbours[u].append((v, length))
        neighbours[v].append((u, length))
    distance, offers = np.full(graph.n_nodes, np.inf), [(0, source)]
    while offers:
        offer, u = heapq.heappop(offers)
        if distance[u] == np.inf:
            distance[u] = offer
            for v, length in neighbours[u]:
                heapq.heappush(offers, (extend(offer, length), v))
    return distance


for metric, extend in (("geodesic", add), ("minimax", max)):
    print(metric, dijkstra(ladder, 0, extend))
    assert np.allclose(dijkstra(ladder, 0, extend), vg.distances_from(ladder, 0, metric=metric))

# %% [markdown]
# ## On video
#
# Now an edge's length is `boundary`: the strength, from 0 to 1, of the contour between its two
# superpixels. We start at the star, on the lawn, and the white line is a best path to the shirt.
# Geodesic distance grows with every contour crossed. Minimax distance is lower over the lawn, and
# nearly one high value over the wall, the post and the shirt: beyond the first strong contour, a
# second costs nothing. Nor do detours, so the minimax path wanders.

# %%
graph = vg.build_graph(video[:2], n_superpixels=300)
_, height, width = graph.shape
lawn = graph.node_at(0, y=0.65 * height, x=0.9 * width)
shirt = graph.node_at(0, y=0.4 * height, x=0.3 * width)

figure, axes = plt.subplots(1, 2, figsize=(9, 3), layout="constrained")
for ax, metric in zip(axes, ("geodesic", "minimax"), strict=True):
    vg.plot.distance_field(graph, lawn, shirt, weight="boundary", metric=metric, ax=ax)
plt.show()

# %% [markdown]
# ## Where it fails
#
# A path is only as good as its lengths. The tortoise, at the lower right, has no contour, so in
# both pictures it is as near as the lawn around it. Only its speed, in pixels a frame, gives it
# away.

# %%
vg.plot.values(graph, "flow", ax=plt.subplots(figsize=(5, 3))[1]).set_title("speed")
plt.show()

# %% [markdown]
# ## Exercises
#
# 1. One weak spot: the edge 1–2 of the ladder falls from 6 to 0.5. Predict both rows of the table,
#    and check with `dijkstra` on a new graph.
# 2. Take the nodes within a distance of 2.5 of each other as a group. With which of the two
#    distances are you sure to get groups that do not overlap? Test the ladder: is there a node that
#    is near to two others, which are not near each other?
#    `vg.frame_distances(ladder, 0, metric=...)` gives the matrix of all distances.
# 3. Every border between superpixels lies on some contour, however faint. Build the graph with 100
#    superpixels, and with 1,600. Predict whether the mean geodesic distance from the star grows
#    sixteenfold, fourfold, or less than twofold. Measure it with
#    `vg.distances_from(graph, node, weight="boundary", kind="spatial")`, which is infinite for
#    other frames.
# 4. **Write** `best_path(graph, source, target)`, which returns the list of nodes on a geodesic
#    path, with both ends. Let each offer also carry the node that made it.


# %%
def check(best_path):
    assert list(best_path(ladder, 0, 5)) == [0, 3, 4, 5]
    assert list(best_path(ladder, 2, 2)) == [2], "a path to itself has one node"
    frame = vg.build_graph(vg.hard_clip(1), n_superpixels=50)
    network = frame.to_networkx(weight="distance")
    for target, length in nx.single_source_dijkstra_path_length(network, 0).items():
        path = list(best_path(frame, 0, target))
        assert (path[0], path[-1]) == (0, target), "the path has the wrong ends"
        assert np.isclose(nx.path_weight(network, path, "weight"), length), "a shorter one exists"
    print("Correct.")


# Write your function here, and pass it to check.
