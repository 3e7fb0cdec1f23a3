"""What a source states about time and scale."""

import json
import re
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from vidgraph.support.checks import check_number
from vidgraph.support.errors import InputError

METRES = {"pm": 1e-12, "Å": 1e-10, "nm": 1e-9, "um": 1e-6, "mm": 1e-3, "cm": 1e-2, "m": 1.0}


@dataclass(frozen=True)
class Calibration:
    """The time between frames, and the size and shape of a pixel.

    Each is None where the source does not state it.

    Attributes
    ----------
    interval : float or None
        Seconds from one frame to the next; the mean, where it varies.
    pixel_size : (float, float) or None
        A pixel's height and width, in `unit`.
    unit : str or None
        The source's unit of length. Micrometres are "um", however the source spells them.
    aspect : float or None
        A pixel's width over its height.

    Examples
    --------
    >>> Calibration(interval=30.0, pixel_size=(0.5, 0.5), unit="um").pixel_size
    (0.5, 0.5)
    """

    interval: float | None = None
    pixel_size: tuple[float, float] | None = None
    unit: str | None = None
    aspect: float | None = None

    def resampled(self, stride: float, zoom: tuple[float, float]) -> "Calibration":
        """Return the calibration of every `stride`-th frame, enlarged by `zoom`, as (y, x).

        Examples
        --------
        >>> Calibration(30.0, (0.5, 0.5), "um").resampled(2, (0.5, 0.5))
        Calibration(interval=60.0, pixel_size=(1.0, 1.0), unit='um', aspect=None)
        """
        size = self.pixel_size
        return Calibration(
            self.interval and self.interval * stride,
            size and (size[0] / zoom[0], size[1] / zoom[1]),
            self.unit,
            self.aspect and self.aspect * zoom[0] / zoom[1],
        )

    def to_json(self) -> str:
        """Return the text that `from_json` reads.

        Examples
        --------
        >>> Calibration(aspect=2.0).to_json()
        '{"interval": null, "pixel_size": null, "unit": null, "aspect": 2.0}'
        """
        return json.dumps(asdict(self))

    @classmethod
    def from_json(cls, text: str) -> "Calibration":
        """Read the text that `to_json` wrote.

        Examples
        --------
        >>> Calibration.from_json('{"pixel_size": [2, 1], "unit": "mm"}').pixel_size
        (2, 1)
        """
        stated = json.loads(text)
        size = stated.pop("pixel_size", None)
        return cls(pixel_size=size and tuple(size), **stated)


UNCALIBRATED = Calibration()


def unit_spelling(unit: Any) -> str:
    """Undo ImageJ's escapes, and spell micro as u."""
    text = re.sub(r"\\u([0-9A-Fa-f]{4})", lambda code: chr(int(code[1], 16)), str(unit).strip())
    return re.sub("^micro(n|meter|metre)s?$", "um", re.sub("[\u00b5\u03bc]", "u", text))


def given_calibration(pixel_size: Any, unit: str | None, interval: float | None) -> Calibration:
    """Check what a caller of `read_video` states."""
    if interval is not None:
        interval = _above_zero("interval", interval)
    if pixel_size is None and unit is not None:
        raise InputError("unit is that of pixel_size (--pixel-size), which is not given")
    if pixel_size is None:
        return Calibration(interval)
    sides = list(pixel_size) if np.iterable(pixel_size) else [pixel_size] * 2
    if len(sides) != 2 or isinstance(pixel_size, str):
        raise InputError(f"pixel_size is one number, or a height and a width, got {pixel_size!r}")
    height, width = (_above_zero("pixel_size", side) for side in sides)
    return Calibration(interval, (height, width), unit_spelling(unit or "um"), width / height)


def _above_zero(name: str, value: Any) -> float:
    check_number(name, value)
    if value == 0:
        raise InputError(f"{name} must be above 0, got {value!r}")
    return float(value)
