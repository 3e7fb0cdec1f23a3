"""A user's work in the served explorer: steps, the file that keeps them, and the prompts they make.

The file holds what the user did, and never an answer. Steps name pixels and the source's frame
numbers, not nodes or segments, so they mean the same whenever the graph is built again.
"""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from vidgraph.graph.footage import Footage, frame_index
from vidgraph.support import limits
from vidgraph.support.checks import check_choice, check_count
from vidgraph.support.errors import InputError
from vidgraph.support.files import PathLike, reading
from vidgraph.video.masks import VOID

FORMAT, FORMAT_VERSION = "vidgraph-work", 1
LARGEST_ID = VOID - 1  # In a mask, `propagate` may take 255 for DAVIS's void.
BACKGROUND_STROKE = VOID  # In an image of strokes, 0 is unmarked.
TOOLS = {
    "objects": ("click", "stroke", "box", "clear"),
    "classes": ("click", "stroke", "clear"),
    "segments": ("level", "merge", "split", "clear"),
}
_LONGEST_STROKE = 5000  # places
# For each kind of step: the fewest and the most places, and its other fields.
_KINDS = {
    "click": (1, 1, ("id",)),
    "stroke": (2, _LONGEST_STROKE, ("id",)),
    "box": (2, 2, ("id",)),
    "merge": (2, 2, ()),
    "split": (1, 1, ()),
    "level": (0, 0, ("method", "count")),
    "clear": (0, 0, ()),
}


@dataclass(frozen=True)
class Step:
    """One thing that the user did.

    Attributes
    ----------
    kind : str
        One of `TOOLS`' kinds.
    places : tuple of (frame, y, x)
        A click, a stroke's course, a box's opposite corners, or a pixel in each segment to edit.
    id : int
        The object or class that a mark stands for; 0 is the objects' background.
    method, count : str, int
        The level from which segments are edited.
    """

    kind: str
    places: tuple[tuple[int, ...], ...] = ()
    id: int = 0
    method: str = ""
    count: int = 0

    @property
    def frame(self) -> int:
        """The source's number of the frame that a mark lies on."""
        return self.places[0][0]

    def to_json(self) -> dict[str, Any]:
        """Return the fields that this kind of step has."""
        names = ("kind", *_KINDS[self.kind][2], *(["places"] if self.places else []))
        return {name: getattr(self, name) for name in names}


def read_step(given: Any, tool: str, footage: Footage) -> Step:
    """Check a step that a page or a file gave, and return it."""
    if not isinstance(given, dict):
        raise InputError("a step is an object with a kind")
    check_choice("kind of step", kind := given.get("kind"), TOOLS[tool])
    fewest, most, names = _KINDS[str(kind)]
    for name in given:
        check_choice(f"field of a {kind}", name, ("kind", "places", *names))
    places = given.get("places", [])
    if not isinstance(places, list) or any(not isinstance(p, list) or len(p) != 3 for p in places):
        raise InputError("places are a list of [frame, y, x]")
    check_count(f"the number of a {kind}'s places", len(places), fewest, most)
    for frame, y, x in places:
        check_count("a frame", frame, 0)
        check_count("y", y, 0, footage.size[0] - 1)
        check_count("x", x, 0, footage.size[1] - 1)
    frames = {frame for frame, _, _ in places}
    for frame in frames:
        frame_index(footage.frame_numbers, frame)
    if "id" in names:
        may_be_background = tool == "objects" and kind != "box"
        check_count(f"a {kind}'s id", given.get("id"), int(not may_be_background), LARGEST_ID)
        check_count(f"the number of a {kind}'s frames", len(frames), 1, 1)
    if kind == "level":
        check_count("the count", given.get("count"), 1, 2**31 - 1)
        if not isinstance(given.get("method"), str):
            raise InputError("a level names its method")
    return replace(Step(**given), places=tuple(map(tuple, places)))


@dataclass(frozen=True)
class History:
    """One tool's steps: those `done`, and those `undone`, with the next to redo last."""

    done: tuple[Step, ...] = ()
    undone: tuple[Step, ...] = ()

    @property
    def active(self) -> tuple[Step, ...]:
        """The steps that count. Clearing, or choosing a level, starts afresh but can be undone."""
        starts = [i for i, step in enumerate(self.done) if step.kind in ("clear", "level")]
        return tuple(step for step in self.done[max(starts, default=0) :] if step.kind != "clear")

    def after(self, step: Step) -> "History":
        """Return the history with one more step."""
        limits.check_limit("steps", len(self.done) + 1, limits.EXPLORER_STEPS, "name a new output")
        return History((*self.done, step))

    def back(self) -> "History":
        """Return the history with its last step undone."""
        return History(self.done[:-1], self.undone + self.done[-1:])

    def forward(self) -> "History":
        """Return the history with the last undone step done again."""
        return History(self.done + self.undone[-1:], self.undone[:-1])


