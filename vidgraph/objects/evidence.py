"""What a frame's nodes have in common with an object, as marked and as last seen."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import dijkstra
from scipy.spatial.distance import cdist

from vidgraph.algorithms.edges import adjacency
from vidgraph.algorithms.merge_tree import MergeTree
from vidgraph.algorithms.neighbours import nearest_by_class
from vidgraph.features.merge_score import separation
from vidgraph.features.standard import centroids, in_working_pixels, working_flow
from vidgraph.graph.core import VideoGraph
from vidgraph.graph.pooling import first_nodes
from vidgraph.methods.agglomerative import Agglomerative

N_FEATURES = 28
_LEVELS = (1.5, 4, 12, 40)  # Segments, per square root of the frame count.
_FAR = 6.0
_K = 4  # nearest neighbours


@dataclass(frozen=True, eq=False)
class Frame:
    """One frame's nodes, in working pixels. Edges are numbered within the frame."""

    nodes: slice
    area: np.ndarray  # relative to the mean
    look: np.ndarray
    place: np.ndarray
    flow: np.ndarray
    rim: np.ndarray  # the nodes on the frame's border
    edges: np.ndarray
    ties: np.ndarray  # the price of cutting each edge
    lengths: sparse.csr_array
    inland: np.ndarray  # geodesic distance from the border
    segments: np.ndarray  # (n_levels, n) in the default hierarchy
    links: dict[int, sparse.csr_array]  # to the nodes of the frames beside it


def tree_of(graph: VideoGraph) -> MergeTree:
    """Return the default method's hierarchy."""
    return graph.cached("default tree", lambda: Agglomerative().segment(graph)._tree())


def frames_of(graph: VideoGraph) -> list[Frame]:
    """Prepare everything that does not depend on the prompts, once per graph."""
    return graph.cached("object frames", lambda: _frames(graph))


def _frames(graph: VideoGraph) -> list[Frame]:
    value, temporal = graph.node_values, graph.base.mask("temporal")
    apart = separation(graph)
    typical = value("area").mean()
    # The factors make a gap of 1 about as telling in each part of a look.
    color = value("lab") * [0.06, 0.1, 0.1]
    embedding = graph.node_attributes.get("contour_embedding", color)
    look = np.column_stack([color, 0.1 * value("lab_std"), 0.5 * embedding])
    place, flow = in_working_pixels(graph, centroids(graph)), working_flow(graph)
    overlap = graph.edge_values("overlap", "temporal") * (
        0.2 + graph.edge_values("visible", "temporal")
    )
    links = adjacency(graph.n_nodes, graph.edges[temporal], overlap * (1 - apart[temporal]).clip(0))
    spatial, apart = graph.edges[~temporal], apart[~temporal]
    ties = graph.edge_values("length", "spatial") / typical**0.5 * (1 - apart) ** 2
    segments = np.array([tree_of(graph).cut(round(k * graph.n_frames**0.5)) for k in _LEVELS])

    first = first_nodes(graph).tolist()
    spans = list(map(slice, first[:-1], first[1:]))
    bounds = graph.frame[spatial[:, 0]].searchsorted(np.arange(graph.n_frames + 1))
    frames = []
    for t, (nodes, ids) in enumerate(zip(spans, graph.pixels.node_map, strict=True)):
        here = slice(bounds[t], bounds[t + 1])
        edges, area = spatial[here] - nodes.start, value("area")[nodes]
        rim = (
            np.setdiff1d(np.concatenate([ids[0], ids[-1], ids[:, 0], ids[:, -1]]), -1) - nodes.start
        )
        lengths, rows = adjacency(len(area), edges, apart[here]), links[nodes] / area[:, None]
        beside = {s: rows.tocsr()[:, spans[s]] for s in (t - 1, t + 1) if 0 <= s < len(spans)}
        frames.append(
            Frame(
                nodes=nodes,
                area=area / typical,
                look=look[nodes],
                place=place[nodes],
                flow=flow[nodes],
                rim=rim,
                edges=edges,
                ties=ties[here],
                lengths=lengths,
                inland=_geodesic(lengths, rim),
                segments=segments[:, nodes],
                links=beside,
            )
        )
    return frames


def _geodesic(lengths: sparse.csr_array, sources: np.ndarray) -> np.ndarray:
    if not len(sources):
        return np.full(lengths.shape[0], 3.0)
    return dijkstra(lengths, indices=sources, min_only=True, limit=3).clip(max=3)


