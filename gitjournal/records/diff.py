"""Diffs two sequences at a bounded cost.

It finds the longest common run, then recurses on either side of it. That is cubic at worst, so it has a budget
of steps. When the budget runs out, the rest gets a coarser diff that costs about as much as a sort.
Steps are counted rather than timed, so every clone gets the same result.
"""

from bisect import bisect_left
from collections import Counter
from collections.abc import Hashable, Iterator, Sequence
from difflib import SequenceMatcher
from itertools import accumulate, pairwise
from typing import NamedTuple

MAX_STEPS = 400_000
# The fixed cost of one search, in addition to the items that it visits.
_STEPS_TO_START = 10
# What each item costs before the first search.
_STEPS_TO_INDEX = 4


class Run(NamedTuple):
    """Consecutive items common to both sequences: their start in each, and their count."""

    old: int
    new: int
    size: int


class Span(NamedTuple):
    """A range of the old sequence, and the range of the new one that replaces it."""

    old_start: int
    old_end: int
    new_start: int
    new_end: int


def common_runs(old: Sequence[Hashable], new: Sequence[Hashable], steps: int = MAX_STEPS) -> list[Run]:
    """The runs that both sequences share, in order."""
    whole = Span(0, len(old), 0, len(new))
    if (len(old) + len(new)) * _STEPS_TO_INDEX > steps:
        return list(_coarse_runs(old, new, whole))
    matcher = SequenceMatcher(None, old, new)
    new_positions = matcher.b2j  # type: ignore[attr-defined]
    # A search visits each old item, and each place where the new sequence has it.
    cost_before = [0, *accumulate(1 + len(new_positions.get(item, ())) for item in old)]
    runs: list[Run] = []
    pending = [whole]
    while pending:
        span = pending.pop()
        if span.old_start == span.old_end or span.new_start == span.new_end:
            continue
        cost = _STEPS_TO_START + cost_before[span.old_end] - cost_before[span.old_start]
        if cost > steps:
            runs += _coarse_runs(old, new, span)
            continue
        steps -= cost
        if (run := Run(*matcher.find_longest_match(*span))).size:
            runs.append(run)
            pending += _gaps_around([run], span)
    return sorted(runs)


def differences(old: Sequence[Hashable], new: Sequence[Hashable], steps: int = MAX_STEPS) -> list[Span]:
    """The replacements that turn `old` into `new`, in order."""
    spans = _gaps_around(common_runs(old, new, steps), Span(0, len(old), 0, len(new)))
    return [span for span in spans if span.old_start < span.old_end or span.new_start < span.new_end]


def edits(old: Sequence[Hashable], new: Sequence[Hashable], steps: int = MAX_STEPS) -> list[Span]:
    """Like `differences`, and far quicker for a small change to a long file, since equal ends are not searched."""
    head, tail = _equal_ends(old, new, Span(0, len(old), 0, len(new)))
    spans = differences(old[head : len(old) - tail], new[head : len(new) - tail], steps)
    return [Span(*(position + head for position in span)) for span in spans]


def unified(old: Sequence[str], new: Sequence[str], context: int) -> Iterator[str]:
    """The lines of a unified diff, without its file headers."""
    hunks: list[list[Span]] = []
    for span in differences(old, new):
        if not hunks or span.old_start - hunks[-1][-1].old_end > 2 * context:
            hunks.append([])
        hunks[-1].append(span)
    for hunk in hunks:
        first, last = hunk[0], hunk[-1]
        before, after = min(context, first.old_start), min(context, len(old) - last.old_end)
        position, end = first.old_start - before, last.old_end + after
        old_range = _format_range(position, end)
        new_range = _format_range(first.new_start - before, last.new_end + after)
        yield f"@@ -{old_range} +{new_range} @@"
        for span in hunk:
            yield from (f" {line}" for line in old[position : span.old_start])
            yield from (f"-{line}" for line in old[span.old_start : span.old_end])
            yield from (f"+{line}" for line in new[span.new_start : span.new_end])
            position = span.old_end
        yield from (f" {line}" for line in old[position:end])


def _format_range(start: int, end: int) -> str:
    return str(end) if end - start == 1 else f"{start + (end > start)},{end - start}"


def _gaps_around(runs: Sequence[Run], span: Span) -> Iterator[Span]:
    """The parts of a span before, between and after these runs."""
    edges = [Run(span.old_start, span.new_start, 0), *runs, Run(span.old_end, span.new_end, 0)]
    for left, right in pairwise(edges):
        yield Span(left.old + left.size, right.old, left.new + left.size, right.new)


def _equal_ends(old: Sequence[Hashable], new: Sequence[Hashable], span: Span) -> tuple[int, int]:
    """The lengths of the span's common prefix and common suffix, which do not overlap."""
    old_start, old_end, new_start, new_end = span
    shorter = min(old_end - old_start, new_end - new_start)
    head = tail = 0
    while head < shorter and old[old_start + head] == new[new_start + head]:
        head += 1
    while head + tail < shorter and old[old_end - tail - 1] == new[new_end - tail - 1]:
        tail += 1
    return head, tail


def _coarse_runs(old: Sequence[Hashable], new: Sequence[Hashable], span: Span) -> Iterator[Run]:
    """Matches the items that occur once on each side, then the equal items at both ends of each gap."""
    anchors = _anchors(old, new, span)
    for number, gap in enumerate(_gaps_around(anchors, span)):
        head, tail = _equal_ends(old, new, gap)
        if head:
            yield Run(gap.old_start, gap.new_start, head)
        if tail:
            yield Run(gap.old_end - tail, gap.new_end - tail, tail)
        yield from anchors[number : number + 1]


def _anchors(old: Sequence[Hashable], new: Sequence[Hashable], span: Span) -> list[Run]:
    """The longest series of items that occur once on each side, in the same order on both."""
    old_items, new_items = old[span.old_start : span.old_end], new[span.new_start : span.new_end]
    shared_items = _unique_items(old_items) & _unique_items(new_items)
    new_positions = {item: at for at, item in enumerate(new_items, span.new_start) if item in shared_items}
    # For each length, the earliest place in `new` at which a series of that length ends.
    ends: list[int] = []
    candidates = []
    for position, item in enumerate(old_items, span.old_start):
        if item in new_positions:
            length = bisect_left(ends, new_positions[item])
            ends[length : length + 1] = [new_positions[item]]
            candidates.append((length, position, new_positions[item]))
    series: list[Run] = []
    for length, position, new_position in reversed(candidates):
        if length == len(ends) - len(series) - 1:
            series.append(Run(position, new_position, 1))
    return series[::-1]


def _unique_items(items: Sequence[Hashable]) -> set[Hashable]:
    return {item for item, count in Counter(items).items() if count == 1}
