"""A clip that plays inside a notebook."""

import base64
import io
from dataclasses import dataclass, field

from vidgraph.graph.core import VideoGraph
from vidgraph.graph.footage import Footage
from vidgraph.results.overlay import result_pictures
from vidgraph.results.segmentation import Segmentation
from vidgraph.support import limits
from vidgraph.video.clip import Video, VideoLike, read_video
from vidgraph.video.encoding import encode_video


@dataclass(frozen=True)
class Player:
    """An MP4 in memory, which Jupyter shows as a looping video."""

    mp4: bytes = field(repr=False)

    def _repr_html_(self) -> str:
        source = f"data:video/mp4;base64,{base64.b64encode(self.mp4).decode()}"
        return f'<video controls autoplay loop muted style="max-width:100%" src="{source}"></video>'


def play(source: Segmentation | VideoGraph | VideoLike) -> Player:
    """Show a result's overlay, a graph's frames or a video inline, as a cell's last line.

    Parameters
    ----------
    source : Segmentation, VideoGraph, Video, path or ndarray

    Examples
    --------
    >>> import vidgraph as vg
    >>> play(vg.sample_clip(2, (40, 60)))
    Player()
    """
    footage: Footage | Video
    if isinstance(source, Segmentation):
        pictures, footage = result_pictures(source), source.leaves.footage
    elif isinstance(source, VideoGraph):
        pictures, footage = map(source.pixels.rgb, range(source.n_frames)), source.pixels
    else:
        footage = read_video(source)
        limits.check_limit("frames to play inline", footage.length_hint, 3000, "slice the video")
        pictures = footage.rgb()
    file = io.BytesIO()
    encode_video(file, pictures, footage.fps, calibration=footage.calibration)
    return Player(file.getvalue())
