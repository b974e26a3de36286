"""Listing and resolving conflicts, which arise when two people change the same field."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Annotated, Any, NotRequired, TypedDict

from gitjournal.calls.arguments import Arg, ContentArg, EntryId, Limit, NameArg, Offset
from gitjournal.calls.call import Call
from gitjournal.calls.declaration import Answer, Effect, Page, operation, paging
from gitjournal.calls.entry_view import EntryView, whole_view
from gitjournal.catalog.entries import Entry
from gitjournal.errors import Conflict, InvalidInput, NotFound
from gitjournal.git.committing import UNKNOWN
from gitjournal.journal.revisions import Edit, Revision, revisions
from gitjournal.messages import Message
from gitjournal.records.merge import ABSENT, fingerprint
from gitjournal.records.record import Record

_DELETION = None


class Candidate(TypedDict):
    choice: int
    value: Any
    author: str
    deleted: NotRequired[bool]


class ConflictView(TypedDict):
    entry_id: int
    field: str
    candidates: list[Candidate]
    standing: int
    digest: str


class ConflictPage(Page):
    conflicts: list[ConflictView]
    total: int


class Settled(Answer):
    entry_id: int
    field: str
    deleted: bool
    entry: NotRequired[EntryView]


@operation("team_list_conflicts", "git")
def list_conflicts(call: Call, limit: Limit = 10, offset: Offset = 0) -> ConflictPage:
    """List what two people changed at once, with each version and its author. Nothing is lost meanwhile."""
    fields = [(entry, field) for entry in call.entries.in_conflict() for field in entry.record.conflicts]
    conflicts = [_conflict_view(call, entry, field) for entry, field in fields[offset : offset + limit]]
    return {"conflicts": conflicts, **paging(fields[offset:], limit, offset), "total": len(fields)}


@operation("team_resolve_conflict", "git", Effect.CHANGES)
def resolve_conflict(
    call: Call,
    entry_id: EntryId,
    digest: Annotated[str, NameArg("The conflict's digest, as listed.")],
    choice: Annotated[int | None, Arg("The candidate to keep, counted from 0.")] = None,
    content: Annotated[str | None, ContentArg("Instead of a choice: new text that combines them.")] = None,
) -> Settled:
    """Settle a conflict by choosing a candidate or writing the combined text. Ask the user if unsure."""
    if (choice is None) == (content is None):
        raise InvalidInput("Give either choice or content.", "Choose a candidate, or write one text.")
    with call.writing() as writer:
        entry, field = _find_conflict(call, entry_id, digest)
        candidates, _ = _candidates(entry, field)
        if choice is None and field != "content":
            raise InvalidInput(f"This conflict is in {field}, not in the text.", "Give a choice.")
        if choice is not None and choice >= len(candidates):
            raise InvalidInput(f"There is no candidate {choice}.", f"Choose 0 to {len(candidates) - 1}.")
        value = content if choice is None else candidates[choice]
        record = writer.committed(entry)
        if value is _DELETION:
            record = record.tombstone()
        else:
            record = _resolve_field(_undelete(call, entry) if record.deleted else record, field, value)
        entry = writer.rewrite(entry, record, f"Settle the conflict in {field} of {entry_id}")
    answer: Settled = {"entry_id": entry_id, "field": field, "deleted": record.deleted}
    return answer if record.deleted else {**answer, "entry": whole_view(call, entry)}


def _candidates(entry: Entry, field: str) -> tuple[list[Any], Any]:
    """The candidates and the current value. That is among them, even if someone edited it after the merge."""
    current = _DELETION if entry.record.deleted else entry.record.to_fields().get(field, ABSENT)
    stored = list(entry.record.conflicts[field])
    return stored if current in stored else [*stored, current], current


def _digest(entry: Entry, field: str) -> str:
    return fingerprint([entry.id, field, *_candidates(entry, field)])[:12]


def _conflict_view(call: Call, entry: Entry, field: str) -> ConflictView:
    history = revisions(call.clone.repository, call.entries, entry.id)
    values, current = _candidates(entry, field)
    candidates = []
    for index, value in enumerate(values):
        candidate = Candidate(choice=index, value=value, author=_find_author(history, field, value))
        candidates.append(candidate | {"deleted": True} if value is _DELETION else candidate)
    return {
        "entry_id": entry.id,
        "field": field,
        "candidates": candidates,
        "standing": values.index(current),
        "digest": _digest(entry, field),
    }


def _find_author(entry_revisions: list[Revision], field: str, value: Any) -> str:
    """Returns who wrote this value of the field."""
    writes = [revision for revision in entry_revisions if not _reuses_candidate(revision.edit, field)]
    for revision in writes:
        edit = revision.edit
        if edit.action == "deleted":
            if value is _DELETION:
                return revision.author
        elif field in edit.fields and (edit.fields[field][1] or ABSENT) == value:
            return revision.author
    for revision in reversed(entry_revisions):
        if value in _stored_candidates(revision.edit.before, field):
            break
        if value in _stored_candidates(revision.edit.after, field):
            # This commit merged the value in, as merging a review does. An import does not say who wrote it.
            return revision.author if revision.edit.before else UNKNOWN
    # No single commit has it, so it is a merge of several people's edits.
    editors = {
        write.author for write in writes if write.edit.action == "edited" and field in write.edit.fields
    }
    return " and ".join(sorted(editors)) or UNKNOWN


def _stored_candidates(record: Record | None, field: str) -> Sequence[Any]:
    return record.conflicts.get(field, ()) if record else ()


def _reuses_candidate(edit: Edit, field: str) -> bool:
    """Whether an edit only chose a version that someone else wrote, or brought a conflict back, as an undo does."""
    if not (edit.before and edit.after):
        return False
    if not (candidates := _stored_candidates(edit.before, field)):
        return field in edit.after.conflicts
    if edit.after.deleted:
        return edit.before.deleted
    return edit.after.to_fields().get(field, ABSENT) in candidates


def _find_conflict(call: Call, entry_id: int, digest: str) -> tuple[Entry, str]:
    entry = call.entries.get(entry_id)
    if entry is None:
        raise NotFound(Message("No entry has the id {id}.", id=entry_id), Message("List the conflicts."))
    for field in entry.record.conflicts:
        if _digest(entry, field) == digest:
            return entry, field
    state = Message("is not open: someone may have settled it")
    if entry.record.conflicts:
        state = Message("has changed since you listed it")
    problem = Message("That conflict in {id} {state}.", id=entry_id, state=state)
    raise Conflict(problem, Message("List the conflicts again."))


def _undelete(call: Call, tombstone: Entry) -> Record:
    """Returns a deleted entry's last live version, with the edits that conflicted with its deletion."""
    edits = (revision.edit for revision in revisions(call.clone.repository, call.entries, tombstone.id))
    versions = filter(None, (record for edit in edits for record in (edit.after, edit.before)))
    record = next((old for old in versions if not old.deleted), Record(tombstone.id, tombstone.timestamp))
    conflicts = tombstone.record.conflicts
    for name, candidates in conflicts.items():
        record = _resolve_field(record, name, candidates[0])
    return replace(record, conflicts={name: values for name, values in conflicts.items() if len(values) > 1})


def _resolve_field(record: Record, field: str, value: Any) -> Record:
    fields = {name: item for name, item in (record.to_fields() | {field: value}).items() if item != ABSENT}
    conflicts = {name: candidates for name, candidates in record.conflicts.items() if name != field}
    return replace(Record.from_fields(fields), conflicts=conflicts)
