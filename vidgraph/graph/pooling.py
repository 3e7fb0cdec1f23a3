"""From pixels to nodes and boundaries, and back."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from vidgraph.algorithms.grouping import count_pairs, count_rows, group_pairs, mean_rows
from vidgraph.cues.superpixels import borders
from vidgraph.graph.runs import decode
from vidgraph.graph.structure import Structure
from vidgraph.support import limits
from vidgraph.support.checks import check_choice, check_count
from vidgraph.support.errors import InputError
from vidgraph.support.parallel import spread
from vidgraph.video.pixels import resize, resize_labels


def paint(graph: Structure, values: np.ndarray, frame: int | None, fill: Any) -> np.ndarray:
    """See `VideoGraph.paint`."""
    filler = np.full(
        (1, *values.shape[1:]),
        fill,
        np.promote_types(values.dtype, np.min_scalar_type(fill)) if fill else values.dtype,
    )
    if frame is not None:
        check_count("frame", frame, 0, graph.shape[0] - 1)
        if not graph.has_pixels:
            return _paint_frame(graph, np.concatenate([values, filler]), frame)
        first, end = first_nodes(graph)[frame : frame + 2].tolist()
        return graph.pixels.paint(np.concatenate([values[first:end], filler]), frame, first)
    table = np.concatenate([values, filler])
    shape = (*graph.shape, *values.shape[1:])
    limits.check_dense(math.prod(shape) * table.itemsize, "ask for one frame at a time")
    painted = np.empty(shape, table.dtype)
    spread(lambda t: np.copyto(painted[t], _paint_frame(graph, table, t)), range(len(painted)))
    return painted


def _paint_frame(graph: Structure, table: np.ndarray, t: int) -> np.ndarray:
    """Return ``table[node]`` for each pixel of frame `t`; left-out pixels take the last row."""
    if graph.has_pixels or graph.drawing is None:
        return graph.pixels.paint(table, t)
    return table[decode(next(graph.drawing.runs([t])), graph.shape[1:])]


def pool(graph: Structure, array: np.ndarray, onto: str) -> np.ndarray:
    """See `VideoGraph.pool`."""
    check_choice("onto", onto, ("nodes", "boundaries"))
    n_frames, height, width = graph.shape
    fits = array.ndim in (3, 4) and array.size and len(array) == n_frames
    if (
        not fits
        or array.shape[1] > height
        or array.shape[2] > width
        or array.dtype.kind not in "biuf"
    ):
        raise InputError(
            f"the array must be numbers of shape {graph.shape} or on a coarser grid, with any "
            f"features on a last axis, got {array.shape} {array.dtype}"
        )
    if onto == "nodes" and not graph.has_pixels:
        return _pool_regions(graph, array)
    coarse, size = array.shape[:3] != graph.shape, graph.pixels.working_size
    if onto == "boundaries" and not coarse:
        return pool_boundaries(graph, lambda t: resize(array[t].astype(np.float64), size))
    cells = np.arange(array.shape[1] * array.shape[2], dtype=np.int32).reshape(array.shape[1:3])
    cell_of = resize_labels(cells, size if onto == "boundaries" else (height, width))
    if onto == "boundaries":
        return _along_borders(
            graph,
            lambda t, p, q, border, n: mean_cells(
                np.tile(border, 2), cell_of.take(np.append(p, q)), array[t], n
            ),
        )
    local = np.append(np.arange(graph.n_nodes) - first_nodes(graph)[graph.frame], -1)

    def pool_frame(t: int) -> np.ndarray:
        nodes, n = graph.pixels.paint(local, t), len(graph.nodes_in(t))
        return mean_cells(nodes, cell_of, array[t], n) if coarse else mean_rows(nodes, array[t], n)

    return np.concatenate(spread(pool_frame, range(graph.n_frames)))


def _pool_regions(graph: Structure, array: np.ndarray) -> np.ndarray:
    """Average over nodes that span frames, a frame at a time."""
    cells = np.arange(array.shape[1] * array.shape[2], dtype=np.int32).reshape(array.shape[1:3])
    cell_of, numbers = (
        resize_labels(cells, graph.shape[1:]),
        np.append(np.arange(graph.n_nodes), -1),
    )
    sums, volume = np.zeros((graph.n_nodes, *array.shape[3:])), np.zeros(graph.n_nodes)
    for t, grid in enumerate(array):
        nodes = _paint_frame(graph, numbers, t)
        area = count_rows(nodes, graph.n_nodes)
        sums += (mean_cells(nodes, cell_of, grid, graph.n_nodes).T * area).T
        volume += area
    return (sums.T / np.maximum(volume, 1)).T


def mean_cells(group: np.ndarray, cell: np.ndarray, grid: np.ndarray, n: int) -> np.ndarray:
    """Average a grid over `n` groups of pixels, each of which lies in one `cell` of it.

    The grid is never enlarged: the means are a sparse matrix of shares times its rows.
    """
    rows, columns, counts = count_pairs(group, cell)
    values = grid.reshape(grid.shape[0] * grid.shape[1], -1).astype(np.float64)
    shares = counts / np.bincount(rows, counts, n)[rows]
    means = csr_array((shares, (rows, columns)), (n, len(values))) @ values
    return means.reshape(n, *grid.shape[2:])


def first_nodes(graph: Structure) -> np.ndarray:
    """Return (T + 1,) offsets: a built graph numbers its nodes frame by frame."""
    return graph.cached(
        "first nodes", lambda: np.searchsorted(graph.frame, np.arange(graph.n_frames + 1))
    )


def local_map(graph: Structure, t: int) -> tuple[np.ndarray, int]:
    """Return frame `t`'s working-size node map, numbered from 0, and its node count."""
    first, end = first_nodes(graph)[t : t + 2].tolist()
    return np.maximum(graph.pixels.node_map[t] - first, -1), end - first


