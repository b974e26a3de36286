"""`Record`: an entry, flag or tombstone as stored in its file. Its attributes also form the table of fields.

A new field needs its attribute here, its label in `web/messages.toml` and, if it has choices, their Chinese in
`web/zh.toml`.
"""

from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Annotated, Any, NamedTuple, Self, get_args, get_origin

from gitjournal.errors import InvalidInput
from gitjournal.messages import Argument, Message
from gitjournal.records import fields, limits, times, vocabulary
from gitjournal.records.citation import Citation
from gitjournal.records.fields import BadField, Reader, read_fields, without_empty
from gitjournal.records.limits import clean_tags
from gitjournal.records.paths import FLAGS
from gitjournal.records.text import excerpt, unique_words
from gitjournal.records.yaml_files import BadFile, Bare, read_yaml, write_yaml
from gitjournal.triggers.matcher import why_too_broad


def _term(value: Any) -> str:
    return vocabulary.loose_term(fields.text(value))


def _flag_type(value: Any) -> str:
    return vocabulary.term(fields.text(value))


def _person(value: Any) -> str:
    return fields.text(value).strip().removeprefix("@")


def _day(value: Any) -> str:
    return times.parse_as_written(fields.text(value)).date().isoformat()


@dataclass(frozen=True)
class Link:
    """A typed link to another entry. `unknown` keeps the keys that this version does not know."""

    to: int
    type: str = vocabulary.DEFAULT_LINK_TYPE
    description: str | None = None
    unknown: Mapping[str, Any] = field(default_factory=dict)

    @classmethod
    def from_fields(cls, raw: Any) -> Self:
        readers: dict[str, Reader] = {"to": fields.whole_number, "type": _term, "description": fields.text}
        known, unknown = read_fields({"to": raw} if isinstance(raw, str) else raw, readers)
        if "to" not in known:
            raise ValueError("a link needs `to`, the id of an entry")
        return cls(**known, unknown=unknown)

    def to_fields(self) -> dict[str, Any]:
        known = {"to": self.to, "type": self.type, "description": self.description}
        return {**without_empty(known), **self.unknown}


@dataclass(frozen=True)
class Resolution:
    """Who resolved a flag, when, and with what note."""

    by: str | None = None
    at: str | None = None
    note: str | None = None
    unknown: Mapping[str, Any] = field(default_factory=dict)

    @classmethod
    def from_fields(cls, raw: Any) -> Self:
        readers: dict[str, Reader] = {"by": fields.text, "at": fields.timestamp, "note": fields.text}
        known, unknown = read_fields({"note": raw} if isinstance(raw, str) else raw, readers)
        return cls(**known, unknown=unknown)

    def to_fields(self) -> dict[str, Any]:
        return without_empty({"by": self.by, "at": Bare(self.at or ""), "note": self.note}) | {**self.unknown}


def _stated_id(value: Any) -> int | str:
    """Reads `id` as a number, or else as text. The file's name gives the real id, so any value is kept."""
    try:
        return fields.whole_number(value)
    except ValueError:
        return fields.text(value)


def _project_marks(value: Any) -> dict[str, str] | str:
    if isinstance(value, Mapping):
        return {str(name): fields.text(mark) for name, mark in value.items()}
    return fields.text(value)


def _conflicts(value: Any) -> dict[str, tuple[Any, ...]]:
    if not isinstance(value, Mapping):
        raise ValueError("expected a list of candidates under each field's name")
    conflicts = {}
    for name, candidates in value.items():
        candidate_list = candidates if isinstance(candidates, list | tuple) else [candidates]
        conflicts[str(name)] = tuple(stored_value(name, candidate) for candidate in candidate_list)
    return {name: candidates for name, candidates in conflicts.items() if candidates}


def _nonempty_text(value: Any) -> str:
    if not isinstance(value, str) or not value:
        raise ValueError("expected text")
    return value


def _texts(value: Any) -> tuple[str, ...]:
    if not isinstance(value, list | tuple):
        raise ValueError("expected a list")
    return tuple(map(_nonempty_text, value))


