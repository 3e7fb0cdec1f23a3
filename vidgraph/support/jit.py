"""Compilation of the hot loops."""

import functools
import logging
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core import event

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


def subroutine(function: Function) -> Function:
    """Compile a function that kernels call."""
    # Sums may be reordered, so that they vectorise; infinities keep their meaning.
    options = {"nogil": True, "fastmath": {"reassoc", "contract"}, "error_model": "numpy"}
    try:
        return numba.njit(function, cache=True, **options)
    except RuntimeError:  # Neither the package's folder nor the user's cache can be written.
        return numba.njit(function, **options)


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
