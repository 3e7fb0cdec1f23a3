"""What the learned merge score sees of two neighbouring regions.

Everything is a sum over nodes or base edges, so that it is refreshed by adding.
"""

import numpy as np

from vidgraph.algorithms.agglomeration import Regions
from vidgraph.algorithms.grouping import sum_rows
from vidgraph.features.standard import centroids, in_working_pixels, working_flow
from vidgraph.graph.core import VideoGraph
from vidgraph.support.errors import InputError
from vidgraph.support.jit import kernel, subroutine

# The node attributes that are read, with the shape of a row.
_NODE_NEEDS = {
    "area": (),
    "y": (),
    "x": (),
    "lab": (3,),
    "lab_std": (3,),
    "flow": (2,),
    "contour": (),
    "lab_histogram": (3, 8),
    "contour_embedding": (12,),
}
_EDGE_NEEDS = ("boundary", "motion_boundary", "length", "overlap", "visible")

# The first column of each node sum. Those from _LAB on are weighted by size.
_SIZE = 0  # voxels
_RIM = 1  # the length of the nodes' borders
_LINKS = 2  # their overlap in time
_LAB = 3
_LAB2 = 6  # its squared norm
_GRAIN = 7  # the spread of colour within nodes
_CONTOUR = 8
_FLOW = 9
_PLACE = 11  # x, y and frame
_PLACE2 = 14  # their squares; among the means, the extent along each
_EMBEDDING = 17
_HISTOGRAM = 29
_N_NODE = 53
_N_TRAITS = 7  # They follow the means.
# The edge sums hold a weight and then values weighted by it, in space and again in time.
_SPACE, _TIME, _N_EDGE = 0, 8, 15
N_FEATURES = 40


def has_region_features(graph: VideoGraph) -> bool:
    """Say whether the graph was built with the learned contours."""
    return set(_NODE_NEEDS) <= set(graph.node_attributes) and set(_EDGE_NEEDS) <= set(
        graph.edge_attributes
    )


def regions_of(graph: VideoGraph) -> Regions:
    """Return every node as a region, with the sums that `pair_features` reads.

    Lengths are in working pixels, and motion is relative to each frame's median.
    """
    value = graph.node_values
    for name, shape in _NODE_NEEDS.items():
        if value(name).shape[1:] != shape:
            raise InputError(f"{name!r} needs rows of shape {shape}; give your own another name")
    zoom = graph.pixels.zoom if graph.has_pixels else np.ones(2)
    area, flow = value("area") / zoom.prod(), working_flow(graph)
    for t in range(graph.n_frames):
        if len(nodes := graph.nodes_in(t)):
            flow[nodes] -= np.median(flow[nodes], axis=0)
    place = np.column_stack([in_working_pixels(graph, centroids(graph)), graph.frame])
    lab, deviation = value("lab"), value("lab_std")

    nodes = np.empty((graph.n_nodes, _N_NODE))
    nodes[:, _LAB:_LAB2] = lab
    nodes[:, _LAB2] = np.einsum("ij,ij->i", lab, lab)
    nodes[:, _GRAIN] = np.sqrt(np.einsum("ij,ij->i", deviation, deviation))
    nodes[:, _CONTOUR] = value("contour")
    nodes[:, _FLOW:_PLACE] = flow
    nodes[:, _PLACE:_PLACE2] = place
    nodes[:, _PLACE2:_EMBEDDING] = place**2 + np.outer(area, [1 / 12, 1 / 12, 0])
    nodes[:, _EMBEDDING:_HISTOGRAM] = value("contour_embedding")
    nodes[:, _HISTOGRAM:] = value("lab_histogram").reshape(graph.n_nodes, -1)

    temporal = graph.base.mask("temporal")
    weight, cue, motion_boundary = np.zeros((3, graph.n_edges))
    weight[~temporal] = graph.edge_values("length", "spatial") / zoom.mean()
    weight[temporal] = graph.edge_values("overlap", "temporal") / zoom.prod()
    cue[~temporal] = graph.edge_values("boundary", "spatial")
    cue[temporal] = graph.edge_values("visible", "temporal")
    motion_boundary[~temporal] = graph.edge_values("motion_boundary", "spatial")
    nodes[:, _SIZE] = area
    edges = _edge_sums(graph.edges, temporal, weight, cue, motion_boundary, nodes)

    nodes[:, _LAB:] *= area[:, None]
    touch = edges[:, [_SPACE, _TIME]]
    nodes[:, _RIM:_LAB] = sum(sum_rows(end, touch, graph.n_nodes) for end in graph.edges.T)
    return Regions(graph.edges, nodes, edges)


@subroutine
def _gap(rows: np.ndarray, a: int, b: int, start: int, stop: int) -> float:
    total = rows.dtype.type(0)
    for k in range(start, stop):
        total += (rows[a, k] - rows[b, k]) * (rows[a, k] - rows[b, k])
    return np.sqrt(total)


@kernel
def _edge_sums(
    pairs: np.ndarray,
    temporal: np.ndarray,
    weights: np.ndarray,
    cue: np.ndarray,
    motion_boundary: np.ndarray,
    nodes: np.ndarray,
) -> np.ndarray:
    """`cue` is the boundary strength of a spatial edge, and the visible share of a temporal one."""
    sums = np.zeros((len(pairs), _N_EDGE), np.float32)
    for e in range(len(pairs)):
        a, b = pairs[e, 0], pairs[e, 1]
        weight, row = weights[e], sums[e, _TIME if temporal[e] else _SPACE :]
        motion = _gap(nodes, a, b, _FLOW, _PLACE)
        row[0] = weight
        row[1] = weight * cue[e]
        row[2] = weight * np.sqrt(_gap(nodes, a, b, _LAB, _LAB2))
        row[3] = weight * _gap(nodes, a, b, _EMBEDDING, _HISTOGRAM)
        row[4] = weight * motion / (motion + 1)
        if temporal[e]:  # The overlap, as a share of both nodes and of the smaller.
            row[5] = weight * weight / (nodes[a, _SIZE] + nodes[b, _SIZE])
            row[6] = weight * min(weight / min(nodes[a, _SIZE], nodes[b, _SIZE]), 1.0)
        else:  # The square and the root tell an even border from one with a gap.
            row[5] = weight * motion_boundary[e]
            row[6] = weight * cue[e] * cue[e]
            row[7] = weight * np.sqrt(cue[e])
    return sums


