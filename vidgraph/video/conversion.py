"""Decoded frames to upright arrays, in the colours that a player shows."""

import threading
from typing import Any

import av
import numpy as np
from av.video.reformatter import VideoReformatter

from vidgraph.support.errors import InputError
from vidgraph.video import hdr

# Colour matrices by their numbers in H.273. A YUV track that claims RGB or "reserved" is mistagged.
_UNUSUAL_MATRICES = {8: "YCgCo", 10: "bt2020c", 14: "ICtCp"}
_MISTAGGED_MATRICES = (0, 3)


class Converter:
    """Turns the frames of one track into (H, W, C) arrays, as its `first` frame is tagged.

    Attributes
    ----------
    shape : (int, int, int)
    dtype : dtype
        uint8, or uint16 for any greater depth.
    stored_size : (int, int)
        The decoder's width and height.
    transposes : bool
        Whether rows become columns.
    """

    def __init__(self, first: Any, name: str) -> None:
        bits = max(component.bits for component in first.format.components)
        deep, grey = bits > 8, first.format.name.startswith(("gray", "ya", "mono"))
        self._name, self._format = name, [["rgb24", "rgb48le"], ["gray", "gray16le"]][grey][deep]
        if grey and 8 < bits < 16:  # These are a camera's counts, which 16 bits would stretch.
            self._format = f"gray{bits}le"
        self._hdr: tuple[int, int] | None = None
        if first.color_trc in (hdr.PQ, hdr.HLG) and not grey:
            self._format, self._hdr = "rgb48le", (int(first.color_trc), int(first.color_primaries))
            if first.color_primaries not in hdr.TO_SRGB_PRIMARIES:
                raise InputError(f"{name}: its HDR has unusual primaries; re-encode it as BT.2020")
        self._colors: dict[str, Any] = {}
        if first.colorspace in _MISTAGGED_MATRICES and first.format.name.startswith("yuv"):
            self._colors = {"src_colorspace": "default"}
        (a, b), (c, d) = _display_matrix(first)
        self.transposes = abs(b) > abs(a)
        down, right = (b, c) if self.transposes else (d, a)
        self._steps = -1 if down < 0 else 1, -1 if right < 0 else 1
        self.stored_size = first.width, first.height
        self.shape = (*self.stored_size[:: 1 if self.transposes else -1], 1 if grey else 3)
        self.dtype = np.dtype(np.uint16 if deep else np.uint8)
        self.__setstate__({})

    def __getstate__(self) -> dict[str, Any]:
        return {k: value for k, value in vars(self).items() if k not in ("_scaler", "_lock")}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._scaler, self._lock = VideoReformatter(), threading.Lock()

    def __call__(self, frame: Any) -> np.ndarray:
        try:
            with self._lock:
                shown = self._scaler.reformat(frame, format=self._format, threads=1, **self._colors)
        except av.FFmpegError as error:
            kind = _UNUSUAL_MATRICES.get(frame.colorspace, frame.format.name)
            raise InputError(
                f"{self._name}: FFmpeg cannot convert its {kind} colours; re-encode it as BT.709"
            ) from error
        pixels = np.atleast_3d(shown.to_ndarray())
        if self._hdr:
            pixels = hdr.to_srgb(pixels, *self._hdr)
            pixels = pixels if self.dtype == np.uint16 else (pixels >> 8).astype(np.uint8)
        pixels = pixels.swapaxes(0, 1) if self.transposes else pixels
        return np.ascontiguousarray(pixels[:: self._steps[0], :: self._steps[1]])


def _display_matrix(frame: Any) -> list[list[int]]:
    """Return the 2x2 matrix by which a player turns or mirrors (x, y)."""
    stored = frame.side_data.get("DISPLAYMATRIX")
    if stored is None:
        return [[1, 0], [0, 1]]
    return np.frombuffer(bytes(stored), np.int32).reshape(3, 3)[:2, :2].tolist()
