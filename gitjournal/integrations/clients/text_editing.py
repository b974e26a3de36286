"""Edits JSON (with or without comments) and TOML, preserving the formatting of the rest of the text."""

import json
import re
import tomllib
from collections.abc import Sequence
from contextlib import suppress
from functools import reduce
from operator import getitem
from typing import Any, NamedTuple

import tomlkit

Keys = Sequence[str | int]

_STRING = r'"(?:[^"\\\n]|\\.)*+"'
_COMMENT = re.compile(rf"({_STRING})|//[^\r\n]*|/\*.*?\*/", re.DOTALL)
_TRAILING_COMMA = re.compile(rf"({_STRING})|,(?=\s*[\]}}])")
_PUNCTUATION = re.compile(r"[\s,:]*")
_DECODER = json.JSONDecoder()

# A header, the blank line before it, and what follows as far as its last line that is not a comment.
_TABLE = re.compile(
    r"(?:^\n)?^[ \t]*\[([^\[\]\n]+)\].*\n?(?:(?:[ \t]*(?:#.*)?\n)*+[ \t]*[^\[\s#].*\n?)*", re.M
)


class _Item(NamedTuple):
    """A member of an object or an array, by its offsets in the text."""

    key: str | int
    start: int
    value_start: int
    end: int


class JsonText:
    """JSON as `text` and as parsed `data`, kept in step. Raises `ValueError` for text that does not parse.

    Filling an empty container records the white space before its closing bracket in `spacing`, and emptying it
    puts that back.
    """

    def __init__(self, text: str, *, takes_comments: bool, spacing: dict[str, str] | None = None) -> None:
        self._takes_comments = takes_comments
        self._spacing = {} if spacing is None else spacing
        if not _blank_out(_COMMENT, text).strip():
            text += "{}\n" if text[-1:] in ("", "\n") else "\n{}\n"
        self._set_text(text)

    def put(self, keys: Keys, value: Any) -> None:
        """Replaces a value, or adds it last to its object or array, which exists."""
        parent = self._find(keys[:-1])
        items = self._items(parent)
        if old := next((item for item in items if item.key == keys[-1]), None):
            self._splice((old.value_start, old.end, json.dumps(value, ensure_ascii=False)))
            return
        label = f"{json.dumps(keys[-1])}: " if isinstance(keys[-1], str) else ""
        # After any comment on the last item.
        end = len(self.text[: parent.end - 1].rstrip())
        step, outer = self._indent_step(), self._indent_at(parent.value_start)
        if items and "\n" not in self.text[items[-1].end : parent.end]:
            new = f" {label}{json.dumps(value, ensure_ascii=False)}"
        else:
            margin = self._indent_at(items[-1].start) if items else outer + step
            lines = json.dumps(value, ensure_ascii=False, indent=step)
            new = f"\n{label}{lines}".replace("\n", f"\n{margin}")
        if not items:
            self._spacing[json.dumps(keys[:-1])] = self.text[end : parent.end - 1]
            self._splice((end, parent.end - 1, f"{new}\n{outer}"))
        elif self._comma_after(items[-1]) is None:
            self._splice((items[-1].end, items[-1].end, ","), (end, end, new))
        else:
            self._splice((end, end, f"{new},"))

    def remove(self, keys: Keys) -> None:
        parent, item = self._find(keys[:-1]), self._find(keys)
        items = self._items(parent)
        start = len(self.text[: item.start].rstrip())
        rest_of_line = self._uncommented[item.end :].partition("\n")[0]
        # Where the item shares its line, the line break before it may be what ends a comment.
        if "\n" in self.text[start : item.start] and rest_of_line.strip(", \t\r"):
            start = item.start
        cuts = [(start, item.end, "")]
        comma = self._comma_after(item)
        if comma is None and items[1:]:
            comma = self._comma_after(items[-2])
        self._splice(*sorted(cuts if comma is None else [*cuts, (comma, comma + 1, "")]))
        parent = self._find(keys[:-1])
        end, spacing = len(self.text[: parent.end - 1].rstrip()), self._spacing.get(json.dumps(keys[:-1]), "")
        # A comment that is left needs its line break.
        if len(items) == 1 and (end == parent.value_start + 1 or "\n" in spacing):
            self._splice((end, parent.end - 1, spacing))

    def _set_text(self, text: str) -> None:
        self.text = text
        self._uncommented = _blank_out(_COMMENT, text) if self._takes_comments else text
        self._plain = _blank_out(_TRAILING_COMMA, self._uncommented) if self._takes_comments else text
        self.data: Any = json.loads(self._plain)

    def _splice(self, *edits: tuple[int, int, str]) -> None:
        text = self.text
        for start, end, new in reversed(edits):
            text = text[:start] + new + text[end:]
        self._set_text(text)

    def _find(self, keys: Keys) -> _Item:
        start = self._skip(0)
        current = _Item("", start, start, len(self._plain.rstrip()))
        for key in keys:
            (current,) = (item for item in self._items(current) if item.key == key)
        return current

    def _items(self, parent: _Item) -> list[_Item]:
        items: dict[str | int, _Item] = {}
        position = parent.value_start + 1
        while (start := self._skip(position)) < parent.end - 1:
            key, value_start = len(items), start
            if self._plain[parent.value_start] == "{":
                key, position = _DECODER.raw_decode(self._plain, start)
                value_start = self._skip(position)
            if key in items:
                raise json.JSONDecodeError(f"{key!r} is there twice", self.text, start)
            position = _DECODER.raw_decode(self._plain, value_start)[1]
            items[key] = _Item(key, start, value_start, position)
        return list(items.values())

    def _skip(self, position: int) -> int:
        match = _PUNCTUATION.match(self._plain, position)
        return match.end() if match else position

    def _comma_after(self, item: _Item) -> int | None:
        rest = self._uncommented[item.end :].lstrip()
        return len(self.text) - len(rest) if rest.startswith(",") else None

    def _indent_at(self, position: int) -> str:
        line = self.text[self.text.rfind("\n", 0, position) + 1 : position]
        return line.removesuffix(line.lstrip())

    def _indent_step(self) -> str:
        match = re.search(r'^[ \t]+(?=")', self._plain, re.MULTILINE)
        return match[0] if match else "  "


