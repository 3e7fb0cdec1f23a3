"""Writes that either finish or leave nothing behind."""

import io
import os
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from vidgraph.support.errors import InputError, VidgraphError

PathLike = str | os.PathLike

_unfinished: set[Path] = set()


def check_output(path: PathLike, *inputs: PathLike | None, folder: bool = False) -> None:
    """Refuse an output that cannot be written, or that would replace one of `inputs`."""
    path = Path(path)
    for source in map(Path, filter(None, inputs)):
        if path.exists() and source.exists() and path.samefile(source):
            raise InputError(f"{path}: the output is also the input; choose another name")
        inside = source.is_dir() and path.parent.is_dir() and path.parent.samefile(source)
        if inside and path.is_file():
            raise InputError(f"{path}: it would replace a file of the input folder")
        if inside and path.suffix.lower() in (".tif", ".tiff"):
            raise InputError(f"{path}: it would be read as a frame of the input folder")
    if path.exists() and path.is_dir() != folder:
        raise InputError(f"{path}: it exists, and is not a {'folder' if folder else 'file'}")
    if path.exists() and not os.access(path, os.W_OK):
        raise InputError(f"{path}: it is write-protected")
    parent = next(parent for parent in path.absolute().parents if parent.exists())
    try:
        tempfile.TemporaryFile(dir=parent).close()
    except OSError as error:
        raise InputError(f"{path}: cannot write in {parent}: {error.strerror}") from error


def check_fixed_names(folder: PathLike, names: Iterable[str], sign: str) -> None:
    """Refuse to replace files that the user never named, unless `sign` shows an earlier run."""
    check_output(folder, folder=True)
    for name in names:
        if Path(folder, name).exists() and not Path(folder, sign).exists():
            raise InputError(f"{folder}: its {name} would be replaced; name a new folder")


@contextmanager
def atomic(path: PathLike) -> Iterator[Path]:
    """Yield a scratch path, and move the file or folder made there to `path` on success."""
    target = Path(path).resolve()
    scratch = None
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        scratch = Path(tempfile.mkdtemp(prefix=".vidgraph-", dir=target.parent))
        _unfinished.add(scratch)
        new, old = scratch / "new" / target.name, scratch / "old"
        new.parent.mkdir()
        yield new
        try:
            if new.is_dir() and target.is_dir():
                # No system swaps folders in one step, so the earlier one steps aside first.
                _unfinished.discard(scratch)
                target.rename(old)
            new.replace(target)
        finally:
            if old.exists() and not target.exists():
                old.rename(target)
    except OSError as error:
        reason = os.strerror(error.errno) if error.errno else error
        raise VidgraphError(f"{path}: cannot write: {reason}") from error
    finally:
        if scratch:
            shutil.rmtree(scratch, ignore_errors=True)
            _unfinished.discard(scratch)


class NativeOutput(io.FileIO):
    """A new file for HDF5 or FFmpeg to write, which holds back a failure until it is closed.

    Either library may crash when a write fails under it, as on a full disk.
    """

    def __init__(self, path: Path) -> None:
        super().__init__(path, "w+")
        self._failure: OSError | None = None

    def write(self, data: Any) -> int:
        rest = whole = memoryview(data).cast("B")
        try:
            while rest and not self._failure:
                rest = rest[super().write(rest) :]
        except OSError as error:
            self._failure = error
        return len(whole)

    def truncate(self, size: int | None = None) -> int:
        try:
            return super().truncate(size)
        except OSError as error:
            self._failure = error
            return size or 0

    def __exit__(self, *raised: Any) -> None:
        self.close()
        if self._failure:
            raise self._failure


def write_text(path: PathLike, text: str) -> None:
    """Write UTF-8 text atomically."""
    with atomic(path) as scratch:
        scratch.write_text(text, encoding="utf-8")


def discard_unfinished() -> None:
    """Remove the scratch files of writes in progress, before the process ends abruptly."""
    for scratch in list(_unfinished):
        shutil.rmtree(scratch, ignore_errors=True)


@contextmanager
def reading(path: PathLike, what: str) -> Iterator[None]:
    """Turn whatever a decoder raises on a bad file into one error that names the file."""
    if not os.path.exists(path):
        raise InputError(f"{path}: no such file or folder")
    try:
        yield
    except (VidgraphError, MemoryError):
        raise
    except Exception as error:
        reason = getattr(error, "strerror", None) or error
        raise InputError(f"{path}: cannot be read as {what}: {reason}") from error
