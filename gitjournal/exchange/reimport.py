"""Importing a note again: finds the entry of an earlier import, and merges the note's changes into it.

A name alone does not identify a note: many folders have a README, and notes from one template differ by a
word. So several matching rules are tried in order, each on all notes, and each entry is matched at most once.
Edits made in the journal are kept.
"""

import os
import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cache, cached_property
from typing import Any, Literal, NamedTuple

from gitjournal.catalog.filters import EVERYTHING
from gitjournal.codebase.repository import names_agree
from gitjournal.exchange import incoming
from gitjournal.exchange.incoming import ALREADY_THERE, NOT_KNOWN, Incoming, Place, SourceFile, Updatable
from gitjournal.git.objects import CommitData
from gitjournal.journal.clone import Clone
from gitjournal.records.merge import ABSENT, SET_FIELDS, Fields, merge_sets
from gitjournal.records.paths import id_of_path
from gitjournal.records.record import Record, try_parse_record
from gitjournal.records.text import normalized, unique_words
from gitjournal.records.trailers import EXPORT_SOURCE, ImportSubject

_MIN_SIMILARITY = 0.5
_MAX_COMPARED = 50
_TITLE_LINE = re.compile(r"\A# .*\n")
_Age = Literal["later", "earlier", "unclear"]

ALREADY_IMPORTED = "the journal has it"
OTHER_VERSION_KEPT = "the journal has another version of it, which is kept"


class Version(NamedTuple):
    """What the source said at one import, without the edits that were made in the journal."""

    fields: Fields
    place: Place
    importer: str

    @property
    def text(self) -> str:
        return str(self.fields.get("content", ""))


class _Import(NamedTuple):
    name: str
    commit: CommitData
    places: dict[str, Place]
    """Empty for an import of the first release."""


@dataclass(eq=False)
class ImportedEntry:
    """An entry that came from a note. `record` is its present version, or its first if it is deleted."""

    id: int
    record: Record
    imports: list[tuple[str, _Import]]
    """Its path at each import, oldest first."""
    read: Callable[[str, str], Record | None]

    @cached_property
    def places(self) -> list[Place]:
        return [place for _, found in self.imports if (place := found.places.get(str(self.id)))]

    @cached_property
    def versions(self) -> list[Version]:
        """Oldest first. Empty if the entry came by another way, such as an export of another journal."""
        versions: list[Version] = []
        for path, (name, commit, places) in self.imports:
            if after := self.read(name, path):
                before = self.read(commit.parents[0], path) if commit.parents else None
                previous_fields = versions[-1].fields if versions else {}
                fields = _source_fields(previous_fields, before, after) if before else after.to_fields()
                place = places.get(str(self.id), Place(changed=commit.committer.time))
                versions.append(Version(fields, place, commit.committer.name))
        return versions

    @property
    def texts(self) -> list[str]:
        return [self.record.content, *(version.text for version in self.versions)]


def _imported_entries(clone: Clone) -> Iterator[ImportedEntry]:
    """Every entry that came from a note, deleted ones too."""
    objects = clone.repository.objects

    def read(commit: str, path: str) -> Record | None:
        return try_parse_record(objects.read_file(commit, path), path)

    # One import may hold a thousand entries.
    @cache
    def read_import(name: str) -> _Import | None:
        commit = objects.commit(name)
        subject = ImportSubject.parse(commit.message)
        is_of_notes = subject and not subject.source.startswith(EXPORT_SOURCE)
        return _Import(name, commit, incoming.places_in(commit.message)) if is_of_notes else None

    touches = defaultdict(list)
    for path, commit in clone.all_entries.touches(None)[::-1]:
        touches[id_of_path(path)].append((commit, path))
    records = {entry.id: entry.record for entry in clone.all_entries.select(EVERYTHING)}
    for entry_id, changes in touches.items():
        record = records.get(entry_id) or read(*changes[0])
        if record and _source_name(record):
            imports = [(path, found) for name, path in changes if (found := read_import(name))]
            yield ImportedEntry(entry_id, record, imports, read)


