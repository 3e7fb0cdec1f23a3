"""A folder of clips, on a dask.distributed cluster."""

import logging
import queue
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from uuid import uuid4

from vidgraph import __version__
from vidgraph.pipeline.jobs import segment_to_files
from vidgraph.results.outputs import WRITERS, check_result_paths
from vidgraph.segmenters.contract import Segmenter
from vidgraph.segmenters.job import Job, make_job
from vidgraph.segmenters.registry import DEFAULT_METHOD
from vidgraph.streaming.long_video import job_identity
from vidgraph.support.checks import check_choice, check_count
from vidgraph.support.digests import file_stamp, value_digest
from vidgraph.support.errors import InputError, import_extra
from vidgraph.support.files import (
    RECEIPTS,
    PathLike,
    atomic,
    check_fixed_names,
    earlier_note,
    files_of,
    fixed_names,
    reading,
)
from vidgraph.support.parallel import thread_count, track
from vidgraph.support.shared_state import restoring_environment
from vidgraph.support.spreadsheets import write_csv
from vidgraph.video.clip import read_video
from vidgraph.video.images import STILL_SUFFIXES, is_animation
from vidgraph.video.names import natural_key

FORMATS = tuple(suffix[1:] or "png" for suffix in WRITERS)
SUMMARY = "summary.csv"
_COLUMNS = ("input", "status", "output", "seconds", "message")
_DOCUMENTS = (".txt", ".md", ".csv", ".json", ".xml", ".db", ".ini", ".srt", ".pdf")
_PATIENCE = 300  # seconds for which a cluster may have no worker
_DIED = "its worker died, even with no other clip; is memory short?"
_DESERTED = "the cluster had no worker for five minutes; start some, and run the batch again"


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
    It replaces only what an earlier run wrote: a clip whose output's name is taken fails.
    In a script, call it under ``if __name__ == "__main__":``, since it starts processes.

    Parameters
    ----------
    folder : path
        Each video file, stack or subfolder of frames in it is a clip.
    output : path
        A folder, which gets ``NAME.FORMAT`` for each clip and ``summary.csv``.
    method : str or Segmenter
    format : str
        An extension that `write_result` knows, such as "h5" or "mp4", or "png" for masks.
    workers : int, optional
        Local processes; by default one per core.
    scheduler : str, optional
        The address of a running scheduler, whose workers see the same paths. If it has no worker
        for five minutes, the clips that are left fail.
    reading_options : dict, optional
        Arguments of `read_video`.
    **parameters
        As for `segment`. ``n_segments`` counts a whole clip; a cue is a name or a callable.

    Returns
    -------
    rows : list of dict
        The summary: ``input``, ``status`` (done, skipped or failed), ``output``, ``seconds``
        and ``message``.

    Examples
    --------
    >>> import tempfile, numpy as np, vidgraph as vg
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     np.save(f"{folder}/a.npy", vg.sample_clip(2, (24, 32)))
    ...     [row["output"] for row in segment_folder(folder, f"{folder}/out", n_segments=4)]
    ['a.npy.h5']
    """
    job = make_job(method, **parameters)
    check_choice("format", format, FORMATS)
    if workers is not None:
        check_count("workers", workers)
    source, target = Path(folder).absolute(), Path(output).absolute()
    check_fixed_names(target, [SUMMARY], source)
    with reading(folder, "a folder"):
        entries = sorted(source.iterdir(), key=natural_key)
        clips = [path for path in entries if _is_clip(path) and path.resolve() != target.resolve()]
    if not clips:
        raise InputError(f"{folder}: the folder holds no clips")
    rows, todo, method_digest = {}, [], value_digest(job.segmenter)
    for clip in clips:
        # The whole name is kept, so that a.mp4 and a.avi cannot collide.
        result = target / f"{clip.name}.{'masks' if format == 'png' else format}"
        task = _Task(clip, result, job, reading_options or {}, method_digest)
        rows[clip] = {"input": clip.name, "status": "skipped", "output": result.name}
        if task.has_own_cues or not task.is_done():
            todo.append(task)

    (target / RECEIPTS).mkdir(parents=True, exist_ok=True)
    if todo:
        distributed = import_extra("distributed", "batch")
        with ExitStack() as stack:
            cluster = scheduler or stack.enter_context(
                _local_cluster(min(workers or thread_count(), len(todo)))
            )
            client = stack.enter_context(distributed.Client(cluster, set_as_default=False))
            for task, row in track(_outcomes(client, todo), "clips", len(todo)):
                rows[task.clip] |= row
    with fixed_names(target, [SUMMARY]), atomic(target / SUMMARY) as scratch:
        write_csv(scratch, rows.values(), _COLUMNS)
    return list(rows.values())


def _is_clip(path: Path) -> bool:
    if path.name[0] == "." or path.is_dir():
        return path.name[0] != "." and not (path / RECEIPTS).exists()
    if path.suffix.lower() in STILL_SUFFIXES:
        with suppress(InputError):
            return is_animation(path)
        return False
    return path.suffix.lower() not in _DOCUMENTS


@dataclass(frozen=True)
class _Task:
    """One clip's work, as a worker receives it."""

    clip: Path
    result: Path
    job: Job
    reading_options: dict[str, Any]
    method_digest: str  # It is taken once, since sending an object may reorder what it holds.

    @property
    def has_own_cues(self) -> bool:
        """Whether a cue is a function, which only a worker can tell from the last run's."""
        return any(map(callable, self.job.graph_options.values()))

    def stamp(self) -> str:
        """Return text that changes with the input or the parameters."""
        job = self.job
        if self.has_own_cues:
            return job_identity(job, read_video(self.clip, **self.reading_options))
        settings = __version__, self.method_digest, job.graph_options, job.cut
        return repr((*settings, self.reading_options, file_stamp(files_of(self.clip))))

    def is_done(self) -> bool:
        with suppress(OSError, InputError):  # The worker will report a clip that cannot be read.
            return earlier_note(self.result) == self.stamp()
        return False

    def run(self) -> dict[str, Any]:
        """Return the clip's part of the summary."""
        start = time.perf_counter()
        output = f"{self.result}/" if self.result.suffix == ".masks" else self.result
        try:
            video, stamp = read_video(self.clip, **self.reading_options), self.stamp()
            if earlier_note(self.result) == stamp:
                return {"status": "skipped"}
            check_result_paths([output], self.clip)
            with fixed_names(self.result.parent, [self.result.name], self.clip, note=stamp):
                message = segment_to_files(video, [output], self.job)
        except (Exception, SystemExit) as error:  # Whatever goes wrong, the other clips go on.
            return _failed(str(error).removeprefix(f"{self.clip}: ") or type(error).__name__)
        seconds = round(time.perf_counter() - start, 2)
        return {"status": "done", "seconds": seconds, "message": message}


