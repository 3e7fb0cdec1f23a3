"""Label volumes in: masks, ground truth and earlier results, with one reader for every format."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from vidgraph.support import limits
from vidgraph.support.errors import InputError
from vidgraph.support.files import MANIFEST, PathLike, is_collection, reading
from vidgraph.video.images import list_images
from vidgraph.video.label_files import LABELS_FORMAT_VERSION, open_label_file, parse_record
from vidgraph.video.mask_ids import Picture, as_labels, colors_of_ids, ids_of

__all__ = [
    "LABELS_FORMAT_VERSION",
    "VOID",
    "LabelFrames",
    "as_labels",
    "colors_of_ids",
    "has_void",
    "open_labels",
    "read_labels",
    "read_mask",
    "read_masks",
]

VOID = 255
_FEW_OBJECTS = 32


def has_void(ids: ArrayLike) -> bool:
    """Say whether `VOID` (255) marks unlabelled pixels among object ids, as in DAVIS 2017.

    It does where there are other objects and all their ids are under 32. Pass every id of the
    prompts or of the truth at once, as whole masks or as their unique values.

    Examples
    --------
    >>> has_void([0, 1, 2, 255]), has_void([0, 255]), has_void([0, 128, 255])
    (True, False, False)
    """
    ids = np.asarray(ids)
    void = ids == VOID
    return bool(void.any() and 0 < ids.max(where=~void, initial=0) < _FEW_OBJECTS)


class LabelFrames:
    """Labels that are read a frame at a time: iterate for (H, W) ids. Make one with `open_labels`.

    Attributes
    ----------
    shape : (int, int, int)
        (T, H, W).
    names : list of str or None
        For a file per frame, their names without extensions, like `Video.frame_names`.
    record : dict
        How vidgraph made the labels; empty if it did not.
    """

    def __init__(self, paths: Sequence[Path], one_each: bool) -> None:
        self._paths, self._one_each = paths, one_each
        self.names = [path.stem for path in paths] if one_each else None
        with reading(paths[0], "labels"):
            self._first = open_label_file(paths[0])
        self.record = self._first.record
        if one_each and (manifest := paths[0].with_name(MANIFEST)).exists():
            with reading(manifest, "a record"):
                self.record = parse_record(manifest, manifest.read_bytes())
        self.shape = (len(paths), *self._first.shape[1:]) if one_each else self._first.shape

    def _pictures(self) -> Iterator[Picture]:
        for path in self._paths:
            with reading(path, "labels"):
                file = self._first if path is self._paths[0] else open_label_file(path)
                if self._one_each and file.shape[0] > 1:
                    raise InputError(f"{path}: expected one mask, but it holds {file.shape[0]}")
                if file.shape[1:] != self.shape[1:]:
                    raise InputError(f"{path}: its size differs from that of {self._paths[0].name}")
                yield from file.pictures()

    @property
    def is_boolean(self) -> bool:
        """Whether the masks are stored as truth values, or with one bit a pixel."""
        return next(self._pictures()).values.dtype == bool

    def __len__(self) -> int:
        return self.shape[0]

    def __iter__(self) -> Iterator[np.ndarray]:
        # Our own ids are exact, however thin their segments; but PNGs may have been retouched.
        return ids_of(self._pictures(), checked=not self._first.record)

    def volume(self) -> np.ndarray:
        """Return all frames as one (T, H, W) array."""
        labels = np.empty(0, np.uint8)
        for t, frame in enumerate(self):
            dtype = np.promote_types(labels.dtype, frame.dtype) if t else frame.dtype
            if not t or dtype != labels.dtype:
                limits.check_dense(frame.size * len(self) * dtype.itemsize, "use fewer frames")
                labels = labels.astype(dtype) if t else np.empty(self.shape, dtype)
            labels[t] = frame
        return labels


def open_labels(path: PathLike) -> LabelFrames:
    """Open whatever `read_labels` reads, without loading it."""
    if is_collection(path):
        return LabelFrames(list_images(Path(path), (".npy", ".npz")), one_each=True)
    return LabelFrames([Path(path)], one_each=False)


def read_mask(path: PathLike) -> np.ndarray:
    """Read a file that holds one mask, in any format, as (H, W) ids."""
    return read_masks([Path(path)])[0]


def read_masks(paths: Sequence[Path]) -> np.ndarray:
    """Read files that each hold one mask as a (T, H, W) volume."""
    return LabelFrames(paths, one_each=True).volume()


def read_labels(path: PathLike) -> np.ndarray:
    """Read a label volume.

    A palette image gives its indices and a grey one its values. In a colour image each colour
    has an id of its own, the same in every file, and transparent pixels are 0.

    Parameters
    ----------
    path : path
        A ``.npz`` or ``.h5`` file with ``labels`` (or a ``.npz`` with one array), a ``.npy``
        file, a TIFF stack, an animation, a folder of mask images, or one such image. A pattern
        such as ``"*_masks.tif"`` stands for a folder of the files that it matches.

    Returns
    -------
    labels : (T, H, W) ndarray of int

    Raises
    ------
    InputError
        If the file is damaged, its edges are soft, or its background is in doubt.

    Examples
    --------
    >>> from tempfile import TemporaryDirectory
    >>> with TemporaryDirectory() as folder:
    ...     np.save(f"{folder}/mask.npy", [[0, 0, 7], [0, 7, 7]])
    ...     read_labels(f"{folder}/mask.npy").tolist()
    [[[0, 0, 7], [0, 7, 7]]]
    """
    return open_labels(path).volume()
