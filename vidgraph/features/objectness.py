"""How nodes move: along the flow, and by themselves, apart from the camera."""

import numpy as np
from scipy import sparse

from vidgraph.algorithms.grouping import sum_rows
from vidgraph.features.semantics import objectness
from vidgraph.features.standard import centroids
from vidgraph.graph.core import VideoGraph
from vidgraph.support.parallel import row_blocks, spread
from vidgraph.video.pixels import resize

_GRID = (15, 24)  # Rows and columns at which the flow is sampled to fit the camera.
_AFFINE, _QUADRATIC = 3, 6  # Terms of each motion model.
_FLOW_NOISE = 0.05  # working pixels


def carriers(graph: VideoGraph) -> tuple[sparse.csr_array, sparse.csr_array]:
    """Return two matrices that move node values one frame along the flow: forward, and back.

    Entry (i, j) is the share of node i that comes from node j, so a row sums to at most 1.
    """

    def build() -> tuple[sparse.csr_array, sparse.csr_array]:
        earlier, later = np.sort(graph.edges_of("temporal"), axis=1).T
        overlap, n = graph.edge_values("overlap", "temporal"), graph.n_nodes

        def carrier(to: np.ndarray, source: np.ndarray) -> sparse.csr_array:
            whole = np.maximum(graph.node_values("area"), sum_rows(to, overlap, n))
            return sparse.csr_array((overlap / whole[to], (to, source)), shape=(n, n))

        return carrier(later, earlier), carrier(earlier, later)

    return graph.cached("carriers", build)


def own_motion(graph: VideoGraph) -> np.ndarray:
    """Return each node's motion relative to the camera's.

    The camera's flow is a quadratic in x and y, as that of a plane is (Adiv 1985). It is fitted
    to each frame by reweighted least squares, in which what looks like an object counts little.

    Parameters
    ----------
    graph : VideoGraph
        A built graph.

    Returns
    -------
    motion : (n_nodes, 2) ndarray of float
        (dx, dy), in the video's pixels a frame. Parallax counts as motion.

    Examples
    --------
    >>> import vidgraph as vg
    >>> graph = vg.build_graph(vg.sample_clip(2))
    >>> cup, sky = graph.node_at(0, 109, 67), graph.node_at(0, 10, 10)
    >>> own_motion(graph)[[cup, sky], 0].round().astype(int).tolist()
    [3, 0]
    """
    if "own_motion" in graph.node_attributes:
        return graph.node_values("own_motion")

    def subtract_camera() -> np.ndarray:
        terms = _terms(*((centroids(graph) + 0.5) / graph.pixels.size[::-1]).T)
        camera = np.einsum("nk,nkd->nd", terms, camera_models(graph)[graph.frame])
        return graph.node_values("flow") - camera * graph.pixels.zoom[::-1]

    return graph.cached("own motion", subtract_camera)


def camera_models(graph: VideoGraph) -> np.ndarray:
    """Return (T, 6, 2) coefficients of `_terms` that give (dx, dy), in working pixels."""
    pixels, chance = graph.pixels, np.append(objectness(graph), 0)
    y, x = ((np.indices(_GRID).T + 0.5) / _GRID).reshape(-1, 2).T
    rows, columns = (np.column_stack([y, x]) * pixels.working_size).astype(int).T

    def fit(block: slice) -> np.ndarray:
        flow = np.array([pixels.motion(t)[rows, columns] for t in range(len(pixels))[block]])
        return _robust_fit(_terms(x, y), flow, 1.05 - chance[pixels.node_map[block, rows, columns]])

    blocks = row_blocks(len(pixels), 16)
    return graph.cached("camera", lambda: np.concatenate(spread(fit, blocks)))


def camera_flow(graph: VideoGraph, t: int) -> np.ndarray:
    """Return the (h, w, 2) float32 flow that the camera alone gives working frame `t`."""
    y, x = ((np.indices(_GRID) + 0.5) / np.reshape(_GRID, (2, 1, 1))).reshape(2, -1)
    coarse = (_terms(x, y) @ camera_models(graph)[t]).reshape(*_GRID, 2)
    return resize(coarse.astype(np.float32), graph.pixels.working_size)


def _terms(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Return (n, 6) monomials of positions that run from 0 to 1 across the frame."""
    x, y = 2 * x - 1, 2 * y - 1
    return np.column_stack([np.ones_like(x), x, y, x * x, x * y, y * y])


def _robust_fit(terms: np.ndarray, flow: np.ndarray, prior: np.ndarray) -> np.ndarray:
    """Fit (n, 6) `terms` to each frame of (T, n, 2) `flow`, under the Geman-McClure loss.

    A quadratic could bend to fit a large object, so simpler models first find the outliers.
    """
    residual = flow - np.median(flow, axis=1, keepdims=True)
    for n_terms in (1, _AFFINE, _AFFINE, _QUADRATIC, _QUADRATIC):
        squares = residual[..., 0] ** 2 + residual[..., 1] ** 2
        scale = 3 * np.median(squares, axis=1, keepdims=True) + _FLOW_NOISE**2
        used = terms[:, :n_terms]
        weighted = used.T * (prior / (1 + squares / scale) ** 2)[:, None]
        model = np.linalg.solve(weighted @ used + 1e-6 * np.eye(n_terms), weighted @ flow)
        residual = flow - used @ model
    return model
