"""Scoring a result on a data set's clip, whose truth may be sparse or come from several people."""

import numpy as np

from vidgraph.evaluation.datasets import Clip
from vidgraph.evaluation.metrics import evaluate
from vidgraph.evaluation.precision_recall import boundary_counts, boundary_map, volume_counts
from vidgraph.support.parallel import spread

DENSE_STEP = 20  # VSB100 annotates every 20th frame; fully annotated sets are sampled alike.


def supervoxel_scores(volume: np.ndarray, clip: Clip) -> dict[str, float]:
    """Average `evaluate` over the clip's objects or annotators, on the annotated frames."""
    scores = []
    for truth in clip.objects or clip.truths:
        done = truth[:, 0, 0] >= 0
        if done.any():
            scores.append(evaluate(volume[clip.annotated[done]], truth[done], void=clip.void))
    return {name: float(np.mean([each[name] for each in scores])) for name in scores[0]}


def precision_recall_counts(volume: np.ndarray, clip: Clip) -> dict[str, np.ndarray]:
    """Return the four counts of ``bpr`` and of ``vpr``."""
    rows = np.arange(len(clip.annotated))[
        :: DENSE_STEP if len(clip.annotated) == len(volume) else 1
    ]

    def of_frame(row: int) -> np.ndarray:
        people = [i for i, truth in enumerate(clip.truths) if truth[row, 0, 0] >= 0]
        lines = [
            clip.boundaries[i][row] if clip.boundaries else boundary_map(clip.truths[i][row])
            for i in people
        ]
        return boundary_counts(boundary_map(volume[clip.annotated[row]]), lines) * bool(people)

    return {
        "bpr": np.sum(spread(of_frame, rows), axis=0),
        "vpr": volume_counts(volume[clip.annotated[rows]], [truth[rows] for truth in clip.truths]),
    }
