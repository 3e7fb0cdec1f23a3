"""Choose the compatible events of the largest total gain: weighted set packing."""

import numpy as np
from scipy.optimize import LinearConstraint, linprog, milp
from scipy.sparse import csc_array

from vidgraph.algorithms.edges import components

_BATCH = 4000  # Events given to the solver at once; its time grows faster than their number.


def best_packing(slots: np.ndarray, gain: np.ndarray) -> np.ndarray:
    """Return the rows of the events to take, so that no slot is used twice.

    Events that share no slot, even through others, do not affect each other. So each connected
    group is solved alone, and the time is linear in the number of groups.

    Parameters
    ----------
    slots : (n_events, k) ndarray of int
        What each event uses up. A row may repeat a slot, to use fewer than k.
    gain : (n_events,) ndarray
        Positive.

    Examples
    --------
    >>> best_packing(np.array([[0, 1], [1, 2], [2, 3]]), np.array([2.0, 3.0, 2.0])).tolist()
    [0, 2]
    """
    if not len(gain):
        return np.empty(0, int)
    slots = np.unique(slots, return_inverse=True)[1].reshape(slots.shape)
    ties = np.column_stack([slots[:, :-1].ravel(), slots[:, 1:].ravel()])
    group = components(slots.max() + 1, ties)[slots[:, 0]]
    alone = np.bincount(group)[group] == 1
    contested = np.flatnonzero(~alone)[np.argsort(group[~alone], kind="stable")]
    starts = np.flatnonzero(np.diff(group[contested], prepend=-1))
    cuts = starts[np.flatnonzero(np.diff(starts // _BATCH)) + 1]
    batches = np.split(contested, cuts) if len(contested) else []
    taken = [rows[_solve(slots[rows], gain[rows])] for rows in batches]
    return np.sort(np.concatenate([np.flatnonzero(alone), *taken]))


def _solve(slots: np.ndarray, gain: np.ndarray) -> np.ndarray:
    """Say which events to take.

    With links alone this is an assignment problem, whose linear relaxation has a whole-numbered
    optimum. Divisions can leave a few fractions, which an integer program then settles.
    """
    row = np.unique(slots, return_inverse=True)[1].ravel()
    column = np.arange(len(gain)).repeat(slots.shape[1])
    uses = csc_array((np.ones(len(row)), (row, column))).sign()
    share = linprog(-gain, uses, np.ones(uses.shape[0]), method="highs-ds").x
    taken = share > 1 - 1e-6
    free = np.flatnonzero(uses.T @ (uses @ taken) == 0)
    if len(free):
        once = LinearConstraint(uses[:, free], ub=1)
        taken[free] = milp(-gain[free], constraints=once, integrality=1, bounds=(0, 1)).x > 0.5
    return taken
