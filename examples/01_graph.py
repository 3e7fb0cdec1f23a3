# %% [markdown]
# # 1. A video as a graph
#
# To *segment* a video is to give every pixel a label, so that the pixels of one thing share theirs
# in all frames. A short clip has millions of pixels. **What smaller object keeps what we need?**

# %%
import matplotlib.pyplot as plt
import numpy as np
from skimage import data

import vidgraph as vg

video = vg.hard_clip()  # Or your own: vg.read_video("mine.mp4")[:12]

# %% [markdown]
# ## The mathematics
#
# Cut each frame into *superpixels*: small connected patches of like colour. Each is a *node*. A
# *spatial edge* joins two nodes of one frame that have pixels side by side, or one above the other.
#
# *Optical flow* estimates the step $f(p)$ that pixel $p$ takes to the next frame. The *overlap* of
# node $u$ with node $v$ of the next frame counts the pixels that it carries across:
#
# $$o(u, v) = \#\{\, p \in u : p + f(p) \in v \,\}.$$
#
# A *temporal edge* joins them if that is at least a tenth of the smaller one's area. Every edge has
# a *distance* $d \ge 0$, which mixes the contour between its ends with their differences in colour
# and motion. Methods that want likeness use the *affinity* $w = e^{-d / 0.1}$. A segmentation is
# now just a label for each node.
#
# ## Six nodes by hand
#
# Take two frames, each one row of six pixels. Node 1 is an object that moves one pixel right.
#
# | Pixel | a | b | c | d | e | f |
# |---|---|---|---|---|---|---|
# | Node in frame 0 | 0 | 0 | 1 | 1 | 2 | 2 |
# | Flow | 0 | 0 | 1 | 1 | 0 | 0 |
# | Node in frame 1 | 3 | 3 | 3 | 4 | 4 | 5 |
#
# The spatial edges are 0–1, 1–2, 3–4 and 4–5. Pixels a and b land in node 3, so $o(0, 3) = 2$.
# Pixels c and d land on d and e, so $o(1, 4) = 2$. Pixel f gives $o(2, 5) = 1$. The object covers
# pixel e, which gives a false edge, $o(2, 4) = 1$.
#
# ## In code


# %%
def edges_of(ids, flow):
    """Return the pairs of nodes in (T, H, W) `ids`; `flow` is (T - 1, H, W, 2), as (dx, dy)."""
    area, (n_frames, height, width) = np.bincount(ids.ravel()), ids.shape
    pairs, overlap = set(), {}
    for (t, y, x), u in np.ndenumerate(ids):
        for v in (ids[t, y, min(x + 1, width - 1)], ids[t, min(y + 1, height - 1), x]):
            if v != u:
                pairs.add((min(u, v), max(u, v)))
        if t + 1 < n_frames:
            to_x, to_y = np.rint((x, y) + flow[t, y, x]).astype(int)
            if 0 <= to_x < width and 0 <= to_y < height:
                v = ids[t + 1, to_y, to_x]
                overlap[u, v] = overlap.get((u, v), 0) + 1
    pairs |= {(u, v) for (u, v), o in overlap.items() if o >= 0.1 * min(area[u], area[v])}
    return np.array(sorted(pairs)).tolist()


ids = np.array([[[0, 0, 1, 1, 2, 2]], [[3, 3, 3, 4, 4, 5]]])
flow = np.zeros((1, 1, 6, 2))
flow[0, 0, 2:4, 0] = 1
print(edges_of(ids, flow))

frames = np.uint8(255 * np.isin(ids, [1, 4]))  # A white object on black.
small = vg.build_graph(frames[..., None], superpixels=ids, flow=flow, contours="gradient")
assert edges_of(ids, flow) == sorted(small.edges.tolist())

# %% [markdown]
# ## On video
#
# Our clip has a walker with a shadow, a post, and a ball. At the lower right a tortoise with the
# texture of the lawn crawls left; no single frame shows it. The spatial edges are coloured by their
# distance, which is high where they cross an outline. In the second figure, temporal edges lead on
# from a node of the shirt and one of the wall.

# %%
graph = vg.build_graph(video, n_superpixels=150)
n_frames, height, width = graph.shape
print(graph)

figure, axes = plt.subplots(1, 2, figsize=(9, 3), layout="constrained")
axes[0].imshow(graph.pixels.rgb(0))
axes[0].set(title="frame 0", xticks=[], yticks=[])
vg.plot.graph(graph, frame=0, ax=axes[1]).set_title("its nodes and spatial edges")
plt.show()

shirt = graph.node_at(0, y=0.4 * height, x=0.3 * width)
wall = graph.node_at(0, y=0.3 * height, x=0.85 * width)
vg.plot.temporal_edges(graph, [shirt, wall], ax=plt.subplots(figsize=(9, 3.3))[1])
plt.show()

# %% [markdown]
# Real footage is busier. These two frames are photographs, taken a step apart. Nodes are small
# where there is much detail, and large on the bare floor.

# %%
photographs = vg.read_video(np.stack(data.stereo_motorcycle()[:2]), scale=0.4)
workshop = vg.build_graph(photographs, n_superpixels=200)
figure, axes = plt.subplots(1, 2, figsize=(9, 3), layout="constrained")
axes[0].imshow(workshop.pixels.rgb(0))
axes[0].set(title="frame 0", xticks=[], yticks=[])
vg.plot.graph(workshop, frame=0, ax=axes[1]).set_title("its nodes and spatial edges")
plt.show()

# %% [markdown]
# ## Where it fails
#
# In frame 7 the ball is behind the post. No edge skips a frame, so the last sliver of ball in frame
# 6 can only lead to something else. A method that joins only neighbours must then give the ball two
# labels, or mix it with the scenery.

# %%
sliver = graph.node_at(n_frames // 2, y=0.09 * height, x=0.569 * width)
vg.plot.temporal_edges(graph, sliver, ax=plt.subplots(figsize=(9, 3.3))[1])
plt.show()

# %% [markdown]
# ## Exercises
#
# 1. Predict the temporal edges of the six nodes if the flow is zero everywhere. Which false edge is
#    new? Check with `edges_of`.
# 2. `graph.edges_of(kind)` has a row of two nodes for each `"spatial"` or `"temporal"` edge, and
#    `graph.edge_values("distance", kind)` has their distances. Predict which kind has the lower
#    median distance, and then measure.
# 3. A frame's graph is *planar*: it can be drawn with no crossings, so $n$ nodes have at most
#    $3n - 6$ edges. What does that say of the mean number of spatial neighbours? Compute it.
# 4. **Write** `border_lengths(ids)`, for one frame's (H, W) node numbers. It returns a dict from
#    each spatial edge `(u, v)`, with `u < v`, to the number of pixel sides that the two share. Use
#    no loop over pixels: compare `ids[:, 1:]` with `ids[:, :-1]`, and look up `np.unique`.


# %%
def check(border_lengths):
    assert border_lengths(np.array([[0, 0, 1], [2, 2, 1]])) == {(0, 1): 1, (0, 2): 2, (1, 2): 1}
    frame = vg.build_graph(vg.hard_clip(1), n_superpixels=50)
    theirs = dict(zip(map(tuple, frame.edges), frame.edge_values("length"), strict=True))
    assert border_lengths(frame.pixels.node_map[0]) == theirs, "the library's lengths differ"
    print("Correct.")


# Write your function here, and pass it to check.
