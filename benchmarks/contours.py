"""Score the contour detectors on BSDS500, and time them on one core.

python benchmarks/contours.py BSDS500_DIR
"""

import argparse
import timeit
from concurrent.futures import ProcessPoolExecutor
from functools import partial

import cv2
import numpy as np

import vidgraph as vg
from vidgraph.evaluation.contours import contour_counts, suppress_non_maxima
from vidgraph.evaluation.precision_recall import Curve


def score(method, thresholds, case):
    image, truths = case
    crests = suppress_non_maxima(vg.detect_boundaries(image, method))
    return contour_counts(crests, truths, thresholds)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("root")
    parser.add_argument("--split", default="val")
    parser.add_argument("--method", default="learned")
    parser.add_argument("--thresholds", type=float, nargs="+", default=np.arange(0.1, 0.95, 0.05))
    arguments = parser.parse_args()
    cv2.setNumThreads(1)
    cases = [
        (clip.video[0], [lines[0] for lines in clip.boundaries])
        for clip in vg.read_dataset("bsds500", arguments.root, split=arguments.split)
    ]
    with ProcessPoolExecutor() as pool:
        job = partial(score, arguments.method, arguments.thresholds)
        curve = Curve.from_counts(list(pool.map(job, cases)))
    frame = cases[0][0][:160, :240]
    times = timeit.repeat(
        lambda: vg.detect_boundaries(frame, arguments.method), number=1, repeat=50
    )
    print(
        f"{len(cases)} images: ODS {curve.ods:.3f}, "
        f"OIS {curve.oss:.3f}, AP {curve.ap:.3f}; {1000 * np.median(times):.1f} ms for 240x160"
    )


if __name__ == "__main__":
    main()
