"""Pairing truth with frames."""

import numpy as np

from vidgraph.graph.core import VideoGraph
from vidgraph.support.errors import InputError
from vidgraph.support.files import PathLike
from vidgraph.video.masks import read_labels


def truth_for(graph: VideoGraph, path: PathLike) -> np.ndarray:
    """Read truth for a graph's frames, from labels of those frames or of the whole source."""
    truth, numbers = read_labels(path), graph.pixels.frame_numbers
    if len(truth) != len(numbers) and len(truth) > numbers[-1]:
        truth = truth[numbers]
    if truth.shape != graph.shape:
        raise InputError(f"{path}: the truth has shape {truth.shape}, but the video {graph.shape}")
    return truth
