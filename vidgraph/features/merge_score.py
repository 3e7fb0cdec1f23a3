"""Merge scores: from a table of pair features to the chance that a merge would be wrong."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.lib.recfunctions import structured_to_unstructured
from scipy.special import expit, logit

from vidgraph.algorithms.perceptron import Perceptron
from vidgraph.algorithms.regions import Regions, table
from vidgraph.features import region_pairs
from vidgraph.features.own_features import own_features, standard_columns, with_own_columns
from vidgraph.features.region_sums import BORDER, REGION, has_region_features, regions_of
from vidgraph.graph.core import VideoGraph
from vidgraph.support.checks import check_choice
from vidgraph.support.errors import InputError
from vidgraph.support.files import PathLike, atomic, reading
from vidgraph.support.parallel import row_blocks, spread

LEVELS = ("supervoxels", "things")
_FORMAT_VERSION = 1
# The constants of `things_prior`, which were chosen on Chen, DAVIS and fixed-camera video.
_KIND_WEIGHT, _OBJECT_WEIGHT, _MOTION_WEIGHT = 3.5, 2.0, 2.5
_CLEAR_STEP = 10  # Lab units
_SMALL_WEIGHT, _LARGE_WEIGHT, _OFFSET = 0.55, 0.25, 3.8
_SPECK_AREA, _SPECK_WEIGHT = 50, 3.0  # So few working pixels a frame are a sliver, and no thing.
_SUREST = 1e-6  # A chance of 0 or 1 would have infinite log odds.


@dataclass(frozen=True, eq=False, repr=False)
class MergeScore:
    """A model that gives each row of `pair_features` the chance that its regions differ.

    `fit_merge_score` makes one. Wrap a function in one if it reads attributes of your own.

    Parameters
    ----------
    model : callable, or an estimator with ``predict_proba``
        A function is given the table, and returns (n,) chances from 0 to 1. An estimator is given
        its columns as an (n, n_features) array.
    attributes : sequence of str
        Your own node and edge attributes, whose features join the table.
    level : {"supervoxels", "things"}, optional
        Use it only for the merges that make this level, and the shipped score for the others.

    Examples
    --------
    >>> import vidgraph as vg
    >>> graph = vg.build_graph(vg.sample_clip(2), 50)
    >>> graph.set_node_values("red", graph.node_values("channels")[:, 0] / 255)
    >>> by_red = MergeScore(lambda pairs: pairs["red_gap"], attributes=["red"])
    >>> vg.segment(graph, score=by_red, n_segments=3).n_segments
    3
    """

    model: Any
    attributes: Sequence[str] = ()
    level: str | None = None

    def __post_init__(self) -> None:
        known = isinstance(self.model, Perceptron) or hasattr(self.model, "predict_proba")
        if not (known or callable(self.model)):
            raise InputError(
                "a score is a MergeScore, the file of one, or a function of the table of pair "
                f"features, got {self.model!r:.80}"
            )
        check_choice("level", self.level, (None, *LEVELS))
        object.__setattr__(self, "attributes", attribute_names(self.attributes))

    def __call__(self, features: np.ndarray) -> np.ndarray:
        """Return the (n,) chances for a table of n pairs."""
        if isinstance(self.model, Perceptron):
            if missing := set(self.model.features) - set(features.dtype.names or ()):
                raise InputError(f"the score reads {min(missing)!r}, which the table lacks")
            return expit(self.model.log_odds(features))
        if not len(features):
            return np.empty(0)
        if hasattr(self.model, "predict_proba"):
            chance = self.model.predict_proba(structured_to_unstructured(features))[:, 1]
        else:
            chance = np.asarray(self.model(features), float)
        if chance.shape != features.shape or not ((chance >= 0) & (chance <= 1)).all():
            raise InputError(
                f"a score must return a chance from 0 to 1 for each of the {len(features)} pairs, "
                f"got shape {chance.shape}, from {chance.min():.3g} to {chance.max():.3g}"
            )
        return chance

    def save(self, path: PathLike) -> None:
        """Write our own perceptron as plain arrays, in a ``.npz`` file that ``score=`` takes.

        Examples
        --------
        >>> import tempfile
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     shipped_score("supervoxels").save(f"{folder}/score.npz")
        ...     MergeScore.load(f"{folder}/score.npz").level
        'supervoxels'
        """
        if not isinstance(self.model, Perceptron):
            raise InputError("only the built-in perceptron is plain data; save yours its own way")
        with atomic(path) as scratch, open(scratch, "wb") as file:
            np.savez(
                file,
                *self.model.layers,
                features=self.model.features,
                attributes=np.array(self.attributes, str),
                level=self.level or "",
                format_version=_FORMAT_VERSION,
            )

    @classmethod
    def load(cls, path: PathLike) -> "MergeScore":
        """Read what `save` wrote; its example shows both."""
        with reading(path, "merge score"), np.load(path) as stored:
            if stored["format_version"] > _FORMAT_VERSION:
                raise InputError(f"{path}: a later vidgraph wrote this score; upgrade to read it")
            layers = tuple(stored[f"arr_{i}"] for i in range(3))
            model = Perceptron(tuple(stored["features"].tolist()), layers)
            return cls(model, stored["attributes"].tolist(), str(stored["level"]) or None)

    def __repr__(self) -> str:
        name = getattr(self.model, "__name__", type(self.model).__name__)
        return f"MergeScore({name}, attributes={self.attributes}, level={self.level!r})"


ScoreLike = MergeScore | Callable[[np.ndarray], np.ndarray] | PathLike | None


def attribute_names(given: Sequence[str]) -> tuple[str, ...]:
    """Return distinct names as a tuple; one name may stand alone."""
    return (given,) if isinstance(given, str) else tuple(dict.fromkeys(given))


def as_score(score: ScoreLike) -> MergeScore | None:
    """Check what a caller passed as ``score=``."""
    if score is None or isinstance(score, MergeScore):
        return score
    return MergeScore.load(score) if isinstance(score, str | os.PathLike) else MergeScore(score)


@cache
def shipped_score(level: str) -> MergeScore:
    """Return the score that makes one of the `LEVELS` by default."""
    fitted = MergeScore.load(Path(__file__).with_name(f"{level}_score.npz"))
    if level == "supervoxels":
        return fitted
    return MergeScore(
        lambda pairs: expit(fitted.model.log_odds(pairs) + things_prior(pairs)), (), level
    )


def things_prior(pairs: np.ndarray) -> np.ndarray:
    """Return the log odds that the shipped score of the things adds to its perceptron's.

    The perceptron learns mostly from photographs. Their labels part a lawn or a crowd into patches,
    their motion is made up, and every pair counts alike. In video, the kind of thing and its motion
    deserve more trust, and to swallow a small thing does more harm than to leave it apart.
    """
    areas = np.array([pairs["smaller_area"], pairs["larger_area"]]) ** 4  # They are fourth roots.
    small, large = np.log(np.sort(areas, axis=0) + 1e-6)
    # The network's maps are coarse, so a thing's kind spills onto the wall beside it. They count
    # only as far as a step in colour can be seen.
    step = np.maximum(pairs["color_step"], pairs["color_change"]) ** 2  # These are square roots.
    looks = _KIND_WEIGHT * pairs["semantic_gap"] + _OBJECT_WEIGHT * pairs["object_gap"]
    gaps = looks * np.minimum(step / _CLEAR_STEP, 1) + _MOTION_WEIGHT * pairs["moving_gap"]
    size = _SMALL_WEIGHT * small + _LARGE_WEIGHT * large
    speck = _SPECK_WEIGHT * np.maximum(np.log(_SPECK_AREA) - small, 0)
    return _OFFSET + gaps - size - speck


def score_for(level: str, score: MergeScore | None) -> MergeScore:
    """Return the caller's `score` if it serves `level`, and otherwise the shipped one."""
    return score if score is not None and score.level in (None, level) else shipped_score(level)


