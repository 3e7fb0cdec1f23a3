"""Options that several commands share, and the text forms of their values."""

from __future__ import annotations

import ast
import functools
import json
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from vidgraph.cli.cues import OrPath, read_cue_files

if TYPE_CHECKING:
    from vidgraph.graph.core import VideoGraph
    from vidgraph.video.clip import Video

COUNT = click.IntRange(min=1)
Given = dict[str, Any]

input_argument = click.argument("source", metavar="INPUT")
outputs_option = click.option(
    "-o",
    "--output",
    "outputs",
    required=True,
    multiple=True,
    metavar="PATH",
    help=".npz, .h5, .tif, .mp4, .csv, .json, .txt, or a folder for PNG masks; may be repeated.",
)
level_option = click.option(
    "--level",
    type=click.Choice(["things", "supervoxels"]),
    help="Instead of a count: whole things, or about 100 compact pieces to a shot.",
)
methods_option = click.option(
    "-m", "--method", "specs", multiple=True, metavar="'NAME KEY=VALUE'", help="May be repeated."
)


def literal(text: str) -> Any:
    """Read a number, truth value, list or mapping; anything else stays text."""
    try:
        return ast.literal_eval(
            text.capitalize() if text.lower() in ("true", "false", "none") else text
        )
    except (ValueError, SyntaxError):
        return [literal(part) for part in text.split(",")] if "," in text else text


def settings(pairs: Iterable[str]) -> dict[str, Any]:
    """Read NAME=VALUE pairs."""
    found = {}
    for pair in pairs:
        name, equals, value = pair.partition("=")
        if not equals:
            raise click.UsageError(f"a parameter is written NAME=VALUE, got {pair!r}")
        found[name.replace("-", "_")] = literal(value)
    return found


def variants(specs: Iterable[str]) -> list[tuple[str, dict[str, Any]]]:
    """Read methods written as "NAME" or "NAME KEY=VALUE ..."."""
    words = [spec.split() or [""] for spec in specs]
    return [(name, settings(pairs)) for name, *pairs in words]


def by_frame(option: str, files: Iterable[tuple[int, str]]) -> dict[int, str]:
    """Read FRAME PATH pairs, one for a frame."""
    found: dict[int, str] = {}
    for frame, path in files:
        if found.setdefault(frame, path) != path:
            raise click.UsageError(f"{option} names frame {frame} twice; put its ids in one image")
    return found


def _grouped(target: str, options: dict[str, Callable]) -> Callable[[Callable], Callable]:
    """Return a decorator that adds `options`, and passes those given as one dict."""

    def decorate(command: Callable) -> Callable:
        @functools.wraps(command)
        def gathered(**given: Any) -> Any:
            values = {name: given.pop(name) for name in options}
            return command(**given, **{target: {k: v for k, v in values.items() if v is not None}})

        return functools.reduce(lambda f, option: option(f), reversed(options.values()), gathered)

    return decorate


reading_options = _grouped(
    "reading",
    {
        "start": click.option("--start", type=int, help="First frame, from 0."),
        "stop": click.option("--stop", type=int, help="Stop before this frame."),
        "stride": click.option("--stride", type=int, help="Keep every Nth frame."),
        "scale": click.option("--scale", type=float, help="Factor on the frame size."),
        "axes": click.option("--axes", help="A stack's axes, such as TCYX."),
        "channels": click.option(
            "--channels", type=literal, metavar="LIST", help="Up to three, such as 0,2."
        ),
        "z": click.option(
            "--z", type=literal, metavar="PLANE", help="A Z plane's number, max or mean."
        ),
        "pixel_size": click.option(
            "--pixel-size", type=literal, metavar="SIZE", help="A side, or height,width; in --unit."
        ),
        "unit": click.option("--unit", help="Of --pixel-size; by default um."),
        "interval": click.option("--interval", type=float, help="Seconds between source frames."),
    },
)

