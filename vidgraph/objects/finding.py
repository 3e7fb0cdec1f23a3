"""Masks of the things that move, with no prompt: detect, part into instances, and link."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
from numpy.typing import ArrayLike
from scipy.special import expit

from vidgraph.algorithms.grouping import count_rows, group_pairs, mean_rows, sum_rows
from vidgraph.cues.background import Background, lit_like
from vidgraph.features.objectness import camera_flow
from vidgraph.graph.core import VideoGraph
from vidgraph.graph.footage import footage_of
from vidgraph.graph.runs import relabel
from vidgraph.linking.candidates import candidate_graph
from vidgraph.linking.measuring import Frame, join_windows, measure_frame, measure_window
from vidgraph.linking.occlusions import usual_area
from vidgraph.linking.solver import solve
from vidgraph.linking.tracks import Tracks
from vidgraph.objects.bodies import part_into_instances
from vidgraph.objects.evidence import evidence, frame_edges, nodes_of, speed, subtraction
from vidgraph.objects.movers import foreground, mover_odds
from vidgraph.objects.outlines import Outliner
from vidgraph.objects.sharing import Pieces, share_out, wholeness
from vidgraph.objects.sources import (
    GRAPH_OPTIONS,
    excerpt_arrays,
    joined_leaves,
    open_source,
    plan_windows,
    whole_graph,
)
from vidgraph.results.leaves import Excerpt
from vidgraph.streaming.checkpoints import Arrays
from vidgraph.streaming.windows import Visit, collect_windows
from vidgraph.support.checks import check_flag, check_number
from vidgraph.support.errors import InputError
from vidgraph.support.files import PathLike
from vidgraph.support.parallel import row_blocks, spread
from vidgraph.video.clip import Video, VideoLike

LONGEST_HIDDEN = 30  # frames
_WORTH = 3.0  # The log odds that the linker gains by putting a whole instance in a track.
_OVERLAP = 3  # Frames that two windows share, and for which instances are followed by the flow.
_LEAST_MOVING = 3  # The frames in which an object must be seen to move,
_LEAST_TRAVEL = 5.0  # and the working pixels that it must cover, which a creeping tripod does not.
# In grey levels: a mismatch that is too large for noise, and one that is too small to count.
_LARGE, _SMALL = 10.0, 1.0
_BETTER = 1.5  # By this factor a mover's own flow must match better than the camera's.


def find_objects(
    source: VideoGraph | VideoLike,
    *,
    region: ArrayLike | None = None,
    min_area: float = 0,
    refine: bool = True,
    window: int | None = None,
    checkpoint: PathLike | None = None,
    **graph_options: Any,
) -> Tracks:
    """Find the things that move by themselves, under a fixed or a moving camera.

    An object keeps its id while it pauses, hides or touches another. Where nothing moves there is
    no object.

    Parameters
    ----------
    source : VideoGraph, Video, path or ndarray
    region : (top, left, bottom, right), or (H, W) array_like of bool, optional
        The part of the frame to watch. No pixel outside it is in an object.
    min_area : float
        Leave out objects that have fewer pixels than this in over half of their frames.
    refine : bool
        Redraw the outlines pixel by pixel. Otherwise masks are whole superpixels.
    window : int, optional
        The frames to hold at once. By default 120, in a video of more than 240.
    checkpoint : path, optional
        Keep finished windows in the folder ``CHECKPOINT.parts``, so that the same call carries on
        after an interruption.
    **graph_options
        Arguments of `build_graph`; by default 600 superpixels, ``contours="learned"`` and
        ``flow="dis-forward"``.

    Returns
    -------
    Tracks
        ``volume()`` has 0 for the background. Ids run from 1, the largest object first.

    Examples
    --------
    >>> import vidgraph as vg
    >>> found = vg.find_objects(vg.sample_clip(6))
    >>> volume = found.volume()
    >>> bool(volume[0, 109, 67]), bool(volume[0, 5, 5])  # the cup, and the sky
    (True, False)
    >>> max(found.scores.values()) > 0.8
    True
    """
    check_flag("refine", refine)
    check_number("min_area", min_area, 0)
    opened = open_source(source, graph_options)
    spans = plan_windows(opened, window, _OVERLAP, graph_options)
    options = GRAPH_OPTIONS | graph_options
    detector = _Detector(refine, _watched(region, opened.shape[1:3]))
    if isinstance(opened, Video) and len(spans) > 1:

        def work(visit: Visit) -> Arrays:
            graph = visit.build_graph(options)
            arrays, runs = detector.run(graph, visit.before, visit.n_shared)
            own = range(visit.n_shared, graph.n_frames)
            return arrays | excerpt_arrays(
                Excerpt.measure(graph, _numbers(graph, arrays), own, runs)
            )

        windows = collect_windows(opened, spans, work, checkpoint, detector, options)
        ids, scores = _identify(windows, min_area)
        leaves = joined_leaves(footage_of(opened), windows)
        labels = [own[each["excerpt_ids"]] for own, each in zip(ids, windows, strict=True)]
        result = Tracks(leaves, np.concatenate(labels), background=0)
    else:
        graph = whole_graph(opened, options)
        arrays, runs = detector.run(graph, {}, 0)
        (own,), scores = _identify([arrays], min_area)
        drawn = [relabel(each, own) for each in runs] if refine or region is not None else None
        result = Tracks(graph, own[_numbers(graph, arrays)], background=0, runs=drawn)
    result.details["scores"], result.method = scores, "find_objects"
    return result


def _watched(region: ArrayLike | None, size: tuple[int, ...]) -> np.ndarray | None:
    """Return `region` as an (H, W) mask."""
    if region is None:
        return None
    given, mask = np.asarray(region), np.zeros(size, bool)
    if given.shape == (4,):
        for name, side in zip(("top", "left", "bottom", "right"), given.tolist(), strict=True):
            check_number(f"the region's {name}", side, 0, 2**31)
        top, left, bottom, right = given.round().astype(int)
        mask[top:bottom, left:right] = True
    elif given.shape == size:
        mask = given != 0
    else:
        raise InputError(
            f"region is (top, left, bottom, right) or a mask of shape {size}, got {given.shape}"
        )
    if not mask.any():
        raise InputError(f"the region holds no pixel of a frame of shape {size}")
    return mask


def _numbers(graph: VideoGraph, arrays: Arrays) -> np.ndarray:
    """Return each node's row among a window's pieces, from 1, or 0 for the background."""
    numbers = np.zeros(graph.n_nodes, np.int32)
    numbers[arrays["piece_node"]] = 1 + np.arange(len(arrays["piece_node"]))
    return numbers


@dataclass(frozen=True, eq=False)
class _Detector:
    """Reduces a graph to its instances, and to their *pieces*: the foreground nodes."""

    refine: bool
    watched: np.ndarray | None

    def run(
        self, graph: VideoGraph, before: Arrays, n_shared: int
    ) -> tuple[dict[str, np.ndarray], list[np.ndarray]]:
        """Return what `_identify` and the next window read, and each own frame's runs of pieces."""
        pixels, shared = graph.pixels, before.get("carry_masks", np.empty(0))
        earlier = (
            Background(before["carry_scene"], before["carry_noise"])
            if "carry_scene" in before
            else None
        )
        backgrounds, known = subtraction(graph, earlier).backgrounds, None
        if n_shared:
            known = mean_rows(pixels.node_map[:n_shared], np.sign(shared), graph.n_nodes) > 0.5
        chance = expit(mover_odds(graph, known))
        outliner = Outliner(graph, foreground(graph) * np.arange(1, graph.n_nodes + 1), chance)

        frame_edges(graph, 0)  # Before the threads, which would each sort them.

        def measure(t: int) -> tuple[Frame, np.ndarray | None, Arrays]:
            backward = pixels.backward[t - 1] if t and pixels.linked[t - 1] else None
            if t < n_shared:  # Links must reach the instances that the window before found.
                return measure_frame(pixels.rgb(t), shared[t], backward), None, {}
            nodes, runs = outliner.draw(t, self.refine, self.watched)
            local = np.maximum(nodes - 1 - nodes_of(graph, t).start, -1)
            mask = np.append(part_into_instances(graph, t, local), 0)[local]
            frame = measure_frame(pixels.rgb(t), mask, backward)
            # Over a plain backdrop the camera's flow was fitted to the objects themselves.
            still = (background := backgrounds[t]) is not None and background.is_plain
            frame.nodes["own_speed"] = _own_speed(graph, t, frame, still)
            return frame, runs, _pieces(nodes, frame)

        frames, drawn, tables = zip(
            *spread(measure, range(graph.n_frames), "outlines"), strict=True
        )
        arrays = measure_window(frames, n_shared, _OVERLAP)
        firsts = arrays["node_frame"].searchsorted(range(graph.n_frames - n_shared))
        for table, first in zip(tables[n_shared:], firsts, strict=True):
            table["instance"] += first
        for name in tables[-1]:
            arrays[f"piece_{name}"] = np.concatenate([each[name] for each in tables[n_shared:]])
        looks = evidence(graph, "appearance"), 2 * evidence(graph, "semantic")[:, :8]
        arrays["piece_look"] = np.hstack([each[arrays["piece_node"]] for each in looks], dtype="f2")
        arrays["piece_chance"], arrays["zoom"] = chance[arrays["piece_node"]], pixels.zoom
        arrays["carry_masks"] = np.array([each.node_map + 1 for each in frames[-_OVERLAP:]])
        arrays["size"] = np.array(pixels.working_size)
        if (last := backgrounds[-1]) is not None:
            arrays |= {"carry_scene": last.image, "carry_noise": last.threshold}
        numbers = np.append(0, _numbers(graph, arrays))
        return arrays, [relabel(each, numbers) for each in drawn[n_shared:]]


