"""Choose the links and divisions of many frames at once.

An instance has one way in and one way out. A link uses the way out of one instance and the way
in of a later one; a division uses one way out and two ways in. The best choice is the set of
events of the largest total gain that uses none twice.
"""

import numpy as np

from vidgraph.algorithms.packing import best_packing

_STRETCH, _LOOK_AHEAD = 100, 20  # In frames.
_HOPELESS = 8.0  # In the units of a gain.


def choose_events(
    frame: np.ndarray,
    pairs: np.ndarray,
    pair_gain: np.ndarray,
    triples: np.ndarray,
    triple_gain: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """Return the best (earlier, later) `pairs` and (mother, a, b) `triples` that go together."""
    n = len(frame)
    # A link is written as a division whose two daughters are one instance.
    events, gain = np.vstack([pairs[:, [0, 1, 1]], triples]), np.append(pair_gain, triple_gain)
    slots, gain = events[gain > 0] + [0, n, n], gain[gain > 0]
    single = slots[:, 1] == slots[:, 2]
    # Price each way in or out at half the gain of its best link. An event that falls far short of
    # the price of what it uses is left out, which parts the problem into many small ones.
    price = np.zeros(2 * n)
    np.maximum.at(price, slots[single, :2], gain[single, None] / 2)
    shortfall = price[slots[:, :2]].sum(axis=1) + np.where(single, 0, price[slots[:, 2]]) - gain
    hopeful = np.flatnonzero(shortfall < _HOPELESS)
    hopeful = hopeful[slots[hopeful, 0].argsort(kind="stable")]
    slots, gain, when = slots[hopeful], gain[hopeful], frame[slots[hopeful, 0]]
    # In a crowd those still chain through time, so a long video is settled a stretch at a time.
    used, taken = np.zeros(2 * n, bool), np.zeros(len(slots), bool)
    for start in range(0, frame.max() + 1, _STRETCH):
        rows = np.arange(*when.searchsorted([start, start + _STRETCH + _LOOK_AHEAD]))
        rows = rows[~used[slots[rows]].any(axis=1)]
        rows = rows[best_packing(slots[rows], gain[rows])]
        rows = rows[when[rows] < start + _STRETCH]
        taken[rows] = used[slots[rows]] = True
    chosen, single = slots[taken] - [0, n, n], single[hopeful][taken]
    return chosen[single, :2], chosen[~single]
