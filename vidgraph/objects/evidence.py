"""What `find_objects` and `propagate` know of a graph before any prompt: named node values.

Each is computed on first request. A node attribute of the same name takes its place.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import dijkstra

from vidgraph.algorithms.edges import adjacency
from vidgraph.algorithms.grouping import mean_rows
from vidgraph.cues.background import N_SAMPLES, Background, estimate_background, shadow_map
from vidgraph.features.merge_score import separation
from vidgraph.features.objectness import camera_models, own_motion
from vidgraph.features.semantics import objectness, semantics
from vidgraph.features.standard import centroids, in_working_pixels
from vidgraph.graph.core import VideoGraph
from vidgraph.graph.pooling import first_nodes, local_map
from vidgraph.methods.agglomerative import Agglomerative
from vidgraph.support.parallel import spread

LEVELS = ("finest", "supervoxel", "part", "thing")  # The columns of ``segments``.
_FINEST = 40  # Segments per square root of the frame count.
_HEIGHTS = (np.nextafter(1, 0), 1.2, 1.5)  # Of the other levels, in the default hierarchy.
_FARTHEST = 3.0  # Geodesic distances stop here: three sure borders away.
_MOST_DRIFT = 10.0  # working pixels


def evidence(graph: VideoGraph, name: str) -> np.ndarray:
    """Return one entry of `MEASURED`."""
    if name in graph.node_attributes:
        return graph.node_values(name)
    return graph.cached(("object evidence", name), lambda: MEASURED[name](graph))


def _appearance(graph: VideoGraph) -> np.ndarray:
    # The factors make a gap of 1 about as telling in each part.
    color = graph.node_values("lab") * [0.06, 0.1, 0.1]
    texture = graph.node_attributes.get("contour_embedding", color)
    return np.hstack([color, 0.1 * graph.node_values("lab_std"), 0.5 * texture], dtype=np.float32)


def _border_distance(graph: VideoGraph) -> np.ndarray:
    spatial = graph.base.mask("spatial")
    lengths = adjacency(graph.n_nodes, graph.edges[spatial], separation(graph)[spatial])
    return geodesic(lengths, np.flatnonzero(on_border(graph)))


def _segments(graph: VideoGraph) -> np.ndarray:
    tree = Agglomerative().segment(graph)._tree()
    counts = [round(_FINEST * graph.n_frames**0.5), *map(tree.count_at, _HEIGHTS)]
    return np.column_stack([tree.cut(count) for count in np.maximum.accumulate(counts[::-1])[::-1]])


MEASURED: dict[str, Callable[[VideoGraph], np.ndarray]] = {
    "object": objectness,
    "semantic": semantics,
    "own_motion": own_motion,
    "appearance": _appearance,
    "border_distance": _border_distance,
    "segments": _segments,
    "background_change": lambda graph: subtraction(graph).of_nodes[:, 0],
    "cast_shadow": lambda graph: subtraction(graph).of_nodes[:, 1],
    "shading": lambda graph: subtraction(graph).of_nodes[:, 2:],
}


class Subtraction(NamedTuple):
    """What differs from the empty scene. It is all 0 in shots whose camera moves.

    Attributes
    ----------
    backgrounds : list of Background or None
        For each frame.
    of_pixels : list of (h, w, 2) ndarray of uint8 or None
        `Background.change` and `shadow_map`, out of 255.
    of_nodes : (n_nodes, 4) ndarray
        Their means; how much darker the node is than the scene; and how far its hue differs.
    """

    backgrounds: list[Background | None]
    of_pixels: list[np.ndarray | None]
    of_nodes: np.ndarray


def subtraction(graph: VideoGraph, earlier: Background | None = None) -> Subtraction:
    """Subtract the background, once. The first call may pass that of an `earlier` window."""
    pixels = graph.pixels

    def of_shot(shot: range) -> list[Background | None]:
        chosen = np.unique(np.linspace(shot[0], shot[-1], N_SAMPLES).round().astype(int))
        found = estimate_background([pixels.rgb(t) for t in chosen], None if shot[0] else earlier)
        drift = np.ptp(camera_models(graph)[shot, 0].cumsum(axis=0), axis=0).max()
        # Over a plain backdrop the flow is the objects' own, and says nothing of the camera.
        fixed = found is not None and (drift < _MOST_DRIFT or found.is_plain)
        return [found if fixed else None] * len(shot)

    def in_frame(job: tuple[int, Background | None]) -> tuple[np.ndarray | None, np.ndarray]:
        (t, background), (ids, n) = job, local_map(graph, job[0])
        if background is None:
            return None, np.zeros((n, 4))
        rgb, empty = background.matched(pixels.rgb(t))
        change = np.dstack([background.change(rgb, empty), shadow_map(rgb, empty)])
        ratios = np.log((mean_rows(ids, rgb, n) + 8) / (mean_rows(ids, empty, n) + 8))
        # A shadow scales the three channels alike.
        shading = np.tanh(-2 * ratios.mean(axis=1)), saturate(np.ptp(ratios, axis=1), 0.1)
        return change, np.column_stack([mean_rows(ids, change, n) / 255, *shading])

    def compute() -> Subtraction:
        camera_models(graph)  # Before the threads, which would each fit them.
        backgrounds = [each for shot in spread(of_shot, shots(graph)) for each in shot]
        maps, rows = zip(*spread(in_frame, enumerate(backgrounds)), strict=True)
        return Subtraction(backgrounds, list(maps), np.vstack(rows))

    return graph.cached("background subtraction", compute)


def shots(graph: VideoGraph) -> list[range]:
    """Return the frames of each shot."""
    cuts = [0, *(np.flatnonzero(~graph.pixels.linked) + 1).tolist(), graph.n_frames]
    return [range(*ends) for ends in pairwise(cuts)]


def nodes_of(graph: VideoGraph, frames: int | range) -> slice:
    """Return the nodes of one frame, or of consecutive ones."""
    first = graph.cached("first nodes", lambda: first_nodes(graph))
    start, stop = (frames.start, frames.stop) if isinstance(frames, range) else (frames, frames + 1)
    return slice(first[start], first[stop])


def relative_area(graph: VideoGraph) -> np.ndarray:
    """Return each node's area over the mean."""
    area = graph.node_values("area")
    return graph.cached("relative area", lambda: area / area.mean())


