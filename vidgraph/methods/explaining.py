"""Why the default method made a merge: the factors of its cost, and the cues behind its chance.

A result keeps only the order of its merges. So the hierarchy is run again, and each merge is read
off the very table of regions from which it was chosen.
"""

import re
from bisect import bisect_left
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import compress

import numpy as np
from numpy.lib.recfunctions import structured_to_unstructured, unstructured_to_structured
from scipy.special import expit, logit

from vidgraph.algorithms.agglomeration import Stage, merge_tree
from vidgraph.algorithms.regions import Regions
from vidgraph.features import hierarchy
from vidgraph.features.merge_score import MergeScore, PairTable, ScoreLike, as_score, score_for
from vidgraph.features.region_pairs import FEATURES
from vidgraph.methods.agglomerative import Agglomerative
from vidgraph.results.segmentation import Segmentation
from vidgraph.support.checks import check_count
from vidgraph.support.errors import InputError

# Many features measure one cue, and one of them can stand in for another. So they are judged
# together. A feature belongs to the first cue whose pattern it holds.
CUES = {
    "the contour between them": "^boundary",
    "colour": "color_(step|change)|lightness|chroma",
    "texture": "embedding|texture|contour|color_spread",
    "the kind of thing they show": "semantic",
    "motion": "flow|motion|moving|speed",
    "how object-like they look": "object",
    "overlap from frame to frame": "visible|share_of|overlap",
    "how they touch": "^in_|_share|coexistence|centre",
    "size and shape": "",
}
OWN_CUE = "your attributes"
PARTS = ("supervoxels", "things", "forced")  # of the hierarchy, from the bottom
_SUREST = 1e-6  # A chance of 0 or 1 would have infinite log odds.
_SAMPLE = 4096  # pairs, from which an average pair is made


@dataclass(frozen=True, eq=False)
class MergeExplanation:
    """What decided one merge. Printing it gives the `sentence`, the `factors` and the `effects`.

    Attributes
    ----------
    sentence : str
    sides : two ndarrays of int
        The nodes that it joined: the side of the first node given, and that of the second.
    n_segments : int
        How many there are once it is made.
    level : {"supervoxels", "things", "forced"}
        The part of the hierarchy that made it. Forced merges lie above the things.
    chance : float
        The learned chance that the sides are different things.
    cost : float
        The product of the `factors`. The cheapest pairs merge first.
    factors, typical : dict of str to float
        In this merge, and in the median one of its level. Supervoxels have ``chance`` (with its
        floor), ``size`` and ``extent``; things, the first alone; and forced merges, the first two.
    usual_chance : float
        The chance of an average pair of neighbours at that stage.
    effects : dict of str to float
        How far each cue moved the log odds from `usual_chance` to `chance`, largest first.
        A positive one speaks for different things.
    features : structured scalar
        The row of `pair_features` that the score read.
    """

    sentence: str
    sides: tuple[np.ndarray, ...] = field(repr=False)
    n_segments: int
    level: str
    chance: float
    cost: float
    factors: dict[str, float]
    typical: dict[str, float] = field(repr=False)
    usual_chance: float = field(repr=False)
    effects: dict[str, float] = field(repr=False)
    features: np.void = field(repr=False)

    def __str__(self) -> str:
        product = " x ".join(f"{name} {value:.3g}" for name, value in self.factors.items())
        effects = ", ".join(f"{cue} {value:+.1f}" for cue, value in list(self.effects.items())[:3])
        return (
            f"{self.sentence}\ncost {self.cost:.3g} = {product}\n"
            f"chance {self.chance:.2f}, against {self.usual_chance:.2f} as a rule: {effects}"
        )


@dataclass(frozen=True, eq=False)
class Merges:
    """All the merges that make one level, in order: a row of `MergeExplanation` for each."""

    level: str
    features: np.ndarray
    chance: np.ndarray
    usual_chance: np.ndarray
    factors: dict[str, np.ndarray]
    effects: dict[str, np.ndarray]

    @property
    def cost(self) -> np.ndarray:
        """The product of the factors."""
        return np.prod(list(self.factors.values()), axis=0)

    @property
    def typical(self) -> dict[str, float]:
        """Each factor's median."""
        return {name: float(np.median(values)) for name, values in self.factors.items()}

    def sentences(self) -> list[str]:
        """Say in words what decided each merge."""
        differ, cues = self.chance > hierarchy.THINGS_CHANCE, list(self.effects)
        effects = np.array(list(self.effects.values()))
        chief_cue = np.where(differ, effects, -effects).argmax(axis=0)
        # The factor that does most to make this merge dearer, or cheaper, than a typical one.
        tiny, names = np.finfo(float).tiny, list(self.factors)
        excess = np.log([(self.factors[k] + tiny) / (v + tiny) for k, v in self.typical.items()])
        late = excess.sum(axis=0) > 0
        chief = np.where(late, excess, -excess).argmax(axis=0)
        endings = [
            _ending(self.level, differs, names[k], is_late)
            for differs, k, is_late in zip(differ, chief, late.tolist(), strict=True)
        ]
        return [
            f"The score takes them for {'different things' if differs else 'one thing'}, mostly by "
            f"{cues[cue]}, {ending}."
            for differs, cue, ending in zip(differ, chief_cue, endings, strict=True)
        ]


