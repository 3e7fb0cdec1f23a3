"""Point trajectories, and the edges between nodes that share them."""

import numpy as np

from vidgraph.algorithms.grouping import count_rows, group_pairs
from vidgraph.cues.tracking import track_points
from vidgraph.graph.attributes import EdgeSet
from vidgraph.graph.core import VideoGraph
from vidgraph.graph.pooling import find_pairs
from vidgraph.support import limits
from vidgraph.support.checks import check_count

GAPS = (1, 2, 4, 8, 16, 32, 64)


def _working_points(graph: VideoGraph, step: int) -> np.ndarray:
    check_count("step", step)
    p = graph.pixels
    return graph.cached(
        ("trajectories", step), lambda: track_points(p.rgb, p.forward, p.backward, p.linked, step)
    )


def trajectories(graph: VideoGraph, step: int = 4) -> np.ndarray:
    """Track points through the flow; a track ends where it is hidden or meets a motion boundary.

    Parameters
    ----------
    graph : VideoGraph
    step : int
        The spacing of new points, in working pixels.

    Returns
    -------
    points : (n_points,) structured ndarray
        Fields ``track``, ``frame``, ``y`` and ``x``, in the video's pixels, sorted by track and
        frame. ``pandas.DataFrame`` takes it as it is.

    References
    ----------
    Sundaram, Brox and Keutzer, "Dense point trajectories by GPU-accelerated large displacement
    optical flow", ECCV 2010.

    Examples
    --------
    >>> import vidgraph as vg
    >>> graph = vg.build_graph(vg.sample_clip(3, (48, 64)), 30)
    >>> points = trajectories(graph)
    >>> points[points["track"] == 0]["frame"][:2].tolist()
    [0, 1]
    """
    points = _working_points(graph, step).copy()
    for name, zoom in zip("yx", graph.pixels.zoom, strict=True):
        points[name] = (points[name] + 0.5) * zoom - 0.5
    return points


def trajectory_edges(
    graph: VideoGraph, step: int = 4, gaps: tuple[int, ...] | None = GAPS
) -> EdgeSet:
    """Join the nodes that a trajectory passes through, `gaps` frames apart.

    Doubling gaps reach as far as all pairs would, while edges grow in step with nodes.

    Parameters
    ----------
    graph : VideoGraph
    step : int
        The spacing of new points, in working pixels.
    gaps : tuple of int or None
        In frames. None joins all frames of a track, so edges grow with the square of its length.

    Returns
    -------
    EdgeSet
        With the affinities ``shared`` (a count of tracks), ``dice`` and ``jaccard``.

    Examples
    --------
    >>> import vidgraph as vg
    >>> graph = vg.build_graph(vg.sample_clip(3, (48, 64)), 30)
    >>> tracks = graph.add_edge_set("tracks", trajectory_edges(graph))
    >>> list(tracks.attributes)
    ['shared', 'dice', 'jaccard']
    """
    points = _working_points(graph, step)
    y, x = (points[name].round().astype(int) for name in "yx")
    node, track = graph.pixels.node_map[points["frame"], y, x], points["track"].copy()
    if gaps is None:
        lengths = np.bincount(track)
        limits.check_dense(16 * int((lengths**2).sum()), "join fewer gaps, or fewer frames")
        gaps = tuple(range(1, lengths.max(initial=0)))
    ends = [np.empty((2, 0), np.int32)]
    for gap in gaps:
        check_count("a gap", gap)
        same = np.flatnonzero(track[gap:] == track[:-gap])
        ends.append(np.array([node[same], node[same + gap]]))
    u, v = np.hstack(ends)
    pairs, group = group_pairs(u, v, graph.n_nodes)
    shared = count_rows(group, len(pairs))
    both = count_rows(node, graph.n_nodes)[pairs].sum(axis=1)
    edges = EdgeSet(pairs, graph.frame)
    edges.set("shared", shared, "affinity")
    edges.set("dice", 2 * shared / both, "affinity")
    edges.set("jaccard", shared / (both - shared), "affinity")
    return edges


def trajectory_overlap(graph: VideoGraph, pairs: np.ndarray | None = None) -> np.ndarray:
    """Return the Jaccard overlap of tracks on `pairs`, by default the temporal edges.

    Parameters
    ----------
    graph : VideoGraph
    pairs : (n, 2) ndarray of int, optional

    Returns
    -------
    overlap : (n,) ndarray of float
        An affinity from 0 to 1: the tracks through both nodes, over those through either.

    Examples
    --------
    >>> import vidgraph as vg
    >>> graph = vg.build_graph(vg.sample_clip(3, (48, 64)), 30)
    >>> overlap = trajectory_overlap(graph)
    >>> graph.set_edge_values("tracks", overlap, role="affinity", kind="temporal")
    >>> bool(0 < overlap.mean() < 1)
    True
    """
    pairs = graph.edges_of("temporal") if pairs is None else pairs
    gaps = np.unique(np.abs(np.diff(graph.frame[pairs])))
    shared = trajectory_edges(graph, gaps=tuple(gaps[gaps > 0].tolist()))
    return np.append(shared.values("jaccard"), 0)[find_pairs(shared.pairs(), pairs, graph.n_nodes)]
