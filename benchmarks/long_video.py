"""Time and peak memory of `vidgraph segment` with no flags, from file to file.

python benchmarks/long_video.py DATA_DIR WORK_DIR [CASE ...] [--fraction F]

The cases are below; by default, all. The inputs are made once, and kept in WORK_DIR. To measure
another version, put it first on PYTHONPATH.
"""

import argparse
import os
import subprocess
import sys
import time
from itertools import cycle, islice
from pathlib import Path

import av
import cv2

import vidgraph as vg

# Each run is (width, height, frames, output). An output named cut-* is cut from the run before.
CASES = {
    "480p": [(854, 480, 3000, "labels.h5")],
    "small": [(96, 54, 3000, "labels.h5"), (96, 54, 30_000, "labels.h5")],
    "cut": [(854, 480, 900, name) for name in ("labels.h5", "cut-300.h5", "cut-300.npz")],
}


def pictures(data, size):
    """Return DAVIS's clips; for small frames, one shot that runs forward and back without a cut."""
    if size[0] > 100:
        clips = sorted((data / "davis/JPEGImages/480p").iterdir())
        return [frame for clip in clips for frame in vg.read_video(clip)]
    room = vg.read_video(data / "long/one-by-one-person-detection.mp4", scale=size[0] / 768)
    return (frames := list(room)) + frames[::-1]


def movie(data, work, width, height, n_frames):
    path = work / f"{width}x{height}-{n_frames}.mp4"
    if not path.exists():
        with av.open(work / "unfinished.mp4", "w") as container:
            track = container.add_stream("libx264", 25, options={"preset": "superfast"})
            track.width, track.height = width, height
            for frame in islice(cycle(pictures(data, (width, height))), n_frames):
                picture = av.VideoFrame.from_ndarray(cv2.resize(frame, (width, height)), "rgb24")
                container.mux(track.encode(picture))
            container.mux(track.encode())
        (work / "unfinished.mp4").rename(path)
    return path


def measure(work, *arguments):
    # A fresh, small process starts the command, since a child inherits its parent's peak memory.
    launcher = (
        "import os, subprocess, sys;"
        "child = subprocess.Popen([sys.executable, '-m', 'vidgraph', *sys.argv[1:]], stdout=2);"
        "_, status, usage = os.wait4(child.pid, 0);"
        "print(usage.ru_utime + usage.ru_stime, usage.ru_maxrss); sys.exit(status > 0)"
    )
    start = time.perf_counter()
    command = [sys.executable, "-c", launcher, *map(os.fspath, arguments)]
    cpu, peak = subprocess.check_output(command, cwd=work).split()
    seconds = time.perf_counter() - start
    return seconds, float(cpu), int(peak) // 1024


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("data", type=lambda text: Path(text).absolute())
parser.add_argument("work", type=lambda text: Path(text).absolute())
parser.add_argument("cases", nargs="*", default=list(CASES), help=", ".join(CASES))
parser.add_argument("--fraction", type=float, default=1.0, help="of each length, for a trial")
given = parser.parse_args()
given.work.mkdir(parents=True, exist_ok=True)

# This compiles whatever the runs need.
warm = movie(given.data, given.work, 854, 480, 8)
measure(given.work, "segment", warm, "--window", "5", "-o", "warm.h5", "-o", "warm.mp4")
print("input frames output | seconds, CPU seconds, peak MiB, frames a second")
for width, height, n_frames, output in (run for case in given.cases for run in CASES[case]):
    n_frames = round(n_frames * given.fraction)
    source = movie(given.data, given.work, width, height, n_frames)
    if not output.startswith("cut-"):
        found = measure(given.work, "segment", source, "-o", output)
    elif hasattr(vg, "load_result"):
        found = measure(given.work, "cut", "labels.h5", "-k", "300", "-o", output)
    else:
        continue
    seconds, cpu, peak = found
    figures = f"{seconds:.1f}, {cpu:.1f}, {peak}, {n_frames / seconds:.1f}"
    print(f"{width}x{height} {n_frames} {output} | {figures}", flush=True)
