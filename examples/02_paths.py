# %% [markdown]
# # Geodesic against minimax
#
# A geodesic path has the least *sum* of edge weights, and a minimax path the least *largest*
# weight. Here a short way over one high wall competes with a long way over low ones.

# %%
import matplotlib.pyplot as plt

import vidgraph as vg

ring = vg.VideoGraph.from_edges(
    [(0, 5), (0, 1), (1, 2), (2, 3), (3, 4), (4, 5)], distance=[0.8, 0.2, 0.2, 0.2, 0.2, 0.2]
)
for metric in ("geodesic", "minimax"):
    print(metric, vg.shortest_path(ring, 0, 5, metric=metric))

# %% [markdown]
# With contour strength as the weight, geodesic distance creeps up even inside one object.
# Minimax distance stays flat until a contour is crossed.

# %%
graph = vg.build_graph(vg.sample_clip(1))
source, target = graph.node_at(0, 15, 20), graph.node_at(0, 58, 160)
figure, axes = plt.subplots(1, 2, figsize=(10, 3.4), layout="constrained")
for ax, metric in zip(axes, ("geodesic", "minimax"), strict=True):
    vg.plot.distance_field(graph, source, target, metric=metric, ax=ax)
plt.show()

# %% [markdown]
# ## Exercise
#
# Which of the two distances from `source` to `target` changes more when the graph has 1,600
# superpixels instead of 100? Guess, then measure.
