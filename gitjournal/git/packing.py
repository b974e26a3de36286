"""Packs a clone's loose objects, and stores many commits or files directly as a pack."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple

from gitjournal.errors import JournalError
from gitjournal.git import locks
from gitjournal.git.command import git, try_git
from gitjournal.git.committing import inert_message
from gitjournal.git.disk import StateFile
from gitjournal.git.locks import SYNC_LOCK, exclusively
from gitjournal.git.objects import REGULAR, TreeFile, path_bytes
from gitjournal.git.repository import Repository
from gitjournal.git.transaction import write_lock

_MAX_LOOSE_BYTES = 12_000_000
# Object names are hashes, so these 16 of the 256 folders hold a sixteenth of the objects.
_SAMPLED_FOLDERS = [f"{digit:x}7" for digit in range(16)]
_BLOCK_BYTES = 4096
# The defaults of `gc.auto`, which git compares with one of the 256 folders, and of `gc.autoPackLimit`.
_MAX_LOOSE_IN_FOLDER = 6700 // 256
_MAX_PACKS = 50

_SCRATCH_REF = b"refs/gitjournal/bulk"
_NOBODY = "- <-> 0 +0000"


def pack_if_large(repository: Repository) -> None:
    """Packs the loose objects if they take much room.

    git decides by their number, but each write leaves a new version of its day's folder, which may be large.
    """
    state = StateFile(repository.state_dir, "packed")
    # Unreachable objects stay loose, and must not trigger packing after every write.
    left_loose = min(state.read().get("leftLoose", 0), 4 * _MAX_LOOSE_BYTES)
    with suppress(JournalError, OSError):
        if _loose_bytes(repository) > _MAX_LOOSE_BYTES + left_loose:
            repository.check_present()
            # A purge holds this lock, and what it removes must not be packed meanwhile.
            with exclusively(repository.state_dir / SYNC_LOCK, 0, "syncing this journal"):
                try_git(repository.root, "repack", "-d", "-q", "-n", "--no-write-bitmap-index")
            state.write({"leftLoose": _loose_bytes(repository)})


def _loose_bytes(repository: Repository) -> int:
    total = 0
    for name in _SAMPLED_FOLDERS:
        with suppress(OSError), os.scandir(repository.git_dir / "objects" / name) as files:
            total += sum(max(_BLOCK_BYTES, file.stat().st_size) for file in files)
    return 16 * total


def run_auto_gc(repository: Repository) -> None:
    """Runs `git gc --auto`, if the clone has enough loose objects or packs for git to pack it."""
    with suppress(JournalError, OSError):
        # Without a `.git` of its own, git would pack the repository around it.
        repository.check_present()
        clear_abandoned_locks(repository)
        objects = repository.git_dir / "objects"
        loose, packs = list(objects.glob("17/*")), list(objects.glob("pack/*.pack"))
        if len(loose) > _MAX_LOOSE_IN_FOLDER or len(packs) > _MAX_PACKS:
            try_git(repository.root, "gc", "--auto", "--quiet")


def clear_abandoned_locks(repository: Repository) -> None:
    """Removes the locks of a git that was killed, such as `git gc`, unless that means waiting."""
    with suppress(JournalError, OSError):
        if removable := locks.auto_removable(locks.lock_files(repository.git_dir)):
            with write_lock(repository.git_dir, seconds=0):
                locks.remove_abandoned(repository.git_dir, removable)


class BulkCommit(NamedTuple):
    """An unsigned commit for `put_commits`."""

    parents: Sequence[str | int]
    """Each is a stored commit, or the position of an earlier one in the same call."""
    files: Mapping[str, bytes | TreeFile | None]
    """The changes to the first parent's tree, in order. None removes a file, and the empty path is the root."""
    message: str = ""
    author: str = _NOBODY
    committer: str = _NOBODY
    """Like `author`, as git stores it: `NAME <EMAIL> SECONDS +HHMM`."""


def put_commits(repository: Repository, commits: Sequence[BulkCommit]) -> list[str]:
    """Stores commits in one pack, since flushing each loose object would take minutes. No ref moves."""
    return _fast_import(repository, commits, b"get-mark :%d\n")


def put_trees(repository: Repository, base: str | None, steps: Sequence[Mapping[str, bytes]]) -> list[str]:
    """Stores files in one pack, and returns the tree after each step. `base` is a commit. No ref moves.

    Each step adds its files to the previous tree. fast-import makes trees only within commits. Those are
    thrown away, since they cannot be signed.
    """
    first_parents = [base] if base else []
    commits = [
        BulkCommit([index - 1] if index else first_parents, files) for index, files in enumerate(steps)
    ]
    return [line.split()[2] for line in _fast_import(repository, commits, b'ls :%d ""\n')]


def _fast_import(repository: Repository, commits: Iterable[BulkCommit], question: bytes) -> list[str]:
    """Stores the commits, and returns git's answer to a question about the mark of each."""
    stream = [
        b"".join([*_commit_commands(commit, mark), question % mark]) for mark, commit in enumerate(commits, 1)
    ]
    return git(
        repository.root,
        # A small pack would be unpacked into loose objects, which git does not flush.
        *("-c", "fastimport.unpackLimit=0", "-c", "pack.compression=1", "fast-import", "--quiet", "--done"),
        "--date-format=raw-permissive",
        stdin=b"".join([*stream, b"reset %s\n\ndone\n" % _SCRATCH_REF]),
        # Otherwise glibc returns zlib's buffers to the system after each object, which takes half of the time.
        variables={"MALLOC_TOP_PAD_": "4000000"},
    ).splitlines()


def _commit_commands(commit: BulkCommit, mark: int) -> Iterator[bytes]:
    if not commit.parents:
        yield b"reset %s\n" % _SCRATCH_REF
    yield b"commit %s\nmark :%d\n" % (_SCRATCH_REF, mark)
    yield f"author {commit.author}\ncommitter {commit.committer}\n".encode()
    yield _data(inert_message(commit.message).encode())
    for index, parent in enumerate(commit.parents):
        name = f":{parent + 1}" if isinstance(parent, int) else parent
        yield f"{'merge' if index else 'from'} {name}\n".encode()
    for path, file in commit.files.items():
        if file is None:
            yield b"D %s\n" % _quoted(path)
        elif isinstance(file, bytes):
            yield b"M %o inline %s\n%s" % (REGULAR, _quoted(path), _data(file))
        else:
            yield b"M %o %s %s\n" % (file.mode, file.blob.encode(), _quoted(path))
    yield b"\n"


def _data(content: bytes) -> bytes:
    return b"data %d\n%s\n" % (len(content), content)


def _quoted(path: str) -> bytes:
    return b'"%s"' % path_bytes(path).replace(b"\\", b"\\\\").replace(b'"', b'\\"').replace(b"\n", b"\\n")
