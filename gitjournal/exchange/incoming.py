"""The data of an import: the records that a source offers, the files that they came from, and the report.

Also converts the loosely typed values of other programs into valid records.
"""

import hashlib
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime, timedelta
from functools import cache
from os.path import commonpath
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple, NotRequired, TypedDict, cast

from gitjournal.calls.declaration import Answer
from gitjournal.codebase.repository import name_segments, repository_names
from gitjournal.git.checkout import Checkout
from gitjournal.git.code_log import CommitStamp, file_origins
from gitjournal.git.committing import UNKNOWN, commit_safe
from gitjournal.git.roots import enclosing_checkout
from gitjournal.records import limits, times, trailers
from gitjournal.records.fields import BadField
from gitjournal.records.limits import clean_tags
from gitjournal.records.record import Record
from gitjournal.records.text import excerpt, normalized
from gitjournal.records.yaml_files import BadFile, Bare

NOT_KNOWN = "-"
_PLACE_TRAILER = "Imported-from"
_REPOSITORY_TRAILER = "Imported-repository"

_SURROGATE = re.compile("[\ud800-\udfff]")
_EPOCH = re.compile(r"([0-9]{10})([0-9]{3})?")

OUTCOMES = ("imported", "updated", "conflicts", "already_there", "adjusted", "skipped", "unsupported")
IMPORTED, UPDATED, CONFLICTS, ALREADY_THERE, ADJUSTED, SKIPPED, UNSUPPORTED = OUTCOMES
FALLBACKS = ("date_from_git", "date_of_import", "author_from_git", "author_is_importer")
DATE_FROM_GIT, DATE_OF_IMPORT, AUTHOR_FROM_GIT, AUTHOR_IS_IMPORTER = FALLBACKS


class Place(NamedTuple):
    """A file's folder and age, as recorded in the trailers of an import's commit.

    They are not stored in the entry, where concurrent imports would conflict. Folder names are hashed
    because they are private.
    """

    folder: str = NOT_KNOWN
    folder_name: str = NOT_KNOWN
    folder_in_repository: str = NOT_KNOWN
    commit: str = NOT_KNOWN
    changed: int = 0
    repository: str = NOT_KNOWN
    """The repository's name, hashed segment by segment so that `names_agree` can compare it."""
    head: str = NOT_KNOWN

    def trailers(self, entry_id: int) -> list[str]:
        folders = f"{self.folder} {self.folder_name} {self.folder_in_repository}"
        lines = [f"{_PLACE_TRAILER}: {entry_id} {folders} {self.commit} {self.changed}"]
        if self.repository != NOT_KNOWN:
            lines.append(f"{_REPOSITORY_TRAILER}: {entry_id} {self.repository} {self.head}")
        return lines


def places_in(message: str) -> dict[str, Place]:
    """The place of each entry that a commit's message names, by the entry's id."""
    places = {}
    for value in (*trailers.values(message, _PLACE_TRAILER), *trailers.values(message, _REPOSITORY_TRAILER)):
        match value.split():
            case [entry_id, folder, name, in_repository, commit, changed] if changed.isdecimal():
                places[entry_id] = Place(folder, name, in_repository, commit, int(changed))
            case [entry_id, repository, head] if entry_id in places:
                places[entry_id] = places[entry_id]._replace(repository=repository, head=head)
    return places


@dataclass
class SourceFile:
    """A file that is being imported, with what git knows of it."""

    path: Path
    place: Place
    checkout: Checkout | None = None
    has_ancestor: Callable[[str], bool] = lambda commit: False
    first: CommitStamp | None = None
    earlier_names: tuple[tuple[str, str], ...] = ()
    """The `folder_in_repository` and the file name that it had before each move."""


def source_files(paths: Collection[Path]) -> dict[Path, SourceFile]:
    """Looks up these files in git, walking the history of each checkout once."""
    files, by_root = {}, defaultdict(list)
    root_of = cache(enclosing_checkout)
    for path in paths:
        folder, changed = path.parent, max(0, int(path.stat().st_mtime))
        files[path] = SourceFile(path, Place(_hash(str(folder)), _hash(folder.name), changed=changed))
        if root := root_of(folder):
            by_root[root].append(files[path])
    for root, checkout_files in by_root.items():
        _add_history(Checkout(root), checkout_files)
    return files


