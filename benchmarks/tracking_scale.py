"""The time and memory of `vg.track` on 100 frames of generated cells, at a fixed density.

    python benchmarks/tracking_scale.py [CELLS ...]

Give the counts in rising order: the peak is that of the process so far, and includes the arrays.
"""

import resource
import sys
import time

from tracking import as_detected, grow, row, score

import vidgraph as vg
from vidgraph.samples.cells import Culture

N_FRAMES = 100

if __name__ == "__main__":
    vg.track(*vg.sample_cells()[:2])  # Compiling is not timed.
    for n_cells in map(int, sys.argv[1:] or (1000, 10000)):
        images, truth, parents = grow(
            Culture(n_cells, radius=6, cover=0.25, cycle=200), N_FRAMES, 0
        )
        masks = as_detected(truth, 0.02)
        wall, cpu = time.perf_counter(), time.process_time()
        tracks = vg.track(images, masks)
        wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20  # Linux counts KiB.
        print(
            f"{n_cells:,} cells in {images.shape}: {wall:.1f} s, {cpu:.1f} s of CPU, {peak:.2f} GiB"
        )
        print(" ", tracks, row("", score(tracks, masks, truth, parents)), flush=True)
        del images, truth, masks, tracks
