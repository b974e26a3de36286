"""A checkout's decision records: the paths that they mention, which supersede which, and who wrote them."""

import posixpath
import re
import threading
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from datetime import UTC, datetime
from functools import cached_property, partial
from pathlib import Path

from gitjournal.codebase.decisions.finding import CommittedRecordFiles, RecordFiles
from gitjournal.codebase.decisions.record import PARTLY_SUPERSEDED, SUPERSEDED, Decision, read_decision
from gitjournal.codebase.decisions.search import DecisionSearch
from gitjournal.git.checkout import Checkout
from gitjournal.git.code_log import CommitStamp, FileOrigin, file_origins
from gitjournal.git.worktree import folders_of
from gitjournal.records.secret_scan import redact
from gitjournal.records.times import LAST_SECOND, stamp
from gitjournal.search.model_loader import ModelLoader

_PATH_LIKE = re.compile(r"(?<![\w./@:-])[\w./@-]{3,300}+")
_CODE_HOST_PREFIX = re.compile(r"https?://[^\s/]+/[^\s()]{1,200}?/(?:blob|tree)/[^\s/]+/")
_GENERIC_FILE_NAME = re.compile(
    r"(index|main|mod|lib|app|__init__|utils?|types|config|settings|models|variables|outputs|readme)\.\w+",
    re.IGNORECASE,
)

_NUMBER = re.compile(r"(?:adr[_-]?)?(\d+)", re.IGNORECASE)
_ADOPTED_STATUSES = (None, "accepted", "deprecated", PARTLY_SUPERSEDED, SUPERSEDED)


class DecisionLog:
    """One state of the records. Each derived part is made when it is first needed."""

    def __init__(
        self,
        checkout: Checkout,
        indexes: Callable[[], Path],
        model: ModelLoader,
        records: Mapping[str, Decision],
        head: str = "HEAD",
    ) -> None:
        self.records = records
        self._checkout, self._indexes, self._model, self._head = checkout, indexes, model, head
        self._origins: dict[str, tuple[str | None, dict[str, FileOrigin]]] = {}

    @cached_property
    def search(self) -> DecisionSearch:
        return DecisionSearch(self.records, self._indexes(), self._model)

    def mentioning(self, path: str) -> Iterator[tuple[str, str]]:
        """The records that name a path, something in it or a folder above, each with the path or that folder."""
        bare, mentions = path.rstrip("/"), self._mentions
        if path.endswith("/"):
            names = [
                *([bare] if "/" in bare else []),
                *(named for named in mentions if named.startswith(path)),
            ]
        else:
            ends = (path[len(folder) + 1 :] for folder in folders_of(path))
            names = [path, *(end for end in ends if not _GENERIC_FILE_NAME.fullmatch(end))]
        for name in names:
            yield from ((record, path) for record in mentions.get(name, ()))
        # A folder at the top, such as `src`, is named in passing and holds nearly everything.
        for folder in list(folders_of(bare))[1:]:
            yield from ((record, f"{folder}/") for record in mentions.get(folder, ()))

    @cached_property
    def _mentions(self) -> dict[str, list[str]]:
        mentions = defaultdict(list)
        for record, decision in self.records.items():
            for path in set(_paths_in(record, f"{decision.title}\n{decision.body}")):
                mentions[path].append(record)
        return mentions

    def status(self, path: str) -> str | None:
        return SUPERSEDED if self._successors[path] else self.records[path].status

    def is_active(self, path: str) -> bool:
        return self.status(path) in (None, "accepted")

    def current(self, path: str) -> list[str]:
        """The records at the end of this one's chain of successors. In a cycle, the record itself."""
        seen, stack = {path}, [path]
        while stack:
            later = self._successors[stack.pop()] - seen
            seen |= later
            stack += later
        return sorted(record for record in seen if not self._successors[record]) or [path]

    def amendments(self, path: str) -> list[str]:
        """The current records that change a part of this one."""
        amending = (self._resolve_reference(path, named) for named in self.records[path].amendments)
        return [record for later in amending if later for record in self.current(later) if record != path]

    @cached_property
    def _successors(self) -> dict[str, set[str]]:
        """Either record may say that one supersedes the other, since teams often forget to mark the old one."""
        successors: dict[str, set[str]] = {path: set() for path in self.records}
        for path, record in self.records.items():
            if record.successor and (later := self._resolve_reference(path, record.successor)):
                successors[path].add(later)
            for named in record.predecessors if record.status in _ADOPTED_STATUSES else ():
                if earlier := self._resolve_reference(path, named):
                    successors[earlier].add(path)
        return successors

    @cached_property
    def _by_name(self) -> dict[str, list[str]]:
        """The records by their file's name, and by their number."""
        by_name = defaultdict(list)
        for path in self.records:
            by_name[name := posixpath.basename(path)].append(path)
            if number := _NUMBER.match(name):
                by_name[number[1].lstrip("0")].append(path)
        return by_name

    def _resolve_reference(self, path: str, reference: str) -> str | None:
        """The other record that a link, a file's name or a number means, if only one fits."""
        folder = posixpath.dirname(path)
        linked = posixpath.normpath(posixpath.join(folder, reference))
        if linked in self.records:
            return linked if linked != path else None
        name = posixpath.basename(reference)
        number = _NUMBER.match(name)
        # A link to a record that was since renamed still has its number. A longer one is a date.
        by_number = self._by_name.get(number[1].lstrip("0"), []) if number and len(number[1]) < 8 else []
        candidates = self._by_name.get(name) or self._by_name.get(f"{name}.md") or by_number
        candidates = [other for other in candidates if posixpath.dirname(other) == folder] or candidates
        return candidates[0] if len(candidates) == 1 and candidates != [path] else None

    def author_and_time(self, path: str) -> tuple[str, str]:
        """The record's stated author and date, or else those of its first commit. Empty if unknown."""
        author, time = ", ".join(self.records[path].deciders), self.records[path].date or ""
        if (author and time) or not (first := self._first_commit(path)):
            return author, time
        added = datetime.fromtimestamp(min(first.authored, LAST_SECOND), UTC)
        return author or first.author, time or stamp(added)

    def _first_commit(self, path: str) -> CommitStamp | None:
        """Asks git once for a whole folder, and again only if this record may have been committed since."""
        folder, head = posixpath.dirname(path) or path, self._checkout.head()
        asked_at, origins = self._origins.get(folder, (None, {}))
        if path not in origins and asked_at != head:
            in_folder = [record for record in self.records if (posixpath.dirname(record) or record) == folder]
            origins = file_origins(self._checkout, folder, in_folder, self._head)
            self._origins[folder] = head, origins
        return origins[path].first if path in origins else None


