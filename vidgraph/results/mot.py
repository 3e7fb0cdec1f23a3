"""The text files of MOTChallenge: a line for each box. Frames and pixels count from 1."""

from pathlib import Path

import numpy as np

from vidgraph.graph.tables import Table
from vidgraph.results.writers import Output
from vidgraph.support.errors import InputError
from vidgraph.support.files import PathLike, reading

_N_NEEDED = 6  # frame, id, left, top, width and height; a score may follow


def write_mot(path: Path, output: Output) -> None:
    """Write each segment's box in each frame, under the frame's number in the source."""
    table = output.result.position_table()
    left, top, ones = table["x_start"], table["y_start"], np.ones(len(table["frame"]))
    size = table["x_stop"] - left, table["y_stop"] - top
    columns = table["source_frame"] + 1, table["segment"], left + 1, top + 1, *size
    rows = np.column_stack([*columns, table.get("score", ones)])
    np.savetxt(path, rows[rows[:, 0].argsort(kind="stable")], "%d," * _N_NEEDED + "%.4g,-1,-1,-1")


def read_mot(path: PathLike) -> Table:
    """Read tracks, detections or truth in MOTChallenge's text format.

    Parameters
    ----------
    path : path

    Returns
    -------
    table : dict of str to (n_boxes,) ndarray
        ``segment``, ``source_frame``, ``top``, ``left``, ``bottom``, ``right`` and ``score``, as in
        `Tracks.box_table`. Frames and pixels count from 0, and a detection's id is -1.

    Examples
    --------
    >>> import tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     _ = Path(folder, "gt.txt").write_text("1,7,11,21,30,40,1,-1,-1,-1")
    ...     [column.item() for column in read_mot(f"{folder}/gt.txt").values()]
    [7, 0, 20.0, 10.0, 60.0, 40.0, 1.0]
    """
    with reading(path, "MOTChallenge text"):
        lines = Path(path).read_text("utf-8-sig").replace(",", " ").strip().splitlines()
        rows = np.loadtxt(lines, ndmin=2) if lines else np.empty((0, _N_NEEDED))
    if rows.shape[1] < _N_NEEDED or (rows[:, :2] % 1).any() or (rows[:, 0] < 1).any():
        raise InputError(f"{path}: each line must be frame (from 1), id, left, top, width, height")
    frame, segment, left, top, width, height, score = np.c_[rows, np.ones(len(rows))].T[:7]
    return {
        "segment": segment.astype(int),
        "source_frame": frame.astype(int) - 1,
        "top": top - 1,
        "left": left - 1,
        "bottom": top - 1 + height,
        "right": left - 1 + width,
        "score": score,
    }
