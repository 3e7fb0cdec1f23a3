"""One pass over frames and masks that measures every instance. Few frames are held at a time."""

from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, pairwise
from typing import Any

import cv2
import numpy as np
from scipy.sparse import coo_array

from vidgraph.algorithms.grouping import count_pairs, count_rows, mean_rows, run_lengths
from vidgraph.cues.cuts import is_scene_cut
from vidgraph.cues.flow import estimate_flow, warp
from vidgraph.cues.superpixels import borders
from vidgraph.graph.runs import encode, pack
from vidgraph.objects.tracking.instances import Instances
from vidgraph.support.parallel import stream, track
from vidgraph.video.clip import Video
from vidgraph.video.pixels import lab_units, resize, to_grey, to_lab, to_rgb

N_PROBES = 96  # Pixels of an instance that are followed along the flow, to estimate overlaps.
_R2_STEPS = (0.5698402910, 0.7548776662)  # Roberts's sequence, which spreads points evenly.
_CROWD = 8  # Among fewer instances, one could pass for another under a jolt that never happened.
_JOLT_STEP = 2  # A jolt is sought in frames this many times smaller,
_JOLT_GAIN = 0.8  # and believed if undoing it leaves under this share of their difference.

Columns = dict[str, np.ndarray]


@dataclass(frozen=True, eq=False)
class _Frame:
    node_map: np.ndarray  # From 0 in each frame, and -1 on the background.
    nodes: Columns
    borders: np.ndarray  # (n_pairs, 3) instances that touch, and the length of their border
    probes: np.ndarray  # (n_probes, 2) pixels, as (y, x)
    backward: np.ndarray  # The flow to the frame before.
    rgb: np.ndarray
    after_cut: bool


def measure_instances(
    video: Video, masks: Iterable[np.ndarray], reach: int
) -> tuple[Instances, list[bytes]]:
    """Measure the instances, and follow each back along the flow for `reach` frames.

    Also returns each frame's node map, as packed (node, length) runs.
    """
    levels = video.levels

    def measure(job: tuple[tuple[np.ndarray | None, np.ndarray], np.ndarray]) -> _Frame:
        (before, raw), mask = job
        rgb = to_rgb(raw, levels)
        return _measure_frame(raw, rgb, mask, None if before is None else to_rgb(before, levels))

    steps: Iterable[Any] = pairwise(chain([None], video))
    jobs = zip(steps, masks, strict=True)
    recent: deque[tuple[int, _Frame]] = deque(maxlen=reach + 1)  # (first node, frame), newest first
    columns, runs, carried, touching = [], [], [], []
    pairs, shared = [np.empty((0, 2), np.int32)], [np.empty(0)]
    shots: list[int] = []
    first = 0
    for t, frame in enumerate(track(stream(measure, jobs), "measuring", len(video))):
        shot = shots[-1] if t else 0
        if frame.after_cut:
            # After a flash or a blank frame the same view returns, and its shot goes on.
            before = zip(recent, reversed(shots), strict=False)
            shot = next((s for (_, old), s in before if not is_scene_cut(old.rgb, frame.rgb)), t)
        shots.append(shot)
        recent.appendleft((first, frame))
        area = frame.nodes["area"]
        carried.append(np.zeros((len(area), reach, 2), np.float32))
        for step, (moved, earlier, later, share) in enumerate(_follow_back(recent)):
            carried[-1][:, step] = moved
            if shots[t - 1 - step] == shot:
                pairs.append(np.column_stack([earlier, later + first]))
                shared.append(share * area[later])
        when = {"frame": np.full(len(area), t), "shot": np.full(len(area), shot)}
        columns.append(when | frame.nodes)
        touching.append(frame.borders + [first, first, 0])
        rows = encode(frame.node_map)
        rows[rows[:, 0] >= 0, 0] += first
        runs.append(pack(rows))
        first += len(area)
    nodes = {name: np.concatenate([each[name] for each in columns]) for name in columns[0]}
    overlaps = coo_array((np.hstack(shared), tuple(np.vstack(pairs).T)), (first, first)).tocsr()
    return Instances(nodes, np.vstack(carried), overlaps, np.vstack(touching), video.size), runs


