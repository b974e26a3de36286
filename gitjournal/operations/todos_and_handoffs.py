"""To-dos and hand-offs, and whom they and flags are addressed to.

A to-do is an entry with a status. A hand-off is a tagged entry that records unfinished work on a branch.
"""

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Annotated, NotRequired

from gitjournal.calls import arguments as p
from gitjournal.calls.arguments import Arg, Parameter
from gitjournal.calls.call import Call
from gitjournal.calls.declaration import Answer, Effect, Offer, operation
from gitjournal.calls.entry_arguments import NO_FILTERS, ListFilters, is_none
from gitjournal.calls.entry_view import NEXT_STEPS, EntryPage, EntryView, entry_page, whole_view
from gitjournal.catalog.entries import Entry
from gitjournal.catalog.filters import Filter
from gitjournal.codebase.position import current_position, is_here, unpushed_commits
from gitjournal.errors import InvalidInput
from gitjournal.git import history
from gitjournal.messages import Message, Sentences
from gitjournal.records import limits, times, vocabulary
from gitjournal.records.people import Person, is_me
from gitjournal.records.record import Record, Resolution
from gitjournal.records.text import excerpt, headline, quoted

_MAX_NAMED = 3
_DUE = Parameter("due", str, Arg("A todo's day, as YYYY-MM-DD.", is_day=True), False, None)
TODO_FIELDS = Offer("status assignee due")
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
        return Message(
            "{name} could be any of {people}, so it reaches none of them. Give the whole name.",
            name=quoted(name),
            people=[*map(quoted, meant[:_MAX_NAMED])],
        )
    nearest = people.nearest(name)
    return Sentences(
        Message(
            "Nobody called {name} is a member or has written here yet, so this may reach no one.",
            name=quoted(name),
        ),
        Message("Did you mean {nearest}?", nearest=quoted(nearest)) if nearest else "",
    )


def _reaches_someone(call: Call, name: str) -> bool:
    """Whether the rule for delivery matches the name to this user, a member, or anyone who has committed here."""
    if call.view.user.is_called(name):
        return True
    people, repository = call.view.people, call.clone.repository
    committers = history.authors(repository, head) if (head := repository.head()) else ()
    return any(Person(names, people).is_called(name) for names in (*people.everyone, *committers))


@dataclass(frozen=True)
class TodoFields:
    """The arguments of a new to-do."""

    status: Annotated[str | None, Arg("For a todo.", vocabulary.STATUSES)] = None
    assignee: Annotated[str | None, Arg("Who should do a todo.", maximum=limits.MAX_NAME_CHARACTERS)] = None
    due: Annotated[str | None, _DUE.arg] = None

    def applied_to(self, call: Call, record: Record) -> Record:
        """The record with the fields that were given. `none` removes an assignee or a day."""
        if record.todo_status is None:
            if self.status:
                raise InvalidInput(
                    f"Only a to-do has a status, and this is a {record.kind}.",
                    "Leave the status out, or make the entry's type todo.",
                )
            if any(value and not is_none(value) for value in (self.assignee, self.due)):
                call.notices.append(
                    "This is no to-do, so no briefing reminds anyone of it. Its type would be todo."
                )
        return replace(
            record,
            status=self.status or record.status,
            assignee=None if is_none(self.assignee) else addressee(call, self.assignee) or record.assignee,
            due=None if is_none(self.due) else _DUE.parse(self.due) or record.due,
        )


@dataclass(frozen=True)
class TodoChanges(TodoFields):
    """The arguments of an update."""

    assignee: Annotated[
        str | None, Arg("Who should do a todo, or none.", maximum=limits.MAX_NAME_CHARACTERS)
    ] = None
    due: Annotated[
        str | None, Arg("A todo's day, as YYYY-MM-DD, or none.", maximum=limits.MAX_NAME_CHARACTERS)
    ] = None


NO_TODO_FIELDS = TodoChanges()


def with_initial_status(record: Record) -> Record:
    """A new record, which starts open if it is a to-do."""
    return replace(record, status=vocabulary.OPEN) if record.kind == vocabulary.TODO else record


