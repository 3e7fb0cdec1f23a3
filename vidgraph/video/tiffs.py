"""TIFF stacks: which pages are the frames, and whether all are there."""

import json
import logging
import math
import re
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import tifffile

from vidgraph.support.errors import InputError
from vidgraph.support.files import reading
from vidgraph.video.calibration import Calibration
from vidgraph.video.sources import ArraySource, Source, read_ahead
from vidgraph.video.tiff_pages import PageArray
from vidgraph.video.tiff_units import stated_calibration

TIFF_SUFFIXES = (".tif", ".tiff")
_POSITION_AXES = "RMP"  # tifffile's letters for regions, mosaic tiles and positions.


@dataclass(frozen=True)
class Stack:
    """What a TIFF holds.

    Attributes
    ----------
    pieces : list of PageArray
        One after another in time; a stack that was appended to has several.
    times : ndarray or None
        Seconds, where the file lists them.
    files : list of str
        The names of the files that hold its pages, in order.
    info : str
        ImageJ's free text.
    """

    pieces: list[PageArray]
    calibration: Calibration
    times: np.ndarray | None
    files: list[str]
    info: str


def read_stack(path: Path, as_ids: bool = False) -> Stack:
    """Open a TIFF without decoding it. See `PageArray` for `as_ids`."""
    with reading(path, "a TIFF stack"), _quiet(), _open(path) as tiff:
        series = _frame_series(path, tiff)
        lock = threading.Lock()
        pieces = [PageArray(each, lock, as_ids) for each in series]
        calibration, times = stated_calibration(tiff, series[0])
        linked = series[0] if tiff.is_ome else [series[0].keyframe]
        files = list(dict.fromkeys(page.parent.filename for page in linked if page is not None))
        info = str((tiff.imagej_metadata or {}).get("Info", ""))
        # tifffile.imwrite stores any 3 or 4 bare planes as the colours of one page.
        bare = tiff.is_shaped and not any("axes" in notes for notes in tiff.shaped_metadata or ())
    are_frames = bare and (as_ids or any("S" not in piece.axes for piece in pieces))
    for piece in pieces:
        if are_frames and piece.axes == "SYX":
            piece.axes = "TYX"
        piece.axes = _with_time(piece.axes, piece.shape)
    if pieces[0].orientation > 4 and calibration.aspect:
        size = calibration.pixel_size
        calibration = replace(
            calibration, pixel_size=size and (size[1], size[0]), aspect=1 / calibration.aspect
        )
    return Stack(pieces, calibration, times, files, info)


@contextmanager
def _quiet() -> Iterator[None]:
    """Hold back tifffile's warnings about the faults that we refuse with a message of our own."""
    unmatched = logging.Filter("nothing")
    tifffile.logger().addFilter(unmatched)
    try:
        yield
    finally:
        tifffile.logger().removeFilter(unmatched)


def _open(path: Path) -> Any:
    """Open a TIFF, with its OME description even if another file holds that."""
    tiff = tifffile.TiffFile(path)
    elsewhere = re.search(r'BinaryOnly[^>]*MetadataFile="([^"]*)"', tiff.ome_metadata or "")
    if not elsewhere:
        return tiff
    tiff.close()
    companion = path.with_name(Path(elsewhere[1]).name)
    if not companion.is_file():
        raise InputError(f"{path}: its companion file {companion.name} is missing")
    if companion.suffix.lower() in TIFF_SUFFIXES:
        return tifffile.TiffFile(companion)
    return tifffile.TiffFile(path, omexml=companion.read_text(encoding="utf-8"))


def _frame_series(path: Path, tiff: Any) -> list[Any]:
    """Return the series that hold the frames, in order."""
    _check_pages(path, tiff)
    series, kind = tiff.series, tiff.series[0].kind
    series = [
        each
        for each in series
        if not each.keyframe.is_reduced and "thumbnail" not in each.name.lower()
    ] or series
    n_positions = max(series[0].sizes.get(tifffile.TIFF.AXES_NAMES[a], 1) for a in _POSITION_AXES)
    if n_positions > 1 or (len(series) > 1 and kind not in ("shaped", "generic")):
        raise InputError(
            f"{path}: it holds {max(n_positions, len(series))} series or positions; "
            "save the one to segment as a stack of its own"
        )
    if len(series) > 1 and kind == "generic":
        # tifffile has grouped the pages by their encoding, which need not follow time.
        pages = sorted((page for each in series for page in each), key=lambda page: page.index)
        return [tifffile.TiffPageSeries([page.aspage()]) for page in pages]
    return series


