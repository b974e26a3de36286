"""The edit history of entries, and undoing a commit."""

from collections.abc import Mapping
from typing import Annotated, Any, NotRequired, TypedDict

from gitjournal.calls.arguments import Arg, Limit, NameArg, Offset
from gitjournal.calls.call import Call
from gitjournal.calls.declaration import Answer, Effect, Page, operation, paging
from gitjournal.errors import Conflict, InvalidInput, NotFound, PermissionDenied
from gitjournal.git import history
from gitjournal.journal.clone import Clone
from gitjournal.journal.revisions import Edit, line_diff, revisions
from gitjournal.messages import Message
from gitjournal.records.file_check import find_problem
from gitjournal.records.merge import Unmergeable, merge_file
from gitjournal.records.paths import id_of_path, is_record_path
from gitjournal.records.record import try_parse_record
from gitjournal.records.text import excerpt

_MAX_CHARACTERS = 600
_MAX_DIFF_CHARACTERS = 2_000
_MAX_SHOWN = 50


class FieldChange(TypedDict):
    field: str
    before: Any
    after: Any
    diff: NotRequired[str]
    truncated: NotRequired[bool]


class EditView(TypedDict):
    entry_id: int
    action: str
    changes: list[FieldChange]


class RevisionView(EditView):
    commit: str
    author: str
    timestamp: str
    subject: str


class HistoryPage(Page):
    history: list[RevisionView]


@operation("team_get_history", "git")
def get_history(
    call: Call,
    entry_id: Annotated[int | None, Arg("The entry or flag, even a deleted one; omit for all.")] = None,
    limit: Limit = 10,
    offset: Offset = 0,
) -> HistoryPage:
    """See who changed what in an entry, newest first, with the commits that team_undo takes."""
    page_and_next = revisions(call.clone.repository, call.entries, entry_id, limit + 1, offset)
    if entry_id is not None and not page_and_next and not call.entries.get(entry_id):
        call.live_entry(entry_id)
    history: list[RevisionView] = [
        {
            "commit": revision.commit,
            "author": revision.author,
            "timestamp": revision.timestamp,
            "subject": revision.subject,
            **_edit_view(revision.edit),
        }
        for revision in page_and_next[:limit]
    ]
    return {"history": history, **paging(page_and_next, limit, offset)}


def own_last_commit(call: Call) -> str:
    """The last commit in which this user changed a record. Raises `NotFound` if there is none."""
    objects = call.clone.repository.objects
    user = call.view.user
    for _, commit in call.entries.touches(None):
        author = objects.commit(commit).author
        if user.is_called(author.name) or user.is_called(author.email):
            return commit
    raise NotFound(
        "You have changed nothing in this journal.",
        "To undo another's change, take its commit from the history.",
    )


def _edit_view(edit: Edit) -> EditView:
    changes = [_change_view(name, *values) for name, values in edit.fields.items()]
    return {"entry_id": edit.entry_id, "action": edit.action, "changes": changes}


def _change_view(name: str, before: Any, after: Any) -> FieldChange:
    view: FieldChange = {"field": name, "before": before, "after": after}
    if name == "content" and before and after:
        view["diff"] = line_diff(before, after)
    for key in ("before", "after", "diff"):
        limit = _MAX_DIFF_CHARACTERS if key == "diff" else _MAX_CHARACTERS
        if isinstance(text := view.get(key), str) and len(text) > limit:
            view["truncated"] = True
            view[key] = text[:limit] + "…"
    return view


class Edits(Answer):
    changed: int
    entries: list[EditView]


class Undone(Edits):
    undone: str
    dry_run: bool
    commit: str | None


