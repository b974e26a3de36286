"""Listing and merging tags, and counts of entries by type, author, period and project."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from datetime import date, timedelta
from typing import Annotated, TypedDict

from gitjournal.calls.arguments import Arg
from gitjournal.calls.call import Call
from gitjournal.calls.declaration import Answer, Effect, Offer, operation
from gitjournal.calls.entry_arguments import NO_FILTERS, ListFilters
from gitjournal.catalog.filters import Filter
from gitjournal.errors import InvalidInput, NotFound
from gitjournal.records import limits, times
from gitjournal.records.limits import clean_tags
from gitjournal.records.text import excerpt

_TOP_TAGS = 20
_MAX_PERIODS = 52
_Days = Annotated[ListFilters, Offer("start_date end_date")]


class TagCount(TypedDict):
    name: str
    count: int


class TagList(Answer):
    tags: list[TagCount]
    count: int


class TagsMerged(Answer):
    message: str
    entriesUpdated: int
    sourceDeleted: bool


@operation("team_list_tags", "team")
def list_tags(call: Call) -> TagList:
    """List the tags in use, most used first. Reuse them instead of making up similar ones."""
    tags = [TagCount(name=name, count=count) for name, count in call.entries.tag_counts().items()]
    return {"tags": tags, "count": len(tags)}


@operation("team_merge_tags", "team", Effect.CHANGES)
def merge_tags(
    call: Call,
    source_tag: Annotated[str, Arg("The tag to replace.", maximum=limits.MAX_TAG_CHARACTERS)],
    target_tag: Annotated[str, Arg("The tag to keep.", maximum=limits.MAX_TAG_CHARACTERS)],
) -> TagsMerged:
    """Replace one tag with another on every entry, in one commit."""
    if source_tag == target_tag:
        raise InvalidInput("The two tags are the same.", "Give the tag to replace, then the one to keep.")
    with call.writing() as writer:
        files = {}
        for entry in call.entries.select(Filter(tags=(source_tag,))):
            record = writer.committed(entry)
            renamed = (target_tag if tag.casefold() == source_tag.casefold() else tag for tag in record.tags)
            if (tags := clean_tags(renamed)) != record.tags:
                files[entry.path] = replace(record, tags=tags).to_yaml()
        if not files:
            raise NotFound(f"No entry has the tag {excerpt(source_tag)!r}.", "List the tags.")
        writer.commit(files, f"Merge the tag {source_tag} into {target_tag}")
    message = f"Merged tag '{source_tag}' into '{target_tag}'"
    return {"message": message, "entriesUpdated": len(files), "sourceDeleted": True}


class AuthorCount(TypedDict):
    author: str
    count: int


class PeriodCount(TypedDict):
    period: str
    count: int


class Statistics(Answer):
    totalEntries: int
    periodEntries: int
    entryTypes: dict[str, int]
    topTags: list[TagCount]
    authors: list[AuthorCount]
    group_by: str
    entriesByPeriod: list[PeriodCount]


class TeamOverview(Answer):
    configured: bool
    totalEntries: int
    entriesByType: dict[str, int]
    authors: list[AuthorCount]
    source: str


class ProjectActivity(TypedDict):
    project_number: int
    entry_count: int
    entry_types: dict[str, int]
    date_range: dict[str, str]


class ProjectInsights(Answer):
    project_count: int
    total_entries: int
    projects: list[ProjectActivity]


class Collaboration(Answer):
    matrix: dict[str, dict[str, int]]
    density: float
    healthAssessment: str


@operation("team_get_statistics", "team")
def get_statistics(
    call: Call, group_by: Annotated[str, Arg("The period.", choices=("day", "week", "month"))] = "week"
) -> Statistics:
    """Count entries by type, tag, author and period. periodEntries counts this day, week or month."""
    entries = call.entries
    by_period = count_by_period(entries.counts_by("day"), group_by)
    name_length = len("YYYY-MM" if group_by == "month" else "YYYY-MM-DD")
    latest = sorted(by_period.items(), reverse=True)[:_MAX_PERIODS]
    return {
        "totalEntries": entries.count(),
        "periodEntries": by_period[period_start(date.fromisoformat(times.today()), group_by)],
        "entryTypes": entries.counts_by("entry_type"),
        "topTags": list_tags.run(call)["tags"][:_TOP_TAGS],
        "authors": author_counts(call),
        "group_by": group_by,
        "entriesByPeriod": [{"period": str(day)[:name_length], "count": count} for day, count in latest],
    }


@operation("team_overview", None)
def team_overview(call: Call) -> TeamOverview:
    """Counts of entries by type and by author."""
    entries = call.entries
    return {
        "configured": True,
        "totalEntries": entries.count(),
        "entriesByType": entries.counts_by("entry_type"),
        "authors": author_counts(call),
        "source": "team",
    }


@operation("team_get_cross_project_insights", "team")
def get_cross_project_insights(
    call: Call,
    filters: _Days = NO_FILTERS,
    min_entries: Annotated[int, Arg("Leave out projects with fewer entries.")] = 3,
) -> ProjectInsights:
    """Compare activity across GitHub projects, by the entries' project_number."""
    entry_filter = filters.with_archived().for_catalog(call)
    projects: dict[int, ProjectActivity] = {}
    for number, entry_type, count, first, last in call.entries.project_activity(entry_filter):
        first_day, last_day = times.local_day(first), times.local_day(last)
        project = projects.setdefault(
            number, ProjectActivity(project_number=number, entry_count=0, entry_types={}, date_range={})
        )
        project["entry_count"] += count
        project["entry_types"][entry_type] = count
        days = project["date_range"]
        days["first"] = min(days.get("first", first_day), first_day)
        days["last"] = max(days.get("last", last_day), last_day)
    active = [project for project in projects.values() if project["entry_count"] >= min_entries]
    active.sort(key=lambda project: (-project["entry_count"], project["project_number"]))
    total = sum(project["entry_count"] for project in active)
    return {"project_count": len(active), "total_entries": total, "projects": active}


@operation("team_get_collaboration_matrix", "team")
def get_collaboration_matrix(call: Call, filters: _Days = NO_FILTERS) -> Collaboration:
    """See who builds on whose entries: matrix[a][b] counts links from a's entries to b's."""
    entry_filter = filters.with_archived().for_catalog(call)
    pairs = call.entries.links_between_authors(entry_filter)
    matrix: dict[str, dict[str, int]] = {}
    for source, target, count in pairs:
        matrix.setdefault(source, {})[target] = count
    authors = len({*call.entries.counts_by("author", entry_filter), *(target for _, target, _ in pairs)})
    possible = authors * (authors - 1)
    assessment = f"{len(pairs):,} of {possible:,} ordered pairs of authors are linked."
    if pairs:
        assessment += f" The strongest tie is from {pairs[0][0]} to {pairs[0][1]}."
    density = round(len(pairs) / possible, 4) if possible else 0.0
    return {"matrix": matrix, "density": density, "healthAssessment": assessment}


def author_counts(call: Call) -> list[AuthorCount]:
    return [{"author": name, "count": count} for name, count in call.entries.counts_by("author").items()]


def period_start(day: date, period: str) -> date:
    """The first day of the `day`, `week` or `month` that a day is in. A week starts on Monday."""
    if period == "month":
        return day.replace(day=1)
    return day - timedelta(day.weekday()) if period == "week" else day


def count_by_period(by_day: Mapping[str, int], period: str) -> Counter[date]:
    """Sums daily counts by each period's first day."""
    counts: Counter[date] = Counter()
    for day, count in by_day.items():
        counts[period_start(date.fromisoformat(day), period)] += count
    return counts
