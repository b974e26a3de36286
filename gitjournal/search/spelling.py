"""Corrects typos: finds replacements for the words of a query that no document contains."""

import math
import re
from collections import Counter
from collections.abc import Collection, Iterator
from itertools import filterfalse, islice
from string import ascii_lowercase

import numpy as np

from gitjournal.search.keywords import word_spellings
from gitjournal.search.model import Mask
from gitjournal.search.query import MAX_WORD, Query, plain_words
from gitjournal.search.snapshot import Allowed, Snapshot, only_allowed
from gitjournal.search.words import UNSPACED, Word, fold, is_guess, words

# A text with more unknown words is about something else, or in another language.
_MAX_UNKNOWN = 12
_MIN_LETTERS_TO_COMPLETE = 4
_COMPLETION_LIKELIHOOD = 0.3
_MAX_COMPLETIONS = 8
_MAX_SUFFIX_LETTERS = 4
_READ_BATCH_SIZE = 8
_MAX_READ = 200
_ENDING = re.compile("(?:s|es|ed|ing|ly|er|ers|able)$")
_LAST_WORD = re.compile(rf'(?<![^\s"(])[^\W\d_{UNSPACED}]{{2,{MAX_WORD}}}\Z')

# The likelihood of each kind of typo. The last two are low, since they often turn one valid word into another.
_SWAPPED = _DOUBLED = 1.0
_DROPPED = 0.6
_WRONG = _EXTRA = 0.15
# With fewer letters, too many words are one such typo apart.
_MIN_LETTERS_FOR_SWAP = 4
_MIN_LETTERS_FOR_DROP = 5
_MIN_LETTERS_FOR_ANY_TYPO = 6


