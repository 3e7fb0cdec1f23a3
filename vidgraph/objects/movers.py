"""The odds that each node lies on something that moves by itself, in two learned steps.

The first weighs motion, looks and change against a fixed background. The second sees the first's
answers all over the shot, and so learns what this video's objects look like (auto-context; Tu
2008). That keeps an object that pauses, and drops moving water and parallax.
"""

from collections.abc import Mapping

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import spsolve_triangular
from scipy.special import expit, logit

from vidgraph.algorithms.edges import adjacency
from vidgraph.algorithms.grouping import group_pairs, mean_rows
from vidgraph.algorithms.neighbours import nearest_by_class
from vidgraph.algorithms.perceptron import load_perceptron
from vidgraph.algorithms.potts import minimize_potts
from vidgraph.cues.semantics import semantic_maps
from vidgraph.features.objectness import carriers
from vidgraph.features.standard import in_working_pixels, working_flow
from vidgraph.graph.core import VideoGraph
from vidgraph.graph.pooling import per_node
from vidgraph.objects.evidence import (
    LEVELS,
    MEASURED,
    evidence,
    geodesic,
    nodes_of,
    on_border,
    places,
    relative_area,
    saturate,
    shots,
    smoothness,
    speed,
    subtraction,
)
from vidgraph.support.parallel import spread
from vidgraph.video.pixels import resize

Columns = dict[str, np.ndarray]

SMOOTHNESS = 0.15
_SURE = 4.0  # log odds
_BIAS = 0.4  # In log odds. With no empty scene to compare with, thin parts are easily missed.
_N_EXAMPLES, _K = 150, 4  # Examples of each class that a node is compared with; the nearest.
_KNOWN = 3.0  # The log odds of what the flow carries from an object of the window before.
_CLOSE_UP, _FRAMINGS = 128 * 160, (2.8, 3.4, 4.0)  # Pixels; half widths, in standard deviations.
_NEARBY = 8  # Frames that share one set of examples.


def object_evidence(graph: VideoGraph) -> Columns:
    """Return all that `find_objects` and `propagate` read from the nodes, by name.

    A node attribute of one of these names is used in place of the computed values. So set
    ``background_change`` to bring your own background model, or ``mover_odds`` your own detector.

    Parameters
    ----------
    graph : VideoGraph
        A built graph. It is left unchanged.

    Returns
    -------
    evidence : dict of str to (n_nodes, ...) ndarray
        docs/objects.md lists the names.

    Examples
    --------
    >>> import vidgraph as vg
    >>> graph = vg.build_graph(vg.sample_clip(4))
    >>> odds = object_evidence(graph)["mover_odds"]
    >>> bool(odds[graph.node_at(0, 109, 67)] > 0 > odds[graph.node_at(0, 5, 5)])  # cup, and sky
    True
    """
    return {name: evidence(graph, name) for name in MEASURED} | {"mover_odds": mover_odds(graph)}


def mover_odds(graph: VideoGraph, known: np.ndarray | None = None) -> np.ndarray:
    """Run both steps. An earlier window may pass the nodes `known` to it as movers."""

    def compute() -> np.ndarray:
        cues = cue_features(graph)
        # What looks like an object and is not in the empty scene has moved, whatever the flow says.
        both = (cues["change"] * cues["objectness"]).clip(0, expit(_SURE))
        least = np.where(both > 0.5, logit(both), -np.inf)
        first = np.maximum(load_perceptron(__package__, "mover_cues.npz").log_odds(cues), least)
        if known is not None and known.any():
            shared = graph.frame <= graph.frame[known].max()
            from_known, from_any = along_flow(graph, np.column_stack([known, shared]), 1).T
            first = np.where(from_known > 0.8 * from_any, np.maximum(first, _KNOWN), first)
        context = context_features(graph, first)
        second = load_perceptron(__package__, "mover_context.npz").log_odds(cues | context)
        return np.maximum(second, least)

    if "mover_odds" in graph.node_attributes:
        return graph.node_values("mover_odds")
    # Adding an attribute clears no cache, so the key says which were there.
    return graph.cached(
        ("mover odds", *(name in graph.node_attributes for name in MEASURED)), compute
    )


