"""The odds that each node lies on something that moves by itself, in two learned steps.

The first weighs motion, looks and change against a fixed background. The second sees the first's
answers all over the shot, and so learns what this video's objects look like (auto-context; Tu
2008). That keeps an object that pauses, and drops moving water and parallax.
"""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import spsolve_triangular
from scipy.special import expit

from vidgraph.algorithms.edges import adjacency
from vidgraph.algorithms.grouping import mean_rows
from vidgraph.algorithms.neighbours import nearest_by_class
from vidgraph.algorithms.perceptron import load_perceptron
from vidgraph.cues.background import N_SAMPLES, Background, estimate_background, lit_like
from vidgraph.features.objectness import camera_models, carriers
from vidgraph.objects.scene import Scene, geodesic, saturate, speed
from vidgraph.support.parallel import spread

Columns = dict[str, np.ndarray]
Backgrounds = list[Background | None]  # One for each frame.

_MOST_DRIFT = 4.0  # working pixels
_N_EXAMPLES, _K = 150, 4  # Examples of each class that a node's look is compared with; nearest.
_KNOWN = 3.0  # The log odds of what the flow carries from an object of the window before.
_NEARBY = 8  # Frames that share one set of examples.


@dataclass(frozen=True, eq=False)
class Movers:
    """Each node's `log_odds`, and each frame's empty scene where the camera is fixed."""

    log_odds: np.ndarray
    backgrounds: Backgrounds


def score_movers(
    scene: Scene, background: Background | None = None, known: np.ndarray | None = None
) -> Movers:
    """Run both steps. An earlier window may pass its `background`, and the nodes `known` to it."""
    backgrounds = backgrounds_of(scene, background)
    cues = cue_features(scene, backgrounds)
    first = load_perceptron(__package__, "mover_cues.npz").log_odds(cues)
    if known is not None and known.any() and backgrounds[0] is None:
        shared = scene.graph.frame <= scene.graph.frame[known].max()
        from_known, from_any = along_flow(scene, np.column_stack([known, shared]), 1).T
        first = np.where(from_known > 0.8 * from_any, np.maximum(first, _KNOWN), first)
    context = context_features(scene, backgrounds, first)
    second = load_perceptron(__package__, "mover_context.npz").log_odds(cues | context)
    return Movers(second, backgrounds)


def backgrounds_of(scene: Scene, earlier: Background | None = None) -> Backgrounds:
    """Return each frame's empty scene, or None in a shot whose camera moves."""
    pixels, shifts = scene.graph.pixels, camera_models(scene.graph)[:, 0]

    def of_shot(shot: range) -> Backgrounds:
        chosen = np.unique(np.linspace(shot[0], shot[-1], N_SAMPLES).round().astype(int))
        found = estimate_background([pixels.rgb(t) for t in chosen], None if shot[0] else earlier)
        if found is not None and np.ptp(shifts[shot].cumsum(axis=0), axis=0).max() > _MOST_DRIFT:
            # Over a plain backdrop the flow is the objects' own, and says nothing of the camera.
            found = found if found.is_plain else None
        return [found] * len(shot)

    return [background for shot in spread(of_shot, scene.shots) for background in shot]


