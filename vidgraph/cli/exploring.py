"""The command that writes the explorer."""

from pathlib import Path

import click

from vidgraph.cli import options
from vidgraph.cli.options import (
    Given,
    building_options,
    input_argument,
    methods_option,
    reading_options,
)
from vidgraph.support.files import check_output


@click.command()
@input_argument
@click.option("-o", "--output", required=True, metavar="PATH", help="An .html file.")
@methods_option
@reading_options
@building_options
def explore(source: str, output: str, specs: list[str], reading: Given, building: Given) -> None:
    """Write a page on which to explore a clip's graph and segments."""
    from vidgraph.pipeline.jobs import explore_to_file

    options.require_suffix(output, ".html", ".htm")
    check_output(output, source)
    opened = options.open_input(source, reading, building)
    explore_to_file(
        opened, output, options.variants(specs), Path(source).absolute().name, **building
    )
    click.echo(f"wrote {output}")


COMMANDS = [explore]
