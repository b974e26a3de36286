"""Reads memory-journal's SQLite database and Markdown export, and converts its rows to records.

A row gets the same id whether it comes from the database, the Markdown export or the JSON export.
"""

import json
import re
import shutil
import sqlite3
import tempfile
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import closing, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from gitjournal.calls.call import Call
from gitjournal.errors import Conflict, InvalidInput
from gitjournal.exchange.incoming import Incoming, Source, plain_values, tolerant_record
from gitjournal.exchange.sources import formats
from gitjournal.exchange.sources.formats import NoteKind, PathFormat, unsupported, without_nulls
from gitjournal.exchange.sources.note import Note
from gitjournal.git.committing import UNKNOWN
from gitjournal.git.disk import stamp_of
from gitjournal.records import fields, vocabulary
from gitjournal.records.paths import derived_id
from gitjournal.records.record import Link
from gitjournal.records.yaml_files import BadFile

EXPORT = "a memory-journal export"
DATABASE_FIRST = (
    "An export holds less than memory-journal's database. If you have that file, import it instead: "
    "a later import adds nothing to entries that are already here."
)

_KEPT_COLUMNS = (
    *("timestamp", "entry_type", "significance_type", "project_number", "project_owner"),
    *("issue_number", "issue_url", "pr_number", "pr_url", "pr_status"),
    *("workflow_run_id", "workflow_name", "workflow_status"),
)
_FRONT_MATTER_KEYS = {"id": "mj_id", "significance_type": "significance"}
_FRONT_MATTER_KEYS |= {key: key for key in ("entry_type", "author", "tags", "timestamp", "deleted_at")}
_FLAG_KEYS = ("flag_type", "target_user", "link", "resolved", "resolved_at", "resolution")
_FLAG_START = re.compile(r"flag:([^\n:]{1,200}?)(?:\s—\s@([^\n]{1,200}?))?:\s")
_RESOLVED = " [RESOLVED"
_NO_TEXT = "(no text)"

_DAMAGED = re.compile(r'\s*---\s+\{\s*"mj_id"')

_SIGNATURE = b"SQLite format 3\0"


class Row(NamedTuple):
    name: str
    columns: Mapping[str, Any]
    is_private: bool


class Relation(NamedTuple):
    start: str
    end: str
    type: Any
    description: Any = None
    is_guessed: bool = False


def add_rows(source: Source, rows: Iterable[Row], relations: Iterable[Relation]) -> Source:
    """Adds an item for each row to the source, with the links that start at it."""
    by_row_id = {}
    for row in rows:
        with source.reading(row.name):
            row_id = str(row.columns.get("id")).removesuffix(".0")
            by_row_id[row_id] = _row_to_record(row, row_id)
            source.items.append(by_row_id[row_id])
    for relation in relations:
        if relation.start in by_row_id:
            _add_link(by_row_id[relation.start], by_row_id.get(relation.end), relation)
    return source


def _row_to_record(row: Row, row_id: str) -> Incoming:
    adjustments: list[str] = []
    record = tolerant_record(_record_fields(row, adjustments), adjustments)
    if record.timestamp is None:
        adjustments.append("it has no usable time, so it takes that of the import")
    distinguishing_text = record.content if record.timestamp is None or "id" not in row.columns else ""
    key = f"memory-journal\n{row_id}\n{record.timestamp}\n{record.author}\n{distinguishing_text}"
    record_id, is_deleted = derived_id(unicodedata.normalize("NFC", key)), bool(row.columns.get("deleted_at"))
    return Incoming(row.name, record_id, record, adjustments, row.is_private, is_deleted=is_deleted)


