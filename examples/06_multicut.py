# %% [markdown]
# # 6. Multicut
#
# A hierarchy leaves you to choose the level. But an edge can do more than be long or short: it can
# vote for a border, or against one. **Can such votes decide how many segments there are?**

# %%
import matplotlib.pyplot as plt
import numpy as np
from skimage import data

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
# The problem is *NP-hard*: a method that solved every case in
# polynomial time would do so for thousands of other problems too, and none is known for any. So we
# settle for a good answer. *Greedy additive edge contraction* is the agglomeration of lesson 5,
# with sums in place of means. Start with each node as its own region, so that every edge is cut.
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
# left, gives more. The photograph has 24 coins, and the votes come close to counting them.


# %%
def by_bias(graph, bias):
    found = contract(graph.edges, (bias - graph.edge_values("distance")).tolist())
    return vg.Segmentation(graph, found)


graph = vg.build_graph(video[:4], n_superpixels=80)
coins = vg.build_graph(data.coins()[None, :, :, None], n_superpixels=300)
results = {f"bias {bias}": by_bias(graph, bias) for bias in (0.25, 0.5)}
results["coins, bias 0.5"] = by_bias(coins, 0.5)

figure, axes = plt.subplots(1, 3, figsize=(11, 2.8), layout="constrained")
for ax, (name, result) in zip(axes, results.items(), strict=True):
    vg.plot.segments(result, ax=ax).set_title(f"{name}: {result.n_segments} segments")
plt.show()

# %% [markdown]
# The library's method differs in three ways. It does not start from the nodes: it first merges them
# into small regions by the hierarchy of lesson 5, since a region gives surer votes. Its costs are
# learned log odds, as in lesson 15. And after the contraction it tries *local moves*, which shift
# regions between segments. It hands back the problem that it posed, so our function can try it too.
# On so small a problem, greed alone does about as well.

# %%
learned = vg.segment(graph, "multicut")
region_of, pairs, weights = (learned.details[name] for name in ("region", "pairs", "weights"))
greedy_labels = contract(pairs, weights.tolist())
steps = {
    f"{graph.n_nodes} nodes in {region_of.max() + 1} regions": vg.Segmentation(graph, region_of),
    f"ours: cost {objective(pairs, weights, greedy_labels):.0f}": vg.Segmentation(
        graph, greedy_labels[region_of]
    ),
    f"the library's: cost {learned.details['energy']:.0f}": learned,
}
figure, axes = plt.subplots(1, 3, figsize=(11, 2.8), layout="constrained")
for ax, (name, result) in zip(axes, steps.items(), strict=True):
    vg.plot.segments(result, ax=ax).set_title(name)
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
# 4. **Write** `is_multicut(edges, cut)`, which says whether a boolean for each edge meets the
#    condition on cycles. There are too many cycles to list, so think about what the uncut edges
#    connect. Exact solvers use this test to find the conditions that they still lack.


# %%
def check(is_multicut):
    u, v = ladder.edges.T
    possible = {tuple(x[u] != x[v]) for x in map(np.array, np.ndindex(*[3] * 6))}
    for cut in map(np.array, np.ndindex(*[2] * 7)):
        right = tuple(cut) in possible
        assert is_multicut(ladder.edges, cut == 1) == right, f"{cut} should give {right}"
    print("Correct.")


# Write your function here, and pass it to check.
