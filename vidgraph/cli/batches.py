"""The demo, and the command for a folder of clips."""

from pathlib import Path

import click

import vidgraph as vg
from vidgraph.cli import options
from vidgraph.cli.options import (
    COUNT,
    Given,
    building_options,
    method_options,
    print_scores,
    reading_options,
)


@click.command()
@click.option("-o", "--output", default="demo", show_default=True, metavar="DIR")
def demo(output: str) -> None:
    """Segment a sample clip, and write its labels and pictures."""
    from vidgraph.pipeline.demo import run_demo

    scores, paths = run_demo(output)
    print_scores(scores)
    click.echo(f"wrote {', '.join(map(str, paths))}")


@click.command()
@click.argument("folder")
@click.option("-o", "--output", required=True, metavar="DIR")
@click.option(
    "--format", "kind", default="h5", show_default=True, help="h5, npz, tif, png, mp4, csv or json."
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


COMMANDS = [demo, batch]
