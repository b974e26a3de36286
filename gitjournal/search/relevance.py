"""Decides which documents are relevant to a prompt, which is often none: a search's best hit may still be a poor one.

It serves questions that are asked on purpose, and hooks use `gate`. The decision is a logistic regression.
`python -m tests.benchmarks.fit_confidence` fits its weights again.
"""

import math
from collections.abc import Callable, Iterator
from functools import cached_property
from typing import NamedTuple

import numpy as np

from gitjournal.catalog.documents import Document
from gitjournal.search.comparison import TextSignature
from gitjournal.search.model import Floats, Integers, Mask
from gitjournal.search.passages import first_sentence
from gitjournal.search.query import Hit, Query, Recalled
from gitjournal.search.ranking import by_words_and_meaning, measure_noise, top_scoring
from gitjournal.search.snapshot import Allowed, Snapshot, allowed_numbers
from gitjournal.search.topic import (
    can_identify_topic,
    is_plain_question,
    is_topic_word,
    topic_text,
    topic_weight,
    without_usual_path_parts,
)
from gitjournal.search.words import Word, detect_language, word_pattern

# A few documents cannot show how rare a word is, so counts start from a prior.
_PRIOR_DOCUMENTS = 150
_PRIOR_FREQUENCY = 0.3
_MAX_MATCHED = 3.0
# The weights were fitted on smaller journals. Extrapolating further would suppress correct answers.
_MAX_JOURNAL_SIZE = 10_000
_OPENING_CHARACTERS = 300

# Deep enough to get past a note that was pasted every day for a year.
MAX_RANKED = 500
# Once one document is relevant, the threshold for others is lower by this much.
_COMPANION_SLACK = 1.0
_ALIGNED = 20
_MAX_RELATED = 3
# How far a counterpart must lie above chance, as a share of the way to 1: at first, and as the journal grows.
_SEARCH_MARGIN = (0.1, 0.03)
_RECALL_MARGIN = (0.17, 0.06)


class Evidence(NamedTuple):
    """The regression's features for one document, which is relevant if their weighted sum is above zero."""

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


class PromptMatch:
    """One prompt against the allowed documents: which of its words each has. `Recall` and `Gate` judge that."""

    weights: Floats
    """How much each of `words` counts."""

    def __init__(self, snapshot: Snapshot, prompt: str, allowed: Allowed) -> None:
        self.snapshot = snapshot
        self.query = Query.parse(without_usual_path_parts(prompt))
        self.numbers = allowed_numbers(snapshot.keywords.live, allowed)
        self.words = list({word.term: word for word in self.query.words if topic_weight(word)}.values())
        self.masks = [snapshot.keywords.containing_any([word]) for word in self.words]
        self.counts = np.array([np.count_nonzero(mask) for mask in self.masks])
        self.copies: dict[int, list[int]] = {}

    def rarity(self, prior_documents: int, prior_frequency: float) -> Floats:
        """Each word's rarity in the journal, which is 1 if at most one document has it."""
        documents = self.snapshot.keywords.count + prior_documents
        rarity = np.log(documents / (np.maximum(self.counts - 1, 0) + prior_frequency))
        return np.asarray(rarity / math.log(documents / prior_frequency))

    def is_matched(self, number: int) -> Mask:
        return np.array([mask[number] for mask in self.masks], np.bool_)

    def words_in(self, number: int) -> list[Word]:
        """The prompt's words that a document contains, the most distinctive first."""
        return [self.words[index] for index in self._heaviest_first if self.masks[index][number]]

    @cached_property
    def _heaviest_first(self) -> list[int]:
        return sorted(range(len(self.words)), key=lambda index: -self.weights[index])

    def distinct(self, numbers: Integers, count: int) -> Iterator[Document]:
        """The first `count` of these documents. The near-copies among them go to `copies` instead."""
        seen: dict[int, TextSignature] = {}
        for document in self.snapshot.read(numbers, count):
            signature = TextSignature.of(document.content)
            original = next((number for number, other in seen.items() if signature.is_copy_of(other)), None)
            if original is not None:
                self.copies[original].append(document.number)
                continue
            seen[document.number], self.copies[document.number] = signature, []
            yield document
            if len(seen) == count:
                return

    def recalled(
        self, number: int, confidence: float | None, shows: Callable[[Word], bool] = bool
    ) -> Recalled:
        """A document with the matched words that `shows` accepts, and with the copies that match as well."""
        matched = self.words_in(number)
        copies = [copy for copy in self.copies.get(number, ()) if set(matched) <= set(self.words_in(copy))]
        return Recalled(number, [word.term for word in matched if shows(word)], copies, confidence)


