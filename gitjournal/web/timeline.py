"""The timeline page: the newest entries or search results, with filters and pages."""

import base64
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import date
from operator import itemgetter
from typing import Any, NamedTuple, Self

from markupsafe import escape
from starlette.responses import Response

from gitjournal.calls.call import Call
from gitjournal.calls.declaration import Operation
from gitjournal.calls.entry_arguments import NO_FILTERS, ListFilters
from gitjournal.calls.entry_view import BRIEF_BYTES, EntryPage, EntryView, listed_view
from gitjournal.calls.searching import complete_query
from gitjournal.catalog.entries import Entry
from gitjournal.catalog.filters import Filter
from gitjournal.errors import InvalidInput
from gitjournal.messages import Message
from gitjournal.operations.recall import recall
from gitjournal.operations.search import search, semantic_search
from gitjournal.records import limits
from gitjournal.records.times import local_time, parse_time, stamp
from gitjournal.search.passages import best_passage
from gitjournal.web import markup
from gitjournal.web.rendering import render
from gitjournal.web.rows import ShownRows
from gitjournal.web.visit import Visit

_SEARCH_ARGUMENTS = {
    "type": "entry_type",
    "author": "author",
    "since": "start_date",
    "until": "end_date",
    "issue": "issue_number",
    "pr": "pr_number",
    "status": "status",
    "reviewed": "reviewed_only",
    "archived": "include_archived",
}
"""Maps each URL parameter to its search argument."""

_PAGE_SIZE = 30
_SEARCH_PAGE_SIZE = 15
_ID_BYTES = 7
_SIDE_FLAGS = 4
_RECALL_LIMIT = 10
_PASSAGE_CHARACTERS = 200
# The most characters before a match in a passage. A phone shows about twice as many.
_MAX_BEFORE_A_MATCH = 45

_Row = tuple[EntryView, markup.Summary]


class _Bookmark(NamedTuple):
    """Where a page of the timeline starts. An offset would shift with each write of a teammate."""

    latest: str | None = None
    seen: tuple[int, ...] = ()
    """The entries of that very time that earlier pages showed."""

    @classmethod
    def parse(cls, text: str) -> Self:
        latest, _, packed = text.partition("~")
        try:
            data = base64.urlsafe_b64decode(f"{packed}==")
            seen = (int.from_bytes(data[at : at + _ID_BYTES]) for at in range(0, len(data), _ID_BYTES))
            return cls(stamp(parse_time(latest)) if latest else None, tuple(seen))
        except ValueError:
            raise InvalidInput(
                Message("This address names no place in the list."), Message("Start from its first page.")
            ) from None

    def after(self, newest_first: Sequence[Entry]) -> str:
        """Return the bookmark of the page that follows these entries, as text for `parse`."""
        latest = newest_first[-1].listed_at
        seen = [entry.id for entry in newest_first if entry.listed_at == latest]
        seen += self.seen if latest == self.latest else ()
        packed = base64.urlsafe_b64encode(b"".join(entry_id.to_bytes(_ID_BYTES) for entry_id in seen))
        return f"{latest}~{packed.decode().rstrip('=')}"


_FIRST_PAGE = _Bookmark()


@dataclass(frozen=True)
class _PageFilters(ListFilters):
    """Matches a type or an author exactly as the page lists it. In tools, `Bob` also matches Bob Smith."""

    start: _Bookmark = _FIRST_PAGE

    def for_catalog(self, call: Call) -> Filter:
        if self.entry_type in call.entries.counts_by("label"):
            catalog_filter = replace(replace(self, entry_type=None).for_catalog(call), label=self.entry_type)
        else:
            catalog_filter = super().for_catalog(call)
        if self.author and self.author in call.entries.counts_by("author"):
            catalog_filter = replace(catalog_filter, authors=(self.author,))
        return replace(catalog_filter, latest=self.start.latest, without_ids=self.start.seen or None)


def _search(
    visit: Visit,
    arguments: dict[str, Any],
    limit: int,
    operation: Operation[EntryPage] = search,
    start: _Bookmark = _FIRST_PAGE,
) -> EntryPage:
    """Search with the page's filters. The limit may exceed a tool's."""

    def run(call: Call, filters: ListFilters, **parsed: Any) -> EntryPage:
        page_filters = _PageFilters(**vars(filters), start=start)
        return operation.run(call, filters=page_filters, **parsed | {"limit": limit})

    return visit.run(replace(operation, run=run), **arguments)


def _count(visit: Visit, arguments: dict[str, Any]) -> int:
    # Without an offset, a search also looks for related entries.
    return _search(visit, arguments | {"offset": 1}, 1).get("total", 0)


def tag_counts(call: Call, catalog_filter: Filter) -> dict[str, int]:
    """Count tags, largest first. Filters ignore case, so `DB` and `db` count under the more common spelling."""
    spellings: dict[str, str] = {}
    counts: Counter[str] = Counter()
    for tag, count in call.entries.tag_counts(catalog_filter).items():
        counts[spellings.setdefault(tag.casefold(), tag)] += count
    return dict(counts.most_common())


