"""Finds the commits behind some lines or files, following renames, and ranks commits by relevance and age."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from gitjournal.catalog.commits import FORMATTING_KINDS, Commit, Kind, Touch
from gitjournal.codebase.history.commit_index import History
from gitjournal.codebase.history.recent import DAY
from gitjournal.codebase.history.releases import suspected_commits
from gitjournal.codebase.history.reverts import revert_of, reverted_by
from gitjournal.git.code_log import blame, blame_ignored_commits, renames_in
from gitjournal.records.citation import Lines
from gitjournal.search.query import Results

_MAX_BLAMES = 3
_MAX_RENAMES = 8

_AGE_WEIGHT = 0.12
_FILES_WEIGHT = 0.5
_MAX_FILES = 50
_MAX_RANKED = 50
_KIND_WEIGHTS = {Kind.EXPLAINED: 1.0, Kind.TERSE: 0.5}
_REVERT_WEIGHT = 2.5
_SUSPECT_WEIGHT = 0.5
# A failed attempt is a lesson for good, so it never counts as older than this.
_MAX_REVERT_DAYS = 90


class Hit(NamedTuple):
    commit: Commit
    terms: Sequence[str]
    """The prompt's terms that it holds."""
    paths: Sequence[str]
    """The asked paths that it changed."""


def by_lines(history: History, path: str, lines: Lines, at: str | None) -> list[tuple[Commit, int]] | None:
    """The commits behind working lines, or lines `at` a commit, with how many each wrote. None if git cannot tell."""
    checkout = history.index.checkout
    data = (checkout.read_at(at, [path])[0] if at else checkout.read(path)) or b""
    if lines[0] > (last := len(data.splitlines())):
        return []
    ignored = blame_ignored_commits(checkout)
    counts = history.store.cached(
        "lines",
        (history.head, path, lines, sorted(ignored), data),
        lambda: _blame_skipping_formatting(history, path, (lines[0], min(lines[1], last)), ignored, at),
    )
    if counts is None:
        return None
    return [(commit, counts[commit.hash]) for commit in history.index.load_commits(list(counts))]


def _blame_skipping_formatting(
    history: History, path: str, lines: Lines, ignored_by_config: set[str], at: str | None
) -> dict[str, int] | None:
    """Blames again while the answer holds a commit that only reformatted the lines or put them back."""
    formatting = (touch.number for touch in history.store.touches(path) if touch.kind in FORMATTING_KINDS)
    ignored = ignored_by_config | {other.hash for other in history.store.by_number(formatting).values()}
    reverts = {}
    for _ in range(_MAX_BLAMES):
        if (written := blame(history.index.checkout, path, lines, ignored, at)) is None:
            return None
        counts = {commit: len(numbers) for commit, numbers in written.items()}
        skipped = set()
        for commit in history.index.load_commits([other for other in written if other not in ignored]):
            if undone := reverted_by(history, commit):
                reverts[commit.hash] = counts[commit.hash]
            if undone or commit.kind in FORMATTING_KINDS:
                skipped |= {commit.hash, *(other.hash for other in undone)}
        ignored |= skipped
        if not skipped:
            break
    return {other: count for other, count in counts.items() if other not in ignored} | reverts


def score_for_lines(commit: Commit, share: float) -> float:
    """From 0 to 1, how well a commit explains some lines of which it wrote this share."""
    return _KIND_WEIGHTS.get(commit.kind, 0.0) * math.sqrt(share * _focus_factor(commit.file_count, 1))


