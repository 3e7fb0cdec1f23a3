# %% [markdown]
# # 7. Spectral cuts
#
# Merging decides from the bottom up, one border at a time. **Can we look at the whole graph at
# once, and find where it falls apart?**

# %%
import matplotlib.pyplot as plt
import networkx as nx
import numpy as np
from scipy.cluster.vq import kmeans, vq
from skimage import data

import vidgraph as vg

video = vg.hard_clip()  # Or your own: vg.read_video("mine.mp4")[:12]

# %% [markdown]
# ## The mathematics
#
# Let $W$ be the symmetric matrix of affinities $w_{ij}$, which are high for like neighbours and 0
# where there is no edge. A node's *degree* $d_i$ is its row's sum, and $D$ is the diagonal matrix
# of degrees. Split the nodes into sets $A$ and $B$. The *cut* is the total affinity between them,
# and a set's *volume* is its total degree. The smallest cut tends to snip off one node, so Shi and
# Malik (2000) minimise the *normalised cut*:
#
# $$\mathrm{Ncut} = \frac{\mathrm{cut}}{\mathrm{vol}(A)} + \frac{\mathrm{cut}}{\mathrm{vol}(B)}.$$
#
# The *Laplacian* $L = D - W$ measures how much a vector $y$, with a number for each node, changes
# along the edges:
#
# $$y^T L y = \sum_{i < j} w_{ij} (y_i - y_j)^2.$$
#
# Put $y_i = 1 / \mathrm{vol}(A)$ on $A$, and $y_i = -1 / \mathrm{vol}(B)$ on $B$. Then
# $\sum_i d_i y_i = 0$. Along a cut edge $y$ jumps by $s = 1/\mathrm{vol}(A) + 1/\mathrm{vol}(B)$,
# so $y^T L y = \mathrm{cut} \cdot s^2$, while $y^T D y = s$. Their ratio is exactly Ncut. Finding
# the best split is NP-hard, so *relax*: allow any real $y$ with that zero sum. The ratio is then
# least at an eigenvector, where it equals the eigenvalue $\lambda$:
#
# $$L y = \lambda D y.$$
#
# The smallest eigenvalue is 0, with a constant $y$, which the zero sum rules out. So we take the
# second, and split by its signs. Its eigenvalue $\lambda_2$ is a lower bound on every Ncut.
#
# How much can relaxing lose? A split's *conductance* is its cut over the smaller of its two
# volumes, which lies between Ncut / 2 and Ncut. For the least conductance $h$ of any split,
# *Cheeger's inequality* says
#
# $$\frac{\lambda_2}{2} \le h \le \sqrt{2 \lambda_2}.$$
#
# We have just shown the left half. The proof of the right half builds a split: sort the nodes by
# $y$, and take the best of the $n - 1$ places at which to part that list. So a graph has a
# bottleneck just when $\lambda_2$ is small, and the eigenvector finds one.
#
# ## Six nodes by hand

# %%
edges = [(0, 1), (0, 2), (1, 2), (2, 3), (3, 4), (3, 5), (4, 5)]
triangles = vg.VideoGraph.from_edges(edges, affinity=np.ones(7))
vg.plot.graph(triangles, edges="affinity", ax=plt.subplots(figsize=(4, 2.3))[1])
plt.show()

# %% [markdown]
# Each triangle has the volume 2 + 2 + 3 = 7, so cutting the bridge gives an Ncut of 2/7, or 0.286.
# By symmetry, try $y = (1, 1, b, -b, -1, -1)$. Row 0 of $L y = \lambda D y$ says
# $2 - 1 - b = 2 \lambda$, and row 2 says $3b - 1 - 1 + b = 3 \lambda b$. So
# $6 \lambda^2 - 11 \lambda + 2 = 0$. The smaller root is $\lambda_2 = 0.205$, with $b = 0.591$. The
# signs part the triangles.
#
# ## In code
#
# With $u = D^{1/2} y$ the problem is an ordinary symmetric one, for the *normalised Laplacian*
# $D^{-1/2} L D^{-1/2}$.


# %%
def spectrum(graph):
    """Return the eigenvalues in rising order, and their vectors y as columns."""
    w = graph.to_scipy("affinity").toarray()
    degree = w.sum(axis=1)
    laplacian = np.diag(degree) - w
    scale = degree**-0.5
    values, u = np.linalg.eigh(scale[:, None] * laplacian * scale)
    return values, scale[:, None] * u


values, y = spectrum(triangles)
print(values[1].round(3), (y[:, 1] / y[0, 1]).round(3))

