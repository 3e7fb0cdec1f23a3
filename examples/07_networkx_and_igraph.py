# %% [markdown]
# # Analysis with networkx and igraph
#
# Node i here is node i in networkx and vertex i in igraph, so any per-node answer can be
# painted back on the frames, and any partition is a segmentation.

# %%
import matplotlib.pyplot as plt
import networkx as nx

import vidgraph as vg

graph = vg.build_graph(vg.sample_clip(12), n_superpixels=200)
frame = graph.subgraph(0)
centrality = nx.closeness_centrality(frame.to_networkx(), distance="boundary")

communities = graph.to_igraph().community_leiden("modularity", "affinity", resolution=0.1)
result = vg.Segmentation.from_partition(graph, communities)

figure, axes = plt.subplots(1, 2, figsize=(10, 3.4), layout="constrained")
vg.plot.values(frame, [centrality[i] for i in range(frame.n_nodes)], ax=axes[0])
axes[0].set_title("closeness")
vg.plot.segments(result, ax=axes[1]).set_title("communities")
plt.show()

# %% [markdown]
# The temporal edges alone, directed forward, say where a patch's pixels can end up.

# %%
flow = graph.subgraph(kind="temporal").to_networkx(directed=True)
reached = nx.descendants(flow, graph.node_at(0, 58, 160))
vg.plot.values(graph, [i in reached for i in range(graph.n_nodes)], frame=11)
plt.show()

# %% [markdown]
# ## Exercise
#
# `result.region_graph()` has a node for each segment. Which segment touches the most others?
