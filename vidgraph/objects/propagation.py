"""Object masks for a whole video, from marks on a few frames."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

import numpy as np

from vidgraph.graph.core import VideoGraph
from vidgraph.graph.footage import footage_of
from vidgraph.graph.runs import cross, decode, encode, relabel
from vidgraph.linking.tracks import Tracks
from vidgraph.objects.following import Follower, Score, shipped_score
from vidgraph.objects.marks import mark_frame
from vidgraph.objects.matching import Memory
from vidgraph.objects.outlines import Outliner
from vidgraph.objects.prompts import Prompt, object_ids, read_prompts, without_void
from vidgraph.objects.sources import (
    excerpt_arrays,
    joined_leaves,
    open_source,
    plan_windows,
    whole_graph,
)
from vidgraph.streaming.checkpoints import Arrays
from vidgraph.streaming.windows import Visit, collect_windows
from vidgraph.support.checks import check_flag
from vidgraph.support.errors import InputError
from vidgraph.support.files import PathLike
from vidgraph.support.parallel import spread
from vidgraph.video.clip import Video, VideoLike

# A part that is lost stays lost, and the graph serves every correction, so it is a fine one.
GRAPH_OPTIONS: dict[str, Any] = {"n_superpixels": 800, "contours": "learned", "flow": "dis"}
_FEW_PIXELS = 30
_RANKS = {"mask": 0, "box": 0, "scribbles": 1, "point": 2}  # Which prompt defines an object.


def propagate(
    source: VideoGraph | VideoLike | Tracks,
    masks: Mapping[int, Any] | None = None,
    *,
    scribbles: Mapping[int, Any] | None = None,
    points: Iterable[tuple[int, float, float, int]] = (),
    boxes: Iterable[tuple[int, float, float, float, float, int]] = (),
    background_id: int | None = None,
    refine: bool = True,
    window: int | None = None,
    checkpoint: PathLike | None = None,
    **graph_options: Any,
) -> Tracks:
    """Follow marked objects through a video.

    An object stays in the shots where it is marked, and in those that return to the same view.

    Parameters
    ----------
    source : VideoGraph, Video, path or ndarray
        Or an earlier result, whose prompts and settings are then kept: see `Tracks.correct`.
    masks : mapping from frame to (H, W) array of int, or to a file's path
        Object ids, with 0 elsewhere. An id that a mask lacks is left alone, but a mask of zeros
        clears its frame. 255 is void in a mask whose other ids are all under 32.
    scribbles : mapping from frame to (H, W) array of int, or to a file's path
        Strokes of object ids, with 0 for unmarked pixels.
    points : iterable of (frame, y, x, id)
        Clicks; id 0 marks the background.
    boxes : iterable of (frame, top, left, bottom, right, id)
        Each object lies in ``frame[top:bottom, left:right]``, and reaches near each side.
    background_id : int, optional
        The id of strokes that mark the background.
    refine : bool
        Redraw the outlines pixel by pixel. Otherwise masks are whole superpixels.
    window : int, optional
        The frames to hold at once. By default 120, in a video of more than 240.
    checkpoint : path, optional
        As for `find_objects`.
    **graph_options
        Arguments of `build_graph`; by default 800 superpixels, ``contours="learned"`` and
        ``flow="dis"``.

    Returns
    -------
    Tracks
        ``volume()`` holds the prompts' own ids, and ``correct`` takes further prompts. On one
        graph, ``details["confidence"]`` runs from 0, where a node's label is a toss-up, to 1.

    Examples
    --------
    >>> import vidgraph as vg
    >>> cup = vg.sample_truth(3) == 2
    >>> result = vg.propagate(vg.sample_clip(3), {0: cup[0]})
    >>> vg.evaluate_masks(result, cup)["j"] > 0.9
    True
    """
    check_flag("refine", refine)
    earlier, inputs = [], []
    if isinstance(source, Tracks):
        if "prompts" not in source.details:
            raise InputError("only a result of propagate can be corrected, and not once edited")
        if source.job is None and not source.graph.has_pixels:
            raise InputError("this result holds no frames, so call propagate with all the prompts")
        job = source.job or _Job(
            source.graph, [range(source.shape[0])], source.details["refine"], {}
        )
        earlier, inputs = source.details["prompts"], source.inputs
    else:
        opened = open_source(source, graph_options)
        spans = plan_windows(opened, window, 0, graph_options)
        job = _Job(opened, spans, refine, GRAPH_OPTIONS | graph_options)
    shape = job.source.shape[:3]
    given = [*earlier, *read_prompts(shape, masks, scribbles, points, boxes, background_id)]
    if len(object_ids(prompts := without_void(given))) == 1:
        raise InputError("the prompts mark no object: every id is 0")
    result = job.run(prompts, checkpoint)
    result.details |= {"prompts": given, "refine": job.refine}
    result.method, result.inputs = "propagate", [*inputs, *_files(masks, scribbles)]
    return result


def _files(*images: Mapping[int, Any] | None) -> list[Path]:
    """Return the prompts that are files, which no output may replace."""
    given = (source for by_frame in images for source in (by_frame or {}).values())
    return [Path(source).absolute() for source in given if isinstance(source, str | os.PathLike)]


def follower_for(
    graph: VideoGraph, span: range, prompts: list[Prompt], score: Score = shipped_score
) -> Follower:
    """Prepare the sweeps over the graph of frames `span`, given the whole video's prompts."""
    ids, home, marks = object_ids(prompts), _home_frames(prompts), {}
    for frame in sorted({prompt.frame for prompt in prompts if prompt.frame in span}):
        own = [prompt for prompt in prompts if prompt.frame == frame]
        marks[frame - span.start] = mark_frame(graph, frame - span.start, own, ids, home == frame)
    for label in np.flatnonzero(np.isin(home, span)):
        holding = [t for t, each in marks.items() if label in each.labels]
        # The user may erase an object, but no other prompt may leave it without a node.
        last = [prompt for prompt in prompts if prompt.frame == home[label]][-1]
        if not holding and len(last.ids):
            raise InputError(
                f"object {ids[label]} has no superpixel of its own in frame {home[label]}: it lies "
                "under another prompt, or on pixels that the graph leaves out; move it, or use "
                "more superpixels"
            )
        if holding and home[label] - span.start not in holding:
            home[label] = holding[0] + span.start
    return Follower(graph, marks, home - span.start, score)


