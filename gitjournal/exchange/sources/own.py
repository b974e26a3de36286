"""Reads gitjournal's own exports, and the JSON exports of memory-journal, which may be mixed with them."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import pairwise
from pathlib import Path
from typing import Any, NoReturn

from gitjournal.calls.call import Call
from gitjournal.errors import InvalidInput
from gitjournal.exchange.exporting import DOCUMENT_MARK, MARK, PERSONAL, RECORDED_AUTHOR, TEAM
from gitjournal.exchange.incoming import Incoming, Source, commit_name, tolerant_record
from gitjournal.exchange.sources import formats, memory_journal
from gitjournal.exchange.sources.formats import NoteKind, PathFormat, reading_export, unsupported
from gitjournal.exchange.sources.note import Note
from gitjournal.records import vocabulary
from gitjournal.records.paths import ID_DIGITS, MANIFEST, derived_id
from gitjournal.records.trailers import EXPORT_SOURCE
from gitjournal.records.yaml_files import BadFile, Bare, read_yaml

_DAMAGED = re.compile(rf"\s*---\s+{MARK}: ({TEAM}|{PERSONAL})\s")

_FENCE = re.compile(r"(`{3,})(\w*)")
_WORD_START = re.compile(r"(?<=[a-z])(?=[A-Z])")
_EXPORT_START = re.compile(
    rf'[\s\[{{]*("(entries|data|success|count)"|.*"({MARK}|content|entry_?[tT]ype)"\s*:)', re.DOTALL
)
_JSON_START = re.compile(rb'(\xef\xbb\xbf)?\s*(\[\s*\]|(\[\s*)?\{\s*")')
_HEAD_CHARACTERS = 300


def _is_export(note: Note) -> bool:
    return MARK in note.front or bool(_DAMAGED.match(note.body)) or note.body.startswith(DOCUMENT_MARK)


def _from_fields(name: str, exported: Mapping[str, Any]) -> Incoming:
    """Reads one exported entry. It is private unless it is marked as a team's."""
    fields = dict(exported)
    adjustments: list[str] = []
    is_private = vocabulary.term(str(fields.pop(MARK, None))) != TEAM
    recorded_author = fields.pop(RECORDED_AUTHOR, None)
    record = tolerant_record(fields, adjustments)
    if record.deleted:
        raise BadFile("it is deleted in the source")
    author, record_id = record.author, record.id
    if isinstance(recorded_author, str):
        record = replace(record, author=commit_name(recorded_author))
    if record.flag_type and record.entry_type == vocabulary.FLAG_ENTRY_TYPE:
        record = replace(record, entry_type=None)
    if not (isinstance(record_id, int) and len(str(record_id)) == ID_DIGITS):
        adjustments.append("it has no usable id, so it has a new one")
        record_id = derived_id(f"{record.timestamp}\n{record.content}")
    return Incoming(name, record_id, record, adjustments, is_private, commit_author=author)


def _fenced_blocks(text: str) -> Iterator[tuple[str, str]]:
    """Yields the language and text of each code block, apart from one that is never closed."""
    lines = iter(text.split("\n"))
    for line in lines:
        if opening := _FENCE.fullmatch(line.rstrip()):
            inside: list[str] = []
            for inner in lines:
                if inner.rstrip() == opening[1]:
                    yield opening[2], "\n".join(inside)
                    break
                inside.append(inner)


def from_note(note: Note) -> Incoming:
    """Reads one file of a `markdown-folder` export."""
    formats.check_front_matter(note)
    body = note.body.strip()
    language, text = next(_fenced_blocks(body), ("", ""))
    # Whatever someone has written around the block is kept, and the block with it.
    is_only_block = language == "text" and text.count("\n") + 2 == body.count("\n")
    return _from_fields(note.name, {"content": text if is_only_block else body, **note.front})


