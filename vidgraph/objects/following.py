"""Carrying labels from marked frames to the others, one Potts problem a frame.

Masks, boxes and the marks that define an object steer the sweeps. A small correction does not: a
sweep feeds on its own answers, so one doubtful superpixel could spoil all that follows. It only
pulls on the sweeps' odds, along short paths through the graph.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import dijkstra
from scipy.special import expit, logit

from vidgraph.algorithms.edges import adjacency
from vidgraph.algorithms.perceptron import load_perceptron
from vidgraph.algorithms.potts import minimize_potts
from vidgraph.features.merge_score import separation
from vidgraph.graph.core import VideoGraph
from vidgraph.objects.evidence import frame_edges, nodes_of, relative_area
from vidgraph.objects.marks import Marks
from vidgraph.objects.matching import Matcher, Memory, node_rows
from vidgraph.objects.movers import Columns
from vidgraph.objects.prompts import UNMARKED

SMOOTHNESS = 0.2
OBJECT_BIAS = 0.2  # In log odds. A part that is lost stays lost, so doubt favours the object.
_UNLIKE = 1.6  # The root of a gap in appearance that no change of light or pose gives in one frame.
_MOVER_SHARE = 0.5
_ABSENT = -20.0  # The log odds of an object where no sweep has looked for it.
# A correction adds the log odds that its own node lacked, and a margin. They fall off as exp(-d),
# so what was surer than that node holds. Here d is a geodesic distance plus the gap in appearance.
# The cap is for a click on a thin part, whose superpixel is mostly background. Chosen on DAVIS.
_MARGIN, _MOST_LACKING = 1.5, 4.0
_STEP = {"spatial": 0.1, "temporal": 0.017}  # The length of an edge that crosses no border.
_BORDER_LENGTH, _APPEARANCE_LENGTH = 20.0, 0.6
_CLOSE, _FARTHEST = 0.15, 5.0  # So close, a node counts as marked; so far, the pull ends.
_CLOSE_ON_A_MASK = 0.3  # No pull moves a mask, so there a click has only this reach.
_LARGE = 0.25  # A correction that takes this share from an object steers the sweeps after all.
_FAINT = 0.1  # log odds; a weaker pull is not worth solving a frame again

Score = Callable[[int, Columns], np.ndarray]  # From a frame and an object's features to log odds.


def shipped_score(t: int, columns: Columns) -> np.ndarray:
    """The `Score` that the package holds.

    A sweep keeps its own slips. So where the object is all that moves, `mover_odds`, which has no
    memory, gets a say of its own.
    """
    odds = load_perceptron(__package__, "object_score.npz").log_odds(columns)
    afresh = logit(columns["mover"].clip(1e-3, 1 - 1e-3))
    return odds + _MOVER_SHARE * columns["fit_of_mover"] ** 2 * (afresh - odds)


class Follower:
    """The sweeps over one graph, and the `labels` and `log_odds` that they leave at its nodes.

    Parameters
    ----------
    graph : VideoGraph
    marks : dict of int to Marks
        By frame.
    defined_at : (n_labels,) ndarray of int
        The frame that defines each object: below 0 for an earlier window, or past the last frame
        for a later one.
    score : callable
    """

    def __init__(
        self, graph: VideoGraph, marks: dict[int, Marks], defined_at: np.ndarray, score: Score
    ) -> None:
        self._graph, self._marks, self._defined_at, self._score = graph, marks, defined_at, score
        self.labels = np.zeros(graph.n_nodes, np.int32)
        self.log_odds = np.full((graph.n_nodes, len(defined_at)), _ABSENT, np.float32)
        self.log_odds[:, 0] = 0
        # Each node's distance from the nearest mark, the label that this pulls it to, and how hard.
        self._to_mark = np.full(graph.n_nodes, np.inf)
        self._pulled, self._pull = np.full(graph.n_nodes, UNMARKED), np.zeros(graph.n_nodes)
        self._steering = {t for t, each in marks.items() if not each.allowed.all()}
        self._steering |= marks.keys() & set(defined_at[1:].tolist())
        self._learnt = node_rows(graph)[:0]  # What the forward sweep kept of the marks.
        self._spread: set[int] = set()  # The frames whose corrections are in those three.

    @property
    def chance(self) -> np.ndarray:
        """(n_nodes,) chance of lying on any object, as the marks and sweeps have it."""
        odds = self._odds(slice(None))
        chance = expit(odds[:, 1:].max(axis=1) - odds[:, 0])
        return np.where(np.isin(self._graph.frame, list(self._marks)), self.labels > 0, chance)

    @property
    def confidence(self) -> np.ndarray:
        """(n_nodes,) from 0 where the two likeliest labels tie, to 1 where one is sure."""
        second, first = np.sort(self._odds(slice(None)), axis=1)[:, -2:].T
        return np.tanh((first - second) / 2)

    def forward(self, earlier: Memory | None) -> Memory:
        """Sweep to the last frame, following each object from the frame that defines it."""
        memory = self._sweep(range(self._graph.n_frames), earlier, lambda t: self._defined_at < t)
        self._learnt = memory.marked
        return memory

    def backward(self, later: Memory | None) -> Memory:
        """Sweep back from the last mark, to frames that `forward` reached without knowing it.

        Before an object's defining frame this sweep alone counts. Between two marked frames, it
        and the forward one count by nearness.
        """
        n_frames = self._graph.n_frames
        keys = np.array(sorted(t for t in self._steering if not self._marks[t].cleared), int)

        def share_at(t: int) -> np.ndarray:
            before, after = keys[keys <= t].max(initial=-1), keys[keys >= t].min(initial=n_frames)
            nearness = (t - before) / (after - before) if before < t < after < n_frames else 0
            return np.where(self._defined_at > t, 1, nearness)

        last = min(max(self._defined_at.max(), *keys, -1), n_frames - 1)
        none = self._learnt[:0]
        later = later or Memory(none, none, none)
        known = replace(later, marked=np.concatenate([later.marked, self._learnt]))
        memory = self._sweep(range(last, -1, -1), known, share_at)
        # A correction also pulls on the frames that a sweep had passed before it came.
        for t in np.unique(self._graph.frame[self._is_pulled(slice(None))]).tolist():
            nodes, marks = nodes_of(self._graph, t), self._marks.get(t)
            if not (marks and marks.cleared):
                self.labels[nodes] = self._solve(t, self._odds(nodes), marks)
        return memory

    def _sweep(
        self, frames: range, memory: Memory | None, share_at: Callable[[int], np.ndarray]
    ) -> Memory:
        """Visit `frames`; ``share_at(t)`` says how far each label's odds there are replaced."""
        matcher = Matcher(self._graph, len(self._defined_at), frames.step, memory)
        for t in frames:
            nodes, share, marks = nodes_of(self._graph, t), share_at(t), self._marks.get(t)
            if nodes.start == nodes.stop or (marks and marks.cleared):
                continue  # The sweep goes on from the frame before, as after a blank one.
            expected = np.flatnonzero((matcher.enter(t) * share)[1:]) + 1
            found = matcher.features(expected) if len(expected) else []
            for label, columns in zip(expected, found, strict=True):
                odds = self.log_odds[nodes, label]  # A view: writing to it writes to the table.
                odds += share[label] * (self._scored(t, columns) - odds)
            if marks and t not in self._spread:
                self._spread_corrections(t, marks)
            if len(expected) or marks:
                self.labels[nodes] = self._solve(t, self._odds(nodes), marks)
            matcher.leave(*self._passed_on(t, marks, is_last=t == frames[-1]))
        return matcher.memory

    def _scored(self, t: int, columns: Columns) -> np.ndarray:
        """Score the nodes. The score favours any mover that comes into view, so bar the unlike."""
        odds = self._score(t, columns) + OBJECT_BIAS
        gap = np.minimum(
            columns["recent_gap_to_object"], columns["marked_appearance_gap_to_object"]
        )
        return np.where(
            (gap > _UNLIKE) & (columns["carried_object"] < 0.05), odds.clip(max=-2), odds
        )

    def _spread_corrections(self, t: int, marks: Marks) -> None:
        """Let the marks that correct frame `t` pull on all nodes to which they are the nearest.

        Paths run through space and time, and are short within one thing. So a correction holds in
        the frames either side, until a border or another mark is in the way.
        """
        nodes, choices = nodes_of(self._graph, t), marks.choices
        wanted = np.where(choices, self.log_odds[nodes], -np.inf).argmax(axis=1)
        had = self.log_odds[nodes].argmax(axis=1)
        # The marks that define an object correct nothing, but for clicks on a mask or on another.
        amends = marks.touched & ((had > 0) | ~marks.allowed[:, 1:].all())
        corrects = np.where(self._defined_at[wanted] == t, amends, (wanted != had) | marks.touched)
        odds, rows = self.log_odds[nodes], np.arange(len(wanted))
        lacking = odds[rows, had] - odds[rows, wanted]
        # A click on a node that is right already, or on sure background beside the object, is about
        # the outline. Its superpixel says nothing of others.
        u, v = np.vstack([pairs := frame_edges(self._graph, t).pairs, pairs[:, ::-1]]).T
        beside = np.isin(rows, u[had[v] == wanted[u]]) & (had == 0) & (lacking > _MOST_LACKING)
        if marks.allowed.all():  # On a mask, a click amends that mask, whatever the sweep had.
            corrects &= ~(marks.touched & ((wanted == had) | beside))
        self._spread.add(t)
        if not corrects.any():
            return
        # Within a mask, clicks are the only marks that count, or they would be hemmed in.
        settled = (marks.labels != UNMARKED) | ~choices[:, 1:].all(axis=1)
        sources = np.flatnonzero(marks.touched if marks.touched.any() else settled)
        distance, _, source = dijkstra(
            _lengths(self._graph),
            True,
            nodes.start + sources,
            True,
            limit=_FARTHEST,
            min_only=True,
        )
        reached, looks = np.flatnonzero(np.isfinite(distance)), node_rows(self._graph)["appearance"]
        gaps = np.square(looks[reached] - looks[source[reached]]).sum(axis=1)
        distance[reached] += _APPEARANCE_LENGTH * gaps
        nearer = reached[distance[reached] <= self._to_mark[reached]]
        mark = source[nearer] - nodes.start
        strength = lacking.clip(max=_MOST_LACKING) + _MARGIN
        self._pull[nearer] = strength[mark] * np.exp(-distance[nearer])
        self._to_mark[nearer] = distance[nearer]
        self._pulled[nearer] = np.where(corrects, wanted, UNMARKED)[mark]

    def _odds(self, nodes: slice) -> np.ndarray:
        """Return `log_odds`, with the pull of the corrections."""
        pulled = self._pulled[nodes, None] == np.arange(len(self._defined_at))
        return self.log_odds[nodes] + pulled * self._pull[nodes, None]

    def _is_pulled(self, nodes: slice) -> np.ndarray:
        return (self._pulled[nodes] != UNMARKED) & (self._pull[nodes] > _FAINT)

    def _solve(self, t: int, odds: np.ndarray, marks: Marks | None) -> np.ndarray:
        nodes, edges = nodes_of(self._graph, t), frame_edges(self._graph, t)
        costs = -odds * relative_area(self._graph)[nodes, None]
        if marks:
            # What a click is guessed to claim gives way to the objects that were there already.
            choices, had, pulled = (
                marks.choices,
                self.log_odds[nodes].argmax(axis=1),
                self._pulled[nodes],
            )
            guessed = marks.allowed.all(axis=1) & ~marks.touched & (marks.labels > 0)
            # Close to a correcting click, everything else gives way.
            reach = _CLOSE if marks.allowed.all() else _CLOSE_ON_A_MASK
            close = marks.touched.any() & (self._to_mark[nodes] < reach) & (pulled != UNMARKED)
            for rows, label in (
                (guessed & (had > 0) & (self._defined_at[had] < t), had),
                (close, pulled),
            ):
                choices[rows] = label[rows, None] == np.arange(odds.shape[1])
            costs = np.where(choices, costs, np.inf)
        labels = minimize_potts(costs, edges.pairs, SMOOTHNESS * edges.smoothness).labels
        # No object is too small: one that smoothing alone wipes out keeps its best nodes.
        cheapest = costs.argmin(axis=1)
        return np.where(np.isin(cheapest, labels), labels, cheapest)

    def _passed_on(
        self, t: int, marks: Marks | None, is_last: bool
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return the labels from which the sweep goes on, and which of them are worth learning."""
        nodes = nodes_of(self._graph, t)
        labels, pulled = self.labels[nodes], self._is_pulled(nodes)
        plain = self._solve(t, self.log_odds[nodes], None) if marks or pulled.any() else labels
        if marks and t not in self._steering:
            if self._share_taken(nodes, plain, labels) >= _LARGE:
                self._steering.add(t)
            elif not np.isin(labels[marks.touched & (labels > 0)], plain).all():
                # A glimpse of a lost object is followed, but it is a poor example of its looks.
                return labels, np.zeros(len(labels), bool)
        if marks and t in self._steering:
            whole = t in self._defined_at[1:] or not marks.allowed.all()
            return labels, whole | marks.touched | (pulled & (self._to_mark[nodes] < _CLOSE))
        if is_last:  # No pull reaches the next window, so there the sweep must know of it.
            return labels, labels != plain
        return plain, np.zeros(len(plain), bool)

    def _share_taken(self, nodes: slice, before: np.ndarray, after: np.ndarray) -> float:
        """Return the largest share of any object that it loses between two labellings of a frame.

        It is a share of the object's mean area so far, since little of it may show in this frame.
        """
        area, frame, shares = relative_area(self._graph), self._graph.frame, [0.0]
        for label in np.setdiff1d(before[before != after], 0):
            held, taken = self.labels == label, area[nodes] @ ((before == label) & (after != label))
            usual = area[held].sum() / max(len(np.unique(frame[held])), 1)
            shares.append(taken / max(usual, taken))
        return max(shares)


def _lengths(graph: VideoGraph) -> sparse.csr_array:
    """Return the matrix along which corrections spread. Squaring makes weak borders cheap."""

    def compute() -> sparse.csr_array:
        step = np.where(graph.base.mask("temporal"), _STEP["temporal"], _STEP["spatial"])
        return adjacency(graph.n_nodes, graph.edges, _BORDER_LENGTH * separation(graph) ** 2 + step)

    return graph.cached("correction lengths", compute)
