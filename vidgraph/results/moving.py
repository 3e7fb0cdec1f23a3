"""A result's labels, moved onto another graph of the same nodes or the same video."""

import json
from collections.abc import Iterator

import numpy as np

from vidgraph.algorithms.grouping import best_rows, group_pairs, sum_rows
from vidgraph.features.standard import sizes
from vidgraph.graph.core import VideoGraph
from vidgraph.graph.footage import Footage
from vidgraph.graph.pixels import Pixels
from vidgraph.graph.runs import cross
from vidgraph.results.labelling import Labelling
from vidgraph.results.leaves import GraphLeaves
from vidgraph.support.errors import InputError


def labels_on(result: Labelling, graph: VideoGraph) -> np.ndarray:
    """Return, for each node of `graph`, the id that covers most of it; 0 where none reaches."""
    if isinstance(result.leaves, GraphLeaves):
        theirs = list(_ancestors(graph))
        for ancestor, own_node in _ancestors(result.graph):
            for other, node in theirs:
                if _same_nodes(ancestor, other):
                    ids = np.append(result.labels, 0)[own_node]
                    return _majority(node, ids, sizes(ancestor), graph.n_nodes)
    if graph.drawing is None or not result.leaves.has_footage:
        raise InputError("the result's graph and this one share neither a parent nor a video")
    own_frames, frames = _shared_frames(result.leaves.footage, graph.footage)
    stretches = map(cross, graph.drawing.runs(frames), result.runs(own_frames))
    node, ids, lengths = map(np.concatenate, zip(*stretches, strict=True))
    return _majority(node, ids, lengths, graph.n_nodes)


def _ancestors(graph: VideoGraph) -> Iterator[tuple[VideoGraph, np.ndarray]]:
    """Yield `graph` and its ancestors, each with the node of `graph` that its nodes lie in."""
    node = np.arange(graph.n_nodes)
    for ancestor in graph.lineage():
        yield ancestor, node
        if ancestor.from_parent is not None:
            node = np.append(node, -1)[ancestor.from_parent]


def _same_nodes(a: VideoGraph, b: VideoGraph) -> bool:
    """Say whether two graphs are one, or a hand-made graph and its saved or pickled copy."""
    hand_made = all(graph.parent is None and graph.drawing is None for graph in (a, b))
    return a is b or (
        hand_made and np.array_equal(a.frame, b.frame) and np.array_equal(a.edges, b.edges)
    )


def _shared_frames(ours: Footage, theirs: Footage) -> tuple[list[int], list[int]]:
    """Return where each has the frames that both have; they must be of one video."""
    if ours.size != theirs.size:
        raise InputError(f"the result's frames are {ours.size}, and the graph's {theirs.size}")
    _, own, other = np.intersect1d(ours.frame_numbers, theirs.frame_numbers, return_indices=True)
    if not len(own):
        raise InputError("the result and the graph have no frame in common")
    prints = {json.loads(each.origin).get("fingerprint") for each in (ours, theirs)}
    same = len(prints - {None}) <= 1
    both_pictures = isinstance(ours, Pixels) and isinstance(theirs, Pixels)
    if both_pictures and ours.working_size == theirs.working_size:  # type: ignore[attr-defined]
        frames = ours.frames, theirs.frames  # type: ignore[attr-defined]
        pairs = zip(own, other, strict=True)
        same = all(np.array_equal(frames[0][s], frames[1][t], equal_nan=True) for s, t in pairs)
    if not same:
        raise InputError("the result and the graph are of different videos")
    return own.tolist(), other.tolist()


def _majority(node: np.ndarray, ids: np.ndarray, amount: np.ndarray, n_nodes: int) -> np.ndarray:
    """Return the id of which each node has the largest `amount`; node -1 is left out."""
    values, index = np.unique(ids, return_inverse=True)
    cells, cell = group_pairs(node, n_nodes + index, n_nodes + len(values))
    best = cells[best_rows(cells[:, 0], sum_rows(cell, amount, len(cells)))]
    labels = np.zeros(n_nodes, np.int32)
    labels[best[:, 0]] = values[best[:, 1] - n_nodes]
    return labels
