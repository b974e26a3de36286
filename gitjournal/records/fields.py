"""Typed readers for YAML values, and editing top-level keys in place.

The readers accept any unambiguous spelling. Each raises `ValueError` with a phrase that says what is wrong.
"""

import re
from collections.abc import Callable, Iterable, Mapping
from difflib import get_close_matches
from typing import Any

from gitjournal.messages import Message
from gitjournal.records import limits, times
from gitjournal.records.limits import clean_tags
from gitjournal.records.text import excerpt
from gitjournal.records.vocabulary import loose_term
from gitjournal.records.yaml_files import BadFile, Bare, YamlFile, read_yaml, write_yaml

Reader = Callable[[Any], Any]

_NULLS = {"", "~", "null", "Null", "NULL"}
_TRUE = {"true", "yes", "on", "1"}
_FALSE = {"false", "no", "off", "0"}
_WHOLE_NUMBER = re.compile(r"#?([0-9]{1,16})(?:\.0+)?")


class BadField(ValueError):
    """A key whose value cannot be read."""

    def __init__(self, key: str, cause: str) -> None:
        super().__init__(f"{excerpt(key)}: {cause}")
        self.key = key

    def located(self, lines: Mapping[str, int]) -> BadFile:
        """This error as a `BadFile` that names the key's line."""
        return BadFile(str(self), lines.get(self.key))


def read_fields(
    raw: Any, readers: Mapping[str, Reader], *, never_null: str = ""
) -> tuple[dict[str, Any], dict[str, Any]]:
    """Splits a mapping into its known fields, typed, and its unknown ones, untouched."""
    if not isinstance(raw, Mapping):
        raise ValueError("expected `key: value` lines")
    known: dict[str, Any] = {}
    unknown: dict[str, Any] = {}
    seen_names = set()
    for key, value in raw.items():
        name = str(key) if key in readers else loose_term(key)
        if name not in readers:
            unknown[key] = value
            continue
        if name in seen_names:
            raise BadField(key, "this key appears twice, in two spellings; keep one")
        seen_names.add(name)
        if value == "" or (isinstance(value, Bare) and value in _NULLS and name != never_null):
            continue
        try:
            known[name] = readers[name](value)
        except ValueError as error:
            raise BadField(key, str(error)) from None
    return known, unknown


def read_document(document: YamlFile, readers: Mapping[str, Reader]) -> tuple[dict[str, Any], dict[str, Any]]:
    """Like `read_fields` for a whole file. Raises `BadFile` with the line."""
    try:
        return read_fields(document.fields, readers)
    except BadField as error:
        raise error.located(document.lines) from None


def nearest_key(key: str, known: Iterable[str]) -> str | None:
    """The known key that this one is probably a misspelling of."""
    matches = get_close_matches(loose_term(key), list(known), n=1, cutoff=0.7)
    return matches[0] if matches else None


def without_empty(fields: Mapping[str, Any]) -> dict[str, Any]:
    """The fields without those that are None, False or empty. Zero stays."""
    return {key: value for key, value in fields.items() if value or (value == 0 and value is not False)}


def text(value: Any) -> str:
    if not isinstance(value, str):
        raise ValueError("expected text; put it in quotes, or under `|` on lines of its own")
    return str(value)


def whole_number(value: Any) -> int:
    """Reads `42`, `#42` or `42.0`."""
    match = _WHOLE_NUMBER.fullmatch(str(value).strip())
    if not match or int(match[1]) > limits.MAX_NUMBER:
        raise ValueError(Message("expected a whole number, not {typed!r}", typed=excerpt(str(value))))
    return int(match[1])


def boolean(value: Any) -> bool:
    """Reads true or false, also spelt as yes and no, on and off, or 1 and 0."""
    if (word := str(value).strip().lower()) not in _TRUE | _FALSE:
        raise ValueError(Message("expected true or false, not {typed!r}", typed=excerpt(str(value))))
    return word in _TRUE


def timestamp(value: Any) -> str:
    """Reads a date or time in any known spelling, and returns its stored form."""
    return Bare(times.stamp(times.parse_time(text(value))))


def words(value: Any) -> tuple[str, ...]:
    """Reads a list, or `a, b` on one line, without blanks or repeats."""
    items = value if isinstance(value, list | tuple) else text(value).split(",")
    return clean_tags(text(item) for item in items)


def list_of(read_item: Reader) -> Reader:
    """A reader for a list of such items. A lone item counts as a list of one."""
    return lambda value: tuple(map(read_item, value if isinstance(value, list | tuple) else [value]))


def with_settings(data: bytes, changes: Mapping[str, Any]) -> bytes:
    """Sets these keys, or removes the empty ones. The rest of the file keeps its comments and layout."""
    for name, value in changes.items():
        document = read_yaml(data)
        key = next((key for key in document.fields if loose_term(key) == name), None)
        setting = without_empty({name: value})
        block = write_yaml(setting) if setting else b""
        lines = [line + b"\n" for line in data.splitlines()]
        start = document.lines[key] - 1 if key else len(lines)
        end = min((line - 1 for line in document.lines.values() if line - 1 > start), default=len(lines))
        while end > start and lines[end - 1].startswith((b"#", b"\n")):
            end -= 1
        others = {other: kept for other, kept in document.fields.items() if other != key}
        expected = others | read_yaml(block).fields
        data = b"".join([*lines[:start], block, *lines[end:]])
        if not _parses_as(data, expected):
            # The file is in flow style, or otherwise does not have one key per line.
            data = write_yaml(expected)
    return data


def _parses_as(data: bytes, expected: Mapping[str, Any]) -> bool:
    try:
        return read_yaml(data).fields == expected
    except BadFile:
        return False
