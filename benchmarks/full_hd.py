"""`vidgraph segment` on 300 frames of 1080p, from file to file, beside an earlier version.

python benchmarks/full_hd.py DATA_DIR [FOLDER_OF_THE_EARLIER_VERSION]
"""

import os
import subprocess
import sys
import tempfile
import time
from itertools import chain, islice
from pathlib import Path

import av

import vidgraph as vg
from vidgraph.support.spreadsheets import markdown

N_FRAMES = 300
WARM_UP = ("--stop", "12", "--window", "8")  # enough to compile all that a long run needs


def write_clip(data, path):
    """Enlarge DAVIS clips, and encode them as a camera would, with B-frames and CABAC."""
    clips = map(vg.read_video, sorted((data / "davis/JPEGImages/480p").iterdir()))
    with av.open(str(path), "w") as file:
        track = file.add_stream("libx264", 30, options={"preset": "veryfast"})
        track.codec_context.width, track.codec_context.height = 1920, 1080
        for frame in islice(chain.from_iterable(clips), N_FRAMES):
            file.mux(track.encode(av.VideoFrame.from_ndarray(frame)))
        file.mux(track.encode())


def measure(code, *arguments):
    """Return the seconds, CPU seconds and peak MiB of a run of the package in the folder `code`."""
    start = time.perf_counter()
    command = [sys.executable, "-m", "vidgraph", "segment", *arguments]
    process = subprocess.Popen(command, cwd=code, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0
    return time.perf_counter() - start, usage.ru_utime + usage.ru_stime, usage.ru_maxrss // 1024


def main():
    folders = [Path(vg.__file__).parents[1], *sys.argv[2:]]
    rows = []
    with tempfile.TemporaryDirectory() as name:
        write_clip(Path(sys.argv[1]), clip := Path(name, "clip.mp4"))
        for version, code in zip(["this", "earlier"], folders, strict=False):
            for output in (Path(name, "labels.h5"), Path(name, "overlay.mp4")):
                measure(code, clip, *WARM_UP, "-o", output)
                seconds, _, peak = measure(code, clip, "-o", output)
                speed = {"seconds": seconds, "frames a second": N_FRAMES / seconds}
                rows.append(
                    {"version": version, "output": output.suffix, **speed, "peak MiB": peak}
                )
    print(markdown(rows))


if __name__ == "__main__":
    main()
