"""The recent history of a file that an agent has in hand: its reverts, and the commit that wrote some lines.

git is asked about the last year only, so the answer is quick in a history of any size and needs no complete index.
"""

import hashlib
import json
import re
import threading
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import lru_cache

from gitjournal.catalog.commits import FORMATTING_KINDS, Commit, Kind
from gitjournal.codebase.history.commit_index import MAX_CACHED_ANSWERS, MAX_INDEXED_FILES, CommitIndex, Reach
from gitjournal.codebase.history.reverts import link_reverts, revert_of, reverted_by
from gitjournal.errors import JournalError, disk_errors
from gitjournal.git import code_log
from gitjournal.records.citation import Lines

_DAY = 86_400
_RECENT_SECONDS = 365 * _DAY
_MAX_CHANGES = 300
_MAX_REVERTS = 2
_CONTEXT_LINES = 2
# A commit that changed more files than this was not about any one of them.
_MAX_FILES = 60
_MAX_FILES_OF_A_REVERT = 20
# With no reason in its message, a commit is worth showing only as the likely cause of a new fault.
_MAX_TERSE_SECONDS = 30 * _DAY
_MAX_TERSE_FILES = 5
_MIN_SHARE_OF_A_READ = 0.5
_TEST_FILE = re.compile(r"(?:^|[/_.])(?:tests?|spec)[/_.]")
# "Revert to the simpler algorithm" names no change that failed.
_RETURNS_TO = re.compile(r"\brevert\w* (?:back )?to\b", re.IGNORECASE)
_MAX_OPEN_FILES = 64
_MAX_STORED_BLAMES = 200
_MAX_STORED_YEARS = 4
# An agent may read many files at once, and their blames must not take every core.
_BACKGROUND_LOCK = threading.Lock()


