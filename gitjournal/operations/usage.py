"""Which entries are used, and turning the sharing of counts on or off for the team."""

from collections import Counter, defaultdict
from dataclasses import replace
from datetime import date
from typing import Annotated, TypedDict, cast

from gitjournal.calls.arguments import Arg
from gitjournal.calls.call import Call
from gitjournal.calls.declaration import Answer, Effect, operation
from gitjournal.catalog.entries import Entries, Entry
from gitjournal.catalog.filters import EVERYTHING
from gitjournal.journal.usage import EntryUse, Usage, read_usage
from gitjournal.operations.statistics import period_start
from gitjournal.records.rating import HELPED, WRONG
from gitjournal.records.text import excerpt
from gitjournal.sync.usage_sharing import has_opted_out


class Totals(TypedDict):
    """A count for each kind of use, and for each rating."""

    shown: int
    held: int
    answered: int
    overridden: int
    asked: int
    helped: int
    wrong: int


class EntryUsage(Totals):
    id: int
    summary: str
    last_shown: str | None


class WeekUsage(Totals):
    week: str
    """Its Monday."""


class UsageReport(Answer):
    team: bool
    """Whether the team shares counts."""
    opted_out: bool
    since: str | None
    entries: list[EntryUsage]
    never_used: list[int]
    weeks: list[WeekUsage]


class UsageSharing(Answer):
    team: bool


@operation("usage", None)
def get_usage(call: Call) -> UsageReport:
    """Every entry with its counts, most used first; those never used, oldest first; and totals by week."""
    usage, entries = read_usage(call.clone), call.entries.select(EVERYTHING)
    views = [entry_usage(usage, entry) for entry in entries]
    views.sort(key=lambda view: (-view["shown"] - view["asked"], -view["held"], -view["helped"]))
    unused = call.entries.ids(replace(call.listed(), is_flag=False)) - usage.entries.keys()
    unrated = [entry.id for entry in reversed(entries) if not (entry.helped or entry.objections)]
    return {
        "team": usage.is_shared,
        "opted_out": has_opted_out(call.clone),
        "since": usage.since,
        "entries": views,
        "never_used": [entry_id for entry_id in unrated if entry_id in unused],
        "weeks": weekly_usage(usage, call.entries),
    }


@operation("share_usage", None, Effect.CHANGES)
def share_usage(call: Call, enabled: Annotated[bool, Arg("Whether clones share counts.")]) -> UsageSharing:
    """Turns the sharing of usage counts on or off for the team."""
    with call.writing() as writer:
        call.clone.write_check.check_manager("change whether usage counts are shared")
        if call.clone.write_check.policy.share_usage != enabled:
            subject = f"{'Start' if enabled else 'Stop'} sharing usage counts"
            writer.change_settings({"share_usage": enabled or None}, subject)
    return {"team": enabled}


def entry_usage(usage: Usage, entry: Entry) -> EntryUsage:
    """One entry's totals. `wrong` counts only the ratings of its present text and triggers."""
    use = usage.entries.get(entry.id) or EntryUse()
    counts = use.counts + Counter({HELPED: entry.helped, WRONG: len(entry.objections)})
    summary = excerpt(entry.record.content, 70)
    return {"id": entry.id, "summary": summary, **_totals(counts), "last_shown": use.last_shown}


def weekly_usage(usage: Usage, entries: Entries) -> list[WeekUsage]:
    """The totals of each week with a count or a rating, newest first."""
    weeks: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for day, counts in usage.days.items():
        weeks[str(period_start(date.fromisoformat(day), "week"))].update(counts)
    for day, rating, count in entries.ratings_by_day():
        weeks[str(period_start(date.fromisoformat(day), "week"))][rating] += count
    return [{"week": week, **_totals(weeks[week])} for week in sorted(weeks, reverse=True)]


def _totals(counts: Counter[str]) -> Totals:
    return cast(Totals, {kind: counts[kind] for kind in Totals.__annotations__})
