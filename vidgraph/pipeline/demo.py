"""The demo: the sample clip, segmented, drawn and scored."""

from pathlib import Path

import numpy as np
from PIL import Image

from vidgraph.evaluation.metrics import evaluate
from vidgraph.results.outputs import write_result
from vidgraph.samples.easy import sample_clip, sample_truth
from vidgraph.segmenters.job import segment
from vidgraph.support.files import NativeOutput, PathLike, atomic, fixed_names
from vidgraph.video.encoding import encode_video
from vidgraph.viz.figures import save_figure
from vidgraph.viz.frames import contact_sheet

_NAMES = ("contact_sheet.png", "clip.mp4", "truth.npy", "mask.png", "labels.npz", "overlay.mp4")


def run_demo(folder: PathLike) -> tuple[dict[str, float], list[Path]]:
    """Write the demo's files into `folder`, and return its scores and their paths."""
    sheet, clip, truth, mask, labels, movie = paths = [Path(folder, name) for name in _NAMES]
    with fixed_names(folder, _NAMES):
        video, objects = sample_clip(), sample_truth()
        result = segment(video)
        levels = {"things": result, "supervoxels": result.cut("supervoxels")}
        save_figure(contact_sheet(levels, n_frames=5), sheet)
        with atomic(clip) as scratch, NativeOutput(scratch) as file:
            encode_video(file, video, video.fps)
        with atomic(truth) as scratch:
            np.save(scratch, objects)
        with atomic(mask) as scratch:
            Image.fromarray(objects[0] - 1).save(scratch)
        write_result(result, labels, video)
        write_result(result, movie, video)
    return evaluate(result, objects, video), paths
