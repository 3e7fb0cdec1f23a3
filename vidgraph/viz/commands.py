"""The command lines that the explorer shows."""

import os
import shlex
import subprocess
from pathlib import Path
from typing import Any

from vidgraph.graph.storage import is_graph_file
from vidgraph.results.labelling import Labelling
from vidgraph.results.outputs import find_video
from vidgraph.video.clip import Video


def propagate_command(source: Path, *options: object) -> str:
    """Return a `vidgraph propagate` that writes masks and an overlay, quoted for the shell."""
    outputs = ["-o", f"./{source.stem}-masks/", "-o", f"./{source.stem}-masks.mp4"]
    words = ["vidgraph", "propagate", *map(str, [source, *outputs, *options])]
    return subprocess.list2cmdline(words) if os.name == "nt" else shlex.join(words)


def mask_command(result: Labelling) -> str | None:
    """Return the command to which a page adds its masks, or None if the frames have no file."""
    path = result.leaves.footage.path
    if path and is_graph_file(path):
        reading = {}
    elif path and (video := find_video(result)):
        reading = _reading(video)
    else:
        return None
    options = [word for name, value in reading.items() for word in (f"--{name}", value)]
    return propagate_command(path.absolute(), *options, "--source-frames")


def _reading(video: Video) -> dict[str, Any]:
    """Return the reading options that open `video` again, less those at their default."""
    frames, layout = video.frame_numbers, video.source.layout
    after = frames[-1] + frames.step
    options = {
        "start": frames.start or None,
        "stop": frames[-1] + 1 if len(video.source.times(after + 1)) > after else None,
        "stride": frames.step if frames.step > 1 else None,
        "scale": _scale(video),
        "axes": layout.get("axes"),
        "channels": str(list(layout["channels"])).replace(" ", "") if layout else None,
        "z": layout.get("z"),
    }
    return {name: value for name, value in options.items() if value not in (None, "None")}


def _scale(video: Video) -> float | None:
    """Return the shortest decimal that scales the source to the video's size."""
    sides = list(zip(video.size, video.source.frame_shape[:2], strict=True))
    if all(side == full for side, full in sides):
        return None
    # Each side was rounded, so each allows a small range of factors.
    low = max((side - 0.5) / full for side, full in sides)
    high = min((side + 0.5) / full for side, full in sides)
    middle = (low + high) / 2
    return next((f for digits in range(9) if low < (f := round(middle, digits)) < high), middle)
