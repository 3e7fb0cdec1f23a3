"""Compilation of the hot loops."""

import functools
import logging
import os
import pickle
from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core import caching, event

Function = TypeVar("Function", bound=Callable)


class _CompileNotice(event.Listener):
    """Says, once, why a first run is slow."""

    said = False

    def on_start(self, started: event.Event) -> None:
        if not self.said and started.data["dispatcher"].py_func.__module__.startswith("vidgraph"):
            self.said = True
            logging.getLogger("vidgraph").warning(
                "vidgraph: compiling for this machine; this happens once for each feature"
            )

    def on_end(self, ended: event.Event) -> None:
        """Nothing is left to say."""


event.register("numba:compile", _CompileNotice())


class _OptionalCache(caching.FunctionCache):
    """numba's cache, except that a full disk or a damaged entry costs only a compilation."""

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        try:
            return super().load_overload(sig, target_context)
        except (OSError, EOFError, pickle.UnpicklingError):
            self._forget()
            return None

    def save_overload(self, sig: Any, data: Any) -> None:
        try:
            super().save_overload(sig, data)
        except (OSError, EOFError, pickle.UnpicklingError):
            self._forget()  # The index may by now name the code of an earlier version.

    def _forget(self) -> None:
        with suppress(OSError):
            os.unlink(self._cache_file._index_path)


def subroutine(function: Function) -> Function:
    """Compile a function that kernels call."""
    # Sums may be reordered, so that they vectorise; infinities keep their meaning.
    options = {"nogil": True, "fastmath": {"reassoc", "contract"}, "error_model": "numpy"}
    compiled = numba.njit(function, **options)
    with suppress(RuntimeError):  # Neither the package's folder nor the user's cache is writable.
        compiled._cache = _OptionalCache(function)  # This is all that cache=True does.
    return compiled


def kernel(function: Function) -> Function:
    """Compile a function that Python calls; it runs without the interpreter lock.

    Arrays arrive contiguous and read-only, so that each kernel compiles once per dtype.
    """
    compiled = subroutine(function)

    @functools.wraps(function)
    def call(*arguments: Any) -> Any:
        return compiled(*[read_only(a) if isinstance(a, np.ndarray) else a for a in arguments])

    return cast(Function, call)


def read_only(array: np.ndarray) -> np.ndarray:
    """Return a contiguous view of `array` that cannot be written."""
    view = np.ascontiguousarray(array).view()
    view.flags.writeable = False
    return view