def cue_features(scene: Scene, backgrounds: Backgrounds) -> Columns:
    """Return what the first step reads."""
    graph, value = scene.graph, scene.graph.node_values
    own = speed(scene.own_motion)
    ranks = [
        np.quantile(own[nodes] if own[nodes].size else 0, [0.5, 0.98]) for nodes in scene.frames
    ]
    usual, fastest = np.array(ranks)[graph.frame].T
    relative = np.minimum(own / (fastest + 0.2), 1.5)
    # Flow that bends smoothly is parallax; an object is walled in by jumps.
    u, v = graph.edges_of("spatial").T
    jumps = (speed(scene.flow[u] - scene.flow[v]) / (fastest[u] + 0.3)) ** 2
    walls = adjacency(graph.n_nodes, graph.edges_of("spatial"), jumps)
    walled_in = np.sqrt(geodesic(walls, np.flatnonzero(scene.on_border)))
    change, darker, recolored = _changes(scene, backgrounds).T
    local = {
        "objectness": scene.objectness,
        "relative_speed": relative,
        "speed_over_noise": saturate(own, 3 * usual + 0.1),
        "moving_object": np.sqrt(scene.objectness * relative),
        "walled_in_by_motion": walled_in,
        "change": change,
    }
    steady = along_flow(scene, scene.own_motion, 0.75)
    overlap, visible = (graph.edge_values(name, "temporal") for name in ("overlap", "visible"))
    offset = scene.place / graph.pixels.working_size[::-1] - 0.5
    return {
        **local,
        **_in_context(scene, local, ("coarse", "finest")),
        **(bearings := _bearings(scene)),
        **_in_context(scene, bearings, ("finest",)),
        **{
            f"border_share_of_{level}_segment": np.sqrt(_mean_by(scene, ids, scene.on_border))
            for level, ids in scene.segments.items()
        },
        "speed": saturate(own, 1),
        "steady_speed": saturate(speed(steady), 0.3 * fastest + 0.1),
        "usual_speed_in_frame": saturate(usual, 0.5),
        "top_speed_in_frame": saturate(fastest, 2),
        "flow_agrees": mean_rows(graph.edges_of("temporal")[:, 0], visible, len(own), overlap),
        "texture": saturate(value("lab_std")[:, 0], 4),
        "size": np.sqrt(scene.area.clip(max=6)),
        "border_distance": np.sqrt(scene.border_distance),
        "off_centre": speed(offset),
        "camera_is_fixed": np.array([each is not None for each in backgrounds])[graph.frame],
        "darker_than_background": darker,
        "other_color_than_background": recolored,
    }


def _bearings(scene: Scene) -> Columns:
    """Compare own motion with the camera's flow.

    Parallax runs along that flow, and an object that the camera follows runs against it.
    """
    (dx, dy), camera = scene.own_motion.T, scene.flow - scene.own_motion
    scale = (speed(camera) + 0.3) * (speed(scene.own_motion) + 0.3)
    return {
        "followed_by_camera": saturate(speed(camera) + 0.3, speed(scene.flow) + 0.3),
        "motion_along_camera": (dx * camera[:, 0] + dy * camera[:, 1]) / scale,
        "motion_across_camera": np.abs(dx * camera[:, 1] - dy * camera[:, 0]) / scale,
    }


def _changes(scene: Scene, backgrounds: Backgrounds) -> np.ndarray:
    """Return (n_nodes, 3): how much differs from the background, and two signs of a shadow."""

    def in_frame(t: int) -> np.ndarray:
        if (background := backgrounds[t]) is None:
            return np.zeros((len(scene.area[scene.frames[t]]), 3))
        rgb = scene.graph.pixels.rgb(t)
        now, empty = (
            scene.pool(t, each) + 8 for each in (lit_like(rgb, background.image), background.image)
        )
        ratios = np.log(now / empty)  # A shadow scales the three channels alike.
        shadow = np.tanh(-2 * ratios.mean(axis=1)), saturate(np.ptp(ratios, axis=1), 0.1)
        return np.column_stack([scene.pool(t, background.change(rgb)), *shadow])

    return np.vstack(spread(in_frame, range(len(backgrounds))))


