"""From each frame's ids to the nodes of a graph."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from vidgraph.cues.superpixels import connected_pieces
from vidgraph.cues.supervoxels import supervoxels
from vidgraph.cues.upsampling import enlarge
from vidgraph.features.standard import measure
from vidgraph.graph.core import VideoGraph
from vidgraph.support import limits
from vidgraph.support.errors import InputError
from vidgraph.support.parallel import spread

SHORTER = "use segment_long, a frame range or a stride"


def supervoxel_graph(graph: VideoGraph) -> VideoGraph:
    """Return the graph of GBH's finest level, on the frames and cues that `graph` owns."""
    old = graph.pixels
    ids = supervoxels([old.rgb(t) for t in range(len(old))], old.backward, old.linked)
    ids[old.node_map < 0] = -1
    node_map = np.array(spread(lambda frame: connected_pieces(frame, -1), ids))
    same_size = old.size == old.working_size
    runs = [old.runs.copy() if same_size else enlarge(frame, old.size) for frame in node_map]
    counts = number_nodes(node_map, runs)
    starts = np.cumsum([0, *map(len, runs)])
    voxels = measure(
        replace(old, node_map=node_map, runs=np.vstack(runs), run_starts=starts), counts, []
    )
    keep_ids(voxels, "supervoxel", ids)
    return voxels


def keep_ids(graph: VideoGraph, name: str, ids: np.ndarray) -> None:
    """Store the id that a (T, h, w) volume gives each node as the attribute `name`."""
    per_node = np.zeros(graph.n_nodes + 1, ids.dtype)  # The last takes the left-out pixels.
    per_node[graph.pixels.node_map] = ids
    graph.set_node_values(name, per_node[:-1])


def number_nodes(node_map: np.ndarray, runs: Sequence[np.ndarray]) -> np.ndarray:
    """Turn per-frame ids into node numbers in place, and return each frame's count."""
    counts = node_map.max(axis=(1, 2)).astype(np.int64) + 1
    if not counts.any():
        raise InputError("every pixel is background, so the graph would have no nodes")
    limits.check_limit("nodes", counts.sum(), limits.NODES, SHORTER)
    firsts = (counts.cumsum() - counts).tolist()

    def shift(t: int) -> None:
        for ids in (node_map[t], runs[t][:, 0]):
            ids += np.int32(firsts[t]) * (ids >= 0)

    spread(shift, range(len(counts)))
    return counts
