"""Masks whose edges were blurred, resized smoothly or compressed with loss."""

import cv2
import numpy as np

from vidgraph.support.errors import InputError

_FEWEST_SHADES = 2  # One thin id may be an outline.
_FEWEST_SPECKS = 8
_NEIGHBOURS = np.ones((3, 3), np.uint8)


def has_background(counts: np.ndarray) -> bool:
    """Say whether one value covers a quarter of an image, unlike in noise or fine superpixels."""
    return bool(4 * counts.max() >= counts.sum())


def check_hard_edges(ids: np.ndarray, name: object) -> None:
    """Refuse (H, W) ids of which most are only shades along the edges of the others."""
    if _could_be_soft(ids) and _is_soft(ids):
        raise InputError(
            f"{name}: its edges are anti-aliased or were compressed with loss, so every shade "
            "would be an id; threshold it, or save the original ids as a PNG"
        )


def _could_be_soft(ids: np.ndarray) -> bool:
    """Rule out, quickly, a mask in which nearly every id fills some 3x3 block."""
    everywhere = np.union1d(ids[:, 0], ids[:, 1:][ids[:, 1:] != ids[:, :-1]])
    if len(everywhere) <= _FEWEST_SHADES:
        return False
    height, width = (side // 3 * 3 for side in ids.shape)
    centres, *others = (ids[y:height:3, x:width:3] for y, x in ((1, 1), (0, 0), (2, 2), (0, 2)))
    solid = np.logical_and.reduce([centres == other for other in others])
    n_solid = int(np.isin(everywhere, centres[solid]).sum())
    return len(everywhere) - n_solid >= max(_FEWEST_SHADES, n_solid // 4)


def _is_soft(ids: np.ndarray) -> bool:
    _, ranks, areas = np.unique(ids, return_inverse=True, return_counts=True)
    if not has_background(areas):
        return False
    ranks, background = ranks.reshape(ids.shape), areas.argmax()

    def share(pixels: np.ndarray) -> np.ndarray:
        return np.bincount(ranks[pixels], minlength=len(areas)) / areas

    # Blur makes shades that lie only between a darker and a lighter neighbour.
    levels = ranks.astype(np.float32)
    darkest, lightest = cv2.erode(levels, _NEIGHBOURS), cv2.dilate(levels, _NEIGHBOURS)
    blends = share((darkest < levels) & (levels < lightest)) > 0.9

    # Compression scatters specks, whose pixels have hardly a neighbour like themselves.
    padded, (height, width) = np.pad(ranks, 1, constant_values=-1), ids.shape
    around = [padded[y : y + height, x : x + width] for y in range(3) for x in range(3)]
    n_alike = np.add.reduce([other == ranks for other in around], axis=0, dtype=np.uint8) - 1
    n_background = np.add.reduce([other == background for other in around], axis=0, dtype=np.uint8)
    specks = share(n_alike <= 1) > 0.5
    # Single pixels alone on the background are marks, unless they swarm round a solid object.
    solid = share(n_alike == 8) > 0.1
    solid[background] = False
    touching = share(n_alike + n_background < 8) > 0.5
    shades = blends | (specks & (touching | (solid.any() & (areas >= _FEWEST_SPECKS))))

    n_shades, n_objects = shades.sum(), len(areas) - shades.sum() - 1
    n_pixels = areas[shades].sum()
    return bool(n_shades >= max(_FEWEST_SHADES, n_objects) and n_pixels >= _FEWEST_SPECKS)
