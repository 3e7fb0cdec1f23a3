"""Contours carried along the flow, from a key frame to its neighbours.

Most of a frame repeats the one beside it, and moving that one's contours costs a fifth of running
the network. Where the moved picture does not match, as on whatever is uncovered or too fast for
the flow, colour gradients stand in.
"""

from typing import NamedTuple

import cv2
import numpy as np

from vidgraph.cues.contours import EMBEDDING_STRIDE, gradient_contours
from vidgraph.cues.flow import warp
from vidgraph.support.jit import kernel

# These were chosen on Chen and DAVIS, for superpixels that leak as little as with the network.
_DOUBT = np.interp(range(256), [6, 18], [0, 1]).astype(np.float32)  # by difference in grey levels
_GRADIENT_GAIN = 1.5
_MOST_UNEXPLAINED = 1 / 3  # of a frame
_CHANNEL_MEAN = np.full((1, 3), 1 / 3, np.float32)


class Frame(NamedTuple):
    """Frame number `t` at the working size, as (h, w, 3) uint8 in two colour spaces."""

    t: int
    rgb: np.ndarray
    lab: np.ndarray


def key_frames(n_frames: int) -> np.ndarray:
    """Return each frame's key frame: itself or a neighbour.

    Every third frame is one, counting back from the last but one, and so is the first. Windows of
    a long video share two frames, so both sides of a seam then have the same superpixels.

    Examples
    --------
    >>> key_frames(8).tolist(), key_frames(6).tolist()
    ([0, 0, 3, 3, 3, 6, 6, 6], [0, 1, 1, 4, 4, 4])
    """
    keys = n_frames - 2 - np.arange(n_frames)[::-1] // 3 * 3
    keys[0] = 0
    return keys


def carry_contours(
    key: np.ndarray, found: tuple[np.ndarray, np.ndarray], frame: Frame, flow: np.ndarray
) -> tuple[np.ndarray, np.ndarray] | None:
    """Move what the network has `found` on a key frame to another frame.

    Parameters
    ----------
    key : (H, W, 3) ndarray of uint8
        The key frame, in RGB.
    found : tuple
        Its contours and embedding, as from `learned_contours`.
    frame : Frame
    flow : (H, W, 2) ndarray of float32
        From `frame` to `key`.

    Returns
    -------
    contours, embedding : ndarray
        Or None if too much has changed, as across a cut, in a flash or in heavy noise.
    """
    doubt = _doubt(key, frame.rgb, flow)
    if cv2.mean(doubt)[0] > _MOST_UNEXPLAINED:
        return None
    contours, embedding = found
    doubt = cv2.resize(doubt, contours.shape[::-1])
    contours = _blend(warp(contours, flow), gradient_contours(frame.lab), doubt)
    return contours, warp(embedding, cv2.resize(flow, embedding.shape[1::-1]) / EMBEDDING_STRIDE)


def _doubt(key: np.ndarray, rgb: np.ndarray, flow: np.ndarray) -> np.ndarray:
    """Say, from 0 to 1, how badly the moved key frame matches, at every second row and column."""
    places, own = _every_second(flow, rgb)
    moved = cv2.remap(key, places, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
    difference = cv2.transform(cv2.absdiff(moved, own), _CHANNEL_MEAN)
    return cv2.LUT(cv2.blur(difference, (3, 3)), _DOUBT)


@kernel
def _every_second(flow: np.ndarray, rgb: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return where those pixels land, and their colours."""
    height, width = (len(rgb) + 1) // 2, (rgb.shape[1] + 1) // 2
    places, own = np.empty((height, width, 2), np.float32), np.empty((height, width, 3), np.uint8)
    for y in range(height):
        for x in range(width):
            places[y, x, 0] = np.float32(2 * x) + flow[2 * y, 2 * x, 0]
            places[y, x, 1] = np.float32(2 * y) + flow[2 * y, 2 * x, 1]
            for c in range(3):
                own[y, x, c] = rgb[2 * y, 2 * x, c]
    return places, own


@kernel
def _blend(moved: np.ndarray, gradients: np.ndarray, doubt: np.ndarray) -> np.ndarray:
    blend = np.empty(moved.shape, np.float32)
    for y in range(len(blend)):
        for x in range(moved.shape[1]):
            own = min(np.float32(_GRADIENT_GAIN) * gradients[y, x], np.float32(1))
            blend[y, x] = moved[y, x] + doubt[y, x] * (own - moved[y, x])
    return blend
