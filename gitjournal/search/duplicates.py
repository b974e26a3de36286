"""Groups duplicate texts, and finds pairs that differ only by a number or a negation.

Candidate pairs are picked in near-linear time. Duplicates share rare words, so each text goes into a bucket for every
two of its rarest words, and is compared only with its next few neighbours in each bucket. Rules then check each pair.
The model is not used, because its cosine is as high for a note's opposite as for its paraphrase.
"""

import re
from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from difflib import SequenceMatcher
from functools import cache, cached_property
from itertools import count
from typing import NamedTuple

import numpy as np

from gitjournal.search.comparison import NEGATION
from gitjournal.search.model import Integers
from gitjournal.search.words import STOP_WORDS, UNSPACED, composed, fold, stem, terms

# A prefix approximates the stem, since real stemming would dominate the run time.
_STEM_LETTERS = 5
_WORD = re.compile(rf"[{UNSPACED}]|[^\W_{UNSPACED}]+")
_ASCII_WORD = re.compile("[a-z0-9]+")
_RAREST_WORDS = 7
_NEIGHBOURS = 3
_PRIOR_TEXTS = 30
_BATCH_SIZE = 20_000

_ALIGNED_WORDS = 400
_MIN_ALIGNMENT_RATIO = 0.7
_MIN_TERMS = 3

_COUNTING = """zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen
sixteen seventeen eighteen nineteen twenty"""
_OTHER_AMOUNTS = """thirty forty fifty sixty seventy eighty ninety hundred thousand million billion half twice
monday tuesday wednesday thursday friday saturday sunday hourly daily weekly monthly yearly"""
_AMOUNTS = {word: str(value) for value, word in enumerate(_COUNTING.split())} | {
    word + ending: word for word in _OTHER_AMOUNTS.split() for ending in ("", "s")
}
_NUMBER = re.compile(r"(?:(?<![\w-])-)?\d+(?:[.,:/-]\d+)*|[〇一二三四五六七八九十百千万]+")
_NUMBER_OR_WORD = re.compile(f"({_NUMBER.pattern})|([a-z]+)")
_TOKEN = re.compile(rf"[{UNSPACED}]|[^\W{UNSPACED}]+|[<>=!+$€£%]=?|(?<=\s)[-*/](?=\s)")
_NAME = re.compile(
    r"""^[\w./-]+(?=:\s) | \b\w+(?:[./:]\w\w+)+ | \b(?=\w+[A-Z_])\w+ | (?<=[a-z,]\ )[A-Z]\w+
    | (?<=`)[^`\s]+(?=`) | --\w[\w-]*""",
    re.VERBOSE,
)
_ANY_NEGATION = re.compile(
    rf"{NEGATION.pattern}|\b(?:none|nobody|nothing|neither|nor|dont|cant|wont|doesnt|isnt)\b", re.IGNORECASE
)
_CLAUSE_END = re.compile(r"[.,;:!?](?:\s|$)|\b(?:and|but|so|because|since)\b")
_FILLER = "a an the this that these those is are be been it its we our you your s of"
_FILLER_WORDS = frozenset(_FILLER.split())
_QUALIFIERS = "avoid stop except unless only rarely remove revert undo deprecated obsolete wrong forbidden"
_QUALIFIER_STEMS = frozenset(map(stem, _QUALIFIERS.split()))
_OPPOSITES = """before/after, enable/disable, add/remove drop, allow permit/forbid deny block reject,
accept/reject refuse, include/exclude, increase raise/decrease lower reduce, min minimum/max maximum, on/off,
more above/less fewer below, first/last, start/stop, open/close, true/false, old/new, read/write, public/private,
required mandatory/optional, fast faster/slow slower, pass/fail, keep/delete, upgrade/downgrade, import/export,
client/server, staging/production, sync/async, use prefer/avoid, millisecond ms/second, second/minute,
minute/hour, hour/day, day/week, week/month, kb/mb, mb/gb"""
_OPPOSITE_STEMS = [
    [frozenset(map(stem, side.split())) for side in pair.split("/")] for pair in _OPPOSITES.split(",")
]
_REVERSING_PREFIXES = ("un", "non", "dis", "in", "de")

_MIN_OVERLAP = 0.75
# A number is a rare word, so changing it in a short text lowers the overlap a lot.
_MIN_OVERLAP_OF_OPPOSITES = 0.6


class TextMatches(NamedTuple):
    """The result of `compare_texts`. Texts are given by their positions."""

    duplicates: list[list[int]]
    """In each group every text duplicates every other. They are sorted longest first, then by position."""
    negated: list[tuple[int, int]]
    renumbered: list[tuple[int, int]]


