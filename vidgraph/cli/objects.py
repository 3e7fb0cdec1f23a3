"""Commands that give object masks."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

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
from vidgraph.cli.work import recall_options


def _mask_options(command: Callable) -> Callable:
    """Add the options that `_run` takes."""
    shared = [
        click.option("--box-table", metavar="PATH", help="A .csv of each object's box by frame."),
        click.option("--coco", metavar="PATH", help="A .json of masks by image, for CVAT."),
        click.option(
            "--truth", metavar="PATH", help="Masks to score against, by J and boundary F."
        ),
        click.option("--refine/--no-refine", default=True, help="Outlines finer than superpixels."),
        click.option("--window", type=int, help="Frames to hold at once; by default 120 past 240."),
        reading_options,
        building_options,
    ]
    for option in reversed(shared):
        command = option(command)
    return command


def _run(
    make: Callable[..., Any],
    prompt_files: list[str],
    source: str,
    outputs: list[str],
    box_table: str | None,
    coco: str | None,
    truth: str | None,
    reading: Given,
    building: Given,
    **settings: Any,
) -> None:
    """Check every path, make the masks, and write them."""
    from vidgraph.evaluation.truth import truth_for
    from vidgraph.results.outputs import check_result_paths

    tables = [path for path in (box_table, coco) if path]
    for path, suffix in ((box_table, ".csv"), (coco, ".json")):
        if path:
            options.require_suffix(path, suffix)
    check_result_paths([*outputs, *tables], source, truth, *prompt_files)
    opened = options.open_input(source, reading, building)
    wanted = truth_for(opened, truth) if truth else None
    result = make(opened, **settings, **building)
    for path in outputs:
        vg.write_result(result, path, opened if isinstance(opened, vg.Video) else None)
    if box_table:
        result.write_box_table(box_table)
    if coco:
        result.to_coco(coco)
    scores = {} if wanted is None else vg.evaluate_masks(result, wanted)
    print_scores({"objects": result.n_segments, **scores})
    click.echo(f"wrote {', '.join([*outputs, *tables])}")


@click.command()
@input_argument
@outputs_option
@click.option(
    "--region", type=(int,) * 4, metavar="TOP LEFT BOTTOM RIGHT", help="Watch only this part."
)
@click.option("--min-area", type=float, default=0, help="Leave out objects of fewer pixels.")
@_mask_options
def objects(**given: Any) -> None:
    """Find the things that move, with no prompt."""
    _run(vg.find_objects, [], checkpoint=given["outputs"][0], **given)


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
    type=(int, float, float, int),
    multiple=True,
    metavar="FRAME Y X ID",
    help="A click; id 0 is the background.",
)
@click.option(
    "--box",
    "boxes",
    type=(int, float, float, float, float, int),
    multiple=True,
    metavar="FRAME TOP LEFT BOTTOM RIGHT ID",
    help="A box around an object.",
)
@click.option(
    "--source-frames",
    is_flag=True,
    help="FRAME is a frame's number in INPUT. Otherwise it counts the frames read, from 0.",
)
@click.option(
    "--prompts",
    "work",
    metavar="PATH",
    is_eager=True,
    callback=recall_options,
    help="Replay the marks of objects in a file from `explore --serve`, with its options.",
)
@_mask_options
def propagate(
    masks: list[tuple[int, str]],
    scribbles: list[tuple[int, str]],
    points: list[tuple],
    boxes: list[tuple],
    source_frames: bool,
    work: str | None,
    **given: Any,
) -> None:
    """Turn masks, scribbles, clicks or boxes into object masks for the whole video."""
    if work:
        if (
            masks
            or scribbles
            or points
            or boxes
            or given.pop("background_id")
            or given.pop("window")
        ):
            raise click.UsageError("--prompts takes no other prompt, and no --window")
        from vidgraph.pipeline.exploring import replay_objects

        return _run(functools.partial(replay_objects, path=work), [work], **given)

    def follow(opened: Any, **settings: Any) -> vg.Tracks:
        from vidgraph.graph.footage import frame_index

        numbers = (opened if isinstance(opened, vg.Video) else opened.pixels).frame_numbers

        def counted(rows: list[tuple]) -> list[tuple]:
            return [(frame_index(numbers, t) if source_frames else t, *rest) for t, *rest in rows]

        return vg.propagate(
            opened,
            options.by_frame("--mask", counted(masks)),
            scribbles=options.by_frame("--scribbles", counted(scribbles)),
            points=counted(points),
            boxes=counted(boxes),
            checkpoint=given["outputs"][0],
            **settings,
        )

    _run(follow, [file for _, file in (*masks, *scribbles)], **given)


COMMANDS = [objects, propagate]
