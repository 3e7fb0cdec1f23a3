"""The one guard for every writer: a write finishes whole or leaves nothing, and loses no file.

There are three kinds of output.

- A file that the user names replaces what is there, unless that is an input: `atomic`.
- A folder that the user names is replaced whole, so it may hold only what its `MANIFEST` lists:
  `atomic` again, and `check_whole_folder` to refuse it before the work.
- A file whose name we choose replaces only the very bytes that an earlier run wrote: `fixed_names`.
"""

import glob
import hashlib
import io
import json
import os
import secrets
import shutil
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from vidgraph.support.errors import InputError, VidgraphError

PathLike = str | os.PathLike

MANIFEST = "vidgraph.json"
RECEIPTS = ".done"
_LITTER = (".DS_Store", "Thumbs.db", "desktop.ini")  # File managers leave these behind.
_FRAME_SUFFIXES = (".tif", ".tiff", ".png")

_unfinished: set[Path] = set()
_fixed: dict[Path, str] = {}


def is_pattern(path: PathLike) -> bool:
    """Say whether a path, such as ``masks/t*.png``, is a pattern. A file of that name wins."""
    return any(wildcard in str(path) for wildcard in "*?[") and not os.path.lexists(path)


def is_collection(path: PathLike) -> bool:
    """Say whether a path stands for many files, as a folder or a pattern does."""
    return os.path.isdir(path) or is_pattern(path)


def files_of(path: PathLike) -> list[Path]:
    """Return the files of a folder or a pattern, less hidden ones, or else the one file."""
    if not is_collection(path):
        return [Path(path)]
    if os.path.isdir(path):
        with reading(path, "a folder"):
            entries = list(Path(path).iterdir())
    else:
        folder, pattern = _split_pattern(Path(path))
        entries = [folder / match for match in glob.glob(pattern, root_dir=folder)]
    return sorted(entry for entry in entries if entry.name[0] != "." and not entry.is_dir())


def _split_pattern(path: Path) -> tuple[Path, str]:
    """Return the folder that exists, whose own name may hold brackets, and the pattern in it."""
    folder = next(parent for parent in path.parents if parent.is_dir())
    return folder, str(path.relative_to(folder))


def _would_be_listed(path: Path, source: Path) -> bool:
    """Say whether a new file at `path` would be among the `files_of` a folder or a pattern."""
    if not is_pattern(source):
        return _same(path.parent, source)
    folder, pattern = _split_pattern(source)
    depth = len(Path(pattern).parts)
    return path.match(pattern) and _same(path.resolve().parents[:depth][-1], folder)


def check_output(path: PathLike, *inputs: PathLike | None, folder: bool = False) -> None:
    """Refuse an output that cannot be written, or that would change one of `inputs`."""
    path = Path(path)
    for source in map(Path, filter(None, inputs)):
        if _same(path, source):
            raise InputError(f"{path}: the output is also the input; choose another name")
        # The folder's entries may be links to files elsewhere.
        if path.is_file() and any(_same(path, file) for file in files_of(source)):
            raise InputError(f"{path}: it would replace a file of the input {source.name}")
        if path.suffix.lower() in _FRAME_SUFFIXES and _would_be_listed(path, source):
            raise InputError(f"{path}: it would be read as a frame of the input {source.name}")
    if path.exists() and not (path.is_dir() if folder else path.is_file()):
        raise InputError(f"{path}: it exists, and is not a {'folder' if folder else 'file'}")
    if path.exists() and not os.access(path, os.W_OK):
        raise InputError(f"{path}: it is write-protected")
    nearest = next(at for at in (path.absolute(), *path.absolute().parents) if at.exists())
    nearest = nearest.parent if path.is_file() else nearest
    try:
        _new_scratch(nearest).rmdir()
    except OSError as error:
        raise InputError(f"{path}: cannot write in {nearest}: {error.strerror}") from error


def check_whole_folder(path: PathLike, *inputs: PathLike | None) -> None:
    """Refuse to replace a folder that holds an input, or a file that its `MANIFEST` lacks."""
    check_output(path, *inputs, folder=True)
    folder = Path(path)
    if not folder.is_dir():
        return
    for source in filter(None, inputs):
        places = files_of(source) if is_pattern(source) else [Path(source)]
        if any(_same(folder, up) for up in {up for at in places for up in at.resolve().parents}):
            raise InputError(f"{path}: the folder holds the input {source}; name a new one")
    ours = {MANIFEST, *_LITTER}
    if (folder / MANIFEST).exists():
        with reading(folder / MANIFEST, "a record"):
            ours.update(json.loads((folder / MANIFEST).read_bytes())["files"])
    if others := {entry.name for entry in folder.iterdir()} - ours:
        raise InputError(
            f"{path}: the folder holds other files, such as {min(others)}; name a new one"
        )


