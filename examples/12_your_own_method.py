# %% [markdown]
# # 12. Scores, and a feature of your own
#
# You have an idea for a better segmenter. **How do you plug it in, and how do you know that it
# helped?**

# %%
from dataclasses import dataclass

import matplotlib.pyplot as plt
import numpy as np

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
# A *feature* is a number on each edge. Ours is the difference in motion between its ends. A
# *segmenter* is any class with a `segment` method. This one runs average linkage, from lesson 5, on
# a mix of the standard distance and our feature. With some motion, in the middle, the tortoise at
# the lower right gets a segment, and all three scores improve.

# %%
graph = vg.build_graph(video, n_superpixels=200, flow="dis-fine")
graph.set_edge_values("motion", graph.node_distance("flow"))


@dataclass(frozen=True)
class WithMotion:
    weight: float
    n_segments: int = 12

    def segment(self, graph):
        mix = {"distance": "distance", "attributes": {"motion": self.weight}}
        return vg.segment(graph, **mix, size_power=0.3, n_segments=self.n_segments)


results = {f"weight {weight}": vg.segment(graph, WithMotion(weight)) for weight in (0, 1, 20)}
figure, axes = plt.subplots(1, 3, figsize=(11, 2.8), layout="constrained")
for ax, (name, result) in zip(axes, results.items(), strict=True):
    vg.plot.segments(result, ax=ax).set_title(name)
    if truth is not None:
        print(name, "acc {:.1f}, ue {:.2f}, iou {:.2f}".format(*scores(result.volume(), truth)))
plt.show()

# %% [markdown]
# ## Where it fails
#
# With too much weight, motion drowns the rest. Segments then follow the blurred flow, and accuracy
# falls. And we chose these numbers by looking at this very clip, so the scores prove little: nearby
# settings do worse. A fair test fixes every number first, and then scores other clips.
#
# ## Exercises
#
# 1. Give each of the six pixels a segment of its own. Predict the three scores. Which of them is
#    not fooled?
# 2. Predict how the three scores change when `results["weight 0"]` is `cut` at 6, 60 and 600
#    segments. What must two methods share for a fair comparison?
# 3. A shadow scales red, green and blue alike, so it leaves their shares of the sum unchanged.
#    Compute those shares for `np.asarray(video)`, and average them over each node with
#    `graph.pool`. `graph.node_at(0, y, x)` is in the shadow at (130, 45), on the sunlit lawn at
#    (100, 20), and on the wall at (60, 20). How far is the lawn from the shadow, as a share of its
#    distance from the wall? Compare with plain colours.
