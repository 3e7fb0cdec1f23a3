# %% [markdown]
# # 15. Learning the edge weights
#
# So far an edge's distance was a mix of contour, colour and motion that someone chose. Every
# algorithm was only as good as that mix. **Can labelled examples choose it for us?**

# %%
import matplotlib.pyplot as plt
import numpy as np
from scipy.special import expit

import vidgraph as vg

video = vg.hard_clip(4)  # Or your own: vg.read_video("mine.mp4")[:4]

# %% [markdown]
# ## The mathematics
#
# Describe each edge $e$ by a vector $f_e$ of *features*, the first of which is always 1. The truth
# gives its *target*: $y_e = 1$ if its ends lie in different things, and 0 if not. *Logistic
# regression* takes the log odds of a border to be a weighted sum of the features:
#
# $$\log \frac{p_e}{1 - p_e} = \theta \cdot f_e, \qquad
#   p_e = \frac{1}{1 + \exp(-\theta \cdot f_e)}.$$
#
# We want the weights $\theta$ under which the targets are likeliest. So we minimise the *log loss*
#
# $$\ell = -\sum_e \big( y_e \log p_e + (1 - y_e) \log(1 - p_e) \big).$$
#
# Its gradient is $g = \sum_e (p_e - y_e) f_e$, and its matrix of second derivatives is
# $H = \sum_e p_e (1 - p_e) f_e f_e^T$. That has no negative eigenvalue, so $\ell$ is *convex*, and
# any minimum is the best one. *Newton's method* finds it by repeating
# $\theta \leftarrow \theta - H^{-1} g$.
#
# Now let $y$ be unknown, on a new clip. Cutting edge $e$ adds $\log((1 - p_e) / p_e)$ to $\ell$. So
# if the edges are independent, the likeliest segmentation is the multicut of lesson 6 with those
# costs.
#
# ## Six nodes by hand
#
# The top row of this ladder is one thing, and the bottom row another. An edge has one feature
# beside the constant: 1 if it lies on a strong contour.

# %%
edges = [(0, 1), (1, 2), (3, 4), (4, 5), (0, 3), (1, 4), (2, 5)]
strong, border = np.array([1, 0, 0, 0, 1, 0, 1]), np.array([0, 0, 0, 0, 1, 1, 1])
ladder = vg.VideoGraph.from_edges(edges, distance=strong)
rows = vg.Segmentation(ladder, [1, 1, 1, 2, 2, 2])
vg.plot.graph(ladder, nodes=rows, ax=plt.subplots(figsize=(4, 2.3))[1])
plt.show()

# %% [markdown]
# The gradient is 0 when the chances in each group of like edges add up to its number of borders.
# One of the four weak edges is a border, so $p = 1/4$, and $\theta_0 = \log(1/3) = -1.10$. Two of
# the three strong ones are, so $p = 2/3$, and $\theta_0 + \theta_1 = \log 2$. That gives
# $\theta_1 = \log 6 = 1.79$: a strong contour multiplies the odds by six.
#
# ## In code
#
# If some feature parted the targets perfectly, its weight would grow without end. A small *penalty*
# on the squared weights prevents that.


# %%
def fit(features, targets, penalty=0.1):
    """Return the weights of the columns of `features`, for targets of 0 and 1."""
    theta = np.zeros(features.shape[1])
    for _ in range(20):
        p = expit(features @ theta)
        gradient = features.T @ (p - targets) + penalty * theta
        curvature = (features.T * p * (1 - p)) @ features + penalty * np.eye(len(theta))
        theta -= np.linalg.solve(curvature, gradient)
    return theta


theta = fit(np.column_stack([np.ones(7), strong]), border, penalty=0)
print(theta.round(2))
assert np.allclose(theta, np.log([1 / 3, 6]))

# %% [markdown]
# ## On video
#
# We learn from three films of cells, and test on a fourth. Edges of one film resemble each other,
# so a test on other edges of the same film would flatter us. `vg.pair_features` has a row for each
# edge, and we take eight of its columns. A node's true id is that of most of its pixels.

# %%
NAMES = ["boundary", "color_step", "lightness_gap", "in_time"]
NAMES += ["share_of_both", "share_of_smaller", "color_change", "centre_gap"]


def columns(pairs):
    return np.column_stack([np.ones(len(pairs)), *(pairs[name] for name in NAMES)])


def film(seed):
    """Return the graph of a film, its truth, and the target of each edge."""
    cells = vg.sample_cells(5, missed=0, seed=seed)
    graph = vg.build_graph(cells.frames[..., None], n_superpixels=150)
    truth = cells.truth + 1  # To the library, a true id of 0 means "unknown".
    ids = graph.pool(np.eye(truth.max() + 1)[truth]).argmax(axis=1)
    return graph, truth, ids[graph.edges[:, 0]] != ids[graph.edges[:, 1]]


