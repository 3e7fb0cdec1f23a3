# %% [markdown]
# # Solutions 9. Thresholds from the data
#
# The code carries on from the end of the lesson, on its own clip.

# %% tags=["run-lesson"]
from pathlib import Path

here = Path(globals().get("__file__", "notebook")).resolve()  # A notebook runs in its own folder.
exec((here.parents[1] / "09_weibull_cuts.py").read_text("utf-8"))

# %% [markdown]
# ## 1. Fewer borders
#
# It rises, since a border now needs more evidence. The first term gains a factor of 9 on the
# second, so $15 x^2 / 16 = \log 144$, and $x = 2.30$.

# %%
rare = np.random.default_rng(0).weibull(2, 4000) * np.repeat([1, 4], [3600, 400])
print(f"{fit_threshold(rare):.2f}")
assert round(np.sqrt(16 * np.log(144) / 15), 2) == 2.30 and abs(fit_threshold(rare) - 2.30) < 0.1

# %% [markdown]
# ## 2. Other units
#
# Both scales grow tenfold and the shapes stay, so the threshold grows tenfold and the same edges
# are cut. A fixed threshold would have to be chosen afresh.

# %%
plain, scaled = (vg.fit_weibull(unit * sample).threshold for unit in (1, 10))
print(f"{scaled / plain:.3f}")
assert ((10 * sample > scaled) == (sample > plain)).mean() > 0.999

# %% [markdown]
# ## 3. Is a border a long edge?
#
# For the spatial ones, nearly all. A temporal edge crosses no contour, so its distance may be short
# even where it joins a cell to the background. That is the leak.

# %%
is_cell = graph.pool(1.0 * (vg.sample_cells(6).truth > 0)) > 0.5
border, cut = is_cell[u] != is_cell[v], graph.edge_values("distance") >= limits
in_time = graph.frame[u] != graph.frame[v]
share = {"spatial": cut[border & ~in_time].mean(), "temporal": cut[border & in_time].mean()}
print({kind: f"{value:.0%}" for kind, value in share.items()})
assert share["spatial"] > 0.9 and share["temporal"] < share["spatial"]

# %% [markdown]
# ## 4. Otsu's threshold
#
# It is far higher. Otsu's rule puts the threshold midway between the two means, as if both humps
# were equally wide. The mixture knows that the first is narrow.


# %%
def otsu(x):
    x = np.sort(x)
    n_low, sum_low = np.arange(1, len(x)), x.cumsum()[:-1]
    n_high = len(x) - n_low
    gap = sum_low / n_low - (x.sum() - sum_low) / n_high
    return x[np.argmax(n_low * n_high * gap**2)]


check(otsu)
print(f"{otsu(sample):.2f}")
assert otsu(sample) > 2.5

# %% [markdown]
# ## The lesson's claims

# %%
assert cut_above(ladder, 1.72).labels.tolist() == [1, 1, 2, 1, 1, 2]
heights, bin_edges = np.histogram(spatial, 20)
at = np.searchsorted(bin_edges, threshold) - 1
assert heights[at] < min(heights[:at].max(), heights[at:].max()) / 2  # A valley.
first = graph.nodes_in(0)
for result, leaks in ((by_frame, False), (leaky, True)):
    labels = result.labels[first]
    in_background = labels == np.bincount(labels[~is_cell[first]]).argmax()
    assert (in_background[is_cell[first]].mean() > 0.5) == leaks
