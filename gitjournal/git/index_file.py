"""Sets a few files in git's index without starting git.

At 10,000 entries this saves about a fifth of a write; the benchmark's `writes` part measures it. Only the
simplest case is handled here, and git does all others. The format is in gitformat-index(5).
"""

import hashlib
import os
import re
import struct
import sys
from bisect import bisect_left
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from gitjournal.git.objects import REGULAR, TreeFile, blob_name, path_bytes
from gitjournal.git.worktree import NotAFile, Worktree, folders_of

_VERSION_2 = b"DIRC\0\0\0\2"
_HEADER = struct.Struct(">8sI")
_ENTRY = struct.Struct(">10I20sH")
_MTIME_AND_FLAGS = struct.Struct(">8xI48xH")
_EXTENSION = struct.Struct(">4sI")
_CACHED_TREE = re.compile(rb"([^\0]*)\0(?:-[0-9]+ ([0-9]+)\n|[0-9]+ ([0-9]+)\n.{20})", re.DOTALL)
_HASH_BYTES = 20
# An entry's flags are its name's length, unless it is in conflict, is marked, or has a very long name.
_MAX_NAME_BYTES = 0xFFE
_MAX_FILES = 4
_MAX_RECENT = 200


class _Unsupported(Exception):
    """Raised for an index or a file that only git can handle."""


class _Layout(NamedTuple):
    """Where an index's entries lie, as byte offsets."""

    starts: list[int]
    end: int
    """Where the last entry ends."""
    recent: list[int]
    """Where those entries start that are as new as `since`, or newer."""
    since: int


# The layout of the last index built, by checksum, so that the next write need not parse it again.
_last_layout: dict[bytes, _Layout] = {}


def file_count(index: Path) -> int:
    """How many files an index lists, or 0 if it cannot be read."""
    with suppress(OSError, struct.error), index.open("rb") as file:
        return int(_HEADER.unpack(file.read(_HEADER.size))[1])
    return 0


def with_files(index: Path, worktree: Worktree, files: Mapping[str, TreeFile]) -> bytes | None:
    """Builds the index with these files, which are on disk, added or replaced. None if git has to do it."""
    # git for Windows fills an entry's times and numbers in its own way.
    if sys.platform == "win32" or len(files) > _MAX_FILES:
        return None
    try:
        written = int(index.stat().st_mtime)
        data = index.read_bytes()
        layout = _read_layout(data, written)
        if len(layout.recent) > _MAX_RECENT:
            raise _Unsupported
        # git rereads a file that is as new as the index ("racy git"). A newer index stops that, and
        # would hide an edit that was made within the same second.
        for start in layout.recent:
            if (name := os.fsdecode(_entry_name(data, start))) not in files:
                _check_content(worktree, name, _ENTRY.unpack_from(data, start)[-2].hex())
        for path, file in files.items():
            data, layout = _set_entry(data, layout, path, _build_entry(worktree, path, file))
    except (_Unsupported, NotAFile, OSError, struct.error):
        return None
    _last_layout.clear()
    _last_layout[data[-_HASH_BYTES:]] = layout
    return data


def _set_entry(data: bytes, layout: _Layout, path: str, entry: bytes) -> tuple[bytes, _Layout]:
    """Inserts or replaces one entry, and returns the new index with its layout."""
    starts, end = layout.starts, layout.end

    def first_from(name: bytes) -> tuple[int, bytes]:
        position = bisect_left(starts, name, key=lambda start: _entry_name(data, start))
        return (
            (starts[position], _entry_name(data, starts[position])) if position < len(starts) else (end, b"")
        )

    name = path_bytes(path)
    folders = [path_bytes(folder) for folder in folders_of(path)]
    replaces_a_folder = first_from(name + b"/")[1].startswith(name + b"/")
    if replaces_a_folder or any(first_from(folder)[1] == folder for folder in folders):
        raise _Unsupported
    start, existing = first_from(name)
    is_new = existing != name
    growth = len(entry) if is_new else 0
    rest = start if is_new else start + len(entry)
    view = memoryview(data)
    parts: list[bytes | memoryview] = [
        _HEADER.pack(_VERSION_2, len(starts) + 1 if is_new else len(starts)),
        view[_HEADER.size : start],
        entry,
        view[rest:end],
        *_updated_extensions(data[end:-_HASH_BYTES], name.split(b"/")[:-1]),
    ]
    checksum = hashlib.sha1(usedforsecurity=False)
    for part in parts:
        checksum.update(part)
    layout = _Layout(
        _updated_offsets(starts, start, growth),
        end + growth,
        _updated_offsets(layout.recent, start, growth),
        layout.since,
    )
    return b"".join([*parts, checksum.digest()]), layout


