"""Felzenszwalb and Huttenlocher's merge rule, on edges that arrive sorted, a batch at a time."""

import numpy as np

from vidgraph.algorithms.grouping import find, number_trees
from vidgraph.support.jit import subroutine


class Forest:
    """Regions that grow by the rule. Give `merge` every edge by rising weight, then `absorb`.

    Parameters
    ----------
    sizes : (n,) ndarray
    """

    def __init__(self, sizes: np.ndarray) -> None:
        self._parent = np.arange(len(sizes), dtype=np.int32)
        # Size and internal difference sit side by side, to share a cache line.
        self._state = np.zeros((len(sizes), 2), np.float32)
        self._state[:, 0] = sizes

    def merge(self, pairs: np.ndarray, weights: np.ndarray, constant: float) -> np.ndarray:
        """Join A and B when the weight is at most ``Int + constant / size`` of both.

        Returns, for each edge: 0 if its ends were one region already, 1 if joined, 2 if refused.
        """
        return self._run(pairs, weights, constant, 0.0)

    def absorb(self, pairs: np.ndarray, min_size: float) -> np.ndarray:
        """Join A and B when either is smaller than `min_size`; returns as `merge` does."""
        return self._run(pairs, np.full(len(pairs), np.inf, np.float32), 0.0, min_size)

    def _run(
        self, pairs: np.ndarray, weights: np.ndarray, constant: float, min_size: float
    ) -> np.ndarray:
        pairs, weights = np.array(pairs, np.int32, order="C"), np.array(weights, np.float32)
        return _merge(self._parent, self._state, pairs, weights, float(constant), float(min_size))

    def labels(self) -> np.ndarray:
        """Return each element's region, from 0."""
        return number_trees(self._parent)


JOINED, REFUSED = 1, 2


@subroutine
def _merge(
    parent: np.ndarray,
    state: np.ndarray,
    pairs: np.ndarray,
    weights: np.ndarray,
    constant: float,
    min_size: float,
) -> np.ndarray:
    outcome = np.zeros(len(pairs), np.uint8)
    for e in range(len(pairs)):
        a, b = find(parent, pairs[e, 0]), find(parent, pairs[e, 1])
        if a == b:
            continue
        if state[a, 0] < state[b, 0]:
            a, b = b, a
        allowed = min(state[a, 1] + constant / state[a, 0], state[b, 1] + constant / state[b, 0])
        if weights[e] <= allowed or state[b, 0] < min_size:
            parent[b] = a
            state[a, 0] += state[b, 0]
            if weights[e] <= allowed:
                state[a, 1] = weights[e]
            outcome[e] = JOINED
        else:
            outcome[e] = REFUSED
    return outcome
