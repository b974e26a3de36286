"""The keyword index: segments that map terms to documents, and BM25 scoring over them.

Masks and scores are NumPy arrays indexed by document number.
"""

import math
import re
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np

from gitjournal.catalog.documents import Document
from gitjournal.search.model import Floats, Integers, Mask
from gitjournal.search.query import MAX_WORD, Query
from gitjournal.search.segments import Files, Pause, Span
from gitjournal.search.whoosh_index import TermCounts, WhooshIndex, write_index
from gitjournal.search.words import UNSPACED, Word, composed, entry_stems, fold, terms

_MAX_CACHED_TERMS = 1024
_LETTERS = re.compile(rf"[^\W\d_{UNSPACED}]{{3,}}")
_CAMEL_CASE_PART = re.compile("[A-Z]?[a-z]{3,}")

_BM25_K1 = 0.8
_BM25_B = 0.4
# Below 1, so that the form that was typed comes first.
_OTHER_FORM_WEIGHT = 0.7
_MAX_CACHED_WORDS = 64


def word_spellings(texts: Iterable[str]) -> dict[str, str]:
    """The words of some texts, and the parts of their identifiers: each folded form with its written form."""
    runs = set(_LETTERS.findall(composed(" ".join(texts))))
    runs.update(
        _CAMEL_CASE_PART.findall(" ".join(run for run in runs if run.isascii() and not run[1:].islower()))
    )
    return {fold(run): run.lower() for run in sorted(runs) if len(run) <= MAX_WORD}


class Postings(NamedTuple):
    """The documents that contain a term, and how often each does."""

    numbers: Integers
    counts: Floats


@dataclass(eq=False)
class KeywordSegment:
    """The terms of one span's documents, with recent look-ups cached."""

    span: Span
    numbers: Integers
    lengths: Integers
    """For BM25. Whoosh would round its own to one byte, and count every form of a word."""
    packed_vocabulary: bytes
    """Its words without case and accents, for spelling correction. The index itself has only stems."""
    index: TermCounts | WhooshIndex
    """A segment that is not saved has no Whoosh index, so that a query that must make one does not wait."""
    _cache: dict[str, Postings | None] = field(default_factory=dict)

    def postings(self, term: str) -> Postings | None:
        if term not in self._cache:
            if len(self._cache) >= _MAX_CACHED_TERMS:
                del self._cache[next(iter(self._cache))]
            positions, counts = self.index.get(term) or ((), ())
            self._cache[term] = (
                Postings(self.numbers.take(positions), np.array(counts, "f4")) if counts else None
            )
        return self._cache[term]

    @cached_property
    def vocabulary(self) -> frozenset[str]:
        return frozenset(self._sorted_words)

    def words_starting_with(self, start: str) -> list[str]:
        words = self._sorted_words
        return words[bisect_left(words, start) : bisect_left(words, start + "\U0010ffff")]

    @cached_property
    def _sorted_words(self) -> list[str]:
        return self.packed_vocabulary.decode().split()

    def to_files(self, pause: Pause) -> Files:
        assert isinstance(self.index, dict), "Only a new segment is saved."
        arrays = {"numbers": self.numbers.tobytes(), "lengths": self.lengths.tobytes()}
        return {
            **write_index(self.index, len(self.numbers), pause),
            **arrays,
            "vocabulary": self.packed_vocabulary,
        }


class Keywords:
    """The `SegmentKind` of the keyword index."""

    label = "Indexing words"
    name = "words"

    def make(
        self, span: Span, documents: Sequence[Document], earlier: Sequence[KeywordSegment], pause: Pause
    ) -> KeywordSegment:
        # Each distinct piece of text between spaces is tokenized only once.
        tokenized = {}
        index: TermCounts = defaultdict(lambda: ([], []))
        lengths = []
        for position, document in enumerate(documents):
            text = " ".join(document.texts)
            pieces = text.split()
            for piece in pieces:
                if piece not in tokenized:
                    tokenized[piece] = terms(piece)
            # The first line is often a title, and counts twice.
            title = document.content.lstrip().partition("\n")[0]
            piece_terms = [term for piece in pieces + title.split() for term in tokenized[piece].terms]
            for term, count in Counter(piece_terms + entry_stems(text, title)).items():
                positions, counts = index[term]
                positions.append(position)
                counts.append(count)
            lengths.append(sum(len(tokenized[piece].distinctive) for piece in pieces))
            pause()
        numbers = np.array([document.number for document in documents], "<i4")
        vocabulary = "\n".join(sorted(word_spellings(tokenized))).encode()
        return KeywordSegment(span, numbers, np.array(lengths, "<i4"), vocabulary, index)

    def from_files(self, span: Span, files: Files) -> KeywordSegment:
        numbers, lengths = np.frombuffer(files["numbers"], "<i4"), np.frombuffer(files["lengths"], "<i4")
        return KeywordSegment(span, numbers, lengths, bytes(files["vocabulary"]), WhooshIndex(files))


