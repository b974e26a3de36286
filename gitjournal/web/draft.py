"""The contents of the editor form: parsing, validating each field, and merging two people's changes."""

import re
from collections.abc import Collection, Mapping
from typing import Any, Self

from gitjournal.calls.arguments import Arg, Parameter
from gitjournal.codebase.position import unpushed_commits
from gitjournal.errors import InvalidInput, JournalError, SecretDetected
from gitjournal.messages import Argument, Message
from gitjournal.operations.entries import check_block, create_entry
from gitjournal.operations.flags import flag_vocabulary, pass_flag
from gitjournal.operations.todos_and_handoffs import addressee_warning
from gitjournal.records import limits, times, vocabulary
from gitjournal.records.citation import Citation, lines_text
from gitjournal.records.limits import checked_tags, clean_tags
from gitjournal.records.merge import merge_text
from gitjournal.records.record import FIELDS, INPUTS, Record
from gitjournal.records.secret_scan import find_secrets
from gitjournal.web.visit import Visit

NEW_FIELDS = {
    "entry": ("content", "entry_type", *INPUTS, "tags", "cites"),
    "flag": ("content", "flag_type", "to", "tags", "cites"),
    "todo": ("content", "to", "due", "tags", "cites"),
    "handoff": ("content", "steps", "to", "cites"),
    "reply": ("content", "tags", "cites"),
}
EDITED_FIELDS = {
    "entry": NEW_FIELDS["entry"],
    "flag": ("content", "to", "tags", "cites"),
    "todo": ("content", "status", "to", "due", "tags", "cites"),
    "handoff": ("content", "to", "cites"),
}
LISTS = tuple(name for name in INPUTS if FIELDS[name].type is list)
"""The inputs that are typed one item to a line."""
TRIGGERS = ("when_running", "when_error", "when_editing", "when_adding")
"""In the order of `Record.triggers`."""
DAYS = ("due", *(name for name, input_spec in INPUTS.items() if input_spec.is_day))

_DEFAULTS = {
    "kind": "entry",
    "entry_type": vocabulary.DEFAULT_ENTRY_TYPE,
    **dict.fromkeys(("content", "steps", "flag_type", "status", "to", "due", "tags", "cites"), ""),
    **{name: input_spec.default for name, input_spec in INPUTS.items()},
}
_SECRET_PREFIX_LENGTH = 4
_PARAMETERS = {parameter.name: parameter for parameter in (*create_entry.parameters, *pass_flag.parameters)}


class Draft(dict[str, str]):
    """Each field's text as typed. The field `kind` selects the others that apply."""

    def __init__(self, texts: Mapping[str, str], kinds: Collection[str] = NEW_FIELDS) -> None:
        """A kind that is not among `kinds` becomes `entry`."""
        super().__init__({name: texts.get(name) or default for name, default in _DEFAULTS.items()})
        if self["kind"] not in kinds:
            self["kind"] = "entry"

    @classmethod
    def from_record(cls, record: Record) -> Self:
        """Return the draft that an unchanged edit form of this record would submit."""
        if record.flag_type or record.is_handoff:
            kind, person = "flag" if record.flag_type else "handoff", record.target_user
        else:
            kind, person = "todo" if record.todo_status else "entry", record.assignee
        texts = {
            "kind": kind,
            "content": re.sub(r"\r\n?", "\n", record.content),
            "entry_type": record.kind,
            "flag_type": record.flag_type or "",
            "status": record.todo_status or "",
            "to": person or "",
            "due": record.due or "",
            "tags": ", ".join(record.tags),
            "cites": "\n".join(map(format_citation, record.citations)),
        }
        return cls(texts | {name: "\n".join(record.texts_of(name)) for name in INPUTS})

    def argument(self, name: str) -> str | tuple[str, ...]:
        """Return a field's value as an operation's argument."""
        return self.items_in(name) if name in ("cites", *LISTS) else self[name]

    def items_in(self, name: str) -> tuple[str, ...]:
        """The items of a field that is a list."""
        return split_tags(self[name]) if name == "tags" else clean_tags(self[name].split("\n"))


def split_tags(typed: str) -> tuple[str, ...]:
    return clean_tags(re.split("[,\N{FULLWIDTH COMMA}、]", typed))


def format_citation(citation: Citation) -> str:
    if citation.url:
        return citation.url
    if citation.symbol:
        return f"{citation.shown_path}#{citation.symbol}"
    return ":".join(filter(None, (citation.shown_path, lines_text(citation.lines))))


