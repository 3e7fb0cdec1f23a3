"""Step 1 of long video: reduce one window's graph to fine regions, the leaves of the hierarchy.

Each frame belongs to one window. A window's graph also covers the frame before its own, where the
window before has leaves already. So the temporal edges across that seam are real ones, measured
like any other, and they join leaves to leaves.
"""

from dataclasses import dataclass, replace
from math import ceil

import numpy as np

from vidgraph.algorithms.grouping import best_rows, count_pairs, renumber
from vidgraph.algorithms.regions import Regions
from vidgraph.features.hierarchy import level_counts
from vidgraph.graph.core import VideoGraph
from vidgraph.graph.runs import relabel
from vidgraph.methods.agglomerative import Agglomerative, is_learned
from vidgraph.results.summaries import node_sums
from vidgraph.segmenters.contract import MOST_BY_DEFAULT
from vidgraph.segmenters.job import Job
from vidgraph.segmenters.terms import linkage_regions, main_distance
from vidgraph.streaming.checkpoints import Window
from vidgraph.support.parallel import spread

NODES_PER_LEAF = 16
_HEADROOM = 2  # Leaves outnumber the segments asked for by at least this factor.


@dataclass(frozen=True, eq=False)
class Place:
    """Where a window lies in its video.

    Attributes
    ----------
    first_frame : int
        The video's number for the graph's frame 0.
    own : range
        The graph's frames that belong to this window.
    share : float
        Their share of the video.
    earlier_leaves : range
        The leaves of the window before.
    earlier_frame : (h, w) ndarray of int32 or None
        Those leaves, counted from their first, in the frame before `own`.
    """

    first_frame: int
    own: range
    share: float
    earlier_leaves: range
    earlier_frame: np.ndarray | None


def merges_regions(job: Job) -> bool:
    """Say whether the method is one whose own merging can go on across windows."""
    return type(job.segmenter).segment is Agglomerative.segment


def wanted_count(job: Job) -> int | None:
    """Return the count that the caller asked for, if any."""
    return job.cut or getattr(job.segmenter, "n_segments", None)


def reduce_window(job: Job, graph: VideoGraph, place: Place) -> Window:
    """Return what is kept of a window."""
    own = (graph.frame >= place.own.start) & (graph.frame < place.own.stop)
    fewest = ceil(_HEADROOM * (wanted_count(job) or 0) * place.share)
    reduce = _merge_finely if merges_regions(job) else _segment_alone
    nodes, leaf, segment = reduce(job, graph, place, own, fewest)

    # Number the earlier leaves first. Background and other frames are left out, as -1.
    n_earlier, number = len(place.earlier_leaves), np.full(graph.n_nodes, -1, np.int32)
    number[own] = np.where(leaf < 0, -1, n_earlier + leaf)
    if place.earlier_frame is not None:
        # The superpixels are those of the window before, unless they depend on other frames.
        shared = graph.pixels.node_map[place.own.start - 1]
        node, earlier, area = count_pairs(shared, place.earlier_frame)
        most = best_rows(node, area)
        number[node[most]] = earlier[most]

    def contract(regions: Regions) -> Regions:
        merged = regions.merged(number)
        new = merged.pairs[:, 1] >= n_earlier  # The later end comes second.
        pairs = merged.pairs[new] + place.earlier_leaves.start
        return Regions(pairs, merged.nodes[n_earlier:], merged.edges[new])

    merging, summary = contract(nodes), contract(node_sums(graph))
    for name in ("first_frame", "last_frame"):
        summary.nodes[name] += place.first_frame
    if not merges_regions(job):
        _join_counterparts(merging, place.earlier_leaves.stop)
    local = np.append(np.where(number < n_earlier, -1, number - n_earlier), -1).astype(np.int32)
    in_video = np.where(local < 0, -1, local + place.earlier_leaves.stop)
    return Window(
        first_leaf=place.earlier_leaves.stop,
        merging=merging,
        summary=summary,
        runs=spread(lambda t: relabel(graph.pixels.node_runs(t), in_video), place.own),
        last_frame=local[graph.pixels.node_map[place.own.stop - 1]],
        n_sightings=_sightings(summary, segment),
    )


Reduction = tuple[Regions, np.ndarray, np.ndarray]


def _merge_finely(
    job: Job, graph: VideoGraph, place: Place, own: np.ndarray, fewest: int
) -> Reduction:
    """Return all nodes' table, each own node's leaf, and each leaf's segment."""
    method = job.segmenter
    assert isinstance(method, Agglomerative)
    nodes = method.regions(graph, place.first_frame)
    regions = nodes.merged(np.where(own, own.cumsum() - 1, -1))
    # However short the window, its leaves are no coarser than one frame's superpixels.
    count = max(len(regions) // min(NODES_PER_LEAF, len(place.own)), fewest)
    tree = method.hierarchy(regions, count)
    if is_learned(regions):  # Things are judged on the whole video, never on one window.
        count = max(count, level_counts(tree)["supervoxels"])
    leaf = tree.cut(count)
    if method.n_segments or is_learned(regions):  # `default_count` will not be asked for.
        return nodes, leaf, np.arange(leaf.max() + 1)
    alone = method.count_for(graph)
    return nodes, leaf, method.hierarchy(regions.merged(leaf), alone).cut(alone)


def _segment_alone(
    job: Job, graph: VideoGraph, place: Place, own: np.ndarray, fewest: int
) -> Reduction:
    """As `_merge_finely`, for any other method: its own segments are the leaves."""
    if count := wanted_count(job):
        # A window sees a part of many segments, but it could see every one of a few.
        count = min(count, max(fewest, MOST_BY_DEFAULT))
    uncounted = replace(job, cut=None, counted=False)
    result = (uncounted.at(count) if count else uncounted).run(graph)
    if count and job.cut and result.can_cut:
        result = result.cut(count)
    shot = np.append(0, np.cumsum(~graph.pixels.linked))[graph.frame]
    piece = (result.labels.astype(np.int64) * (shot.max() + 1) + shot)[own]
    leaf, shown = np.full(len(piece), -1, np.int32), result.labels[own] > 0
    leaf[shown] = renumber(piece[shown])  # The method's background stays outside every leaf.
    nodes = linkage_regions(graph, main_distance(graph))
    return nodes, leaf, np.arange(leaf.max() + 1)


def _join_counterparts(regions: Regions, first_leaf: int) -> None:
    """Put no distance between two leaves that each overlap the other most, across the seam."""
    seam = np.flatnonzero(regions.pairs[:, 0] < first_leaf)
    overlap = regions.edges["weight"][seam]
    forward, backward = (best_rows(ends, overlap) for ends in regions.pairs[seam].T)
    regions.edges["distance"][seam[np.intersect1d(forward, backward)]] = 0


def _sightings(leaves: Regions, segment: np.ndarray) -> int:
    alone = Regions(leaves.pairs[:0], leaves.nodes, leaves.edges[:0]).merged(segment).nodes
    return int((alone["last_frame"] - alone["first_frame"] + 1).sum())
