"""What a frame's nodes have in common with an object, as marked and as last seen."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.spatial.distance import cdist

from vidgraph.algorithms.neighbours import nearest_by_class
from vidgraph.cues.cuts import is_scene_cut
from vidgraph.cues.flow import estimate_flow, warp
from vidgraph.features.objectness import carriers
from vidgraph.objects.scene import LEVELS, Scene, geodesic, saturate, speed
from vidgraph.video.pixels import to_grey

_FAR = 6.0
_K = 4  # nearest neighbours
_MARKED_FRAMES = 4  # How many of the latest are remembered.
_SHOTS = 4  # How many of the latest an object may come back in.
_CLOSE_UPS = 4  # Objects a frame, the largest, that get a run of the close-up network each.


@dataclass(frozen=True, eq=False)
class Sighting:
    """A labelled frame. It needs no graph, so that it can be passed to another window.

    Attributes
    ----------
    labels, area, look, place, flow : (n, ...) ndarray
        Of its nodes; see `Scene`.
    rgb, node_map : (h, w, ...) ndarray
        Its picture, and its nodes, from 0.
    in_shot : (n_labels,) ndarray of bool
        The objects that belong to its shot, in view or not.
    """

    labels: np.ndarray
    area: np.ndarray
    look: np.ndarray
    place: np.ndarray
    flow: np.ndarray
    rgb: np.ndarray
    node_map: np.ndarray
    in_shot: np.ndarray


@dataclass(frozen=True, eq=False)
class Memory:
    """The looks and labels of the marked nodes, and the last sighting in each recent shot."""

    looks: np.ndarray
    labels: np.ndarray
    sightings: tuple[Sighting, ...] = ()


class Evidence:
    """The state of a sweep over frames, in direction `step` (1 or -1).

    Call `enter` for each frame in turn, then `features` if any object is expected, then `leave`.
    `movers` holds each node's chance by `find_objects`.
    """

    def __init__(
        self, scene: Scene, movers: np.ndarray, n_labels: int, step: int, memory: Memory | None
    ) -> None:
        self._scene, self._movers, self._n_labels, self._step = scene, movers, n_labels, step
        self.memory = memory or Memory(scene.look[:0], np.empty(0, int))
        # Each label's area so far, in each segment of each level.
        self._votes = {k: np.zeros((v.max() + 1, n_labels)) for k, v in scene.segments.items()}
        self._last: Sighting | None = None
        self._t = -2

    def enter(self, t: int) -> np.ndarray:
        """Move to frame `t`, and return which labels may be in it."""
        scene, before, self._t = self._scene, self._t, t
        one_hot = np.eye(self._n_labels, dtype=np.float32)
        if self._last and before == t - self._step and scene.graph.pixels.linked[min(before, t)]:
            links = carriers(scene.graph)[self._step < 0][scene.frames[t]][:, scene.frames[before]]
            self._carried = links @ one_hot[self._last.labels]
            return self._last.in_shot
        # After a cut, a blank frame or a window's end, go on from a sighting of the same view.
        rgb = scene.graph.pixels.rgb(t)
        same = (seen for seen in self.memory.sightings if not is_scene_cut(seen.rgb, rgb))
        self._last = next(same, None)
        if self._last is None:
            return np.zeros(self._n_labels, bool)
        flow = estimate_flow(to_grey(rgb), to_grey(self._last.rgb))
        painted = np.append(self._last.labels, 0)[self._last.node_map]
        moved = (
            warp((painted == label).astype(np.float32), flow) for label in range(self._n_labels)
        )
        self._carried = np.column_stack([scene.pool(t, mask) for mask in moved])
        self._vote(self._carried)
        return self._last.in_shot

    def leave(self, labels: np.ndarray, marked: np.ndarray) -> None:
        """Take in the frame's `labels`. `marked` lists the objects that the user marked in it."""
        scene, t, last = self._scene, self._t, self._last
        nodes, pixels = scene.frames[t], scene.graph.pixels
        if last is None and not len(marked):
            return
        if len(marked):
            self._learn(labels, marked)
        self._vote(np.eye(self._n_labels)[labels] * (3 if len(marked) else 1))
        in_shot = np.isin(np.arange(self._n_labels), marked) | (last.in_shot if last else False)
        self._last = Sighting(
            labels.copy(),
            scene.area[nodes].copy(),
            scene.look[nodes].copy(),
            scene.place[nodes].copy(),
            scene.flow[nodes].copy(),
            pixels.rgb(t).copy(),
            np.maximum(pixels.node_map[t] - nodes.start, -1),
            in_shot,
        )
        others = [seen for seen in self.memory.sightings if seen is not last]
        self.memory = replace(self.memory, sightings=(self._last, *others)[:_SHOTS])

    def _vote(self, shares: np.ndarray) -> None:
        nodes = self._scene.frames[self._t]
        for level, votes in self._votes.items():
            np.add.at(
                votes, self._scene.segments[level][nodes], (shares.T * self._scene.area[nodes]).T
            )

    def _learn(self, labels: np.ndarray, marked: np.ndarray) -> None:
        nodes, old = self._scene.frames[self._t], self.memory
        newcomer = np.isin(labels, np.setdiff1d(marked, old.labels))
        # Until now a newcomer passed for background, so that much is forgotten.
        kept = (old.labels > 0) | ~newcomer.any()
        for level, votes in self._votes.items():
            votes[self._scene.segments[level][nodes][newcomer], 0] = 0
        looks = np.vstack([self._scene.look[nodes], old.looks[kept]])
        known, room = np.append(labels, old.labels[kept]), _MARKED_FRAMES * len(labels)
        kept = (np.arange(len(known)) < room) | ~np.isin(known, known[:room])
        self.memory = replace(old, looks=looks[kept], labels=known[kept])

    def features(self, labels: np.ndarray) -> list[dict[str, np.ndarray]]:
        """Return named (n,) columns for each of `labels`: that object against all else."""
        scene, t, last = self._scene, self._t, self._last
        assert last is not None
        nodes = scene.frames[t]
        look, place, flow = scene.look[nodes], scene.place[nodes], scene.flow[nodes]
        moved = last.place + self._step * last.flow
        as_marked = nearest_by_class(
            look, self.memory.looks, self.memory.labels, self._n_labels, _K
        )
        as_last = nearest_by_class(
            np.column_stack([look, 0.3 * flow, 0.03 * place]),
            np.column_stack([last.look, 0.3 * last.flow, 0.03 * moved]),
            last.labels,
            self._n_labels,
            _K,
        )
        votes = {level: each[scene.segments[level][nodes]] for level, each in self._votes.items()}
        totals = {level: each.sum(axis=1) for level, each in votes.items()}
        everything = np.ones(self._n_labels, bool)
        shared = {
            "objectness": scene.objectness[nodes],
            "mover": self._movers[nodes],
            "speed": saturate(speed(scene.own_motion[nodes]), 2),
            "size": np.sqrt(scene.area[nodes].clip(max=4)),
            "border_distance": np.sqrt(scene.border_distance[nodes]),
            "unlike_last_frame": np.sqrt(_nearest(as_last, everything, _K)),
            **{f"{level}_segment_was_seen": totals[level] > 0 for level in ("fine", "finest")},
        }
        largest = labels[np.argsort(-np.bincount(last.labels, last.area, self._n_labels)[labels])]
        lengths, found = scene.separations(t), []
        for label in labels:
            own = np.arange(self._n_labels) == label
            inside, outside = self._carried[:, label], self._carried[:, ~own].sum(axis=1)
            columns = {"carried_object": inside, "carried_rest": outside}
            for side, which, carried in (("object", own, inside), ("rest", ~own, outside)):
                core = np.flatnonzero(carried > 0.7 * np.maximum(inside + outside, 0.6))
                columns[f"geodesic_to_{side}"] = np.sqrt(geodesic(lengths, core))
                columns[f"unlike_nearest_marked_{side}"] = _nearest(as_marked, which, 1)
                columns[f"unlike_marked_{side}"] = _nearest(as_marked, which, _K)
                columns[f"unlike_last_{side}"] = _nearest(as_last, which, 1)
            for level in LEVELS:
                share = votes[level][:, label] / (totals[level] + 1e-9)
                columns[f"share_of_{level}_segment"] = np.sqrt(share)
            was = last.labels == label
            columns |= self._expectations(inside, moved[was], last.flow[was])
            columns |= self._endorsements(inside, label in largest[:_CLOSE_UPS])
            found.append(shared | columns)
        return found

    def _expectations(
        self, carried: np.ndarray, places: np.ndarray, flows: np.ndarray
    ) -> dict[str, np.ndarray]:
        """Compare the nodes with where the object's nodes should be, and how they move."""
        scene, nodes = self._scene, self._scene.frames[self._t]
        place, flow, own = scene.place[nodes], scene.flow[nodes], speed(scene.own_motion[nodes])
        from_edge, from_centre, against_object = np.full((3, len(place)), _FAR)
        if len(places):
            radius = np.sqrt(places.var(axis=0).sum()) + 5
            from_edge = np.minimum(cdist(place, places).min(axis=1) / radius, _FAR)
            from_centre = np.minimum(speed(place - places.mean(axis=0)) / radius, _FAR)
            core = carried > 0.6
            against_object = speed(flow - np.median(flow[core] if core.any() else flows, axis=0))
        object_speed = own @ carried / (carried.sum() + 1e-9)
        return {
            "radii_from_edge": np.sqrt(from_edge),
            "radii_from_centre": np.sqrt(from_centre),
            "speed_against_object": saturate(against_object, 2),
            "moves_with_object": own / (own + against_object + 0.5),
            "object_speed": np.full(len(place), saturate(object_speed, 2)),
            "object_was_in_view": np.full(len(place), len(places) > 0),
        }

    def _endorsements(self, carried: np.ndarray, close_up: bool) -> dict[str, np.ndarray]:
        """Return what the prompt-free cues say, each weighted by how well it fits the object.

        The user may have marked a part of a mover, one of several, or something that keeps still.
        """
        scene, t = self._scene, self._t
        area = scene.area[scene.frames[t]]
        looks = scene.close_up(t, carried) if close_up and carried.any() else carried
        columns = {"close_up": looks}
        for name, chance in (("close_up", looks), ("mover", self._movers[scene.frames[t]])):
            fit = area @ np.minimum(chance, carried) / (area @ np.maximum(chance, carried) + 1e-9)
            columns[f"fit_of_{name}"] = np.full(len(area), fit)
            columns[f"{name}_by_fit"] = (2 * chance - 1) * fit**2
        return columns


def _nearest(distances: np.ndarray, labels: np.ndarray, k: int) -> np.ndarray:
    """Return the root of the mean distance to the `k` nearest nodes with any of some labels."""
    nearest = np.sort(distances[:, labels].reshape(len(distances), -1))[:, :k]
    nearest = nearest[:, np.isfinite(nearest[0])]
    return np.sqrt(
        nearest.mean(axis=1).clip(max=_FAR) if nearest.size else np.full(len(distances), _FAR)
    )
