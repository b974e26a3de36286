"""`SearchIndex`, the entry point of search, and the `Snapshot` that runs its queries at one version of the source."""

import threading
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from gitjournal.catalog.documents import DocumentSource
from gitjournal.progress import Progress, no_progress
from gitjournal.search.gate import Gate
from gitjournal.search.indexer import Indexer, IndexingThread, IndexState, Stopped, YieldingPause
from gitjournal.search.keywords import KeywordScorer
from gitjournal.search.model import Integers, Mask
from gitjournal.search.model_loader import ModelLoader
from gitjournal.search.query import Hit, Phrase, Query, Recalled, Results, name_as_phrase
from gitjournal.search.ranking import CandidateFilter, Meaning, Ranking, concatenate_hits, noise_threshold
from gitjournal.search.relevance import Recall
from gitjournal.search.segments import GenerationChanged, Pause, Segment, SegmentSet, Span, Store, no_pause
from gitjournal.search.spelling import Speller
from gitjournal.search.topic import CONVERSATION_WEIGHT, topic_text, topic_weight, without_usual_path_parts
from gitjournal.search.words import Word, detect_language, words

if TYPE_CHECKING:
    from gitjournal.search.transformer import Transformer

_READ_BATCH_SIZE = 500
_MAX_READ_TO_COUNT = 1_000
_MAX_DISTINCTIVE_WORDS = 12
_MIN_SHARE_OF_WORDS = 0.4
_MIN_QUOTATION_WORDS = 4
# Unquoted words that more documents contain are a topic, and do not identify a document.
_MAX_VERBATIM = 3

_MAX_INLINE_BACKLOG = 512
_MAX_RECENT_SPAN_SIZE = 64
_MIN_BACKLOG_TO_SAVE = 32


