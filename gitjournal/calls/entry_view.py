"""Formats entries, flags, to-dos, hand-offs and citations for answers, within size limits."""

from collections.abc import Sequence, Sized
from dataclasses import replace
from typing import Any, NotRequired, Required, TypedDict, cast

from gitjournal.calls.arguments import IMPORTANCE
from gitjournal.calls.call import Call
from gitjournal.calls.declaration import Page, only_set, paging
from gitjournal.calls.entry_status import StatusKeys, rating_keys, status_keys
from gitjournal.catalog.entries import Entry
from gitjournal.catalog.filters import EVERYTHING, Filter
from gitjournal.codebase.citations.changes import MAX_DIFF_CHARACTERS, truncate_diff
from gitjournal.codebase.citations.checking import Status
from gitjournal.codebase.scope import other_repository
from gitjournal.records import limits, vocabulary
from gitjournal.records.citation import lines_text
from gitjournal.records.rating import MAX_NOTE_CHARACTERS
from gitjournal.records.record import SHOWN, Record
from gitjournal.records.text import excerpt
from gitjournal.search.passages import best_passage

EVERY_DIFF = limits.MAX_CITATIONS * MAX_DIFF_CHARACTERS
BRIEF_BYTES = 300
# About 8,000 tokens. Counted in UTF-8 bytes, which follow tokens across scripts better than characters do.
_LIST_BYTES = 24_000
_ENTRY_OVERHEAD_BYTES = 240
_MAX_CONTENT_BYTES = 2_400
NEXT_STEPS = "\n\nNext steps:\n"
"""The steps are part of the text, so that they are searched, edited and shown by older clients too."""
COMMITTED_BY = "committed_by"
"""The key that names who committed a resolution, if it was recorded under someone else's name."""
_PASSAGE_CHARACTERS = 200
_MAX_OBJECTIONS = 10


class CitationView(TypedDict, total=False):
    status: Required[str]
    url: str
    path: str | None
    lines: str | None
    symbol: str | None
    new_path: str | None
    new_lines: str | None
    new_symbol: str | None
    changed_in: str | None
    diff: str
    minor: bool
    repository: str | None


def citation_views(call: Call, entry: Entry, diff_characters: int = 0) -> list[CitationView]:
    """An entry's citations with their status. Their diffs share `diff_characters`, in order."""
    views: list[CitationView] = []
    for citation in entry.record.citations[: limits.MAX_CITATIONS]:
        check = call.citations.check(citation)
        diff = truncate_diff(check.diff or "", diff_characters)
        diff_characters -= len(diff)
        is_elsewhere = citation.path and not call.citations.project.is_cited_by(citation)
        details = CitationView(
            status=str(check.status),
            symbol=citation.symbol,
            new_path=check.path,
            new_lines=lines_text(check.lines),
            new_symbol=check.symbol,
            changed_in=check.commit,
            diff=diff,
            minor=check.status is Status.CHANGED and not check.is_stale(entry.record.content),
            repository=citation.repository if is_elsewhere else None,
        )
        if citation.url:
            views.append({"url": citation.url, **only_set(details)})
        else:
            lines = lines_text(citation.lines)
            views.append({"path": citation.shown_path, "lines": lines, **only_set(details)})
    return views


def is_stale(citation: CitationView) -> bool:
    return citation["status"] in (Status.CHANGED, Status.GONE) and not citation.get("minor")


def with_flag_prefix(flag_type: str, message: str) -> str:
    """Adds the prefix by which an agent tells a flag from a note. It is never stored."""
    return f"⚠️ [{flag_type.upper()}] {message}"


