"""Reaching a segment count with a method that has only a threshold or a resolution."""

from collections.abc import Callable
from math import log

import numpy as np

from vidgraph.results.segmentation import Segmentation


def nearest_count(
    run: Callable[[float], Segmentation], wanted: int, start: float, low: float, high: float
) -> Segmentation:
    """Search for the setting whose result has about `wanted` segments.

    The count should rise with the setting, its logarithm by about as much. The search stops
    within 5%, at `low` or `high`, or after 10 runs.
    """
    tried: list[tuple[float, float, Segmentation]] = []
    setting = min(max(start, low), high)
    for _ in range(10):
        result = run(setting)
        miss = log(result.n_segments / wanted)
        tried.append((setting, miss, result))
        below = max(((s, m) for s, m, _ in tried if m < 0), default=None)
        above = min(((s, m) for s, m, _ in tried if m > 0), default=None)
        if abs(miss) < 0.05 or (miss < 0 and setting == high) or (miss > 0 and setting == low):
            break
        if below and above:
            share = np.clip(below[1] / (below[1] - above[1]), 0.1, 0.9)
            setting = float(below[0] + share * (above[0] - below[0]))
        else:
            setting = min(max(setting - miss * 1.6 ** len(tried), low), high)
    return min(tried, key=lambda attempt: abs(attempt[1]))[2]
