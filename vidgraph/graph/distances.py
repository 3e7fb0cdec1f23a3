"""The standard ``distance`` and ``affinity``. docs/graph.md states the formula."""

import numpy as np

from vidgraph.algorithms.histograms import pair_distances
from vidgraph.graph.structure import Structure

_BORDER_SHARE, _COLOR_SHARE, _MOTION_SHARE = 0.55, 0.3, 0.15
_HALF_COLOR, _HALF_MOTION = 20, 2  # The gaps that count half: in Lab, and in working pixels.
_AFFINITY_RANGE = 0.1


def standard_distances(
    graph: Structure, pairs: np.ndarray, zoom: np.ndarray, separation: np.ndarray | None = None
) -> dict[str, np.ndarray]:
    """Return ``color`` and ``distance`` on (n, 2) `pairs`, given each border's `separation`.

    Without borders, the distance is the weighted mean of the two terms that remain.
    """
    color = pair_distances(graph.node_values("lab"), pairs)
    motion = pair_distances(graph.node_values("flow") / zoom[::-1], pairs)
    by_color = _COLOR_SHARE * color / (color + _HALF_COLOR)
    by_motion = _MOTION_SHARE * motion / (motion + _HALF_MOTION)
    if separation is None:
        return {"color": color, "distance": (by_color + by_motion) / (1 - _BORDER_SHARE)}
    return {"color": color, "distance": _BORDER_SHARE * separation + by_color + by_motion}


def standard_affinity(distance: np.ndarray) -> np.ndarray:
    """Return the ``affinity`` that goes with a standard ``distance``."""
    return np.exp(-distance / _AFFINITY_RANGE)
