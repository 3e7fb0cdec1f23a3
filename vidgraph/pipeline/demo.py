"""The demo: the sample clip, segmented, drawn and scored."""

from pathlib import Path

from vidgraph.evaluation.metrics import evaluate
from vidgraph.pipeline.outputs import check_result_path, write_result
from vidgraph.pipeline.sample import sample_clip, sample_truth
from vidgraph.segmenters.registry import segment
from vidgraph.support.files import NativeOutput, PathLike, atomic, check_output
from vidgraph.viz.figures import save_figure
from vidgraph.viz.frames import contact_sheet
from vidgraph.viz.overlay import encode_video

N_SEGMENTS = 12


def run_demo(folder: PathLike) -> tuple[dict[str, float], list[Path]]:
    """Write the demo's files into `folder`, and return its scores and their paths."""
    check_output(folder, folder=True)
    clip, labels, movie, sheet = (
        Path(folder, name)
        for name in ("clip.mp4", "labels.npz", "overlay.mp4", "contact_sheet.png")
    )
    check_result_path(labels)
    video = sample_clip()
    result = segment(video, n_segments=N_SEGMENTS)
    with atomic(clip) as scratch, NativeOutput(scratch) as file:
        encode_video(file, video, video.fps)
    write_result(result, labels, video)
    write_result(result, movie, video)
    save_figure(
        contact_sheet({"coarse level": result.cut(5), "fine level": result.cut(50)}, n_frames=5),
        sheet,
    )
    return evaluate(result, sample_truth(), video), [clip, labels, movie, sheet]
