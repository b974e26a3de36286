"""The timeline page: the newest entries or search results, with filters and paging."""

import base64
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from datetime import date
from itertools import groupby
from operator import itemgetter
from typing import Any, NamedTuple, Self

from markupsafe import escape
from starlette.responses import Response

from gitjournal.calls.call import Call
from gitjournal.calls.declaration import AnswerT, Operation
from gitjournal.calls.entry_arguments import NO_FILTERS, ListFilters
from gitjournal.calls.entry_view import BRIEF_BYTES, EntryPage, EntryView, listed_view
from gitjournal.calls.searching import complete_query
from gitjournal.catalog.entries import Entry
from gitjournal.catalog.filters import Filter
from gitjournal.errors import InvalidInput
from gitjournal.messages import Message
from gitjournal.operations.flags import list_flags
from gitjournal.operations.recall import recall
from gitjournal.operations.search import search, semantic_search
from gitjournal.recall.source import Result
from gitjournal.records import limits
from gitjournal.records.times import local_time, parse_time, stamp
from gitjournal.search.passages import best_passage
from gitjournal.web import markup
from gitjournal.web.rendering import render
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

_ID_BYTES = 7

_PAGE_SIZE = 30
_SEARCH_PAGE_SIZE = 15
_SIDE_FLAGS = 4
_RECALL_LIMIT = 10
_PASSAGE_CHARACTERS = 200
# The most characters before a match in a passage. A phone shows about twice as many.
_MAX_BEFORE_A_MATCH = 45


@dataclass(frozen=True)
class _PageFilters(ListFilters):
    latest: str | None = None
    without: Collection[int] = ()

    def for_catalog(self, call: Call) -> Filter:
        if self.entry_type in call.entries.counts_by("label"):
            catalog_filter = replace(replace(self, entry_type=None).for_catalog(call), label=self.entry_type)
        else:
            catalog_filter = super().for_catalog(call)
        # In tools, `Bob` also matches Bob Smith. The page lists each author separately, so match exactly.
        if self.author and self.author in call.entries.counts_by("author"):
            catalog_filter = replace(catalog_filter, authors=(self.author,))
        return replace(catalog_filter, latest=self.latest, without_ids=self.without or None)


def _with_page_filters(
    search: Operation[AnswerT], latest: str | None = None, excluded_ids: Collection[int] = ()
) -> Operation[AnswerT]:
    """Wrap a search to use the page's filters, and to skip these entries and those newer than `latest`."""

    def run(call: Call, filters: ListFilters, **arguments: Any) -> AnswerT:
        page_filters = _PageFilters(**vars(filters), latest=latest, without=excluded_ids)
        return search.run(call, filters=page_filters, **arguments)

    return replace(search, run=run)


def tag_counts(call: Call, catalog_filter: Filter) -> dict[str, int]:
    """Count tags, largest first. Filters ignore case, so `DB` and `db` count under the more common spelling."""
    spellings: dict[str, str] = {}
    counts: Counter[str] = Counter()
    for tag, count in call.entries.tag_counts(catalog_filter).items():
        counts[spellings.setdefault(tag.casefold(), tag)] += count
    return dict(counts.most_common())


@dataclass(frozen=True)
class Bookmark:
    """Where the next page starts. It records what was shown, since a teammate's write would shift an offset."""

    latest: str | None = None
    """In a list by time, the time that was reached."""
    seen: tuple[int, ...] = ()
    """The ids already shown whose time is `latest`. In a list by relevance, all ids already shown."""

    @classmethod
    def parse(cls, text: str) -> Self:
        latest, _, packed = text.rpartition("~")
        try:
            data = base64.urlsafe_b64decode(f"{packed}==")
            seen = tuple(
                int.from_bytes(data[start : start + _ID_BYTES]) for start in range(0, len(data), _ID_BYTES)
            )
            return cls(stamp(parse_time(latest)) if latest else None, seen)
        except ValueError:
            raise InvalidInput(
                Message("This address names no place in the list."), Message("Start from its first page.")
            ) from None

    def __str__(self) -> str:
        packed = base64.urlsafe_b64encode(b"".join(entry_id.to_bytes(_ID_BYTES) for entry_id in self.seen))
        return f"{self.latest or ''}~{packed.decode().rstrip('=')}"

    def after_entries(self, newest_first: Sequence[Entry]) -> "Bookmark":
        latest = newest_first[-1].listed_at
        tied = [entry.id for entry in newest_first if entry.listed_at == latest]
        return Bookmark(latest, (*(self.seen if latest == self.latest else ()), *tied))