class KeywordScorer:
    """Matches and scores the live documents of some segments. Retired ones are ignored, so scores equal a rebuild's."""

    def __init__(self, segments: Sequence[KeywordSegment], retired: Mask) -> None:
        self.segments = segments
        self.live = np.zeros_like(retired)
        lengths = np.zeros(len(retired), np.float32)
        for segment in segments:
            self.live[segment.numbers] = True
            lengths[segment.numbers] = segment.lengths
        self.live &= ~retired
        self.count = int(np.count_nonzero(self.live))
        mean_length = max(float(lengths.sum(where=self.live)), 1) / max(self.count, 1)
        self.saturation = _BM25_K1 * (1 - _BM25_B + _BM25_B * lengths / mean_length)
        self._cache: dict[tuple[str, tuple[str, ...]], Postings] = {}

    def scores(self, query: Query) -> Floats:
        """BM25 as a share of the most that the query could score, which makes journals comparable."""
        scores = np.zeros(len(self.live), np.float32)
        attainable = 0.0
        stems = query.term_stems()
        for term, weight in query.term_weights().items():
            numbers, counts = self._postings(term, stems.get(term, ()))
            frequency = int(np.count_nonzero(self.live[numbers]))
            term_weight = weight * math.log(1 + (self.count - frequency + 0.5) / (frequency + 0.5))
            scores[numbers] += term_weight * counts / (counts + self.saturation[numbers])
            attainable += term_weight
        return scores / (attainable or 1)

    def containing_any(self, words: Iterable[Word]) -> Mask:
        mask = np.zeros_like(self.live)
        for word in words:
            mask |= self._containing(word)
        return mask & self.live

    def containing_all(self, words: Iterable[Word]) -> Mask:
        mask = self.live.copy()
        for word in words:
            mask &= self._containing(word)
        return mask

    def containing_at_least(self, count: float, words: Iterable[Word]) -> Mask:
        word_counts = np.zeros(len(self.live), np.uint16)
        for word in words:
            word_counts += self._containing(word)
        return (word_counts >= count) & self.live

    def repeated_terms(self, terms: Iterable[str]) -> Integers:
        """How many of the terms each document has more than once, as it has those of its first line."""
        repeated = np.zeros(len(self.live), np.intp)
        for numbers, counts in map(self._term_postings, terms):
            repeated[numbers[counts > 1]] += 1
        return repeated

    def _containing(self, word: Word) -> Mask:
        mask = self.containing_all(map(Word, word.parts)) if word.parts else np.zeros_like(self.live)
        mask[self._postings(word.term, word.stems).numbers] = True
        return mask

    def _postings(self, term: str, stems: tuple[str, ...]) -> Postings:
        # One query asks for each word several times: to spell, to match and to score.
        if (term, stems) not in self._cache:
            if len(self._cache) >= _MAX_CACHED_WORDS:
                del self._cache[next(iter(self._cache))]
            self._cache[term, stems] = self._merged_postings(term, stems)
        return self._cache[term, stems]

    def _merged_postings(self, term: str, stems: Sequence[str]) -> Postings:
        """The documents with the term or one of its stems. A word that is found in several ways counts once."""
        exact = self._term_postings(term)
        other_forms = [postings for stem in stems if len((postings := self._term_postings(stem)).numbers)]
        if not other_forms:
            return exact
        merged = np.zeros(len(self.live), np.float32)
        merged[exact.numbers] = exact.counts
        for numbers, counts in other_forms:
            merged[numbers] = np.maximum(merged[numbers], _OTHER_FORM_WEIGHT * counts)
        numbers = np.flatnonzero(merged > 0)
        return Postings(numbers, merged[numbers])

    def _term_postings(self, term: str) -> Postings:
        per_segment = [postings for segment in self.segments if (postings := segment.postings(term))]
        if not per_segment:
            return Postings(np.empty(0, np.intp), np.empty(0, np.float32))
        numbers, counts = zip(*per_segment, strict=True)
        return Postings(np.concatenate(numbers, dtype=np.intp), np.concatenate(counts))
