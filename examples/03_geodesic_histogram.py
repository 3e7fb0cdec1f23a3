# %% [markdown]
# # The geodesic histogram
#
# Le et al. describe a superpixel by how the rest of its frame looks from there. Every other
# superpixel votes for a cell: its geodesic distance, and its own grey value. Each cell is
# therefore a region of the frame.

# %%
import matplotlib.pyplot as plt

import vidgraph as vg

graph = vg.build_graph(vg.sample_clip(12), n_superpixels=300)
node = graph.node_at(0, 122, 50)
figure, axes = plt.subplots(1, 3, figsize=(12, 3), layout="constrained")
vg.plot.geodesic_histogram(graph, node, ax=axes[0])
vg.plot.histogram_bin(graph, node, 0, ax=axes[1])
vg.plot.histogram_bin(graph, node, 3, ax=axes[2])
plt.show()

# %% [markdown]
# The histogram finds the same place in a later frame. Distance alone (1D) confuses many places;
# intensity (2D) tells them apart.

# %%
figure, axes = plt.subplots(1, 2, figsize=(10, 3.4), layout="constrained")
for ax, name in zip(axes, ("1D", "2D"), strict=True):
    vg.plot.histogram_similarity(graph, node, 11, intensity=name == "2D", ax=ax).set_title(name)
plt.show()

# %% [markdown]
# ## Exercise
#
# Store `vg.geodesic_histogram_distance(graph)` as an edge attribute, and segment by it alone.
# How accurate are 20 segments?