def _add_history(checkout: Checkout, files: list[SourceFile]) -> None:
    names = {file.path.relative_to(checkout.root).as_posix(): file for file in files}
    origins = file_origins(checkout, Path(commonpath(list(names))).as_posix(), names)
    repository = "/".join(map(_hash, name_segments(repository_names(checkout)[0]))) or NOT_KNOWN
    head, first_commit = checkout.head() or NOT_KNOWN, checkout.first_commit
    has_ancestor = cache(checkout.has_ancestor)

    def folder_of(name: str) -> str:
        return _hash(f"{first_commit}/{PurePosixPath(name).parent}") if first_commit else NOT_KNOWN

    for name, file in names.items():
        file.checkout, file.has_ancestor = checkout, has_ancestor
        file.place = file.place._replace(
            repository=repository, head=head, folder_in_repository=folder_of(name)
        )
        if origin := origins.get(name):
            file.first = origin.first
            file.earlier_names = tuple((folder_of(old), Path(old).name) for old in origin.earlier_paths)
            if origin.last:
                file.place = file.place._replace(commit=origin.last.commit, changed=origin.last.committed)


def _hash(text: str) -> str:
    return hashlib.sha256(normalized("NFC", text).encode("utf-8", "replace")).hexdigest()[:10]


@dataclass(eq=False)
class Incoming:
    """A record that a source offers, with what had to be adjusted to make it one."""

    name: str
    """How the user finds it in the source."""
    id: int
    """Its id, derived from the source alone. Links between incoming records use these."""
    record: Record
    adjustments: list[str]
    is_private: bool = False
    why_private: str = ""
    is_never_shared: bool = False
    """Marked private inside a file of many, which `--share` for the file does not undo."""
    why_ignored: str = ""
    """Set if git keeps its file out of a checkout, so that it goes to a team only with `--share`."""
    is_deleted: bool = False
    """Its source has deleted it, so it adds no entry, and cancels the to-do of an earlier import."""
    commit_author: str | None = None
    """The author of its commit, if that is not the record's."""
    fallbacks: tuple[str, ...] = ()
    """Which of its date and author came from git."""


@dataclass(eq=False, kw_only=True)
class Updatable(Incoming):
    """An item whose entry follows later changes of the source. Its record has a `source_file` or `source_item`."""

    file: SourceFile
    bare_text: str | None = None
    """Its text without what the import adds, such as a title. The first release stored this."""
    has_own_id: bool = False
    """Whether its source gives it an id that nothing else has."""


@dataclass
class Source:
    """All that was read from one path. `kind` names its format for the user."""

    kind: str
    notices: list[str] = field(default_factory=list)
    items: list[Incoming] = field(default_factory=list)
    skipped: list[tuple[str, str]] = field(default_factory=list)
    """The name of each item that cannot be imported, and why."""
    unsupported: list[str] = field(default_factory=list)
    """The files in a folder that are of no kind that can be imported."""

    @contextmanager
    def reading(self, name: str) -> Iterator[None]:
        """Skips the item of this name if the block raises `BadFile`."""
        try:
            yield
        except BadFile as error:
            self.skipped.append((name, error.cause))


def is_marked_deleted(fields: Mapping[str, Any]) -> bool:
    """Whether a program has marked an object as deleted in place of removing it."""
    for key, value in fields.items():
        name, text = re.sub(r"^is|[_-]", "", str(key).lower()), str(value).strip().lower()
        if name in ("deleted", "trashed") and text in ("true", "yes", "1"):
            return True
        # Go writes an unset time as the year 1.
        if name in ("deleted", "deletedat", "deletedtime") and re.match(r"[1-9]\d{3}[\d-]", text):
            return True
    return False


def tolerant_record(fields: Mapping[str, Any], adjustments: list[str]) -> Record:
    """Builds a record, keeping a value that does not fit under `original_` and its key. Raises `BadFile`."""
    plain = plain_values({key: value for key, value in fields.items() if value is not None}, adjustments)
    if isinstance(plain.get("timestamp"), str) and _EPOCH.fullmatch(plain["timestamp"]):
        plain["timestamp"] = stored_time(plain["timestamp"])
    while True:
        try:
            return _fit_to_limits(Record.from_fields(plain), adjustments)
        except BadField as error:
            if error.key == "content":
                raise BadFile("its content is not text") from None
            plain[f"original_{error.key}"] = plain.pop(error.key)
            adjustments.append(f"{error}; kept as original_{excerpt(error.key)}")


def stored_time(typed: str) -> str:
    """The stored form of a typed time, or of Unix time in seconds or milliseconds. Raises `ValueError`."""
    if epoch := _EPOCH.fullmatch(typed):
        seconds = datetime.fromtimestamp(int(epoch[1]), UTC)
        return times.stamp(seconds + timedelta(milliseconds=int(epoch[2] or 0)))
    return times.stamp(times.parse_time(typed))