def compare_texts(texts: Sequence[str], settings: Sequence[Hashable]) -> TextMatches:
    """Compares the texts that have the same setting."""
    copies: dict[tuple[Hashable, str], list[int]] = defaultdict(list)
    for position, text in enumerate(texts):
        copies[settings[position], " ".join(text.split())].append(position)
    distinct, positions = list(copies), list(copies.values())
    statement = cache(lambda number: _Statement(distinct[number][1]))
    pairs = _overlapping_pairs([text for _, text in distinct])
    matches = TextMatches([], [], [])
    duplicate_pairs = []
    for overlap, first, second in sorted(pairs, key=lambda pair: -pair[0]):
        if distinct[first][0] != distinct[second][0]:
            continue
        left, right = statement(first), statement(second)
        same_numbers, same_negations = left.numbers == right.numbers, len(left.negated) == len(right.negated)
        if overlap >= _MIN_OVERLAP and same_numbers and same_negations and left.may_duplicate(right):
            duplicate_pairs.append((first, second))
        elif same_numbers != same_negations and left.has_same_terms(right):
            opposed = matches.negated if same_numbers else matches.renumbered
            opposed.append((positions[first][-1], positions[second][-1]))
    for members in _cliques(len(distinct), duplicate_pairs):
        members.sort(key=lambda number: (-len(distinct[number][1]), number))
        if len(group := [position for member in members for position in positions[member]]) > 1:
            matches.duplicates.append(group)
    return matches