class Evidence:
    """A sweep's memory: the marked nodes' looks, and each label's share of each segment so far."""

    def __init__(self, frames: list[Frame], key: int, labels: np.ndarray, n_labels: int) -> None:
        self._frames, self._n_labels = frames, n_labels
        self._looks, self._labels = frames[key].look[:0], labels[:0]
        n_segments = max(int(frame.segments.max(initial=0)) for frame in frames) + 1
        self._votes = np.zeros((len(_LEVELS), n_segments, n_labels))
        self.remember(key, labels, marked=True)

    def remember(self, t: int, labels: np.ndarray, marked: bool) -> None:
        """Take in the labels of frame `t`, which the next frame is then compared with."""
        frame = self._frames[t]
        self._last, self._last_labels = t, labels
        for votes, segment in zip(self._votes, frame.segments, strict=True):
            np.add.at(votes, (segment, labels), frame.area * (3 if marked else 1))
        if marked:
            self._looks = np.vstack([frame.look, self._looks])[: 4 * len(labels)]
            self._labels = np.append(labels, self._labels)[: 4 * len(labels)]

    def features(self, t: int) -> list[np.ndarray]:
        """Return (N_FEATURES, n) for each label from 1: that object against all else."""
        frame, last = self._frames[t], self._frames[self._last]
        step, before = t - self._last, self._last_labels
        moved = last.place + step * last.flow
        as_marked = nearest_by_class(frame.look, self._looks, self._labels, self._n_labels, _K)
        as_last = nearest_by_class(
            np.column_stack([frame.look, 0.3 * frame.flow, 0.03 * frame.place]),
            np.column_stack([last.look, 0.3 * last.flow, 0.03 * moved]),
            before,
            self._n_labels,
            _K,
        )
        carried = frame.links[self._last] @ np.eye(self._n_labels)[before]
        votes = np.array(
            [v[segment] for v, segment in zip(self._votes, frame.segments, strict=True)]
        )
        camera = np.median(frame.flow, axis=0)
        own_motion = np.hypot(*(frame.flow - camera).T)
        found = []
        for label in range(1, self._n_labels):
            was, own = before == label, np.arange(self._n_labels) == label
            inside, outside = carried[:, label], carried.sum(axis=1) - carried[:, label]
            cores = [
                np.flatnonzero(side > 0.7 * np.maximum(inside + outside, 0.6))
                for side in (inside, outside)
            ]
            shares = votes[..., label] / (votes.sum(axis=2) + 1e-9)
            gap, kinship, centre = np.full((3, len(inside)), _FAR)
            object_motion = 0.0
            if was.any():
                radius = np.sqrt(moved[was].var(axis=0).sum()) + 5
                gap = np.minimum(cdist(frame.place, moved[was]).min(axis=1) / radius, _FAR)
                centre = np.minimum(
                    np.hypot(*(frame.place - moved[was].mean(axis=0)).T) / radius, _FAR
                )
                velocity = np.median(
                    frame.flow[cores[0]] if len(cores[0]) else last.flow[was], axis=0
                )
                kinship, object_motion = (
                    np.hypot(*(frame.flow - velocity).T),
                    np.hypot(*(velocity - camera)),
                )
            rows = [
                # What the flow carries in, of the object and of the rest.
                inside,
                outside,
                # Likeness to each side, as marked and as last seen.
                *(_nearest(as_marked, side, k) for side in (own, ~own) for k in (1, _K)),
                *(_nearest(as_last, side, 1) for side in (own, ~own)),
                # Geodesic distance to each side's core, and to the frame's border.
                *(np.sqrt(_geodesic(frame.lengths, core)) for core in cores),
                np.sqrt(frame.inland),
                # The object's share of the node's segments so far, and whether those are old.
                *shares,
                *np.sqrt(shares[:2]),
                *(votes.sum(axis=2)[2:] > 0),
                # Distance to the object's expected edge and centre, in its radii.
                np.sqrt(gap),
                np.sqrt(centre),
                # Motion against the camera's and the object's, and the object's own.
                own_motion / (own_motion + 2),
                kinship / (kinship + 2),
                own_motion / (own_motion + kinship + 0.5),
                np.full(len(gap), object_motion / (object_motion + 2)),
                # Whether the object was in view, the node's size, and how new it looks.
                np.full(len(gap), was.any()),
                np.sqrt(frame.area.clip(max=4)),
                np.sqrt(_nearest(as_last, own | ~own, _K)),
            ]
            found.append(np.array(rows, np.float32))
        return found


def _nearest(distances: np.ndarray, labels: np.ndarray, k: int) -> np.ndarray:
    """Return the root of the mean distance to the `k` nearest nodes with any of some labels."""
    nearest = np.sort(distances[:, labels].reshape(len(distances), -1))[:, :k]
    nearest = nearest[:, np.isfinite(nearest[0])]
    return np.sqrt(
        nearest.mean(axis=1).clip(max=_FAR) if nearest.size else np.full(len(distances), _FAR)
    )
