"""A method with its parameters, checked and ready to run, and `segment`, which runs one."""

import dataclasses
import inspect
from collections.abc import Iterable, Mapping
from typing import Any

from vidgraph.builder import build_graph
from vidgraph.graph.core import VideoGraph
from vidgraph.results.segmentation import Segmentation
from vidgraph.segmenters import constraints
from vidgraph.segmenters.contract import Segmenter
from vidgraph.segmenters.registry import DEFAULT_METHOD, method_class
from vidgraph.support.checks import check_choice, check_count
from vidgraph.support.errors import InputError
from vidgraph.video.clip import VideoLike


@dataclasses.dataclass(frozen=True)
class Job:
    """A segmenter, the caller's arguments for `build_graph`, and a count to cut its result at."""

    segmenter: Segmenter
    building: dict[str, Any]
    cut: int | None
    counted: bool  # Whether the caller gave a count, or named a level.

    @property
    def graph_options(self) -> dict[str, Any]:
        """The arguments of `build_graph`: the segmenter's own, under the caller's."""
        return dict(getattr(self.segmenter, "graph_options", {})) | self.building

    def run(self, graph: VideoGraph) -> Segmentation:
        """Segment `graph`."""
        result = self.segmenter.segment(graph)
        if not isinstance(result, Segmentation):
            raise InputError(
                f"{type(self.segmenter).__name__}.segment must return a Segmentation, "
                f"got {type(result).__name__}"
            )
        result.method = self.describe()
        return result if self.cut in (None, result.n_segments) else result.cut(self.cut)

    def on(self, source: VideoGraph | VideoLike) -> Segmentation:
        """Segment a graph, or build the graph of a video first."""
        if not isinstance(source, VideoGraph):
            return self.run(build_graph(source, **self.graph_options))
        refuse_building(self.building)
        return self.run(source)

    def at(self, count: int) -> "Job":
        """Return this job aimed at `count` segments, if it takes a count and has none."""
        segmenter: Any = self.segmenter
        if "n_segments" in _field_names(segmenter) and not self.counted:
            return dataclasses.replace(
                self, segmenter=dataclasses.replace(segmenter, n_segments=count)
            )
        return self

    def describe(self) -> str:
        """Return the segmenter's name with its parameters, the same in every process."""
        kind = type(self.segmenter)
        if kind.__repr__ is object.__repr__:
            return f"{kind.__name__}({getattr(self.segmenter, '__dict__', '') or ''})"
        return repr(self.segmenter)


def _field_names(segmenter: Any) -> list[str]:
    if not dataclasses.is_dataclass(segmenter):
        return []
    return [field.name for field in dataclasses.fields(segmenter) if field.init]


def _has_own_count(segmenter: Any) -> bool:
    """Say whether a segmenter object was given a count other than its class's default."""
    return getattr(segmenter, "n_segments", None) != getattr(type(segmenter), "n_segments", None)


_GRAPH_OPTIONS = list(inspect.signature(build_graph).parameters)[1:]


def make_job(method: str | Segmenter = DEFAULT_METHOD, /, **parameters: Any) -> Job:
    """Check a method and its parameters, and sort out those that belong to `build_graph`."""
    factory: Any = None
    if isinstance(method, str | type):
        factory = method_class(method) if isinstance(method, str) else method
        accepted = list(inspect.signature(factory).parameters)
    elif not isinstance(method, Segmenter):
        raise InputError(f"method must be a name or have a segment method, got {method!r}")
    else:
        accepted = _field_names(method)
    for name in parameters:
        if name in constraints.NAMES and name not in accepted:
            label = method if isinstance(method, str) else (factory or type(method)).__name__
            raise InputError(f"{label} cannot keep {name}=; the default method and multicut do")
        check_choice("parameter", name, dict.fromkeys([*accepted, "n_segments", *_GRAPH_OPTIONS]))
    counted = parameters.get("n_segments") is not None or (not factory and _has_own_count(method))
    own = {name: parameters.pop(name) for name in accepted if name in parameters}
    segmenter: Any = method
    if factory or own:
        segmenter = factory(**own) if factory else dataclasses.replace(segmenter, **own)
    cut = parameters.pop("n_segments", None)
    counted |= getattr(segmenter, "level", None) is not None
    return Job(segmenter, parameters, cut, counted)


def named_jobs(methods: Iterable[Any] | Mapping[str, Any]) -> dict[str, Job]:
    """Check names, segmenter objects and (method, parameters) pairs, and give each a label."""
    methods = [methods] if isinstance(methods, str) else methods
    jobs: dict[str, Job] = {}
    for entry in methods:
        given = methods[entry] if isinstance(methods, Mapping) else entry
        method, parameters = given if isinstance(given, tuple) else (given, {})
        job = make_job(method, **parameters)
        name = method if isinstance(method, str) else type(job.segmenter).__name__
        label = " ".join([name, *(f"{key}={value}" for key, value in parameters.items())])
        label = entry if isinstance(methods, Mapping) else label
        jobs[f"{label} #{len(jobs) + 1}" if label in jobs else label] = job
    check_count("the number of methods", len(jobs))
    return jobs


def jobs_on_one_graph(methods: Iterable[Any] | Mapping[str, Any]) -> dict[str, Job]:
    """Return `named_jobs`, none of which may ask for a graph of its own."""
    jobs = named_jobs(methods)
    for label, job in jobs.items():
        if job.building:
            raise InputError(
                f"{label}: the methods share one graph, so {min(job.building)} is set for all"
            )
    return jobs


def refuse_building(options: Mapping[str, Any]) -> None:
    """Refuse arguments of `build_graph` where they would have no effect."""
    if options:
        raise InputError(
            f"{min(options)} is an option of build_graph, and the graph is built already"
        )


def segment(
    source: VideoGraph | VideoLike, method: str | Segmenter = DEFAULT_METHOD, **parameters: Any
) -> Segmentation:
    """Segment a graph, or a video that fits in memory.

    Parameters
    ----------
    source : VideoGraph, Video, path or (T, H, W, C) ndarray
        Given a video, the method builds the graph that it calls for.
    method : str or Segmenter
        A name from `list_methods`, or a segmenter object.
    **parameters
        The method's own, such as ``n_segments``; for a video, also those of `build_graph`.

    Returns
    -------
    Segmentation

    Examples
    --------
    >>> chain = VideoGraph.from_edges([(0, 1), (1, 2)], distance=[0.1, 0.9])
    >>> segment(chain, n_segments=2).labels.tolist()
    [1, 1, 2]
    """
    return make_job(method, **parameters).on(source)
