"""`find_objects` and `propagate` on whole DAVIS clips at 854x480, on pedestrians, and on crowds.

python benchmarks/objects.py DATA_DIR [find] [propagate] [people] [crowds] [speed]
"""

import sys
import time
from pathlib import Path

import cv2
import numpy as np
from crowd import crowd
from scipy.optimize import linear_sum_assignment

import vidgraph as vg
from vidgraph.objects.sources import GRAPH_OPTIONS
from vidgraph.support.spreadsheets import markdown

FAR_LAWN = 80  # In PETS, people whose feet are above this row have no true box.


def scores(result, clip):
    """DAVIS 2016 has one mask for all that moves, so our ids are joined."""
    return vg.evaluate_masks(result.volume() > 0, clip.truth > 0)


def find(clip):
    result = vg.find_objects(clip.video)
    whole_nodes = result.graph.paint(result.labels) > 0
    unrefined = vg.evaluate_masks(whole_nodes, clip.truth > 0)["j"]
    return scores(result, clip) | {"j, superpixels": unrefined, "objects": result.n_segments}


def propagate(clip):
    """Prompt on the first frame. The click is the mask's innermost pixel, and the box is tight."""
    graph, mask = vg.build_graph(clip.video, **GRAPH_OPTIONS), np.uint8(clip.truth[0] > 0)
    depth = cv2.distanceTransform(np.pad(mask, 1), cv2.DIST_L2, 5)[1:-1, 1:-1]
    click = (0, *np.unravel_index(depth.argmax(), mask.shape), 1)
    left, top, width, height = cv2.boundingRect(mask)
    box = (0, top, left, top + height, left + width, 1)
    result = vg.propagate(graph, {0: mask})
    return scores(result, clip) | {
        "j, superpixels": vg.evaluate_masks(graph.paint(result.labels), clip.truth > 0)["j"],
        "j, box": scores(vg.propagate(graph, boxes=[box]), clip)["j"],
        "j, click": scores(vg.propagate(graph, points=[click]), clip)["j"],
    }


def speed(clip):
    frames, rates = np.asarray(clip.video), {}
    calls = {
        "segment": lambda: vg.segment(frames),
        "find_objects": lambda: vg.find_objects(frames),
        "propagate": lambda: vg.propagate(frames, {0: clip.truth[0]}),
    }
    for name, call in calls.items():
        start = time.perf_counter()
        call().volume()
        rates[f"{name}, frames a second"] = len(frames) / (time.perf_counter() - start)
    ratio = rates["find_objects, frames a second"] / rates["segment, frames a second"]
    return rates | {"find_objects / segment": ratio}


def crowd_scores(found, truth):
    """Pair ids with movers one to one, by volume IoU. A mover has its id if that is over 0.5."""
    shared = np.zeros((truth.max() + 1, found.max() + 1))
    for wanted, ours in zip(truth, found, strict=True):
        counts = np.bincount((wanted * np.int32(shared.shape[1]) + ours).ravel(), None, shared.size)
        shared += counts.reshape(shared.shape)
    iou = (shared / (shared.sum(0) + shared.sum(1)[:, None] - shared + 1e-9))[1:, 1:]
    return {
        "foreground iou": shared[1:, 1:].sum() / (shared.sum() - shared[0, 0]),
        "movers": np.count_nonzero(shared.sum(1)[1:]),
        "ids": np.count_nonzero(shared.sum(0)[1:]),
        "movers with their own id": (iou[linear_sum_assignment(-iou)] > 0.5).sum(),
    }


def identity_scores(found, truth):
    """Return IDF1 (Ristani et al. 2016), and the F1 of boxes whatever their ids.

    `truth` has rows of frame, id, left, top, width and height. A match needs an IoU of 0.5.
    """
    table = found.box_table()
    boxes = np.column_stack([table[side] for side in ("left", "top", "right", "bottom")])
    wanted = np.column_stack([truth[:, 2:4], truth[:, 2:4] + truth[:, 4:]])
    counted, true_ids = table["bottom"] > FAR_LAWN, truth[:, 1].astype(int)
    frames_together, n_matched = np.zeros((found.ids.max() + 1, true_ids.max() + 1)), 0
    for t in range(found.shape[0]):
        ours, theirs = counted & (table["frame"] == t), truth[:, 0] == t
        a, b = boxes[ours, None], wanted[theirs]
        common = (np.minimum(a, b)[..., 2:] - np.maximum(a, b)[..., :2]).clip(0).prod(axis=-1)
        areas = sum((each[..., 2:] - each[..., :2]).prod(axis=-1) for each in (a, b))
        match = common >= 0.5 * (areas - common)
        frames_together[np.ix_(table["segment"][ours], true_ids[theirs])] += match
        n_matched += match[linear_sum_assignment(match, maximize=True)].sum()
    n_identified = frames_together[linear_sum_assignment(frames_together, maximize=True)].sum()
    n_boxes = (counted.sum() + len(truth)) / 2
    return {"idf1": n_identified / n_boxes, "f1": n_matched / n_boxes, "ids": found.n_segments}


def show(rows):
    means = {name: np.mean([row[name] for row in rows]) for name in list(rows[0])[1:]}
    print(markdown([*rows, {"clip": "mean"} | means]), end="\n\n", flush=True)


if __name__ == "__main__":
    wanted = sys.argv[2:] or ["find", "propagate", "people", "crowds", "speed"]
    for measure in (find, propagate, speed):
        if measure.__name__ in wanted:
            vg.propagate(vg.sample_clip(3, (480, 854)), points=[(0, 327, 238, 1)])  # Warm up.
            clips = vg.read_dataset("davis", Path(sys.argv[1], "davis"))
            show([{"clip": clip.name} | measure(clip) for clip in clips])
    if "people" in wanted:
        folder, rows = Path(sys.argv[1], "people"), []
        truth = np.loadtxt(folder / "pets.csv", delimiter=",", skiprows=1)
        for window in (120, 60):
            found = vg.find_objects(folder / "pets.mp4", window=window)
            rows.append({"clip": f"PETS, window {window}"} | identity_scores(found, truth))
        show(rows)
    if "crowds" in wanted:
        clips = ((seed, *crowd(seed)) for seed in range(4, 8))
        show(
            [
                {"clip": f"crowd {i}"} | crowd_scores(vg.find_objects(f).volume(), t)
                for i, f, t in clips
            ]
        )
