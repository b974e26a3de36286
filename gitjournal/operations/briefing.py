"""The briefing: what a user needs at the start of a session, within a size limit."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from typing import Any, NamedTuple, NotRequired, TypedDict, TypeVar, cast

from gitjournal.calls import entry_view as views
from gitjournal.calls import inbox
from gitjournal.calls.call import Call
from gitjournal.calls.declaration import Answer, operation
from gitjournal.calls.entry_status import current_versions
from gitjournal.calls.entry_view import CitationView, EntryView, FlagView, cut, cut_handoff
from gitjournal.calls.perform import all_notices
from gitjournal.catalog.entries import Entry
from gitjournal.catalog.filters import EVERYTHING, Filter
from gitjournal.git.disk import StateFile
from gitjournal.operations.todos_and_handoffs import handoffs_for_user, owned_by_user
from gitjournal.recall.source import Question, key_of
from gitjournal.recall.sources.journal import JournalSource
from gitjournal.records import vocabulary
from gitjournal.records.citation import Citation
from gitjournal.records.paths import id_of_path, is_record_path
from gitjournal.records.text import excerpt
from gitjournal.sync import sync_state

MAX_CHARACTERS = 8_000
START_UP_SYNC_SECONDS = 2.0
_MAX_FLAGS = 20
_MAX_LISTED = 8
_MAX_RECALLED = 3
_TEXT_BYTES = 280
_SUMMARY_BYTES = 1_200
_MAX_HANDOFFS = 5
_HANDOFF_BYTES = 6_000
_SHORT_HANDOFF_BYTES = 500
_RECENT_DAYS = 3
_OPEN = Filter(is_open=True)
_View = TypeVar("_View", EntryView, FlagView, CitationView)


class ActiveFlags(TypedDict):
    count: int
    forYou: int
    flags: list[FlagView]


class EntryList(TypedDict):
    count: int
    entries: list[EntryView]


class OwnTodos(EntryList):
    overdue: int


class OpenConflicts(TypedDict):
    count: int
    entry_ids: list[int]


class Briefing(Answer):
    journal: str
    user: str
    entryCount: int
    activeFlags: ActiveFlags
    resolvedFlags: list[FlagView]
    handoffs: list[EntryView]
    inbox: int
    """How many items are unread."""
    todos: OwnTodos
    aboutChangedFiles: list[EntryView]
    conflicts: OpenConflicts
    newFromTeammates: EntryList
    latestSummary: EntryView | None
    sync: sync_state.SyncState
    userMessage: NotRequired[str]


@operation("get_briefing", "briefing")
def get_briefing(call: Call) -> Briefing:
    """If the session got no briefing: open flags (this user's first), their hand-offs and to-dos,
    conflicts, teammates' news, and sync status."""
    _wait_for_first_sync(call)
    clone = call.clone
    head = clone.repository.head()
    added, changed = _since_last_briefing(call, head)
    for_user = inbox.open_flags_for_user(call)
    conflicts = call.entries.conflicted_ids()
    listed = call.listed()
    # Outside a checkout, as in a chat client, the briefing is about the whole team.
    here = call.listed_here() if call.context.checkout.common_dir else call.entries.without_stopped(listed)
    handoffs = [entry for entry in handoffs_for_user(call, listed) if not entry.is_stopped]
    briefing: Briefing = {
        "journal": excerpt(call.manifest.name),
        "user": excerpt(clone.author_name()),
        "entryCount": call.entries.count(),
        "activeFlags": {
            "count": call.entries.count(_OPEN),
            "forYou": call.entries.count(for_user),
            "flags": _most_urgent_flags(call, for_user),
        },
        "resolvedFlags": _resolved_for_user(call, changed),
        "handoffs": [_handoff_view(call, entry, _HANDOFF_BYTES) for entry in handoffs[:_MAX_HANDOFFS]],
        "inbox": len(inbox.unread(call, inbox.inbox_items(call))),
        "todos": _own_todos(call, listed),
        "aboutChangedFiles": _about_changed_files(call, here),
        "conflicts": {"count": len(conflicts), "entry_ids": conflicts[:10]},
        "newFromTeammates": _new_from_teammates(call, replace(here, ids=added.ids)),
        "latestSummary": _latest_summary(call, here, handoffs[:_MAX_HANDOFFS]),
        "sync": sync_state.describe(clone),
    }
    briefing["userMessage"] = _summary_table(briefing, len(handoffs))
    call.notices.extend(_other_inbox_notices(call, briefing))
    _trim_to_limit(briefing, call)
    # A hook counts what it delivers of the briefing.
    if call.context.settings.for_agent and not call.for_display:
        call.count_use(shown=list({item["id"] for _, _, items in sections(briefing) for item in items}))
    if changed != Filter(ids=()):
        briefing_state(call).write({"head": head})
    return briefing


class Section(NamedTuple):
    title: str
    total: int
    """How many items belong here, including those that did not fit in the briefing."""
    items: list[EntryView | FlagView]


def sections(briefing: Briefing) -> Iterator[Section]:
    """The briefing's items for display, the most urgent first. Each is only in the first section that has it."""
    flags, todos, updates = briefing["activeFlags"], briefing["todos"], briefing["newFromTeammates"]
    latest = briefing["latestSummary"]
    groups: list[tuple[str, int, Sequence[EntryView | FlagView]]] = [
        (f"Open flags: {flags['count']:,}, {flags['forYou']:,} for you", flags["count"], flags["flags"]),
        ("Hand-offs", 0, briefing["handoffs"]),
        ("Your flags, now resolved", 0, briefing["resolvedFlags"]),
        (f"Your to-dos: {todos['count']:,}, {todos['overdue']:,} overdue", todos["count"], todos["entries"]),
        ("Latest hand-off", 0, [latest] if latest and latest["content"] else []),
        ("About the files you are changing", 0, briefing["aboutChangedFiles"]),
        ("New from teammates", updates["count"], updates["entries"]),
    ]
    seen: set[int] = set()
    for title, count, items in groups:
        new = [item for item in items if item["id"] not in seen]
        seen.update(item["id"] for item in new)
        yield Section(title, len(new) + max(0, count - len(items)), new)


def _wait_for_first_sync(call: Call) -> None:
    clone = call.unrefreshed_clone
    if clone.background_sync and not (clone.has_briefed or call.context.runs_for_other_process):
        clone.has_briefed = True
        if not clone.background_sync.first_round.wait(START_UP_SYNC_SECONDS):
            call.notices.append("The start-up sync has not finished, so the latest news may be missing.")


def briefing_state(call: Call) -> StateFile:
    """Where the last briefing is recorded. Each repository has its own, since each is told of different entries."""
    clone = call.unrefreshed_clone
    if call.context.checkout.common_dir is None:
        return clone.state("briefed")
    return clone.state(f"briefed.{key_of(call.citations.project.name)}")


def _since_last_briefing(call: Call, head: str | None) -> tuple[Filter, Filter]:
    """Returns filters for the records added, and those changed, since the last briefing.

    It compares commits, because offline work arrives with old timestamps.
    """
    clone = call.clone
    # A repository's first briefing goes on from the last one about the whole team.
    briefed_head = briefing_state(call).read().get("head") or clone.state("briefed").read().get("head")
    if briefed_head is None or (briefed_head != head and not clone.repository.objects.has(briefed_head)):
        return EVERYTHING, EVERYTHING
    changes = clone.repository.objects.changes(briefed_head, head)
    records = {id_of_path(path): change for path, change in changes.items() if is_record_path(path)}
    added = tuple(record_id for record_id, change in records.items() if not change.old)
    return Filter(ids=added), Filter(ids=tuple(records))


def _most_urgent_flags(call: Call, for_user: Filter) -> list[FlagView]:
    """Returns open flags, this user's first and blockers before other types."""
    groups = [
        replace(group, flag_type=kind) for group in (for_user, _OPEN) for kind in (vocabulary.BLOCKER, None)
    ]
    return [_flag_view(call, flag) for flag in call.entries.newest_by_group(groups, _MAX_FLAGS)]


def _resolved_for_user(call: Call, changed: Filter) -> list[FlagView]:
    """This user's own flags that someone else has resolved."""
    user = call.view.user
    resolved = replace(changed, is_open=False, is_archived=False)
    user_names = call.entries.spellings_of(user, "author", resolved)
    flags = call.entries.select(replace(resolved, authors=user_names), _MAX_LISTED) if user_names else []
    return [
        _flag_view(call, flag)
        for flag in flags
        if not all(user.is_called(resolution.by or "") for resolution in flag.record.resolutions)
    ]


def _latest_summary(call: Call, here: Filter, handoffs: list[Entry]) -> EntryView | None:
    """Returns the newest hand-off, shortened if the briefing already lists it."""
    for newest in call.entries.select(replace(here, tags=(vocabulary.HANDOFF_TAG,)), 1):
        for entry in current_versions(call, newest, call.listed()):
            if not entry.is_stopped:
                view = _handoff_view(call, entry, _TEXT_BYTES if entry in handoffs else _SUMMARY_BYTES)
                view.pop("changed_files", None)
                return view
    return None


def _other_inbox_notices(call: Call, briefing: Briefing) -> list[str]:
    """Returns notices for recent or unannounced unread items that the briefing does not list."""
    listed = (*briefing["resolvedFlags"], *briefing["handoffs"], *briefing["todos"]["entries"])
    shown = {view["id"] for view in listed}
    new_keys = {item.key for item in inbox.take_unannounced(call)}
    first_day = str(datetime.now(UTC).date() - timedelta(days=_RECENT_DAYS))
    unread = inbox.unread(call, inbox.inbox_items(call))
    recent = [item for item in unread if item.key in new_keys or item.timestamp >= first_day]
    return inbox.notices_of(
        call, [item for item in recent if item.kind != inbox.FLAG and item.id not in shown]
    )


def _own_todos(call: Call, listed: Filter) -> OwnTodos:
    """This user's unfinished to-dos, the most urgent first."""
    mine = call.entries.by_urgency(owned_by_user(call, replace(listed, statuses=vocabulary.UNFINISHED)))
    todos = [_note_view(call, todo) for todo in mine[:_MAX_LISTED]]
    return {"count": len(mine), "overdue": sum(todo.record.is_overdue for todo in mine), "entries": todos}


def _about_changed_files(call: Call, listed: Filter) -> list[EntryView]:
    """Returns the entries that cite files changed on this branch. Mentions would need the search index."""
    if not call.entries.cited_paths():
        return []
    changed = [Citation(path=path) for path in call.citations.changed_on_branch]
    question = Question(_MAX_RECALLED, places=changed, scope=listed, catalog_only=True)
    return [
        {
            **_note_view(call, match.item),
            "citations": _first_citations(views.citation_views(call, match.item)),
        }
        for match in JournalSource(call, question).best()
    ]


def _new_from_teammates(call: Call, added: Filter) -> EntryList:
    notes = replace(added, is_flag=False)
    counts = call.entries.counts_by("author", notes)
    teammates = tuple(name for name in counts if not call.view.user.is_called(name))
    entries = call.entries.select(replace(notes, authors=teammates), _MAX_LISTED) if teammates else []
    total = sum(counts[name] for name in teammates)
    return {"count": total, "entries": [_note_view(call, entry) for entry in entries]}


def _flag_view(call: Call, flag: Entry) -> FlagView:
    view = _truncate_fields(views.flag_view(call, flag, _TEXT_BYTES))
    if "citations" in view:
        view["citations"] = _first_citations(view["citations"])
    return view


def _first_citations(citations: list[CitationView]) -> list[CitationView]:
    return [_truncate_fields(citation) for citation in citations[:_MAX_RECALLED]]


def _note_view(call: Call, entry: Entry) -> EntryView:
    view = _truncate_fields(views.core_view(call, entry))
    _set_content(view, entry.record.content, _TEXT_BYTES)
    return view


def _handoff_view(call: Call, entry: Entry, max_bytes: int) -> EntryView:
    view: EntryView = {**views.core_view(call, entry), **views.handoff_keys(entry.record)}
    view = _truncate_fields(view)
    if "changed_files" in view:
        view["changed_files"] = [excerpt(path, 120) for path in view["changed_files"]]
    _set_content(view, entry.record.content, max_bytes)
    return view


def _set_content(view: EntryView, text: str, max_bytes: int) -> None:
    view["content"] = cut_handoff(text, max_bytes)
    if view["content"] != text:
        view["truncated"] = True


def _truncate_fields(view: _View) -> _View:
    """Drops the tags and truncates each field, since a hand-written file can hold text of any length."""
    shortened = {
        key: cut(value, "", _TEXT_BYTES) if isinstance(value, str) and key != "message" else value
        for key, value in view.items()
        if key != "tags"
    }
    return cast(_View, shortened)


def _summary_table(briefing: Briefing, handoffs: int) -> str:
    """Formats the summary for the user. It includes no stored text, which could imitate part of the table."""
    flags = briefing["activeFlags"]
    inbox_hint = " (`gitjournal inbox`)" if briefing["inbox"] else ""
    rows = {
        "Team DB": f"{briefing['entryCount']:,} entries, {flags['count']:,} active flags",
        "Flags for you": flags["forYou"],
        "Hand-offs for you": handoffs,
        "Unread in your inbox": f"{briefing['inbox']:,}{inbox_hint}",
        "Your to-dos": f"{briefing['todos']['count']:,} open, {briefing['todos']['overdue']:,} overdue",
        "New from teammates": briefing["newFromTeammates"]["count"],
        "Open conflicts": briefing["conflicts"]["count"],
        "Sync": sync_state.format_state(briefing["sync"]),
    }
    lines = (f"| {name} | {value} |" for name, value in rows.items())
    return "\n".join(["| Team memory | |", "|---|---|", *lines])


def _trim_to_limit(briefing: Briefing, call: Call) -> None:
    """Shortens and drops the least urgent items until the briefing fits. Counts are not changed."""
    notices = call.notices
    notices[:] = all_notices(call)

    def is_too_long() -> bool:
        # Escaped JSON is its longest form.
        return len(json.dumps({"success": True, **briefing, "notices": notices})) > MAX_CHARACTERS

    def drop(*lists: list[Any], keep: int = 0) -> None:
        for items in lists:
            while len(items) > keep and is_too_long():
                items.pop()

    def shorten(handoffs: list[EntryView]) -> None:
        for view in reversed(handoffs):
            text, size = view["content"], len(view["content"].encode())
            while size > _SHORT_HANDOFF_BYTES and is_too_long():
                size = max(_SHORT_HANDOFF_BYTES, size * 9 // 10)
                _set_content(view, text, size)
                del view.get("changed_files", [])[_MAX_RECALLED:]

    flags, handoffs = briefing["activeFlags"]["flags"], briefing["handoffs"]
    news, todos = briefing["newFromTeammates"]["entries"], briefing["todos"]["entries"]
    low_priority = (briefing["resolvedFlags"], briefing["aboutChangedFiles"], news, todos)
    shorten(handoffs[1:])
    drop(*low_priority, flags, notices, keep=3)
    drop(*low_priority)
    shorten(handoffs[:1])
    if (summary := briefing["latestSummary"]) and is_too_long():
        summary.update({"content": "", "truncated": True})
    drop(handoffs, keep=1)
    drop(flags, notices, handoffs)
