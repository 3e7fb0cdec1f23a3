# %% [markdown]
# # Solutions 10. The geodesic histogram
#
# The code carries on from the end of the lesson, on its own clip.

# %% tags=["run-lesson"]
from pathlib import Path

here = Path(globals().get("__file__", "notebook")).resolve()  # A notebook runs in its own folder.
exec((here.parents[1] / "10_geodesic_histogram.py").read_text("utf-8"))

# %% [markdown]
# ## 1. Node 5
#
# Its distances are 8, 8, 2, 6, 4 and 0, so its histogram is 2, 1, 3 sixths. From node 2 that gives
# (0 + 1/1 + 1/7) / 12 = 0.095.

# %%
print(vg.frame_distances(ladder, 0)[5], 6 * h[5], round(chi_square(h[5], h[2]), 3))
assert np.allclose(6 * h[5], [2, 1, 3]) and np.isclose(chi_square(h[5], h[2]), 8 / 7 / 12)

# %% [markdown]
# ## 2. No contour between them
#
# It is 0. Any path from one extends to the other for free, so they are equally far from every node.

# %%
joined = vg.VideoGraph.from_edges(edges, distance=[1, 0, 2, 4, 2, 5, 2])
rows = histograms(vg.frame_distances(joined, 0), np.ones(6), 3, 3)
print(6 * rows[1], 6 * rows[2])
assert chi_square(rows[1], rows[2]) == 0

# %% [markdown]
# ## 3. Mirror images
#
# The chain is symmetric, so its two ends see the same distances. Fading with distance in the
# picture would be symmetric too. Grey values tell them apart, if the two halves differ in
# brightness.

# %%
chain = vg.VideoGraph.from_edges([(i, i + 1) for i in range(5)], distance=[1, 1, 6, 1, 1])
far, dark = vg.frame_distances(chain, 0), np.arange(6) < 3
plain = histograms(far, np.ones(6), 4, 3)
by_grey = np.hstack([histograms(far, 1.0 * half, 4, 3) / 2 for half in (dark, ~dark)])
print(chi_square(plain[0], plain[5]), chi_square(by_grey[0], by_grey[5]))
assert chi_square(plain[0], plain[5]) == 0 and np.isclose(chi_square(by_grey[0], by_grey[5]), 1)

# %% [markdown]
# ## 4. The earth mover's distance
#
# Whatever one histogram has in excess to the left of a wall must cross it.


# %%
def earth_movers(h, g):
    return np.abs(np.cumsum(h - g)).sum()


check(earth_movers)

# %% [markdown]
# ## The lesson's claims

# %%
assert np.allclose(6 * h[[0, 3, 2]], [[3, 1, 2], [3, 1, 2], [2, 0, 4]])
truth = graph.pool(np.eye(7)[vg.hard_truth()]).argmax(axis=1)
full = vg.geodesic_histograms(graph)


def most_like(node, frame, count):
    return sorted(graph.nodes_in(frame), key=lambda i: chi_square(full[node], full[i]))[:count]


assert (truth[most_like(shirt, 4, 2)] == 4).all()
assert vg.hard_truth(1)[0][graph.paint(np.arange(graph.n_nodes), 0) == tortoise].max() == 5
assert 2 in truth[most_like(tortoise, 0, 15)]
