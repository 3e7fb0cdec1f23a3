"""A built graph as a region table, with the sums that the learned merge score is made from.

Lengths and areas are in working pixels. A column that stands for a mean holds the mean times its
weight: ``size`` for regions, and ``length`` or ``overlap`` for borders.
"""

import math

import numpy as np

from vidgraph.algorithms.grouping import mean_rows, sum_rows
from vidgraph.algorithms.regions import Regions, join_rows
from vidgraph.cues.semantics import N_COMPONENTS
from vidgraph.features.objectness import own_motion
from vidgraph.features.semantics import objectness, semantics
from vidgraph.features.standard import centroids, in_working_pixels
from vidgraph.graph.core import VideoGraph
from vidgraph.graph.pooling import find_pairs
from vidgraph.support.errors import InputError
from vidgraph.support.jit import kernel, subroutine
from vidgraph.support.parallel import row_blocks, spread

REGION_MEANS = [
    ("lab", (3,)),
    ("lab_squared", ()),  # With the mean, it gives the variance of colour between nodes.
    ("texture", ()),  # The standard deviation of colour within nodes.
    ("contour", ()),
    ("object", ()),
    ("flow", (2,)),  # Relative to the camera's.
    ("moving", ()),  # The length of that, as a share of the frame's fastest.
    ("position", (3,)),  # x, y and frame
    ("position_squared", (3,)),
    ("embedding", (12,)),
    ("semantic", (N_COMPONENTS,)),
    ("lightness_histogram", (8,)),
    ("chroma_histogram", (16,)),
]
REGION = np.dtype(
    [(name, np.float64) for name in ("size", "n_nodes", "perimeter", "overlap")]
    + [(name, np.float64, shape) for name, shape in REGION_MEANS]
)
_N_MEANS = sum(math.prod(shape) for _, shape in REGION_MEANS)
BORDER = np.dtype(
    [
        (name, np.float32)
        for name in (
            # Within frames. The square and the root tell an even border from one with a gap.
            *("length", "boundary", "boundary_squared", "boundary_root", "motion_boundary"),
            *("color_step", "embedding_step", "semantic_step", "flow_step"),
            # Between frames. The shares are the overlap over both nodes' areas, and the smaller's.
            *("overlap", "visible", "share_of_both", "share_of_smaller"),
            *("color_change", "embedding_change", "semantic_change", "flow_change"),
            # The log odds that the user's ``attributes=`` add, as a mean over `contact`.
            *("contact", "shift"),
        )
    ]
)

OVERLAP_PER_LENGTH = 4  # In ``contact``, so many pixels of overlap count as one of border.
_FLOW_NOISE = 0.3  # working pixels a frame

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
    "object": (),
    "semantic": (N_COMPONENTS,),
    "own_motion": (2,),
}
# Other contours come with no embedding. The rest can be made from the pixels.
_OPTIONAL = {"contour_embedding", "object", "semantic", "own_motion"}
_EDGE_NEEDS = {"boundary", "motion_boundary", "length", "overlap", "visible"}


def _merges_its_parent(graph: VideoGraph) -> bool:
    """Say whether this is a region graph, or is made from one."""
    return graph.parent is not None and not graph.has_pixels


def has_region_features(graph: VideoGraph) -> bool:
    """Say whether the graph has the attributes that `regions_of` reads."""
    if graph.parent is not None and _merges_its_parent(graph):
        return has_region_features(graph.parent)
    needs = _NODE_NEEDS.keys() - (_OPTIONAL if graph.has_pixels else set())
    return needs <= set(graph.node_attributes) and set(graph.edge_attributes) >= _EDGE_NEEDS


def regions_of(graph: VideoGraph, first_frame: int = 0) -> Regions:
    """Return every node as a `REGION`, and every base edge as a `BORDER`.

    `first_frame` places a window of a longer video in time.
    """
    if _merges_its_parent(graph):
        return _inherited(graph)
    value = graph.node_values
    for name, shape in _NODE_NEEDS.items():
        values = graph.node_attributes.get(name)
        if values is not None and (values.shape[1:] != shape or not np.isfinite(values).all()):
            raise InputError(
                f"{name!r} needs finite rows of shape {shape}; give your own another name"
            )
    zoom = graph.pixels.zoom if graph.has_pixels else np.ones(2)
    area, flow = value("area") / zoom.prod(), in_working_pixels(graph, own_motion(graph))
    position = np.column_stack(
        [in_working_pixels(graph, centroids(graph)), graph.frame + first_frame]
    )

    lab, deviation, histograms = value("lab"), value("lab_std"), value("lab_histogram")
    means = {
        "size": area,
        "n_nodes": np.ones(graph.n_nodes),
        "lab": lab,
        "lab_squared": np.einsum("ij,ij->i", lab, lab),
        "texture": np.sqrt(np.einsum("ij,ij->i", deviation, deviation)),
        "contour": value("contour"),
        "object": objectness(graph),
        "flow": flow,
        "moving": _share_of_fastest(np.hypot(*flow.T), graph.frame),
        "position": position,
        # A square of area A has a variance of A / 12 about its centre.
        "position_squared": position**2 + np.outer(area, [1 / 12, 1 / 12, 0]),
        "embedding": graph.node_attributes.get("contour_embedding", 0 * area[:, None]),
        "semantic": semantics(graph),
        "lightness_histogram": histograms[:, 0],
        "chroma_histogram": histograms.reshape(graph.n_nodes, -1)[:, 8:],
    }
    nodes = np.empty(graph.n_nodes, REGION)

    def fill(block: slice) -> None:
        for name, column in means.items():
            nodes[name][block] = column[block]

    spread(fill, row_blocks(graph.n_nodes, 4096))

    spatial, temporal = graph.base.mask("spatial"), graph.base.mask("temporal")
    contact, cue, motion_boundary = np.zeros((3, graph.n_edges))
    contact[spatial] = graph.edge_values("length", "spatial") / zoom.mean()
    contact[temporal] = graph.edge_values("overlap", "temporal") / zoom.prod()
    cue[spatial] = graph.edge_values("boundary", "spatial")
    cue[temporal] = graph.edge_values("visible", "temporal")
    motion_boundary[spatial] = graph.edge_values("motion_boundary", "spatial")
    if (added := graph.base.mask("added")).any():
        # An added edge has no border to look at. It is read as a typical one, so that only the
        # likeness of its two ends speaks for it or against it.
        for column in (contact, cue, motion_boundary):
            column[added] = column[spatial].mean() if spatial.any() else 1

    def add_up(block: slice) -> np.ndarray:
        values = temporal[block], contact[block], cue[block], motion_boundary[block]
        return _border_sums(graph.edges[block], *values, nodes)

    edges = join_rows(spread(add_up, row_blocks(graph.n_edges, 1 << 15)))

    # Only now do the means become sums.
    sums = _means_of(nodes)
    spread(lambda b: np.multiply(sums[b], area[b, None], out=sums[b]), row_blocks(graph.n_nodes))
    touch = np.column_stack([edges["length"], edges["overlap"]])
    at_first, at_second = (sum_rows(end, touch, graph.n_nodes) for end in graph.edges.T)
    nodes["perimeter"], nodes["overlap"] = (at_first + at_second).T
    return Regions(graph.edges, nodes, edges)


