"""One pass over frames and masks that measures every instance. Few frames are held at a time."""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

import cv2
import numpy as np
from scipy.sparse import coo_array

from vidgraph.algorithms.grouping import count_pairs, count_rows, mean_rows, run_lengths
from vidgraph.cues.cuts import is_scene_cut
from vidgraph.cues.flow import estimate_flow, warp
from vidgraph.cues.superpixels import borders
from vidgraph.linking.instances import Instances
from vidgraph.streaming.checkpoints import Arrays
from vidgraph.video.pixels import lab_units, resize, to_lab

N_PROBES = 96  # Pixels of an instance that are followed along the flow, to estimate overlaps.
_R2_STEPS = (0.5698402910, 0.7548776662)  # Roberts's sequence, which spreads points evenly.
_THIRDS = (-0.58, 0.58)  # In standard deviations, where an even bar is cut in three.
_JOLT_STEP = 2  # A jolt is sought in frames this many times smaller,
_JOLT_GAIN = 0.8  # and believed if undoing it leaves under this share of their difference.
_SHOTS = 4  # How many of the latest shots a frame may return to.
_NODE = "node_"  # It marks the node attributes among a window's arrays.


@dataclass(frozen=True, eq=False)
class Frame:
    """One frame's picture and instances."""

    rgb: np.ndarray
    backward: np.ndarray | None  # The flow to the frame before; None at a cut.
    node_map: np.ndarray  # From 0 in each frame, and -1 on the background.
    nodes: dict[str, np.ndarray]
    borders: np.ndarray  # (n_pairs, 3) instances that touch, and the length of their border
    probes: np.ndarray  # (n_probes, 2) pixels, as (y, x)


def measure_frame(rgb: np.ndarray, mask: np.ndarray, backward: np.ndarray | None) -> Frame:
    """Make each id of `mask` but 0 an instance."""
    inside = mask != 0
    values, lengths = run_lengths(mask[inside]) if inside.any() else (mask[inside], 0)
    ids, run_owner = np.unique(values, return_inverse=True)
    owner, n = run_owner.astype(np.int32).repeat(lengths), len(ids)
    node_map = np.full(mask.shape, -1, np.int32)
    node_map[inside] = owner
    pixels, area = np.argwhere(inside), count_rows(owner, n)

    centre = mean_rows(owner, pixels, n)
    dy, dx = (pixels - centre[owner]).T
    covariance = mean_rows(owner, np.column_stack([dy * dy, dy * dx, dx * dx]), n)
    lab = to_lab(rgb)[inside]
    mean_lab = mean_rows(owner, lab, n)
    lab_variance = mean_rows(owner, np.square(lab, dtype=np.float32), n) - mean_lab**2
    third = np.searchsorted(_THIRDS, dy / np.sqrt(covariance[:, 0] + 1e-9)[owner])
    edge = np.concatenate([node_map[0], node_map[-1], node_map[:, 0], node_map[:, -1]])
    nodes = {
        "original_id": ids.astype(np.int64),
        "area": area,
        "y": centre[:, 0],
        "x": centre[:, 1],
        "pixel_covariance": covariance,
        "lab": lab_units(mean_lab),
        "lab_std": np.sqrt(np.maximum(lab_variance, 0)) * [100 / 255, 1, 1],
        "lab_thirds": np.float32(lab_units(mean_rows(3 * owner + third, lab, 3 * n))).reshape(n, 9),
        "frame_contact": count_rows(edge, n),
    }
    probes = pixels[(pixels @ _R2_STEPS) % 1 * area[owner] < N_PROBES]
    *_, pairs, border = borders(node_map, n)
    touching = np.column_stack([pairs, count_rows(border, len(pairs))])
    return Frame(rgb, backward, node_map, nodes, touching, probes)


def steadied_flow(first: np.ndarray, second: np.ndarray) -> np.ndarray:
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


def measure_window(frames: Iterable[Frame], n_shared: int, n_steps: int) -> dict[str, np.ndarray]:
    """Follow each instance back along the flow for `n_steps` frames, and tabulate them all.

    The first `n_shared` frames belong to the window before, so their instances have numbers below
    0. ``same_view`` says how many frames back each frame's view was last seen, or 0.
    """
    recent: deque[tuple[int, Frame]] = deque(
        maxlen=n_steps + 1
    )  # (first node, frame), newest first
    views: dict[int, np.ndarray] = {}  # The last picture of each recent shot, by its frame.
    columns, touching, same_view = [], [], []
    pairs, shared = [np.empty((0, 2), np.int32)], [np.empty(0)]
    first = n_earlier = 0
    for t, frame in enumerate(frames):
        recent.appendleft((first, frame))
        # After a flash or a blank frame the same view returns, and its shot goes on.
        returns = (s for s in reversed(views) if not is_scene_cut(views[s], frame.rgb))
        last = t - 1 if frame.backward is not None else next(returns, t)
        views = dict([*((s, v) for s, v in views.items() if s != last), (t, frame.rgb)][-_SHOTS:])
        area = frame.nodes["area"]
        if t < n_shared:
            first = n_earlier = first + len(area)
            continue
        carried = np.zeros((len(area), n_steps, 2), np.float32)
        for step, (moved, earlier, later, share) in enumerate(_follow_back(recent)):
            carried[:, step:] = moved[:, None]
            pairs.append(np.column_stack([earlier, later + first]) - n_earlier)
            shared.append(share * area[later])
        when = {"frame": np.full(len(area), t - n_shared), "carried": carried}
        columns.append(when | frame.nodes)
        touching.append(frame.borders + np.multiply(first - n_earlier, [1, 1, 0]))
        same_view.append(t - last)
        first += len(area)
    return {
        **{_NODE + name: np.concatenate([each[name] for each in columns]) for name in columns[0]},
        "overlapping": np.vstack(pairs, dtype=np.int32),
        "overlap": np.hstack(shared),
        "touching": np.vstack(touching),
        "same_view": np.array(same_view),
    }


def join_windows(windows: Sequence[Arrays], size: tuple[int, ...], reach: int) -> Instances:
    """Number the instances of every `measure_window` through the whole video."""
    names = [key.removeprefix(_NODE) for key in windows[0] if key.startswith(_NODE)]
    nodes = {name: np.concatenate([each[_NODE + name] for each in windows]) for name in names}
    counts = [len(each[_NODE + "frame"]) for each in windows]
    first_frames = np.cumsum([0, *(len(each["same_view"]) for each in windows[:-1])])
    nodes["frame"] += first_frames.repeat(counts)
    shots: list[int] = []
    for t, back in enumerate(np.concatenate([each["same_view"] for each in windows]).tolist()):
        shots.append(shots[t - back] if back else t)
    nodes["shot"] = np.take(shots, nodes["frame"])
    placed = list(zip(windows, np.cumsum([0, *counts]).tolist(), strict=False))
    pairs = np.vstack([each["overlapping"] + first for each, first in placed])
    touching = np.vstack([each["touching"] + [first, first, 0] for each, first in placed])
    kept = np.equal(*nodes["shot"][pairs.T])
    shared = np.concatenate([each["overlap"] for each in windows])[kept]
    overlaps = coo_array((shared, tuple(pairs[kept].T)), (sum(counts),) * 2).tocsr()
    return Instances(nodes, nodes.pop("carried"), overlaps, touching, size, reach)


def _follow_back(recent: deque[tuple[int, Frame]]) -> Iterator[tuple[np.ndarray, ...]]:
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
        if frame.backward is not None:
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
