# %% [markdown]
# # Spectral cuts
#
# A graph with three tight groups has a Laplacian with three blocks. Beside the trivial
# eigenvalue 0 it has two more near 0, and then a gap.

# %%
import matplotlib.pyplot as plt
import networkx as nx

import vidgraph as vg

edges = list(nx.ring_of_cliques(3, 5).edges)
small = vg.VideoGraph.from_edges(edges, affinity=[1.0] * len(edges))
groups = vg.segment(small, "spectral", n_segments=3)
figure, axes = plt.subplots(1, 3, figsize=(12, 3.3), layout="constrained")
vg.plot.graph(small, edges=None, nodes=groups.labels, ax=axes[0])
vg.plot.laplacian(small, groups.labels, ax=axes[1])
vg.plot.eigengap(groups.details["eigenvalues"], ax=axes[2])
plt.show()

# %% [markdown]
# On a video the eigenvectors can be painted on the frames. Each is nearly flat within an
# object, so k-means on them finds the objects.

# %%
graph = vg.build_graph(vg.sample_clip(12), n_superpixels=300)
result = vg.segment(graph, "spectral", n_segments=8)
figure, axes = plt.subplots(1, 5, figsize=(14, 2.3), layout="constrained")
vg.plot.eigenvectors(result, count=4, axes=axes[:4])
vg.plot.segments(result, ax=axes[4])
plt.show()

# %% [markdown]
# ## Exercise
#
# Keep only the motion cues (`stt`, `ltt`, `abm` and `stm`), then only `stt` with the appearance
# cues (`aba` and `sta`). Which matter more on this clip?
