"""Compilation of the hot loops."""

import functools
import hashlib
import logging
import os
import pickle
import re
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core import caching, event
from platformdirs import user_cache_dir

Function = TypeVar("Function", bound=Callable)


class _CompileNotice(event.Listener):
    """Says, once, why a first run is slow."""

    said = False

    def on_start(self, started: event.Event) -> None:
        # Every compilation in the process comes here, and a generated function has no module.
        module = started.data["dispatcher"].py_func.__module__ or ""
        if not self.said and module.startswith("vidgraph."):
            self.said = True
            logging.getLogger("vidgraph").warning(
                "vidgraph: compiling for this machine; this happens once for each feature"
            )

    def on_end(self, ended: event.Event) -> None:
        """Nothing is left to say."""


event.register("numba:compile", _CompileNotice())


@functools.cache
def source_key(module: str) -> str:
    """Return a digest of a module's source, and of all that it imports from this package.

    A compiled kernel holds copies of the subroutines and constants that it uses. numba would
    notice a change to the kernel's own file only.
    """
    source = Path(sys.modules[module].__file__ or "").read_bytes()
    imported = {name.decode() for name in re.findall(rb"^from (vidgraph\.\S+)", source, re.M)}
    for package, names in re.findall(rb"^from (vidgraph\.\w+) import (.+)", source, re.M):
        imported |= {f"{package.decode()}.{name.strip()}" for name in names.decode().split(",")}
    keys = [source_key(name) for name in sorted(imported) if name in sys.modules]
    return hashlib.sha256(source + "".join(keys).encode()).hexdigest()[:16]


class _Locator(caching.UserWideCacheLocator):
    """Keeps kernels in the user's cache, never in the package, in one folder per `source_key`."""

    def __init__(self, function: Callable, file: str) -> None:
        super().__init__(function, file)
        self._key = f"{function.__module__}-{source_key(function.__module__)}"

    def get_cache_path(self) -> str:
        return os.path.join(numba.config.CACHE_DIR or user_cache_dir("vidgraph"), self._key)

    def get_source_stamp(self) -> str:
        return self._key


class _CacheImpl(caching.CompileResultCacheImpl):
    _locator_classes = [_Locator]


class _OptionalCache(caching.FunctionCache):
    """numba's cache, except that a full disk or a damaged entry costs only a compilation."""

    _impl_class = _CacheImpl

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
    with suppress(RuntimeError):  # The user's cache is not writable.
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
