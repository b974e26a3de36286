"""Ranks documents: all candidates by a fast score, then the top ones again by a slower one that uses the model.

It also measures what the model scores for unrelated texts, since each model has its own scale.
"""

import math
from bisect import bisect_right
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from gitjournal.search.model import Floats, Integers, Model
from gitjournal.search.query import Hit
from gitjournal.search.topic import EVERYDAY
from gitjournal.search.vectors import VectorSegment, pool, token_rarity

_ALIGNED_CHUNKS = 3
_ALIGNED_QUERY_TOKENS = 48
_EPSILON = 1e-9
# Reading one selected vector costs about this many times as much as reading it in a full scan.
_RANDOM_ACCESS_COST = 3

CandidateFilter = Callable[[Integers], Integers]
"""Keeps some of the given document numbers, in their order."""

# Fixed, so that asking for more hits never reorders the first ones.
_MAX_RESCORED_BY_WORDS = 30
_MAX_RESCORED_BY_MEANING = 50
# A search by words compares only its best keyword matches in meaning. Comparing all does not raise nDCG@10.
_MAX_COMPARED = 400
# Raises a paraphrase with no shared word, whose cosines are near 0.2, past the usual threshold of 0.25.
_SIMILARITY_EXPONENT = 0.85

_WORDS_PER_SAMPLE = 10


