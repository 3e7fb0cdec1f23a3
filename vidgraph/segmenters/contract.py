"""What a segmenter is, and the parameters that the built-in ones share."""

import inspect
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from math import isqrt
from typing import Any, Protocol, runtime_checkable

import numpy as np

from vidgraph.features.geodesic import geodesic_histograms
from vidgraph.graph.core import VideoGraph
from vidgraph.results.segmentation import Segmentation
from vidgraph.support.checks import check_choice, check_count, check_flag, check_number
from vidgraph.support.errors import InputError


@runtime_checkable
class Segmenter(Protocol):
    """Anything with a ``segment`` method.

    It keeps no state and leaves the graph as it was. It may also have ``graph_options``: the
    `build_graph` arguments to use when it is given a video.
    """

    def segment(self, graph: VideoGraph) -> Segmentation:
        """Label the nodes of `graph`."""


@dataclass(frozen=True, kw_only=True)
class Method:
    """The parameters of every built-in method.

    Parameters
    ----------
    n_segments : int, optional
    attributes : mapping of str to float
        Further edge attributes to use, each with its weight; 1 is as much as the method's own.
    """

    n_segments: int | None = None
    attributes: Mapping[str, float] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if self.n_segments is not None:
            check_count("n_segments", self.n_segments)
        if not isinstance(self.attributes, Mapping):
            raise InputError(f"attributes maps names to weights, got {self.attributes!r}")
        for name, weight in self.attributes.items():
            check_number(f"the weight of {name!r}", weight)
        object.__setattr__(self, "attributes", dict(self.attributes))

    def count_for(self, graph: VideoGraph) -> int:
        """Return `n_segments`, or else 100, or fewer for a small graph."""
        return self.n_segments or min(100, isqrt(graph.n_nodes))


def check_cues(cues: Sequence[str], known: Sequence[str]) -> tuple[str, ...]:
    """Return a method's chosen cues as a tuple; one name may stand alone."""
    chosen = (cues,) if isinstance(cues, str) or not np.iterable(cues) else tuple(cues)
    for cue in chosen:
        check_choice("cue", cue, known)
    return tuple(dict.fromkeys(chosen))


def geodesic_options(geodesic: bool | Mapping[str, Any]) -> dict[str, Any] | None:
    """Read a method's `geodesic` parameter as options of `geodesic_histograms`, or None for off."""
    if not isinstance(geodesic, Mapping):
        check_flag("geodesic, unless a mapping of options,", geodesic)
        return {} if geodesic else None
    for name in geodesic:
        check_choice(
            "geodesic option", name, list(inspect.signature(geodesic_histograms).parameters)[1:]
        )
    return dict(geodesic)
