"""Follows a cited symbol that was changed, or moved to another class or file."""

import re
from typing import NamedTuple

from gitjournal.codebase.citations.changes import CitedVersion, lines_now, word_similarity
from gitjournal.codebase.citations.project import Text, text_of
from gitjournal.codebase.symbols import MARKDOWN, Symbol, language_of, outline_of, own_name
from gitjournal.git.checkout import Checkout
from gitjournal.records.citation import Citation

_MAX_READ_FILES = 500
_MAX_PARSED_FILES = 20
_MAX_COMPARED = 20
# Below this similarity, a symbol of the same name in another file or class is different code.
_MIN_SIMILARITY = 0.6


class SymbolMatch(NamedTuple):
    """A symbol in the working files that may be the cited one."""

    path: str
    symbol: Symbol
    text: Text

    @property
    def fingerprint(self) -> str:
        return self.text.fingerprint(self.symbol.lines)


class SymbolSearch:
    """`paths` are the cited file and its later names. `version` rules out other symbols of the same name."""

    def __init__(
        self, checkout: Checkout, citation: Citation, version: CitedVersion | None, paths: list[str]
    ) -> None:
        self._checkout, self._citation, self._version, self._paths = checkout, citation, version, paths
        self._name = citation.symbol or ""
        self._cited_lines = text_of(version.data).raw_lines(version.lines) if version else []
        self._files = {path: data for path in paths if (data := checkout.read(path))}

    def in_cited_files(self) -> SymbolMatch | None:
        """The symbol in the file where it was: under its name, or else in another class."""
        old = self._version
        before = self._same_named(old.path, old.data) if old else []
        namesakes = [match for match in before if old and match.symbol.lines != old.lines]
        unchanged = {(match.symbol.name, match.fingerprint) for match in namesakes}
        other_names = {match.symbol.name for match in namesakes} - {self._name}
        candidates = [
            match
            for path, data in self._files.items()
            for match in self._same_named(path, data)
            if match.symbol.name not in other_names
            and (match.symbol.name, match.fingerprint) not in unchanged
        ]
        if named := [match for match in candidates if match.symbol.name == self._name]:
            return named[0] if len(named) == 1 else self._most_similar(named, 0) or named[0]
        return self._most_similar(candidates, _MIN_SIMILARITY)

    def elsewhere(self, uncommitted: list[str]) -> SymbolMatch | None:
        """The symbol in a file that did not have it before."""
        # A copy that was there when the symbol was cited is not where it went.
        since = self._citation.commit or ""
        committed = self._checkout.changed_since(since)
        if committed is None and self._version:
            since = self._version.commit
            committed = self._checkout.changed_since(since)
        files = self._likeliest_files(None if committed is None else {*committed, *uncommitted})
        candidates = []
        for (path, data), before in zip(files.items(), self._checkout.read_at(since, [*files]), strict=True):
            if matches := self._same_named(path, data):
                earlier = outline_of(path, before or b"")
                candidates += [match for match in matches if not earlier.named(match.symbol.name)]
        return self._most_similar(candidates, _MIN_SIMILARITY)

    def in_broken_files(self) -> SymbolMatch | None:
        """The symbol by the diff alone, where a syntax error hides it, as in the middle of an edit."""
        old = self._version
        if not (old and old.lines and outline_of(old.path, old.data).is_complete):
            return None
        for path, data in self._files.items():
            text = text_of(data)
            lines = not outline_of(path, data).is_complete and lines_now(text_of(old.data), old.lines, text)
            if lines and own_name(self._name).encode() in b"".join(text.raw_lines(lines)):
                return SymbolMatch(path, Symbol(self._name, lines), text)
        return None

    def _likeliest_files(self, edited: set[str] | None) -> dict[str, bytes]:
        """The other files that hold the name, and share the most words with the symbol."""
        is_heading = language_of(self._paths[0]) == MARKDOWN
        # A heading is not spelled as its anchor is.
        word = "" if is_heading else max(re.findall(r"\w+", own_name(self._name)), key=len, default="")
        paths = [
            path
            for path in self._checkout.files_with(word)
            if path not in self._paths
            and (edited is None or path in edited)
            and (language_of(path) == MARKDOWN) == is_heading
        ][:_MAX_READ_FILES]
        files = [
            (path, data) for path in paths if (data := self._checkout.read(path)) and language_of(path, data)
        ]
        words = set(b" ".join(self._cited_lines).split())
        files.sort(key=lambda file: -len(words.intersection(file[1].split())))
        return dict(files[:_MAX_PARSED_FILES])

    def _same_named(self, path: str, data: bytes) -> list[SymbolMatch]:
        name, symbols = own_name(self._name), outline_of(path, data).symbols
        return [
            SymbolMatch(path, symbol, text_of(data)) for symbol in symbols if own_name(symbol.name) == name
        ]

    def _most_similar(self, candidates: list[SymbolMatch], min_similarity: float) -> SymbolMatch | None:
        candidates = sorted(candidates, key=lambda match: match.symbol.name != self._name)
        same = next((match for match in candidates if match.fingerprint == self._citation.fingerprint), None)
        if same or not (candidates and self._version):
            return same
        texts = (match.text.raw_lines(match.symbol.lines) for match in candidates[:_MAX_COMPARED])
        scores = [word_similarity(self._cited_lines, text) for text in texts]
        return candidates[scores.index(max(scores))] if max(scores) >= min_similarity else None
