"""The commands."""

import json
from pathlib import Path
from typing import Any

import click

import vidgraph as vg
from vidgraph.cli import options
from vidgraph.cli.options import COUNT, building_options, method_options, reading_options
from vidgraph.support.files import check_output

Given = dict[str, Any]

_input = click.argument("source", metavar="INPUT")
_results = click.option(
    "-o",
    "--output",
    "outputs",
    required=True,
    multiple=True,
    metavar="PATH",
    help=".npz, .h5, .tif, .mp4, .csv, or a folder for PNG masks; may be repeated.",
)
_methods = click.option(
    "-m", "--method", "specs", multiple=True, metavar="'NAME KEY=VALUE'", help="May be repeated."
)


@click.group(invoke_without_command=True, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="vidgraph")
@click.pass_context
def vidgraph(context: click.Context) -> None:
    """Unsupervised video segmentation on a superpixel graph.

    INPUT is a video file, a folder of frames, a TIFF stack, a .npy array, or a saved graph (.h5).
    """
    if context.invoked_subcommand is None:
        click.echo(context.get_help())


def _print_scores(scores: dict[str, float], as_json: bool = False) -> None:
    lines = [
        f"{name:<20} {value:.4g}" if isinstance(value, float) else f"{name:<20} {value}"
        for name, value in scores.items()
    ]
    click.echo(json.dumps(scores) if as_json else "\n".join(lines))


@vidgraph.command()
@click.option("-o", "--output", default="demo", show_default=True, metavar="DIR")
def demo(output: str) -> None:
    """Segment a sample clip, and write its labels and pictures."""
    from vidgraph.pipeline.demo import run_demo

    scores, paths = run_demo(output)
    _print_scores(scores)
    click.echo(f"wrote {', '.join(map(str, paths))}")


@vidgraph.command()
@_input
@_results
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
    from vidgraph.pipeline.outputs import check_result_paths
    from vidgraph.segmenters.job import make_job

    check_result_paths(outputs, source)
    method, parameters = options.method_and_parameters(choice, building)
    job = make_job(method, **parameters)
    summary = segment_to_files(options.open_input(source, reading, building), outputs, job, window)
    click.echo(f"{summary}; wrote {', '.join(outputs)}")


@vidgraph.command()
@_input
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


@vidgraph.command()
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
@click.option("--resize-truth", is_flag=True, help="Resize the truth to the labels' frame size.")
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
def evaluate(
    labels: str,
    truth: str,
    video: str | None,
    void: Any,
    objects: bool,
    resize_truth: bool,
    as_json: bool,
) -> None:
    """Score LABELS against TRUTH, each in any label format."""
    from vidgraph.video.pixels import resize_labels

    found, wanted = vg.read_labels(labels), vg.read_labels(truth)
    if resize_truth:
        wanted = resize_labels(wanted, found.shape[1:])
    if found.shape != wanted.shape:
        hint = (
            "; pass --resize-truth if they show the same frames"
            if len(found) == len(wanted)
            else ""
        )
        raise click.ClickException(
            f"{labels} has shape {found.shape}, but {truth} has {wanted.shape}{hint}"
        )
    scores = (
        vg.evaluate_masks(found, wanted)
        if objects
        else vg.evaluate(found, wanted, video, void=void)
    )
    _print_scores(scores, as_json)


@vidgraph.command()
@click.argument("name", required=False)
def methods(name: str | None) -> None:
    """List the methods, or describe one with its parameters."""
    import inspect

    from vidgraph.segmenters.registry import method_class

    if name:
        click.echo(inspect.getdoc(method_class(name)))
    for each in () if name else vg.list_methods():
        click.echo(f"{each:<14} {(inspect.getdoc(method_class(each)) or ' ').splitlines()[0]}")


@vidgraph.command()
@_input
@click.option("-o", "--output", required=True, metavar="PATH", help="An .html file.")
@_methods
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