def _source_name(record: Record) -> str:
    name = record.unknown.get("source_item") or record.unknown.get("source_file")
    return normalized("NFC", name) if isinstance(name, str) else ""


def _source_fields(previous_fields: Fields, before: Record, after: Record) -> Fields:
    """Works out what the source said from what its import changed, the inverse of `compute_update`."""
    old, new, fields = before.to_fields(), after.to_fields(), dict(previous_fields)
    for name in {*old, *new, *after.conflicts} - {"conflicts"}:
        value: Any = new.get(name, ABSENT)
        if name in after.conflicts and after.conflicts[name] != before.conflicts.get(name):
            fields[name] = after.conflicts[name][-1]
        elif name in SET_FIELDS:
            fields[name] = merge_sets(old.get(name, []), previous_fields.get(name, []), value or []) or ABSENT
        elif value != old.get(name, ABSENT) or (name in before.conflicts and name not in after.conflicts):
            fields[name] = value
    return {name: value for name, value in fields.items() if value != ABSENT}


def match_entries(clone: Clone, items: Sequence[Incoming]) -> dict[Incoming, ImportedEntry]:
    """The earlier entry of each item that has one."""
    notes = [item for item in items if isinstance(item, Updatable)]
    return _Matcher(clone).run(notes) if notes else {}


class _Matcher:
    def __init__(self, clone: Clone) -> None:
        self._importer = clone.identity.committer().name
        self._matches: dict[Incoming, ImportedEntry] = {}
        self._matched: set[ImportedEntry] = set()
        self._index: defaultdict[tuple[str, str], list[ImportedEntry]] = defaultdict(list)
        for entry in _imported_entries(clone):
            name = _source_name(entry.record)
            folders = {key for place in entry.places for key in (place.folder, place.folder_in_repository)}
            self._index["name", name].append(entry)
            self._index["body", _body(entry.record.content)].append(entry)
            for folder in folders - {NOT_KNOWN}:
                self._index[folder, name].append(entry)

    def run(self, notes: list[Updatable]) -> dict[Incoming, ImportedEntry]:
        for rule in (self._same_id, self._same_place, self._same_text, self._moved, self._renamed):
            for note in notes:
                if note not in self._matches and (entry := next(rule(note), None)):
                    self._match(note, entry)
        for score, note, entry in sorted(self._possible_copies(notes), key=lambda pair: -pair[0]):
            if score >= _MIN_SIMILARITY and note not in self._matches and entry not in self._matched:
                self._match(note, entry)
        return self._matches

    def _match(self, note: Updatable, entry: ImportedEntry) -> None:
        self._matches[note] = entry
        self._matched.add(entry)

    def _unmatched(self, kind_or_folder: str, key: str) -> list[ImportedEntry]:
        return [entry for entry in self._index[kind_or_folder, key] if entry not in self._matched]

    def _same_id(self, note: Updatable) -> Iterator[ImportedEntry]:
        entries = self._unmatched("name", _source_name(note.record)) if note.has_own_id else []
        return (entry for entry in entries if entry.id == note.id)

    def _same_place(self, note: Updatable) -> Iterator[ImportedEntry]:
        for folder in (note.file.place.folder_in_repository, note.file.place.folder):
            entries = self._unmatched(folder, _source_name(note.record))
            yield from (entry for entry in entries if not _is_elsewhere(note.file, entry))

    def _same_text(self, note: Updatable) -> Iterator[ImportedEntry]:
        entries = self._unmatched("name", _source_name(note.record))
        return (entry for entry in entries if _is_same_text(note, *entry.texts))

    def _moved(self, note: Updatable) -> Iterator[ImportedEntry]:
        for folder, name in note.file.earlier_names:
            entries = self._unmatched(folder, normalized("NFC", name))
            yield from (entry for entry in entries if _is_same_repository(note.file, entry))

    def _renamed(self, note: Updatable) -> Iterator[ImportedEntry]:
        """The entries with this text whose file has gone from this folder."""
        body = _body(note.record.content)
        for entry in self._unmatched("body", body) if body else ():
            name, folders = entry.record.unknown.get("source_file"), {place.folder for place in entry.places}
            is_gone = name and not os.path.lexists(note.file.path.parent / str(name))
            if is_gone and (not folders or note.file.place.folder in folders):
                yield entry

    def _possible_copies(self, notes: list[Updatable]) -> Iterator[tuple[float, Updatable, ImportedEntry]]:
        """Each note's similarity to the entries of its name, from a folder that its own may be a copy of."""
        copied_folders = {
            (note.file.place.folder, place.folder)
            for note in notes
            if note in self._matches
            for place in self._matches[note].places
        }
        for note in (note for note in notes if note not in self._matches):
            here = note.file.place
            for entry in self._unmatched("name", _source_name(note.record))[:_MAX_COMPARED]:
                is_teammates = all(version.importer != self._importer for version in entry.versions)
                is_copy = not entry.places or any(
                    (here.folder, place.folder) in copied_folders
                    or (is_teammates and here.folder_name == place.folder_name)
                    for place in entry.places
                )
                if is_copy and not _is_elsewhere(note.file, entry):
                    yield max(_similarity(note.record.content, text) for text in entry.texts), note, entry


