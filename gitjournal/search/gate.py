"""Decides which documents a hook gives for a prompt, which is usually none. It is stricter than `relevance`.

A logistic regression judges each of a few candidates, by its words and by a small transformer. Nothing here
depends on the search model, which users can change. `python -m tests.benchmarks.fit_gate` fits the weights.
"""

import math
from collections import Counter
from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from gitjournal.catalog.documents import Document
from gitjournal.search.model import Mask
from gitjournal.search.passages import best_passage, first_sentence
from gitjournal.search.prompt_text import essential_text, is_english
from gitjournal.search.query import Recalled
from gitjournal.search.ranking import top_scoring
from gitjournal.search.relevance import MAX_RANKED, PromptMatch
from gitjournal.search.snapshot import Allowed, Snapshot
from gitjournal.search.topic import can_identify_topic, general_weight, is_topic_word
from gitjournal.search.words import Word, look_alikes_of, words

if TYPE_CHECKING:
    from gitjournal.search.transformer import Transformer

_MAX_BY_WORDS = 6
_MAX_BY_MEANING = 4
# The transformer takes a few milliseconds for each text that it has not seen.
_MAX_COMPARED = 64
_COMPARED_CHARACTERS = 300
_PRIOR_DOCUMENTS = 20
_PRIOR_FREQUENCY = 0.5
_WEIGHT_EXPONENT = 2.5
_TITLE_CHARACTERS = 200
_PASSAGE_CHARACTERS = 500
_SMALL_JOURNAL = 50
# The weights were fitted on no larger journal.
_MAX_JOURNAL_SIZE = 10_000
_BACKGROUND_RANK = 4
_UNRELATED_COSINE = 0.1
# The regression rewards a lead over the other candidates, which means nothing when all are far from the prompt.
_MIN_COSINE = 0.28
_MIN_COSINE_FOR_COMMON_WORDS = 0.45
# A candidate whose words leave it needing a higher cosine is not compared. In the benchmark's 2,000 prompts, no
# document that passed needed more than 0.55.
_MAX_NEEDED_COSINE = 0.6


class Evidence(NamedTuple):
    """The regression's features for one document. Words count by their rarity."""

    matched: float
    """How many of the prompt's words it contains."""
    opening: float
    """How many of them are in its first sentence or its tags, which state its subject."""
    share: float
    """How much of the prompt it contains."""
    background_share: float
    """The share of the fourth-best candidate, which shows what all of a project's texts have in common."""
    prompt_length: float
    document_length: float
    journal_size: float
    """Zero for a small journal. Like the two lengths, it stands for the number of chance matches."""
    is_large: float
    """Rises to 1 soon after a journal is no longer small, since chance matches grow fastest at first."""
    cosine: float | None
    """By the transformer. None if it is not loaded, or if a text is not in English."""
    background_cosine: float
    intercept: float = 1.0


WITH_TRANSFORMER = Evidence(3.28, 1.46, 0.0, 0.0, -2.48, -0.46, -0.25, -1.72, 14.42, -7.97, -0.18)
WORDS_ONLY = Evidence(4.84, 2.05, 2.52, -2.84, -2.88, -0.63, -0.03, -2.54, 0.0, 0.0, 1.98)


def confidence(evidence: Evidence) -> float:
    """Above zero if the document should be given."""
    weights = WORDS_ONLY if evidence.cosine is None else WITH_TRANSFORMER
    return sum((weight or 0) * (value or 0) for weight, value in zip(weights, evidence, strict=True))


class _Candidate(NamedTuple):
    number: int
    evidence: Evidence
    """Without the cosine and the backgrounds."""
    passage: str | None
    """What the transformer compares with the prompt, if it can."""