building_options = _grouped(
    "building",
    {
        "n_superpixels": click.option(
            "--superpixels",
            "n_superpixels",
            type=OrPath(COUNT),
            metavar="N|PATH",
            help="How many a frame, or a file or folder of your own ids.",
        ),
        "background": click.option(
            "--background", type=int, help="An id in your own superpixels to leave out."
        ),
        "contours": click.option(
            "--contours",
            type=OrPath(click.Choice(["learned-fast", "learned", "gradient"])),
            metavar="NAME|PATH",
            help="learned-fast, learned, gradient (for what is no photograph), or your own.",
        ),
        "flow": click.option(
            "--flow",
            type=OrPath(click.Choice(["dis-fast", "dis-forward", "dis", "dis-fine", "none"])),
            metavar="NAME|PATH",
            help="dis-fast, dis-forward, dis, dis-fine, none, or yours (.npy, .npz, .flo folder).",
        ),
        "quality": click.option(
            "--quality", type=float, help="From 0.5 (fastest) to 3; by default 1 to 1.4."
        ),
        "working_pixels": click.option(
            "--working-pixels", type=COUNT, help="Process larger frames at about this size."
        ),
    },
)

method_options = _grouped(
    "choice",
    {
        "method": click.option(
            "-m",
            "--method",
            default="agglomerative",
            show_default=True,
            help="See `vidgraph methods`.",
        ),
        "n_segments": click.option(
            "-k",
            "--segments",
            "n_segments",
            type=COUNT,
            help="How many, in the whole video.",
        ),
        "level": level_option,
        "score": click.option(
            "--score", metavar="SCORE.npz", help="A merge score of your own, from fit_merge_score."
        ),
        "pairs": click.option(
            "-p",
            "--parameter",
            "pairs",
            multiple=True,
            metavar="NAME=VALUE",
            help="Of the method; may be repeated.",
        ),
    },
)


def method_and_parameters(
    choice: dict[str, Any], building: dict[str, Any]
) -> tuple[str, dict[str, Any]]:
    """Return the method's name, and all that `segment` should get with it."""
    if files := [value for value in building.values() if isinstance(value, Path)]:
        raise click.UsageError(f"{files[0]}: a file of cues fits one video, not a batch")
    [(method, own)] = variants([choice.pop("method")])
    return method, own | settings(choice.pop("pairs")) | choice | building


def open_input(path: str, reading: dict[str, Any], building: dict[str, Any]) -> Video | VideoGraph:
    """Open a video, or a graph saved alone or in a result. Files in `building` are read too."""
    from vidgraph.graph.core import load_graph
    from vidgraph.graph.storage import holds_result, is_graph_file
    from vidgraph.segmenters.loading import load_result
    from vidgraph.video.clip import read_video

    if not is_graph_file(path):
        video = read_video(path, **reading)
        read_cue_files(building, video)
        return video
    if reading or building:
        raise click.UsageError(
            f"{path} is a built graph, so {min(reading | building)} cannot be set"
        )
    graph = load_result(path).graph if holds_result(path) else load_graph(path)
    if not graph.has_pixels:
        raise click.ClickException(
            f"{path}: it holds no frames; give a video, or a graph built from one"
        )
    return graph


def as_graph(source: Video | VideoGraph, building: dict[str, Any]) -> VideoGraph:
    """Build the graph of a video; a graph passes through."""
    from vidgraph.builder import build_graph
    from vidgraph.graph.core import VideoGraph

    return source if isinstance(source, VideoGraph) else build_graph(source, **building)


def require_suffix(path: str, *suffixes: str) -> None:
    """Refuse an output of another format."""
    if not path.lower().endswith(suffixes):
        raise click.UsageError(f"{path}: the name must end in {' or '.join(suffixes)}")


def print_scores(scores: dict[str, float], as_json: bool = False) -> None:
    """Print one score a line, or all as JSON."""
    lines = [
        f"{name:<20} {value:.4g}" if isinstance(value, float) else f"{name:<20} {value}"
        for name, value in scores.items()
    ]
    click.echo(json.dumps(scores) if as_json else "\n".join(lines))
