"""Readers for public data sets in their published layouts."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from PIL import Image
from scipy.io import loadmat

from vidgraph.support.checks import check_choice
from vidgraph.support.errors import InputError
from vidgraph.support.files import PathLike, reading
from vidgraph.video.clip import Video, read_video
from vidgraph.video.images import list_images, natural_key
from vidgraph.video.masks import read_masks
from vidgraph.video.pixels import resize_labels


@dataclass(frozen=True, eq=False)
class Clip:
    """A video with its ground truth, at one size.

    Attributes
    ----------
    name : str
    video : Video
    truths : list of (n_annotated, H, W) ndarray of int
        One per annotator; -1 marks a frame that an annotator skipped.
    annotated : (n_annotated,) ndarray of int
        The frames that have truth.
    void : int or None
        The id that the 3D metrics do not score.
    objects : list of (T, H, W) ndarray of bool
        Where given, the 3D metrics score each of these alone.
    boundaries : list of (n_annotated, H, W) ndarray of bool
        Each annotator's boundary maps, where the set stores them.
    """

    name: str
    video: Video
    truths: list[np.ndarray]
    annotated: np.ndarray
    void: int | None = 0
    objects: list[np.ndarray] = field(default_factory=list)
    boundaries: list[np.ndarray] = field(default_factory=list)

    @property
    def truth(self) -> np.ndarray:
        """The first annotator's volume."""
        return self.truths[0]


def _folders(parent: Path) -> list[Path]:
    return sorted((p for p in parent.iterdir() if p.is_dir() and p.name[0] != "."), key=natural_key)


def _masks_for(video: Video, folder: Path) -> list[Path]:
    paths, n_frames = list_images(folder), video.source.length_hint
    if len(paths) != n_frames:
        raise InputError(f"{folder}: {len(paths)} masks for {n_frames} frames")
    return paths[: len(video)]


def _indexed(frames: Path, masks: Path, stop: int | None, scale: float) -> Clip:
    video = read_video(frames, stop=stop, scale=scale)
    truth = resize_labels(read_masks(_masks_for(video, masks)), video.size)
    return Clip(frames.name, video, [truth], np.arange(len(video)))


def _segtrack(frames: Path, masks: Path, stop: int | None, scale: float) -> Clip:
    video = read_video(frames, stop=stop, scale=scale)

    def inside(path: Path) -> np.ndarray:
        with reading(path, "a mask"), Image.open(path) as image:
            return resize_labels(np.asarray(image.convert("L")) > 128, video.size)

    objects = [
        np.stack([inside(path) for path in _masks_for(video, folder)])
        for folder in _folders(masks) or [masks]
    ]
    truth = np.max([mask * np.uint8(i) for i, mask in enumerate(objects, 1)], axis=0)
    return Clip(frames.name, video, [truth], np.arange(len(video)), objects=objects)


def _annotated(name: str, video: Video, files: dict[int, Path]) -> Clip:
    """Read MATLAB ``groundTruth`` cells, one file per annotated frame."""
    found = {}
    for row, path in enumerate(files.values()):
        with reading(path, "MATLAB ground truth"):
            for person, cell in enumerate(loadmat(path)["groundTruth"].ravel()):
                if cell.size and cell["Segmentation"][0, 0].size:
                    found[person, row] = cell["Segmentation"][0, 0], cell["Boundaries"][0, 0]
    if not found:
        raise InputError(f"{name}: no frame has a ground-truth .mat file of the same name")
    shape = (max(person for person, _ in found) + 1, len(files), *video.size)
    truths, boundaries = np.full(shape, -1, np.int32), np.zeros(shape, bool)
    stored = all(lines.shape == video.size for _, lines in found.values())
    for at, (regions, lines) in found.items():
        truths[at] = resize_labels(regions, video.size)
        boundaries[at] = stored and lines
    frames = np.array(list(files))
    return Clip(
        name, video, list(truths), frames, None, boundaries=list(boundaries) if stored else []
    )


def _vsb100(frames: Path, masks: Path, stop: int | None, scale: float) -> Clip:
    video = read_video(frames, stop=stop, scale=scale)
    files = {t: masks / f"{name}.mat" for t, name in enumerate(video.frame_names)}
    return _annotated(frames.name, video, {t: path for t, path in files.items() if path.exists()})


def _bsds500(image: Path, masks: Path, stop: int | None, scale: float) -> Clip:
    return _annotated(image.stem, read_video(image, scale=scale), {0: masks.with_suffix(".mat")})


# name: where the frames are, where the truth is, and the reader of one clip
_LAYOUTS: dict[str, tuple[str, str, Callable[[Path, Path, int | None, float], Clip]]] = {
    "chen": ("frames", "truth", _indexed),
    "davis": ("JPEGImages/480p", "Annotations/480p", _indexed),
    "segtrack": ("JPEGImages", "GroundTruth", _segtrack),
    "vsb100": ("Images", "Groundtruth", _vsb100),
    "bsds500": ("images/{split}", "groundTruth/{split}", _bsds500),
}
DATASETS = tuple(_LAYOUTS)


def read_dataset(
    name: str,
    root: PathLike,
    *,
    clips: Sequence[str] | None = None,
    stop: int | None = None,
    scale: float = 1.0,
    split: str = "val",
) -> Iterator[Clip]:
    """Read a data set, a clip at a time. docs/evaluation.md shows the layouts.

    Parameters
    ----------
    name : {"chen", "davis", "segtrack", "vsb100", "bsds500"}
    root : path
    clips : sequence of str, optional
        Read only these.
    stop : int, optional
        Keep this many frames of each clip.
    scale : float
        Factor on height and width; the truth follows by the nearest pixel centre.
    split : str
        For BSDS500, whose images come as clips of one frame.
    """
    check_choice("data set", name, DATASETS)
    *parts, read = _LAYOUTS[name]
    frames, truth = (Path(root) / str(part).format(split=split) for part in parts)
    expected = (
        f"{root}: a {name} folder holds {frames.relative_to(root)}/ and {truth.relative_to(root)}/"
    )
    if not (frames.is_dir() and truth.is_dir()):
        raise InputError(f"{expected}, but one is missing")
    if name == "bsds500":
        entries = {path.stem: path for path in list_images(frames)}
    else:
        entries = {path.name: path for path in _folders(frames)}
        if not entries or not all((truth / clip).is_dir() for clip in entries):
            raise InputError(f"{expected}, each with one folder per clip")
    for clip in clips or ():
        check_choice("clip", clip, entries)
    return (read(entries[c], truth / entries[c].name, stop, scale) for c in clips or entries)