def foreground(graph: VideoGraph) -> np.ndarray:
    """Say whether each node lies on a mover, by one Potts problem over the whole graph."""
    odds = mover_odds(graph)

    def compute() -> np.ndarray:
        # An object can pass for parallax in some frames, so a segment that mostly moves helps it.
        means = _in_context(graph, {"odds": odds.clip(-_SURE, _SURE)}, ("supervoxel", "thing"))
        support = np.maximum(means["odds_of_supervoxel"], means["odds_of_thing"]).clip(0)
        gains = (odds + (_BIAS + support) * ~_camera_is_fixed(graph)) * relative_area(graph)
        costs = np.column_stack([np.zeros(graph.n_nodes), -gains])
        return minimize_potts(costs, graph.edges, SMOOTHNESS * smoothness(graph)).labels > 0

    return graph.cached(("foreground", hash(odds.tobytes())), compute)


def _camera_is_fixed(graph: VideoGraph) -> np.ndarray:
    return np.array([each is not None for each in subtraction(graph).backgrounds])[graph.frame]


def cue_features(graph: VideoGraph) -> Columns:
    """Return what the first step reads."""
    flow, motion = working_flow(graph), in_working_pixels(graph, evidence(graph, "own_motion"))
    backgrounds = subtraction(graph).backgrounds
    # Over a plain backdrop the camera's flow was fitted to the objects themselves.
    plain = np.array([each is not None and each.is_plain for each in backgrounds])
    motion = np.where(plain[graph.frame, None], flow, motion)
    own, objectness, camera = speed(motion), evidence(graph, "object"), flow - motion
    by_frame = (own[nodes_of(graph, t)] for t in range(graph.n_frames))
    ranks = [np.quantile(each if each.size else 0, [0.5, 0.98]) for each in by_frame]
    usual, fastest = np.array(ranks)[graph.frame].T
    relative = np.minimum(own / (fastest + 0.2), 1.5)
    # Flow that bends smoothly is parallax; an object is walled in by jumps.
    u, v = graph.edges_of("spatial").T
    jumps = (speed(flow[u] - flow[v]) / (fastest[u] + 0.3)) ** 2
    walls = adjacency(graph.n_nodes, graph.edges_of("spatial"), jumps)
    darker, recolored = evidence(graph, "shading").T
    local = {
        "objectness": objectness,
        "relative_speed": relative,
        "speed_over_noise": saturate(own, 3 * usual + 0.1),
        "moving_object": np.sqrt(objectness * relative),
        "walled_in_by_motion": np.sqrt(geodesic(walls, np.flatnonzero(on_border(graph)))),
        "change": evidence(graph, "background_change"),
    }
    # Parallax runs along the camera's flow, and an object that the camera follows runs against it.
    (dx, dy), scale = motion.T, (speed(camera) + 0.3) * (own + 0.3)
    directions = {
        "followed_by_camera": saturate(speed(camera) + 0.3, speed(flow) + 0.3),
        "motion_along_camera": (dx * camera[:, 0] + dy * camera[:, 1]) / scale,
        "motion_across_camera": np.abs(dx * camera[:, 1] - dy * camera[:, 0]) / scale,
    }
    overlap, visible = (graph.edge_values(name, "temporal") for name in ("overlap", "visible"))
    border_shares = _in_context(graph, {"border_share": on_border(graph)}, LEVELS)
    return {
        **local,
        **_in_context(graph, local, ("finest", "part", "thing")),
        **directions,
        **_in_context(graph, directions, ("finest",)),
        **_peaks(graph, {"change": local["change"], "speed": saturate(own, 0.5)}),
        **{name: np.sqrt(share) for name, share in border_shares.items()},
        "speed": saturate(own, 1),
        "steady_speed": saturate(speed(along_flow(graph, motion, 0.75)), 0.3 * fastest + 0.1),
        "usual_speed_in_frame": saturate(usual, 0.5),
        "top_speed_in_frame": saturate(fastest, 2),
        "flow_agrees": mean_rows(graph.edges_of("temporal")[:, 0], visible, len(own), overlap),
        "texture": saturate(graph.node_values("lab_std")[:, 0], 4),
        "size": np.sqrt(relative_area(graph).clip(max=6)),
        "border_distance": np.sqrt(evidence(graph, "border_distance")),
        "off_centre": speed(places(graph) / graph.pixels.working_size[::-1] - 0.5),
        "camera_is_fixed": _camera_is_fixed(graph),
        "cast_shadow": evidence(graph, "cast_shadow"),
        "change_without_shadow": (local["change"] - evidence(graph, "cast_shadow")).clip(0),
        "darker_than_background": darker,
        "other_color_than_background": recolored,
    }