def by_prompt(history: History, prompt: str, paths: Sequence[str], limit: int) -> tuple[list[Hit], Results]:
    """The commits relevant to the prompt, and the commits to `paths` that share its words.

    If there are any, the last week's changes to those paths are added, since new work often follows from them.
    """
    # Imported late: a hook on a file has no time for NumPy.
    import numpy as np

    suspects, overlaps, now = suspected_commits(history, prompt), _overlaps(history, paths), history.now
    with history.index.search.recalling(prompt, allowed=history.numbers) as (recall, results):
        ranks: dict[int, tuple[float, Sequence[str]]] = {
            match.number: (rank, match.terms) for rank, match in enumerate(recall.relevant(limit + 3))
        }
        if suspects:
            for rank, match in enumerate(recall.on_topic(limit, among=np.fromiter(suspects, np.intp))):
                ranks.setdefault(match.number, (limit + rank, match.terms))
        if overlaps:
            among_all = {match.number: rank for rank, match in enumerate(recall.on_topic(_MAX_RANKED))}
            for match in recall.on_topic(_MAX_RANKED, among=np.fromiter(overlaps, np.intp)):
                ranks.setdefault(match.number, (among_all.get(match.number, _MAX_RANKED), match.terms))
    for number, overlap in overlaps.items() if ranks else ():
        if overlap.touch.kind in _KIND_WEIGHTS and now - overlap.touch.time < 7 * DAY:
            ranks.setdefault(number, (math.inf, ()))

    def score(commit: Commit) -> float:
        days = _age_in_days(now - commit.time, is_revert=revert_of(history, commit) is not None)
        total = 2 / (ranks[commit.number][0] + 2) - _AGE_WEIGHT * math.log1p(days)
        if commit.number in suspects:
            total += _SUSPECT_WEIGHT
        if overlap := overlaps.get(commit.number):
            total += _FILES_WEIGHT * math.sqrt(overlap.share * overlap.focus)
        return total

    best = sorted(history.store.by_number(ranks).values(), key=score, reverse=True)[:limit]
    changed = {number: overlap.paths for number, overlap in overlaps.items() if number in ranks}
    return [Hit(commit, ranks[commit.number][1], changed.get(commit.number, ())) for commit in best], results


def by_files(history: History, paths: Sequence[str], limit: int) -> list[Hit]:
    """The most informative commits for some files: reverts, and recent narrow changes with an explanation."""
    overlaps, now, reverts = _overlaps(history, paths), history.now, history.store.revert_numbers()
    scores = {
        number: _KIND_WEIGHTS[overlap.touch.kind]
        * (_REVERT_WEIGHT if number in reverts else 1)
        * math.sqrt(overlap.share)
        * overlap.focus
        / math.log(10 + _age_in_days(now - overlap.touch.time, is_revert=number in reverts))
        for number, overlap in overlaps.items()
        if overlap.touch.kind in _KIND_WEIGHTS
    }
    best = sorted(scores, key=lambda number: -scores[number])[:limit]
    commits = history.store.by_number(best)
    return [Hit(commits[number], (), overlaps[number].paths) for number in best]


@dataclass(slots=True)
class _Overlap:
    """What a commit changed of the asked files."""

    touch: Touch
    share: float = 0.0
    """Files that seldom change count more."""
    paths: list[str] = field(default_factory=list)

    @property
    def focus(self) -> float:
        return _focus_factor(self.touch.file_count, len(self.paths))


def _overlaps(history: History, paths: Sequence[str]) -> dict[int, _Overlap]:
    overlaps: dict[int, _Overlap] = {}
    total = 0.0
    for path in list(dict.fromkeys(paths))[:_MAX_FILES]:
        touches = {touch.number: touch for touch in _changes_to(history, path)}
        rarity = math.log(1 + len(history.numbers) / len(touches)) if touches else 0.0
        total += rarity
        for number, touch in touches.items():
            overlap = overlaps.setdefault(number, _Overlap(touch))
            overlap.share += rarity
            overlap.paths.append(path)
    for overlap in overlaps.values():
        overlap.share /= total
    return overlaps


def _changes_to(history: History, path: str) -> Iterator[Touch]:
    """The changes to a file or folder, also from before the file was renamed."""
    until = math.inf
    for _ in range(_MAX_RENAMES):
        touches = [
            touch for touch in history.store.touches(path) if touch.time <= until and touch.number in history
        ]
        yield from touches
        arrivals = [(touch.time, touch.number) for touch in touches if touch.may_be_renamed]
        if not arrivals or path.endswith("/"):
            return
        until, number = max(arrivals)
        if not (path := _previous_name(history, number, path)):
            return


def _previous_name(history: History, number: int, path: str) -> str:
    """The name that a file had before this commit. Empty if the commit did not rename it."""
    checkout, commit = history.index.checkout, history.store.by_number([number])[number].hash
    renames = history.store.cached("renames", commit, lambda: renames_in(checkout, [commit]))
    if renames is None:
        # A partial clone lacks old contents, which an unchanged file does not need.
        renames = renames_in(checkout, [commit], "-M100%") or {}
    return next((old for old, new in renames.get(commit, ()) if new == path), "")


def _age_in_days(seconds: int, *, is_revert: bool) -> float:
    return min(max(seconds, 0) / DAY, _MAX_REVERT_DAYS if is_revert else math.inf)


def _focus_factor(file_count: int, asked_count: int) -> float:
    """1 for a commit that changed little besides the asked files, and less for a sweeping one."""
    return math.pow(min(1.0, 3 * asked_count / max(file_count, 1)), 0.3)
