"""The graph file: one versioned HDF5 file, with no pickle in it."""

import json
import os
import zlib
from collections.abc import Iterable, Iterator
from dataclasses import fields
from itertools import islice
from pathlib import Path
from typing import Any, TypeVar

import h5py
import numpy as np

from vidgraph import __version__
from vidgraph.algorithms.edges import check_edges
from vidgraph.graph.attributes import EdgeSet
from vidgraph.graph.drawing import PackedDrawing
from vidgraph.graph.footage import Footage
from vidgraph.graph.hdf5 import (
    append_rows,
    new_hdf5,
    read_array,
    read_note,
    write_array,
    write_notes,
)
from vidgraph.graph.pixels import Pixels
from vidgraph.graph.runs import checked_runs, pack, unpack
from vidgraph.graph.seals import EDITED, labels_are_sealed, labels_have_volumes
from vidgraph.graph.structure import Graph, Structure
from vidgraph.support.errors import InputError
from vidgraph.support.files import PathLike, atomic, reading
from vidgraph.support.parallel import stream
from vidgraph.video.calibration import Calibration
from vidgraph.video.label_files import check_text_heaps

FORMAT = "vidgraph-graph"
FORMAT_VERSION = 3
_FRAMES_AT_ONCE = 32
_MOVIE_SUFFIXES = (".mp4", ".m4v", ".mov", ".mkv", ".webm", ".avi", ".mpg", ".ts", ".mts")

Kind = TypeVar("Kind", bound=Footage)


def save(graph: Structure, path: PathLike) -> None:
    """See `VideoGraph.save`."""
    source = graph.source_path
    # A loaded graph may be saved again in its own place.
    source = None if source and is_graph_file(source) and not holds_result(source) else source
    with atomic(path, source) as scratch, new_hdf5(scratch) as file:
        write_graph(file, graph)


def write_graph(group: h5py.Group, graph: Structure, alone: bool = False) -> None:
    """Write a graph into an open group; `alone` leaves out its parents and its way to pixels."""
    write_notes(group, format=FORMAT, format_version=FORMAT_VERSION, version=__version__)
    # Names are stored beside numbered entries, since HDF5 reads a slash in a key as a path.
    nodes = group.create_group("nodes")
    for i, (name, values) in enumerate(graph.node_attributes.items()):
        write_notes(write_array(nodes, str(i), values), name=name)
    sets = group.create_group("edge_sets")
    for i, (name, edges) in enumerate([("", graph.base), *graph.edge_sets.items()]):
        entry = sets.create_group(str(i))
        write_notes(entry, name=name)
        write_array(entry, "pairs", edges.pairs())
        write_array(entry, "added", edges.mask("added"), compress=True)
        attributes = entry.create_group("attributes")
        for j, (key, attribute) in enumerate(edges.attributes.items()):
            stored = write_array(attributes, str(j), attribute.values)
            write_notes(stored, name=key, role=attribute.role, kind=attribute.kind or "")
    write_array(group, "dropped", graph.dropped)
    if not alone:
        _write_way_back(group, graph)
    write_notes(group, parts=" ".join(group))  # So that the loss of an optional part is noticed.


def _write_way_back(group: h5py.Group, graph: Structure) -> None:
    """Write what leads from the nodes to the pixels. Frames are stored once, by the first graph."""
    if graph.parent is not None and graph.from_parent is not None:
        write_graph(group.create_group("parent"), graph.parent)
        write_array(group, "from_parent", graph.from_parent, compress=True)
        write_notes(group, has_pixels=int(graph.has_pixels))
    elif graph.has_pixels:
        write_footage(group.create_group("pixels"), graph.pixels, Pixels)
    if (drawing := graph.own_drawing) is not None:
        write_footage(group.create_group("drawing/footage"), drawing.footage)
        write_runs(group["drawing"], stream(pack, drawing.runs(range(len(drawing.footage)))))


