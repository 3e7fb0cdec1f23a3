"""Checks of single parameters, with messages that name the parameter and the value given."""

import math
from collections.abc import Collection
from numbers import Integral, Real

from vidgraph.support.errors import InputError


def _span(low: float, high: float) -> str:
    return f"of at least {low}" if high == math.inf else f"from {low} to {high}"


def check_count(name: str, value: object, low: int = 1, high: float = math.inf) -> None:
    """Require a whole number from `low` to `high`."""
    if isinstance(value, bool) or not isinstance(value, Integral) or not low <= int(value) <= high:
        raise InputError(f"{name} must be a whole number {_span(low, high)}, got {value!r}")


def check_number(name: str, value: object, low: float = 0, high: float = math.inf) -> None:
    """Require a finite number from `low` to `high`."""
    if not isinstance(value, Real) or not math.isfinite(value) or not low <= float(value) <= high:
        raise InputError(f"{name} must be a number {_span(low, high)}, got {value!r}")


def check_flag(name: str, value: object) -> None:
    """Require a truth value: the text "no" would otherwise count as true."""
    if value not in (True, False):
        raise InputError(f"{name} must be True or False, got {value!r}")


def check_choice(name: str, value: object, choices: Collection) -> None:
    """Require one of `choices`."""
    if value not in list(choices):
        listed = ", ".join(map(str, choices)) or "none"
        raise InputError(f"unknown {name} {value!r}; the choices are: {listed}")