def per_node(graph: Structure, compute: Callable[[int, np.ndarray, int], np.ndarray]) -> np.ndarray:
    """Stack ``compute(t, local node map, node count)`` over the frames."""
    return np.concatenate(spread(lambda t: compute(t, *local_map(graph, t)), range(graph.n_frames)))


def pool_boundaries(
    graph: Structure,
    image_at: Callable[[int], np.ndarray],
    combine: Callable[[np.ndarray, np.ndarray], np.ndarray] = lambda a, b: (a + b) / 2,
) -> np.ndarray:
    """Average `combine` of the two sides of each spatial edge, in working-size images."""

    def average(t: int, p: np.ndarray, q: np.ndarray, border: np.ndarray, n: int) -> np.ndarray:
        image = image_at(t)
        flat = image.reshape(-1, *image.shape[2:])
        return mean_rows(border, combine(flat.take(p, axis=0), flat.take(q, axis=0)), n)

    return _along_borders(graph, average)


def _along_borders(graph: Structure, average: Callable[..., np.ndarray]) -> np.ndarray:
    """Return ``average(t, p, q, border, n_borders)``, as `borders` names them, by spatial edge."""

    def pool_frame(t: int) -> tuple[np.ndarray, np.ndarray]:
        p, q, pairs, border = borders(*local_map(graph, t))
        return pairs + first_nodes(graph)[t], average(t, p, q, border, len(pairs))

    pairs, means = map(np.concatenate, zip(*spread(pool_frame, range(graph.n_frames)), strict=True))
    return means[find_pairs(pairs, graph.edges_of("spatial"), graph.n_nodes)]


def find_pairs(known: np.ndarray, wanted: np.ndarray, n_nodes: int) -> np.ndarray:
    """Return the row in `known` of each `wanted` pair, in either order, or -1."""
    both = np.vstack([known, wanted])
    distinct, group = group_pairs(both[:, 0], both[:, 1], n_nodes)
    row = np.full(len(distinct), -1)
    row[group[: len(known)]] = np.arange(len(known))
    return row[group[len(known) :]]