def context_features(graph: VideoGraph, log_odds: np.ndarray) -> Columns:
    """Return what the second step reads besides, given the first step's `log_odds`."""
    chance, frame, place = expit(log_odds), graph.frame, places(graph)
    best = np.full(graph.n_frames, 1e-9)
    np.maximum.at(best, frame, chance)
    rank = chance / best[frame]
    mass = rank**3 * relative_area(graph)
    centre = mean_rows(frame, place, len(best), mass)
    offsets = place - centre[frame]
    deviation = np.sqrt(mean_rows(frame, offsets**2, len(best), mass) + 16) + 1
    spatial = graph.base.mask("spatial")
    neighbours = adjacency(graph.n_nodes, graph.edges[spatial], smoothness(graph)[spatial] + 0.01)
    local, unlike = {"chance": chance, "close_up": _close_ups(graph, centre, deviation)}, {}
    for name, usual_gap in (("appearance", 1.0), ("semantic", 0.3)):
        from_objects, from_rest = _likeness(graph, evidence(graph, name), chance).T
        local[f"{name}_likeness"] = saturate(from_rest, from_objects + 1e-6)
        unlike[f"{name}_unlike_objects"] = saturate(from_objects, usual_gap)
        unlike[f"{name}_unlike_the_rest"] = saturate(from_rest, usual_gap)
    return {
        **local,
        **unlike,
        **_in_context(graph, local, LEVELS),
        **_peaks(graph, {"chance": chance}),
        "log_odds": log_odds.clip(-8, 8),
        "chance_over_best_in_frame": rank,
        "chance_of_neighbours": neighbours @ chance / (neighbours.sum(axis=1) + 1e-9),
        "chance_long_along_flow": along_flow(graph, chance[:, None], 0.97)[:, 0],
        "distance_from_objects": saturate(speed(offsets / deviation[frame]), 2),
    }


def _close_ups(graph: VideoGraph, centre: np.ndarray, deviation: np.ndarray) -> np.ndarray:
    """Return ``object`` anew, from a look at just the surroundings of each frame's likely movers.

    The framing changes from frame to frame, so that the network's errors average out in time.
    """
    pixels, whole_frame = graph.pixels, evidence(graph, "object")
    backgrounds, last = subtraction(graph).backgrounds, np.array(pixels.working_size[::-1]) - 1

    def look(t: int, ids: np.ndarray, n: int) -> np.ndarray:
        if backgrounds[t] is not None:  # The movers may be many, and the empty scene says more.
            return whole_frame[nodes_of(graph, t)]
        reach = _FRAMINGS[t % len(_FRAMINGS)] * np.maximum(deviation[t], 0.6 * deviation[t].max())
        (left, top), (right, bottom) = (
            np.int32(centre[t] + s * reach).clip(0, last) for s in (-1, 1)
        )
        window = np.s_[top : bottom + 1, left : right + 1]
        mirror = np.s_[:, :: (-1) ** t]
        chance = semantic_maps(np.ascontiguousarray(pixels.rgb(t)[window][mirror]), _CLOSE_UP)[1]
        painted = np.zeros(ids.shape, np.float32)
        painted[window] = resize(np.ascontiguousarray(chance[mirror]), ids[window].shape)
        return mean_rows(ids, painted, n)

    return per_node(graph, look)


