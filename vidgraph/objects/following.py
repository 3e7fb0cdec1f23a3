"""Carrying labels from marked frames to the others, one Potts problem a frame."""

from collections.abc import Callable
from itertools import pairwise

import numpy as np
from scipy.special import expit

from vidgraph.algorithms.potts import minimize_potts
from vidgraph.objects.evidence import Evidence, Memory
from vidgraph.objects.marks import Marks
from vidgraph.objects.scene import Scene

SMOOTHNESS = 0.2
OBJECT_BIAS = 0.2  # In log odds. A part that is lost stays lost, so doubt favours the object.
_STRANGE = 1.6  # The root of a gap in looks that no change of light or pose gives in one frame.
_ABSENT = -20.0  # The log odds of an object where no sweep has looked for it.

# From a frame and one object's named features there, to its log odds at each node.
Score = Callable[[int, dict[str, np.ndarray]], np.ndarray]


class Follower:
    """The sweeps over one graph, and the `labels` and `log_odds` that they leave at its nodes.

    Parameters
    ----------
    scene : Scene
    movers : (n_nodes,) ndarray
        Each node's chance by `find_objects`.
    marks : dict of int to Marks
        By frame.
    defined_at : (n_labels,) ndarray of int
        The frame that defines each object: below 0 for an earlier window, or past the last frame
        for a later one.
    score : callable
    """

    def __init__(
        self,
        scene: Scene,
        movers: np.ndarray,
        marks: dict[int, Marks],
        defined_at: np.ndarray,
        score: Score,
    ) -> None:
        self._scene, self._movers, self._marks = scene, movers, marks
        self._defined_at, self._score = defined_at, score
        self.labels = np.zeros(len(movers), np.int32)
        self.log_odds = np.full((len(movers), len(defined_at)), _ABSENT, np.float32)
        self.log_odds[:, 0] = 0

    @property
    def chance(self) -> np.ndarray:
        """(n_nodes,) chance of lying on any object. On marked frames it is 0 or 1."""
        chance = expit(self.log_odds[:, 1:].max(axis=1))
        return np.where(
            np.isin(self._scene.graph.frame, list(self._marks)), self.labels > 0, chance
        )

    def forward(self, earlier: Memory | None = None) -> Memory:
        """Sweep to the last frame, following each object from the frame that defines it."""
        frames = range(len(self._scene.frames))
        return self._sweep(frames, earlier, lambda t: self._defined_at < t)

    def backward(self, later: Memory | None = None) -> Memory:
        """Sweep back to the first frame, following each object from the frame that defines it."""
        n_frames = len(self._scene.frames)
        frames = range(min(self._defined_at.max(), n_frames - 1), -1, -1)
        return self._sweep(frames, later, lambda t: self._defined_at > t)

    def spread_corrections(self) -> None:
        """Sweep from each marked frame back to the one before; the two count by nearness."""
        for before, key in reversed(list(pairwise(sorted(self._marks)))):
            fresh = self._marked(key)
            corrected = np.isin(np.arange(len(self._defined_at)), fresh) & (self._defined_at < key)
            if corrected.any():
                shares = {t: corrected * (t - before) / (key - before) for t in range(before, key)}
                shares[key] = np.zeros(len(corrected))
                self._sweep(range(key, before, -1), None, shares.__getitem__)

    def _marked(self, t: int) -> np.ndarray:
        """Return the objects that frame `t`'s marks bear on: any in view, if it has a click."""
        if t not in self._marks:
            return np.empty(0, int)
        given = self._marks[t].labels
        return np.setdiff1d(self.labels[self._scene.frames[t]] if 0 in given else given, [-1, 0])

    def _sweep(
        self, frames: range, memory: Memory | None, share_at: Callable[[int], np.ndarray]
    ) -> Memory:
        """Visit `frames`; ``share_at(t)`` says how far each label's odds there are replaced."""
        scene = self._scene
        evidence = Evidence(scene, self._movers, len(self._defined_at), frames.step, memory)
        for t in frames:
            nodes, share = scene.frames[t], share_at(t)
            if nodes.start == nodes.stop:
                continue
            if t in self._marks and self._marks[t].cleared:
                continue  # The sweep goes on from the frame before, as after a blank one.
            expected = np.flatnonzero(evidence.enter(t) * share)
            for label, columns in zip(
                expected, evidence.features(expected) if len(expected) else (), strict=True
            ):
                odds = self.log_odds[nodes, label]  # A view: writing to it writes to the table.
                odds += share[label] * (self._odds(t, columns) - odds)
            if len(expected) or t in self._marks:
                self.labels[nodes] = self._solve(t)
            evidence.leave(self.labels[nodes], self._marked(t))
        return evidence.memory

    def _odds(self, t: int, columns: dict[str, np.ndarray]) -> np.ndarray:
        """Score the nodes, but bar strangers: the score favours any mover that comes into view."""
        odds = self._score(t, columns) + OBJECT_BIAS
        unlike = np.minimum(columns["unlike_last_object"], columns["unlike_nearest_marked_object"])
        stranger = (unlike > _STRANGE) & (columns["carried_object"] < 0.05)
        return np.where(stranger, np.minimum(odds, -2), odds)

    def _solve(self, t: int) -> np.ndarray:
        nodes = self._scene.frames[t]
        costs = -self.log_odds[nodes] * self._scene.area[nodes, None]
        if t in self._marks:
            costs = np.where(self._marks[t].choices, costs, np.inf)
        edges, prices = self._scene.spatial_edges(t)
        return minimize_potts(costs, edges, SMOOTHNESS * prices).labels
