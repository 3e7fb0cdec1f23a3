"""`Instances`: what linking knows of the masks, once their pixels have been let go."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import csr_array
from scipy.spatial import KDTree

# What should change little along a track. Each is a logarithm or a ratio, so it has no unit.
TRAITS = ("area", "lightness", "contrast", "a", "b", "stretch along y", "stretch along y = x")
_DARK, _FLAT, _CHROMA = 5.0, 1.0, 30.0  # In Lab units. The first two keep the logarithms calm.


@dataclass(frozen=True, eq=False)
class Instances:
    """Every instance of every frame, numbered frame by frame.

    Attributes
    ----------
    nodes : dict of (n, ...) ndarray
        The graph's node attributes.
    carried : (n, n_steps, 2) ndarray
        How far (y, x) the flow has carried each instance since 1, 2, ... frames before.
    overlaps : (n, n) csr_array
        The pixels of a later instance (column) that the flow traces back to an earlier one (row).
    touching : (n_pairs, 3) ndarray of int
        Pairs that touch within a frame, and the length of their border.
    size : (int, int)
        The frames' height and width.
    reach : int
        The most frames that a link may span.
    """

    nodes: dict[str, np.ndarray]
    carried: np.ndarray
    overlaps: csr_array
    touching: np.ndarray
    size: tuple[int, ...]
    reach: int

    def __len__(self) -> int:
        return len(self.frame)

    @property
    def frame(self) -> np.ndarray:
        """(n,) frames."""
        return self.nodes["frame"]

    @property
    def area(self) -> np.ndarray:
        """(n,) areas in pixels."""
        return self.nodes["area"]

    @cached_property
    def place(self) -> np.ndarray:
        """(n, 2) centroids, as (y, x)."""
        return np.column_stack([self.nodes["y"], self.nodes["x"]])

    @cached_property
    def radius(self) -> np.ndarray:
        """(n,) radii of the discs with the same areas."""
        return np.sqrt(self.area / np.pi)

    @cached_property
    def usual_radius(self) -> float:
        """The median radius."""
        return float(np.median(self.radius))

    @cached_property
    def cropped(self) -> np.ndarray:
        """(n,) whether the frame's edge cuts the instance."""
        return self.nodes["frame_contact"] > 0

    @cached_property
    def traits(self) -> np.ndarray:
        """(n, 7) values of `TRAITS`."""
        lab, (yy, yx, xx) = self.nodes["lab"], self.nodes["pixel_covariance"].T
        light, contrast = lab[:, 0] + _DARK, self.nodes["lab_std"][:, 0] + _FLAT
        spread = yy + xx + 1 / 6  # A square pixel has a variance of 1/12 each way.
        logs = np.log([self.area, light, contrast])
        return np.column_stack([*logs, lab[:, 1:] / _CHROMA, (yy - xx) / spread, 2 * yx / spread])

    def span(self, earlier: np.ndarray, later: np.ndarray) -> np.ndarray:
        """Return the frames from each `earlier` instance to its `later` one."""
        return self.frame[later] - self.frame[earlier]

    def travel(self, nodes: np.ndarray, span: ArrayLike) -> np.ndarray:
        """Return how far the flow has carried `nodes` in `span` frames, or as long as is known."""
        return self.carried[nodes, np.minimum(span, self.carried.shape[1]) - 1]

    def overlap(self, earlier: np.ndarray, later: np.ndarray) -> np.ndarray:
        """Return the pixels that each pair shares under the flow."""
        return self.overlaps[earlier, later] if len(later) else np.empty(0)

    def iou(self, earlier: np.ndarray, later: np.ndarray) -> np.ndarray:
        """Return each pair's intersection over union under the flow."""
        shared = np.minimum(self.overlap(earlier, later), self.area[earlier])
        return shared / (self.area[earlier] + self.area[later] - shared)

    def nearest(self, nodes: np.ndarray, step: ArrayLike, shift: ArrayLike, k: int) -> np.ndarray:
        """Pair `nodes` with the `k` instances, `step` frames on, nearest their place + `shift`.

        Returns (earlier, later) rows, none of which crosses a scene cut.
        """
        target, points = self.frame[nodes] + step, self.place[nodes] + shift
        order = target.argsort(kind="stable")
        frames, starts = np.unique(target[order], return_index=True)
        found = np.full((len(nodes), k), -1)
        for t, rows in zip(frames.tolist(), np.split(order, starts[1:]), strict=False):
            if t in self._trees:
                first, tree = self._trees[t]
                near = tree.query(points[rows], k)[1].reshape(-1, k)
                found[rows] = np.where(near < tree.n, first + near, -1)
        pairs = np.column_stack([nodes.repeat(k), found.ravel()])
        pairs = pairs[pairs[:, 1] >= 0]
        return np.sort(pairs[np.equal(*self.nodes["shot"][pairs.T])], axis=1)

    @cached_property
    def _trees(self) -> dict[int, tuple[int, KDTree]]:
        """The first instance and a search tree, for each frame that has instances."""
        frames, starts = np.unique(self.frame, return_index=True)
        trees = map(KDTree, np.split(self.place, starts[1:]))
        return dict(zip(frames.tolist(), zip(starts.tolist(), trees, strict=True), strict=True))
