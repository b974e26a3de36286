"""Reads hand-written notes and decision records, inferring their title, date, author, tags and status.

These are the notes that no `NoteKind` recognises.
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime, time
from pathlib import Path, PurePosixPath
from typing import Any

from gitjournal.codebase.decisions.record import SUPERSEDED, Decision, read_decision, read_status
from gitjournal.exchange import incoming
from gitjournal.exchange.incoming import Incoming, Source, SourceFile, Updatable, stored_time
from gitjournal.exchange.sources.note import Note, with_loose_front
from gitjournal.records import times
from gitjournal.records.limits import clean_tags
from gitjournal.records.paths import derived_id
from gitjournal.records.record import Link
from gitjournal.records.text import normalized
from gitjournal.records.vocabulary import loose_term
from gitjournal.records.yaml_files import BadFile

_MAIN_DATE_KEYS = ("timestamp", "date", "created")
_OTHER_DATE_KEYS = (
    *("created_date", "created_at", "created_on", "created_time", "date_created", "creation_date"),
    *("published", "pub_date", "publish_date", "date_published"),
)
_MODIFIED_DATE_KEYS = (
    *("updated", "updated_at", "updated_date"),
    *("modified", "date_modified", "last_updated", "lastmod"),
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
    if not isinstance(value, str):
        return None
    typed = _DECORATION.sub("", value)
    with suppress(ValueError):
        if ":" not in typed or times.parse_as_written(typed).time() == time.min:
            return stored_time(typed)
        # A time with no zone is the user's, so that the note is found on the day that it states.
        stamp = times.stamp(times.parse_local_time(typed))
        # Midnight in UTC would stand for a whole day.
        return stamp.replace(".000Z", ".001Z") if stamp.endswith(times.DAY_ONLY) else stamp
    return None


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
    has_title = _words(title) in _words(heading) if heading else _words(title) == _words(opening)
    return None if has_title and opening else " ".join(title.split())


def _is_in_vault(file: Path) -> bool:
    return any((folder / ".obsidian").is_dir() for folder in file.parents)


def _words(text: str) -> str:
    """The words with a space on each side, so that only whole ones match."""
    return " " + " ".join(re.findall(r"[^\W_]+", text.casefold())) + " "


def _is_decision_record(note: Note) -> bool:
    is_in_decision_folder = any(map(_FOLDER.fullmatch, note.file.parent.parts[-2:]))
    if is_in_decision_folder and note.file.stem.lower() not in ("readme", "index"):
        return True
    return note.value("entry_type") == _DECISION_TYPE or _SECTION_HEADING.search(note.prose) is not None


def _add_supersedes_links(decisions: Sequence[tuple[Path, Decision, Incoming]]) -> None:
    """Links each record to those in its folder that it replaces."""
    by_reference = defaultdict(list)
    for file, _, item in decisions:
        for key in _reference_keys(file.name):
            by_reference[file.parent, key].append(item)

    def named(file: Path, reference: str | None) -> list[Incoming]:
        keys = _reference_keys(PurePosixPath(reference or "").name)
        return next((items for key in keys if len(items := by_reference[file.parent, key]) == 1), [])

    replaced = defaultdict(set)
    for file, decision, item in decisions:
        for later in named(file, decision.successor):
            replaced[later].add(item)
        # A proposal replaces nothing yet.
        if decision.status not in ("proposed", "draft", "rejected"):
            replaced[item].update(other for name in decision.predecessors for other in named(file, name))
    for item, others in replaced.items():
        ordered = sorted(others - {item}, key=lambda other: other.name)
        item.record = replace(item.record, links=tuple(Link(other.id, "supersedes") for other in ordered))


def _reference_keys(name: str) -> list[str | int]:
    """A record goes by its file's name, and by the number that starts it."""
    return [name, int(match[1])] if (match := _NUMBER.match(name[:100])) else [name]


def from_notes(notes: Sequence[Note]) -> Source:
    source, files = Source("Markdown notes"), incoming.source_files([note.file for note in notes])
    decisions = []
    for note in notes:
        status = read_status(str(note.value("status"))).name
        has_status = _is_decision_record(note) or status in _INACTIVE_STATUSES
        decision = read_decision(note.file.name, note.whole) if has_status else None
        with source.reading(note.name):
            source.items.append(_note_to_record(note, files[note.file], decision))
            if decision and not note.why_private:
                decisions.append((note.file, decision, source.items[-1]))
    _add_supersedes_links(decisions)
    return source


