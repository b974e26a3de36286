"""The data of an import: the records that a source offers, the files that they came from, and the report.

Also converts the loosely typed values of other programs into valid records.
"""

import hashlib
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime, timedelta
from os.path import commonpath
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple, NotRequired, TypedDict

from gitjournal.calls.declaration import Answer
from gitjournal.codebase.repository import name_segments, repository_names
from gitjournal.git.checkout import Checkout
from gitjournal.git.code_log import CommitStamp, FileOrigin, file_origins
from gitjournal.git.committing import UNKNOWN, commit_safe
from gitjournal.git.roots import enclosing_checkout
from gitjournal.records import limits, times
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

    folder: str
    folder_name: str
    folder_in_repository: str
    commit: str
    changed: int
    repository: str = NOT_KNOWN
    """The repository's name, hashed segment by segment so that `names_agree` can compare it."""
    head: str = NOT_KNOWN

    def trailers(self, entry_id: int) -> list[str]:
        folders = f"{self.folder} {self.folder_name} {self.folder_in_repository}"
        lines = [f"{_PLACE_TRAILER}: {entry_id} {folders} {self.commit} {self.changed}"]
        if self.repository != NOT_KNOWN:
            lines.append(f"{_REPOSITORY_TRAILER}: {entry_id} {self.repository} {self.head}")
        return lines


def places_in(message: str) -> dict[int, Place]:
    """The place of each entry that a commit's message names."""
    places: dict[int, Place] = {}
    for line in message.splitlines():
        key, _, value = line.partition(": ")
        match value.split():
            case [entry_id, folder, name, in_repository, commit, changed] if key == _PLACE_TRAILER:
                if (entry_id + changed).isdecimal():
                    places[int(entry_id)] = Place(folder, name, in_repository, commit, int(changed))
            case [entry_id, repository, head] if key == _REPOSITORY_TRAILER:
                if entry_id.isdecimal() and (place := places.get(int(entry_id))):
                    places[int(entry_id)] = place._replace(repository=repository, head=head)
    return places


@dataclass(frozen=True)
class SourceFile:
    """A file that is being imported, with what git knows of it."""

    path: Path
    place: Place
    checkout: Checkout | None = None
    first: CommitStamp | None = None
    earlier_names: tuple[tuple[str, str], ...] = ()
    """The `folder_in_repository` and the file name that it had before each move."""


@dataclass(frozen=True)
class Origin:
    """Identifies a record across imports, so that a later version updates the same entry."""

    file: SourceFile
    name: str
    """Its `source_file`, or its `source_item` in a file of many."""
    text: str
    """Its text without what the import adds, such as a title. Older clients stored this."""
    has_own_id: bool = False
    """Whether its source gives it an id that nothing else has."""
    stated: Record | None = None
    """The record as older clients imported it, with only the fields that the note states."""


def source_files(paths: Collection[Path]) -> dict[Path, SourceFile]:
    """Looks up these files in git, walking the history of each checkout once."""
    roots = {folder: enclosing_checkout(folder) for folder in {path.parent for path in paths}}
    by_root = defaultdict(list)
    for path in paths:
        by_root[roots[path.parent]].append(path)
    files = {path: SourceFile(path, _local_place(path)) for path in by_root.pop(None, [])}
    for root, checkout_paths in by_root.items():
        assert root is not None
        checkout = Checkout(root)
        names = {path: path.relative_to(root).as_posix() for path in checkout_paths}
        common_folder = Path(commonpath(checkout_paths)).relative_to(root).as_posix()
        origins = file_origins(checkout, common_folder, names.values())
        repository = "/".join(map(_short_hash, name_segments(repository_names(checkout)[0])))
        head = checkout.head() or NOT_KNOWN
        first_commit = checkout.first_commit
        for path, name in names.items():
            place = _local_place(path)._replace(repository=repository or NOT_KNOWN, head=head)
            files[path] = _describe_checkout_file(path, place, checkout, first_commit, origins.get(name))
    return files


def _describe_checkout_file(
    path: Path, place: Place, checkout: Checkout, first_commit: str | None, origin: FileOrigin | None
) -> SourceFile:
    def folder_of(name: str) -> str:
        return _short_hash(f"{first_commit}/{PurePosixPath(name).parent}") if first_commit else NOT_KNOWN

    place = place._replace(folder_in_repository=folder_of(path.relative_to(checkout.root).as_posix()))
    if origin is None:
        return SourceFile(path, place, checkout)
    if origin.last:
        place = place._replace(commit=origin.last.commit, changed=origin.last.committed)
    earlier = tuple((folder_of(old), PurePosixPath(old).name) for old in origin.earlier_paths)
    return SourceFile(path, place, checkout, origin.first, earlier)


