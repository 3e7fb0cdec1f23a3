"""The prepared photographs, with their objects' masks and their model-labelled regions."""

import cv2
import numpy as np

PIXELS = 288 * 384  # All photographs are brought to about this size.
HELD_OUT = 4  # One object mask in so many is kept from the network.


def photograph_names(photos, share=1.0):
    """Return the names in `photos`, or an even `share` of them."""
    names = sorted(path.stem for path in (photos / "images").iterdir())
    return names[:: round(1 / share)] if share < 1 else names


def read_photograph(photos, name):
    """Return an RGB photograph of about `PIXELS` pixels."""
    image = cv2.cvtColor(cv2.imread(str(photos / "images" / f"{name}.webp")), cv2.COLOR_BGR2RGB)
    scale = np.sqrt(PIXELS / image[..., 0].size)
    return cv2.resize(image, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)


def read_object(photos, name, size):
    """Return the source's own mask of the salient object, at a (height, width)."""
    mask = _resized(cv2.imread(str(photos / "objects" / f"{name}.png"), 0), size)
    return mask > mask.max() / 2


def read_regions(photos, name, size):
    """Return the model-labelled partitions into parts and into whole things; 0 is unknown."""
    both = cv2.imread(str(photos / "regions" / f"{name}.png"), 0)
    return [_resized(half, size) for half in np.hsplit(both, 2)]


def teaches_objects(name):
    """Say whether the semantic network is shown this photograph's object mask.

    It sees no mask of DAVIS, and not all of DUTS's, so that the scores which are fitted later
    learn how far to trust it on new footage.
    """
    return name.startswith("duts-") and sum(name.encode()) % HELD_OUT > 0


def _resized(labels, size):
    return cv2.resize(labels, size[::-1], interpolation=cv2.INTER_NEAREST_EXACT)