class SearchIndex:
    """Searches one source's documents by words and by meaning.

    Every method is thread-safe, and every query sees what any process has written before it.
    `folder` is disposable, and may be shared with other processes. `allowed` lists the document numbers that
    may be found; None allows all.
    """

    def __init__(self, folder: Path, source: DocumentSource, model: ModelLoader) -> None:
        self.folder = folder
        self._source = source
        self._model = model
        self._store = Store(folder)
        self._indexer = Indexer(self._store, source, model)
        # Queries run one at a time, since they share caches. Builders never take this lock.
        self._lock = threading.Lock()
        self._snapshot: Snapshot | None = None
        self._background: IndexingThread | None = None

    def search(self, query: str, *, allowed: Collection[int] | None = None, limit: int) -> Results:
        """Documents that share a word with the query and contain its phrases, best first.

        If the query is a whole sentence, those without its phrases follow.
        """
        with self._lock:
            return self._current_snapshot().search(query, allowed, limit)

    def matching(self, query: str) -> Results:
        """All documents that contain every word and phrase, in no order."""
        with self._lock:
            return self._current_snapshot().matching(query)

    def naming(self, name: str) -> list[int]:
        """The numbers of the documents that may contain a name such as `url.c`, and few others."""
        with self._lock:
            return self._current_snapshot().naming(name)

    def may_have_title(self, terms: Iterable[str], count: float) -> bool:
        """False if no document has this many of the terms in its first line. Much faster than `search`."""
        with self._lock:
            return self._current_snapshot().may_have_title(terms, count)

    def similar(
        self, query: str, *, allowed: Collection[int] | None = None, limit: int, threshold: float
    ) -> Results:
        """Documents close in meaning, or without a model those of `search`, whatever the threshold."""
        with self._lock:
            return self._current_snapshot().similar(query, allowed, limit, threshold)

    def recall(
        self, prompt: str, *, allowed: Collection[int] | None = None, limit: int, for_hook: bool = False
    ) -> tuple[list[Recalled], Results]:
        """The documents relevant to a prompt, often none, and the search's status as a `Results` without hits."""
        if for_hook:
            with self._lock:
                snapshot, transformer = self._current_snapshot(), self._model.transformer
                passed = snapshot.gate(prompt, allowed, transformer).passed(limit)
                return passed, Results([], snapshot.partial, used_model=transformer is not None)
        with self.recalling(prompt, allowed=allowed) as (recall, results):
            relevant = recall.relevant(limit)
        with self._lock:
            return relevant or self._current_snapshot().verbatim(prompt, allowed, limit), results

    @contextmanager
    def recalling(self, prompt: str, *, allowed: Collection[int] | None) -> Iterator[tuple[Recall, Results]]:
        """For several questions about one prompt, which share their work. Other queries wait meanwhile."""
        with self._lock:
            snapshot = self._current_snapshot()
            yield snapshot.recall(prompt, allowed), Results([], snapshot.partial, snapshot.has_vectors)

    def related(self, query: str, *, allowed: Collection[int] | None = None) -> Results:
        """The few documents that paraphrase the query without using any of its topic words."""
        with self._lock:
            return Results(self._current_snapshot().related(query, allowed))

    def with_similar_words(self, text: str, *, limit: int) -> Results:
        """Documents that contain many of the text's words. Much faster than `search`, since every write calls it."""
        with self._lock:
            return self._current_snapshot().with_similar_words(text, limit)

    def corrections(self, text: str, *, allowed: Collection[int] | None) -> dict[str, str]:
        """The replacement for each word that no allowed document has, which may be the word itself."""
        with self._lock:
            speller = self._current_snapshot().speller(allowed)
            return speller.corrections(text) if speller else {}

    def complete_last_word(self, text: str, *, allowed: Collection[int] | None) -> str:
        """The text completed, if it is the start of one word, for search as you type."""
        with self._lock:
            speller = self._current_snapshot().speller(allowed)
            return speller.complete_last_word(text) if speller else text

    def vector_count(self) -> int:
        """How many live documents have vectors. None do until the model is ready."""
        with self._lock:
            return self._current_snapshot().vector_count()

    def update(self, progress: Progress = no_progress) -> int:
        """Puts everything on disk, with vectors if the model is ready. Returns the number of live documents."""
        self._indexer.update(progress, self._pause())
        return self._document_count()

    def update_until(self, must_stop: Callable[[], bool]) -> None:
        """Like `update`, but ends soon after `must_stop` returns True. Finished segments are kept."""
        with suppress(Stopped):
            self._indexer.update(no_progress, YieldingPause(must_stop))

    def rebuild(self, progress: Progress = no_progress) -> int:
        """Discards the index, then builds it as `update` does."""
        self._indexer.rebuild(progress, self._pause())
        return self._document_count()

    def start_background(self) -> None:
        """Loads the model and leaves large builds to a thread, so that no query waits for either."""
        with self._lock:
            if self._background is None:
                self._background = IndexingThread(self._indexer)
                self._model.when_ready(self._background.wake)
                self._background.start()
        self._model.start()

    def wake(self) -> None:
        """Tells the background thread, if there is one, that the source changed."""
        if background := self._background:
            background.wake()

    def close(self) -> None:
        with self._lock:
            if self._background:
                self._background.stop()
            self._background = self._snapshot = None
            self._indexer.forget()

    def _pause(self) -> Pause:
        """Only a server has other threads to yield to."""
        return YieldingPause() if self._background else no_pause

    def _document_count(self) -> int:
        with self._lock:
            return self._current_snapshot().document_count()

    def _current_snapshot(self) -> "Snapshot":
        if self._background:
            # Retries a load that failed.
            self._model.start()
        if self._store.mapped_file_changed():
            self._indexer.forget()
        state = self._indexer.state()
        snapshot = self._snapshot
        if snapshot is None or snapshot.state is not state or snapshot.partial or not self._store.exists():
            snapshot = self._snapshot = self._fresh_snapshot()
        if snapshot.partial and self._background:
            self._background.wake(urgent=True)
        return snapshot

    def _fresh_snapshot(self) -> "Snapshot":
        while True:
            state = self._indexer.state()
            with suppress(GenerationChanged):
                self._catch_up(state)
                return Snapshot(state, self._source)

    def _catch_up(self, state: IndexState) -> None:
        last = state.version.last_number
        for segment_set in state.segment_sets:
            self._index_backlog(segment_set, last)
        if self._background:
            self._background.wake()
        elif last and any(
            segment_set.unsaved_count(last) >= min(last, _MIN_BACKLOG_TO_SAVE)
            for segment_set in state.segment_sets
        ):
            self._indexer.build_unless_busy()

    def _index_backlog(self, segment_set: SegmentSet[Any], last_number: int) -> None:
        """Indexes a small backlog in memory, and of a large one only the newest documents."""
        gaps = segment_set.load(last_number)
        if not self._is_small(gaps):
            # Another process may just have replaced the missing segments with a larger one.
            gaps = segment_set.load(last_number)
            if not self._is_small(gaps):
                gaps = [gap for gap in gaps if gap.size <= _MAX_RECENT_SPAN_SIZE]
        segment_set.index_in_memory(gaps)

    def _is_small(self, gaps: list[Span]) -> bool:
        if sum(gap.size for gap in gaps) <= _MAX_INLINE_BACKLOG:
            return True
        # After many edits, most numbers are retired.
        return (
            len(self._source.documents_after(gaps[0].first - 1, _MAX_INLINE_BACKLOG + 1))
            <= _MAX_INLINE_BACKLOG
        )