def _local_place(path: Path) -> Place:
    changed = max(0, int(path.stat().st_mtime))
    return Place(_short_hash(str(path.parent)), _short_hash(path.parent.name), NOT_KNOWN, NOT_KNOWN, changed)


def _short_hash(text: str) -> str:
    return hashlib.sha256(normalized("NFC", text).encode("utf-8", "replace")).hexdigest()[:10]


@dataclass(frozen=True)
class Incoming:
    """A record that a source offers, with what had to be adjusted to make it one."""

    name: str
    """How the user finds it in the source."""
    id: int
    """Its id, derived from the source alone. Links between incoming records use these."""
    record: Record
    author: str | None
    """The author of its commit. None means the importing user."""
    is_private: bool
    adjustments: list[str]
    origin: Origin | None = None
    """Set if its entry is to follow later changes of the source."""
    why_private: str = ""
    fallbacks: tuple[str, ...] = ()
    """Where its date and author came from, if it does not state them."""
    is_never_shared: bool = False
    """Marked private inside a file of many, which `--share` for the file does not undo."""
    is_deleted: bool = False
    """Its source has deleted it, so it adds no entry, and cancels the to-do of an earlier import."""
    why_ignored: str = ""
    """Set if git keeps its file out of a checkout, so that it goes to a team only with `--share`."""


class Skipped(NamedTuple):
    name: str
    reason: str


@dataclass
class Source:
    """All that was read from one path. `kind` names its format for the user."""

    kind: str
    items: list[Incoming | Skipped]
    notices: list[str] = field(default_factory=list)
    unsupported: list[str] = field(default_factory=list)
    """The files in a folder that are of no kind that can be imported."""


def marked_ignored(items: Iterable[Incoming | Skipped], reason: str) -> list[Incoming | Skipped]:
    return [
        replace(item, why_ignored=reason) if reason and isinstance(item, Incoming) else item for item in items
    ]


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
    """The outcome of each record of an import. Adjusted records also count as imported."""

    def __init__(self) -> None:
        self._counts: Counter[str] = Counter()
        self._names: defaultdict[tuple[str, str], list[str]] = defaultdict(list)
        self._files: list[tuple[str, str, Sequence[str]]] = []

    @property
    def written(self) -> int:
        return self._counts[IMPORTED] + self._counts[UPDATED] + self._counts[CONFLICTS]

    def note(self, outcome: str, name: str, reason: str) -> None:
        self._counts[outcome] += 1
        self._names[outcome, reason].append(name)
        self._files.append((name, outcome, [reason]))

    def note_imported(self, name: str, adjustments: Iterable[str], fallbacks: Iterable[str]) -> None:
        reasons = list(dict.fromkeys(adjustments))
        self._counts.update([IMPORTED, *fallbacks])
        if reasons:
            self._counts[ADJUSTED] += 1
        for reason in reasons:
            self._names[ADJUSTED, reason].append(name)
        self._files.append((name, IMPORTED, reasons))

    def files(self) -> list[FileView]:
        """Each file or row with its outcome, those that change the journal first."""
        ordered = sorted(self._files, key=lambda file: OUTCOMES.index(file[1]))
        return [
            {"name": excerpt(name, 200), "outcome": outcome, "reasons": list(reasons)}
            for name, outcome, reasons in ordered
        ]

    def answer(self, limit: int | None) -> ReportView:
        """The counts, with at most `limit` reasons per outcome and `limit` names per reason."""
        details: list[ReportDetail] = []
        for outcome in OUTCOMES:
            groups = [(reason, names) for (kind, reason), names in self._names.items() if kind == outcome]
            for reason, names in sorted(groups, key=lambda group: -len(group[1]))[:limit]:
                # Unchanged records can number thousands, so only a few are named.
                shown = [excerpt(name, 200) for name in names[: 20 if outcome == ALREADY_THERE else limit]]
                details.append({"outcome": outcome, "reason": reason, "count": len(names), "records": shown})
        counts = self._counts
        return {
            "imported": counts[IMPORTED],
            "updated": counts[UPDATED],
            "conflicts": counts[CONFLICTS],
            "already_there": counts[ALREADY_THERE],
            "adjusted": counts[ADJUSTED],
            "skipped": counts[SKIPPED],
            "unsupported": counts[UNSUPPORTED],
            "fallbacks": {name: counts[name] for name in FALLBACKS if counts[name]},
            "details": details,
        }
