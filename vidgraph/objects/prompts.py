"""Masks, scribbles and clicks, turned into the ids of nodes."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from vidgraph.algorithms.grouping import best_rows, count_pairs
from vidgraph.graph.core import VideoGraph
from vidgraph.support.checks import check_count
from vidgraph.support.errors import InputError
from vidgraph.video.masks import as_labels, read_mask

UNMARKED = -1
_MOST_STROKES = 0.8  # of a frame; more is a white or coloured canvas
_LARGEST_ID = 2**31 - 1


@dataclass(frozen=True, eq=False)
class Prompts:
    """What the user marked: (H, W) ids by frame, and (frame, y, x, id) clicks."""

    images: list[tuple[int, np.ndarray]]
    points: list[tuple[int, int, int, int]]

    def seeds(self, graph: VideoGraph) -> np.ndarray:
        """Return each node's id, or `UNMARKED`. Later prompts overrule earlier ones."""
        seeds, numbers = np.full(graph.n_nodes, UNMARKED), np.arange(graph.n_nodes)
        for frame, image in self.images:
            marked = image != UNMARKED
            ids, column = np.unique(image[marked], return_inverse=True)
            node, label, shared = count_pairs(graph.paint(numbers, frame, fill=-1)[marked], column)
            most = best_rows(node, shared)
            seeds[node[most]] = ids[label[most]]
            # An object smaller than any superpixel still gets the one that holds most of it.
            for row in best_rows(label, shared):
                if label[row] not in label[most] and ids[label[row]]:
                    seeds[node[row]] = ids[label[row]]
        for frame, y, x, object_id in self.points:
            if (clicked := graph.node_at(frame, y, x)) >= 0:
                seeds[clicked] = object_id
        for frame, y, x, object_id in self.points:
            if object_id and object_id not in seeds:
                raise InputError(
                    f"the point {(frame, y, x)} has no superpixel of its own; "
                    "move it, or use more superpixels"
                )
        return seeds


def read_prompts(
    shape: tuple[int, ...],
    masks: Mapping[int, Any] | None,
    scribbles: Mapping[int, Any] | None,
    points: Iterable[Any],
    background_id: int | None,
) -> Prompts:
    """Check the prompts of `propagate` against a video of (T, H, W) `shape`."""
    images = []
    for what, given in (("mask", masks), ("scribbles", scribbles)):
        if not isinstance(given, Mapping | None):
            raise InputError(f"give each {what} under its frame's number, as in {{0: {what}}}")
        for frame, source in (given or {}).items():
            check_count(f"the frame of a {what}", frame, 0, shape[0] - 1)
            is_path = isinstance(source, str | os.PathLike)
            name = str(source) if is_path else f"the {what} of frame {frame}"
            image = (read_mask(source) if is_path else as_labels(source, name)).astype(np.int64)
            if image.shape != shape[1:]:
                raise InputError(f"{name} has shape {image.shape}, but a frame has {shape[1:]}")
            if what == "scribbles":
                image = np.select([image == background_id, image == 0], [0, UNMARKED], image)
                if is_path and (image > 0).mean() > _MOST_STROKES:
                    raise InputError(f"{name}: draw scribbles on black or on a transparent layer")
            for extreme in (image.min(), image.max()):
                check_count(f"an id in {name}", int(extreme), UNMARKED, _LARGEST_ID)
            images.append((frame, image))
    clicks = [tuple(np.ravel(point).tolist()) for point in points]
    for click in clicks:
        if len(click) != 4:
            raise InputError(f"a point is (frame, y, x, id), got {click}")
        for name, value, size in zip(
            ("frame", "y", "x", "id"), click, (*shape, _LARGEST_ID), strict=True
        ):
            check_count(f"a point's {name}", value, 0, size - 1)
    if not images and not clicks:
        raise InputError("propagate needs a mask, scribbles or a point")
    return Prompts(images, clicks)
