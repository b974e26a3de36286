"""What a source is asked and what it returns, and the steps that all sources share."""

import hashlib
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Generic, TypedDict, TypeVar

from gitjournal.calls.call import Call
from gitjournal.calls.entry_status import StatusKeys
from gitjournal.calls.entry_view import CitationView
from gitjournal.catalog.filters import Filter
from gitjournal.codebase.position import Moment
from gitjournal.recall.reasons import Reason, ReasonKind
from gitjournal.records.citation import Citation
from gitjournal.records.text import excerpt

MAX_PATHS_SHOWN = 3
SHORT_HASH = 10

Item = TypeVar("Item")


class ReasonView(TypedDict):
    key: str
    text: str


class Details(StatusKeys, total=False):
    truncated: bool
    repository: str | None
    """Only for an entry of another repository."""
    flag_type: str | None
    resolution: str | None
    status: str | None
    """Of a to-do or a decision record."""
    title: str
    contradicts: list[int]
    citations: list[CitationView]
    """Only those that are stale."""
    reverted_by: str | None
    reverts: str | None
    pr_number: int | None
    prUrl: str | None
    reasons: list[ReasonView]
    """The parts of `matched`, only for our own front ends."""


class Result(Details):
    source: str
    id: int | str
    content: str
    author: str
    timestamp: str
    paths: list[str]
    matched: str


@dataclass(frozen=True)
class Delivery:
    """The options of a question that a hook asks on an agent's behalf."""

    session_started: float
    """A Unix time. What the user has committed since then is not shown back."""
    deadline: float
    """The `time.monotonic()` after which slow sources are not waited for."""
    shown: Collection[str] = ()
    """The keys of the matches that this context has been shown."""
    urgent_only: bool = False


@dataclass(frozen=True)
class Question:
    limit: int
    text: str | None = None
    places: Sequence[Citation] = ()
    to_trace: Sequence[Citation] = ()
    """For a hook, the lines to look up in the code's history. Those of an edit are lines of HEAD, and name it."""
    moment: Moment | None = None
    scope: Filter | None = None
    """The entries that may be given. By default those that lists show, and for a hook only this repository's."""
    catalog_only: bool = False
    """Leaves out the entries that only a search index can find."""
    delivery: Delivery | None = None
    pasted: str = ""
    """The whole of what was typed, to match against triggers. `text` may be only a part of it."""

    @property
    def paths(self) -> list[str]:
        return [place.path for place in self.places if place.path]


@dataclass
class Candidate(Generic[Item]):
    """An entry, commit or other item that might be given, and the evidence for it."""

    item: Item
    score: float = 0.0
    reasons: list[Reason] = field(default_factory=list)
    paths: list[str] = field(default_factory=list)
    """The asked paths that led to it."""
    partner: "Candidate[Item] | None" = None
    """What must be shown with it, such as a commit's revert."""


def found_by(reason: Reason, item: Item, factor: float = 1.0, paths: Iterable[str] = ()) -> Candidate[Item]:
    """A candidate with one reason, scored by that reason's weight."""
    return Candidate(item, reason.kind.weight * factor, [reason], list(paths))


@dataclass(frozen=True)
class Match:
    """A chosen candidate, ready to show. The `content` of its result is not truncated yet."""

    result: Result
    score: float
    reasons: Sequence[Reason]
    key: str
    """For deduplication. It changes when the item does."""
    content_key: str
    """Differs from `key` for an inbox item, where it is the key of the item's entry."""
    partner: "Match | None" = None

    @property
    def is_urgent(self) -> bool:
        return any(reason.is_urgent for reason in self.reasons)


@dataclass
class Found:
    matches: list[Match] = field(default_factory=list)
    keywords_only: bool = False
    partial: bool = False


def key_of(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode(errors="replace")).hexdigest()[:16]


class Source(ABC, Generic[Item]):
    """One source's work on one question. Only `find`, `id_of` and `describe` are required."""

    needs_journal = False
    is_slow = False
    """A hook runs a slow source on a thread, and waits for it only until its deadline."""

    def __init__(self, call: Call, question: Question) -> None:
        self.call = call
        self.question = question
        self.keywords_only = self.partial = False

    @abstractmethod
    def find(self) -> Iterable[Candidate[Item]]:
        """The candidates. An item may come several times, with different evidence."""

    @abstractmethod
    def id_of(self, item: Item) -> int | str: ...

    @abstractmethod
    def describe(self, candidate: Candidate[Item]) -> Result: ...

    def add_scores(self, first: float, second: float) -> float:
        """The score of an item that was found twice."""
        return first + second

    def current_versions(self, item: Item) -> Iterable[tuple[Item, ReasonKind | None]]:
        """The items that currently replace this one, each with its relation to it. None means the item itself."""
        return [(item, None)]

    def rank(self, candidates: list[Candidate[Item]]) -> list[Candidate[Item]]:
        """Adjusts the candidates, which come best first, and keeps as many as were asked for."""
        return candidates[: self.question.limit]

    def passes_gate(self, candidate: Candidate[Item]) -> bool:
        """Whether a hook may show it automatically."""
        return True

    def keys(self, item: Item, result: Result) -> tuple[str, str]:
        """The `key` and `content_key` of a match."""
        key = key_of(result["id"], result["content"])
        return key, key

    def search(self) -> Found:
        best = self.best()
        if self.question.delivery:
            best = [candidate for candidate in best if self.passes_gate(candidate)]
        return Found([self._match(candidate) for candidate in best], self.keywords_only, self.partial)

    def best(self) -> list[Candidate[Item]]:
        return self.rank(self.follow_successors(self._merge(self.find())))

    def follow_successors(self, candidates: Iterable[Candidate[Item]]) -> list[Candidate[Item]]:
        """Replaces each superseded candidate with its current versions. Gives each item once, best first."""
        current: dict[int | str, Candidate[Item]] = {}
        for candidate in by_score(candidates):
            name = excerpt(str(self.id_of(candidate.item)), 120)
            for item, relation in self.current_versions(candidate.item):
                reasons = candidate.reasons
                if relation:
                    reasons = [Reason(relation, {"id": name}, inherited=reasons)]
                current.setdefault(self.id_of(item), replace(candidate, item=item, reasons=reasons))
        return list(current.values())

    def _merge(self, candidates: Iterable[Candidate[Item]]) -> Iterable[Candidate[Item]]:
        """One candidate for each item, with all of its evidence."""
        merged: dict[int | str, Candidate[Item]] = {}
        for candidate in candidates:
            first = merged.setdefault(self.id_of(candidate.item), candidate)
            if first is not candidate:
                first.score = self.add_scores(first.score, candidate.score)
                first.reasons += candidate.reasons
                first.paths += candidate.paths
        return merged.values()

    def _match(self, candidate: Candidate[Item]) -> Match:
        result = self.describe(candidate)
        partner = self._match(candidate.partner) if candidate.partner else None
        return Match(result, candidate.score, candidate.reasons, *self.keys(candidate.item, result), partner)


def by_score(candidates: Iterable[Candidate[Item]]) -> list[Candidate[Item]]:
    return sorted(candidates, key=lambda candidate: -candidate.score)
