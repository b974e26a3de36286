"""Creating, reading, updating and deleting entries, with their reply threads and short ids."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Annotated, Any, NotRequired

from gitjournal.calls import arguments as p
from gitjournal.calls import entry_arguments
from gitjournal.calls import entry_view as views
from gitjournal.calls.arguments import Arg, ContentArg, NameArg
from gitjournal.calls.call import Call
from gitjournal.calls.declaration import Answer, Effect, Offer, operation
from gitjournal.calls.entry_arguments import CHANGED_VALUES, NEW_VALUES, NO_FILTERS, ListFilters
from gitjournal.calls.entry_view import BRIEF_BYTES, EntryPage, EntryView, listed_view, whole_view
from gitjournal.catalog.entries import Entry
from gitjournal.catalog.filters import Filter
from gitjournal.errors import Conflict, InvalidInput, JournalError, NotFound, disk_errors
from gitjournal.messages import Argument, Message
from gitjournal.operations import duplicates
from gitjournal.operations.links import LinkView, link_view
from gitjournal.operations.todos_and_handoffs import DUE, with_handoff_status, with_target, with_todo_fields
from gitjournal.records import limits, vocabulary
from gitjournal.records.limits import checked_tags
from gitjournal.records.paths import ID_DIGITS
from gitjournal.records.record import Link, Record
from gitjournal.records.text import excerpt, headline

_REPLY_BYTES = 1_200
_MIN_ENTRIES_TO_POSTPONE = 2_000
_CONTENT = ContentArg("What to remember, and why. It must make sense on its own.")
_SIGNIFICANCE = Arg("Marks it as important.", vocabulary.SIGNIFICANCE_TYPES)
_Status = Annotated[str | None, Arg("For a todo.", vocabulary.STATUSES)]
_CITES = Arg("The code that it is about, such as src/pay.py#total, src/pay.py:10-24 or docs/, or URLs.")
_Supersedes = Annotated[int | None, Arg("The outdated entry that it replaces.")]
_ENTRY_TYPE = Arg("The kind of entry.", choices=vocabulary.ENTRY_TYPES)


class Created(duplicates.SimilarKeys):
    entry: EntryView
    author: str


class WholeEntry(Answer):
    entry: EntryView
    relationships: NotRequired[list[LinkView]]
    steps: NotRequired[list[EntryView]]
    thread: NotRequired[list[EntryView]]
    totals: NotRequired[dict[str, int]]
    """The total length of each list that does not fit on this page."""
    next_offset: NotRequired[int | None]


class Updated(Answer):
    entry: EntryView
    changed: bool


class Deleted(Answer):
    entry_id: int
    deleted: bool
    message: str


@operation("team_create_entry", "team", Effect.ADDS)
def create_entry(
    call: Call,
    content: Annotated[str, _CONTENT],
    entry_type: Annotated[str, _ENTRY_TYPE] = vocabulary.DEFAULT_ENTRY_TYPE,
    tags: p.Tags = None,
    significance_type: Annotated[str | None, _SIGNIFICANCE] = None,
    issue_number: p.IssueNumber = None,
    pr_number: p.PrNumber = None,
    project_number: p.ProjectNumber = None,
    author: p.Author = None,
    cites: Annotated[list[str] | None, _CITES] = None,
    status: _Status = None,
    assignee: Annotated[str | None, NameArg("Who should do a todo.")] = None,
    due: Annotated[str | None, DUE.arg] = None,
    parent_id: Annotated[int | None, Arg("A todo's plan, or the entry that this answers.")] = None,
    supersedes: _Supersedes = None,
    *,
    values: Annotated[Mapping[str, Any], NEW_VALUES],
) -> Created:
    """Save a note for the whole team: a decision, a root cause or a lesson. Give `cites` and `when_` triggers,
    so that it reaches whoever touches that code, runs that command or meets that error."""
    record = replace(
        entry_arguments.code_position(call),
        entry_type=entry_type,
        significance_type=significance_type,
        tags=checked_tags(tags or ()),
        project_number=project_number,
        issue_number=issue_number,
        pr_number=pr_number,
        links=() if parent_id is None else (_link_to_parent(call.live_entry(parent_id), entry_type),),
        citations=call.cite(cites) if cites else (),
        status=vocabulary.OPEN if entry_type == vocabulary.TODO else None,
        content=content,
    )
    record = with_todo_fields(call, _apply_values(call, record, values, supersedes), status, assignee, due)
    postpones = _answers_before_indexing(call)
    with call.writing() as writer:
        writer.may_postpone_intake = postpones
        entry = writer.add(record, f"Add {entry_type.replace('_', ' ')}: {headline(content)}", author)
    if entry_type == vocabulary.FLAG_ENTRY_TYPE:
        call.notices.append(
            "This is saved as a note, and alerts nobody. To raise a flag, use pass_team_flag or `gitjournal flag`."
        )
    duplicates.warn_if_copied_from_hook(call, content, supersedes)
    answer: Created = {"entry": whole_view(call, entry), "author": entry.author}
    if postpones:
        duplicates.report_similar_later(call, entry.id)
        return answer
    return {**answer, **duplicates.similar_keys(call, entry)}


def _answers_before_indexing(call: Call) -> bool:
    """Whether the caller is an agent that a later answer can reach, and the journal is large enough to gain."""
    context = call.context
    is_own_agent = context.long_running and context.settings.for_agent and not context.runs_for_other_process
    if call.personal or not is_own_agent:
        return False
    return call.clone.catalog.version().last_number >= _MIN_ENTRIES_TO_POSTPONE


def check_block(record: Record) -> None:
    """Raises `InvalidInput` for a block that could never refuse anything."""
    if record.blocks and not (record.when_running or record.when_editing or record.when_adding):
        raise InvalidInput(
            Message("A block needs a trigger that can hold an action."),
            Message(
                "Give {running}, {editing} or {adding}, or set {enforce} to warn.",
                running=Argument("when_running"),
                editing=Argument("when_editing"),
                adding=Argument("when_adding"),
                enforce=Argument("enforce"),
            ),
        )


def _apply_values(call: Call, record: Record, values: Mapping[str, Any], supersedes: int | None) -> Record:
    record = entry_arguments.with_values(record, values)
    check_block(record)
    if call.personal and any(record.triggers):
        call.notices.append("Triggers fire only for the team's entries, and never for personal ones.")
    if values["expires"] and record.is_expired:
        call.notices.append(f"{record.expires} has passed, so this entry is left out of recall and lists.")
    if supersedes is None or any((link.to, link.type) == (supersedes, "supersedes") for link in record.links):
        return record
    old = call.live_entry(supersedes)
    if any(old.record.triggers) and not any(record.triggers):
        call.notices.append(f"The triggers of {old.id} no longer fire. Give this entry any that still apply.")
    return replace(record, links=(*record.links, Link(old.id, "supersedes")))


def _link_to_parent(parent: Entry, entry_type: str) -> Link:
    is_step = (entry_type, parent.record.kind) == (vocabulary.TODO, vocabulary.PLAN)
    return Link(parent.id, "implements" if is_step else "response_to")


@operation("team_get_recent", "team", has_preview=True)
def get_recent(
    call: Call,
    limit: p.Limit = 10,
    offset: p.Offset = 0,
    sort_by: p.SortBy = "timestamp",
    filters: Annotated[ListFilters, Offer("project_number reviewed_only")] = NO_FILTERS,
) -> EntryPage:
    """List the team's newest or most important entries."""
    return views.filtered_page(call, filters.for_catalog(call), limit, offset, sort_by)


