"""Vector segments: each document as chunks of tokens, with one vector for each chunk."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from gitjournal.catalog.documents import Document
from gitjournal.search.model import Floats, Integers, Model
from gitjournal.search.segments import Files, Pause, Span

_CHUNK_TOKENS = 110
_TOKENIZE_BATCH_SIZE = 64
_PRIOR_DOCUMENTS = 30
_INTEGER_ARRAYS = ("numbers", "chunk_offsets", "token_offsets", "tokens", "holders")


@dataclass(eq=False)
class VectorSegment:
    """The tokens and chunk vectors of one span's documents."""

    span: Span
    numbers: Integers
    chunk_offsets: Integers
    """Document i has the chunks from `chunk_offsets[i]` up to `chunk_offsets[i + 1]`: at least one."""
    token_offsets: Integers
    """Likewise for the `tokens` of a chunk, of which there may be none."""
    tokens: Integers
    holders: Integers
    """For each token of the vocabulary, how many of the documents contain it."""
    vectors: Floats

    def to_files(self, pause: Pause) -> Files:
        files = {name: getattr(self, name).astype("<i4").tobytes() for name in _INTEGER_ARRAYS}
        return {**files, "vectors": self.vectors.astype("<f4").tobytes()}


def token_rarity(model: Model, tokens: Integers, segments: Sequence[VectorSegment]) -> Floats:
    """The IDF of each token in these segments.

    A few documents cannot show which words are common, so the count starts with some that contain only filler.
    """
    documents = _PRIOR_DOCUMENTS + sum(len(segment.numbers) for segment in segments)
    frequencies = _PRIOR_DOCUMENTS * model.is_filler[tokens]
    for segment in segments:
        frequencies += segment.holders[tokens]
    rarity: Floats = np.log(1 + (documents - frequencies + 0.5) / (frequencies + 0.5)).astype(np.float32)
    return rarity


def pool(model: Model, tokens: Integers, weights: Floats) -> Floats:
    """The weighted sum of the tokens' vectors at unit length, or zero."""
    vector: Floats = weights @ model.table[tokens]
    return vector / (float(vector @ vector) ** 0.5 or 1)


class Vectors:
    """The `SegmentKind` of the vector index.

    A segment weights tokens by their IDF in the journal up to its own end. That is recomputed whenever
    a larger segment replaces small ones.
    """

    label = "Computing vectors"

    def __init__(self, model: Model) -> None:
        self.model = model
        self.name = f"vectors_{model.fingerprint}"

    def make(
        self, span: Span, documents: Sequence[Document], earlier: Sequence[VectorSegment], pause: Pause
    ) -> VectorSegment:
        holders = np.zeros(len(self.model.table), np.int32)
        chunk_offsets, token_offsets = [0], [0]
        tokenized: list[Integers] = []
        for first in range(0, len(documents), _TOKENIZE_BATCH_SIZE):
            batch, offsets = self.model.tokenize(
                list(map(_prose, documents[first : first + _TOKENIZE_BATCH_SIZE]))
            )
            tokenized += (batch[start:end] for start, end in pairwise(offsets.tolist()))
            pause()
        for tokens in tokenized:
            # NumPy increments a repeated index only once.
            holders[tokens] += 1
            chunks = max(1, round(len(tokens) / _CHUNK_TOKENS))
            start = token_offsets[-1]
            token_offsets += (start + len(tokens) * (chunk + 1) // chunks for chunk in range(chunks))
            chunk_offsets.append(chunk_offsets[-1] + chunks)
            pause()
        segment = VectorSegment(
            span,
            numbers=np.array([document.number for document in documents], np.int32),
            chunk_offsets=np.array(chunk_offsets, np.int32),
            token_offsets=np.array(token_offsets, np.int32),
            tokens=np.concatenate([np.empty(0, np.int32), *tokenized]),
            holders=holders,
            vectors=np.empty((chunk_offsets[-1], self.model.dimensions), np.float32),
        )
        weights = token_rarity(self.model, segment.tokens, [*earlier, segment])
        for chunk, (start, end) in enumerate(pairwise(token_offsets)):
            segment.vectors[chunk] = pool(self.model, segment.tokens[start:end], weights[start:end])
            pause()
        return segment

    def from_files(self, span: Span, files: Files) -> VectorSegment:
        integers = {name: np.frombuffer(files[name], "<i4") for name in _INTEGER_ARRAYS}
        vectors = np.frombuffer(files["vectors"], "<f4").reshape(-1, self.model.dimensions)
        return VectorSegment(span, vectors=vectors, **integers)


def _prose(document: Document) -> str:
    """The text to embed: a document's content, its tags, and the details that are prose."""
    details = [detail.text for detail in document.details if detail.is_prose]
    return " ".join([document.content, *document.tags, *details])