def _check_pages(path: Path, tiff: Any) -> None:
    """Refuse a file whose pages are not those that its description promises."""
    series, n_pages = tiff.series, len(tiff.pages)
    # tifffile reads what it can of a cut file. A whole one's last page points nowhere.
    tiff.filehandle.seek(tiff.pages.next_page_offset)
    if any(tiff.filehandle.read(tiff.tiff.offsetsize)):
        raise InputError(f"{path}: the stack is truncated")
    if series[0].kind == "generic":  # tifffile has set any description aside.
        shape = json.loads(tiff.pages.first.shaped_description)["shape"] if tiff.is_shaped else ()
        promised = shape[: -tiff.pages.first.ndim]
        fits = len(promised) <= 1 and math.prod(promised) <= n_pages
        fits &= not tiff.is_imagej and (not tiff.is_ome or n_pages == 1)
    else:
        n_used = sum(level.size // level.keyframe.size for each in series for level in each.levels)
        spare = range(n_used, n_pages) if series[0].kind in ("imagej", "ome") else ()
        fits = all(tiff.pages[number].aspage().is_reduced for number in spare)
    if not fits:
        raise InputError(f"{path}: the stack is truncated, or has pages that it does not describe")


def _with_time(axes: str, shape: tuple[int, ...]) -> str:
    """Name a lone unnamed axis T, and unnamed axes of length 1 "-"."""
    axes = "".join("-" if a in "QI" and n == 1 else a for a, n in zip(axes, shape, strict=True))
    lone = len(re.findall("[QI]", axes)) == 1 and "T" not in axes
    return re.sub("[QI]", "T", axes) if lone else axes


class TiffSource(Source):
    """A TIFF stack, by the file's own axes unless `axes` is given."""

    def __init__(
        self, path: Path, axes: str | None, channels: Sequence[int] | None, z: int | str | None
    ) -> None:
        self.path, self.name, self._arguments = path, str(path), (path, axes, channels, z)
        stack = read_stack(path)
        self._pieces = [
            ArraySource(piece, self.name, _axes(piece, axes, len(stack.pieces)), channels, z)
            for piece in stack.pieces
        ]
        first = self._pieces[0]
        if any((p.frame_shape, p.dtype) != (first.frame_shape, first.dtype) for p in self._pieces):
            raise InputError(f"{path}: its images differ in size or type")
        self.frame_shape, self.dtype = first.frame_shape, first.dtype
        self.photographic, self.layout = first.photographic, first.layout
        self.full_scale = first.full_scale
        self._starts = np.cumsum([0] + [piece.length_hint for piece in self._pieces])
        self.length_hint, self.files = int(self._starts[-1]), stack.files
        self.calibration = stack.calibration
        if stack.calibration.interval:
            self.fps = 1 / stack.calibration.interval
        timed = stack.times is not None and len(stack.times) == self.length_hint
        self._times = stack.times if timed else None
        self._n_whole = self.length_hint
        if not (present := stack.pieces[0].present).all():
            time = first.layout["axes"][: present.ndim].find("T")
            self._n_whole = int(np.argwhere(~present)[:, time].min()) if time >= 0 else 0

    def __reduce__(self) -> tuple:
        return TiffSource, self._arguments

    def frame_name(self, number: int) -> str:
        one_each = len(self.files) == self.length_hint
        return Path(self.files[number]).stem if one_each else super().frame_name(number)

    def rough_length(self, stop: int | None) -> int:
        return len(self.times(stop))

    def times(self, stop: int | None) -> np.ndarray:
        if min(stop or self.length_hint, self.length_hint) > self._n_whole:
            raise InputError(
                f"{self.name}: frame {self._n_whole} of {self.length_hint} is missing: the "
                "acquisition stopped early, or a companion file is gone"
                + f"; pass stop={self._n_whole} (--stop) for the frames before it"
                * (self._n_whole > 0)
            )
        return super().times(stop) if self._times is None else self._times[:stop]

    def read(self, numbers: range) -> Iterator[np.ndarray]:
        return read_ahead(map(self.frame, numbers))

    def frame(self, number: int) -> np.ndarray:
        piece = np.searchsorted(self._starts, number, "right") - 1
        return self._pieces[piece].frame(number - self._starts[piece])


def _axes(piece: PageArray, given: str | None, n_pieces: int) -> str:
    if not given:
        # Samples that are not colours are channels, so a fourth is not dropped as alpha.
        measured = piece.model.startswith("MINIS") and "C" not in piece.axes
        return piece.axes.replace("S", "C") if measured else piece.axes
    one_frame = n_pieces > 1 and len(given) == len(piece.shape) + 1
    return given.upper().replace("T", "") if one_frame else given
