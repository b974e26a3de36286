"""A checkout's decision records: searching them, the paths that they mention, and which supersede which."""

import hashlib
import json
import os
import posixpath
import re
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import cached_property, partial
from pathlib import Path
from typing import NamedTuple

from gitjournal.catalog.documents import Document, Version
from gitjournal.codebase.decisions.finding import CommittedRecordFiles, RecordFiles
from gitjournal.codebase.decisions.record import PARTLY_SUPERSEDED, SUPERSEDED, Decision, read_decision
from gitjournal.git.checkout import Checkout
from gitjournal.git.code_log import FileOrigin, file_origins
from gitjournal.git.disk import remove_tree
from gitjournal.git.worktree import folders_of
from gitjournal.records.secret_scan import redact
from gitjournal.records.times import LAST_SECOND, stamp
from gitjournal.search.engine import SearchIndex
from gitjournal.search.model_loader import ModelLoader
from gitjournal.search.query import Query, Results
from gitjournal.search.topic import can_identify_topic, topic_weight
from gitjournal.search.words import Word, words

_MAX_INDEXES = 8
_MAX_CHARACTERS = 20_000
_MIN_TITLE_TERMS = 3
# Every record has these headings and words, so they say nothing of its subject.
_BOILERPLATE = re.compile(
    r"^#+ +(context( and problem statement)?|decision( drivers| outcome)?|considered options|links|more information"
    r"|(positive |negative )?consequences|pros and cons of the options) *$"
    r"|\b(adrs?|chosen option|(good|bad|neutral), because)\b|https?://[^\s)>]+",
    re.IGNORECASE | re.MULTILINE,
)

_PATH_LIKE = re.compile(r"(?<![\w./@:-])[\w./@-]{3,300}+")
_CODE_HOST_PREFIX = re.compile(r"https?://[^\s/]+/[^\s()]{1,200}?/(?:blob|tree)/[^\s/]+/")
_GENERIC_FILE_NAME = re.compile(
    r"(index|main|mod|lib|app|__init__|utils?|types|config|settings|models|variables|outputs|readme)\.\w+",
    re.IGNORECASE,
)

_NUMBER = re.compile(r"(?:adr[_-]?)?(\d+)", re.IGNORECASE)
_ADOPTED_STATUSES = (None, "accepted", "deprecated", PARTLY_SUPERSEDED, SUPERSEDED)


class Match(NamedTuple):
    paths: list[str]
    """A record, then its near-copies."""
    terms: list[str]


class _Documents:
    """A `DocumentSource` that never changes."""

    def __init__(self, texts: Sequence[str]) -> None:
        self._all = [Document(number, text, ()) for number, text in enumerate(texts, 1)]
        self._version = Version(hashlib.sha256(json.dumps(texts).encode()).hexdigest()[:16], len(texts), 0)

    def version(self) -> Version:
        return self._version

    def documents_after(self, number: int, limit: int) -> list[Document]:
        return self._all[number : number + limit]

    def documents(self, numbers: Sequence[int]) -> list[Document]:
        return [self._all[number - 1] for number in numbers]

    def retired_since(self, retirements: int) -> list[int]:
        return []


