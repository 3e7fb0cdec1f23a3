# %% [markdown]
# # 6. Multicut
#
# A hierarchy leaves you to choose the level. But an edge can do more than be long or short: it can
# vote for a border, or against one. **Can such votes decide how many segments there are?**

# %%
import matplotlib.pyplot as plt
import numpy as np

import vidgraph as vg

video = vg.hard_clip()  # Or your own: vg.read_video("mine.mp4")[:12]

# %% [markdown]
# ## The mathematics
#
# Give each edge $e$ a *signed* cost $c_e$ for being cut. A positive cost attracts its ends, and a
# negative one repels them. If $p_e$ is the chance that both ends lie in one thing, the natural cost
# is the *log odds*, $\log(p_e / (1 - p_e))$. With $y_e = 1$ for a cut edge and 0 for any other, the
# *multicut* problem is
#
# $$\min_y \sum_e c_e y_e, \quad \text{where no cycle has exactly one cut edge.}$$
#
# Without that condition we would just cut the negative edges. But a border must be closed. If a
# cycle had only one cut edge, the rest of the cycle would still join its ends.
#
# No fast exact method is known. *Greedy additive edge contraction* is the agglomeration of lesson
# 5, with sums in place of means. Start with each node as its own region, so that every edge is cut.
# Merging two regions saves the total cost of the edges between them. So merge the pair that saves
# most, and stop when no merge saves anything.
#
# ## Six nodes by hand

# %%
edges = [(0, 1), (1, 2), (3, 4), (4, 5), (0, 3), (1, 4), (2, 5)]
ladder = vg.VideoGraph.from_edges(edges)
ladder.set_edge_values("cost", [5, 1, 4, -4, 3, -1, 6], role="signed")
vg.plot.graph(ladder, edges="cost", ax=plt.subplots(figsize=(4, 2.3))[1])
plt.show()

# %% [markdown]
# Cutting the two negative edges parts nothing. Greedy contraction merges 2 with 5, then 0 with 1,
# then 3 with 4. Between {0, 1} and {3, 4} the total is 3 − 1 = 2, the best saving left, so they
# merge. Between them and {2, 5} it is 1 − 4 = −3, so we stop at two segments, with a cost of −3.
# Two edges were outvoted: 1–4 is kept, and 1–2 is cut.
#
# ## In code


# %%
def contract(edges, costs):
    """Return each node's region."""
    region = np.arange(np.max(edges) + 1)
    while True:
        totals = {}
        for (a, b), cost in zip(np.sort(region[edges]).tolist(), costs, strict=True):
            if a != b:
                totals[a, b] = totals.get((a, b), 0) + cost
        if max(totals.values(), default=0) <= 0:
            return region
        a, b = max(totals, key=totals.get)
        region[region == b] = a


def objective(edges, costs, region):
    """Return the total cost of the cut edges."""
    edges, costs, region = np.asarray(edges), np.asarray(costs), np.asarray(region)
    return costs[region[edges[:, 0]] != region[edges[:, 1]]].sum()


costs = ladder.edge_values("cost")
region = contract(ladder.edges, costs)
print(region, objective(ladder.edges, costs, region))

theirs = vg.segment(ladder, "multicut", signed="cost")
assert (vg.Segmentation(ladder, region).labels == theirs.labels).all()
assert objective(ladder.edges, costs, region) == theirs.details["energy"]

# %% [markdown]
# ## On video
#
# For a simple cost, take a constant, the *bias*, minus the edge's distance. Edges shorter than the
# bias attract, and longer ones repel. No count of segments is given, but the lower bias, on the
# left, gives more. On the right is the library's method. Its costs are log odds learnt from
# examples. After the contraction it tries *local moves*, which give one node at a time a new label.

# %%
graph = vg.build_graph(video[:4], n_superpixels=80)
results = {}
for bias in (0.25, 0.5):
    found = contract(graph.edges, (bias - graph.edge_values("distance")).tolist())
    results[f"bias {bias}"] = vg.Segmentation(graph, found)
results["learnt"] = vg.segment(graph, "multicut")

figure, axes = plt.subplots(1, len(results), figsize=(11, 2.8), layout="constrained")
for ax, (name, result) in zip(axes, results.items(), strict=True):
    vg.plot.segments(result, ax=ax).set_title(f"{name}: {result.n_segments} segments")
plt.show()

# %% [markdown]
# ## Where it fails
#
# The answer is only as good as the votes. With either bias, the hem of the shirt votes for a
# border, so the walker is in parts. And the tortoise has no contour to vote for one, so it stays in
# the lawn.
#
# ## Exercises
#
# 1. Raise the ladder's edge 1–2 from 1 to 5.5. Predict the merges and the final cost. Check with
#    `contract`.
# 2. Is −3 the ladder's true optimum? `np.ndindex(*[4] * 6)` lists every way to give six nodes one
#    of four labels, which is enough here. Try them all with `objective`.
# 3. Take four nodes with the costs 0–1: 2, 1–2: 3, 2–3: 2, 0–2: −3 and 1–3: −3. Run greedy
#    contraction by hand. Then find a better answer. Does the library's method find it?
