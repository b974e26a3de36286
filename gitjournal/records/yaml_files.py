"""Reads YAML as untyped lists, mappings and text, and writes canonical YAML that round-trips every string.

Reading uses the parser's events. A loader would turn `no` into False and `1.10` into 1.1, keep the last
of two equal keys, and expand aliases without bound.
"""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import yaml
from yaml.emitter import Emitter, ScalarAnalysis

from gitjournal.records import limits
from gitjournal.records.text import excerpt

_QUOTE_IT = "put the text in quotes, or under `|` on lines of its own"
_HINTS = {
    "mapping values": f"if this is text, {_QUOTE_IT}",
    "cannot start any token": "quote a value that starts with @, % or `, indent with spaces, and drop any ``` line",
    "tab character": "indent with spaces",
}
_NUMBER_AS_COMMENT = re.compile(r"[ \t]++#\d")
_MAY_HAVE_NUMBER_COMMENT = re.compile(rb"[ \t]#\d")
# The parser compares each `%TAG` directive with all earlier ones, which takes quadratic time.
_MAX_TAG_DIRECTIVES = 100
_KEY_AND_NO_BREAK_SPACE = re.compile(rb"^\w+:\xc2\xa0(?!.*:( |$))", re.MULTILINE)


# Only double quotes can carry these: control characters, YAML's other line breaks, and the byte order mark.
_UNPRINTABLE = r"\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff"
_NEEDS_ESCAPES = re.compile(rf"[{_UNPRINTABLE}]|^\n*\t")
# What YAML 1.2 readers take for a number, and PyYAML's resolver does not.
_NUMBER = re.compile(r"[-+]?(\d++|0o[0-7]+|(\d++\.?\d*+|\.\d++)[eE][-+]?\d+)")
_RESOLVER: Any = yaml.resolver.Resolver()
_ESCAPED_BY_LIBYAML = re.compile(rf"[{_UNPRINTABLE}\t\ud800-\udfff\U00010000-\U0010ffff]")
_NO_WRAPPING = 2**30


class BadFile(Exception):
    """A file that cannot be read, with the cause and, where there is one, the line."""

    def __init__(self, problem: str, line: int | None = None, advice: str = "") -> None:
        super().__init__(problem, line, advice)
        self.problem = problem
        self.cause = f"{problem}; {advice}" if advice else problem
        self.line = line

    def __str__(self) -> str:
        return f"line {self.line}: {self.cause}" if self.line else self.cause


class Bare(str):
    """Text that was unquoted. It is written back unquoted, so `3` stays a number to other readers."""

    __slots__ = ()


@dataclass(frozen=True)
class YamlFile:
    """A parsed file's top-level mapping."""

    fields: dict[str, Any]
    lines: dict[str, int]
    """The line of each top-level key."""


def read_yaml(data: bytes) -> YamlFile:
    """Parses one document of `key: value` lines. Raises `BadFile`, with a hint for common mistakes."""
    if len(data) > limits.MAX_FILE_BYTES:
        raise BadFile("the file is larger than the limit of 1 MiB")
    if data.count(b"\n%TAG") > _MAX_TAG_DIRECTIVES:
        raise BadFile("it has too many `%TAG` lines", None, "remove them")
    if gap := _KEY_AND_NO_BREAK_SPACE.search(data):
        cause = "a no-break space follows the key"
        raise BadFile(cause, data.count(b"\n", 0, gap.end()) + 1, "type a plain space there")
    try:
        return _Reader(data).read()
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else None
        if marker := re.search(rb"^<{7} ", data, re.MULTILINE):
            line = data.count(b"\n", 0, marker.start()) + 1
            raise BadFile("it holds conflict markers", line, "keep one side and remove them") from None
        advice = next((hint for keyword, hint in _HINTS.items() if keyword in str(error.problem)), "")
        raise BadFile(f"not valid YAML: {error.problem}", line, advice) from None
    except yaml.reader.ReaderError as error:
        line = data.count(b"\n", 0, error.position) + 1
        # A zero byte is a sign of UTF-16.
        if "control characters" in error.reason and error.character:
            cause = f"it holds the control character U+{error.character:04X}"
            raise BadFile(cause, line, "remove it") from None
        raise BadFile(f"not UTF-8 text ({error.reason})", line, "save it as UTF-8") from None


