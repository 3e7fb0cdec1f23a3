"""The time of each stage on one core, beside its floor: the bare library call, or one pass."""

import os
import timeit
from importlib import resources
from unittest import mock

import cv2
import numpy as np
from scipy.sparse.csgraph import dijkstra

import vidgraph as vg
from vidgraph.builder import QUALITY
from vidgraph.cues.contours import learned_contours
from vidgraph.cues.cuts import is_scene_cut
from vidgraph.cues.flow import estimate_flow
from vidgraph.cues.superpixels import contour_superpixels
from vidgraph.features.standard import measure
from vidgraph.video.pixels import to_grey, to_lab


def best(function):
    return 1000 * min(timeit.repeat(function, number=1, repeat=5))


def stage_table(video):
    """Return rows of milliseconds a frame."""
    graph = vg.build_graph(video)
    pixels, n = graph.pixels, graph.n_frames
    first, second = pixels.rgb(0), pixels.rgb(1)
    a, b, ids = to_grey(first), to_grey(second), pixels.node_map[0].ravel()
    result, counts = vg.segment(graph), np.bincount(graph.frame)
    network = cv2.dnn.readNetFromONNX(str(resources.files("vidgraph.cues") / "contours.onnx"))
    blob, dis = cv2.dnn.blobFromImage(first, size=(336, 224)), cv2.DISOpticalFlow_create(0)

    def one_pass():
        return np.bincount(ids, pixels.contours[0].ravel())

    # name: the call, the frames that it covers, its floor, and what that is
    stages = {
        "contours": (
            lambda: learned_contours(first, QUALITY),
            1,
            lambda: (network.setInput(blob), network.forward()),
            "the network alone",
        ),
        "flow, both ways": (
            lambda: (estimate_flow(a, b), estimate_flow(b, a)),
            1,
            lambda: (dis.calc(a, b, None), dis.calc(b, a, None)),
            "DIS at its fastest",
        ),
        "scene cuts": (
            lambda: is_scene_cut(first, second),
            1,
            one_pass,
            "one pass",
        ),
        "superpixels": (
            lambda: contour_superpixels(pixels.contours[0], to_lab(first), 400),
            1,
            one_pass,
            "one pass",
        ),
        "attributes": (lambda: measure(pixels, counts, []), n, one_pass, "one pass"),
        "merging": (lambda: vg.segment(graph), n, one_pass, "one pass"),
        "volume": (result.volume, n, lambda: result.labels.take(ids), "one look-up"),
    }
    threads = cv2.getNumThreads()
    cv2.setNumThreads(1)
    with mock.patch.dict(os.environ, VIDGRAPH_THREADS="1"):
        rows = [
            {
                "stage": name,
                "ms a frame": best(call) / frames,
                "floor": best(floor),
                "which is": what,
            }
            for name, (call, frames, floor, what) in stages.items()
        ]
    cv2.setNumThreads(threads)
    matrices = [graph.subgraph(t).to_scipy("boundary") for t in range(n)]
    fresh = [graph.subgraph() for _ in range(5)]
    histograms = best(lambda: vg.geodesic_histograms(fresh.pop())) / n
    scipy = timeit.timeit(lambda: list(map(dijkstra, matrices)), number=1) * 1000 / n
    name, what = "geodesic histograms, all cores", "SciPy's Dijkstra"
    return [*rows, {"stage": name, "ms a frame": histograms, "floor": scipy, "which is": what}]
