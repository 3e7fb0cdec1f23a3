# %% [markdown]
# # Objects from a click
#
# `propagate` turns clicks, scribbles or masks into object masks for the whole clip. A point is
# (frame, y, x, id).

# %%
import matplotlib.pyplot as plt

import vidgraph as vg

first = vg.propagate(vg.sample_clip(16), points=[(0, 109, 67, 1)])
second = first.correct(points=[(8, 58, 136, 2)])
vg.plot.side_by_side({"one click": first, "and another": second}, frames=[0, 8, 15])
plt.show()

# %% [markdown]
# ## Exercise
#
# Propagate the true mask of frame 0 on the same graph, and score it with `vg.evaluate_masks`.
# In `vg.sample_truth(16)` the background is 1.
