"""Reads hand-written notes and decision records, inferring their title, date, author, tags and status.

These are the notes that no `NoteKind` recognises.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime, time
from pathlib import Path, PurePosixPath
from typing import Any

from gitjournal.codebase.decisions.record import SUPERSEDED, Decision, read_decision, read_status
from gitjournal.exchange import incoming
from gitjournal.exchange.incoming import (
    Incoming,
    Origin,
    Skipped,
    SourceFile,
    commit_name,
    is_marked_deleted,
    source_files,
    stored_time,
    tolerant_record,
)
from gitjournal.exchange.sources.note import Note, with_loose_front
from gitjournal.records import times
from gitjournal.records.limits import clean_tags
from gitjournal.records.paths import derived_id
from gitjournal.records.record import Link, Record
from gitjournal.records.text import normalized
from gitjournal.records.vocabulary import loose_term
from gitjournal.records.yaml_files import BadFile

_MAIN_DATE_KEYS = ("timestamp", "date", "created")
_OTHER_DATE_KEYS = (
    *("created_date", "created_at", "created_on", "created_time", "date_created", "creation_date"),
    *("published", "pub_date", "publish_date", "date_published"),
)
_MODIFIED_DATE_KEYS = (
    "updated",
    "updated_at",
    "updated_date",
    "modified",
    "date_modified",
    "last_updated",
    "lastmod",
)
_DECORATION = re.compile(r"\[\[|\]\]|\A(mon|tue|wed|thu|fri|sat|sun)[a-z]*,? |(?<=\d)(st|nd|rd|th)\b", re.I)
_DAY_IN_NAME = re.compile(
    r"(?<![^\W_])((?:19|20)\d\d)([-_.]?)(\d\d)\2(\d\d)(?:(?<=\d{8})([01]\d|2[0-3])([0-5]\d)(?:[0-5]\d)?)?(?!\d)"
)
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}"
_DAY = r"\d\d?(?:st|nd|rd|th)?"
_DAY_IN_WORDS = re.compile(rf"\b(?:{_DAY} {_MONTH}|{_MONTH} {_DAY}),? (?:19|20)\d\d\b", re.IGNORECASE)
_DAY_AS_FOLDERS = re.compile(r"/((?:19|20)\d\d)/(\d\d)/(\d\d)(?:/[^/]+)?\.\w+\Z")

_HEADING = re.compile(r"\s*+(?:<!--(?s:.*?)-->\s*+)?(?:# +(.+)|(.+)\n=+[ \t]*(?:\n|\Z))")
_GENERIC_TITLE = re.compile(r"[\W\d_]*+(?:[a-z]|readme|index|untitled)?[\W\d_]*", re.IGNORECASE)
_NOTION_ID = re.compile(r" [0-9a-f]{32}\Z")

_DECISION_TYPE = "project_decision"

_SECTION_HEADING = re.compile(r"^#+ +decision( outcome)? *$", re.IGNORECASE | re.MULTILINE)
_FOLDER = re.compile(r"adrs?|(architecture[-_ ])?decision(s|[-_ ]records|[-_ ]log)", re.IGNORECASE)
_NUMBER = re.compile(r"(?:adr|decision)?[-_ ]?(\d+)", re.IGNORECASE)
_INACTIVE_STATUSES = ("proposed", "rejected", "deprecated", SUPERSEDED)
_NEAR_THE_TOP = 300

# Each field, and the keys of front matter that give it. All other keys are kept under `front_matter`.
_KEYS = {
    "timestamp": _MAIN_DATE_KEYS,
    "author": ("author", "authors"),
    "entry_type": ("entry_type",),
    "significance_type": ("significance_type", "significance"),
    "tags": ("tags", "tag"),
    "project_number": ("project_number",),
    "issue_number": ("issue_number", "issue"),
    "pr_number": ("pr_number", "pr"),
}
_USED_KEYS = {key for keys in _KEYS.values() for key in keys}
_TITLE = re.compile(r"\s*# +(.+)")
_DATED_NAME = re.compile(r"\d{4}-\d\d-\d\d")
_NAME_DECORATION = re.compile(r"<[^<>@]*@[^<>]*>|\[\[|\]\]")


def _parse_time(value: Any) -> str | None:
    """A time as note-taking programs write it, such as `[[2026-03-05]]` or `Thursday, March 5th 2026`."""
    with suppress(ValueError):
        return _to_stored_time(_DECORATION.sub("", value)) if isinstance(value, str) else None
    return None


def _to_stored_time(typed: str) -> str:
    """A time with no zone is the user's, so that the note is found on the day that it states."""
    if ":" not in typed or times.parse_as_written(typed).time() == time.min:
        return stored_time(typed)
    stamp = times.stamp(times.parse_local_time(typed))
    # Midnight in UTC would stand for a whole day.
    return stamp.replace(".000Z", ".001Z") if stamp.endswith(times.DAY_ONLY) else stamp


