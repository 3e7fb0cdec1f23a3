# %% [markdown]
# # Solutions 14. Tracks by assignment
#
# The code carries on from the end of the lesson, on its own clip.

# %% tags=["run-lesson"]
from pathlib import Path

here = Path(globals().get("__file__", "notebook")).resolve()  # A notebook runs in its own folder.
exec((here.parents[1] / "14_tracks.py").read_text("utf-8"))

# %% [markdown]
# ## 1. A missed detection
#
# One more. Its track ends at frame 1, and a new one starts at frame 3.

# %%
missed = cells.masks[:5].copy()
missed[2][missed[2] == 1] = 0
before, after = (len(np.setdiff1d(link(each), 0)) for each in (cells.masks[:5], missed))
print(before, after)
assert after == before + 1

# %% [markdown]
# ## 2. A lower frame rate
#
# The ball moves 18 pixels, which is more than its width. Its gain is 0, so it starts a new track.
# The walker moves 12 and is 28 wide, so it is still followed.

# %%
sparse = link(masks[:4:3])
ball, walker = (len(np.unique(sparse[truth[:4:3] == i])) for i in (6, 4))
print("tracks of the ball:", ball, "and of the walker:", walker)
assert (ball, walker) == (2, 1)

# %% [markdown]
# ## 3. Faster things
#
# The wrong link now gains 8/12, and the two right ones only 2/18 each. So the best assignment is
# wrong: solving exactly is no cure for a poor gain. Moving each old mask by its optical flow first
# would mend it, and so would comparing looks.

# %%
fast = six.copy()
fast[1] = np.roll(six[1], 2, axis=1)
print(gains(*fast)[2].round(2), np.unique(link(fast)[1][fast[1] == 4]))
assert (link(fast)[1][fast[1] == 4] == 2).all()
assert gains(np.roll(fast[0], 8, axis=1), fast[1])[2][:2].argmax(axis=1).tolist() == [0, 1]

# %% [markdown]
# ## 4. Greedy
#
# No. Each greedy link blocks at most two links of the best assignment, one in its row and one in
# its column, and neither has a higher gain.


# %%
def greedy(gain):
    left, total = gain.copy(), 0
    while left.max() > 0:
        i, j = np.unravel_index(left.argmax(), left.shape)
        total += left[i, j]
        left[i, :] = left[:, j] = 0
    return total


check(greedy)
assert np.isclose(gain.trace(), 7 / 6)
for table in np.random.default_rng(0).random((200, 4, 4)):
    assert greedy(table) >= table[linear_sum_assignment(table, maximize=True)].sum() / 2

# %% [markdown]
# ## The lesson's claims

# %%
counts = {name: [len(np.unique(ids[truth == i])) for i in (4, 5, 6)] for name, ids in rows.items()}
assert counts == {"ours": [1, 1, 2], "vg.track": [1, 1, 1]}, counts
assert cells.parents and family.lineage().number_of_edges() > 0
assert len(np.setdiff1d(linked, 0)) < len(np.setdiff1d(cells.truth, 0))  # Daughters as mothers.
