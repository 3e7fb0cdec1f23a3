"""Masks of the things that move, with no prompt."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy.special import expit

from vidgraph.algorithms.grouping import best_rows, count_pairs, sum_rows
from vidgraph.algorithms.potts import minimize_potts
from vidgraph.builder import build_graph
from vidgraph.cues.background import Background
from vidgraph.graph.core import VideoGraph
from vidgraph.graph.footage import footage_of
from vidgraph.objects.identities import identify
from vidgraph.objects.masks import Masks, open_source, plan_windows
from vidgraph.objects.movers import Movers, score_movers
from vidgraph.objects.outlines import Outliner
from vidgraph.objects.scene import Scene, scene_of
from vidgraph.objects.verification import seen_to_move
from vidgraph.results.leaves import Excerpt, JoinedLeaves
from vidgraph.streaming.windows import read_windows
from vidgraph.support.checks import check_flag
from vidgraph.support.parallel import progress, spread
from vidgraph.video.clip import Video, VideoLike

# Thin and fast parts need more superpixels, and a denser flow, than the defaults.
GRAPH_OPTIONS: dict[str, Any] = {"n_superpixels": 600, "flow": "dis-forward"}
SMOOTHNESS = 0.15
_OVERLAP = 4  # Frames that two windows share.


class FoundObjects(Masks):
    """The result of `find_objects`."""

    @property
    def scores(self) -> dict[int, float]:
        """Each id's score from 0 to 1: the mean chance that its pixels are a mover's."""
        return {i: self.details["scores"][i] for i in self.ids.tolist()}

    def box_table(self) -> dict[str, np.ndarray]:
        """Return `Masks.box_table`, with each object's ``score``."""
        table, scores = super().box_table(), self.scores
        return table | {"score": np.array([scores[i] for i in table["segment"].tolist()])}


def find_objects(
    source: VideoGraph | VideoLike,
    *,
    refine: bool = True,
    window: int | None = None,
    **graph_options: Any,
) -> FoundObjects:
    """Find the things that move by themselves, under a fixed or a moving camera.

    An object keeps its id while it pauses. Where nothing moves there is no object.

    Parameters
    ----------
    source : VideoGraph, Video, path or ndarray
    refine : bool
        Redraw the outlines pixel by pixel. Otherwise masks are whole superpixels.
    window : int, optional
        The frames to hold at once. By default 120, in a video of more than 240.
    **graph_options
        Arguments of `build_graph`; by default 600 superpixels and ``flow="dis-forward"``.

    Returns
    -------
    FoundObjects
        ``volume()`` has 0 for the background. Ids run from 1, the largest object first; in a
        video that is read in windows, the largest of those that each window adds.

    Examples
    --------
    >>> import vidgraph as vg
    >>> found = vg.find_objects(vg.sample_clip(6))
    >>> volume = found.volume()
    >>> bool(volume[0, 109, 67]), bool(volume[0, 5, 5])  # the cup, and the sky
    (True, False)
    >>> max(found.scores.values()) > 0.8
    True
    """
    check_flag("refine", refine)
    opened = open_source(source, graph_options)
    spans = plan_windows(opened, window, _OVERLAP, graph_options)
    finder, graph_options = _Finder(refine), GRAPH_OPTIONS | graph_options
    if isinstance(opened, VideoGraph):
        result = finder.next_window(opened)
    elif len(spans) == 1:
        result = finder.next_window(build_graph(opened, **graph_options))
    else:
        leaves = JoinedLeaves(footage_of(opened), finder.excerpts(opened, spans, graph_options))
        result = FoundObjects(leaves, leaves.ids, background=0)
    result.details["scores"], result.method = finder.scores(), "find_objects"
    return result