def write_runs(group: h5py.Group, frames: Iterator[bytes]) -> int:
    """Store packed frames end to end in ``runs``, and return a checksum."""
    sizes, checksum = [0], 0
    while batch := list(islice(frames, _FRAMES_AT_ONCE)):
        packed = np.frombuffer(b"".join(batch), np.uint8)
        append_rows(group, "runs", packed, compress=False)
        sizes += map(len, batch)
        checksum = zlib.crc32(packed.data, checksum)
    write_array(group, "run_starts", np.cumsum(sizes))
    return checksum


def read_runs(group: h5py.Group, frames: Iterable[int] | None = None) -> Iterator[np.ndarray]:
    """Yield some or all of the frames that `write_runs` stored."""
    starts, packed = read_array(group["run_starts"]), group["runs"]
    for t in range(len(starts) - 1) if frames is None else frames:
        yield unpack(packed[starts[t] : starts[t + 1]].tobytes())


def write_footage(group: h5py.Group, footage: Footage, kind: type[Footage] = Footage) -> None:
    """Write the fields of `kind` into an open group."""
    for name in (field.name for field in fields(kind)):
        value = getattr(footage, name)
        if isinstance(value, np.ndarray):
            # Labels shrink tenfold; floats and photographs barely repay the time.
            write_array(group, name, value, compress=name in ("node_map", "runs"))
        elif name != "path":  # It would tell others about this machine.
            write_notes(group, **{name: value.to_json() if name == "calibration" else value})


def is_graph_file(path: PathLike) -> bool:
    """Say whether a path names an HDF5 file, which as an input is a graph or a result."""
    return Path(path).suffix.lower() in (".h5", ".hdf5")


def holds_result(path: PathLike) -> bool:
    """Say whether a path names a result file, which may hold a graph among much else."""
    if not (is_graph_file(path) and h5py.is_hdf5(path)):
        return False
    with reading(path, "HDF5"), h5py.File(path) as file:
        return "result" in file


def load(cls: type[Graph], path: PathLike) -> Graph:
    """See `load_graph`."""
    with reading(path, "a vidgraph graph"), h5py.File(path) as file:
        if "result" in file and "region_graph" not in file:
            raise InputError(f"{path}: the result has no segments, so it has no region graph")
        group = file.get("region_graph", file)
        if group.attrs.get("format_version", 1) == 1:
            check_text_heaps(Path(path))
        if "format" not in group.attrs or read_note(group, "format") != FORMAT:
            raise InputError(f"{path}: not a vidgraph graph file")
        if (found := group.attrs["format_version"]) > FORMAT_VERSION:
            raise InputError(
                f"{path}: graph format {found} is newer than this vidgraph's ({FORMAT_VERSION}); "
                "upgrade vidgraph"
            )
        try:
            graph = read_graph(cls, group)
        except InputError as error:
            raise InputError(f"{path}: the graph file is damaged: {error}") from error
        if "region_graph" in file and "labels" in file and not labels_are_sealed(file):
            ids, volumes = map(graph.node_values, ("segment", "volume"))
            if not labels_have_volumes(file, ids, volumes):
                raise InputError(f"{path}: {EDITED}")
    return graph


def _entries(group: h5py.Group) -> list[Any]:
    return [group[str(i)] for i in range(len(group))]


def read_graph(cls: type[Graph], group: h5py.Group) -> Graph:
    """Read the graph in an open group."""
    if "parts" in group.attrs and (lost := set(read_note(group, "parts").split()) - set(group)):
        raise InputError(f"it has lost {min(lost)}")
    nodes = {read_note(entry, "name"): read_array(entry) for entry in _entries(group["nodes"])}
    frame = nodes.pop("frame")
    if "parent" in group:
        graph = _read_child(cls, group, frame)
    else:
        graph = cls(frame, [], _read_pixels(group["pixels"], frame) if "pixels" in group else None)
    for name, values in nodes.items():
        graph.set_node_values(name, values)
    derivable = read_note(group, "format_version") >= 3
    base, *others = _entries(group["edge_sets"])
    graph.base = _read_edges(base, graph.frame, derivable)
    for entry in others:
        graph.add_edge_set(read_note(entry, "name"), _read_edges(entry, graph.frame, derivable))
    if derivable:
        graph.dropped = check_edges(read_array(group["dropped"]), graph.n_nodes)
    if "drawing" in group:
        footage = read_footage(group["drawing/footage"], Footage)
        runs = read_runs(group["drawing"], range(len(footage)))
        packed = [pack(checked_runs(each, footage.size, -1, graph.n_nodes - 1)) for each in runs]
        graph.own_drawing = PackedDrawing(footage, packed)
    return graph


