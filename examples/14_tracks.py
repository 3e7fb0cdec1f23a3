# %% [markdown]
# # 14. Tracks by assignment
#
# A detector finds the things in each frame, but numbers them afresh every time. **Which detection
# in this frame is which in the next?**

# %%
from itertools import permutations

import matplotlib.pyplot as plt
import numpy as np
from scipy.optimize import linear_sum_assignment

import vidgraph as vg

video, truth = vg.hard_clip(), vg.hard_truth()  # Or: vg.read_video("mine.mp4")[:12], None

# %% [markdown]
# ## The mathematics
#
# Now a node is a whole detection, and edges run only from one frame to the next. The *gain* of
# linking an old detection $A_i$ to a new one $B_j$ is their *intersection over union*, counted in
# pixels:
#
# $$g_{ij} = \frac{|A_i \cap B_j|}{|A_i \cup B_j|}.$$
#
# Let $z_{ij}$ be 1 if we make that link, and 0 if not. One thing cannot be in two places, so we
# have the *assignment problem*:
#
# $$\max_z \sum_{i, j} g_{ij} z_{ij} \quad \text{with} \quad
#   \sum_j z_{ij} \le 1, \quad \sum_i z_{ij} \le 1.$$
#
# There are $n!$ ways to pair off $n$ things, but the *Hungarian algorithm* and its relatives find
# the best in about $n^3$ steps. A *track* is a chain of links. A detection with no link from the
# past starts a new one. If a gain depends on three frames at once, as one for a steady speed does,
# the problem becomes NP-hard.
#
# ## Six nodes by hand
#
# Three things, each 10 pixels wide, move to the right. The old ones start at x = 0, 10 and 40. The
# new ones start at 6, 16 and 42.
#
# | Gain | New, at 6 | New, at 16 | New, at 42 |
# |---|---|---|---|
# | Old, at 0 | 4/16 | 0 | 0 |
# | Old, at 10 | 6/14 | 4/16 | 0 |
# | Old, at 40 | 0 | 0 | 8/12 |
#
# A greedy rule takes the largest gains first: 8/12, and then 6/14. That leaves no partner for the
# first thing, and totals 1.10. The diagonal totals 1.17, and it is what really happened.
#
# ## In code
#
# SciPy solves each assignment. We check it by trying all six pairings, and check the tracks against
# the library's.


# %%
def gains(old, new):
    """Return the ids in two masks, and the gain of each pair. Id 0 is the background."""
    a, b = (np.setdiff1d(mask, 0) for mask in (old, new))
    table = [
        ((old == i) & (new == j)).sum() / ((old == i) | (new == j)).sum() for i in a for j in b
    ]
    return a, b, np.reshape(table, (len(a), len(b)))


def link(masks):
    tracks = masks.astype(int)
    for t in range(1, len(masks)):
        a, b, gain = gains(tracks[t - 1], masks[t])
        rows, columns = linear_sum_assignment(gain, maximize=True)
        partner = {b[j]: a[i] for i, j in zip(rows, columns, strict=True) if gain[i, j] > 0}
        for new in b:
            tracks[t][masks[t] == new] = partner.get(new, tracks[:t].max() + new)
    return tracks


six = np.zeros((2, 30, 60), int)
for t, x, label in [(0, 0, 1), (0, 10, 2), (0, 40, 3), (1, 6, 4), (1, 16, 5), (1, 42, 6)]:
    six[t, 10:20, x : x + 10] = label
gain = gains(*six)[2]
print(gain.round(2), max(permutations(range(3)), key=lambda order: gain[range(3), order].sum()))

greys = np.uint8([0, 80, 160, 240, 80, 160, 240])[six]
assert (link(six) == vg.track(greys, six, divisions=False).volume()).all()

# %% [markdown]
# ## On video
#
# Our detector is the truth: the walker, the tortoise and the ball, with new ids in every frame. On
# your own video, segments stand in for it. The colours show tracks: ours in the top row, and the
# library's below. The walker and the tortoise keep their colours.

# %%
things = vg.segment(video, n_segments=6).volume() if truth is None else (truth > 3) * truth
masks = np.array([np.where(frame > 0, (frame + t) % 7 + 1, 0) for t, frame in enumerate(things)])
rows = {"ours": link(masks), "vg.track": vg.track(video, masks, divisions=False).volume()}

figure, axes = plt.subplots(2, 4, figsize=(11, 4), layout="constrained")
for row, (name, tracks) in zip(axes, rows.items(), strict=True):
    for ax, t in zip(row, np.linspace(0, len(masks) - 1, 4).astype(int).tolist(), strict=True):
        ax.imshow(video[t], alpha=0.3)
        numbers = np.unique(tracks).searchsorted(tracks[t])
        ax.imshow(
            np.ma.masked_equal(numbers, 0) % 10, cmap="tab10", vmin=0, vmax=9, interpolation="none"
        )
        ax.set(title=f"{name}, frame {t}", xticks=[], yticks=[])
plt.show()

# %% [markdown]
# A film of cells has many things that look alike, and some of them divide. Each bar is a track,
# from its first frame to its last. One old cell can have only one partner, so we take one daughter
# for the mother, and the other for a stranger. `vg.track` also weighs divisions, and gives a family
# tree.

# %%
cells = vg.sample_cells(missed=0)
linked, family = link(cells.masks), vg.track(cells.frames, cells.masks)

figure, axes = plt.subplots(1, 3, figsize=(11, 3.2), layout="constrained")
axes[0].imshow(cells.frames[-1], cmap="gray")
axes[0].set(title="the last frame", xticks=[], yticks=[])
for row, number in enumerate(np.setdiff1d(linked, 0)):
    axes[1].plot(seen := np.flatnonzero((linked == number).any(axis=(1, 2))), 0 * seen + row, ".-")
axes[1].set(title="ours", xlabel="frame", yticks=[])
vg.plot.lineage(family, ax=axes[2]).set_title("vg.track")
plt.show()

# %% [markdown]
# ## Where it fails
#
# The ball is hidden in frame 7. Our links span one frame only, so in the top row it comes back in a
# new colour. `vg.track` also weighs links that skip frames, by position, size and looks. In the
# bottom row the ball keeps its track.
#
# ## Exercises
#
# 1. A detector misses one cell in one frame. Predict how many more tracks `link` gives. Check by
#    erasing a cell from frame 2 of `cells.masks`.
# 2. The ball is 16 pixels wide, and moves 6 a frame. Predict what `link` makes of it if only every
#    third frame is kept, as in `masks[:4:3]`. Does the walker suffer too?
# 3. Let the two touching things of the six nodes move by 8 pixels, not 6. Predict the best
#    assignment. Is it right? What would you add to the gain?
# 4. **Write** `greedy(gain)`, which takes the largest gain left until none is positive, and returns
#    its total. Can that ever fall below half of the best?


# %%
def check(greedy):
    assert np.isclose(greedy(gains(*six)[2]), 8 / 12 + 6 / 14), "the six nodes give 1.10"
    assert greedy(np.array([[5.0, 4, 0], [4, 0, 1]])) == 6, "use each row and column at most once"
    assert greedy(np.zeros((2, 2))) == 0
    print("Correct.")


# Write your function here, and pass it to check.
