"""What the parts share: their inputs, clocks and tables.

A part is a function of a `Run` that yields tables, as lists of dicts, and lines of text. The first
line of its docstring is its entry in ``--help``. Each topic lists its own in `PARTS`.
"""

import gc
import subprocess
import sys
import tempfile
import time
import timeit
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path

import numpy as np

import vidgraph as vg

THIS_VERSION = Path(vg.__file__).parents[1]
# Unless a part says otherwise, Chen is whole, and DAVIS is 30 frames of each clip at half size.
SETS = {"chen": {}, "davis": {"stop": 30, "scale": 0.5}}
TRIAL_CLIPS, TRIAL_FRAMES = 2, 6


@dataclass
class Run:
    """The command's arguments, and the bars that parts have missed so far."""

    data: Path
    out: Path
    earlier: Path | None = None
    trial: bool = False
    missed: list[str] = field(default_factory=list)

    def clips(self, name, **options):
        """Yield the clips of a data set; `options` are those of `read_dataset`."""
        if self.trial:
            options["stop"] = TRIAL_FRAMES
        return self.some(vg.read_dataset(name, self.data / name, **options))

    def files(self, pattern):
        """Return the paths under DATA_DIR that match, in order. None at all is an error."""
        if not (paths := sorted(self.data.glob(pattern))):
            sys.exit(f"nothing matches {self.data / pattern}")
        return paths

    def some(self, items):
        """Yield all the items, or in a trial the first few."""
        return islice(items, TRIAL_CLIPS if self.trial else None)

    def frames(self, count=None):
        """Return this number of frames, or in a trial a few."""
        return TRIAL_FRAMES if self.trial else count

    def require(self, held, bar):
        """Note a bar that was missed. The scores of a trial mean nothing, so it misses none."""
        if not held and not self.trial:
            self.missed.append(bar)


def seconds(call, repeats=1, clock=time.perf_counter):
    """Return the least time that `call` takes in some runs."""
    # timeit would turn the garbage collector off, which users do not.
    return min(timeit.repeat(call, gc.enable, clock, repeat=repeats, number=1))


_TIMER = """
import sys, time, numpy as np, vidgraph as vg
for path in sys.stdin:
    frames = np.load(path.strip())
    wall, cpu = time.perf_counter(), time.process_time()
    {statement}
    print(time.perf_counter() - wall, time.process_time() - cpu, flush=True)
"""


@contextmanager
def timer_in(checkout, statement):
    """Give a function from `frames` to the wall and CPU seconds of `statement`.

    The version at `checkout` runs it in a process of its own, so two versions can take turns.
    """
    command = [sys.executable, "-c", _TIMER.format(statement=statement)]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with (
        tempfile.TemporaryDirectory() as folder,
        subprocess.Popen(command, cwd=checkout, text=True, **pipes) as worker,
    ):

        def timed(frames):
            np.save(path := Path(folder, "clip.npy"), frames)
            print(path, file=worker.stdin, flush=True)
            return [float(word) for word in worker.stdout.readline().split()]

        timed(vg.sample_clip(6))  # It may compile.
        yield timed


def means(rows):
    """Return the mean of each column."""
    return {name: np.mean([row[name] for row in rows]) for name in rows[0]}


def by_clip(scores):
    """Return a table of the scores under each clip's name, and of their means."""
    scores = scores | {"mean": means(list(scores.values()))}
    return [{"clip": name} | row for name, row in scores.items()]


def with_margin(gap, digits=3):
    """Return a row of `Report.difference` as text, with its 95% margin."""
    return f"{gap['difference']:+.{digits}f} ± {gap['high'] - gap['difference']:.{digits}f}"


def class_iou(found, wanted, classes):
    """Return the mean IoU of these classes, in two arrays of ids."""
    pairs = ((found == label, wanted == label) for label in classes)
    return np.mean([(a & b).sum() / (a | b).sum() for a, b in pairs])