graphs, truths, targets = zip(*map(film, (1, 2, 3)), strict=True)
features = np.vstack([columns(vg.pair_features(each)) for each in graphs])
theta = fit(features, np.concatenate(targets))
print({name: round(float(weight), 1) for name, weight in zip(NAMES, theta[1:], strict=True)})


def our_score(pairs):
    return expit(columns(pairs) @ theta)


graph, truth, apart = film(0)
chance = our_score(vg.pair_features(graph))
bins = np.minimum(5 * chance, 4).astype(int)
said, found = (np.bincount(bins, values) / np.bincount(bins) for values in (chance, apart))

figure, axes = plt.subplots(1, 2, figsize=(8, 3), layout="constrained")
axes[0].hist([chance[~apart], chance[apart]], 10, log=True, label=["within", "between"])
axes[0].set(xlabel="our chance of a border", ylabel="edges of the test film")
axes[0].legend()
axes[1].plot([0, 1], [0, 1], "k:", said, found, "o-")
axes[1].set(xlabel="our chance of a border", ylabel="share that are borders")
plt.show()

# %% [markdown]
# The chances part the two kinds of edge. They are *calibrated* if a chance equals the share of such
# edges that are borders, which is the dotted line on the right. Ours are near it at both ends,
# where nearly all edges lie.
#
# Any function from that table to chances can be the `score=` of the default method. It merges as in
# lesson 5, computes the features afresh for the merged regions, and stops where the chance of a
# border passes 1/2. But we learned from superpixels, and it now asks about whole regions, whose
# features have other ranges. Large regions have centres far apart, so on the left our score leaves
# the background in pieces.
#
# `vg.fit_merge_score` mends that. It merges by its current model, adds
# the pairs of regions that it met to the examples, and fits again. Its model is a small neural
# network on all the columns. The library's own score was made in that way, from everyday scenes.

# %%
on_regions = vg.fit_merge_score(graphs, truths, rounds=2)
scores = {"ours": our_score, "fit_merge_score": on_regions, "the library's": None}
results = {name: vg.segment(graph, score=score) for name, score in scores.items()}
iou = {name: vg.evaluate(result, truth)["iou"] for name, result in results.items()}

figure, axes = plt.subplots(1, 3, figsize=(10, 3.5), layout="constrained")
for ax, (name, result) in zip(axes, results.items(), strict=True):
    vg.plot.segments(result, ax=ax).set_title(f"{name}: IoU {iou[name]:.2f}")
plt.show()

# %% [markdown]
# ## Where it fails
#
# A score knows only its examples. Both of ours have seen grey cells on a dark ground, and never
# grass, bricks or colour. The linear one shatters the lawn. The network may do better, but nothing
# in its training promised that, and nothing warns us when it is guessing.

# %%
elsewhere = vg.build_graph(video, n_superpixels=200)
guesses = {name: vg.segment(elsewhere, score=score) for name, score in scores.items()}
figure, axes = plt.subplots(1, 3, figsize=(11, 2.8), layout="constrained")
for ax, (name, result) in zip(axes, guesses.items(), strict=True):
    vg.plot.segments(result, ax=ax).set_title(f"{name}: {result.n_segments} segments")
plt.show()

# %% [markdown]
# ## Exercises
#
# 1. Give the ladder's edge 1–4 a strong contour too. What does $p$ become for the weak edges, and
#    what of $\theta_0$? Predict, and run `fit` with the penalties 0.1 and 0.001.
# 2. Suppose that each border of the ladder is listed three times among the examples. Which of the
#    two weights changes, and by how much? What would that do to a multicut?
# 3. Predict which has the lower mean log loss on the test film: our model, or one with only the
#    constant and `boundary`. On which kind of edge is the second one blind?
# 4. **Write** `auc(chance, apart)`: the probability that a border, drawn at random, has a higher
#    chance than an edge within a thing. A tie counts as half. Sort, and do not try every pair. Does
#    `chance` rank the test film's edges better than `graph.edge_values("distance")`?


# %%
def check(auc):
    assert np.isclose(auc(strong, border == 1), 17 / 24), "on the ladder, ties count as half"
    rng = np.random.default_rng(0)
    for values, is_border in zip(
        rng.integers(0, 9, (5, 40)), rng.random((5, 40)) < 0.3, strict=True
    ):
        wins = np.sign(values[is_border, None] - values[~is_border]) / 2 + 0.5
        assert np.isclose(auc(values, is_border), wins.mean()), "trying every pair gives another"
    print("Correct.")


# Write your function here, and pass it to check.
