"""A generated clip with exact truth, in which every single cue fails somewhere."""

import cv2
import numpy as np
from skimage import data

from vidgraph.support.checks import check_count
from vidgraph.video.clip import Video, read_video

WALL, LAWN, POST, WALKER, TORTOISE, BALL = range(1, 7)

# The scene is laid out on a stage of this height and width, and drawn at any size.
_STAGE = (160, 240)
_HORIZON = 84
_SHADE = 0.45  # The share of the light that is left in the shadow.
_NOISE = 2.0  # The sensor's standard deviation, in grey levels.


def _there_and_back(start: float, stop: float, speed: float, t: int) -> float:
    """Return the position at frame `t` of something that shuttles at `speed` pixels a frame."""
    span = abs(stop - start)
    return start + np.sign(stop - start) * (span - abs(speed * t % (2 * span) - span))


def _texture(photo: np.ndarray, u: np.ndarray, v: np.ndarray, color: tuple) -> np.ndarray:
    """Sample a grey photograph at stage positions, and tint it so that its mean is `color`."""
    grey = cv2.remap(
        photo, np.float32(2 * u), np.float32(2 * v), cv2.INTER_LINEAR, None, cv2.BORDER_REFLECT
    )
    return grey[..., None] * np.array(color, np.float32)


def _limb(x: np.ndarray, y: np.ndarray, start: tuple, stop: tuple, radius: float) -> np.ndarray:
    """Return the pixels within `radius` of the line from `start` to `stop`, each an (x, y)."""
    x, y, (dx, dy) = x - start[0], y - start[1], np.subtract(stop, start)
    along = np.clip((x * dx + y * dy) / (dx**2 + dy**2), 0, 1)
    return np.hypot(x - along * dx, y - along * dy) < radius


def _render(n_frames: int, size: tuple[int, int]) -> tuple[np.ndarray, np.ndarray]:
    check_count("n_frames", n_frames)
    for side in size:
        check_count("each side of size", side, 8)
    y, x = (np.indices(size) + 0.5) * np.divide(_STAGE, size)[:, None, None]
    blur = max(_STAGE[0] / size[0], 0.5)
    brick, grass, gravel = (
        cv2.GaussianBlur(np.float32(photo / photo.mean()), (0, 0), blur)
        for photo in (data.brick(), data.grass(), data.gravel())
    )
    cloth, green = 0.7 + 0.3 * gravel, (88, 124, 62)
    # Dark mortar cannot be mistaken for the white outlines of segments.
    wall, lawn = _texture(1.4 - 0.4 * brick, y, x, (172, 140, 116)), _texture(grass, x, y, green)
    post = _texture(cloth, x, y / 6, (196, 200, 206))

    frames, truth = np.empty((n_frames, *size, 3), np.uint8), np.empty((n_frames, *size), np.uint8)
    noise = np.random.default_rng(0)
    for t in range(n_frames):
        walker, stride = _there_and_back(72, 204, 4, t), 11 * np.cos(0.5 * t)
        tortoise, ball = _there_and_back(196, 36, 3, t), _there_and_back(166, 16, 6, t)
        legs = _limb(x, y, (walker - 4, 88), (walker - 4 - stride, 112), 6)
        legs |= _limb(x, y, (walker + 4, 88), (walker + 4 + stride, 112), 6)
        shell = np.hypot((x - tortoise) / 26, (y - 138) / 15) < 1
        shadow = _limb(x, y, (walker, 116), (walker - 44, 138), 11)
        torso, head = _limb(x, y, (walker, 58), (walker, 76), 14), np.hypot(x - walker, y - 37) < 10
        layers = [  # From back to front: id, outline, texture.
            (WALL, y < _HORIZON, wall),
            (LAWN, y >= _HORIZON, lawn),
            (TORTOISE, shell, _texture(grass, x - tortoise + 60, y + 70, green)),
            (WALKER, legs, _texture(cloth, x - walker + 40, y, (44, 62, 140))),
            (WALKER, torso, _texture(cloth, x - walker + 90, y, (200, 48, 44))),
            (WALKER, head, _texture(cloth, x - walker + 140, y, (226, 178, 140))),
            (BALL, np.hypot(x - ball, y - 14) < 8, _texture(cloth, x - ball, y, (240, 208, 48))),
            (POST, (np.abs(x - 124) < 11) & (y < 120), post),
        ]
        picture = np.zeros((*size, 3), np.float32)
        for label, inside, texture in layers:
            picture[inside], truth[t][inside] = texture[inside], label
        picture[shadow & np.isin(truth[t], (LAWN, TORTOISE))] *= _SHADE
        frames[t] = (picture + noise.normal(0, _NOISE, picture.shape)).round().clip(0, 255)
    return frames, truth


def hard_clip(n_frames: int = 12, size: tuple[int, int] = (160, 240)) -> Video:
    """Return the lessons' clip, on which methods and features differ.

    A walker in three colours casts a shadow, and goes behind a post from frame 7. A ball passes
    behind the post, and is hidden in frame 7. A tortoise has the lawn's own texture, so only its
    motion shows it. A shorter clip is the start of a longer one.

    Parameters
    ----------
    n_frames : int
    size : (int, int)
        Height and width, in pixels.

    Returns
    -------
    Video
        ``np.asarray`` of it is (n_frames, H, W, 3) uint8.

    Examples
    --------
    >>> hard_clip(2, (40, 60)).shape
    (2, 40, 60, 3)
    """
    video = read_video(_render(n_frames, size)[0])
    video.name = video.source.name = "hard clip"
    return video


def hard_truth(n_frames: int = 12, size: tuple[int, int] = (160, 240)) -> np.ndarray:
    """Return the truth of `hard_clip`.

    Parameters
    ----------
    n_frames : int
    size : (int, int)
        Height and width, in pixels.

    Returns
    -------
    truth : (n_frames, H, W) ndarray of uint8
        1 is the wall, 2 the lawn with the shadow on it, 3 the post, 4 the walker, 5 the tortoise
        and 6 the ball.

    Examples
    --------
    >>> np.unique(hard_truth(1)).tolist()
    [1, 2, 3, 4, 5, 6]
    """
    return _render(n_frames, size)[1]
