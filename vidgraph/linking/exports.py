"""Tracks in the formats of other tools: the Cell Tracking Challenge, COCO and GEFF."""

import json
from pathlib import Path

import numpy as np
import tifffile

from vidgraph.graph.runs import decode
from vidgraph.results.labelling import Labelling
from vidgraph.results.outputs import record_of, source_paths
from vidgraph.results.writers import Output
from vidgraph.results.youtube_vis import file_names, frame_masks
from vidgraph.support.errors import import_extra
from vidgraph.support.files import MANIFEST, PathLike, atomic, check_whole_folder
from vidgraph.support.parallel import stream, track
from vidgraph.support.spreadsheets import rows_of

TRACK_FILE = "res_track.txt"


def inputs_of(result: Labelling) -> list[Path]:
    """Return the files that a result was made from, which no output may replace."""
    return [*source_paths(result.leaves.footage), *result.inputs]


def write_challenge_folder(result: Labelling, parents: dict[int, int], folder: PathLike) -> None:
    """See `Tracks.to_ctc`."""
    inputs = inputs_of(result)
    check_whole_folder(folder, *inputs)
    n_frames, size = result.shape[0], result.shape[1:]
    names = [f"mask{t:0{max(3, len(str(n_frames)))}}.tif" for t in range(n_frames)]
    # A part is a stretch of a track with no gap. The first keeps the track's id.
    part_of = np.arange(result.ids.max() + 1)
    parts: dict[int, list[int]] = {}  # {part: [first frame, last frame, parent part]}
    last_id = len(part_of) - 1
    with atomic(folder, *inputs) as scratch:
        scratch.mkdir()
        for t, runs in enumerate(track(result.runs(), "writing", n_frames)):
            for i in np.setdiff1d(runs[:, 0], 0).tolist():
                part = int(part_of[i])
                if part not in parts:
                    parts[part] = [t, t, int(part_of[parents.get(i, 0)])]
                elif parts[part][1] == t - 1:
                    parts[part][1] = t
                else:
                    part_of[i] = last_id = last_id + 1
                    parts[last_id] = [t, t, part]
            renamed = np.column_stack([part_of[runs[:, 0]], runs[:, 1]])
            mask = decode(renamed, size, np.uint16 if last_id < 2**16 else np.uint32)
            tifffile.imwrite(scratch / names[t], mask, compression="zlib")
        np.savetxt(scratch / TRACK_FILE, [[part, *parts[part]] for part in sorted(parts)], "%d")
        record = record_of(result) | {"files": [*names, TRACK_FILE]}
        (scratch / MANIFEST).write_text(json.dumps(record), encoding="utf-8")


def write_coco(result: Labelling, scores: dict[int, float], path: PathLike) -> None:
    """See `Tracks.to_coco`."""
    _, height, width = result.shape
    names = file_names(Output(result, {}, None))
    images = [
        {"id": t, "file_name": Path(name).name, "height": height, "width": width}
        for t, name in enumerate(names, 1)
    ]
    annotations: list[dict] = []
    for t, masks in enumerate(
        stream(lambda runs: frame_masks(runs, (height, width)), result.runs()), 1
    ):
        for i, (mask, box, area) in masks.items():
            annotations.append(
                {"id": len(annotations) + 1, "image_id": t, "category_id": 1, "score": scores[i]}
                # COCO's readers take run lengths for a mask only under this flag.
                | {"iscrowd": 1, "segmentation": mask, "bbox": box, "area": area}
                | {"attributes": {"track_id": i}}
            )
    content = {"info": record_of(result), "licenses": [], "images": images}
    content["categories"] = [{"id": 1, "name": "object", "supercategory": ""}]
    with atomic(path, *inputs_of(result)) as scratch:
        scratch.write_text(json.dumps(content | {"annotations": annotations}), encoding="utf-8")


def write_geff(result: Labelling, parents: dict[int, int], folder: PathLike) -> None:
    """See `Tracks.to_geff`."""
    import networkx

    geff, inputs = import_extra("geff", "geff"), inputs_of(result)
    check_whole_folder(folder, *inputs)
    table, graph = result.position_table(), networkx.DiGraph()
    ids = table["segment"]
    graph.add_nodes_from(enumerate(rows_of(table)))
    graph.add_edges_from((row, row + 1) for row in np.flatnonzero(np.diff(ids) == 0).tolist())
    for daughter, mother in parents.items():  # Rows run by id, and then by frame.
        graph.add_edge(int(ids.searchsorted(mother, "right")) - 1, int(ids.searchsorted(daughter)))
    described = geff.GeffMetadata(
        directed=True,
        node_props_metadata={},
        edge_props_metadata={},
        track_node_props={"tracklet": "segment"},
    )
    axes = {"axis_names": ["frame", "y", "x"], "axis_types": ["time", "space", "space"]}
    with atomic(folder, *inputs) as scratch:
        geff.write(graph, scratch, described, axis_units=["frame", "pixel", "pixel"], **axes)
        files = {"files": [each.name for each in scratch.iterdir()]}
        (scratch / MANIFEST).write_text(json.dumps(record_of(result) | files), encoding="utf-8")
