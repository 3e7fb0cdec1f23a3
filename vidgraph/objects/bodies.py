"""From one frame's foreground to its instances, before any is linked.

An instance is a connected piece, unless several upright bodies stand in it side by side. Those are
told by their heads, as in W4 (Haritaoglu, Harwood and Davis 2000). What is still wrong, such as one
body in two pieces or one behind another, is for the linker to settle from other frames.
"""

import cv2
import numpy as np
from scipy.signal import find_peaks
from scipy.sparse.csgraph import dijkstra

from vidgraph.algorithms.edges import adjacency
from vidgraph.algorithms.grouping import best_rows, count_pairs, count_rows
from vidgraph.graph.core import VideoGraph
from vidgraph.objects.evidence import frame_edges, nodes_of, places, saturate, subtraction

# The widest gap within one object: over the root of the foreground's area, and in working pixels.
_BRIDGED, _WIDEST_GAP = 0.4, 12
# These are shares of a piece's height.
_HEAD = 0.08  # A head rises so far above the notch beside it.
_TALL = 0.6  # A body's least height.
_JOINT = 0.4  # Bodies that share a longer border with no contour on it are one.
_UPRIGHT = 1.3  # The least ratio of a whole body's height to its width, in standard deviations.
_COMPARABLE = 0.3  # Of the largest body's area.
_COLOR_UNIT = 8.0  # Lab units that count as half a sure border.
_SIDEWAYS = 1.5  # The length of a step sideways by the piece's height, in sure borders.


def part_into_instances(graph: VideoGraph, t: int, nodes: np.ndarray) -> np.ndarray:
    """Return an instance id for each node of frame `t`, or 0 for the background.

    `nodes` is the (h, w) foreground: each pixel's node, counted within the frame, or -1.
    """
    inside, own = nodes >= 0, nodes_of(graph, t)
    mask = np.uint8(inside)
    if subtraction(graph).backgrounds[t] is None:
        # A moving camera follows its object behind posts and branches, which cut it in pieces.
        bridge = 1 + 2 * round(min(_BRIDGED * np.sqrt(inside.sum()), _WIDEST_GAP) / 2)
        mask = cv2.morphologyEx(mask, cv2.MORPH_CLOSE, np.ones((bridge, bridge), np.uint8))
    n_ids, pieces, boxes, _ = cv2.connectedComponentsWithStats(mask)
    node, within, shared = count_pairs(nodes[inside], pieces[inside])
    ids, most = np.zeros(own.stop - own.start + 1, np.int32), best_rows(node, shared)
    ids[node[most]] = within[most]
    for piece, (left, top, width, height, _) in enumerate(boxes.tolist()):
        if not piece or min(width, height) < 8 or 2 * width < height:  # No room for two.
            continue
        window = np.s_[top : top + height, left : left + width]
        own_pixels = ids[nodes[window]] == piece
        skyline = np.zeros(width + 2)
        skyline[1:-1] = (height - own_pixels.argmax(axis=0)) * own_pixels.any(axis=0)
        heads = find_peaks(skyline, _TALL * height, prominence=max(2, _HEAD * height))[0] - 1
        if len(heads) > 1:
            part = np.where(own_pixels, nodes[window], -1)
            body = _bodies(graph, t, window, part, heads.tolist()) * (ids[:-1] == piece)
            ids[:-1][body > 0] = n_ids + body[body > 0] - 1
            n_ids += body.max()
    return ids[:-1]


def _bodies(
    graph: VideoGraph, t: int, window: tuple[slice, slice], part: np.ndarray, heads: list[int]
) -> np.ndarray:
    """Number the bodies in one piece from 0, for each node. `heads` are columns of the window."""
    inside, height, x = part >= 0, len(part), places(graph)[nodes_of(graph, t), 0]
    edges = frame_edges(graph, t)
    rows = np.flatnonzero((count_rows(part, len(x)) > 0)[edges.pairs].all(axis=1))
    (u, v), lab = edges.pairs[rows].T, graph.node_values("lab")[nodes_of(graph, t)] / _COLOR_UNIT
    apart = edges.border_chance[rows] + saturate(((lab[u] - lab[v]) ** 2).sum(axis=1), 1)
    lengths = adjacency(len(x), edges.pairs[rows], apart + _SIDEWAYS * abs(x[u] - x[v]) / height)
    weak = (1 - cv2.dilate(graph.pixels.contours[t][window], np.ones((1, 3)))).clip(0)
    # The frame's lower edge cuts a near body short.
    upright = _UPRIGHT * (0.7 if window[0].stop == graph.pixels.working_size[0] else 1)
    while len(heads) > 1:
        # Each body grows from the nodes under its head, along the shortest paths.
        node, head, shared = count_pairs(part[:, heads], np.tile(range(len(heads)), (height, 1)))
        seeds, body = best_rows(node, shared), np.zeros(len(x), int)
        body[node[seeds]] = head[seeds]
        source = dijkstra(lengths, True, node[seeds], True, min_only=True)[2]
        nearest = np.abs(x[:, None] - window[1].start - heads).argmin(axis=1)
        body = np.where(source >= 0, body[source.clip(0)], nearest)
        painted = np.where(inside, body[part], -1)
        pixels = [np.argwhere(painted == i) for i in range(len(heads))]
        sizes = np.array(list(map(len, pixels)))
        meets = (painted[:, 1:] != painted[:, :-1]) & inside[:, 1:] & inside[:, :-1]
        joints = np.bincount(painted[:, 1:][meets], weak[:, 1:][meets], len(heads))
        unfit = [
            len(p) <= _COMPARABLE * sizes.max()
            or np.ptp(p[:, 0]) < _TALL * height
            or p[:, 0].std() < upright * p[:, 1].std()
            or joint > _JOINT * height
            for p, joint in zip(pixels, joints, strict=True)
        ]
        if not any(unfit):
            return body
        del heads[np.where(unfit, sizes, np.inf).argmin()]
    return np.zeros(len(x), int)
