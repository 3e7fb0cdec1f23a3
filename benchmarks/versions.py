"""The default method, from an array to a label volume, beside an earlier version in one run.

python benchmarks/versions.py DATA_DIR FOLDER_OF_THE_EARLIER_VERSION

Each version runs in a process of its own, and the two take turns on every clip.
"""

import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

import vidgraph as vg
from vidgraph.support.spreadsheets import markdown

WORKER = """
import sys, time, numpy as np, vidgraph as vg
vg.segment(vg.sample_clip(6)).volume()
for path in sys.stdin:
    frames = np.load(path.strip())
    start = time.perf_counter()
    vg.segment(frames, n_segments=100).volume()
    print(time.perf_counter() - start, flush=True)
"""
SETS = {"chen": {}, "davis": {"stop": 30, "scale": 0.5}}


def start(folder):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    return subprocess.Popen([sys.executable, "-c", WORKER], cwd=folder, text=True, **pipes)


def seconds(worker, path):
    print(path, file=worker.stdin, flush=True)
    return float(worker.stdout.readline())


rows = []
with (
    start(Path(vg.__file__).parents[1]) as this,
    start(sys.argv[2]) as earlier,
    tempfile.TemporaryDirectory() as folder,
):
    np.save(path := Path(folder, "clip.npy"), vg.sample_clip(2))
    seconds(this, path), seconds(earlier, path)  # Both have then finished compiling.
    for name, options in SETS.items():
        times = []
        for clip in vg.read_dataset(name, Path(sys.argv[1], name), **options):
            np.save(path, clip.video)
            times += [[seconds(this, path), seconds(earlier, path)] for _ in range(2)]
        now, before = np.mean(times, axis=0)
        rows.append({"set": name, "seconds": now, "earlier": before, "speed": before / now})
print(markdown(rows))