def _time_candidates(note: Note) -> Iterator[Any]:
    """What may be the note's time in its front matter, first lines and path, the most reliable first."""
    yield from map(note.value, (*_MAIN_DATE_KEYS, *_OTHER_DATE_KEYS))
    yield from map(note.labelled, ("date", "created"))
    name = note.file.parent.name if note.file.stem.lower() in ("index", "readme") else note.file.stem
    for year, _, month, day, hour, minute in _DAY_IN_NAME.findall(name):
        yield f"{year}-{month}-{day} {hour or '00'}:{minute or '00'}"
    yield from _DAY_IN_WORDS.findall(name)
    yield from map("-".join, _DAY_AS_FOLDERS.findall(note.file.as_posix()))
    yield from map(note.value, _MODIFIED_DATE_KEYS)


def _missing_title(note: Note) -> str | None:
    """The title in its front matter, or else its file's name, unless the text opens with one."""
    heading = (match[1] or match[2]) if (match := _HEADING.match(note.text)) else ""
    title = note.value("title") or (None if heading else note.value("name"))
    if not isinstance(title, str) or not title.strip():
        title = _NOTION_ID.sub("", normalized("NFC", note.file.stem))
        # In Obsidian the name is the title, and a first heading only starts a section.
        if note.text and (_GENERIC_TITLE.fullmatch(title) or (heading and not _is_in_vault(note.file))):
            return None
    opening = heading or note.text.partition("\n")[0]
    has_title = (
        f" {_words(title)} " in f" {_words(heading)} " if heading else _words(title) == _words(opening)
    )
    return None if has_title and opening else " ".join(title.split())


def _is_in_vault(file: Path) -> bool:
    return any((folder / ".obsidian").is_dir() for folder in file.parents)


def _words(text: str) -> str:
    return " ".join(re.findall(r"[^\W_]+", text.casefold()))


def _is_decision_record(note: Note) -> bool:
    is_in_decision_folder = any(map(_FOLDER.fullmatch, note.file.parent.parts[-2:]))
    if is_in_decision_folder and note.file.stem.lower() not in ("readme", "index"):
        return True
    return note.value("entry_type") == _DECISION_TYPE or _SECTION_HEADING.search(note.prose) is not None


def _read_decision(note: Note) -> Decision | None:
    """Parses a decision record, or any note whose front matter has an inactive status. Otherwise None."""
    has_status = (
        _is_decision_record(note) or read_status(str(note.value("status"))).name in _INACTIVE_STATUSES
    )
    return read_decision(note.file.name, note.whole) if has_status else None


def _status_line(decision: Decision, text: str) -> str | None:
    """A line that gives the status, unless the text does so where a reader sees it."""
    if decision.status is None or re.search(
        rf"status\W+{re.escape(decision.status)}", text[:_NEAR_THE_TOP], re.IGNORECASE
    ):
        return None
    return f"Status: {decision.status}" + (f" by {decision.successor}" if decision.successor else "")


