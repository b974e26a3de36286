"""To-dos and hand-offs, and whom they and flags are addressed to.

A to-do is an entry with a status. A hand-off is a tagged entry that records unfinished work on a branch.
"""

import re
from collections.abc import Iterable
from dataclasses import replace
from typing import Annotated, NotRequired

from gitjournal.calls.arguments import Arg, ContentArg, Limit, NameArg, Offset, Parameter
from gitjournal.calls.call import Call
from gitjournal.calls.declaration import Answer, Effect, Offer, operation
from gitjournal.calls.entry_arguments import NO_FILTERS, ListFilters, is_none
from gitjournal.calls.entry_view import NEXT_STEPS, EntryPage, EntryView, entry_page, whole_view
from gitjournal.catalog.entries import Entry
from gitjournal.catalog.filters import Filter
from gitjournal.codebase.position import current_position, is_here, unpushed_commits
from gitjournal.errors import InvalidInput
from gitjournal.git import history
from gitjournal.messages import Argument, Message, Sentences, Term
from gitjournal.records import limits, times, vocabulary
from gitjournal.records.people import Person, is_me
from gitjournal.records.record import Record, Resolution
from gitjournal.records.text import excerpt, headline, quoted

_MAX_NAMED = 3
DUE = Parameter("due", str, Arg("A todo's day, as YYYY-MM-DD.", is_day=True))
_TAKEN = "in_progress"
_MAX_UNTRACKED_SHOWN = 10


def addressee(call: Call, typed: str | None) -> str | None:
    """Returns the name to store, resolving `me`. An unknown name is accepted with a warning."""
    name = (typed or "").lstrip("@ ")
    if is_me(name):
        return call.clone.author_name()
    if warning := addressee_warning(call, name):
        call.notices.append(warning)
    return name or None


def addressee_warning(call: Call, typed: str) -> str | None:
    """A warning if the name matches nobody, or several people."""
    name = typed.lstrip("@ ")
    if not name or is_me(name) or call.personal:
        return None
    people = call.view.people
    meant = people.meant_by(name)
    if len(meant) == 1 or _reaches_someone(call, name):
        return None
    if meant:
        names = [quoted(person) for person in meant[:_MAX_NAMED]]
        return Message(
            "{name} could be any of {people}, so it reaches none of them. Give the whole name.",
            name=quoted(name),
            people=names,
        )
    warning = Message(
        "Nobody called {name} is a member or has written here yet, so this may reach no one.",
        name=quoted(name),
    )
    nearest = people.nearest(name)
    return Sentences(warning, Message("Did you mean {nearest}?", nearest=quoted(nearest)) if nearest else "")


def _reaches_someone(call: Call, name: str) -> bool:
    """Whether the rule for delivery matches the name to this user, a member, or anyone who has committed here."""
    if call.view.user.is_called(name):
        return True
    people, repository = call.view.people, call.clone.repository
    committers = history.authors(repository, head) if (head := repository.head()) else ()
    return any(Person(names, people).is_called(name) for names in (*people.everyone, *committers))


def with_todo_fields(
    call: Call, record: Record, status: str | None, assignee: str | None, due: str | None
) -> Record:
    """The record with the fields that were given. `none` removes an assignee or a day."""
    if record.todo_status is None and status:
        raise InvalidInput(
            f"Only a to-do has a status, and this is a {record.kind}.",
            "Leave the status out, or make the entry's type todo.",
        )
    if record.todo_status is None and any(value and not is_none(value) for value in (assignee, due)):
        call.notices.append("This is no to-do, so no briefing reminds anyone of it. Its type would be todo.")
    return replace(
        record,
        status=status or record.status,
        assignee=None if is_none(assignee) else addressee(call, assignee) or record.assignee,
        due=None if is_none(due) else DUE.parse(due) or record.due,
    )


def with_target(call: Call, record: Record, typed: str) -> Record:
    """The flag or hand-off with its new addressee. Addressing a hand-off to oneself takes it."""
    if not (record.flag_type or record.is_handoff):
        name, kind = Argument("target_user"), Term(record.kind)
        raise InvalidInput(
            Message("Only a flag or a hand-off has a {name}, and this is a {kind}.", name=name, kind=kind),
            "Give a to-do an assignee, or raise a flag that points at this entry.",
        )
    if record.resolutions:
        call.notices.append("This is already closed, so it reaches nobody. Raise a new one instead.")
    target = None if is_none(typed) else addressee(call, typed)
    taken = bool(record.is_handoff and target and call.view.user.is_called(target))
    return replace(record, target_user=target, taken=taken)


@operation("list_todos", None)
def list_todos(
    call: Call,
    filters: Annotated[ListFilters, Offer("status assignee")] = NO_FILTERS,
    mine: Annotated[bool, Arg("Only this user's.")] = False,
    limit: Limit = 50,
    offset: Offset = 0,
) -> EntryPage:
    """Lists to-dos, the most urgent first."""
    todo_filter = replace(filters.for_catalog(call), is_todo=True)
    todo_filter = owned_by_user(call, todo_filter) if mine else todo_filter
    return entry_page(call, call.entries.by_urgency(todo_filter, limit + 1, offset), limit, offset)


def owned_by_user(call: Call, todos: Filter) -> Filter:
    """Narrows a filter to the to-dos assigned to this user, and their own unassigned ones."""
    return replace(todos, owners=call.entries.spellings_of(call.view.user, "owner", todos))


class HandedOff(Answer):
    entry: EntryView
    untracked_files: NotRequired[list[str]]
    """The first few untracked files. They are reported to the caller, but not stored in the entry."""


