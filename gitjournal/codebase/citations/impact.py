"""Decides whether a change to cited code could affect a note.

It could if it touches code that shares a word, name or number with the note, or is too large or unclear to judge.
Comments, docstrings and formatting do not count, and in a folder only the files and identifiers that the note names do.
"""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import takewhile
from pathlib import PurePosixPath
from typing import NamedTuple

from gitjournal.codebase.symbols import MAX_PARSED_BYTES, language_of, without_comments
from gitjournal.records.citation import Lines
from gitjournal.records.diff import edits
from gitjournal.search.words import is_stop_word, stem

_MAX_CHANGED_TOKENS = 60
_MAX_HUNKS = 20
_MAX_CHANGED_SHARE = 0.25
_MIN_ABBREVIATION_LENGTH = 3
_MAX_TARGET_TOKENS = 12

_TOKEN = re.compile(r"\w+|\S")
_WORD = re.compile(r"[A-Z]{2,}(?![a-z])|[A-Za-z][a-z]+|\d+|[^\W\d_a-zA-Z]+")
_NAME = re.compile(r"\w+", re.ASCII)
# Names that prose does not contain: snake_case, camelCase and CONSTANTS.
_IDENTIFIER_MARK = re.compile(r"[^_]_[^_]|[a-z][A-Z]|[A-Z]{3}")
_ASSIGNMENT = re.compile(r"[^(]*=(?!.*(=>|\bfunction\b))")
_ASSIGNED_NAME = re.compile(r"(\w+) (?:: [^=(]*|[-+*/|] )?= (?!=)")
_EXITS = frozenset(("return", "raise", "throw", "break", "continue", "goto", "exit"))
_CLOSING_BRACKETS = (")", "]", "}")
_INTERCHANGEABLE_QUOTES = ("python", "javascript", "typescript", "tsx")
_KEYWORDS = ("def", "self", "py")
_NUMBER_WORDS = "zero one two three four five six seven eight nine ten"
_DIGITS = {word: str(number) for number, word in enumerate(_NUMBER_WORDS.split())}


@dataclass(frozen=True)
class TextChange:
    """A small change to a file, a symbol or a range of lines."""

    touched_words: frozenset[str]
    cited_words: frozenset[str]
    changes_code: bool = True

    def could_affect(self, note: str) -> bool:
        words = _words(note)
        abbreviations = {
            word[:length]
            for word in words
            if word.isalpha()
            for length in range(_MIN_ABBREVIATION_LENGTH, len(word))
        }
        # A note that shares no word with its code could be about any part of it.
        is_unclear = words.isdisjoint(self.cited_words)
        return self.changes_code and (is_unclear or not self.touched_words.isdisjoint(words | abbreviations))


@dataclass(frozen=True)
class FolderChange:
    """A change to some of a folder's files."""

    names: frozenset[str]
    """In lower case: the files that differ, and the identifiers on lines that were changed or removed."""
    constants: frozenset[frozenset[str]]
    """The words of each constant on those lines, since a note may call `RETRY_LIMIT` the limit on retries."""

    def could_affect(self, note: str) -> bool:
        text, words = note.lower(), _words(note)
        return any(constant <= words for constant in self.constants) or any(
            re.search(rf"(?<!\w){re.escape(name)}(?!\w)", text, re.ASCII)
            for name in self.names
            if name in text
        )


def folder_change(
    old: Mapping[str, str], new: Mapping[str, str], versions: Iterable[tuple[str, bytes | None, bytes | None]]
) -> FolderChange | None:
    """Summarises a change to a folder. None if it is too large or unclear to judge.

    `old` and `new` give each file's fingerprint. `versions` gives the name, old text and new text of each old file
    that differs.
    """
    if len(old.keys() - new.keys()) * 2 >= len(old):
        return None
    files = {PurePosixPath(name).name for name in new.keys() - old.keys()}
    identifiers: set[str] = set()
    for name, before, after in versions:
        if before is None:
            return None
        path = PurePosixPath(name)
        files |= {path.name, path.stem} if _words(path.stem) else {path.name}
        removed_lines = set(before.splitlines()) - set((after or b"").splitlines())
        removed_names = set(_NAME.findall(b"\n".join(removed_lines).decode("ascii", "replace")))
        identifiers.update(filter(_IDENTIFIER_MARK.search, removed_names))
    constants = filter(None, (_words(name) for name in identifiers if name.isupper()))
    return FolderChange(frozenset(map(str.lower, files | identifiers)), frozenset(constants))


class Excerpt(NamedTuple):
    """Some lines of one version of a file, or all of it."""

    path: str
    data: bytes
    lines: Lines | None


class _Line(NamedTuple):
    text: str
    """With the comments on it and above it, which say what it is for."""
    indent: int
    tokens: tuple[str, ...]
    is_title: bool
    """Whether it is the signature of what is cited. A note that names that says nothing about which part it means."""


