# %% [markdown]
# # Solutions 4. Superpixels
#
# The code carries on from the end of the lesson, on its own clip.

# %% tags=["run-lesson"]
from pathlib import Path

here = Path(globals().get("__file__", "notebook")).resolve()  # A notebook runs in its own folder.
exec((here.parents[1] / "04_superpixels.py").read_text("utf-8"))

# %% [markdown]
# ## 1. The tipping point
#
# Pixel 2 is $8 + 2m$ from the left seed and $3m$ from the right, so it changes sides at $m = 8$.

# %%
for m, expected in ((7.9, [0, 0, 1, 1, 1, 1]), (8.1, [0, 0, 0, 1, 1, 1])):
    labels = grow(row, [(0, 0), (0, 5)], m)[0][0]
    print(m, labels)
    assert labels.tolist() == expected

# %% [markdown]
# ## 2. The ceiling
#
# The tortoise fares worse under all three, although its shape is far simpler.

# %%
truth = vg.hard_truth(1)


def error(ids, object_id):
    best = vg.best_grouping(ids[None], truth) == object_id
    return (best != (truth == object_id)).sum() / (truth == object_id).sum()


for name, ids in maps.items():
    print(f"{name}: walker {error(ids, 4):.0%}, tortoise {error(ids, 5):.0%}")
    assert error(ids, 4) < 0.25 and error(ids, 5) > error(ids, 4)

# %% [markdown]
# ## 3. A huge compactness
#
# Colour then only breaks ties, so the superpixels are the squares of the seeds' grid, and the
# walker's error grows.

# %%
squares = grow(image.astype(float), seeds, m=1e6)[0]
print(f"walker {error(squares, 4):.0%}")
assert error(squares, 4) > 1.5 * error(maps["grown from seeds"], 4)
y, x = np.indices(squares.shape)
assert (squares == 12 * (y // 20) + x // 20).mean() > 0.9

plt.subplots(figsize=(4.5, 3))[1].imshow(mark_boundaries(image, squares, color=(1, 1, 1)))
plt.axis("off")
plt.show()

# %% [markdown]
# ## 4. Moving the seeds
#
# The centroid itself will not do, since that of a bent superpixel may lie outside it. Fewer pixels
# change hands in each round.


# %%
def recentre(labels):
    seeds = []
    for label in range(labels.max() + 1):
        pixels = np.argwhere(labels == label)
        nearest = np.linalg.norm(pixels - pixels.mean(axis=0), axis=1).argmin()
        seeds.append(tuple(pixels[nearest].tolist()))
    return seeds


check(recentre)
labels, changed = maps["grown from seeds"], []
for _ in range(3):
    labels, before = grow(image.astype(float), recentre(labels), m=2)[0], labels
    changed.append((labels != before).mean())
print(np.round(changed, 3))
assert changed[-1] < changed[0]
