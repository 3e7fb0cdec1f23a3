"""The checks that every segmenter should pass."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from vidgraph.builder import build_graph
from vidgraph.graph.core import VideoGraph
from vidgraph.segmenters.contract import Segmenter
from vidgraph.segmenters.job import Job, make_job


def _graphs(hand_made: bool) -> Iterator[tuple[str, VideoGraph]]:
    square = np.random.default_rng(0).integers(40, 60, (4, 32, 40, 3), np.uint8)
    for t, frame in enumerate(square):
        frame[8:22, 6 + 2 * t : 20 + 2 * t] += np.array([170, 60, 0], np.uint8)
    cut = np.concatenate([square[:2], 255 - square[2:, ::-1]])
    clips = {
        "a moving square": square,
        "one frame": square[:1],
        "2x2 frames": square[:, 7:9, 5:7],
        "a black clip": 0 * square,
        "a scene cut": cut,
    }
    for name, clip in clips.items():
        yield name, build_graph(clip, 20)
    yield "one node", build_graph(square[:1], 1)
    cells = np.zeros((1, 32, 40), int)
    cells[0, 2:8, 2:8], cells[0, 20:28, 20:30] = 1, 2
    yield "no edges", build_graph(square[:1], superpixels=cells, background=0)
    if hand_made:
        ring = [(0, 1), (1, 2), (2, 0), (3, 4), (4, 5), (5, 3), (2, 3)]
        for name, edges, distance in (
            ("a hand-made graph", ring, [0.1] * 6 + [0.9]),
            ("a disconnected graph", ring[:6], [0.1] * 6),
            ("all-zero distances", ring, [0.0] * 7),
            ("a hand-made graph with no edges", [], []),
        ):
            values: dict[str, Any] = {
                "distance": distance,
                "affinity": np.exp(-5 * np.array(distance)),
            }
            yield name, VideoGraph.from_edges(edges, n_nodes=6, **values)


def _contents(graph: VideoGraph) -> dict[tuple[str, ...], bytes]:
    contents: dict[tuple[str, ...], bytes] = {
        ("node", name): values.tobytes() for name, values in graph.node_attributes.items()
    }
    for home, edges in {"": graph.base, **graph.edge_sets}.items():
        contents["pairs", home] = edges.pairs().tobytes()
        contents |= {("edge", home, k): a.values.tobytes() for k, a in edges.attributes.items()}
    return contents


def _require(condition: object, rule: str) -> None:
    if not condition:
        raise AssertionError(rule)


def _check(job: Job, graph: VideoGraph) -> None:
    before = _contents(graph)
    result = job.run(graph)
    levels = [result.cut(2), result.cut(5)] if result.can_cut else []
    own = all(level.graph is graph for level in (result, *levels))
    _require(own, "the result and its levels must be of the graph that was given")
    _require(before.items() <= _contents(graph).items(), "the graph must be left as it was")
    _require(np.array_equal(job.run(graph).labels, result.labels), "a second run must agree")
    if levels:
        coarse, fine = levels
        _require(np.array_equal(result.cut(2).labels, coarse.labels), "a second cut must agree")
        _require(coarse.n_segments <= fine.n_segments, "cut(2) must be no finer than cut(5)")
    if result.tree is not None and result.background is None:
        from_tree = result.cut(result.n_segments).labels
        _require(np.array_equal(from_tree, result.labels), "the labels must be a level of the tree")


def check_segmenter(method: str | Segmenter, *, hand_made: bool = True, **parameters: Any) -> None:
    """Run a method on awkward graphs, and raise AssertionError at the first broken rule.

    A method must label the graph that it was given, leave it as it was, and give the same labels
    again. Its levels must follow the count asked for, and its labels must be a level of its tree.
    The graphs include one node, no edges, separate components and all-zero distances.

    Parameters
    ----------
    method : str or Segmenter
    hand_made : bool
        Include graphs that have only ``distance`` and ``affinity``; turn this off for a method
        that needs pixels or node attributes.
    **parameters
        As for `segment`.

    Examples
    --------
    >>> import vidgraph as vg
    >>> class Meddler:
    ...     def segment(self, graph):
    ...         graph.set_edge_values("distance", np.zeros(graph.n_edges))
    ...         return vg.Segmentation(graph, graph.frame)
    >>> check_segmenter(Meddler())
    Traceback (most recent call last):
    AssertionError: Meddler() fails on a moving square: the graph must be left as it was
    """
    job = make_job(method, **parameters)
    for name, graph in _graphs(hand_made):
        try:
            _check(job, graph)
        except Exception as error:
            hint = "" if graph.has_pixels else " (hand_made=False leaves out such graphs)"
            raise AssertionError(f"{job.describe()} fails on {name}: {error}{hint}") from error