def scored_regions(graph: VideoGraph, own: Sequence[str] = (), first_frame: int = 0) -> Regions:
    """Return the graph's nodes as a region table, with columns for the attributes `own`."""
    if not has_region_features(graph):
        raise InputError("a merge score needs a graph that was built from a video")
    return with_own_columns(regions_of(graph, first_frame), graph, own)


class PairTable:
    """The features of the neighbouring pairs of some regions, computed for the rows asked for."""

    def __init__(self, regions: Regions) -> None:
        self.regions = regions
        self.summaries = region_pairs.summarise(standard_columns(regions.nodes, REGION))

    def __getitem__(self, rows: slice | np.ndarray) -> np.ndarray:
        borders = standard_columns(self.regions.edges[rows], BORDER)
        features = region_pairs.describe_pairs(self.regions.pairs[rows], self.summaries, borders)
        if not (own := own_features(self.regions, rows)):
            return features
        if taken := own.keys() & set(region_pairs.FEATURES):
            raise InputError(f"the table has {min(taken)!r} already; rename your attribute")
        return table(np.float32, **{name: features[name] for name in region_pairs.FEATURES}, **own)

    def chances(self, score: MergeScore) -> np.ndarray:
        """Return each pair's chance by `score`, moved by the log odds of any ``attributes=``."""
        if isinstance(score.model, Perceptron):
            # Blocks stay in the cache, and are shared among the cores.
            blocks = row_blocks(len(self.regions.pairs), 4096)
            run = spread if len(blocks) > 1 else map
            chance = np.concatenate(list(run(lambda block: score(self[block]), blocks)))
        else:  # The user's code is called once, and on their own thread.
            chance = score(self[:])
        borders = self.regions.edges
        if (moved := borders["shift"] != 0).any():
            shift = borders["shift"][moved] / borders["contact"][moved]
            chance = chance.astype(float)
            chance[moved] = expit(logit(chance[moved].clip(_SUREST, 1 - _SUREST)) + shift)
        return chance