def _steadied_flow(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Return the flow between grey frames. A jolt of the stage or camera is taken out first.

    Among many like objects, DIS alone would match each to whichever has come nearest.
    """
    if min(first.shape) < _JOLT_STEP * 8:
        return estimate_flow(first, second)
    small = tuple(side // _JOLT_STEP for side in first.shape)
    a, b = (resize(frame, small).astype(np.float32) for frame in (first, second))
    jolt = np.round(np.multiply(cv2.phaseCorrelate(a, b)[0], _JOLT_STEP)).astype(np.float32)
    steadied = warp(second, np.broadcast_to(jolt, (*first.shape, 2)))
    if cv2.norm(first, steadied) < _JOLT_GAIN * cv2.norm(first, second):
        return estimate_flow(first, steadied) + jolt
    return estimate_flow(first, second)


def _measure_frame(
    raw: np.ndarray, rgb: np.ndarray, mask: np.ndarray, before: np.ndarray | None
) -> _Frame:
    inside = mask != 0
    values, lengths = run_lengths(mask[inside]) if inside.any() else (mask[inside], 0)
    ids, run_owner = np.unique(values, return_inverse=True)
    owner, n = run_owner.astype(np.int32).repeat(lengths), len(ids)
    node_map = np.full(mask.shape, -1, np.int32)
    node_map[inside] = owner
    pixels, area = np.argwhere(inside), count_rows(owner, n)

    centre = mean_rows(owner, pixels, n)
    dy, dx = (pixels - centre[owner]).T
    lab = to_lab(rgb)[inside]
    mean_lab = mean_rows(owner, lab, n)
    lab_variance = mean_rows(owner, np.square(lab, dtype=np.float32), n) - mean_lab**2
    rim = np.concatenate([node_map[0], node_map[-1], node_map[:, 0], node_map[:, -1]])
    nodes = {
        "original_id": ids.astype(np.int64),
        "area": area,
        "y": centre[:, 0],
        "x": centre[:, 1],
        "pixel_covariance": mean_rows(owner, np.column_stack([dy * dy, dy * dx, dx * dx]), n),
        "lab": lab_units(mean_lab),
        "lab_std": np.sqrt(np.maximum(lab_variance, 0)) * [100 / 255, 1, 1],
        "channels": mean_rows(owner, raw[inside], n),
        "frame_contact": count_rows(rim, n),
    }
    probes = pixels[(pixels @ _R2_STEPS) % 1 * area[owner] < N_PROBES]
    *_, pairs, border = borders(node_map, n)
    touching = np.column_stack([pairs, count_rows(border, len(pairs))])
    backward = np.zeros((*mask.shape, 2), np.float32)
    after_cut = before is not None and is_scene_cut(before, rgb)
    if before is not None and not after_cut:
        flow = _steadied_flow if n >= _CROWD else estimate_flow
        backward = flow(to_grey(rgb), to_grey(before))
    return _Frame(node_map, nodes, touching, probes, backward, rgb, after_cut)


def _follow_back(recent: deque[tuple[int, _Frame]]) -> Iterator[tuple[np.ndarray, ...]]:
    """Carry the newest frame's probes back a frame at a time.

    Each step yields every instance's mean travel, then the earlier nodes that probes land on,
    the instances that they came from, and the share of that instance's probes.
    """
    newest = recent[0][1]
    owner, n = newest.node_map[tuple(newest.probes.T)], len(newest.nodes["area"])
    n_probes, (height, width) = count_rows(owner, n), newest.node_map.shape
    y, x = start = newest.probes.T.astype(np.float32, order="C")
    pixel = newest.probes @ [width, 1]
    for (_, frame), (first, before) in pairwise(recent):
        dx, dy = frame.backward.reshape(-1, 2).take(pixel, axis=0).T
        y, x = y + dy, x + dx
        row, column = y.round().astype(int), x.round().astype(int)
        pixel = np.ravel_multi_index((row, column), (height, width), mode="clip")
        inside = (row >= 0) & (row < height) & (column >= 0) & (column < width)
        later, earlier, counts = count_pairs(
            owner, np.where(inside, before.node_map.take(pixel), -1)
        )
        moved = mean_rows(owner, (start - [y, x]).T, n)
        yield moved, earlier + first, later, counts / n_probes[later]
