"""Commands that segment one video, cut its result, or build its graph."""

import click

import vidgraph as vg
from vidgraph.cli import options
from vidgraph.cli.options import (
    COUNT,
    Given,
    building_options,
    input_argument,
    method_options,
    outputs_option,
    reading_options,
)
from vidgraph.support.files import check_output


@click.command()
@input_argument
@outputs_option
@method_options
@click.option(
    "--window", type=COUNT, help="Work in windows of this many frames, as happens past 200."
)
@reading_options
@building_options
def segment(
    source: str,
    outputs: list[str],
    window: int | None,
    choice: Given,
    reading: Given,
    building: Given,
) -> None:
    """Segment a video."""
    from vidgraph.pipeline.jobs import segment_to_files
    from vidgraph.results.outputs import check_result_paths
    from vidgraph.segmenters.job import make_job

    check_result_paths(outputs, source)
    opened = options.open_input(source, reading, building)
    method, parameters = options.method_and_parameters(choice, building)
    job = make_job(method, **parameters)
    summary = segment_to_files(opened, outputs, job, window)
    click.echo(f"{summary}; wrote {', '.join(outputs)}")


@click.command()
@click.argument("source", metavar="RESULT.h5")
@outputs_option
@click.option("-k", "--segments", "n_segments", type=COUNT, help="How many; by default, as stored.")
@options.level_option
@click.option("--video", metavar="PATH", help="The source, for an overlay, if it has moved.")
def cut(
    source: str, outputs: list[str], n_segments: int | None, level: str | None, video: str | None
) -> None:
    """Write another level of a stored result, or another format, without segmenting again."""
    from vidgraph.pipeline.jobs import cut_to_files

    if level and n_segments:
        raise click.UsageError("give -k or --level, not both")
    summary = cut_to_files(source, outputs, level or n_segments, video)
    click.echo(f"{summary}; wrote {', '.join(outputs)}")


@click.command()
@input_argument
@click.option("-o", "--output", required=True, metavar="PATH", help=".h5 or .graphml.")
@reading_options
@building_options
def graph(source: str, output: str, reading: Given, building: Given) -> None:
    """Build a video's graph and save it."""
    options.require_suffix(output, ".h5", ".hdf5", ".graphml")
    check_output(output, source)
    built = options.as_graph(options.open_input(source, reading, building), building)
    (built.to_graphml if output.lower().endswith(".graphml") else built.save)(output)
    click.echo(f"{built.n_nodes:,} nodes and {built.n_edges:,} edges; wrote {output}")


@click.command()
@click.argument("name", required=False)
def methods(name: str | None) -> None:
    """List the methods, or describe one with its parameters."""
    import inspect

    from vidgraph.segmenters.registry import method_class

    if name:
        click.echo(inspect.getdoc(method_class(name)))
    for each in () if name else vg.list_methods():
        click.echo(f"{each:<14} {(inspect.getdoc(method_class(each)) or ' ').splitlines()[0]}")


COMMANDS = [segment, cut, graph, methods]
