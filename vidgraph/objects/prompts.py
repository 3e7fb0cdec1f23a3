"""Masks, scribbles, clicks and boxes: checked, and kept as data that can be saved."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from vidgraph.graph.runs import encode
from vidgraph.support.checks import check_count, check_number
from vidgraph.support.errors import InputError
from vidgraph.video.masks import VOID, as_labels, has_void, read_mask
from vidgraph.video.soft_edges import check_hard_edges

UNMARKED = -1
_MOST_STROKES = 0.8  # of a frame; more is a white or coloured canvas
_LARGEST_ID = 2**31 - 1


@dataclass(frozen=True, eq=False)
class Prompt:
    """One thing that the user marked.

    Attributes
    ----------
    kind : {"mask", "scribbles", "point", "box"}
    frame : int
    values : ndarray of int
        An image as (id, length) runs, in which 0 is the background and `UNMARKED` says nothing;
        (y, x, id); or (top, left, bottom, right, id).
    """

    kind: str
    frame: int
    values: np.ndarray = field(repr=False)

    @property
    def is_image(self) -> bool:
        """Whether `values` are runs."""
        return self.kind in ("mask", "scribbles")

    @property
    def is_whole(self) -> bool:
        """Whether it says where its objects end, which a click or a stroke does not."""
        return self.kind in ("mask", "box")

    @property
    def ids(self) -> np.ndarray:
        """The objects that it marks."""
        ids = np.unique(self.values[:, 0] if self.is_image else self.values[-1])
        return ids[ids > 0]


def object_ids(prompts: Iterable[Prompt]) -> np.ndarray:
    """Return 0 and then every object's id, rising. An id's position here is its label."""
    return np.unique(np.concatenate([[0], *(prompt.ids for prompt in prompts)]))


def without_void(prompts: list[Prompt]) -> list[Prompt]:
    """Turn 255 into `UNMARKED` in each mask whose own ids show it to be DAVIS 2017's void."""

    def cleared(mask: Prompt) -> Prompt:
        return replace(mask, values=np.where(mask.values == [VOID, 0], UNMARKED, mask.values))

    return [cleared(p) if p.kind == "mask" and has_void(p.ids) else p for p in prompts]


def read_prompts(
    shape: tuple[int, ...],
    masks: Mapping[int, Any] | None = None,
    scribbles: Mapping[int, Any] | None = None,
    points: Iterable[Any] = (),
    boxes: Iterable[Any] = (),
    background_id: int | None = None,
) -> list[Prompt]:
    """Check the prompts of `propagate` against a video of (T, H, W) `shape`."""
    prompts = [_read_box(box, shape) for box in boxes]
    for kind, given in (("mask", masks), ("scribbles", scribbles)):
        if not isinstance(given, Mapping | None):
            raise InputError(f"give each {kind} under its frame's number, as in {{0: {kind}}}")
        for frame, source in (given or {}).items():
            prompts.append(_read_image(kind, frame, source, shape, background_id))
    prompts += [_read_point(point, shape) for point in points]
    if not prompts:
        raise InputError("propagate needs a mask, scribbles, a point or a box")
    return prompts


def _read_image(
    kind: str, frame: int, source: Any, shape: tuple[int, ...], background_id: int | None
) -> Prompt:
    check_count(f"the frame of a {kind}", frame, 0, shape[0] - 1)
    is_path = isinstance(source, str | os.PathLike)
    name = str(source) if is_path else f"the {kind} of frame {frame}"
    image = (read_mask(source) if is_path else as_labels(source, name)).astype(np.int64)
    if image.shape != shape[1:]:
        raise InputError(f"{name} has shape {image.shape}, but a frame has {shape[1:]}")
    if not is_path:
        check_hard_edges(image, name)
    if kind == "scribbles":
        image = np.select([image == background_id, image == 0], [0, UNMARKED], image)
        if is_path and (image > 0).mean() > _MOST_STROKES:
            raise InputError(f"{name}: draw scribbles on black or on a transparent layer")
    for extreme in (image.min(), image.max()):
        check_count(f"an id in {name}", int(extreme), UNMARKED, _LARGEST_ID)
    return Prompt(kind, int(frame), encode(image))


def _read_point(point: Any, shape: tuple[int, ...]) -> Prompt:
    frame, (y, x), object_id = _unpacked("point", point, ("y", "x"), shape[0])
    # Pixel centres are whole numbers, so the frame reaches half a pixel beyond them.
    for name, value, size in (("y", y, shape[1]), ("x", x, shape[2])):
        check_number(f"a point's {name}", value, -0.5, size - 0.5)
    pixel = np.clip([round(y), round(x)], 0, np.subtract(shape[1:], 1))
    return Prompt("point", frame, np.append(pixel, object_id))


def _read_box(box: Any, shape: tuple[int, ...]) -> Prompt:
    names = ("top", "left", "bottom", "right")
    frame, sides, object_id = _unpacked("box", box, names, shape[0])
    check_count("a box's id", object_id)
    for name, value in zip(names, sides, strict=True):
        check_number(f"a box's {name}", value, -_LARGEST_ID, _LARGEST_ID)
    top, left, bottom, right = inside = np.clip(np.round(sides), 0, shape[1:] * 2).astype(int)
    if top >= bottom or left >= right:
        raise InputError(
            f"the box (top, left, bottom, right) = {tuple(sides)} holds no pixel of a frame of "
            f"shape {shape[1:]}"
        )
    return Prompt("box", frame, np.append(inside, object_id))


def _unpacked(kind: str, row: Any, names: tuple[str, ...], n_frames: int) -> tuple[int, list, int]:
    """Split (frame, coordinates..., id). In an array of floats, frames and ids are floats too."""
    values = np.ravel(row).tolist()
    if len(values) != len(names) + 2:
        raise InputError(f"a {kind} is (frame, {', '.join(names)}, id), got {tuple(values)}")
    frame, object_id = (
        int(value) if isinstance(value, float) and value.is_integer() else value
        for value in (values[0], values[-1])
    )
    check_count(f"a {kind}'s frame", frame, 0, n_frames - 1)
    check_count(f"a {kind}'s id", object_id, 0, _LARGEST_ID)
    return frame, values[1:-1], object_id
