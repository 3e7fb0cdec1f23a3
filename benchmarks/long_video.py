"""Time and peak memory of `vidgraph segment` with no flags, on 854x480 video of two lengths.

python benchmarks/long_video.py DATA_DIR
"""

import os
import subprocess
import sys
import tempfile
import time
from itertools import cycle, islice
from pathlib import Path

import vidgraph as vg
from vidgraph.support.spreadsheets import markdown
from vidgraph.video.encoding import encode_video


def measure(source, n_frames, folder):
    start = time.perf_counter()
    command = [sys.executable, "-m", "vidgraph", "segment", source, "-o", folder / "labels.h5"]
    process = subprocess.Popen(command, stdout=subprocess.PIPE)
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0
    seconds = time.perf_counter() - start
    return {
        "input": source.name,
        "frames": n_frames,
        "seconds": seconds,
        "frames a second": n_frames / seconds,
        "peak MiB": usage.ru_maxrss // 1024,
    }


data = Path(sys.argv[1])
clips = [vg.read_video(path) for path in sorted((data / "davis/JPEGImages/480p").iterdir())]
with tempfile.TemporaryDirectory() as name:
    folder, chen = Path(name), data / "chen/frames/container"
    rows = [measure(chen, 86, folder) for _ in range(2)][1:]  # The first may compile.
    for n_frames in (300, 3000):
        with open(movie := folder / "854x480.mp4", "wb") as file:
            encode_video(file, islice((f for clip in cycle(clips) for f in clip), n_frames), 25)
        rows.append(measure(movie, n_frames, folder))
print(markdown(rows))
