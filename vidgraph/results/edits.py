"""Merging and splitting segments by hand. Every other segment keeps its id and its pixels."""

from bisect import bisect_left
from collections.abc import Sequence

import numpy as np
from scipy.sparse import csgraph

from vidgraph.algorithms.agglomeration import mean_distance, merge_stages, merge_tree
from vidgraph.algorithms.grouping import sum_rows
from vidgraph.algorithms.merge_tree import MergeTree
from vidgraph.algorithms.regions import Regions, table
from vidgraph.features.hierarchy import learned_stages
from vidgraph.features.region_sums import has_region_features, regions_of
from vidgraph.features.standard import contact, sizes
from vidgraph.graph.core import VideoGraph
from vidgraph.graph.runs import cross, relabel
from vidgraph.results.labelling import LARGEST_ID, Labelling
from vidgraph.support.checks import check_count
from vidgraph.support.errors import InputError

TREE = "edited_from"  # The entry of ``details`` in which an edited result keeps its hierarchy.
_SIZE_POWER, _PACE = 0.4, 0.3  # For `merge_stages`, where a segment has no hierarchy.

# The new labels, and the new runs of a result whose outlines are finer than its nodes.
Edit = tuple[np.ndarray, list[np.ndarray] | None]


def tree_of(result: Labelling) -> MergeTree | None:
    """Return the hierarchy that a result was cut from, before any edits."""
    tree = result.tree or result.details.get(TREE)
    return tree if isinstance(tree, MergeTree) and tree.n_leaves == len(result.labels) else None


def merged(result: Labelling, ids: Sequence[int]) -> Edit:
    """See `Segmentation.merge`."""
    for each in ids:
        _check_id(result, each)
    if len(set(ids)) < 2:
        raise InputError(f"merge takes two or more different segments, got {tuple(ids)}")

    def renamed(values: np.ndarray) -> np.ndarray:
        return np.where(np.isin(values, ids), ids[0], values)

    runs = result.refined_runs and [_runs(renamed(f[:, 0]), f[:, 1]) for f in result.refined_runs]
    return renamed(result.labels), runs


def split(result: Labelling, segment: int) -> Edit:
    """See `Segmentation.split`."""
    _check_id(result, segment)
    members = np.flatnonzero(result.labels == segment)
    if len(members) < 2:
        raise InputError(
            f"segment {segment} is too small to split: it has {len(members)} of the nodes"
        )
    new_id = max(int(result.ids[-1]), int(result.labels.max())) + 1
    check_count("the new id", new_id, 1, LARGEST_ID)

    if (tree := tree_of(result)) is None:
        parts = _tree_within(result.graph, members).cut(2)
    else:  # The coarsest level at which the segment is not whole.
        counts = range(tree.n_leaves + 1)
        count = bisect_left(counts, True, 1, key=lambda k: np.ptp(tree.cut(k)[members]) > 0)
        parts = tree.cut(count)[members]
    # There are more than two parts if the segment has separate pieces; the largest then stays.
    volumes = sum_rows(parts, result.leaves.volumes[members], int(parts.max()) + 1)
    leaving = members[parts != parts[volumes[parts].argmax()]]
    labels = result.labels.copy()
    labels[leaving] = new_id
    if result.refined_runs is None:
        return labels, None

    # Finer outlines reach into other nodes. Such pixels go with the nearest node of the segment.
    nearest = csgraph.dijkstra(
        result.graph.to_scipy(None), indices=members, min_only=True, return_predecessors=True
    )[2]
    leaves_too = np.append(np.isin(nearest, leaving), False)  # Node -1 takes the last entry.
    beneath = result.leaves.runs(range(result.shape[0]))
    return labels, [
        _runs(np.where((ids == segment) & leaves_too[node], new_id, ids), lengths)
        for node, ids, lengths in map(cross, beneath, result.refined_runs)
    ]


def _check_id(result: Labelling, segment: int) -> None:
    check_count("a segment's id", segment)
    if segment not in result.ids:
        raise InputError(f"there is no segment {segment}; result.ids lists them")


def _runs(values: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """Return (value, length) rows, with equal neighbours joined."""
    return relabel(np.column_stack([np.arange(len(values)), lengths]), values)


def _tree_within(graph: VideoGraph, members: np.ndarray) -> MergeTree:
    """Agglomerate some nodes alone: by the learned score, or else by the graph's distance."""
    new_id = np.full(graph.n_nodes, -1, np.int32)
    new_id[members] = np.arange(len(members))
    if has_region_features(graph):
        stages = learned_stages(regions_of(graph).merged(new_id))
    else:
        weight, distance = contact(graph), np.ones(graph.n_edges)
        if "distance" in graph.edge_attributes:
            distance = graph.edge_values("distance")
        elif "affinity" in graph.edge_attributes:
            distance = graph.edge_values("affinity").max(initial=0) - graph.edge_values("affinity")
        borders = table(weight=weight, distance=weight * distance)
        regions = Regions(graph.edges, table(size=sizes(graph)), borders).merged(new_id)
        stages = merge_stages(regions, mean_distance, size_power=_SIZE_POWER, pace=_PACE)
    return merge_tree(len(members), stages)
