"""The attributes that every built graph has. docs/graph.md lists them with their units."""

from collections.abc import Callable, Sequence

import cv2
import numpy as np

from vidgraph.algorithms.grouping import sum_rows
from vidgraph.algorithms.histograms import quantise, unit_mass
from vidgraph.algorithms.regions import join_rows
from vidgraph.cues.contours import EMBEDDING_STRIDE
from vidgraph.cues.flow import motion_boundaries
from vidgraph.features import frame_sums
from vidgraph.graph.core import VideoGraph
from vidgraph.graph.distances import standard_affinity, standard_distances
from vidgraph.graph.pixels import Pixels
from vidgraph.support.jit import kernel
from vidgraph.support.parallel import spread
from vidgraph.video.pixels import lab_units, to_lab

MIN_OVERLAP = 0.1  # Of the smaller node; slivers would double the edges and say nothing.
HISTOGRAM_CHROMA = 40  # ``lab_histogram`` covers a and b from minus this to plus this.


def lab_bins(lab: np.ndarray, n_bins: int, chroma: float = 50) -> np.ndarray:
    """Bin 8-bit Lab: L over 0 to 100, and a and b over plus and minus `chroma`."""
    return cv2.LUT(lab, _bin_table(n_bins, chroma)[None])


def _bin_table(n_bins: int, chroma: float) -> np.ndarray:
    levels = np.arange(256)
    color = quantise(levels, 128 - chroma, 128 + chroma, n_bins)
    return np.column_stack([quantise(levels, 0, 255, n_bins), color, color])


def measure(
    pixels: Pixels,
    counts: np.ndarray,
    embeddings: Sequence[np.ndarray],
    lab_of: Callable[[int], np.ndarray] | None = None,
) -> VideoGraph:
    """Make the graph of a node map with `counts` nodes a frame, with the standard attributes.

    Colour is measured on ``lab_of(t)`` if given: the frame in 8-bit Lab, with its light steadied.
    """
    first = np.append(0, counts.cumsum()).tolist()
    bin_of = _bin_table(frame_sums.LAB_BINS, HISTOGRAM_CHROMA)

    def local(t: int) -> np.ndarray:
        return np.maximum(pixels.node_map[t] - first[t], -1)

    def add_up(t: int) -> dict[str, np.ndarray]:
        ids, n, flow, contours = local(t), int(counts[t]), pixels.motion(t), pixels.contours[t]
        lab = lab_of(t) if lab_of else to_lab(pixels.rgb(t))
        nodes = frame_sums.node_sums(ids, n, lab, flow, contours, bin_of)
        touching, borders = frame_sums.border_sums(ids, n, contours, motion_boundaries(flow))
        joined, overlaps = touching[:0], np.empty(0, frame_sums.OVERLAP_SUMS)
        if t + 1 < len(pixels) and pixels.linked[t]:
            flows = pixels.forward[t], pixels.backward[t]
            joined, overlaps = frame_sums.overlap_sums(ids, n, local(t + 1), *flows)
        sums = {"nodes": nodes, "channels": sum_rows(ids, pixels.frames[t], n)}
        sums |= {"touching": touching + first[t], "borders": borders}
        sums |= {"joined": joined + first[t], "overlaps": overlaps}
        if pixels.size != pixels.working_size:
            owners, lengths = pixels.node_runs(t).T
            sums["area"] = sum_rows(owners - first[t], lengths, n)
        if embeddings:
            sums["embedding"] = _at_centroids(embeddings[t], nodes)
        return sums

    frames = spread(add_up, range(len(pixels)), "graph")
    sums = {name: join_rows([each.pop(name) for each in frames]) for name in list(frames[0])}
    areas = sums["nodes"]["area"].take(sums["joined"])
    kept = sums["overlaps"]["overlap"] >= MIN_OVERLAP * np.minimum(*areas.T)
    edges = np.vstack([sums["touching"], sums["joined"].compress(kept, axis=0)])
    graph = VideoGraph(np.arange(len(pixels)).repeat(counts), edges, pixels)
    _add_node_attributes(graph, sums)
    _add_edge_attributes(graph, sums["borders"], sums["overlaps"].compress(kept))
    _add_distances(graph)
    return graph


def _add_node_attributes(graph: VideoGraph, sums: dict[str, np.ndarray]) -> None:
    pixels, nodes = graph.pixels, sums["nodes"]

    def mean(total: np.ndarray) -> np.ndarray:
        return (total.T / nodes["area"]).T

    lab = mean(nodes["lab"])
    variance = np.maximum(mean(nodes["lab_squared"]) - lab**2, 0)
    attributes = {
        "source_frame": pixels.frame_numbers[graph.frame],
        "time": pixels.times[graph.frame],
        "area": sums.get("area", nodes["area"]).astype(np.int64),
        "y": (mean(nodes["y"]) + 0.5) * pixels.zoom[0] - 0.5,
        "x": (mean(nodes["x"]) + 0.5) * pixels.zoom[1] - 0.5,
        "lab": lab_units(lab),
        "lab_std": np.sqrt(variance) * [100 / 255, 1, 1],
        "channels": mean(sums["channels"]),
        "flow": mean(nodes["flow"]) * pixels.zoom[::-1],
        "contour": mean(nodes["contour"]),
        "lab_histogram": nodes["lab_votes"] / nodes["area"].astype(np.float32)[:, None, None],
        "flow_histogram": unit_mass(nodes["speed_by_direction"]),
    }
    if "embedding" in sums:
        attributes["contour_embedding"] = sums["embedding"]
    for name, values in attributes.items():
        graph.set_node_values(name, values)