def places(graph: VideoGraph) -> np.ndarray:
    """Return each node's (x, y), in working pixels."""
    return graph.cached("places", lambda: in_working_pixels(graph, centroids(graph)))


def on_border(graph: VideoGraph) -> np.ndarray:
    """Say whether each node touches the frame's border."""
    node_map = graph.pixels.node_map
    ends = np.append(node_map[:, [0, -1]], node_map[:, :, [0, -1]])
    return graph.cached("on border", lambda: np.isin(range(graph.n_nodes), ends))


def smoothness(graph: VideoGraph) -> np.ndarray:
    """Return the price of giving each edge's ends different labels: their contact, if no border."""

    def compute() -> np.ndarray:
        typical, contact = graph.node_values("area").mean(), np.ones(graph.n_edges)
        contact[graph.base.mask("spatial")] = graph.edge_values("length", "spatial") / typical**0.5
        overlap, visible = (graph.edge_values(name, "temporal") for name in ("overlap", "visible"))
        contact[graph.base.mask("temporal")] = overlap / typical * (0.2 + visible)
        return contact * (1 - separation(graph)).clip(0) ** 2

    return graph.cached("smoothness", compute)


@dataclass(frozen=True, eq=False)
class FrameEdges:
    """One frame's spatial edges, with its `n_nodes` numbered from 0."""

    n_nodes: int
    pairs: np.ndarray
    smoothness: np.ndarray
    border_chance: np.ndarray

    @cached_property
    def separation(self) -> sparse.csr_array:
        """The matrix of `border_chance`."""
        return adjacency(self.n_nodes, self.pairs, self.border_chance)


def frame_edges(graph: VideoGraph, t: int) -> FrameEdges:
    """Return the edges within frame `t`."""

    def compute() -> list[FrameEdges]:
        rows, first = np.flatnonzero(graph.base.mask("spatial")), first_nodes(graph)
        frame, values = graph.frame[graph.edges[rows, 0]], (smoothness(graph), separation(graph))
        ends = np.bincount(frame, minlength=graph.n_frames).cumsum()[:-1]
        return [
            FrameEdges(
                first[s + 1] - first[s], graph.edges[own] - first[s], *(v[own] for v in values)
            )
            for s, own in enumerate(np.split(rows[frame.argsort(kind="stable")], ends))
        ]

    return graph.cached("frame edges", compute)[t]


def geodesic(lengths: sparse.csr_array, sources: np.ndarray) -> np.ndarray:
    """Return each node's distance from the nearest of `sources`, up to a limit."""
    if not len(sources):
        return np.full(lengths.shape[0], _FARTHEST)
    return dijkstra(lengths, indices=sources, min_only=True, limit=_FARTHEST).clip(max=_FARTHEST)


def speed(vectors: np.ndarray) -> np.ndarray:
    """Return the length of each row of (n, 2) `vectors`."""
    return np.sqrt(vectors[:, 0] ** 2 + vectors[:, 1] ** 2)


def saturate(values: np.ndarray, half: np.ndarray | float) -> np.ndarray:
    """Map 0 to infinity onto 0 to 1, with `half` going to 0.5."""
    return values / (values + half)