def _pieces(nodes: np.ndarray, frame: Frame) -> dict[str, np.ndarray]:
    """Tabulate one frame's foreground nodes, which `nodes` shows from 1."""
    inside = nodes > 0
    ids, first, row = np.unique(nodes[inside], return_index=True, return_inverse=True)
    return {
        "node": ids - 1,
        "instance": frame.node_map[inside][first],
        "area": count_rows(row, len(ids)),
        "place": mean_rows(row, np.argwhere(inside), len(ids)),
    }


def _own_speed(graph: VideoGraph, t: int, frame: Frame, still: bool) -> np.ndarray:
    """Return each instance's speed against the camera, or 0 if the camera's motion explains it.

    The flow errs on flat or fine patterns, so the pixels of the next frame decide. Where they show
    a change that no flow explains, the speed counts as a pixel a frame.
    """
    pixels, n, at = graph.pixels, len(frame.nodes["area"]), tuple(frame.probes.T)
    if not (len(frame.probes) and pixels.linked[t : t + 1].any()):
        return np.zeros(n)
    now, following = (cv2.blur(pixels.rgb(s), (3, 3)) for s in (t, t + 1))
    following, mismatches = lit_like(following, now), []
    camera, own = camera_flow(graph, t)[at] * (not still), pixels.forward[t][at]
    for flow in (camera, own):
        to = (frame.probes[:, ::-1] + flow).astype(np.float32)
        # OpenCV takes maps of under 32,767 columns.
        seen = np.vstack(
            [cv2.remap(following, to[None, rows], None, 1)[0] for rows in row_blocks(len(to))]
        )
        in_view = ((to >= 0) & (to <= np.subtract(now.shape[1::-1], 1))).all(axis=1)
        differences = cv2.absdiff(seen, now[at]) * in_view[:, None]
        mismatches.append(mean_rows(frame.node_map[at], differences.max(axis=1), n))
    by_camera, by_flow = mismatches
    by_itself = mean_rows(frame.node_map[at], speed(own - camera), n)
    return np.where(by_camera > _BETTER * by_flow + _SMALL, by_itself, by_camera > _LARGE)