# For each factor: what to say if it made a merge early, and if it made it late.
_ENDINGS = {
    "chance": ("and that made them merge early", "but the doubt that remained made them wait"),
    "size": ("and a small side made them merge early", "but their size made them wait"),
    "extent": ("and their compact union made them merge early", "but their sprawl made them wait"),
}


def _ending(level: str, differ: bool, factor: str, late: bool) -> str:
    if level == "things":
        return "so they merge once the supervoxels, which are kept small, are complete"
    if level == "forced" and not differ:
        return "but one side was itself made only when a lower count forced it"
    if level == "forced":
        waited = ", and their size made them wait" if late and factor == "size" else ""
        return f"so only a lower count forces them together{waited}"
    if differ:
        return "but a side was so small that merging was cheap all the same"
    return _ENDINGS[factor][late]


def explain_merge(
    result: Segmentation, a: int, b: int, score: ScoreLike = None
) -> MergeExplanation:
    """Say what decided the merge that first puts two nodes in one segment.

    Parameters
    ----------
    result : Segmentation
        Of the default method, at any level, with its graph and without constraints.
    a, b : int
        Nodes, such as `VideoGraph.node_at` gives.
    score : MergeScore, path or callable, optional
        Your own, if it made the result.

    Returns
    -------
    MergeExplanation

    Notes
    -----
    Merges are made in stages, so the numbers are those of the two regions as the stage began.
    A cue's effect is a Shapley value, estimated from two orders of the cues.

    Examples
    --------
    >>> import vidgraph as vg
    >>> graph = vg.build_graph(vg.sample_clip(2), 50)
    >>> why = explain_merge(vg.segment(graph), graph.node_at(0, 109, 67), graph.node_at(0, 9, 9))
    >>> why.sentence.startswith("The score takes them for different things")
    True
    """
    for name, node in (("a", a), ("b", b)):
        check_count(name, node, 0, len(result.labels) - 1)
    if a == b:
        raise InputError(f"a and b are both node {a}; give two")
    levels, tree = explain_merges(result, score), result.tree
    assert tree is not None

    def together(n_merges: int) -> bool:
        labels = tree.cut(tree.n_leaves - n_merges)
        return labels[a] == labels[b]

    row = bisect_left(range(1, len(tree.merges) + 1), True, key=together)
    if row == len(tree.merges):
        raise InputError(f"no merge joins nodes {a} and {b}: no path links them")
    before, n_segments = tree.cut(tree.n_leaves - row), tree.n_leaves - row - 1
    for merges in levels:
        if row < len(merges.chance):
            break
        row -= len(merges.chance)
    effects = {cue: float(values[row]) for cue, values in merges.effects.items()}
    return MergeExplanation(
        sentence=merges.sentences()[row],
        sides=tuple(np.flatnonzero(before == before[node]) for node in (a, b)),
        n_segments=n_segments,
        level=merges.level,
        chance=float(merges.chance[row]),
        cost=float(merges.cost[row]),
        factors={name: float(values[row]) for name, values in merges.factors.items()},
        typical=merges.typical,
        usual_chance=float(merges.usual_chance[row]),
        effects=dict(sorted(effects.items(), key=lambda item: -abs(item[1]))),
        features=merges.features[row],
    )