def _likeness(graph: VideoGraph, values: np.ndarray, chance: np.ndarray) -> np.ndarray:
    """Return (n_nodes, 2) distances in `values` to likely objects, and to the rest, in the shot."""

    def compare(job: tuple[range, range]) -> np.ndarray:
        others, nodes = (nodes_of(graph, frames) for frames in job)
        # Examples come from the whole shot, and most from near in time.
        gaps = np.abs(graph.frame[others] - np.mean(job[1]))
        weight, p = np.sqrt(area[others]) / (gaps + _NEARBY), chance[others]
        examples = [
            systematic_sample(weight * w, _N_EXAMPLES)
            for w in (p**3, (1 - p) ** 3 * (p + 0.02) ** 0.5)
        ]
        classes = np.repeat([0, 1], list(map(len, examples)))
        known = values[others][np.concatenate(examples)]
        return nearest_by_class(values[nodes], known, classes, 2, _K).mean(axis=2).clip(max=9)

    area = relative_area(graph)
    jobs = [
        (shot, shot[i : i + _NEARBY]) for shot in shots(graph) for i in range(0, len(shot), _NEARBY)
    ]
    return np.vstack(spread(compare, jobs))


def systematic_sample(weights: np.ndarray, count: int) -> np.ndarray:
    """Choose indices in proportion to `weights`, at even steps and so with no random numbers."""
    if not len(weights):
        return np.empty(0, int)
    totals = weights.cumsum()
    return totals.searchsorted((np.arange(count) + 0.5) / count * totals[-1])


def _in_context(graph: VideoGraph, local: Mapping[str, np.ndarray], levels: tuple) -> Columns:
    """Average each column along the flow, and over each node's segment at `levels`."""
    values = np.column_stack(list(local.values()))
    means = {"along_flow": along_flow(graph, values, 0.8)}
    for level in levels:
        ids = evidence(graph, "segments")[:, LEVELS.index(level)]
        means[f"of_{level}"] = mean_rows(ids, values, ids.max() + 1, relative_area(graph))[ids]
    return {
        f"{name}_{where}": mean[:, i]
        for where, mean in means.items()
        for i, name in enumerate(local)
    }


def _peaks(graph: VideoGraph, local: Mapping[str, np.ndarray]) -> Columns:
    """Return each column's mean over a node's segment, in the frame where that is highest.

    Something that walks up and stops has moved, though on average it hardly does.
    """
    values, area = np.column_stack(list(local.values())), relative_area(graph)
    columns: Columns = {}
    for level in ("supervoxel", "thing"):
        ids = evidence(graph, "segments")[:, LEVELS.index(level)]
        n = int(ids.max()) + 1
        pairs, cell = group_pairs(ids, n + graph.frame, n + graph.n_frames)
        # A frame that shows only a sliver of the segment says little of it.
        shown, segment = np.bincount(cell, area), pairs[:, 0]
        trust = np.minimum(shown / mean_rows(segment, shown, n)[segment], 1)
        peak = np.zeros((n, len(local)))
        np.maximum.at(peak, segment, mean_rows(cell, values, len(pairs), area) * trust[:, None])
        columns |= {f"peak_{name}_of_{level}": peak[ids, i] for i, name in enumerate(local)}
    return columns


def along_flow(graph: VideoGraph, values: np.ndarray, decay: float) -> np.ndarray:
    """Average (n_nodes, D) values over each node's past and future, by ``decay ** frames``.

    The sum over the past obeys ``s = v + decay * C s``, where C carries values a frame forward.
    Nodes are numbered frame by frame, so that system is triangular, as is the future's.
    """
    weighted = np.column_stack([values, np.ones(len(values))])
    identity = sparse.eye_array(len(values), format="csr")
    past, future = (
        spsolve_triangular(identity - decay * step, weighted, lower, unit_diagonal=True)
        for step, lower in zip(carriers(graph), (True, False), strict=True)
    )
    sums = past + future
    return sums[:, :-1] / sums[:, -1:]
