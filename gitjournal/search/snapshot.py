"""The index at one version of its source, which is all that a query reads."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from gitjournal.catalog.documents import Document, DocumentSource, Version
from gitjournal.search.keywords import KeywordScorer, KeywordSegment
from gitjournal.search.model import Integers, Mask, Model
from gitjournal.search.ranking import Meaning
from gitjournal.search.segments import Segment, SegmentSet
from gitjournal.search.vectors import VectorSegment

Allowed = Collection[int] | None
"""The numbers of the documents that may be found. None allows all."""

_MAX_READ_AT_ONCE = 500


@dataclass(frozen=True, eq=False)
class IndexState:
    """One version of the source and one model, with the segments that exist for them so far."""

    version: Version
    retirements: Integers
    model: Model | None
    keywords: SegmentSet[KeywordSegment]
    vectors: SegmentSet[VectorSegment] | None

    @cached_property
    def retired(self) -> Mask:
        """By document number, up to the version's last."""
        retired = np.zeros(self.version.last_number + 1, np.bool_)
        retired[self.retirements[self.retirements < len(retired)]] = True
        return retired

    @property
    def segment_sets(self) -> list[SegmentSet[Any]]:
        return [self.keywords, self.vectors] if self.vectors else [self.keywords]


class Snapshot:
    """The segments that a state had at one moment. Its masks and scores are indexed by document number."""

    def __init__(self, state: IndexState, source: DocumentSource) -> None:
        self.state, self.source, self.model = state, source, state.model
        last = state.version.last_number
        keywords = state.keywords.segments(last)
        self.vectors = state.vectors.segments(last) if state.vectors else []
        # Documents that are newer than the state's version count as retired until the next snapshot.
        size = max([last + 1, *(segment.span.stop for segment in keywords[-1:] + self.vectors[-1:])])
        self.retired = np.concatenate([state.retired, np.ones(size - last - 1, np.bool_)])
        self.keywords = KeywordScorer(keywords, self.retired)
        self.has_all_keywords = _covers(keywords, last)
        self.has_all_vectors = self.model is not None and _covers(self.vectors, last)
        self.partial = not self.has_all_keywords or (self.model is not None and not self.has_all_vectors)

    def meaning(self, text: str) -> Meaning | None:
        return Meaning(self.model, self.vectors, text, len(self.retired)) if self.model else None

    def read(self, numbers: Integers, batch_size: int) -> Iterator[Document]:
        """The documents in this order, read lazily in growing batches."""
        while len(numbers):
            batch, numbers = numbers[:batch_size].tolist(), numbers[batch_size:]
            documents = {document.number: document for document in self.source.documents(batch)}
            yield from filter(None, map(documents.get, batch))
            batch_size = min(4 * batch_size, _MAX_READ_AT_ONCE)


def only_allowed(mask: Mask, allowed: Allowed) -> Mask:
    if allowed is None:
        return mask
    numbers = allowed if isinstance(allowed, np.ndarray) else np.fromiter(allowed, np.intp, len(allowed))
    is_allowed = np.zeros_like(mask)
    is_allowed[numbers[(numbers > 0) & (numbers < len(mask))]] = True
    return mask & is_allowed


def allowed_numbers(mask: Mask, allowed: Allowed) -> Integers:
    return np.flatnonzero(only_allowed(mask, allowed))


def _covers(segments: Sequence[Segment], last_number: int) -> bool:
    spans = (segment.span for segment in segments)
    return sum(min(span.stop, last_number + 1) - span.first for span in spans) == last_number