class Row(NamedTuple):
    entry: EntryView
    summary: markup.Summary


@dataclass
class Listing:
    total: int = 0
    """The number of entries on all pages."""
    archived: int = 0
    """The number of further matches in the archive."""
    groups: list[tuple[date | None, list[Row]]] = field(default_factory=list)
    next_page: Bookmark | None = None
    query: str = ""
    """The query after completing its last word and correcting typos."""
    related: list[Row] = field(default_factory=list)
    """Entries that match by meaning, or in some other way than by their words."""
    from_code: list[Result] = field(default_factory=list)
    is_code_first: bool = False
    """Whether the best answer is a commit or a decision record."""
    has_no_clear_answer: bool = False
    """Whether no entry has all the words, and recall finds nothing."""
    has_weak_matches: bool = False
    keywords_only: bool = False
    partial: bool = False


def timeline_page(visit: Visit) -> Response:
    typed, tag = visit.query.get("q", ""), visit.query.get("tag")
    filters: dict[str, Any] = {
        argument: visit.query.get(name) for name, argument in _SEARCH_ARGUMENTS.items()
    }
    filters["tags"] = tag and [tag]
    bookmark = Bookmark.parse(visit.query.get("after", ""))
    if typed.strip():
        listing = _list_search_results(visit, typed, filters, bookmark)
    else:
        listing = _list_newest(visit, filters, bookmark)
    entries, timeline_filter = visit.call.entries, NO_FILTERS.for_catalog(visit.call)
    is_filtered = bool(typed.strip() or any(filters.values()))
    has_archive = entries.count(Filter(is_archived=True)) > 0
    if is_filtered and has_archive and not filters["include_archived"]:
        everywhere = filters | {"query": listing.query, "include_archived": True}
        listing.archived = max(0, _count_matches(visit, everywhere) - listing.total)

    def newest_flags(limit: int) -> Sequence[Any]:
        return visit.run(list_flags, limit=limit)["flags"]

    return render(
        visit,
        "timeline",
        typed=typed.strip(),
        is_filtered=is_filtered,
        has_archive=has_archive,
        listing=listing,
        entry_count=entries.count(timeline_filter),
        types=entries.counts_by("label", timeline_filter),
        authors=entries.counts_by("author", timeline_filter),
        tags=tag_counts(visit.call, timeline_filter),
        flags=visit.rows.cut("flags", _SIDE_FLAGS, newest_flags, itemgetter("id"), keeps_order=True),
    )


def _list_newest(visit: Visit, filters: dict[str, Any], bookmark: Bookmark) -> Listing:
    page = _fetch_page(visit, filters, bookmark, _PAGE_SIZE)
    stored = _load_entries(visit, [view["id"] for view in page["entries"]])
    views = [view for view in page["entries"] if view["id"] in stored]
    day_of = {entry_id: local_time(entry.listed_at).date() for entry_id, entry in stored.items()}
    # A date with no time is stored as midnight in UTC, which may lie among the times of the day before.
    by_day = sorted(views, key=lambda view: day_of[view["id"]], reverse=True)
    days = groupby(by_day, lambda view: day_of[view["id"]])
    has_more = visit.rows.has_more("entries") and views
    return Listing(
        total=page["total"],
        groups=[(day, [Row(view, markup.summary(view["content"])) for view in group]) for day, group in days],
        next_page=bookmark.after_entries([stored[view["id"]] for view in views]) if has_more else None,
    )


