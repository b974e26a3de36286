"""Indexes a checkout's commits, newest first, as HEAD moves."""

import hashlib
import json
import logging
import math
import threading
import time
from collections.abc import Callable, Collection, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from filelock import FileLock, Timeout

from gitjournal.catalog.commits import Commit, CommitStore, Kind, NewCommit
from gitjournal.codebase.history.messages import (
    identifiers_in,
    kind_of,
    read_message,
    subject_key,
    without_empty_steps,
)
from gitjournal.errors import JournalError, disk_errors
from gitjournal.git import code_log
from gitjournal.git.checkout import Checkout
from gitjournal.git.code_log import shallow_commits
from gitjournal.progress import Progress, no_progress
from gitjournal.records.secret_scan import redact
from gitjournal.records.times import LAST_SECOND
from gitjournal.search.model_loader import ModelLoader

if TYPE_CHECKING:
    from gitjournal.search.engine import SearchIndex
    from gitjournal.search.model import Integers

MAX_COMMITS = 100_000
MAX_CACHED_ANSWERS = 2_000
MAX_INDEXED_FILES = 5_000
MAX_REVERTED_WITH_A_MERGE = 200
# Listing a whole history takes git as long as finding about this many differences.
_MAX_DIFFERENCES = 5_000
_MAX_CACHED_HEADS = 12

# The batches are sizes of the search index's segments, so that little is indexed twice.
_FOREGROUND_BATCH, _FIRST_BATCH, _BATCH = 256, 1024, 4096
_READING, _READING_LOCK = "Reading the code's history", "reading.lock"
_STALL_SECONDS = 15

_log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class Reach:
    """The stored commits that are reachable from one HEAD, and those still to be read."""

    generation: str
    head: str
    bitmap: bytes = b""
    """Indexed by commit number: 1 if the commit is reachable from HEAD."""
    unread: Sequence[str] = ()
    """Newest first."""
    is_cut: bool = False
    """Whether the history goes on past `MAX_COMMITS`."""

    def __contains__(self, number: int) -> bool:
        return number < len(self.bitmap) and self.bitmap[number] == 1

    @cached_property
    def numbers(self) -> "Integers":
        # Imported late, like the search index.
        import numpy as np

        return np.flatnonzero(np.frombuffer(self.bitmap, np.uint8))


def _load_reach(checkout: Checkout, store: CommitStore, generation: str, head: str) -> Reach:
    """The cached reach of this HEAD, or else an update of the last cached one, or else a fresh listing from git."""
    cached = store.get_cached(generation, head) or store.get_cached(generation)
    if cached:
        facts, _, bitmap = cached[1].partition(b"\n")
        unread, is_cut = json.loads(facts)
        last = Reach(generation, cached[0], bitmap, unread.split(), is_cut)
        if last.head == head:
            return last
        if diverged := code_log.diverged_commits(checkout, last.head, head, _MAX_DIFFERENCES):
            gone = set(diverged[0])
            bitmap = _set_flags(last.bitmap, store.numbers_of(gone).values(), 0)
            unread = [*diverged[1], *(commit for commit in last.unread if commit not in gone)]
            return _mark_stored(store, replace(last, head=head, bitmap=bitmap, unread=unread), unread)
    listed = code_log.newest_commits(checkout, head, MAX_COMMITS + 1)
    fresh = Reach(generation, head, b"", listed[:MAX_COMMITS], len(listed) > MAX_COMMITS)
    return _mark_stored(store, fresh, fresh.unread)


def _read_next_batch(checkout: Checkout, store: CommitStore, reach: Reach, count: int) -> Reach:
    """Reads the newest `count` of the unread commits."""
    batch = reach.unread[:count]
    _store_commits(checkout, store, batch)
    # The whole batch leaves `unread`, or a commit that git did not return would be requested forever.
    return _mark_stored(store, replace(reach, unread=reach.unread[count:]), batch)


def _store_commits(checkout: Checkout, store: CommitStore, hashes: Sequence[str]) -> None:
    stored = store.numbers_of(hashes)
    if logged := code_log.read_commits(checkout, [commit for commit in hashes if commit not in stored]):
        store.add([_new_commit(checkout, commit) for commit in logged])


