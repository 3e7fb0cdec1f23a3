# %% [markdown]
# # Solutions 9. Thresholds from the data
#
# The code carries on from the end of the lesson, on its own clip.
#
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
# ## 3. Is a long edge a border?
#
# More often for `distance`. Even there some are not, such as the outline of the shadow and the hem
# of the shirt.

# %%
truth = graph.pool(np.eye(7)[vg.hard_truth()]).argmax(axis=1)
u, v = graph.edges_of("spatial").T
share = {}
for name, fit in fits.items():
    share[name] = (truth[u] != truth[v])[graph.edge_values(name, "spatial") > fit.threshold].mean()
    print(name, f"{share[name]:.0%}")
assert share["color"] < 0.5 < share["distance"] < 1

# %% [markdown]
# ## The lesson's claims

# %%
assert cut_above(ladder, 1.72).labels.tolist() == [1, 1, 2, 1, 1, 2]
fit = fits["distance"]
at = np.searchsorted(fit.bin_edges, fit.threshold) - 1
assert fit.heights[at] < min(fit.heights[:at].max(), fit.heights[at:].max()) / 2  # A valley.
assert result.n_segments > 30
