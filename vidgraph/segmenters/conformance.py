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
    _require(result.graph is graph, "the result must be of the graph that was given")
    _require(before.items() <= _contents(graph).items(), "the graph must be left as it was")
    consecutive = np.array_equal(np.unique(result.labels), np.arange(result.n_segments) + 1)
    _require(consecutive, "labels must run from 1 with no gaps")
    _require(np.array_equal(job.run(graph).labels, result.labels), "a second run must agree")
    if result.can_cut:
        coarse, fine = result.cut(2), result.cut(5)
        _require(np.array_equal(result.cut(2).labels, coarse.labels), "a second cut must agree")
        if result.nested:
            pairs = set(zip(fine.labels, coarse.labels, strict=True))
            _require(len(pairs) == fine.n_segments, "levels that claim to nest must nest")


def check_segmenter(method: str | Segmenter, *, hand_made: bool = True, **parameters: Any) -> None:
    """Run a method on awkward graphs, and raise AssertionError at the first broken rule.

    A method must give consecutive labels, give them again, and leave the graph as it was.
    The graphs include one node, no edges, separate components and all-zero distances.

    Parameters
    ----------
    method : str or Segmenter
    hand_made : bool
        Include graphs that have only ``distance`` and ``affinity``; turn this off for a method
        that needs pixels or node attributes.
    **parameters
        As for `segment`.
    """
    job = make_job(method, **parameters)
    for name, graph in _graphs(hand_made):
        try:
            _check(job, graph)
        except Exception as error:
            hint = "" if graph.has_pixels else " (hand_made=False leaves out such graphs)"
            raise AssertionError(f"{job.describe()} fails on {name}: {error}{hint}") from error