@operation("team_get_entry_by_id", "team")
def get_entry(
    call: Call,
    entry_id: p.EntryId,
    include_relationships: Annotated[bool, Arg("Also give its links, both ways.")] = True,
    limit: Annotated[int, Arg("How many replies, steps and links.", minimum=1, maximum=p.MAX_LISTED)] = 20,
    offset: p.Offset = 0,
) -> WholeEntry:
    """Read an entry or flag in full, with its links and the revision for an update."""
    # A team's console never opens the personal journal.
    if not (call.for_display or _find_visible(call, entry_id)):
        _check_other_journal(call, entry_id)
    entry = call.live_entry(entry_id)
    view = whole_view(call, entry)
    view["importanceScore"] = call.entries.importance([entry_id]).get(entry_id, 0.0)
    if entry.record.resolutions:
        view["resolutions"] = [resolution.to_fields() for resolution in entry.record.resolutions]
    if entry.record.conflicts:
        view["conflicts"] = entry.record.to_fields()["conflicts"]
    if not include_relationships:
        return {"entry": view}
    page = slice(offset, offset + limit)
    # An entry's own links come first, and those of its replies last, since the thread also shows those.
    links = call.entries.relationships([entry_id])
    links.sort(key=lambda link: (link.from_entry_id != entry_id, link.relationship_type == "response_to"))
    answer = WholeEntry(entry=view, relationships=list(map(link_view, links[page])))
    totals = {"relationships": len(links)}
    if entry.record.kind == vocabulary.PLAN:
        steps = views.steps_of(call, entry, replace(call.listed(), is_archived=None))
        answer["steps"] = [listed_view(call, step, "", BRIEF_BYTES) for step in steps[page]]
        totals["steps"] = len(steps)
    replies = list(replies_to(call, entry))
    totals["thread"] = len(replies)
    for reply, parent in replies[page]:
        reply_view = listed_view(call, reply, "", _REPLY_BYTES)
        answer.setdefault("thread", []).append({**reply_view, "reply_to": parent})
    if paged := {name: total for name, total in totals.items() if total > (0 if offset else limit)}:
        answer["totals"] = paged
        answer["next_offset"] = page.stop if max(paged.values()) > page.stop else None
    return answer


