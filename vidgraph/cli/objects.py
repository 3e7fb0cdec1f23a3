"""Commands that give object masks."""

import click

import vidgraph as vg
from vidgraph.cli import options
from vidgraph.cli.options import (
    Given,
    building_options,
    input_argument,
    outputs_option,
    print_scores,
    reading_options,
)


@click.command()
@input_argument
@outputs_option
@click.option(
    "--mask",
    "masks",
    type=(int, str),
    multiple=True,
    metavar="FRAME PATH",
    help="Object ids, with 0 for the background.",
)
@click.option(
    "--scribbles",
    type=(int, str),
    multiple=True,
    metavar="FRAME PATH",
    help="Strokes of object ids, with 0 for unmarked.",
)
@click.option("--background-id", type=int, help="The id of strokes that mark the background.")
@click.option(
    "--point",
    "points",
    type=(int, int, int, int),
    multiple=True,
    metavar="FRAME Y X ID",
    help="A click; id 0 is the background.",
)
@click.option("--truth", metavar="PATH", help="Masks to score against, by J and boundary F.")
@reading_options
@building_options
def propagate(
    source: str,
    outputs: list[str],
    masks: list[tuple[int, str]],
    scribbles: list[tuple[int, str]],
    background_id: int | None,
    points: list[tuple[int, int, int, int]],
    truth: str | None,
    reading: Given,
    building: Given,
) -> None:
    """Turn masks, scribbles or clicks into object masks for the whole clip."""
    from vidgraph.evaluation.truth import truth_for
    from vidgraph.results.outputs import check_result_paths

    check_result_paths(outputs, source, truth, *(file for _, file in (*masks, *scribbles)))
    opened = options.open_input(source, reading, building)
    result = vg.propagate(
        opened,
        options.by_frame("--mask", masks),
        scribbles=options.by_frame("--scribbles", scribbles),
        points=points,
        background_id=background_id,
        **building,
    )
    scores = vg.evaluate_masks(result, truth_for(result.graph, truth)) if truth else {}
    for path in outputs:
        vg.write_result(result, path, opened if isinstance(opened, vg.Video) else None)
    print_scores({"objects": result.n_segments, **scores})
    click.echo(f"wrote {', '.join(outputs)}")


COMMANDS = [propagate]
