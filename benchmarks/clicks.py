"""A simulated user of `vidgraph explore --serve`, who always clicks the middle of the worst error.

python benchmarks/clicks.py DATA_DIR [davis] [chen] [speed]

On DAVIS the user marks one object, and the score is J. On Chen's clips the user marks classes, and
the score is the mean IoU of the classes, less void. Both go through the server's own `Session`.
"""

import sys
import tempfile
import time
from pathlib import Path

import cv2
import numpy as np
from scipy.stats import spearmanr

import vidgraph as vg
from vidgraph.pipeline.exploring import results_to_serve
from vidgraph.support.spreadsheets import markdown
from vidgraph.viz.session import Session

COUNTS = (1, 2, 3, 5, 10, 20)
UNSCORED = -1


def worst_error(wrong, truth):
    """Return (frame, y, x): the innermost pixel of the largest error in the frame with the most."""
    t = int(wrong.sum(axis=(1, 2)).argmax())
    pieces = []
    for label in np.unique(truth[t][wrong[t]]):
        _, ids = cv2.connectedComponents(np.uint8(wrong[t] & (truth[t] == label)), connectivity=4)
        pieces.append(ids == 1 + np.bincount(ids.ravel())[1:].argmax())
    largest = np.uint8(max(pieces, key=np.count_nonzero))
    depth = cv2.distanceTransform(np.pad(largest, 1), cv2.DIST_L2, 5)[1:-1, 1:-1]
    return [t, *map(int, np.unravel_index(depth.argmax(), depth.shape))]


def simulate(session, tool, truth):
    """Yield each click's answer, and the seconds to its own frame and to the whole clip."""
    answer, open_to_clicks = np.zeros_like(truth), truth != UNSCORED
    for _ in range(max(COUNTS)):
        place = worst_error((answer != truth) & open_to_clicks, truth)
        open_to_clicks[*place] = False
        start = time.perf_counter()
        session.add(tool, {"kind": "click", "id": int(truth[*place]), "places": [place]})
        own_frame = time.perf_counter() - start
        result = session.answer(tool)
        whole_clip = time.perf_counter() - start
        answer = result.volume()
        yield answer, own_frame, whole_clip


def class_iou(answer, truth):
    known = truth != UNSCORED
    ours, theirs = answer[known], truth[known]
    pairs = ((ours == label, theirs == label) for label in np.unique(theirs))
    return np.mean([(a & b).sum() / (a | b).sum() for a, b in pairs])


def quality(session, tool, truth):
    """Score each count of clicks, and how well the strip ranks the frames by their wrong pixels."""
    row, agreement = {}, []
    for n, (answer, *_) in enumerate(simulate(session, tool, truth), 1):
        if n in COUNTS:
            objects = tool == "objects"
            row[str(n)] = (
                vg.evaluate_masks(answer, truth)["j"] if objects else class_iou(answer, truth)
            )
        if n >= 5:
            wrong = ((answer != truth) & (truth != UNSCORED)).sum(axis=(1, 2))
            agreement.append(spearmanr(session.doubt(tool), wrong).statistic)
    return row | {"strip's rank correlation": np.mean(agreement)}


def speed(session, tool, truth):
    session.warm_up()
    seconds = np.array([times for _, *times in simulate(session, tool, truth)]).T
    row = {}
    for name, each in zip(("own frame", "whole clip"), seconds, strict=True):
        row |= {f"{name}, median s": np.median(each), f"{name}, worst s": each.max()}
    return row


def run(measure, clip, tool, n_frames=None):
    truth = clip.truth[:n_frames].astype(np.int32)
    truth = np.int32(truth > 0) if tool == "objects" else np.where(truth > 0, truth, UNSCORED)
    results = results_to_serve(clip.video[:n_frames], [])
    with tempfile.TemporaryDirectory() as folder:
        return {"clip": clip.name} | measure(Session(results, folder), tool, truth)


def show(rows):
    means = {name: np.mean([row[name] for row in rows]) for name in list(rows[0])[1:]}
    print(markdown([*rows, {"clip": "mean"} | means]), end="\n\n", flush=True)


if __name__ == "__main__":
    data, wanted = Path(sys.argv[1]), sys.argv[2:] or ["davis", "chen", "speed"]
    for name, tool in (("davis", "objects"), ("chen", "classes")):
        if name in wanted:
            show([run(quality, clip, tool) for clip in vg.read_dataset(name, data / name)])
    if "speed" in wanted:
        clips = [clip for clip in vg.read_dataset("davis", data / "davis") if len(clip.video) >= 80]
        show([run(speed, clip, "objects", n_frames=80) for clip in clips])