theirs = vg.spectral_embedding(6, edges, np.ones(7), loops=0)  # No node has an edge to itself.
assert np.allclose(values[1:], theirs.eigenvalues)  # The library leaves out the eigenvalue 0.

# %% [markdown]
# A graph in $k$ separate pieces has the eigenvalue 0 exactly $k$ times. So $k$ loosely tied groups
# give $k$ small eigenvalues and then a gap, as the three below do. To find the groups, take the
# first $k$ eigenvectors as coordinates of the nodes. *k-means* then groups those points: it gives
# each to the nearest of $k$ centres, moves each centre to the mean of its points, and repeats.

# %%
ring_edges = list(nx.ring_of_cliques(3, 5).edges)
ring = vg.VideoGraph.from_edges(ring_edges, affinity=np.ones(len(ring_edges)))


def cluster(graph, y, k):
    """Group the nodes by their first k coordinates, each row scaled to length 1."""
    points = y[:, :k] / np.linalg.norm(y[:, :k], axis=1, keepdims=True)
    centres = kmeans(points, k, rng=0)[0]
    return vg.Segmentation(graph, vq(points, centres)[0])


ring_values, ring_y = spectrum(ring)
figure, axes = plt.subplots(1, 2, figsize=(9, 3.2), layout="constrained")
vg.plot.graph(ring, edges=None, nodes=cluster(ring, ring_y, 3), ax=axes[0])
vg.plot.eigengap(ring_values, ax=axes[1])
plt.show()

# %% [markdown]
# ## On video
#
# The same two functions now run on the graph of a clip, and on that of a photograph. Red is high
# and blue is low. An eigenvector changes slowly within a region and jumps at its outline, since a
# jump costs little where the affinity is low.


# %%
def show_spectrum(graph, k):
    values, y = spectrum(graph)
    result = cluster(graph, y, k)
    axes = plt.subplots(1, 4, figsize=(11, 2.4), layout="constrained")[1]
    for i, ax in enumerate(axes[:3], 1):
        ax.imshow(graph.paint(y[:, i], 0), cmap="coolwarm")
        ax.set(title=f"eigenvector {i + 1}, λ = {values[i]:.4f}", xticks=[], yticks=[])
    vg.plot.segments(result, ax=axes[3]).set_title(f"k-means, {result.n_segments} segments")
    plt.show()
    return result


graph = vg.build_graph(video[:4], n_superpixels=150)
result = show_spectrum(graph, k=6)
photograph = vg.build_graph(vg.read_video(data.astronaut()[None], scale=0.5), n_superpixels=500)
portrait = show_spectrum(photograph, k=10)

# %% [markdown]
# Our dense solver takes about $n^3$ steps, so we kept to 600 nodes. `vg.spectral_embedding` solves
# the same problem for large sparse graphs. The method `"spectral"` poses another one: it has
# further affinities, and first merges the nodes into 300 groups.
#
# ## Where it fails
#
# The clip has six things: wall, lawn, post, walker, ball and tortoise. But here the wall is in two
# halves, and the tortoise is lost in the lawn. Ncut finds groups that are weakly tied to the rest,
# and those need not be objects.
#
# ## Exercises
#
# 1. Work out the Ncut that snips node 0 off the triangles. Then write `ncut(graph, inside)`, for a
#    boolean array `inside`, and try every split. Is the bridge the best, and does $\lambda_2$ bound
#    them all?
# 2. Predict the two smallest eigenvalues when the bridge's affinity is 0. What happens to
#    $\lambda_2$ as that affinity grows through 0.01 and 0.1 to 1?
# 3. Hang a seventh node on node 5, by an edge of affinity 0.5. Which edge is now the smallest cut?
#    Predict whether the second eigenvector cuts that edge or the bridge.
# 4. **Write** `sweep(w, y)`, the rounding in Cheeger's inequality, for a dense matrix of affinities
#    and a vector. It returns the least conductance among the $n - 1$ splits of the nodes sorted by
#    `y`. How near does it come to each bound on the clip's graph?


# %%
def check(sweep):
    w = triangles.to_scipy("affinity").toarray()
    assert np.isclose(sweep(w, spectrum(triangles)[1][:, 1]), 1 / 7), "the bridge gives 1/7"
    assert np.isclose(sweep(w, np.array([0, 3, 1, 4, 2, 5])), 3 / 5), "sort by the given vector"
    w, (values, y) = ring.to_scipy("affinity").toarray(), spectrum(ring)
    assert values[1] / 2 <= sweep(w, y[:, 1]) <= np.sqrt(2 * values[1]), "Cheeger's bounds fail"
    print("Correct.")


# Write your function here, and pass it to check.