def _trigger_texts(value: Any) -> tuple[str, ...]:
    return clean_tags(fields.list_of(_trigger_text)(value))


def _trigger_text(value: Any) -> str:
    # YAML reads an unquoted `- KeyError: total` as a mapping.
    if isinstance(value, Mapping) and len(value) == 1:
        ((key, rest),) = value.items()
        return f"{key}: {fields.text(rest)}"
    return fields.text(value)


class Input(NamedTuple):
    """Makes a field an argument of creating and updating an entry, an option of `add` and `edit`, and part of
    the console's form. The field holds a text or a list of texts."""

    description: str
    on_update: str = ""
    """The description for an update, if it differs."""
    choices: tuple[str, ...] = ()
    """The first is the default, and is not stored."""
    is_day: bool = False
    check: Callable[[str], None] | None = None
    """Raises `InvalidInput` for a bad text, or for a bad item of a list."""
    in_tools: bool = True
    """If false, only commands and the console can set it."""

    @property
    def default(self) -> str:
        return self.choices[0] if self.choices else ""

    def checked(self, name: str, texts: Iterable[str]) -> tuple[str, ...]:
        """The texts without blanks, padding or repeats. Raises `InvalidInput` for a bad one."""
        cleaned = clean_tags(texts)
        limits.check_length(Argument(name), "".join(cleaned), limits.MAX_NOTE_CHARACTERS)
        if self.check:
            for text in cleaned:
                self.check(text)
        return cleaned


class Field(NamedTuple):
    """How one field is handled: a row of `FIELDS`. It goes in the `Annotated` type of an attribute of `Record`."""

    read: Reader
    write: Callable[[Any], Any] | None = None
    """Turns the value, or each item of a list, into what the file holds."""
    is_core: bool = False
    """Whether the first release had the key. Leave it false for a new one.

    Later keys are sorted among the unknown ones, so that every release writes the same bytes. A later key
    whose value cannot be read is kept as unknown.
    """
    is_set: bool = False
    """Whether a merge keeps the additions and removals of both sides."""
    is_column: bool = False
    """Whether the catalog copies it into a column. Changing this needs a new name for the catalog's file."""
    is_shown: bool = False
    """Whether answers include it unchanged. With an `input`, `show` and the console's page list it too."""
    filter: str = ""
    """Describes an argument of searches that keeps the entries with a given value, or a given item."""
    input: Input | None = None
    type: type = str
    """`list`, `int`, `bool` or `str`, as an argument. It is filled in from the attribute's type."""


_CORE_TEXT = Field(fields.text, is_core=True)
_SHOWN_TEXT = Field(fields.text, is_core=True, is_shown=True)
_PERSON = Field(_person, is_core=True, is_column=True)
_EXPIRES = Input("The last day it holds: YYYY-MM-DD.", "The last day it holds, or none.", is_day=True)
_ENFORCE = Input(
    "Whether a trigger holds an action once, or refuses it every time.",
    choices=(vocabulary.WARN, vocabulary.BLOCK),
    in_tools=False,
)


def _github_number(filter_description: str) -> Field:
    return Field(fields.whole_number, is_core=True, is_column=True, is_shown=True, filter=filter_description)


def _triggers(kind: str, description: str) -> Field:
    def check(text: str) -> None:
        if reason := why_too_broad(kind, text):
            name, typed = Argument(f"when_{kind}"), excerpt(text)
            raise InvalidInput(Message("{name}: {typed!r} is too broad.", name=name, typed=typed), reason)

    return Field(_trigger_texts, is_set=True, is_shown=True, input=Input(description, check=check))


def _set_of(item: type[Link | Citation | Resolution]) -> Field:
    return Field(fields.list_of(item.from_fields), item.to_fields, is_core=True, is_set=True)


