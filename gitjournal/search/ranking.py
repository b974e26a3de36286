"""Ranks documents: all candidates by a fast score, then the top ones again by a slower one that uses the model.

It also measures what the model scores for unrelated texts, since each model has its own scale.
"""

import math
from bisect import bisect_right
from collections.abc import Callable, Sequence
from functools import cached_property, lru_cache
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

CandidateFilter = Callable[[Integers], Integers]
"""Keeps some document numbers, in their order. It is slow, so it only gets the best until enough have passed."""

# Fixed, so that asking for more hits never reorders the first ones.
_MAX_RESCORED_BY_WORDS = 30
_MAX_RESCORED_BY_MEANING = 50
# A search by words compares only its best keyword matches in meaning. Comparing all does not raise nDCG@10.
_MAX_COMPARED = 400
# Raises a paraphrase with no shared word, whose cosines are near 0.2, past the usual threshold of 0.25.
_SIMILARITY_EXPONENT = 0.85

_WORDS_PER_SAMPLE = 10


class Meaning:
    """How close one query is to each document of some segments. `size` is one more than their highest number."""

    def __init__(self, model: Model, segments: Sequence[VectorSegment], query: str, size: int) -> None:
        self.model, self._size = model, size
        self._segments = [segment for segment in segments if len(segment.numbers)]
        self._firsts = [segment.span.first for segment in self._segments]
        self._tokens, repeats = np.unique(model.tokenize([query])[0], return_counts=True)
        self._weights = token_rarity(model, self._tokens, segments) * repeats.astype(np.float32)
        self._vector = pool(model, self._tokens, self._weights)
        self.is_known = bool(self._vector.any())
        """Whether the model knows any token of the query."""

    @cached_property
    def cosines(self) -> Floats:
        """By document number, the cosine of its best chunk, from 0 up."""
        cosines = np.zeros(self._size, np.float32)
        for segment in self._segments:
            # Unlike `@`, vecdot starts no BLAS threads, which stall when the cores are busy.
            of_chunks = np.vecdot(segment.vectors, self._vector)
            cosines[segment.numbers] = np.maximum.reduceat(of_chunks, segment.chunk_offsets[:-1])
        return cosines.clip(0, 1)

    def cosines_of(self, numbers: Integers) -> Floats:
        """Like `cosines[numbers]`, but faster for a few documents."""
        cosines = np.zeros(self._size, np.float32)
        ordered = np.sort(numbers).astype(np.int32)
        bounds = pairwise([*ordered.searchsorted(self._firsts).tolist(), len(ordered)])
        for segment, (first, stop) in zip(self._segments, bounds, strict=True):
            if first == stop:
                continue
            positions = segment.numbers.searchsorted(ordered[first:stop])
            positions = positions[segment.numbers.take(positions, mode="clip") == ordered[first:stop]]
            firsts = segment.chunk_offsets[positions]
            counts = segment.chunk_offsets[positions + 1] - firsts
            starts = counts.cumsum() - counts
            chunks = (firsts - starts).repeat(counts) + np.arange(counts.sum())
            of_chunks = np.vecdot(segment.vectors.take(chunks, axis=0), self._vector)
            cosines[segment.numbers[positions]] = np.maximum.reduceat(of_chunks, starts)
        return cosines[numbers].clip(0, 1)

    def alignments(self, numbers: Integers) -> Floats:
        """For each document, how well one of its chunks has a counterpart for every token of the query."""
        alignments = np.zeros(len(numbers), np.float32)
        owners, chunks = [], []
        for position, number in enumerate(numbers.tolist()):
            for chunk in filter(len, self._closest_chunks(number)):
                owners.append(position)
                chunks.append(chunk)
        if chunks and self.is_known:
            np.maximum.at(alignments, owners, self._align(chunks))
        return np.minimum(alignments, 1)

    def _closest_chunks(self, number: int) -> list[Integers]:
        if (owner := bisect_right(self._firsts, number) - 1) < 0:
            return []
        segment = self._segments[owner]
        position = int(segment.numbers.searchsorted(np.int32(number)))
        if position == len(segment.numbers) or segment.numbers[position] != number:
            return []
        first, stop = segment.chunk_offsets[position : position + 2].tolist()
        chunks = list(range(first, stop))
        if len(chunks) > _ALIGNED_CHUNKS:
            closest = np.vecdot(segment.vectors[first:stop], self._vector).argsort()[-_ALIGNED_CHUNKS:]
            chunks = (first + closest).tolist()
        offsets = segment.token_offsets
        return [segment.tokens[offsets[chunk] : offsets[chunk + 1]] for chunk in chunks]

    def _align(self, chunks: list[Integers]) -> Floats:
        table, norms = self.model.table, self.model.norms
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


def by_words_and_meaning(
    keywords: Floats,
    meaning: Meaning | None,
    candidates: Integers,
    limit: int,
    keep: CandidateFilter | None = None,
) -> list[Hit]:
    """The best candidates. `keywords` has each document's score by words."""
    if meaning is None:
        top = top_scoring(candidates, keywords, limit, keep)
        return _hits(top, keywords[top])
    relative = keywords / (keywords[candidates].max(initial=0) or 1)
    compared = top_scoring(candidates, keywords, _MAX_COMPARED)
    cosines = np.zeros_like(relative)
    cosines[compared] = meaning.cosines_of(compared)
    rough = relative + cosines
    top = top_scoring(candidates, rough, max(limit, _MAX_RESCORED_BY_WORDS), keep)
    head = top[:_MAX_RESCORED_BY_WORDS]
    if keep:
        # The filter may have left only documents that were not compared.
        cosines[head] = meaning.cosines_of(head)
    scores = 0.35 * cosines[head] + 0.4 * meaning.alignments(head) + 0.25 * relative[head]
    return _rescored(top, rough, scores)[:limit]


def by_meaning(keywords: Floats, meaning: Meaning, candidates: Integers, limit: int) -> list[Hit]:
    """The closest candidates. Shared words close part of the gap to 1, so an entry loses nothing by having none."""
    rough = keywords + meaning.cosines
    top = top_scoring(candidates, rough, max(limit, _MAX_RESCORED_BY_MEANING))
    head = top[:_MAX_RESCORED_BY_MEANING]
    closeness = (meaning.cosines[head] + meaning.alignments(head)) / 2
    scores = (closeness + (1 - closeness) * 0.5 * keywords[head]) ** _SIMILARITY_EXPONENT
    return _rescored(top, rough, scores)[:limit]


def _rescored(top: Integers, rough: Floats, scores: Floats) -> list[Hit]:
    """Sorts the first of `top` by their new scores. The rest keep their order, with scores that continue below."""
    head, rest = top[: len(scores)], top[len(scores) :]
    order = np.lexsort((-head, -scores))
    hits = _hits(head[order], scores[order])
    if len(rest):
        hits += _hits(rest, scores.min() * (rough[rest] / (rough[head[-1]] or 1)))
    return hits


def top_scoring(
    numbers: Integers, scores: Floats, count: int, keep: CandidateFilter | None = None
) -> Integers:
    """The `count` numbers with the highest scores, in order. In a tie, the higher number comes first."""
    if keep:
        passed = tried = numbers[:0]
        while len(passed) < count and len(tried) < len(numbers):
            best = top_scoring(numbers, scores, max(count, 4 * len(tried)))
            passed, tried = np.concatenate([passed, keep(best[len(tried) :])]), best
        return passed[:count]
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
