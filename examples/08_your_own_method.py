# %% [markdown]
# # Your own feature and your own segmenter
#
# A feature is an edge attribute. A segmenter is a class with a `segment` method.

# %%
from dataclasses import dataclass

import matplotlib.pyplot as plt
import numpy as np
from scipy.sparse.csgraph import connected_components

import vidgraph as vg


@vg.register("short-edges")
@dataclass(frozen=True)
class ShortEdges:
    """Keep the shortest edges, and call each connected piece a segment."""

    keep: float = 0.4

    def segment(self, graph):
        lengths = graph.to_scipy("distance")
        if lengths.nnz:
            lengths.data = lengths.data <= np.quantile(lengths.data, self.keep)
            lengths.eliminate_zeros()
        return vg.Segmentation(graph, connected_components(lengths)[1])


vg.check_segmenter("short-edges")

# %% [markdown]
# The feature: pool each pixel's redness onto the nodes, and take differences along the edges.
# Every built-in method accepts it by name, with a weight.

# %%
frames = np.asarray(vg.sample_clip(12))
graph = vg.build_graph(frames)
redness = graph.pool(frames[..., 0] / (frames.sum(axis=3) + 1))
graph.set_edge_values("redness", graph.node_distance(redness))

methods = {
    "short-edges": "short-edges",
    "default": "agglomerative",
    "with redness": ("agglomerative", {"attributes": {"redness": 0.5}}),
}
comparison = vg.compare(graph, methods, n_segments=10, truth=vg.sample_truth(12))
print(comparison)
vg.plot.side_by_side(comparison.results, frames=[0, 5, 11])
plt.show()

# %% [markdown]
# ## Exercise
#
# `short-edges` makes many more segments than the others, which flatters its accuracy. Compare
# it with the default method at its own count.
