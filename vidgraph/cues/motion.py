"""The flow of a whole clip, with its cuts and its jumps in light."""

import numpy as np

from vidgraph.cues.carrying import Frame
from vidgraph.cues.cuts import linked_frames
from vidgraph.cues.light import steady_light
from vidgraph.cues.sources import FlowSource
from vidgraph.support.parallel import spread


class Motion:
    """Flow between neighbouring frames. What is asked for early is kept, unless the light jumps.

    Attributes
    ----------
    forward, backward : (T - 1, h, w, 2) ndarray of float32
    linked : (T - 1,) ndarray of bool
        False across a scene cut. All three hold once `complete` has run.
    """

    def __init__(self, flow_of: FlowSource, n_frames: int, size: tuple[int, ...]) -> None:
        self.forward, self.backward = np.empty((2, n_frames - 1, *size, 2), np.float32)
        self.linked = np.ones(n_frames - 1, bool)
        self._flow_of, self._known = flow_of, np.zeros(n_frames - 1, bool)

    def between(self, frame: Frame, neighbour: Frame) -> np.ndarray:
        """Return the flow from a frame to the one before or after it."""
        first, second = (frame, neighbour) if frame.t < neighbour.t else (neighbour, frame)
        self._estimate(first.t, first.rgb, second.rgb)
        return (self.forward if frame is first else self.backward)[first.t]

    def complete(self, rgb: list[np.ndarray], light: np.ndarray | None) -> list[np.ndarray]:
        """Find the cuts and all the flow, and return the frames in steady light."""
        self.linked = linked_frames(rgb)
        steadied = steady_light(rgb, self.linked, light)
        as_shot = np.array([new is old for new, old in zip(steadied, rgb, strict=True)])
        self._known &= as_shot[:-1] & as_shot[1:]
        spread(lambda t: self._estimate(t, *steadied[t : t + 2]), range(len(self.linked)), "flow")
        return steadied

    def _estimate(self, t: int, first: np.ndarray, second: np.ndarray) -> None:
        if not self._known[t]:
            self.forward[t], self.backward[t] = self._flow_of(t, first, second)
            self._known[t] = True