def check_separate(paths: Sequence[PathLike]) -> None:
    """Refuse outputs of which one would replace another, also where case is ignored."""
    places = [Path(str(Path(path).resolve()).casefold()) for path in paths]
    for path, place in zip(paths, places, strict=True):
        if places.count(place) > 1:
            raise InputError(f"{path}: two outputs have this name; give each its own")
        if not set(places).isdisjoint(place.parents):
            raise InputError(f"{path}: it lies inside another output; write it beside that")


def check_fixed_names(folder: PathLike, names: Iterable[str], *inputs: PathLike | None) -> None:
    """Refuse to replace any of `names` in `folder` that is not as an earlier run left it."""
    check_output(folder, *inputs, folder=True)
    for path in (Path(folder, name) for name in names):
        if os.path.lexists(path):
            check_output(path, *inputs, folder=path.is_dir())
            if earlier_note(path) is None:
                raise InputError(
                    f"{folder}: its {path.name} would be replaced, and is not as an earlier run "
                    "left it; move it, or name a new folder"
                )


@contextmanager
def fixed_names(
    folder: PathLike, names: Iterable[str], *inputs: PathLike | None, note: str = ""
) -> Iterator[None]:
    """Check `names`; within the block, `atomic` leaves a receipt with `note` for each of them."""
    names = list(names)
    check_fixed_names(folder, names, *inputs)
    paths = [Path(folder, name).resolve() for name in names]
    _fixed.update(dict.fromkeys(paths, note))
    try:
        yield
    finally:
        for path in paths:
            _fixed.pop(path, None)


def earlier_note(path: Path) -> str | None:
    """Return the note on the receipt of `path`, or None if its bytes have no receipt."""
    with suppress(OSError, ValueError, LookupError, TypeError):
        return json.loads(_receipt(path).read_bytes())["notes"][_digest(path)]
    return None


@contextmanager
def atomic(path: PathLike, *inputs: PathLike | None) -> Iterator[Path]:
    """Yield a scratch path, and move the file or folder made there to `path` on success.

    `inputs` are the files and folders that the output was made from.
    """
    target = Path(path).resolve()
    check_output(path, *inputs, folder=target.is_dir())
    scratch = None
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        scratch = _new_scratch(target.parent)
        _unfinished.add(scratch)
        new, old = scratch / target.name, scratch / scratch.name
        yield new
        # Hours may have passed, so look again at what is about to go.
        (check_whole_folder if new.is_dir() else check_output)(path, *inputs)
        if target in _fixed:
            _write_receipt(target, new)
        if target.exists():
            with suppress(OSError):  # Some file systems have no modes.
                shutil.copymode(target, new)  # What was private stays so.
        try:
            if target.is_dir():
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


def _same(one: Path, other: Path) -> bool:
    return one.exists() and other.exists() and one.samefile(other)


def _new_scratch(parent: Path) -> Path:
    # On Windows, `tempfile` retries a refusal almost for ever, and gives its folders an owner-only
    # access list, which the output would inherit.
    scratch = parent / f".vidgraph-{secrets.token_hex(4)}"
    scratch.mkdir()
    return scratch


def _receipt(path: Path) -> Path:
    return path.parent / RECEIPTS / f"{path.name}.json"


def _digest(path: Path) -> str:
    """Hash a file's bytes, or a folder's names and bytes. Unlike a date, this survives a copy."""
    if path.is_dir():
        entries = sorted(entry.name for entry in path.iterdir() if entry.name not in _LITTER)
        listing = json.dumps({name: _digest(path / name) for name in entries})
        return hashlib.sha256(listing.encode()).hexdigest()
    with open(path, "rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _write_receipt(target: Path, new: Path) -> None:
    """Vouch for the old bytes and the new, so that a run killed before the move owns either."""
    check_fixed_names(target.parent, [target.name])
    notes = {_digest(target): earlier_note(target)} if target.exists() else {}
    notes[_digest(new)] = _fixed[target]
    write_text(_receipt(target), json.dumps({"format_version": 2, "notes": notes}))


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


def write_text(path: PathLike, text: str, *inputs: PathLike | None) -> None:
    """Write UTF-8 text through `atomic`."""
    with atomic(path, *inputs) as scratch:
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
