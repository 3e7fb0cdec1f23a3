"""The time of every public feature, through the API and the command line.

The clips are generated, and nothing was tuned to them. The large one has ten times the frames,
so a growth far above 10 marks work that grows faster than its job.
"""

import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import matplotlib
import numpy as np
from matplotlib import pyplot
from PIL import Image

import vidgraph as vg
from vidgraph.video.encoding import encode_video

SIZE = (180, 320)


def draw(plot, *arguments):
    plot(*arguments)
    pyplot.gcf().canvas.draw()
    pyplot.close()


def exchange_calls(graph):
    for export in (graph.to_networkx, graph.to_igraph, graph.to_scipy):
        yield export.__name__, export
    yield "from_networkx", partial(vg.VideoGraph.from_networkx, graph.to_networkx())
    yield "from_igraph", partial(vg.VideoGraph.from_igraph, graph.to_igraph())


def algorithm_calls(graph, frames):
    affinity, times = graph.edge_values("affinity"), range(graph.n_frames)
    costs = np.abs(graph.node_values("lab")[:, :1] - np.linspace(0, 100, 8)) / 50
    yield "detect_boundaries", lambda: list(map(vg.detect_boundaries, frames))
    yield (
        "frame_distances",
        lambda: [vg.frame_distances(graph, t, weight="boundary") for t in times],
    )
    yield "fit_weibull", lambda: vg.fit_weibull(graph.edge_values("color"))
    yield (
        "spectral_embedding",
        lambda: vg.spectral_embedding(graph.n_nodes, graph.edges, affinity, 7),
    )
    yield "minimize_potts", lambda: vg.minimize_potts(costs, graph.edges, affinity)


def plot_arguments(graph, result, clip):
    spectral = vg.segment(graph, "spectral")
    report = vg.benchmark([clip], counts=(10, 50), precision_recall=True)
    potts = np.eye(2)[[0, 1, 0]], [(0, 1), (1, 2)], [1, 2]
    vg.geodesic_histograms(graph)
    return {
        "graph": [graph],
        "values": [graph, "area"],
        "distance_field": [graph, 0, 9],
        "geodesic_histogram": [graph, 0],
        "histogram_bin": [graph, 0, 1],
        "histogram_similarity": [graph, 0, 1],
        "segments": [result],
        "dendrogram": [result],
        "time_slice": [result],
        "side_by_side": [{"default": result, "spectral": spectral}],
        "eigenvectors": [spectral],
        "eigengap": [spectral.details["eigenvalues"]],
        "laplacian": [graph.subgraph(0)],
        "weibull": [vg.fit_weibull(graph.edge_values("color"))],
        "cut_network": potts,
        "expansion_move": [*potts, [0, 1, 0], 1],
        "energy": [vg.minimize_potts(*potts).energies],
        "score_by_count": [report.summary],
        "precision_recall": [report.curves["agglomerative"]],
    }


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
    strokes = {len(truth) // 2: truth[len(truth) // 2]}
    for method in ("geodesic", "minimax", "random-walk", "potts"):
        yield (
            f"spread_labels, {method}",
            partial(vg.spread_labels, graph.subgraph(), strokes, method),
        )
    for method in vg.list_methods():
        yield f"segment, {method}", lambda m=method: vg.segment(frames, m, n_segments=50)
    yield "cut and volume", lambda: result.cut(20).volume()
    yield "tables", lambda: (result.segment_table(), result.position_table(), graph.edge_table())
    yield from exchange_calls(graph)
    yield "to_graphml", lambda: graph.to_graphml(folder / "g.graphml")
    yield "save", lambda: graph.save(folder / "g.h5")
    yield "load_graph", lambda: vg.load_graph(folder / "g.h5")
    for name in ("r.npz", "r.h5", "r.tif", "masks", "r.mp4", "r.csv", "r.json"):
        yield f"write_result, {name}", lambda n=name: vg.write_result(result, folder / n)
    yield "evaluate", lambda: vg.evaluate(result, truth, frames)
    clip = vg.Clip("clip", vg.read_video(frames), [truth], np.arange(len(truth)))
    yield "benchmark with BPR and VPR", lambda: vg.benchmark([clip], precision_recall=True)
    yield "evaluate_masks", lambda: vg.evaluate_masks(result.volume() % 4, truth - 1)
    yield from algorithm_calls(graph, frames)
    for plot, arguments in plot_arguments(graph, result, clip).items():
        yield f"plot.{plot}", lambda p=plot, a=arguments: draw(getattr(vg.plot, p), *a)
    yield "play", lambda: vg.play(result)
    yield "write_explorer", lambda: vg.write_explorer(result, folder / "page.html")
    yield "propagate", lambda: vg.propagate(frames, {0: truth[0] - 1})
    yield "find_objects", lambda: vg.find_objects(frames)
    yield "track", lambda: vg.track(frames, truth - 1)
    yield "border_chance", partial(vg.border_chance, graph.subgraph())
    yield "network_arrays", lambda: vg.network_arrays(graph)
    yield "result.save", lambda: result.save(folder / "whole.h5")
    yield "load_result and cut", lambda: vg.load_result(folder / "r.h5").cut(20).volume()
    yield "segment_long", lambda: vg.segment_long(movie, folder / "long.h5", window=40)


def commands(folder):
    for line in (
        "--help",
        "segment in/clip.mp4 -o r.npz",
        "graph in/clip.mp4 -o g.h5",
        "evaluate r.npz truth.npy",
        "explore in/clip.mp4 -o page.html",
        "propagate in/clip.mp4 --mask 0 mask.png -o r.h5",
        "objects in/clip.mp4 -o objects.h5",
        "cut long.h5 -k 20 -o cut.npz",
        "compare in/clip.mp4",
        "batch in -o out",
        "benchmark chen set",
        "demo",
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
        for kind, images in (("frames", vg.read_video(movie)), ("truth", truth)):
            (folder / "set" / kind / "clip").mkdir(parents=True)
            for t, image in enumerate(images):
                Image.fromarray(image).save(folder / "set" / kind / "clip" / f"{t}.png")
        for calls in (api_calls(movie, truth, folder), commands(folder) if with_commands else ()):
            for label, call in calls:
                start = time.perf_counter()
                call()
                seconds[label] = time.perf_counter() - start
    return seconds


def features(run):
    """Every feature and command at two sizes, and its growth. Timed."""
    matplotlib.use("Agg")
    small = time_all(2, with_commands=False)  # It may compile.
    if run.trial:
        yield [{"feature": name, "2 frames (s)": s} for name, s in small.items()]
        return
    small, large = time_all(10), time_all(100)
    yield [
        {"feature": k, "10 frames (s)": s, "100 frames (s)": large[k], "growth": large[k] / s}
        for k, s in small.items()
    ]


PARTS = (features,)
