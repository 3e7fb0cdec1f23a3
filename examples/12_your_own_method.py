# %% [markdown]
# # 12. Scores, error bars, and a method of your own
#
# You have an idea for a better segmenter. **How do you plug it in, and how do you know that it
# helped?**

# %%
from dataclasses import dataclass

import matplotlib.pyplot as plt
import numpy as np
from scipy import stats
from skimage import data

import vidgraph as vg

video, truth = vg.hard_clip(5), vg.hard_truth(5)  # Or: vg.read_video("mine.mp4")[:5], None

# %% [markdown]
# ## The mathematics
#
# The *truth* gives each pixel the id of its real region. Our ids are arbitrary, so we compare sets
# of pixels. Take a true region $G$, and let $S$ run over our segments. *Accuracy* is the share of
# $G$ that is covered by segments lying at least half inside it. *Undersegmentation error* is how
# much the segments that touch $G$ spill out of it. The best *intersection over union* asks for one
# segment that matches $G$.
#
# $$\mathrm{acc} = \frac{1}{|G|} \sum_{S \,:\, 2 {|S \cap G|} \ge {|S|}} {|S \cap G|}$$
#
# $$\mathrm{ue} = -1 + \frac{1}{|G|} \sum_{S \,:\, S \cap G \ne \emptyset} {|S|}$$
#
# $$\mathrm{iou} = \max_S \frac{|S \cap G|}{|S \cup G|}$$
#
# Each is averaged over the true regions, so a small one counts as much as a large one. Only for ue
# is lower better.
#
# One clip proves little. Run two methods on the same $n$ clips, and take the *difference* of their
# scores on each, so that how hard the clip is cancels. With $\bar{d}$ for the mean difference and
# $s$ for its standard deviation, the *95% interval* is
#
# $$\bar{d} \pm t \, \frac{s}{\sqrt{n}}.$$
#
# Student's $t$ is 2.26 for 10 clips, and falls towards 1.96. If the clips are drawn independently,
# and the differences are roughly normal, 95% of such intervals hold the true mean. An interval
# that holds 0 has not shown which method is better.
#
# ## Six nodes by hand
#
# | Pixel | 0 | 1 | 2 | 3 | 4 | 5 |
# |---|---|---|---|---|---|---|
# | Truth | 1 | 1 | 1 | 1 | 2 | 2 |
# | Ours | 7 | 7 | 7 | 8 | 8 | 8 |
#
# Only segment 7 lies mostly in region 1, so its acc is 3/4. Both segments touch it, so its ue is
# 6/4 − 1, and its iou is 3/4. Region 2 has acc 1, ue 3/2 − 1 and iou 2/3. The means are 87.5%, 0.5
# and 0.708.
#
# ## In code


# %%
def scores(labels, truth):
    rows = []
    for region in np.unique(truth):
        area = (truth == region).sum()
        touching, shared = np.unique(labels[truth == region], return_counts=True)
        sizes = np.bincount(labels.ravel())[touching]
        acc = 100 * shared[2 * shared >= sizes].sum() / area
        rows.append([acc, sizes.sum() / area - 1, (shared / (sizes + area - shared)).max()])
    return np.mean(rows, axis=0)


six, six_true = np.array([[[7, 7, 7, 8, 8, 8]]]), np.array([[[1, 1, 1, 1, 2, 2]]])
print(scores(six, six_true).round(3))
theirs = vg.evaluate(six, six_true)
assert np.allclose(scores(six, six_true), [theirs[name] for name in ("acc", "ue", "iou")])

# %% [markdown]
# ## On video
#
# The idea: things that move differently should stay apart. A *segmenter* is any class with a
# `segment` method. Ours adds the difference in motion to each edge's distance, and runs the
# agglomeration of lesson 5 on that. `register` gives it a name that all of the library knows, and
# `check_segmenter` tries it on awkward graphs, such as one with no edges.


# %%
@vg.register("with-motion")
@dataclass(frozen=True, kw_only=True)
class WithMotion:
    weight: float = 0.0
    n_segments: int = 12
    graph_options = {"n_superpixels": 150, "flow": "dis-fine"}  # The graph that it wants.

    def segment(self, graph):
        mixed = graph.edge_values("distance") + self.weight * graph.node_distance("flow")
        bare = vg.VideoGraph.from_edges(graph.edges, n_nodes=graph.n_nodes, distance=mixed)
        tree = vg.segment(bare).tree
        return vg.Segmentation(graph, tree.cut(self.n_segments), tree=tree)


vg.check_segmenter("with-motion", hand_made=False, weight=1)

# %% [markdown]
# We choose the weight on this clip. With some motion, the tortoise at the lower right gets a
# segment. With too much, motion drowns the rest, and the segments follow the blurred flow.