def _inherited(graph: VideoGraph) -> Regions:
    """Add up the parent's table, and put its borders in the order of the graph's own edges."""
    assert graph.parent is not None and graph.from_parent is not None
    merged = regions_of(graph.parent).merged(graph.from_parent)
    row = find_pairs(merged.pairs, graph.edges, graph.n_nodes)
    edges = np.zeros(graph.n_edges, BORDER)
    edges[row >= 0] = merged.edges[row[row >= 0]]
    if (added := row < 0).any():
        means = merged.nodes.copy()
        _means_of(means)[:] /= means["size"][:, None]
        # As in `regions_of`, an added edge is read as a typical border.
        borders, each = merged.edges, np.ones(added.sum())
        length = max(float(borders["length"].sum()), 1.0)
        edges[added] = _border_sums(
            graph.edges[added],
            np.zeros(len(each), bool),
            each * length / max(len(borders), 1),
            each * borders["boundary"].sum() / length,
            each * borders["motion_boundary"].sum() / length,
            means,
        )
    return Regions(graph.edges, merged.nodes, edges)


def _means_of(nodes: np.ndarray) -> np.ndarray:
    """Return a plain view of the columns of `REGION_MEANS`."""
    return nodes.view(np.float64).reshape(len(nodes), -1)[:, -_N_MEANS:]


def _share_of_fastest(speed: np.ndarray, frame: np.ndarray) -> np.ndarray:
    """Scale each frame's speeds by their power mean, which lies near the top but is no outlier."""
    fastest = mean_rows(frame, (speed**2) ** 2, int(frame.max()) + 1) ** 0.25
    return np.minimum(speed / (2 * fastest[frame] + _FLOW_NOISE), 1)


@subroutine
def gap(a: np.ndarray, b: np.ndarray) -> float:
    """Return the Euclidean distance between two short vectors."""
    total = a.dtype.type(0)
    for k in range(len(a)):
        total += (a[k] - b[k]) * (a[k] - b[k])
    return np.sqrt(total)


@kernel
def _border_sums(
    pairs: np.ndarray,
    temporal: np.ndarray,
    contact: np.ndarray,
    cue: np.ndarray,
    motion_boundary: np.ndarray,
    means: np.ndarray,
) -> np.ndarray:
    """`cue` is the boundary strength of a spatial edge, and the visible share of a temporal one."""
    sums = np.zeros(len(pairs), BORDER)
    for e in range(len(pairs)):
        a, b, border, weight = means[pairs[e, 0]], means[pairs[e, 1]], sums[e], contact[e]
        color, embedding = np.sqrt(gap(a.lab, b.lab)), gap(a.embedding, b.embedding)
        semantic, flow = gap(a.semantic, b.semantic), gap(a.flow, b.flow)
        flow /= flow + 1
        border.contact = weight / OVERLAP_PER_LENGTH if temporal[e] else weight
        if temporal[e]:
            border.overlap = weight
            border.visible = weight * cue[e]
            border.share_of_both = weight * weight / (a.size + b.size)
            border.share_of_smaller = weight * min(weight / min(a.size, b.size), 1.0)
            border.color_change = weight * color
            border.embedding_change = weight * embedding
            border.semantic_change = weight * semantic
            border.flow_change = weight * flow
        else:
            border.length = weight
            border.boundary = weight * cue[e]
            border.boundary_squared = weight * cue[e] * cue[e]
            border.boundary_root = weight * np.sqrt(cue[e])
            border.motion_boundary = weight * motion_boundary[e]
            border.color_step = weight * color
            border.embedding_step = weight * embedding
            border.semantic_step = weight * semantic
            border.flow_step = weight * flow
    return sums
