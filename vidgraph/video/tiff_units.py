"""The times and pixel sizes that a TIFF states, in ImageJ's or OME's notes or in its own tags."""

import math
import re
from typing import Any
from xml.etree import ElementTree

import numpy as np

from vidgraph.video.calibration import Calibration

_SECONDS = {
    **dict.fromkeys(["s", "sec", "second"], 1.0),
    **dict.fromkeys(["ms", "msec", "millisecond"], 1e-3),
    **dict.fromkeys(["us", "usec", "microsecond"], 1e-6),
    **dict.fromkeys(["ns", "nsec", "nanosecond"], 1e-9),
    **dict.fromkeys(["m", "min", "minute"], 60.0),
    **dict.fromkeys(["h", "hr", "hour"], 3600.0),
    **dict.fromkeys(["d", "day"], 86400.0),
    "fs": 1e-15,
    "ps": 1e-12,
    "cs": 1e-2,
    "ds": 1e-1,
    "das": 1e1,
    "hs": 1e2,
    "ks": 1e3,
}
_METRES = {"pm": 1e-12, "Å": 1e-10, "nm": 1e-9, "um": 1e-6, "mm": 1e-3, "cm": 1e-2, "m": 1.0}
_NO_LENGTH = ("", "pixel", "pixels", "px", "reference frame")
# The values of the ResolutionUnit tag. Inches are left out: every editor writes some print size.
_TAG_UNITS = {3: "cm", 4: "mm", 5: "um"}


def stated_calibration(tiff: Any, series: Any) -> tuple[Calibration, np.ndarray | None]:
    """Return a series' calibration, and the seconds at each time point if those are listed."""
    if series.kind == "ome":
        return _ome(ElementTree.fromstring(tiff.ome_metadata), series.name)
    notes, page = tiff.imagej_metadata or {}, series.keyframe
    interval = _seconds(notes.get("finterval"), notes.get("tunit", "s"))
    unit = notes.get("unit", _TAG_UNITS.get(page.resolutionunit, ""))
    # The tags give pixels per unit.
    tags = (page.tags.valueof(name, (0, 0)) for name in ("YResolution", "XResolution"))
    height, width = (length / count if count else None for count, length in tags)
    return _calibration(interval, height, notes.get("yunit", unit), width, unit), None


def _ome(root: ElementTree.Element, name: str) -> tuple[Calibration, np.ndarray | None]:
    images = root.findall("{*}Image")
    image = next((image for image in images if image.get("Name") == name), images[0])
    (pixels,) = image.findall("{*}Pixels")
    interval = _seconds(pixels.get("TimeIncrement"), pixels.get("TimeIncrementUnit", "s"))
    times = np.full(int(pixels.attrib["SizeT"]), np.nan)
    for plane in pixels.findall("{*}Plane[@DeltaT]"):
        t, unit = int(plane.get("TheT", 0)), _seconds(1, plane.get("DeltaTUnit", "s"))
        if unit and t < len(times):
            times[t] = np.fmin(times[t], float(plane.attrib["DeltaT"]) * unit)
    listed = len(times) > 1 and (np.diff(times) > 0).all()
    if listed and not interval:
        interval = float(np.diff(times).mean())
    sizes = [
        pixels.get(f"PhysicalSize{axis}{part}", default)
        for axis in "YX"
        for part, default in (("", None), ("Unit", "um"))
    ]
    return _calibration(interval, *sizes), times - times[0] if listed else None


def _positive(value: Any) -> float | None:
    return float(value) if value is not None and 0 < float(value) < math.inf else None


def _spelling(unit: Any) -> str:
    """Undo ImageJ's escapes, and spell micro as u."""
    text = re.sub(r"\\u([0-9A-Fa-f]{4})", lambda code: chr(int(code[1], 16)), str(unit).strip())
    return re.sub("^micro(n|meter|metre)s?$", "um", re.sub("[\u00b5\u03bc]", "u", text))


def _seconds(value: Any, unit: Any) -> float | None:
    name = _spelling(unit).lower().rstrip(".")
    factor = _SECONDS.get(name) or _SECONDS.get(name.removesuffix("s"))
    number = _positive(value)
    return number and factor and number * factor


def _calibration(interval: float | None, *sizes: Any) -> Calibration:
    """Add a pixel's height and its unit, then its width and its unit, to an interval."""
    (height, width), (y_unit, unit) = map(_positive, sizes[::2]), map(_spelling, sizes[1::2])
    if not height or not width or (y_unit != unit and not {y_unit, unit} <= _METRES.keys()):
        return Calibration(interval)
    if y_unit != unit:
        height *= _METRES[y_unit] / _METRES[unit]
    if unit.lower() in _NO_LENGTH:
        return Calibration(interval, aspect=None if width == height else width / height)
    return Calibration(interval, (height, width), unit, width / height)
