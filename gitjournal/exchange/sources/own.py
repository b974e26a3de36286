"""Reads gitjournal's own exports, and the JSON exports of memory-journal, which may be mixed with them."""

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NoReturn

from gitjournal.calls.call import Call
from gitjournal.errors import InvalidInput
from gitjournal.exchange import exporting
from gitjournal.exchange.exporting import MARK, PERSONAL, RECORDED_AUTHOR, TEAM
from gitjournal.exchange.incoming import (
    Incoming,
    Skipped,
    Source,
    commit_name,
    marked_ignored,
    tolerant_record,
)
from gitjournal.exchange.sources import memory_journal
from gitjournal.exchange.sources.formats import (
    NoteKind,
    PathFormat,
    reading_export,
    skip_damaged,
    unsupported,
)
from gitjournal.exchange.sources.note import Note
from gitjournal.records import vocabulary
from gitjournal.records.paths import ID_DIGITS, MANIFEST, derived_id
from gitjournal.records.trailers import EXPORT_SOURCE
from gitjournal.records.yaml_files import BadFile, Bare, read_yaml

_DAMAGED = re.compile(rf"\s*---\s+{MARK}: ({TEAM}|{PERSONAL})\s")

_WORD_START = re.compile(r"(?<=[a-z])(?=[A-Z])")
_EXPORT_START = re.compile(
    rf'[\s\[{{]*("(entries|data|success|count)"|.*"({MARK}|content|entry_?[tT]ype)"\s*:)', re.DOTALL
)
_JSON_START = re.compile(rb'(\xef\xbb\xbf)?\s*(\[\s*\]|(\[\s*)?\{\s*")')
_HEAD_CHARACTERS = 300


def _is_exported_entry(note: Note) -> bool:
    return MARK in note.front or _DAMAGED.match(note.body) is not None


def from_fields(name: str, exported: Mapping[str, Any]) -> Incoming | Skipped:
    """Reads one exported entry. It is private unless it is marked as a team's."""
    fields = dict(exported)
    adjustments: list[str] = []
    is_private = vocabulary.term(str(fields.pop(MARK, None))) != TEAM
    recorded_author = fields.pop(RECORDED_AUTHOR, None)
    try:
        record = tolerant_record(fields, adjustments)
    except BadFile as error:
        return Skipped(name, error.cause)
    if record.deleted:
        return Skipped(name, "it is deleted in the source")
    author = record.author
    if isinstance(recorded_author, str):
        record = replace(record, author=commit_name(recorded_author))
    if record.flag_type and record.entry_type == vocabulary.FLAG_ENTRY_TYPE:
        record = replace(record, entry_type=None)
    if isinstance(record.id, int) and len(str(record.id)) == ID_DIGITS:
        return Incoming(name, record.id, record, author, is_private, adjustments)
    adjustments.append("it has no usable id, so it has a new one")
    record_id = derived_id(f"{record.timestamp}\n{record.content}")
    return Incoming(name, record_id, record, author, is_private, adjustments)


def from_note(note: Note) -> Incoming | Skipped:
    """Reads one file of a `markdown-folder` export."""
    if not note.front:
        return skip_damaged(note)
    body = note.body.strip()
    block = next(exporting.fenced_blocks(body), None)
    # Whatever someone has written around the block is kept, and the block with it.
    is_only_block = block and block.language == "text" and block.text.count("\n") + 2 == body.count("\n")
    return from_fields(note.name, {"content": block.text if block and is_only_block else body, **note.front})


def from_document(text: str) -> list[Incoming | Skipped]:
    """Reads a `markdown` export, in which each entry is a YAML block and then a text block."""
    items: list[Incoming | Skipped] = []
    blocks = list(exporting.fenced_blocks(text))
    for block, following in zip(blocks, [*blocks[1:], None], strict=False):
        if block.language == "yaml":
            name = f"entry number {len(items) + 1}"
            content = following.text if following and following.language == "text" else ""
            try:
                front = read_yaml(f"{block.text}\n".encode()).fields
                items.append(from_fields(name, {"content": content, **front}))
            except BadFile as error:
                items.append(Skipped(name, error.cause))
    return items


def _read_document(path: Path, call: Call) -> Source:
    with reading_export(path):
        return Source(EXPORT_SOURCE, from_document(path.read_text("utf-8-sig")))


def _read_notes(notes: Sequence[Note], call: Call) -> Source:
    items: list[Incoming | Skipped] = []
    for note in notes:
        note_items = [from_note(note)] if _is_exported_entry(note) else from_document(note.body)
        items += marked_ignored(note_items, note.why_ignored)
    return Source(EXPORT_SOURCE, items)


def _refuse_journal(path: Path, call: Call) -> NoReturn:
    raise InvalidInput(
        f"{path} is a journal itself.",
        "Run `gitjournal export --team` with that folder, and import the result.",
    )


JOURNAL_FOLDER = PathFormat(
    try_order=10, recognises=lambda path, _: (path / MANIFEST).is_file(), read=_refuse_journal
)
EXPORTED_DOCUMENT = PathFormat(
    try_order=60,
    recognises=lambda _, start: exporting.DOCUMENT_MARK.encode() in start.partition(b"\n")[0],
    read=_read_document,
)
EXPORTED_NOTES = NoteKind(
    try_order=10,
    recognises=lambda note: _is_exported_entry(note) or note.body.startswith(exporting.DOCUMENT_MARK),
    read=_read_notes,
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
    gitjournal_items: list[Incoming | Skipped] = []
    skipped: list[Incoming | Skipped] = []
    rows = []
    # Only an export of the team's database names authors.
    names_authors = any(isinstance(item, dict) and "author" in item and MARK not in item for item in parsed)
    for number, item in enumerate(parsed, 1):
        if not _is_entry(item):
            skipped.append(Skipped(f"item {number}", "it is not an entry: it has no `content`"))
        elif MARK in item:
            gitjournal_items.append(from_fields(f"entry {item.get('id', number)}", item))
        else:
            columns = {_WORD_START.sub("_", key).lower(): value for key, value in item.items()}
            name = f"entry {item['id']}" if "id" in item else f"item {number}"
            is_private = "author" not in columns and (not names_authors or columns.get("is_personal") is True)
            rows.append(memory_journal.Row(name, columns, is_private))
    kind = "a memory-journal export" if len(rows) > len(gitjournal_items) else EXPORT_SOURCE
    items = [*gitjournal_items, *memory_journal.from_rows(rows, []), *skipped]
    return Source(kind, items, [memory_journal.DATABASE_FIRST] if rows else [])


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


JSON_EXPORT = PathFormat(try_order=80, recognises=_is_json, read=_read_json)
