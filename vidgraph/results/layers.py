"""A result as layers for napari, which is not imported."""

from typing import Any

import numpy as np

from vidgraph.results.labelling import Labelling
from vidgraph.results.positions import checked_source
from vidgraph.video.calibration import METRES
from vidgraph.video.clip import VideoLike

Layer = tuple[np.ndarray, dict[str, Any], str]


def napari_layers(result: Labelling, video: VideoLike) -> list[Layer]:
    """Return the video, the labels and the tracks of their centroids, as napari's layer data.

    Parameters
    ----------
    result : Segmentation or Tracks
    video : Video, path or ndarray
        It is loaded whole. Unless it is 8-bit RGB, each channel is a layer of raw values.

    Returns
    -------
    layers : list of (data, options, kind)
        For ``napari.layers.Layer.create(*layer)``, or to return from a plug-in. They are scaled
        to the source's pixel size and unit, if it states them. The tracks carry their divisions.

    Examples
    --------
    >>> import vidgraph as vg
    >>> frames, masks, *_ = vg.sample_cells(4)
    >>> [kind for _, _, kind in napari_layers(vg.track(frames, masks), frames)]
    ['image', 'labels', 'tracks']
    """
    frames = np.asarray(checked_source(video, result.shape))
    calibration = result.leaves.footage.calibration
    placed: dict[str, Any] = {
        "scale": (1.0, *(calibration.pixel_size or (1.0, calibration.aspect or 1.0)))
    }
    if calibration.unit in (*METRES, "inch"):  # napari refuses a unit that it does not know.
        placed["units"] = ("pixel", calibration.unit, calibration.unit)  # The first counts frames.
    layers: list[Layer] = []
    if frames.shape[3] == 3 and frames.dtype == np.uint8:
        layers.append((frames, {"name": "video", "rgb": True, **placed}, "image"))
    else:
        colors = (["gray"], ["magenta", "green"], ["red", "green", "blue"])[frames.shape[3] - 1]
        for c, color in enumerate(colors):
            look = {"name": f"channel {c}", "rgb": False, "colormap": color, "blending": "additive"}
            layers.append((frames[..., c], look | placed, "image"))
    layers.append((result.volume(), {"name": "labels", **placed}, "labels"))
    if result.n_segments:  # napari refuses tracks with no points.
        table = result.position_table()
        points = np.column_stack([table[name] for name in ("segment", "frame", "y", "x")])
        mothers = {child: [mother] for child, mother in result.details.get("parents", {}).items()}
        layers.append((points, {"name": "tracks", "graph": mothers, **placed}, "tracks"))
    return layers