def _is_elsewhere(file: SourceFile, entry: ImportedEntry) -> bool:
    """Whether git tells that the entry's note lies in another repository or folder."""
    folders = {place.folder_in_repository for place in entry.places} - {NOT_KNOWN}
    if file.place.folder_in_repository == NOT_KNOWN or not folders:
        return False
    return file.place.folder_in_repository not in folders or not _is_same_repository(file, entry)


def _is_same_repository(file: SourceFile, entry: ImportedEntry) -> bool:
    """Tells apart repositories that share their first commit, as those made from one template do."""
    places = [place for place in entry.places if place.repository != NOT_KNOWN]
    return not places or any(
        file.place.folder == place.folder
        or names_agree(file.place.repository, place.repository)
        # After a rename, the history still has the commit that was imported. An untracked file was not in it.
        or (place.commit != NOT_KNOWN and file.has_ancestor(place.head))
        for place in places
    )


def _body(text: str) -> str:
    return " ".join(_TITLE_LINE.sub("", text).split())


def _is_same_text(note: Updatable, *texts: str) -> bool:
    """Whether an import, ours or the first release's, would have stored one of these texts for the note."""
    spellings = (note.record.content.split(), note.bare_text and note.bare_text.split())
    return any(text.split() in spellings for text in texts)


def _similarity(first_text: str, second_text: str) -> float:
    """The word overlap of two texts below their titles, from 0 to 1. Adding to a text keeps it above 0.5."""
    first, second = (unique_words(_body(text)) for text in (first_text, second_text))
    shared = len(first & second)
    return (shared / min(len(first), len(second)) + shared / len(first | second)) / 2 if shared else 0.0