def text_change(before: Excerpt, after: Excerpt) -> TextChange | None:
    """Summarises a change to text. None if it deletes a line of code, or is too large or unclear to judge."""
    if any(len(side.data) > MAX_PARSED_BYTES or b"\0" in side.data for side in (before, after)):
        return None
    old, new = _code_lines(before), _code_lines(after)
    # Where only comments were cited, the note is about them.
    if not (old and new):
        return None
    if (old_tokens := _tokens(old)) == _tokens(new):
        # Bytes that are not UTF-8 all look alike, and may be what changed.
        return None if "\ufffd" in old_tokens else TextChange(frozenset(), frozenset(), changes_code=False)
    budget = min(_MAX_CHANGED_TOKENS, len(old_tokens) * _MAX_CHANGED_SHARE)
    touched: set[str] = set()
    for number, hunk in enumerate(edits([line.tokens for line in old], [line.tokens for line in new])):
        removed = _tokens(old[hunk.old_start : hunk.old_end])
        added = _tokens(new[hunk.new_start : hunk.new_end])
        if removed == added:
            continue
        for span in edits(removed, added):
            # A file is expected to grow, so there only what was replaced counts toward the size.
            budget -= max(span.old_end - span.old_start, span.new_end - span.new_start if before.lines else 0)
        if budget < 0 or not added or number >= _MAX_HUNKS:
            return None
        changes_exit = _EXITS.intersection(removed) != _EXITS.intersection(added)
        for lines, start, end in ((old, hunk.old_start, hunk.old_end), (new, hunk.new_start, hunk.new_end)):
            affected = _affected_lines(lines, start, end, changes_exit=changes_exit)
            touched.update(line.text for line in lines[start:end])
            touched.update(line.text for line in affected if not line.is_title)
    cited = "\n".join(line.text for line in old if not line.is_title)
    return TextChange(_words("\n".join(touched)), _words(cited))


def _code_lines(excerpt: Excerpt) -> list[_Line]:
    """The lines that have code, without what a formatter changes."""
    source = b"\n".join(excerpt.data.splitlines()).decode("utf-8-sig", "replace")
    code = without_comments(excerpt.path, source)
    if language_of(excerpt.path, excerpt.data) in _INTERCHANGEABLE_QUOTES:
        code = code.replace("'", '"')
    part = slice(excerpt.lines[0] - 1, excerpt.lines[1]) if excerpt.lines else slice(None)
    lines: list[_Line] = []
    comments: list[str] = []
    for text, bare in zip(source.split("\n")[part], code.split("\n")[part], strict=True):
        if not (tokens := tuple(_TOKEN.findall(bare))):
            comments.append(text)
            continue
        if lines and tokens[0] in _CLOSING_BRACKETS and lines[-1].tokens[-1:] == (",",):
            lines[-1] = lines[-1]._replace(tokens=lines[-1].tokens[:-1])
        is_first = bool(excerpt.lines) and all(line.tokens[:1] == ("@",) for line in lines)
        is_title = is_first and not _ASSIGNMENT.match(bare)
        lines.append(_Line("\n".join([*comments, text]), len(text) - len(text.lstrip()), tokens, is_title))
        comments = []
    return lines


def _tokens(lines: Sequence[_Line]) -> list[str]:
    return [token for line in lines for token in line.tokens]


def _affected_lines(lines: Sequence[_Line], start: int, end: int, *, changes_exit: bool) -> Iterator[_Line]:
    """The lines that a changed range directly controls or feeds, and those that open the blocks around it."""
    if start == end:
        return
    indent = min(line.indent for line in lines[start:end])
    block = list(takewhile(lambda line: line.indent > indent, lines[end:]))
    yield from block
    # A local change reaches as far as its top-level definition does.
    rest = list(takewhile(lambda line: line.indent > 0, lines[end:])) if indent else lines[end:]
    if indent and (changes_exit or not _EXITS.isdisjoint(_tokens(block))):
        yield from rest
    assignments = (
        _ASSIGNED_NAME.search(" ".join(line.tokens[:_MAX_TARGET_TOKENS])) for line in lines[start:end]
    )
    assigned = {match[1] for match in assignments if match}
    yield from (line for line in rest if not assigned.isdisjoint(line.tokens))
    for line in reversed(lines[:start]):
        # The `) -> int:` or `{` after a signature leaves it to the line that has the name.
        if line.indent < indent and line.tokens[:1] not in ((")",), ("{",)):
            indent = line.indent
            yield line


def _words(text: str) -> frozenset[str]:
    """The stems and numbers of a text. Identifiers are split into their words."""
    words = {word.lower() for word in _WORD.findall(text)}
    return frozenset(
        _DIGITS.get(word) or stem(word)
        for word in words
        if word in _DIGITS or not (word in _KEYWORDS or is_stop_word(word))
    )
