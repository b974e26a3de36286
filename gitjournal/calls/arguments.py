"""Typed arguments of operations: their schema, parsing of loosely typed values, and the shared arguments."""

import json
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Annotated, Any

from gitjournal.errors import InvalidInput
from gitjournal.messages import Argument, Message, Term, message_of
from gitjournal.records import fields, limits, times, vocabulary
from gitjournal.records.record import FIELDS
from gitjournal.records.text import excerpt

_JSON_TYPES: dict[Any, str] = {str: "string", int: "integer", float: "number", bool: "boolean", list: "array"}
MAX_LISTED = 500
IMPORTANCE = "importance"


@dataclass(frozen=True)
class Arg:
    """Describes and bounds an argument. It goes in the parameter's `Annotated` type."""

    description: str
    choices: tuple[str, ...] = ()
    minimum: int | None = None
    maximum: int | None = None
    """The largest number, or the longest text."""
    is_day: bool = False
    is_prose: bool = False
    """Taken exactly as given, and never blank. A list of prose that comes as one text is split at line ends."""


NameArg = partial(Arg, maximum=limits.MAX_NAME_CHARACTERS)
LinkArg = partial(Arg, maximum=limits.MAX_LINK_CHARACTERS)
QueryArg = partial(Arg, maximum=limits.MAX_QUERY_CHARACTERS)
ContentArg = partial(Arg, maximum=limits.MAX_CONTENT_CHARACTERS, is_prose=True)


@dataclass(frozen=True)
class Parameter:
    name: str
    type: type
    arg: Arg
    required: bool = False
    default: Any = None
    in_tools: bool = True
    """If false, only commands and the console can give it."""

    def schema(self) -> dict[str, Any]:
        schema = {
            "type": _JSON_TYPES[self.type],
            "items": {"type": "string"} if self.type is list else None,
            "description": self.arg.description,
            "enum": list(self.arg.choices) or None,
            "minimum": self.arg.minimum,
            "maxLength" if self.type is str else "maximum": self.arg.maximum,
            "default": self.default,
        }
        return {key: value for key, value in schema.items() if value is not None}

    def parse(self, value: Any) -> Any:
        if value is None or (isinstance(value, str) and value.strip() in self._null_values()):
            if not self.required:
                return self.default
            problem = Message("{name} is required.", name=Argument(self.name))
        else:
            try:
                return self._convert(value)
            except ValueError as error:
                problem = Message("{name}: {problem}.", name=Argument(self.name), problem=message_of(error))
        advice = Message("Give {name} as {expected}.", name=Argument(self.name), expected=self._expected())
        raise InvalidInput(problem, advice)

    def _null_values(self) -> tuple[str, ...]:
        """The texts that mean "not given"."""
        if self.type is list:
            return ("null",)
        if self.arg.is_prose:
            return ()
        is_free_text = self.type is str and not (self.arg.choices or self.arg.is_day)
        return ("",) if is_free_text else ("", "null")

    def _expected(self) -> str:
        if self.type in (int, float) and self.arg.maximum:
            return Message("a number from {min} to {max:,}", min=self.arg.minimum or 0, max=self.arg.maximum)
        if self.arg.choices:
            return Message("one of {choices}", choices=[Term(choice) for choice in self.arg.choices])
        if self.arg.is_day:
            return Message("a date, such as 2026-03-05")
        kinds = {
            int: Message("a whole number"),
            bool: Message("true or false"),
            list: Message("a list of texts"),
        }
        return kinds.get(self.type, Message("text that is not blank"))

    def _convert(self, value: Any) -> Any:
        if self.type is str:
            return self._checked_text(_parse_text(value))
        if self.type is list:
            return _parse_list(value, "\n" if self.arg.is_prose else ",")
        if self.type is bool:
            return fields.boolean(value)
        number = fields.whole_number(value) if self.type is int else _parse_float(value)
        minimum, maximum = self.arg.minimum or 0, self.arg.maximum or limits.MAX_NUMBER
        if not minimum <= number <= maximum:
            raise ValueError(
                Message("{number} is outside {min} to {max:,}", number=number, min=minimum, max=maximum)
                if self.arg.maximum
                else Message("the least is {min}", min=minimum)
            )
        return number

    def _checked_text(self, text: str) -> str:
        if self.arg.maximum:
            limits.check_length(Argument(self.name), text, self.arg.maximum)
        if self.arg.choices:
            return vocabulary.choose_by_short_form(self.name, text, self.arg.choices)
        if self.arg.is_day:
            return times.parse_day(text)
        if not text.strip():
            raise ValueError(Message("it is empty"))
        return text if self.arg.is_prose else text.strip()


def _parse_text(value: Any) -> str:
    if isinstance(value, int | float):
        return json.dumps(value)
    if not isinstance(value, str):
        raise ValueError("expected text")
    try:
        value.encode()
    except UnicodeEncodeError as error:
        raise ValueError(f"character {error.start + 1} is not valid Unicode; send it as UTF-8") from None
    return value


def _parse_list(value: Any, separator: str) -> list[str]:
    if isinstance(value, str) and value.lstrip().startswith("["):
        with suppress(ValueError, RecursionError):
            value = json.loads(value)
    items = value if isinstance(value, list | tuple) else _parse_text(value).split(separator)
    return [_parse_text(item) for item in items]


def _parse_float(value: Any) -> float:
    try:
        return float(_parse_text(value))
    except ValueError:
        raise ValueError(f"expected a number, not {excerpt(str(value))!r}") from None


EntryId = Annotated[int, Arg("The entry's id.")]
Limit = Annotated[int, Arg("How many to give.", minimum=1, maximum=MAX_LISTED)]
Offset = Annotated[int, Arg("How many to skip: the last answer's next_offset.")]
SortBy = Annotated[str, Arg("The order.", choices=("timestamp", IMPORTANCE))]
Author = Annotated[str | None, NameArg("Who, if not this user.")]
Tags = Annotated[list[str] | None, Arg("Short topic labels.")]
IssueNumber = Annotated[int | None, Arg("A related GitHub issue.")]
PrNumber = Annotated[int | None, Arg("A related pull request.")]
ProjectNumber = Annotated[int | None, Arg("A related GitHub project.")]

InProject = Annotated[int | None, Arg(FIELDS["project_number"].filter)]
ReviewedOnly = Annotated[bool | None, Arg("Only entries that the team has reviewed.")]
