"""The scores of `find_objects` and `propagate`, and the outline network.

Each model learns from the answers of those before it, on graphs that the installed vidgraph builds.
"""

import cv2
import numpy as np
from object_clips import Clips
from scipy.linalg import block_diag
from scipy.special import expit
from train_outlines import examples, train_outlines

from vidgraph.algorithms.perceptron import Perceptron, fit_perceptron, read_perceptron
from vidgraph.algorithms.regions import table
from vidgraph.cues.flow import warp
from vidgraph.features.objectness import camera_flow
from vidgraph.objects.evidence import nodes_of, relative_area
from vidgraph.objects.marks import box_features
from vidgraph.objects.movers import context_features, cue_features
from vidgraph.objects.prompts import read_prompts
from vidgraph.objects.propagation import follower_for

FIXED_CAMERA_GAIN = 1.5
N_FITS, SCORE_STEPS, OUTLINE_STEPS = 3, 4000, 8000


def sampled(rng, columns, target, weights, count):
    """Return about `count` rows of the columns and the target, drawn in proportion to `weights`."""
    rows = np.repeat(np.arange(len(weights)), rng.poisson(count * weights / weights.sum()))
    return table(np.float32, **{name: each[rows] for name, each in columns.items()}), target[rows]


def fitted(samples, steps, noise):
    """Fit a few perceptrons to a list of `sampled` rows. Return their mean, as one wider one."""
    rows, targets = map(np.concatenate, zip(*samples, strict=True))
    fits = [fit_perceptron(rows, targets, steps=steps, noise=noise, seed=i) for i in range(N_FITS)]
    first, middle, last = zip(*(each.layers for each in fits), strict=True)
    layers = (
        np.vstack(first),
        np.c_[block_diag(*(each[:, :-1] for each in middle)), np.vstack(middle)[:, -1]],
        np.c_[np.hstack([each[:, :-1] for each in last]), sum(last)[:, -1]] / N_FITS,
    )
    return Perceptron(fits[0].features, layers)


def mover_samples(rng, clip, columns):
    """Sample nodes by area. Errors count against the object's size, as they do in J."""
    inside, area = clip.graph.pool(clip.truth > 0), clip.graph.node_values("area")
    share = max(area @ inside / area.sum(), 0.015) if inside.any() else 0.1
    count = (600 if clip.real else 150) / np.clip(share, 0.02, 0.15 if clip.real else 0.06)
    # Under a fixed camera the outline network can cut a small mover out of a larger node.
    inside = np.where(columns["camera_is_fixed"], np.minimum(FIXED_CAMERA_GAIN * inside, 1), inside)
    return sampled(rng, columns, inside, area, count)


def train_cues(clips, steps):
    """Return the first step of `find_objects`."""
    rng = np.random.default_rng(0)
    return fitted([mover_samples(rng, c, cue_features(c.graph)) for c in clips], steps, noise=0.4)


def mover_columns(graph, first):
    cues = cue_features(graph)
    return cues | context_features(graph, first.log_odds(cues))


def train_context(clips, steps, first):
    """Return the second step."""
    rng = np.random.default_rng(1)
    samples = [mover_samples(rng, clip, mover_columns(clip.graph, first)) for clip in clips]
    return fitted(samples, steps, noise=0.4)


class WithMovers:
    """Clips whose graphs hold the answers of both steps, in place of the shipped ones'."""

    def __init__(self, clips, first, second):
        self._clips, self._first, self._second, self._odds = clips, first, second, {}

    def __iter__(self):
        for clip in self._clips:
            if clip.name not in self._odds:
                self._odds[clip.name] = self._second.log_odds(
                    mover_columns(clip.graph, self._first)
                )
            clip.graph.set_node_values("mover_odds", self._odds[clip.name])
            yield clip


def choose_object(rng, clip, key, still=False):
    """Return the (T, H, W) mask of one of the things in frame `key`, or None."""
    ids, areas = np.unique(clip.truth[key], return_counts=True)
    ids = ids[((ids < 0) if still else (ids > 0)) & (areas > 20)]
    return clip.truth == rng.choice(ids) if len(ids) else None


def choose_scenery(rng, clip):
    """Return the mask of a segment of a generated scene's first frame, moved with the camera."""
    graph = clip.graph
    segments = graph.paint(graph.node_values("segments")[:, rng.integers(1, 4)], 0)
    ids, areas = np.unique(segments[clip.truth[0] == 0], return_counts=True)
    ids = ids[(areas > 300) & (areas < segments.size / 3)]
    if not len(ids):
        return None
    masks = [np.float32((segments == rng.choice(ids)) & (clip.truth[0] == 0))]
    for t in range(graph.n_frames - 1):
        masks.append(warp(masks[-1], -camera_flow(graph, t)))
    return (np.array(masks) > 0.5) & (clip.truth == 0)


