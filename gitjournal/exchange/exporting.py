"""Exports entries as JSON, Markdown or private-journal files. Only an earlier export is ever overwritten.

In Markdown, stored text appears only inside code blocks, so that no viewer renders it as markup.
"""

import json
import os
import re
import textwrap
from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any

from gitjournal.calls.call import Call
from gitjournal.catalog.entries import Entry
from gitjournal.catalog.file_history import EDITED_AT, EDITED_BY
from gitjournal.errors import Conflict, InvalidInput
from gitjournal.git.committing import UNKNOWN
from gitjournal.git.disk import NewFile, flushed_drafts
from gitjournal.records import times
from gitjournal.records.fields import without_empty
from gitjournal.records.paths import MANIFEST
from gitjournal.records.yaml_files import Bare, write_yaml

MARK = "gitjournal"
"""The first key of each exported entry. It is the kind of journal, so private notes stay private on import."""
TEAM, PERSONAL = "team", "personal"
RECORDED_AUTHOR = "recorded_author"

_SAME_IN_JSON = re.compile(r"true|false|0|-?[1-9][0-9]{0,14}")

DOCUMENT_MARK = "<!-- gitjournal export -->"

# Editors and git change line endings, and other control characters could redraw a terminal.
_UNSAFE_CHARACTERS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029]")
_MARKUP = re.compile(r"[<\[`~#]|^[^\S\n]*+[-=]++[^\S\n]*+$", re.MULTILINE)
_FRONT_MATTER = re.compile(r"\s*---[ \t]*\n(.*?)^(?:---|\.\.\.)[ \t]*$\n?", re.DOTALL | re.MULTILINE)

JSON, MARKDOWN, MARKDOWN_FOLDER, PRIVATE_JOURNAL = "json", "markdown", "markdown-folder", "private-journal"
FORMATS = (JSON, MARKDOWN, MARKDOWN_FOLDER, PRIVATE_JOURNAL)
PRIVATE_FOLDER, PRIVATE_ID = ".private-journal", "gitjournal_id"

_EXPORT_START = re.compile(
    rf'\[\s*(\]\s*$|\{{"{MARK}": )|{DOCUMENT_MARK}'
    rf"|---\s+({MARK}: ({TEAM}|{PERSONAL})|{PRIVATE_ID}: \d+)\s".encode()
)


def _export_fields(entry: Entry, *, personal: bool) -> dict[str, Any]:
    """An entry's stored fields, plus those that come from its path and history."""
    derived = {
        MARK: PERSONAL if personal else TEAM,
        "id": entry.id,
        "timestamp": Bare(entry.timestamp),
        "author": entry.author,
        **without_empty({RECORDED_AUTHOR: entry.recorded_author}),
    }
    if entry.edits:
        name, time = entry.edits[-1]
        derived |= {EDITED_BY: name or UNKNOWN, EDITED_AT: Bare(time)}
    derived["entry_type"] = entry.record.kind
    stored = {key: value for key, value in entry.record.to_fields().items() if key not in derived}
    return {**derived, "tags": [], **stored}


def as_text(entries: Iterable[Entry], form: str, *, personal: bool) -> str:
    """Writes one Markdown document, or a JSON array with one entry on each line."""
    if form != JSON:
        return as_document(entries, personal=personal)
    objects = (_to_json_types(_export_fields(entry, personal=personal)) for entry in entries)
    return "[" + ",".join(f"\n{json.dumps(item, ensure_ascii=False)}" for item in objects) + "\n]\n"


