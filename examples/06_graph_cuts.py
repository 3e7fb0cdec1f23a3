# %% [markdown]
# # Graph cuts
#
# In a Potts model each node pays for its label, and each edge pays when its ends differ. With
# two labels, the cheapest labelling is the minimum cut of a network with a source and a sink.
# With more, an expansion move asks "keep your label, or take this one?", which is again a cut.

# %%
import matplotlib.pyplot as plt
import numpy as np

import vidgraph as vg

costs = np.array([[0, 5, 6], [3, 2, 6], [0, 4, 4], [5, 0, 3], [6, 3, 0]])
edges, weights = [(0, 1), (1, 2), (2, 3), (3, 4)], [2, 2, 1, 1]
figure, axes = plt.subplots(1, 2, figsize=(11, 3.8), layout="constrained")
vg.plot.cut_network(costs[:, :2], edges, weights, ax=axes[0])
vg.plot.expansion_move(costs, edges, weights, [0, 0, 0, 1, 1], alpha=2, ax=axes[1])
plt.show()

# %% [markdown]
# Now give each superpixel a noisy opinion about its object, and let the edges clean it up.

# %%
graph = vg.build_graph(vg.sample_clip(6))
shares = graph.pool(np.eye(4)[vg.sample_truth(6) - 1])
noisy = -shares + np.random.default_rng(0).normal(0, 0.7, shares.shape)
found = vg.minimize_potts(noisy, graph.edges, 2 * graph.edge_values("affinity"))

figure, axes = plt.subplots(1, 3, figsize=(12, 3), layout="constrained")
vg.plot.segments(vg.Segmentation(graph, noisy.argmin(axis=1)), ax=axes[0])
vg.plot.segments(vg.Segmentation(graph, found.labels), ax=axes[1])
vg.plot.energy(found.energies, ax=axes[2])
plt.show()

# %% [markdown]
# ## Exercise
#
# Vary the factor on the affinities from 0 to 1,000. Where are most nodes right, and what
# happens at the two ends?
