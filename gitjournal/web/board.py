"""The pages of open work, with their forms: the board (flags, plans and to-dos) and the inbox."""

from dataclasses import replace
from functools import lru_cache, partial
from operator import attrgetter

from starlette.responses import Response

from gitjournal.calls.inbox import TASKS, inbox_items, mark_as_read, unread
from gitjournal.catalog.entries import Entry
from gitjournal.catalog.filters import Filter
from gitjournal.errors import Conflict
from gitjournal.git.repository import Repository
from gitjournal.messages import Message, Term
from gitjournal.operations.entries import create_entry, update_entry
from gitjournal.operations.flags import resolve_flag
from gitjournal.operations.todos_and_handoffs import owned_by_user
from gitjournal.records import vocabulary
from gitjournal.web.history import edit_in_commit
from gitjournal.web.markup import short_title
from gitjournal.web.rendering import render
from gitjournal.web.rows import ShownRows
from gitjournal.web.visit import Visit

_OPEN_LIMIT = 20
_OTHER_LIMIT = 6


def board_page(visit: Visit) -> Response:
    call, entries, is_mine = visit.call, visit.call.entries, bool(visit.query.get("mine"))
    todos, flags = replace(call.listed(), is_todo=True), replace(call.listed(), is_flag=True)
    if is_mine:
        todos = owned_by_user(call, todos)
        others = tuple(
            name for name in entries.counts_by("target_user", flags) if not call.view.user.is_called(name)
        )
        flags = replace(flags, ids=entries.ids(flags) - entries.ids(replace(flags, targets=others)))
    by_status = {status: replace(todos, statuses=(status,)) for status in vocabulary.STATUSES}
    last_finished = partial(_last_finished, visit)
    columns = [
        *(
            visit.first_entries(status, _OPEN_LIMIT, by_status[status], entries.by_urgency)
            for status in vocabulary.UNFINISHED
        ),
        visit.first_entries(vocabulary.DONE, _OTHER_LIMIT, by_status[vocabulary.DONE], last_finished),
    ]
    return render(
        visit,
        "board",
        is_mine=is_mine,
        flags=visit.first_entries("flags", _OPEN_LIMIT, replace(flags, is_open=True)),
        plans=_plans(visit, todos, is_mine=is_mine),
        columns=columns,
        cancelled=entries.count(by_status[vocabulary.CANCELLED]),
        resolved=visit.first_entries("resolved", _OTHER_LIMIT, replace(flags, is_open=False), last_finished),
    )


def _plans(visit: Visit, todos: Filter, *, is_mine: bool) -> ShownRows[Entry]:
    """List plans, unfinished first. With `is_mine`, only those that the user wrote or has a step in."""
    call = visit.call
    entries, plans = call.entries, replace(call.listed(), entry_type=vocabulary.PLAN)
    ids = entries.ids(plans)
    links = [link for link in entries.relationships(ids) if link.relationship_type == "implements"]

    def plans_with_steps(step_filter: Filter) -> set[int]:
        steps = entries.ids(step_filter)
        return {link.to_entry_id for link in links if link.from_entry_id in steps} & ids

    if is_mine:
        written_by_user = replace(plans, authors=entries.spellings_of(call.view.user, "author", plans))
        ids = plans_with_steps(todos) | entries.ids(written_by_user)
    in_progress = plans_with_steps(replace(call.listed(), statuses=vocabulary.UNFINISHED))
    fetch = partial(entries.newest_by_group, [Filter(ids=in_progress), Filter(ids=ids)])
    return visit.rows.first("plans", _OTHER_LIMIT, fetch, total=len(ids))


def _last_finished(visit: Visit, finished: Filter, limit: int) -> list[Entry]:
    """Return the entries that were finished last. Only git history records that time, so it is read as needed."""
    ids: list[int] = []
    for entry_id, path, commit in visit.call.entries.latest_changes(finished):
        if len(ids) == limit:
            break
        if entry_id not in ids and (not commit or _changes_status(visit.call.clone.repository, path, commit)):
            ids.append(entry_id)
    return list(visit.entries_with(ids).values())


