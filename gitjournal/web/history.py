"""Reads one change of an entry, and puts it into words for the history on its page."""

from typing import Any, NamedTuple

from gitjournal.git.history import first_parent
from gitjournal.git.repository import Repository
from gitjournal.journal.revisions import Edit, edit_of, line_diff
from gitjournal.operations.findings import FOLDED
from gitjournal.records import vocabulary
from gitjournal.records.record import INPUTS, Link, Record
from gitjournal.web.actions import short_title
from gitjournal.web.rendering import value_text
from gitjournal.web.visit import Visit

_DAYS = ("due", "expires")
_TOLD_BY_ACTIONS = ("archived", "taken", "dismissed", "resolutions")


class ChangedField(NamedTuple):
    name: str
    before: str
    after: str

    @property
    def diff(self) -> str:
        """A diff by lines, if the text was edited."""
        is_edited_text = self.name == "content" and self.before and self.after
        return line_diff(self.before, self.after) if is_edited_text else ""


class DescribedEdit(NamedTuple):
    actions: list[str]
    fields: list[ChangedField]
    """The changes that the actions do not already tell."""


def edit_in_commit(repository: Repository, path: str, commit: str) -> Edit:
    objects = repository.objects
    trees = map(objects.tree_of, (first_parent(repository, commit), commit))
    return edit_of(objects, path, *(objects.file_at(tree, path) for tree in trees))


def describe_edit(visit: Visit, edit: Edit) -> DescribedEdit:
    word, before, after = visit.language.word, edit.before, edit.after
    if before is None:
        return DescribedEdit([word(edit.action)], [])
    if after is None or after.deleted or before.deleted:
        text = ChangedField("content", before.content, after.content if after else "")
        return DescribedEdit([word(edit.action)], [text])
    actions = _actions(visit, before, after)
    changed = [name for name in edit.fields if name not in _TOLD_BY_ACTIONS]
    if after.taken and "target_user" in changed:
        changed.remove("target_user")
    fields = [
        ChangedField(name, _field_text(visit, before, name), _field_text(visit, after, name))
        for name in changed
    ]
    if any(field.name == "citations" and field.before == field.after for field in fields):
        actions.append(visit.say("Confirmed its citations"))
    fields = [field for field in fields if field.before != field.after]
    if edit.action == "settled" or not actions:
        actions.insert(0, word(edit.action))
    return DescribedEdit(actions, fields)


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
    value: Any = record.to_fields().get(name, INPUTS[name].default if name in INPUTS else None)
    if name == "entry_type":
        value = value or vocabulary.DEFAULT_ENTRY_TYPE
    # A value that could not be read is kept as it was written, and is not among the record's attributes.
    if name in _DAYS and getattr(record, name):
        return visit.language.day(value)
    return value_text(visit.language, name, value)


def _link_text(visit: Visit, link: Link) -> str:
    target = visit.call.entries.get(link.to)
    text = f"{visit.language.word(link.type)} “{short_title(target) if target else link.to}”"
    return f"{text} · {link.description}" if link.description else text
