"""`SearchIndex`, the entry point of search, with its queries."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial

import numpy as np

from gitjournal.catalog.documents import DocumentSource
from gitjournal.progress import Progress, no_progress
from gitjournal.search import ranking
from gitjournal.search.gate import Gate
from gitjournal.search.indexer import Indexer
from gitjournal.search.model import Integers
from gitjournal.search.query import Hit, Phrase, Query, Recalled, Results
from gitjournal.search.relevance import Recall
from gitjournal.search.snapshot import Allowed, Snapshot, allowed_numbers
from gitjournal.search.spelling import Speller
from gitjournal.search.topic import is_topic_word
from gitjournal.search.words import Word, words

_READ_BATCH_SIZE = 500
_MAX_READ_TO_COUNT = 1_000
_MAX_DISTINCTIVE_WORDS = 12
_MIN_SHARE_OF_WORDS = 0.4
_MIN_QUOTATION_WORDS = 4
# Unquoted words that more documents contain are a topic, and do not identify a document.
_MAX_VERBATIM = 3


class SearchIndex(Indexer):
    """Searches one source's documents by words and by meaning."""

    def search(self, query: str, *, allowed: Allowed = None, limit: int) -> Results:
        """Documents that share a word with the query and contain its phrases, best first.

        If the query is a whole sentence, those without its phrases follow, with scores of their own.
        """
        parsed, limit = Query.parse(query), max(limit, 0)
        phrases = parsed.phrases
        # A name such as `foo::bar` or `auth/login.py` ranks as a phrase.
        if not phrases and len(query.split()) == 1 and len((name := Phrase(query)).words) > 1:
            phrases = [name]
        with self.snapshot() as snapshot:
            keywords = snapshot.keywords
            # With some vectors missing, documents that have them would outrank better matches.
            meaning = snapshot.meaning(query) if snapshot.has_all_vectors else None
            rank = partial(ranking.by_words_and_meaning, keywords.scores(parsed), meaning)
            hits: list[Hit] = []
            if phrases:
                candidates = allowed_numbers(keywords.containing_all(_words_of(phrases)), allowed)
                hits = rank(candidates, limit, partial(_with_phrases, snapshot, phrases))
            matches: Integers | None = _numbers_of(hits)
            if not parsed.phrases or parsed.is_sentence():
                matches = others = allowed_numbers(keywords.containing_any(parsed.words), allowed)
                if hits:
                    others = np.setdiff1d(matches, _numbers_of(hits), assume_unique=True)
                if len(hits) < limit:
                    hits += rank(others, limit - len(hits))
            elif len(hits) == limit:
                can_count = len(candidates) <= _MAX_READ_TO_COUNT
                matches = _with_phrases(snapshot, phrases, candidates) if can_count else None
        results = Results(hits, snapshot.partial, used_model=meaning is not None)
        if matches is None:
            return results
        mask = np.zeros_like(snapshot.retired)
        mask[matches] = True
        return replace(results, matches=mask.tobytes())

    def matching(self, query: str) -> Results:
        """All documents that contain every word and phrase, in no order."""
        parsed = Query.parse(query)
        required = [*parsed.words, *_words_of(parsed.phrases)]
        with self.snapshot() as snapshot:
            numbers: Integers = np.flatnonzero(snapshot.keywords.containing_all(required) if required else [])
            if parsed.phrases:
                numbers = _with_phrases(snapshot, parsed.phrases, numbers)
        return Results([Hit(number, 1.0) for number in numbers.tolist()], not snapshot.has_all_keywords)

    def naming(self, name: str) -> list[int]:
        """The numbers of the documents that may contain a name such as `url.c`, and few others."""
        # The term for two joined words, such as `urlc`, is far rarer than either.
        name_words = list(words(name))
        joined = [Word(hint) for word in name_words[1:] for hint in word.hints]
        required = joined or [Word(word.term) for word in name_words]
        with self.snapshot() as snapshot:
            return np.flatnonzero(snapshot.keywords.containing_all(required)).tolist() if required else []

    def may_have_title(self, terms: Iterable[str], count: float) -> bool:
        """False if no document has this many of the terms in its first line. Much faster than `search`."""
        with self.snapshot() as snapshot:
            return bool(snapshot.keywords.repeated_terms(terms).max() >= count)

    def similar(self, query: str, *, allowed: Allowed = None, limit: int, threshold: float) -> Results:
        """Documents close in meaning, or without a model those of `search`, whatever the threshold."""
        parsed = Query.parse(query)
        with self.snapshot() as snapshot:
            if meaning := snapshot.meaning(query):
                # Words that the model does not know, as in a script that it never saw, still find their entries.
                related = (meaning.cosines > 0) | snapshot.keywords.containing_any(parsed.words)
                candidates = allowed_numbers(related & ~snapshot.retired, allowed)
                hits = ranking.by_meaning(
                    snapshot.keywords.scores(parsed), meaning, candidates, max(limit, 1)
                )
                weak = not hits or hits[0].score < max(threshold, ranking.noise_threshold(len(candidates)))
                hits = [hit for hit in hits[: max(limit, 0)] if hit.score >= threshold]
                return Results(hits, snapshot.partial, used_model=True, weak=weak)
        results = self.search(query, allowed=allowed, limit=limit)
        return replace(results, weak=not results.hits)

    def recall(
        self, prompt: str, *, allowed: Allowed = None, limit: int, for_hook: bool = False
    ) -> tuple[list[Recalled], Results]:
        """The documents relevant to a prompt, often none, and the search's status as a `Results` without hits."""
        with self.snapshot() as snapshot:
            if for_hook:
                transformer = self._model.transformer
                passed = Gate(snapshot, prompt, allowed, transformer).passed(limit)
                return passed, Results([], snapshot.partial, used_model=transformer is not None)
            found = Recall(snapshot, prompt, allowed).relevant(limit) or _verbatim(snapshot, prompt, allowed)
            return found[:limit], Results([], snapshot.partial, snapshot.has_all_vectors)

    @contextmanager
    def recalling(self, prompt: str, *, allowed: Allowed) -> Iterator[tuple[Recall, Results]]:
        """For several questions about one prompt, which share their work. Other queries wait meanwhile."""
        with self.snapshot() as snapshot:
            yield Recall(snapshot, prompt, allowed), Results([], snapshot.partial, snapshot.has_all_vectors)

    def related(self, query: str, *, allowed: Allowed = None) -> Results:
        """The few documents that paraphrase the query without using any of its topic words."""
        asked = Query.parse(query).words
        with self.snapshot() as snapshot:
            # A long query that one document has word for word is a quotation, such as a title or an error. Other
            # documents that seem close to it only share parts of words.
            is_long = len(asked) >= _MIN_QUOTATION_WORDS
            if is_long and len(allowed_numbers(snapshot.keywords.containing_all(asked), allowed)):
                return Results([])
            return Results(Recall(snapshot, query, allowed).paraphrases())

    def with_similar_words(self, text: str, *, limit: int) -> Results:
        """Documents that contain many of the text's words. Much faster than `search`, since every write calls it."""
        # Long words are mostly rare ones, which are the most distinctive and the cheapest to look up.
        terms = dict.fromkeys(word.term for word in Query.parse(text).words)
        longest = [Word(term) for term in sorted(terms, key=len, reverse=True)[:_MAX_DISTINCTIVE_WORDS]]
        with self.snapshot() as snapshot:
            candidates = snapshot.keywords.containing_at_least(
                len(longest) * _MIN_SHARE_OF_WORDS or 1, longest
            )
            scores = snapshot.keywords.scores(Query(longest, []))
        hits = ranking.by_words_and_meaning(scores, None, np.flatnonzero(candidates), limit)
        return Results(hits, not snapshot.has_all_keywords)

    def corrections(self, text: str, *, allowed: Allowed) -> dict[str, str]:
        """The replacement for each word that no allowed document has, which may be the word itself."""
        with self.snapshot() as snapshot:
            # An unknown word may be in a segment that is missing.
            return Speller(snapshot, allowed).corrections(text) if snapshot.has_all_keywords else {}

    def complete_last_word(self, text: str, *, allowed: Allowed) -> str:
        """The text completed, if it is the start of one word, for search as you type."""
        with self.snapshot() as snapshot:
            return Speller(snapshot, allowed).complete_last_word(text) if snapshot.has_all_keywords else text

    def vector_count(self) -> int:
        """How many live documents have vectors. None do until the model is ready."""
        with self.snapshot() as snapshot:
            return sum(int((~snapshot.retired[segment.numbers]).sum()) for segment in snapshot.vectors)


