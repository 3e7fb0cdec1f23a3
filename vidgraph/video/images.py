"""Image files: folders of frames, and animations."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import imagecodecs
import numpy as np
from PIL import ExifTags, Image, ImageSequence

from vidgraph.support.errors import InputError
from vidgraph.support.files import files_of, is_pattern, reading
from vidgraph.support.parallel import stream
from vidgraph.video.calibration import Calibration
from vidgraph.video.names import check_one_sequence, in_frame_order
from vidgraph.video.pixels import orient
from vidgraph.video.sources import Source, read_ahead
from vidgraph.video.tiffs import TIFF_SUFFIXES, TiffSource

STILL_SUFFIXES = (".png", ".jpg", ".jpeg", ".bmp", ".ppm", ".pgm", ".webp")


def list_files(folder: Path, otherwise: tuple[str, ...] = ()) -> list[Path]:
    """Return the images of a folder or a pattern in the order of their names, less hidden files.

    Where there is no image, the files that end in one of `otherwise` are taken.
    """
    files = files_of(folder)
    paths = [path for path in files if path.suffix.lower() in STILL_SUFFIXES + TIFF_SUFFIXES]
    paths = paths or [path for path in files if path.suffix.lower() in otherwise]
    if not paths and is_pattern(folder):
        raise InputError(f"{folder}: no such file or folder, and no image matches it as a pattern")
    if not paths:
        raise InputError(f"{folder}: the folder holds no images")
    if len(folders := sorted({path.parent for path in paths})) > 1:
        raise InputError(f"{folder}: it matches files in {folders[0]} and {folders[1]}; name one")
    return in_frame_order(paths)


def list_images(folder: Path, otherwise: tuple[str, ...] = ()) -> list[Path]:
    """Return `list_files` of a folder that holds one sequence."""
    paths = list_files(folder, otherwise)
    check_one_sequence(paths)
    return paths


def n_frames(image: Any) -> int:
    """Return how many frames a Pillow image has; a photograph's extra views are none."""
    return 1 if image.format == "MPO" else getattr(image, "n_frames", 1)


def is_animation(path: Path) -> bool:
    """Say whether an image file holds several frames."""
    with reading(path, "an image"), Image.open(path) as image:
        return n_frames(image) > 1


def orientation(image: Any) -> int:
    """Return a Pillow image's EXIF orientation."""
    # The base class reads the header alone; PNG's own method would decode the image.
    return Image.Image.getexif(image).get(ExifTags.Base.Orientation, 1)


def deep_samples(image: Any, path: Path) -> np.ndarray | None:
    """Return the (H, W, C) values of a deep still, which Pillow would cut to 8 bits or stretch."""
    if (
        image.format == "PNG"
        and image.tile
        and image.tile[0][3] in ("RGB;16B", "RGBA;16B", "LA;16B")
    ):
        return imagecodecs.png_decode(path.read_bytes())
    if image.format == "PPM" and image.mode == "RGB" and image.tile[0][0] == "ppm":
        _, _, offset, (_, white) = image.tile[0]
        if white > 255:
            shape = (image.height, image.width, 3)
            return (
                np.fromfile(path, ">u2", np.prod(shape), offset=offset).astype("u2").reshape(shape)
            )
    if image.format == "PPM" and image.mode == "I" and image.tile and image.tile[0][0] != "raw":
        white = image.tile[0][3][-1]  # Pillow stretches this to 65535, which can be undone exactly.
        return (np.asarray(image) * (white / 65535)).round().astype(np.uint16)[..., None]
    return None


def _samples(image: Any, path: Path) -> np.ndarray:
    """Return a Pillow image upright, as (H, W, 1) grey or (H, W, 3) RGB, at its own depth."""
    turn, values = orientation(image), deep_samples(image, path)
    if values is not None:
        values = values[..., : 1 if values.shape[2] < 3 else 3]
    elif image.mode.startswith("I"):
        values = np.asarray(image).astype(np.uint16)
    else:
        mode = "L" if _is_grey(image) else "RGB"
        # By way of RGBA, Pillow does not warn of a palette's lost transparency.
        values = np.asarray((image.convert("RGBA") if image.mode == "P" else image).convert(mode))
    return orient(np.atleast_3d(values), turn)


def _is_grey(image: Any) -> bool:
    deep_with_alpha = image.format == "PNG" and image.tile and image.tile[0][3] == "LA;16B"
    return image.mode in ("1", "L", "LA") or image.mode.startswith("I") or bool(deep_with_alpha)


