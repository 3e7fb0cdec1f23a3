"""A clip that plays inside a notebook."""

import base64
import io
from dataclasses import dataclass, field

from vidgraph.graph.core import VideoGraph
from vidgraph.results.overlay import result_pictures
from vidgraph.results.segmentation import Segmentation
from vidgraph.support import limits
from vidgraph.video.clip import VideoLike, read_video
from vidgraph.video.encoding import encode_video


@dataclass(frozen=True)
class Player:
    """An MP4 in memory, which Jupyter shows as a looping video."""

    mp4: bytes = field(repr=False)

    def _repr_html_(self) -> str:
        source = f"data:video/mp4;base64,{base64.b64encode(self.mp4).decode()}"
        return f'<video controls autoplay loop muted style="max-width:100%" src="{source}"></video>'


def play(source: Segmentation | VideoGraph | VideoLike) -> Player:
    """Show a result's overlay, a graph's frames or a video inline, as a cell's last line."""
    if isinstance(source, Segmentation):
        pictures, fps = result_pictures(source), source.graph.pixels.fps
    elif isinstance(source, VideoGraph):
        pictures, fps = map(source.pixels.rgb, range(source.n_frames)), source.pixels.fps
    else:
        video = read_video(source)
        limits.check_limit("frames to play inline", video.length_hint, 3000, "slice the video")
        pictures, fps = video.rgb(), video.fps
    file = io.BytesIO()
    encode_video(file, pictures, fps)
    return Player(file.getvalue())
