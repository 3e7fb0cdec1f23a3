# %% [markdown]
# # 8. Graph cuts and the Potts model
#
# Suppose that each node has an opinion about its label, and that some opinions are wrong. **How can
# neighbours correct each other, without blurring the real borders?**

# %%
import matplotlib.pyplot as plt
import networkx as nx
import numpy as np

import vidgraph as vg

video = vg.hard_clip()  # Or your own: vg.read_video("mine.mp4")[:12]

# %% [markdown]
# ## The mathematics
#
# Node $i$ pays $c_i(x_i)$ for taking the label $x_i$. An edge pays its weight $w_{ij} \ge 0$ if its
# ends differ. We want the labels of least *Potts energy*:
#
# $$E(x) = \sum_i c_i(x_i) + \sum_{ij \,:\, x_i \ne x_j} w_{ij}.$$
#
# With two labels the best of all $2^n$ labellings can be found quickly. Add two nodes: a *source*,
# which stands for label 0, and a *sink*, for label 1. Link node $i$ to the source with the weight
# $c_i(1)$, and to the sink with $c_i(0)$. A *cut* puts each node on the side of one of the two,
# whose label it takes, and removes every link and edge between the sides. A node with label 1 loses
# its link to the source, and so pays $c_i(1)$. An edge whose ends differ is lost too, and pays
# $w_{ij}$. So the cut weighs $E(x)$. Read the weights as the *capacities* of pipes: the most that
# can flow from source to sink equals the minimum cut, which *maximum-flow* algorithms find exactly.
#
# ## Six nodes by hand
#
# Take a chain whose five edges weigh 2, 2, 2, 1 and 2.
#
# | Node | 0 | 1 | 2 | 3 | 4 | 5 |
# |---|---|---|---|---|---|---|
# | Cost of label 0 | 0 | 1 | 3 | 0 | 4 | 6 |
# | Cost of label 1 | 4 | 3 | 2 | 3 | 1 | 0 |
#
# Alone, the nodes would choose 0, 0, 1, 0, 1, 1. They would pay 4, and the edges 2 + 2 + 1, which
# makes 9. If node 2 gives in, it pays 1 more and saves 4, so the energy is 6.
#
# In the figure, each node's lower cost is taken off both its links, which changes every cut alike.
# That leaves one link, weighing the difference of its two costs: node 0 has 4 − 0 to the source.
# The dashed cut weighs 1 + 1, and with the 4 taken off that is 6.

# %%
costs = np.array([[0, 4], [1, 3], [3, 2], [0, 3], [4, 1], [6, 0]])
edges, weights = [(0, 1), (1, 2), (2, 3), (3, 4), (4, 5)], [2, 2, 2, 1, 2]
vg.plot.cut_network(costs, edges, weights, ax=plt.subplots(figsize=(6.5, 4))[1])
plt.show()

# %% [markdown]
# ## In code


# %%
def graph_cut(costs, edges, weights):
    """Return the two-label optimum, and its energy."""
    network = nx.Graph()
    for node, (cost_of_0, cost_of_1) in enumerate(costs):
        network.add_edge("source", node, capacity=cost_of_1)
        network.add_edge(node, "sink", capacity=cost_of_0)
    for (u, v), weight in zip(edges, weights, strict=True):
        network.add_edge(u, v, capacity=weight)
    energy, (_, with_sink) = nx.minimum_cut(network, "source", "sink")
    return [int(node in with_sink) for node in range(len(costs))], energy


labels, energy = graph_cut(costs, edges, weights)
print(labels, energy)
theirs = vg.minimize_potts(costs, edges, weights)
assert labels == theirs.labels.tolist() and energy == theirs.energies[-1]

