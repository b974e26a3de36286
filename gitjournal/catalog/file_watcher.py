"""Detects hand edits in a long-running process, using the operating system's file events."""

import stat
import threading
import time
from collections.abc import Generator
from contextlib import closing, suppress
from itertools import count
from pathlib import Path

from gitjournal.git.disk import stamp_of
from gitjournal.records.paths import ENTRIES, FLAGS, MAILMAP, is_in_record_folder, is_record_path

_RESCAN_SECONDS = 2.0
_STEP_SECONDS = 0.00001
_MAX_EVENT_DELAY_SECONDS = 5.0


class _ShortStep:
    """A stop event that is never set. watchfiles asks it at each step, and its own shortest wait is a millisecond."""

    def is_set(self) -> bool:
        time.sleep(_STEP_SECONDS)
        return False


def _changed_paths(folders: list[Path]) -> Generator[set[str]]:
    """Each time, yields every path that has changed in these folders since the last time.

    Events arrive in order, but late on a busy machine. So this makes a marker file, and reads up to its event.
    """
    from tempfile import TemporaryDirectory

    import watchfiles

    with TemporaryDirectory(prefix="gitjournal-watcher-", ignore_cleanup_errors=True) as temporary:
        markers = Path(temporary).resolve()
        batches = watchfiles.watch(
            markers,
            *folders,
            watch_filter=None,
            debounce=50,
            step=0,
            stop_event=_ShortStep(),
            rust_timeout=1,
            yield_on_timeout=True,
            raise_interrupt=False,
            force_polling=False,
        )
        with closing(batches):
            # This sets up the watches.
            next(batches)
            for number in count():
                marker, deadline = markers / str(number), time.monotonic() + _MAX_EVENT_DELAY_SECONDS
                marker.touch()
                changes = next(batches)
                while not any(name == str(marker) for _, name in changes):
                    if time.monotonic() > deadline:
                        raise TimeoutError
                    changes |= next(batches)
                marker.unlink()
                # A folder that is made again may get its old inode, but not its watch.
                if any((watchfiles.Change.deleted, str(folder)) in changes for folder in folders):
                    return
                yield {name for _, name in changes if not name.startswith(str(markers))}


class Watcher:
    """Collects the paths of edited files. Events are read on demand, so an edit is seen at once.

    Before it is started, or if the system runs out of watches, it asks for a scan every few seconds.
    """

    def __init__(self, root: Path) -> None:
        self._root = root
        self._lock = threading.Lock()
        self._events: Generator[set[str]] | None = None
        self._watched: dict[Path, int] = {}
        self._mailmap = stamp_of(root / MAILMAP)
        self._needs_scan = True
        self._needs_restart = False
        self._scanned_at = 0.0
        self.is_starting = False
        """While this is set, until `start` has finished, it asks for a scan every time."""

    def start(self) -> None:
        """Sets up the watches, which takes seconds in a large journal."""
        folders = self._record_folders()
        events = _changed_paths(list(folders))
        with suppress(OSError, RuntimeError, StopIteration):
            next(events)
            with self._lock:
                # Edits made while the watches were being set up are found by a scan.
                self._events, self._watched, self._needs_scan = events, folders, True
        self.is_starting = False

    def close(self) -> None:
        with self._lock:
            self._stop()
            self._needs_restart = False

    def take(self) -> set[str] | None:
        """The paths touched since the last call, or None if only a full scan can tell."""
        with self._lock:
            touched = self._read_events()
            is_overdue = self._events is None and time.monotonic() - self._scanned_at > _RESCAN_SECONDS
            if not (self._needs_scan or self.is_starting or is_overdue):
                return touched
            must_restart = self._needs_restart
            self._needs_scan = self._needs_restart = False
            self._scanned_at = time.monotonic()
        if must_restart:
            self.start()
        return None

    def _read_events(self) -> set[str]:
        """The paths that the events name. Where they may not tell everything, this asks for a scan."""
        try:
            changed = next(self._events) if self._events else set()
        except (OSError, RuntimeError, StopIteration):
            changed = set()
            self._stop()
        if self._events and self._record_folders() != self._watched:
            self._stop()
        paths = {path.removeprefix(str(self._root))[1:].replace("\\", "/") for path in changed}
        touched = set(filter(is_record_path, paths))
        # A folder's files may be moved, or made, with no event of their own.
        if any(is_in_record_folder(path) and not (self._root / path).is_file() for path in paths - touched):
            self._needs_scan = True
        if (mailmap := stamp_of(self._root / MAILMAP)) != self._mailmap:
            self._mailmap = mailmap
            touched.add(MAILMAP)
        return touched

    def _stop(self) -> None:
        if self._events:
            self._events.close()
        self._events = None
        self._needs_scan = self._needs_restart = True

    def _record_folders(self) -> dict[Path, int]:
        """The record folders and their inodes. `.git` is not watched: a write causes a hundred events there."""
        inodes = {}
        for folder in (self._root / ENTRIES, self._root / FLAGS):
            with suppress(OSError):
                if stat.S_ISDIR((status := folder.lstat()).st_mode):
                    inodes[folder] = status.st_ino
        return inodes
