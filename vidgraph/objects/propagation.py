"""Object masks for a whole clip, from marks on a few frames."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from vidgraph.algorithms.perceptron import load_perceptron
from vidgraph.builder import build_graph
from vidgraph.graph.core import VideoGraph
from vidgraph.objects.following import follow_objects
from vidgraph.objects.prompts import UNMARKED, read_prompts
from vidgraph.results.segmentation import Segmentation
from vidgraph.segmenters.job import refuse_building
from vidgraph.support.errors import InputError
from vidgraph.video.clip import VideoLike, read_video

N_SUPERPIXELS = 600


class ObjectMasks(Segmentation):
    """The result of `propagate`. Its ids are the prompts' own, and 0 is the background."""

    def correct(self, masks: Mapping[int, Any] | None = None, **prompts: Any) -> "ObjectMasks":
        """Propagate again with further prompts, given as to `propagate`, on the same graph.

        Parameters
        ----------
        masks : mapping from frame to (H, W) array of int or path, optional
        **prompts
            ``scribbles``, ``points`` and ``background_id``.
        """
        defaults: dict[str, Any] = {"scribbles": None, "points": (), "background_id": None}
        added = read_prompts(self.graph.shape, masks, **defaults | prompts).seeds(self.graph)
        seeds = np.where(added == UNMARKED, self.details["seeds"], added)
        return _propagate(self.graph, seeds)


def propagate(
    source: VideoGraph | VideoLike,
    masks: Mapping[int, Any] | None = None,
    *,
    scribbles: Mapping[int, Any] | None = None,
    points: Iterable[tuple[int, int, int, int]] = (),
    background_id: int | None = None,
    **graph_options: Any,
) -> ObjectMasks:
    """Follow marked objects through a clip.

    Parameters
    ----------
    source : VideoGraph, Video, path or ndarray
    masks : mapping from frame to (H, W) array of int, or to an image's path
        Object ids, with 0 for the background.
    scribbles : mapping from frame to (H, W) array of int, or to an image's path
        Strokes of object ids, with 0 for unmarked pixels.
    points : iterable of (frame, y, x, id)
        Clicks; id 0 marks the background. If nothing does, the frame's border stands in.
    background_id : int, optional
        The id of strokes that mark the background.
    **graph_options
        Arguments of `build_graph`.

    Returns
    -------
    ObjectMasks
        ``volume()`` holds the prompts' own ids, and ``correct`` takes further prompts.
    """
    if isinstance(source, VideoGraph):
        refuse_building(graph_options)
    opened = source if isinstance(source, VideoGraph) else read_video(source)
    prompts = read_prompts(opened.shape[:3], masks, scribbles, points, background_id)
    if not isinstance(opened, VideoGraph):
        graph_options.setdefault("n_superpixels", N_SUPERPIXELS)
        opened = build_graph(opened, **graph_options)
    return _propagate(opened, prompts.seeds(opened))


def _propagate(graph: VideoGraph, seeds: np.ndarray) -> ObjectMasks:
    if not (seeds > 0).any():
        raise InputError("the prompts mark no object: every id is 0")
    ids = np.union1d(seeds[seeds > 0], 0)
    marks = np.where(seeds == UNMARKED, UNMARKED, ids.searchsorted(seeds))
    labels = follow_objects(graph, marks, load_perceptron("vidgraph.objects", "object_score.npz"))
    return ObjectMasks(graph, ids[labels], background=0, details={"seeds": seeds})