def _add_supersedes_links(records: Sequence[tuple[Path, Decision, Incoming]]) -> list[Incoming]:
    """The items, each with a `supersedes` link to those in its folder that it replaces."""
    positions_by_reference: dict[tuple[Path, str | int], list[int]] = {}
    for index, (file, _, item) in enumerate(records):
        for name in () if item.is_private else _reference_keys(file.name):
            positions_by_reference.setdefault((file.parent, name), []).append(index)

    def named(file: Path, reference: str | None) -> list[int]:
        name = PurePosixPath(reference or "").name
        candidates = (positions_by_reference.get((file.parent, key), []) for key in _reference_keys(name))
        return next((positions for positions in candidates if len(positions) == 1), [])

    replaced: list[set[int]] = [set() for _ in records]
    for index, (file, decision, item) in enumerate(records):
        for later in () if item.is_private else named(file, decision.successor):
            replaced[later].add(index)
        # A proposal replaces nothing yet.
        if decision.status not in ("proposed", "draft", "rejected"):
            replaced[index].update(other for name in decision.predecessors for other in named(file, name))
    items = [item for _, _, item in records]
    for index, item in enumerate(items):
        links = tuple(Link(items[other].id, "supersedes") for other in sorted(replaced[index] - {index}))
        items[index] = replace(item, record=replace(item.record, links=links))
    return items


def _reference_keys(name: str) -> list[str | int]:
    """A record goes by its file's name, and by the number that starts it."""
    return [name, int(match[1])] if (match := _NUMBER.match(name[:100])) else [name]


def from_notes(notes: Sequence[Note]) -> list[Incoming | Skipped]:
    files = source_files([note.file for note in notes])
    decisions = []
    items: dict[str, Incoming | Skipped] = {}
    for note in notes:
        decision = _read_decision(note)
        try:
            items[note.name] = item = _note_to_record(note, files[note.file], decision)
        except BadFile as error:
            items[note.name] = Skipped(note.name, error.cause)
        else:
            if decision:
                decisions.append((note.file, decision, item))
    return list((items | {item.name: item for item in _add_supersedes_links(decisions)}).values())


def _note_to_record(as_read: Note, file: SourceFile, decision: Decision | None) -> Incoming:
    adjustments: list[str] = []
    note = with_loose_front(as_read, adjustments)
    is_decision = _is_decision_record(note)
    if is_decision and decision is None and "template" in note.file.stem.lower():
        raise BadFile("it is a template for decision records")
    if not (note.text.strip() or note.front):
        raise BadFile("it is empty")
    fields = _stated_fields(note)
    fields.setdefault("entry_type", _DECISION_TYPE if is_decision else "technical_note")
    fields["author"] = _author(fields.get("author"), note)
    fields["content"] = _content(note, decision)
    if not isinstance(fields.get("tags"), Mapping):
        fields["tags"] = list(_tags(note))
        if decision and decision.status:
            fields["tags"].append(f"status:{decision.status}")
    if "timestamp" in fields and (usable := _parse_time(fields["timestamp"])):
        fields["timestamp"] = usable
    record = tolerant_record(fields, adjustments)
    found_times = filter(None, map(_parse_time, _time_candidates(note)))
    timestamp = record.timestamp or next(found_times, decision.date if decision else None)
    record, fallbacks = _fill_from_history(replace(record, timestamp=timestamp), file)
    stated = tolerant_record(_stated_fields(as_read), [])
    origin = Origin(file, note.file.name, stated.content, stated=stated)
    return Incoming(
        note.name,
        _id(as_read, stated),
        record,
        record.author,
        bool(note.why_private),
        adjustments,
        origin,
        note.why_private,
        fallbacks,
        is_deleted=is_marked_deleted(note.front),
    )


def _fill_from_history(record: Record, file: SourceFile) -> tuple[Record, tuple[str, ...]]:
    """Takes a missing date or author from the file's first commit. Also returns the fallbacks used."""
    first, fallbacks = file.first, []
    if record.timestamp is None:
        fallbacks.append(incoming.DATE_FROM_GIT if first else incoming.DATE_OF_IMPORT)
        if first:
            moment = datetime.fromtimestamp(max(0, min(first.authored, times.LAST_SECOND)), UTC)
            record = replace(record, timestamp=times.stamp(moment))
    if not record.author:
        fallbacks.append(incoming.AUTHOR_FROM_GIT if first else incoming.AUTHOR_IS_IMPORTER)
        record = replace(record, author=commit_name(first.author) if first else None)
    return record, tuple(fallbacks)