def _identify(
    windows: Sequence[Arrays], min_area: float
) -> tuple[list[np.ndarray], dict[int, float]]:
    """Link the instances of all windows. Return their tables from piece to id, and scores."""

    def column(name: str) -> np.ndarray:
        return np.concatenate([each[name] for each in windows])

    counts = [len(each["piece_node"]) for each in windows]
    found = join_windows(windows, tuple(windows[0]["size"]), LONGEST_HIDDEN + 1)
    firsts = np.cumsum([0, *(len(each["node_frame"]) for each in windows[:-1])])
    instance, area = column("piece_instance") + firsts.repeat(counts), column("piece_area")
    labels = np.zeros(len(instance), np.int32)
    if len(found):
        graph, order = candidate_graph(found, divide=False), instance.argsort(kind="stable")
        rows, chain, _ = solve(graph, {}, _WORTH * wholeness(found, usual_area(graph)) ** 2)
        pieces = Pieces(
            instance[order], *(column(f"piece_{k}")[order] for k in ("area", "place", "look"))
        )
        labels[order] = share_out(found, pieces, rows, chain) + 1

    # Each track is judged by its frames: whether it moves in a few, and is large in most.
    n = labels.max(initial=0) + 1
    cells, cell = group_pairs(labels, n + found.frame[instance], n + len(column("same_view")))
    steps = mean_rows(cell, found.nodes["own_speed"][instance], len(cells))
    large = sum_rows(cell, area, len(cells)) * windows[0]["zoom"].prod() >= min_area
    n_steps, track = max((column("same_view") == 1).sum(), 1), cells[:, 0]
    real = sum_rows(track, steps > 0, n) >= min(n_steps, _LEAST_MOVING)
    real &= sum_rows(track, steps, n) >= min(n_steps / 10, _LEAST_TRAVEL)
    real &= mean_rows(track, large, n) >= 0.5
    real[0] = False
    largest_first = np.argsort(-sum_rows(labels, area, n) * real, kind="stable")[: real.sum()]
    id_of = np.zeros(n, np.int32)
    id_of[largest_first] = 1 + np.arange(len(largest_first))
    scores = mean_rows(labels, column("piece_chance"), n, area)[largest_first]
    tables = [np.append(0, own) for own in np.split(id_of[labels], np.cumsum(counts[:-1]))]
    return tables, dict(enumerate(scores.tolist(), 1))