@dataclass(frozen=True)
class Work:
    """Every tool's history on one video.

    Attributes
    ----------
    footage : Footage
    options : mapping of str to str
        The command line's reading and building options, by which the same graph is built again.
    histories : mapping of str to History
    """

    footage: Footage
    options: Mapping[str, str] = field(default_factory=dict)
    histories: Mapping[str, History] = field(
        default_factory=lambda: dict.fromkeys(TOOLS, History())
    )

    def with_history(self, tool: str, history: History) -> "Work":
        """Return the work with one tool's history replaced."""
        return replace(self, histories={**self.histories, tool: history})

    def to_text(self) -> str:
        """Return the content of the file."""
        head = {"format": FORMAT, "format_version": FORMAT_VERSION}
        head |= {"video": _identity(self.footage), "options": dict(self.options)}
        return json.dumps(head | dict(self.histories), default=_plain) + "\n"


def _plain(value: History | Step) -> dict[str, Any]:
    return value.to_json() if isinstance(value, Step) else vars(value)


def _identity(footage: Footage) -> dict[str, Any]:
    """Return what must be the same for a step to mean the same."""
    numbers = footage.frame_numbers
    return {
        "fingerprint": json.loads(footage.origin).get("fingerprint"),
        "frames": [int(numbers[0]), int(numbers[-1]), len(numbers)],
        "size": list(map(int, footage.size)),
    }


def _stored(path: PathLike) -> dict[str, Any]:
    stored = json.loads(Path(path).read_bytes())
    if not isinstance(stored, dict) or stored.get("format") != FORMAT:
        raise InputError(f"{path}: it is not a file of the explorer's work")
    if stored["format_version"] > FORMAT_VERSION:
        raise InputError(f"{path}: a newer vidgraph wrote this file; upgrade vidgraph")
    return stored


def read_options(path: PathLike) -> dict[str, str]:
    """Return a file's `Work.options`, which are needed before the video can be opened."""
    with reading(path, "the explorer's work"):
        return {name: str(value) for name, value in _stored(path)["options"].items()}


def read_work(path: PathLike, footage: Footage) -> Work:
    """Read a file of work, which must have been done on `footage`."""
    with reading(path, "the explorer's work"):
        stored = _stored(path)
        for name, value in _identity(footage).items():
            if stored["video"][name] != value:
                raise InputError(
                    f"{path}: this work was done on another video, or with other reading options: "
                    f"the two differ in {name}"
                )

        def steps(tool: str, which: str) -> tuple[Step, ...]:
            try:
                return tuple(read_step(step, tool, footage) for step in stored[tool][which])
            except InputError as error:
                raise InputError(f"{path}: the file is damaged: {error}") from error

        histories = {tool: History(steps(tool, "done"), steps(tool, "undone")) for tool in TOOLS}
    return Work(footage, read_options(path), histories)


def stroke_width(footage: Footage) -> int:
    """Return a stroke's width in pixels: thin beside a superpixel, at any size of frame."""
    return max(3, max(footage.size) // 200)


def stroke_images(steps: Sequence[Step], footage: Footage) -> dict[int, np.ndarray]:
    """Draw clicks and strokes in order, as an (H, W) image of ids for each marked frame's index."""
    images: dict[int, np.ndarray] = {}
    for step in steps:
        t = frame_index(footage.frame_numbers, step.frame)
        image = images.setdefault(t, np.zeros(footage.size, np.uint8))
        course = np.array([(x, y) for _, y, x in (*step.places, step.places[-1])], np.int32)
        width = stroke_width(footage) if step.kind == "stroke" else 1
        cv2.polylines(image, [course], False, step.id or BACKGROUND_STROKE, width)
    return images


def object_prompts(steps: Sequence[Step], footage: Footage) -> dict[str, Any]:
    """Return the arguments of `propagate` that marks stand for, for the page and for a replay."""
    # `propagate` takes clicks after strokes, so leave out a click that a later mark has covered.
    on_top = stroke_images([step for step in steps if step.kind != "box"], footage)
    points, boxes = [], []
    for step in steps:
        t = frame_index(footage.frame_numbers, step.frame)
        _, ys, xs = zip(*step.places, strict=True)
        if step.kind == "box":
            boxes.append((t, min(ys), min(xs), max(ys) + 1, max(xs) + 1, step.id))
        elif step.kind == "click" and on_top[t][ys[0], xs[0]] == (step.id or BACKGROUND_STROKE):
            points.append((t, ys[0], xs[0], step.id))
    # It also lets strokes define an object before clicks do, so a first click joins its strokes.
    stroked = {step.id for step in steps if step.kind == "stroke"}
    firsts = [next(s for s in steps if s.id == id and s.kind != "box") for id in stroked - {0}]
    drawn = [step for step in steps if step.kind == "stroke" or step in firsts]
    return {
        "scribbles": stroke_images(drawn, footage),
        "background_id": BACKGROUND_STROKE,
        "points": points,
        "boxes": boxes,
    }
