"""The recent history of a file that an agent has in hand: its reverts, and the commit that wrote some lines.

git is asked about the last year only, so the answer is quick in a history of any size and needs no complete index.
"""

import re
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import lru_cache

from gitjournal.catalog.commits import FORMATTING_KINDS, Commit, Kind
from gitjournal.codebase.history.commit_index import MAX_INDEXED_FILES, CommitIndex, History
from gitjournal.codebase.history.reverts import link_reverts, revert_of, reverted_by
from gitjournal.errors import JournalError, disk_errors
from gitjournal.git import code_log
from gitjournal.records.citation import Lines

DAY = 86_400
YEAR = 365 * DAY
MAX_FOCUSED_FILES = 60
"""A commit that changed more files than this was not about any one of them."""
_MAX_CHANGES = 300
_MAX_REVERTS = 2
_CONTEXT_LINES = 2
_MAX_FILES_OF_A_REVERT = 20
# With no reason in its message, a commit is worth showing only as the likely cause of a new fault.
_MAX_TERSE_SECONDS = 30 * DAY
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

    def __init__(self, index: CommitIndex, generation: str, head: str, path: str) -> None:
        self._index, self._head, self._path = index, head, path
        self._year_key = (generation, head)
        self._lock = threading.Lock()
        self._is_prepared = False
        listed = self._changes_in_year() or index.store.cached("recent", (head, path), self._list_changes)
        self._now: int = listed[0]
        self.changes = index.load_commits(listed[1])
        self._history = History(index, generation, head).marked([commit.number for commit in self.changes])
        link_reverts(self._history, self.changes)
        numbers = index.store.revert_numbers()
        reverts = [commit for commit in self.changes if commit.number in numbers and self._is_lesson(commit)]
        self.reverts = sorted(reverts, key=lambda commit: -commit.time)[:_MAX_REVERTS]
        """The newest reverts that are still in force."""

    @property
    def _since(self) -> int:
        return max(self._now - YEAR, 0)

    def _changes_in_year(self) -> tuple[int, list[str]] | None:
        """Like `_list_changes`, from what `_list_year` stored. Caching this would cost more than it does."""
        store = self._index.store
        if not ((year := store.cached("year", self._year_key, lambda: None)) and year["commits"]):
            return None
        changes = store.changing(self._path)
        return year["now"], [commit for number, commit in year["commits"] if number in changes][:_MAX_CHANGES]

    def _list_changes(self) -> tuple[int, list[str]]:
        """The time of HEAD, and the file's commits."""
        checkout = self._index.checkout
        _, now = checkout.commit_and_time(self._head) or ("", 0)
        options = ("--no-merges", f"--max-age={max(now - YEAR, 0)}")
        return now, list(checkout.changes_to(self._path, _MAX_CHANGES, *options, head=self._head))

    def prepare_in_background(self, read_at_head: Callable[[str], object]) -> None:
        """Prepares what an edit of this file and a read of the next will ask, while the agent thinks."""

        def prepare() -> None:
            # The edit meets the same error, and reports it.
            with _BACKGROUND_LOCK, suppress(JournalError), disk_errors():
                read_at_head(self._path)
                self._blame(self._ignored())
                self._index.store.cached("year", self._year_key, self._list_year, keep=_MAX_STORED_YEARS)

        if self.changes and not self._is_prepared:
            self._is_prepared = True
            threading.Thread(target=prepare, name="gitjournal-blame", daemon=True).start()

    def _list_year(self) -> dict[str, object] | None:
        """The year's commits in order, so that the index can list the next file's changes without git.

        There are none if it would list others than git, which leaves out the changes that a merge discarded.
        """
        index, year = self._index, (f"--max-age={self._since}", self._head)
        if not (history := index.follow()) or history.unread:
            return None
        has_merge = index.checkout.rev_list("--merges", "--max-count=1", *year)
        commits = [] if has_merge else index.load_commits(index.checkout.rev_list(*year))
        if any(commit.file_count > MAX_INDEXED_FILES for commit in commits):
            commits = []
        return {"now": self._now, "commits": [(commit.number, commit.hash) for commit in commits]}

    def writers(self, ranges: Sequence[Lines], *, is_edit: bool) -> list[Commit]:
        """The commits worth showing for these lines of HEAD, newest first.

        For an edit, the commits that wrote only the lines next to it come last.
        """
        if _TEST_FILE.search(self._path):
            # A new test has nothing to do with the one beside it.
            ranges = [(first, last) for first, last in ranges if is_edit and first <= last]
        if not (ranges and self.changes):
            return []
        inside = _line_numbers(ranges, 0)
        near = _line_numbers(ranges, _CONTEXT_LINES) if is_edit else inside
        ignored = self._ignored()
        written = {commit: near.intersection(lines) for commit, lines in self._blame(ignored).items()}
        min_lines = max(1, 0 if is_edit else _MIN_SHARE_OF_A_READ * sum(map(len, written.values())))
        hashes = [commit for commit, lines in written.items() if len(lines) >= min_lines]
        order = {commit.hash: position for position, commit in enumerate(self.changes)}
        hashes.sort(key=lambda commit: (inside.isdisjoint(written[commit]), order.get(commit, len(order))))
        skipped = {code_log.OLDER, *ignored, *self._index.checkout.shallow_commits()}
        commits = self._index.load_commits([commit for commit in hashes if commit not in skipped])
        return [commit for commit in commits if self._is_informative(commit, is_edit=is_edit)]

    def _ignored(self) -> list[str]:
        formatting = {commit.hash for commit in self.changes if commit.kind in FORMATTING_KINDS}
        return sorted(formatting | code_log.blame_ignored_commits(self._index.checkout))

    def _blame(self, ignored: list[str]) -> dict[str, list[int]]:
        """The lines of HEAD's version that each commit wrote. git takes little longer for all than for a few."""
        index = self._index
        with self._lock:
            blamed = index.store.cached(
                "blames",
                (self._head, self._path, ignored),
                lambda: code_log.blame(index.checkout, self._path, None, ignored, self._head, self._since),
                keep=_MAX_STORED_BLAMES,
            )
        return blamed or {}

    def _is_informative(self, commit: Commit, *, is_edit: bool) -> bool:
        if commit.kind == Kind.TERSE:
            is_new = self._now - commit.time <= _MAX_TERSE_SECONDS
            return is_edit and is_new and commit.file_count <= _MAX_TERSE_FILES
        return commit.kind == Kind.EXPLAINED and commit.file_count <= MAX_FOCUSED_FILES

    def _is_lesson(self, revert: Commit) -> bool:
        """False if it was undone, if it puts a change back, or if what it reverts was trivial or never landed."""
        if revert.file_count > _MAX_FILES_OF_A_REVERT or revert_of(self._history, revert):
            return False
        if not (reverted := reverted_by(self._history, revert)):
            subject = revert.subject_key[1:]
            says_what = '"' in subject or (revert.kind == Kind.EXPLAINED and not _RETURNS_TO.search(subject))
            return says_what and self._now - revert.time <= YEAR
        original = reverted[0]
        if original.kind < Kind.TERSE and revert.kind < Kind.EXPLAINED:
            return False
        if revert_of(self._history, original) != revert or self._puts_back(original):
            return False
        commits, index = (self._head, original.hash, revert.hash), self._index
        return not index.store.cached(
            "landed", commits, lambda: code_log.landed_together(index.checkout, *commits)
        )

    def _puts_back(self, original: Commit) -> bool:
        """Whether reverting this commit restores a change, since it is the last of an odd number of reverts."""
        chain = [original]
        while (earlier := reverted_by(self._history, chain[-1])) and earlier[0] not in chain:
            chain.append(earlier[0])
        return len(chain) % 2 == 0


recent_history = lru_cache(_MAX_OPEN_FILES)(RecentHistory)
"""`RecentHistory`, which a server keeps in memory."""


def _line_numbers(ranges: Sequence[Lines], around: int) -> set[int]:
    return {line for first, last in ranges for line in range(first - around, last + around + 1)}