class PastSearch(SearchIndex):
    """Searches an earlier state of the documents, without writing anything.

    It uses today's segments with the later documents masked, and one more, in memory, for the texts that are gone.
    `source` continues the present index's own: it has retired some numbers, and given out higher ones.
    """

    def __init__(self, present: SearchIndex, source: DocumentSource) -> None:
        super().__init__(present.folder, source, present._model)
        with present._lock:
            state = present._current_snapshot().state
        # Copied now, since later writes give the present index other texts under the same numbers.
        self._present = replace(
            state,
            keywords=state.keywords.copy_for(source),
            vectors=state.vectors and state.vectors.copy_for(source),
        )

    def update(self, progress: Progress = no_progress) -> int:
        """Saves nothing: old text must never reach the disk, where a purge would miss it."""
        return self._document_count()

    def _current_snapshot(self) -> "Snapshot":
        if self._snapshot is None:
            version = self._source.version()
            last_indexed = self._present.version.last_number
            if version.last_number > last_indexed:
                for segment_set in self._present.segment_sets:
                    segment_set.index_in_memory([Span(last_indexed + 1, version.last_number - last_indexed)])
            retirements = np.array(self._source.retired_since(0), np.intp)
            state = replace(self._present, version=version, retirements=retirements)
            self._snapshot = Snapshot(state, self._source)
        return self._snapshot


