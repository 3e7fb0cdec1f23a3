"""Truth for the frames of a video or a result."""

import numpy as np

from vidgraph.evaluation.volumes import Labels, Volume, as_volume, described
from vidgraph.graph.core import VideoGraph
from vidgraph.graph.footage import footage_of
from vidgraph.results.segmentation import Segmentation
from vidgraph.video.clip import Video
from vidgraph.video.pairing import other_shape, pair_frames


def paired(labels: Labels, truth: Labels) -> tuple[Volume, Volume, np.ndarray]:
    """Return the frames of `labels` that have truth, that truth, and those frames' positions."""
    found, wanted = as_volume(labels), as_volume(truth, "truth")
    at, rows = pair_frames(found, wanted)
    if found.shape[1:] != wanted.shape[1:]:
        raise other_shape(found, wanted)
    return found.select(at), wanted.select(rows), at


def truth_for(source: Video | VideoGraph | Segmentation, truth: Labels) -> Volume:
    """Open truth for the frames of `source`, and refuse it now if it does not fit them.

    A file or an array may also hold every frame of the video that `source` is a range of.

    Examples
    --------
    >>> import vidgraph as vg
    >>> truth_for(vg.sample_clip(6, (24, 32))[::2], vg.sample_truth(6, (24, 32))).shape
    (3, 24, 32)
    """
    frames, wanted = frames_of(source), as_volume(truth, "truth")
    numbers = np.array(frames.numbers)
    if wanted.names is None and len(frames) != len(wanted) > numbers[-1]:
        wanted = wanted.select(numbers)
    paired(frames, wanted)
    return wanted


def frames_of(source: Video | VideoGraph | Segmentation) -> Volume:
    """Describe the frames of `source`, as a volume that holds no ids."""
    if isinstance(source, Video):
        return described(source.name, footage_of(source), list)
    footage = source.pixels if isinstance(source, VideoGraph) else source.leaves.footage
    return described("the video", footage, list)
