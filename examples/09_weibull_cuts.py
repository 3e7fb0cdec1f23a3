# %% [markdown]
# # 9. Thresholds from the data
#
# Every method so far had a number to choose: a count, a constant, a strength. **Can the edges
# themselves say which of them are long enough to cut?**

# %%
import matplotlib.pyplot as plt
import numpy as np
from scipy.optimize import minimize
from scipy.sparse.csgraph import connected_components
from skimage.filters import threshold_otsu

import vidgraph as vg

video = vg.read_video(vg.sample_cells(6).frames[..., None])  # Or: vg.read_video("mine.mp4")[:6]

# %% [markdown]
# ## The mathematics
#
# There are two kinds of edge: those within a thing, and those between things. Yu et al. (2015)
# model the distances of each kind by a *Weibull density*, with a *scale* $a$ that sets its width
# and a *shape* $b$ that sets its skew:
#
# $$f(x; a, b) = \frac{b}{a} \left( \frac{x}{a} \right)^{b - 1} e^{-(x / a)^b}, \qquad x > 0.$$
#
# A density says how common each value is: its area over an interval is the share of values there.
# If a share $\pi$ of the edges lie within things, all distances together follow the *mixture*
#
# $$p(x) = \pi f(x; a_1, b_1) + (1 - \pi) f(x; a_2, b_2).$$
#
# We fit these five numbers by *maximum likelihood*: make $\sum_e \log p(x_e)$ over the edges as
# large as we can. An edge more likely lies between things where the second term exceeds the first.
# The *threshold* is the point at which it overtakes.
#
# ## Six nodes by hand
#
# Suppose that a fit gave $\pi = 1/2$, both shapes 2, and the scales 1 and 4. The two terms are
# equal when $e^{-x^2} = e^{-x^2 / 16} / 16$. Taking logarithms gives $15 x^2 / 16 = \log 16$, so
# $x = 1.72$. In this ladder, that cuts the edges of 3 and 5. It also cuts the edge of 2, but its
# ends stay linked the other way round. So there are two segments.

# %%
edges = [(0, 1), (1, 2), (3, 4), (4, 5), (0, 3), (1, 4), (2, 5)]
ladder = vg.VideoGraph.from_edges(edges, distance=[0.5, 3, 1, 5, 0.8, 2, 1.2])


def cut_above(graph, threshold):
    """Return the connected pieces that are left. `threshold` is a number, or one for each edge."""
    rest = graph.without_edges(graph.edge_values("distance") >= threshold)
    return vg.Segmentation(graph, connected_components(rest.to_scipy("distance"))[1])


vg.plot.graph(ladder, nodes=cut_above(ladder, 1.72), ax=plt.subplots(figsize=(4, 2.3))[1])
plt.show()

# %% [markdown]
# ## In code
#
# Seven edges are too few to fit, so we draw 4,000 distances from that very mixture. The library
# drops outliers, and may shift the second hump, so its answer is near ours but not the same.


# %%
def weibull(x, scale, shape):
    return shape / scale * (x / scale) ** (shape - 1) * np.exp(-((x / scale) ** shape))


def terms(p, x):
    """Return the mixture's two terms at x, for p = (share, scale, shape, scale, shape)."""
    return p[0] * weibull(x, p[1], p[2]), (1 - p[0]) * weibull(x, p[3], p[4])


def fit_mixture(x):
    start = [0.5, np.quantile(x, 0.25), 2, np.quantile(x, 0.9), 2]
    bounds = [(0.01, 0.99), (1e-3, None), (1, 20), (1e-3, None), (1, 20)]
    p = minimize(lambda p: -np.log(sum(terms(p, x)) + 1e-12).mean(), start, bounds=bounds).x
    # The fit may find the humps in either order. The first is to be that of the smaller scale.
    return p if p[1] < p[3] else np.array([1 - p[0], *p[3:], *p[1:3]])


def fit_threshold(x):
    p = fit_mixture(x)
    candidates = np.linspace(p[1], x.max(), 1000)
    within, between = terms(p, candidates)
    return candidates[np.argmax(between > within)]


