"""Train the scores of `find_objects` and `propagate`, and the close-up and outline networks.

python training/train_objects.py DAVIS_TRAIN_DIR PHOTOS_DIR vidgraph/cues/objects.pt

It writes into the vidgraph that it imports, because each model learns from those before it.
"""

import argparse
from pathlib import Path

import numpy as np
from object_clips import generated_clips, real_clips
from perceptron import fit
from scipy.special import expit
from train_close_ups import frames_with_guides, train_close_ups
from train_outlines import examples, train_outlines

import vidgraph
from vidgraph.cues.flow import warp
from vidgraph.features.objectness import camera_flow
from vidgraph.objects.movers import backgrounds_of, context_features, cue_features
from vidgraph.objects.prompts import read_prompts
from vidgraph.objects.propagation import follower_for, movers_of
from vidgraph.objects.scene import scene_of

PACKAGE = Path(vidgraph.__file__).parent
FIXED_CAMERA_GAIN = 2


def sampled(rng, columns, target, weights, count):
    """Return about `count` rows of the columns and the target, drawn in proportion to `weights`."""
    rows = np.repeat(np.arange(len(weights)), rng.poisson(count * weights / weights.sum()))
    return np.column_stack([each[rows] for each in (*columns.values(), target)]).astype(np.float32)


def mover_samples(clip, columns, seed=0):
    """Sample nodes by area. Errors count against the object's size, as they do in J."""
    inside, area = clip.graph.pool(clip.truth > 0), clip.graph.node_values("area")
    share = max(area @ inside / area.sum(), 0.015) if inside.any() else 0.1
    count = (600 if clip.real else 200) / max(share, 0.02)
    # Under a fixed camera the outline network can cut a small mover out of a larger node.
    inside = np.where(columns["camera_is_fixed"], np.minimum(FIXED_CAMERA_GAIN * inside, 1), inside)
    return sampled(np.random.default_rng(seed), columns, inside, area, count)


def train_cues(clips):
    """Return the first step of `find_objects`, and each clip's backgrounds and features."""
    scenes = [scene_of(clip.graph) for clip in clips]
    backgrounds = list(map(backgrounds_of, scenes))
    cues = list(map(cue_features, scenes, backgrounds))
    samples = np.vstack(list(map(mover_samples, clips, cues)))
    return fit(cues[0], samples, 2000, noise=0.4), backgrounds, cues


def train_context(clips, first, backgrounds, cues):
    """Return the second step."""
    samples = []
    for clip, empty, columns in zip(clips, backgrounds, cues, strict=True):
        both = columns | context_features(scene_of(clip.graph), empty, first.log_odds(columns))
        samples.append(mover_samples(clip, both, seed=1))
    return fit(both, np.vstack(samples), 2000, noise=0.4)


def choose_object(rng, clip):
    """Return the (T, H, W) mask of one of a clip's objects, and a frame that shows it, or None."""
    key = int(rng.choice([0, len(clip.truth) - 1]))
    ids, areas = np.unique(clip.truth[key], return_counts=True)
    ids = ids[(ids > 0) & (areas > 60)]
    return (clip.truth == rng.choice(ids), key) if len(ids) else None


def choose_scenery(rng, clip):
    """Return as `choose_object` does, for a segment of a generated scene, moved with the camera."""
    graph, key = clip.graph, 0
    segments = graph.paint(scene_of(graph).segments[rng.choice(["coarse", "fine"])], key)
    ids, areas = np.unique(segments[clip.truth[key] == 0], return_counts=True)
    ids = ids[(areas > 300) & (areas < segments.size / 3)]
    if not len(ids):
        return None
    masks = [np.float32((segments == rng.choice(ids)) & (clip.truth[key] == 0))]
    for t in range(graph.n_frames - 1):
        masks.append(warp(masks[-1], -camera_flow(graph, t)))
    return (np.array(masks) > 0.5) & (clip.truth == 0), key


def follow(rng, clip, choose, score, samples):
    """Follow an object by `score`, and add rows to `samples`; return the features' names."""
    if not (chosen := choose(rng, clip)):
        return None
    (mask, key), graph, names = chosen, clip.graph, []
    scene, inside = scene_of(graph), graph.pool(mask)
    typical = max(scene.area @ inside / graph.n_frames, 1)

    # Users also mark what `find_objects` misses, so half of the objects go without its help.
    unaided = choose is choose_object and rng.random() < 0.5

    def observed(t, columns):
        if unaided:
            columns |= {name: 0 * columns[name] for name in columns if "mover" in name}
        area, target = scene.area[scene.frames[t]], inside[scene.frames[t]]
        count = (
            (12 if clip.real else 6)
            * area.sum()
            / max(area @ target, typical / 2, area.sum() / 100)
        )
        samples.append(sampled(rng, columns, target, area, count))
        names[:] = columns
        return score(columns)

    prompts = read_prompts(graph.shape, {key: mask[key]})
    follower = follower_for(graph, range(graph.n_frames), prompts, observed)
    follower.backward() if key else follower.forward()
    return names


def train_follower(clips, rounds=2):
    """Alternate following and fitting, so that the score learns to recover from its own slips."""

    def score(columns):  # The first round trusts the flow alone.
        return 6 * (columns["carried_object"] - columns["carried_rest"]) - 1

    rng, samples = np.random.default_rng(0), []
    tasks = [(clip, choose_object) for clip in clips]
    tasks += [(clip, choose_scenery) for clip in [c for c in clips if not c.real][:48:2]]
    for _ in range(rounds):
        names = next(filter(None, [follow(rng, *task, score, samples) for task in tasks]))
        model = fit(names, np.vstack(samples), 2000, noise=0.25)
        score = model.log_odds
    return model


def outline_examples(clip):
    """Return windows around the masks that are found, and around near misses of the truth."""
    graph = clip.graph
    movers, inside = movers_of(graph), graph.pool(clip.truth > 0)
    found = expit(movers.log_odds)
    every = (4, 9) if clip.real else (4, 13)
    return [
        window
        for chance, step in zip((found, (found + inside) / 2), every, strict=True)
        for window in examples(graph, clip.truth, chance, chance > 0.5, movers.backgrounds, step)
    ]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("davis_train", "photos", "checkpoint"):
        parser.add_argument(name, type=Path)
    arguments = parser.parse_args()
    real = list(real_clips(arguments.davis_train))
    clips = [*real, *generated_clips(arguments.photos)]
    first, backgrounds, cues = train_cues(clips)
    first.save(PACKAGE / "objects" / "mover_cues.npz")
    # A third of the clips stay unseen, so that the later scores also meet this network's slips.
    frames = [
        frame
        for i, clip in enumerate(real)
        if i % 3 != 1
        for frame in frames_with_guides(clip, expit(first.log_odds(cues[i])))
    ]
    output = PACKAGE / "cues" / "close_ups.onnx"
    train_close_ups(frames, arguments.photos, arguments.checkpoint, output)
    train_context(clips, first, backgrounds, cues).save(PACKAGE / "objects" / "mover_context.npz")
    train_follower(clips).save(PACKAGE / "objects" / "object_score.npz")
    windows = [window for clip in clips for window in outline_examples(clip)]
    train_outlines(windows, PACKAGE / "cues" / "outlines.onnx")


if __name__ == "__main__":
    main()
