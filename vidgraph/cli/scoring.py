"""Commands that score and compare."""

from typing import Any

import click

import vidgraph as vg
from vidgraph.cli import options
from vidgraph.cli.options import (
    COUNT,
    Given,
    building_options,
    input_argument,
    methods_option,
    print_scores,
    reading_options,
)
from vidgraph.support.files import check_fixed_names


@click.command()
@click.argument("labels")
@click.argument("truth")
@click.option("--video", metavar="PATH", help="Adds the explained variation.")
@click.option(
    "--void",
    type=options.literal,
    default="0",
    metavar="ID",
    help="The truth id that is no region: 0, or none.",
)
@click.option("--objects", is_flag=True, help="Score object masks by J and boundary F.")
@click.option(
    "--match/--no-match",
    default=None,
    help="With --objects, pair ids by overlap; by default for the files of objects and track.",
)
@click.option("--resize-truth", is_flag=True, help="Resize the truth to the labels' frame size.")
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
def evaluate(
    labels: str,
    truth: str,
    video: str | None,
    void: Any,
    objects: bool,
    match: bool | None,
    resize_truth: bool,
    as_json: bool,
) -> None:
    """Score LABELS against TRUTH, each in any label format."""
    from vidgraph.evaluation.volumes import as_volume
    from vidgraph.video.pairing import pair_frames

    if match is not None and not objects:
        raise click.UsageError("--match applies to --objects")
    found, wanted = as_volume(labels), as_volume(truth)
    pair_frames(found, wanted)
    if resize_truth:
        wanted = wanted.resized(found.shape[1:])
    if found.shape[1:] != wanted.shape[1:]:
        raise click.ClickException(
            f"{labels} has shape {found.shape}, but {truth} has {wanted.shape}; "
            "pass --resize-truth if they show the same frames"
        )
    scores = (
        vg.evaluate_masks(found, wanted, match=match)
        if objects
        else vg.evaluate(found, wanted, video, void=void)
    )
    print_scores(scores, as_json)


@click.command()
@input_argument
@click.option("-o", "--output", default="comparison", show_default=True, metavar="DIR")
@methods_option
@click.option("-k", "--segments", type=COUNT, default=50, show_default=True)
@click.option("--truth", metavar="PATH", help="Labels to score against.")
@reading_options
@building_options
def compare(
    source: str,
    output: str,
    specs: list[str],
    segments: int,
    truth: str | None,
    reading: Given,
    building: Given,
) -> None:
    """Run every method on one graph, for a picture and a table."""
    from vidgraph.experiments.compare import COMPARISON_FILES

    check_fixed_names(output, COMPARISON_FILES, source, truth)
    built = options.as_graph(options.open_input(source, reading, building), building)
    found = vg.compare(built, options.variants(specs), segments, truth)
    found.write(output)
    click.echo(f"{found}wrote compare.png and compare.csv in {output}")


@click.command()
@click.argument("dataset")
@click.argument("root", metavar="DIR")
@click.option("-o", "--output", metavar="DIR", help="Also write the tables and curves here.")
@methods_option
@click.option(
    "-k",
    "--segments",
    "counts",
    type=options.literal,
    multiple=True,
    metavar="COUNT",
    help="A count, a level's name, or none for each method's own; may be repeated.",
)
@click.option("--mirrors", type=click.IntRange(1, 8), help="Run this many mirror images of a clip.")
@click.option("--preset", help="Such as le2016-pgp, le2016-spectral or yi2015.")
@click.option("--precision-recall", is_flag=True, help="Also score BPR and VPR.")
@click.option("--clip", "clips", multiple=True, help="Only this clip; may be repeated.")
@click.option("--stop", type=COUNT, help="Keep this many frames of each clip.")
@click.option("--scale", type=float, default=1.0, help="Factor on the frame size.")
@click.option("--split", default="val", show_default=True, help="Of BSDS500 or DAVIS.")
def benchmark(
    dataset: str,
    root: str,
    output: str | None,
    specs: list[str],
    counts: list[int | str | None],
    mirrors: int | None,
    preset: str | None,
    precision_recall: bool,
    **choice: Any,
) -> None:
    """Compare methods on DATASET: chen, davis, segtrack, vsb100 or bsds500."""
    from vidgraph.experiments.presets import PRESETS
    from vidgraph.experiments.report import check_report_folder
    from vidgraph.support.checks import check_choice

    if preset:
        check_choice("preset", preset, PRESETS)
    if output:
        check_report_folder(output)
    given: Given = {
        "methods": options.variants(specs),
        "counts": counts,
        "mirrors": mirrors,
        "precision_recall": precision_recall,
    }
    arguments: Given = PRESETS.get(preset or "", {}) | {
        name: value for name, value in given.items() if value
    }
    report = vg.benchmark(vg.read_dataset(dataset, root, **choice), **arguments)
    if output:
        report.write(output)
    click.echo(report, nl=False)


COMMANDS = [evaluate, compare, benchmark]