def _list_search_results(visit: Visit, typed: str, filters: dict[str, Any], bookmark: Bookmark) -> Listing:
    is_short = len(typed) < limits.MAX_QUERY_CHARACTERS // 2
    query = (complete_query(visit.call, typed) if is_short else typed).strip()
    page = _fetch_page(visit, filters | {"query": query}, bookmark, _SEARCH_PAGE_SIZE)
    query, hits, has_more = page.get("corrected", query), page["entries"], visit.rows.has_more("entries")
    listing = Listing(
        total=page.get("total", len(hits)),
        query=query,
        keywords_only=page["keywords_only"],
        partial=page.get("partial", False),
    )
    related: list[EntryView] = []
    if not (bookmark.seen or visit.query.get("offset")):
        related = page.get("related", [])
        # Recall supports neither filters nor the personal journal.
        if not (visit.call.personal or any((filters | {"include_archived": None}).values())):
            # The typed query goes first, since spelling correction would change a word that only the code has.
            recalled = visit.run(recall, query=typed.strip(), limit=_RECALL_LIMIT)
            if not recalled["results"] and query != typed.strip():
                recalled = visit.run(recall, query=query, limit=_RECALL_LIMIT)
            listing.from_code = [result for result in recalled["results"] if result["source"] != "journal"]
            listing.is_code_first = listing.from_code[:1] == recalled["results"][:1]
            listing.has_no_clear_answer = not (
                recalled["results"]
                or related
                or recalled.get("partial")
                # A search by time needs every word to match.
                or _count_matches(visit, filters | {"query": query, "sort_by": "timestamp"})
            )
            listing.partial |= recalled.get("partial", False)
            shown_ids = {view["id"] for view in (*hits, *related)}
            # What recall found by its words alone has its own place in the list, which may be on a later page.
            ids = [
                int(result["id"])
                for result in recalled["results"]
                if result["source"] == "journal"
                and int(result["id"]) not in shown_ids
                and not (has_more and all(why["key"] == "words" for why in result["reasons"]))
            ]
            entries = _load_entries(visit, ids).values()
            related += [listed_view(visit.call, entry, query, BRIEF_BYTES) for entry in entries]
        if not (hits or related or page["keywords_only"] or filters["status"]):
            similar = visit.run(
                _with_page_filters(semantic_search), **filters, query=query, limit=_SEARCH_PAGE_SIZE
            )
            listing.has_weak_matches = bool(similar["entries"] and "hint" in similar)
            related = [] if listing.has_weak_matches and not visit.query.get("weak") else similar["entries"]
    if hits:
        listing.groups = [(None, [_hit_row(visit, view, query) for view in hits])]
    listing.related = [_hit_row(visit, view, query) for view in related]
    if has_more:
        listing.next_page = Bookmark(None, (*bookmark.seen, *(view["id"] for view in (*hits, *related))))
    return listing


def _fetch_page(visit: Visit, arguments: dict[str, Any], bookmark: Bookmark, size: int) -> EntryPage:
    """Return the page after the bookmark, with the total of the whole list."""
    rest = _with_page_filters(search, bookmark.latest, bookmark.seen)
    offset = None if bookmark.seen else visit.query.get("offset")
    pages: list[EntryPage] = []

    def fetch(limit: int) -> list[EntryView]:
        pages.append(visit.run(rest, **arguments, limit=limit, offset=offset))
        return pages[-1]["entries"]

    shown = visit.rows.cut("entries", size, fetch, itemgetter("id"), keeps_order=True)
    page: EntryPage = {**pages[-1], "entries": shown}
    return {**page, "total": _count_matches(visit, arguments)} if bookmark.seen else page


def _count_matches(visit: Visit, arguments: dict[str, Any]) -> int:
    # Only a first page looks for related entries, which are not needed here.
    return visit.run(_with_page_filters(search), **arguments, limit=1, offset=1).get("total", 0)


def _load_entries(visit: Visit, ids: list[int]) -> dict[int, Entry]:
    entries_by_id = {entry.id: entry for entry in visit.call.entries.select(Filter(ids=ids))} if ids else {}
    return {entry_id: entries_by_id[entry_id] for entry_id in ids if entry_id in entries_by_id}


def whole_summary(visit: Visit, view: EntryView) -> markup.Summary:
    """A long hit is cut to the passage that matched, which may have lost the title."""
    text = visit.call.live_entry(view["id"]).record.content if "truncated" in view else view["content"]
    return markup.summary(text)


def _hit_row(visit: Visit, view: EntryView, query: str) -> Row:
    summary = whole_summary(visit, view)
    passage = best_passage(view["content"], query, _PASSAGE_CHARACTERS, _MAX_BEFORE_A_MATCH)
    if passage.startswith("…") and markup.highlighted(summary.title, query) == escape(summary.title):
        summary = summary._replace(rest=markup.plain(passage))
    return Row(view, summary)