class _Reader:
    def __init__(self, data: bytes) -> None:
        self._events: Iterator[Any] = yaml.parse(data, Loader=yaml.CBaseLoader)
        self._key_lines: dict[str, int] = {}
        lines = data.splitlines() if _MAY_HAVE_NUMBER_COMMENT.search(data) else []
        self._source_lines = [line.decode("utf-8", "replace").removeprefix("\ufeff") for line in lines]

    def read(self) -> YamlFile:
        documents: list[dict[str, Any]] = []
        for event in self._events:
            if isinstance(event, yaml.NodeEvent) and (document := self._value(event, 0)) != "":
                if documents or not isinstance(document, dict):
                    cause = (
                        "a second document; keep one per file" if documents else "expected `key: value` lines"
                    )
                    raise BadFile(cause, _line(event))
                documents.append(document)
        return YamlFile(documents[0] if documents else {}, self._key_lines)

    def _value(self, event: Any, depth: int) -> Any:
        if isinstance(event, yaml.ScalarEvent):
            return event.value if event.style else self._bare(event)
        if isinstance(event, yaml.AliasEvent):
            raise BadFile(
                "aliases (`*name`) are not allowed", _line(event), f"write the value out, or {_QUOTE_IT}"
            )
        if depth >= limits.MAX_NESTING:
            raise BadFile(f"nested deeper than the limit of {limits.MAX_NESTING} levels", _line(event))
        if isinstance(event, yaml.SequenceStartEvent):
            return [self._value(item, depth + 1) for item in self._until_end()]
        return self._mapping(depth)

    def _mapping(self, depth: int) -> dict[str, Any]:
        mapping: dict[str, Any] = {}
        for key in self._until_end():
            if not isinstance(key, yaml.ScalarEvent):
                raise BadFile("a key must be plain text", _line(key), f"if this is a value, {_QUOTE_IT}")
            if key.value in mapping:
                raise BadFile(f"the key {excerpt(key.value)!r} appears twice", _line(key), "keep one")
            if depth == 0:
                self._key_lines[key.value] = _line(key)
            mapping[key.value if key.style else Bare(key.value)] = self._value(next(self._events), depth + 1)
        return mapping

    def _until_end(self) -> Iterator[Any]:
        while not isinstance(event := next(self._events), yaml.CollectionEndEvent):
            yield event

    def _bare(self, event: Any) -> Bare:
        # YAML would silently drop these parts of `see #42` and `!important note`.
        if event.anchor or (event.tag and not event.tag.startswith("tag:yaml.org")):
            raise BadFile("a value that starts with `&` or `!` loses its first word", _line(event), _QUOTE_IT)
        if event.end_mark.line < len(self._source_lines):
            line = self._source_lines[event.end_mark.line]
            if _NUMBER_AS_COMMENT.match(line, event.end_mark.column):
                cause = "`#` before a number starts a comment here"
                raise BadFile(cause, event.end_mark.line + 1, _QUOTE_IT)
        return Bare(event.value)


def _line(event: Any) -> int:
    return int(event.start_mark.line) + 1


class _BlockEmitter(Emitter):
    """Writes text of several lines in block style wherever a block can hold it exactly.

    PyYAML gives up block style for a tab or a trailing space, though a block holds both exactly.
    libyaml is several times faster, but gives it up for an emoji too, and cannot be told otherwise.
    """

    def analyze_scalar(self, scalar: str) -> ScalarAnalysis:
        if "\n" in scalar and not _NEEDS_ESCAPES.search(scalar):
            return ScalarAnalysis(scalar, False, True, False, False, False, True, True)
        analysis: ScalarAnalysis = super().analyze_scalar(scalar)
        return analysis


def write_yaml(fields: Mapping[str, Any]) -> bytes:
    events = [
        *(yaml.StreamStartEvent(), yaml.DocumentStartEvent(explicit=False)),
        *_events(fields),
        *(yaml.DocumentEndEvent(explicit=False), yaml.StreamEndEvent()),
    ]
    texts = (event.value for event in events if isinstance(event, yaml.ScalarEvent))
    emitter = _BlockEmitter if any(map(_is_not_for_libyaml, texts)) else yaml.CBaseDumper
    text: str = yaml.emit(events, Dumper=emitter, allow_unicode=True, width=_NO_WRAPPING)
    return text.encode()


def _is_not_for_libyaml(text: str) -> bool:
    """Whether libyaml would quote or escape it: for a tab, an emoji, a trailing space or an outer blank line."""
    has_loose_space = " \n" in text or text.startswith("\n") or text.endswith((" ", "\n\n"))
    return has_loose_space or bool(_ESCAPED_BY_LIBYAML.search(text))


def _events(value: Any) -> Iterator[yaml.Event]:
    if isinstance(value, str):
        yield _text_event(value)
    elif isinstance(value, Mapping):
        yield yaml.MappingStartEvent(None, None, True)
        for key, item in value.items():
            yield from _events(key)
            yield from _events(item)
        yield yaml.MappingEndEvent()
    elif isinstance(value, list | tuple):
        yield yaml.SequenceStartEvent(None, None, True)
        for item in value:
            yield from _events(item)
        yield yaml.SequenceEndEvent()
    elif isinstance(value, int):
        yield yaml.ScalarEvent(None, None, (True, True), str(value).lower())
    else:
        raise TypeError(f"{type(value).__name__} cannot be written as YAML")


# Keys, types, tags and authors repeat from one record to the next.
@lru_cache(maxsize=256, typed=True)
def _text_event(text: str) -> yaml.ScalarEvent:
    style = "|" if "\n" in text else None
    if _NEEDS_ESCAPES.search(text):
        style = '"'
    may_be_plain = isinstance(text, Bare) or _reads_as_text(text)
    return yaml.ScalarEvent(None, None, (may_be_plain, True), str(text), style=style)


def _reads_as_text(value: str) -> bool:
    resolved = _RESOLVER.resolve(yaml.ScalarNode, value, (True, False))
    return bool(resolved == _RESOLVER.DEFAULT_SCALAR_TAG) and not _NUMBER.fullmatch(value)
