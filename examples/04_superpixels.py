# %% [markdown]
# # 4. Superpixels
#
# So far the nodes were given. No method can part two things that share a node, so the nodes set a
# ceiling on all that follows. **Where do superpixels come from?** From a graph again: that of the
# pixels.

# %%
import heapq

import matplotlib.pyplot as plt
import numpy as np
from skimage import data
from skimage.segmentation import mark_boundaries

import vidgraph as vg

video = vg.hard_clip()  # Or your own: vg.read_video("mine.mp4")[:12]

# %% [markdown]
# ## The mathematics
#
# Join each pixel to its four neighbours. With $c_p$ for the colour of pixel $p$, an edge has the
# length
#
# $$d_{pq} = \| c_p - c_q \| + m,$$
#
# where the *compactness* $m$ is the price of any step. Sow *seeds* on a regular grid, and give each
# pixel to the seed that is nearest in the geodesic distance of lesson 2:
#
# $$\mathrm{label}(p) = \arg\min_s \, \mathrm{geo}(s, p).$$
#
# A path pays to cross a change of colour, so borders tend to settle on such changes. Each
# superpixel is connected, because every pixel on the shortest path from $s$ to $p$ is also nearest
# to $s$. One run of Dijkstra's algorithm finds them all, if every seed makes a first offer of 0 and
# each offer carries its seed's label.
#
# ## Six nodes by hand
#
# Take one row of six grey pixels, a seed at each end, and $m = 1$. The five edges have the lengths
# 1, 9, 1, 1 and 1.
#
# | Pixel | 0 | 1 | 2 | 3 | 4 | 5 |
# |---|---|---|---|---|---|---|
# | Grey value | 0 | 0 | 8 | 8 | 8 | 8 |
# | Distance from the left seed | 0 | 1 | 10 | 11 | 12 | 13 |
# | Distance from the right seed | 13 | 12 | 3 | 2 | 1 | 0 |
#
# The left seed wins two pixels and the right seed four. The border lies on the change of colour,
# and not in the middle.
#
# ## In code


# %%
def grow(image, seeds, m):
    """Return the (H, W) labels of an (H, W, C) image, and each pixel's distance from its seed."""
    height, width = image.shape[:2]
    labels, distance = np.full((height, width), -1), np.zeros((height, width))
    offers = [(0, y, x, label) for label, (y, x) in enumerate(seeds)]
    while offers:
        offer, y, x, label = heapq.heappop(offers)
        if labels[y, x] < 0:
            labels[y, x], distance[y, x] = label, offer
            for i, j in ((y - 1, x), (y + 1, x), (y, x - 1), (y, x + 1)):
                if 0 <= i < height and 0 <= j < width and labels[i, j] < 0:
                    step = np.linalg.norm(image[i, j] - image[y, x]) + m
                    heapq.heappush(offers, (offer + step, i, j, label))
    return labels, distance


row = np.array([0.0, 0, 8, 8, 8, 8]).reshape(1, 6, 1)
labels, distance = grow(row, [(0, 0), (0, 5)], m=1)
print(labels, distance)

chain = vg.VideoGraph.from_edges([(i, i + 1) for i in range(5)], distance=[1, 9, 1, 1, 1])
assert np.allclose(distance[0], vg.distances_from(chain, [0, 5]))

# %% [markdown]
# ## On video
#
# The library has two other graph methods. *Entropy-rate* superpixels add edges greedily, to favour
# clusters that are both uniform and of like size. The default merges pixels across the weakest
# contours that a small neural network finds. All three follow most of the walker's outline. The
# seeds give compact cells, while the other two are ragged on the lawn, and follow the bricks.


# %%
def three_kinds(frame):
    """Draw 96 superpixels of each kind; return the picture, our seeds and the three maps."""
    ers, default = (vg.build_graph(frame, 96, superpixels=name) for name in ("ers", "contours"))
    image = ers.pixels.rgb(0)
    height, width = image.shape[:2]
    seeds = [((2 * i + 1) * height // 16, (2 * j + 1) * width // 24) for i, j in np.ndindex(8, 12)]
    maps = {
        "grown from seeds": grow(image.astype(float), seeds, m=2)[0],
        "entropy rate": ers.pixels.node_map[0],
        "the default": default.pixels.node_map[0],
    }
    axes = plt.subplots(1, 3, figsize=(11, 2.8), layout="constrained")[1]
    for ax, (name, ids) in zip(axes, maps.items(), strict=True):
        ax.imshow(mark_boundaries(image, ids, color=(1, 1, 1), mode="inner"))
        ax.set(title=name, xticks=[], yticks=[])
    plt.show()
    return image, seeds, maps


image, seeds, maps = three_kinds(video[:1])

# %% [markdown]
# On a photograph, see where each spends its 96 superpixels. Our seeds are spread evenly, whatever
# is there. The default's are small on the spoon, and long on the rims.

# %%
cup = three_kinds(vg.read_video(data.coffee()[None], scale=0.4))

# %% [markdown]
# ## Where it fails
#
# All three look at one frame, so none can see the tortoise at the lower right. Its outline runs
# through superpixels, and no later step can mend that. Seeds have a weakness of their own: a thing
# on which no seed falls gets no superpixel.
#
# ## Exercises
#
# 1. In the row of six, how large must $m$ be for pixel 2 to go to the left seed? Work it out, and
#    check with `grow`.
# 2. Measure the ceiling. `truth = vg.hard_truth(1)` has the true id of each pixel, with 4 for the
#    walker and 5 for the tortoise. `vg.best_grouping(ids[None], truth)` gives each superpixel its
#    commonest true id. For each of `maps`, count the pixels in which the result and the truth
#    disagree about an object, as a share of that object's area. Predict which object fares worse.
# 3. Predict what the superpixels look like for a huge $m$, and what becomes of the walker's error.
# 4. **Write** `recentre(labels)`, which returns a better seed (y, x) for each label from 0 up: the
#    pixel *of that superpixel* that is nearest to its centroid. Then alternate `grow` and
#    `recentre` a few times, as k-means and the SLIC superpixels do, and watch the borders settle.


# %%
def check(recentre):
    assert np.array_equal(recentre(np.array([[0, 0, 0, 1, 1, 1, 1, 1]])), [(0, 1), (0, 5)])
    horseshoe = np.array([[0, 1, 0], [0, 1, 0], [0, 1, 0], [0, 0, 0]])
    found = np.array(recentre(horseshoe))
    assert horseshoe[tuple(found.T)].tolist() == [0, 1], "a seed lies outside its superpixel"
    assert found.tolist() in ([[2, 0], [1, 1]], [[2, 2], [1, 1]]), "a nearer pixel exists"
    print("Correct.")


# Write your function here, and pass it to check.
