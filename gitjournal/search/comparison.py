"""Compares a few texts directly, on a fixed scale. Scores from an index are relative to its best hit."""

import math
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import TYPE_CHECKING, NamedTuple

from gitjournal.search.query import Query
from gitjournal.search.words import terms

if TYPE_CHECKING:
    from gitjournal.search.model import Model

_SIGNATURE_CHARACTERS = 1_000
_MIN_COPY_OVERLAP = 0.78
_MIN_DUPLICATE_OVERLAP = 0.65
# A lower overlap is enough for texts that also have nearly the same meaning.
_MIN_PARAPHRASE_OVERLAP = 0.4
_MIN_PARAPHRASE_COSINE = 0.8
NEGATION = re.compile(
    r"\b(?:not|no|never|cannot|without|nicht|nie|kein\w*|niet|geen|pas|jamais|non|nunca|não|inte|не|нет|нельзя)\b"
    r"|n['’]t\b|[不没않]|ない|ません",
    re.IGNORECASE,
)

_COMPARED_CHARACTERS = 4_000
_MAX_SCANNED_TERMS = 12
_MAX_CANDIDATES = 20


class TextSignature(NamedTuple):
    """A text's distinctive terms and its number of negations, for detecting near-copies."""

    terms: frozenset[str]
    negations: int

    @classmethod
    def of(cls, text: str) -> "TextSignature":
        start = text[:_SIGNATURE_CHARACTERS]
        return cls(_distinctive_terms(start), len(NEGATION.findall(start)))

    def is_copy_of(self, other: "TextSignature") -> bool:
        """Whether nearly all terms are shared. A different number of negations reverses the meaning."""
        shared, both = len(self.terms & other.terms), len(self.terms) + len(other.terms)
        return self.negations == other.negations and 2 * shared >= _MIN_COPY_OVERLAP * both


def comparable_scores(query: str, texts: Sequence[str], model: "Model | None") -> list[float]:
    """The share of the query's words that each text has, rare ones counting more, plus its closeness in meaning."""
    parsed = Query.parse(query)
    wanted = parsed.term_weights()
    matched = [parsed.terms_in(text.split(), text) for text in texts]
    frequencies = Counter(term for text_terms in matched for term in text_terms)
    weights = {term: wanted[term] * math.log(1 + len(texts) / count) for term, count in frequencies.items()}
    total = sum(weights.values()) or 1
    shares = [sum(weights[term] for term in text_terms) / total for text_terms in matched]
    return [share + cosine for share, cosine in zip(shares, _cosines(query, texts, model), strict=True)]


def are_near_duplicates(text: str, others: Sequence[str], model: "Model | None") -> list[bool]:
    """For each of `others`, whether it shares most words with the text, or many words and the same meaning."""
    text_terms, *other_terms = (
        _distinctive_terms(compared[:_COMPARED_CHARACTERS]) for compared in (text, *others)
    )
    overlaps = [2 * len(text_terms & other) / (len(text_terms) + len(other) or 1) for other in other_terms]
    needs_model = any(_MIN_PARAPHRASE_OVERLAP <= overlap < _MIN_DUPLICATE_OVERLAP for overlap in overlaps)
    cosines = _cosines(text, others, model if needs_model else None)
    return [
        overlap >= _MIN_DUPLICATE_OVERLAP
        or (overlap >= _MIN_PARAPHRASE_OVERLAP and cosine >= _MIN_PARAPHRASE_COSINE)
        for overlap, cosine in zip(overlaps, cosines, strict=True)
    ]


def keys_with_similar_words(text: str, folded_texts: Mapping[str, str]) -> list[str]:
    """The keys of the texts that have most of this one's longest words. It finds candidates without an index."""
    longest = sorted(sorted(TextSignature.of(text).terms), key=len, reverse=True)[:_MAX_SCANNED_TERMS]
    # A stem may end in a letter that its word does not have, as `queri` for `query`.
    starts = [term[:-1] if len(term) > 4 else term for term in longest]
    counts = Counter(key for start in starts for key, other in folded_texts.items() if start in other)
    return [key for key, _ in counts.most_common(_MAX_CANDIDATES)]


def _distinctive_terms(text: str) -> frozenset[str]:
    return frozenset(term for piece in set(text.split()) for term in terms(piece).distinctive)


def _cosines(text: str, others: Sequence[str], model: "Model | None") -> list[float]:
    if model is None:
        return [0.0] * len(others)
    tokens, offsets = model.tokenize([compared[:_COMPARED_CHARACTERS] for compared in (text, *others)])
    sums = [model.table[tokens[start:end]].sum(axis=0) for start, end in pairwise(offsets)]
    text_vector, *vectors = (total / (math.sqrt(total @ total) or 1) for total in sums)
    return [float(text_vector @ vector) for vector in vectors]