class DecisionSearch:
    """The search index of a set of records, in a folder under `indexes` that is named after their texts.

    Worktrees and processes with the same records share one index, and the others never touch it.
    """

    def __init__(self, records: Mapping[str, Decision], indexes: Path, model: ModelLoader) -> None:
        self._paths = list(records)
        self._titles = [record.title for record in records.values()]
        source = _Documents([_searched_text(record) for record in records.values()])
        folder = indexes / source.version().generation
        # Where nothing can be written, the index is kept in memory.
        with suppress(OSError):
            folder.mkdir(parents=True, exist_ok=True)
            os.utime(folder)
            for old in sorted(indexes.iterdir(), key=lambda folder: folder.stat().st_mtime)[:-_MAX_INDEXES]:
                remove_tree(old, ignore_errors=True)
        self._index = SearchIndex(folder, source, model)

    def recall(self, prompt: str, limit: int, *, for_hook: bool = False) -> tuple[list[Match], Results]:
        """The records relevant to a prompt, often none, and the search results."""
        recalled, results = self._index.recall(prompt, limit=limit, for_hook=for_hook)
        if results.partial:
            self._index.update()
            recalled, results = self._index.recall(prompt, limit=limit, for_hook=for_hook)
        query = Query.parse(prompt)
        title_terms = [self._title_terms(result.number, query) for result in recalled]
        # Records are long and share vocabulary, so after the best match only those with a related title count.
        matches = [
            Match([self._paths[number - 1] for number in (result.number, *result.copies)], result.terms)
            for result, subjects in zip(recalled, title_terms, strict=True)
            if result is recalled[0] or len(subjects) > 1 or subjects & title_terms[0]
        ]
        return matches or self._by_title(query)[:limit], results

    def ranked(self, prompt: str, paths: Sequence[str]) -> list[str]:
        """Those of these records that share a word with the prompt, best first."""
        allowed = [number for number, path in enumerate(self._paths, 1) if path in paths]
        hits = self._index.search(prompt, allowed=allowed, limit=len(allowed)).hits
        return [self._paths[hit.number - 1] for hit in hits]

    def _by_title(self, query: Query) -> list[Match]:
        """The records whose title contains every term of the prompt, even if the terms are common words."""
        asked = _terms(query.words)
        if len(asked) < 2:
            return []
        return [
            Match([path], asked)
            for path, title in zip(self._paths, self._titles, strict=True)
            if _matched_terms(title, query).issuperset(asked)
            and len(asked) >= min(_MIN_TITLE_TERMS, len(_terms(words(title))))
        ]

    def _title_terms(self, number: int, query: Query) -> set[str]:
        """The query's distinctive terms that a record has in its title."""
        in_title = _matched_terms(_BOILERPLATE.sub("", self._titles[number - 1]), query)
        return {
            word.term
            for word in query.words
            if word.term in in_title and can_identify_topic([word], query.words)
        }


def _matched_terms(text: str, query: Query) -> set[str]:
    return set[str]().union(*map(query.matcher(text), text.split()))


def _terms(all_words: Iterable[Word]) -> list[str]:
    """Each term once, without stop words."""
    return list(dict.fromkeys(word.term for word in all_words if topic_weight(word)))


def _searched_text(record: Decision) -> str:
    """The text to index. The title comes first, since the relevance check treats the first sentence as the subject."""
    return _BOILERPLATE.sub("", f"{record.title}\n{record.body[:_MAX_CHARACTERS]}")


class Mention(NamedTuple):
    record: str
    path: str
    """The file, or a folder above it with a closing slash."""


class Mentions:
    """The paths in some records' texts."""

    def __init__(self, records: Mapping[str, Decision]) -> None:
        self._records_by_path: dict[str, list[str]] = {}
        for record, decision in records.items():
            for path in set(_paths_in(record, f"{decision.title}\n{decision.body}")):
                self._records_by_path.setdefault(path, []).append(record)

    def of(self, path: str) -> Iterator[Mention]:
        """The records that name a file or a folder, or something in that folder, or a folder above."""
        bare = path.rstrip("/")
        if path.endswith("/"):
            inside = (named for named in self._records_by_path if named.startswith(path))
            names = [*([bare] if "/" in bare else []), *inside]
        else:
            ends = (path[len(folder) + 1 :] for folder in folders_of(path))
            names = [path, *(end for end in ends if not _GENERIC_FILE_NAME.fullmatch(end))]
        for name in names:
            yield from (Mention(record, path) for record in self._records_by_path.get(name, ()))
        # A folder at the top, such as `src`, is named in passing and holds nearly everything.
        for folder in list(folders_of(bare))[1:]:
            yield from (Mention(record, f"{folder}/") for record in self._records_by_path.get(folder, ()))


def _paths_in(record: str, text: str) -> Iterator[str]:
    for match in _PATH_LIKE.findall(_CODE_HOST_PREFIX.sub(" ", text)):
        written = match.rstrip(".")
        if written.startswith("../"):
            yield posixpath.normpath(posixpath.join(posixpath.dirname(record), written))
        # A script often has no suffix, and a hyphen then tells its name from a plain word.
        elif any(mark in written for mark in "/.-") or written.endswith("file"):
            yield written.removeprefix("./").strip("/")


