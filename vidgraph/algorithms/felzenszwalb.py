"""Felzenszwalb and Huttenlocher's merge rule, on edges that arrive sorted, a batch at a time.

Visit the edges by rising weight w, and join the regions A and B of an edge's ends when

    w <= Int(A) + c / |A|   and   w <= Int(B) + c / |B|

Int is a region's internal difference: the heaviest edge of its minimum spanning tree. As weights
rise, that is simply the last edge that it took. The constant c lets small regions join freely.

References
----------
Felzenszwalb and Huttenlocher, "Efficient graph-based image segmentation", IJCV 59(2), 2004.
"""

import numpy as np

from vidgraph.algorithms.grouping import find, number_trees
from vidgraph.support.jit import subroutine

INSIDE, JOINED, REFUSED = 0, 1, 2  # What became of an edge; INSIDE was within a region already.
_SIZE, _INTERNAL = 0, 1  # The columns of a region's state.
_BLOCK = 1024  # edges


class Forest:
    """Regions that grow by the rule. Give `merge` every edge by rising weight, then `absorb`.

    Parameters
    ----------
    sizes : (n,) ndarray

    Examples
    --------
    >>> forest = Forest(np.ones(3))
    >>> _ = forest.merge(np.array([[0, 1], [1, 2]]), np.array([0.5, 1.5]), constant=1)
    >>> forest.labels().tolist()
    [0, 0, 1]
    """

    def __init__(self, sizes: np.ndarray) -> None:
        self._parent = np.arange(len(sizes), dtype=np.int32)
        # Size and internal difference sit side by side, to share a cache line.
        self._state = np.zeros((len(sizes), 2), np.float32)
        self._state[:, _SIZE] = sizes

    def merge(self, pairs: np.ndarray, weights: np.ndarray, constant: float) -> np.ndarray:
        """Join A and B when the weight is at most ``Int + constant / size`` of both.

        Returns `INSIDE`, `JOINED` or `REFUSED` for each edge.
        """
        return self._run(pairs, weights, constant, 0.0)

    def absorb(self, pairs: np.ndarray, min_size: float) -> np.ndarray:
        """Join A and B when either is smaller than `min_size`; returns as `merge` does."""
        return self._run(pairs, np.full(len(pairs), np.inf, np.float32), 0.0, min_size)

    def _run(
        self, pairs: np.ndarray, weights: np.ndarray, constant: float, min_size: float
    ) -> np.ndarray:
        pairs = np.require(pairs, np.int32, ["C", "W"])
        weights = np.require(weights, np.float32, ["C", "W"])
        return _merge(self._parent, self._state, pairs, weights, float(constant), float(min_size))

    def labels(self) -> np.ndarray:
        """Return each element's region, from 0."""
        return number_trees(self._parent)


@subroutine
def _merge(
    parent: np.ndarray,
    state: np.ndarray,
    pairs: np.ndarray,
    weights: np.ndarray,
    constant: float,
    min_size: float,
) -> np.ndarray:
    """Apply the rule, or join if a region is under `min_size`."""
    outcome = np.empty(len(pairs), np.uint8)
    for start in range(0, len(pairs), _BLOCK):
        for e in _undecided(
            parent, state, pairs, start, weights[start], constant, min_size, outcome
        ):
            a, b = find(parent, pairs[e, 0]), find(parent, pairs[e, 1])
            if a == b:
                outcome[e] = INSIDE
                continue
            if state[a, _SIZE] < state[b, _SIZE]:
                a, b = b, a
            by_rule = weights[e] <= min(_allowed(state, a, constant), _allowed(state, b, constant))
            if by_rule or state[b, _SIZE] < min_size:
                parent[b] = a
                state[a, _SIZE] += state[b, _SIZE]
                if by_rule:
                    state[a, _INTERNAL] = weights[e]
                outcome[e] = JOINED
    return outcome


@subroutine
def _allowed(state: np.ndarray, region: int, constant: float) -> float:
    """Return the heaviest edge that a region would take."""
    return state[region, _INTERNAL] + constant / state[region, _SIZE]


@subroutine
def _undecided(
    parent: np.ndarray,
    state: np.ndarray,
    pairs: np.ndarray,
    start: int,
    lightest: float,
    constant: float,
    min_size: float,
    outcome: np.ndarray,
) -> np.ndarray:
    """Mark a block of edges `INSIDE` or `REFUSED`, and return those that might yet be joined.

    Weights only rise, so a region that refuses the block's `lightest` edge refuses all the rest.
    These loops have no branch, so the processor fetches for many edges at once. Without them, a
    large forest would spend most of its time waiting for memory.
    """
    ends = pairs[start : start + _BLOCK].reshape(-1)
    above, left, count = np.empty(len(ends), np.uint32), np.empty(_BLOCK, np.int64), 0
    for i in range(len(ends)):
        above[i] = parent[np.uint32(ends[i])]
    for i in range(len(ends)):
        above[i] = parent[np.uint32(ends[i])] = parent[np.uint32(parent[above[i]])]
    for i in range(len(ends) // 2):
        a, b = above[2 * i], above[2 * i + 1]
        roots = (parent[a] == a) & (parent[b] == b)
        willing = lightest <= min(_allowed(state, a, constant), _allowed(state, b, constant))
        small = min(state[a, _SIZE], state[b, _SIZE]) < min_size
        outcome[start + i] = INSIDE if a == b else REFUSED
        left[count] = start + i
        count += (a != b) & (willing | small | (not roots))
    return left[:count]
