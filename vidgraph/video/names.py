"""The order of a folder's frames, from their names."""

import re
from collections import Counter, defaultdict
from decimal import Decimal
from itertools import compress
from pathlib import Path

import numpy as np

from vidgraph.support.errors import InputError

_LEAST_ROUNDS = 1.25  # Fewer repeats are chance, as among the nanoseconds of time stamps.
_WHOLE = re.compile(r"(\d+)")
# A longer chain of dots, as in 2024.5.1, is no decimal.
_WHOLE_OR_DECIMAL = re.compile(r"((?<!\d\.)\d+\.\d+(?!\.?\d)|\d+)")
# Numbers that together are one time: 1.25, 2024-05-01T12-30-00, 12_30_00_250 or 01d12h30m.
_ONE_TIME = re.compile(
    r"(?<![a-z\d])(\d{4}|\d\d)([-_.:]\d\d){2}(?!\d)([-_.:t ]\d+)*"
    r"|(?<!\d)(19|20)\d{6}([-_.:t ]\d{2,})+"
    r"|(\d+(y|d|h|min|ms|m|s)[-_ ]?){2,}"
    r"|\d+\.\d+"
    r"|\d+"
)


def natural_key(path: Path, number: re.Pattern = _WHOLE) -> tuple[list, str]:
    """Return a sort key in which each `number` in the name compares as a number."""
    parts = number.split(path.stem.casefold())
    return [Decimal(part) if i % 2 else part for i, part in enumerate(parts)], path.name


def in_frame_order(paths: list[Path]) -> list[Path]:
    """Sort files by the numbers in their names: f2 before f10, and 0.125 before 0.25."""
    numbers = (number for path in paths for number in _WHOLE_OR_DECIMAL.findall(path.stem))
    fractions = [number.split(".")[1] for number in numbers if "." in number]
    number = _WHOLE if _are_counters(fractions) else _WHOLE_OR_DECIMAL
    return sorted(paths, key=lambda path: natural_key(path, number))


def _are_counters(fractions: list[str]) -> bool:
    """Say whether the digits after a dot count frames, as in shot2.9 and shot2.10."""
    if any(digits[0] == "0" and len(digits) > 1 for digits in fractions):
        return False
    # A decimal of free length never ends in 0, and its digits do not rise in even steps.
    counts = sorted(map(int, fractions))
    even = len(counts) > 3 and len(set(np.diff(counts))) == 1
    return even or any(digits[-1] == "0" and len(digits) > 1 for digits in fractions)


def check_one_sequence(paths: list[Path]) -> None:
    """Refuse files that are several sequences side by side, such as channels times frames.

    In one sequence, the number that varies most is new in each file. Here it comes round again.
    """
    alike: dict[int, dict[Path, list[str]]] = defaultdict(dict)
    for path in paths:
        if numbers := [number[0] for number in _ONE_TIME.finditer(path.stem.casefold())]:
            alike[len(numbers)][path] = numbers
    for files in alike.values():
        counter = max(zip(*files.values(), strict=True), key=lambda values: len(set(values)))
        if 1 < len(set(counter)) <= len(files) / _LEAST_ROUNDS:
            repeated = Counter(counter).most_common(1)[0][0]
            first, second, *_ = compress(files, [value == repeated for value in counter])
            raise InputError(
                f"{first.parent}: {first.name} and {second.name} belong to two sequences, such as "
                "channels, positions or planes; pick one with a pattern such as 't???.tif', or "
                "save one stack"
            )
