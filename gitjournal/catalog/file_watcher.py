"""Detects hand edits in a long-running process, using the operating system's file events."""

import stat
import threading
import time
from collections.abc import Callable, Generator
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from gitjournal.git.disk import stamp_of
from gitjournal.records.paths import ENTRIES, FLAGS, MAILMAP, is_in_record_folder, is_record_path

if TYPE_CHECKING:
    from concurrent.futures import ThreadPoolExecutor

    from watchfiles.main import FileChange

_RESCAN_SECONDS = 2.0


class Watcher:
    """Collects the paths of edited files. Events are read on demand, so an edit is seen at once.

    Before it is started, or if the system runs out of watches, it asks for a scan every few seconds.
    """

    def __init__(self, root: Path) -> None:
        self._root = root
        self._lock = threading.Lock()
        self._events: Generator[set[FileChange]] | None = None
        self._reader: ThreadPoolExecutor | None = None
        self._watched: dict[Path, int] = {}
        self._batch: set[FileChange] = set()
        self._touched: set[str] = set()
        self._change_count = 0
        self._mailmap = stamp_of(root / MAILMAP)
        self._needs_scan = True
        self._needs_restart = False
        self._scanned_at = 0.0

    def start(self) -> None:
        """Sets up the watches, which takes seconds in a large journal."""
        from concurrent.futures import ThreadPoolExecutor

        import watchfiles

        folders = self._record_folders()
        events = watchfiles.watch(
            *folders,
            watch_filter=None,
            debounce=50,
            step=1,
            rust_timeout=1,
            yield_on_timeout=True,
            raise_interrupt=False,
            force_polling=False,
        )
        with suppress(OSError, RuntimeError):
            next(events)
            with self._lock:
                # Edits made while the watches were being set up are found by a scan.
                self._events = events
                self._reader = self._reader or ThreadPoolExecutor(1, "gitjournal-watcher")
                self._watched = folders
                self._needs_scan = True

    def close(self) -> None:
        with self._lock:
            self._stop()
            self._needs_restart = False

    def take(self) -> set[str] | None:
        """The paths touched since the last call, or None if only a full scan can tell."""
        self._read_events()
        with self._lock:
            self._collect()
            touched, self._touched = self._touched, set()
            is_overdue = self._events is None and time.monotonic() - self._scanned_at > _RESCAN_SECONDS
            if not self._needs_scan and not is_overdue:
                return touched
            must_restart = self._needs_restart
            self._needs_scan = self._needs_restart = False
            self._scanned_at = time.monotonic()
        if must_restart:
            self.start()
        return None

    def check_in_background(self) -> Callable[[], bool] | None:
        """Reads events on a thread, since that waits a millisecond for them. They are kept for `take`.

        Returns a function that waits for the read and says whether anything changed, or None if `take` is due anyway.
        """
        with self._lock:
            if not (self._events and self._reader) or self._touched or self._needs_scan:
                return None
            # Another caller may take the paths meanwhile, so only a count can tell.
            changes_before = self._change_count
            reading = self._reader.submit(self._read_events)

        @cache
        def has_changed() -> bool:
            reading.result()
            with self._lock:
                self._collect()
                return self._change_count != changes_before

        return has_changed

    def _read_events(self) -> None:
        with self._lock:
            if self._events:
                try:
                    self._batch |= next(self._events)
                except (OSError, RuntimeError, StopIteration):
                    self._stop()

    def _collect(self) -> None:
        """Turns the events into touched paths. Stops watching if the watches are no longer valid."""
        batch, self._batch = self._batch, set()
        # A folder that is recreated may get its old inode, but not its watch.
        is_recreated = any(change.name == "deleted" and Path(name) in self._watched for change, name in batch)
        if self._events and (is_recreated or self._record_folders() != self._watched):
            self._stop()
        paths = {name.removeprefix(str(self._root))[1:].replace("\\", "/") for _, name in batch}
        records = set(filter(is_record_path, paths))
        # A folder's files may be moved, or made, with no event of their own.
        if any(is_in_record_folder(path) and not (self._root / path).is_file() for path in paths - records):
            self._needs_scan = True
        self._touched |= records
        if (mailmap := stamp_of(self._root / MAILMAP)) != self._mailmap:
            self._mailmap = mailmap
            self._touched.add(MAILMAP)
        if self._touched or self._needs_scan:
            self._change_count += 1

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
