"""The user's seeds, in any of their forms, as one id for each node."""

import os
from collections.abc import Mapping
from typing import Any

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph

from vidgraph.algorithms.grouping import best_rows
from vidgraph.graph.core import VideoGraph
from vidgraph.results.labelling import LARGEST_ID
from vidgraph.support.checks import check_count
from vidgraph.support.errors import InputError
from vidgraph.video.masks import as_labels, read_mask
from vidgraph.video.soft_edges import check_hard_edges


def node_seeds(graph: VideoGraph, seeds: Any) -> np.ndarray:
    """Return (n_nodes,) ids, 0 where unknown, from any `seeds` that `spread_labels` takes.

    Examples
    --------
    >>> node_seeds(VideoGraph.from_edges([(0, 1), (1, 2)]), {2: 7}).tolist()
    [0, 0, 7]
    """
    if not isinstance(seeds, Mapping):
        ids = _checked_ids(seeds, "seeds")
        if ids.ndim == 3 and ids.shape == graph.shape:
            ids = _under_strokes(graph, {t: frame for t, frame in enumerate(ids) if frame.any()})
        elif ids.shape != (graph.n_nodes,):
            raise InputError(
                f"seeds are {{frame: strokes}}, {{node: id}}, a (T, H, W) volume or an id for each "
                f"of {graph.n_nodes} nodes, got an array of shape {ids.shape}"
            )
    elif all(is_path(each) or np.ndim(each) for each in seeds.values()):
        ids = _under_strokes(graph, seeds)
    else:
        ids = np.zeros(graph.n_nodes, np.int32)
        for node, class_id in seeds.items():
            check_count("a seed's node", node, 0, graph.n_nodes - 1)
            check_count(f"the id of node {node}", class_id, 0, LARGEST_ID)
            ids[node] = class_id
    if not ids.any():
        raise InputError("no node has a seed: 0 means unknown, and class ids start at 1")
    return ids


def is_path(source: Any) -> bool:
    """Tell a file of strokes from an array of them."""
    return isinstance(source, str | os.PathLike)


def _checked_ids(values: Any, name: str) -> np.ndarray:
    ids = as_labels(values, name)
    for extreme in (ids.min(initial=0), ids.max(initial=0)):
        check_count(f"an id in {name} (0 means unknown)", int(extreme), 0, LARGEST_ID)
    return ids


def _under_strokes(graph: VideoGraph, strokes: Mapping[int, Any]) -> np.ndarray:
    """Give each node the id that most of its stroke pixels have, and every id some node."""
    numbers, marks = np.arange(graph.n_nodes), [np.empty((2, 0), np.int64)]
    for frame, source in strokes.items():
        check_count("the frame of a stroke", frame, 0, graph.shape[0] - 1)
        name = str(source) if is_path(source) else f"the strokes of frame {frame}"
        image = _checked_ids(read_mask(source) if is_path(source) else source, name)
        if image.shape != graph.shape[1:]:
            raise InputError(f"{name}: shape {image.shape} is not a frame's, {graph.shape[1:]}")
        check_hard_edges(image, name)
        nodes = graph.paint(numbers, frame, fill=-1)
        drawn = (image > 0) & (nodes >= 0)  # A subgraph leaves pixels out.
        marks.append(np.stack([nodes[drawn], image[drawn].astype(np.int64)]))
    node, class_id = np.hstack(marks)
    classes, label = np.unique(class_id, return_inverse=True)
    ids = np.zeros(graph.n_nodes, np.int32)
    if not len(classes):
        return ids
    votes = sparse.coo_array((np.ones(len(node)), (label, node)))
    votes.sum_duplicates()
    winners = best_rows(votes.col, votes.data)
    ids[votes.col[winners]] = classes[votes.row[winners]]
    if len(outvoted := np.setdiff1d(classes, ids)):
        # Match each class with a node of its own, overruling as few stroke pixels as possible.
        votes.data = 1 + votes.max(axis=0).toarray().ravel()[votes.col] - votes.data
        if (csgraph.maximum_bipartite_matching(votes.tocsr(), "column") < 0).any():
            raise InputError(
                f"the strokes of id {outvoted[0]} lie only on nodes that other ids need; "
                "draw longer strokes, or use a graph with smaller nodes"
            )
        label, node = csgraph.min_weight_full_bipartite_matching(votes.tocsr())
        ids[node] = classes[label]
    return ids
