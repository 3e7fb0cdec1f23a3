"""Jumps from seeds to nodes that look like them, for what no short path reaches.

A thing that enters the picture late, or a second thing of a seeded kind, has no clear path to any
stroke. So a path may also jump there from a seed, at a length that is short only if the node looks
much more like that class than like any other. This is the ratio test of Lowe (2004). Where classes
look alike, as numbered cells do, the ratio is near 1 and ordinary paths win.
"""

import numpy as np
from scipy.ndimage import distance_transform_cdt

from vidgraph.algorithms.edges import components
from vidgraph.graph.core import VideoGraph
from vidgraph.support.parallel import row_blocks, spread
from vidgraph.support.shared_state import one_blas_thread

LOOKS = {"semantic": 1.0, "lab": 0.03, "lab_std": 0.03}  # Node attributes, and their factors.
LONGEST_JUMP, RATIO_POWER = 0.5, 4
_NOISE = 0.005  # Squared distances well below this are all alike.
_MOST_EXEMPLARS = 256  # Every node is compared with about so many seeds, at most.


def jumps(graph: VideoGraph, seeds: np.ndarray, step: float) -> tuple[np.ndarray, np.ndarray]:
    """Return the class that may jump to each node, or -1, and the length of that jump.

    `seeds` holds a class from 0, or -1. A jump also pays `step` for itself and for each frame that
    it skips, as a path would. Else a class that is easy to recognise would arrive everywhere for
    free, and swallow the others far from their strokes. No jump leaves a connected part.
    """
    seeded, n_classes = np.flatnonzero(seeds >= 0), seeds.max() + 1
    if not 2 <= n_classes <= _MOST_EXEMPLARS or not LOOKS.keys() <= graph.node_attributes.keys():
        return np.full(graph.n_nodes, -1), np.zeros(graph.n_nodes)
    label, ratio = _most_alike(graph, seeded, seeds[seeded])

    drawn = np.zeros((n_classes, graph.n_frames), bool)
    drawn[seeds[seeded], graph.frame[seeded]] = True
    skipped = np.array([distance_transform_cdt(~row) for row in drawn])[label, graph.frame]
    length = LONGEST_JUMP * ratio**RATIO_POWER + step * (1 + skipped)

    part = components(graph.n_nodes, graph.edges).astype(np.int64) * n_classes
    return np.where(np.isin(part + label, part[seeded] + seeds[seeded]), label, -1), length


def _most_alike(
    graph: VideoGraph, seeded: np.ndarray, labels: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return each node's most alike class, and its squared distance over the next class's."""
    looks = np.hstack(
        [factor * graph.node_values(name).astype(np.float32) for name, factor in LOOKS.items()]
    )
    stride = -(-len(seeded) // _MOST_EXEMPLARS)
    by_class = [looks[seeded[labels == label][::stride]] for label in range(labels.max() + 1)]

    def compare(block: slice) -> tuple[np.ndarray, np.ndarray]:
        # |a - b|**2 = |a|**2 - 2 (a . b - |b|**2 / 2), which makes it a product of matrices.
        rows = looks[block]
        closeness = np.array(
            [(own @ rows.T - (own**2).sum(axis=1)[:, None] / 2).max(axis=0) for own in by_class]
        )
        squared = (np.einsum("ij,ij->i", rows, rows) - 2 * closeness).clip(0) + _NOISE
        label, column = squared.argmin(axis=0), np.arange(len(rows))
        best = squared[label, column]
        squared[label, column] = np.inf
        return label, best / squared.min(axis=0)

    with one_blas_thread():
        label, ratio = zip(*spread(compare, row_blocks(len(looks), 2048)), strict=True)
    return np.concatenate(label), np.concatenate(ratio)
