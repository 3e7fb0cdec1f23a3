"""What a frame's nodes have in common with an object, as marked and as last seen."""

from collections.abc import Callable
from dataclasses import dataclass, field
from operator import itemgetter

import numpy as np
from scipy.spatial.distance import cdist
from scipy.special import expit

from vidgraph.algorithms.grouping import mean_rows
from vidgraph.algorithms.neighbours import nearest_by_class
from vidgraph.algorithms.regions import table
from vidgraph.cues.cuts import is_scene_cut
from vidgraph.cues.flow import estimate_flow, warp
from vidgraph.features.objectness import carriers
from vidgraph.features.standard import in_working_pixels, working_flow
from vidgraph.graph.core import VideoGraph
from vidgraph.graph.pooling import local_map
from vidgraph.objects.evidence import (
    LEVELS,
    evidence,
    frame_edges,
    geodesic,
    nodes_of,
    places,
    relative_area,
    saturate,
    speed,
)
from vidgraph.objects.movers import Columns, mover_odds, systematic_sample
from vidgraph.video.pixels import to_grey

_FAR = 6.0
_K = 4  # nearest neighbours
_MOST_MARKED = 250, 550  # The marked nodes that are remembered: of each object, and of the rest.
_SHOTS = 4  # How many of the latest an object may come back in.
_WHOLE, _SHRINKING = 0.85, 0.97  # Of an object's remembered area: a whole view; its loss a frame.
_COASTING = 0.9  # The share of its velocity that a hidden object keeps from frame to frame.
_SEMANTIC_WEIGHT = 3.0  # It makes a gap in ``semantic`` about as telling as one in ``appearance``.


@dataclass(eq=False)
class Memory:
    """What a sweep knows. It needs no graph, so that it can be passed to another window.

    Attributes
    ----------
    marked, last, whole : structured ndarray
        Rows of `node_rows`: of the marked frames, of the last frame, and of each object when it
        was last wholly in view.
    pictures, paintings, present : list of ndarray
        For each recent shot, newest first: its last frame, that frame's labels, and which
        objects belong to the shot, in view or not.
    """

    marked: np.ndarray
    last: np.ndarray
    whole: np.ndarray
    pictures: list[np.ndarray] = field(default_factory=list)
    paintings: list[np.ndarray] = field(default_factory=list)
    present: list[np.ndarray] = field(default_factory=list)


def node_rows(graph: VideoGraph) -> np.ndarray:
    """Return what is remembered of each node, with a ``label`` and an ``age`` to be filled in."""

    def compute() -> np.ndarray:
        blank = np.zeros(graph.n_nodes)
        return table(
            np.float32,
            appearance=evidence(graph, "appearance"),
            semantic=_SEMANTIC_WEIGHT * evidence(graph, "semantic"),
            place=places(graph),
            flow=working_flow(graph),
            own_speed=speed(in_working_pixels(graph, evidence(graph, "own_motion"))),
            area=relative_area(graph),
            label=blank,
            age=blank,
        )

    return graph.cached(("node rows", *graph.node_attributes), compute)


