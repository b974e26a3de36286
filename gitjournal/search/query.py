"""A parsed query, and the results of a search. Quotes mark a phrase; nothing else is syntax."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

from gitjournal.catalog.documents import Document
from gitjournal.search.words import (
    LETTER,
    UNSPACED,
    Word,
    detect_language,
    fold,
    piece_stems,
    query_words,
    terms,
    word_pattern,
    words,
)

_QUOTED = re.compile('["“„]([^"“”„]*)["”“]')
_NO_LETTERS = re.compile(r"[\W_]+")
_LONG_PHRASE_WORDS = 20
_HINT_WEIGHT = 0.3
_MIN_SENTENCE_WORDS = 4

MAX_WORD = 30
# These two are left for `re` to compile on first use, since their wide ranges take milliseconds.
_TWO_LETTERS = f"{LETTER}{{2}}"
# A word with at most sentence punctuation around it. Any other mark beside a word makes it part of a name.
_PLAIN_WORD = rf"""(?x) ["“„][^"“”„]*["”“] | `[^`]*`
    | (?<![^\s{UNSPACED}，。]) [(¿¡'‘]? (?P<word>[^\W\d_{UNSPACED}]{{2,{MAX_WORD}}})
      (?=(?:['’]s)? [.,;:!?)'’…]{{0,4}} (?![^\s{UNSPACED}，。？]))"""


class Phrase:
    """Words in a row, whatever their case, their accents, and the punctuation between them."""

    def __init__(self, text: str) -> None:
        self.words = [Word(word.term) for word in words(text)]
        written = [match[0] for match in word_pattern().finditer(fold(text))]
        pattern = "".join(map(re.escape, written[:1]))
        for before, word in pairwise(written):
            gap = r"[\W_]+?" if _is_one_word(before[-1] + word[0]) else r"[\W_]*?"
            # Atomic, since a word of vowel signs also fits the gap, and trying each split would never end.
            pattern += f"(?>{gap}{re.escape(word)})"
        self._pattern = re.compile(pattern)
        self._letters = _NO_LETTERS.sub("", "".join(written)) if len(written) > _LONG_PHRASE_WORDS else ""

    def is_in(self, document: Document) -> bool:
        return any(self._is_in_text(fold(text)) for text in document.texts)

    def _is_in_text(self, text: str) -> bool:
        # In a text that repeats itself, the pattern would follow a long phrase from every word.
        if self._letters and self._letters not in _NO_LETTERS.sub("", text):
            return False
        # The ends are checked here because a pattern with `LETTER` in it takes milliseconds to compile.
        position = 0
        while match := self._pattern.search(text, position):
            if not any(_is_one_word(text[max(edge - 1, 0) : edge + 1]) for edge in match.span()):
                return True
            position = match.start() + 1
        return False


def _is_one_word(pair: str) -> bool:
    return re.match(_TWO_LETTERS, pair) is not None


@dataclass(frozen=True)
class Query:
    """The words and quoted phrases of a query."""

    words: list[Word]
    """Its words without stop words, unless there are no others."""
    phrases: list[Phrase]

    @staticmethod
    @lru_cache(maxsize=16)
    def parse(text: str) -> "Query":
        all_words = query_words(text)
        phrases = [Phrase(quoted) for quoted in dict.fromkeys(_QUOTED.findall(text))]
        phrases = [phrase for phrase in phrases if phrase.words]
        quoted_terms = {word.term for phrase in phrases for word in phrase.words}
        distinctive = [word for word in all_words if not word.is_stop_word or word.term in quoted_terms]
        return Query(distinctive or all_words, phrases)

    def is_sentence(self) -> bool:
        """Whether there are so many unquoted words that the quotes may be part of a pasted title or error."""
        quoted = {word.term for phrase in self.phrases for word in phrase.words}
        return len({word.term for word in self.words} - quoted) >= _MIN_SENTENCE_WORDS

    def term_weights(self) -> dict[str, float]:
        """What each term counts for: 1 for a word, a share of that for its parts, and little for a hint."""
        weights = {hint: _HINT_WEIGHT for word in self.words for hint in word.hints}
        weights |= {part: 1 / len(word.parts) for word in self.words for part in word.parts}
        return weights | {word.term: 1.0 for word in self.words}

    def term_stems(self) -> dict[str, tuple[str, ...]]:
        """The stems that can stand in for each word's term. They have no weight of their own."""
        return {word.term: word.stems for word in self.words if word.stems}

    def terms_in(self, pieces: Iterable[str], text: str) -> set[str]:
        """The query's terms that occur, in any form, in these pieces. The whole text determines the language."""
        matcher = self.matcher(text)
        return {term for piece in set(pieces) for term in matcher(piece)}

    def matcher(self, text: str) -> Callable[[str], set[str]]:
        """A function that gives, for a piece of this text, the terms of the query that it contains in any form."""
        wanted = set(self.term_weights())
        term_of = {stem: term for term, stems in self.term_stems().items() for stem in stems}
        if not term_of:
            return lambda piece: wanted.intersection(terms(piece).terms)
        language_guess = detect_language(text.split())
        return lambda piece: wanted.intersection(terms(piece).terms).union(
            term_of[stem] for stem in piece_stems(piece, language_guess) if stem in term_of
        )


def plain_words(query: str) -> Iterator[re.Match[str]]:
    """The matches whose group `word` is no identifier or number, and is not in quotes."""
    return (match for match in re.finditer(_PLAIN_WORD, query) if (match["word"] or "")[1:].islower())


def with_corrections(query: str, corrections: Mapping[str, str]) -> str:
    """The query with these words replaced, wherever they occur as plain words."""
    for match in reversed(list(plain_words(query))):
        start, end = match.span("word")
        query = query[:start] + corrections.get(match["word"], match["word"]) + query[end:]
    return query


class Hit(NamedTuple):
    """A document that was found, by its number."""

    number: int
    score: float


class Recalled(NamedTuple):
    """A document that is relevant to a prompt."""

    number: int
    terms: list[str]
    """The prompt's terms that it contains, the most distinctive first. With none, it was found by meaning."""
    copies: list[int]
    """The numbers of its near-copies that contain those terms too. They do not count towards the limit."""
    confidence: float | None = None


@dataclass(frozen=True)
class Results:
    hits: list[Hit]
    partial: bool = False
    """The index is still being built, so matches may be missing."""
    used_model: bool = False
    weak: bool = False
    """In a search by meaning, even the best match is weak."""
    matches: bytes | None = None
    """By document number, 1 if a search by words would give it without a limit. None if that is too slow to compute."""
