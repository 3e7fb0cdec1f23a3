"""Cutting a forest until each of its trees is connected within every layer of another graph.

This is the last step of parametric graph partitioning, where the layers are frames.

References
----------
Yu, Le, Zelinsky and Samaras, "Efficient video segmentation using parametric graph partitioning",
ICCV 2015.
"""

import numpy as np

from vidgraph.algorithms.edges import adjacency, components
from vidgraph.support.jit import kernel, subroutine


def split_until_connected(
    forest: np.ndarray,
    scores: np.ndarray,
    touching: np.ndarray,
    layer: np.ndarray,
    place: np.ndarray,
) -> np.ndarray:
    """Return which edges of `forest` stay.

    In the first layer where a tree falls into several blobs, take the central node of each of
    the two largest, cut the highest-scoring edge on the tree path between them, and repeat.

    Parameters
    ----------
    forest : (n_edges, 2) ndarray of int
    scores : (n_edges,) ndarray
    touching : (m, 2) ndarray of int
        The nodes that touch within a layer.
    layer : (n_nodes,) ndarray of int
    place : (n_nodes, 2) ndarray
        Each node's centre.

    Examples
    --------
    Nodes 0 and 1 do not touch, and are joined only through node 2 in the next layer:

    >>> forest, layer = np.array([[0, 2], [1, 2]]), np.array([0, 0, 1])
    >>> scores = np.array([-1, -0.2])
    >>> split_until_connected(forest, scores, forest[:0], layer, np.zeros((3, 2))).tolist()
    [True, False]
    """
    n = len(layer)
    tree, near = adjacency(n, forest, np.arange(len(forest))), adjacency(n, touching)
    owner = components(n, forest)
    members = np.lexsort((layer, owner))
    bounds = np.append(0, np.bincount(owner).cumsum())
    indices = (
        tree.indptr,
        tree.indices,
        tree.data,
        near.indptr,
        near.indices,
        layer,
        owner,
        members,
        bounds,
    )
    return _split(scores.astype(float), place.astype(float), *(a.astype(np.int32) for a in indices))


@subroutine
def _central(blob: np.ndarray, place: np.ndarray) -> int:
    """Return the node nearest to the mean of a blob's centres."""
    y = x = 0.0
    for node in blob:
        y, x = y + place[node, 0] / len(blob), x + place[node, 1] / len(blob)
    best, centre = np.inf, blob[0]
    for node in blob:
        offset = (place[node, 0] - y) ** 2 + (place[node, 1] - x) ** 2
        if offset < best:
            best, centre = offset, node
    return centre


@subroutine
def _two_blobs(
    members: np.ndarray,
    near: tuple,
    scratch: tuple,
    visit: int,
    owner: np.ndarray,
    layer: np.ndarray,
    place: np.ndarray,
) -> tuple[int, int]:
    """Return the centres of the two largest blobs in the first layer that has two, or -1s."""
    (near_at, near_to), (seen, queue, _) = near, scratch
    a = b = size_a = size_b = 0
    for start in members:
        if size_a and layer[start] != layer[a]:
            if size_b:
                break
            size_a = 0
        if seen[start] == visit:
            continue
        seen[start], queue[0], head, size = visit, start, 0, 1
        while head < size:
            for other in near_to[near_at[queue[head]] : near_at[queue[head] + 1]]:
                if owner[other] == owner[start] and seen[other] != visit:
                    seen[other], queue[size], size = visit, other, size + 1
            head += 1
        if size > size_a:
            a, size_a, b, size_b = _central(queue[:size], place), size, a, size_a
        elif size > size_b:
            b, size_b = _central(queue[:size], place), size
    return (a, b) if size_b else (-1, -1)


@subroutine
def _walk(
    a: int, b: int, tree: tuple, scratch: tuple, visit: int, kept: np.ndarray, scores: np.ndarray
) -> int:
    """Mark the tree from `a` on, and return the worst edge on the way to `b`, if that is in it."""
    (tree_at, tree_to, tree_edge), (seen, queue, worst) = tree, scratch
    seen[a], queue[0], worst[a], head, size = visit, a, -1, 0, 1
    while head < size and seen[b] != visit:
        node = queue[head]
        for k in range(tree_at[node], tree_at[node + 1]):
            other, edge = tree_to[k], tree_edge[k]
            if kept[edge] and seen[other] != visit:
                seen[other], queue[size], size = visit, other, size + 1
                higher = worst[node] < 0 or scores[edge] > scores[worst[node]]
                worst[other] = edge if higher else worst[node]
        head += 1
    return worst[b]


@kernel
def _split(
    scores: np.ndarray,
    place: np.ndarray,
    tree_at: np.ndarray,
    tree_to: np.ndarray,
    tree_edge: np.ndarray,
    near_at: np.ndarray,
    near_to: np.ndarray,
    layer: np.ndarray,
    first_owner: np.ndarray,
    first_members: np.ndarray,
    bounds: np.ndarray,
) -> np.ndarray:
    """Take a pending tree; if it has two blobs in a layer, cut it, and make both halves pending.

    Both graphs come as sparse rows: node i's neighbours are ``to[at[i] : at[i + 1]]``. Throughout,
    `owner` names each node's tree, and a tree's `members` lie together, sorted by layer.
    """
    n, owner, members = len(layer), first_owner.copy(), first_members.copy()
    kept = np.ones(len(scores), np.bool_)
    seen, queue, worst = np.zeros(n, np.int64), np.empty(n, np.int32), np.empty(n, np.int32)
    tree, near, scratch = (tree_at, tree_to, tree_edge), (near_at, near_to), (seen, queue, worst)
    # Each tree is a span of `members`. A new `visit` number clears `seen` at no cost.
    pending = [(bounds[i], bounds[i + 1]) for i in range(len(bounds) - 1)]
    visit, n_owners = 0, len(bounds) - 1
    while pending:
        low, high = pending.pop()
        visit += 3
        a, b = _two_blobs(members[low:high], near, scratch, visit - 2, owner, layer, place)
        if a < 0:
            continue
        kept[_walk(a, b, tree, scratch, visit - 1, kept, scores)] = False
        _walk(a, b, tree, scratch, visit, kept, scores)  # Now it marks all of a's side.
        # Move a's side to the front of the span, keeping the order on both sides.
        middle, n_rest = low, 0
        for node in members[low:high]:
            if seen[node] == visit:
                owner[node], members[middle], middle = n_owners, node, np.int32(middle + 1)
            else:
                queue[n_rest], n_rest = node, n_rest + 1
        for k in range(n_rest):
            members[middle + k] = queue[k]
        n_owners += 1
        pending.append((low, middle))
        pending.append((middle, high))
    return kept
