"""The annotation file of YouTube-VIS, whose masks are COCO's compressed run lengths."""

import json
import os
from collections import defaultdict
from itertools import cycle
from pathlib import Path, PurePosixPath
from typing import Any

import numpy as np

from vidgraph.graph.runs import boxes, decode, encode
from vidgraph.results.writers import Output
from vidgraph.support import limits
from vidgraph.support.parallel import stream, track

MOST_ENTRIES = 50_000_000  # The format lists every segment in every frame, present or not.
_BITS, _MORE, _FIRST_CHARACTER = 5, 0x20, 48
_MOST_CHARACTERS = 7  # Enough for any 32-bit count.


def write_json(path: Path, output: Output) -> None:
    """Write one video, one category, and an annotation for each segment, under its own id."""
    result, (n_frames, height, width) = output.result, output.result.shape
    entries = result.n_segments * n_frames
    limits.check_limit("segments times frames", entries, MOST_ENTRIES, "write .h5 or .npz")
    seen: dict[int, dict[int, tuple]] = defaultdict(dict)
    masks = stream(lambda runs: frame_masks(runs, (height, width)), result.runs())
    for t, frame in enumerate(track(masks, "writing", n_frames)):
        for segment, mask in frame.items():
            seen[segment][t] = mask
    scores = getattr(result, "scores", {})  # Only found objects have any.
    shared = {"height": height, "width": width, "length": n_frames}
    head = {
        "info": output.record,
        "videos": [{"id": 1, **shared, "file_names": file_names(output)}],
        "categories": [{"id": 1, "name": "segment", "supercategory": "segment"}],
    }
    with open(path, "w", encoding="utf-8") as file:
        # One annotation is built at a time, since most of its entries may be null.
        file.write(json.dumps(head)[:-1] + ', "annotations": [')
        for i, (segment, frames) in enumerate(sorted(seen.items())):
            columns = zip(*(frames.get(t, (None,) * 3) for t in range(n_frames)), strict=True)
            annotation = {"id": segment, "video_id": 1, "category_id": 1, "iscrowd": 0}
            annotation["score"] = scores.get(segment, 1)
            lists = dict(zip(("segmentations", "bboxes", "areas"), columns, strict=True))
            file.write((",\n" if i else "\n") + json.dumps(annotation | shared | lists))
        file.write("\n]}\n")


def file_names(output: Output) -> list[str]:
    """Return ``CLIP/FRAME.jpg`` for each frame: its file, or where a movie's would be put."""
    video, footage = output.video, output.result.leaves.footage
    origin = video.origin if video else json.loads(footage.origin)
    stems = video.frame_names if video else map(os.fsdecode, footage.frame_names)
    folder = PurePosixPath(origin.get("folder", Path(origin["source"]).stem))
    suffixes = cycle(origin.get("suffixes", [".jpg"]))
    return [str(folder / (stem + suffix)) for stem, suffix in zip(stems, suffixes, strict=False)]


def frame_masks(runs: np.ndarray, size: tuple[int, int]) -> dict[int, tuple[Any, ...]]:
    """Return each segment's run lengths, [x, y, width, height] box, and area."""
    ids, lengths = encode(decode(runs, size).T).T  # COCO runs down the columns.
    ends = lengths.cumsum()
    present, row = np.unique(ids, return_inverse=True)
    own_runs = np.split(row.argsort(kind="stable"), np.bincount(row).cumsum()[:-1])
    corners = boxes(row, lengths, size[0], len(present)).tolist()
    masks = {}
    for segment, own, (x, y, x_end, y_end) in zip(present.tolist(), own_runs, corners, strict=True):
        if segment:
            # The counts take turns, outside first, and only the first may be 0.
            turns = np.column_stack([ends[own] - lengths[own], ends[own]])
            counts = np.diff(np.union1d(turns, ends[-1]), prepend=0)
            mask = {"size": size, "counts": _compressed(counts)}
            masks[segment] = mask, (x, y, x_end - x, y_end - y), int(lengths[own].sum())
    return masks


def _compressed(counts: np.ndarray) -> str:
    """Write counts as COCO does: five bits a character, low bits first, in two's complement.

    From the fourth on, each is stored as its difference from the count two before.
    """
    values = counts.copy()
    values[3:] -= counts[1:-2]
    rest = values[:, None] >> _BITS * np.arange(_MOST_CHARACTERS)
    half = 2 ** (_BITS - 1)
    more = (rest < -half) | (rest >= half)
    written = np.column_stack([np.ones(len(values), bool), more[:, :-1]])
    characters = (rest & (2**_BITS - 1)) + _MORE * more + _FIRST_CHARACTER
    return characters[written].astype(np.uint8).tobytes().decode("ascii")