def context_features(scene: Scene, backgrounds: Backgrounds, log_odds: np.ndarray) -> Columns:
    """Return what the second step reads besides, given the first step's `log_odds`."""
    graph, chance = scene.graph, expit(log_odds)

    def around_the_object(t: int) -> np.ndarray:
        nodes = scene.frames[t]
        best = chance[nodes].max(initial=1e-9)
        centre, deviation = scene.spread_of(t, (chance[nodes] / best) ** 3)
        distance = speed((scene.place[nodes] - centre) / deviation)
        # Under a fixed camera the movers may be many, and the background says more.
        close_up = chance[nodes] if backgrounds[t] else scene.close_up(t, chance[nodes])
        return np.column_stack([close_up, saturate(distance, 2), chance[nodes] / best])

    close_up, distance, rank = np.vstack(spread(around_the_object, range(graph.n_frames))).T
    spatial = graph.base.mask("spatial")
    neighbours = adjacency(graph.n_nodes, graph.edges[spatial], scene.smoothness[spatial] + 0.01)
    like_object, like_rest = _likeness(scene, chance).T
    local = {
        "chance": chance,
        "close_up": close_up,
        "likeness": saturate(like_rest, like_object + 1e-6),
    }
    return {
        **local,
        **_in_context(scene, local, tuple(scene.segments)),
        "log_odds": log_odds.clip(-8, 8),
        "chance_over_best_in_frame": rank,
        "chance_of_neighbours": neighbours @ chance / (neighbours.sum(axis=1) + 1e-9),
        "chance_long_along_flow": along_flow(scene, chance[:, None], 0.97)[:, 0],
        "distance_from_objects": distance,
        "unlike_objects": saturate(like_object, 1),
        "unlike_the_rest": saturate(like_rest, 1),
    }


def _likeness(scene: Scene, chance: np.ndarray) -> np.ndarray:
    """Return (n_nodes, 2) distances in looks to likely objects, and to the rest, in the shot."""

    def compare(job: tuple[range, range]) -> np.ndarray:
        shot, frames = job
        nodes, others = scene.nodes_of(frames), scene.nodes_of(shot)
        # Examples come from the whole shot, and most from near in time.
        gaps = np.abs(scene.graph.frame[others] - np.mean(frames))
        weight, p = np.sqrt(scene.area[others]) / (gaps + _NEARBY), chance[others]
        examples = [
            _systematic_sample(weight * w) for w in (p**3, (1 - p) ** 3 * (p + 0.02) ** 0.5)
        ]
        classes = np.repeat([0, 1], list(map(len, examples)))
        known = scene.look[others][np.concatenate(examples)]
        return nearest_by_class(scene.look[nodes], known, classes, 2, _K).mean(axis=2).clip(max=9)

    jobs = [
        (shot, shot[i : i + _NEARBY]) for shot in scene.shots for i in range(0, len(shot), _NEARBY)
    ]
    return np.vstack(spread(compare, jobs))


def _systematic_sample(weights: np.ndarray) -> np.ndarray:
    """Choose indices in proportion to `weights`, at even steps and so with no random numbers."""
    if not len(weights):
        return np.empty(0, int)
    totals = weights.cumsum()
    return totals.searchsorted((np.arange(_N_EXAMPLES) + 0.5) / _N_EXAMPLES * totals[-1])


def _in_context(scene: Scene, local: Mapping[str, np.ndarray], levels: tuple[str, ...]) -> Columns:
    """Average each column along the flow, and over each node's segment at `levels`."""
    values = np.column_stack(list(local.values()))
    means = {
        f"of_{level}_segment": _mean_by(scene, scene.segments[level], values) for level in levels
    }
    means["along_flow"] = along_flow(scene, values, 0.8)
    return {
        f"{name}_{where}": mean[:, i]
        for where, mean in means.items()
        for i, name in enumerate(local)
    }


def _mean_by(scene: Scene, segments: np.ndarray, values: np.ndarray) -> np.ndarray:
    return mean_rows(segments, values, segments.max() + 1, scene.area)[segments]


def along_flow(scene: Scene, values: np.ndarray, decay: float) -> np.ndarray:
    """Average (n_nodes, D) values over each node's past and future, by ``decay ** frames``.

    The sum over the past obeys ``s = v + decay * C s``, where C carries values a frame forward.
    Nodes are numbered frame by frame, so that system is triangular, as is the future's.
    """
    weighted = np.column_stack([values, np.ones(len(values))])
    identity = sparse.eye_array(len(values), format="csr")
    past, future = (
        spsolve_triangular(identity - decay * carrier, weighted, lower, unit_diagonal=True)
        for carrier, lower in zip(carriers(scene.graph), (True, False), strict=True)
    )
    sums = past + future
    return sums[:, :-1] / sums[:, -1:]
