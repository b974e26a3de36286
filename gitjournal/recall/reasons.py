"""Why a result was recalled. Its wording, score and priority all derive from its reasons."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from gitjournal.messages import Message, Sentences
from gitjournal.records.text import excerpt
from gitjournal.search.words import word_pattern, words

_MAX_NAMED_WORDS = 4


@dataclass(frozen=True)
class ReasonKind:
    """A kind of evidence. Calling it with its template's parameters makes a `Reason`."""

    key: str
    template: str
    weight: float = 0.0
    names_file: bool = False
    """The note itself points at an asked file, or at a folder above it."""
    is_urgent: bool = False
    """The note cites exactly this file, so a hook shows it even when little of its budget is left."""

    def __call__(self, **parameters: object) -> "Reason":
        return Reason(self, parameters)


@dataclass(frozen=True)
class Reason:
    kind: ReasonKind
    parameters: Mapping[str, object] = field(default_factory=dict)
    inherited: Sequence["Reason"] = ()
    """Why the note that this one replaces or amends was found."""

    @property
    def text(self) -> str:
        text = Message(self.kind.template, **self.parameters)
        return Sentences(text, f"({in_words(self.inherited)})") if self.inherited else text

    @property
    def names_file(self) -> bool:
        return self.kind.names_file or any(reason.names_file for reason in self.inherited)

    @property
    def is_urgent(self) -> bool:
        return self.kind.is_urgent or any(reason.is_urgent for reason in self.inherited)


# A trigger is its author's own statement of when the note applies, so it outranks all other evidence together.
WHEN_RUNNING = ReasonKind("when_running", "when running {trigger}", 20.0)
WHEN_ERROR = ReasonKind("when_error", "on the error {trigger}", 20.0)
WHEN_EDITING = ReasonKind("when_editing", "when editing {trigger}", 10.0, names_file=True)
QUOTES_ERROR = ReasonKind("quotes_error", "quotes the error {trigger}", 10.0)
# A note on the asked lines comes first even when it is stale, as it is right after an edit to them.
CITES_LINES = ReasonKind("cites_lines", "cites {place}", 3.5, names_file=True, is_urgent=True)
CITES_FILE = ReasonKind("cites_file", "cites {place}", 2.0, names_file=True, is_urgent=True)
CITES_OTHER_LINES = ReasonKind("cites_other_lines", "cites {place}", 1.0, names_file=True, is_urgent=True)
CITES_TESTED = ReasonKind("cites_tested", "cites {place}, which {test} tests", 0.9, names_file=True)
CITES_PATTERN = ReasonKind("cites_pattern", "cites {place}", 0.6, names_file=True, is_urgent=True)
CITES_FOLDER = ReasonKind("cites_folder", "cites {place}", 0.6, names_file=True)
CITES = ReasonKind("cites", "cites it", 0.6, names_file=True)
MENTIONS_FILE = ReasonKind("mentions_file", "mentions {path}", 1.3, names_file=True)
MENTIONS_FOLDER = ReasonKind("mentions_folder", "mentions {path}", 0.6, names_file=True)
WORDS = ReasonKind("words", "words: {words}", 2.0)
MEANING = ReasonKind("meaning", "close in meaning", WORDS.weight)
REPLACES = ReasonKind("replaces", "replaces {id}")
AMENDS = ReasonKind("amends", "amends {id}")


def in_words(reasons: Iterable[Reason]) -> str:
    return "; ".join(reason.text for reason in reasons)


def words_reason(prompt: str, terms: Sequence[str]) -> Reason:
    """Names the matching words as they were typed."""
    typed = {word.term: match[0] for match in word_pattern().finditer(prompt) for word in words(match[0])}
    named = [excerpt(typed.get(term, term), 30) for term in terms[:_MAX_NAMED_WORDS]]
    return WORDS(words=", ".join(dict.fromkeys(named))) if named else MEANING()


def rank_factor(rank: int) -> float:
    """The share of its weight that a search hit gets, counting from 0 for the best."""
    return 1 / (1 + rank / 4)


def prompt_bonus(rank: int) -> float:
    """What a note on an asked file gains by also sharing words with the prompt, however weakly."""
    return WORDS.weight * rank_factor(rank) / 4