def _home_frames(prompts: list[Prompt]) -> np.ndarray:
    """Return the frame that defines each label: its first with a mask or box, strokes, or a click.

    Masks and boxes count in the order of frames, and the others as given. The background has -1.
    """
    ids = object_ids(prompts)
    home = np.full(len(ids), -1)
    for prompt in sorted(prompts, key=lambda p: (_RANKS[p.kind], p.is_whole * p.frame))[::-1]:
        home[ids.searchsorted(prompt.ids)] = prompt.frame
    return home


@dataclass(frozen=True, eq=False)
class _Job:
    """A source, and how it is to be read."""

    source: VideoGraph | Video
    spans: list[range]
    refine: bool
    graph_options: dict[str, Any]

    def run(self, prompts: list[Prompt], checkpoint: PathLike | None) -> Tracks:
        if isinstance(self.source, VideoGraph) or len(self.spans) == 1:
            graph = whole_graph(self.source, self.graph_options)
            return self._window(graph, self.spans[0], prompts, None, None)[0]

        # Go back from the last window that brings a new object, and then forward over them all.
        back = [span for span in self.spans[:0:-1] if span.start <= _home_frames(prompts).max()]

        def work(visit: Visit) -> Arrays:
            graph, span = visit.build_graph(self.graph_options), visit.span
            after = [visit.done[i] for i, other in enumerate(back) if other.start == span.stop]
            later = _remembered(after[0]) if after else None
            if visit.index < len(back):
                return _as_arrays(follower_for(graph, span, prompts).backward(later))
            earlier = _remembered(visit.before) if span.start else None
            result, memory = self._window(graph, span, prompts, earlier, later)
            return _as_arrays(memory) | excerpt_arrays(result.excerpt())

        spans, settings = [*back, *self.spans], [prompts, self.refine]
        done = collect_windows(self.source, spans, work, checkpoint, settings, self.graph_options)
        leaves = joined_leaves(footage_of(self.source), done[len(back) :])
        result = Tracks(leaves, leaves.ids, background=0)
        result.job = self
        return result

    def _window(
        self,
        graph: VideoGraph,
        span: range,
        prompts: list[Prompt],
        earlier: Memory | None,
        later: Memory | None,
    ) -> tuple[Tracks, Memory]:
        follower, ids = follower_for(graph, span, prompts), object_ids(prompts)
        memory = follower.forward(earlier)
        follower.backward(later)
        outliner = Outliner(graph, follower.labels, follower.chance)

        def outline(t: int) -> np.ndarray:
            runs = _none_erased(outliner.draw(t)[1], outliner.draw(t, refine=False)[1])
            return _as_marked(relabel(runs, ids), graph.shape[1:], prompts, span[t])

        runs = spread(outline, range(len(span)), "outlines") if self.refine else None
        details = {"confidence": follower.confidence}
        return Tracks(graph, ids[follower.labels], background=0, details=details, runs=runs), memory


def _as_arrays(memory: Memory) -> dict[str, np.ndarray]:
    return {f"carry_{name}": np.asarray(values) for name, values in vars(memory).items()}


def _remembered(arrays: Arrays) -> Memory:
    return Memory(*(arrays[f"carry_{each.name}"] for each in fields(Memory)))  # type: ignore[arg-type]


def _none_erased(refined: np.ndarray, whole_nodes: np.ndarray) -> np.ndarray:
    """Give its nodes back to each object of which the outline network left next to nothing."""
    new, old, lengths = cross(refined, whole_nodes)
    before, after = (np.bincount(labels, lengths, old.max() + 1) for labels in (old, new))
    erased = after[: len(before)] < np.minimum(before / 4, _FEW_PIXELS)
    return np.column_stack([np.where(erased[old] & (old > 0), old, new), lengths])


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
            if prompt.kind == "mask" and any(not p.is_whole for p in own[i:]):
                continue
            image = decode(prompt.values, size)
            cleared = np.isin(painted, prompt.ids) | (prompt.kind != "mask" or not len(prompt.ids))
            boxed = np.isin(painted, [p.ids[0] for p in own if p.kind == "box"]) & ~cleared
            np.copyto(painted, image, where=((image > 0) & ~boxed) | ((image == 0) & cleared))
        elif prompt.kind == "point":
            painted[tuple(prompt.values[:2])] = prompt.values[2]
    return encode(painted)