@vidgraph.command()
@_input
@click.option("-o", "--output", default="comparison", show_default=True, metavar="DIR")
@_methods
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
    from vidgraph.pipeline.jobs import truth_for

    check_output(output, source, truth, folder=True)
    built = options.as_graph(options.open_input(source, reading, building), building)
    found = vg.compare(
        built, options.variants(specs), segments, truth_for(built, truth) if truth else None
    )
    found.write(output)
    click.echo(f"{found}wrote compare.png and compare.csv in {output}")


@vidgraph.command()
@_input
@_results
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
    from vidgraph.pipeline.jobs import truth_for
    from vidgraph.pipeline.outputs import check_result_paths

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
    _print_scores({"objects": result.n_segments, **scores})
    click.echo(f"wrote {', '.join(outputs)}")


@vidgraph.command()
@click.argument("folder")
@click.option("-o", "--output", required=True, metavar="DIR")
@click.option(
    "--format", "kind", default="h5", show_default=True, help="h5, npz, tif, png, mp4 or csv."
)
@click.option("--workers", type=COUNT, help="Local processes; by default one per core.")
@click.option("--scheduler", metavar="ADDRESS", help="Use a running dask scheduler.")
@method_options
@reading_options
@building_options
def batch(
    folder: str,
    output: str,
    kind: str,
    workers: int | None,
    scheduler: str | None,
    choice: Given,
    reading: Given,
    building: Given,
) -> int:
    """Segment every clip in FOLDER; a second run skips what is done."""
    from vidgraph.segmenters.job import make_job

    method, parameters = options.method_and_parameters(choice, building)
    make_job(method, **parameters)  # No parameter may pass for an argument of the call below.
    rows = vg.segment_folder(
        folder,
        output,
        method,
        format=kind,
        workers=workers,
        scheduler=scheduler,
        reading_options=reading,
        **parameters,
    )
    statuses = [row["status"] for row in rows]
    for row in rows:
        if row["status"] == "failed":
            click.echo(f"vidgraph: {row['input']}: {row['message']}", err=True)
    counts = ", ".join(
        f"{statuses.count(status)} {status}" for status in ("done", "skipped", "failed")
    )
    click.echo(f"{counts}; see {Path(output, 'summary.csv')}")
    return int("failed" in statuses)


@vidgraph.command()
@click.argument("dataset")
@click.argument("root", metavar="DIR")
@click.option("-o", "--output", metavar="DIR", help="Also write the tables and curves here.")
@_methods
@click.option("-k", "--segments", "counts", type=COUNT, multiple=True, help="May be repeated.")
@click.option("--preset", help="le2016-pgp, le2016-spectral, yi2015 or yi2015-levels.")
@click.option("--precision-recall", is_flag=True, help="Also score BPR and VPR.")
@click.option("--clip", "clips", multiple=True, help="Only this clip; may be repeated.")
@click.option("--stop", type=COUNT, help="Keep this many frames of each clip.")
@click.option("--scale", type=float, default=1.0, help="Factor on the frame size.")
@click.option("--split", default="val", show_default=True, help="Of BSDS500.")
def benchmark(
    dataset: str,
    root: str,
    output: str | None,
    specs: list[str],
    counts: list[int],
    preset: str | None,
    precision_recall: bool,
    **choice: Any,
) -> None:
    """Compare methods on DATASET: chen, davis, segtrack, vsb100 or bsds500."""
    from vidgraph.pipeline.benchmark import check_report_folder
    from vidgraph.pipeline.presets import PRESETS
    from vidgraph.support.checks import check_choice

    if preset:
        check_choice("preset", preset, PRESETS)
    if output:
        check_report_folder(output)
    given: Given = {
        "methods": options.variants(specs),
        "counts": counts,
        "precision_recall": precision_recall,
    }
    arguments: Given = PRESETS.get(preset or "", {}) | {
        name: value for name, value in given.items() if value
    }
    report = vg.benchmark(vg.read_dataset(dataset, root, **choice), **arguments)
    if output:
        report.write(output)
    click.echo(report, nl=False)