class PastSearch(SearchIndex):
    """Searches an earlier state of the documents, without writing anything.

    It uses today's segments with the later documents masked, and one more, in memory, for the texts that are gone.
    `source` continues the present index's own: it has retired some numbers, and given out higher ones.
    """

    def __init__(self, present: SearchIndex, source: DocumentSource) -> None:
        super().__init__(present.folder, source, present._model)
        with present.snapshot() as snapshot:
            state, last = snapshot.state, snapshot.state.version.last_number
        past_state = replace(
            state,
            version=source.version(),
            retirements=np.array(source.retired_since(0), np.intp),
            keywords=state.keywords.continued_by(source, last),
            vectors=state.vectors and state.vectors.continued_by(source, last),
        )
        self._past = Snapshot(past_state, source)

    def update(self, progress: Progress = no_progress) -> int:
        """Saves nothing: old text must never reach the disk, where a purge would miss it."""
        return self._past.keywords.count

    def _current_snapshot(self) -> Snapshot:
        return self._past


def _verbatim(snapshot: Snapshot, text: str, allowed: Allowed) -> list[Recalled]:
    """The documents that contain the whole text word for word, if it is quoted or only a few do. Newest first."""
    query, phrase = Query.parse(text), Phrase(text)
    if not (
        query.phrases or any(map(is_topic_word, query.words)) or len(phrase.words) >= _MIN_QUOTATION_WORDS
    ):
        return []
    candidates = allowed_numbers(snapshot.keywords.containing_all(phrase.words), allowed)
    if len(phrase.words) == 1 and len(candidates) > _MAX_VERBATIM and not query.phrases:
        return []
    numbers = _with_phrases(snapshot, [phrase], candidates[-_READ_BATCH_SIZE:]).tolist()
    if len(numbers) > _MAX_VERBATIM and not query.phrases:
        return []
    return [Recalled(number, [word.term for word in query.words], []) for number in reversed(numbers)]


def _with_phrases(snapshot: Snapshot, phrases: Sequence[Phrase], numbers: Integers) -> Integers:
    """The documents that contain every phrase. The index stores no positions, so this reads their text."""
    documents = snapshot.read(numbers, _READ_BATCH_SIZE)
    matching = (document for document in documents if all(phrase.is_in(document) for phrase in phrases))
    return np.array([document.number for document in matching], np.intp)


def _words_of(phrases: Sequence[Phrase]) -> list[Word]:
    return [word for phrase in phrases for word in phrase.words]


def _numbers_of(hits: Sequence[Hit]) -> Integers:
    return np.array([hit.number for hit in hits], np.intp)