class Gate(PromptMatch):
    def __init__(
        self, snapshot: Snapshot, prompt: str, allowed: Allowed, transformer: "Transformer | None"
    ) -> None:
        self._text = essential_text(prompt)
        super().__init__(snapshot, self._text, allowed)
        self._transformer = transformer if is_english(self._text) else None
        # Words count more if they are in the first line, or are repeated.
        title = {word.term for word in words(self._text.partition("\n")[0][:_TITLE_CHARACTERS])}
        counts = Counter(word.term for word in words(self._text))
        self.weights = self.rarity(_PRIOR_DOCUMENTS, _PRIOR_FREQUENCY) * [
            _weight(word) * (1 if word.term in title else 0.5) * (1 + math.log(counts[word.term] or 1) / 2)
            for word in self.words
        ]
        self._candidates = list(map(self._candidate, self._best_documents()))

    def passed(self, limit: int) -> list[Recalled]:
        """The documents to give, the most convincing first, with near-copies grouped."""
        if not self._may_any_pass():
            return []
        scores = {number: confidence(evidence) for number, evidence in self.weigh()}
        best = sorted(scores, key=lambda number: -scores[number])[:limit]
        return [self.recalled(number, scores[number], is_topic_word) for number in best if scores[number] > 0]

    def weigh(self) -> list[tuple[int, Evidence]]:
        """The numbers of the candidates, each with its features."""
        cosines = self._cosines([candidate.passage for candidate in self._candidates])
        backgrounds = {
            "background_share": _background([evidence.share for _, evidence, _ in self._candidates], 0.0),
            "background_cosine": _background([cosine or 0 for cosine in cosines], _UNRELATED_COSINE),
        }
        return [
            (number, evidence._replace(cosine=cosine, **backgrounds))
            for (number, evidence, _), cosine in zip(self._candidates, cosines, strict=True)
            if self._shares_subject(number, cosine)
        ]

    def _may_any_pass(self) -> bool:
        """Whether a candidate would pass against the lowest background. Most prompts end here, with few vectors."""

        def passes(candidate: _Candidate, cosine: float | None) -> bool:
            evidence = candidate.evidence._replace(cosine=cosine, background_cosine=_UNRELATED_COSINE)
            return confidence(evidence) > 0 and self._shares_subject(candidate.number, cosine)

        likely = [
            candidate
            for candidate in self._candidates
            if candidate.passage is None or passes(candidate, _MAX_NEEDED_COSINE)
        ]
        return any(map(passes, likely, self._cosines([candidate.passage for candidate in likely])))

    def _best_documents(self) -> list[Document]:
        """Those with the most words, and in a small journal the closest in meaning, which may share no word."""
        keywords = self.snapshot.keywords
        if not (topic := list(filter(is_topic_word, self.words))):
            return []
        numbers = self.numbers[keywords.containing_any(topic)[self.numbers]]
        scores = np.zeros(len(keywords.live))
        weighted = (weight * mask[numbers] for mask, weight in zip(self.masks, self.weights, strict=True))
        scores[numbers] = sum(weighted) / np.sqrt(keywords.saturation[numbers])
        best = list(self.distinct(top_scoring(numbers, scores, MAX_RANKED), _MAX_BY_WORDS))
        if self._transformer is None or len(self.numbers) > _MAX_COMPARED:
            return best
        documents = self.snapshot.source.documents(self.numbers.tolist())
        openings = [essential_text(document.content.strip()[:_COMPARED_CHARACTERS]) for document in documents]
        cosines = self._cosines([opening if is_english(opening) else None for opening in openings])
        closest = sorted(zip(documents, cosines, strict=True), key=lambda pair: -(pair[1] or 0))
        taken = set(self.copies).union(*self.copies.values())
        return best + [document for document, _ in closest[:_MAX_BY_MEANING] if document.number not in taken]

    def _shares_subject(self, number: int, cosine: float | None) -> bool:
        """Whether the document shares a distinctive word with the prompt, or is close enough to do without."""
        matched = self.words_in(number)
        if cosine is None:
            return can_identify_topic(matched, self.query.words)
        weights = [general_weight(word) for word in matched if is_topic_word(word)]
        if 1 in weights:
            return True
        is_specific = len(weights) > 1 or 1 in map(general_weight, self.words)
        return cosine >= (_MIN_COSINE if is_specific else _MIN_COSINE_FOR_COMMON_WORDS)

    def _candidate(self, document: Document) -> _Candidate:
        # A short prompt may not show its language, but `die` in a German document is never a match.
        function_words = look_alikes_of(document.content[:_PASSAGE_CHARACTERS])
        for word, mask in zip(self.words, self.masks, strict=True):
            if word.term in function_words:
                mask[document.number] = False
        content = document.content.strip()
        opening, is_matched = first_sentence(content), self.is_matched(document.number)
        # A long document is judged by its opening and one passage, so that it does not win by length.
        passage = best_passage(content, self._text, _PASSAGE_CHARACTERS)
        if passage != content:
            passage = passage if passage.startswith(opening) else f"{opening}\n{passage}"
            is_matched &= self._occur_in([passage, *document.texts[1:]], content)
        is_in_opening = is_matched & self._occur_in([opening, *document.tags], content)
        matched = float(self.weights[is_matched].sum())
        passage = essential_text(passage)
        size = min(max(self.snapshot.keywords.count, _SMALL_JOURNAL), _MAX_JOURNAL_SIZE)
        evidence = Evidence(
            matched=math.log1p(matched),
            opening=math.sqrt(self.weights[is_in_opening].sum()),
            share=matched / (float(self.weights.sum()) + 0.5),
            background_share=0.0,
            prompt_length=math.log1p(sum(map(general_weight, self.words))),
            document_length=math.log1p(sum(_weight(word) ** 2 for word in set(words(passage)))),
            journal_size=math.log(size / _SMALL_JOURNAL),
            is_large=min(math.log(size / _SMALL_JOURNAL), 1),
            cosine=None,
            background_cosine=0.0,
        )
        is_comparable = self._transformer and is_english(passage)
        return _Candidate(document.number, evidence, passage if is_comparable else None)

    def _cosines(self, passages: Sequence[str | None]) -> list[float | None]:
        texts = [passage for passage in passages if passage is not None]
        cosines = iter(self._transformer.cosines(self._text, texts) if self._transformer and texts else ())
        return [None if passage is None else next(cosines) for passage in passages]

    def _occur_in(self, texts: Sequence[str], content: str) -> Mask:
        terms = self.query.terms_in(" ".join(texts).split(), content)
        found = (word.term in terms or (word.parts and terms.issuperset(word.parts)) for word in self.words)
        return np.array(list(map(bool, found)), np.bool_)


def _weight(word: Word) -> float:
    return math.pow(general_weight(word), _WEIGHT_EXPONENT)


def _background(values: list[float], floor: float) -> float:
    return max([floor, *sorted(values, reverse=True)[_BACKGROUND_RANK - 1 :]])
