"""A graph as the arrays that learning libraries take."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from vidgraph.algorithms.grouping import best_rows, count_pairs
from vidgraph.graph.core import VideoGraph
from vidgraph.support.errors import InputError
from vidgraph.video.masks import as_labels

# Node attributes that say where a node is, or which it is, and not what it is like.
_PLACES = ("frame", "y", "x")
_NUMBERS = ("source_frame", "time", "original_id", "supervoxel", "parent_node", "segment")


def node_matrix(graph: VideoGraph, names: Sequence[str]) -> np.ndarray:
    """Return node attributes side by side, as (n_nodes, n_columns) finite floats."""
    blocks = [_columns(name, graph.node_values(name)) for name in names]
    return np.hstack([np.empty((graph.n_nodes, 0)), *blocks])


def _columns(name: str, values: np.ndarray) -> np.ndarray:
    if not np.isfinite(values).all():
        raise InputError(f"{name!r} holds NaN or infinite values; fill them in, or leave it out")
    return values.reshape(len(values), int(np.prod(values.shape[1:])))


def network_arrays(
    graph: VideoGraph,
    node_features: Sequence[str] | None = None,
    edge_features: Sequence[str] | None = None,
    *,
    truth: ArrayLike | None = None,
    void: int | None = None,
) -> dict[str, np.ndarray]:
    """Return a graph as the arguments of PyTorch Geometric's ``Data``, in NumPy arrays.

    Parameters
    ----------
    graph : VideoGraph
    node_features, edge_features : sequence of str, optional
        Attributes, in the order of their columns. By default all, in the graph's order, apart
        from places, times and ids. They are not scaled.
    truth : (T, H, W) array_like of int, optional
        Classes from 0. A node takes the one that covers most of it.
    void : int, optional
        A value in `truth` that is no class. A node with nothing else gets -1.

    Returns
    -------
    arrays : dict
        ``x`` (n_nodes, F) and ``pos`` (frame, y, x), as float32. ``edge_index`` (2, 2 n_edges):
        the base edges, then their reverses. ``edge_type``: 0 for spatial, 1 for temporal and 2
        for added. ``edge_attr``, with 0 where an attribute is not defined on that type. With
        `truth`, ``y``.

    Examples
    --------
    >>> chain = VideoGraph.from_edges([(0, 1), (1, 2)], distance=[0.25, 0.5])
    >>> arrays = network_arrays(chain)
    >>> arrays["edge_index"].tolist(), arrays["edge_attr"].ravel().tolist()
    ([[0, 1, 1, 2], [1, 2, 0, 1]], [0.25, 0.5, 0.25, 0.5])
    """
    known = graph.node_attributes
    if node_features is None:
        node_features = [name for name in known if name not in _PLACES + _NUMBERS]
    blocks = [np.empty((graph.n_edges, 0), np.float32)]
    for name in graph.edge_attributes if edge_features is None else _listed(edge_features):
        attribute = graph.base.attribute(name)
        values = _columns(name, attribute.values)
        blocks.append(np.zeros((graph.n_edges, values.shape[1]), np.float32))
        blocks[-1][graph.base.mask(attribute.kind)] = values
    arrays: dict[str, np.ndarray] = {
        "x": node_matrix(graph, _listed(node_features)).astype(np.float32),
        "pos": node_matrix(graph, [name for name in _PLACES if name in known]).astype(np.float32),
        "edge_index": np.vstack([graph.edges, graph.edges[:, ::-1]]).T.astype(np.int64, order="C"),
        "edge_type": np.tile(graph.base.kinds, 2).astype(np.int64),
        "edge_attr": np.tile(np.hstack(blocks), (2, 1)),
    }
    return arrays if truth is None else arrays | {"y": _majority(graph, truth, void)}


def _listed(names: Sequence[str]) -> Sequence[str]:
    return [names] if isinstance(names, str) else names


def _majority(graph: VideoGraph, truth: ArrayLike, void: int | None) -> np.ndarray:
    volume = as_labels(truth, "truth")
    if volume.shape != graph.shape:
        raise InputError(f"truth must have the video's shape {graph.shape}, got {volume.shape}")
    nodes, classes = np.arange(graph.n_nodes), np.full(graph.n_nodes, -1, np.int64)
    for t, frame in enumerate(volume):
        values, index = np.unique(frame, return_inverse=True)
        owner = np.where(frame == void, -1, graph.paint(nodes, t, fill=-1))
        node, value, count = count_pairs(owner, index)
        best = best_rows(node, count)
        classes[node[best]] = values[value[best]]
    return classes
