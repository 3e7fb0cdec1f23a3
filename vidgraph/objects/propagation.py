"""Object masks for a whole video, from marks on a few frames."""

import os
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from scipy.special import expit

from vidgraph.algorithms.perceptron import load_perceptron
from vidgraph.builder import build_graph
from vidgraph.graph.core import VideoGraph
from vidgraph.graph.footage import footage_of
from vidgraph.graph.runs import decode, encode, relabel
from vidgraph.objects.evidence import Memory
from vidgraph.objects.finding import label_movers
from vidgraph.objects.following import Follower, Score
from vidgraph.objects.marks import mark_frames
from vidgraph.objects.masks import Masks, open_source, plan_windows
from vidgraph.objects.movers import Movers, score_movers
from vidgraph.objects.outlines import Outliner
from vidgraph.objects.prompts import Prompt, object_ids, read_prompts, without_void
from vidgraph.objects.scene import scene_of
from vidgraph.results.leaves import Excerpt, JoinedLeaves
from vidgraph.streaming.windows import read_windows
from vidgraph.support.checks import check_flag
from vidgraph.support.errors import InputError
from vidgraph.support.parallel import progress, spread
from vidgraph.video.clip import Video, VideoLike

# A part that is lost stays lost, and the graph serves every correction, so it is a fine one.
GRAPH_OPTIONS = {"n_superpixels": 800, "flow": "dis", "quality": 1.4}


class ObjectMasks(Masks):
    """The result of `propagate`. Its ids are the prompts' own, and 0 is the background."""

    _job: "_Job | None" = None  # For a video read in windows. It is neither saved nor pickled.

    def correct(self, masks: Mapping[int, Any] | None = None, **prompts: Any) -> "ObjectMasks":
        """Propagate again with further prompts, given as to `propagate`.

        This reuses the graph. A video that was read in windows is read again.

        Parameters
        ----------
        masks : mapping from frame to (H, W) array of int or path, optional
        **prompts
            ``scribbles``, ``points``, ``boxes`` and ``background_id``.

        Examples
        --------
        >>> import vidgraph as vg
        >>> cup = vg.propagate(vg.sample_clip(3), points=[(0, 109, 67, 1)])
        >>> cup.correct(points=[(0, 58, 150, 2)]).ids.tolist()
        [1, 2]
        """
        if self._job is None and not self.graph.has_pixels:
            raise InputError("this result holds no frames, so call propagate with all the prompts")
        job = self._job or _Job(self.graph, [range(self.shape[0])], self.details["refine"], {})
        result = job.run([*self.details["prompts"], *read_prompts(self.shape, masks, **prompts)])
        result.inputs = [*self.inputs, *_files(masks, prompts.get("scribbles"))]
        return result

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_job": None}


def propagate(
    source: VideoGraph | VideoLike,
    masks: Mapping[int, Any] | None = None,
    *,
    scribbles: Mapping[int, Any] | None = None,
    points: Iterable[tuple[int, float, float, int]] = (),
    boxes: Iterable[tuple[int, float, float, float, float, int]] = (),
    background_id: int | None = None,
    refine: bool = True,
    window: int | None = None,
    **graph_options: Any,
) -> ObjectMasks:
    """Follow marked objects through a video.

    An object stays in the shots where it is marked, and in those that return to the same view.

    Parameters
    ----------
    source : VideoGraph, Video, path or ndarray
    masks : mapping from frame to (H, W) array of int, or to a file's path
        Object ids, with 0 elsewhere. An id that a mask lacks is left alone, but a mask of zeros
        clears its frame. 255 is void in a mask whose other ids are all under 32.
    scribbles : mapping from frame to (H, W) array of int, or to a file's path
        Strokes of object ids, with 0 for unmarked pixels.
    points : iterable of (frame, y, x, id)
        Clicks; id 0 marks the background. If nothing does, the frame's border stands in.
    boxes : iterable of (frame, top, left, bottom, right, id)
        Each object lies in ``frame[top:bottom, left:right]``, and reaches near each side.
    background_id : int, optional
        The id of strokes that mark the background.
    refine : bool
        Redraw the outlines pixel by pixel. Otherwise masks are whole superpixels.
    window : int, optional
        The frames to hold at once. By default 120, in a video of more than 240.
    **graph_options
        Arguments of `build_graph`; by default 800 superpixels, ``flow="dis"`` and ``quality=1.4``.

    Returns
    -------
    ObjectMasks
        ``volume()`` holds the prompts' own ids, and ``correct`` takes further prompts.

    Examples
    --------
    >>> import vidgraph as vg
    >>> cup = vg.sample_truth(3) == 2
    >>> result = vg.propagate(vg.sample_clip(3), {0: cup[0]})
    >>> vg.evaluate_masks(result, cup)["j"] > 0.9
    True
    """
    check_flag("refine", refine)
    opened = open_source(source, graph_options)
    prompts = read_prompts(opened.shape[:3], masks, scribbles, points, boxes, background_id)
    spans = plan_windows(opened, window, 0, graph_options)
    job = _Job(opened, spans, refine, GRAPH_OPTIONS | graph_options)
    result = job.run(prompts)
    result.inputs = _files(masks, scribbles)
    return result


def _files(*images: Mapping[int, Any] | None) -> list[Path]:
    """Return the prompts that are files, which no output may replace."""
    given = (source for by_frame in images for source in (by_frame or {}).values())
    return [Path(source).absolute() for source in given if isinstance(source, str | os.PathLike)]


