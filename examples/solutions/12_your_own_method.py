# %% [markdown]
# # Solutions 12. Scores, error bars, and a method of your own
#
# The code carries on from the end of the lesson, on its own clip.

# %% tags=["run-lesson"]
from pathlib import Path

here = Path(globals().get("__file__", "notebook")).resolve()  # A notebook runs in its own folder.
exec((here.parents[1] / "12_your_own_method.py").read_text("utf-8"))

# %% [markdown]
# ## 1. One segment for each pixel
#
# Accuracy is 100% and the error is 0, for a result that says nothing. Only iou objects: it is the
# mean of 1/4 and 1/2.

# %%
alone = scores(np.arange(6).reshape(1, 1, 6), six_true)
print(alone)
assert np.allclose(alone, [100, 0, 0.375])

# %% [markdown]
# ## 2. More segments
#
# Accuracy rises and the error falls, just from cutting finer. So compare methods at the same number
# of segments. The iou falls once the things themselves are in pieces.

# %%
acc, ue, iou = np.transpose([scores(results[0].cut(k).volume(), truth) for k in (6, 60, 600)])
print("acc", acc.round(1), "ue", ue.round(2), "iou", iou.round(2))
assert acc[0] < acc[1] < acc[2] and ue[0] > ue[1] > ue[2] and iou[2] < iou[1]

# %% [markdown]
# ## 3. A feature that ignores shadows
#
# In plain colour the shadow is a large step from the lawn. In shares the shadow all but vanishes.
# `graph.node_distance(means)` would turn either into a feature.

# %%
rgb = np.asarray(video) + 1.0
shade, sun, wall = (graph.node_at(0, y, x) for y, x in [(130, 45), (100, 20), (60, 20)])
gap = {}
for name, pixels in (("plain", rgb), ("shares", rgb / rgb.sum(axis=3, keepdims=True))):
    means = graph.pool(pixels)
    gap[name] = np.linalg.norm(means[shade] - means[sun]) / np.linalg.norm(means[wall] - means[sun])
    print(name, f"{gap[name]:.2f}")
assert gap["plain"] > 0.4 and gap["shares"] < 0.1

# %% [markdown]
# ## 4. The interval
#
# Its width falls as $1 / \sqrt{n}$, so about four times as many clips halve it.


# %%
def paired_interval(ours, theirs):
    d = ours - theirs
    margin = stats.t.ppf(0.975, len(d) - 1) * d.std(ddof=1) / np.sqrt(len(d))
    return d.mean() - margin, d.mean() + margin


check(paired_interval)

# %% [markdown]
# ## The lesson's claims

# %%
without, mixed, drowned = (scores(result.volume(), truth) for result in results.values())
assert mixed[0] > without[0] and mixed[1] < without[1] and mixed[2] > without[2]
assert drowned[0] < mixed[0]
tortoise = [vg.evaluate(result, truth == 5)["iou"] for result in results.values()]
assert tortoise[0] < 0.3 < tortoise[1]
assert gaps[0]["low"] > 0 and gaps[-1]["difference"] < gaps[0]["difference"] / 4
