"""The graph file: one versioned HDF5 file, with no pickle in it."""

import json
import os
from dataclasses import fields
from pathlib import Path
from typing import Any, TypeVar

import h5py
import numpy as np

from vidgraph import __version__
from vidgraph.graph.attributes import EdgeSet
from vidgraph.graph.footage import Footage
from vidgraph.graph.hdf5 import new_hdf5, read_array, read_note, write_array, write_notes
from vidgraph.graph.pixels import Pixels
from vidgraph.graph.runs import checked_runs
from vidgraph.graph.seals import EDITED, labels_are_sealed, labels_have_volumes
from vidgraph.graph.structure import Graph, Structure
from vidgraph.support.errors import InputError
from vidgraph.support.files import PathLike, atomic, reading
from vidgraph.video.calibration import Calibration
from vidgraph.video.label_files import check_text_heaps

FORMAT = "vidgraph-graph"
FORMAT_VERSION = 2
_MOVIE_SUFFIXES = (".mp4", ".m4v", ".mov", ".mkv", ".webm", ".avi", ".mpg", ".ts", ".mts")

Kind = TypeVar("Kind", bound=Footage)


def save(graph: Structure, path: PathLike) -> None:
    """See `VideoGraph.save`."""
    source = graph.source_path
    # A loaded graph may be saved again in its own place.
    source = None if source and is_graph_file(source) and not holds_result(source) else source
    with atomic(path, source) as scratch, new_hdf5(scratch) as file:
        write_graph(file, graph)


def write_graph(group: h5py.Group, graph: Structure) -> None:
    """Write a graph into an open group."""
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
        attributes = entry.create_group("attributes")
        for j, (key, attribute) in enumerate(edges.attributes.items()):
            stored = write_array(attributes, str(j), attribute.values)
            write_notes(stored, name=key, role=attribute.role, kind=attribute.kind or "")
    if graph.has_pixels:
        write_footage(group.create_group("pixels"), graph.pixels, Pixels)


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
    nodes = {read_note(entry, "name"): read_array(entry) for entry in _entries(group["nodes"])}
    frame = nodes.pop("frame")
    base, *others = _entries(group["edge_sets"])
    pixels = _read_pixels(group["pixels"], frame) if "pixels" in group else None
    graph = cls(frame, read_array(base["pairs"]), pixels)
    for name, values in nodes.items():
        graph.set_node_values(name, values)
    _read_attributes(base, graph.base)
    for entry in others:
        _read_attributes(
            entry, graph.add_edge_set(read_note(entry, "name"), read_array(entry["pairs"]))
        )
    return graph


def _read_attributes(entry: h5py.Group, edges: EdgeSet) -> None:
    for stored in _entries(entry["attributes"]):
        name, role, kind = (read_note(stored, key) for key in ("name", "role", "kind"))
        edges.set(name, read_array(stored), role, kind or None)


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
