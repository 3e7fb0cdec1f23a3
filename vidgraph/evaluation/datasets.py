"""Readers for public data sets in their published layouts."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
from PIL import Image
from scipy.io import loadmat

from vidgraph.evaluation.truth import frames_of
from vidgraph.support.checks import check_choice
from vidgraph.support.errors import InputError
from vidgraph.support.files import PathLike, reading
from vidgraph.video.clip import Video, read_video
from vidgraph.video.images import list_images
from vidgraph.video.masks import VOID, has_void, read_masks
from vidgraph.video.names import natural_key
from vidgraph.video.pairing import Frames, pair_frames
from vidgraph.video.pixels import resize_labels

_IGNORED = 65535  # in VSB100's files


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
    ignore : int or None
        An id in `truths` whose pixels count for nothing.
    sampled : bool
        The annotated frames are already a sample, so BPR and VPR take them all.

    Examples
    --------
    >>> import vidgraph as vg
    >>> Clip("sample", vg.sample_clip(2), [vg.sample_truth(2)], np.arange(2)).annotated.tolist()
    [0, 1]
    """

    name: str
    video: Video
    truths: list[np.ndarray]
    annotated: np.ndarray
    void: int | None = 0
    objects: list[np.ndarray] = field(default_factory=list)
    boundaries: list[np.ndarray] = field(default_factory=list)
    ignore: int | None = None
    sampled: bool = False

    @property
    def truth(self) -> np.ndarray:
        """The first annotator's volume."""
        return self.truths[0]


def _folders(parent: Path) -> list[Path]:
    return sorted((p for p in parent.iterdir() if p.is_dir() and p.name[0] != "."), key=natural_key)


def _masks_for(source: Path, video: Video, folder: Path) -> tuple[np.ndarray, list[Path]]:
    """Return the frames that have a mask in `folder`, and those masks."""
    paths = list_images(folder)
    masks = Frames(str(folder), (len(paths), *video.size), [path.stem for path in paths])
    frames = frames_of(read_video(source))
    at, rows = pair_frames(frames, masks)
    # Masks that are named unlike the frames can only be trusted if they are one for one.
    alike = frames.names and frames.names[at[0]] == paths[rows[0]].stem
    if len(paths) != len(frames) and not alike:
        raise InputError(f"{folder}: {len(paths)} masks for {len(frames)} frames")
    if at[0] >= len(video):
        raise InputError(f"{folder}: none of the first {len(video)} frames has a mask")
    return at[at < len(video)], [paths[row] for row in rows[at < len(video)]]


def _indexed(frames: Path, masks: Path, stop: int | None, scale: float) -> Clip:
    video = read_video(frames, stop=stop, scale=scale)
    annotated, paths = _masks_for(frames, video, masks)
    return Clip(frames.name, video, [resize_labels(read_masks(paths), video.size)], annotated)


def _davis(frames: Path, masks: Path, stop: int | None, scale: float) -> Clip:
    clip = _indexed(frames, masks, stop, scale)
    return replace(clip, ignore=VOID) if has_void(clip.truth) else clip


def _segtrack(frames: Path, masks: Path, stop: int | None, scale: float) -> Clip:
    video = read_video(frames, stop=stop, scale=scale)

    def inside(path: Path) -> np.ndarray:
        with reading(path, "a mask"), Image.open(path) as image:
            return resize_labels(np.asarray(image.convert("L")) > 128, video.size)

    objects = []
    for folder in _folders(masks) or [masks]:
        paths = _masks_for(frames, video, folder)[1]
        if len(paths) < len(video):
            raise InputError(f"{folder}: {len(paths)} masks for {len(video)} frames")
        objects.append(np.stack([inside(path) for path in paths]))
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
    truths[truths == _IGNORED] = -1
    frames, lines = np.array(list(files)), list(boundaries) if stored else []
    return Clip(name, video, list(truths), frames, None, boundaries=lines, ignore=-1, sampled=True)


def _vsb100(frames: Path, masks: Path, stop: int | None, scale: float) -> Clip:
    video = read_video(frames, stop=stop, scale=scale)
    files = {t: masks / f"{name}.mat" for t, name in enumerate(video.frame_names)}
    return _annotated(frames.name, video, {t: path for t, path in files.items() if path.exists()})


def _bsds500(image: Path, masks: Path, stop: int | None, scale: float) -> Clip:
    return _annotated(image.stem, read_video(image, scale=scale), {0: masks.with_suffix(".mat")})


# name: where the frames are, where the truth is, and the reader of one clip
_LAYOUTS: dict[str, tuple[str, str, Callable[[Path, Path, int | None, float], Clip]]] = {
    "chen": ("frames", "truth", _indexed),
    "davis": ("JPEGImages/480p", "Annotations/480p", _davis),
    "segtrack": ("JPEGImages", "GroundTruth", _segtrack),
    "vsb100": ("Images", "Groundtruth", _vsb100),
    "bsds500": ("images/{split}", "groundTruth/{split}", _bsds500),
}
DATASETS = tuple(_LAYOUTS)


def _davis_split(lists: Path, split: str) -> list[str]:
    """Return the clips of a split. The 2017 download also holds 2016's lists; 2017's come first."""
    paths = [lists / edition / f"{split}.txt" for edition in ("", "2017", "2016", "480p")]
    path = next(filter(Path.is_file, paths), None)
    if path is None:
        known = ", ".join(sorted({found.stem for found in lists.rglob("*.txt")}))
        raise InputError(f"{lists}: there is no split {split!r}; the choices are: {known}")
    with reading(path, "a list of clips"):
        # A line names a clip or, in the 2016 download, one frame and its mask.
        entries = [Path(entry) for entry in path.read_text("utf-8-sig").split()]
    if not entries:
        raise InputError(f"{path}: it lists no clips")
    return list(dict.fromkeys(entry.parent.name or entry.name for entry in entries))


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
        Read only these; of DAVIS, from any split.
    stop : int, optional
        Keep this many frames of each clip.
    scale : float
        Factor on height and width; the truth follows by the nearest pixel centre.
    split : str
        A folder of BSDS500, whose images come as clips of one frame. Or a list in DAVIS's
        ``ImageSets``, such as "train" or "2016/val"; a DAVIS folder with no lists is all "val".

    Examples
    --------
    >>> import tempfile
    >>> with tempfile.TemporaryDirectory() as root:
    ...     for part in ("frames", "truth"):
    ...         Path(root, part, "bus").mkdir(parents=True)
    ...         Image.new("L", (6, 4), 1).save(Path(root, part, "bus", "0.png"))
    ...     [(clip.name, clip.truth.shape) for clip in read_dataset("chen", root)]
    [('bus', (1, 4, 6))]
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
        if name == "davis" and not clips and Path(root, "ImageSets").is_dir():
            clips = _davis_split(Path(root, "ImageSets"), split)
        elif split != "val" and not (name == "davis" and clips):
            raise InputError(f"{root}: it lists no splits, so there is no {split!r}")
    for clip in clips or ():
        check_choice("clip", clip, entries)
    if name != "bsds500" and not (entries and all((truth / c).is_dir() for c in clips or entries)):
        raise InputError(f"{expected}, each with one folder per clip")
    return (read(entries[c], truth / entries[c].name, stop, scale) for c in clips or entries)
