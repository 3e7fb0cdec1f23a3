"""What the served explorer does, with no HTTP: take a step, keep it, and answer it.

An answer is a function of a tool's active steps, computed by the library's own calls. So undoing is
only a shorter list of steps, and reopening the file of work gives the same answers.
"""

import threading
from collections import OrderedDict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from vidgraph.graph.footage import frame_index
from vidgraph.graph.pixels import Pixels
from vidgraph.graph.runs import encode
from vidgraph.objects.movers import object_evidence
from vidgraph.objects.propagation import propagate
from vidgraph.results.outputs import (
    check_result_paths,
    find_video,
    reopen_video,
    source_paths,
    suffix_of,
    write_result,
)
from vidgraph.results.segmentation import Segmentation
from vidgraph.seeding.spreading import spread_labels
from vidgraph.support.checks import check_choice
from vidgraph.support.errors import InputError, VidgraphError
from vidgraph.support.files import (
    PathLike,
    check_fixed_names,
    check_output,
    fixed_names,
    write_text,
)
from vidgraph.viz.work import (
    TOOLS,
    History,
    Step,
    Work,
    object_prompts,
    read_step,
    read_work,
    stroke_images,
)

Steps = tuple[Step, ...]
_ANSWERS_KEPT = 8  # for undoing at once


def work_path(output: PathLike) -> Path:
    """Return where the work is kept: in a folder that is named as the output, or beside a file."""
    return Path(f"{output}.work.json") if suffix_of(output) else Path(output, "work.json")


def _names_in_folder(tool: str) -> list[str]:
    return [tool, f"{tool}.h5"]


def check_outputs(output: PathLike, *inputs: PathLike | None) -> None:
    """Refuse, before any work, an output that a session could not write without loss."""
    if suffix_of(output):
        check_result_paths([output], *inputs)
    else:
        names = [name for tool in TOOLS for name in _names_in_folder(tool)]
        check_fixed_names(output, names, *inputs)
    check_output(work_path(output), *inputs)


