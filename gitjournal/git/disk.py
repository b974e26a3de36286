"""File operations that survive a power cut and work on every platform, and small local JSON state files."""

import json
import os
import re
import secrets
import shutil
import stat
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple

IN_USE_SECONDS = 2.0
_MIN_FILES_FOR_SYNC = 1000

_COMMIT = re.compile("[0-9a-f]{40}|[0-9a-f]{64}")
_NUMBER = int | float
_RENAMES = [(str, str)]
_ANY_KEY = "*"
# By file, the shape of each key that its readers rely on. A key may be absent, and others may be there.
_SHAPES: dict[str, dict[str, object]] = {
    # In a clone's state folder.
    "briefed": {"head": _COMMIT, "shown": _COMMIT, "shownAt": _NUMBER},
    "changes": {"rows": [[str]]},
    "cited": {"texts": [str]},
    "offered": {"texts": [str]},
    "fetched": {"at": _NUMBER, "problem": str},
    "heard": {"keys": [str]},
    "notified": {"version": str, "sentAt": _NUMBER, "problems": dict},
    "notify-started": {"version": str, "at": _NUMBER},
    "inbox": {"read": [str]},
    "packed": {"leftLoose": int},
    "polls": {"day": str, "extra": _NUMBER},
    "review": {"applied": [str]},
    "sent": {"keys": [str]},
    "sync": {
        "lastSuccess": str,
        "failure": dict.fromkeys(("kind", "message", "remedy", "since"), str),
        "templates": {"message": str, "remedy": str},
    },
    "usage": {"file": re.compile(r"[0-9a-f]+\.yaml"), "pushedOn": str, "checked": str},
    # In a clone's derived folder.
    "usage-month": {"version": str, "summary": str, "checksum": int},
    # In a code checkout's derived folder.
    "first-commit": {"head": _COMMIT, "first": _COMMIT},
    "merged": {_ANY_KEY: bool | None},
    "renames": {"head": _COMMIT, "renames": _RENAMES},
}


class NewFile(NamedTuple):
    path: Path
    data: bytes
    mode: int = 0o666


def write_flushed(path: Path, data: bytes) -> None:
    """Writes a file that does not exist yet, and waits until it is on disk."""
    _create(NewFile(path, data))
    flush(path)


def replace_flushed(path: Path, data: bytes, *, scratch: Path | None = None, mode: int = 0o666) -> None:
    """Replaces a file by renaming a flushed temporary file, which is made in `scratch` or beside it.

    Readers see either the complete old file or the complete new one.
    """
    with flushed_drafts([NewFile(path, data, mode)], scratch or path.parent) as replace:
        replace(path)


@contextmanager
def flushed_drafts(files: Iterable[NewFile], folder: Path) -> Iterator[Callable[[Path], None]]:
    """Writes temporary copies of files in `folder`, with one wait for the disk.

    Yields a function that renames a file's copy into place. Copies that are left at the end are removed.
    """
    drafts: dict[Path, Path] = {}

    def replace(path: Path) -> None:
        replace_file(drafts[path], path)
        del drafts[path]

    try:
        for file in files:
            # git treats this prefix as an unfinished object: `fsck` skips it, and `gc` removes it.
            drafts[file.path] = folder / f"tmp_obj_{secrets.token_hex(8)}"
            _create(file._replace(path=drafts[file.path]))
        _flush_together(list(drafts.values()))
        yield replace
    finally:
        for draft in drafts.values():
            remove_file(draft)


def _create(file: NewFile) -> None:
    with open(file.path, "xb", opener=lambda name, flags: os.open(name, flags, file.mode)) as stream:
        stream.write(file.data)


def _flush_together(paths: Sequence[Path]) -> None:
    """Flushes files of one volume, in much less time than one after another."""
    if sys.platform == "linux" and len(paths) >= _MIN_FILES_FOR_SYNC:
        # Only on Linux does `sync` wait for the disk.
        os.sync()
        return
    if sys.platform == "linux" and len(paths) > 1:
        for path in paths:
            with _opened(path) as descriptor:
                # Starts writing without waiting, so that the disk works on all of the files at once.
                os.posix_fadvise(descriptor, 0, 0, os.POSIX_FADV_DONTNEED)
    for path in paths:
        with _opened(path) as descriptor:
            # On macOS, flushing the drive's cache is the slow part, and once is enough for all.
            (_flush_descriptor if path is paths[-1] else os.fsync)(descriptor)


@contextmanager
def _opened(path: Path) -> Iterator[int]:
    descriptor = os.open(path, os.O_RDWR if sys.platform == "win32" else os.O_RDONLY)
    try:
        yield descriptor
    finally:
        os.close(descriptor)


def flush(path: Path) -> None:
    """Flushes a file, or the names in a folder."""
    if sys.platform == "win32" and path.is_dir():
        return
    with _opened(path) as descriptor:
        _flush_descriptor(descriptor)


def replace_file(source: Path, target: Path) -> None:
    """Renames a file or folder over `target`, waiting a little if another process has either open."""
    _retry_while_in_use(lambda: source.replace(target))