# %% [markdown]
# ## More than two labels
#
# With three labels the problem is NP-hard. An *expansion move* picks one
# label $\alpha$, and asks every node: keep yours, or take this one? That is a choice of two again.
# `minimize_potts` makes the best such move for each label in turn, until none helps.
#
# **When is the move a cut?** Let an edge pay $V(a, b)$ for the labels $a$ and $b$ at its ends. In
# the move it pays $A = V(a, b)$ if both keep theirs, $B = V(a, \alpha)$ if only the first does,
# $C = V(\alpha, b)$ if only the second does, and 0 if neither. An edge of the capacity
#
# $$e = (B + C - A) / 2$$
#
# gives just those four sums, if keeping costs the first node $B - e$ more, and the second $C - e$
# more. A capacity may not be negative, so we need $V(a, b) \le V(a, \alpha) + V(\alpha, b)$. That
# is the triangle inequality. The Potts cost meets it, and $(a - b)^2$ does not.
#
# **How good is the end?** If no expansion improves $x$, then $E(x) \le 2 E(x^*)$ for the optimum
# $x^*$, given costs of at least 0 (Boykov, Veksler and Zabih, 2001). Take the nodes that have
# $\alpha$ in $x^*$. Giving them $\alpha$ is a move, so it cannot help: what $x$ pays on those nodes
# and their edges is at most what $x^*$ pays there. Now sum over all $\alpha$. That counts all of
# $E(x)$. It counts the node costs of $x^*$ once, and each of its borders twice, once from each
# side.
#
# ## On video
#
# What moves? Let "still" cost a node its speed, and "moving" a flat 1.5, so that alone it says
# "moving" above 1.5 pixels a frame. The speed comes from optical flow, which spills over outlines,
# so the left picture tints pieces of the wall as moving. On the right, each edge weighs 30 times
# its affinity. That pulls most of them back to the wall, and leaves the walker and the ball.

# %%
graph = vg.build_graph(video[:5], n_superpixels=200, flow="dis-fine")
speed = np.linalg.norm(graph.node_values("flow"), axis=1)
opinions = np.column_stack([speed, np.full(graph.n_nodes, 1.5)])


def moving(strength):
    prices = strength * graph.edge_values("affinity")
    # networkx's flows are exact only in whole numbers, so count in thousandths.
    found, _ = graph_cut(np.rint(1000 * opinions), graph.edges.tolist(), np.rint(1000 * prices))
    return vg.Segmentation(graph, found, background=0)


results = {strength: moving(strength) for strength in (0, 30)}
figure, axes = plt.subplots(1, 2, figsize=(9, 3.2), layout="constrained")
for ax, (strength, result) in zip(axes, results.items(), strict=True):
    vg.plot.segments(result, ax=ax).set_title(f"strength {strength}")
plt.show()

# %% [markdown]
# ## Where it fails
#
# The energy charges for every border, so it likes to remove things. The tortoise looks like the
# lawn, so the edges between them have high affinities and cost much to cut. It is at the lower
# right of the left picture, and gone from the right one, although its motion is real.
#
# ## Exercises
#
# 1. Multiply all five weights of the chain by a factor. Below which factor does node 2 keep its own
#    opinion? Above which do all six nodes take one label, and which label? Predict, and check with
#    `graph_cut`.
# 2. Write `potts_energy(costs, edges, weights, labels)`, and try all 64 labellings of the chain.
#    `np.ndindex(*[2] * 6)` lists them. Is the optimum unique?
# 3. Add a third label, 2, that is free for nodes 2 and 3, and costs the others 9. Start from the
#    two-label optimum. Does it pay for either node alone to take it? For both? Predict, and check
#    with `potts_energy` and `vg.minimize_potts`.
# 4. **Write** `expand(costs, edges, weights, labels, alpha)`, which returns the labels after the
#    best expansion move. Build the two-label problem from $A$, $B$ and $C$ above, and call
#    `graph_cut` once.


# %%
def check(expand):
    rng, pairs = np.random.default_rng(0), np.array([*edges, (0, 5), (1, 4)])
    for _ in range(30):
        table, prices = rng.integers(0, 9, (6, 3)), rng.integers(1, 5, len(pairs))
        start, alpha = rng.integers(0, 3, 6), rng.integers(3)
        moves = np.where(list(np.ndindex(*[2] * 6)), alpha, start)
        paid = table[range(6), moves].sum(axis=1) + (np.diff(moves[:, pairs])[..., 0] != 0) @ prices
        yours = list(expand(table, pairs.tolist(), prices, start.copy(), alpha))
        assert yours in moves.tolist(), "a node may only keep its label, or take alpha"
        assert yours in moves[paid == paid.min()].tolist(), "a cheaper move exists"
    print("Correct.")


# Write your function here, and pass it to check.
