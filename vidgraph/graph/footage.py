"""What is known of a video apart from its pixels."""

import json
import os
from dataclasses import dataclass, fields
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from vidgraph.support.errors import InputError
from vidgraph.support.jit import read_only
from vidgraph.video.calibration import UNCALIBRATED, Calibration
from vidgraph.video.clip import Video


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Footage:
    """The size, timing and names of a video's frames: all that a writer needs of the source.

    Attributes
    ----------
    frame_numbers, times : (T,) ndarray
        Each frame's number in the source, and its time in seconds.
    frame_names : (T,) ndarray of bytes
        `Video.frame_names`.
    size : (int, int)
        The video's height and width.
    fps : float
    calibration : Calibration
        What the source states about time and scale.
    options : str
        The arguments of `build_graph`, as JSON.
    origin : str
        `Video.origin`, as JSON.
    path : Path or None
        The source, which no output may replace. It is not saved.
    """

    frame_numbers: np.ndarray
    times: np.ndarray
    frame_names: np.ndarray
    size: tuple[int, ...]
    fps: float
    options: str
    origin: str
    calibration: Calibration = UNCALIBRATED
    path: Path | None = None

    def __post_init__(self) -> None:
        for field in fields(self):
            if isinstance(value := getattr(self, field.name), np.ndarray):
                object.__setattr__(self, field.name, read_only(value))

    def __len__(self) -> int:
        return len(self.frame_numbers)


def frame_index(frame_numbers: ArrayLike, number: int) -> int:
    """Return where the source's frame `number` lies among the frames that were read."""
    numbers = np.asarray(frame_numbers).tolist()
    if number not in numbers:
        step = f" in steps of {numbers[1] - numbers[0]}" if len(numbers) > 1 else ""
        raise InputError(
            f"frame {number} is not among those read: {numbers[0]} to {numbers[-1]}{step}"
        )
    return numbers.index(number)


def footage_of(video: Video, options: str = "{}") -> Footage:
    """Describe a video, without reading its pixels."""
    return Footage(
        frame_numbers=np.array(video.frame_numbers),
        times=video.times,
        frame_names=np.array([os.fsencode(name) for name in video.frame_names]),
        size=video.size,
        fps=video.fps,
        calibration=video.calibration,
        options=options,
        origin=json.dumps(video.origin),
        path=video.source.path and video.source.path.absolute(),
    )