def movers_of(graph: VideoGraph) -> Movers:
    """Return the evidence of `find_objects`, which no prompt changes."""
    return graph.cached("movers", lambda: score_movers(scene_of(graph)))


def _shipped_score(frame: int, columns: dict[str, np.ndarray]) -> np.ndarray:
    return load_perceptron(__package__, "object_score.npz").log_odds(columns)


def follower_for(
    graph: VideoGraph, span: range, prompts: list[Prompt], score: Score = _shipped_score
) -> Follower:
    """Prepare the sweeps over the graph of frames `span`, given the whole video's prompts."""
    scene, movers, ids = scene_of(graph), movers_of(graph), object_ids(prompts)
    home = _home_frames(prompts) - span.start
    elsewhere = (home < 0) | (home >= len(span))
    own = [replace(p, frame=p.frame - span.start) for p in prompts if p.frame in span]
    marks, defined_at = mark_frames(scene, own, ids, elsewhere, lambda: label_movers(scene, movers))
    defined_at = np.where(elsewhere, home, defined_at)
    return Follower(scene, expit(movers.log_odds), marks, defined_at, score)


@dataclass(frozen=True, eq=False)
class _Job:
    """A source, and how it is to be read."""

    source: VideoGraph | Video
    spans: list[range]
    refine: bool
    graph_options: dict[str, Any]

    def run(self, given: list[Prompt]) -> ObjectMasks:
        source, prompts = self.source, without_void(given)
        if len(object_ids(prompts)) == 1:
            raise InputError("the prompts mark no object: every id is 0")
        if isinstance(source, Video) and len(self.spans) > 1:
            leaves = JoinedLeaves(footage_of(source), self._excerpts(source, prompts))
            result = ObjectMasks(leaves, leaves.ids, background=0)
            result._job = self
        else:
            result = self._window(self._graph(source), self.spans[0], prompts, None, None)[0]
        result.details, result.method = {"prompts": given, "refine": self.refine}, "propagate"
        return result

    def _graph(self, source: VideoGraph | Video) -> VideoGraph:
        return build_graph(source, **self.graph_options) if isinstance(source, Video) else source

    def _excerpts(self, video: Video, prompts: list[Prompt]) -> Iterator[Excerpt]:
        """Go back from the last window that brings a new object, then forward over them all."""
        later: dict[int, Memory] = {}  # By the frame at which a window stops.
        last_home = _home_frames(prompts).max()
        for span in self.spans[:0:-1]:
            if span.start <= last_home:
                follower = follower_for(self._graph(video[span.start : span.stop]), span, prompts)
                later[span.start] = follower.backward(later.get(span.stop))
                del follower
        earlier = None
        for span, part in zip(self.spans, read_windows(video, self.spans), strict=True):
            graph = self._graph(part)
            with progress(False):
                result, earlier = self._window(
                    graph, span, prompts, earlier, later.pop(span.stop, None)
                )
            yield result.excerpt()
            del graph, result  # Or two windows would be held while the next is built.

    def _window(
        self,
        graph: VideoGraph,
        span: range,
        prompts: list[Prompt],
        earlier: Memory | None,
        later: Memory | None,
    ) -> tuple[ObjectMasks, Memory]:
        follower, ids = follower_for(graph, span, prompts), object_ids(prompts)
        memory = follower.forward(earlier)
        follower.backward(later)
        follower.spread_corrections()
        outliner = Outliner(graph, follower.labels, follower.chance, movers_of(graph).backgrounds)

        def outline(t: int) -> np.ndarray:
            return _as_marked(relabel(outliner.runs(t), ids), graph.shape[1:], prompts, span[t])

        runs = spread(outline, range(len(span)), "outlines") if self.refine else None
        return ObjectMasks(graph, ids[follower.labels], background=0, runs=runs), memory


def _home_frames(prompts: list[Prompt]) -> np.ndarray:
    """Return each label's frame with its first mask or box or, failing those, its first mark."""
    ids = object_ids(prompts)
    home = np.zeros(len(ids), int)
    for prompt in sorted(prompts, key=lambda p: (p.kind in ("mask", "box"), -p.frame)):
        home[ids.searchsorted(prompt.ids)] = prompt.frame
    return home


def _as_marked(
    runs: np.ndarray, size: tuple[int, ...], prompts: list[Prompt], frame: int
) -> np.ndarray:
    """Make a refined frame agree with its prompts, pixel for pixel."""
    own = [prompt for prompt in prompts if prompt.frame == frame]
    if not own:
        return runs
    painted = decode(runs, size)
    for i, prompt in enumerate(own):
        if prompt.is_image:
            # A correction by click or stroke changes a region, which the mask must not restore.
            if prompt.kind == "mask" and any(p.kind in ("point", "scribbles") for p in own[i:]):
                continue
            image = decode(prompt.values, size)
            cleared = np.isin(painted, prompt.ids) | (prompt.kind != "mask" or not len(prompt.ids))
            boxed = np.isin(painted, [p.ids[0] for p in own if p.kind == "box"]) & ~cleared
            np.copyto(painted, image, where=((image > 0) & ~boxed) | ((image == 0) & cleared))
        elif prompt.kind == "point":
            painted[tuple(prompt.values[:2])] = prompt.values[2]
    return encode(painted)