@subroutine
def _root4(x: float) -> float:
    """A cheap stand-in for the logarithm."""
    return np.sqrt(np.sqrt(np.float32(x)))


@kernel
def region_means(sums: np.ndarray) -> np.ndarray:
    """Turn node sums into means, spreads and traits, once for all of a region's pairs."""
    means = np.empty((len(sums), _N_NODE + _N_TRAITS), np.float32)
    for i in range(len(sums)):
        row, size = means[i], sums[i, _SIZE]
        for k in range(_N_NODE):
            row[k] = sums[i, k] * (1 / size if k >= _LAB else 1)
        spread = row[_LAB2] - row[_LAB] ** 2 - row[_LAB + 1] ** 2 - row[_LAB + 2] ** 2
        for k in range(3):
            variance = sums[i, _PLACE2 + k] / size - (sums[i, _PLACE + k] / size) ** 2
            row[_PLACE2 + k] = np.sqrt(12 * max(variance, 0.0) + 1)  # The extent, were it a box.
        width, height, frames = row[_PLACE2], row[_PLACE2 + 1], row[_PLACE2 + 2]
        speed = np.sqrt(row[_FLOW] * row[_FLOW] + row[_FLOW + 1] * row[_FLOW + 1])
        row[_N_NODE] = _root4(size / frames)  # area
        row[_N_NODE + 1] = 1 / min(frames, 8)  # brevity
        row[_N_NODE + 2] = _root4(max(spread, 0.0))  # of colour, between nodes
        row[_N_NODE + 3] = np.sqrt(row[_GRAIN])
        row[_N_NODE + 4] = np.sqrt(row[_CONTOUR])
        row[_N_NODE + 5] = speed / (speed + 1)
        row[_N_NODE + 6] = np.sqrt(size / (frames * width * height))  # compactness
    return means


@kernel
def pair_features(pairs: np.ndarray, means: np.ndarray, edge_sums: np.ndarray) -> np.ndarray:
    """Return (N_FEATURES, n_pairs) float32. None grows with the clip's length."""
    f = np.empty((N_FEATURES, len(pairs)), np.float32)
    for e in range(len(pairs)):
        larger = int(means[pairs[e, 0], _SIZE] <= means[pairs[e, 1], _SIZE])
        a, b = pairs[e, 1 - larger], pairs[e, larger]
        rim = float(np.float32(edge_sums[e, _SPACE]))
        links = float(np.float32(edge_sums[e, _TIME]))
        # The edges' means, along the shared border and through time.
        per_rim, per_link = 1 / max(rim, 1e-6), 1 / max(links, 1e-6)
        for k in range(1, _TIME):
            f[k - 1, e] = edge_sums[e, k] * per_rim
        for k in range(_TIME + 1, _N_EDGE):
            f[k - 2, e] = edge_sums[e, k] * per_link
        # How they touch: whether in space and in time, in what mix, and how much of the smaller.
        f[13, e], f[14, e] = min(rim, 1.0), min(links, 1.0)
        f[15, e] = links / (links + 3 * rim)
        f[16, e] = np.sqrt(rim / (means[a, _RIM] + 1))
        f[17, e] = np.sqrt(links / (means[a, _LINKS] + 1))
        # Their gaps in lightness, chroma, embedding, motion, both histograms, place and size.
        f[18, e] = np.sqrt(abs(means[a, _LAB] - means[b, _LAB]))
        f[19, e] = np.sqrt(_gap(means, a, b, _LAB + 1, _LAB2))
        f[20, e] = _gap(means, a, b, _EMBEDDING, _HISTOGRAM)
        motion = _gap(means, a, b, _FLOW, _PLACE)
        f[21, e] = motion / (motion + 1)
        f[22, e] = _gap(means, a, b, _HISTOGRAM, _HISTOGRAM + 8)
        f[23, e] = _gap(means, a, b, _HISTOGRAM + 8, _N_NODE)
        f[24, e] = np.sqrt(_gap(means, a, b, _PLACE, _PLACE + 2))
        f[25, e] = _root4(means[a, _SIZE] / means[b, _SIZE])
        for k in range(_N_TRAITS):
            f[26 + k, e], f[33 + k, e] = means[a, _N_NODE + k], means[b, _N_NODE + k]
    return f


def joint_extent(regions: Regions) -> np.ndarray:
    """Return, per pair, the standard deviation of position in its union, in working pixels."""
    return _joint_extent(regions.pairs, regions.node_sums)


@kernel
def _joint_extent(pairs: np.ndarray, sums: np.ndarray) -> np.ndarray:
    extent = np.empty(len(pairs), np.float32)
    for e in range(len(pairs)):
        a, b = pairs[e, 0], pairs[e, 1]
        size, variance = sums[a, _SIZE] + sums[b, _SIZE], 0.0
        for k in range(2):
            mean = (sums[a, _PLACE + k] + sums[b, _PLACE + k]) / size
            variance += (sums[a, _PLACE2 + k] + sums[b, _PLACE2 + k]) / size - mean * mean
        extent[e] = np.sqrt(max(variance, 0.0))
    return extent