@dataclass(frozen=True)
class Record:
    """The contents of a record's file. Its real id, its author and a missing time come from its path and history.

    Each attribute's `Field` says how it is stored, merged, filtered by, set and shown. A file lists the core
    keys in this order, then the others sorted, then `conflicts`.
    """

    id: Annotated[int | str | None, Field(_stated_id, is_core=True)] = None
    timestamp: Annotated[str | None, Field(fields.timestamp, Bare, is_core=True)] = None
    author: Annotated[str | None, _CORE_TEXT] = None
    entry_type: Annotated[str | None, Field(_term, is_core=True)] = None
    significance_type: Annotated[str | None, Field(_term, is_core=True, is_shown=True)] = None
    flag_type: Annotated[str | None, Field(_flag_type, is_core=True, is_column=True)] = None
    target_user: Annotated[str | None, _PERSON] = None
    link: Annotated[str | None, _SHOWN_TEXT] = None
    status: Annotated[str | None, Field(_term, is_core=True)] = None
    assignee: Annotated[str | None, _PERSON] = None
    due: Annotated[str | None, Field(_day, Bare, is_core=True, is_column=True)] = None
    tags: Annotated[tuple[str, ...], Field(fields.words, is_core=True, is_set=True)] = ()
    project_number: Annotated[int | None, _github_number("Only this GitHub project's.")] = None
    issue_number: Annotated[int | None, _github_number("Only this issue's.")] = None
    pr_number: Annotated[int | None, _github_number("Only this pull request's.")] = None
    project_owner: Annotated[str | None, _SHOWN_TEXT] = None
    issue_url: Annotated[str | None, _CORE_TEXT] = None
    pr_url: Annotated[str | None, _CORE_TEXT] = None
    pr_status: Annotated[str | None, _SHOWN_TEXT] = None
    workflow_run_id: Annotated[int | None, Field(fields.whole_number, is_core=True, is_shown=True)] = None
    workflow_name: Annotated[str | None, _SHOWN_TEXT] = None
    workflow_status: Annotated[str | None, _SHOWN_TEXT] = None
    project: Annotated[Mapping[str, str] | str | None, Field(_project_marks, is_core=True)] = None
    """On a private note, the identifiers of the project that it is about. A bare name is only a label."""
    links: Annotated[tuple[Link, ...], _set_of(Link)] = ()
    citations: Annotated[tuple[Citation, ...], _set_of(Citation)] = ()
    content: Annotated[str, _CORE_TEXT] = ""
    resolutions: Annotated[tuple[Resolution, ...], _set_of(Resolution)] = ()
    deleted: Annotated[bool, Field(fields.boolean, is_core=True)] = False
    via: Annotated[str | None, Field(_nonempty_text)] = None
    """The agent client that it was written through."""
    repository: Annotated[str | None, Field(_nonempty_text)] = None
    """With `first_commit`, `branch` and `commit`: where the author was working. It is named as in a citation."""
    first_commit: Annotated[str | None, Field(_nonempty_text)] = None
    branch: Annotated[str | None, Field(_nonempty_text)] = None
    commit: Annotated[str | None, Field(_nonempty_text)] = None
    changed_files: Annotated[tuple[str, ...], Field(_texts)] = ()
    """On a hand-off, the files that the work had changed."""
    taken: Annotated[bool, Field(fields.boolean)] = False
    """On a hand-off, whether its `target_user` has taken it on."""
    archived: Annotated[bool, Field(fields.boolean)] = False
    expires: Annotated[str | None, Field(_day, Bare, input=_EXPIRES)] = None
    when_running: Annotated[
        tuple[str, ...], _triggers("running", "Warn before these commands, such as npm install.")
    ] = ()
    when_error: Annotated[tuple[str, ...], _triggers("error", "Show it after these literal errors.")] = ()
    when_editing: Annotated[
        tuple[str, ...], _triggers("editing", "Warn before edits to these paths or globs.")
    ] = ()
    when_adding: Annotated[tuple[str, ...], _triggers("adding", "Warn before an edit adds this text.")] = ()
    enforce: Annotated[str | None, Field(_term, is_shown=True, input=_ENFORCE)] = None
    dismissed: Annotated[tuple[str, ...], Field(_texts, is_set=True)] = ()
    """Keys of the `tidy` findings about it that were dismissed."""
    conflicts: Annotated[Mapping[str, tuple[Any, ...]], Field(_conflicts, is_core=True)] = field(
        default_factory=dict
    )
    """The candidate values of each conflicting field. An empty text means a side that removed the field."""
    unknown: Mapping[str, Any] = field(default_factory=dict)

    @property
    def kind(self) -> str:
        """The entry type that answers show."""
        if self.flag_type:
            return vocabulary.FLAG_ENTRY_TYPE
        return self.entry_type or vocabulary.DEFAULT_ENTRY_TYPE

    @property
    def label(self) -> str:
        """What a reader is told that it is: a hand-off, a reply, or its type. Empty for the default type."""
        if self.is_handoff:
            return vocabulary.HANDOFF_LABEL
        if self.reply_to is not None:
            return vocabulary.REPLY_LABEL
        return "" if self.kind == vocabulary.DEFAULT_ENTRY_TYPE else self.kind

    @property
    def reply_to(self) -> int | None:
        """The entry that it answers. A flag or a to-do is not a reply."""
        if self.flag_type or self.todo_status:
            return None
        return next((link.to for link in self.links if link.type == "response_to"), None)

    @property
    def todo_status(self) -> str | None:
        return self.status or (vocabulary.OPEN if self.kind == vocabulary.TODO else None)

    @property
    def is_overdue(self) -> bool:
        is_waiting = self.todo_status in vocabulary.UNFINISHED and not self.is_archived
        return is_waiting and self.due is not None and self.due < times.today()

    @property
    def is_expired(self) -> bool:
        return self.expires is not None and self.expires < times.today()

    @property
    def is_archived(self) -> bool:
        """Whether it is out of recall and lists, by someone's choice or because it has expired."""
        return self.archived or self.is_expired

    @property
    def is_handoff(self) -> bool:
        """Whether it is a hand-off. These have no status, or older clients would list them as to-dos."""
        has_tag = vocabulary.HANDOFF_TAG in map(str.casefold, self.tags)
        return has_tag and not self.flag_type and self.todo_status is None

    @property
    def triggers(self) -> tuple[tuple[str, ...], ...]:
        return self.when_running, self.when_error, self.when_editing, self.when_adding

    @property
    def blocks(self) -> bool:
        return self.enforce == vocabulary.BLOCK and not self.deleted

    @property
    def is_finished(self) -> bool:
        """Whether it is a resolved flag, a closed hand-off or a finished to-do."""
        return bool(self.resolutions) or self.todo_status not in (None, *vocabulary.UNFINISHED)

    @property
    def scope(self) -> tuple[Citation, ...]:
        """The repositories to which automatic delivery is limited, as citations without a path. Empty for all."""
        if vocabulary.ALL_REPOS_TAG in map(str.casefold, self.tags):
            return ()
        places: tuple[Record | Citation, ...] = (self,) if self.repository else self.citations
        return tuple(
            Citation(repository=place.repository, first_commit=place.first_commit, commit=place.commit)
            for place in places
            if place.repository
        )

    @property
    def first_resolution(self) -> Resolution | None:
        return min(self.resolutions, key=lambda resolution: resolution.at or "~", default=None)

    def texts_of(self, name: str) -> tuple[str, ...]:
        """The items of a list of texts, or a text as the only item."""
        value = getattr(self, name) or ()
        return (value,) if isinstance(value, str) else value

    def tombstone(self) -> "Record":
        """The record that replaces this one when it is deleted."""
        return Record(id=self.id, timestamp=self.timestamp, deleted=True)

    @classmethod
    def from_fields(cls, raw: Mapping[str, Any]) -> Self:
        known, unknown = read_fields(raw, _CORE_READERS, never_null="content")
        for name in unknown.keys() & FIELDS.keys():
            with suppress(ValueError):
                if value := FIELDS[name].read(unknown[name]):
                    known[name] = value
                    del unknown[name]
        return cls(**known, unknown=unknown)

    def to_fields(self) -> dict[str, Any]:
        """Lists, mappings and scalars in canonical order, with no empty known key."""
        core: dict[str, Any] = {}
        later_keys = dict(self.unknown)
        for name, value in without_empty(vars(self)).items():
            if name not in ("conflicts", "unknown"):
                row = FIELDS[name]
                (core if row.is_core else later_keys)[name] = _serialize(row, value)
        conflicts = {name: list(self.conflicts[name]) for name in sorted(self.conflicts)}
        return core | dict(sorted(later_keys.items())) | without_empty({"conflicts": conflicts})

    def to_yaml(self) -> bytes:
        return write_yaml(self.to_fields())


