"""The pages of a TIFF as one array, decoded only where it is indexed."""

import math
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from vidgraph.support.errors import InputError
from vidgraph.support.files import reading
from vidgraph.video.pixels import orient

_ALPHA = (1, 2)  # The ExtraSamples that are opacity, premultiplied or not.
_JPEG = ("JPEG", "OJPEG", "ALT_JPEG", "JPEG_LOSSY")
_READABLE = ("MINISBLACK", "MINISWHITE", "RGB", "PALETTE", "SEPARATED", "YCBCR", "CFA")


class PageArray:
    """One series of a TIFF, upright and in grey or RGB, as its tags say.

    Parameters
    ----------
    series : tifffile.TiffPageSeries
    lock : threading.Lock
        Shared by the series of one file.
    as_ids : bool
        Keep the stored values of a palette or min-is-white image, and the alpha of a grey one.

    Attributes
    ----------
    shape : tuple of int
    dtype : dtype
    axes : str
        In tifffile's letters.
    present : ndarray of bool
        Whether the file holds each page, over the axes that lie outside a page.
    page : tifffile.TiffPage
        The first, whose tags hold for all.
    """

    def __init__(self, series: Any, lock: threading.Lock, as_ids: bool = False) -> None:
        self.page = page = series.keyframe
        self.path, self._lock, self._as_ids = Path(page.parent.filehandle.path), lock, as_ids
        self.orientation = int(page.tags.valueof("Orientation", 1))
        self.has_alpha = any(kind in _ALPHA for kind in page.extrasamples)
        self.is_lossy = getattr(page.compression, "name", "") in _JPEG
        self.model = self._colour_model(page)
        self._mapped = None
        if series.dataoffset is not None:  # ImageJ lists only the first page of a large stack.
            stored = np.dtype(page.parent.byteorder + series.dtype.char)
            shape = (series.size // page.size, *page.shape)
            self._mapped = np.memmap(self.path, stored, "r", series.dataoffset, shape)
        # Each page of a palette image may have its own colours.
        own_colors = self.model == "PALETTE" and not page.parent.is_imagej
        self._pages = list(series) if self._mapped is None or own_colors else []

        outer = len(series.shape) - len(page.shape)
        while outer > 0 and math.prod(series.shape[outer:]) < page.size:
            outer -= 1
        outer = max(outer, 0)
        self._numbers = np.arange(series.size // page.size).reshape(series.shape[:outer])
        self.present = np.ones(self._numbers.shape, bool)
        self.present.flat[[i for i, each in enumerate(self._pages) if each is None]] = False
        # A page of one pixel shows what the tags do to the samples and the type.
        sizes = dict(zip(page.axes, page.shape, strict=True))
        shown = self._shown(
            np.zeros([sizes[a] if a == "S" else 1 for a in page.axes], page.dtype), page
        )
        self.dtype, self._inner, axes = shown.dtype, series.shape[outer:], series.axes[outer:]
        if self.orientation > 4:
            sizes["Y"], sizes["X"] = sizes["X"], sizes["Y"]
        if self.orientation > 4 or shown.size != sizes.get("S", 1):
            axes = page.axes + "S" * (shown.ndim > page.ndim)
            self._inner = tuple(shown.size if axis == "S" else sizes[axis] for axis in axes)
        self.shape, self.axes = self._numbers.shape + self._inner, series.axes[:outer] + axes

    def _colour_model(self, page: Any) -> str:
        model = getattr(page.photometric, "name", page.photometric)
        inks = page.samplesperpixel - len(page.extrasamples)
        if (
            model not in _READABLE
            or (model == "SEPARATED" and (inks != 4 or page.dtype.kind != "u"))
            or (model == "YCBCR" and page.dtype != np.uint8)
        ):
            raise InputError(f"{self.path}: its colours are {model}; save it as RGB or grey")
        if model == "YCBCR" and self.is_lossy:  # The JPEG decoder has converted it.
            return "RGB"
        # ImageJ's tables, inverting or not, only tint measurements.
        tinted = page.parent.is_imagej and model in ("PALETTE", "MINISWHITE") and not self._as_ids
        return "MINISBLACK" if tinted else model

    def __getitem__(self, key: tuple) -> np.ndarray:
        """Index with an integer or a slice for each axis."""
        numbers, within = self._numbers[key[: self._numbers.ndim]], key[self._numbers.ndim :]
        with reading(self.path, "a TIFF stack"):
            parts = [self._decode(number).reshape(self._inner)[within] for number in numbers.flat]
        block = parts[0] if len(parts) == 1 else np.array(parts)
        return block.reshape(numbers.shape + parts[0].shape)

    def _decode(self, number: int) -> np.ndarray:
        if self._mapped is not None and not self._pages:
            return self._shown(self._mapped[number], self.page)
        with self._opened(number) as page:
            return self._shown(page.asarray(maxworkers=1), page)

    def palette(self, number: int) -> np.ndarray | None:
        """Return a page's (n, 3) uint8 colours, if it has any."""
        if self.model != "PALETTE":
            return None
        if not self._pages:
            return _colors(self.page)
        with self._opened(number) as page:
            return _colors(page)

    @contextmanager
    def _opened(self, number: int) -> Iterator[Any]:
        page = self._pages[number]
        with self._lock, closing(page.parent.filehandle) as file:
            file.open()
            yield page.aspage() if self.model == "PALETTE" else page

    def _shown(self, values: np.ndarray, page: Any) -> np.ndarray:
        axes, bits = self.page.axes, self.page.bitspersample
        values = orient(values, self.orientation, axes.index("Y"))
        samples = np.moveaxis(values, axes.index("S"), -1) if "S" in axes else values[..., None]
        if self.model == "SEPARATED":
            white = 2**bits - 1
            paper = white - samples[..., :4].astype(np.float64)
            samples = (paper[..., :3] * paper[..., 3:] / white).round().astype(values.dtype.type)
        elif self.model == "YCBCR":
            row = Image.frombytes("YCbCr", (samples[..., 0].size, 1), samples[..., :3].tobytes())
            samples = np.asarray(row.convert("RGB")).reshape(*samples.shape[:-1], 3)
        elif self._as_ids or self.model == "RGB":
            return values
        elif self.model == "PALETTE":
            samples = _colors(page)[samples[..., 0].astype(np.intp)]
        else:
            samples = samples[..., :-1] if self.has_alpha else samples
            samples = inverted(samples, bits) if self.model == "MINISWHITE" else samples
            if 1 < bits < 8:
                samples = samples * np.uint8(255 // (2**bits - 1))
        if "S" in axes:
            return np.moveaxis(samples, -1, axes.index("S"))
        return samples if self.model == "PALETTE" else samples[..., 0]


def inverted(values: np.ndarray, bits: int) -> np.ndarray:
    """Turn min-is-white values of `bits` bits into min-is-black ones."""
    if values.dtype.kind == "u":
        return 2**bits - 1 - values
    return 1 - values if values.dtype.kind == "f" else ~values


def _colors(page: Any) -> np.ndarray:
    table = np.transpose(page.colormap)
    # The standard asks for 16 bits, but some writers store 8.
    return (table >> 8 if table.max() > 255 else table).astype(np.uint8)
