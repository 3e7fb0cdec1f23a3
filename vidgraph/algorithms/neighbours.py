"""Nearest neighbours in each of several classes, by brute force."""

import numpy as np

from vidgraph.support.jit import kernel


def nearest_by_class(
    points: np.ndarray, known: np.ndarray, classes: np.ndarray, n_classes: int, k: int
) -> np.ndarray:
    """Return the distances from each point to its `k` nearest `known` points of each class.

    Parameters
    ----------
    points : (n, depth) ndarray
    known : (m, depth) ndarray
    classes : (m,) ndarray of int
        From 0, and below `n_classes`.

    Returns
    -------
    distances : (n, n_classes, k) ndarray of float32
        Rising along the last axis; infinite where a class has too few.

    Examples
    --------
    >>> known, classes = np.array([[1], [4], [-2]]), np.array([0, 0, 1])
    >>> nearest_by_class(np.zeros((1, 1)), known, classes, 2, 2).tolist()
    [[[1.0, 4.0], [2.0, inf]]]
    """
    squares = _nearest(
        points.T.astype(np.float32),
        known.astype(np.float32),
        classes.astype(np.int32),
        n_classes,
        k,
    )
    return np.sqrt(squares).transpose(2, 0, 1)


@kernel
def _nearest(
    points: np.ndarray, known: np.ndarray, classes: np.ndarray, n_classes: int, k: int
) -> np.ndarray:
    """Insert each known point into its class's sorted list of the k least squared distances.

    Insertion is a chain of swaps with no branch, and the points are the innermost loop throughout,
    so that the processor handles several at once.
    """
    depth, n = points.shape
    best, square = np.full((n_classes, k, n), np.inf, np.float32), np.empty(n, np.float32)
    for j in range(len(known)):
        square[:] = 0
        for d in range(depth):
            row, value = points[d], known[j, d]
            for i in range(n):
                square[i] += (row[i] - value) * (row[i] - value)
        for rank in range(k):
            held = best[classes[j], rank]
            for i in range(n):
                low, high = (held[i], square[i]) if held[i] < square[i] else (square[i], held[i])
                held[i], square[i] = low, high
    return best