def _mark_stored(store: CommitStore, reach: Reach, hashes: Sequence[str]) -> Reach:
    """Marks the stored commits among `hashes` as read, and saves the result for other processes."""
    stored = store.numbers_of(hashes)
    unread = [commit for commit in reach.unread if commit not in stored]
    reach = replace(reach, bitmap=_set_flags(reach.bitmap, stored.values(), 1), unread=unread)
    facts = json.dumps([" ".join(unread), reach.is_cut]).encode()
    store.put_cached(reach.generation, reach.head, facts + b"\n" + reach.bitmap, keep=_MAX_CACHED_HEADS)
    return reach


def _set_flags(bitmap: bytes, numbers: Collection[int], flag: int) -> bytes:
    flags = bytearray(bitmap.ljust(max(numbers, default=0) + 1, b"\0"))
    for number in numbers:
        flags[number] = flag
    return bytes(flags)


def _new_commit(checkout: Checkout, logged: code_log.LoggedCommit) -> NewCommit:
    message = read_message(redact(logged.message), is_merge=logged.is_merge)
    text, reverts = without_empty_steps(message.text), message.reverts
    if message.reverted_merge and checkout.has_ancestor(message.reverted_merge.rpartition(".")[2]):
        reverts += code_log.newest_commits(checkout, message.reverted_merge, MAX_REVERTED_WITH_A_MERGE)
    kind = kind_of(text, logged.author, logged.email)
    changes = logged.changes[:MAX_INDEXED_FILES]
    deletes = any(change.status == "D" for change in logged.changes)
    commit = Commit(
        number=0,
        hash=logged.hash,
        time=min(logged.time, LAST_SECOND),
        author=redact(logged.author),
        # A revert is worth showing even if a bot made it.
        kind=max(kind, Kind.TERSE) if reverts else kind,
        file_count=len(logged.changes),
        pr_number=message.number,
        is_pull_request=message.is_pull_request,
        subject_key=subject_key(text)[:300],
        paths=[change.path for change in changes],
        text=text,
    )
    added = {change.path for change in changes if deletes and change.status == "A"}
    return NewCommit(commit, added, reverts, identifiers_in(text) if commit.kind >= Kind.TERSE else ())


