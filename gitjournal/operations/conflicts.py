"""Listing and resolving conflicts, which arise when two people change the same field."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Annotated, Any, NotRequired, TypedDict

from gitjournal.calls import arguments as p
from gitjournal.calls.arguments import Arg
from gitjournal.calls.call import Call
from gitjournal.calls.declaration import Answer, Effect, Page, operation, paging
from gitjournal.calls.entry_view import EntryView, whole_view
from gitjournal.catalog.entries import Entry
from gitjournal.errors import Conflict, InvalidInput, NotFound
from gitjournal.git.committing import UNKNOWN
from gitjournal.journal.revisions import Edit, Revision, revisions
from gitjournal.messages import Message
from gitjournal.records import limits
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


@dataclass(frozen=True)
class _FieldInConflict:
    entry: Entry
    field: str

    @property
    def current_value(self) -> Any:
        record = self.entry.record
        return _DELETION if record.deleted else record.to_fields().get(self.field, ABSENT)

    @property
    def candidates(self) -> list[Any]:
        """The stored candidates plus the current value, which someone may have edited after the merge."""
        stored = list(self.entry.record.conflicts[self.field])
        return stored if self.current_value in stored else [*stored, self.current_value]

    @property
    def digest(self) -> str:
        return fingerprint([self.entry.id, self.field, self.candidates, self.current_value])[:12]


@operation("team_list_conflicts", "git")
def list_conflicts(call: Call, limit: p.Limit = 10, offset: p.Offset = 0) -> ConflictPage:
    """List what two people changed at once, with each version and its author. Nothing is lost meanwhile."""
    open_conflicts = [
        _FieldInConflict(entry, name)
        for entry in call.entries.in_conflict()
        for name in entry.record.conflicts
    ]
    page_and_next = open_conflicts[offset : offset + limit + 1]
    conflicts = [_conflict_view(call, conflict) for conflict in page_and_next[:limit]]
    return {"conflicts": conflicts, **paging(page_and_next, limit, offset), "total": len(open_conflicts)}


@operation("team_resolve_conflict", "git", Effect.CHANGES)
def resolve_conflict(
    call: Call,
    entry_id: p.EntryId,
    digest: Annotated[str, Arg("The conflict's digest, as listed.", maximum=limits.MAX_NAME_CHARACTERS)],
    choice: Annotated[int | None, Arg("The candidate to keep, counted from 0.")] = None,
    content: Annotated[
        str | None,
        Arg(
            "Instead of a choice: new text that combines them.",
            maximum=limits.MAX_CONTENT_CHARACTERS,
            is_prose=True,
        ),
    ] = None,
) -> Settled:
    """Settle a conflict by choosing a candidate or writing the combined text. Ask the user if unsure."""
    if (choice is None) == (content is None):
        raise InvalidInput(
            "Give either choice or content.", "Choose a candidate, or write the combined text."
        )
    with call.writing() as writer:
        conflict = _find_conflict(call, entry_id, digest)
        value = _chosen_value(conflict, choice, content)
        record = writer.committed(conflict.entry)
        if value is _DELETION:
            record = record.tombstone()
        else:
            if record.deleted:
                record = _undelete(call, conflict.entry)
            record = _resolve_field(record, conflict.field, value)
        subject = f"Settle the conflict in {conflict.field} of {entry_id}"
        entry = writer.rewrite(conflict.entry, record, subject)
    answer: Settled = {"entry_id": entry_id, "field": conflict.field, "deleted": record.deleted}
    return answer if record.deleted else {**answer, "entry": whole_view(call, entry)}


def _conflict_view(call: Call, conflict: _FieldInConflict) -> ConflictView:
    entry_revisions = revisions(call.clone.repository, call.entries, conflict.entry.id)
    candidates = [
        Candidate(choice=index, value=value, author=_find_author(entry_revisions, conflict.field, value))
        for index, value in enumerate(conflict.candidates)
    ]
    for candidate in candidates:
        if candidate["value"] is _DELETION:
            candidate["deleted"] = True
    return {
        "entry_id": conflict.entry.id,
        "field": conflict.field,
        "candidates": candidates,
        "standing": conflict.candidates.index(conflict.current_value),
        "digest": conflict.digest,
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
    edits = (revision for revision in writes if revision.edit.action == "edited")
    return (
        " and ".join(sorted({revision.author for revision in edits if field in revision.edit.fields}))
        or UNKNOWN
    )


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


def _find_conflict(call: Call, entry_id: int, digest: str) -> _FieldInConflict:
    entry = call.entries.get(entry_id)
    if entry is None:
        raise NotFound(Message("No entry has the id {id}.", id=entry_id), Message("List the conflicts."))
    for name in entry.record.conflicts:
        conflict = _FieldInConflict(entry, name)
        if conflict.digest == digest:
            return conflict
    state = Message("is not open: someone may have settled it")
    if entry.record.conflicts:
        state = Message("has changed since you listed it")
    problem = Message("That conflict in {id} {state}.", id=entry_id, state=state)
    raise Conflict(problem, Message("List the conflicts again."))


def _chosen_value(conflict: _FieldInConflict, choice: int | None, content: str | None) -> Any:
    if choice is None:
        if conflict.field != "content":
            raise InvalidInput(f"This conflict is in {conflict.field}, not in the text.", "Give a choice.")
        return content
    if choice >= len(conflict.candidates):
        raise InvalidInput(f"There is no candidate {choice}.", f"Choose 0 to {len(conflict.candidates) - 1}.")
    return conflict.candidates[choice]


def _undelete(call: Call, tombstone: Entry) -> Record:
    """Returns a deleted entry's last live version, with the edits that conflicted with its deletion."""
    edits = (revision.edit for revision in revisions(call.clone.repository, call.entries, tombstone.id))
    versions = (
        record for edit in edits for record in (edit.after, edit.before) if record and not record.deleted
    )
    record = next(versions, Record(tombstone.id, tombstone.timestamp))
    conflicts = tombstone.record.conflicts
    for name, candidates in conflicts.items():
        record = _resolve_field(record, name, candidates[0])
    return replace(record, conflicts={name: values for name, values in conflicts.items() if len(values) > 1})


def _resolve_field(record: Record, field: str, value: Any) -> Record:
    fields = {name: item for name, item in (record.to_fields() | {field: value}).items() if item != ABSENT}
    conflicts = {name: candidates for name, candidates in record.conflicts.items() if name != field}
    return replace(Record.from_fields(fields), conflicts=conflicts)
