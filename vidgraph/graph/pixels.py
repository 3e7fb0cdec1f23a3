"""The pixels that a built graph owns."""

from dataclasses import dataclass, replace

import numpy as np

from vidgraph.algorithms.grouping import run_lengths
from vidgraph.graph.footage import Footage
from vidgraph.video.pixels import to_rgb


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Pixels(Footage):
    """Frames and cues at the working size (h, w), and the way back to the video's size.

    It has the attributes of `Footage` too.

    Attributes
    ----------
    frames : (T, h, w, C) ndarray
        In the source's own values.
    levels : (2, C) ndarray of float
        The values that show as black and white.
    node_map : (T, h, w) ndarray of int32
        Each pixel's node, or -1 if it is left out.
    contours : (T, h, w) ndarray of float32
    forward, backward : (T - 1, h, w, 2) ndarray of float32
        Flow (dx, dy) in working pixels, from frame t to t + 1 and from t + 1 to t.
    linked : (T - 1,) ndarray of bool
        False across a scene cut.
    runs : (n_runs, 2) ndarray of int32
        The node map at the video's size as (node, length) rows; empty if the sizes are equal.
    run_starts : (T + 1,) ndarray of int
        Each frame's first row in `runs`.
    """

    frames: np.ndarray
    levels: np.ndarray
    node_map: np.ndarray
    contours: np.ndarray
    forward: np.ndarray
    backward: np.ndarray
    linked: np.ndarray
    runs: np.ndarray
    run_starts: np.ndarray

    @property
    def working_size(self) -> tuple[int, ...]:
        """(h, w)."""
        return self.node_map.shape[1:]

    @property
    def zoom(self) -> np.ndarray:
        """Video pixels per working pixel, as (y, x)."""
        return np.divide(self.size, self.working_size)

    def rgb(self, t: int) -> np.ndarray:
        """Return frame `t` as (h, w, 3) uint8 RGB."""
        return to_rgb(self.frames[t], self.levels)

    def motion(self, t: int) -> np.ndarray:
        """Return the (h, w, 2) flow at frame `t`; a shot's last frame reverses its flow back."""
        if t < len(self.linked) and self.linked[t]:
            return self.forward[t]
        if t > 0 and self.linked[t - 1]:
            return -self.backward[t - 1]
        return np.zeros((*self.working_size, 2), np.float32)

    def node_runs(self, t: int) -> np.ndarray:
        """Return frame `t`'s node map at the video's size, as (node, length) rows."""
        if self.size == self.working_size:
            return np.column_stack(run_lengths(self.node_map[t]))
        return self.runs[self.run_starts[t] : self.run_starts[t + 1]]

    def paint(self, table: np.ndarray, t: int, first: int = 0) -> np.ndarray:
        """Return ``table[node - first]`` for each pixel of frame `t`, at the video's size.

        Left-out pixels take the table's last row.
        """
        if self.size == self.working_size:
            return table.take(np.maximum(self.node_map[t] - first, -1), axis=0)
        nodes, lengths = self.node_runs(t).T
        return (
            table[np.maximum(nodes - first, -1)]
            .repeat(lengths, axis=0)
            .reshape(*self.size, *table.shape[1:])
        )

    def select(self, start: int, stop: int, new_id: np.ndarray) -> "Pixels":
        """Return frames `start` to `stop`, with node i renamed to ``new_id[i]``."""
        if stop - start == len(self) and np.array_equal(new_id, np.arange(len(new_id))):
            return self
        table = np.append(new_id, -1).astype(np.int32)
        runs = self.runs[self.run_starts[start] : self.run_starts[stop]]
        return replace(
            self,
            frames=self.frames[start:stop],
            node_map=table[self.node_map[start:stop]],
            contours=self.contours[start:stop],
            forward=self.forward[start : stop - 1],
            backward=self.backward[start : stop - 1],
            linked=self.linked[start : stop - 1],
            frame_numbers=self.frame_numbers[start:stop],
            frame_names=self.frame_names[start:stop],
            times=self.times[start:stop],
            runs=np.column_stack([table[runs[:, 0]], runs[:, 1]]),
            run_starts=self.run_starts[start : stop + 1] - self.run_starts[start],
        )
