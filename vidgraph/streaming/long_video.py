"""Video of any length: segment it window by window, with a checkpoint after each."""

import hashlib
import json
import os
import shutil
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from vidgraph.algorithms.grouping import run_lengths
from vidgraph.graph.core import VideoGraph
from vidgraph.results.outputs import LabelStream, check_result_paths, make_record, write_stream
from vidgraph.results.overlay import overlay
from vidgraph.results.pieces import Pieces, as_pieces, group_pieces, region_graph
from vidgraph.segmenters.contract import Segmenter
from vidgraph.segmenters.job import Job, make_job
from vidgraph.segmenters.registry import DEFAULT_METHOD
from vidgraph.streaming.seams import carry_ids
from vidgraph.streaming.windows import read_windows, window_spans
from vidgraph.support.checks import check_count
from vidgraph.support.errors import InputError
from vidgraph.support.files import PathLike, atomic, reading
from vidgraph.support.parallel import progress, stream, track
from vidgraph.video.clip import Video, VideoLike, read_video

WINDOW, OVERLAP = 80, 4
_WINDOW_BYTES = 600 * 2**20  # of source frames


@dataclass(frozen=True, eq=False)
class LongResult:
    """What `segment_long` wrote.

    Attributes
    ----------
    n_segments, n_windows : int
    n_resumed : int
        The windows that an interrupted run had finished.
    region_graph : VideoGraph
        Node i is segment i + 1.
    """

    n_segments: int
    n_windows: int
    n_resumed: int
    region_graph: VideoGraph


def segment_long(
    video: VideoLike,
    output: PathLike | Sequence[PathLike],
    method: str | Segmenter = DEFAULT_METHOD,
    *,
    window: int | None = None,
    overlap: int | None = None,
    **parameters: Any,
) -> LongResult:
    """Segment a video of any length to disk, in bounded memory.

    Finished windows wait in the folder ``OUTPUT.parts``, so the same call after an interruption
    carries on, and ends with the same labels. A scene cut starts new segments.

    Parameters
    ----------
    video : Video, path or ndarray
    output : path or sequence of paths
        As for `write_result`.
    method : str or Segmenter
    window : int, optional
        Frames at a time; by default 80, or fewer for very large frames.
    overlap : int, optional
        The frames that neighbouring windows share, on which ids are matched; by default 4, or
        a quarter of a short window.
    **parameters
        As for `segment`; ``n_segments`` counts per window.

    Returns
    -------
    LongResult
    """
    outputs = [output] if isinstance(output, str | os.PathLike) else list(output)
    return run_in_windows(
        make_job(method, **parameters), read_video(video), outputs, window, overlap
    )