@operation("team_update_entry", "team", Effect.CHANGES)
def update_entry(
    call: Call,
    entry_id: p.EntryId,
    content: Annotated[str | None, ContentArg("The whole new text.")] = None,
    entry_type: Annotated[str | None, _ENTRY_TYPE] = None,
    tags: Annotated[list[str] | None, Arg("Replaces all of its tags.")] = None,
    cites: Annotated[list[str] | None, Arg("Replaces its citations. Cite again to confirm it.")] = None,
    status: _Status = None,
    assignee: Annotated[str | None, NameArg("Who should do a todo, or none.")] = None,
    due: Annotated[str | None, NameArg("A todo's day, as YYYY-MM-DD, or none.")] = None,
    revision: Annotated[str | None, Arg("As you read it, to refuse the update if it has changed.")] = None,
    supersedes: _Supersedes = None,
    target_user: Annotated[str | None, NameArg("Whom a flag or hand-off is for, or none.")] = None,
    *,
    values: Annotated[Mapping[str, Any], CHANGED_VALUES],
) -> Updated:
    """Correct an entry, or move a todo along. Its author stays, and history keeps the old version."""
    changes = (content, entry_type, tags, cites, status, assignee, due, supersedes, target_user)
    if all(change is None for change in (*changes, *values.values())):
        raise InvalidInput("Nothing to change was given.", "Give new content, or another field to change.")
    citations = None if cites is None else call.cite(cites)
    with call.writing() as writer:
        entry = call.live_entry(entry_id)
        if revision not in (None, entry.revision):
            raise Conflict(
                Message("The entry {id} has changed since you read it.", id=entry_id),
                Message("Read it again, and make your change to that version."),
            )
        record = writer.committed(entry)
        if record.flag_type:
            if entry_type not in (None, vocabulary.FLAG_ENTRY_TYPE):
                raise InvalidInput(f"{entry_id} is a flag, and stays one.", "Resolve it, and add an entry.")
            entry_type, content = None, content and _flag_message(record.flag_type, content)
        record = replace(
            record,
            entry_type=entry_type or record.entry_type,
            # A to-do that becomes another kind loses its status, and so leaves the lists.
            status=record.status if entry_type in (None, record.kind, vocabulary.TODO) else None,
            content=content or record.content,
            tags=record.tags if tags is None else checked_tags(tags),
            citations=record.citations if citations is None else citations,
        )
        if supersedes == entry_id:
            advice = Message("Give the id of the entry that it replaces.")
            raise InvalidInput(Message("An entry cannot supersede itself."), advice)
        record = _apply_values(call, record, values, supersedes)
        if record.is_handoff and status:
            record, status = with_handoff_status(call, record, status), None
        if target_user is not None:
            record = with_target(call, record, target_user)
        record = with_todo_fields(call, record, status, assignee, due)
        updated = writer.rewrite(entry, record, f"Edit {entry_id}: {headline(record.content)}")
    return {"entry": whole_view(call, updated), "changed": updated != entry}


