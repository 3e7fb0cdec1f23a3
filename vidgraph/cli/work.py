"""The reading and building options that a file of the explorer's work keeps."""

import inspect
from pathlib import Path
from typing import Any

import click

from vidgraph.cli.options import Given


def as_text(given: Given) -> dict[str, str]:
    """Return options as they would be typed, in any folder."""
    return {name: str(v.absolute() if isinstance(v, Path) else v) for name, v in given.items()}


def recall_options(context: click.Context, option: click.Parameter, path: Any) -> Any:
    """Make the options in a file of work the defaults. It is the callback of an eager option."""
    if path is not None:
        from vidgraph.builder import build_graph
        from vidgraph.video.clip import read_video
        from vidgraph.viz.work import read_options

        # The file may say how to read and build, and never what: no input and no output.
        known = [
            n for f in (read_video, build_graph) for n in list(inspect.signature(f).parameters)[1:]
        ]
        context.default_map = {name: v for name, v in read_options(path).items() if name in known}
    return path