def _blank_out(pattern: re.Pattern[str], text: str) -> str:
    """The text with spaces for what matches outside strings, so that offsets and line numbers hold."""
    return pattern.sub(lambda match: match[1] or re.sub(r"[^\n]", " ", match[0]), text)


class TomlText:
    """TOML as `text` and as parsed `data`, kept in step. Raises `ValueError` for text that does not parse.

    Whole tables are added and removed as text. tomlkit attaches a comment above a table to the previous table,
    and would move or delete it.
    """

    def __init__(self, text: str) -> None:
        self.text = text
        self.data: Any = tomllib.loads(text)
        self._document = tomlkit.document()

    def _editable(self) -> tomlkit.TOMLDocument:
        """The text as tomlkit's document. Parsing is slow, so it is kept from one edit to the next."""
        if self._document.as_string() != self.text:
            self._document = tomlkit.parse(self.text)
        return self._document

    def put(self, keys: Keys, value: Any) -> None:
        document = self._editable()
        for root in (self.data, document):
            parent = _value_at(root, keys[:-1])
            if isinstance(parent, list) and keys[-1] == len(parent):
                parent.append(value)
            else:
                parent[keys[-1]] = value
        texts = [document.as_string()]
        if isinstance(value, dict) and isinstance(keys[-1], str):
            table = tomlkit.dumps(reduce(lambda inner, key: {key: inner}, reversed(keys), value))
            texts.insert(0, self.text.removesuffix("\n") + "\n\n" + table if self.text else table)
        self._use_first_matching_data(*texts)

    def remove(self, keys: Keys) -> None:
        document = self._editable()
        for root in (self.data, document):
            del _value_at(root, keys[:-1])[keys[-1]]

        def keep_unless_removed(table: re.Match[str]) -> str:
            names = [name.strip(" \t\"'") for name in table[1].split(".")]
            return "" if names[: len(keys)] == list(keys) else table[0]

        self._use_first_matching_data(_TABLE.sub(keep_unless_removed, self.text), document.as_string())

    def _use_first_matching_data(self, *texts: str) -> None:
        for text in texts:
            with suppress(tomllib.TOMLDecodeError):
                # A table that was only implied by another's header goes with it.
                if _without_empty(data := tomllib.loads(text)) == _without_empty(self.data):
                    self.text = text if self.text[-1:] in ("", "\n") else text.removesuffix("\n")
                    self.data = data
                    return
        raise ValueError("its tables are laid out in a way that cannot be changed safely")


def _value_at(root: Any, keys: Keys) -> Any:
    return reduce(getitem, keys, root)


def _without_empty(data: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in data.items() if value != {}}