@lru_cache(maxsize=8_192)
def _changes_status(repository: Repository, path: str, commit: str) -> bool:
    return not edit_in_commit(repository, path, commit).fields.keys().isdisjoint({"status", "resolutions"})


def update_status(visit: Visit) -> Response:
    """Resolve a flag, or change the status of a to-do."""
    entry = visit.find_entry()
    if entry.record.todo_status and not entry.record.flag_type:
        return _move_todo(visit, entry)
    return _resolve_flag(visit, entry)


def _move_todo(visit: Visit, todo: Entry) -> Response:
    title, status = short_title(todo), visit.form.get("status", vocabulary.DONE)
    state = visit.language.word(status)
    if todo.record.todo_status == status:
        sentence = visit.say("“{title}” was in {state} already.", title=title, state=state)
        return visit.redirect(sentence, tone="info")
    if visit.form.get("revision") != todo.revision:
        raise Conflict(
            Message(
                "“{title}” changed after this page showed it, and is now in {state}.",
                title=title,
                state=Term(todo.record.todo_status or ""),
            ),
            Message("Nothing was changed. Look at it again first."),
        )
    visit.run(update_entry, entry_id=todo.id, status=status, revision=todo.revision)
    return visit.redirect(visit.say("Moved “{title}” to {state}.", title=title, state=state))


def _resolve_flag(visit: Visit, flag: Entry) -> Response:
    say, title, note = visit.say, short_title(flag), visit.form.get("text", "").strip()
    if not flag.record.resolutions and "revision" in visit.form:
        visit.check_revision(flag)
    answer = visit.run(resolve_flag, flag_id=flag.id, resolution=note or None)
    if not answer["already_resolved"]:
        return visit.redirect(say("Resolved “{title}”.", title=title))
    sentence = say("{who} had resolved “{title}” already.", who=answer["resolved_by"] or "?", title=title)
    if note and note != answer["resolution"]:
        visit.run(create_entry, content=note, entry_type=vocabulary.DISCUSSION, parent_id=flag.id)
        sentence += " " + say("Your note is kept as a reply to it.")
    return visit.redirect(sentence, tone="warn")


def inbox_page(visit: Visit) -> Response:
    items = inbox_items(visit.call)
    unread_keys = {item.key for item in unread(visit.call, items)}
    groups = {
        "tasks": [item for item in items if item.kind in TASKS],
        "updates": [item for item in items if item.kind not in TASKS and item.key in unread_keys],
        "read": [item for item in items if item.kind not in TASKS and item.key not in unread_keys],
    }
    shown = {
        name: visit.rows.first(name, _OPEN_LIMIT, group, attrgetter("key")) for name, group in groups.items()
    }
    shown_keys = [item.key for group in shown.values() for item in group]
    return render(visit, "inbox", groups=shown, unread=[key for key in shown_keys if key in unread_keys])


def mark_read(visit: Visit) -> Response:
    """Mark the items that the page showed as read. Viewing the inbox does not mark anything."""
    keys = set(visit.form.get("keys", "").split())
    items = [item for item in inbox_items(visit.call) if item.key in keys]
    mark_as_read(visit.call, items)
    return visit.redirect(
        visit.say("{n} item is marked as read.|{n} items are marked as read.", n=len(items))
    )


def move_handoff(visit: Visit) -> Response:
    entry = visit.find_entry()
    visit.check_revision(entry)
    if "take" in visit.form:
        status, sentence = "in_progress", visit.say("You took over “{title}”.", title=short_title(entry))
    else:
        status, sentence = vocabulary.DONE, visit.say("Closed “{title}”.", title=short_title(entry))
    visit.run(update_entry, entry_id=entry.id, revision=entry.revision, status=status)
    return visit.redirect(sentence)