class Snapshot:
    """The index at one version of the catalog. `SearchIndex` documents each query."""

    def __init__(self, state: IndexState, source: DocumentSource) -> None:
        self.state = state
        self._source = source
        last = state.version.last_number
        keywords = self._keyword_segments = state.keywords.segments(last)
        self._vectors = state.vectors.segments(last) if state.vectors else []
        # Documents that are newer than the state's version count as retired until the next snapshot.
        size = max(last + 1, _end_number(keywords), _end_number(self._vectors))
        self._retired = np.concatenate([state.retired, np.ones(size - last - 1, np.bool_)])
        self._keywords = KeywordScorer(keywords, self._retired)
        self._has_all_keywords = _covers(keywords, last)
        self._has_all_vectors = _covers(self._vectors, last)
        self.partial = not self._has_all_keywords or (state.model is not None and not self._has_all_vectors)

    @property
    def has_vectors(self) -> bool:
        return self.state.model is not None and self._has_all_vectors

    def document_count(self) -> int:
        return self._keywords.count

    def vector_count(self) -> int:
        return sum(int(np.count_nonzero(~self._retired[segment.numbers])) for segment in self._vectors)

    def search(self, text: str, allowed: Collection[int] | None, limit: int) -> Results:
        query = Query.parse(text)
        scores = self._keywords.scores(query)
        # With some vectors missing, documents that have them would outrank better matches.
        meaning = self._meaning(text) if self._has_all_vectors else None

        def rank(candidates: Mask, count: int, slow_filter: CandidateFilter | None = None) -> list[Hit]:
            ranking = Ranking(_allowed_numbers(candidates, allowed), max(count, 0), slow_filter)
            return ranking.by_keywords_and_meaning(scores, meaning)

        hits: list[Hit] = []
        if phrases := query.phrases or name_as_phrase(text):
            candidates = self._keywords.containing_all(word for phrase in phrases for word in phrase.words)
            hits = rank(candidates, limit, partial(self._filter_by_phrases, phrases))
        if len(hits) < limit and (not query.phrases or query.is_sentence()):
            without_phrase = self._keywords.containing_any(query.words)
            without_phrase[[hit.number for hit in hits]] = False
            hits = concatenate_hits(hits, rank(without_phrase, limit - len(hits)))
        matches = self._match_mask(query, allowed, hits if len(hits) < limit else None)
        return Results(hits, self.partial, used_model=meaning is not None, matches=matches)

    def _match_mask(
        self, query: Query, allowed: Collection[int] | None, all_hits: list[Hit] | None
    ) -> bytes | None:
        """A mask of every match, for counting. None if that would mean reading too many documents."""
        matches = np.zeros_like(self._retired)
        if all_hits is not None:
            matches[[hit.number for hit in all_hits]] = True
        elif not query.phrases or query.is_sentence():
            matches[_allowed_numbers(self._keywords.containing_any(query.words), allowed)] = True
        else:
            candidates = self._keywords.containing_all(
                word for phrase in query.phrases for word in phrase.words
            )
            if len(numbers := _allowed_numbers(candidates, allowed)) > _MAX_READ_TO_COUNT:
                return None
            matches[self._filter_by_phrases(query.phrases, numbers)] = True
        return matches.tobytes()

    def matching(self, text: str) -> Results:
        query = Query.parse(text)
        words = [*query.words, *(word for phrase in query.phrases for word in phrase.words)]
        numbers = np.flatnonzero(self._keywords.containing_all(words)) if words else np.empty(0, np.intp)
        matches = self._filter_by_phrases(query.phrases, numbers) if query.phrases else numbers
        return Results([Hit(number, 1.0) for number in matches.tolist()], not self._has_all_keywords)

    def naming(self, name: str) -> list[int]:
        # The term for two joined words, such as `urlc`, is far rarer than either.
        name_words = list(words(name))
        joined = [Word(hint) for word in name_words[1:] for hint in word.hints]
        required = joined or [Word(word.term) for word in name_words]
        return np.flatnonzero(self._keywords.containing_all(required)).tolist() if required else []

    def similar(self, text: str, allowed: Collection[int] | None, limit: int, threshold: float) -> Results:
        meaning = self._meaning(text)
        if meaning is None:
            results = self.search(text, allowed, limit)
            return replace(results, weak=not results.hits)
        query = Query.parse(text)
        # Words that the model does not know, as in a script that it never saw, still find their entries.
        related = (meaning.cosines > 0) | self._keywords.containing_any(query.words)
        ranking = Ranking(_allowed_numbers(related & ~self._retired, allowed), max(limit, 1))
        hits = ranking.by_meaning(self._keywords.scores(query), meaning)
        weak = not hits or hits[0].score < max(threshold, noise_threshold(len(ranking.candidates)))
        hits = [hit for hit in hits[: max(limit, 0)] if hit.score >= threshold]
        return Results(hits, self.partial, used_model=True, weak=weak)

    def recall(self, text: str, allowed: Collection[int] | None) -> Recall:
        text = without_usual_path_parts(text)
        topic = topic_text(text)
        model = self.state.model
        # An English model finds any two German texts alike.
        knows_language = model and (not detect_language(text.split()).languages or model.is_multilingual)
        meaning = self._meaning(topic) if knows_language and self._has_all_vectors else None
        numbers = _allowed_numbers(self._keywords.live, allowed if topic else ())
        return Recall(
            text,
            Query.parse(text),
            self._keywords,
            meaning if meaning and meaning.is_known else None,
            model,
            self._source,
            numbers,
        )

    def verbatim(self, text: str, allowed: Collection[int] | None, limit: int) -> list[Recalled]:
        """The documents that contain the whole text word for word, if it is quoted or only a few do."""
        query, phrase = Query.parse(text), Phrase(text)
        has_topic = any(topic_weight(word) > CONVERSATION_WEIGHT for word in query.words)
        if not (query.phrases or has_topic or len(phrase.words) >= _MIN_QUOTATION_WORDS):
            return []
        candidates = _allowed_numbers(self._keywords.containing_all(phrase.words), allowed)
        if len(phrase.words) == 1 and len(candidates) > _MAX_VERBATIM and not query.phrases:
            return []
        numbers = self._filter_by_phrases([phrase], candidates[-_READ_BATCH_SIZE:]).tolist()
        if len(numbers) > _MAX_VERBATIM and not query.phrases:
            return []
        return [Recalled(number, [word.term for word in query.words], []) for number in numbers[::-1][:limit]]

    def may_have_title(self, terms: Iterable[str], count: float) -> bool:
        return bool(self._keywords.repeated_terms(terms).max() >= count)

    def gate(self, text: str, allowed: Collection[int] | None, transformer: "Transformer | None") -> Gate:
        numbers = _allowed_numbers(self._keywords.live, allowed)
        return Gate(text, self._keywords, self._source, numbers, transformer)

    def related(self, text: str, allowed: Collection[int] | None) -> list[Hit]:
        # A long query that one document has word for word is a quotation, such as a title or an error. Other
        # documents that seem close to it only share parts of words.
        words = Query.parse(text).words
        if len(words) >= _MIN_QUOTATION_WORDS and len(
            _allowed_numbers(self._keywords.containing_all(words), allowed)
        ):
            return []
        return self.recall(text, allowed).paraphrases()

    def with_similar_words(self, text: str, limit: int) -> Results:
        # Long words are mostly rare ones, which are the most distinctive and the cheapest to look up.
        terms = dict.fromkeys(word.term for word in Query.parse(text).words)
        distinctive = [Word(term) for term in sorted(terms, key=len, reverse=True)[:_MAX_DISTINCTIVE_WORDS]]
        candidates = self._keywords.containing_at_least(
            max(len(distinctive) * _MIN_SHARE_OF_WORDS, 1), distinctive
        )
        hits = Ranking(np.flatnonzero(candidates), limit).by_keywords(
            self._keywords.scores(Query(distinctive, []))
        )
        return Results(hits, not self._has_all_keywords)

    def speller(self, allowed: Collection[int] | None) -> Speller | None:
        """None while keyword segments are missing, since an unknown word may be in one of them."""
        if not self._has_all_keywords:
            return None
        visible = self._keywords.live
        if allowed is not None:
            visible = np.zeros_like(visible)
            visible[_allowed_numbers(self._keywords.live, allowed)] = True
        return Speller(self._keyword_segments, self._keywords, self._source, self.state.model, visible)

    def _meaning(self, text: str) -> Meaning | None:
        model = self.state.model
        return Meaning(model, self._vectors, text, len(self._retired)) if model else None

    def _filter_by_phrases(self, phrases: Sequence[Phrase], numbers: Integers) -> Integers:
        """The documents that contain every phrase. The index stores no positions, so this reads their text."""
        matching = [
            document.number
            for first in range(0, len(numbers), _READ_BATCH_SIZE)
            for document in self._source.documents(numbers[first : first + _READ_BATCH_SIZE].tolist())
            if all(phrase.is_in(document) for phrase in phrases)
        ]
        return numbers[np.isin(numbers, matching, assume_unique=True)]


def _end_number(segments: Sequence[Segment]) -> int:
    return segments[-1].span.stop if segments else 0


def _covers(segments: Sequence[Segment], last_number: int) -> bool:
    spans = (segment.span for segment in segments)
    return sum(min(span.stop, last_number + 1) - span.first for span in spans) == last_number


def _allowed_numbers(mask: Mask, allowed: Collection[int] | None) -> Integers:
    """The numbers that are set in the mask and allowed."""
    if allowed is None:
        return np.flatnonzero(mask)
    numbers = allowed if isinstance(allowed, np.ndarray) else np.fromiter(allowed, np.intp, len(allowed))
    permitted = np.zeros_like(mask)
    permitted[numbers[(numbers > 0) & (numbers < len(mask))]] = True
    return np.flatnonzero(mask & permitted)
