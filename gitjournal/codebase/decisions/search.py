"""Searches a set of decision records by their words."""

import hashlib
import json
import os
import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from gitjournal.catalog.documents import Document, Version
from gitjournal.codebase.decisions.record import Decision
from gitjournal.git.disk import remove_tree
from gitjournal.search.engine import SearchIndex
from gitjournal.search.model_loader import ModelLoader
from gitjournal.search.query import Query, Results
from gitjournal.search.topic import can_identify_topic, topic_weight
from gitjournal.search.words import Word, words

_MAX_INDEXES = 8
_MAX_CHARACTERS = 20_000
_MIN_TITLE_TERMS = 3
# Every record has these headings and words, so they say nothing of its subject.
_BOILERPLATE = re.compile(
    r"^#+ +(context( and problem statement)?|decision( drivers| outcome)?|considered options|links|more information"
    r"|(positive |negative )?consequences|pros and cons of the options) *$"
    r"|\b(adrs?|chosen option|(good|bad|neutral), because)\b|https?://[^\s)>]+",
    re.IGNORECASE | re.MULTILINE,
)


class Match(NamedTuple):
    paths: list[str]
    """A record, then its near-copies."""
    terms: list[str]


class _Documents:
    """A `DocumentSource` that never changes."""

    def __init__(self, texts: Sequence[str]) -> None:
        self._all = [Document(number, text, ()) for number, text in enumerate(texts, 1)]
        self._version = Version(hashlib.sha256(json.dumps(texts).encode()).hexdigest()[:16], len(texts), 0)

    def version(self) -> Version:
        return self._version

    def documents_after(self, number: int, limit: int) -> list[Document]:
        return self._all[number : number + limit]

    def documents(self, numbers: Sequence[int]) -> list[Document]:
        return [self._all[number - 1] for number in numbers]

    def retired_since(self, retirements: int) -> list[int]:
        return []


class DecisionSearch:
    """The search index of a set of records, in a folder under `indexes` that is named after their texts.

    Worktrees and processes with the same records share one index, and the others never touch it.
    """

    def __init__(self, records: Mapping[str, Decision], indexes: Path, model: ModelLoader) -> None:
        self._paths = list(records)
        self._titles = [record.title for record in records.values()]
        source = _Documents([_searched_text(record) for record in records.values()])
        folder = indexes / source.version().generation
        # Where nothing can be written, the index is kept in memory.
        with suppress(OSError):
            folder.mkdir(parents=True, exist_ok=True)
            os.utime(folder)
            for old in sorted(indexes.iterdir(), key=lambda folder: folder.stat().st_mtime)[:-_MAX_INDEXES]:
                remove_tree(old, ignore_errors=True)
        self._index = SearchIndex(folder, source, model)

    def recall(self, prompt: str, limit: int, *, for_hook: bool = False) -> tuple[list[Match], Results]:
        """The records relevant to a prompt, often none, and the search results."""
        recalled, results = self._index.recall(prompt, limit=limit, for_hook=for_hook)
        if results.partial:
            self._index.update()
            recalled, results = self._index.recall(prompt, limit=limit, for_hook=for_hook)
        query = Query.parse(prompt)
        title_terms = [self._title_terms(result.number, query) for result in recalled]
        # Records are long and share vocabulary, so after the best match only those with a related title count.
        matches = [
            Match([self._paths[number - 1] for number in (result.number, *result.copies)], result.terms)
            for result, subjects in zip(recalled, title_terms, strict=True)
            if result is recalled[0] or len(subjects) > 1 or subjects & title_terms[0]
        ]
        return matches or self._by_title(query)[:limit], results

    def ranked(self, prompt: str, paths: Collection[str]) -> list[str]:
        """Those of these records that share a word with the prompt, best first."""
        allowed = [number for number, path in enumerate(self._paths, 1) if path in paths]
        hits = self._index.search(prompt, allowed=allowed, limit=len(allowed)).hits
        return [self._paths[hit.number - 1] for hit in hits]

    def _by_title(self, query: Query) -> list[Match]:
        """The records whose title contains every term of the prompt, even if the terms are common words."""
        asked = _terms(query.words)
        if len(asked) < 2:
            return []
        return [
            Match([path], asked)
            for path, title in zip(self._paths, self._titles, strict=True)
            if _matched_terms(title, query).issuperset(asked)
            and len(asked) >= min(_MIN_TITLE_TERMS, len(_terms(words(title))))
        ]

    def _title_terms(self, number: int, query: Query) -> set[str]:
        """The query's distinctive terms that a record has in its title."""
        in_title = _matched_terms(_BOILERPLATE.sub("", self._titles[number - 1]), query)
        return {
            word.term
            for word in query.words
            if word.term in in_title and can_identify_topic([word], query.words)
        }


def _matched_terms(text: str, query: Query) -> set[str]:
    return set[str]().union(*map(query.matcher(text), text.split()))


def _terms(all_words: Iterable[Word]) -> list[str]:
    """Each term once, without stop words."""
    return list(dict.fromkeys(word.term for word in all_words if topic_weight(word)))


def _searched_text(record: Decision) -> str:
    """The text to index. The title comes first, since the relevance check treats the first sentence as the subject."""
    return _BOILERPLATE.sub("", f"{record.title}\n{record.body[:_MAX_CHARACTERS]}")
