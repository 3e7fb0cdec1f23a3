"""Two corrections to the cost of merging regions that outlast a short clip.

Costs grow with size, which evens out a clip's segments. Left so, the pieces of a room's wall would
grow for an hour, until each was cheaper to merge with a passer-by than with itself a minute later.
Neither correction touches a clip of up to 120 frames. benchmarks/still_room.py measures them.
"""

import numpy as np
from numpy.lib.recfunctions import repack_fields

from vidgraph.algorithms.agglomeration import Score
from vidgraph.algorithms.regions import Regions, table

LONG_FRAMES = 200  # The longest clip that counts as short.
# These were chosen on one fixed-camera video, of people who enter a room.
_LASTING = 80  # frames
_SAME_PLACE = 0.5  # The gap between two centres, over the side of a square of the smaller area.
_SAME_AREA = 0.4  # The smaller area over the larger.
_SUCCESSOR_COST = 0.5

_EXTRA = ("first_frame", "last_frame", "volume", "y", "x")


def with_durations(nodes: np.ndarray, summary: np.ndarray) -> np.ndarray:
    """Add to a method's node table the columns of `results.summaries` that `lasting` reads."""
    own = {name: nodes[name] for name in nodes.dtype.names or ()}
    return table(**own, **{name: summary[name] for name in _EXTRA})


def lasting(score: Score, size_power: float) -> Score:
    """Return `score` with both corrections, for a table made by `with_durations`."""

    def corrected(regions: Regions) -> np.ndarray:
        nodes, pairs = regions.nodes, regions.pairs
        own = repack_fields(nodes[list(nodes.dtype.names or ())[: -len(_EXTRA)]])
        scores = score(Regions(pairs, own, regions.edges))
        duration = nodes["last_frame"] - nodes["first_frame"] + 1
        # 1. A region's size counts over the length of a short clip at most.
        counted = nodes["size"] * np.minimum(LONG_FRAMES / duration, 1)
        shrink = (1 / nodes["size"])[pairs].sum(axis=1) / (1 / counted)[pairs].sum(axis=1)
        # 2. A lasting region is cheaper to join to the one that succeeds it in its place.
        lasts = np.flatnonzero((duration > _LASTING)[pairs].all(axis=1))
        factor = shrink**size_power
        factor[lasts[_is_succession(nodes[list(_EXTRA)], pairs[lasts])]] *= _SUCCESSOR_COST
        return scores * factor

    return corrected


def _is_succession(nodes: np.ndarray, pairs: np.ndarray) -> np.ndarray:
    """Say which pairs lie in the same place, and share under half of the shorter one's frames."""
    first, last, volume, y, x = (nodes[name][pairs].T for name in _EXTRA)
    duration = last - first + 1
    shared = last.min(axis=0) - first.max(axis=0) + 1
    smaller, larger = np.sort(volume / duration, axis=0)
    gap = np.hypot(np.subtract(*y / volume), np.subtract(*x / volume))
    return (
        (2 * shared < duration.min(axis=0))
        & (smaller > _SAME_AREA * larger)
        & (gap < _SAME_PLACE * np.sqrt(smaller))
    )
