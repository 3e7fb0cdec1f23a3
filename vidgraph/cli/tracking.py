"""The command that links masks into tracks."""

import click

import vidgraph as vg
from vidgraph.cli.options import (
    Given,
    input_argument,
    print_scores,
    reading_options,
    require_suffix,
)


@click.command()
@input_argument
@click.argument("masks", metavar="MASKS")
@click.option(
    "-o",
    "--output",
    "outputs",
    multiple=True,
    metavar="PATH",
    help=".npz, .h5, .tif, .mp4, .csv, .json, .txt, or a folder for PNG masks; may be repeated.",
)
@click.option("--ctc", metavar="FOLDER", help="Write the Cell Tracking Challenge's format.")
@click.option("--coco", metavar="PATH", help="Write a .json of masks by image, for CVAT.")
@click.option("--geff", metavar="FOLDER", help="Write GEFF; it needs the geff extra.")
@click.option("--positions", metavar="PATH", help="Write a .csv row for each track and frame.")
@click.option(
    "--divisions/--no-divisions", default=True, help="Turn divisions off for people and cars."
)
@click.option(
    "--max-gap", type=int, default=5, show_default=True, help="Frames that a track may be missing."
)
@reading_options
def track(
    source: str,
    masks: str,
    outputs: list[str],
    ctc: str | None,
    coco: str | None,
    geff: str | None,
    positions: str | None,
    divisions: bool,
    max_gap: int,
    reading: Given,
) -> None:
    """Link per-frame instance masks into tracks.

    MASKS is a folder of images, a quoted pattern such as '*_masks.tif', a TIFF stack, or a .npy,
    .npz or .h5 file; 0 is the background.
    """
    from vidgraph.results.outputs import check_result_paths
    from vidgraph.support.errors import import_extra
    from vidgraph.support.files import atomic
    from vidgraph.support.spreadsheets import rows_of, write_csv

    paths = [*outputs, *filter(None, [ctc and f"{ctc}/", geff and f"{geff}/", coco, positions])]
    if not paths:
        raise click.UsageError("name an output with -o, --ctc, --coco, --geff or --positions")
    if positions:
        require_suffix(positions, ".csv")
    if coco:
        require_suffix(coco, ".json")
    if geff:
        import_extra("geff", "geff")  # Say that it is missing before the work, not after.
    check_result_paths(paths, source, masks)
    video = vg.read_video(source, **reading)
    tracks = vg.track(video, masks, divisions=divisions, max_gap=max_gap, checkpoint=paths[0])
    for path in outputs:
        vg.write_result(tracks, path, video)
    for target, write in ((ctc, tracks.to_ctc), (coco, tracks.to_coco), (geff, tracks.to_geff)):
        if target:
            write(target)
    if positions:
        table = tracks.position_table()
        with atomic(positions, source, masks) as scratch:
            write_csv(scratch, rows_of(table), list(table))
    print_scores({"tracks": tracks.n_segments, "divisions": len(set(tracks.parents.values()))})
    click.echo(f"wrote {', '.join(paths)}")


COMMANDS = [track]
