"""The activity page: how the memory is used, entries over time, by author, type and tag, and who links to whom."""

import calendar
import math
from collections import Counter
from collections.abc import Mapping
from datetime import date, timedelta
from typing import NamedTuple

from starlette.responses import Response

from gitjournal.calls.arguments import Arg, Parameter
from gitjournal.calls.entry_arguments import NO_FILTERS
from gitjournal.catalog.filters import Filter
from gitjournal.journal.usage import read_usage
from gitjournal.operations.statistics import count_by_period, get_collaboration_matrix, period_start
from gitjournal.operations.usage import weekly_usage
from gitjournal.web.rendering import render
from gitjournal.web.timeline import tag_counts
from gitjournal.web.visit import Visit

PERIODS = {"day": 42, "week": 26, "month": 18}
"""The number of bars for each period."""
_EARLIEST = date(1970, 1, 1)
_PERIOD = Parameter("group_by", str, Arg("The period.", choices=tuple(PERIODS)), False, "week")


class Bar(NamedTuple):
    first: date
    last: date
    entries: int


def chart_bars(by_start: Mapping[date, int], period: str) -> list[Bar]:
    """Return the bars, oldest first. They end today or, if all would be empty, at the last activity."""
    today = date.today()
    bars = _bars_ending_on(today, by_start, period)
    if any(bar.entries for bar in bars):
        return bars
    last_active = max((day for day in by_start if _EARLIEST < day < today), default=today)
    return _bars_ending_on(last_active, by_start, period)


def _bars_ending_on(day: date, counts: Mapping[date, int], period: str) -> list[Bar]:
    bars = []
    for _ in range(PERIODS[period]):
        first = period_start(day, period)
        days = {"day": 1, "week": 7, "month": calendar.monthrange(day.year, day.month)[1]}[period]
        bars.append(Bar(first, first + timedelta(days - 1), counts.get(first, 0)))
        day = first - timedelta(1)
    return bars[::-1]


def scale_top(highest: int) -> int:
    """Return a round, even maximum for the axis, so that its midpoint is a whole number too."""
    step = 2 * 10 ** max(0, len(str(highest // 3)) - 1)
    return int(max(1, math.ceil(highest / step)) * step)


def _people_by_link_count(matrix: Mapping[str, Mapping[str, int]]) -> list[str]:
    totals: Counter[str] = Counter()
    for source, row in matrix.items():
        for target, count in row.items():
            totals[source] += count
            totals[target] += count
    return sorted(totals, key=lambda name: (-totals[name], name))


def activity_page(visit: Visit) -> Response:
    period = _PERIOD.parse(visit.query.get("period"))
    matrix = visit.run(get_collaboration_matrix)["matrix"]
    # Each count links to the timeline, so it uses the same filter.
    entries, timeline_filter = visit.call.entries, NO_FILTERS.for_catalog(visit.call)
    counts = count_by_period(entries.counts_by("day", timeline_filter), period)
    bars = chart_bars(counts, period)
    usage = read_usage(visit.call.clone)
    return render(
        visit,
        "activity",
        usage=usage,
        weeks=weekly_usage(usage, entries),
        entry_count=entries.count(timeline_filter),
        archived=entries.count(Filter(is_archived=True)),
        period=period,
        period_count=counts[period_start(date.today(), period)],
        periods=PERIODS,
        bars=bars,
        top=scale_top(max(bar.entries for bar in bars)),
        authors=entries.counts_by("author", timeline_filter),
        types=entries.counts_by("label", timeline_filter),
        tags=tag_counts(visit.call, timeline_filter),
        matrix=matrix,
        people=_people_by_link_count(matrix),
        tie_count=sum(sum(row.values()) for row in matrix.values()),
    )
