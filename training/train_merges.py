"""Fit the two merge scores, by the same call that users have."""


import cv2
import numpy as np
from moving_photographs import Scene, make_clip
from photographs import read_object, read_photograph, read_regions
from prepare import LABELLED_EVERY

import vidgraph as vg
from vidgraph.support.parallel import stream

OTHER = -1  # See `fit_merge_score`.
FIRST_OBJECT = 256  # Above the ids of the model-labelled regions.

N_ANNOTATORS, N_VISITORS = 3, 200


def bsds_scenes(data):
    """The contour network never saw the validation set, so it errs there as it will in use."""
    scenes = []
    for clip in vg.read_dataset("bsds500", data / "bsds500", split="val"):
        truths = [truth[0] for truth in clip.truths]
        scenes.append(Scene(clip.video[0], np.dstack((truths * N_ANNOTATORS)[:N_ANNOTATORS])))
    return scenes


def photograph_scene(photos, name):
    """Return a scene with two truths: parts, and whole things with the salient object as one."""
    image = read_photograph(photos, name)
    parts, wholes = (ids.astype(np.int32) for ids in read_regions(photos, name, image.shape[:2]))
    if name.startswith("duts-"):
        pieces = cv2.connectedComponents(np.uint8(read_object(photos, name, image.shape[:2])))[1]
        wholes = np.where(pieces > 0, FIRST_OBJECT + pieces, wholes)
    return Scene(image, np.dstack([parts, wholes]))


def generated_clips(scene_at, count, lengths, seed):
    """Yield the graph and the truths of a clip of each of `count` scenes."""
    visitors = [scene_at(i) for i in range(0, count, max(count // N_VISITORS, 1))]

    def make(i):
        rng = np.random.default_rng([seed, i])
        frames, truths = make_clip(rng, scene_at(i), visitors, int(rng.choice(lengths)))
        return vg.build_graph(frames), truths

    return stream(make, range(count))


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