def remove_file(path: Path) -> None:
    """Removes a file if it exists, even a read-only one, waiting a little if another process has it open."""

    def attempt() -> None:
        try:
            path.unlink(missing_ok=True)
        except PermissionError:
            if sys.platform == "win32":
                _make_writable(path)
            raise

    _retry_while_in_use(attempt)


def remove_tree(path: Path, *, ignore_errors: bool = False) -> None:
    """Removes a folder or a file if it exists, as `remove_file` does. Links are removed, never followed."""

    def attempt() -> None:
        if path.is_symlink() or not path.is_dir():
            remove_file(path)
            return
        shutil.rmtree(path, ignore_errors=True)
        if path.exists():
            # Windows will not remove a read-only file, and git's objects are.
            if sys.platform == "win32":
                for remaining in path.rglob("*"):
                    _make_writable(remaining)
            shutil.rmtree(path)

    try:
        _retry_while_in_use(attempt)
    except OSError:
        if not ignore_errors:
            raise


def _make_writable(path: Path) -> None:
    if not path.is_symlink():
        with suppress(OSError):
            path.chmod(path.stat().st_mode | stat.S_IWRITE)


def _retry_while_in_use(attempt: Callable[[], object]) -> None:
    """Retries on Windows, which cannot move or remove a file that another program has open."""
    deadline = time.monotonic() + IN_USE_SECONDS
    pause = 0.001
    while True:
        try:
            attempt()
            return
        except PermissionError:
            if sys.platform != "win32" or time.monotonic() > deadline:
                raise
            pause = min(2 * pause, 0.1)
            time.sleep(pause)


def _flush_descriptor(descriptor: int) -> None:
    if sys.platform == "darwin":
        import fcntl

        # There, fsync stops at the drive's cache. Network and FUSE volumes refuse this, each with its own error.
        with suppress(OSError):
            fcntl.fcntl(descriptor, fcntl.F_FULLFSYNC)
            return
    os.fsync(descriptor)


def make_folders(top: Path, folder: Path) -> None:
    """Makes a folder and those on the way to it from `top`, but never `top`, which may have been deleted."""
    try:
        folder.mkdir(exist_ok=True)
    except FileNotFoundError:
        if top in (folder, folder.parent):
            raise
        make_folders(top, folder.parent)
        folder.mkdir(exist_ok=True)


def files_under(top: Path) -> Iterator[Path]:
    """Every file below a folder. Unlike `Path.glob`, it skips the folders that git removes meanwhile."""
    return (Path(folder, name) for folder, _, names in os.walk(top) for name in names)


def read_if_exists(file: Path) -> bytes | None:
    with suppress(FileNotFoundError, NotADirectoryError, IsADirectoryError):
        return file.read_bytes()
    return None


def stamp_of(file: Path) -> tuple[int, ...]:
    """A value that changes whenever a file does. Empty if there is none."""
    try:
        status = file.stat()
    except (FileNotFoundError, NotADirectoryError):
        return ()
    return status.st_ino, status.st_mtime_ns, status.st_size


class StateFile:
    """A local JSON object, such as what a user has seen or a cached answer of git.

    Without a folder, nothing is stored.
    A damaged file reads as empty, a key of the wrong shape as absent, and a failed write is ignored.
    """

    def __init__(self, folder: Path | None, name: str) -> None:
        self._path = folder / f"{name}.json" if folder else None
        self._shapes = _SHAPES.get(name.partition(".")[0], {})

    def read(self) -> dict[str, Any]:
        try:
            state = json.loads(self._path.read_bytes()) if self._path else {}
        except (OSError, ValueError, RecursionError):
            return {}
        if not isinstance(state, dict):
            return {}
        default = self._shapes.get(_ANY_KEY, object)
        return {
            key: value for key, value in state.items() if _has_shape(value, self._shapes.get(key, default))
        }

    def write(self, state: dict[str, Any], *, keep_last: int | None = None) -> None:
        """Given `keep_last`, stores only that many keys, from the end."""
        if not self._path:
            return
        if keep_last:
            state = dict(list(state.items())[-keep_last:])
        temporary = self._path.with_name(f"{self._path.name}.{secrets.token_hex(4)}")
        with suppress(OSError):
            try:
                temporary.write_text(json.dumps(state), "utf-8")
                temporary.replace(self._path)
            finally:
                temporary.unlink(missing_ok=True)


def _has_shape(value: object, shape: Any) -> bool:
    """A shape is a type, a pattern, a dict of shapes, a list of any length, or a tuple for a fixed length."""
    if isinstance(shape, list):
        return isinstance(value, list) and all(_has_shape(item, shape[0]) for item in value)
    if isinstance(shape, tuple):
        return isinstance(value, list) and len(value) == len(shape) and all(map(_has_shape, value, shape))
    if isinstance(shape, dict):
        return isinstance(value, dict) and all(
            _has_shape(value.get(key), key_shape) for key, key_shape in shape.items()
        )
    if isinstance(shape, re.Pattern):
        return isinstance(value, str) and bool(shape.fullmatch(value))
    return isinstance(value, shape)