def _paths_in(record: str, text: str) -> Iterator[str]:
    for match in _PATH_LIKE.findall(_CODE_HOST_PREFIX.sub(" ", text)):
        written = match.rstrip(".")
        if written.startswith("../"):
            yield posixpath.normpath(posixpath.join(posixpath.dirname(record), written))
        # A script often has no suffix, and a hyphen then tells its name from a plain word.
        elif any(mark in written for mark in "/.-") or written.endswith("file"):
            yield written.removeprefix("./").strip("/")


class DecisionTracker:
    """Follows a checkout's records through edits and branch switches. Thread-safe."""

    def __init__(self, checkout: Checkout, indexes: Callable[[], Path], model: ModelLoader) -> None:
        self._checkout = checkout
        self._log_of = partial(DecisionLog, checkout, indexes, model)
        self._lock = threading.Lock()
        self._files: RecordFiles | None = None
        self._parsed: dict[tuple[str, str], Decision | None] = {}
        self._log = self._log_of({})

    def current(self) -> tuple[DecisionLog, list[str]]:
        """The records, and those problems in finding them that the last call did not have."""
        with self._lock:
            if self._files and self._files.is_current():
                return self._log, []
            reported = set(self._files.problems if self._files else ())
            files = RecordFiles(self._checkout)
            self._parsed = {
                file: self._parsed[file] if file in self._parsed else _read_masked(*file)
                for file in files.texts.items()
            }
            records = {path: record for (path, _), record in self._parsed.items() if record}
            if records != self._log.records:
                self._log = self._log_of(records)
            self._files = files
            return self._log, [problem for problem in files.problems if problem not in reported]

    def at(self, commit: str | None) -> tuple[DecisionLog, list[str]]:
        """The records of a commit, and the problems in finding them. None has no records."""
        if commit is None:
            return self._log_of({}), []
        files = CommittedRecordFiles(self._checkout, commit)
        records = {path: record for path, text in files.texts.items() if (record := _read_masked(path, text))}
        return self._log_of(records, head=commit), files.problems

    def close(self) -> None:
        """No thread runs, and no file stays open."""


def _read_masked(path: str, text: str) -> Decision | None:
    """Secrets are masked first, so that none reaches an index or an answer."""
    return read_decision(path, redact(text))
