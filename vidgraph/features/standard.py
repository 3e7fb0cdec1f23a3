"""The attributes that every built graph has. docs/graph.md lists them with their units."""

from collections.abc import Iterator, Sequence

import cv2
import numpy as np

from vidgraph.algorithms.grouping import count_rows, group_pairs, sum_rows
from vidgraph.algorithms.histograms import count_bins, pair_distances, quantise, unit_mass
from vidgraph.cues.contours import EMBEDDING_STRIDE
from vidgraph.cues.flow import follow_flow, motion_boundaries
from vidgraph.cues.superpixels import borders
from vidgraph.graph.core import VideoGraph
from vidgraph.graph.pixels import Pixels
from vidgraph.support.jit import kernel
from vidgraph.support.parallel import spread
from vidgraph.video.pixels import lab_units, to_lab

LAB_BINS = 8
MIN_OVERLAP = 0.1  # Of the smaller node; slivers would double the edges and say nothing.

Columns = dict[str, np.ndarray]


def lab_bins(lab: np.ndarray, n_bins: int, chroma: float = 50) -> np.ndarray:
    """Bin 8-bit Lab: L over 0 to 100, and a and b over plus and minus `chroma`."""
    values = np.arange(256)
    color = quantise(values, 128 - chroma, 128 + chroma, n_bins)
    return cv2.LUT(lab, np.dstack([quantise(values, 0, 255, n_bins), color, color]))


def measure(
    pixels: Pixels,
    counts: np.ndarray,
    embeddings: Sequence[np.ndarray],
    rgb: Sequence[np.ndarray] = (),
) -> VideoGraph:
    """Make the graph of a node map with `counts` nodes a frame, with the standard attributes.

    Colour is measured on `rgb` if given: the frames with their light steadied.
    """
    first = np.append(0, counts.cumsum()).tolist()

    def local(t: int) -> np.ndarray:
        return np.maximum(pixels.node_map[t] - first[t], -1)

    def measure_frame(t: int) -> tuple[Columns, Columns, Columns]:
        ids, n = local(t), int(counts[t])
        lab = to_lab(rgb[t] if rgb else pixels.rgb(t))
        nodes = _nodes(pixels, t, lab, ids, n, embeddings[t] if embeddings else None)
        if pixels.size != pixels.working_size:
            owners, lengths = pixels.runs[pixels.run_starts[t] : pixels.run_starts[t + 1]].T
            nodes["area"] = sum_rows(owners - first[t], lengths, n).astype(np.int64)
        spatial = _spatial_edges(pixels, t, ids, n)
        if t + 1 < len(pixels) and pixels.linked[t]:
            temporal = _temporal_edges(pixels, t, ids, n, local(t + 1), int(counts[t + 1]))
        else:
            temporal = {
                "pairs": spatial["pairs"][:0],
                "overlap": np.empty(0),
                "visible": np.empty(0),
            }
        spatial["pairs"] += first[t]
        temporal["pairs"] += first[t]
        return nodes, spatial, temporal

    nodes, spatial, temporal = zip(*spread(measure_frame, range(len(pixels)), "graph"), strict=True)
    edges = np.vstack([part.pop("pairs") for part in (*spatial, *temporal)])
    graph = VideoGraph(np.arange(len(pixels)).repeat(counts), edges, pixels)
    graph.set_node_values("source_frame", pixels.frame_numbers[graph.frame])
    graph.set_node_values("time", pixels.times[graph.frame])
    for name, values in _joined(nodes):
        graph.set_node_values(name, values)
    for name, values in _joined(spatial):
        role = "other" if name == "length" else "distance"
        graph.set_edge_values(name, values, role=role, kind="spatial")
    for name, values in _joined(temporal):
        graph.set_edge_values(name, values, role="affinity", kind="temporal")
    _add_distances(graph)
    return graph


def _joined(frames: Sequence[Columns]) -> Iterator[tuple[str, np.ndarray]]:
    """Join the frames' columns one at a time, and let go of their parts."""
    for name in list(frames[0]):
        yield name, np.concatenate([columns.pop(name) for columns in frames])


def _nodes(
    pixels: Pixels, t: int, lab: np.ndarray, ids: np.ndarray, n: int, embedding: np.ndarray | None
) -> Columns:
    flow = pixels.motion(t)
    sums, directions = _moments(ids, n, lab, flow, pixels.contours[t])
    area = sums[:, 0]
    means = sums[:, 1:] / area[:, None]
    centre, mean_lab, lab_squared, mean_flow, contour = np.hsplit(means, [2, 5, 8, 10])
    y, x = ((centre + 0.5) * pixels.zoom - 0.5).T
    columns = {
        "area": area.astype(np.int64),
        "y": y,
        "x": x,
        "lab": lab_units(mean_lab),
        "lab_std": np.sqrt(np.maximum(lab_squared - mean_lab**2, 0)) * [100 / 255, 1, 1],
        "channels": sum_rows(ids, pixels.frames[t], n) / area[:, None],
        "flow": mean_flow * pixels.zoom[::-1],
        "contour": contour[:, 0],
        "lab_histogram": unit_mass(count_bins(ids, lab_bins(lab, LAB_BINS, 40), n, LAB_BINS)),
        "flow_histogram": unit_mass(directions),
    }
    if embedding is not None:
        # It varies far more slowly than superpixels do, so its value at the centroid will do.
        cell = (centre[:, ::-1] + 0.5) / EMBEDDING_STRIDE - 0.5
        columns["contour_embedding"] = _sample(embedding, cell.astype(np.float32))
    return columns