class CommitIndex:
    """One checkout's commits, in the folder that `locate` gives. Thread-safe, and shared with other processes."""

    def __init__(self, checkout: Checkout, locate: Callable[[], Path], model: ModelLoader) -> None:
        self.checkout = checkout
        self._locate = locate
        self._folder = locate()
        self.store = CommitStore(self._folder)
        self._model = model
        self._search: SearchIndex | None = None
        self._search_lock = threading.Lock()
        self._lock = threading.Lock()
        self._reach: Reach | None = None
        self._reader: threading.Thread | None = None
        self._has_first_batch = threading.Event()
        self._stop = threading.Event()

    @property
    def search(self) -> "SearchIndex":
        # Imported late: a hook on a file has no time for NumPy and Whoosh, and needs neither.
        from gitjournal.search.engine import SearchIndex

        with self._search_lock:
            if self._search is None:
                self._search = SearchIndex(self._folder / "search" / "commits", self.store, self._model)
            return self._search

    def close(self) -> None:
        self._stop.set()
        if self._reader:
            self._reader.join()
        if self._search:
            self._search.close()
        self.store.close()

    def open_store(self) -> str:
        """Returns the store's generation, which changes when a shallow clone gains or loses history."""
        if not self._folder.is_dir():
            self._locate()
        boundary = hashlib.sha256(" ".join(sorted(shallow_commits(self.checkout))).encode()).hexdigest()
        return self.store.open_for(boundary)

    def load_commits(self, hashes: Sequence[str]) -> list[Commit]:
        """These commits in this order, read from git if they are not stored yet."""
        _store_commits(self.checkout, self.store, hashes)
        numbers = self.store.numbers_of(hashes)
        commits = self.store.by_number(numbers.values())
        return [commits[numbers[commit]] for commit in hashes if numbers.get(commit) in commits]

    def reach_of(self, head: str, commits: Collection[Commit]) -> Reach:
        """A reach that has only these commits of HEAD."""
        bitmap = _set_flags(b"", [commit.number for commit in commits], 1)
        return Reach(self.store.version().generation, head, bitmap)

    def time_of(self, commit: str) -> int:
        return max((stored.time for stored in self.store.named(commit)), default=0)

    def follow(self) -> Reach | None:
        """The commits of HEAD as it is now, with the newest ones read. None if there are no commits."""
        if not (head := self.checkout.head()):
            return None
        with self._lock:
            generation, reach = self.open_store(), self._reach
            is_same = reach is not None and (reach.generation, reach.head) == (generation, head)
            if reach is None or not is_same or reach.unread:
                reach = _load_reach(self.checkout, self.store, generation, head)
                if reach.unread and not is_same and reach.unread[0] == head:
                    reach = _read_next_batch(self.checkout, self.store, reach, _FOREGROUND_BATCH)
            self._reach = reach
            return reach

    def earlier(self, reach: Reach, commit: str) -> Reach:
        """The commits of another head. If it lies off HEAD's line, the newest ones are read."""
        with self._lock:
            earlier_reach = _load_reach(self.checkout, self.store, reach.generation, commit)
            return (
                _read_next_batch(self.checkout, self.store, earlier_reach, _FOREGROUND_BATCH)
                if earlier_reach.unread
                else earlier_reach
            )

    def _complete(self, progress: Progress, seconds: float) -> Reach | None:
        """Reads and indexes as many batches as fit in `seconds`. Indexing is interrupted after twice that time."""
        deadline = time.monotonic() + seconds
        while (reach := self.follow()) and not self._stop.is_set():
            stored, started = self.store.version().last_number, time.monotonic()
            if reach.unread:
                progress(_READING, len(reach.numbers), len(reach.numbers) + len(reach.unread))
                size = _FIRST_BATCH if stored < _FIRST_BATCH or seconds < math.inf else _BATCH
                reach = _read_next_batch(self.checkout, self.store, reach, size - stored % size)
            self.search.update_until(lambda: self._stop.is_set() or time.monotonic() > deadline + seconds)
            self._has_first_batch.set()
            now = time.monotonic()
            if not reach.unread or now + (now - started) > deadline:
                break
        return reach

    def complete(self, progress: Progress = no_progress) -> Reach | None:
        """Reads and indexes all that is left, or waits while another process does."""
        lock = FileLock(self._folder / _READING_LOCK)
        with ExitStack() as stack:
            unread_count = None
            # A process that makes no progress may be suspended, and indexing alongside it is safe.
            while (reach := self.follow()) and not lock.is_locked and unread_count != len(reach.unread):
                unread_count = len(reach.unread)
                progress(_READING, len(reach.numbers), len(reach.numbers) + unread_count)
                with suppress(Timeout):
                    stack.enter_context(lock.acquire(_STALL_SECONDS))
            return self._complete(progress, math.inf)

    def complete_unless_busy(self, progress: Progress = no_progress, seconds: float = math.inf) -> None:
        """Reads and indexes for about `seconds`, unless another process or thread is doing so."""
        with suppress(Timeout), FileLock(self._folder / _READING_LOCK, timeout=0):
            self._complete(progress, seconds)

    def complete_in_background(self, wait_seconds: float = 0) -> None:
        """Leaves what is unread to a thread, and waits a little for the newest commits."""
        self.search.start_background()
        with self._lock:
            is_done = self._reach is not None and not self._reach.unread and self._has_first_batch.is_set()
            if not (is_done or self._stop.is_set() or (self._reader and self._reader.is_alive())):
                self._reader = threading.Thread(target=self._read, name="gitjournal-history", daemon=True)
                self._reader.start()
        self._has_first_batch.wait(wait_seconds)

    def _read(self) -> None:
        try:
            with disk_errors():
                self.complete_unless_busy()
        except JournalError:
            _log.info("Reading the history failed, and is tried again at the next question.", exc_info=True)
        finally:
            self._has_first_batch.set()