class Succession:
    """Which records supersede which. Either record may say so, since teams often forget to mark the old one."""

    def __init__(self, records: Mapping[str, Decision]) -> None:
        self._records = records
        self._by_name: dict[str, list[str]] = {}
        for path in records:
            name = posixpath.basename(path)
            self._by_name.setdefault(name, []).append(path)
            if number := _NUMBER.match(name):
                self._by_name.setdefault(number[1].lstrip("0"), []).append(path)
        self._successors: dict[str, set[str]] = {path: set() for path in records}
        for path, record in records.items():
            if record.successor and (later := self._resolve_reference(path, record.successor)):
                self._successors[path].add(later)
            for named in record.predecessors if record.status in _ADOPTED_STATUSES else ():
                if earlier := self._resolve_reference(path, named):
                    self._successors[earlier].add(path)

    def status(self, path: str) -> str | None:
        return SUPERSEDED if self._successors[path] else self._records[path].status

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
        amending = (self._resolve_reference(path, named) for named in self._records[path].amendments)
        return [record for later in amending if later for record in self.current(later) if record != path]

    def _resolve_reference(self, path: str, reference: str) -> str | None:
        """The other record that a link, a file's name or a number means, if only one fits."""
        folder = posixpath.dirname(path)
        linked = posixpath.normpath(posixpath.join(folder, reference))
        if linked in self._records:
            return linked if linked != path else None
        name = posixpath.basename(reference)
        number = _NUMBER.match(name)
        # A link to a record that was since renamed still has its number. A longer one is a date.
        by_number = self._by_name.get(number[1].lstrip("0"), []) if number and len(number[1]) < 8 else []
        candidates = self._by_name.get(name) or self._by_name.get(f"{name}.md") or by_number
        candidates = [other for other in candidates if posixpath.dirname(other) == folder] or candidates
        return candidates[0] if len(candidates) == 1 and candidates != [path] else None


@dataclass
class DecisionLog:
    """One state of the records. Each derived part is made when it is first needed."""

    records: Mapping[str, Decision]
    checkout: Checkout
    indexes: Callable[[], Path]
    model: ModelLoader
    head: str = "HEAD"
    _origins: dict[str, tuple[str | None, dict[str, FileOrigin]]] = field(default_factory=dict)

    @cached_property
    def succession(self) -> Succession:
        return Succession(self.records)

    @cached_property
    def mentions(self) -> Mentions:
        return Mentions(self.records)

    @cached_property
    def search(self) -> DecisionSearch:
        return DecisionSearch(self.records, self.indexes(), self.model)

    def author_and_time(self, path: str) -> tuple[str, str]:
        """The record's stated author and date, or else those of its first commit. Empty if unknown."""
        record = self.records[path]
        author, time = ", ".join(record.deciders), record.date or ""
        if not (author and time) and (origin := self._origin(path)) and origin.first:
            added = datetime.fromtimestamp(min(origin.first.authored, LAST_SECOND), UTC)
            return author or origin.first.author, time or stamp(added)
        return author, time

    def _origin(self, path: str) -> FileOrigin | None:
        """Asks git once for a whole folder, and again only if this record may have been committed since."""
        folder = posixpath.dirname(path) or path
        cached = self._origins.get(folder)
        if cached is None or (path not in cached[1] and cached[0] != self.checkout.head()):
            in_folder = [record for record in self.records if (posixpath.dirname(record) or record) == folder]
            head = self.checkout.head()
            cached = self._origins[folder] = head, file_origins(self.checkout, folder, in_folder, self.head)
        return cached[1].get(path)


class DecisionTracker:
    """Follows a checkout's records through edits and branch switches. Thread-safe."""

    def __init__(self, checkout: Checkout, indexes: Callable[[], Path], model: ModelLoader) -> None:
        self._checkout = checkout
        self._log_of = partial(DecisionLog, checkout=checkout, indexes=indexes, model=model)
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
        """Frees the memory. No thread runs, and no file stays open."""
        with self._lock:
            self._files, self._parsed, self._log = None, {}, self._log_of({})


def _read_masked(path: str, text: str) -> Decision | None:
    """Secrets are masked first, so that none reaches an index or an answer."""
    return read_decision(path, redact(text))
