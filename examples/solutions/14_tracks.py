# %% [markdown]
# # Solutions 14. Tracks by assignment
#
# The code carries on from the end of the lesson, on its own clip.
#
# ## 1. Greedy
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


print(round(greedy(gain), 2))
assert np.isclose(greedy(gain), 8 / 12 + 6 / 14) and np.isclose(gain.trace(), 7 / 6)
for table in np.random.default_rng(0).random((200, 4, 4)):
    assert greedy(table) >= table[linear_sum_assignment(table, maximize=True)].sum() / 2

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
# ## The lesson's claims

# %%
counts = {name: [len(np.unique(ids[truth == i])) for i in (4, 5, 6)] for name, ids in rows.items()}
assert counts == {"ours": [1, 1, 2], "vg.track": [1, 1, 1]}, counts