def _outcomes(client: Any, tasks: list[_Task]) -> Iterator[tuple[_Task, dict[str, Any]]]:
    """Yield each task with its part of the summary, as they finish."""
    rounds, deserted = [tasks], False
    for group in rounds:
        left = {task.clip: task for task in group}
        for task, row in () if deserted else _finished(client, group):
            del left[task.clip]
            if row is None and len(group) > 1:
                # dask blames a worker's death on every task that was waiting there.
                rounds.append([task])
            else:
                yield task, row or _failed(_DIED)
        deserted = bool(left)
        yield from ((task, _failed(_DESERTED)) for task in left.values())


def _finished(client: Any, tasks: list[_Task]) -> Iterator[tuple[_Task, dict[str, Any] | None]]:
    """Run tasks, and yield each with its row, or with None if its worker died.

    This ends early if the cluster stays without workers, for which dask would wait for ever.
    """
    distributed = import_extra("distributed", "batch")
    futures = {client.submit(task.run, key=f"clip-{uuid4()}"): task for task in tasks}
    done: queue.SimpleQueue = queue.SimpleQueue()
    for future in futures:
        future.add_done_callback(done.put)
    last_seen = time.monotonic()
    while futures and time.monotonic() - last_seen < _PATIENCE:
        try:
            future = done.get(timeout=1)
        except queue.Empty:
            if client.status == "running" and client.nthreads():
                last_seen = time.monotonic()
            continue
        task = futures.pop(future)
        try:
            yield task, future.result()
        except distributed.KilledWorker:
            yield task, None
        last_seen = time.monotonic()


@contextmanager
def _local_cluster(workers: int) -> Iterator[Any]:
    distributed, dask = import_extra("distributed", "batch"), import_extra("dask", "batch")
    # dask sets these in our own environment, for its workers to inherit.
    inherited = ["PYTHONHASHSEED", "__DASK_PARENT_PID"]
    inherited += dask.config.get("distributed.nanny.pre-spawn-environ")
    # It listens on this machine alone and serves no pages, since a scheduler runs what it is sent.
    scheduler = {"dashboard": False, "dashboard_address": "127.0.0.1:0", "allowed_failures": 0}
    with (
        restoring_environment(*inherited),
        # dask gives up a worker that takes 15 s to come back, as it may on a busy machine.
        dask.config.set({"distributed.deploy.lost-worker-timeout": "1000h"}),
        distributed.LocalCluster(
            n_workers=workers,
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address=None,
            scheduler_kwargs=scheduler,
            memory_limit=0,
            silence_logs=logging.CRITICAL,
            env={"VIDGRAPH_THREADS": str(max(1, thread_count() // workers))},
        ) as cluster,
    ):
        yield cluster


def _failed(message: str) -> dict[str, Any]:
    return {"status": "failed", "output": "", "message": message}
