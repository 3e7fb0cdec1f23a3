"""Work spread over threads, in order, with optional progress bars."""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TypeVar

from vidgraph.support.checks import check_count

Item = TypeVar("Item")
Result = TypeVar("Result")

_WORKER = "vidgraph-worker"
_bars = ContextVar("bars", default=False)


def thread_count() -> int:
    """Return ``VIDGRAPH_THREADS``, or else the number of cores that this process may use."""
    if setting := os.environ.get("VIDGRAPH_THREADS"):
        check_count("VIDGRAPH_THREADS", int(setting) if setting.isdecimal() else setting)
        return int(setting)
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@contextmanager
def progress(show: bool = True) -> Iterator[None]:
    """Show progress bars on standard error inside this ``with`` block.

    Examples
    --------
    >>> import vidgraph as vg
    >>> with progress():
    ...     graph = vg.build_graph(vg.sample_clip(2))
    """
    token = _bars.set(show)
    try:
        yield
    finally:
        _bars.reset(token)


def track(items: Iterable[Item], label: str, total: int | None = None) -> Iterable[Item]:
    """Pass `items` through a progress bar, if bars are on."""
    if not _bars.get():
        return items
    from tqdm import tqdm

    return tqdm(items, label, total, leave=False, smoothing=0)


class _SerialOpenCV:
    """While our threads work, OpenCV keeps to the thread that calls it.

    Its own pool would fight ours for the cores, past the budget. The setting belongs to the whole
    process, so the first to enter saves the caller's, and the last to leave puts it back.
    """

    def __init__(self) -> None:
        self._lock, self._users, self._callers = threading.Lock(), 0, 0

    def __enter__(self) -> None:
        import cv2

        with self._lock:
            if not self._users:
                self._callers = cv2.getNumThreads()
                cv2.setNumThreads(1)
            self._users += 1

    def __exit__(self, *raised: object) -> None:
        import cv2

        with self._lock:
            self._users -= 1
            if not self._users:
                cv2.setNumThreads(self._callers)


serial_opencv = _SerialOpenCV()


def stream(function: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    """Yield `function` of each item in order, reading only a few items ahead."""
    with serial_opencv:
        yield from _in_order(function, items, thread_count())


def _in_order(
    function: Callable[[Item], Result], items: Iterable[Item], n_threads: int
) -> Iterator[Result]:
    if n_threads == 1 or threading.current_thread().name.startswith(_WORKER):
        yield from map(function, items)
        return
    pool = ThreadPoolExecutor(n_threads, _WORKER)
    waiting: deque[Future[Result]] = deque()
    try:
        for item in items:
            waiting.append(pool.submit(function, item))
            if len(waiting) > 2 * n_threads:
                yield waiting.popleft().result()
        while waiting:
            yield waiting.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)


def spread(
    function: Callable[[Item], Result], items: Iterable[Item], label: str | None = None
) -> list[Result]:
    """Return `function` of each item, computed on every core."""
    results = stream(function, items)
    total = len(items) if hasattr(items, "__len__") else None  # type: ignore[arg-type]
    return list(track(results, label, total) if label else results)


def row_blocks(n_rows: int, size: int = 1 << 14) -> list[slice]:
    """Cut ``range(n_rows)`` into blocks that do not depend on the thread count."""
    return [slice(start, start + size) for start in range(0, max(n_rows, 1), size)]