class Session:
    """One user's work on one clip. Its methods may be called from several threads.

    Parameters
    ----------
    results : mapping from names to Segmentation
        The results that can be edited, all of one graph. If it holds its frames, objects and
        classes can be marked on it too.
    output : path
        A file for `write_result`, or a folder. Work that is found at `work_path` is carried on.
    options : mapping of str to str, optional
        See `Work`.
    inputs : sequence of paths
        Files that no output may replace.
    video : path, optional
        The results' video, for the page and for overlays. By default it is looked for by name.

    Attributes
    ----------
    tools : list of str
        Those of `TOOLS` that these results allow.
    version : int
        How many times the work has changed.
    """

    def __init__(
        self,
        results: Mapping[str, Segmentation],
        output: PathLike,
        options: Mapping[str, str] | None = None,
        inputs: Sequence[PathLike | None] = (),
        video: PathLike | None = None,
    ) -> None:
        self.results, self.output, self.path = dict(results), output, work_path(output)
        self.first = next(iter(self.results.values()))
        self.footage = self.first.leaves.footage
        self.graph = self.first.graph if isinstance(self.footage, Pixels) else None
        self.tools = list(TOOLS) if self.graph is not None else ["segments"]
        self.video = reopen_video(video, self.footage) if video else find_video(self.first)
        self._inputs = [*source_paths(self.footage), video, *inputs]
        check_outputs(output, *self._inputs)
        self._on_disk = self._read_file()
        found = Work(self.footage) if self._on_disk is None else read_work(self.path, self.footage)
        self.work, self.version = Work(self.footage, options or {}, found.histories), 0
        self._answers: OrderedDict[tuple[str, Steps], Segmentation | None] = OrderedDict()
        self._written: dict[str, Steps] = {}
        # A step need not wait for the answer to the one before, so the two have their own locks.
        self._changing, self._solving = threading.Lock(), threading.Lock()

    def warm_up(self) -> None:
        """Answer a click, so that the evidence which no mark changes is ready for the first."""
        middle = (int(self.footage.frame_numbers[0]), *(side // 2 for side in self.footage.size))
        click = (Step("click", (middle,), 1),)
        with suppress(InputError):  # That pixel may be one that the graph leaves out.
            if self.graph is not None:
                self._preview(click)
                self._objects(click)
                self._classes(click)

    def add(self, tool: str, given: Any) -> np.ndarray | None:
        """Check a step, and keep it. One that cannot be answered is refused, and changes nothing.

        For a mark of objects, return a first answer on its own frame, as (id, length) runs. The
        whole clip takes longer, and is left to `answer`.
        """
        with self._changing:
            history, step = self.history(tool), read_step(given, tool, self.footage)
            if step.kind in ("merge", "split") and not history.active:
                # Another run may open at another method or level, so say which this is.
                name = next(iter(self.results))
                history = history.after(Step("level", method=name, count=self.first.n_segments))
            history = history.after(step)
            preview = None
            if tool != "objects":
                with self._solving:
                    self._answer(tool, history.active)
            elif step.places:
                preview = self._preview(history.active)
            self._keep(tool, history)
            return preview

    def undo(self, tool: str) -> None:
        """Take back a tool's last step."""
        with self._changing:
            self._keep(tool, self.history(tool).back())

    def redo(self, tool: str) -> None:
        """Take again the step that was last undone."""
        with self._changing:
            self._keep(tool, self.history(tool).forward())

    def history(self, tool: str) -> History:
        """Return a tool's steps."""
        check_choice("tool", tool, self.tools)
        return self.work.histories[tool]

    def answer(self, tool: str) -> Segmentation | None:
        """Return the whole clip's answer to a tool's steps, or None while nothing is marked."""
        with self._solving:
            return self._answer(tool, self.history(tool).active)

    def doubt(self, tool: str) -> np.ndarray | None:
        """Return the (T,) pixels that each frame is expected to have wrong, if the answer knows."""
        if tool == "segments" or (answer := self.answer(tool)) is None:
            return None
        graph = answer.graph
        wrong = graph.node_values("area") * (1 - answer.details["confidence"])
        return np.bincount(graph.frame, wrong, graph.n_frames)

    def outputs(self, tool: str) -> list[Path]:
        """Return where `write` puts a tool's answer."""
        if suffix_of(self.output):
            return [Path(self.output)]
        return [Path(self.output, name) for name in _names_in_folder(tool)]

    def write(self, tool: str) -> None:
        """Write a tool's answer to `outputs`."""
        with self._solving:
            steps = self.history(tool).active
            if (answer := self._answer(tool, steps)) is None:
                raise InputError("nothing is marked yet, so there is nothing to write")
            paths = self.outputs(tool)
            chosen_by_us = [] if suffix_of(self.output) else _names_in_folder(tool)
            with fixed_names(paths[0].parent, chosen_by_us):
                for path in paths:
                    write_result(answer, path, self.video)
            # One file holds only the answer last written.
            self._written = (self._written if chosen_by_us else {}) | {tool: steps}

    def is_written(self, tool: str) -> bool:
        """Say whether `outputs` hold the answer as it is now."""
        return self._written.get(tool) == self.history(tool).active

    def _read_file(self) -> bytes | None:
        return self.path.read_bytes() if self.path.exists() else None

    def _keep(self, tool: str, history: History) -> None:
        """Save the work, and only then take it as done."""
        if self._read_file() not in (None, self._on_disk):
            raise VidgraphError(
                f"{self.path}: another program has changed it; start the explorer again"
            )
        work = self.work.with_history(tool, history)
        write_text(self.path, work.to_text(), *self._inputs)
        self.work, self._on_disk = work, self._read_file()
        self.version += 1

    def _answer(self, tool: str, steps: Steps) -> Segmentation | None:
        if (tool, steps) not in self._answers:
            solve = {"objects": self._objects, "classes": self._classes, "segments": self._segments}
            self._answers[tool, steps] = solve[tool](steps)
            if len(self._answers) > _ANSWERS_KEPT:
                self._answers.popitem(last=False)
        self._answers.move_to_end((tool, steps))
        return self._answers[tool, steps]

    def _nearest_answer(self, tool: str, steps: Steps) -> tuple[Segmentation | None, Steps]:
        """Return the known answer to the longest start of `steps`, and the steps that remain."""
        known = {s: a for (t, s), a in self._answers.copy().items() if t == tool}
        start = max((s for s in known if s and s == steps[: len(s)]), key=len, default=())
        return (known[start], steps[len(start) :]) if start and known[start] else (None, steps)

    def _objects(self, steps: Steps) -> Segmentation | None:
        if not any(step.id for step in steps):
            return None
        return propagate(self.first.graph, **object_prompts(steps, self.footage))

    def _preview(self, steps: Steps) -> np.ndarray:
        """Answer on the last step's frame alone: correct what is known there by the newer marks."""
        t = frame_index(self.footage.frame_numbers, steps[-1].frame)
        earlier, newer = self._nearest_answer("objects", steps)
        mask = np.zeros(self.footage.size, int) if earlier is None else next(earlier.frames([t]))
        marks = [step for step in newer if step.frame == steps[-1].frame]
        if not (mask.any() or any(step.id for step in marks)):
            return encode(mask)
        graph = self.first.graph
        alone, nodes = graph.subgraph(t), graph.frame == t
        for name, values in object_evidence(graph).items():  # One frame cannot show what moves.
            alone.set_node_values(name, values[nodes])
        prompts = object_prompts(marks, alone.pixels)
        return next(propagate(alone, {0: mask} if mask.any() else None, **prompts).runs())

    def _classes(self, steps: Steps) -> Segmentation | None:
        return (
            spread_labels(self.first.graph, stroke_images(steps, self.footage)) if steps else None
        )

    def _segments(self, steps: Steps) -> Segmentation:
        result, newer = self._nearest_answer("segments", steps)
        result = self.first if result is None else result
        for step in newer:
            ids = [self._segment_at(result, *place) for place in step.places]
            if step.kind == "level":
                if step.method not in self.results:
                    raise InputError(f"the edits start from {step.method!r}, which is not served")
                result = self.results[step.method]
                result = result if step.count == result.n_segments else result.cut(step.count)
            elif step.kind == "split":
                result = result.split(*ids)
            else:
                result = result.merge(*ids)
        return result

    def _segment_at(self, result: Segmentation, frame: int, y: int, x: int) -> int:
        ids = next(result.frames([frame_index(self.footage.frame_numbers, frame)]))
        if not ids[y, x]:
            raise InputError("that is the background; choose a segment")
        return int(ids[y, x])