@kernel
def _sample(grid: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Interpolate at (x, y). OpenCV limits the count, and SciPy takes one plane at a time."""
    height, width, depth = grid.shape
    values = np.empty((len(points), depth), np.float32)
    for i in range(len(points)):
        x, y = min(max(points[i, 0], 0), width - 1), min(max(points[i, 1], 0), height - 1)
        x0, y0 = int(x), int(y)
        x1, y1 = min(x0 + 1, width - 1), min(y0 + 1, height - 1)
        for k in range(depth):
            top = grid[y0, x0, k] + (x - x0) * (grid[y0, x1, k] - grid[y0, x0, k])
            bottom = grid[y1, x0, k] + (x - x0) * (grid[y1, x1, k] - grid[y1, x0, k])
            values[i, k] = top + (y - y0) * (bottom - top)
    return values


@kernel
def _moments(
    ids: np.ndarray, n: int, lab: np.ndarray, flow: np.ndarray, contours: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Sum 1, y, x, Lab, its square, flow and contour per node, and speed by octant."""
    sums, directions = np.zeros((n, 12)), np.zeros((n, 8), np.float32)
    for y in range(ids.shape[0]):
        for x in range(ids.shape[1]):
            i = ids[y, x]
            if i < 0:
                continue
            sums[i, 0] += 1
            sums[i, 1] += y
            sums[i, 2] += x
            for c in range(3):
                value = float(lab[y, x, c])
                sums[i, 3 + c] += value
                sums[i, 6 + c] += value * value
            dx, dy = flow[y, x, 0], flow[y, x, 1]
            sums[i, 9] += dx
            sums[i, 10] += dy
            sums[i, 11] += contours[y, x]
            octant = int(abs(dy) > abs(dx))
            octant = 3 - octant if dx < 0 else octant
            directions[i, 7 - octant if dy < 0 else octant] += np.sqrt(dx * dx + dy * dy)
    return sums, directions


def _spatial_edges(pixels: Pixels, t: int, ids: np.ndarray, n: int) -> Columns:
    p, q, pairs, border = borders(ids, n)
    steps = count_rows(border, len(pairs))

    def along_border(image: np.ndarray) -> np.ndarray:
        return sum_rows(border, image.take(p) + image.take(q), len(pairs)) / (2 * steps)

    return {
        "pairs": pairs,
        "boundary": along_border(pixels.contours[t]),
        "motion_boundary": along_border(motion_boundaries(pixels.motion(t))),
        "length": steps * pixels.zoom.mean(),
    }


def _temporal_edges(
    pixels: Pixels, t: int, ids: np.ndarray, n: int, next_ids: np.ndarray, n_next: int
) -> Columns:
    target, visible = follow_flow(pixels.forward[t], pixels.backward[t])
    landed = np.append(np.where(next_ids < 0, -1, next_ids + n), np.int32(-1)).take(target)
    pairs, group = group_pairs(ids.ravel(), landed, n + n_next)
    overlap = count_rows(group, len(pairs))
    areas = np.append(count_rows(ids, n), count_rows(next_ids, n_next))
    kept = overlap >= MIN_OVERLAP * np.minimum(areas[pairs[:, 0]], areas[pairs[:, 1]])
    return {
        "pairs": pairs[kept],
        "overlap": overlap[kept] * pixels.zoom.prod(),
        "visible": (sum_rows(group, visible.view(np.uint8), len(pairs)) / overlap)[kept],
    }


def contact(graph: VideoGraph) -> np.ndarray:
    """Return how much each edge's nodes touch, in pixels; 1 where the graph does not say."""
    weights = np.ones(graph.n_edges)
    for name, kind in (("length", "spatial"), ("overlap", "temporal")):
        if name in graph.edge_attributes:
            weights[graph.base.mask(kind)] = np.maximum(graph.edge_values(name, kind), 1e-9)
    return weights


def sizes(graph: VideoGraph) -> np.ndarray:
    """Return each node's area; 1 where the graph does not say."""
    areas = graph.node_attributes.get("area", np.ones(graph.n_nodes)).astype(np.float64)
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
    color = pair_distances(graph.node_values("lab"), graph.edges)
    motion = pair_distances(working_flow(graph), graph.edges)
    u, v = graph.edges_of("temporal").T
    area = graph.node_values("area")
    covered = np.minimum(graph.edge_values("overlap", "temporal") / np.minimum(area[u], area[v]), 1)
    separation = np.append(graph.edge_values("boundary", "spatial"), 0.3 * (1 - covered))
    distance = 0.55 * separation + 0.3 * color / (color + 20) + 0.15 * motion / (motion + 2)
    graph.set_edge_values("color", color)
    graph.set_edge_values("distance", distance)
    graph.set_edge_values("affinity", np.exp(-distance / 0.1), role="affinity")
