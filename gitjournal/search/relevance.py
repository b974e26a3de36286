"""Decides which documents are relevant to a prompt, which is often none: a search's best hit may still be a poor one.

It serves questions that are asked on purpose, and hooks use `gate`. The decision is a logistic regression.
`python -m tests.benchmarks.fit_confidence` fits its weights again.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice
from typing import NamedTuple

import numpy as np

from gitjournal.catalog.documents import Document, DocumentSource
from gitjournal.search.comparison import TextSignature
from gitjournal.search.keywords import KeywordScorer
from gitjournal.search.model import Floats, Integers, Model
from gitjournal.search.passages import first_sentence
from gitjournal.search.query import Hit, Query, Recalled
from gitjournal.search.ranking import Meaning, Ranking, measure_noise
from gitjournal.search.topic import (
    CONVERSATION_WEIGHT,
    can_identify_topic,
    is_plain_question,
    topic_text,
    topic_weight,
)
from gitjournal.search.words import Word, word_pattern

# A few documents cannot show how rare a word is, so counts start from a prior.
_PRIOR_DOCUMENTS = 150
_PRIOR_FREQUENCY = 0.3
_MAX_MATCHED = 3.0
# The weights were fitted on smaller journals. Extrapolating further would suppress correct answers.
_MAX_JOURNAL_SIZE = 10_000
_OPENING_CHARACTERS = 300

# Deep enough to get past a note that was pasted every day for a year.
_MAX_RANKED = 500
# Once one document is relevant, the threshold for others is lower by this much.
_COMPANION_SLACK = 1.0
_ALIGNED = 20
_MAX_RELATED = 3
# How far a counterpart must lie above chance, as a share of the way to 1: at first, and as the journal grows.
_SEARCH_MARGIN = (0.1, 0.03)
_RECALL_MARGIN = (0.17, 0.06)


class Evidence(NamedTuple):
    """The regression's features for one document. Words count by their topic weight."""

    share: float
    """How much of the prompt the document contains, with the journal's rare words counting more."""
    matched: float
    """How many of the prompt's words it contains, up to three."""
    opening: float
    """How many of the prompt's words are in its first sentence or its tags, which state its subject."""
    unknown: float
    """How much of the prompt is in no document at all. This counts more in a larger journal."""
    journal_size: float
    """Larger journals produce more chance matches."""
    length: float
    """Longer documents also produce more chance matches."""
    closeness: float
    """Its cosine, on a scale from what unrelated texts get under this model to 1."""
    intercept: float = 1.0


WITH_MODEL = Evidence(3.13, 1.93, 2.3, -5.56, -5.83, -1.97, 2.63, 3.75)
WITHOUT_MODEL = Evidence(2.92, 2.38, 2.34, -5.72, -5.66, -2.04, 0, 3.18)


def confidence(evidence: Evidence, *, has_model: bool) -> float:
    """Above zero if the document is relevant."""
    weights = WITH_MODEL if has_model else WITHOUT_MODEL
    return sum(weight * value for weight, value in zip(weights, evidence, strict=True))


class _PromptWords:
    """A prompt's words, weighted by their rarity in one journal."""

    def __init__(self, query: Query, keywords: KeywordScorer) -> None:
        self._query = query
        self._words = list({word.term: word for word in query.words if topic_weight(word)}.values())
        self._masks = [keywords.containing_any([word]) for word in self._words]
        self._topic_weights = np.array(list(map(topic_weight, self._words)))
        counts = np.array([np.count_nonzero(mask) for mask in self._masks])
        documents = keywords.count + _PRIOR_DOCUMENTS
        rarity = np.log(documents / (np.maximum(counts - 1, 0) + _PRIOR_FREQUENCY))
        self._weights = self._topic_weights * rarity / math.log(documents / _PRIOR_FREQUENCY)
        self._total = float(self._weights.sum()) + 0.5
        self._journal_size = math.log(min(max(keywords.count, 1), _MAX_JOURNAL_SIZE)) / 5
        self._unknown = float(self._weights[counts == 0].sum()) / self._total
        self._by_weight = np.argsort(-self._weights, kind="stable").tolist()

    def found_in(self, number: int) -> Sequence[Word]:
        """The prompt's words that a document contains, the most distinctive first."""
        return [self._words[index] for index in self._by_weight if self._masks[index][number]]

    def evidence(self, document: Document, closeness: float) -> Evidence:
        is_matched = np.array([mask[document.number] for mask in self._masks], np.bool_)
        sentence = first_sentence(document.content)
        opening_terms = self._query.terms_in(
            [*sentence.split(), *document.tags], document.content[:_OPENING_CHARACTERS]
        )
        is_in_opening = is_matched & np.array([word.term in opening_terms for word in self._words], np.bool_)
        return Evidence(
            share=float(self._weights[is_matched].sum()) / self._total,
            matched=min(float(self._topic_weights[is_matched].sum()), _MAX_MATCHED),
            opening=math.sqrt(min(float(self._topic_weights[is_in_opening].sum()), _MAX_MATCHED)),
            unknown=self._unknown * self._journal_size,
            journal_size=self._journal_size,
            length=math.log(len(document.content) / 8 + 1) / 3,
            closeness=closeness,
        )