class Meaning:
    """How close one query is to each document of some segments. Documents are compared on first use.

    `size` is one more than the highest document number.
    """

    def __init__(self, model: Model, segments: Sequence[VectorSegment], query: str, size: int) -> None:
        self._model = model
        self._segments = [segment for segment in segments if len(segment.numbers)]
        self._firsts = [segment.span.first for segment in self._segments]
        self._tokens, repeats = np.unique(model.tokenize([query])[0], return_counts=True)
        self._weights = token_rarity(model, self._tokens, segments) * repeats.astype(np.float32)
        vector = pool(model, self._tokens, self._weights)
        self.is_known = bool(vector.any())
        """Whether the model knows any token of the query."""
        self._vector = vector
        self._cosines: Floats = np.zeros(size, np.float32)
        self._is_compared = np.zeros(size, np.bool_)
        self._chunk_cosines = [np.zeros(len(segment.vectors), np.float32) for segment in self._segments]

    @property
    def cosines(self) -> Floats:
        """By document number, the cosine of its best chunk, from 0 up."""
        for segment, chunk_cosines in zip(self._segments, self._chunk_cosines, strict=True):
            if not self._is_compared[segment.span.first : segment.span.stop].all():
                self._compare_all(segment, chunk_cosines)
        return self._cosines

    def cosines_for(self, numbers: Integers) -> Floats:
        """Like `cosines`, but only the values for these documents are guaranteed to be computed."""
        new = np.sort(numbers[~self._is_compared[numbers]]).astype(np.int32)
        if not len(new):
            return self._cosines
        for segment, chunk_cosines in zip(self._segments, self._chunk_cosines, strict=True):
            first, stop = new.searchsorted(np.array([segment.span.first, segment.span.stop], np.int32))
            if _RANDOM_ACCESS_COST * (stop - first) > len(segment.numbers):
                self._compare_all(segment, chunk_cosines)
            elif first < stop:
                self._compare(segment, chunk_cosines, new[first:stop])
        self._is_compared[new] = True
        return self._cosines

    def _compare_all(self, segment: VectorSegment, chunk_cosines: Floats) -> None:
        # Unlike `@`, vecdot starts no BLAS threads, which stall when the cores are busy.
        chunk_cosines[:] = np.vecdot(segment.vectors, self._vector)
        best = np.maximum.reduceat(chunk_cosines, segment.chunk_offsets[:-1])
        self._cosines[segment.numbers] = best.clip(0, 1)
        self._is_compared[segment.span.first : segment.span.stop] = True

    def _compare(self, segment: VectorSegment, chunk_cosines: Floats, numbers: Integers) -> None:
        positions = segment.numbers.searchsorted(numbers)
        positions = positions[segment.numbers.take(positions, mode="clip") == numbers]
        firsts = segment.chunk_offsets[positions]
        counts = segment.chunk_offsets[positions + 1] - firsts
        starts = counts.cumsum() - counts
        chunks = (firsts - starts).repeat(counts) + np.arange(counts.sum())
        chunk_cosines[chunks] = cosines = np.vecdot(segment.vectors.take(chunks, axis=0), self._vector)
        self._cosines[segment.numbers[positions]] = np.maximum.reduceat(cosines, starts).clip(0, 1)

    def alignments(self, numbers: Integers) -> Floats:
        """For each document, how well one of its chunks has a counterpart for every token of the query."""
        alignments = np.zeros(len(numbers), np.float32)
        self.cosines_for(numbers)
        owners, chunks = [], []
        for position, number in enumerate(numbers.tolist()):
            for chunk in self._closest_chunks(number):
                if len(chunk):
                    owners.append(position)
                    chunks.append(chunk)
        if chunks and self.is_known:
            np.maximum.at(alignments, owners, self._align(chunks))
        return np.minimum(alignments, 1)

    def _closest_chunks(self, number: int) -> list[Integers]:
        if (segment_index := bisect_right(self._firsts, number) - 1) < 0:
            return []
        segment = self._segments[segment_index]
        position = int(segment.numbers.searchsorted(np.int32(number)))
        if position == len(segment.numbers) or segment.numbers[position] != number:
            return []
        first, stop = segment.chunk_offsets[position : position + 2].tolist()
        chunks = list(range(first, stop))
        if len(chunks) > _ALIGNED_CHUNKS:
            chunks = (
                first + self._chunk_cosines[segment_index][first:stop].argsort()[-_ALIGNED_CHUNKS:]
            ).tolist()
        offsets = segment.token_offsets
        return [segment.tokens[offsets[chunk] : offsets[chunk + 1]] for chunk in chunks]

    def _align(self, chunks: list[Integers]) -> Floats:
        table, norms = self._model.table, self._model.norms
        weights = self._weights * np.sqrt(norms[self._tokens])
        heaviest = weights.argsort()[-_ALIGNED_QUERY_TOKENS:]
        query_tokens, weights = self._tokens[heaviest], weights[heaviest]
        chunk_tokens, places = np.unique(np.concatenate(chunks), return_inverse=True)
        cosines = np.vecdot(table.take(chunk_tokens, axis=0)[:, None], table[query_tokens]).T
        cosines /= np.outer(norms[query_tokens], norms[chunk_tokens]) + _EPSILON
        starts = np.cumsum([0, *map(len, chunks[:-1])])
        counterparts = np.maximum.reduceat(cosines.take(places, axis=1), starts, axis=1)
        # Summed row by row, so that equal chunks get equal results at any position.
        alignments: Floats = (weights[:, None] * counterparts).sum(axis=0) / weights.sum()
        return alignments


def noise_threshold(document_count: int) -> float:
    """The score that an unrelated query's best match rarely exceeds. Larger journals produce more chance matches."""
    return min(0.31 + 0.028 * math.log(max(document_count, 1)), 0.56)