def from_document(text: str) -> Source:
    """Reads a `markdown` export, in which each entry is a YAML block and then a text block."""
    source = Source(EXPORT_SOURCE)
    for (language, fields), (next_language, content) in pairwise([*_fenced_blocks(text), ("", "")]):
        if language == "yaml":
            with source.reading(name := f"entry number {len(source.items) + len(source.skipped) + 1}"):
                front = read_yaml(f"{fields}\n".encode()).fields
                content = content if next_language == "text" else ""
                source.items.append(_from_fields(name, {"content": content, **front}))
    return source


def _read_document(path: Path, call: Call) -> Source:
    with reading_export(path):
        return from_document(path.read_text("utf-8-sig"))


def _read_notes(notes: Sequence[Note], call: Call) -> Source:
    source = Source(EXPORT_SOURCE)
    for note in notes:
        if MARK in note.front or _DAMAGED.match(note.body):
            with source.reading(note.name):
                source.items.append(from_note(note))
        else:
            document = from_document(note.body)
            source.items += [replace(item, why_ignored=note.why_ignored) for item in document.items]
            source.skipped += document.skipped
    return source


def _refuse_journal(path: Path, call: Call) -> NoReturn:
    raise InvalidInput(
        f"{path} is a journal itself.", "Run `gitjournal export --team` with it, and import that."
    )


def _is_json(path: Path, start: bytes) -> bool:
    return path.suffix.lower() == ".json" or _JSON_START.match(start) is not None


def _read_json(path: Path, call: Call) -> Source:
    with reading_export(path):
        parsed = _parse_json(path, path.read_bytes())
    if isinstance(parsed, dict):
        parsed = parsed.get("entries", parsed.get("data"))
    if isinstance(parsed, str):
        parsed = _parse_json(path, parsed)
    if not isinstance(parsed, list) or (parsed and not any(map(_is_entry, parsed))):
        raise unsupported(path, "it holds no list of entries")
    source, rows = Source(EXPORT_SOURCE), []
    # Only an export of the team's database names authors.
    names_authors = any(isinstance(item, dict) and "author" in item and MARK not in item for item in parsed)
    for number, item in enumerate(parsed, 1):
        if not _is_entry(item):
            source.skipped.append((f"item {number}", "it is not an entry: it has no `content`"))
            continue
        name = f"entry {item['id']}" if "id" in item else f"item {number}"
        if MARK in item:
            with source.reading(name):
                source.items.append(_from_fields(name, item))
        else:
            columns = {_WORD_START.sub("_", key).lower(): value for key, value in item.items()}
            is_private = "author" not in columns and (not names_authors or columns.get("is_personal") is True)
            rows.append(memory_journal.Row(name, columns, is_private))
    if len(rows) > len(source.items):
        source.kind, source.notices = memory_journal.EXPORT, [memory_journal.DATABASE_FIRST]
    return memory_journal.add_rows(source, rows, [])


def _is_entry(item: Any) -> bool:
    return isinstance(item, dict) and "content" in item


def _parse_json(path: Path, text: bytes | str) -> Any:
    try:
        return json.loads(text, parse_int=Bare, parse_float=Bare)
    except json.JSONDecodeError as error:
        is_json_lines = error.msg == "Extra data" and error.doc.lstrip().startswith("{")
        if error.doc.strip() and (is_json_lines or not _EXPORT_START.match(error.doc[:_HEAD_CHARACTERS])):
            raise unsupported(path) from None
        raise InvalidInput(
            f"{path} is not valid JSON: line {error.lineno}, column {error.colno}: {error.msg}.",
            "Fix that line, or export it again.",
        ) from None
    except RecursionError:
        raise InvalidInput(f"{path} is nested too deeply to be an export.", "Export it again.") from None


JOURNAL_FOLDER = PathFormat(10, lambda path, _: (path / MANIFEST).is_file(), _refuse_journal)
DOCUMENT = PathFormat(60, lambda _, start: DOCUMENT_MARK.encode() in start.split(b"\n")[0], _read_document)
JSON_EXPORT = PathFormat(80, _is_json, _read_json)
NOTES = NoteKind(10, _is_export, _read_notes)