def open_tiff_folder(folder: Path, files: list[Path], *layout: Any) -> Source:
    """Open a folder of TIFFs, as one stack if they are the linked files of an OME-TIFF."""
    stack = TiffSource(files[0], *layout)
    if len(stack.files) == 1 and (len(files) > 1 or stack.length_hint == 1):
        stack.times(None)  # A lone survivor of linked files is refused here.
        return FolderSource(folder, files, *layout)
    if others := {file.name for file in files}.difference(stack.files):
        raise InputError(
            f"{folder}: {min(others)} is no part of the stack that {files[0].name} begins; "
            "pass that file by itself"
        )
    stack.path, stack.name = folder, str(folder)
    return stack


class FolderSource(Source):
    """One image file per frame."""

    def __init__(
        self,
        path: Path,
        files: list[Path],
        axes: str | None = None,
        channels: Sequence[int] | None = None,
        z: int | str | None = None,
    ) -> None:
        check_one_sequence(files)
        self.path, self.name, self._layout = path, str(path), (axes, channels, z)
        self.frame_files, self.length_hint = files, len(files)
        shapes = [self._shape_of(file) for file in self.frame_files]
        for file, shape in zip(self.frame_files, shapes, strict=True):
            if shape[:2] != shapes[0][:2]:
                raise InputError(
                    f"{file}: this frame is {shape[1]}x{shape[0]}, but {self.frame_files[0].name} "
                    f"is {shapes[0][1]}x{shapes[0][0]}"
                )
        self.frame_shape = max(shapes)
        self.dtype = self._decode(self.frame_files[0]).dtype
        if files[0].suffix.lower() in TIFF_SUFFIXES:
            first = self._tiff(files[0])
            self.photographic, self.layout = first.photographic, first.layout
            self.calibration, self.fps = first.calibration, first.fps

    def frame_name(self, number: int) -> str:
        return self.frame_files[number].stem

    def read(self, numbers: range) -> Iterator[np.ndarray]:
        return stream(self.frame, numbers)

    def frame(self, number: int) -> np.ndarray:
        file = self.frame_files[number]
        frame = self._decode(file)
        if frame.dtype != self.dtype:
            raise InputError(f"{file}: this frame is {frame.dtype}, but the first is {self.dtype}")
        # Encoders may save a colourless frame of a colour clip as grey.
        return np.ascontiguousarray(np.broadcast_to(frame, self.frame_shape))

    def _tiff(self, file: Path) -> TiffSource:
        source = TiffSource(file, *self._layout)
        if source.length_hint > 1:
            raise InputError(f"{file}: a stack of {source.length_hint} frames; pass it by itself")
        return source

    def _shape_of(self, file: Path) -> tuple[int, ...]:
        if file.suffix.lower() in TIFF_SUFFIXES:
            return self._tiff(file).frame_shape
        with reading(file, "an image"), Image.open(file) as image:
            if n_frames(image) > 1:
                raise InputError(f"{file}: an animation, not one frame; pass it by itself")
            return (
                *image.size[:: 1 if orientation(image) > 4 else -1],
                1 if _is_grey(image) else 3,
            )

    def _decode(self, file: Path) -> np.ndarray:
        if file.suffix.lower() in TIFF_SUFFIXES:
            return self._tiff(file).frame(0)
        with reading(file, "an image"), Image.open(file) as image:
            return _samples(image, file)


class AnimationSource(Source):
    """An animation that Pillow decodes."""

    def __init__(self, path: Path) -> None:
        self.path, self.name = path, str(path)
        with reading(path, "an animation"), Image.open(path) as image:
            first = _samples(image, path)
            self.frame_shape, self.dtype = first.shape, first.dtype
            self.length_hint = n_frames(image)
            durations = []
            for frame in ImageSequence.Iterator(image):
                frame.load()  # Pillow learns a frame's duration only by decoding it.
                durations.append(frame.info.get("duration", 0) / 1000)
        self._times = None
        if min(durations[:-1]) > 0:
            self._times = np.cumsum([0, *durations[:-1]])
            self.calibration = Calibration(float(np.mean(durations[:-1])))
            self.fps = 1 / float(np.mean(durations[:-1]))

    def times(self, stop: int | None) -> np.ndarray:
        return super().times(stop) if self._times is None else self._times[:stop]

    def read(self, numbers: range) -> Iterator[np.ndarray]:
        return read_ahead(self._decoded(numbers))

    def _decoded(self, numbers: range) -> Iterator[np.ndarray]:
        with reading(self.name, "an animation"), Image.open(self.name) as image:
            for number in numbers:
                image.seek(number)
                yield np.ascontiguousarray(_samples(image, Path(self.name)))
