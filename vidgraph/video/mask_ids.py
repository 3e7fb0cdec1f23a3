"""The ids that a picture of a mask stands for."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from vidgraph.support.errors import InputError
from vidgraph.video.soft_edges import check_hard_edges, has_background

_GREY = 0x010101


@dataclass(frozen=True, eq=False)
class Picture:
    """One frame of a mask, as any format stores it.

    Attributes
    ----------
    name : str
        What messages call it.
    values : (H, W) or (H, W, C) ndarray
        Ids or palette indices; or grey and alpha, RGB or RGBA.
    palette : (n, 3) or (n, 4) ndarray of uint8, optional
    """

    name: str
    values: np.ndarray
    palette: np.ndarray | None = None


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


def ids_of(pictures: Iterable[Picture], checked: bool = True) -> Iterator[np.ndarray]:
    """Yield the (H, W) ids of each picture; `checked` refuses soft edges and shifting palettes."""
    id_of_color: dict[int, int] = {}
    for picture in pictures:
        values = as_labels(picture.values, picture.name)
        if picture.palette is None:
            ids = shown = _painted_ids(values, picture.name) if values.ndim == 3 else values
        elif checked:
            ids, shown = _indexed_ids(values, picture.palette, picture.name, id_of_color)
        else:
            ids = values
        if checked:
            check_hard_edges(shown, picture.name)
        yield np.array(ids, ids.dtype.type)


def colors_of_ids(ids: np.ndarray) -> np.ndarray:
    """Return the (H, W, 3) uint8 image that is read as `ids`, all below 2**24."""
    return (_swap_greys_and_blues(ids)[..., None] >> np.array([16, 8, 0])).astype(np.uint8)


def ids_of_colors(rgb: np.ndarray) -> np.ndarray:
    """Return the id of each (..., 3) uint8 colour."""
    red, green, blue = (rgb[..., channel].astype(np.int32) for channel in range(3))
    return _swap_greys_and_blues(red << 16 | green << 8 | blue)


def _swap_greys_and_blues(packed: np.ndarray) -> np.ndarray:
    """Give a grey its own level, so that it has one id in colour and in grey files."""
    return np.select([packed % _GREY == 0, packed < 256], [packed // _GREY, packed * _GREY], packed)


def _painted_ids(samples: np.ndarray, name: str) -> np.ndarray:
    has_alpha = samples.shape[2] in (2, 4)
    colors = samples[..., :-1] if has_alpha else samples
    if (colors == colors[..., :1]).all():
        ids = colors[..., 0]
    else:
        ids = ids_of_colors(colors >> 8 if colors.max() > 255 else colors)
    if not has_alpha or (alpha := samples[..., -1]).all():
        return ids
    check_hard_edges(alpha, name)
    # Black strokes on a transparent layer are strokes too.
    return np.where(alpha > 0, np.maximum(ids, 1), 0)


def fills_the_border(pixels: np.ndarray) -> bool:
    """Say whether (H, W) `pixels` are true along most of the image's border, like a background."""
    return bool(np.concatenate([pixels[0], pixels[-1], pixels[:, 0], pixels[:, -1]]).mean() > 0.5)


def _indexed_ids(
    indices: np.ndarray, palette: np.ndarray, name: str, id_of_color: dict[int, int]
) -> tuple[np.ndarray, np.ndarray]:
    """Return a palette image's ids, and the ids of the colours that it shows.

    A labelling tool's indices are the ids. A quantiser's are in any order, which shows when the
    black or transparent background is not index 0; there the colours count. `id_of_color` holds
    what the earlier frames gave, and gains this frame's.
    """
    counts = np.bincount(indices.ravel(), minlength=len(palette))
    palette = np.pad(palette, [(0, len(counts) - len(palette)), (0, 0)], "edge")
    used, colors = counts > 0, ids_of_colors(palette)
    clear = used & (palette[:, 3] == 0 if palette.shape[1] == 4 else False)
    if clear.any():
        check_hard_edges(palette[:, 3].take(indices), name)
    shown = np.where(clear, 0, np.maximum(colors, 1)) if clear.any() else colors
    table = np.where(clear, 0, np.arange(len(palette))).astype(indices.dtype)
    if not has_background(counts):
        return table.take(indices), shown.take(indices)

    blank = used & (shown == 0)
    if used[0] and blank.any() and not blank[0]:
        # A quantiser leaves no index unused, whereas a class map's black void has a high one.
        by_color = clear.any() or used[: used.sum()].all()
        surrounds = fills_the_border(blank[indices])
        if by_color and surrounds:
            table = shown
        elif (by_color and colors[0] != 0) or (surrounds and used.sum() == 2):
            raise InputError(
                f"{name}: index 0 is not the black or transparent one, so either may be the "
                "background; save it as a grey image in which the background is 0"
            )
    for index in np.flatnonzero(used):
        alone = np.count_nonzero(shown == shown[index]) == 1 or table is shown
        if alone and id_of_color.setdefault(shown[index], table[index]) != table[index]:
            raise InputError(
                f"{name}: a colour has another palette index than in an earlier frame; "
                "save the masks in RGB, or with one palette"
            )
    return table.take(indices), shown.take(indices)
