"""Declares and discovers import formats, and has the file readers that several formats share.

To add a format, add a module to this package with a `PathFormat` or a `NoteKind` at its top level. They are
tried from the lowest `try_order` up, and the first that recognises a path or a note reads it.
"""

import json
import pkgutil
from codecs import BOM_UTF8
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from gitjournal.calls.call import Call
from gitjournal.errors import InvalidInput
from gitjournal.exchange import sources
from gitjournal.exchange.incoming import Source, plain_values
from gitjournal.exchange.sources.note import Note, is_private_tag, why_text_private
from gitjournal.records.yaml_files import BadFile, Bare

_MAX_EXPORT_BYTES = 512 * 1024 * 1024

PRIVATE_WORDS = ("private", "personal", "confidential")
_TEXT_KEYS = ("title", "name", "description", "notes", "comments", "observations", "text", "content", "value")
_FALSE_VALUES = ("false", "no", "off", "0", "", "none")


@dataclass(frozen=True)
class PathFormat:
    """A kind of file or folder that is imported as a whole. `read` may also refuse it, with a next step."""

    try_order: int
    recognises: Callable[[Path, bytes], bool]
    """Is given the path and the file's first bytes, which are empty for a folder."""
    read: Callable[[Path, Call], Source]


@dataclass(frozen=True)
class NoteKind:
    """A kind of Markdown file that a program wrote, among the notes of a folder.

    Plain notes are no such kind: they are what no kind recognises. So no order of the kinds can make a
    private note a plain one.
    """

    try_order: int
    recognises: Callable[[Note], bool]
    read: Callable[[Sequence[Note], Call], Source]
    """Is given all of the folder's notes of this kind at once, and at least one."""


def unsupported(path: Path, why: str = "") -> InvalidInput:
    """The error for a file that may be valid, but is not in a supported format."""
    cause = f"{why}, so " if why else ""
    return InvalidInput(
        f"{path} cannot be imported: {cause}its kind is unsupported.",
        "Give notes in Markdown or plain text, agents' path rules, a memory-journal database or export, "
        "a private journal, a memory.jsonl, beads' issues.jsonl, or an export of gitjournal.",
    )


_Declaration = TypeVar("_Declaration", PathFormat, NoteKind)


def all_formats_of_type(kind: type[_Declaration]) -> list[_Declaration]:
    """Lists this package's path formats or note kinds, in the order in which they are asked."""
    by_order: dict[int, _Declaration] = {}
    for module in pkgutil.iter_modules(sources.__path__, f"{sources.__name__}."):
        for value in vars(import_module(module.name)).values():
            if isinstance(value, kind) and by_order.setdefault(value.try_order, value) is not value:
                raise ValueError(f"{module.name} needs a try_order of its own: {value.try_order} is taken.")
    return [by_order[try_order] for try_order in sorted(by_order)]


@contextmanager
def reading_export(path: Path) -> Iterator[None]:
    """Refuses a file that is too large, or that the block finds not to be UTF-8."""
    if path.stat().st_size > _MAX_EXPORT_BYTES:
        raise InvalidInput(f"{path} is larger than the limit of 512 MiB.", "Export it in parts, by date.")
    try:
        yield
    except UnicodeDecodeError:
        raise InvalidInput(f"{path} is not UTF-8 text.", "Save it as UTF-8, then try again.") from None


class Line(NamedTuple):
    name: str
    """The file's name and the line's number."""
    fields: dict[str, Any]
    """Without the keys that are null."""
    adjustments: list[str]


def read_lines(path: Path, source: Source) -> list[Line]:
    """Reads a JSON Lines file, and adds its bad lines to what the source has skipped."""
    lines = []
    with reading_export(path), path.open("rb") as file:
        for number, data in enumerate(file, 1):
            with source.reading(name := f"{path.name}:{number}"):
                adjustments: list[str] = []
                if data := data.removeprefix(BOM_UTF8).strip():
                    lines.append(Line(name, plain_values(_parse_line(data), adjustments), adjustments))
    return lines


def first_objects(path: Path) -> Iterator[dict[str, Any]]:
    """The objects on the first lines, by which a file is recognised even if some of them are damaged."""
    if not path.is_file():
        return
    with path.open("rb") as file:
        for _ in range(20):
            with suppress(BadFile):
                yield _parse_line(file.readline(2**20).removeprefix(BOM_UTF8))


def is_true(value: Any) -> bool:
    return str(value).strip().lower() not in _FALSE_VALUES


def private_mark(fields: Mapping[str, Any]) -> str:
    """What marks an object as private. Empty if nothing does."""
    for key, value in fields.items():
        name = key.lower().removeprefix("is").lstrip("_-")
        if name in PRIVATE_WORDS and is_true(value):
            return "it is marked so"
        values = value if isinstance(value, list) else [value]
        if name in ("labels", "tags", "visibility") and any(is_private_tag(str(tag)) for tag in values):
            return "it is tagged so"
        if name in _TEXT_KEYS:
            for item in values:
                mark = private_mark(item) if isinstance(item, dict) else why_text_private(str(item))
                if mark:
                    return mark
    return ""


def _parse_line(data: bytes) -> dict[str, Any]:
    try:
        parsed = json.loads(data.decode(), parse_int=Bare, parse_float=Bare)
    except UnicodeDecodeError:
        raise BadFile("the line is not UTF-8 text; save the file as UTF-8") from None
    except json.JSONDecodeError as error:
        raise BadFile(f"the line is not valid JSON ({error.msg}); fix it and import again") from None
    except RecursionError:
        raise BadFile("the line is nested too deeply") from None
    if not isinstance(parsed, dict):
        raise BadFile("the line is not a JSON object")
    return without_nulls(parsed)


def without_nulls(fields: Mapping[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in fields.items() if value is not None}


def check_front_matter(note: Note) -> None:
    if not note.front:
        raise BadFile(f"its front matter cannot be read: {note.front_problem or 'it has no end'}")
