"""Parametric graph partitioning on plain arrays.

References
----------
Yu, Le, Zelinsky and Samaras, "Efficient video segmentation using parametric graph partitioning",
ICCV 2015.
"""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from vidgraph.algorithms.edges import spanning_tree
from vidgraph.algorithms.grouping import best_rows
from vidgraph.algorithms.tree_splitting import split_until_connected
from vidgraph.algorithms.weibull import SINGLE_QUANTILE, WeibullFit, fit_weibull

# Stands in for a zero distance, so that the other factors of a product still count.
EPSILON = 1e-16


@dataclass(frozen=True, eq=False)
class Cue:
    """One feature's evidence on the edges.

    Attributes
    ----------
    distance : (n_edges,) ndarray
        NaN where it is not defined.
    weight : float or (n_edges,) ndarray
        Of its score, in the decision to cut.
    in_tree : bool
        Whether it is a factor of the spanning tree's weights.
    quantile : float
        Its threshold, when a single Weibull fits best.
    """

    distance: np.ndarray
    weight: np.ndarray | float = 1.0
    in_tree: bool = True
    quantile: float = SINGLE_QUANTILE


@dataclass(frozen=True, eq=False)
class Layout:
    """Where the nodes lie: the (m, 2) pairs that touch in a frame, and (n_nodes, 2) centres."""

    touching: np.ndarray
    centres: np.ndarray


@dataclass(frozen=True, eq=False)
class Partition:
    """What `partition` found.

    Attributes
    ----------
    tree, kept : ndarray of int
        The edges of the spanning tree, and those of them that are not cut.
    score : (n_edges,) ndarray
        A tree edge is cut where this is 0 or more.
    fits : dict
        For each cue, one `WeibullFit` per sub-volume.
    """

    tree: np.ndarray
    kept: np.ndarray
    score: np.ndarray
    fits: dict[str, list[WeibullFit]]


def partition(
    frame: np.ndarray,
    pairs: np.ndarray,
    cues: Mapping[str, Cue],
    location: np.ndarray | float = 1.0,
    layout: Layout | None = None,
    *,
    n_subvolumes: int = 4,
    fit: str = "least-squares",
    margin: float = 0.0,
    published_fit: bool = False,
) -> Partition:
    """Cut a minimum spanning tree where fitted thresholds say that its edges are long.

    Parameters
    ----------
    frame : (n_nodes,) ndarray of int
    pairs : (n_edges, 2) ndarray of int
    cues : mapping of str to Cue
    location : float or (n_edges,) ndarray
        A further factor of the tree's weights, which has no threshold.
    layout : Layout, optional
        Without it, step 6 is left out.
    n_subvolumes, fit, margin
        As for `PGP`.
    published_fit : bool
        Start and bound the mixtures as the authors' code does, from `nearest_edges`.

    Examples
    --------
    >>> chain = np.array([[0, 1], [1, 2], [2, 3]])
    >>> partition(np.zeros(4, int), chain, {"grey": Cue(np.array([0.1, 0.9, 0.1]))}).kept.tolist()
    [0, 2]
    """
    # 1. An edge weighs the product of its distances; here, the sum of their logarithms.
    weight = np.log(location + np.full(len(pairs), EPSILON))
    for cue in cues.values():
        if cue.in_tree:
            weight += np.nan_to_num(np.log(cue.distance + EPSILON))  # Undefined: a factor of 1.

    # 2. Each node keeps one edge forward in time, and one back.
    pruned = prune(frame, pairs, weight)

    # 3. One minimum spanning tree spans the whole video.
    tree = pruned[spanning_tree(len(frame), pairs[pruned], weight[pruned])]

    # 4. Weibull fits give each cue a threshold in each sub-volume, and so a score from -1 to 1.
    block = subvolumes(frame, n_subvolumes)[pairs].min(axis=1)
    score, fits = np.zeros(len(pairs)), {}
    for name, cue in cues.items():
        nearest = nearest_edges(frame, pairs, cue.distance, pruned) if published_fit else None
        own_score, fits[name] = score_cue(cue, block, pruned, fit, nearest)
        score += cue.weight * own_score

    # 5. A tree edge is cut where the weighted sum of its scores is not negative.
    score += margin
    kept = tree[score[tree] < 0]

    # 6. More are cut, until each segment is one blob in every frame.
    if layout is not None:
        kept = kept[
            split_until_connected(pairs[kept], score[kept], layout.touching, frame, layout.centres)
        ]
    return Partition(tree, kept, score, fits)


def prune(frame: np.ndarray, pairs: np.ndarray, weight: np.ndarray) -> np.ndarray:
    """Return the spatial edges, and each node's lightest edge forward and back in time."""
    keep = frame[pairs[:, 0]] == frame[pairs[:, 1]]
    temporal = np.flatnonzero(~keep)
    u, v = pairs[temporal].T
    earlier, later = np.where(frame[u] < frame[v], [u, v], [v, u])
    for end in (earlier, later):
        keep[temporal[best_rows(end, -weight[temporal])]] = True
    return np.flatnonzero(keep)


def subvolumes(frame: np.ndarray, count: int) -> np.ndarray:
    """Return each node's span of time.

    A span has ``n_frames / count`` frames, and at least two. It shares its last with the next span,
    so there may be a short one more than `count`.

    Examples
    --------
    >>> np.bincount(subvolumes(np.arange(85), 4)).tolist()
    [20, 20, 20, 20, 5]
    """
    n_frames = int(frame.max()) + 1
    step = max(2, int(n_frames / count + 0.5)) - 1
    return np.minimum(frame, max(n_frames - 2, 0)) // step  # The last frame starts no span.


def nearest_edges(
    frame: np.ndarray, pairs: np.ndarray, distance: np.ndarray, pruned: np.ndarray
) -> np.ndarray:
    """Return each node's shortest temporal edge and two shortest spatial ones, among `pruned`.

    These most likely lie within an object. An edge counts for its lower-numbered end.
    """
    rows = pruned[~np.isnan(distance[pruned])]
    temporal = frame[pairs[rows, 0]] != frame[pairs[rows, 1]]
    group = 2 * pairs[rows].min(axis=1) + temporal
    first = best_rows(group, -distance[rows])
    rest = np.setdiff1d(np.flatnonzero(~temporal), first)
    return rows[np.append(first, rest[best_rows(group[rest], -distance[rows[rest]])])]


def score_cue(
    cue: Cue, block: np.ndarray, pruned: np.ndarray, method: str, nearest: np.ndarray | None = None
) -> tuple[np.ndarray, list[WeibullFit]]:
    """Step 4: fit Weibulls to one cue in each sub-volume, and score every edge there.

    `block` is each edge's sub-volume, and `pruned` lists the edges that survived `prune`; only
    those are fitted. `nearest` lists edges from which a mixture's first component starts. An edge
    on which the cue is undefined scores 0.
    """
    sampled = np.zeros(len(block), bool)
    sampled[pruned] = True
    score, fits = np.zeros(len(block)), []
    for b in range(block.max(initial=0) + 1):
        here = (block == b) & ~np.isnan(cue.distance)
        small = None if nearest is None else cue.distance[nearest[block[nearest] == b]]
        sample = cue.distance[here & sampled]
        fits.append(fit_weibull(sample, method=method, quantile=cue.quantile, small=small))
        score[here] = fits[-1].score(cue.distance[here])
    return score, fits
