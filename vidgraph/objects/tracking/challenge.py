"""The result folder of the Cell Tracking Challenge."""

import json

import numpy as np
import tifffile

from vidgraph.graph.runs import decode
from vidgraph.results.labelling import Labelling
from vidgraph.results.outputs import record_of, source_paths
from vidgraph.support.files import MANIFEST, PathLike, atomic, check_whole_folder
from vidgraph.support.parallel import track

TRACK_FILE = "res_track.txt"


def write_challenge_folder(result: Labelling, parents: dict[int, int], folder: PathLike) -> None:
    """See `Tracks.to_ctc`."""
    inputs = [*source_paths(result.leaves.footage), *result.inputs]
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
