"""The graphs on which the object scores and the outline network are fitted."""

from dataclasses import dataclass

import numpy as np
from moving_objects import Photographs, make_clip

import vidgraph as vg

REAL_FRAMES, GENERATED_FRAMES = 48, 24
N_GENERATED = 48
N_SUPERPIXELS = (400, 600, 400)  # In turn: the defaults of `find_objects` and of `propagate`.


@dataclass(frozen=True, eq=False)
class Clip:
    name: str
    graph: vg.VideoGraph
    truth: np.ndarray  # (T, H, W) object ids
    real: bool


def real_clips(folder):
    """Yield the start of each DAVIS training clip: NAME.mp4, with its masks in NAME.npz."""
    for number, path in enumerate(sorted(folder.glob("*.mp4"))):
        (truth,) = np.load(path.with_suffix(".npz")).values()
        video = vg.read_video(path, stop=min(REAL_FRAMES, len(truth)))
        graph = vg.build_graph(video, N_SUPERPIXELS[number % 3])
        yield Clip(path.stem, graph, truth[:REAL_FRAMES], real=True)


def generated_clips(folder, seeds=range(N_GENERATED)):
    """Yield clips of cut-outs, of which five in eight have a fixed camera."""
    photographs = Photographs(folder)
    for seed in seeds:
        rng = np.random.default_rng([2, seed])
        frames, truth = make_clip(rng, photographs, GENERATED_FRAMES, fixed=seed % 8 < 5)
        graph = vg.build_graph(frames, N_SUPERPIXELS[seed % 3])
        yield Clip(f"generated {seed}", graph, truth, real=False)