@operation("team_undo", "git", Effect.CHANGES)
def undo(
    call: Call,
    commit: Annotated[str, NameArg("From team_get_history.")],
    dry_run: Annotated[bool, Arg("Only show what would change.")] = False,
) -> Undone:
    """Reverse one commit with a new one, keeping later edits. It brings back a deleted entry, or reopens a flag."""
    clone = call.clone
    objects = clone.repository.objects
    name = _resolve_undoable_commit(clone, commit)
    with call.writing() as writer:
        files = {}
        for path, change in history.changes_of(clone.repository, name).items():
            if id_of_path(path) in clone.purges.ids:
                advice = Message("A purge is final. Write a new entry instead.")
                raise InvalidInput(f"{name[:10]} concerns a purged record.", advice)
            current = objects.file_at(objects.tree_of(clone.repository.head()), path)
            # Undoing would reveal the text of an unverified version, and sign it as this user.
            if not call.entries.shows_versions(path, [*change, current]):
                raise PermissionDenied(
                    f"A version of {excerpt(path)} lacks a permitted signature, so it is kept from agents.",
                    "A person can undo it on the command line.",
                )
            after_commit, before_commit = objects.content(change.new), objects.content(change.old)
            was_created = before_commit is None and is_record_path(path)
            if was_created and (record := try_parse_record(after_commit, path)):
                before_commit = record.tombstone().to_yaml()
            files[path] = apply_change(clone, path, after_commit, before_commit, refuse_overlap=True)
        edits = edits_view(clone, files)
        if not dry_run:
            subject = objects.commit(name).message.partition("\n")[0]
            writer.commit(files, f"Undo {name[:10]}: {subject}")
    return {"undone": name, "dry_run": dry_run, "commit": writer.last_commit, **edits}


def _resolve_undoable_commit(clone: Clone, typed: str) -> str:
    """Resolves the commit that the user named. Raises if it cannot be undone."""
    repository = clone.repository
    name = history.find_commit(repository, typed) if typed.isprintable() else None
    if name is None or not history.is_ancestor(repository, name, repository.head() or name):
        raise NotFound(
            f"This journal has no commit {excerpt(typed)!r}.",
            "Take one from the entry's history. An entry's id is not a commit.",
        )
    if len(repository.objects.commit(name).parents) != 1 or not history.first_parent(repository, name):
        raise InvalidInput(
            f"{name[:10]} is a merge or the first commit, and has no change of its own to undo.",
            "Take the commit that made the change from the entry's history.",
        )
    return name


def apply_change(
    clone: Clone, path: str, old: bytes | None, new: bytes | None, *, refuse_overlap: bool
) -> bytes | None:
    """Applies the change from `old` to `new` to the current file, and returns the result."""
    current = clone.repository.objects.read_file(clone.repository.head(), path)
    try:
        merged = new if current in (old, new) else merge_file(path, old, new, current)
    except Unmergeable as refusal:
        overlap = str(refusal)
    else:
        before, wanted, after = (try_parse_record(data, path) for data in (current, new, merged))
        existing_conflicts = [record.conflicts for record in (before, wanted) if record]
        fields = [
            name
            for name, values in (after.conflicts if after else {}).items()
            if not any(values == conflicts.get(name) for conflicts in existing_conflicts)
        ]
        overlap = f"its {', '.join(fields)} changed again" if fields and refuse_overlap else ""
    if overlap:
        raise Conflict(
            Message("A later change to {path} is in the way: {overlap}.", path=path, overlap=overlap),
            Message("Undo that one first, or edit the entry instead. Nothing was changed."),
        )
    if merged != current and (problem := find_problem(path, merged, current, allow_secrets=True)):
        raise InvalidInput(
            f"That would bring back a file that cannot be read: {problem}.", "Edit it instead."
        )
    return merged


def edits_view(clone: Clone, files: Mapping[str, bytes | None]) -> Edits:
    """What writing these files would change."""
    objects, head = clone.repository.objects, clone.repository.head()
    changed = [path for path, data in files.items() if objects.read_file(head, path) != data]
    edits = []
    for path in list(filter(is_record_path, changed))[:_MAX_SHOWN]:
        before = try_parse_record(objects.read_file(head, path), path)
        edits.append(_edit_view(Edit(id_of_path(path), before, try_parse_record(files[path], path))))
    return {"changed": len(changed), "entries": edits}
