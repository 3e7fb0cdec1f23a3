"""The result file: labels for any program, and beside them all that `load_result` needs.

docs/formats.md lists its parts.
"""

import dataclasses
import json
from typing import Any

import h5py
import imagecodecs
import numpy as np

from vidgraph.graph.hdf5 import write_array, write_notes
from vidgraph.graph.runs import decode, pack
from vidgraph.graph.seals import seal
from vidgraph.graph.storage import write_footage, write_graph, write_runs
from vidgraph.results.details import write_data
from vidgraph.results.kinds import stored_name
from vidgraph.results.labelling import Labelling
from vidgraph.results.leaves import DrawnLeaves, GraphLeaves
from vidgraph.results.stored_leaves import write_leaves
from vidgraph.support.parallel import stream, track
from vidgraph.video.label_files import RESULT_FORMAT_VERSION


def label_type(result: Labelling) -> type:
    """Return the smallest usual type that holds every id."""
    return np.uint16 if result.ids.max(initial=0) < 2**16 else np.uint32


def write_file(
    file: h5py.File, result: Labelling, record: dict[str, Any], with_pixels: bool
) -> None:
    """Write a result into an open file; `with_pixels` adds a built graph, frames and all."""
    file.attrs.update(record=json.dumps(record), format_version=RESULT_FORMAT_VERSION)
    if result.leaves.has_footage:
        _write_labels(file, result)
    if result.n_segments:
        write_graph(file.create_group("region_graph"), result.region_graph(), alone=True)
        for name, column in result.segment_table().items():
            # HDF5 reads a slash or a lone dot as a path, so these are escaped as in a URL.
            key = "%2E" if name == "." else name.replace("%", "%25").replace("/", "%2F")
            write_notes(write_array(file.require_group("segments"), key, column), name=name)
    _write_result(file.create_group("result"), result, with_pixels)
    seal(file)


def _write_labels(file: h5py.File, result: Labelling) -> None:
    dtype, (n_frames, *size) = label_type(result), result.shape
    stored = file.create_dataset("labels", result.shape, dtype, chunks=(1, *size), compression=1)

    def compress(runs: np.ndarray) -> bytes:
        # h5py would use one core, and a slower zlib. The stream carries its own checksum.
        return imagecodecs.zlibng_encode(decode(runs, tuple(size), dtype), 2)

    for t, packed in enumerate(track(stream(compress, result.runs()), "writing", n_frames)):
        stored.id.write_direct_chunk((t, 0, 0), packed)


def _write_result(group: h5py.Group, result: Labelling, with_pixels: bool) -> None:
    leaves, labels = result.leaves, result.labels
    whole = isinstance(leaves, GraphLeaves) and (with_pixels or leaves.graph.built is None)
    if whole:
        write_graph(group.create_group("graph"), result.graph)
        if isinstance(leaves, DrawnLeaves):
            drawn = group.create_group("drawn")
            write_footage(drawn.create_group("footage"), leaves.footage)
            write_runs(drawn, leaves.packed_runs())
        if result.refined_runs is not None:
            write_runs(group.create_group("refined"), stream(pack, result.refined_runs))
        _write_recut(group, result.recut)
    else:
        leaves, labels = result.painted
        write_leaves(group.create_group("leaves"), leaves)
    write_array(group, "labels", labels, compress=True)
    if result.tree is not None and leaves is result.leaves:
        write_array(group, "merges", result.tree.merges, compress=True)
        write_array(group, "heights", result.tree.heights, compress=True)
    write_data(group.create_group("details"), result.details)
    # A class of the user's own comes back as the nearest one of ours.
    kind = next(filter(None, map(stored_name, type(result).__mro__)))
    write_notes(group, kind=kind, method=result.method, own_ids=int(result.background == 0))


def _write_recut(group: h5py.Group, segmenter: Any) -> None:
    """Keep levels that do not nest as the name and parameters of the method that makes them."""
    if name := vars(type(segmenter)).get("registered_name"):
        fields = [field.name for field in dataclasses.fields(segmenter) if field.init]
        parameters = {field: getattr(segmenter, field) for field in fields}
        write_data(group.create_group("recut"), {"levels": (name, parameters)})