def cut(text: str, query: str, max_bytes: int) -> str:
    """The text if it fits, or else the passage that best matches the query."""
    size = len(text.encode())
    return text if size <= max_bytes else best_passage(text, query, max_bytes * len(text) // size)


def content_share(count: int, default_limit: int) -> int:
    """The bytes of content for each of a list's entries. Asking for a longer list does not cut them shorter."""
    return min(_MAX_CONTENT_BYTES, _LIST_BYTES // max(1, min(count, default_limit)) - _ENTRY_OVERHEAD_BYTES)


def steps_of(call: Call, plan: Entry, among: Filter = EVERYTHING) -> list[Entry]:
    """The to-dos that implement a plan, oldest first."""
    ids = call.entries.linking_to(plan.id, "implements")
    return call.entries.select(replace(among, ids=ids, entry_type=vocabulary.TODO))[::-1]


def _progress(call: Call, plan: Entry) -> dict[str, int]:
    steps = [step.record for step in steps_of(call, plan)]
    done = sum(step.todo_status == vocabulary.DONE for step in steps)
    # A step that was cancelled, or archived before it was done, does not count.
    statuses = [step.todo_status for step in steps if not step.is_archived]
    left = sum(status not in (vocabulary.DONE, vocabulary.CANCELLED) for status in statuses)
    return {"done": done, "total": done + left}


def cut_handoff(text: str, max_bytes: int) -> str:
    """The text within about this size. The next steps keep up to half of it, though they come last."""
    summary, heading, steps = text.rpartition(NEXT_STEPS)
    if not heading or len(text.encode()) <= max_bytes:
        return cut(text, "", max_bytes)
    steps = cut(steps, "", max(max_bytes // 2, max_bytes - len(summary.encode())))
    return cut(summary, "", max_bytes - len(steps.encode())) + heading + steps


class EntryDetails(StatusKeys, total=False):
    """What an entry or a flag has only if it is set, or only in some answers."""

    tags: list[str]
    recorded_author: str | None
    significance_type: str | None
    project_number: int | None
    issue_number: int | None
    issueUrl: str | None
    pr_number: int | None
    prUrl: str | None
    link: str | None
    citations: list[CitationView]
    reviewed: bool
    truncated: bool
    reply_to: int | None
    repository: str | None
    # Of a to-do or a plan.
    status: str | None
    assignee: str | None
    due: str | None
    overdue: bool
    progress: dict[str, int] | None
    # Of a hand-off.
    commit: str | None
    changed_files: list[str]
    taken: bool
    # Of a flag.
    target_user: str | None
    flag_type: str | None
    entry_id: int | None
    resolved: bool
    resolved_by: str | None
    resolved_at: str | None
    resolution: str | None
    resolution_committed_by: str
    # Of an entry that is read whole.
    revision: str
    resolutions: list[dict[str, str]]
    conflicts: dict[str, list[Any]]
    # Of a hit, or of an item in one kind of list.
    importanceScore: float | None
    similarity: float
    source: str
    match: str
    matched_in: dict[str, str]
    proposed_in: str
    # Of a private note.
    path: str
    type: str
    sections: list[str]


class EntryView(EntryDetails):
    id: int
    content: str
    entry_type: str
    timestamp: str
    author: str


class FlagView(EntryDetails):
    id: int
    message: str
    author: str
    createdAt: str


class SearchKeys(TypedDict, total=False):
    """How a search went."""

    keywords_only: bool
    partial: bool
    hint: str
    total: int
    corrected: str
    as_of: str


class EntryPage(Page, SearchKeys):
    entries: list[EntryView]
    related: NotRequired[list[EntryView]]
    query: NotRequired[str]
    paths: NotRequired[list[str]]


def core_view(call: Call, entry: Entry) -> EntryView:
    """The least that any answer says of an entry. The briefing has room for no more."""
    record = entry.record
    optional = EntryDetails(
        status=record.todo_status,
        due=record.due,
        overdue=record.is_overdue,
        repository=_other_repository(call, record),
    )
    return {
        "id": entry.id,
        "content": _shown_content(call, entry, record.content),
        "entry_type": record.kind,
        "timestamp": entry.timestamp,
        "author": entry.author,
        **only_set(optional),
        **status_keys(call, entry),
    }


def entry_view(call: Call, entry: Entry, diff_characters: int = EVERY_DIFF) -> EntryView:
    record = entry.record
    # `EntryDetails` need only list those of these fields that code reads by name.
    fields = only_set({name: getattr(record, name) for name in SHOWN})
    shown = {name: list(value) if isinstance(value, tuple) else value for name, value in fields.items()}
    optional = EntryDetails(
        assignee=record.assignee,
        progress=_progress(call, entry) if record.kind == vocabulary.PLAN else None,
        recorded_author=entry.recorded_author,
        issueUrl=record.issue_url or _github_url(call, "issues", record.issue_number),
        prUrl=record.pr_url or _github_url(call, "pull", record.pr_number),
        branch=record.branch and excerpt(record.branch, 100),
        citations=citation_views(call, entry, diff_characters),
        reply_to=record.reply_to,
    )
    view: EntryView = {
        **core_view(call, entry),
        "tags": list(record.tags),
        **cast(EntryDetails, shown),
        **only_set(optional),
        **handoff_keys(record),
    }
    if record.flag_type:
        return {**view, **_flag_state(record)}
    return {**view, "reviewed": entry.is_reviewed} if call.manifest.review else view


def handoff_keys(record: Record, max_files: int = 10) -> EntryDetails:
    if not record.is_handoff:
        return {}
    keys = EntryDetails(
        repository=record.repository,
        branch=record.branch,
        commit=record.commit,
        changed_files=list(record.changed_files[:max_files]),
        target_user=record.target_user,
        taken=record.taken,
        status=vocabulary.DONE if record.resolutions else None,
    )
    return only_set(keys)


def whole_view(call: Call, entry: Entry) -> EntryView:
    """An entry with the revision that an update may name."""
    return {
        **entry_view(call, entry),
        **only_set(EntryDetails(commit=entry.record.commit and excerpt(entry.record.commit, 64))),
        **handoff_keys(entry.record, limits.MAX_CHANGED_FILES),
        **rating_keys(entry, _MAX_OBJECTIONS, MAX_NOTE_CHARACTERS),
        "revision": entry.revision,
    }


def listed_view(call: Call, entry: Entry, query: str, max_bytes: int) -> EntryView:
    """An entry as a list holds it, cut to the passage that best matches the query. Diffs count toward the size."""
    view = entry_view(call, entry, min(max_bytes // 2, MAX_DIFF_CHARACTERS))
    diff_size = sum(len(citation.get("diff") or "") for citation in view.get("citations", ()))
    passage = cut(entry.record.content, query, max_bytes - diff_size)
    if passage == entry.record.content:
        return view
    return {**view, "content": _shown_content(call, entry, passage), "truncated": True}


def flag_view(call: Call, entry: Entry, max_bytes: int) -> FlagView:
    """A flag as lists and the briefing hold it. `whole_view` has its other fields."""
    record = entry.record
    message = cut(record.content, "", max_bytes)
    optional = EntryDetails(
        link=record.link,
        repository=_other_repository(call, record),
        tags=list(record.tags),
        issue_number=record.issue_number,
        project_number=record.project_number,
        pr_number=record.pr_number,
        prUrl=record.pr_url or _github_url(call, "pull", record.pr_number),
        citations=citation_views(call, entry),
        truncated=message != record.content,
    )
    return {
        "id": entry.id,
        "message": message,
        "author": entry.author,
        "createdAt": entry.timestamp,
        "target_user": record.target_user,
        **_flag_state(record),
        **only_set(optional),
        **status_keys(call, entry),
    }


def linked_entry_id(flag: Record) -> int | None:
    return next((link.to for link in flag.links if link.type == vocabulary.DEFAULT_LINK_TYPE), None)


def entry_page(
    call: Call,
    found: Sequence[Entry],
    limit: int,
    offset: int,
    *,
    query: str = "",
    sort_by: str | None = None,
    default_limit: int = 10,
) -> EntryPage:
    """One page of entries. `found` starts at `offset`, and has one more than `limit` if more follow."""
    entries = found[:limit]
    max_bytes = content_share(len(entries), default_limit)
    views = [listed_view(call, entry, query, max_bytes) for entry in entries]
    if sort_by == IMPORTANCE:
        scores = call.entries.importance([entry.id for entry in entries])
        for view in views:
            view["importanceScore"] = scores.get(view["id"], 0.0)
    return page_of(views, found, limit, offset)


def page_of(views: list[EntryView], found: Sized, limit: int, offset: int) -> EntryPage:
    return cast(EntryPage, {"entries": views, **paging(found, limit, offset)})


def filtered_page(
    call: Call, chosen: Filter, limit: int, offset: int, sort_by: str, default_limit: int = 10
) -> EntryPage:
    """One page of the entries that pass a filter."""
    found = call.entries.select(chosen, limit + 1, offset, by_importance=sort_by == IMPORTANCE)
    return entry_page(call, found, limit, offset, sort_by=sort_by, default_limit=default_limit)


def _shown_content(call: Call, entry: Entry, text: str) -> str:
    flag_type = entry.record.flag_type
    return with_flag_prefix(flag_type, text) if flag_type and not call.for_display else text


def _other_repository(call: Call, record: Record) -> str:
    return excerpt(other_repository(call.citations.project, record) or "", 200)


def _flag_state(record: Record) -> EntryDetails:
    first = record.first_resolution
    optional = EntryDetails(target_user=record.target_user, entry_id=linked_entry_id(record))
    if first:
        optional |= {"resolved_by": first.by, "resolved_at": first.at, "resolution": first.note}
        if isinstance(committer := first.unknown.get(COMMITTED_BY), str):
            optional["resolution_committed_by"] = committer
    return {"flag_type": record.flag_type, "resolved": first is not None, **only_set(optional)}


def _github_url(call: Call, kind: str, number: int | None) -> str | None:
    repository = number is not None and (call.manifest.github or call.context.project_on_github)
    return f"https://github.com/{repository}/{kind}/{number}" if repository else None