def _field(kind: Any, row: Field) -> Field:
    """The row of an attribute that is annotated with these."""
    if get_origin(kind) is tuple:
        return row._replace(type=list)
    return row._replace(type={bool: bool, int | None: int}.get(kind, str))


FIELDS = {name: _field(*get_args(hint)) for name, hint in Record.__annotations__.items() if name != "unknown"}
INPUTS = {name: row.input for name, row in FIELDS.items() if row.input}
FILTERS = tuple(name for name, row in FIELDS.items() if row.filter)
COLUMNS = tuple(name for name, row in FIELDS.items() if row.is_column)
SHOWN = tuple(name for name, row in FIELDS.items() if row.is_shown)
HOLDING_TRIGGERS = ("when_running", "when_editing", "when_adding")
"""The triggers that hold an action. `when_error` comes after one."""
SHOWN_INPUTS = tuple(name for name in SHOWN if name in INPUTS)
_CORE_READERS = {name: row.read for name, row in FIELDS.items() if row.is_core}
KEYS = tuple(_CORE_READERS)


def _serialize(row: Field, value: Any) -> Any:
    if row.type is list:
        return list(map(row.write, value) if row.write else value)
    return row.write(value) if row.write else value


def stored_value(name: str, raw: Any) -> Any:
    """One field's value in the form that `Record.to_fields` gives it."""
    return Record.from_fields({name: raw}).to_fields().get(name, "")


