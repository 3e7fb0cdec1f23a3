"""Methods by name, and `segment`, which runs one."""

import dataclasses
import inspect
from collections.abc import Callable, Iterable, Mapping
from importlib.metadata import EntryPoint, entry_points
from typing import Any, TypeVar

from vidgraph.builder import build_graph
from vidgraph.graph.core import VideoGraph
from vidgraph.segmenters.contract import Segmenter
from vidgraph.segmenters.result import Segmentation
from vidgraph.support.checks import check_choice, check_count
from vidgraph.support.errors import InputError
from vidgraph.video.clip import VideoLike

ENTRY_POINT_GROUP = "vidgraph.segmenters"
DEFAULT_METHOD = "agglomerative"

Factory = TypeVar("Factory", bound=Callable[..., Segmenter])

_BUILT_IN = {
    "agglomerative": "agglomerative:Agglomerative",
    "pgp": "pgp:PGP",
    "spectral": "spectral:Spectral",
    "msp-mrf": "msp_mrf:MSPMRF",
    "gbh": "gbh:GBH",
    "leiden": "leiden:Leiden",
}
_registered: dict[str, Callable[..., Segmenter]] = {}


def _installed() -> dict[str, EntryPoint]:
    found = {
        name: EntryPoint(name, f"vidgraph.segmenters.{target}", ENTRY_POINT_GROUP)
        for name, target in _BUILT_IN.items()
    }
    for point in entry_points(group=ENTRY_POINT_GROUP):
        found.setdefault(point.name, point)
    return found


def register(name: str) -> Callable[[Factory], Factory]:
    """Return a class decorator that makes a segmenter available under `name`."""
    if not isinstance(name, str) or name in _BUILT_IN:
        raise InputError(f"register takes a name that no built-in method has, got {name!r}")

    def add(factory: Factory) -> Factory:
        _registered[name] = factory
        return factory

    return add


def list_methods() -> list[str]:
    """Return the names of the built-in, installed and registered methods, the default first."""
    return list(_installed() | _registered)


def method_class(name: str) -> Callable[..., Segmenter]:
    """Return the class of a named method."""
    check_choice("method", name, list_methods())
    return _registered.get(name) or _installed()[name].load()


@dataclasses.dataclass(frozen=True)
class Job:
    """A segmenter, the graph that it should get from a video, and a count to cut its result at."""

    segmenter: Segmenter
    graph_options: dict[str, Any]
    cut: int | None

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

    def at(self, count: int) -> "Job":
        """Return this job aimed at `count` segments, if its segmenter takes a count."""
        segmenter: Any = self.segmenter
        if "n_segments" in _field_names(segmenter):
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


_GRAPH_OPTIONS = list(inspect.signature(build_graph).parameters)[1:]


def make_job(method: str | Segmenter = DEFAULT_METHOD, **parameters: Any) -> Job:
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
        check_choice("parameter", name, dict.fromkeys([*accepted, "n_segments", *_GRAPH_OPTIONS]))
    own = {name: parameters.pop(name) for name in accepted if name in parameters}
    segmenter: Any = method
    if factory or own:
        segmenter = factory(**own) if factory else dataclasses.replace(segmenter, **own)
    cut = parameters.pop("n_segments", None)
    return Job(segmenter, dict(getattr(segmenter, "graph_options", {})) | parameters, cut)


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
    job = make_job(method, **parameters)
    if not isinstance(source, VideoGraph):
        return job.run(build_graph(source, **job.graph_options))
    for name in job.graph_options.keys() & parameters.keys():
        if not hasattr(job.segmenter, name):
            raise InputError(f"{name} is an option of build_graph, and this graph is built already")
    return job.run(source)