def _flag_message(flag_type: str, content: str) -> str:
    """The message in an update's content, which an agent may have copied from an answer with its prefix."""
    message = content.removeprefix(views.with_flag_prefix(flag_type, ""))
    limits.check_length(Message("A flag's message"), message, limits.MAX_FLAG_MESSAGE_CHARACTERS)
    return message if message.strip() else content


@operation("team_delete_entry", "team", Effect.CHANGES)
def delete_entry(call: Call, entry_id: p.EntryId) -> Deleted:
    """Remove an entry from every answer, for the whole team. Its text stays in git history."""
    with call.writing() as writer:
        entry = call.live_entry(entry_id)
        writer.rewrite(entry, writer.committed(entry).tombstone(), f"Delete {entry_id}")
    replaced = [link.to for link in entry.record.links if link.type == "supersedes"]
    for older in call.entries.select(Filter(ids=replaced)) if replaced else ():
        if not older.successors:
            call.notices.append(
                f"{entry_id} superseded {older.id}, which now counts as current again. "
                "If it is still outdated, delete it too or have another entry supersede it."
            )
    message = f"Deleted {entry_id}. Its text stays in git history."
    return {"entry_id": entry_id, "deleted": True, "message": message}


def complete_id(call: Call, prefix: str) -> int:
    """Returns the only id that starts with these digits. Deleted entries match only if no live one does."""
    digits = prefix.strip().removeprefix("#")
    if not (digits.isascii() and digits.isdigit() and len(digits) <= ID_DIGITS):
        raise InvalidInput(
            Message("{typed!r} is not an id.", typed=excerpt(prefix)),
            Message("Give an entry's {n} digits, or the first few.", n=ID_DIGITS),
        )
    entries = call.clone.all_entries
    ids = entries.ids_between(int(digits.ljust(ID_DIGITS, "0")), int(digits.ljust(ID_DIGITS, "9")), 6)
    ids = sorted(entries.ids(Filter(ids=ids))) or ids
    if not ids:
        call.view.check_not_skipped(digits)
        raise NotFound(
            Message("No entry has an id that starts with {digits}.", digits=digits),
            Message("`gitjournal recent` and `gitjournal flags` list ids."),
        )
    if len(ids) > 1:
        raise InvalidInput(
            Message("Several ids start with {digits}, such as {ids}.", digits=digits, ids=ids),
            Message("Give more digits."),
        )
    return ids[0]


def replies_to(call: Call, first: Entry) -> Iterator[tuple[Entry, int]]:
    """Each reply in the thread, with the id of the entry that it answers. Each is followed by its replies."""
    entries = call.entries
    seen = {first.id}
    waiting: list[tuple[Entry, int | None]] = [(first, None)]
    while waiting:
        entry, parent = waiting.pop()
        if parent:
            yield entry, parent
        ids = entries.linking_to(entry.id, "response_to") - seen
        seen |= ids
        if ids:
            waiting += [(reply, entry.id) for reply in entries.select(replace(call.listed(), ids=ids))]


def _check_other_journal(call: Call, entry_id: int) -> None:
    """If the entry is in the other journal, raises an error that says how to read it."""
    entry = None
    with suppress(JournalError), disk_errors():
        entry = _find_visible(Call(call.context, personal=not call.personal), entry_id)
    if entry is None or entry.record.deleted:
        return
    if call.personal:
        raise NotFound(
            Message(
                "The entry {entry_id} is the team's, and not in the personal journal.", entry_id=entry_id
            ),
            Message("Read it with team_get_entry_by_id, or `gitjournal show {entry_id}`.", entry_id=entry_id),
        )
    raise NotFound(
        Message("The entry {entry_id} is in the personal journal, and not the team's.", entry_id=entry_id),
        Message(
            "Read it with get_entry_by_id, or `gitjournal show {entry_id} --personal`.", entry_id=entry_id
        ),
    )


def _find_visible(call: Call, entry_id: int) -> Entry | None:
    # Opening the personal journal would create it.
    if call.personal and not (call.context.personal_path / ".git").exists():
        return None
    return call.entries.get(entry_id)
