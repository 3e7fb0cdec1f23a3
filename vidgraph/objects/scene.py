"""What `find_objects` and `propagate` both read from a graph, before any object is known."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import dijkstra

from vidgraph.algorithms.edges import adjacency
from vidgraph.algorithms.grouping import sum_rows
from vidgraph.algorithms.merge_tree import MergeTree
from vidgraph.cues.objects import guided_map
from vidgraph.features.merge_score import separation
from vidgraph.features.objectness import own_motion
from vidgraph.features.semantics import objectness
from vidgraph.features.standard import centroids, in_working_pixels, working_flow
from vidgraph.graph.core import VideoGraph
from vidgraph.graph.pooling import first_nodes
from vidgraph.methods.agglomerative import Agglomerative

LEVELS = {"coarsest": 1.5, "coarse": 4, "fine": 12, "finest": 40}  # Segments per sqrt(frame).
_FARTHEST = 3.0  # Geodesic distances stop here: three sure borders away.
_CLOSE_UP_REACH = 3.2  # Standard deviations; an object then fills as much as in a photograph.


@dataclass(frozen=True, eq=False)
class Scene:
    """A graph's nodes and edges, with lengths in working pixels.

    Attributes
    ----------
    graph : VideoGraph
    frames : list of slice
        The nodes of each frame.
    frame_edges : list of ndarray
        The rows of each frame's spatial edges.
    shots : list of range
        The frames of each shot.
    area : (n_nodes,) ndarray
        Relative to the mean.
    radius : (n_nodes,) ndarray
        That of a disc of the node's area.
    look : (n_nodes, D) ndarray
        Colour, its spread, and the contour network's embedding.
    place, flow, own_motion : (n_nodes, 2) ndarray
        (x, y), and its change per frame with and without the camera's.
    objectness : (n_nodes,) ndarray
    on_border : (n_nodes,) ndarray of bool
        Whether the node touches the frame's border.
    border_distance : (n_nodes,) ndarray
        The least sum of `separation` along a path to that border.
    separation : (n_edges,) ndarray
        The merge score's chance that the edge crosses an object's outline.
    smoothness : (n_edges,) ndarray
        The price of giving the edge's ends different labels.
    tree : MergeTree
        The default method's hierarchy.
    segments : dict of str to (n_nodes,) ndarray
        Its cuts at `LEVELS`.
    """

    graph: VideoGraph
    frames: list[slice]
    frame_edges: list[np.ndarray]
    shots: list[range]
    area: np.ndarray
    radius: np.ndarray
    look: np.ndarray
    place: np.ndarray
    flow: np.ndarray
    own_motion: np.ndarray
    objectness: np.ndarray
    on_border: np.ndarray
    border_distance: np.ndarray
    separation: np.ndarray
    smoothness: np.ndarray
    tree: MergeTree
    segments: dict[str, np.ndarray]

    def nodes_of(self, frames: range) -> slice:
        """Return the nodes of consecutive frames."""
        return slice(self.frames[frames[0]].start, self.frames[frames[-1]].stop)

    def spatial_edges(self, t: int) -> tuple[np.ndarray, np.ndarray]:
        """Return frame `t`'s edges, numbered within the frame, and their `smoothness`."""
        rows = self.frame_edges[t]
        return self.graph.edges[rows] - self.frames[t].start, self.smoothness[rows]

    def separations(self, t: int) -> sparse.csr_array:
        """Return the matrix of `separation` between frame `t`'s nodes."""
        n = len(self.area[self.frames[t]])
        return adjacency(n, self.spatial_edges(t)[0], self.separation[self.frame_edges[t]])

    def pool(self, t: int, image: np.ndarray, window: tuple[slice, ...] = ()) -> np.ndarray:
        """Average a working-size image over frame `t`'s nodes; it is 0 outside `window`."""
        nodes = self.frames[t]
        ids = self.graph.pixels.node_map[t][window] - nodes.start
        sums = sum_rows(ids, image, nodes.stop - nodes.start)
        return (sums.T / (np.pi * self.radius[nodes] ** 2)).T

    def spread_of(self, t: int, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the mean (x, y) of frame `t`'s weighted pixels, and their standard deviations."""
        nodes = self.frames[t]
        mass = (weights * self.area[nodes])[:, None]
        mass = mass / max(mass.sum(), 1e-30)
        centre = (mass * self.place[nodes]).sum(axis=0)
        squares = (self.place[nodes] - centre) ** 2 + self.radius[nodes, None] ** 2 / 4
        return centre, np.sqrt((mass * squares).sum(axis=0)) + 1

    def close_up(self, t: int, guide: np.ndarray) -> np.ndarray:
        """Return the chance that frame `t`'s nodes lie on the object that `guide` roughly marks.

        The close-up network is shown only the surroundings of the likeliest nodes.
        """
        pixels = self.graph.pixels
        centre, deviation = self.spread_of(t, guide**3)
        reach = _CLOSE_UP_REACH * np.maximum(deviation, 0.6 * deviation.max()) + 4
        last = np.array(pixels.working_size[::-1]) - 1
        (left, top), (right, bottom) = (np.int32(centre + s * reach).clip(0, last) for s in (-1, 1))
        window = np.s_[top : bottom + 1, left : right + 1]
        nodes = np.maximum(pixels.node_map[t][window] - self.frames[t].start, -1)
        painted = np.append(guide, 0).astype(np.float32).take(nodes)
        return self.pool(t, guided_map(pixels.rgb(t)[window], painted), window)


def scene_of(graph: VideoGraph) -> Scene:
    """Prepare a built graph, once."""
    # The graph is not cached with the rest: that cycle would keep each window of a video in memory.
    return Scene(graph, **graph.cached("object scene", lambda: _prepare(graph)))


def _prepare(graph: VideoGraph) -> dict[str, Any]:
    pixels, value, spatial = graph.pixels, graph.node_values, graph.base.mask("spatial")
    typical = value("area").mean()
    # The factors make a gap of 1 about as telling in each part of a look.
    color = value("lab") * [0.06, 0.1, 0.1]
    embedding = graph.node_attributes.get("contour_embedding", color)
    apart = separation(graph)
    contact = np.empty(graph.n_edges)
    contact[spatial] = graph.edge_values("length", "spatial") / typical**0.5
    visible = 0.2 + graph.edge_values("visible", "temporal")
    contact[~spatial] = graph.edge_values("overlap", "temporal") / typical * visible
    on_border = np.zeros(graph.n_nodes + 1, bool)  # The last takes the left-out pixels.
    on_border[pixels.node_map[:, [0, -1]]] = on_border[pixels.node_map[:, :, [0, -1]]] = True
    lengths = adjacency(graph.n_nodes, graph.edges[spatial], apart[spatial])
    tree = Agglomerative().segment(graph)._tree()
    cuts = [0, *(np.flatnonzero(~pixels.linked) + 1).tolist(), graph.n_frames]
    edge_ends = graph.frame[graph.edges[spatial, 0]].searchsorted(np.arange(1, graph.n_frames))
    return {
        "frames": [slice(*ends) for ends in pairwise(first_nodes(graph).tolist())],
        "frame_edges": np.split(np.flatnonzero(spatial), edge_ends),
        "shots": [range(*ends) for ends in pairwise(cuts)],
        "area": value("area") / typical,
        "radius": np.sqrt(value("area") / pixels.zoom.prod() / np.pi),
        "look": np.column_stack([color, 0.1 * value("lab_std"), 0.5 * embedding]).astype(
            np.float32
        ),
        "place": in_working_pixels(graph, centroids(graph)),
        "flow": working_flow(graph),
        "own_motion": in_working_pixels(graph, own_motion(graph)),
        "objectness": objectness(graph),
        "on_border": on_border[:-1],
        "border_distance": geodesic(lengths, np.flatnonzero(on_border[:-1])),
        "separation": apart,
        "smoothness": contact * (1 - apart).clip(0) ** 2,
        "tree": tree,
        "segments": {name: tree.cut(round(k * graph.n_frames**0.5)) for name, k in LEVELS.items()},
    }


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
