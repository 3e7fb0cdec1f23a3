"""Video files out."""

from collections.abc import Iterable
from fractions import Fraction
from typing import Any

import av
import numpy as np


def encode_video(file: Any, pictures: Iterable[np.ndarray], fps: float, comment: str = "") -> None:
    """Write uint8 RGB pictures as H.264 in MP4, to an open binary file."""
    with av.open(file, "w", "mp4") as container:
        container.metadata["comment"] = comment
        rate = Fraction(fps).limit_denominator(10_000) or Fraction(1, 10_000)
        track = container.add_stream("libx264", rate, options={"preset": "veryfast", "crf": "20"})
        for i, picture in enumerate(pictures):
            # Players need even sides.
            even = np.pad(picture, [(0, side % 2) for side in picture.shape[:2]] + [(0, 0)], "edge")
            if i == 0:
                track.height, track.width = even.shape[:2]
                track.pix_fmt = "yuv420p"
            container.mux(track.encode(av.VideoFrame.from_ndarray(even, "rgb24")))
        container.mux(track.encode())
