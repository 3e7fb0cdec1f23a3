"""A small clip with exact truth, made from scikit-image's bundled photographs."""

import cv2
import numpy as np
from skimage import data

from vidgraph.support.checks import check_count
from vidgraph.video.clip import Video, read_video


def _render(n_frames: int, size: tuple[int, int]) -> tuple[np.ndarray, np.ndarray]:
    check_count("n_frames", n_frames)
    for side in size:
        check_count("each side of size", side, 8)
    height, width = size
    y, x = (np.indices(size, np.float32) + 0.5) / np.array([[[height]], [[width / 1.5]]])
    # photograph, its centre and radius in its own pixels, outline exponent, radius, path
    objects = [
        (data.coffee(), (290, 205, 190), 2, 0.21, lambda s: (0.42 + 0.2 * np.sin(s), 0.68)),
        (data.chelsea(), (240, 150, 140), 4, 0.2, lambda s: (1.0 - 0.3 * np.sin(0.8 * s), 0.36)),
        (
            data.astronaut(),
            (225, 115, 90),
            2,
            0.15,
            lambda s: (1.1 + 0.2 * np.cos(s), 0.6 + 0.2 * np.sin(s)),
        ),
    ]
    scene = data.rocket()

    def sample(photo: np.ndarray, u: np.ndarray, v: np.ndarray, step: float) -> np.ndarray:
        smooth = cv2.GaussianBlur(photo, (0, 0), max(0.4 * step, 0.1))
        return cv2.remap(
            smooth, np.float32(u), np.float32(v), cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT
        )

    frames, truth = np.empty((n_frames, *size, 3), np.uint8), np.ones((n_frames, *size), np.uint8)
    for t in range(n_frames):
        frames[t] = sample(scene, 50 + 360 * x + 40 * np.sin(t / 40), 40 + 360 * y, 360 / height)
        for label, (photo, (u, v, reach), exponent, radius, path) in enumerate(objects, 2):
            centre = path(t / 12)
            dx, dy = (x - centre[0]) / radius, (y - centre[1]) / radius
            inside = np.abs(dx) ** exponent + np.abs(dy) ** exponent < 1
            view = sample(photo, u + reach * dx, v + reach * dy, reach / (radius * height))
            frames[t][inside], truth[t][inside] = view[inside], label
    return frames, truth


def sample_clip(n_frames: int = 24, size: tuple[int, int] = (160, 240)) -> Video:
    """Return the demo's clip: three photographs moving over a fourth.

    Parameters
    ----------
    n_frames : int
    size : (int, int)
        Height and width.

    Returns
    -------
    Video
        ``np.asarray`` of it is (n_frames, H, W, 3) uint8.

    Examples
    --------
    >>> sample_clip(2, (40, 60)).shape
    (2, 40, 60, 3)
    """
    video = read_video(_render(n_frames, size)[0])
    video.name = video.source.name = "sample clip"
    return video


def sample_truth(n_frames: int = 24, size: tuple[int, int] = (160, 240)) -> np.ndarray:
    """Return the (n_frames, H, W) truth of `sample_clip`: 1 is the scene, 2 to 4 the objects.

    Parameters
    ----------
    n_frames : int
    size : (int, int)
        Height and width, in pixels.

    Examples
    --------
    >>> np.unique(sample_truth(1)).tolist()
    [1, 2, 3, 4]
    """
    return _render(n_frames, size)[1]