# %%
graph = vg.build_graph(video, **WithMotion.graph_options)
results = {weight: vg.segment(graph, "with-motion", weight=weight) for weight in (0, 0.2, 20)}
figure, axes = plt.subplots(1, 3, figsize=(11, 2.8), layout="constrained")
for ax, (weight, result) in zip(axes, results.items(), strict=True):
    vg.plot.segments(result, ax=ax).set_title(f"weight {weight}")
    if truth is not None:
        print(weight, "acc {:.1f}, ue {:.2f}, iou {:.2f}".format(*scores(result.volume(), truth)))
plt.show()

# %% [markdown]
# ## A fair test
#
# Those scores flatter us, since we chose the weight by looking at them. So fix it now, and score
# other clips. In each of these, a disc that is cut from a photograph slides over another part of
# it. `vg.read_dataset` gives the clips of a public data set in the same form.


# %%
def collage(seed):
    rng = np.random.default_rng(seed)
    photograph = (data.coffee, data.chelsea, data.astronaut, data.rocket)[seed % 4]()[::2, ::2]
    corners = rng.integers(np.subtract(photograph.shape[:2], (96, 128)), size=(2, 2))
    back, front = (photograph[y : y + 96, x : x + 128] for y, x in corners)
    y, x = np.indices((96, 128))
    disc, step = np.hypot(y - 48, x - 64) < rng.uniform(18, 30), rng.integers(-4, 5, 2)
    inside = np.array([np.roll(disc, t * step, (0, 1)) for t in range(3)])
    fronts = np.array([np.roll(front, t * step, (0, 1)) for t in range(3)])
    frames = np.where(inside[..., None], fronts, back)
    return vg.Clip(f"collage {seed}", vg.read_video(frames), [1 + inside], np.arange(3))


clips = [collage(seed) for seed in range(10)]
figure, axes = plt.subplots(2, 5, figsize=(11, 3.4), layout="constrained")
for ax, clip in zip(axes.flat, clips, strict=True):
    ax.imshow(clip.video[0])
    ax.set_axis_off()
plt.show()

# %% [markdown]
# `benchmark` cuts each method at the same counts. On the left are the means, each with its own
# interval. On the right are the paired differences, and those are what to judge by. Motion
# clearly helps at 2 segments. By 16, little or nothing of the gain is left.

# %%
methods = {"without": ("with-motion", {"weight": 0}), "with": ("with-motion", {"weight": 0.2})}
counts = [2, 4, 8, 16]
report = vg.benchmark(clips, methods, counts)
gaps = report.difference("with", "without", "iou")
print(f"{len(clips)} clips, so t = {stats.t.ppf(0.975, len(clips) - 1):.2f}")

figure, axes = plt.subplots(1, 2, figsize=(9, 3.2), layout="constrained")
vg.plot.score_by_count(report.intervals("iou"), "iou", axes[0]).legend()
axes[0].set_xticks(counts, counts)
axes[0].minorticks_off()
for gap in gaps:
    print("{level} segments: {difference:+.3f}, from {low:+.3f} to {high:+.3f}".format(**gap))
    margin = gap["high"] - gap["difference"]
    axes[1].errorbar(str(gap["level"]), gap["difference"], margin, fmt="o", color="C1", capsize=4)
axes[1].axhline(0, color="black", linewidth=1)
axes[1].set(xlabel="segments", ylabel="IoU with motion, less without")
plt.show()

# %% [markdown]
# ## Where it fails
#
# An interval speaks only of clips like those that were drawn. All of ours have a rigid disc on a
# still background, which suits the idea; a walker's limbs move apart. Frames of one clip are not
# independent, so they may not be counted as clips. And of twenty useless ideas, about one will have
# an interval that misses 0. Report all that you tried.
#
# ## Exercises
#
# 1. Give each of the six pixels a segment of its own. Predict the three scores. Which of them is
#    not fooled?
# 2. Predict how the three scores change when `results[0]` is `cut` at 6, 60 and 600
#    segments. What must two methods share for a fair comparison?
# 3. A shadow scales red, green and blue alike, so it leaves their shares of the sum unchanged.
#    Compute those shares for `np.asarray(video)`, and average them over each node with
#    `graph.pool`. `graph.node_at(0, y, x)` is in the shadow at (130, 45), on the sunlit lawn at
#    (100, 20), and on the wall at (60, 20). How far is the lawn from the shadow, as a share of its
#    distance from the wall? Compare with plain colours.
# 4. **Write** `paired_interval(ours, theirs)`, which takes two arrays with a score for each clip,
#    and returns the low and high ends of the 95% interval of their mean difference.
#    How many clips would halve its width?


# %%
def check(paired_interval):
    for gap in gaps:
        rows = [row for row in report.rows if row["level"] == gap["level"]]
        iou = {name: [row["iou"] for row in rows if row["method"] == name] for name in methods}
        yours = paired_interval(np.array(iou["with"]), np.array(iou["without"]))
        assert np.allclose(yours, (gap["low"], gap["high"])), "the report's interval differs"
    print("Correct.")


# Write your function here, and pass it to check.
