"""The graphs on which the object scores and the outline network are fitted."""

from dataclasses import dataclass

import numpy as np
from moving_objects import Photographs, make_clip

import vidgraph as vg

REAL_FRAMES, GENERATED_FRAMES = 48, 24
N_PLAIN, N_FOLLOWING = 48, 16
N_SUPERPIXELS = (
    400,
    600,
    400,
)  # In turn, so that the scores also suit a graph built with the defaults.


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


def generated_clips(folder, seeds=range(N_PLAIN + N_FOLLOWING)):
    """Yield clips of cut-outs, under fixed and drifting cameras, and then under following ones."""
    photographs = Photographs(folder)
    for seed in seeds:
        rng = np.random.default_rng([2, seed])
        following = seed >= N_PLAIN
        fixed = seed % 8 < 5 and not following
        frames, truth = make_clip(rng, photographs, GENERATED_FRAMES, fixed, following)
        graph = vg.build_graph(frames, N_SUPERPIXELS[seed % 3])
        yield Clip(f"generated {seed}", graph, truth, real=False)