def explain_merges(result: Segmentation, score: ScoreLike = None) -> list[Merges]:
    """Explain every merge of a result's tree, in order, level by level."""
    if result.tree is None or str(result.details.get("score")) not in ("learned", "own"):
        raise InputError("only the merges of the default method's learned score can be explained")
    own, settings = as_score(score), result.details.get("settings", {})
    method = Agglomerative(score=own, **settings)
    regions = method.regions(result.graph)
    stages = list(hierarchy.learned_stages(regions, own, method.size_power))
    if not np.array_equal(merge_tree(len(regions), iter(stages)).merges, result.tree.merges):
        raise InputError(
            "these merges cannot be made again: the result has constraints, or came from another "
            "version or another score; pass a score of your own as score="
        )
    tops = list(hierarchy.LEVEL_HEIGHTS.values())
    part = np.searchsorted(tops, [stage.heights[0] for stage in stages])
    # The last stages have too few pairs to average, so all are compared with the supervoxels'.
    supervoxels = next((stage.before for stage, k in zip(stages, part, strict=True) if k), regions)
    return [
        _level(PARTS[k], list(compress(stages, part == k)), own, supervoxels)
        for k in np.unique(part)
    ]


def _level(level: str, stages: list[Stage], own: MergeScore | None, supervoxels: Regions) -> Merges:
    score = score_for("supervoxels" if level == "supervoxels" else "things", own)
    merged = [_merged_pairs(stage) for stage in stages]
    tables = [PairTable(pairs) for pairs in merged]
    features = [table[:] for table in tables]
    actual, heights = np.concatenate(features), np.concatenate([s.heights for s in stages])
    chance = np.concatenate([table.chances(score) for table in tables]).astype(float)
    factors = {"chance": chance}
    if level == "supervoxels":
        usual = np.concatenate(list(map(_average_pairs, (s.before for s in stages), features)))
        unsized = np.concatenate([hierarchy.supervoxel_cost(pairs, score) for pairs in merged])
        floored, cost = chance + hierarchy.COST_FLOOR, hierarchy.cost_at(heights)
        factors = {"chance": floored, "size": cost / unsized, "extent": unsized / floored}
    else:
        usual = _average_pairs(supervoxels, actual)
    if level == "forced":
        cost = hierarchy.cost_at(2 * (heights - hierarchy.LEVEL_HEIGHTS["things"]))
        factors["size"] = cost / chance
    effects, usual_odds = dict(_effects(score, usual, actual)), _log_odds(score(usual))
    if supervoxels.edges["shift"].any():
        rest = _log_odds(chance) - _log_odds(score(actual))
        effects[OWN_CUE] = effects.get(OWN_CUE, 0) + rest
    return Merges(level, actual, chance, expit(usual_odds), factors, effects)


def _merged_pairs(stage: Stage) -> Regions:
    """Return the table before a stage, with only the pairs that merged, in their order."""
    table = stage.before
    keys, wanted = (pairs @ np.array([len(table), 1]) for pairs in (table.pairs, stage.merges))
    order = np.argsort(keys, kind="stable")
    rows = order[keys.searchsorted(wanted, sorter=order)]
    return Regions(table.pairs[rows], table.nodes, table.edges[rows])


def _average_pairs(regions: Regions, features: np.ndarray) -> np.ndarray:
    """Return, for each row of `features`, the mean of the pairs of `regions` that touch as it does.

    A pair that touches only in time has no contour, so it is no measure for one that has.
    """
    sample = PairTable(regions)[np.arange(0, len(regions.pairs), len(regions.pairs) // _SAMPLE + 1)]
    theirs, ours = (
        2 * (rows["in_space"] > 0) + (rows["in_time"] > 0) for rows in (sample, features)
    )
    values = structured_to_unstructured(sample)
    means = [(values[theirs == k] if k in theirs else values).mean(axis=0) for k in range(4)]
    return unstructured_to_structured(np.array(means)[ours], features.dtype)


def _log_odds(chance: np.ndarray) -> np.ndarray:
    return logit(np.clip(chance.astype(float), _SUREST, 1 - _SUREST))


def _cue_of(feature: str) -> str:
    if feature not in FEATURES:
        return OWN_CUE
    return next(cue for cue, pattern in CUES.items() if re.search(pattern, feature))


def _effects(
    score: MergeScore, usual: np.ndarray, actual: np.ndarray
) -> Iterator[tuple[str, np.ndarray]]:
    """Turn `usual` into `actual` a cue at a time, and yield each cue's step in the log odds.

    The steps add up to the whole change. Each depends on the cues that came before, so it is the
    mean over one order and its reverse.
    """
    columns: dict[str, list[str]] = {}
    for name in actual.dtype.names or ():
        columns.setdefault(_cue_of(name), []).append(name)

    def steps(order: Iterable[str]) -> np.ndarray:
        row = usual.copy()
        odds = [_log_odds(score(row))]
        for cue in order:
            row[columns[cue]] = actual[columns[cue]]
            odds.append(_log_odds(score(row)))
        return np.diff(odds, axis=0)

    return zip(columns, (steps(columns) + steps(reversed(columns))[::-1]) / 2, strict=True)