def wrong_merge_chance(
    regions: Regions, score: MergeScore | None = None, level: str = "supervoxels"
) -> np.ndarray:
    """Return, per pair, the chance that its regions lie in different objects."""
    return PairTable(regions).chances(score_for(level, score))


def pair_features(graph: VideoGraph, attributes: Sequence[str] = ()) -> np.ndarray:
    """Return the table that a merge score reads, with a row for each base edge.

    Parameters
    ----------
    graph : VideoGraph
        A built graph or, for the features of neighbouring segments, a result's region graph.
    attributes : sequence of str
        Your own. A node attribute NAME adds ``NAME_gap`` and ``NAME_step`` and, if it is one
        number, ``smaller_NAME`` and ``larger_NAME``. An edge attribute adds ``NAME_mean``.

    Returns
    -------
    features : (n_edges,) structured ndarray of float32
        The manual's page on the default method lists the columns. pandas takes it as it is.

    Examples
    --------
    >>> import vidgraph as vg
    >>> graph = vg.build_graph(vg.sample_clip(2), 50)
    >>> pair_features(graph)["boundary"].shape == (graph.n_edges,)
    True
    """
    return PairTable(scored_regions(graph, attribute_names(attributes)))[:]


def border_chance(graph: VideoGraph, score: ScoreLike = None) -> np.ndarray:
    """Return the learned chance that each base edge joins two different objects.

    Parameters
    ----------
    graph : VideoGraph
        A built graph, or one derived from it.
    score : MergeScore, path or callable, optional
        By default the shipped score of the supervoxels.

    Returns
    -------
    chance : (n_edges,) ndarray of float
        From 0 to 1. ``log((1 - chance) / chance)`` is a signed weight for a multicut.

    Examples
    --------
    >>> import vidgraph as vg
    >>> graph = vg.build_graph(vg.sample_clip(2))
    >>> thing = graph.pool(vg.sample_truth(2)).round()
    >>> apart = graph.node_distance(thing) > 0
    >>> chance = vg.border_chance(graph)
    >>> bool(chance[apart].mean() > 0.5 > chance[~apart].mean())
    True
    """
    own = as_score(score)

    def chances() -> np.ndarray:
        table = PairTable(scored_regions(graph, own.attributes if own else ()))
        return table.chances(own or shipped_score("supervoxels")).astype(float)

    return chances() if own else graph.cached("border chance", chances)


def separation(graph: VideoGraph) -> np.ndarray:
    """Return `border_chance`, or ``distance`` on a graph that lacks the attributes for it."""
    return border_chance(graph) if has_region_features(graph) else graph.edge_values("distance")
