"""What a segmenter is, and the parameters that the built-in ones share."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from math import isqrt
from typing import Protocol, runtime_checkable

import numpy as np

from vidgraph.graph.core import VideoGraph
from vidgraph.results.segmentation import Segmentation
from vidgraph.support.checks import check_choice, check_count, check_number
from vidgraph.support.errors import InputError

MOST_BY_DEFAULT = 100  # segments


@runtime_checkable
class Segmenter(Protocol):
    """Anything with a ``segment`` method.

    It keeps no state and leaves the graph as it was. It may also have ``graph_options``: the
    `build_graph` arguments to use when it is given a video.

    Examples
    --------
    >>> import vidgraph as vg
    >>> class ByFrame:
    ...     def segment(self, graph):
    ...         return vg.Segmentation(graph, graph.frame)
    >>> graph = vg.VideoGraph.from_edges([(0, 1), (1, 2)], frame=[0, 0, 1])
    >>> vg.segment(graph, ByFrame()).labels.tolist()
    [1, 1, 2]
    """

    def segment(self, graph: VideoGraph) -> Segmentation:
        """Label the nodes of `graph`."""


@dataclass(frozen=True, kw_only=True)
class Method:
    """The parameters of every built-in method.

    Parameters
    ----------
    n_segments : int, optional
        By default the square root of the node count, rounded down, and at most 100.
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
        """Return `n_segments`, or else the square root of the node count, at most 100.

        Examples
        --------
        >>> Method().count_for(VideoGraph.from_edges([], n_nodes=50))
        7
        """
        return self.n_segments or min(MOST_BY_DEFAULT, isqrt(graph.n_nodes))


class Names:
    """Lets a method that builds on another take it by name, without knowing any method.

    The registry loads methods, so they may not import it. It fills in `find` instead.
    """

    find: Callable[[str], Callable[..., Segmenter]]


def check_names(what: str, given: Sequence[str], known: Sequence[str]) -> tuple[str, ...]:
    """Return a choice among `known` names as a tuple; one name may stand alone."""
    chosen = (given,) if isinstance(given, str) or not np.iterable(given) else tuple(given)
    for name in chosen:
        check_choice(what, name, known)
    return tuple(dict.fromkeys(chosen))