def parse_record(data: bytes, path: str = "") -> Record:
    """Reads a record's file. Raises `BadFile`."""
    document = read_yaml(data)
    try:
        record = Record.from_fields(document.fields)
    except BadField as error:
        raise error.located(document.lines) from None
    if record.deleted:
        return record
    if not record.content.strip():
        raise BadFile("`content` is missing or empty; add it", document.lines.get("content"))
    if path.startswith(f"{FLAGS}/") and not record.flag_type:
        raise BadFile(f"a file under {FLAGS}/ needs `flag_type`, such as `flag_type: fyi`")
    return record


def try_parse_record(data: bytes | None, path: str) -> Record | None:
    """The record, or None if the file is missing or invalid."""
    try:
        return None if data is None else parse_record(data, path)
    except BadFile:
        return None


def private_note(sections: Mapping[str, str], project: Mapping[str, str] | None = None) -> Record:
    """Builds a private note from these sections, in their fixed order."""
    names = tuple(name for name in vocabulary.SECTIONS if name in sections)
    content = "\n\n".join(f"## {vocabulary.heading_of(name)}\n\n{sections[name]}" for name in names)
    return Record(entry_type=vocabulary.DEFAULT_ENTRY_TYPE, tags=names, project=project, content=content)


def purge_tombstone(record_id: int) -> Record:
    """The tombstone that a purge leaves. It keeps a merge or a repeated import from restoring the record."""
    return Record(id=record_id, deleted=True)


def holds_text(data: bytes | None) -> bool:
    """Whether a version of a file is more than a bare tombstone."""
    record = try_parse_record(data, "")
    return data is not None and not (record and record == record.tombstone())


def content_words(data: bytes) -> set[str]:
    """The words of a record's content, or of the whole file if it cannot be parsed."""
    record = try_parse_record(data, "")
    return unique_words(record.content if record else data.decode("utf-8", "replace"))
