"""The command that writes the explorer, or serves it."""

from pathlib import Path
from typing import Any

import click

from vidgraph.cli import options
from vidgraph.cli.options import (
    Given,
    building_options,
    input_argument,
    methods_option,
    reading_options,
)
from vidgraph.cli.work import as_text, recall_options
from vidgraph.support.errors import import_extra
from vidgraph.support.files import check_output


def _recall_work(context: click.Context, option: click.Parameter, value: Any) -> Any:
    """Once both --serve and -o are known, carry on with the options of any work found there."""
    known = context.params | {option.name: value}
    if known.get("serve") and known.get("target"):
        from vidgraph.viz.session import work_path

        if (path := work_path(known["target"])).exists():
            recall_options(context, option, path)
    return value


@click.command()
@input_argument
@click.option(
    "-o",
    "--output",
    "target",
    required=True,
    metavar="PATH",
    is_eager=True,
    callback=_recall_work,
    help="An .html file. With --serve, a folder for the work and its results, or a result's file.",
)
@click.option(
    "--serve",
    is_flag=True,
    is_eager=True,
    callback=_recall_work,
    help="Serve the page, to mark objects or classes, or to edit segments. INPUT may be a result.",
)
@click.option("--port", type=click.IntRange(1, 65535), help="For --serve; by default a free one.")
@click.option("--video", metavar="PATH", help="For --serve: the video of a stored result.")
@methods_option
@reading_options
@building_options
def explore(
    source: str,
    target: str,
    serve: bool,
    port: int | None,
    video: str | None,
    specs: list[str],
    reading: Given,
    building: Given,
) -> None:
    """Write or serve a page on which to explore a clip's graph and segments."""
    from vidgraph.graph.storage import holds_result
    from vidgraph.pipeline import exploring
    from vidgraph.segmenters.loading import load_result
    from vidgraph.viz.session import Session, check_outputs

    title, methods = Path(source).absolute().name, options.variants(specs)
    inputs = [source, video, *(value for value in building.values() if isinstance(value, Path))]
    if not serve:
        if port or video:
            raise click.UsageError("--port and --video go with --serve")
        options.require_suffix(target, ".html", ".htm")
        check_output(target, *inputs)
        opened = options.open_input(source, reading, building)
        exploring.explore_to_file(opened, target, methods, title, **building)
        click.echo(f"wrote {target}")
        return

    import_extra("flask", "serve")
    from vidgraph.viz.server import make_explorer_server

    check_outputs(target, *inputs)
    given = as_text(reading | building)
    stored = holds_result(source) and not given
    start = load_result(source) if stored else options.open_input(source, reading, building)
    results = exploring.results_to_serve(start, methods, **building)
    session = Session(results, target, given, inputs, video)
    server, address = make_explorer_server(session, title, port or 0)
    session.warm_up()
    click.echo(
        f"{address}\nOpen that in a browser. Each step is saved in {session.path}. Ctrl-C stops."
    )
    server.serve_forever()


COMMANDS = [explore]