@dataclass(frozen=True)
class Ranking:
    """Picks the best `limit` of some documents. Scores are passed in indexed by document number."""

    candidates: Integers
    limit: int
    slow_filter: CandidateFilter | None = None
    """A test too slow for all candidates, which is applied to the best until enough have passed."""

    def by_keywords(self, keywords: Floats) -> list[Hit]:
        top = self._top(keywords, self.limit)
        return _hits(top, keywords[top])

    def by_keywords_and_meaning(self, keywords: Floats, meaning: Meaning | None) -> list[Hit]:
        if meaning is None:
            return self.by_keywords(keywords)
        relative: Floats = keywords / (keywords[self.candidates].max(initial=0) or 1)
        compared = top_scoring(self.candidates, keywords, _MAX_COMPARED)
        rough = relative.copy()
        rough[compared] += meaning.cosines_for(compared)[compared]

        def relevance(numbers: Integers) -> Floats:
            cosines = meaning.cosines_for(numbers)[numbers]
            closeness: Floats = 0.35 * cosines + 0.4 * meaning.alignments(numbers)
            return closeness + 0.25 * relative[numbers]

        return self._rescored(rough, relevance, _MAX_RESCORED_BY_WORDS)

    def by_meaning(self, keywords: Floats, meaning: Meaning) -> list[Hit]:
        """The candidates closest in meaning, best first.

        Shared words close part of the gap to 1, so an entry loses nothing by having none.
        """
        cosines = meaning.cosines_for(self.candidates)

        def similarity(numbers: Integers) -> Floats:
            closeness = (cosines[numbers] + meaning.alignments(numbers)) / 2
            combined: Floats = closeness + (1 - closeness) * 0.5 * keywords[numbers]
            return combined**_SIMILARITY_EXPONENT

        return self._rescored(keywords + cosines, similarity, _MAX_RESCORED_BY_MEANING)

    def _rescored(self, rough: Floats, score: Callable[[Integers], Floats], count: int) -> list[Hit]:
        top = self._top(rough, max(self.limit, count))
        head, rest = top[:count], top[count:]
        scores = score(head)
        order = np.lexsort((-head, -scores))
        hits = _hits(head[order], scores[order])
        if len(rest):
            # The rest keep their rough order, scaled to continue below the lowest rescored hit.
            hits += _hits(rest, scores.min() * (rough[rest] / (rough[head[-1]] or 1)))
        return hits[: self.limit]

    def _top(self, scores: Floats, count: int) -> Integers:
        if self.slow_filter is None:
            return top_scoring(self.candidates, scores, count)
        passed = self.candidates[:0]
        tried = 0
        while len(passed) < count and tried < len(self.candidates):
            best = top_scoring(self.candidates, scores, max(count, 4 * tried))
            passed = np.concatenate([passed, self.slow_filter(best[tried:])])
            tried = len(best)
        return passed[:count]


def concatenate_hits(first: list[Hit], second: list[Hit]) -> list[Hit]:
    """Both lists, with the second's scores lowered as far as it takes to keep them falling."""
    if first and second and second[0].score > first[-1].score:
        top, ceiling = second[0].score, first[-1].score
        second = [Hit(number, ceiling * (score / top)) for number, score in second]
    return first + second


def top_scoring(numbers: Integers, scores: Floats, count: int) -> Integers:
    """The `count` numbers with the highest scores, in order. In a tie, the higher number comes first."""
    candidate_scores = scores[numbers]
    if 0 < count < len(numbers):
        is_candidate = candidate_scores >= np.partition(candidate_scores, -count)[-count]
        numbers, candidate_scores = numbers[is_candidate], candidate_scores[is_candidate]
    return numbers[np.lexsort((-numbers, -candidate_scores))[:count]]


def _hits(numbers: Integers, scores: Floats) -> list[Hit]:
    return list(map(Hit, numbers.tolist(), scores.tolist()))


class Noise(NamedTuple):
    text_cosine: float
    """The mean cosine between two unrelated texts."""
    word_cosine: float
    """The cosine that one pair of words in 200 exceeds. Those pairs are mostly related."""


@lru_cache(maxsize=2)
def measure_noise(model: Model) -> Noise:
    """Measures the model on everyday words, singly and in arbitrary groups."""
    tokens, offsets = model.tokenize(EVERYDAY.split())
    vectors = np.array([model.table[tokens[start:end]].sum(axis=0) for start, end in pairwise(offsets)])
    # The list is alphabetical, so a stride keeps the forms of one word apart.
    stride = len(vectors) // _WORDS_PER_SAMPLE
    texts = np.array([vectors[first::stride].sum(axis=0) for first in range(stride)])
    return Noise(
        float(_pairwise_cosines(texts).mean()), float(np.quantile(_pairwise_cosines(vectors[::2]), 0.995))
    )


def _pairwise_cosines(vectors: Floats) -> Floats:
    unit = vectors / (np.linalg.norm(vectors, axis=1, keepdims=True) + _EPSILON)
    cosines: Floats = np.vecdot(unit[:, None], unit)[np.triu_indices(len(unit), 1)]
    return cosines