class Matcher:
    """The state of a sweep over frames, in direction `step` (1 or -1).

    Call `enter` for each frame in turn, then `features` if any object is expected, then `leave`.
    """

    def __init__(self, graph: VideoGraph, n_labels: int, step: int, memory: Memory | None) -> None:
        self._graph, self._n_labels, self._step = graph, n_labels, step
        self._rows, self._movers = node_rows(graph), expit(mover_odds(graph))
        self._segments = evidence(graph, "segments").T
        none = self._rows[:0]
        self.memory = Memory(**vars(memory)) if memory else Memory(none, none, none)
        # Each label's area so far, in each segment of each level.
        self._votes = [np.zeros((ids.max() + 1, n_labels)) for ids in self._segments]
        self._t, self._shot = -2, -1  # The frame, and the place of its shot in the memory.

    def enter(self, t: int) -> np.ndarray:
        """Move to frame `t`, and return which labels may be in it."""
        graph, memory, before, self._t = self._graph, self.memory, self._t, t
        self._nodes, one_hot = nodes_of(graph, t), np.eye(self._n_labels, dtype=np.float32)
        if self._shot == 0 and before == t - self._step and graph.pixels.linked[min(before, t)]:
            links = carriers(graph)[self._step < 0][self._nodes][:, nodes_of(graph, before)]
            self._carried = links @ one_hot[memory.last["label"].astype(int)]
            return memory.present[0]
        # After a cut, a blank frame or a window's end, go on from a frame with the same view.
        rgb = graph.pixels.rgb(t)
        same = (i for i, picture in enumerate(memory.pictures) if not is_scene_cut(picture, rgb))
        self._shot = next(same, -1)
        if self._shot < 0:
            return np.zeros(self._n_labels, bool)
        flow = estimate_flow(to_grey(rgb), to_grey(memory.pictures[self._shot]))
        ids, n = local_map(graph, t)
        masks = (
            (memory.paintings[self._shot] == i).astype(np.float32) for i in range(self._n_labels)
        )
        self._carried = np.column_stack([mean_rows(ids, warp(mask, flow), n) for mask in masks])
        self._vote(self._carried)
        return memory.present[self._shot]

    def leave(self, labels: np.ndarray, sure: np.ndarray) -> None:
        """Take in the frame's `labels`. The user's marks vouch for those of the `sure` nodes."""
        memory, shot, rows = self.memory, self._shot, self._rows[self._nodes].copy()
        if shot < 0 and not sure.any():
            return
        rows["label"] = labels
        rows["place"] += self._step * rows["flow"]  # Where each will be in the next frame.
        if sure.any():
            self._learn(rows, sure)
        self._vote(np.eye(self._n_labels)[labels] * (1 + 2 * sure[:, None]))
        self._remember_whole_views(rows)
        present = np.isin(range(self._n_labels), labels) | (shot >= 0 and memory.present[shot])
        painting = np.append(labels, 0)[local_map(self._graph, self._t)[0]]
        newest = {"pictures": self._graph.pixels.rgb(self._t).copy(), "paintings": painting}
        for name, value in (newest | {"present": present}).items():
            others = [each for i, each in enumerate(getattr(memory, name)) if i != shot]
            setattr(memory, name, [value, *others][:_SHOTS])
        memory.last, self._shot = rows, 0

    def _vote(self, shares: np.ndarray) -> None:
        for ids, votes in zip(self._segments, self._votes, strict=True):
            np.add.at(votes, ids[self._nodes], shares * self._rows["area"][self._nodes, None])

    def _learn(self, rows: np.ndarray, sure: np.ndarray) -> None:
        """Remember newly marked nodes. They overrule what was known of nodes that look the same."""
        old, new = self.memory.marked, rows[sure]
        for ids, votes in zip(self._segments, self._votes, strict=True):
            votes[ids[self._nodes][sure]] = 0
        if len(old):
            gaps = cdist(old["appearance"], new["appearance"])
            old = old[
                (new["label"][gaps.argmin(axis=1)] == old["label"]) | (gaps.min(axis=1) > 0.7)
            ]
        both = np.concatenate([new, old])
        kept = []
        for label in np.unique(both["label"]):
            own = np.flatnonzero(both["label"] == label)
            weights = np.where(own < len(new), 2.0, 1.0)
            kept.append(own[np.unique(systematic_sample(weights, _MOST_MARKED[int(label == 0)]))])
        self.memory.marked = both[np.concatenate(kept)]

    def _remember_whole_views(self, rows: np.ndarray) -> None:
        """Keep the last whole view of each object that is now hidden in part, and move it along."""
        old, new = self.memory.whole.copy(), rows[rows["label"] > 0]
        was, now = (
            np.bincount(r["label"].astype(int), r["area"], self._n_labels) for r in (old, new)
        )
        hidden = now < _WHOLE * was
        for label in np.flatnonzero(~hidden & (now > 0)):
            # The flow at an outline is often the neighbour's, so the median stands for all.
            own = new["label"] == label
            new["flow"][own] = np.median(new["flow"][own], axis=0)
        old = old[hidden[old["label"].astype(int)]]
        old["flow"] *= _COASTING
        old["place"] += self._step * old["flow"]
        old["area"] *= np.where(now[old["label"].astype(int)] > 0, _SHRINKING, 1)
        old["age"] += 1
        self.memory.whole = np.concatenate([old, new[~hidden[new["label"].astype(int)]]])

    def features(self, labels: np.ndarray) -> list[Columns]:
        """Return named (n,) columns for each of `labels`: that object against all else."""
        graph, nodes, memory, rows = self._graph, self._nodes, self.memory, self._rows[self._nodes]
        recent = np.concatenate([memory.last, memory.whole[memory.whole["age"] > 0]])

        def nearest(describe: Callable, known: np.ndarray) -> np.ndarray:
            return nearest_by_class(
                describe(rows), describe(known), known["label"], self._n_labels, _K
            )

        gaps = {
            "marked_appearance": nearest(itemgetter("appearance"), memory.marked),
            "marked_semantic": nearest(itemgetter("semantic"), memory.marked),
            "recent": nearest(_in_motion, recent),
        }
        votes = [each[ids[nodes]] for ids, each in zip(self._segments, self._votes, strict=True)]
        shared = {
            "objectness": evidence(graph, "object")[nodes],
            "mover": self._movers[nodes],
            "speed": saturate(rows["own_speed"], 2),
            "size": np.sqrt(rows["area"].clip(max=4)),
            "border_distance": np.sqrt(evidence(graph, "border_distance")[nodes]),
            "finest_was_seen": votes[0].any(axis=1),
            "supervoxel_was_seen": votes[1].any(axis=1),
        }
        lengths, found = frame_edges(graph, self._t).separation, []
        for label in labels:
            own = np.arange(self._n_labels) == label
            inside, outside = self._carried[:, label], self._carried[:, ~own].sum(axis=1)
            columns = {"carried_object": inside, "carried_rest": outside}
            for side, which, carried in (("object", own, inside), ("rest", ~own, outside)):
                core = np.flatnonzero(carried > 0.7 * np.maximum(inside + outside, 0.6))
                columns[f"geodesic_to_{side}"] = np.sqrt(geodesic(lengths, core))
                for name, distances in gaps.items():
                    least, mean = _nearest(distances[:, which])
                    columns |= {f"{name}_gap_to_{side}": least, f"mean_{name}_gap_to_{side}": mean}
            for level, each in zip(LEVELS, votes, strict=True):
                columns[f"share_of_{level}"] = np.sqrt(each[:, label] / (each.sum(axis=1) + 1e-9))
            columns |= _expectations(rows, inside, recent[recent["label"] == label])
            # The user may have marked a part of a mover, one of several, or something still.
            for name in ("mover", "objectness"):
                both, either = (
                    rows["area"] @ f(shared[name], inside) for f in (np.minimum, np.maximum)
                )
                columns[f"fit_of_{name}"] = np.full(len(rows), fit := both / (either + 1e-9))
                columns[f"{name}_by_fit"] = (2 * shared[name] - 1) * fit**2
            found.append(shared | columns)
        return found