sample = np.random.default_rng(0).weibull(2, 4000) * np.repeat([1, 4], 2000)
ours, theirs = fit_threshold(sample), vg.fit_weibull(sample, method="likelihood").threshold
print(f"ours {ours:.2f}, the library's {theirs:.2f}")
assert abs(ours - 1.72) < 0.1 and abs(ours - theirs) < 0.2

# %% [markdown]
# ## On video
#
# This clip shows cells under a microscope. We fit the distances of its spatial edges, and cut those
# above our threshold. They have two humps, the threshold falls between them, and most cells come
# out, frame by frame, with no number chosen by us.


# %%
def show_fit(x, ax):
    grid = np.linspace(0, x.max(), 200)
    ax.hist(x, 40, density=True, color="0.8")
    ax.plot(grid, np.transpose(terms(fit_mixture(x), grid)), label=["within", "between"])
    ax.axvline(fit_threshold(x), color="black", linestyle=":", label="threshold")
    ax.set(xlabel="distance", ylabel="density")
    ax.legend()


graph = vg.build_graph(video, n_superpixels=150)
spatial = graph.edge_values("distance", "spatial").astype(float)
threshold = fit_threshold(spatial)
by_frame = cut_above(graph.subgraph(kind="spatial"), threshold)

figure, axes = plt.subplots(1, 2, figsize=(8, 3), layout="constrained")
show_fit(spatial, axes[0])
vg.plot.segments(by_frame, ax=axes[1]).set_title(f"spatial edges below {threshold:.2f}")
plt.show()

# %% [markdown]
# ## Where it fails
#
# The temporal edges get a threshold of their own, on the left. But their humps overlap, so some
# edges between things fall below it. As in lesson 3, one such edge is enough, and in the middle
# the cells have mostly poured into the background. The library's `"pgp"` guards against that: it
# fits several cues, and lets them vote on each edge.

# %%
temporal = graph.edge_values("distance", "temporal").astype(float)
u, v = graph.edges.T
limits = np.where(graph.frame[u] == graph.frame[v], threshold, fit_threshold(temporal))
leaky, voted = cut_above(graph, limits), vg.segment(graph, "pgp")

figure, axes = plt.subplots(1, 3, figsize=(11, 3), layout="constrained")
show_fit(temporal, axes[0])
axes[0].set_title("temporal edges")
vg.plot.segments(leaky, ax=axes[1]).set_title("both kinds of edge")
vg.plot.segments(voted, ax=axes[2]).set_title(f"pgp: {voted.n_segments} segments")
plt.show()

# %% [markdown]
# A fit also returns a threshold where there are no two humps. The colour differences in the clip of
# the walker have one peak and a long tail. Look at the histogram before you trust a fit.

# %%
colors = vg.build_graph(vg.hard_clip(3), n_superpixels=200).edge_values("color", "spatial")
show_fit(colors.astype(float), plt.subplots(figsize=(4.5, 3), layout="constrained")[1])
plt.show()

# %% [markdown]
# ## Exercises
#
# 1. In the hand-worked mixture, let 90% of the edges lie within things. Predict which way the
#    threshold moves, and work it out. Check with `fit_threshold` on a sample.
# 2. Multiply all distances by 10, as a change of units would. Predict what happens to
#    `vg.fit_weibull(sample).threshold`, and to the set of edges that it cuts.
# 3. `vg.sample_cells(6).truth > 0` marks the cells, and `graph.pool` of it gives each node's share
#    of cell. Of the edges that join a cell to the background, what share is cut by `limits`?
#    Predict whether it is higher for the spatial or the temporal ones.
# 4. **Write** `otsu(x)`, a threshold that needs no model. Of all the ways to part the sorted values
#    into a low and a high group, take the one with the greatest $n_1 n_2 (m_1 - m_2)^2$, for their
#    counts $n$ and means $m$. Return the highest low value. Is it near 1.72 on `sample`?


# %%
def check(otsu):
    assert otsu(np.array([9, 1, 2, 8, 3])) == 3
    for whole in np.random.default_rng(0).weibull(2, (5, 300)) * np.repeat([20, 80], 150):
        whole = whole.astype(int)
        assert otsu(whole) == threshold_otsu(whole), "scikit-image's threshold differs"
    print("Correct.")


# Write your function here, and pass it to check.