def _record_fields(row: Row, adjustments: list[str]) -> dict[str, Any]:
    columns = plain_values(without_nulls(row.columns), adjustments)
    context = _parse_context(columns.get("auto_context"), adjustments)
    record_fields = {name: columns[name] for name in _KEPT_COLUMNS if name in columns}
    record_fields["content"] = columns.get("content", "")
    if not row.is_private:
        names = (columns.get("author"), context.pop("author", None))
        author = next((name for name in names if name and str(name).strip()), None)
        if author is None:
            adjustments.append(f"it names no author, so it is by `{UNKNOWN}`")
        record_fields["author"] = author or UNKNOWN
    tags = row.columns.get("tags") or []
    if isinstance(tags, list):
        # Sorted, since the database and its exports list them in different orders.
        tags = sorted(plain_values([tag for tag in tags if tag is not None], adjustments), key=str)
        if any(not str(tag).strip() for tag in tags):
            adjustments.append("a blank tag was left out")
    record_fields["tags"] = tags
    is_flag = vocabulary.loose_term(str(record_fields.get("entry_type"))) == vocabulary.FLAG_ENTRY_TYPE
    if is_flag and isinstance(record_fields["content"], str):
        record_fields |= _flag_fields(record_fields["content"], tags, context, adjustments)
        context = {key: value for key, value in context.items() if key not in _FLAG_KEYS}
    if not str(record_fields["content"]).strip():
        adjustments.append(f"its text is blank, and now reads `{_NO_TEXT}`")
        record_fields["content"] = _NO_TEXT
    return record_fields | {"auto_context": context or None}


def _parse_context(value: Any, adjustments: list[str]) -> dict[str, Any]:
    if isinstance(value, str):
        with suppress(ValueError, RecursionError, BadFile):
            if isinstance(parsed := json.loads(value), dict):
                value = plain_values(without_nulls(parsed), adjustments, 2)
    if isinstance(value, dict):
        return dict(value)
    return {"text": value} if value else {}


def _flag_fields(text: str, tags: Any, context: Mapping[str, Any], adjustments: list[str]) -> dict[str, Any]:
    """Works out a flag's fields from its JSON context, or failing that from its text and tags."""
    start = _FLAG_START.match(text)
    flag_type, target = start.groups() if start else (_tagged(tags, "flag:"), _tagged(tags, "@"))
    flag_type = context.get("flag_type") or flag_type
    if not str(flag_type or "").strip():
        adjustments.append("this flag has no type, so it is an `fyi`")
        flag_type = "fyi"
    message, note = text[start.end() :] if start else text, context.get("resolution")
    cut = message.find(_RESOLVED) if message.endswith("]") else -1
    if message.endswith(ending := f"{_RESOLVED}: {note}]" if note else f"{_RESOLVED}]"):
        cut = len(message) - len(ending)
    try:
        is_resolved = fields.boolean(context["resolved"])
    except (KeyError, ValueError):
        is_resolved = cut >= 0
    if is_resolved and cut >= 0:
        message, note = message[:cut], note or message[cut + len(_RESOLVED) : -1].removeprefix(": ")
    resolution = fields.without_empty({"at": context.get("resolved_at"), "note": note})
    try:
        fields.timestamp(resolution.get("at", "2000-01-01"))
    except ValueError:
        adjustments.append("the time of its resolution is not a date; kept as original_at")
        resolution["original_at"] = resolution.pop("at")
    return {
        "entry_type": None,
        "flag_type": str(flag_type),
        "target_user": context.get("target_user") or (None if "flag_type" in context else target),
        "link": context.get("link"),
        "content": message,
        "resolutions": [resolution] if is_resolved else None,
    }


def _tagged(tags: Any, prefix: str) -> str | None:
    listed = map(str, tags if isinstance(tags, list) else ())
    return next((tag.removeprefix(prefix) for tag in listed if tag.startswith(prefix)), None)


def _add_link(start: Incoming, end: Incoming | None, relation: Relation) -> None:
    if end is None or end.is_deleted:
        start.adjustments.append("a link to an entry that is deleted or missing was left out")
        return
    raw = {"to": end.id, "type": relation.type, "description": relation.description}
    link = Link.from_fields(plain_values(fields.without_empty(raw), start.adjustments))
    if any((link.to, link.type) == (other.to, other.type) for other in start.record.links):
        start.adjustments.append("a repeated link was left out")
        return
    if relation.is_guessed:
        start.adjustments.append("this export does not say which way a link points, so that is a guess")
    links = sorted((*start.record.links, link), key=lambda link: (link.to, link.type))
    start.record = replace(start.record, links=tuple(links))


def _read_notes(notes: Sequence[Note], call: Call) -> Source:
    # Only an export of the team's database names authors.
    is_private = not any(note.value("author") for note in notes)
    source, rows = Source(EXPORT, [DATABASE_FIRST]), []
    for note in notes:
        with source.reading(note.name):
            formats.check_front_matter(note)
            columns = {column: note.value(key) for column, key in _FRONT_MATTER_KEYS.items()}
            rows.append(Row(note.name, columns | {"content": note.text}, is_private))
    return add_rows(source, rows, _relations(notes))


