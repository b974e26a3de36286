"""Locks: our own, which the operating system frees, and git's lock files.

We take git's lock files as hard links, so that ours can be identified after a crash. Any other one names no
owner. It counts as abandoned once it has been idle for a moment, no git runs in the clone, and no program
has it open.

We write loose objects and refs ourselves because dulwich's writers leave lock files that nobody could claim. For the
same reason `git fetch` and `git push` are kept from updating local refs.
"""

import os
import platform
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from urllib.parse import quote, unquote

from filelock import BaseFileLock, FileLock, Timeout

from gitjournal.errors import Conflict
from gitjournal.git.disk import files_under, make_folders, remove_file, replace_file, write_flushed

_IDLE_SECONDS = 2.0
_INDEX_LOCK = "index.lock"
"""Held for as long as someone edits a commit message, perhaps in a container whose processes we cannot see.
So only `doctor --fix` removes it."""
_GC_LOCKS = ("gc.pid", "packed-refs.new")

SYNC_LOCK = "sync.lock"
_OWNER_PREFIX = "owner-"
FOREIGN_LOCK_SECONDS = 10.0
_RECHECK_SECONDS = 0.5
_PROBE_SECONDS = 5.0


def lock_files(git_dir: Path) -> list[Path]:
    """The lock files that git has in a clone now, whoever holds them."""
    locks = [file for file in git_dir.iterdir() if file.suffix == ".lock" or file.name in _GC_LOCKS]
    for top in ("refs", "logs", "objects/info"):
        locks += [file for file in files_under(git_dir / top) if file.name.endswith(".lock")]
    object_locks = (git_dir / "objects" / name for name in ("maintenance.lock", "pack/multi-pack-index.lock"))
    return [*locks, *filter(Path.exists, object_locks)]


def find_abandoned(git_dir: Path, locks: list[Path]) -> list[Path]:
    """The given lock files that nobody holds."""
    idle = {lock: stamp for lock in locks if (stamp := _stamp_if_idle(lock))}
    if not idle or _is_in_use(git_dir.parent.resolve(), {str(lock.resolve()) for lock in idle}):
        return []
    # A lock's owner may have finished, and another git begun, while we went through the processes.
    return [lock for lock, stamp in idle.items() if _stamp_if_idle(lock) == stamp]


def remove_abandoned(git_dir: Path, locks: list[Path]) -> list[Path]:
    """Removes the lock files that nobody holds, and returns them. The caller holds the clone's write lock."""
    abandoned = find_abandoned(git_dir, locks)
    for lock in abandoned:
        remove_file(lock)
    return abandoned


def auto_removable(locks: list[Path]) -> list[Path]:
    """The lock files that may be removed without `doctor --fix`, if they are abandoned."""
    return [lock for lock in locks if lock.name != _INDEX_LOCK and not _is_from_another_machine(lock)]


def wait_until_idle(locks: list[Path]) -> None:
    """Waits until locks that were just taken are old enough to be checked."""
    if any(lock.exists() and not _stamp_if_idle(lock) for lock in locks):
        time.sleep(_IDLE_SECONDS)


def _stamp_if_idle(lock: Path) -> tuple[int, int] | None:
    with suppress(FileNotFoundError):
        status = lock.stat()
        # Our own locks have a second hard link, and `release_abandoned` removes those.
        if status.st_nlink == 1 and abs(time.time() - status.st_mtime) >= _IDLE_SECONDS:
            return status.st_ino, status.st_mtime_ns
    return None


def _is_from_another_machine(lock: Path) -> bool:
    with suppress(OSError):
        return lock.name == "gc.pid" and lock.read_bytes().split()[1:] not in ([], [platform.node().encode()])
    return False