class Recall(PromptMatch):
    """Several questions about one prompt, which share their work."""

    def __init__(self, snapshot: Snapshot, prompt: str, allowed: Allowed) -> None:
        self._text = without_usual_path_parts(prompt)
        self._topic = topic_text(self._text)
        super().__init__(snapshot, prompt, allowed if self._topic else ())
        self._topic_weights = np.array(list(map(topic_weight, self.words)))
        self.weights = self._topic_weights * self.rarity(_PRIOR_DOCUMENTS, _PRIOR_FREQUENCY)
        # An English model finds any two German texts alike.
        is_foreign = detect_language(self._text.split()).languages
        is_readable = snapshot.model and (snapshot.model.is_multilingual or not is_foreign)
        meaning = snapshot.meaning(self._topic) if is_readable and snapshot.has_all_vectors else None
        self._meaning = meaning if meaning and meaning.is_known else None

    def relevant(self, limit: int) -> list[Recalled]:
        """The best documents, with near-copies grouped. Empty unless at least one is confidently relevant."""
        if not len(self.numbers):
            return []
        weights = WITH_MODEL if self._meaning else WITHOUT_MODEL
        confidences = {
            document.number: sum(weight * value for weight, value in zip(weights, evidence, strict=True))
            for document, evidence in self.weigh(max(limit, 5))
            if can_identify_topic(self.words_in(document.number), self.query.words)
        }
        if any(confidence > 0 for confidence in confidences.values()):
            numbers = [number for number, confidence in confidences.items() if confidence > -_COMPANION_SLACK]
        else:
            # Meaning alone is trusted only for a short question, since it would match most small talk.
            is_question = is_plain_question(self._text)
            numbers = [hit.number for hit in self.paraphrases(_RECALL_MARGIN)] if is_question else []
        return [self.recalled(number, confidences.get(number)) for number in numbers[:limit]]

    def on_topic(self, limit: int, among: Integers | None = None) -> list[Recalled]:
        """The best documents that contain a distinctive word of the prompt, whatever their confidence."""
        if among is None:
            best = self._best[:limit]
        else:
            # Without `assume_unique`, NumPy would import its masked arrays, which take 1 MB.
            best = self._ranked(self.numbers[np.isin(self.numbers, among, assume_unique=True)], limit)
        return [
            Recalled(number, [word.term for word in matched], [])
            for number in best.tolist()
            if can_identify_topic(matched := self.words_in(number), self.query.words)
        ]

    def weigh(self, count: int) -> list[tuple[Document, Evidence]]:
        """The first distinct documents that a search would give, each with its features."""
        documents = list(self.distinct(self._best, count))
        closeness = [0.0] * len(documents)
        if self._meaning:
            cosines = self._meaning.cosines_of(np.array([document.number for document in documents], np.intp))
            chance = measure_noise(self._meaning.model).text_cosine
            closeness = [(cosine - chance) / (1 - chance) for cosine in cosines.tolist()]
        return list(zip(documents, map(self._evidence, documents, closeness), strict=True))

    def paraphrases(self, margin: tuple[float, float] = _SEARCH_MARGIN) -> list[Hit]:
        """The documents that have a close counterpart for each word of the topic, though they share none."""
        meaning, keywords = self._meaning, self.snapshot.keywords
        typed = [match[0] for match in word_pattern().finditer(self._topic) if match[0].isalpha()]
        # Numbers and rare names split into meaningless pieces.
        if meaning is None or self.query.phrases or not meaning.model.whole_words(typed):
            return []
        has_topic_word = keywords.containing_any(filter(is_topic_word, self.query.words))
        closest = top_scoring(self.numbers[~has_topic_word[self.numbers]], meaning.cosines, _ALIGNED)
        # Larger journals produce more chance matches.
        chance = measure_noise(meaning.model).word_cosine
        threshold = chance + (1 - chance) * (margin[0] + margin[1] * math.log(1 + keywords.count / 50))
        scores = dict(zip(closest.tolist(), meaning.alignments(closest).tolist(), strict=True))
        close = sorted(
            (number for number in scores if scores[number] > threshold), key=lambda number: -scores[number]
        )
        documents = self.distinct(np.array(close, np.intp), _MAX_RELATED)
        return [Hit(document.number, scores[document.number]) for document in documents]

    @cached_property
    def _scores(self) -> Floats:
        return self.snapshot.keywords.scores(self.query)

    @cached_property
    def _best(self) -> Integers:
        return self._ranked(self.numbers, MAX_RANKED)

    def _ranked(self, numbers: Integers, limit: int) -> Integers:
        hits = by_words_and_meaning(self._scores, self._meaning, numbers[self._scores[numbers] > 0], limit)
        return np.array([hit.number for hit in hits], np.intp)

    def _evidence(self, document: Document, closeness: float) -> Evidence:
        is_matched = self.is_matched(document.number)
        opening = [*first_sentence(document.content).split(), *document.tags]
        opening_terms = self.query.terms_in(opening, document.content[:_OPENING_CHARACTERS])
        is_in_opening = is_matched & np.array([word.term in opening_terms for word in self.words], np.bool_)
        total = float(self.weights.sum()) + 0.5
        journal_size = math.log(min(max(self.snapshot.keywords.count, 1), _MAX_JOURNAL_SIZE)) / 5
        return Evidence(
            share=float(self.weights[is_matched].sum()) / total,
            matched=min(float(self._topic_weights[is_matched].sum()), _MAX_MATCHED),
            opening=math.sqrt(min(float(self._topic_weights[is_in_opening].sum()), _MAX_MATCHED)),
            unknown=float(self.weights[self.counts == 0].sum()) / total * journal_size,
            journal_size=journal_size,
            length=math.log(len(document.content) / 8 + 1) / 3,
            closeness=closeness,
        )
