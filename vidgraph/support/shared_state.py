"""Settings of the whole process, which we borrow and must hand back as we found them."""

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from threadpoolctl import threadpool_limits

_blas_lock = threading.RLock()


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """Keep BLAS to one thread, since more would round differently.

    Blocks on several threads take turns. Otherwise the second to enter would save the first one's
    limit, and might restore it for good.
    """
    with _blas_lock, threadpool_limits(1, "blas"):
        yield


@contextmanager
def restoring_environment(*names: str) -> Iterator[None]:
    """Put the environment variables `names` back afterwards."""
    saved = {name: os.environ[name] for name in names if name in os.environ}
    try:
        yield
    finally:
        for name in set(names) - saved.keys():
            os.environ.pop(name, None)
        os.environ.update(saved)