def plain_values(value: Any, adjustments: list[str], depth: int = 0) -> Any:
    """Converts a value to lists, mappings and text, as the YAML reader gives them. Raises `BadFile`."""
    if isinstance(value, bytes):
        value = value.decode("utf-8", "surrogateescape")
    if isinstance(value, str):
        if _SURROGATE.search(value):
            adjustments.append("characters that are not valid Unicode became U+FFFD")
            return _SURROGATE.sub("\ufffd", value)
        return value
    if not isinstance(value, Mapping | list | tuple):
        return Bare("null" if value is None else str(value).lower())
    if depth >= limits.MAX_NESTING:
        raise BadFile(f"nested deeper than the limit of {limits.MAX_NESTING} levels")
    if isinstance(value, Mapping):
        return {
            plain_values(key, adjustments): plain_values(item, adjustments, depth + 1)
            for key, item in value.items()
        }
    return [plain_values(item, adjustments, depth + 1) for item in value]


def commit_name(author: str) -> str:
    """Makes an author's name fit a commit."""
    return commit_safe(author[: limits.MAX_NAME_CHARACTERS]) or UNKNOWN


def _fit_to_limits(record: Record, adjustments: list[str]) -> Record:
    if record.author and (name := commit_name(record.author)) != record.author:
        if name != record.author.strip():
            adjustments.append("the author's name does not fit a commit; kept as original_author")
            record = replace(record, unknown={**record.unknown, "original_author": record.author})
        record = replace(record, author=name)
    tags = clean_tags(tag[: limits.MAX_TAG_CHARACTERS] for tag in record.tags)[: limits.MAX_TAGS]
    if tags != record.tags:
        adjustments.append(
            f"tags were cut to {limits.MAX_TAGS} of {limits.MAX_TAG_CHARACTERS} characters; kept as original_tags"
        )
        record = replace(record, tags=tags, unknown={**record.unknown, "original_tags": list(record.tags)})
    if len(record.content) > limits.MAX_CONTENT_CHARACTERS:
        adjustments.append(
            f"its text is kept whole, but an update must fit {limits.MAX_CONTENT_CHARACTERS:,} characters"
        )
    return record


class ReportDetail(TypedDict):
    outcome: str
    reason: str
    count: int
    records: list[str]


class FileView(TypedDict):
    name: str
    outcome: str
    reasons: list[str]


class ReportView(Answer):
    journal: NotRequired[str]
    imported: int
    updated: int
    conflicts: int
    already_there: int
    adjusted: int
    skipped: int
    unsupported: int
    fallbacks: dict[str, int]
    details: list[ReportDetail]
    files: NotRequired[list[FileView]]


class Report:
    """The outcome of each record of an import. The reasons of an imported record are its adjustments."""

    def __init__(self) -> None:
        self.counts: Counter[str] = Counter()
        self._files: list[FileView] = []

    @property
    def written(self) -> int:
        return self.counts[IMPORTED] + self.counts[UPDATED] + self.counts[CONFLICTS]

    def note(self, outcome: str, name: str, *reasons: str) -> None:
        self.counts[outcome] += 1
        self.counts[ADJUSTED] += outcome == IMPORTED and bool(reasons)
        self._files.append({"name": name, "outcome": outcome, "reasons": list(dict.fromkeys(reasons))})

    def files(self) -> list[FileView]:
        """Each file or row with its outcome, those that change the journal first."""
        ordered = sorted(self._files, key=lambda file: OUTCOMES.index(file["outcome"]))
        return [{**file, "name": excerpt(file["name"], 200)} for file in ordered]

    def answer(self, limit: int | None) -> ReportView:
        """The counts, with at most `limit` reasons per outcome and `limit` names per reason."""
        groups: dict[str, defaultdict[str, list[str]]] = {outcome: defaultdict(list) for outcome in OUTCOMES}
        for file in self._files:
            outcome = ADJUSTED if file["outcome"] == IMPORTED else file["outcome"]
            for reason in file["reasons"]:
                groups[outcome][reason].append(file["name"])
        details: list[ReportDetail] = []
        for outcome, by_reason in groups.items():
            for reason, names in sorted(by_reason.items(), key=lambda group: -len(group[1]))[:limit]:
                # Unchanged records can number thousands, so only a few are named.
                shown = [excerpt(name, 200) for name in names[: 20 if outcome == ALREADY_THERE else limit]]
                details.append({"outcome": outcome, "reason": reason, "count": len(names), "records": shown})
        totals = {outcome: self.counts[outcome] for outcome in OUTCOMES}
        fallbacks = {name: self.counts[name] for name in FALLBACKS if self.counts[name]}
        return cast(ReportView, {**totals, "fallbacks": fallbacks, "details": details})
