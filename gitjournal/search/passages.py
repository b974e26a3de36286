"""Picks the part of an entry to show in a hit."""

import re
from collections import Counter
from functools import lru_cache
from typing import NamedTuple

from gitjournal.search.query import Query
from gitjournal.search.words import word_pattern

_ELLIPSIS = "…"
_MAX_WORD = 40
# A label such as "cookies:" or "Root cause:" does not count as a sentence.
_FIRST_SENTENCE = re.compile(r"\A(?:[^\s:]+(?: [^\s:]+)?: )?.*?(?=[.!?:;]\s|$)", re.MULTILINE)
_OPENING_CHARACTERS = 300


def first_sentence(text: str) -> str:
    return str(_FIRST_SENTENCE.findall(text.lstrip()[:_OPENING_CHARACTERS])[0])


def best_passage(text: str, query: str, size: int, max_before: int | None = None) -> str:
    """At most `size` characters around what best matches the query, or else from the start."""
    if len(text) <= min(size, max_before or size):
        return text
    room = size - 2 * len(_ELLIPSIS)
    if room <= 0:
        return _ELLIPSIS[: max(size, 0)]
    first, last = _best_range(text, query, room) if query else (0, 0)
    last = min(last, first + room)
    start = max(0, min(first - (room - (last - first)) // 3, len(text) - room))
    if max_before:
        start = max(start, first - max_before)
    end = min(len(text), start + room)
    if start > 0:
        start = _boundary(text, range(start, min(first, start + _MAX_WORD) + 1), start)
    if end < len(text):
        end = _boundary(text, range(end, max(last, end - _MAX_WORD, start + 1) - 1, -1), end)
    prefix = _ELLIPSIS if start > 0 else ""
    suffix = _ELLIPSIS if end < len(text) else ""
    return prefix + text[start:end].strip() + suffix


def _boundary(text: str, positions: range, default: int) -> int:
    """The first position beside a space, or else beside punctuation."""
    for is_inside_word in (_has_no_space, str.isalnum):
        for position in positions:
            if not is_inside_word(text[position - 1 : position + 1]):
                return position
    return default


def _has_no_space(pair: str) -> bool:
    return not any(map(str.isspace, pair))


class _Match(NamedTuple):
    start: int
    end: int
    term: str


# An answer that is too long has its texts cut again, to a smaller size.
@lru_cache(maxsize=16)
def _matches(text: str, query: str) -> list[_Match]:
    terms_in = Query.parse(query).matcher(text)
    # Splitting at spaces is far faster than finding words, so only promising pieces are read closely.
    pieces = text.split()
    promising = set(filter(terms_in, set(pieces)))
    matches, end = [], 0
    for piece in pieces if promising else ():
        end = text.index(piece, end) + len(piece)
        for word in word_pattern().finditer(text, end - len(piece), end) if piece in promising else ():
            for term in terms_in(word[0]):
                # A run of an unspaced script can be longer than the passage.
                start = text.find(term, *word.span()) if word["unspaced"] else -1
                matches.append(
                    _Match(*word.span(), term) if start < 0 else _Match(start, start + len(term), term)
                )
    return sorted(matches)


def _best_range(text: str, query: str, room: int) -> tuple[int, int]:
    """The shortest range with the most of the query, or (0, 0). Terms that are rare in the text count more."""
    matches, weights = _matches(text, query), Query.parse(query).term_weights()
    totals = Counter(match.term for match in matches)
    points = {term: round(1000 * weights[term] * (1 + 1 / total)) for term, total in totals.items()}
    inside: Counter[str] = Counter()
    best, best_key = (0, 0), (0, 0)
    left = score = 0
    for right, match in enumerate(matches):
        inside[match.term] += 1
        if inside[match.term] == 1:
            score += points[match.term]
        while left < right and (inside[matches[left].term] > 1 or match.end - matches[left].start > room):
            leaving = matches[left].term
            inside[leaving] -= 1
            if not inside[leaving]:
                score -= points[leaving]
            left += 1
        key = (score, matches[left].start - match.end)
        if key > best_key:
            best, best_key = (matches[left].start, match.end), key
    return best