def _overlapping_pairs(texts: Sequence[str]) -> Iterator[tuple[float, int, int]]:
    """The overlap and the positions of similar texts. It is the share of words that both have, by their rarity."""
    owners, words = _distinct_words(texts)
    frequencies, starts = np.bincount(words), np.searchsorted(owners, np.arange(len(texts) + 1))
    rarity = np.log(1 + (len(texts) + _PRIOR_TEXTS) / frequencies.clip(2)).astype(np.float32)
    sizes = np.bincount(owners, rarity[words], len(texts))
    firsts, seconds = _candidate_pairs(owners, words, frequencies, len(texts))
    totals = sizes[firsts] + sizes[seconds]
    can_reach = np.flatnonzero(
        2 * np.minimum(sizes[firsts], sizes[seconds]) >= _MIN_OVERLAP_OF_OPPOSITES * totals
    )
    keys = owners * len(rarity) + words
    for batch in np.array_split(can_reach, len(can_reach) // _BATCH_SIZE + 1):
        left, right = firsts[batch], seconds[batch]
        # Each word of a pair's right text is looked up in its left text.
        lengths = starts[right + 1] - starts[right]
        pair = np.repeat(np.arange(len(batch)), lengths)
        right_words = words[np.arange(len(pair)) + (starts[right] - lengths.cumsum() + lengths)[pair]]
        wanted = left[pair] * len(rarity) + right_words
        is_shared = keys.take(np.searchsorted(keys, wanted), mode="clip") == wanted
        overlaps = 2 * np.bincount(pair, rarity[right_words] * is_shared, len(batch)) / totals[batch]
        is_enough = overlaps >= _MIN_OVERLAP_OF_OPPOSITES
        yield from zip(*(column[is_enough].tolist() for column in (overlaps, left, right)), strict=True)


def _distinct_words(texts: Sequence[str]) -> tuple[Integers, Integers]:
    """Each text's position with each of its words' numbers, as two sorted columns."""
    word_ids: dict[str, int] = defaultdict(count().__next__)
    occurrences: list[int] = []
    lengths = []
    for text in map(fold, texts):
        written = (_ASCII_WORD if text.isascii() else _WORD).findall(text)
        occurrences += map(word_ids.__getitem__, written)
        lengths.append(len(written))
    stems: dict[str, int] = defaultdict(count().__next__)
    stem_of = np.array([-1 if word in STOP_WORDS else stems[_stem(word)] for word in word_ids], np.int64)
    words, owners = stem_of[occurrences], np.repeat(np.arange(len(texts)), lengths)
    return _distinct_pairs(owners[words >= 0], words[words >= 0])


def _stem(word: str) -> str:
    return word.removesuffix("s")[:_STEM_LETTERS] if word.isalpha() else word


def _candidate_pairs(
    owners: Integers, words: Integers, frequencies: Integers, text_count: int
) -> tuple[Integers, Integers]:
    """The positions of texts that are neighbours in some bucket, as two columns."""
    is_shared = frequencies[words] > 1
    owners, words = owners[is_shared], words[is_shared]
    words = words[np.lexsort((frequencies[words], owners))]
    ranks = np.arange(len(owners)) - np.searchsorted(owners, owners)
    rarest = np.full((text_count, _RAREST_WORDS), -1)
    rarest[owners[ranks < _RAREST_WORDS], ranks[ranks < _RAREST_WORDS]] = words[ranks < _RAREST_WORDS]
    rarer, commoner = (rarest[:, columns] for columns in np.triu_indices(_RAREST_WORDS, 1))
    buckets, members = (rarer * len(frequencies) + commoner)[commoner >= 0], np.nonzero(commoner >= 0)[0]
    order = np.argsort(buckets, kind="stable")
    buckets, members = buckets[order], members[order]
    neighbours = [
        np.stack([members[:-step], members[step:]])[:, buckets[:-step] == buckets[step:]]
        for step in range(1, _NEIGHBOURS + 1)
    ]
    return _distinct_pairs(*np.concatenate(neighbours, axis=1))


def _distinct_pairs(firsts: Integers, seconds: Integers) -> tuple[Integers, Integers]:
    """The distinct rows of two columns, sorted. `np.unique` hashes the values first, and is several times slower."""
    base = seconds.max(initial=0) + 1
    codes = np.sort(firsts * base + seconds)
    return np.divmod(codes[np.diff(codes, prepend=-1) != 0], base)


class _Statement:
    """The features of one text that rule out a duplicate. Each is computed on first use."""

    def __init__(self, text: str) -> None:
        self._text = composed(text)

    @cached_property
    def numbers(self) -> list[str]:
        """Amounts, versions and dates, in figures or in English words. Order matters: "2 of 3" is not "3 of 2"."""
        tokens = _NUMBER_OR_WORD.findall(self._text.lower())
        return [figures or _AMOUNTS[word] for figures, word in tokens if figures or word in _AMOUNTS]

    def has_same_terms(self, other: "_Statement") -> bool:
        """Whether only numbers, negations and stop words differ."""
        return len(self._terms) >= _MIN_TERMS and self._terms == other._terms

    def may_duplicate(self, other: "_Statement") -> bool:
        """False if the texts differ by a name, an antonym or a substituted word."""
        has_other_names = self._has_names_missing_from(other) and other._has_names_missing_from(self)
        is_opposite = self._opposes(other) or other._opposes(self)
        return not (has_other_names or is_opposite or self._differs_by_substitution(other))

    @cached_property
    def negated(self) -> list[set[str]]:
        """For each negation, the terms of the rest of its clause."""
        rests = _ANY_NEGATION.split(self._text)[1:]
        return [set(_distinctive_terms(_CLAUSE_END.split(rest, maxsplit=1)[0])) for rest in rests]

    @cached_property
    def _terms(self) -> list[str]:
        all_terms = _distinctive_terms(_ANY_NEGATION.sub(" ", self._text))
        return [term for term in all_terms if not _NUMBER.fullmatch(term)]

    @cached_property
    def _stems(self) -> list[str]:
        words = (word for word in _TOKEN.findall(fold(self._text)) if word not in _FILLER_WORDS)
        return [_AMOUNTS.get(word) or (stem(word) if word.isalpha() else word) for word in words]

    @cached_property
    def _names(self) -> set[str]:
        return {fold(name) for name in _NAME.findall(self._text)}

    def _has_names_missing_from(self, other: "_Statement") -> bool:
        text = fold(other._text)
        return any(name not in text for name in self._names - other._names)

    def _opposes(self, other: "_Statement") -> bool:
        only_here, only_in_other = set(self._stems) - set(other._stems), set(other._stems) - set(self._stems)
        negated_in_other = set[str]().union(*other.negated)
        return (
            any(only_here & side and only_in_other & opposite for side, opposite in _OPPOSITE_STEMS)
            or any(prefix + word in only_here for word in only_in_other for prefix in _REVERSING_PREFIXES)
            or any(negated and negated.isdisjoint(negated_in_other) for negated in self.negated)
        )

    def _differs_by_substitution(self, other: "_Statement") -> bool:
        """Whether the texts align word for word, except for a replaced, swapped or qualifying word.

        A paraphrase usually changes the word order too. A copy with one word replaced states a different fact.
        """
        stems, other_stems = self._stems, other._stems
        if sorted(stems) == sorted(other_stems):
            # The same words in another order mean the same only if two halves of the text were swapped.
            return f" {' '.join(stems)} " not in f" {' '.join(other_stems * 2)} "
        if stems[_ALIGNED_WORDS:] != other_stems[_ALIGNED_WORDS:]:
            return True
        matcher = SequenceMatcher(None, stems[:_ALIGNED_WORDS], other_stems[:_ALIGNED_WORDS], autojunk=False)
        return matcher.ratio() >= _MIN_ALIGNMENT_RATIO and any(
            edit == "replace"
            or not _QUALIFIER_STEMS.isdisjoint([*stems[start:end], *other_stems[begin:stop]])
            for edit, start, end, begin, stop in matcher.get_opcodes()
            if edit != "equal"
        )


def _distinctive_terms(text: str) -> list[str]:
    pieces = (piece for piece in text.split() if piece.lower() not in _AMOUNTS)
    return [term for piece in pieces for term in terms(piece).distinctive]


def _cliques(count: int, pairs: Sequence[tuple[int, int]]) -> list[list[int]]:
    """Merges two groups only if all their members are paired. A chain of pairs could link a note to its opposite."""
    paired = set(pairs)
    groups = [[number] for number in range(count)]
    for first, second in pairs:
        left, right = groups[first], groups[second]
        if left is not right and all((min(a, b), max(a, b)) in paired for a in left for b in right):
            left += right
            for member in right:
                groups[member] = left
    return [group for number, group in enumerate(groups) if group[0] == number]