def _to_json_types(value: Any) -> Any:
    """Turns unquoted numbers and booleans into JSON's own, so that they keep their type under an unknown key."""
    if isinstance(value, Mapping):
        return {key: _to_json_types(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_to_json_types(item) for item in value]
    return json.loads(value) if isinstance(value, Bare) and _SAME_IN_JSON.fullmatch(value) else value


def as_document(entries: Iterable[Entry], *, personal: bool) -> str:
    """Writes all entries as one Markdown document."""
    parts = [f"{DOCUMENT_MARK}\n\n# {'Personal' if personal else 'Team'} journal\n"]
    for entry in entries:
        fields, text = _fields_and_text(entry, personal=personal)
        heading = f"## {times.local_text(entry.timestamp)}, entry {entry.id}"
        parts.append(f"{heading}\n\n{_fenced('yaml', fields)}\n{_fenced('text', text)}")
    return "\n".join(parts)


def as_file(entry: Entry, *, personal: bool) -> str:
    """Writes one entry as a Markdown file with front matter."""
    fields, text = _fields_and_text(entry, personal=personal)
    if _MARKUP.search(fields):
        # Indented, the YAML is unchanged, and a viewer without front matter support shows it as code.
        fields = textwrap.indent(fields, "    ", lambda line: line != "\n")
    return f"---\n{fields}\n---\n\n{_fenced('text', text)}"


def split_front_matter(text: str) -> tuple[str | None, str]:
    match = _FRONT_MATTER.match(text)
    return (match[1], text[match.end() :]) if match else (None, text)


def _fields_and_text(entry: Entry, *, personal: bool) -> tuple[str, str]:
    fields: dict[str, Any] = _export_fields(entry, personal=personal)
    content = fields.pop("content")
    shown = _UNSAFE_CHARACTERS.sub("\ufffd", content.replace("\r\n", "\n"))
    if shown != content:
        fields["content"] = content
    if not fields["tags"]:
        del fields["tags"]
    # If the last value ends in blank lines, the YAML writer appends `...`, which would end the front matter.
    return write_yaml(fields).decode().removesuffix("\n").removesuffix("\n..."), shown


def _fenced(language: str, text: str) -> str:
    fence = "`" * (1 + max(map(len, re.findall("`{2,}", text)), default=2))
    return f"{fence}{language}\n{text}\n{fence}\n"


def write(call: Call, entries: Sequence[Entry], form: str, target: Path) -> None:
    """Writes the entries to `target`: a file or a folder, as the format needs, with its links resolved."""
    if form == MARKDOWN_FOLDER:
        files = {
            target / f"{entry.timestamp[:10]}-{entry.id}.md": as_file(entry, personal=call.personal)
            for entry in entries
        }
    elif form == PRIVATE_JOURNAL:
        files = _private_files(entries, target)
    else:
        files = {target: as_text(entries, form, personal=call.personal)}
    folder = target.parent if target in files else target
    _check_target(folder, files)
    folder.mkdir(parents=True, exist_ok=True)
    mode = 0o600 if call.personal else 0o666
    with flushed_drafts(
        [NewFile(file, text.encode(), mode) for file, text in files.items()], folder
    ) as place:
        for file in files:
            file.parent.mkdir(exist_ok=True)
            place(file)


def _check_target(folder: Path, files: Mapping[Path, str]) -> None:
    """Refuses a folder inside a journal, and any file in the way that is not an earlier export."""
    for above in (folder, *folder.parents):
        if (above / MANIFEST).exists() and (above / ".git").exists():
            raise InvalidInput(
                f"{folder} is inside the journal {above}, where an export would be mistaken for its files.",
                "Export to a place outside it.",
            )
        if above.exists() and not above.is_dir():
            raise InvalidInput(f"{above} is a file, not a folder.", "Export to another place.")
    for file in files:
        if file.parent.is_symlink() or (os.path.lexists(file) and not _is_export(file)):
            raise Conflict(
                f"Nothing was written: {file} is in the way, and is not an export of gitjournal.",
                "Move it, or export to another place.",
            )


def _is_export(file: Path) -> bool:
    if file.is_symlink() or not file.is_file():
        return False
    with file.open("rb") as opened:
        start = opened.read(200)
    return not start or _EXPORT_START.match(start) is not None


def _private_files(entries: Sequence[Entry], folder: Path) -> dict[Path, str]:
    """Lays entries out as private-journal-mcp does: named in local time, and with the text as it is."""
    files: dict[Path, str] = {}
    for entry in entries:
        moment = datetime.fromisoformat(entry.timestamp)
        local = times.local_time(entry.timestamp) + timedelta(microseconds=entry.id % 1000)
        while (file := folder / str(local.date()) / f"{local:%H-%M-%S-%f}.md") in files:
            local += timedelta(microseconds=1)
        title = f"{local.hour % 12 or 12}:{local:%M:%S %p - %B} {local.day}, {local.year}"
        files[file] = (
            f'---\n{PRIVATE_ID}: {entry.id}\ntitle: "{title}"\ndate: {entry.timestamp}\n'
            f"timestamp: {round(moment.timestamp() * 1000)}\n---\n\n{entry.record.content}\n"
        )
    return files
