"""Follows a cited symbol that was changed, or moved to another class or file."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from gitjournal.codebase.citations.changes import CitedVersion, lines_now, word_similarity
from gitjournal.codebase.citations.project import Text
from gitjournal.codebase.symbols import MARKDOWN, Symbol, language_of, outline_of, own_name
from gitjournal.git.checkout import Checkout
from gitjournal.records.citation import Citation

_MAX_READ_FILES = 500
_MAX_PARSED_FILES = 20
_MAX_COMPARED = 20
# Below this similarity, a symbol of the same name in another file or class is different code.
_MIN_SIMILARITY = 0.6


@dataclass(frozen=True)
class SymbolMatch:
    """A symbol in the working files that may be the cited one."""

    path: str
    symbol: Symbol
    text: Text

    @property
    def fingerprint(self) -> str:
        return self.text.fingerprint(self.symbol.lines)


class SymbolSearch:
    """Finds a cited symbol that was moved or changed. `last_version` rules out others of the same name."""

    def __init__(self, checkout: Checkout, citation: Citation, last_version: CitedVersion | None) -> None:
        self._checkout, self._citation, self._last_version = checkout, citation, last_version
        self._name = citation.symbol or ""
        self._cited_lines = Text(last_version.data).raw_lines(last_version.lines) if last_version else []

    def in_file(self, path: str, data: bytes) -> SymbolMatch | None:
        """The symbol in the file where it was: under its name, or else in another class."""
        candidates = self._same_named(path, data)
        if last_version := self._last_version:
            namesakes = [
                match
                for match in self._same_named(last_version.path, last_version.data)
                if match.symbol.lines != last_version.lines
            ]
            unchanged = {(match.symbol.name, match.fingerprint) for match in namesakes}
            namesake_names = {match.symbol.name for match in namesakes} - {self._name}
            candidates = [
                match
                for match in candidates
                if match.symbol.name not in namesake_names
                and (match.symbol.name, match.fingerprint) not in unchanged
            ]
        named = [match for match in candidates if match.symbol.name == self._name]
        return (
            self._most_similar(named, 0)
            or next(iter(named), None)
            or self._most_similar(candidates, _MIN_SIMILARITY)
        )

    def elsewhere(self, cited_paths: list[str], uncommitted: list[str]) -> SymbolMatch | None:
        """The symbol in a file that did not have it before."""
        candidates = []
        for path, data, before in self._changed_files(cited_paths, uncommitted):
            if matches := self._same_named(path, data):
                earlier_names = {symbol.name for symbol in outline_of(path, before).symbols}
                candidates += [match for match in matches if match.symbol.name not in earlier_names]
        return self._most_similar(candidates, _MIN_SIMILARITY)

    def in_broken_file(self, path: str, data: bytes) -> SymbolMatch | None:
        """The symbol by the diff alone, where a syntax error hides it, as in the middle of an edit."""
        old, text = self._last_version, Text(data)
        if outline_of(path, data).is_complete or not (old and old.lines):
            return None
        if not outline_of(old.path, old.data).is_complete:
            return None
        lines = lines_now(Text(old.data), old.lines, text)
        if lines is None or own_name(self._name).encode() not in b"".join(text.raw_lines(lines)):
            return None
        return SymbolMatch(path, Symbol(self._name, lines), text)

    def _changed_files(
        self, cited_paths: list[str], uncommitted: list[str]
    ) -> Iterator[tuple[str, bytes, bytes]]:
        """The files that hold the name and were edited since, with both versions. The likeliest come first."""
        is_heading = language_of(cited_paths[0]) == MARKDOWN
        # A heading is not spelled as its anchor is.
        word = "" if is_heading else max(re.findall(r"\w+", own_name(self._name)), key=len, default="")
        # A copy that was there when the symbol was cited is not where it went.
        since = self._citation.commit or ""
        committed = self._checkout.changed_since(since)
        if committed is None and self._last_version:
            since = self._last_version.commit
            committed = self._checkout.changed_since(since)
        edited = None if committed is None else {*committed, *uncommitted}
        paths = [
            path
            for path in self._checkout.files_with(word)
            if path not in cited_paths
            and (edited is None or path in edited)
            and (language_of(path) == MARKDOWN) == is_heading
        ][:_MAX_READ_FILES]
        files = {
            path: data for path in paths if (data := self._checkout.read(path)) and language_of(path, data)
        }
        words = set(b" ".join(self._cited_lines).split())
        likeliest = sorted(files, key=lambda path: -len(words.intersection(files[path].split())))
        likeliest = likeliest[:_MAX_PARSED_FILES]
        for path, before in zip(likeliest, self._checkout.read_at(since, likeliest), strict=True):
            yield path, files[path], before or b""

    def _same_named(self, path: str, data: bytes) -> list[SymbolMatch]:
        text, name = Text(data), own_name(self._name)
        return [
            SymbolMatch(path, symbol, text)
            for symbol in outline_of(path, data).symbols
            if own_name(symbol.name) == name
        ]

    def _most_similar(self, candidates: list[SymbolMatch], min_similarity: float) -> SymbolMatch | None:
        candidates = sorted(candidates, key=lambda match: match.symbol.name != self._name)
        same = next((match for match in candidates if match.fingerprint == self._citation.fingerprint), None)
        if same or not (candidates and self._last_version):
            return same
        texts = (match.text.raw_lines(match.symbol.lines) for match in candidates[:_MAX_COMPARED])
        scores = [word_similarity(self._cited_lines, text) for text in texts]
        return candidates[scores.index(max(scores))] if max(scores) >= min_similarity else None
