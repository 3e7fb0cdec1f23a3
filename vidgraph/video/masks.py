"""Label volumes in: masks, ground truth and earlier results."""

import json
from collections.abc import Sequence
from pathlib import Path

import cv2
import h5py
import numpy as np
from numpy.typing import ArrayLike
from PIL import Image, ImageOps

from vidgraph.support import limits
from vidgraph.support.errors import InputError
from vidgraph.support.files import PathLike, reading
from vidgraph.video import images

LABELS_FORMAT_VERSION = 1
VOID = 255
_FEW_OBJECTS = 32
_FEWEST_SHADES = 6
_REMEDY = "read it a frame at a time"


def as_labels(values: ArrayLike, name: str) -> np.ndarray:
    """Return `values` as an integer array, or refuse values that are not whole numbers."""
    labels = np.asarray(values)
    if labels.dtype.kind in "iu":
        return labels
    if labels.dtype.kind == "b":
        return labels.astype(np.uint8)
    if labels.dtype.kind == "f" and np.isfinite(labels).all() and (labels == labels.round()).all():
        return labels.astype(np.int64)
    raise InputError(f"{name} must hold whole-number ids, got other {labels.dtype} values")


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


def mask_names(path: PathLike) -> list[str] | None:
    """Return the name of each frame that `read_labels` gives for a folder, or None for a file.

    They are file names without extensions, like `Video.frame_names`.
    """
    return [file.stem for file in images.list_images(Path(path))] if Path(path).is_dir() else None


def read_mask(path: PathLike) -> np.ndarray:
    """Read one image as (H, W) ids.

    A palette image gives its indices and a grey one its values. In a colour image each colour
    has an id of its own, the same in every file, and transparent pixels are 0.
    """
    if Path(path).suffix.lower() in images.TIFF_SUFFIXES:
        mask, painted = images.read_tiff(Path(path))[0], False
    else:
        with reading(path, "a mask"), Image.open(path) as image:
            if image.format == "JPEG":
                raise InputError(f"{path}: JPEG compression changes ids; save masks as PNG")
            upright = ImageOps.exif_transpose(image)
            mask = np.asarray(upright.convert("RGBA") if image.mode == "LA" else upright)
            painted = upright.mode in ("L", "LA", "RGB", "RGBA")
    ids = _ids(path, as_labels(mask, str(path)))
    if painted and _has_soft_edges(ids):
        raise InputError(
            f"{path}: its edges are anti-aliased, so every shade would be an id; "
            "threshold it, or save it as an indexed PNG"
        )
    return ids


def _has_soft_edges(ids: np.ndarray) -> bool:
    """Say whether most ids only ever lie between a lower and a higher one."""
    values, near = ids.astype(np.float32), np.ones((3, 3), np.uint8)
    between = (cv2.erode(values, near) < values) & (values < cv2.dilate(values, near))
    shades = np.unique(ids[between])
    if len(shades) < _FEWEST_SHADES or between.mean() > 0.25:
        return False
    firm = np.unique(ids[~between])
    return len(np.setdiff1d(shades, firm)) >= max(_FEWEST_SHADES, len(firm))


def _ids(path: PathLike, mask: np.ndarray) -> np.ndarray:
    if mask.ndim == 2:
        return np.array(mask)
    if mask.ndim != 3 or mask.shape[2] not in (3, 4):
        raise InputError(f"{path}: expected one mask, got shape {mask.shape}")
    ids = _swap_greys_and_blues(mask[..., :3] @ np.array([65536, 256, 1], np.int32))
    if mask.shape[2] == 4 and not mask[..., 3].all():
        # Black strokes on a transparent layer are strokes too.
        return np.where(mask[..., 3] > 0, np.maximum(ids, 1), 0)
    return ids


def colors_of_ids(ids: np.ndarray) -> np.ndarray:
    """Return the (H, W, 3) uint8 image that `read_mask` reads as `ids`, all below 2**24."""
    return (_swap_greys_and_blues(ids)[..., None] >> np.array([16, 8, 0])).astype(np.uint8)


def _swap_greys_and_blues(packed: np.ndarray) -> np.ndarray:
    """Give a grey its own level, so that it has one id in colour and in grey files."""
    grey = 0x010101
    return np.select([packed % grey == 0, packed < 256], [packed // grey, packed * grey], packed)


def read_masks(paths: Sequence[Path]) -> np.ndarray:
    """Read mask images of one size as a (T, H, W) volume."""
    masks = [read_mask(paths[0])]
    limits.check_dense(masks[0].nbytes * len(paths), _REMEDY)
    for path in paths[1:]:
        masks.append(read_mask(path))
        if masks[-1].shape != masks[0].shape:
            raise InputError(f"{path}: its size differs from that of {paths[0].name}")
    return np.stack(masks)


def _check_version(path: Path, record: str) -> None:
    if "vidgraph-labels" in record and json.loads(record)["format_version"] > LABELS_FORMAT_VERSION:
        raise InputError(f"{path}: a newer vidgraph wrote this file; upgrade vidgraph")


def read_labels(path: PathLike) -> np.ndarray:
    """Read a label volume.

    Parameters
    ----------
    path : path
        A ``.npz`` or ``.h5`` file with ``labels`` (or a ``.npz`` with one array), a ``.npy``
        file, a TIFF stack, a folder of mask images, or one such image.

    Returns
    -------
    labels : (T, H, W) ndarray of int
    """
    path = Path(path)
    suffix = path.suffix.lower()
    with reading(path, "labels"):
        if path.is_dir():
            return read_masks(images.list_images(path))
        if suffix == ".npy":
            labels = np.load(path)
        elif suffix == ".npz":
            with np.load(path) as archive:
                _check_version(path, str(archive.get("record", "")))
                labels = archive[archive.files[0] if len(archive.files) == 1 else "labels"]
        elif suffix in (".h5", ".hdf5"):
            with h5py.File(path) as file:
                _check_version(path, file.attrs.get("record", ""))
                limits.check_dense(file["labels"].nbytes, _REMEDY)
                labels = file["labels"][()]
        elif suffix in images.TIFF_SUFFIXES:
            labels = images.read_tiff(path)[0]
        else:
            labels = read_mask(path)
    if labels.ndim not in (2, 3):
        raise InputError(f"{path}: labels must be (T, H, W), got shape {labels.shape}")
    return np.array(as_labels(labels, str(path)), ndmin=3)