def _add_edge_attributes(graph: VideoGraph, borders: np.ndarray, overlaps: np.ndarray) -> None:
    zoom, length, overlap = graph.pixels.zoom, borders["length"], overlaps["overlap"]
    for name, values, role, kind in (
        ("boundary", borders["boundary"] / length, "distance", "spatial"),
        ("motion_boundary", borders["motion_boundary"] / length, "distance", "spatial"),
        ("length", length * zoom.mean(), "other", "spatial"),
        ("overlap", overlap * zoom.prod(), "affinity", "temporal"),
        ("visible", overlaps["visible"] / overlap, "affinity", "temporal"),
    ):
        graph.set_edge_values(name, values, role=role, kind=kind)


@kernel
def _at_centroids(grid: np.ndarray, nodes: np.ndarray) -> np.ndarray:
    """Interpolate the embedding at each centroid: it varies far more slowly than superpixels do."""
    height, width, depth = grid.shape
    values = np.empty((len(nodes), depth), np.float32)
    for i, node in enumerate(nodes):
        x = min(max((node.x / node.area + 0.5) / EMBEDDING_STRIDE - 0.5, 0), width - 1)
        y = min(max((node.y / node.area + 0.5) / EMBEDDING_STRIDE - 0.5, 0), height - 1)
        x0, y0 = int(x), int(y)
        x1, y1 = min(x0 + 1, width - 1), min(y0 + 1, height - 1)
        for k in range(depth):
            top = grid[y0, x0, k] + (x - x0) * (grid[y0, x1, k] - grid[y0, x0, k])
            bottom = grid[y1, x0, k] + (x - x0) * (grid[y1, x1, k] - grid[y1, x0, k])
            values[i, k] = top + (y - y0) * (bottom - top)
    return values


def is_region_graph(graph: VideoGraph) -> bool:
    """Say whether each node is a segment, with a ``volume`` and a span of frames."""
    return {"segment", "volume", "first_frame", "last_frame"} <= graph.node_attributes.keys()


def contact(graph: VideoGraph) -> np.ndarray:
    """Return how much each edge's nodes touch, in pixels; 1 where the graph does not say.

    An added edge counts as much as the median border.
    """
    weights, touching = np.ones(graph.n_edges), graph.base.mask("touching")
    stated = [("length", "spatial"), ("overlap", "temporal")]
    for name, kind in [("contact", "touching")] if is_region_graph(graph) else stated:
        if name in graph.edge_attributes:
            weights[graph.base.mask(kind)] = np.maximum(graph.edge_values(name, kind), 1e-9)
    if not touching.all() and (spatial := graph.base.mask("spatial")).any():
        weights[~touching] = np.median(weights[spatial])
    return weights


def sizes(graph: VideoGraph) -> np.ndarray:
    """Return each node's area, or a segment's volume; 1 where the graph does not say."""
    name = "volume" if is_region_graph(graph) else "area"
    areas = graph.node_attributes.get(name, np.ones(graph.n_nodes)).astype(np.float64)
    return np.maximum(areas, 1e-9)


def centroids(graph: VideoGraph) -> np.ndarray:
    """Return each node's (x, y), in the video's pixels."""
    return np.column_stack([graph.node_values("x"), graph.node_values("y")])


def in_working_pixels(graph: VideoGraph, vectors: np.ndarray) -> np.ndarray:
    """Convert (n, 2) positions or flows, x first, so that constants suit every frame size."""
    return vectors / graph.pixels.zoom[::-1] if graph.has_pixels else vectors.astype(float)


def working_flow(graph: VideoGraph) -> np.ndarray:
    """Return each node's mean (dx, dy), in working pixels."""
    return in_working_pixels(graph, graph.node_values("flow"))


def _add_distances(graph: VideoGraph) -> None:
    u, v = graph.edges_of("temporal").T
    area = graph.node_values("area")
    covered = np.minimum(graph.edge_values("overlap", "temporal") / np.minimum(area[u], area[v]), 1)
    separation = np.append(graph.edge_values("boundary", "spatial"), 0.3 * (1 - covered))
    for name, values in standard_distances(
        graph, graph.edges, graph.pixels.zoom, separation
    ).items():
        graph.set_edge_values(name, values)
    graph.set_edge_values("affinity", standard_affinity(graph.edge_values("distance")))
