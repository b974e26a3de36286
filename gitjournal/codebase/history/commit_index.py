"""Indexes a checkout's commits, newest first, as HEAD moves."""

import json
import logging
import math
import threading
import time
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from filelock import FileLock, Timeout

from gitjournal.catalog.commits import Commit, CommitStore, Kind, NewCommit
from gitjournal.codebase.history.messages import identifiers_in, kind_of, read_message, subject_key
from gitjournal.errors import JournalError, disk_errors
from gitjournal.git import code_log
from gitjournal.git.checkout import Checkout
from gitjournal.git.code_log import MAX_COMMITS
from gitjournal.progress import Progress, no_progress
from gitjournal.records.secret_scan import redact
from gitjournal.records.times import LAST_SECOND
from gitjournal.search.model_loader import ModelLoader

if TYPE_CHECKING:
    from gitjournal.search.engine import SearchIndex
    from gitjournal.search.model import Integers

MAX_INDEXED_FILES = 5_000
MAX_REVERTED_WITH_A_MERGE = 200
# Listing a whole history takes git as long as finding about this many differences.
_MAX_DIFFERENCES = 5_000
_MAX_CACHED_HEADS = 12

# The batches are sizes of the search index's segments, so that little is indexed twice.
_FOREGROUND_BATCH, _FIRST_BATCH, _BATCH = 256, 1024, 4096

