"""A generated film of dividing cells, with per-frame masks and their true tracks."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple

import cv2
import numpy as np
from scipy.spatial import KDTree

from vidgraph.support.checks import check_count, check_number


class CellSample(NamedTuple):
    """What `sample_cells` returns.

    Attributes
    ----------
    frames : (T, H, W) ndarray of uint8
    masks : (T, H, W) ndarray of int32
        As a detector gives them: the ids start again in each frame, and a few cells are missed.
    truth : (T, H, W) ndarray of int32
        The same instances under their true track ids.
    parents : dict
        ``{track: parent track}``, in the ids of `truth`.
    """

    frames: np.ndarray
    masks: np.ndarray
    truth: np.ndarray
    parents: dict[int, int]


def sample_cells(
    n_frames: int = 24,
    n_cells: int = 12,
    *,
    speed: float = 0.3,
    missed: float = 0.02,
    seed: int = 0,
) -> CellSample:
    """Draw cells that wander, push each other, grow, divide and die.

    Parameters
    ----------
    n_frames : int
    n_cells : int
        At the start. The frame's size follows from it.
    speed : float
        The usual step, in cell radii a frame.
    missed : float
        The share of cells that have no mask in a frame.
    seed : int

    Examples
    --------
    >>> frames, masks, truth, parents = sample_cells(n_frames=5)
    >>> frames.shape == masks.shape == truth.shape
    True
    """
    check_count("n_frames", n_frames)
    check_count("n_cells", n_cells)
    check_number("speed", speed)
    check_number("missed", missed, 0, 1)
    rng, parents = np.random.default_rng(seed), dict[int, int]()
    frames, masks, truths = [], [], []
    for frame, truth in islice(Culture(n_cells, speed=speed).film(seed, parents), n_frames):
        truth[(rng.random(truth.max() + 1) < missed)[truth]] = 0
        ids = np.setdiff1d(truth, 0)
        renamed = np.zeros(truth.max() + 1, np.int32)
        renamed[ids] = 1 + rng.permutation(len(ids))
        frames.append(frame)
        masks.append(renamed[truth])
        truths.append(truth)
    return CellSample(np.stack(frames), np.stack(masks), np.stack(truths), parents)


@dataclass(frozen=True)
class Culture:
    """The habits of generated cells.

    Attributes
    ----------
    n_cells : int
    radius : float
        In pixels.
    cover : float
        The share of the frame that the cells fill at the start.
    speed, drift : float
        A cell's own step, and the jolts of the stage, in radii a frame.
    persistence : float
        The correlation of a step with the one before.
    cycle : float
        The frames between divisions.
    """

    n_cells: int
    radius: float = 8.0
    cover: float = 0.15
    speed: float = 0.3
    drift: float = 0.0
    persistence: float = 0.5
    cycle: float = 40.0

    def film(self, seed: int, parents: dict[int, int]) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Yield (frame, true ids) for ever, and note each division in `parents`."""
        rng, n = np.random.default_rng(seed), self.n_cells
        side = round(self.radius * np.sqrt(np.pi * n / self.cover))
        looks = [(name, float) for name in ("phase", "angle", "build", "light", "stretch")]
        cells = np.zeros(n, [("id", int), ("place", float, 2), ("velocity", float, 2), *looks])
        cells["id"], cells["place"] = np.arange(1, n + 1), rng.uniform(0.1, 0.9, (n, 2)) * side
        cells["phase"], cells["angle"] = rng.random(n), rng.uniform(0, np.pi, n)
        for name, spread in (("build", 0.1), ("light", 0.25), ("stretch", 0.15)):
            cells[name] = rng.lognormal(0, spread, n)
        self._push_apart(cells, 20)
        while True:
            yield self._draw(cells, side, rng)
            cells = self._divide(cells, parents, rng)
            self._move(cells, rng)

    def _size(self, cells: np.ndarray) -> np.ndarray:
        """The area doubles in a cycle."""
        return self.radius * cells["build"] * 2 ** ((cells["phase"] - 0.5) / 2)

    def _move(self, cells: np.ndarray, rng: np.random.Generator) -> None:
        n, kept = len(cells), self.persistence
        kick = rng.standard_t(5, (n, 2)) * self.speed * self.radius * np.sqrt((1 - kept**2) / 2)
        cells["velocity"] = kept * cells["velocity"] + kick
        cells["place"] += cells["velocity"] + rng.normal(0, self.drift * self.radius, 2)
        cells["angle"] += rng.normal(0, self.speed / 2, n)
        cells["light"] *= rng.lognormal(0, 0.03, n)
        self._push_apart(cells, 3)

    def _push_apart(self, cells: np.ndarray, n_steps: int) -> None:
        place, size = cells["place"], self._size(cells)
        for _ in range(n_steps):
            u, v = KDTree(place).query_pairs(2 * size.max(initial=0), output_type="ndarray").T
            offset = place[u] - place[v]
            distance = np.hypot(*offset.T) + 1e-9
            push = offset * (np.maximum(size[u] + size[v] - distance, 0) / distance / 3)[:, None]
            np.add.at(place, u, push)
            np.subtract.at(place, v, push)

    def _divide(
        self, cells: np.ndarray, parents: dict[int, int], rng: np.random.Generator
    ) -> np.ndarray:
        """Let the cells grow; a few die, and those at the end of their cycle become two."""
        cells = cells[rng.random(len(cells)) > 0.5 / self.cycle]
        cells["phase"] += rng.uniform(0.5, 1.5, len(cells)) / self.cycle
        ripe = cells["phase"] >= 1
        born = cells[ripe].repeat(2)
        n, first_id = len(born), self.n_cells + len(parents) + 1
        parents.update(enumerate(born["id"].tolist(), first_id))
        reach = self._size(born) * np.resize([1, -1], n) * rng.uniform(0.7, 1.3, n)
        born["place"] += _heading(born) * reach[:, None]
        born["id"], born["phase"] = first_id + np.arange(n), 0
        born["angle"] += rng.normal(np.pi / 2, 0.5, n)
        born["build"] *= rng.lognormal(0, 0.05, n)
        born["light"] *= rng.lognormal(0, 0.1, n)
        return np.append(cells[~ripe], born)

    def _draw(
        self, cells: np.ndarray, side: int, rng: np.random.Generator
    ) -> tuple[np.ndarray, np.ndarray]:
        image, truth = np.full((side, side), 20, np.float32), np.zeros((side, side), np.int32)
        size = self._size(cells)[:, None]
        axes = (
            2 * size * cells["stretch"][:, None] ** [1, -1] * rng.lognormal(0, 0.04, (len(size), 2))
        )
        spots = (cells["place"] + 0.4 * size * _heading(cells)).round().astype(int)
        for cell, both, spot in zip(cells, axes, spots, strict=True):
            outline = (cell["place"], both, np.degrees(cell["angle"]))
            cv2.ellipse(truth, outline, int(cell["id"]), -1)
            cv2.ellipse(image, outline, 100 * cell["light"], -1)
            cv2.circle(image, spot, round(both.mean() / 8), 150 * cell["light"], -1)
        image = cv2.GaussianBlur(image, None, 1) + 4 * rng.standard_normal(image.shape, np.float32)
        return image.clip(0, 255).astype(np.uint8), truth


def _heading(cells: np.ndarray) -> np.ndarray:
    return np.column_stack([np.cos(cells["angle"]), np.sin(cells["angle"])])
