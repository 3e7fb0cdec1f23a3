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

import vidgraph as vg

video = vg.hard_clip()  # Or your own: vg.read_video("mine.mp4")[:12]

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
    kept = graph.to_scipy("distance")
    kept.data = kept.data < threshold
    kept.eliminate_zeros()
    return vg.Segmentation(graph, connected_components(kept)[1])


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


def fit_threshold(x):
    def terms(p, x):
        return p[0] * weibull(x, p[1], p[2]), (1 - p[0]) * weibull(x, p[3], p[4])

    start = [0.5, np.quantile(x, 0.25), 2, np.quantile(x, 0.9), 2]
    bounds = [(0.01, 0.99), (1e-3, None), (1, 20), (1e-3, None), (1, 20)]
    p = minimize(lambda p: -np.log(sum(terms(p, x)) + 1e-12).mean(), start, bounds=bounds).x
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
# On the left, the spatial edges' `distance` has two humps, and the threshold falls between them.
# The method `"pgp"` makes such a fit for each of several cues, and cuts the edges of a spanning
# tree on which they vote "between". It chooses its own number of segments.

# %%
graph = vg.build_graph(video, n_superpixels=200)
fits = {name: vg.fit_weibull(graph.edge_values(name, "spatial")) for name in ("distance", "color")}
result = vg.segment(graph, "pgp")

figure, axes = plt.subplots(1, 3, figsize=(11, 3), layout="constrained")
for ax, (name, fit) in zip(axes, fits.items(), strict=False):
    vg.plot.weibull(fit, ax=ax).set_title(name)
vg.plot.segments(result, ax=axes[2]).set_title(f"pgp: {result.n_segments} segments")
plt.show()

# %% [markdown]
# ## Where it fails
#
# In the middle, the colour differences have one peak and a long tail, with no valley. The fit still
# returns a threshold, and most of the edges above it lie within one thing. On the right, PGP too
# cuts far more than the clip's six things. Look at the histogram before you trust a fit.
#
# ## Exercises
#
# 1. In the hand-worked mixture, let 90% of the edges lie within things. Predict which way the
#    threshold moves, and work it out. Check with `fit_threshold` on a sample.
# 2. Multiply all distances by 10, as a change of units would. Predict what happens to
#    `vg.fit_weibull(sample).threshold`, and to the set of edges that it cuts.
# 3. `graph.pool(np.eye(7)[vg.hard_truth()]).argmax(axis=1)` gives each node's true id. For each of
#    `fits`, what share of the spatial edges above its threshold truly lie between two things?
#    Predict which is higher.
