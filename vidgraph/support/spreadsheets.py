"""Tables as CSV and Markdown."""

import csv
import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

Row = Mapping[str, Any]


def rows_of(columns: Mapping[str, np.ndarray]) -> Iterable[Row]:
    """Turn columns into rows."""
    # By way of text, a float32 of 0.1 becomes 0.1, and not 0.10000000149011612.
    lists = [
        (column.astype(str).astype(float) if column.dtype == np.float32 else column).tolist()
        for column in columns.values()
    ]
    return (dict(zip(columns, row, strict=True)) for row in zip(*lists, strict=True))


def _cell(value: Any) -> Any:
    # A spreadsheet would run such text as a formula.
    if isinstance(value, str) and value.lstrip().startswith(("=", "+", "-", "@")):
        return f"'{value}"
    return value


def write_csv(path: Path, rows: Iterable[Row], columns: Sequence[str]) -> None:
    """Write rows under a header."""
    with open(path, "w", newline="", encoding="utf-8", errors="backslashreplace") as file:
        writer = csv.writer(file)
        writer.writerow(map(_cell, columns))
        writer.writerows([_cell(row.get(name, "")) for name in columns] for row in rows)


def column_order(rows: Iterable[Row]) -> list[str]:
    """Return every key of the rows, in order of first appearance."""
    return list(dict.fromkeys(name for row in rows for name in row))


def markdown(rows: Sequence[Row]) -> str:
    """Return rows as a Markdown table, aligned to read as plain text too."""

    def text(value: Any) -> str:
        if isinstance(value, float):
            return f"{value:.3f}" if abs(value) < 1 else f"{value:.2f}"
        return re.sub(r"([\\|<>\[\]*`&])", r"\\\1", " ".join(str(value).split()))

    columns = column_order(rows)
    lines = [columns, *([text(row.get(name, "")) for name in columns] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    lines.insert(1, ["-" * width for width in widths])
    return "".join(f"| {' | '.join(map(str.ljust, line, widths))} |\n" for line in lines)