_log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class History:
    """The stored commits that are reachable from one head, and those still to be read."""

    index: "CommitIndex"
    generation: str
    head: str
    bitmap: bytes = b""
    """Indexed by commit number: 1 if the commit is reachable."""
    unread: Sequence[str] = ()
    """Newest first."""
    is_cut: bool = False
    """Whether the history goes on past `MAX_COMMITS`."""

    def __contains__(self, number: int) -> bool:
        return number < len(self.bitmap) and self.bitmap[number] == 1

    @property
    def store(self) -> CommitStore:
        return self.index.store

    @cached_property
    def numbers(self) -> "Integers":
        # Imported late, like the search index.
        import numpy as np

        return np.flatnonzero(np.frombuffer(self.bitmap, np.uint8))

    @property
    def now(self) -> int:
        """The time of the head. Age counts from it, so that an answer stays the same until the code changes."""
        return max((commit.time for commit in self.store.named(self.head)), default=0)

    def marked(self, numbers: Collection[int], *, is_reachable: bool = True) -> "History":
        flags = bytearray(self.bitmap.ljust(max(numbers, default=0) + 1, b"\0"))
        for number in numbers:
            flags[number] = is_reachable
        return replace(self, bitmap=bytes(flags))

    def read_batch(self, count: int) -> "History":
        """Reads the newest `count` of the unread commits."""
        batch = self.unread[:count]
        self.index.store_commits(batch)
        # The whole batch leaves `unread`, or a commit that git did not return would be requested forever.
        return replace(self, unread=self.unread[count:]).saved_with(batch)

    def saved_with(self, hashes: Sequence[str]) -> "History":
        """Marks the stored commits among `hashes` as read, and saves the result for other processes."""
        stored = self.store.numbers_of(hashes)
        unread = [commit for commit in self.unread if commit not in stored]
        history = replace(self.marked(stored.values()), unread=unread)
        facts = json.dumps([" ".join(unread), self.is_cut]).encode()
        self.store.put_cached(
            self.generation, self.head, facts + b"\n" + history.bitmap, keep=_MAX_CACHED_HEADS
        )
        return history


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
        self._history: History | None = None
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
        return self.store.open_for(code_log.digest(sorted(self.checkout.shallow_commits())))

    def store_commits(self, hashes: Sequence[str]) -> None:
        stored = self.store.numbers_of(hashes)
        missing = [commit for commit in hashes if commit not in stored]
        if logged := code_log.read_commits(self.checkout, missing):
            self.store.add([_new_commit(self.checkout, commit) for commit in logged])

    def load_commits(self, hashes: Sequence[str]) -> list[Commit]:
        """These commits in this order, read from git if they are not stored yet."""
        self.store_commits(hashes)
        commits = self.store.by_hash(hashes)
        return [commits[commit] for commit in hashes if commit in commits]

    def follow(self) -> History | None:
        """The commits of HEAD as it is now, with the newest ones read. None if there are no commits."""
        if not (head := self.checkout.head()):
            return None
        with self._lock:
            generation, history = self.open_store(), self._history
            is_same = history is not None and (history.generation, history.head) == (generation, head)
            if history is None or not is_same or history.unread:
                history = self._load(generation, head)
                if history.unread and not is_same and history.unread[0] == head:
                    history = history.read_batch(_FOREGROUND_BATCH)
            self._history = history
            return history

    def history_at(self, commit: str) -> History:
        """The commits of another head. If it lies off HEAD's line, the newest ones are read."""
        with self._lock:
            history = self._load(self.open_store(), commit)
            return history.read_batch(_FOREGROUND_BATCH) if history.unread else history

    def _load(self, generation: str, head: str) -> History:
        """The saved history of this head, or else an update of the last saved one, or else a listing from git."""
        if cached := self.store.get_cached(generation, head) or self.store.get_cached(generation):
            facts, _, bitmap = cached[1].partition(b"\n")
            unread, is_cut = json.loads(facts)
            last = History(self, generation, head, bitmap, unread.split(), is_cut)
            if cached[0] == head:
                return last
            if diverged := code_log.diverged_commits(self.checkout, cached[0], head, _MAX_DIFFERENCES):
                gone, new = diverged
                kept = last.marked(self.store.numbers_of(gone).values(), is_reachable=False)
                unread = [*new, *(commit for commit in last.unread if commit not in gone)]
                return replace(kept, unread=unread).saved_with(unread)
        result = self.checkout.run("rev-list", f"--max-count={MAX_COMMITS + 1}", head, "--")
        listed = self.checkout.checked(result).decode().split()
        fresh = History(self, generation, head, b"", listed[:MAX_COMMITS], len(listed) > MAX_COMMITS)
        return fresh.saved_with(fresh.unread)

    def complete(self, progress: Progress = no_progress, seconds: float = math.inf) -> History | None:
        """Reads and indexes as many batches as fit in `seconds`. Indexing is interrupted after twice that time.

        Other processes may be doing the same.
        """
        deadline = time.monotonic() + seconds
        while (history := self.follow()) and not self._stop.is_set():
            stored, started = self.store.version().last_number, time.monotonic()
            if history.unread:
                done = len(history.numbers)
                progress("Reading the code's history", done, done + len(history.unread))
                size = _FIRST_BATCH if stored < _FIRST_BATCH or seconds < math.inf else _BATCH
                history = history.read_batch(size - stored % size)
            self.search.update_until(lambda: self._stop.is_set() or time.monotonic() > deadline + seconds)
            self._has_first_batch.set()
            now = time.monotonic()
            if not history.unread or now + (now - started) > deadline:
                break
        return history

    def complete_unless_busy(self, progress: Progress = no_progress, seconds: float = math.inf) -> None:
        """Reads and indexes for about `seconds`, unless another process or thread is doing so."""
        with suppress(Timeout), FileLock(self._folder / "reading.lock", timeout=0):
            self.complete(progress, seconds)

    def complete_in_background(self, wait_seconds: float = 0) -> None:
        """Leaves what is unread to a thread, and waits a little for the newest commits."""
        self.search.start_background()
        with self._lock:
            is_done = self._history and not self._history.unread and self._has_first_batch.is_set()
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


def _new_commit(checkout: Checkout, logged: code_log.LoggedCommit) -> NewCommit:
    message = read_message(redact(logged.message), is_merge=logged.is_merge)
    text, reverts = message.text, message.reverts
    if message.reverted_merge and checkout.has_ancestor(message.reverted_merge.rpartition(".")[2]):
        reverts += checkout.rev_list(f"--max-count={MAX_REVERTED_WITH_A_MERGE}", message.reverted_merge)
    kind = kind_of(text, logged.stamp.author, logged.email)
    changes = logged.changes[:MAX_INDEXED_FILES]
    deletes = any(change.status == "D" for change in logged.changes)
    commit = Commit(
        number=0,
        hash=logged.stamp.commit,
        time=min(logged.stamp.authored, LAST_SECOND),
        author=redact(logged.stamp.author),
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
