"""Scoring a result on a data set's clip, whose truth may be sparse or come from several people."""

import numpy as np

from vidgraph.evaluation.datasets import Clip
from vidgraph.evaluation.metrics import evaluate
from vidgraph.evaluation.precision_recall import (
    boundary_counts,
    boundary_map,
    mixed_blocks,
    volume_counts,
)
from vidgraph.support.parallel import spread
from vidgraph.support.spreadsheets import column_order

DENSE_STEP = 20  # VSB100 annotates every 20th frame; fully annotated sets are sampled alike.


def supervoxel_scores(volume: np.ndarray, clip: Clip) -> dict[str, float]:
    """Average `evaluate` over the clip's objects or annotators, on the annotated frames."""
    scores = []
    for truth in clip.objects or clip.truths:
        done = (truth >= 0).any(axis=(1, 2))
        if done.any():
            labels = volume[clip.annotated[done]]
            scores.append(evaluate(labels, truth[done], void=clip.void, ignore=clip.ignore))
    return {
        name: float(np.mean([each[name] for each in scores if name in each]))
        for name in column_order(scores)
    }


def precision_recall_counts(volume: np.ndarray, clip: Clip) -> dict[str, np.ndarray]:
    """Return the four counts of ``bpr`` and of ``vpr``."""
    dense = len(clip.annotated) == len(volume) and not clip.sampled
    rows = np.arange(0, len(clip.annotated), DENSE_STEP if dense else 1)
    truths = [truth[rows] for truth in clip.truths]
    if clip.ignore is not None:
        truths = [np.where(truth == clip.ignore, np.int32(-1), truth) for truth in truths]

    def of_frame(k: int) -> np.ndarray:
        lines, seen = [], np.zeros(volume.shape[1:], bool)
        for person, truth in enumerate(truths):
            # The edge of an ignored area is no boundary.
            known = (truth[k] >= 0) & ~mixed_blocks(truth[k] < 0)
            drawn = clip.boundaries[person][rows[k]] if clip.boundaries else boundary_map(truth[k])
            lines.append(drawn & known)
            seen |= known
        return boundary_counts(boundary_map(volume[clip.annotated[rows[k]]]) & seen, lines)

    return {
        "bpr": np.sum(spread(of_frame, range(len(rows))), axis=0),
        "vpr": volume_counts(volume[clip.annotated[rows]], truths),
    }
