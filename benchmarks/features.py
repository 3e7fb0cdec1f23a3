"""Time every public feature, through the API and the command line, at two sizes.

python benchmarks/features.py

The clips are generated, and nothing was tuned to them. The large one has ten times the frames,
so a growth far above 10 marks work that grows faster than its job.
"""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import matplotlib
import numpy as np
from matplotlib import pyplot
from PIL import Image

import vidgraph as vg
from vidgraph.pipeline.tables import markdown
from vidgraph.viz.overlay import encode_video

SIZE = (180, 320)


def draw(plot, *arguments):
    plot(*arguments)
    pyplot.gcf().canvas.draw()
    pyplot.close()


def api_calls(movie, truth, folder):
    """Yield (name, call). Each feature gets a copy of the graph, with nothing cached."""
    frames = np.asarray(vg.read_video(movie))
    graph = vg.build_graph(frames)
    result = vg.segment(graph)
    yield "read_video", lambda: np.asarray(vg.read_video(movie))
    yield "build_graph", lambda: vg.build_graph(frames)
    yield "pool", lambda: (graph.pool(frames), graph.pool(frames, "boundaries"))
    yield (
        "distances_from",
        lambda: [vg.distances_from(graph, 0, metric=m) for m in ("geodesic", "minimax")],
    )
    for feature in (
        vg.geodesic_histograms,
        vg.trajectory_edges,
        vg.galasso_affinities,
        vg.mrf_potentials,
    ):
        yield feature.__name__, lambda f=feature, g=graph.subgraph(): f(g)  # noqa: B008
    for method in vg.list_methods():
        yield f"segment, {method}", lambda m=method: vg.segment(frames, m, n_segments=50)
    yield "cut and volume", lambda: result.cut(20).volume()
    yield "tables", lambda: (result.segment_table(), result.position_table(), graph.edge_table())
    for export in (graph.to_networkx, graph.to_igraph, graph.to_scipy):
        yield export.__name__, export
    yield "to_graphml", lambda: graph.to_graphml(folder / "g.graphml")
    yield "save", lambda: graph.save(folder / "g.h5")
    yield "load_graph", lambda: vg.load_graph(folder / "g.h5")
    for name in ("r.npz", "r.h5", "r.tif", "masks", "r.mp4", "r.csv"):
        yield f"write_result, {name}", lambda n=name: vg.write_result(result, folder / n)
    yield "evaluate", lambda: vg.evaluate(result, truth, frames)
    clip = vg.Clip("clip", vg.read_video(frames), [truth], np.arange(len(truth)))
    yield "benchmark with BPR and VPR", lambda: vg.benchmark([clip], precision_recall=True)
    yield "plot.graph", lambda: draw(vg.plot.graph, graph)
    yield "plot.distance_field", lambda: draw(vg.plot.distance_field, graph, 0, 9)
    for plot in (vg.plot.segments, vg.plot.dendrogram, vg.plot.time_slice):
        yield f"plot.{plot.__name__}", lambda p=plot: draw(p, result)
    yield "write_explorer", lambda: vg.write_explorer(result, folder / "page.html")
    yield "propagate", lambda: vg.propagate(frames, {0: truth[0] - 1})
    yield "segment_long", lambda: vg.segment_long(movie, folder / "long.h5", window=40)


def commands(folder):
    for line in (
        "--help",
        "segment in/clip.mp4 -o r.npz",
        "graph in/clip.mp4 -o g.h5",
        "evaluate r.npz truth.npy",
        "explore in/clip.mp4 -o page.html",
        "propagate in/clip.mp4 --mask 0 mask.png -o r.h5",
        "compare in/clip.mp4",
        "batch in -o out",
    ):
        command = [sys.executable, "-m", "vidgraph", *line.split()]
        yield (
            f"vidgraph {line.split()[0]}",
            lambda c=command: subprocess.run(c, cwd=folder, check=True, capture_output=True),
        )


def time_all(n_frames, with_commands=True):
    seconds, truth = {}, vg.sample_truth(n_frames, SIZE)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "in").mkdir()
        with open(movie := folder / "in/clip.mp4", "wb") as file:
            encode_video(file, vg.sample_clip(n_frames, SIZE), 25)
        np.save(folder / "truth.npy", truth)
        Image.fromarray(truth[0] - 1).save(folder / "mask.png")
        for calls in (api_calls(movie, truth, folder), commands(folder) if with_commands else ()):
            for label, call in calls:
                start = time.perf_counter()
                call()
                seconds[label] = time.perf_counter() - start
    return seconds


matplotlib.use("Agg")
time_all(2, with_commands=False)  # Warm up.
small, large = time_all(10), time_all(100)
print(
    markdown(
        [
            {"feature": k, "10 frames (s)": s, "100 frames (s)": large[k], "growth": large[k] / s}
            for k, s in small.items()
        ]
    )
)
