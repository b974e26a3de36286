"""Finds tags that differ only in spelling."""

import re
from collections.abc import Iterator, Mapping

from gitjournal.records import limits, vocabulary
from gitjournal.search.words import fold

# A separator between two digits is significant: v1.2 is not v12.
_SEPARATOR = re.compile(r"(?<=[^\W\d_])[-_ .]+(?=\w)|(?<=\d)[-_ .]+(?=[^\W\d_])")
_PLURAL = re.compile(r"(?<=\w\w[^\Ws\d])s$|(?<=\w\w(?:ch|sh|ss))es$|(?<=\w\wx)es$")
_NO_PLURALS = frozenset(("https", "news", "windows", "rails", "sftps", "ftps"))
_MIN_LENGTH_FOR_TYPOS = 7
_MIN_FREQUENCY_RATIO = 3


def misspellings(counts: Mapping[str, int]) -> Iterator[tuple[str, str]]:
    """Yields (rare tag, common tag) pairs that differ only in spelling. `counts` has the most common first."""
    by_form: dict[str, str] = {}
    by_typo: dict[str, str] = {}
    for tag, count in counts.items():
        # Merging the hand-off tag would change which entries are hand-offs.
        if tag.casefold() == vocabulary.HANDOFF_TAG or len(tag) > limits.MAX_TAG_CHARACTERS:
            continue
        form = _normalize_tag(tag)
        if form in by_form:
            yield tag, by_form[form]
        elif form in by_typo and count * _MIN_FREQUENCY_RATIO <= counts[by_typo[form]]:
            yield tag, by_typo[form]
        else:
            by_form[form] = tag
            for typo in _typos(form) if count >= _MIN_FREQUENCY_RATIO else ():
                by_typo.setdefault(typo, tag)


def _normalize_tag(tag: str) -> str:
    """Without case, accents, separators and an English plural."""
    joined = _SEPARATOR.sub("", fold(tag))
    if joined in _NO_PLURALS:
        return joined
    # Map `cookie` and `cookies`, `query` and `queries`, and `cache` and `caches` to one form each.
    return re.sub(r"(?<=\w{3})(?:ie|y)$", "y", re.sub("(?<=[cs]h)e$", "", _PLURAL.sub("", joined)))


def _typos(form: str) -> Iterator[str]:
    """Yields the form with an inner letter left out, doubled, or swapped with the next."""
    if len(form) >= _MIN_LENGTH_FOR_TYPOS and form.isalpha():
        for at in range(1, len(form) - 1):
            start, letter, rest = form[:at], form[at], form[at + 1 :]
            yield from (start + rest, start + letter * 2 + rest, start + rest[0] + letter + rest[1:])