def _note_to_record(as_read: Note, file: SourceFile, decision: Decision | None) -> Updatable:
    adjustments: list[str] = []
    note = with_loose_front(as_read, adjustments)
    if _is_decision_record(note) and decision is None and "template" in note.file.stem.lower():
        raise BadFile("it is a template for decision records")
    if not (note.text.strip() or note.front):
        raise BadFile("it is empty")
    record = incoming.tolerant_record(_record_fields(note, decision), adjustments)
    if record.timestamp is None:
        found_times = filter(None, map(_parse_time, _time_candidates(note)))
        record = replace(record, timestamp=next(found_times, decision.date if decision else None))
    item = Updatable(note.name, note_id(as_read), record, adjustments, file=file)
    item.bare_text, item.is_deleted = _bare_text(as_read), incoming.is_marked_deleted(note.front)
    if file.first and record.timestamp is None:
        moment = datetime.fromtimestamp(max(0, min(file.first.authored, times.LAST_SECOND)), UTC)
        item.record = replace(item.record, timestamp=times.stamp(moment))
        item.fallbacks += (incoming.DATE_FROM_GIT,)
    if file.first and not record.author:
        item.record = replace(item.record, author=incoming.commit_name(file.first.author))
        item.fallbacks += (incoming.AUTHOR_FROM_GIT,)
    return item


def _record_fields(note: Note, decision: Decision | None) -> dict[str, Any]:
    fields = {name: note.value(*keys) for name, keys in _KEYS.items()}
    unused = {key: value for key, value in note.front.items() if loose_term(key) not in _USED_KEYS}
    if isinstance(authors := fields["author"], list):
        unused["authors"], fields["author"] = authors, authors[0]
    fields["author"] = _author(fields["author"] or note.labelled("author"), note)
    stated_time = fields["timestamp"] or note.labelled("date")
    fields["timestamp"] = _parse_time(stated_time) or stated_time
    if not fields["entry_type"]:
        fields["entry_type"] = _DECISION_TYPE if _is_decision_record(note) else "technical_note"
    if not isinstance(fields["tags"], Mapping):
        status_tags = [f"status:{decision.status}"] if decision and decision.status else []
        fields["tags"] = [*_tags(note), *status_tags]
    fields.update(content=_content(note, decision), source_file=note.file.name, front_matter=unused)
    return {name: value for name, value in fields.items() if value}


def _author(stated: Any, note: Note) -> Any:
    """The author, also where a note has a mapping with a name, or says who created it."""
    author = stated or note.value("created_by") or note.labelled("created by")
    name = author.get("name", author) if isinstance(author, Mapping) else author
    return (_NAME_DECORATION.sub("", name).strip() or name) if isinstance(name, str) else name


def _bare_text(note: Note) -> str:
    if not _TITLE.match(note.text) and isinstance(title := note.value("title"), str):
        return f"# {title}\n\n{note.text}".rstrip("\n")
    return note.text


def note_id(note: Note) -> int:
    """The id that every client gives the note, so that a purged one stays out. It must not change."""
    day, timestamp = _DATED_NAME.match(note.file.name), None
    stated_time = note.value(*_MAIN_DATE_KEYS) or note.labelled("date") or (day and day[0])
    with suppress(ValueError):
        timestamp = stored_time(stated_time) if isinstance(stated_time, str) else None
    heading = _TITLE.match(_bare_text(note))
    # Not the whole path, which depends on the folder that the user names.
    key = f"markdown\n{note.file.stem}\n{heading[1].strip() if heading else ''}\n{timestamp}"
    return derived_id(normalized("NFC", key.encode("utf-8", "replace").decode()))


def _content(note: Note, decision: Decision | None) -> str:
    """The text under its title and status. A note of properties alone has them as its text."""
    text = note.text if note.text.strip() else "\n".join(_properties(note))
    if title := _missing_title(note):
        text = f"# {title}\n\n{text}".rstrip("\n")
    if not (decision and decision.status):
        return text
    if re.search(rf"status\W+{re.escape(decision.status)}", text[:_NEAR_THE_TOP], re.IGNORECASE):
        return text
    successor = f" by {decision.successor}" if decision.successor else ""
    return insert_below_title(text, f"Status: {decision.status}{successor}")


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