def format_steps(steps: Iterable[str]) -> str:
    """The steps as a list. One that was typed with a bullet or a number keeps it, and gets no other."""
    stripped = filter(None, map(str.strip, steps))
    return "\n".join(step if re.match(r"([-+*•]|\d+[.)])\s", step) else f"- {step}" for step in stripped)


@operation("team_hand_off", "team", Effect.ADDS)
def hand_off(
    call: Call,
    summary: Annotated[str, ContentArg("What is done, and what is not.")],
    to: Annotated[str | None, NameArg("Who should go on.")] = None,
    next_steps: Annotated[list[str] | None, Arg("In order.", is_prose=True)] = None,
    cites: Annotated[list[str] | None, Arg("Code to start from.")] = None,
) -> HandedOff:
    """Leave unfinished work for a teammate or your next session. It records the branch and changed files."""
    steps = format_steps(next_steps or ())
    content = summary.rstrip() + NEXT_STEPS + steps if steps else summary
    limits.check_length(Message("The summary with its steps"), content, limits.MAX_CONTENT_CHARACTERS)
    project = call.citations.project
    edits, untracked = project.checkout.changed_and_untracked()
    changed = dict.fromkeys([*(path for pair in edits for path in pair), *project.committed_on_branch])
    record = replace(
        current_position(project),
        entry_type="retrospective",
        tags=(vocabulary.HANDOFF_TAG,),
        target_user=addressee(call, to),
        citations=call.cite(cites) if cites else (),
        changed_files=tuple(changed)[: limits.MAX_CHANGED_FILES],
        content=content,
    )
    warnings = _unshared_work_warnings(call, len(edits), len(untracked))
    warnings += _open_handoff_warnings(call, record)
    whom = f" to {record.target_user}" if record.target_user else ""
    with call.writing() as writer:
        entry = writer.add(record, f"Hand off{whom}: {headline(summary)}")
    call.notices.extend(warnings)
    answer = HandedOff(entry=whole_view(call, entry))
    if untracked:
        answer["untracked_files"] = [excerpt(path, 200) for path in untracked[:_MAX_UNTRACKED_SHOWN]]
    return answer


def with_handoff_status(call: Call, record: Record, status: str) -> Record:
    """Returns the hand-off as taken (`in_progress`), closed or reopened."""
    if status not in (vocabulary.OPEN, _TAKEN, vocabulary.DONE, vocabulary.CANCELLED):
        raise InvalidInput(f"A hand-off cannot be {status}.", "Say what holds it up, or raise a flag.")
    if status in (vocabulary.DONE, vocabulary.CANCELLED):
        note = None if status == vocabulary.DONE else status
        closing = Resolution(call.clone.author_name(), times.now(), note)
        return replace(record, resolutions=record.resolutions or (closing,))
    if status == _TAKEN:
        record = replace(record, target_user=call.clone.author_name(), taken=True)
    return replace(record, resolutions=())


def handoffs_for_user(call: Call, listed: Filter) -> list[Entry]:
    """Returns the open hand-offs to show this user.

    These are the ones addressed to or taken by them, each person's last on this branch, and their own last in this
    repository. Superseded ones and those taken by someone else are left out.
    """
    if not (latest := call.entries.latest_handoffs(listed)):
        return []
    nearby = [place for place in latest if is_here(call.citations.project, place)]
    branch = call.context.checkout.branch() if nearby else None
    # One author may have several, from clones that name the repository differently.
    on_branch = {place.author: place.id for place in reversed(nearby) if branch and place.branch == branch}
    own_latest = [place.id for place in nearby if call.view.user.is_called(place.author)][:1]
    entries = call.entries.select(replace(listed, ids=[*on_branch.values(), *own_latest]))
    not_taken = [entry for entry in entries if not entry.record.taken]
    by_id = {entry.id: entry for entry in [*_addressed_to_user(call, listed), *not_taken]}
    return [entry for entry in by_id.values() if not (entry.record.resolutions or entry.successors)]


def _addressed_to_user(call: Call, listed: Filter) -> list[Entry]:
    """Returns the open hand-offs addressed to this user, newest first."""
    handoffs = replace(listed, tags=(vocabulary.HANDOFF_TAG,), is_flag=False, is_todo=False, is_closed=False)
    targets = call.entries.spellings_of(call.view.user, "target_user", handoffs)
    return call.entries.select(replace(handoffs, targets=targets)) if targets else []


def _unshared_work_warnings(call: Call, edited: int, untracked: int) -> list[str]:
    counts = (
        (unpushed_commits(call.context.checkout), "commit", "pushed"),
        (edited, "changed file", "committed"),
        (untracked, "untracked path", "listed in the hand-off"),
    )
    parts = [
        f"{count:,} {thing}{' is' if count == 1 else 's are'} not {state}"
        for count, thing, state in counts
        if count
    ]
    advice = "Commit and push" if edited or untracked else "Push"
    warning = f"Some of this work is only on this computer: {', and '.join(parts)}."
    return [f"{warning} {advice}, so that others can go on."] if parts else []


def _open_handoff_warnings(call: Call, new: Record) -> list[str]:
    return [
        f"Hand-off {old.id} from {quoted(old.author, 40)} is still open for you on this branch. If this one "
        f"replaces it, close it: team_update_entry with status done, or `gitjournal handoff --close {old.id}`."
        for old in _addressed_to_user(call, call.shown)
        if old.record.branch == new.branch and is_here(call.citations.project, old.record)
    ][:1]
