"""`fit_merge_score`: learn which merges are wrong, from labelled clips.

A score must judge the regions that its own merging makes, and those do not exist until it has
merged. So merging and fitting alternate, and the pairs met in every round are kept.
"""

import copy
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import zip_longest
from typing import Any

import numpy as np
from numpy.lib.recfunctions import structured_to_unstructured
from scipy.special import expit

from vidgraph.algorithms.perceptron import fit_perceptron
from vidgraph.algorithms.regions import Regions, join_rows
from vidgraph.features.hierarchy import supervoxel_stages, thing_stages
from vidgraph.features.merge_score import (
    LEVELS,
    MergeScore,
    PairTable,
    attribute_names,
    scored_regions,
)
from vidgraph.features.votes import Votes, count_votes
from vidgraph.graph.core import VideoGraph
from vidgraph.support.checks import check_choice, check_count
from vidgraph.support.errors import InputError

_PAIRS_PER_STAGE = 20_000  # sampled over all the clips
_SHRINK = 0.8  # Pairs are sampled again once only this share of the regions is left.
_BATCH_REGIONS = 100_000  # Small clips are merged side by side, as the shots of one video are.
_MOST_STEPS = 3000
_NOISE = 0.4  # standard deviations; less fits the labelled clips better, and new ones worse


@dataclass(frozen=True, eq=False)
class _Clips:
    """The regions of one or more clips, and their truth."""

    regions: Regions
    votes: Votes

    @staticmethod
    def stacked(parts: Sequence["_Clips"]) -> "_Clips":
        regions = Regions.stacked([part.regions for part in parts])
        return _Clips(regions, Votes.stacked([part.votes for part in parts]))


def fit_merge_score(
    graphs: Iterable[VideoGraph],
    truths: Iterable[Any],
    estimator: Any = None,
    *,
    attributes: Sequence[str] = (),
    level: str | None = None,
    rounds: int = 3,
    seed: int = 0,
) -> MergeScore:
    """Learn a merge score from labelled clips, for ``score=``.

    Parameters
    ----------
    graphs : iterable of VideoGraph
        Built graphs. They are read once and their pixels are not kept, so a generator will do.
    truths : iterable
        For each graph, (T, H, W) ids, or ``{frame: (H, W) ids}`` for some frames. An id means one
        region in every frame. 0 is unknown, so give the background an id too; -1 is "none of the
        labelled regions, and perhaps several things". (K, T, H, W) holds K truths of one clip.
    estimator : classifier, optional
        Anything with ``fit`` and ``predict_proba``; a copy is fitted. By default a small
        perceptron, which needs only NumPy, and can be saved.
    attributes : sequence of str
        Node and edge attributes of your own for it to read; see `pair_features`.
    level : {"supervoxels", "things"}, optional
        Learn only the merges that make this level. The shipped score then makes the others.
    rounds : int
        Of merging and fitting.
    seed : int

    Returns
    -------
    MergeScore

    References
    ----------
    Nunez-Iglesias, Kennedy, Parag, Shi and Chklovskii, "Machine learning of hierarchical
    clustering to segment 2D and 3D images", PLoS ONE 8(8), 2013.

    Examples
    --------
    >>> import vidgraph as vg
    >>> graph, truth = vg.build_graph(vg.sample_clip(2), 100), vg.sample_truth(2)
    >>> score = fit_merge_score([graph], [truth], rounds=1)
    >>> vg.segment(graph, score=score, n_segments=5).n_segments
    5
    """
    check_choice("level", level, (None, *LEVELS))
    check_count("rounds", rounds)
    check_count("seed", seed, 0)
    if estimator is not None and not all(hasattr(estimator, m) for m in ("fit", "predict_proba")):
        raise InputError(f"the estimator needs fit and predict_proba, got {estimator!r:.80}")
    own = attribute_names(attributes)
    batches = list(_batched(_read_clips(graphs, truths, own, level)))
    return _fit_rounds(batches, estimator, own, level, rounds, seed)