def _stated_fields(note: Note) -> dict[str, Any]:
    """The fields that a note spells out. Older clients stored just these, so a reimport compares them."""
    content = note.text
    if not _TITLE.match(content) and isinstance(title := note.value("title"), str):
        content = f"# {title}\n\n{content}".rstrip("\n")
    front_fields = {name: value for name, keys in _KEYS.items() if (value := note.value(*keys))}
    unused = {key: value for key, value in note.front.items() if loose_term(key) not in _USED_KEYS}
    if isinstance(authors := front_fields.get("author"), list):
        unused["authors"], front_fields["author"] = authors, authors[0]
    fields = {"timestamp": note.labelled("date"), "author": note.labelled("author"), **front_fields}
    fields.update(content=content, source_file=note.file.name, front_matter=unused)
    fields["author"] = _bare_name(fields["author"])
    return {name: value for name, value in fields.items() if value}


def note_id(note: Note) -> int:
    """The id that every client gives the note, so that a purged one stays out."""
    return _id(note, tolerant_record(_stated_fields(note), []))


def _id(note: Note, stated: Record) -> int:
    timestamp = stated.timestamp
    if "original_timestamp" not in stated.unknown and (day := _DATED_NAME.match(note.file.name)):
        with suppress(ValueError):
            timestamp = timestamp or stored_time(day[0])
    heading = _TITLE.match(stated.content)
    # Not the whole path, which depends on the folder that the user names.
    key = f"markdown\n{note.file.stem}\n{heading[1].strip() if heading else ''}\n{timestamp}"
    return derived_id(normalized("NFC", key.encode("utf-8", "replace").decode()))


def _author(stated: Any, note: Note) -> Any:
    """The author, also where a note has a mapping with a name, or says who created it."""
    author = stated or note.value("created_by") or note.labelled("created by")
    return _bare_name(author.get("name", author) if isinstance(author, Mapping) else author)


def _bare_name(author: Any) -> Any:
    return (_NAME_DECORATION.sub("", author).strip() or author) if isinstance(author, str) else author


def _content(note: Note, decision: Decision | None) -> str:
    """The text under its title and status. A note of properties alone has them as its text."""
    text = note.text if note.text.strip() else "\n".join(_properties(note))
    if title := _missing_title(note):
        text = f"# {title}\n\n{text}".rstrip("\n")
    if decision and (status := _status_line(decision, text)):
        text = insert_below_title(text, status)
    return text


def insert_below_title(text: str, paragraph: str) -> str:
    end = heading.end() if (heading := _TITLE.match(text)) else 0
    return "\n\n".join(filter(None, (text[:end], paragraph, text[end:].lstrip("\n"))))


def _properties(note: Note) -> Iterator[str]:
    for key, value in note.front.items():
        if loose_term(key) != "title" and (shown := _on_one_line(value)):
            yield f"- {key}: {shown}"


def _on_one_line(value: Any) -> str:
    if isinstance(value, Mapping):
        return ", ".join(f"{key}: {_on_one_line(item)}" for key, item in value.items())
    if isinstance(value, list):
        return ", ".join(filter(None, map(_on_one_line, value)))
    return "" if value is None else " ".join(str(value).split())


def _tags(note: Note) -> tuple[str, ...]:
    raw_tags: list[str] = []
    for value in (*map(note.value, ("tags", "tag", "labels", "label", "keywords")), note.labelled("tags")):
        if isinstance(value, str):
            raw_tags += re.split(r",| (?=#)", value)
        elif isinstance(value, list):
            raw_tags += map(_on_one_line, value)
    bare_tags = (tag.strip().removeprefix("#") for tag in raw_tags if tag not in ("null", "~"))
    return clean_tags(tag.removeprefix("[[").removesuffix("]]") for tag in bare_tags)
