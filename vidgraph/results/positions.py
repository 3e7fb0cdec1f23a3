"""The table with a row for each segment in each frame."""

from collections.abc import Iterable
from itertools import repeat

import numpy as np

from vidgraph.algorithms.grouping import best_rows, mean_rows, sum_rows
from vidgraph.features.standard import is_region_graph, sizes
from vidgraph.graph.core import VideoGraph
from vidgraph.graph.footage import Footage
from vidgraph.graph.runs import boxes, cross, moments
from vidgraph.graph.tables import Table, flatten
from vidgraph.results.leaves import GraphLeaves, Leaves
from vidgraph.results.summaries import own_attributes
from vidgraph.support.errors import InputError
from vidgraph.video.clip import Video, VideoLike, read_video

BOX = ("y_start", "x_start", "y_stop", "x_stop")


def checked_source(video: VideoLike, shape: tuple[int, ...]) -> Video:
    """Open the video of a result of (T, H, W) `shape`."""
    source = read_video(video)
    if source.shape[:3] != shape:
        raise InputError(f"{source.name} has shape {source.shape[:3]}, but the result {shape}")
    return source


def painted_positions(leaves: Leaves, runs: Iterable[np.ndarray], video: Video | None) -> Table:
    """Return `Segmentation.position_table`, measured on each frame's runs of ids."""
    footage = leaves.footage
    n_frames, width = len(footage), footage.size[1]
    # Only the nodes of a graph lie in one frame each; other leaves hold sums over many.
    per_frame = isinstance(leaves, GraphLeaves) and not is_region_graph(leaves.graph)
    known = _node_columns(leaves.graph) if per_frame else {}
    nothing = repeat(None)
    beneath = leaves.runs(range(n_frames)) if known else nothing
    pictures = nothing if video is None else video
    frames = []
    for t, (ids, nodes, picture) in enumerate(zip(runs, beneath, pictures, strict=False)):
        present, row = np.unique(ids[:, 0], return_inverse=True)
        n, lengths = len(present), ids[:, 1]
        area, y, x = sum_rows(row, moments(lengths, width), n).T
        columns = {"segment": present, "frame": np.full(n, t, np.int32)}
        columns |= {"area": area.astype(np.int64), "y": y / area, "x": x / area}
        columns |= dict(zip(BOX, boxes(row, lengths, width, n).T, strict=True))
        if nodes is not None:
            node, owner, shared = cross(nodes, np.column_stack([row, lengths]))
            columns |= _pooled(known, node, np.where(node < 0, -1, owner), shared, n)
        if picture is not None:
            columns["channels"] = mean_rows(
                row.repeat(lengths), picture.reshape(-1, picture.shape[2]), n
            )
        frames.append({name: values[present > 0] for name, values in columns.items()})
    table = {name: np.concatenate([each[name] for each in frames]) for name in frames[0]}
    order = table["segment"].argsort(kind="stable")
    table = {name: values[order] for name, values in table.items()}
    segment, frame = table.pop("segment"), table.pop("frame")
    time = footage.times[frame] if footage.calibration.interval else np.full(len(frame), np.nan)
    when = {"frame": frame, "source_frame": footage.frame_numbers[frame], "time": time}
    return flatten({"segment": segment} | when | table | _in_units(table, footage))


def node_positions(graph: VideoGraph, labels: np.ndarray) -> Table:
    """Return `Segmentation.position_table` for a graph with no pixels."""
    known, nodes = graph.node_attributes, np.flatnonzero(labels > 0)
    keys = (labels[nodes].astype(np.int64) << 32) + graph.frame[nodes]
    _, first, row = np.unique(keys, return_index=True, return_inverse=True)
    when = {name: known[name] for name in ("frame", "source_frame", "time") if name in known}
    table = {name: values[nodes[first]] for name, values in ({"segment": labels} | when).items()}
    area = sizes(graph)[nodes]
    table["area"] = sum_rows(row, area, len(first)).round().astype(np.int64)
    averaged = {name: known[name] for name in "yx" if name in known} | _node_columns(graph)
    return flatten(table | _pooled(averaged, nodes, row, area, len(first)))


def _node_columns(graph: VideoGraph) -> Table:
    known = graph.node_attributes
    standard = {name: known[name] for name in ("channels", "original_id") if name in known}
    return standard | own_attributes(graph, taken=BOX)


def _pooled(known: Table, node: np.ndarray, row: np.ndarray, area: np.ndarray, n: int) -> Table:
    """Average node values over rows, given the `area` that each `node` has in each `row`.

    Ids have no mean, so a row takes the ``original_id`` that covers most of it.
    """
    inside = row >= 0
    cells, cell = np.unique(node[inside].astype(np.int64) * n + row[inside], return_inverse=True)
    (node, row), area = np.divmod(cells, n or 1), sum_rows(cell, area[inside], len(cells))
    columns = {name: mean_rows(row, values[node], n, area) for name, values in known.items()}
    if "original_id" in known:
        ids, index = np.unique(known["original_id"][node], return_inverse=True)
        votes, vote = np.unique(index * n + row, return_inverse=True)
        index, row = np.divmod(votes, n or 1)
        best = best_rows(row, sum_rows(vote, area, len(votes)))
        columns["original_id"] = np.zeros(n, ids.dtype)
        columns["original_id"][row[best]] = ids[index[best]]
    return columns


def _in_units(table: Table, footage: Footage) -> Table:
    """Return the place and area in the source's unit of length, if it states one."""
    size, unit = footage.calibration.pixel_size, footage.calibration.unit
    if not (size and unit):
        return {}
    return {
        f"y_{unit}": table["y"] * size[0],
        f"x_{unit}": table["x"] * size[1],
        f"area_{unit}2": table["area"] * (size[0] * size[1]),
    }