def label_movers(scene: Scene, movers: Movers, kept: np.ndarray | None = None) -> np.ndarray:
    """Return each node's object, from 1 by falling volume, or 0.

    One Potts problem over the whole graph settles the foreground. An object must be seen to move,
    unless it holds some of the `kept` nodes.
    """
    graph = scene.graph
    costs = np.column_stack([np.zeros(graph.n_nodes), -movers.log_odds * scene.area])
    foreground = minimize_potts(costs, graph.edges, SMOOTHNESS * scene.smoothness).labels > 0
    for shot in scene.shots:
        if len(shot) == 1:  # Such as a blank frame; nothing can move in it.
            foreground[scene.nodes_of(shot)] = False
    fixed = np.array([each is not None for each in movers.backgrounds])
    ids = identify(scene, foreground, fixed)
    real = seen_to_move(scene, ids, movers.backgrounds)
    real[ids[kept] if kept is not None else []] = True
    real[0] = False
    volume = sum_rows(ids, scene.area, len(real))
    return (real * (1 + np.argsort(np.argsort(-volume * real, kind="stable"))))[ids]


class _Finder:
    """Finds objects a window at a time, and carries ids, scores and the background onward."""

    def __init__(self, refine: bool) -> None:
        self._refine = refine
        self._background: Background | None = None
        self._shared = np.zeros(0, int)  # The last window's ids, in the frames that it shares.
        self._sums = np.zeros((1, 2))  # Per id: volume times chance, and volume.

    def excerpts(
        self, video: Video, spans: list[range], graph_options: dict[str, Any]
    ) -> Iterator[Excerpt]:
        for span, part in zip(spans, read_windows(video, spans), strict=True):
            yield self._excerpt(build_graph(part, **graph_options), _OVERLAP if span.start else 0)

    def _excerpt(self, graph: VideoGraph, skip: int) -> Excerpt:
        with progress(False):
            return self.next_window(graph).excerpt(range(skip, graph.n_frames))

    def next_window(self, graph: VideoGraph) -> FoundObjects:
        scene, node_map = scene_of(graph), graph.pixels.node_map
        earlier = np.zeros(graph.n_nodes, int)
        if len(self._shared):
            node, label, area = count_pairs(node_map[:_OVERLAP].ravel(), self._shared.ravel())
            earlier[node[best_rows(node, area)]] = label[best_rows(node, area)]
        movers = score_movers(scene, self._background, earlier > 0)
        labels = self._continued(label_movers(scene, movers, earlier > 0), earlier, scene.area)
        chance, area = expit(movers.log_odds), graph.node_values("area")
        n_ids = max(len(self._sums), labels.max() + 1)
        self._sums = np.pad(self._sums, ((0, n_ids - len(self._sums)), (0, 0)))
        self._sums += sum_rows(labels, np.column_stack([area * chance, area]), n_ids)
        self._background = movers.backgrounds[-1]
        self._shared = np.append(labels, 0)[node_map[-_OVERLAP:]]
        outliner = Outliner(graph, labels, chance, movers.backgrounds)
        runs = spread(outliner.runs, range(graph.n_frames), "outlines") if self._refine else None
        return FoundObjects(graph, labels, background=0, runs=runs)

    def _continued(self, labels: np.ndarray, earlier: np.ndarray, area: np.ndarray) -> np.ndarray:
        """Rename this window's objects to the earlier ones that they overlap most, one to one."""
        names = np.zeros(labels.max() + 1, int)
        both = (labels > 0) & (earlier > 0)
        pairs, group = np.unique(np.column_stack([labels, earlier])[both], False, True, axis=0)
        for own, old in pairs[np.argsort(-sum_rows(group, area[both], len(pairs)))].tolist():
            if not names[own] and old not in names:
                names[own] = old
        new = np.flatnonzero(names == 0)[1:]
        names[new] = len(self._sums) + np.arange(len(new))
        return names[labels]

    def scores(self) -> dict[int, float]:
        return {i: total / volume for i, (total, volume) in enumerate(self._sums.tolist()) if i}