def merge_drafts(
    base: Draft | None, ours: Draft, theirs: Draft, overridden: Collection[str]
) -> tuple[Draft, list[str]]:
    """Return the three-way merge and the fields that conflict.

    Conflicting and `overridden` fields keep our value. Without a base, every difference is a conflict.
    """
    merged, conflicting_fields = Draft(theirs), []
    for name in EDITED_FIELDS[ours["kind"]]:
        if name in overridden or ours[name] == theirs[name]:
            merged[name] = ours[name]
        elif base and (value := _merge_field(name, base, ours, theirs)) is not None:
            merged[name] = value
        else:
            merged[name] = ours[name]
            conflicting_fields.append(name)
    return Draft(merged), conflicting_fields


def _merge_field(name: str, base: Draft, ours: Draft, theirs: Draft) -> str | None:
    if base[name] in (ours[name], theirs[name]):
        return theirs[name] if base[name] == ours[name] else ours[name]
    if name in ("tags", "cites", *LISTS):
        our_items, their_items = ours.items_in(name), theirs.items_in(name)
        removed = set(base.items_in(name)) - (set(our_items) & set(their_items))
        merged_items = [item for item in clean_tags(their_items + our_items) if item not in removed]
        return (", " if name == "tags" else "\n").join(merged_items)
    return merge_text(base[name], ours[name], theirs[name]) if name == "content" else None


def draft_choices(visit: Visit) -> dict[str, list[str]]:
    """Return the options of each select field. Flags and to-dos have their own forms."""
    types_with_own_form = (vocabulary.FLAG_ENTRY_TYPE, vocabulary.TODO)
    return {
        "entry_type": [name for name in vocabulary.ENTRY_TYPES if name not in types_with_own_form],
        "flag_type": flag_vocabulary.run(visit.call)["vocabulary"],
        "status": list(vocabulary.STATUSES),
        **{name: list(input_spec.choices) for name, input_spec in INPUTS.items() if input_spec.choices},
    }


def draft_problems(
    visit: Visit, draft: Draft, names: Collection[str], stored: str = ""
) -> dict[str, JournalError]:
    """Validate the fields and return the errors by field. Secrets that are already in `stored` are allowed."""
    errors: dict[str, JournalError] = {}
    for name in names:
        try:
            _refuse_secrets(visit, draft[name], stored)
            _check_field(visit, draft, name)
        except (InvalidInput, SecretDetected) as error:
            errors[name] = error
    if draft["kind"] == "entry" and {"enforce", *TRIGGERS} & set(names):
        triggers: dict[str, Any] = {name: draft.items_in(name) for name in TRIGGERS}
        try:
            check_block(Record(enforce=draft["enforce"], **triggers))
        except InvalidInput as error:
            errors["enforce"] = error
    return errors


def draft_warnings(visit: Visit, draft: Draft, names: Collection[str]) -> list[str]:
    """Return the warnings that do not prevent saving."""
    say, call = visit.say, visit.call
    warnings = []
    if "to" in names and (warning := addressee_warning(call, draft["to"].strip())):
        warnings.append(visit.language.text(warning))
    if "expires" in names and "" < draft["expires"] < times.today():
        warnings.append(say("Its last day has passed, so it is left out of recall and lists."))
    if call.personal and any(draft[name].strip() for name in TRIGGERS if name in names):
        warnings.append(say("The triggers of a personal note never fire."))
    if "steps" in names and (call.citations.uncommitted or unpushed_commits(call.context.checkout)):
        warnings.append(
            say("Some of this work is only on this computer. Commit and push it, so that others can go on.")
        )
    return warnings


def _refuse_secrets(visit: Visit, text: str, stored: str) -> None:
    """Report a secret by its line in the field. The check on writing only knows lines of the YAML file."""
    if visit.call.clone.settings.allow_secrets:
        return
    for secret in find_secrets(text):
        if text[secret.start : secret.end] not in stored:
            start = text[secret.start :][:_SECRET_PREFIX_LENGTH]
            raise SecretDetected(
                Message("“{start}…” on line {line} looks like a secret", start=start, line=secret.line)
            )


def _check_field(visit: Visit, draft: Draft, name: str) -> None:
    value = draft[name]
    match name:
        case "content" if not value.strip():
            raise InvalidInput(Message("Write something first."), "")
        case "content":
            _PARAMETERS["message" if draft["kind"] == "flag" else "content"].parse(value)
        case "steps":
            limits.check_length(Argument("next_steps"), value, limits.MAX_CONTENT_CHARACTERS)
        case "to":
            _PARAMETERS["target_user"].parse(value)
        case _ if name in DAYS:
            Parameter(name, str, Arg("", is_day=True), required=False, default=None).parse(value)
        case "tags":
            checked_tags(draft.items_in(name))
        case "cites":
            visit.call.cite(draft.items_in(name))
        case _ if name in INPUTS and not INPUTS[name].choices:
            INPUTS[name].checked(name, draft.items_in(name))
        case _:
            vocabulary.choose(name, value, draft_choices(visit)[name])