@dataclass(frozen=True)
class Recall:
    """One prompt against the documents with these `numbers`.

    `meaning` is that of its topic words, or None if the model is missing or does not know them.
    """

    text: str
    query: Query
    keywords: KeywordScorer
    meaning: Meaning | None
    model: Model | None
    source: DocumentSource
    numbers: Integers
    _copies: dict[int, list[int]] = field(default_factory=dict)

    def relevant(self, limit: int) -> list[Recalled]:
        """The best documents, with near-copies grouped. Empty unless at least one is confidently relevant."""
        if not len(self.numbers):
            return []
        prompt = self._prompt
        confidences = [
            (document.number, confidence(evidence, has_model=self.meaning is not None))
            for document, evidence in self.weigh(max(limit, 5))
            if can_identify_topic(prompt.found_in(document.number), self.query.words)
        ]
        if any(score > 0 for _, score in confidences):
            numbers = [number for number, score in confidences if score > -_COMPANION_SLACK]
        else:
            # Meaning alone is trusted only for a short question, since it would match most small talk.
            is_question = is_plain_question(self.text)
            numbers = [hit.number for hit in self.paraphrases(_RECALL_MARGIN)] if is_question else []
        return [
            Recalled(
                number,
                [word.term for word in matched],
                [copy for copy in self._copies[number] if set(matched) <= set(prompt.found_in(copy))],
                dict(confidences).get(number),
            )
            for number, matched in zip(numbers[:limit], map(prompt.found_in, numbers), strict=False)
        ]

    def on_topic(self, limit: int, among: Integers | None = None) -> list[Recalled]:
        """The best documents that contain a distinctive word of the prompt, whatever their confidence."""
        if among is None:
            hits = self._hits
        else:
            # Without `assume_unique`, NumPy would import its masked arrays, which take 1 MB.
            hits = self._ranked(self.numbers[np.isin(self.numbers, among, assume_unique=True)], limit)
        words_by_hit = ((hit.number, self._prompt.found_in(hit.number)) for hit in hits[:limit])
        return [
            Recalled(number, [word.term for word in matched], [])
            for number, matched in words_by_hit
            if can_identify_topic(matched, self.query.words)
        ]

    def weigh(self, count: int) -> list[tuple[Document, Evidence]]:
        """The first distinct documents that a search would give, each with its features."""
        return [
            (document, self._prompt.evidence(document, self._closeness(document.number)))
            for document in islice(distinct_documents(self.source, self._hits, count, self._copies), count)
        ]

    def paraphrases(self, margin: tuple[float, float] = _SEARCH_MARGIN) -> list[Hit]:
        """The documents that have a close counterpart for each word of the topic, though they share none."""
        if self.meaning is None or self.model is None or self.query.phrases or not self._has_known_word():
            return []
        topic = [word for word in self.query.words if topic_weight(word) > CONVERSATION_WEIGHT]
        without_topic_words = self.numbers[~self.keywords.containing_any(topic)[self.numbers]]
        closest = np.array(
            [hit.number for hit in Ranking(without_topic_words, _ALIGNED).by_keywords(self.meaning.cosines)],
            np.intp,
        )
        # Larger journals produce more chance matches.
        chance = measure_noise(self.model).word_cosine
        threshold = chance + (1 - chance) * (margin[0] + margin[1] * math.log(1 + self.keywords.count / 50))
        scored = zip(closest.tolist(), self.meaning.alignments(closest).tolist(), strict=True)
        hits = sorted(
            (Hit(number, score) for number, score in scored if score > threshold), key=lambda hit: -hit.score
        )
        distinct_numbers = {
            document.number
            for document in islice(
                distinct_documents(self.source, hits, _ALIGNED, self._copies), _MAX_RELATED
            )
        }
        return [hit for hit in hits if hit.number in distinct_numbers]

    @cached_property
    def _prompt(self) -> _PromptWords:
        return _PromptWords(self.query, self.keywords)

    @cached_property
    def _scores(self) -> Floats:
        return self.keywords.scores(self.query)

    @cached_property
    def _hits(self) -> list[Hit]:
        return self._ranked(self.numbers, _MAX_RANKED)

    def _ranked(self, numbers: Integers, limit: int) -> list[Hit]:
        scores = self._scores
        ranking = Ranking(numbers[scores[numbers] > 0], limit)
        return ranking.by_keywords_and_meaning(scores, self.meaning)

    def _has_known_word(self) -> bool:
        """Whether a topic word is a single token. Numbers and rare names split into meaningless pieces."""
        typed = [match[0] for match in word_pattern().finditer(topic_text(self.text)) if match[0].isalpha()]
        return bool(typed and self.model and (np.diff(self.model.tokenize(typed)[1]) == 1).any())

    def _closeness(self, number: int) -> float:
        if self.meaning is None or self.model is None:
            return 0.0
        chance = measure_noise(self.model).text_cosine
        return (float(self.meaning.cosines_for(np.array([number]))[number]) - chance) / (1 - chance)


def distinct_documents(
    source: DocumentSource, hits: Sequence[Hit], batch: int, copies: dict[int, list[int]]
) -> Iterator[Document]:
    """The hits' documents in order, read lazily in growing batches. Near-copies go to `copies` instead."""
    seen: dict[int, TextSignature] = {}
    while hits:
        numbers = [hit.number for hit in hits[:batch]]
        hits = hits[batch:]
        batch *= 4
        documents = {document.number: document for document in source.documents(numbers)}
        for document in filter(None, map(documents.get, numbers)):
            signature = TextSignature.of(document.content)
            original = next((number for number, other in seen.items() if signature.is_copy_of(other)), None)
            if original is None:
                seen[document.number] = signature
                copies[document.number] = []
                yield document
            else:
                copies[original].append(document.number)