class RecentHistory:
    """A file's commits in the year up to HEAD. Age counts from HEAD, so an answer lasts until the code changes.

    It is thread-safe, and a caller waits for a blame that another thread has begun.
    """

    def __init__(self, index: CommitIndex, head: str, path: str) -> None:
        self._index, self._head, self._path = index, head, path
        self._year_key = f"{index.store.version().generation} {head}"
        self._lock = threading.Lock()
        self._blamed: tuple[set[str], dict[int, str]] | None = None
        self._now, hashes = self._list_changes()
        self._changes = index.load_commits(hashes)
        self.reach = self._link(self._changes)
        self.reverts = self._find_reverts()
        """The newest reverts that are still in force."""

    def blame_in_background(self, read_at_head: Callable[[str], object]) -> None:
        """Prepares what an edit of this file and a read of the next will ask, while the agent thinks."""

        def prepare() -> None:
            # The edit meets the same error, and reports it.
            with _BACKGROUND_LOCK, suppress(JournalError), disk_errors():
                read_at_head(self._path)
                self._blame()
                self._store_year()

        if self._changes and self._blamed is None:
            threading.Thread(target=prepare, name="gitjournal-blame", daemon=True).start()

    def _find_reverts(self) -> list[Commit]:
        numbers = self._index.store.revert_numbers()
        reverts = [commit for commit in self._changes if commit.number in numbers and self._is_lesson(commit)]
        return sorted(reverts, key=lambda commit: -commit.time)[:_MAX_REVERTS]

    def writers(self, ranges: Sequence[Lines], *, is_edit: bool) -> list[Commit]:
        """The commits worth showing for these lines of HEAD, newest first.

        For an edit, the commits that wrote only the lines next to it come last.
        """
        if _TEST_FILE.search(self._path):
            # A new test has nothing to do with the one beside it.
            ranges = [(first, last) for first, last in ranges if is_edit and first <= last]
        if not (ranges and self._changes):
            return []
        around = _CONTEXT_LINES if is_edit else 0
        blamed = self._blame()
        lines = {line for first, last in ranges for line in range(first - around, last + around + 1)}
        by_line = [(line, blamed[line]) for line in sorted(lines & blamed.keys())]
        inside = {commit for line, commit in by_line if any(first <= line <= last for first, last in ranges)}
        counts = Counter(commit for _, commit in by_line)
        commits = self._index.load_commits([commit for commit in counts if commit != code_log.OLDER])
        if earlier_name := [commit for commit in commits if commit.number not in self.reach]:
            self.reach = self._link([*self._changes, *earlier_name])
        min_lines = 1 if is_edit else _MIN_SHARE_OF_A_READ * counts.total()
        writers = [
            commit
            for commit in commits
            if counts[commit.hash] >= min_lines and self._is_informative(commit, is_edit=is_edit)
        ]
        order = {commit.hash: position for position, commit in enumerate(self._changes)}
        return sorted(
            writers, key=lambda commit: (commit.hash not in inside, order.get(commit.hash, len(order)))
        )

    def _list_changes(self) -> tuple[int, list[str]]:
        checkout, store = self._index.checkout, self._index.store
        key = json.dumps([self._head, self._path])
        if cached := store.get_cached("recent", key):
            now, hashes = json.loads(cached[1])
            return now, hashes
        if (cached := store.get_cached("year", self._year_key)) and (year := json.loads(cached[1]))[
            "commits"
        ]:
            changes = {number for number, _ in store.arrivals(self._path)}
            hashes = [commit for number, commit in year["commits"] if number in changes]
            return year["now"], hashes[:_MAX_CHANGES]
        _, now = checkout.commit_and_time(self._head) or ("", 0)
        hashes = code_log.changes_since(checkout, self._head, self._path, now - _RECENT_SECONDS, _MAX_CHANGES)
        store.put_cached("recent", key, json.dumps([now, hashes]).encode(), keep=MAX_CACHED_ANSWERS)
        return now, hashes

    def _store_year(self) -> None:
        """Stores the year's commits in order, so that the index can list the next file's changes without git.

        None are stored if it would list others than git, which leaves out the changes that a merge discarded.
        """
        index = self._index
        if index.store.get_cached("year", self._year_key) or not (reach := index.follow()) or reach.unread:
            return
        commits = index.load_commits(
            code_log.linear_history(index.checkout, self._head, self._now - _RECENT_SECONDS)
        )
        if any(commit.file_count > MAX_INDEXED_FILES for commit in commits):
            commits = []
        year = {"now": self._now, "commits": [(commit.number, commit.hash) for commit in commits]}
        index.store.put_cached("year", self._year_key, json.dumps(year).encode(), keep=_MAX_STORED_YEARS)

    def _link(self, commits: list[Commit]) -> Reach:
        reach = self._index.reach_of(self._head, commits)
        link_reverts(self._index, reach, commits)
        return reach

    def _blame(self) -> dict[int, str]:
        """The commit that wrote each line of HEAD's version. git takes little longer for all lines than for a few."""
        ignored = code_log.blame_ignored_commits(self._index.checkout)
        ignored |= {commit.hash for commit in self._changes if commit.kind in FORMATTING_KINDS}
        with self._lock:
            if not (self._blamed and self._blamed[0] == ignored):
                if (by_commit := self._lines_by_commit(ignored)) is None:
                    return {}
                self._blamed = (
                    ignored,
                    {line: commit for commit, lines in by_commit.items() for line in lines},
                )
            return self._blamed[1]

    def _lines_by_commit(self, ignored: set[str]) -> dict[str, list[int]] | None:
        checkout, store = self._index.checkout, self._index.store
        key = hashlib.sha256(json.dumps([self._head, self._path, sorted(ignored)]).encode()).hexdigest()
        if cached := store.get_cached("blames", key):
            return dict(json.loads(cached[1]))
        blamed = code_log.blame(
            checkout, self._path, (), ignored, self._head, since=self._now - _RECENT_SECONDS
        )
        if blamed is None:
            return None
        unknown = ignored | code_log.shallow_commits(checkout)
        by_commit: dict[str, list[int]] = {}
        for line, commit in blamed.items():
            by_commit.setdefault(code_log.OLDER if commit in unknown else commit, []).append(line)
        store.put_cached("blames", key, json.dumps(by_commit).encode(), keep=_MAX_STORED_BLAMES)
        return by_commit

    def _is_informative(self, commit: Commit, *, is_edit: bool) -> bool:
        is_new = is_edit and self._now - commit.time <= _MAX_TERSE_SECONDS
        if commit.kind == Kind.TERSE:
            return is_new and commit.file_count <= _MAX_TERSE_FILES
        return commit.kind == Kind.EXPLAINED and commit.file_count <= _MAX_FILES

    def _is_lesson(self, revert: Commit) -> bool:
        """False if it was undone, if it puts a change back, or if what it reverts was trivial or never landed."""
        store = self._index.store
        if revert.file_count > _MAX_FILES_OF_A_REVERT or revert_of(store, self.reach, revert):
            return False
        if not (reverted := reverted_by(store, self.reach, revert)):
            subject = revert.subject_key[1:]
            says_what = '"' in subject or (revert.kind == Kind.EXPLAINED and not _RETURNS_TO.search(subject))
            return says_what and self._now - revert.time <= _RECENT_SECONDS
        original = reverted[0]
        if original.kind < Kind.TERSE and revert.kind < Kind.EXPLAINED:
            return False
        return revert_of(store, self.reach, original) == revert and not (
            self._puts_back(original) or self._landed_together(original, revert)
        )

    def _puts_back(self, original: Commit) -> bool:
        """Whether reverting this commit restores a change, since it is the last of an odd number of reverts."""
        chain = [original]
        while (earlier := reverted_by(self._index.store, self.reach, chain[-1])) and earlier[0] not in chain:
            chain.append(earlier[0])
        return len(chain) % 2 == 0

    def _landed_together(self, original: Commit, revert: Commit) -> bool:
        store, key = self._index.store, f"{self._head} {original.hash} {revert.hash}"
        if cached := store.get_cached("landed", key):
            return bool(json.loads(cached[1]))
        together = code_log.landed_together(self._index.checkout, self._head, original.hash, revert.hash)
        store.put_cached("landed", key, json.dumps(together).encode(), keep=MAX_CACHED_ANSWERS)
        return together


def recent_history(index: CommitIndex, head: str, path: str) -> RecentHistory:
    """The file's history, which a server keeps in memory."""
    return _cached_history(index, index.open_store(), head, path)


@lru_cache(_MAX_OPEN_FILES)
def _cached_history(index: CommitIndex, generation: str, head: str, path: str) -> RecentHistory:
    return RecentHistory(index, head, path)
