"""What a source is asked and what it returns, and the steps that all sources share."""

import hashlib
import operator
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Generic, TypedDict, TypeVar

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
    partner: "Match | None" = None
    """What must be shown with it, such as a commit's revert."""
    entry_key: str | None = None
    """Of an inbox item, the key of its entry."""

    @property
    def content_key(self) -> str:
        return self.entry_key or self.key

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


def merged(
    candidates: Iterable[Candidate[Item]],
    id_of: Callable[[Item], object],
    add_scores: Callable[[float, float], float] = operator.add,
) -> list[Candidate[Item]]:
    """One candidate for each item, with all of its evidence."""
    by_id: dict[object, Candidate[Item]] = {}
    for candidate in candidates:
        first = by_id.setdefault(id_of(candidate.item), candidate)
        if first is not candidate:
            first.score = add_scores(first.score, candidate.score)
            first.reasons += candidate.reasons
            first.paths += candidate.paths
    return list(by_id.values())


def with_successors(
    candidates: Iterable[Candidate[Item]],
    id_of: Callable[[Item], object],
    current_versions: Callable[[Item], Iterable[tuple[Item, ReasonKind | None]]],
) -> list[Candidate[Item]]:
    """Replaces each candidate with its current versions. Gives each item once, best first.

    `current_versions` gives each with its relation to the item, which is None for the item itself.
    """
    current: dict[object, Candidate[Item]] = {}
    for candidate in sorted(candidates, key=lambda candidate: -candidate.score):
        for item, relation in current_versions(candidate.item):
            reasons = candidate.reasons
            if relation:
                reasons = [Reason(relation, {"id": excerpt(str(id_of(candidate.item)), 120)}, reasons)]
            current.setdefault(id_of(item), replace(candidate, item=item, reasons=reasons))
    return list(current.values())
