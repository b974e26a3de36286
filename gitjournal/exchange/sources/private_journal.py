"""Reads the files of private-journal-mcp, in each layout that it has had."""

import re
from bisect import bisect_left
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from pathlib import Path

from gitjournal.calls.call import Call
from gitjournal.calls.context import CallContext
from gitjournal.codebase import repository
from gitjournal.exchange.exporting import PRIVATE_FOLDER, PRIVATE_ID, split_front_matter
from gitjournal.exchange.incoming import Incoming, Source, tolerant_record
from gitjournal.exchange.sources.folder import read_folder
from gitjournal.exchange.sources.formats import NoteKind, PathFormat
from gitjournal.exchange.sources.note import Note
from gitjournal.git.checkout import Checkout
from gitjournal.records import times, vocabulary
from gitjournal.records.paths import derived_id
from gitjournal.records.yaml_files import BadFile

_FILE_NAME = re.compile(r"\d\d-\d\d-\d\d-\d{6}\b")
_TIME_HEADING = re.compile(r"\s*# \d\d?:\d\d:\d\d\b.*")
_HEADING_OR_CODE = re.compile(r"^(```|~~~)(?s:.*?)(?:^\1|\Z)|^## ([^\n]*)$", re.MULTILINE)
_EXPORTED_ID = re.compile(r"[1-9][0-9]{14}")
_PROJECT_TAGS = (vocabulary.PROJECT_NOTES,)
_QUARTER_HOUR = timedelta(minutes=15)


def _is_private_note(note: Note) -> bool:
    """Recognises a private note by its folder, our export key or its file name, since folders get renamed."""
    file = note.file
    return PRIVATE_FOLDER in file.parts or bool(_FILE_NAME.match(file.name)) or PRIVATE_ID in note.front


def _read_private_folder_in(path: Path, call: Call) -> Source:
    """Reads only the private journal inside a folder.

    Whoever names a project or their home folder does not mean to publish each Markdown file in it.
    """
    source = read_folder(path / PRIVATE_FOLDER, call)
    source.notices.append(f"Only {path / PRIVATE_FOLDER} was read. For other notes, name their own folder.")
    return source


def _read_notes(notes: Sequence[Note], call: Call) -> Source:
    offsets = {
        local: round((local - stated) / _QUARTER_HOUR) * _QUARTER_HOUR
        for note in notes
        if (local := _time_from_path(note)) and (stated := _time_from_front_matter(note))
    }
    source, by_time = Source("a private journal"), sorted(offsets.items())
    for note in notes:
        with source.reading(note.name):
            source.items.append(_note_to_record(note, by_time))
    # Notes from before there were sections belong to the project, unless the folder is plainly the user's.
    sections = {item.record.tags for item in source.items} - {()}
    is_user_journal = bool(sections) and _PROJECT_TAGS not in sections
    project_notes = [item for item in source.items if item.record.tags in (_PROJECT_TAGS, ())]
    if project_notes and not is_user_journal and (checkout := _find_project(notes[0].file, call.context)):
        marks = repository.marks_of(checkout)
        for item in project_notes:
            item.record = replace(item.record, project=marks)
        source.notices = [
            f"Its project notes are taken to be about {checkout.root}; --project names another."
        ]
    return source


def _find_project(file: Path, context: CallContext) -> Checkout | None:
    owner = next((folder.parent for folder in file.parents if folder.name == PRIVATE_FOLDER), None)
    if owner == Path.home().resolve():
        return None
    if owner and not context.settings.project:
        return Checkout.around(owner)
    return None if context.checkout.root == Path.home().resolve() else context.checkout


def _note_to_record(note: Note, offsets: list[tuple[datetime, timedelta]]) -> Incoming:
    adjustments = []
    body = split_front_matter(note.body)[1] if note.front_problem else note.body
    if not note.front and (heading := _TIME_HEADING.match(body)):
        body = body[heading.end() :]
    content, sections = _normalize_sections(replace(note, body=body).text)
    if not _HEADING_OR_CODE.sub(lambda match: "" if _section(match) else match[0], content).strip():
        raise BadFile("it is empty")
    moment = _time_from_front_matter(note)
    if moment is None and (local := _time_from_path(note)):
        if offsets:
            adjustments.append("its time has no zone, and takes that of the nearest note that has one")
            after = bisect_left(offsets, (local,))
            neighbours = offsets[max(after - 1, 0) : after + 1]
            moment = local - min(neighbours, key=lambda other: abs(other[0] - local))[1]
        else:
            adjustments.append("its time has no zone, and takes that of this machine")
            moment = local.replace(tzinfo=None).astimezone()
    fields = {"entry_type": vocabulary.DEFAULT_ENTRY_TYPE, "tags": sections, "content": content}
    record = tolerant_record(fields | {"timestamp": moment and times.stamp(moment)}, adjustments)
    # One call can write a project note and a user note with the same time and file name.
    key = f"private-journal\n{note.file.parent.name}/{note.file.name}\n{record.tags == _PROJECT_TAGS}"
    exported_id = _EXPORTED_ID.fullmatch(str(note.front.get(PRIVATE_ID)))
    record_id = int(exported_id[0]) if exported_id else derived_id(key)
    return Incoming(note.name, record_id, record, adjustments, is_private=True)


def _normalize_sections(body: str) -> tuple[str, list[str]]:
    """Returns the text under today's headings, and the sections that it has."""
    present_sections = {_section(heading) for heading in _HEADING_OR_CODE.finditer(body)}
    content = _HEADING_OR_CODE.sub(
        lambda heading: f"## {vocabulary.heading_of(name)}" if (name := _section(heading)) else heading[0],
        body,
    )
    return content, [name for name in vocabulary.SECTIONS if name in present_sections]


def _section(heading: re.Match[str]) -> str | None:
    name = vocabulary.section_named(heading[2] or "")
    return name if name in vocabulary.SECTIONS else None


def _time_from_front_matter(note: Note) -> datetime | None:
    with suppress(ValueError, OverflowError):
        return datetime(1970, 1, 1, tzinfo=UTC) + timedelta(milliseconds=int(str(note.value("timestamp"))))
    with suppress(ValueError):
        return times.parse_time(str(note.value("date")))
    return None


def _time_from_path(note: Note) -> datetime | None:
    """Reads the writer's local time from the folder and file names, as if it were UTC."""
    with suppress(ValueError):
        named = datetime.strptime(f"{note.file.parent.name} {note.file.name[:15]}", "%Y-%m-%d %H-%M-%S-%f")
        return named.replace(tzinfo=UTC) if 1970 < named.year < 3000 else None
    return None


PARENT_FOLDER = PathFormat(20, lambda path, _: (path / PRIVATE_FOLDER).is_dir(), _read_private_folder_in)
PRIVATE_NOTES = NoteKind(30, _is_private_note, _read_notes)