def _fit_rounds(
    batches: list[_Clips],
    estimator: Any,
    own: Sequence[str],
    level: str | None,
    rounds: int,
    seed: int,
) -> MergeScore:
    rng, n_regions = np.random.default_rng(seed), sum(len(each.regions) for each in batches)
    score = MergeScore(_first_guess, own, level)
    met: list[tuple[np.ndarray, np.ndarray]] = []
    for _ in range(rounds):
        for clips in batches:
            most = -(-_PAIRS_PER_STAGE * len(clips.regions) // n_regions)
            met += _sample_pairs(clips, score, most, rng)
        if not met or not 0 < np.mean(np.concatenate([t for _, t in met]) > 0.5) < 1:
            raise InputError(
                "the truth must show both neighbours that differ and neighbours that do not; "
                "0 is unknown, so give the background an id too"
            )
        features, targets = map(join_rows, zip(*met, strict=True))
        score = MergeScore(_fitted(estimator, features, targets, seed), own, level)
    return score


def _read_clips(
    graphs: Iterable[VideoGraph], truths: Iterable[Any], own: Sequence[str], level: str | None
) -> Iterator[_Clips]:
    if isinstance(graphs, VideoGraph):
        raise InputError("graphs and truths are lists; for one clip, pass [graph], [truth]")
    for graph, truth in zip_longest(graphs, truths):
        if not isinstance(graph, VideoGraph) or truth is None:
            raise InputError("fit_merge_score needs built graphs, and as many truths")
        regions, votes = scored_regions(graph, own), count_votes(graph, truth)
        if level == "things":  # The merges below are the shipped score's, so they are made once.
            labels = np.arange(len(regions))
            for stage in supervoxel_stages(regions):
                regions, labels = stage.after, stage.labels[labels]
            votes = votes.merged(labels)
        yield _Clips(regions, votes)


def _batched(clips: Iterable[_Clips]) -> Iterator[_Clips]:
    waiting: list[_Clips] = []
    for each in clips:
        waiting.append(each)
        if sum(len(part.regions) for part in waiting) >= _BATCH_REGIONS:
            yield _Clips.stacked(waiting)
            waiting = []
    if waiting:
        yield _Clips.stacked(waiting)


def _first_guess(pairs: np.ndarray) -> np.ndarray:
    """Order the first round's merges by contour and colour, so that no earlier model is needed."""
    color = pairs["lightness_gap"] + pairs["chroma_gap"]
    return expit(6 * pairs["boundary"] + 0.4 * color + 2 * pairs["semantic_gap"] - 5)


def _sample_pairs(
    clips: _Clips, score: MergeScore, most: int, rng: np.random.Generator
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Merge by `score`, and yield the features and targets of some labelled pairs at each scale."""
    regions, votes, sampled_at = clips.regions, clips.votes, np.inf
    labels = np.arange(len(regions))
    for level in [score.level] if score.level else LEVELS:
        stages = thing_stages if level == "things" else supervoxel_stages
        for stage in stages(regions, score):
            if len(regions) <= _SHRINK * sampled_at:
                votes, labels, sampled_at = (
                    votes.merged(labels),
                    np.arange(len(regions)),
                    len(regions),
                )
                targets = votes.disagreement(regions.pairs)
                rows = np.sort(rng.permutation(np.flatnonzero(~np.isnan(targets)))[:most])
                if len(rows):
                    yield PairTable(regions)[rows], targets[rows]
            regions, labels = stage.after, stage.labels[labels]


def _fitted(estimator: Any, features: np.ndarray, targets: np.ndarray, seed: int) -> Any:
    if estimator is None:
        # What stands out depends on the whole scene, so a rule about it that is learnt in one
        # fails in the next. The perceptron leaves a constant feature unused.
        features["object_gap"] = 0
        steps = int(np.clip(len(targets) // 50, 300, _MOST_STEPS))
        return fit_perceptron(features, targets, steps=steps, noise=_NOISE, seed=seed)
    model = copy.deepcopy(estimator)
    model.fit(structured_to_unstructured(features), (targets > 0.5).astype(int))
    return model
