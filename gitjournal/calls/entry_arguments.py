"""The arguments that set or filter an entry's fields, generated from the table of fields."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Annotated, Any

from gitjournal.calls.arguments import Arg, NameArg, Parameter, ReviewedOnly
from gitjournal.calls.call import Call
from gitjournal.calls.declaration import Gather
from gitjournal.catalog.filters import Filter
from gitjournal.codebase.position import current_position
from gitjournal.errors import InvalidInput
from gitjournal.messages import Argument, Message
from gitjournal.records import vocabulary
from gitjournal.records.limits import checked_tags
from gitjournal.records.record import FIELDS, FILTERS, INPUTS, Record

UNFINISHED = "unfinished"


def _input_parameter(name: str, *, is_update: bool = False) -> Parameter:
    field_input, kind = INPUTS[name], FIELDS[name].type
    description = (is_update and field_input.on_update) or field_input.description
    # An update's day is parsed later, since it may be `none`. As prose, a list is not split at commas.
    is_day = field_input.is_day and not is_update
    arg = Arg(description, field_input.choices, is_day=is_day, is_prose=kind is list)
    return Parameter(name, kind, arg, in_tools=field_input.in_tools)


def _filter_parameter(name: str) -> Parameter:
    row = FIELDS[name]
    arg = Arg(row.filter, row.input.choices, is_day=row.input.is_day) if row.input else Arg(row.filter)
    return Parameter(name, str if row.type is list else row.type, arg)


NEW_VALUES = Gather([_input_parameter(name) for name in INPUTS])
CHANGED_VALUES = Gather([_input_parameter(name, is_update=True) for name in INPUTS])
FILTER_VALUES = Gather([_filter_parameter(name) for name in FILTERS])


def with_values(record: Record, values: Mapping[str, Any]) -> Record:
    """The record with the values that were given. `none` removes a text, and an empty list removes a list."""
    changes = {name: _stored_value(name, value) for name, value in values.items() if value is not None}
    return replace(record, **changes)


def code_position(call: Call) -> Record:
    """A record with the author's repository, branch and commit, unless they are in the journal itself."""
    if call.personal or call.context.checkout.root == call.clone.repository.root:
        return Record()
    return current_position(call.citations.project)


def is_none(typed: str | None) -> bool:
    """Whether this is the word that clears a field."""
    return (typed or "").lower() == "none"


def _stored_value(name: str, value: Any) -> Any:
    field_input = INPUTS[name]
    if FIELDS[name].type is list:
        return field_input.checked(name, value)
    if is_none(value) or value == field_input.default:
        return None
    text = _input_parameter(name).parse(value)
    return text and field_input.checked(name, [text])[0]


@dataclass(frozen=True)
class ListFilters:
    """The filters of lists, searches and exports. Each operation offers those that it names."""

    tags: Annotated[list[str] | None, Arg("Only with any of these tags.")] = None
    # Not an enumeration: hand-written files may have other types, and the list would fill every schema.
    entry_type: Annotated[str | None, NameArg("Only this entry type.")] = None
    author: Annotated[str | None, NameArg("Only this author's.")] = None
    start_date: Annotated[str | None, Arg("The first local day: YYYY-MM-DD.", is_day=True)] = None
    end_date: Annotated[str | None, Arg("The last local day: YYYY-MM-DD.", is_day=True)] = None
    by_field: Annotated[Mapping[str, object], FILTER_VALUES] = field(default_factory=dict)
    """The filters that the table of fields declares."""
    reviewed_only: ReviewedOnly = None
    status: Annotated[str | None, Arg("Only todos in this state.", (UNFINISHED, *vocabulary.STATUSES))] = None
    assignee: Annotated[str | None, NameArg("Only this person's todos.")] = None
    is_personal: Annotated[bool | None, Arg("True: only personal reflections. False: all but those.")] = None
    include_archived: Annotated[bool | None, Arg("Also archived and expired ones.")] = None

    def for_catalog(self, call: Call) -> Filter:
        """The filter on this call's journal, with each person under all of their names."""
        first, last = self.start_date, self.end_date
        if first and last and first > last:
            start, end = Argument("start_date"), Argument("end_date")
            problem = Message(
                "{start} {first} is after {end} {last}.", start=start, first=first, end=end, last=last
            )
            raise InvalidInput(problem, Message("Swap the two dates."))
        entries, person = call.entries, call.view.person
        statuses = vocabulary.UNFINISHED if self.status == UNFINISHED else (self.status or "",)
        return replace(
            call.listed(self.reviewed_only),
            entry_type=self.entry_type and _known_type(call, self.entry_type),
            tags=checked_tags(self.tags or ()),
            authors=entries.spellings_of(person(self.author), "author") if self.author else None,
            first_day=first,
            last_day=last,
            by_field=tuple((name, value) for name, value in self.by_field.items() if value is not None),
            statuses=statuses if self.status else None,
            assignees=entries.spellings_of(person(self.assignee), "assignee") if self.assignee else None,
            is_reflection=self.is_personal,
            is_archived=None if self.include_archived else False,
        )

    def with_archived(self) -> "ListFilters":
        """These filters with archived entries included, as for an export."""
        return replace(self, include_archived=True)


NO_FILTERS = ListFilters()


def _known_type(call: Call, typed: str) -> str:
    entry_types: tuple[str, ...] = vocabulary.ENTRY_TYPES
    if vocabulary.loose_term(typed) not in entry_types:
        entry_types = tuple(dict.fromkeys([*entry_types, *call.entries.counts_by("entry_type")]))
    return vocabulary.choose_by_short_form("entry_type", typed, entry_types)