def _updated_offsets(starts: list[int], start: int, growth: int) -> list[int]:
    """Updates a list of offsets for an entry set at `start`, which made the index `growth` bytes longer."""
    position = bisect_left(starts, start)
    moved = [later + growth for later in starts[position:] if later + growth != start]
    return [*starts[:position], start, *moved]


def _read_layout(data: bytes, written: int) -> _Layout:
    """Finds the entries of an index that was written in the second `written`."""
    if (cached := _last_layout.get(data[-_HASH_BYTES:])) and cached.since <= written:
        recent = [start for start in cached.recent if _MTIME_AND_FLAGS.unpack_from(data, start)[0] >= written]
        return cached._replace(recent=recent, since=written)
    version, count = _HEADER.unpack_from(data)
    if version != _VERSION_2:
        raise _Unsupported
    starts, recent = [], []
    offset = _HEADER.size
    unpack = _MTIME_AND_FLAGS.unpack_from
    # An entry is padded with 1 to 8 NULs, to a multiple of 8 bytes.
    padded = _ENTRY.size + 8
    for _ in range(count):
        modified, flags = unpack(data, offset)
        if flags > _MAX_NAME_BYTES:
            raise _Unsupported
        if modified >= written:
            recent.append(offset)
        starts.append(offset)
        offset += (padded + flags) & -8
    if offset > len(data) - _HASH_BYTES:
        raise _Unsupported
    return _Layout(starts, offset, recent, written)


def _entry_name(data: bytes, start: int) -> bytes:
    return data[start + _ENTRY.size : start + _ENTRY.size + _MTIME_AND_FLAGS.unpack_from(data, start)[1]]


def _check_content(worktree: Worktree, path: str, blob: str) -> None:
    """Raises `_Unsupported` unless the file on disk holds this blob."""
    if (content := worktree.read(path)) is None or blob_name(content) != blob:
        raise _Unsupported


def _build_entry(worktree: Worktree, path: str, file: TreeFile) -> bytes:
    """Builds the index entry of a file on disk."""
    name = path_bytes(path)
    status = (worktree.root / path).lstat()
    if file.mode != REGULAR or len(name) > _MAX_NAME_BYTES:
        raise _Unsupported
    _check_content(worktree, path, file.blob)
    times = (*divmod(status.st_ctime_ns, 10**9), *divmod(status.st_mtime_ns, 10**9))
    numbers = (*times, status.st_dev, status.st_ino, REGULAR, status.st_uid, status.st_gid, status.st_size)
    entry = _ENTRY.pack(*(number % 2**32 for number in numbers), bytes.fromhex(file.blob), len(name)) + name
    return entry + bytes(8 - len(entry) % 8)


def _updated_extensions(data: bytes, folders: list[bytes]) -> Iterator[bytes]:
    """Yields the index's extensions, updated for a change inside these nested folders."""
    while data:
        kind, size = _EXTENSION.unpack_from(data)
        body, data = data[_EXTENSION.size :][:size], data[_EXTENSION.size + size :]
        # REUC keeps resolved conflicts by name. Other extensions would have to change with the entries.
        if kind not in (b"TREE", b"REUC") or len(body) != size:
            raise _Unsupported
        if kind == b"TREE":
            body = _invalidate_trees(body, (b"", *folders))
        yield _EXTENSION.pack(kind, len(body)) + body


# Writes of one day go to one folder, so after the first this has nothing to change.
@lru_cache(maxsize=1)
def _invalidate_trees(cache: bytes, folders: tuple[bytes, ...]) -> bytes:
    """Marks the cached trees on the way to a file as out of date. Each is listed before its subtrees."""
    parts: list[bytes] = []
    copied, children, unrelated = 0, 1, 0
    for tree in _CACHED_TREE.finditer(cache):
        subtrees = int(tree[2] or tree[3])
        if unrelated:
            unrelated += subtrees - 1
        elif not children or not folders:
            break
        elif tree[1] == folders[0]:
            parts += (cache[copied : tree.start()], b"%s\0-1 %d\n" % (tree[1], subtrees))
            copied, children, folders = tree.end(), subtrees, folders[1:]
        else:
            children, unrelated = children - 1, subtrees
    return b"".join([*parts, cache[copied:]])
