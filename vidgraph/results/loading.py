"""Results read back from the files of `storage`, and from those of earlier formats."""

import json
import logging
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from vidgraph.algorithms.merge_tree import MergeTree
from vidgraph.algorithms.regions import Regions, table
from vidgraph.graph.core import VideoGraph
from vidgraph.graph.footage import Footage
from vidgraph.graph.hdf5 import read_array, read_note
from vidgraph.graph.runs import encode, pack
from vidgraph.graph.seals import EDITED, check_contents, labels_are_sealed, labels_have_volumes
from vidgraph.graph.storage import read_footage, read_graph, read_runs
from vidgraph.results import summaries
from vidgraph.results.details import read_data
from vidgraph.results.kinds import stored_class
from vidgraph.results.leaves import DrawnLeaves, Excerpt, JoinedLeaves, Leaves
from vidgraph.results.segmentation import Segmentation
from vidgraph.results.stored_leaves import StoredLeaves
from vidgraph.support.errors import InputError
from vidgraph.support.files import PathLike, reading
from vidgraph.video.label_files import RESULT_FORMAT_VERSION, open_label_file

FindMethod = Callable[[str], Callable[..., Any] | None]


def read_file(path: PathLike, find_method: FindMethod) -> Segmentation:
    """See `load_result`. `find_method` returns the class of a registered name, or None."""
    if os.path.exists(path) and not str(path).lower().endswith((".h5", ".hdf5")):
        raise InputError(f"{path}: only a .h5 file holds a result; read_labels reads the others")
    with reading(path, "a vidgraph result"), h5py.File(path) as file:
        if "nodes" in file:
            raise InputError(f"{path}: it holds a graph, not a result; use load_graph")
        if file.attrs.get("format_version", 1) > RESULT_FORMAT_VERSION:
            raise InputError(f"{path}: a newer vidgraph wrote this file; upgrade vidgraph")
        if "result" not in file and "record" not in file.attrs:
            raise InputError(f"{path}: not a vidgraph result; read_labels reads plain labels")
        try:
            if "format_version" in file.attrs or "result" in file:
                check_contents(file)
                result = _read_result(file["result"], find_method)
                agrees = _paints_its_labels(result, file)
            else:
                result = _read_format_1(file)
                agrees = not result.n_segments or labels_have_volumes(
                    file, result.ids, result.segment_table()["volume"]
                )
        except InputError as error:
            reason = str(error).removeprefix(f"{path}: ").removeprefix("the file is damaged: ")
            raise InputError(f"{path}: the result file is damaged: {reason}") from error
    if not agrees:
        raise InputError(f"{path}: {EDITED}")
    return result


def _paints_its_labels(result: Segmentation, file: h5py.File) -> bool:
    """Say whether ``labels``, which other programs read and may edit, still show the result."""
    if not result.leaves.has_footage or labels_are_sealed(file):
        return True
    stored = file["labels"]
    return stored.shape == result.shape and all(map(np.array_equal, stored, result.frames()))


def _read_result(group: h5py.Group, find_method: FindMethod) -> Segmentation:
    leaves: Leaves | VideoGraph
    if "graph" not in group:
        leaves = StoredLeaves(group["leaves"])
    else:
        leaves = read_graph(VideoGraph, group["graph"])
        if "drawn" in group:
            footage = read_footage(group["drawn/footage"], Footage)
            leaves = DrawnLeaves(leaves, footage, read_runs(group["drawn"]))
    labels, tree, recut = read_array(group["labels"]), None, None
    if "merges" in group or "heights" in group:
        tree = MergeTree(len(labels), read_array(group["merges"]), read_array(group["heights"]))
    if "recut" in group and (levels := read_data(group["recut"]).get("levels")):
        name, parameters = levels
        if method := find_method(name):
            recut = method(**parameters)
        else:
            message = "vidgraph: the method %r is not registered here, so its result has one level"
            logging.getLogger("vidgraph").warning(message, name)
    kind = stored_class(read_note(group, "kind"))
    if not (kind and issubclass(kind, Segmentation)):
        raise InputError(f"no kind of result is named {read_note(group, 'kind')!r}")
    result = kind(
        leaves,
        labels,
        background=0 if read_note(group, "own_ids") else None,
        details=read_data(group["details"]),
        tree=tree,
        recut=recut,
        runs=list(read_runs(group["refined"])) if "refined" in group else None,
    )
    result.method = read_note(group, "method")
    return result


def _read_format_1(file: h5py.File) -> Segmentation:
    """Format 1 holds one level, so its segments are the leaves. It does not say the times."""
    record, stored = open_label_file(Path(file.filename)).record, file["labels"]
    numbers = np.arange(*record.get("frames", [len(stored)]))
    footage = Footage(
        frame_numbers=numbers,
        times=np.full(len(numbers), np.nan),
        frame_names=np.array([f"{number:05d}".encode() for number in numbers]),
        size=stored.shape[1:],
        fps=25.0,
        options=json.dumps(record.get("graph", {})),
        origin=json.dumps(
            {"source": ""}
            | {k: record[k] for k in ("source", "axes", "channels", "z") if k in record}
        ),
        path=Path(file.filename).absolute(),
    )
    # The background leads the table, as in every excerpt.
    ids, pairs = np.zeros(1, np.int32), np.empty((0, 2), np.int32)
    regions = Regions(pairs, table(first_frame=[0], last_frame=[0], volume=[0]), table(contact=[]))
    if "region_graph" in file:
        graph = read_graph(VideoGraph, file["region_graph"])
        ids, sums = np.append(ids, graph.node_values("segment")), summaries.region_sums(graph)
        background = Regions(pairs, np.zeros(1, sums.nodes.dtype), sums.edges[:0])
        regions = Regions.stacked([background, sums])
    packed = []
    for runs in map(encode, stored):
        if not np.isin(runs[:, 0], ids).all():
            raise InputError("its labels do not match its segments")
        packed.append(pack(np.column_stack([ids.searchsorted(runs[:, 0]), runs[:, 1]])))
    result = Segmentation(JoinedLeaves(footage, [Excerpt(ids, regions, packed)]), ids, background=0)
    result.method = record["method"]
    return result
