"""Carrying labels from marked frames to the others, one Potts problem a frame."""

from collections.abc import Callable
from itertools import pairwise

import numpy as np

from vidgraph.algorithms import paths
from vidgraph.algorithms.perceptron import Perceptron
from vidgraph.algorithms.potts import minimize_potts
from vidgraph.graph.core import VideoGraph
from vidgraph.objects.evidence import Evidence, Frame, frames_of, tree_of
from vidgraph.objects.prompts import UNMARKED

SMOOTHNESS = 0.5
OBJECT_BIAS = 0.5  # In log odds. A part that is lost stays lost, so doubt favours the object.
_ABSENT = -5.0  # The log odds of an object where no sweep has looked for it.


def follow_objects(
    graph: VideoGraph,
    marks: np.ndarray,
    model: Perceptron,
    observe: Callable[[slice, np.ndarray], object] | None = None,
) -> np.ndarray:
    """Label every node, given `marks` from 0 (the background) or `UNMARKED`.

    A sweep runs forward from the first frame that defines an object. From each marked frame
    another runs back to the one before, and the two count by nearness. `observe` sees the nodes
    and features of the first object, for training.
    """
    frames, n_labels = frames_of(graph), int(marks.max()) + 1
    keys = np.unique(graph.frame[marks != UNMARKED]).tolist()
    homes = _homes(frames, marks, keys)
    marks = _widened(graph, frames, marks, keys, homes)
    labels, scores = np.maximum(marks, 0), np.zeros((graph.n_nodes, n_labels))
    scores[:, 1:] = _ABSENT

    def sweep(key: int, order: range, share_at: Callable[[int], np.ndarray | float]) -> None:
        evidence = Evidence(frames, key, labels[frames[key].nodes], n_labels)
        for t in order:
            nodes = frames[t].nodes
            if nodes.start < nodes.stop:
                features = evidence.features(t)
                if observe:
                    observe(nodes, features[0])
                odds = (
                    np.array(
                        [
                            model.log_odds(dict(zip(model.features, each, strict=True)))
                            for each in features
                        ]
                    ).T
                    + OBJECT_BIAS
                )
                scores[nodes, 1:] += share_at(t) * (odds - scores[nodes, 1:])
                labels[nodes] = _solve(frames[t], scores[nodes], marks[nodes])
            evidence.remember(t, labels[nodes].copy(), marked=t in keys)

    def sweep_back(before: int, key: int) -> None:
        # Going forward knew nothing of an object that is defined later.
        unknown = homes > before
        order = range(key - 1, max(before, 0) - 1, -1)
        sweep(key, order, lambda t: np.where(unknown, 1, (t - before) / (key - before)))

    first = int(homes.min())
    sweep(first, range(first + 1, len(frames)), lambda t: 1)
    for before, key in reversed(list(pairwise([-1, *keys]))):
        sweep_back(before, key)
    return labels


def _homes(frames: list[Frame], marks: np.ndarray, keys: list[int]) -> np.ndarray:
    """Return, for each label from 1, the most fully marked frame that holds it."""
    homes = np.full(marks.max() + 1, -1)
    for t in sorted(keys, key=lambda t: np.mean(marks[frames[t].nodes] == UNMARKED)):
        held = np.setdiff1d(marks[frames[t].nodes], UNMARKED)
        homes[held[homes[held] < 0]] = t
    return homes[1:]


def _solve(frame: Frame, scores: np.ndarray, marks: np.ndarray) -> np.ndarray:
    allowed = (marks[:, None] == UNMARKED) | (marks[:, None] == np.arange(scores.shape[1]))
    costs = np.where(allowed, -scores * frame.area[:, None], np.inf)
    return minimize_potts(costs, frame.edges, SMOOTHNESS * frame.ties).labels


def _widened(
    graph: VideoGraph, frames: list[Frame], marks: np.ndarray, keys: list[int], homes: np.ndarray
) -> np.ndarray:
    """Grow clicks and scribbles into regions of their frames."""
    marks = marks.copy()
    for t in keys:
        frame = frames[t]
        own = marks[frame.nodes]  # A view: writing to it writes to `marks`.
        free, new = own == UNMARKED, 1 + np.flatnonzero(homes == t)
        if not free.any():
            continue
        # On its home frame, an object claims all that the hierarchy joins to its marks first.
        claimed = _claims(graph, frame, own) if len(new) else own
        # Other marks are corrections, and reach as far as their finest segment.
        finest = frame.segments[-1]
        for segment in np.unique(finest[~free]):
            if len(said := np.unique(own[~free & (finest == segment)])) == 1:
                own[free & (finest == segment)] = said[0]
        taken = (own == UNMARKED) & np.isin(claimed, new)
        own[taken] = claimed[taken]
    return marks


def _claims(graph: VideoGraph, frame: Frame, marks: np.ndarray) -> np.ndarray:
    tree = tree_of(graph)

    def joins(sources: np.ndarray) -> np.ndarray:
        """Return how many merges it takes to join each node to one of `sources`."""
        if not len(sources):
            return np.full(len(marks), float(graph.n_nodes))
        order = np.arange(len(tree.merges)) + 1
        found = paths.search(
            graph.n_nodes, tree.merges, order, frame.nodes.start + sources, "minimax"
        )
        return found[0][frame.nodes]

    # The half of the frame's border that is least like the objects stands for the background.
    late = joins(np.flatnonzero(marks > 0))[frame.rim]
    rim = frame.rim[(late >= np.median(late)) & (late > 0)] if len(late) else frame.rim
    background = np.union1d(np.flatnonzero(marks == 0), rim)
    times = np.array(
        [joins(background)]
        + [joins(np.flatnonzero(marks == label)) for label in range(1, marks.max() + 1)]
    )
    claims, heights = times.argmin(axis=0), np.sqrt(np.append(0, tree.heights))
    for label in np.unique(claims[claims > 0]):
        # Objects may join each other before the background, so take the longest-lived region.
        end = min(times[label, claims != label].min(initial=np.inf), len(tree.merges))
        steps = np.append(np.unique(times[label, (claims == label) & (times[label] <= end)]), end)
        lasting = steps[np.diff(heights[steps.astype(int)]).argmax()]
        claims[(claims == label) & (times[label] > lasting)] = 0
    return claims
