"""From prompts to nodes: which labels each node of a marked frame may take."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from vidgraph.algorithms.grouping import best_rows, count_pairs, count_rows, mean_rows
from vidgraph.algorithms.neighbours import nearest_by_class
from vidgraph.algorithms.perceptron import load_perceptron
from vidgraph.algorithms.potts import minimize_potts
from vidgraph.graph.core import VideoGraph
from vidgraph.graph.runs import decode
from vidgraph.objects.evidence import (
    LEVELS,
    evidence,
    frame_edges,
    geodesic,
    nodes_of,
    on_border,
    places,
    relative_area,
    speed,
)
from vidgraph.objects.finding import find_objects
from vidgraph.objects.movers import Columns, mover_odds
from vidgraph.objects.prompts import UNMARKED, Prompt

_IN_BOX = 0.6  # The share of a node that must lie in a box for the box's object to take it.
_BOX_SMOOTHNESS = 0.3
_BACKDROP = 0.25  # A thing with this share of the frame's border is claimed only by most marks.


@dataclass(frozen=True, eq=False)
class Marks:
    """What the prompts say of one frame's nodes.

    Attributes
    ----------
    labels : (n,) ndarray of int
        A node's label, where 0 is the background, or else `UNMARKED`.
    allowed : (n, n_labels) ndarray of bool
        The labels that an unmarked node may take. A mask or a box bars its objects elsewhere.
    touched : (n,) ndarray of bool
        The nodes that were clicked, or lie under a stroke.
    """

    labels: np.ndarray
    allowed: np.ndarray
    touched: np.ndarray

    @property
    def choices(self) -> np.ndarray:
        """(n, n_labels) bool: what each node may take, marked or not."""
        given = self.labels[:, None]
        return np.where(given == UNMARKED, self.allowed, given == np.arange(self.allowed.shape[1]))

    @property
    def cleared(self) -> bool:
        """Whether the frame may hold no object at all, as after a mask of zeros."""
        return not self.choices[:, 1:].any()


def mark_frame(
    graph: VideoGraph, t: int, prompts: list[Prompt], ids: np.ndarray, new: np.ndarray
) -> Marks:
    """Apply the `prompts` of frame `t` in order, so that later ones overrule earlier ones.

    `new` says which labels this frame defines. A click or a stroke claims the whole of such an
    object. Of any other, it is a correction.
    """
    nodes = nodes_of(graph, t)
    n = nodes.stop - nodes.start
    node_map = graph.paint(np.arange(graph.n_nodes) - nodes.start, t, fill=-1)
    labels, allowed = np.full(n, UNMARKED), np.ones((n, len(ids)), bool)
    touched, boxed = np.zeros(n, bool), np.zeros(len(ids), bool)
    first = np.full(n, UNMARKED)  # Each label's first click or strokes.
    for prompt in prompts:
        said, own = np.full(n, UNMARKED), ids.searchsorted(prompt.ids)
        if prompt.is_image:
            image = decode(prompt.values, node_map.shape)
            _vote(said, node_map[image >= 0], ids.searchsorted(image[image >= 0]))
        elif prompt.kind == "box":
            said[:] = own[0] * _in_box(graph, t, node_map, prompt.values[:4])
        elif (clicked := node_map[tuple(prompt.values[:2])]) >= 0:
            said[clicked] = ids.searchsorted(prompt.values[2])
        if prompt.is_whole:
            # It speaks for its own objects and leaves the others alone, unless it holds none.
            spoken_for = own if len(own) else np.arange(1, len(ids))
            # Two boxes of one id that share no node are two pieces of the object.
            if not (prompt.kind == "box" and boxed[own[0]] and own[0] not in labels[said > 0]):
                labels[np.isin(labels, spoken_for)] = UNMARKED
            allowed[:, spoken_for] = (said == UNMARKED)[:, None]
            said[said == 0] = UNMARKED
            # A box does not say what is in front. Of two objects that claim a node, the smaller is.
            boxed[own] = prompt.kind == "box"
            both = np.flatnonzero((said > 0) & (labels > 0))
            old, now = labels[both], said[both]
            smaller = count_rows(labels, len(ids))[old] < count_rows(said, len(ids))[now]
            said[both[smaller & (boxed[old] | boxed[now])]] = UNMARKED
        labels = np.where(said == UNMARKED, labels, said)
        if not prompt.is_whole:
            first = np.where((said == UNMARKED) | np.isin(said, first), first, said)
        touched = np.where(said == UNMARKED, touched, not prompt.is_whole)
    outlined = np.isin(ids, [i for prompt in prompts if prompt.is_whole for i in prompt.ids])
    for label in np.intersect1d(np.flatnonzero(new & ~outlined), labels):
        claimed = _claim(graph, t, np.where(touched, labels, UNMARKED), label, first == label)
        labels[claimed & (labels == UNMARKED)] = label
    return Marks(labels, allowed, touched)


def _vote(said: np.ndarray, nodes: np.ndarray, labels: np.ndarray) -> None:
    """Give each node the label of most of its marked pixels."""
    node, label, shared = count_pairs(nodes, labels)
    most = best_rows(node, shared)
    said[node[most]] = label[most]
    # An object smaller than any superpixel still gets the one that holds most of it.
    for row in best_rows(label, shared):
        if label[row] and label[row] not in label[most]:
            said[node[row]] = label[row]


def box_features(graph: VideoGraph, t: int, node_map: np.ndarray, box: np.ndarray) -> Columns:
    """Return what says whether each node of frame `t` lies on the object that a box surrounds."""
    (top, left, bottom, right), nodes = box, nodes_of(graph, t)
    area = graph.node_values("area")[nodes]
    share = count_rows(node_map[top:bottom, left:right], len(area)) / area
    corners = np.array([[left, top], [right, bottom]]) / graph.pixels.zoom[::-1]
    offset = (places(graph)[nodes] + 0.5 - corners.mean(axis=0)) / (np.ptp(corners, axis=0) / 2)
    outside = np.flatnonzero(share < _IN_BOX)
    columns = {
        "share": share,
        "off_centre": speed(offset).clip(max=2),
        "near_a_side": np.abs(offset).max(axis=1).clip(max=2),
        "geodesic_from_outside": np.sqrt(geodesic(frame_edges(graph, t).separation, outside)),
    }
    for level, ids in zip(LEVELS, evidence(graph, "segments")[nodes].T, strict=True):
        columns[f"share_of_{level}"] = mean_rows(ids, share, ids.max() + 1, area)[ids]
    for name in ("appearance", "semantic"):
        values = evidence(graph, name)[nodes]
        gaps = nearest_by_class(values, values[outside], 0 * outside, 1, 3).mean(axis=(1, 2))
        columns[f"{name}_gap_to_outside"] = np.sqrt(gaps.clip(max=6))
    for name, chance in (
        ("mover", expit(mover_odds(graph))),
        ("object", evidence(graph, "object")),
    ):
        inside = area * share @ chance[nodes]
        columns[name] = chance[nodes]
        columns[f"{name}_fills_box"] = np.full(len(area), inside / (area @ share + 1e-9))
        columns[f"{name}_within_box"] = np.full(len(area), inside / (area @ chance[nodes] + 1e-9))
    return columns


def _in_box(graph: VideoGraph, t: int, node_map: np.ndarray, box: np.ndarray) -> np.ndarray:
    columns = box_features(graph, t, node_map, box)
    share, edges = columns["share"], frame_edges(graph, t)
    odds = load_perceptron(__package__, "box_score.npz").log_odds(columns)
    gains = np.where(share < _IN_BOX, -np.inf, odds * relative_area(graph)[nodes_of(graph, t)])
    costs = np.column_stack([np.zeros(len(share)), -gains])
    chosen = minimize_potts(costs, edges.pairs, _BOX_SMOOTHNESS * edges.smoothness).labels > 0
    if not chosen.any() and share.any():
        chosen[np.argmax(share * (3 - columns["off_centre"]))] = True
    return chosen


def _claim(
    graph: VideoGraph, t: int, marks: np.ndarray, label: int, first: np.ndarray
) -> np.ndarray:
    """Return the nodes that the clicks and strokes of one label stand for.

    Each stands for the mover that it lies on, or else for its thing. Where other marks lie in those
    too, the geodesically nearest wins.
    """
    nodes, own, key = nodes_of(graph, t), marks == label, hash(mover_odds(graph).tobytes())
    mover = graph.cached(("movers", key), lambda: find_objects(graph, refine=False).labels)[nodes]
    thing = evidence(graph, "segments")[nodes, LEVELS.index("thing")]
    region = np.unique(np.where(mover > 0, -mover, thing), return_inverse=True)[1]
    border = np.bincount(region, on_border(graph)[nodes])
    # Neither a stroke that strays onto the wall, nor later clicks on thin parts in front of it,
    # should take the wall. So that needs most of the `first` marks.
    meant = np.bincount(region, own) > 0
    meant &= (border <= _BACKDROP * border.sum()) | (np.bincount(region, first) > first.sum() / 2)
    lengths, others = frame_edges(graph, t).separation.power(2), (marks != UNMARKED) & ~own
    rivals = others & meant[region]
    nearer = geodesic(lengths, np.flatnonzero(own)) <= geodesic(lengths, np.flatnonzero(rivals))
    return meant[region] & nearer
