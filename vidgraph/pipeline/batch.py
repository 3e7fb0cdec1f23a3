"""A folder of clips, on a dask.distributed cluster."""

import json
import logging
import time
from contextlib import ExitStack
from importlib.metadata import version
from pathlib import Path
from typing import Any

from vidgraph.pipeline.jobs import segment_to_files
from vidgraph.results.outputs import check_result_paths
from vidgraph.segmenters.contract import Segmenter
from vidgraph.segmenters.job import Job, make_job
from vidgraph.segmenters.registry import DEFAULT_METHOD
from vidgraph.streaming.checkpoints import file_stamp
from vidgraph.support.checks import check_choice, check_count
from vidgraph.support.errors import InputError, import_extra
from vidgraph.support.files import (
    RECEIPTS,
    PathLike,
    atomic,
    check_fixed_names,
    earlier_note,
    fixed_names,
    reading,
)
from vidgraph.support.parallel import thread_count, track
from vidgraph.support.spreadsheets import write_csv
from vidgraph.video.clip import read_video
from vidgraph.video.images import STILL_SUFFIXES, natural_key

FORMATS = ("h5", "npz", "tif", "png", "mp4", "csv")
SUMMARY = "summary.csv"
_COLUMNS = ("input", "status", "output", "seconds", "message")
_NOT_CLIPS = (
    *STILL_SUFFIXES,
    ".txt",
    ".md",
    ".csv",
    ".json",
    ".xml",
    ".db",
    ".ini",
    ".srt",
    ".pdf",
)


def segment_folder(
    folder: PathLike,
    output: PathLike,
    method: str | Segmenter = DEFAULT_METHOD,
    *,
    format: str = "h5",
    workers: int | None = None,
    scheduler: str | None = None,
    reading_options: dict[str, Any] | None = None,
    **parameters: Any,
) -> list[dict[str, Any]]:
    """Segment every clip in a folder. It needs the ``batch`` extra.

    A bad clip fails alone. A second run skips the clips whose input and parameters are unchanged.
    In a script, call it under ``if __name__ == "__main__":``, since it starts processes.

    Parameters
    ----------
    folder : path
        Each video file, stack or subfolder of frames in it is a clip.
    output : path
        A folder, which gets ``NAME.FORMAT`` for each clip and ``summary.csv``.
    method : str or Segmenter
    format : {"h5", "npz", "tif", "png", "mp4", "csv"}
    workers : int, optional
        Local processes; by default one per core.
    scheduler : str, optional
        The address of a running scheduler, whose workers see the same paths.
    reading_options : dict, optional
        Arguments of `read_video`.
    **parameters
        As for `segment`.

    Returns
    -------
    rows : list of dict
        The summary: ``input``, ``status`` (done, skipped or failed), ``output``, ``seconds``
        and ``message``.
    """
    job = make_job(method, **parameters)
    check_choice("format", format, FORMATS)
    if workers is not None:
        check_count("workers", workers)
    source, target = Path(folder).absolute(), Path(output).absolute()
    check_fixed_names(target, [SUMMARY], source)
    with reading(folder, "a folder"):
        clips = [
            path
            for path in sorted(source.iterdir(), key=natural_key)
            if path.name[0] != "."
            and path != target
            and not (path / RECEIPTS).exists()
            and (path.is_dir() or path.suffix.lower() not in _NOT_CLIPS)
        ]
    if not clips:
        raise InputError(f"{folder}: the folder holds no clips")
    settings = repr(
        (version("vidgraph"), job.describe(), job.graph_options, job.cut, reading_options)
    )
    rows, todo = {}, []
    for clip in clips:
        # The whole name is kept, so that a.mp4 and a.avi cannot collide.
        result = target / f"{clip.name}.{'masks' if format == 'png' else format}"
        rows[clip] = {"input": clip.name, "status": "skipped", "output": result.name}
        stamp = json.dumps([settings, clip.exists() and file_stamp(clip)])
        if earlier_note(result) != stamp:
            todo.append((clip, f"{result}/" if format == "png" else str(result), stamp))

    (target / RECEIPTS).mkdir(parents=True, exist_ok=True)
    if todo:
        distributed = import_extra("distributed", "batch")
        with ExitStack() as stack:
            cluster = scheduler or stack.enter_context(
                _local_cluster(min(workers or thread_count(), len(todo)))
            )
            client = stack.enter_context(distributed.Client(cluster, set_as_default=False))
            futures = {
                client.submit(_run, *task, job, reading_options or {}, pure=False): task[0]
                for task in todo
            }
            for future in track(
                distributed.as_completed(futures, loop=client.loop), "clips", len(todo)
            ):
                try:
                    rows[futures[future]] |= future.result()
                except distributed.KilledWorker:
                    rows[futures[future]] |= _failed("it stopped its worker, again and again")
    with fixed_names(target, [SUMMARY]), atomic(target / SUMMARY) as scratch:
        write_csv(scratch, rows.values(), _COLUMNS)
    return list(rows.values())


def _local_cluster(workers: int) -> Any:
    # It listens on this machine alone and serves no pages, since a scheduler runs what it is sent.
    return import_extra("distributed", "batch").LocalCluster(
        n_workers=workers,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
        memory_limit=0,
        silence_logs=logging.CRITICAL,
        env={"VIDGRAPH_THREADS": str(max(1, thread_count() // workers))},
    )


def _failed(message: str) -> dict[str, Any]:
    return {"status": "failed", "output": "", "message": message}


def _run(
    clip: Path,
    result: str,
    stamp: str,
    job: Job,
    reading_options: dict[str, Any],
) -> dict[str, Any]:
    start = time.perf_counter()
    try:
        check_result_paths([result], clip)
        with fixed_names(Path(result).parent, [Path(result).name], clip, note=stamp):
            message = segment_to_files(read_video(clip, **reading_options), [result], job)
    except Exception as error:  # Whatever goes wrong, the other clips go on.
        return _failed(str(error).removeprefix(f"{clip}: ") or type(error).__name__)
    return {"status": "done", "seconds": round(time.perf_counter() - start, 2), "message": message}