def run_in_windows(
    job: Job,
    video: Video,
    outputs: Sequence[PathLike],
    window: int | None,
    overlap: int | None = None,
) -> LongResult:
    """See `segment_long`."""
    if not all(np.isscalar(value) or value is None for value in job.graph_options.values()):
        raise InputError("segment_long takes cues by name; for your own arrays, use segment")
    check_count("the number of outputs", len(outputs))
    check_result_paths(outputs, video.source.path)
    if window is None:
        frame_bytes = (
            video.size[0] * video.size[1] * video.source.frame_shape[2] * video.dtype.itemsize
        )
        window = max(min(WINDOW, _WINDOW_BYTES // frame_bytes), 4)
    check_count("window", window, 2)
    overlap = max(min(OVERLAP, window // 4), 1) if overlap is None else overlap
    check_count("overlap", overlap, 1, window // 2)

    spans = window_spans(len(video), window, overlap)
    record = make_record(
        job.describe(),
        video.frame_numbers,
        size=video.size,
        **video.origin,
        graph=job.graph_options,
        cut=job.cut,
        window=window,
        overlap=overlap,
    )
    first = Path(outputs[0]).absolute()
    folder = first.with_name(f"{first.name}.parts")
    key = _fingerprint(video, record)
    parts = [folder / f"vidgraph-{key}-{i:06d}.npz" for i in range(len(spans))]
    done = next((i for i, part in enumerate(parts) if not part.exists()), len(parts))
    todo = zip(range(done, len(parts)), read_windows(video, spans[done:]), strict=True)
    for i, frames in track(todo, "windows", len(parts) - done):
        with progress(False):
            _segment_window(job, frames, overlap, parts[i - 1] if i else None, parts[i])

    regions = _regions(parts, video)

    def labels() -> Iterator[np.ndarray]:
        for part in parts:
            saved = _load(part)
            ids, lengths, starts = saved["ids"], saved["lengths"], saved["starts"].tolist()
            for low, high in zip(starts[:-1], starts[1:], strict=True):
                yield ids[low:high].repeat(lengths[low:high]).reshape(video.size)

    whole = LabelStream(
        shape=video.shape[:3],
        largest_id=regions.n_nodes,
        fps=video.fps,
        frame_names=video.frame_names,
        record=json.loads(json.dumps(record | {"n_segments": regions.n_nodes}, default=int)),
        frames=labels,
        pictures=lambda: stream(
            lambda pair: overlay(*pair), zip(video.rgb(), labels(), strict=True)
        ),
        regions=lambda: regions,
    )
    for path in outputs:
        write_stream(whole, path)
    for stale in folder.glob("vidgraph-*.npz"):
        stale.unlink()
    for stale in folder.glob(".vidgraph-*"):
        shutil.rmtree(stale)
    if not any(folder.iterdir()):
        folder.rmdir()
    return LongResult(regions.n_nodes, len(parts), done, regions)


def _fingerprint(video: Video, record: dict[str, Any]) -> str:
    """Name a job, so that checkpoints of another input or other parameters are never reused."""
    digest = hashlib.sha256(json.dumps(record, default=int).encode())
    if video.source.path is None:
        for frame in video:
            digest.update(frame.data)
    else:
        digest.update(file_stamp(video.source.path).encode())
    return digest.hexdigest()[:16]


def file_stamp(path: Path) -> str:
    """Return text that changes when a file, or a file in a folder, does."""
    files = (
        sorted(p for p in path.iterdir() if p.is_file() and p.name[0] != ".")
        if path.is_dir()
        else [path]
    )
    stats = [(file.name, file.stat().st_size, file.stat().st_mtime_ns) for file in files]
    return hashlib.sha256(json.dumps(stats).encode()).hexdigest()


def _load(part: Path, prefix: str = "") -> dict[str, np.ndarray]:
    with reading(part, "a checkpoint (delete it to go on)"), np.load(part) as saved:
        return {k.removeprefix(prefix): saved[k] for k in saved.files if k.startswith(prefix)}


def _segment_window(
    job: Job, video: Video, overlap: int, previous: Path | None, part: Path
) -> None:
    result = job.on(video)
    graph, node_map = result.graph, result.graph.pixels.node_map
    earlier = _load(previous) if previous else {"tail": np.empty(0, int), "last_id": np.array(0)}
    skip = len(earlier["tail"])
    ids, new = carry_ids(result, earlier["tail"], int(earlier["last_id"])), graph.frame >= skip

    # Edges back into the shared frames belong to the segments that were written there.
    written = ids.copy()
    written[node_map[:skip].ravel()] = earlier["tail"].ravel()
    pieces = as_pieces(graph)
    reaching = new[pieces.pairs].any(axis=1)
    nodes = pieces.nodes | {"volume": pieces.nodes["volume"] * new}
    edges = {name: values[reaching] for name, values in pieces.edges.items()}
    regions = group_pieces(Pieces(nodes, pieces.pairs[reaching], edges), written)

    runs = [run_lengths(graph.paint(ids, t)) for t in range(skip, graph.n_frames)]
    tables: dict[str, Any] = {f"node_{name}": values for name, values in regions.nodes.items()}
    tables |= {f"edge_{name}": values for name, values in regions.edges.items()}
    with atomic(part) as scratch:
        np.savez(
            scratch,
            tail=ids[node_map[-overlap:]],
            last_id=max(ids.max(), earlier["last_id"]),
            ids=np.concatenate([values for values, _ in runs]),
            lengths=np.concatenate([lengths for _, lengths in runs]),
            starts=np.cumsum([0, *(len(values) for values, _ in runs)]),
            region_pairs=regions.pairs,
            **tables,
        )


def _regions(parts: list[Path], video: Video) -> VideoGraph:
    nodes, edges = ([_load(part, prefix) for part in parts] for prefix in ("node_", "edge_"))
    firsts = np.cumsum([0, *(len(table["segment"]) for table in nodes)])
    pairs = [
        _load(part, "region_")["pairs"] + first for part, first in zip(parts, firsts, strict=False)
    ]
    node_table, edge_table = (
        {name: np.concatenate([table[name] for table in tables]) for name in tables[0]}
        for tables in (nodes, edges)
    )
    numbers = video.frame_numbers
    for end in ("first", "last"):  # A window counts its frames from its own start.
        node_table[f"{end}_frame"] = (
            node_table[f"{end}_source_frame"] - numbers.start
        ) // numbers.step
    return region_graph(Pieces(node_table, np.vstack(pairs), edge_table), node_table["segment"])
