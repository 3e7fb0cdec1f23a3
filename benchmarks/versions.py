"""The default method beside an earlier version, in one run.

python benchmarks/versions.py DATA_DIR FOLDER_OF_THE_EARLIER_VERSION [--quick]

It times Chen and DAVIS from an array to a label volume, and the command from a 1080p file to an
.h5 file. Each version runs in processes of its own, and the two take turns. Version 0.2.0 needs an
older PyAV beside it: pip install --no-deps --target FOLDER_OF_THE_EARLIER_VERSION "av<19.2".
"""

import argparse
import subprocess
import sys
import tempfile
from itertools import islice
from pathlib import Path

import full_hd
import numpy as np

import vidgraph as vg
from vidgraph.support.spreadsheets import markdown

WORKER = """
import sys, time, numpy as np, vidgraph as vg
for path in sys.stdin:
    frames = np.load(path.strip())
    start, cpu = time.perf_counter(), time.process_time()
    vg.segment(frames, n_segments=100).volume()
    print(time.perf_counter() - start, time.process_time() - cpu, flush=True)
"""
SETS = {"chen": {}, "davis": {"stop": 30, "scale": 0.5}}


def start(folder):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    return subprocess.Popen([sys.executable, "-c", WORKER], cwd=folder, text=True, **pipes)


def seconds(worker, path):
    print(path, file=worker.stdin, flush=True)
    return [float(word) for word in worker.stdout.readline().split()]


def summary(name, times):
    """Compare (runs, versions, clocks) seconds, by the wall and by the processor."""
    (now, now_cpu), (before, before_cpu) = np.mean(times, axis=0)
    speeds = {"speed": before / now, "in CPU time": before_cpu / now_cpu}
    return {"input": name, "seconds": now, "earlier": before} | speeds


def from_arrays(data, versions, path, n_clips):
    with start(versions[0]) as this, start(versions[1]) as earlier:
        for name, options in SETS.items():
            times = []
            for clip in islice(vg.read_dataset(name, data / name, **options), n_clips):
                np.save(path, clip.video)
                if not times:
                    seconds(this, path), seconds(earlier, path)  # They may compile.
                times += [[seconds(this, path), seconds(earlier, path)] for _ in range(2)]
            yield summary(name, times)


def from_a_file(data, versions, folder, repeats):
    full_hd.write_clip(data, clip := folder / "clip.mp4")

    def run(*options):
        return [
            full_hd.measure(code, clip, *options, "-o", folder / f"{i}.h5")[:2]
            for i, code in enumerate(versions)
        ]

    run(*full_hd.WARM_UP)
    return summary("1080p file", [run() for _ in range(repeats)])


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("data", type=Path)
parser.add_argument("earlier", type=Path)
parser.add_argument("--quick", action="store_true", help="two clips a set, and the file once")
given = parser.parse_args()
both = Path(vg.__file__).parents[1], given.earlier
with tempfile.TemporaryDirectory() as scratch:
    rows = [*from_arrays(given.data, both, Path(scratch, "clip.npy"), 2 if given.quick else None)]
    rows.append(from_a_file(given.data, both, Path(scratch), 1 if given.quick else 2))
print(markdown(rows))
