"""Short texts that tell one set of parameters, or one input, from every other."""

import hashlib
import io
import json
import pickle
import secrets
from collections.abc import Sequence
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

_N_SAMPLES, _SAMPLE_BYTES = 16, 2**14


def value_digest(value: Any) -> str:
    """Hash all that an object holds, alike in every process. A repr would abbreviate arrays.

    What cannot be looked into, such as an open model, gets a new digest each time.
    """
    content = io.BytesIO()
    pickler = _ByValue(content, protocol=4)
    pickler.fast = True  # Otherwise the bytes depend on which equal parts are the same object.
    try:
        pickler.dump(value)
    except Exception:
        return secrets.token_hex(32)
    return hashlib.sha256(content.getbuffer()).hexdigest()


class _ByValue(pickle.Pickler):
    """Describes what pickle would only name, or would order by chance. Nothing is unpickled."""

    def persistent_id(self, value: Any) -> Any:
        if isinstance(value, set | frozenset):
            return sorted(map(value_digest, value))
        if isinstance(value, FunctionType):
            enclosed = [cell.cell_contents for cell in value.__closure__ or ()]
            others = [each for each in [*enclosed, *_globals_read(value)] if each is not value]
            return [value.__code__, value.__defaults__, value.__kwdefaults__, others]
        if isinstance(value, CodeType):
            return [value.co_qualname, value.co_code, value.co_consts, value.co_names]
        if isinstance(value, type):
            constants = {
                name: constant
                for name, constant in vars(value).items()
                if name[0] != "_" and isinstance(constant, str | int | float)
            }
            # A script's own class may have been edited since; a library's is taken on trust.
            methods = vars(value).values() if value.__module__ == "__main__" else ()
            code = [each.__code__ for each in methods if isinstance(each, FunctionType)]
            return [value.__module__, value.__qualname__, constants, code]
        return value.__name__ if isinstance(value, ModuleType) else None


def _globals_read(function: FunctionType) -> list[Any]:
    """Return the data and the functions of its own module that a function names."""
    codes = [function.__code__]
    names: list[str] = []
    for code in codes:
        codes += [inner for inner in code.co_consts if isinstance(inner, CodeType)]
        names += code.co_names
    named = [function.__globals__[name] for name in names if name in function.__globals__]
    return [
        each
        for each in named
        if not hasattr(each, "__qualname__")
        or getattr(each, "__module__", "") == function.__module__
    ]


def file_stamp(files: Sequence[Path]) -> str:
    """Hash the names, sizes and dates of files. It changes whenever one is written."""
    stats = [(file.name, file.stat().st_size, file.stat().st_mtime_ns) for file in files]
    return hashlib.sha256(json.dumps(stats).encode()).hexdigest()


def content_sample(files: Sequence[Path]) -> str:
    """Hash evenly spaced pieces of files. It survives a copy, and costs little at any length."""
    digest = hashlib.sha256(str(len(files)).encode())
    for path in files[:: -(-len(files) // _N_SAMPLES)]:
        size = path.stat().st_size
        digest.update(str(size).encode())
        with open(path, "rb") as file:
            for start in range(0, size, max(size // _N_SAMPLES, _SAMPLE_BYTES)):
                file.seek(start)
                digest.update(file.read(_SAMPLE_BYTES))
    return digest.hexdigest()[:16]
