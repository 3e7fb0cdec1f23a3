"""The times and pixel sizes that a TIFF states, in ImageJ's or OME's notes or in its own tags."""

import math
from dataclasses import replace
from typing import Any
from xml.etree import ElementTree

import numpy as np

from vidgraph.video.calibration import METRES, Calibration, unit_spelling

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
_NO_LENGTH = ("", "pixel", "pixels", "px", "reference frame")
# The values of the ResolutionUnit tag. Inches are left out: every editor writes some print size.
_TAG_UNITS = {3: "cm", 4: "mm", 5: "um"}


def stated_calibration(tiff: Any, series: Any) -> tuple[Calibration, np.ndarray | None]:
    """Return a series' calibration, and the seconds at each time point if those are listed."""
    if tiff.is_micromanager and series.kind != "ome":
        return _micro_manager(tiff, series)
    if series.kind == "ome":
        return _ome(ElementTree.fromstring(tiff.ome_metadata), series.name)
    notes, page = tiff.imagej_metadata or {}, series.keyframe
    interval = _seconds(notes.get("finterval"), notes.get("tunit", "s"))
    unit = notes.get("unit", _TAG_UNITS.get(page.resolutionunit, ""))
    height, width = _tagged_size(page)
    return _calibration(interval, height, notes.get("yunit", unit), width, unit), None


def _tagged_size(page: Any) -> list[float | None]:
    """Return a pixel's height and width. The tags give pixels per unit."""
    tags = (page.tags.valueof(name, (0, 0)) for name in ("YResolution", "XResolution"))
    return [length / count if count else None for count, length in tags]


def _micro_manager(tiff: Any, series: Any) -> tuple[Calibration, np.ndarray | None]:
    """Its ImageJ notes say "um" beside tags that count per centimetre, so they are not read."""
    if tiff.is_ome:
        stated, times = _ome(ElementTree.fromstring(tiff.ome_metadata), series.name)
    else:  # OME's description is written last, so an interrupted acquisition has none.
        unit = METRES.get(_TAG_UNITS.get(series.keyframe.resolutionunit, ""), 0) / METRES["um"]
        height, width = (side and side * unit for side in _tagged_size(series.keyframe))
        stated, times = _calibration(None, height, "um", width, "um"), None
    summary = (tiff.micromanager_metadata or {}).get("Summary", {})
    asked = _seconds(summary.get("Interval_ms"), "ms")
    return replace(stated, interval=stated.interval or asked), times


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


def _seconds(value: Any, unit: Any) -> float | None:
    name = unit_spelling(unit).lower().rstrip(".")
    factor = _SECONDS.get(name) or _SECONDS.get(name.removesuffix("s"))
    number = _positive(value)
    return number and factor and number * factor


def _calibration(interval: float | None, *sizes: Any) -> Calibration:
    """Add a pixel's height and its unit, then its width and its unit, to an interval."""
    (height, width), (y_unit, unit) = map(_positive, sizes[::2]), map(unit_spelling, sizes[1::2])
    if not height or not width or (y_unit != unit and not {y_unit, unit} <= METRES.keys()):
        return Calibration(interval)
    if y_unit != unit:
        height *= METRES[y_unit] / METRES[unit]
    if unit.lower() in _NO_LENGTH:
        return Calibration(interval, aspect=None if width == height else width / height)
    return Calibration(interval, (height, width), unit, width / height)