def timeline_page(visit: Visit) -> Response:
    call, typed, tag = visit.call, visit.query.get("q", ""), visit.query.get("tag")
    filters: dict[str, Any] = {
        argument: visit.query.get(name) for name, argument in _SEARCH_ARGUMENTS.items()
    }
    filters["tags"] = tag and [tag]
    is_completed = typed.strip() and len(typed) < limits.MAX_QUERY_CHARACTERS // 2
    query = (complete_query(call, typed) if is_completed else typed).strip()
    start = _Bookmark.parse("" if query else visit.query.get("after", ""))
    pages: list[EntryPage] = []

    def fetch(limit: int) -> list[EntryView]:
        pages.append(_search(visit, filters | {"query": query}, limit, start=start))
        return pages[-1]["entries"]

    shown = visit.rows.first("entries", _SEARCH_PAGE_SIZE if query else _PAGE_SIZE, fetch, itemgetter("id"))
    page = pages[-1]
    shown.total, query = page.get("total", len(shown)), page.get("corrected", query)
    if start.latest:
        shown.total = _count(visit, filters)
    entries, listed = call.entries, NO_FILTERS.for_catalog(call)
    is_filtered = bool(query or any(filters.values()))
    has_archive = entries.count(Filter(is_archived=True)) > 0
    archived = 0
    if is_filtered and has_archive and not filters["include_archived"]:
        archived = max(0, _count(visit, filters | {"query": query, "include_archived": True}) - shown.total)
    return render(
        visit,
        "timeline",
        **(_results(visit, query, filters, page, shown) if query else _by_day(visit, shown, start)),
        typed=typed.strip(),
        query=query,
        shown=shown,
        archived=archived,
        is_filtered=is_filtered,
        has_archive=has_archive,
        entry_count=entries.count(listed),
        types=entries.counts_by("label", listed),
        authors=entries.counts_by("author", listed),
        tags=tag_counts(call, listed),
        flags=visit.first_entries("flags", _SIDE_FLAGS, replace(call.listed(), is_open=True)),
    )


def _by_day(visit: Visit, views: ShownRows[EntryView], start: _Bookmark) -> dict[str, Any]:
    """Return a page of the timeline in groups by day, and where the next page starts."""
    entries = visit.entries_with(view["id"] for view in views)
    days: dict[date, list[_Row]] = {}
    for view in views:
        if entry := entries.get(view["id"]):
            day = local_time(entry.listed_at).date()
            days.setdefault(day, []).append((view, markup.summary(view["content"])))
    return {
        # A date with no time is stored as midnight in UTC, which may lie among the times of the day before.
        "groups": sorted(days.items(), reverse=True),
        "next_page": start.after(list(entries.values())) if views.has_more and entries else None,
    }


def _results(
    visit: Visit, query: str, filters: dict[str, Any], page: EntryPage, hits: ShownRows[EntryView]
) -> dict[str, Any]:
    """Return the hits of a search, with what matches by meaning and what recall finds in the code."""
    related = page.get("related", [])
    results: dict[str, Any] = {"keywords_only": page["keywords_only"], "partial": page.get("partial")}
    # Recall supports neither filters nor the personal journal.
    if not (visit.call.personal or any((filters | {"include_archived": None}).values())):
        # The typed query goes first, since spelling correction would change a word that only the code has.
        for words in dict.fromkeys([visit.query["q"].strip(), query]):
            recalled = visit.run(recall, query=words, limit=_RECALL_LIMIT)
            if found := recalled["results"]:
                break
        results["from_code"] = [result for result in found if result["source"] != "journal"]
        results["is_code_first"] = results["from_code"][:1] == found[:1]
        results["partial"] = results["partial"] or recalled.get("partial")
        # A search by time needs every word to match.
        every_word = filters | {"query": query, "sort_by": "timestamp"}
        results["is_unanswered"] = not (found or related or results["partial"] or _count(visit, every_word))
        shown_ids = {view["id"] for view in (*hits, *related)}
        # What recall found by its words alone has its own place among the hits, which may be further down.
        others = visit.entries_with(
            int(result["id"])
            for result in found
            if result["source"] == "journal"
            and int(result["id"]) not in shown_ids
            and not (hits.has_more and all(reason["key"] == "words" for reason in result["reasons"]))
        )
        related += [listed_view(visit.call, entry, query, BRIEF_BYTES) for entry in others.values()]
    if not (hits or related or page["keywords_only"] or filters["status"]):
        similar = _search(visit, filters | {"query": query}, _SEARCH_PAGE_SIZE, semantic_search)
        # A hint says that even the best match is weak.
        results["has_weak_matches"] = is_weak = bool(similar["entries"]) and "hint" in similar
        related = [] if is_weak and not visit.query.get("weak") else similar["entries"]
    results["groups"] = [(None, [_hit_row(visit, view, query) for view in hits])] if hits else []
    results["related"] = [_hit_row(visit, view, query) for view in related]
    return results


def whole_summary(visit: Visit, view: EntryView) -> markup.Summary:
    """A long hit is cut to the passage that matched, which may have lost the title."""
    text = visit.call.live_entry(view["id"]).record.content if "truncated" in view else view["content"]
    return markup.summary(text)


def _hit_row(visit: Visit, view: EntryView, query: str) -> _Row:
    summary = whole_summary(visit, view)
    passage = best_passage(view["content"], query, _PASSAGE_CHARACTERS, _MAX_BEFORE_A_MATCH)
    if passage.startswith("…") and markup.highlighted(summary.title, query) == escape(summary.title):
        summary = summary._replace(rest=markup.plain(passage))
    return view, summary
