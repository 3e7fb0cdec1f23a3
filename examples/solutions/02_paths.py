# %% [markdown]
# # Solutions 2. Geodesic and minimax paths
#
# The code carries on from the end of the lesson, on its own clip.

# %% tags=["run-lesson"]
from pathlib import Path

here = Path(globals().get("__file__", "notebook")).resolve()  # A notebook runs in its own folder.
exec((here.parents[1] / "02_paths.py").read_text("utf-8"))

# %% [markdown]
# ## 1. One weak spot
#
# Nodes 2 and 5 are now reached along the top. The geodesic row becomes 0, 1, 1.5, 2, 4, 3.5, and
# the minimax row 0, 1, 1, 2, 2, 2. One gap in a contour lets a path leak through it.

# %%
weak = vg.VideoGraph.from_edges(edges, distance=[1, 0.5, 2, 4, 2, 5, 2])
print(dijkstra(weak, 0, add), dijkstra(weak, 0, max))
assert dijkstra(weak, 0, add).tolist() == [0, 1, 1.5, 2, 4, 3.5]
assert dijkstra(weak, 0, max).tolist() == [0, 1, 1, 2, 2, 2]

# %% [markdown]
# ## 2. Groups
#
# With minimax. Joining two paths that stay below 2.5 gives a third that does, so nearness is
# transitive. With sums it is not: node 0 is near to 1 and to 3, but those are 3 apart.

# %%
for metric in ("geodesic", "minimax"):
    near = vg.frame_distances(ladder, 0, metric=metric) <= 2.5
    transitive = ((near @ near) == near).all()  # Two near steps lead nowhere new.
    print(metric, "is transitive:", transitive)
    assert transitive == (metric == "minimax")
assert vg.distances_from(ladder, 1)[3] == 3

# %% [markdown]
# ## 3. More superpixels
#
# Less than twofold. A path takes about four times as many steps, but the new borders are the
# faintest ones, and the path has more choice of where to cross the strong ones. The distance
# depends far more on the picture than on the number of steps.

# %%
means = []
for count in (100, 1600):
    other = vg.build_graph(video[:1], n_superpixels=count)
    star = other.node_at(0, y=0.65 * height, x=0.9 * width)
    field = vg.distances_from(other, star, weight="boundary", kind="spatial")
    means.append(other.paint(field).mean())  # Over pixels, so that both graphs count alike.
    print(count, f"{means[-1]:.2f}")
assert means[1] / means[0] < 2

# %% [markdown]
# ## 4. The path itself
#
# Each node remembers whose offer it took. Following those back from the target gives the path.


# %%
def best_path(graph, source, target):
    network = graph.to_networkx(weight="distance")
    previous, offers = {}, [(0, source, source)]
    while target not in previous:
        offer, u, offered_by = heapq.heappop(offers)
        if u not in previous:
            previous[u] = offered_by
            for v, edge in network[u].items():
                heapq.heappush(offers, (offer + edge["weight"], v, u))
    path = [target]
    while path[-1] != source:
        path.append(previous[path[-1]])
    return path[::-1]


check(best_path)

# %% [markdown]
# ## The lesson's claims

# %%
assert dijkstra(ladder, 0, add).tolist() == [0, 1, 7, 2, 4, 8]
assert dijkstra(ladder, 0, max).tolist() == [0, 1, 4, 2, 2, 4]
truth = vg.hard_truth(1)[0]
field = graph.paint(
    vg.distances_from(graph, lawn, weight="boundary", metric="minimax", kind="spatial"), 0
)
assert np.median(field[truth == 5]) < 0.2 and np.median(field[truth == 2]) < 0.45
assert np.quantile(field[np.isin(truth, [1, 3])], 0.05) > 0.55
speed = graph.paint(np.hypot(*graph.node_values("flow").T), 0)
assert np.median(speed[truth == 5]) > 3 * np.median(speed[truth == 2])
