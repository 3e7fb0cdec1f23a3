# %% [markdown]
# # 10. The geodesic histogram
#
# Two patches of one object can differ in colour, and patches of two objects can match. **Can we
# describe a node by its surroundings, so that the nodes of one region get the same description?**

# %%
import matplotlib.pyplot as plt
import numpy as np
from scipy.stats import wasserstein_distance

import vidgraph as vg

video = vg.hard_clip()  # Or your own: vg.read_video("mine.mp4")[:12]

# %% [markdown]
# ## The mathematics
#
# Le et al. (2016) ask how far away the rest of the frame is, in the geodesic distance of lesson 2,
# with contour strengths as lengths. Divide the distances into bins of width $\delta$. Every node
# $j$ of the frame votes, with its share $a_j$ of the frame's area, for the bin that it falls in as
# seen from node $i$:
#
# $$h_i(b) = \sum_{j \,:\, b \delta \le \mathrm{geo}(i, j) < (b + 1) \delta} a_j.$$
#
# If no contour parts two nodes, the distance between them is small. By the triangle inequality,
# their distances to any third node differ by no more than that, so their histograms are nearly the
# same. Two histograms are compared by the *chi-square distance*, which skips bins that are empty in
# both:
#
# $$\chi^2(h, g) = \frac{1}{2} \sum_b \frac{(h(b) - g(b))^2}{h(b) + g(b)}.$$
#
# ## Six nodes by hand

# %%
edges = [(0, 1), (1, 2), (3, 4), (4, 5), (0, 3), (1, 4), (2, 5)]
ladder = vg.VideoGraph.from_edges(edges, distance=[1, 6, 2, 4, 2, 5, 2])
vg.plot.graph(ladder, ax=plt.subplots(figsize=(4, 2.3))[1])
plt.show()

# %% [markdown]
# Give each node a sixth of the area, and take three bins of width 3.
#
# | From node | Distances to nodes 0 to 5 | Histogram, in sixths |
# |---|---|---|
# | 0 | 0, 1, 7, 2, 4, 8 | 3, 1, 2 |
# | 3 | 2, 3, 8, 0, 2, 6 | 3, 1, 2 |
# | 2 | 7, 6, 0, 8, 6, 2 | 2, 0, 4 |
#
# Nodes 0 and 3 agree exactly. Between 0 and 2, $\chi^2$ is (1/5 + 1/1 + 4/6) / 12, or 0.156.
#
# ## In code
#
# The library uses nine bins, and twice the contour strength as the length. To compare, we switch
# off its two refinements, which come next.


# %%
def histograms(distances, areas, n_bins, width):
    """Return a row for each node, from the (n, n) distances. Votes past the last bin are lost."""
    bins = distances // width
    return np.column_stack([(bins == b) @ areas for b in range(n_bins)]) / areas.sum()


def chi_square(h, g):
    used = h + g > 0
    return ((h - g)[used] ** 2 / (h + g)[used]).sum() / 2


h = histograms(vg.frame_distances(ladder, 0), np.ones(6), n_bins=3, width=3)
print(6 * h[[0, 3, 2]], round(chi_square(h[0], h[2]), 3))

graph = vg.build_graph(video, n_superpixels=200)
nodes = graph.nodes_in(0)
distances = 2 * vg.frame_distances(graph, 0, weight="boundary")
ours = histograms(distances, graph.node_values("area")[nodes], n_bins=9, width=1)
theirs = vg.geodesic_histograms(graph, intensity=False, decay=0, top=9)[nodes]
assert np.median(abs(ours - theirs).sum(axis=1)) < 0.02

# %% [markdown]
# ## On video
#
# In the full feature, a vote fades with its distance in the picture, and each bin is split by the
# voter's grey value. The histogram is then a table, shown on the left for the star on the shirt.
# Its first column holds the votes of the shirt itself, tinted in the middle. On the right, bright
# nodes of a later frame have histograms like the star's: the shirt is found again.

# %%
n_frames, height, width = graph.shape
shirt = graph.node_at(0, y=0.4 * height, x=0.3 * width)
figure, axes = plt.subplots(1, 3, figsize=(11, 2.7), layout="constrained")
vg.plot.geodesic_histogram(graph, shirt, ax=axes[0])
vg.plot.histogram_bin(graph, shirt, 0, ax=axes[1])
vg.plot.histogram_similarity(graph, shirt, n_frames // 3, ax=axes[2]).set_title("likeness, later")
plt.show()

# %% [markdown]
# ## Where it fails
#
# The feature is made of contours. The tortoise has none, so its histogram is that of the lawn.
# Starting from the tortoise, the grass around it lights up just as well.

# %%
tortoise = graph.node_at(0, y=0.86 * height, x=0.82 * width)
ax = vg.plot.histogram_similarity(graph, tortoise, 0, ax=plt.subplots(figsize=(5, 3))[1])
ax.set_title("likeness to the tortoise")
plt.show()

# %% [markdown]
# ## Exercises
#
# 1. Work out the histogram of node 5 of the ladder, and its $\chi^2$ from node 2. Check with `h`.
# 2. Join two nodes by an edge of length 0. Predict the $\chi^2$ between them, and check it on the
#    ladder, with its edge 1–2 set to 0.
# 3. Can two nodes far apart have one histogram? Find such a pair in a chain of six nodes with
#    lengths 1, 1, 6, 1 and 1. Which of the two refinements could tell them apart?
# 4. To $\chi^2$, a vote that slips into the next bin is as wrong as one that lands far away.
#    **Write** `earth_movers(h, g)`, for two histograms that each sum to 1: the least total of mass
#    times bins moved that turns one into the other. How much must cross each wall between bins?


# %%
def check(earth_movers):
    first, second, third = np.eye(3)
    assert np.allclose([earth_movers(first, second), earth_movers(first, third)], [1, 2])
    for one, other in np.random.default_rng(0).dirichlet(np.ones(9), (20, 2)):
        scipys = wasserstein_distance(range(9), range(9), one, other)
        assert np.isclose(earth_movers(one, other), scipys), "SciPy's distance differs"
    print("Correct.")


# Write your function here, and pass it to check.
