"""Step 2 of long video: merge the leaves of all windows into one tree, in bounded memory.

If the windows' tables fit in memory together, they are joined and merged as one. Otherwise each
half of the video is first merged down to half of what fits, by the same rule, and then joined.
"""

from dataclasses import dataclass

import numpy as np

from vidgraph.algorithms.grouping import find, singletons
from vidgraph.algorithms.merge_tree import MergeTree
from vidgraph.algorithms.regions import Regions
from vidgraph.methods.agglomerative import Agglomerative
from vidgraph.streaming.checkpoints import Checkpoints
from vidgraph.support.jit import kernel

MOST_REGIONS = 64_000  # in memory at once, at about a kilobyte each: some 2,500 frames


@dataclass(frozen=True, eq=False)
class _Stretch:
    """Consecutive windows, merged some way.

    Attributes
    ----------
    leaves : range
    region : (n_leaves,) ndarray of int
        The row of `regions` that holds each leaf.
    regions : Regions
    heights : (n_regions,) ndarray of float
        The height of the last merge in each region.
    seam_pairs, seam_edges : ndarray
        Edges from a leaf before the stretch to one in it. They wait for both ends.
    """

    leaves: range
    region: np.ndarray
    regions: Regions
    heights: np.ndarray
    seam_pairs: np.ndarray
    seam_edges: np.ndarray


def whole_tree(checkpoints: Checkpoints, n_windows: int, method: Agglomerative) -> MergeTree:
    """Return the hierarchy over the leaves of every window."""
    leaves = [checkpoints.leaves(i) for i in range(n_windows)]
    merges, heights = [], []

    def merged(windows: range, count: int) -> _Stretch:
        n_leaves = leaves[windows[-1]].stop - leaves[windows[0]].start
        if n_leaves <= MOST_REGIONS or len(windows) == 1:
            whole = _joined([_window(checkpoints, i) for i in windows])
        else:
            halves = windows[: len(windows) // 2], windows[len(windows) // 2 :]
            whole = _joined([merged(half, MOST_REGIONS // 2) for half in halves])
        tree = method.hierarchy(whole.regions, count)
        raised, group = _raise_heights(tree.merges, tree.heights, whole.heights), tree.cut(count)
        a_leaf = np.empty(len(whole.regions), np.int32)
        a_leaf[whole.region] = np.arange(whole.leaves.start, whole.leaves.stop)
        merges.append(a_leaf[tree.merges])
        heights.append(raised)
        top = np.zeros(group.max() + 1)
        np.maximum.at(top, group, whole.heights)
        np.maximum.at(top, group[tree.merges[:, 0]], raised)
        regions, region = whole.regions.merged(group), group[whole.region]
        return _Stretch(whole.leaves, region, regions, top, whole.seam_pairs, whole.seam_edges)

    merged(range(n_windows), 1)
    # No merge lies below one that it builds on, so sorting interleaves the stretches safely.
    order = np.concatenate(heights).argsort(kind="stable")
    return MergeTree(leaves[-1].stop, np.vstack(merges)[order], np.concatenate(heights)[order])


def _window(checkpoints: Checkpoints, i: int) -> _Stretch:
    leaves, stored = checkpoints.leaves(i), checkpoints.regions(i, "merging")
    seam = stored.pairs[:, 0] < leaves.start
    inside = Regions(stored.pairs[~seam] - leaves.start, stored.nodes, stored.edges[~seam])
    alone = np.arange(len(leaves), dtype=np.int32)
    return _Stretch(
        leaves, alone, inside, np.zeros(len(leaves)), stored.pairs[seam], stored.edges[seam]
    )


def _joined(parts: list[_Stretch]) -> _Stretch:
    """Put stretches end to end, and turn the seams between them into ordinary edges."""
    first = parts[0]
    offsets = np.cumsum([0, *(len(part.regions) for part in parts)]).tolist()
    region = np.concatenate([part.region + at for part, at in zip(parts, offsets, strict=False)])
    seams = [region[part.seam_pairs - first.leaves.start] for part in parts[1:]]
    inside = [part.regions.pairs + at for part, at in zip(parts, offsets, strict=False)]
    edges = [*(part.regions.edges for part in parts), *(part.seam_edges for part in parts[1:])]
    nodes = np.concatenate([part.regions.nodes for part in parts])
    leaves = range(first.leaves.start, parts[-1].leaves.stop)
    heights = np.concatenate([part.heights for part in parts])
    regions = Regions(np.vstack(inside + seams), nodes, np.concatenate(edges))
    del edges, parts[:]  # The tables are large, and about to be copied once more.
    regions = regions.merged(np.arange(len(nodes)))  # Several seam edges may join one pair.
    return _Stretch(leaves, region, regions, heights, first.seam_pairs, first.seam_edges)


@kernel
def _raise_heights(merges: np.ndarray, heights: np.ndarray, floors: np.ndarray) -> np.ndarray:
    """Lift each merge to the last merge within either of its sides; those start at `floors`."""
    parent, top, raised = singletons(len(floors)), floors.copy(), heights.copy()
    for m in range(len(merges)):
        a, b = find(parent, merges[m, 0]), find(parent, merges[m, 1])
        parent[b] = a
        raised[m] = top[a] = max(heights[m], top[a], top[b])
    return raised


def default_count(checkpoints: Checkpoints, n_windows: int, tree: MergeTree) -> int:
    """Return the count at which a frame shows as many segments as in its window taken alone.

    This serves the methods that name no levels of their own.
    """
    wanted, spans = 0, []
    for i in range(n_windows):
        n_sightings, nodes = checkpoints.read(i, "n_sightings", "summary_nodes")
        wanted += int(n_sightings)
        spans.append(np.column_stack([nodes["first_frame"], nodes["last_frame"]]).astype(np.int32))
    return tree.n_leaves - _merges_leaving(tree.merges, np.vstack(spans), wanted)


@kernel
def _merges_leaving(merges: np.ndarray, spans: np.ndarray, wanted: int) -> int:
    """Count the merges that leave at least `wanted` (segment, frame) pairs.

    A connected segment shows in every frame of its span, first to last. So a merge removes one
    pair for each frame that the two spans share.
    """
    parent, span, sightings = singletons(len(spans)), spans.copy(), 0
    for i in range(len(spans)):
        sightings += spans[i, 1] - spans[i, 0] + 1
    for m in range(len(merges)):
        a, b = find(parent, merges[m, 0]), find(parent, merges[m, 1])
        sightings -= min(span[a, 1], span[b, 1]) - max(span[a, 0], span[b, 0]) + 1
        if sightings < wanted:
            return m
        parent[b] = a
        span[a, 0], span[a, 1] = min(span[a, 0], span[b, 0]), max(span[a, 1], span[b, 1])
    return len(merges)