def without_movers(columns):
    """Users also mark what `find_objects` misses, so some objects go without its help."""
    return columns | {name: 0 * values for name, values in columns.items() if "mover" in name}


def train_boxes(clips, steps):
    """Return the score that fills a box."""
    rng, samples = np.random.default_rng(2), []
    for clip in clips:
        graph = clip.graph
        for t in rng.integers(graph.n_frames, size=8 if clip.real else 4).tolist():
            if (mask := choose_object(rng, clip, t, not clip.real and rng.random() < 0.3)) is None:
                continue
            left, top, width, height = cv2.boundingRect(np.uint8(mask[t]))
            slack = np.abs(rng.normal(0, 0.04, 4)) * [-height, -width, height, width]
            box = np.int32(np.round(slack + [top, left, top + height, left + width])).clip(0)
            node_map = graph.pixels.node_map[t] - nodes_of(graph, t).start
            columns = box_features(graph, t, node_map, box)
            columns = without_movers(columns) if rng.random() < 0.3 else columns
            area = np.bincount(node_map.ravel())
            inside = np.bincount(node_map.ravel(), mask[t].ravel()) / area
            if (weights := area * (columns["share"] > 0.5)).any():
                samples.append(sampled(rng, columns, inside, weights, 100))
    return fitted(samples, steps // 2, noise=0.3)


def follow(rng, clip, mask, key, score):
    """Follow a mask from frame `key` by `score`, and return samples of what that was shown."""
    graph, samples, unaided = clip.graph, [], rng.random() < 0.4
    inside, areas = graph.pool(mask), relative_area(graph)
    typical = max(areas @ inside / graph.n_frames, 1)

    def observed(t, columns):
        columns = without_movers(columns) if unaided else columns
        area, target = areas[nodes_of(graph, t)], inside[nodes_of(graph, t)]
        count = area.sum() / max(area @ target, typical / 2, area.sum() / 100)
        samples.append(sampled(rng, columns, target, area, (12 if clip.real else 4) * count))
        return score(columns)

    prompts = read_prompts(graph.shape, {key: mask[key]})
    follower = follower_for(graph, range(graph.n_frames), prompts, observed)
    follower.backward(None) if key else follower.forward(None)
    return samples


def train_follower(clips, steps, rounds=2):
    """Alternate following and fitting, so that the score learns to recover from its own slips."""

    def score(columns):  # The first round trusts the flow alone.
        return 6 * (columns["carried_object"] - columns["carried_rest"]) - 1

    rng, samples = np.random.default_rng(3), []
    for round_ in range(rounds):
        for number, clip in enumerate(clips):
            key = (number + round_) % 2 * (clip.graph.n_frames - 1)
            tasks = [(choose_object(rng, clip, key), key)]
            if not clip.real and number % 4 == round_:
                tasks.append((choose_scenery(rng, clip), 0))
            elif not clip.real:
                tasks.append((choose_object(rng, clip, key, still=True), key))
            for mask, start in tasks:
                samples += [] if mask is None else follow(rng, clip, mask, start, score)
        score = (model := fitted(samples, steps, noise=0.25)).log_odds
    return model


def outline_examples(clip):
    """Return windows around the masks that are found, and around near misses of the truth."""
    graph = clip.graph
    found, inside = expit(graph.node_values("mover_odds")), graph.pool(clip.truth > 0)
    every = (3, 9) if clip.real else (8, 23)
    return [
        window
        for chance, step in zip((found, (found + inside) / 2), every, strict=True)
        for window in examples(graph, clip.truth, chance, chance > 0.5, step)
    ]


def train_object_models(data, work, models, budget=1.0):
    """Write four perceptrons and ``outlines.onnx`` to `models`.

    `data` holds ``davis-train`` and ``photos``. What is finished waits in `work`, so an interrupted
    run carries on. `budget` scales the steps and the number of clips.
    """
    work, steps = work / "objects", max(round(budget * SCORE_STEPS), 20)
    clips = Clips(data, work / "clips", budget)

    def stage(name, train, *arguments):
        if not (path := work / f"{name}.npz").exists():
            train(clips, steps, *arguments).save(work / "part.npz")
            (work / "part.npz").replace(path)
        (model := read_perceptron(path)).save(models / path.name)
        print(f"{path.name} is done", flush=True)
        return model

    first = stage("mover_cues", train_cues)
    clips = WithMovers(clips, first, stage("mover_context", train_context, first))
    stage("box_score", train_boxes)
    stage("object_score", train_follower)
    windows = [window for clip in clips for window in outline_examples(clip)]
    steps = max(round(budget * OUTLINE_STEPS), 30)
    train_outlines(windows, work / "outlines.pt", models / "outlines.onnx", steps)