def _read_child(cls: type[Graph], group: h5py.Group, frame: np.ndarray) -> Graph:
    """Return a derived graph with no edges yet. Its pixels, if any, are made from its parent's."""
    parent, node = read_graph(cls, group["parent"]), read_array(group["from_parent"])
    own = read_note(group, "has_pixels")
    if not (
        node.shape == (parent.n_nodes,)
        and np.array_equal(np.unique(node[node != -1]), np.arange(len(frame)))
        and (not own or np.array_equal(parent.frame[node >= 0], frame))
        and (not own or (np.diff(node[node >= 0]) > 0).all())
    ):
        raise InputError("its nodes do not match its parent's")
    graph = cls(frame, [], parent.pixels.select(0, parent.n_frames, node) if own else None)
    graph.descend_from(parent, node)
    return graph


def _read_edges(entry: h5py.Group, frame: np.ndarray, has_added: bool) -> EdgeSet:
    added = read_array(entry["added"]).astype(bool) if has_added else None
    edges = EdgeSet(read_array(entry["pairs"]), frame, added)
    for stored in _entries(entry["attributes"]):
        name, role, kind = (read_note(stored, key) for key in ("name", "role", "kind"))
        edges.set(name, read_array(stored), role, kind or None)
    return edges


def read_footage(group: h5py.Group, kind: type[Kind]) -> Kind:
    """Read what `write_footage` wrote. Its ``path`` is the open file's."""
    parts: dict[str, Any] = {name: read_array(group[name]) for name in group}
    parts |= {name: read_note(group, name) for name in group.attrs}
    stated = parts.get("calibration")
    parts["calibration"] = Calibration.from_json(stated) if stated else _format_1_timing(parts)
    footage = kind(**parts, path=Path(group.file.filename).absolute())
    # Masks are written under these names, so none may lead out of their folder.
    names = list(map(os.fsdecode, footage.frame_names))
    if len(names) != len(footage) or any(Path(name).name != name for name in names):
        raise InputError("its frame names are not file names")
    return footage


def _format_1_timing(parts: dict[str, Any]) -> Calibration:
    """Format 1 has a frame rate alone, which is 25 where the source stated none."""
    stride = np.diff(parts["frame_numbers"]).max(initial=1)
    suffix = Path(json.loads(parts["origin"])["source"]).suffix.lower()
    assumed = np.isclose(parts["fps"] * stride, 25) and suffix not in _MOVIE_SUFFIXES
    return Calibration(interval=None if assumed else 1 / parts["fps"])


def _read_pixels(group: h5py.Group, frame: np.ndarray) -> Pixels:
    pixels = read_footage(group, Pixels)
    # Compiled loops trust these arrays, so they are checked before any runs.
    n_frames, *size = shape = pixels.node_map.shape
    if not (
        pixels.frames.shape[:3] == pixels.contours.shape == shape
        and pixels.forward.shape == pixels.backward.shape == (n_frames - 1, *size, 2)
        and pixels.linked.shape == (n_frames - 1,)
        and len(pixels) == n_frames
        and (np.diff(frame) >= 0).all()
        and frame[-1] < n_frames
        and -1 <= pixels.node_map.min() <= pixels.node_map.max() < len(frame)
        and all((frame[nodes[nodes >= 0]] == t).all() for t, nodes in enumerate(pixels.node_map))
    ):
        raise InputError("its pixels do not match its nodes")
    for t in range(n_frames if pixels.size != pixels.working_size else 0):
        checked_runs(pixels.node_runs(t), pixels.size, -1, len(frame) - 1)
    return pixels