def _relations(notes: Sequence[Note]) -> Iterator[Relation]:
    """Yields each link once. The export lists it at both ends, with nothing to tell which is its start."""
    types = {str(note.value("mj_id")): note.value("entry_type") for note in notes}
    flags = {row_id for row_id, entry_type in types.items() if entry_type == vocabulary.FLAG_ENTRY_TYPE}
    ends = {
        (str(note.value("mj_id")), str(link.get("target_id")), str(link.get("type") or ""))
        for note in notes
        if isinstance(links := note.value("relationships"), list)
        for link in links
        if isinstance(link, dict)
    }
    for here, there, kind in sorted(ends):
        if here == there or (there, here, kind) not in ends:
            yield Relation(here, there, kind)
        elif _starts_here(here, there, kind, flags):
            yield Relation(here, there, kind, is_guessed=True)


def _starts_here(here: str, there: str, kind: str, flags: set[str]) -> bool:
    """Guesses whether a link points from `here` to `there`.

    Links usually point from the newer entry to the older. `caused` is the reverse, and `blocked_by` points at a flag.
    """
    if kind == "blocked_by" and (here in flags) != (there in flags):
        return there in flags
    is_newer = (len(here), here) > (len(there), there)
    return is_newer != (kind == "caused")


def _read_database(path: Path, call: Call) -> Source:
    call.progress("Reading the database", 0, 0)
    # Even a read-only connection writes beside a database in WAL mode, and an immutable one ignores the WAL.
    files = [Path(f"{path}{suffix}") for suffix in ("", "-wal", "-journal")]
    with tempfile.TemporaryDirectory() as scratch:
        before = list(map(stamp_of, files))
        for file in files:
            with suppress(FileNotFoundError):
                shutil.copyfile(file, Path(scratch, file.name))
        if list(map(stamp_of, files)) != before:
            raise Conflict(f"{path} changed while it was read.", "Try again, or stop memory-journal first.")
        try:
            with closing(sqlite3.connect(Path(scratch, path.name))) as database:
                database.text_factory = lambda data: data.decode("utf-8", "surrogateescape")
                return _read_tables(path, database)
        except sqlite3.DatabaseError as error:
            advice = "Import a backup of it, or an export that memory-journal made."
            raise InvalidInput(f"{path} cannot be read: {error}.", advice) from None


def _read_tables(path: Path, database: sqlite3.Connection) -> Source:
    # Tables only: a view of that name could run for ever.
    tables = {name for (name,) in database.execute("SELECT name FROM sqlite_master WHERE type = 'table'")}
    if "memory_journal" not in tables:
        raise unsupported(path, "it is a SQLite file with no memory_journal table")

    def table(name: str) -> Iterator[dict[str, Any]]:
        if name in tables:
            cursor = database.execute(f"SELECT * FROM {name}")
            columns = [column[0].lower() for column in cursor.description]
            yield from (dict(zip(columns, row, strict=True)) for row in cursor)

    names = {tag.get("id"): tag.get("name") for tag in table("tags")}
    tags = defaultdict(list)
    for pair in table("entry_tags"):
        tags[pair.get("entry_id")].append(names.get(pair.get("tag_id")))
    stored = list(table("memory_journal"))
    # Only the team's file has an author column. Without authors, any personal row makes it private.
    is_private = not any(row.get("author") for row in stored) and any(
        "author" not in row or row.get("is_personal") == 1 for row in stored
    )
    rows = [Row(f"row {row.get('id')}", row | {"tags": tags[row.get("id")]}, is_private) for row in stored]
    keys = ("from_entry_id", "to_entry_id", "relationship_type", "description")
    links = (map(row.get, keys) for row in table("relationships"))
    relations = [Relation(str(start), str(end), kind, description) for start, end, kind, description in links]
    return add_rows(Source("a memory-journal database"), rows, relations)


DATABASE = PathFormat(40, lambda _, start: start.startswith(_SIGNATURE), _read_database)
NOTES = NoteKind(20, lambda note: bool(note.value("mj_id") or _DAMAGED.match(note.body)), _read_notes)