def _in_motion(rows: np.ndarray) -> np.ndarray:
    """Describe nodes for matching between neighbouring frames."""
    parts = (
        rows["appearance"],
        0.5 * rows["semantic"][:, :8],
        0.3 * rows["flow"],
        0.03 * rows["place"],
    )
    return np.hstack(parts)


def _nearest(distances: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the roots of the least, and of the mean of the few least, of (n, labels, k) gaps."""
    least = np.sort(distances.reshape(len(distances), -1))[:, :_K]
    n_known = max(np.isfinite(least[0]).sum(), 1)
    return np.sqrt(least[:, 0].clip(max=_FAR)), np.sqrt(least[:, :n_known].mean(1).clip(max=_FAR))


def _expectations(rows: np.ndarray, carried: np.ndarray, known: np.ndarray) -> Columns:
    """Compare a frame's nodes with where the object's `known` ones should be, and how they move."""
    place, flow, own = rows["place"], rows["flow"], rows["own_speed"]
    from_edge, from_centre, against_object = np.full((3, len(rows)), _FAR)
    if len(known):
        radius = np.sqrt(known["place"].var(axis=0).sum()) + 5
        from_edge = np.minimum(cdist(place, known["place"]).min(axis=1) / radius, _FAR)
        from_centre = np.minimum(speed(place - known["place"].mean(axis=0)) / radius, _FAR)
        core = carried > 0.6
        against_object = speed(
            flow - np.median(flow[core] if core.any() else known["flow"], axis=0)
        )
    whole = max(
        known["area"][known["age"] == age].sum() for age in (0, known["age"].max(initial=0))
    )
    of_object = {
        "object_speed": saturate(own @ carried / (carried.sum() + 1e-9), 2),
        "share_in_view": min(rows["area"] @ carried / (whole + 1e-9), 1),
        "object_size": saturate(whole, 10),
    }
    return {
        "radii_from_edge": np.sqrt(from_edge),
        "radii_from_centre": np.sqrt(from_centre),
        "speed_against_object": saturate(against_object, 2),
        "moves_with_object": own / (own + against_object + 0.5),
        **{name: np.full(len(rows), value) for name, value in of_object.items()},
    }
