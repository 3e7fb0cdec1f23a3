# %% [markdown]
# # Weibull cuts
#
# Which edges are long enough to cut? PGP lets the data say. Distances within objects and
# distances between them form two humps, each close to a Weibull distribution. The threshold
# lies where the second overtakes the first.

# %%
import matplotlib.pyplot as plt
import numpy as np

import vidgraph as vg

rng = np.random.default_rng(0)
distances = np.append(0.1 * rng.weibull(1.8, 3000), 0.25 + 0.3 * rng.weibull(2.5, 2000))
vg.plot.weibull(vg.fit_weibull(distances))
plt.show()

# %% [markdown]
# PGP makes such a fit for each cue and each span of time, then cuts the edges of a minimum
# spanning tree whose cues vote for it.

# %%
graph = vg.build_graph(vg.sample_clip(12), n_superpixels=300)
result = vg.segment(graph, "pgp", geodesic=True)
print(result)
figure, axes = plt.subplots(1, 3, figsize=(12, 3), layout="constrained")
for ax, cue in zip(axes, ("intensity", "geodesic"), strict=False):
    vg.plot.weibull(result.details["fits"][cue][0], ax=ax).set_title(cue)
vg.plot.segments(result, 6, ax=axes[2])
plt.show()

# %% [markdown]
# ## Exercise
#
# Fit the `color` distances of the spatial and of the temporal edges separately. Which
# threshold is lower, and why?
