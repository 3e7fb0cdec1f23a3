"""Options that take a built-in cue or a file of the user's own."""

from __future__ import annotations

import os
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from vidgraph.support.files import check_output, check_whole_folder, is_pattern

if TYPE_CHECKING:
    from vidgraph.video.clip import Video


class OrPath(click.ParamType):
    """A value of the `usual` type or, failing that, the `Path` of a file, folder or pattern."""

    name = "value or path"

    def __init__(self, usual: click.ParamType) -> None:
        self.usual = usual

    def convert(self, value: Any, param: Any, ctx: Any) -> Any:
        try:
            return self.usual.convert(value, param, ctx)
        except click.BadParameter as error:
            if not (os.path.exists(value) or is_pattern(value)):
                self.fail(f"{error.message} Nor is it a file or folder.", param, ctx)
            return Path(value)


def read_cue_files(building: dict[str, Any], video: Video) -> None:
    """Replace each path among the arguments of `build_graph` by what it holds."""
    from vidgraph.results.outputs import suffix_of
    from vidgraph.video import cue_files

    given = click.get_current_context().params
    outputs = list(filter(None, [*given.get("outputs", ()), given.get("output")]))
    for option, cue, read in (
        ("n_superpixels", "superpixels", cue_files.read_superpixels),
        ("contours", "contours", cue_files.read_contours),
        ("flow", "flow", cue_files.read_flow),
    ):
        if isinstance(path := building.get(option), Path):
            for output in outputs:  # These are inputs too.
                (check_output if suffix_of(output) else check_whole_folder)(output, path)
            del building[option]
            building[cue] = read(path, video)
