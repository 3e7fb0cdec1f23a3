"""Image files: folders of frames and TIFF stacks."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

import imagecodecs
import numpy as np
import tifffile
from PIL import ExifTags, Image, ImageOps

from vidgraph.support.errors import InputError
from vidgraph.support.files import reading
from vidgraph.support.parallel import stream
from vidgraph.video.sources import ArraySource, Source

TIFF_SUFFIXES = (".tif", ".tiff")
STILL_SUFFIXES = (".png", ".jpg", ".jpeg", ".bmp", ".ppm", ".pgm", ".webp")


def list_images(folder: Path) -> list[Path]:
    """Return a folder's images in natural order (f2 before f10), without hidden files."""
    with reading(folder, "a folder"):
        paths = [
            path
            for path in folder.iterdir()
            if path.suffix.lower() in STILL_SUFFIXES + TIFF_SUFFIXES
            and not path.name.startswith(".")
            and not path.is_dir()
        ]
    if not paths:
        raise InputError(f"{folder}: the folder holds no images")
    return sorted(paths, key=natural_key)


def natural_key(path: Path) -> tuple[list, str]:
    """Return a sort key in which runs of digits compare as numbers."""
    parts = re.split(r"(\d+)", path.stem.casefold())
    return [int(part) if i % 2 else part for i, part in enumerate(parts)], path.name


def open_tiff(
    path: Path, axes: str | None, channels: Sequence[int] | None, z: int | str | None
) -> ArraySource:
    """Open a TIFF stack as a memory map, with the file's own axes unless `axes` is given."""
    array, stored, interval = read_tiff(path, apply_palette=True)
    source = ArraySource(array, str(path), axes or stored, channels, z)
    source.path = path
    if interval:
        source.fps = 1 / interval
    return source


def read_tiff(path: Path, apply_palette: bool = False) -> tuple[np.ndarray, str, float | None]:
    """Return a TIFF's pixels, its axes, and its frame interval in seconds if it states one."""
    with reading(path, "a TIFF stack"), tifffile.TiffFile(path) as tiff:
        series, notes = tiff.series[0], tiff.imagej_metadata or {}
        # tifffile reads what it can of a cut file. A whole one's last page points nowhere.
        tiff.filehandle.seek(tiff.pages.next_page_offset)
        dangling = any(tiff.filehandle.read(tiff.tiff.offsetsize))
        if dangling or (tiff.is_imagej and series.kind != "imagej"):
            raise InputError(f"{path}: the stack is truncated")
        if len(tiff.series) > 1 and not tiff.is_ome:
            # A stack saved a frame at a time holds one series per frame.
            if any(other.shape != series.shape for other in tiff.series):
                raise InputError(f"{path}: its images differ in size")
            array, axes = np.stack([other.asarray() for other in tiff.series]), "T" + series.axes
        else:
            array, axes = series.asarray(out="memmap"), series.axes
        # ImageJ's palettes only tint measurements.
        if apply_palette and series.keyframe.photometric.name == "PALETTE" and not tiff.is_imagej:
            colors = np.array([_colored(page.aspage()) for page in tiff.pages])
            array, axes = colors.reshape(*array.shape, 3), axes + "S"
        if tiff.is_shaped and series.kind != "shaped":
            raise InputError(f"{path}: the stack is truncated")
    unnamed = re.sub("[^QI]", "", axes)
    if len(unnamed) == 1 and "T" not in axes:
        axes = axes.replace(unnamed, "T")
    in_seconds = notes.get("tunit", "sec") in ("s", "sec")
    return array, axes, notes.get("finterval") if in_seconds else None


def _colored(page: tifffile.TiffPage) -> np.ndarray:
    return (np.transpose(page.colormap) >> 8).astype(np.uint8)[page.asarray()]


class FolderSource(Source):
    """One image file per frame."""

    def __init__(
        self,
        path: Path,
        axes: str | None = None,
        channels: Sequence[int] | None = None,
        z: int | str | None = None,
    ) -> None:
        self.path, self.name, self._layout = path, str(path), (axes, channels, z)
        self.files = list_images(path) if path.is_dir() else [path]
        self.length_hint = len(self.files)
        shapes = [self._shape_of(file) for file in self.files]
        for file, shape in zip(self.files, shapes, strict=True):
            if shape[:2] != shapes[0][:2]:
                raise InputError(
                    f"{file}: this frame is {shape[1]}x{shape[0]}, but {self.files[0].name} "
                    f"is {shapes[0][1]}x{shapes[0][0]}"
                )
        self.frame_shape = max(shapes)
        self.dtype = self._decode(self.files[0]).dtype

    def frame_name(self, number: int) -> str:
        return self.files[number].stem

    def read(self, numbers: range) -> Iterator[np.ndarray]:
        return stream(self._frame, (self.files[number] for number in numbers))

    def _frame(self, file: Path) -> np.ndarray:
        frame = self._decode(file)
        if frame.dtype != self.dtype:
            raise InputError(f"{file}: this frame is {frame.dtype}, but the first is {self.dtype}")
        # Encoders may save a colourless frame of a colour clip as grey.
        return np.ascontiguousarray(np.broadcast_to(frame, self.frame_shape))

    def _tiff(self, file: Path) -> ArraySource:
        source = open_tiff(file, *self._layout)
        if source.length_hint > 1:
            raise InputError(f"{file}: a stack of {source.length_hint} frames; pass it by itself")
        self.photographic, self.layout = source.photographic, source.layout
        return source

    def _shape_of(self, file: Path) -> tuple[int, ...]:
        if file.suffix.lower() in TIFF_SUFFIXES:
            return self._tiff(file).frame_shape
        with reading(file, "an image"), Image.open(file) as image:
            # The base class reads the header alone; PNG's own method would decode the image.
            turned = Image.Image.getexif(image).get(ExifTags.Base.Orientation, 1) > 4
            return (*image.size[:: 1 if turned else -1], 1 if _is_grey(image) else 3)

    def _decode(self, file: Path) -> np.ndarray:
        if file.suffix.lower() in TIFF_SUFFIXES:
            return next(self._tiff(file).read(range(1)))
        with reading(file, "an image"), Image.open(file) as image:
            if getattr(image, "n_frames", 1) > 1 and image.format != "MPO":
                raise InputError(f"{file}: an animation, not one frame; save it as a video or GIF")
            if image.format == "PNG" and image.tile[0][3] in ("RGB;16B", "RGBA;16B"):
                return imagecodecs.png_decode(file.read_bytes())[..., :3]  # Pillow keeps 8 bits.
            upright = ImageOps.exif_transpose(image)
            if upright.mode.startswith("I"):
                return np.asarray(upright).astype(np.uint16)[..., None]
            return np.atleast_3d(np.asarray(upright.convert("L" if _is_grey(upright) else "RGB")))


def _is_grey(image: Image.Image) -> bool:
    return image.mode in ("1", "L", "LA") or image.mode.startswith("I")
