"""The graphs on which the object scores and the outline network are fitted."""

import pickle
from dataclasses import dataclass

import numpy as np
from moving_objects import Photographs, make_clip

import vidgraph as vg
from vidgraph.objects.sources import GRAPH_OPTIONS, whole_graph

REAL_FRAMES, GENERATED_FRAMES, N_GENERATED = 64, 24, 98
TURNS = (*["fixed"] * 5, *["drifting"] * 2, *["following"] * 3, *["arriving", "swarming"] * 2)


@dataclass(frozen=True, eq=False)
class Clip:
    name: str
    graph: vg.VideoGraph
    truth: np.ndarray  # (T, H, W) ids: above 0 for movers, and below for things that keep still
    real: bool


class Clips:
    """DAVIS's training clips and generated ones. Each is built once, and then waits in `folder`."""

    def __init__(self, data, folder, budget):
        real = sorted((data / "davis-train").glob("*.mp4"))
        self._real = real[: max(1, round(budget * len(real)))]
        self._count = len(self._real) + max(2, round(budget * N_GENERATED))
        self._photographs, self._folder = Photographs(data / "photos"), folder
        folder.mkdir(parents=True, exist_ok=True)

    def __iter__(self):
        for number in range(self._count):
            real = number < len(self._real)
            name = self._real[number].stem if real else f"generated-{number - len(self._real)}"
            if not (path := self._folder / f"{name}.pickle").exists():
                frames, truth = self._film(number)
                # Most graphs are as our calls build them. Users also bring default ones.
                graph = whole_graph(vg.read_video(frames), GRAPH_OPTIONS if number % 4 else {})
                path.with_suffix(".part").write_bytes(pickle.dumps(Clip(name, graph, truth, real)))
                path.with_suffix(".part").replace(path)
            yield pickle.loads(path.read_bytes())

    def _film(self, number):
        if (seed := number - len(self._real)) >= 0:
            rng, kind = np.random.default_rng([2, seed]), TURNS[seed % len(TURNS)]
            return make_clip(rng, self._photographs, GENERATED_FRAMES, kind)
        (truth,) = np.load(self._real[number].with_suffix(".npz")).values()
        truth = np.int16(truth[:REAL_FRAMES])
        return vg.read_video(self._real[number], stop=len(truth)), truth
