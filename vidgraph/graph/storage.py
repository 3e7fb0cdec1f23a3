"""The graph file: one versioned HDF5 file, with no pickle in it."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import fields
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING, Any

import h5py
import numpy as np

from vidgraph.graph.attributes import EdgeSet
from vidgraph.graph.pixels import Pixels
from vidgraph.support import limits
from vidgraph.support.errors import InputError
from vidgraph.support.files import NativeOutput, PathLike, atomic, check_output, reading

if TYPE_CHECKING:
    from vidgraph.graph.core import VideoGraph

FORMAT = "vidgraph-graph"
FORMAT_VERSION = 1


@contextmanager
def new_hdf5(path: Path) -> Iterator[h5py.File]:
    """Create an HDF5 file on which a full disk raises OSError."""
    with NativeOutput(path) as raw, h5py.File(raw, "w") as file:
        yield file


def save(graph: VideoGraph, path: PathLike) -> None:
    """See `VideoGraph.save`."""
    source = graph.source_path
    # A loaded graph may be saved again in its own place.
    check_output(path, None if source and is_graph_file(source) else source)
    with atomic(path) as scratch, new_hdf5(scratch) as file:
        write_graph(file, graph)


def write_graph(group: h5py.Group, graph: VideoGraph) -> None:
    """Write a graph into an open group."""
    group.attrs.update(format=FORMAT, format_version=FORMAT_VERSION, version=version("vidgraph"))
    # Names are stored beside numbered entries, since HDF5 reads a slash in a key as a path.
    nodes = group.create_group("nodes")
    for i, (name, values) in enumerate(graph.node_attributes.items()):
        _write_array(nodes, str(i), values).attrs["name"] = name
    sets = group.create_group("edge_sets")
    for i, (name, edges) in enumerate([("", graph.base), *graph.edge_sets.items()]):
        entry = sets.create_group(str(i))
        entry.attrs["name"] = name
        _write_array(entry, "pairs", edges.pairs())
        attributes = entry.create_group("attributes")
        for j, (key, attribute) in enumerate(edges.attributes.items()):
            stored = _write_array(attributes, str(j), attribute.values)
            stored.attrs.update(name=key, role=attribute.role, kind=attribute.kind or "")
    if graph.has_pixels:
        pixels = group.create_group("pixels")
        for field in fields(Pixels):
            value = getattr(graph.pixels, field.name)
            if isinstance(value, np.ndarray):
                _write_array(pixels, field.name, value)
            elif field.name != "path":  # It would tell others about this machine.
                pixels.attrs[field.name] = value


def _write_array(group: h5py.Group, key: str, array: np.ndarray) -> h5py.Dataset:
    if array.size == 0:
        return group.create_dataset(key, data=array)
    # Node maps shrink tenfold; floats and photographs barely repay the time.
    compression = "gzip" if key == "node_map" else None
    return group.create_dataset(
        key,
        data=array,
        chunks=(1, *array.shape[1:]) if key == "node_map" else True,
        compression=compression,
        compression_opts=compression and 1,
        fletcher32=True,
    )


def is_graph_file(path: PathLike) -> bool:
    """Say whether a path names an HDF5 file, which as an input can only be a graph."""
    return Path(path).suffix.lower() in (".h5", ".hdf5")


def load(cls: type[VideoGraph], path: PathLike) -> VideoGraph:
    """See `load_graph`."""
    with reading(path, "a vidgraph graph"), h5py.File(path) as file:
        group = file.get("region_graph", file)
        if group.attrs.get("format") != FORMAT:
            raise InputError(f"{path}: not a vidgraph graph file")
        if (found := group.attrs["format_version"]) > FORMAT_VERSION:
            raise InputError(
                f"{path}: graph format {found} is newer than this vidgraph's ({FORMAT_VERSION}); "
                "upgrade vidgraph"
            )
        try:
            return _read_graph(cls, group)
        except InputError as error:
            raise InputError(f"{path}: the graph file is damaged: {error}") from error


def _entries(group: h5py.Group) -> list[Any]:
    return [group[str(i)] for i in range(len(group))]


def _read_array(stored: h5py.Dataset) -> np.ndarray:
    limits.check_dense(stored.nbytes, "the file may be damaged")
    return stored[()]


def _read_graph(cls: type[VideoGraph], group: h5py.Group) -> VideoGraph:
    nodes = {entry.attrs["name"]: _read_array(entry) for entry in _entries(group["nodes"])}
    frame = nodes.pop("frame")
    base, *others = _entries(group["edge_sets"])
    pixels = _read_pixels(group["pixels"], frame) if "pixels" in group else None
    graph = cls(frame, _read_array(base["pairs"]), pixels)
    for name, values in nodes.items():
        graph.set_node_values(name, values)
    _read_attributes(base, graph.base)
    for entry in others:
        _read_attributes(
            entry, graph.add_edge_set(entry.attrs["name"], _read_array(entry["pairs"]))
        )
    return graph


def _read_attributes(entry: h5py.Group, edges: EdgeSet) -> None:
    for stored in _entries(entry["attributes"]):
        about = stored.attrs
        edges.set(about["name"], _read_array(stored), about["role"], about["kind"] or None)


def _read_pixels(group: h5py.Group, frame: np.ndarray) -> Pixels:
    parts: dict[str, Any] = {name: _read_array(stored) for name, stored in group.items()}
    parts |= group.attrs
    parts.update(size=tuple(parts["size"].tolist()), fps=float(parts["fps"]))
    pixels = Pixels(**parts, path=Path(group.file.filename).absolute())
    # Compiled loops trust these arrays, so they are checked before any runs.
    n_frames, *size = shape = pixels.node_map.shape
    if not (
        pixels.frames.shape[:3] == pixels.contours.shape == shape
        and pixels.forward.shape == pixels.backward.shape == (n_frames - 1, *size, 2)
        and pixels.linked.shape == (n_frames - 1,)
        and (np.diff(frame) >= 0).all()
        and frame[-1] < n_frames
        and -1 <= pixels.node_map.min() <= pixels.node_map.max() < len(frame)
        and all((frame[nodes[nodes >= 0]] == t).all() for t, nodes in enumerate(pixels.node_map))
    ):
        raise InputError("its pixels do not match its nodes")
    # Masks are written under these names, so none may lead out of their folder.
    names = list(map(os.fsdecode, pixels.frame_names))
    if len(names) != n_frames or any(Path(name).name != name for name in names):
        raise InputError("its frame names are not file names")
    return pixels