def with_type(record: Record, entry_type: str | None) -> Record:
    """The record as this type. A to-do that becomes another kind loses its status, and so leaves the lists."""
    status = record.status if entry_type in (None, record.kind, vocabulary.TODO) else None
    return replace(record, entry_type=entry_type or record.entry_type, status=status)


@operation("list_todos", None)
def list_todos(
    call: Call,
    filters: Annotated[ListFilters, Offer("status assignee")] = NO_FILTERS,
    mine: Annotated[bool, Arg("Only this user's.")] = False,
    limit: p.Limit = 50,
    offset: p.Offset = 0,
) -> EntryPage:
    """Lists to-dos, the most urgent first."""
    todo_filter = replace(filters.for_catalog(call), is_todo=True)
    todos = call.entries.by_urgency(
        owned_by_user(call, todo_filter) if mine else todo_filter, limit + 1, offset
    )
    return entry_page(call, todos, limit, offset)


def owned_by_user(call: Call, todos: Filter) -> Filter:
    """Narrows a filter to the to-dos assigned to this user, and their own unassigned ones."""
    return replace(todos, owners=call.entries.spellings_of(call.view.user, "owner", todos))


class HandedOff(Answer):
    entry: EntryView
    untracked_files: NotRequired[list[str]]
    """The first few untracked files. They are reported to the caller, but not stored in the entry."""


def format_steps(steps: Iterable[str]) -> str:
    """The steps as a list. One that was typed with a bullet or a number keeps it, and gets no other."""
    return "\n".join(
        step if re.match(r"([-+*•]|\d+[.)])\s", step) else f"- {step}"
        for step in map(str.strip, steps)
        if step
    )


@operation("team_hand_off", "team", Effect.ADDS)
def hand_off(
    call: Call,
    summary: Annotated[
        str, Arg("What is done, and what is not.", maximum=limits.MAX_CONTENT_CHARACTERS, is_prose=True)
    ],
    to: Annotated[str | None, Arg("Who should go on.", maximum=limits.MAX_NAME_CHARACTERS)] = None,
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
    warnings = _unshared_work_warnings(call, len(edits), len(untracked)) + _open_handoff_warnings(
        call, record
    )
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
        raise InvalidInput(
            f"A hand-off cannot be {status}.", "Say in its text what holds it up, or raise a flag."
        )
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
    project = call.citations.project
    user = call.view.user
    in_repository = [handoff for handoff in latest if is_here(project, handoff)]
    branch = project.checkout.branch() if in_repository else None
    # One author may have several, from clones that name the repository differently.
    on_branch = {
        handoff.author: handoff.id
        for handoff in reversed(in_repository)
        if branch and handoff.branch == branch
    }
    own_latest_ids = [handoff.id for handoff in in_repository if user.is_called(handoff.author)][:1]
    nearby = call.entries.select(replace(listed, ids=[*on_branch.values(), *own_latest_ids]))
    candidates = [*_addressed_to_user(call, listed), *(entry for entry in nearby if not entry.record.taken)]
    by_id = {entry.id: entry for entry in candidates}
    return [entry for entry in by_id.values() if not (entry.record.resolutions or entry.successors)]


def _addressed_to_user(call: Call, listed: Filter) -> list[Entry]:
    """Returns the open hand-offs addressed to this user, newest first."""
    handoff_filter = replace(
        listed, tags=(vocabulary.HANDOFF_TAG,), is_flag=False, is_todo=False, is_closed=False
    )
    targets = call.entries.spellings_of(call.view.user, "target_user", handoff_filter)
    return call.entries.select(replace(handoff_filter, targets=targets)) if targets else []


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
    if not parts:
        return []
    advice = "Commit and push" if edited or untracked else "Push"
    return [
        f"Some of this work is only on this computer: {', and '.join(parts)}. {advice}, so that others can go on."
    ]


def _open_handoff_warnings(call: Call, new: Record) -> list[str]:
    return [
        f"Hand-off {old.id} from {quoted(old.author, 40)} is still open for you on this branch. If this one "
        f"replaces it, close it: team_update_entry with status done, or `gitjournal handoff --close {old.id}`."
        for old in _addressed_to_user(
            call, Filter(is_reviewed=call.hides_unreviewed or None, is_archived=False)
        )
        if old.record.branch == new.branch and is_here(call.citations.project, old.record)
    ][:1]