def _is_in_use(root: Path, locks: set[str]) -> bool:
    import psutil

    for process in psutil.process_iter():
        # Another user's process cannot be inspected, and a clone belongs to one user.
        with suppress(psutil.Error, OSError):
            if process.name().lower().removesuffix(".exe").partition("-")[0] == "git":
                folder = Path(process.cwd())
                arguments = [word.removeprefix("--git-dir=") for word in process.cmdline()]
                places = (".", process.environ().get("GIT_DIR", "."), *arguments[1:])
                if any((folder / place).resolve().is_relative_to(root) for place in places):
                    return True
            if any(file.path in locks for file in process.open_files()):
                return True
    return False


class Busy(Conflict):
    """Someone else holds a lock."""


def is_held(file: Path) -> bool:
    """Whether a process holds one of our own locks."""
    lock, is_free = FileLock(file), False
    # A probe takes the lock for a moment, so probes take turns, or each could mistake another for the holder.
    with suppress(Busy), exclusively(file.with_name("probe"), _PROBE_SECONDS, "checking a lock"):
        is_free = try_lock(lock)
        lock.release()
    return not is_free


def try_lock(lock: BaseFileLock) -> bool:
    """Takes a lock if it is free. Raises `FileNotFoundError` if its folder is gone."""
    # filelock would make the folder again, and with it part of a clone that was deleted.
    Path(lock.lock_file).parent.stat()
    try:
        lock.acquire(blocking=False)
    except Timeout:
        return False
    return True


@contextmanager
def exclusively(path: Path, seconds: float, activity: str) -> Iterator[None]:
    """Holds a lock against other processes and threads, or raises `Busy` after `seconds`. It is not re-entrant."""
    lock = FileLock(path)
    deadline = time.monotonic() + seconds
    while not try_lock(lock):
        if time.monotonic() >= deadline:
            raise Busy(f"Another gitjournal process is still {activity}.", "Try again in a moment.")
        time.sleep(0.005)
    try:
        yield
    finally:
        lock.release()


@contextmanager
def git_lock(git_dir: Path, scratch: Path, name: str, content: bytes | Path = b"") -> Iterator[Path]:
    """Holds `<name>.lock` as a hard link to a file in `scratch`, which proves after a crash that it is ours.

    The caller holds the clone's write lock. It may rename the yielded file into place, as git does.
    Its `content` may be given as a flushed file, which is moved.
    """
    owner = scratch / (_OWNER_PREFIX + quote(name, safe=""))
    lock = git_dir / f"{name}.lock"
    try:
        if isinstance(content, Path):
            replace_file(content, owner)
        elif content:
            write_flushed(owner, content)
        else:
            owner.touch()
        _link_when_free(git_dir, owner, lock)
        yield lock
    finally:
        _release(owner, lock)


def release_abandoned(git_dir: Path, scratch: Path) -> None:
    """Removes the lock files of a process of ours that died. The caller holds the clone's write lock."""
    for owner in scratch.glob(f"{_OWNER_PREFIX}*"):
        _release(owner, git_dir / f"{unquote(owner.name.removeprefix(_OWNER_PREFIX))}.lock")


def _release(owner: Path, lock: Path) -> None:
    with suppress(FileNotFoundError):
        if lock.samefile(owner):
            remove_file(lock)
    remove_file(owner)


def _link_when_free(git_dir: Path, owner: Path, lock: Path) -> None:
    deadline = time.monotonic() + FOREIGN_LOCK_SECONDS
    next_check = time.monotonic() + _RECHECK_SECONDS
    while time.monotonic() < deadline:
        if time.monotonic() > next_check:
            remove_abandoned(git_dir, auto_removable([lock]))
            next_check = time.monotonic() + _RECHECK_SECONDS
        make_folders(git_dir, lock.parent)
        try:
            os.link(owner, lock)
        except (FileExistsError, FileNotFoundError):
            # Not found: `git pack-refs` has just removed the emptied folder.
            time.sleep(0.01)
        else:
            return
    raise Busy(
        f"Another git program holds {lock}.",
        "Let it finish and try again. If it was killed, run `gitjournal doctor --fix`.",
    )
