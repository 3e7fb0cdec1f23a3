"""The `vidgraph` command, which gathers the others."""

import click

from vidgraph import __version__
from vidgraph.cli import batches, exploring, objects, scoring, segmenting, tracking


@click.group(invoke_without_command=True, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__)
@click.pass_context
def vidgraph(context: click.Context) -> None:
    """Unsupervised video segmentation on a superpixel graph.

    INPUT is a video file, a folder of frames, a TIFF stack, a .npy array, or a saved graph (.h5).
    """
    if context.invoked_subcommand is None:
        click.echo(context.get_help())


for _module in (batches, exploring, objects, scoring, segmenting, tracking):
    for _command in _module.COMMANDS:
        vidgraph.add_command(_command)