class Speller:
    """Corrects words to those of the allowed documents.

    A vocabulary also has the words of retired and hidden documents, so it only supplies candidates.
    A candidate is used only after it was found in the text of an allowed document.
    """

    def __init__(self, snapshot: Snapshot, allowed: Allowed) -> None:
        self._snapshot = snapshot
        self._segments = snapshot.keywords.segments
        self._visible = only_allowed(snapshot.keywords.live, allowed)

    def corrections(self, query: str) -> dict[str, str]:
        """What to search for in place of each unknown word, which is the word itself if nothing fits."""
        asked = {word.term: word for word in Query.parse(query).words if not word.is_stop_word}
        typed = {match["word"]: asked.get(_term(match["word"])) for match in plain_words(query)}
        unknown = ((written, word) for written, word in typed.items() if word and not self._is_known(word))
        replacements = {}
        for written, word in islice(unknown, _MAX_UNKNOWN):
            correction = None if self._is_valid_word(fold(written)) else self._best_correction(fold(written))
            # It may be a form of a word in another language, so what it finds as typed must not be lost.
            if not correction or (self._documents_with_word(word) & ~self._documents_with(correction)).any():
                correction = written
            first_letter = correction[0] if written.islower() else correction[0].upper()
            replacements[written] = first_letter + correction[1:]
        return replacements

    def complete_last_word(self, text: str) -> str:
        """Replaces a lone unknown word, even a short or valid one, with its most common completion.

        After other words it may well be whole, so there it is left to `corrections`.
        """
        last = _LAST_WORD.search(text)
        if not last or any(words(text[: last.start()])) or self._documents_with(last[0]).any():
            return text
        completion = self._most_common_spelling(dict.fromkeys(self._completions(fold(last[0])), 1.0))
        return text[: last.start()] + completion if completion else text

    def _best_correction(self, word: str) -> str | None:
        alphabet = ascii_lowercase if word.isascii() else "".join(set("".join(self._starting_with(word[0]))))
        likelihoods = _undo_one_typo(word, alphabet)
        proposed = self._in_vocabulary(likelihoods)
        if len(word) >= _MIN_LETTERS_TO_COMPLETE:
            proposed = dict.fromkeys(self._completions(word), _COMPLETION_LIKELIHOOD) | proposed
        return self._most_common_spelling(proposed) or self._in_another_form(word, likelihoods)

    def _in_another_form(self, word: str, likelihoods: dict[str, float]) -> str | None:
        """`retries` for `retreis`, where documents only have `retry`. Or else a word that the model knows."""
        swaps = _undo_swaps(word)
        in_dictionary = self._in_dictionary(likelihoods)
        # Looking a term up in every segment is slow, so this first checks whether any word starts like it.
        forms = {
            form: likelihoods[form]
            for form in {*swaps, *in_dictionary}
            if any(self._starting_with(form[: max(3, len(form) - _MAX_SUFFIX_LETTERS)]))
        }
        if ranked_forms := [form for form, _ in self._ranked(forms)]:
            return min(ranked_forms, key=lambda form: form not in in_dictionary)
        plurals = {f"{form}s": likelihoods[form] for form in likelihoods}
        plurals |= {form[:-1]: likelihoods[form] for form in likelihoods if form.endswith("s")}
        common_words = (
            form for form in swaps if form in in_dictionary and len(form) > _MIN_LETTERS_TO_COMPLETE
        )
        return self._most_common_spelling(self._in_vocabulary(plurals)) or next(common_words, None)

    def _most_common_spelling(self, proposed: dict[str, float]) -> str | None:
        """The likeliest word that some document has in this very form, with its accents."""
        for word, documents in self._ranked(proposed):
            numbers = [
                number
                for segment in reversed(self._segments)
                if word in segment.vocabulary
                for number in segment.numbers[documents[segment.numbers]][-_MAX_READ:].tolist()
            ]
            for document in self._snapshot.read(np.array(numbers[:_MAX_READ], np.intp), _READ_BATCH_SIZE):
                if word in fold(" ".join(document.texts)) and (
                    found := word_spellings(document.texts).get(word)
                ):
                    return found
        return None

    def _ranked(self, likelihoods: dict[str, float]) -> list[tuple[str, Mask]]:
        """The words that occur in some form, the likeliest first, each with a mask of its documents."""
        documents = {word: self._documents_with(word) for word in likelihoods}
        scores = {
            word: likelihoods[word] * math.sqrt(np.count_nonzero(documents[word])) for word in documents
        }
        # In a tie, a whole name comes before its first part, and a short form before a long one.
        ranked = sorted(scores, key=lambda word: (-scores[word], -len(_term(word)), len(word), word))
        return [(word, documents[word]) for word in ranked if scores[word]]

    def _completions(self, start: str) -> list[str]:
        """A few words with this prefix, preferring those in the most segments, then the shortest."""
        counts = Counter(self._starting_with(start))
        ranked = sorted(counts, key=lambda word: (-counts[word], len(word), word))[: 4 * _MAX_COMPLETIONS]
        return list(islice((word for word in ranked if self._documents_with(word).any()), _MAX_COMPLETIONS))

    def _starting_with(self, start: str) -> Iterator[str]:
        return (word for segment in self._segments for word in segment.words_starting_with(start))

    def _in_vocabulary(self, likelihoods: dict[str, float]) -> dict[str, float]:
        wanted = set(likelihoods)
        return {word: likelihoods[word] for segment in self._segments for word in segment.vocabulary & wanted}

    def _documents_with(self, written: str) -> Mask:
        return self._documents_with_word(Word(_term(written)))

    def _documents_with_word(self, word: Word) -> Mask:
        return self._snapshot.keywords.containing_any([word]) & self._visible

    def _is_known(self, word: Word) -> bool:
        """Guessed stems do not count, since many typos have one."""
        known_stems = tuple(filterfalse(is_guess, word.stems))
        return bool(self._documents_with_word(word._replace(stems=known_stems)).any())

    def _is_valid_word(self, word: str) -> bool:
        """Whether the model has the word, or the word without an English ending."""
        bare = _ENDING.sub("", word)
        forms = {word, bare, f"{bare}e", re.sub("i$", "y", bare)} if len(bare) > 3 else {word}
        return bool(self._in_dictionary(forms))

    def _in_dictionary(self, words: Collection[str]) -> set[str]:
        return self._snapshot.model.whole_words(words) if self._snapshot.model else set()


def _term(written: str) -> str:
    return next((word.term for word in words(written)), "")


def _undo_swaps(word: str) -> dict[str, float]:
    """The words that result from undoing a transposition or a doubled letter, each with its likelihood."""
    if len(word) < _MIN_LETTERS_FOR_SWAP:
        return {}
    likelihoods = {}
    for index in range(len(word) - 1):
        before, first, second, after = word[:index], word[index], word[index + 1], word[index + 2 :]
        if first == second:
            likelihoods[before + first + after] = _DOUBLED
        else:
            likelihoods[before + second + first + after] = _SWAPPED
    return likelihoods


def _undo_one_typo(word: str, alphabet: str) -> dict[str, float]:
    """The words that one typo could have turned into this word, each with its likelihood."""
    likelihoods: dict[str, float] = {}
    if len(word) >= _MIN_LETTERS_FOR_ANY_TYPO:
        # People seldom miss the first letter, while many words differ only in that.
        for index in range(1, len(word)):
            likelihoods[word[:index] + word[index + 1 :]] = _EXTRA
            likelihoods |= {word[:index] + letter + word[index + 1 :]: _WRONG for letter in alphabet}
    if len(word) >= _MIN_LETTERS_FOR_DROP:
        first = 1 if len(word) < _MIN_LETTERS_FOR_ANY_TYPO else 0
        for index in range(first, len(word) + 1):
            likelihoods |= {word[:index] + letter + word[index:]: _DROPPED for letter in alphabet}
    likelihoods.pop(word, None)
    return likelihoods | _undo_swaps(word)
