# %% [markdown]
# # The graph
#
# vidgraph turns a video into one graph. A node is a superpixel: a small patch of one frame.
# Spatial edges join patches that touch, and temporal edges join patches that the optical flow
# carries onto each other. Start with six nodes, made by hand.

# %%
import matplotlib.pyplot as plt

import vidgraph as vg

small = vg.VideoGraph.from_edges(
    [(0, 1), (1, 2), (0, 2), (2, 3), (3, 4), (4, 5), (3, 5)],
    distance=[0.1, 0.2, 0.1, 0.9, 0.2, 0.1, 0.3],
)
halves = vg.segment(small, n_segments=2)
print(halves.labels)
vg.plot.graph(small, nodes=halves.labels)
plt.show()

# %% [markdown]
# A real clip gives the same kind of object, with more attributes.

# %%
graph = vg.build_graph(vg.sample_clip(12), n_superpixels=150)
print(graph)
print("nodes:", *graph.node_attributes)
print("edges:", *graph.edge_attributes)

result = vg.segment(graph, n_segments=8)
figure, axes = plt.subplots(1, 3, figsize=(13, 3.2), layout="constrained")
vg.plot.graph(graph, edges="boundary", ax=axes[0])
vg.plot.segments(result, ax=axes[1])
vg.plot.dendrogram(result, ax=axes[2])
plt.show()

# %% [markdown]
# ## Exercise
#
# Find the node at row 58, column 150 of frame 0. How many temporal edges does it have, and how
# fast does it move?
