"""Reads one change of an entry, and puts it into words for the history on its page."""

from itertools import groupby, pairwise
from operator import itemgetter

from gitjournal.git.history import first_parent
from gitjournal.git.repository import Repository
from gitjournal.journal.revisions import Edit, edit_of
from gitjournal.operations.findings import FOLDED
from gitjournal.records import vocabulary
from gitjournal.records.diff import unified
from gitjournal.records.record import INPUTS, Link, Record
from gitjournal.web.markup import mark_differences, short_title
from gitjournal.web.visit import Visit

_DAYS = ("due", "expires")
_TOLD_BY_ACTIONS = ("archived", "taken", "dismissed", "resolutions")
_CONTEXT_LINES = 2
_LINE_KINDS = {"-": "removed", "+": "added", " ": "kept", "@": "gap"}


def edit_in_commit(repository: Repository, path: str, commit: str) -> Edit:
    objects = repository.objects
    trees = map(objects.tree_of, (first_parent(repository, commit), commit))
    return edit_of(objects, path, *(objects.file_at(tree, path) for tree in trees))


def describe_edit(visit: Visit, edit: Edit) -> tuple[list[str], dict[str, list[tuple[str, str]]]]:
    """Return what an edit did, and a diff of each field whose change the actions do not describe."""
    action, before, after = visit.language.word(edit.action), edit.before, edit.after
    if before is None:
        return [action], {}
    if after is None or after.deleted or before.deleted:
        return [action], {"content": diff_lines(before.content, after.content if after else "")}
    actions = _actions(visit, before, after)
    fields = {
        name: diff_lines(_field_text(visit, before, name), _field_text(visit, after, name))
        for name in edit.fields
        if name not in _TOLD_BY_ACTIONS and not (name == "target_user" and after.taken)
    }
    if fields.get("citations") == []:
        actions.append(visit.say("Confirmed its citations"))
    if edit.action == "settled" or not actions:
        actions.insert(0, action)
    return actions, fields


def diff_lines(before: str, after: str) -> list[tuple[str, str]]:
    """Return each run of lines with its kind. Where lines were replaced, the words that differ are marked."""
    lines = unified(before.splitlines(), after.splitlines(), _CONTEXT_LINES)
    runs = [
        (_LINE_KINDS[sign], "" if sign == "@" else "\n".join(line[1:] for line in run))
        for sign, run in groupby(lines, itemgetter(0))
    ][1:]
    for index, ((kind, old), (next_kind, new)) in enumerate(pairwise(runs.copy())):
        if (kind, next_kind) == ("removed", "added"):
            runs[index : index + 2] = (
                (kind, mark_differences(old, new)),
                (next_kind, mark_differences(new, old)),
            )
    return runs


def _actions(visit: Visit, before: Record, after: Record) -> list[str]:
    say, word = visit.say, visit.language.word
    actions = []
    if before.archived != after.archived:
        actions.append(say("Archived it") if after.archived else say("Restored it from the archive"))
    if after.taken and (not before.taken or before.target_user != after.target_user):
        actions.append(say("Taken by {name}", name=after.target_user))
    elif before.taken and not after.taken:
        actions.append(say("No longer taken"))
    if any(resolution not in before.resolutions for resolution in after.resolutions):
        actions.append(say("Closed") if after.is_handoff else word("resolved"))
    elif before.resolutions and not after.resolutions:
        actions.append(word("reopened"))
    old, new = ({key for key in record.dismissed if not key.startswith(FOLDED)} for record in (before, after))
    if old != new:
        actions.append(say("Dismissed a finding") if new - old else say("Reopened a finding"))
    return actions


def _field_text(visit: Visit, record: Record, name: str) -> str:
    if name == "links":
        return "\n".join(_link_text(visit, link) for link in record.links)
    value = record.to_fields().get(name, INPUTS[name].default if name in INPUTS else None)
    if name == "entry_type":
        value = value or vocabulary.DEFAULT_ENTRY_TYPE
    # A value that could not be read is kept as it was written, and is not among the record's attributes.
    if name in _DAYS and getattr(record, name):
        return visit.language.day(getattr(record, name))
    return visit.language.field_value(value, name)


def _link_text(visit: Visit, link: Link) -> str:
    target = visit.call.entries.get(link.to)
    text = f"{visit.language.word(link.type)} “{short_title(target) if target else link.to}”"
    return f"{text} · {link.description}" if link.description else text
