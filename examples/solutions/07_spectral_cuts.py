# %% [markdown]
# # Solutions 7. Spectral cuts
#
# The code carries on from the end of the lesson, on its own clip.

# %% tags=["run-lesson"]
from pathlib import Path

here = Path(globals().get("__file__", "notebook")).resolve()  # A notebook runs in its own folder.
exec((here.parents[1] / "07_spectral_cuts.py").read_text("utf-8"))

# %% [markdown]
# ## 1. Every split
#
# Node 0 has a cut of 2 and a volume of 2, and the rest have a volume of 12. That gives 2/2 + 2/12 =
# 7/6. The bridge is the best of all, and $\lambda_2$ lies below it.


# %%
def ncut(graph, inside):
    w = graph.to_scipy("affinity").toarray()
    cut = w[inside][:, ~inside].sum()
    return cut / w[inside].sum() + cut / w[~inside].sum()


splits = [np.array(bits, bool) for bits in np.ndindex(*[2] * 6) if 0 < sum(bits) < 6]
best = min(splits, key=lambda inside: ncut(triangles, inside))
print(best, ncut(triangles, best).round(3))
assert np.isclose(ncut(triangles, np.arange(6) == 0), 7 / 6)
assert np.isclose(ncut(triangles, best), 2 / 7) and values[1] < 2 / 7

# %% [markdown]
# ## 2. A weak bridge
#
# With no bridge there are two pieces, so both are 0. Then $\lambda_2$ rises with the bridge, at
# first in proportion: it stays just below the Ncut, which is near a third of the affinity.

# %%
for bridge in (0, 0.01, 0.1, 1):
    weak = vg.VideoGraph.from_edges(edges, affinity=[1, 1, 1, bridge, 1, 1, 1])
    first, second = spectrum(weak)[0][:2]
    print(bridge, f"{abs(first):.4f} {abs(second):.4f}")
    assert abs(first) < 1e-9 and bridge / 5 - 1e-9 < second < bridge / 3 + 1e-9

# %% [markdown]
# ## 3. A hanging node
#
# The new edge is the smallest cut, at 0.5 against 1. But the node's volume is also 0.5, so its Ncut
# is above 1. The eigenvector still cuts the bridge.

# %%
hanging = vg.VideoGraph.from_edges([*edges, (5, 6)], affinity=[1] * 7 + [0.5])
second = spectrum(hanging)[1][:, 1]
print((second / second[0]).round(2))
assert ncut(hanging, np.arange(7) == 6) > 1
assert (second / second[0] > 0).tolist() == [True] * 3 + [False] * 4

# %% [markdown]
# ## 4. The sweep
#
# On the clip it is far nearer to the lower bound. The square root is needed for graphs like a long
# chain, on which $y$ changes slowly everywhere and has no jump.


# %%
def sweep(w, y):
    order = np.argsort(y)
    w = w[np.ix_(order, order)]
    volume = w.sum(axis=1).cumsum()  # Of the first node, the first two, and so on.
    inside = 2 * np.tril(w).sum(axis=1).cumsum()  # The part of that volume which is not cut.
    return ((volume - inside)[:-1] / np.minimum(volume, volume[-1] - volume)[:-1]).min()


check(sweep)
clip_values, clip_y = spectrum(graph)
low, high = clip_values[1] / 2, np.sqrt(2 * clip_values[1])
found = sweep(graph.to_scipy("affinity").toarray().astype(float), clip_y[:, 1])
print(f"{low:.4f} <= {found:.4f} <= {high:.4f}")
assert low <= found < (low + high) / 4

# %% [markdown]
# ## The lesson's claims

# %%
assert np.isclose(6 * values[1] ** 2 - 11 * values[1] + 2, 0)
assert np.diff(spectrum(ring)[0]).argmax() + 1 == 3
labels = result.volume()[0]
assert labels[60, 20] != labels[60, 220]  # The wall.
assert labels[138, 196] == labels[100, 220]  # The tortoise and the lawn.