def compute_update(
    current: Record, note: Updatable, versions: list[Version]
) -> tuple[str, str, Record | None]:
    """Three-way merges a note's changes into its entry. Fields changed on both sides become conflicts.

    Returns the outcome, its reason, and the record if it changes.
    """
    base, ours = versions[-1].fields if versions else {}, current.to_fields()
    theirs = _note_fields(note, base, ours)
    changed = [name for name in {*base, *theirs} if base.get(name, ABSENT) != theirs.get(name, ABSENT)]
    if all(ours.get(name, ABSENT) == theirs.get(name, ABSENT) for name in changed):
        reason = ALREADY_IMPORTED if _is_same_text(note, current.content) else OTHER_VERSION_KEPT
        return ALREADY_THERE, reason, None
    age = _relative_age(note, theirs, versions) if versions else "unclear"
    if age == "earlier":
        reason = "a later version of it was imported, which is kept; bring your copy up to date"
        return ALREADY_THERE, reason, None
    conflicts = dict(current.conflicts)
    for name in changed:
        old, here, new = (side.get(name, ABSENT) for side in (base, ours, theirs))
        other_candidates = [value for value in conflicts.pop(name, ()) if value not in (old, here, new)]
        may_replace = here in (old, new) or name == "timestamp"
        if name == "content":
            may_replace = _is_same_text(note, here) or (may_replace and age == "later")
        if name in SET_FIELDS:
            ours[name] = merge_sets(old or [], here or [], new or [])
        elif may_replace:
            ours[name] = new
        else:
            other_candidates.append(here)
        if other_candidates:
            # The note's value comes last, where the next import looks for it.
            conflicts[name] = (*other_candidates, new)
    fields = {name: value for name, value in ours.items() if value != ABSENT}
    record = Record.from_fields(fields | {"conflicts": conflicts})
    if record == current:
        return ALREADY_THERE, ALREADY_IMPORTED, None
    if all(current.conflicts.get(name) == values for name, values in record.conflicts.items()):
        return incoming.UPDATED, "its entry follows the change", record
    cause = "its entry was changed too" if age == "later" else "it may not be a later version of its entry"
    reason = f"{cause}, so both versions are kept; `gitjournal conflicts` shows them"
    return incoming.CONFLICTS, reason, record


def _note_fields(note: Updatable, base: Fields, ours: Fields) -> Fields:
    """The note's fields, ignoring differences that are not edits of the note."""
    theirs, text = note.record.to_fields(), base.get("content", "")
    if note.is_deleted:
        return base | {name: theirs[name] for name in theirs.keys() & base.keys() & {"status"}}
    # An entry's author is fixed by its first commit, and an inferred date is not an edit.
    unchanged = {"id", "author"}
    is_dated = "timestamp" in theirs and incoming.DATE_FROM_GIT not in note.fallbacks
    if not is_dated or ("timestamp" in base and _differ_by_zone(theirs["timestamp"], base["timestamp"])):
        unchanged.add("timestamp")
    if _cited_paths(theirs) == _cited_paths(base):
        unchanged.add("citations")
    for name in SET_FIELDS:
        items = base.get(name, [])
        # A merge does not keep the note's order, so only added or removed items count.
        if merge_sets(items, items, theirs.get(name, [])) == items:
            unchanged.add(name)
    # A title that the first release did not add is not worth a conflict.
    if _is_same_text(note, text) and ours.get("content") != text:
        unchanged.add("content")
    kept = {name: base[name] for name in unchanged & base.keys()}
    return {name: value for name, value in theirs.items() if name not in unchanged} | kept


def _differ_by_zone(first: str, second: str) -> bool:
    """Whether two stamps may be one time without a zone, as importers in two zones read it."""
    apart = round(abs(datetime.fromisoformat(first) - datetime.fromisoformat(second)).total_seconds())
    return apart < 24 * 3600 and apart % (15 * 60) == 0


def _cited_paths(fields: Fields) -> list[str]:
    return [citation.get("glob") or citation.get("path") for citation in fields.get("citations", ())]


def _relative_age(note: Updatable, theirs: Fields, versions: list[Version]) -> _Age:
    """The note's age beside the version that was last imported: by git, then by file times, then by its text."""
    *earlier, last = versions
    now, then = note.file.place, last.place
    if not _is_same_text(note, last.text):
        was_imported = _is_same_text(note, *(version.text for version in earlier))
    elif not (was_imported := any(version.fields == theirs for version in earlier)):
        return "later"
    is_in_git = note.file.checkout is not None and then.commit != NOT_KNOWN
    if is_in_git and note.file.has_ancestor(then.commit):
        return "later"
    if is_in_git and now.commit != NOT_KNOWN and now.changed <= then.changed:
        return "earlier"
    if now.folder == then.folder:
        return "later"
    if was_imported:
        return "earlier"
    # An edit of a stale copy is more like the version that it started from.
    *older, latest = (_similarity(note.record.content, version.text) for version in versions)
    return "unclear" if is_in_git or now.changed < then.changed or max(older, default=0) > latest else "later"
