"""The results that the explorer's command shows, and the replay of its work."""

from collections.abc import Sequence
from typing import Any

from vidgraph.builder import N_SUPERPIXELS, build_graph
from vidgraph.graph.core import VideoGraph
from vidgraph.graph.footage import footage_of
from vidgraph.graph.pixels import Pixels
from vidgraph.objects.propagation import GRAPH_OPTIONS, propagate
from vidgraph.results.segmentation import Segmentation
from vidgraph.segmenters.job import jobs_on_one_graph
from vidgraph.segmenters.registry import DEFAULT_METHOD
from vidgraph.support.errors import InputError
from vidgraph.support.files import PathLike
from vidgraph.video.clip import Video
from vidgraph.viz.explorer import check_explorable, write_explorer
from vidgraph.viz.work import object_prompts, read_work

EXPLORED_METHODS = ("agglomerative", "pgp", "spectral", "gbh")


def _results(
    source: Video | VideoGraph, methods: Sequence[Any], building: dict[str, Any]
) -> dict[str, Segmentation]:
    jobs = jobs_on_one_graph(methods)
    if isinstance(source, Video):
        check_explorable(source.length_hint * building.get("n_superpixels", N_SUPERPIXELS))
        source = build_graph(source, **building)
    check_explorable(source.n_nodes)
    return {label: job.run(source) for label, job in jobs.items()}


def explore_to_file(
    source: Video | VideoGraph,
    output: PathLike,
    methods: Sequence[Any],
    title: str,
    **building: Any,
) -> None:
    """Run methods on one graph, and write the explorer page."""
    write_explorer(_results(source, methods or EXPLORED_METHODS, building), output, title)


def results_to_serve(
    source: Video | VideoGraph | Segmentation, methods: Sequence[Any], **building: Any
) -> dict[str, Segmentation]:
    """Return a stored result, or run methods on the graph that `propagate` would build."""
    if not isinstance(source, Segmentation):
        return _results(source, methods or [DEFAULT_METHOD], GRAPH_OPTIONS | building)
    if isinstance(source.leaves.footage, Pixels):
        check_explorable(source.graph.n_nodes)
    elif methods:
        raise InputError("this result holds no frames, so no other method can run on it")
    return {"stored result": source} | (_results(source.graph, methods, {}) if methods else {})


def replay_objects(
    source: Video | VideoGraph, path: PathLike, refine: bool = True, **building: Any
) -> Segmentation:
    """Answer the marks of objects in a file of work, on the graph that the explorer served."""
    footage = footage_of(source) if isinstance(source, Video) else source.pixels
    if not (steps := read_work(path, footage).histories["objects"].active):
        raise InputError(f"{path}: it holds no marks of objects")
    # Given the video, `propagate` would part a long one into windows, which the explorer does not.
    options: dict[str, Any] = GRAPH_OPTIONS | building
    graph = build_graph(source, **options) if isinstance(source, Video) else source
    return propagate(graph, refine=refine, **object_prompts(steps, footage))
