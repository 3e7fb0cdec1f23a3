"""Objects with no prompt, from a prompt, and from a simulated user's clicks in the explorer.

DAVIS's clips are whole here, and at 854x480.
"""

import tempfile
import time

import cv2
import numpy as np
from matplotlib.figure import Figure
from scipy.optimize import linear_sum_assignment
from scipy.stats import spearmanr

import vidgraph as vg
from benchmarks.common import by_clip, class_iou
from benchmarks.generated import crowd
from vidgraph.objects.propagation import GRAPH_OPTIONS
from vidgraph.pipeline.exploring import results_to_serve
from vidgraph.viz.session import Session

FAR_LAWN = 80  # In PETS, people whose feet are above this row have no true box.
COUNTS = (1, 2, 3, 5, 10, 20)
UNSCORED = -1


def scores(result, clip):
    """DAVIS 2016 has one mask for all that moves, so our ids are joined."""
    return vg.evaluate_masks(result.volume() > 0, clip.truth > 0)


def find_scores(clip):
    result = vg.find_objects(clip.video)
    whole_nodes = result.graph.paint(result.labels) > 0
    unrefined = vg.evaluate_masks(whole_nodes, clip.truth > 0)["j"]
    return scores(result, clip) | {"j, superpixels": unrefined, "objects": result.n_segments}


def find(run):
    """`find_objects` on DAVIS."""
    yield by_clip({clip.name: find_scores(clip) for clip in run.clips("davis")})


def prompt_scores(clip):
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


def propagate(run):
    """`propagate` on DAVIS, from a mask, a box or a click."""
    yield by_clip({clip.name: prompt_scores(clip) for clip in run.clips("davis")})


def frame_rates(clip):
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


def objects_time(run):
    """Frames a second of `segment`, `find_objects` and `propagate` on DAVIS. Timed."""
    vg.propagate(vg.sample_clip(3, (480, 854)), points=[(0, 327, 238, 1)])  # It may compile.
    yield by_clip({clip.name: frame_rates(clip) for clip in run.clips("davis")})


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


def crowds(run):
    """`find_objects` on generated clips of many small movers."""
    found = {}
    for seed in run.some(range(4, 8)):
        frames, truth = crowd(seed, n_frames=run.frames(60))
        found[f"crowd {seed}"] = crowd_scores(vg.find_objects(frames).volume(), truth)
    yield by_clip(found)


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


def people(run):
    """The ids of `find_objects` on PETS's pedestrians."""
    video = vg.read_video(run.data / "people/pets.mp4")[: run.frames()]
    truth = np.loadtxt(run.data / "people/pets.csv", delimiter=",", skiprows=1)
    truth = truth[truth[:, 0] < len(video)]
    yield [
        {"window": window} | identity_scores(vg.find_objects(video, window=window), truth)
        for window in (120, 60)
    ]


def objects_picture(run):
    """Draw objects.png: `find_objects` on two generated clips."""
    shown = (1, 3, 5) if run.trial else (4, 24, 44)
    clips = {
        "Moving camera": np.asarray(vg.sample_clip(run.frames(48), (240, 427))),
        "Fixed camera": crowd(4, n_frames=run.frames(48), size=(240, 427))[0],
    }
    figure = Figure(figsize=(12, 3.75), layout="constrained")
    for (name, frames), row in zip(clips.items(), figure.subplots(2, 1 + len(shown)), strict=True):
        found = vg.find_objects(frames)
        row[0].imshow(frames[shown[0]])
        row[0].set_title(f"{name}, frame {shown[0]}", fontsize=10)
        row[0].set_axis_off()
        for t, ax in zip(shown, row[1:], strict=True):
            vg.plot.segments(found, t, ax=ax).set_title(f"find_objects, frame {t}", fontsize=10)
    figure.savefig(path := run.out / "objects.png", dpi=100)
    yield f"wrote {path}"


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


def click_scores(session, tool, truth):
    """Score each count of clicks, and how well the strip ranks the frames by their wrong pixels."""
    row, agreement, known = {}, [], truth != UNSCORED
    for n, (answer, *_) in enumerate(simulate(session, tool, truth), 1):
        if n in COUNTS and tool == "objects":
            row[str(n)] = vg.evaluate_masks(answer, truth)["j"]
        elif n in COUNTS:
            row[str(n)] = class_iou(answer[known], truth[known], np.unique(truth[known]))
        if n >= 5:
            wrong = ((answer != truth) & known).sum(axis=(1, 2))
            agreement.append(spearmanr(session.doubt(tool), wrong).statistic)
    return row | {"strip's rank correlation": np.mean(agreement)}


def click_times(session, tool, truth):
    session.warm_up()
    seconds = np.array([times for _, *times in simulate(session, tool, truth)]).T
    row = {}
    for name, each in zip(("own frame", "whole clip"), seconds, strict=True):
        row |= {f"{name}, median s": np.median(each), f"{name}, worst s": each.max()}
    return row


def in_session(measure, clip, tool):
    """Open the clip in the server's own `Session`, and return what `measure` finds there."""
    truth = clip.truth.astype(np.int32)
    truth = np.int32(truth > 0) if tool == "objects" else np.where(truth > 0, truth, UNSCORED)
    with tempfile.TemporaryDirectory() as folder:
        return measure(Session(results_to_serve(clip.video, []), folder), tool, truth)


def object_clicks(run):
    """J on DAVIS, as a user always clicks the middle of the worst error in the explorer."""
    yield by_clip({c.name: in_session(click_scores, c, "objects") for c in run.clips("davis")})


def class_clicks(run):
    """The same user's mean IoU of Chen's classes, less void."""
    yield by_clip({c.name: in_session(click_scores, c, "classes") for c in run.clips("chen")})


def clicks_time(run):
    """The explorer's wait after a click, on 80 frames of DAVIS. Timed."""
    clips = (clip for clip in run.clips("davis", stop=80) if len(clip.video) == run.frames(80))
    yield by_clip({clip.name: in_session(click_times, clip, "objects") for clip in clips})


PARTS = (
    find,
    propagate,
    people,
    crowds,
    objects_time,
    objects_picture,
    object_clicks,
    class_clicks,
    clicks_time,
)
