"""How much longer each method and solver takes on ten times the frames.

python benchmarks/growth.py [VIDEO] [--frames 10] [--only NAME...]

The video is a generated one by default. The long clip is its first 100 frames, and the short time
is the mean over stretches of those, so both hold the same scene. Times are CPU seconds on one
thread, the least of a few runs, so other programs disturb them little.
"""

import argparse
import os
import time
import timeit
from functools import partial

import numpy as np

import vidgraph as vg
from vidgraph.support.spreadsheets import markdown

SIZE = (180, 320)


def embedding(frames):
    graph = vg.build_graph(frames)
    affinity = graph.edge_values("affinity")
    return partial(vg.spectral_embedding, graph.n_nodes, graph.edges, affinity, 7)


def potts(frames):
    graph = vg.build_graph(frames)
    costs = np.abs(graph.node_values("lab")[:, :1] - np.linspace(0, 100, 8)) / 50
    return partial(vg.minimize_potts, costs, graph.edges, graph.edge_values("affinity"))


def method(name, frames):
    return lambda: vg.segment(frames, name).volume()


def seconds(call, repeats):
    return min(timeit.repeat(call, timer=time.process_time, number=1, repeat=repeats))


calls = {name: partial(method, name) for name in vg.list_methods()}
calls |= {"spectral_embedding": embedding, "minimize_potts": potts}
parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("video", nargs="?")
parser.add_argument("--frames", type=int, default=10, help="in the short clip")
parser.add_argument("--only", nargs="+", choices=calls, default=list(calls))
parser.add_argument("--repeats", type=int, default=2)
given = parser.parse_args()
os.environ["VIDGRAPH_THREADS"] = "1"
n = given.frames
source = vg.read_video(given.video, stop=10 * n) if given.video else vg.sample_clip(10 * n, SIZE)
frames, rows = np.asarray(source), []
if len(frames) < 10 * n:
    parser.error(f"the video has only {len(frames)} frames")
for name in given.only:
    prepare = calls[name]
    prepare(frames[:n])()  # It may compile.
    short = np.mean([seconds(prepare(frames[t : t + n]), given.repeats) for t in (n, 4 * n, 8 * n)])
    long = seconds(prepare(frames), given.repeats)
    times = {f"{n} frames (s)": short, f"{10 * n} frames (s)": long}
    rows.append({"name": name} | times | {"growth": long / short})
print(markdown(rows))
