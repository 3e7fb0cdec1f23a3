"""Fit the two merge scores, by the same call that users have."""

import itertools
import math

import numpy as np
from moving_photographs import Scene, make_clip
from photographs import photograph_names, read_photograph, read_regions, teaches_objects
from prepare import LABELLED_EVERY

import vidgraph as vg
from vidgraph.support.parallel import stream

OTHER = -1  # See `fit_merge_score`.
FIRST_OBJECT = 256  # Above the ids of the model-labelled regions.

N_ANNOTATORS = 3


def bsds_scenes(data, share):
    """The contour network never saw the validation set, so it errs there as it will in use."""
    scenes = []
    clips = vg.read_dataset("bsds500", data / "bsds500", split="val")
    for clip in itertools.islice(clips, 0, None, round(1 / share)):
        truths = [truth[0] for truth in clip.truths]
        scenes.append(Scene(clip.video[0], np.dstack((truths * N_ANNOTATORS)[:N_ANNOTATORS])))
    return scenes


def photograph_scene(photos, name):
    """Return a photograph with its model-labelled whole things."""
    image = read_photograph(photos, name)
    return Scene(image, read_regions(photos, name, image.shape[:2])[1][..., None])


def generated_clips(scenes, count, lengths, seed):
    """Yield the graph and the truths of `count` clips, which take the `scenes` in turn."""

    def make(i):
        rng = np.random.default_rng([seed, i])
        frames, truths = make_clip(rng, scenes[i % len(scenes)], scenes, int(rng.choice(lengths)))
        return vg.build_graph(frames), truths

    return stream(make, range(math.ceil(count)))


def real_clips(data, starts, n_frames, share=1.0):
    """The object's mask is known in every frame, and the scene's regions in one of seven."""

    def make(job):
        path, start = job
        graph = vg.build_graph(vg.read_video(path, start=start, stop=start + n_frames))
        (masks,) = np.load(path.with_suffix(".npz")).values()
        inside = masks[start : start + n_frames] > 0
        keys = range(0, len(inside), LABELLED_EVERY)
        # The regions' ids mean nothing from one frame to the next, so each is a truth of its own.
        truths = np.zeros((1 + len(keys), *inside.shape), np.int16)
        truths[0] = np.where(inside, FIRST_OBJECT, OTHER)
        for truth, t in zip(truths[1:], keys, strict=True):
            name = f"davis-{path.stem}-{start + t:05d}"
            if (data / "photos" / "regions" / f"{name}.png").exists():
                wholes = read_regions(data / "photos", name, inside.shape[1:])[1]
                truth[t] = np.where(inside[t], FIRST_OBJECT, wholes.astype(np.int16))
        return graph, truths

    paths = sorted((data / "davis-train").glob("*.mp4"))[:: round(1 / share)]
    return stream(make, [(p, s) for p in paths for s in starts if s + 10 < len(vg.read_video(p))])


def fit(clips, level, models):
    """Hand the clips over one at a time, since together their pixels would not fit in memory."""
    truths = []

    def graphs():
        for graph, truth in clips:
            truths.append(truth)
            yield graph

    def latest():
        while truths:
            yield truths.pop()

    score = vg.fit_merge_score(graphs(), latest(), level=level)
    score.save(models / f"{level}_score.npz")


def train_supervoxels(data, work, models, budget=1.0):
    """Write ``supervoxels_score.npz``. Model-labelled regions make it lose more small things."""
    scenes = bsds_scenes(data, budget)
    fit(generated_clips(scenes, 300 * budget, (4, 8, 16), seed=0), "supervoxels", models)


def train_things(data, work, models, budget=1.0):
    """Write ``things_score.npz``."""
    photos, by_people = data / "photos", bsds_scenes(data, budget)
    names = [n for n in photograph_names(photos, budget) if not n.startswith("davis-")]
    by_model = [photograph_scene(photos, name) for name in names if not teaches_objects(name)]
    clips = itertools.chain(
        generated_clips(by_people, 500 * budget, (1, 3, 8), seed=1),
        generated_clips(by_model, len(by_model), (1, 1, 4), seed=2),
        real_clips(data, range(0, 70, LABELLED_EVERY), 15, budget),
        # Only in a long clip does one supervoxel give way to another.
        generated_clips(by_people, 60 * budget, (40,), seed=3),
        real_clips(data, [0], 57, budget),
    )
    fit(clips, "things", models)
