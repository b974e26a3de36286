"""Declares an operation from a function's docstring and annotated parameters, and the keys that answers share."""

import inspect
import re
from collections.abc import Callable, Iterable, Mapping, Sequence, Sized
from dataclasses import dataclass, replace
from enum import Enum, auto
from types import NoneType, UnionType
from typing import Any, Generic, TypeVar, cast, get_args, get_origin

from gitjournal.calls.arguments import Arg, Parameter
from gitjournal.errors import InvalidInput
from gitjournal.records.fields import without_empty
from gitjournal.records.text import excerpt
from gitjournal.sync.sync_state import Sharing

_Keys = TypeVar("_Keys", bound=Mapping[str, object])
SPACE = Parameter("space", str, Arg("Another team."))
_DESTINATION = re.compile(
    r"personal|private|visibility|dry.?run|^(local|draft|spaces?|team|journal)(_name|_only)?$", re.IGNORECASE
)
_Bundles = dict[str, tuple[type, list[str]]]


class Answer(Sharing, total=False):
    """The keys that `perform` adds to the answer of any operation."""

    success: bool
    notices: list[str]
    reviewed_only: bool
    space: str
    """Where a write went, if the user has several spaces."""


class Page(Answer):
    count: int
    next_offset: int | None


AnswerT = TypeVar("AnswerT", bound=Answer, covariant=True)


def paging(found: Sized, limit: int, offset: int) -> Page:
    """The keys of a page. `found` starts at `offset`, and has one item more than `limit` if more follow."""
    return {"count": min(len(found), limit), "next_offset": offset + limit if len(found) > limit else None}


def only_set(optional: _Keys) -> _Keys:
    """Leaves out the keys that are None, false or empty, since answers fill an agent's context."""
    return cast(_Keys, without_empty(optional))


class Effect(Enum):
    READS = auto()
    ADDS = auto()
    CHANGES = auto()
    """Replaces or removes something."""
    SYNCS = auto()
    CALLS_OTHER_TOOLS = auto()
    """Does whatever the tools that it calls do."""


class Scope(Enum):
    """Which journal an operation works on."""

    CHOSEN = auto()
    """The one that the caller chose: a team's, unless a person said --personal."""
    PERSONAL = auto()
    """The personal journal, whatever the caller chose."""
    BOTH = auto()
    """The chosen one, and the personal one through `Call.on_personal`."""
    NEITHER = auto()


class Offer:
    """Goes in the `Annotated` type of a dataclass, and makes an argument of each field that it names."""

    def __init__(self, names: str, *, required: str = "") -> None:
        self.names = names.split()
        self.required = required.split()


class Gather:
    """Goes in the `Annotated` type of a mapping, which receives the values of these arguments by name."""

    def __init__(self, parameters: Sequence[Parameter]) -> None:
        self.parameters = parameters


@dataclass(frozen=True)
class Operation(Generic[AnswerT]):
    name: str
    group: str | None
    """The tool group. An operation without a group is not a tool, and serves only a resource or a command."""
    effect: Effect
    scope: Scope
    run: Callable[..., AnswerT]
    """Takes a `Call`, then what `parse` gives."""
    description: str
    parameters: list[Parameter]
    bundles: _Bundles
    """For each value that gathers several arguments: its class, and their names. Inner ones come first."""
    has_preview: bool = False
    """Whether it may answer from the newest records alone, while a large journal is first read."""
    restricted: tuple[Parameter, ...] = ()
    """The arguments that only `for_people` takes."""

    def for_people(self) -> "Operation[AnswerT]":
        """This operation with the arguments that commands and the console have, and tools do not."""
        return replace(self, parameters=[*self.parameters, *self.restricted], restricted=())

    @property
    def takes_space(self) -> bool:
        return self.scope in (Scope.CHOSEN, Scope.BOTH)

    def input_schema(self, *, with_space: bool = False) -> dict[str, Any]:
        required = [parameter.name for parameter in self.parameters if parameter.required]
        properties = {parameter.name: parameter.schema() for parameter in self.parameters}
        if with_space and self.takes_space:
            properties[SPACE.name] = SPACE.schema()
        return {"type": "object", "properties": properties, **({"required": required} if required else {})}

    def unknown_arguments(self, given: Mapping[str, Any]) -> str | None:
        """A notice that names the given arguments that this operation does not take. Raises for an unsafe one."""
        accepted = [parameter.name for parameter in self.parameters]
        unknown = given.keys() - accepted - ({SPACE.name} if self.takes_space else set())
        if not unknown:
            return None
        if self.effect is not Effect.READS and self.scope is Scope.CHOSEN:
            for name in sorted(unknown):
                self._refuse_destination(name, str(given[name]).lower())
        notice = f"Ignored unknown arguments: {excerpt(', '.join(sorted(unknown)), 120)}. "
        for parameter in self.restricted:
            if parameter.name in unknown:
                notice += f"Only a person can set {parameter.name}, in the console or by a command. "
        return f"{notice}{self.name} takes: {', '.join(accepted) or 'none'}."

    def parse(self, given: Mapping[str, Any], notices: list[str]) -> dict[str, Any]:
        """Checks loosely typed arguments, and returns them as `run` takes them."""
        if notice := self.unknown_arguments(given):
            notices.append(notice)
        values = {parameter.name: parameter.parse(given.get(parameter.name)) for parameter in self.parameters}
        for name, (bundle, fields) in self.bundles.items():
            values[name] = bundle(**{field: values.pop(field) for field in fields if field in values})
        return values

    def _refuse_destination(self, name: str, value: str) -> None:
        """An unknown argument that asks for privacy, or for another journal, must not end in a shared write."""
        is_true = value not in ("false", "none", "0", "")
        asks_for_privacy = _DESTINATION.search(name) if is_true else "share" in name.lower()
        if asks_for_privacy or value in ("personal", "private"):
            raise InvalidInput(
                f"{self.name} does not take {excerpt(name)!r}, so nothing was written.",
                "For a note that stays private, use create_entry. For another team's journal, give `space`.",
            )


def operation(
    name: str,
    group: str | None,
    effect: Effect = Effect.READS,
    scope: Scope = Scope.CHOSEN,
    *,
    has_preview: bool = False,
) -> Callable[[Callable[..., AnswerT]], Operation[AnswerT]]:
    def declare(run: Callable[..., AnswerT]) -> Operation[AnswerT]:
        bundles: _Bundles = {}
        parameters = _parameters(list(inspect.signature(run).parameters.values())[1:], bundles)
        offered = [parameter for parameter in parameters if parameter.in_tools]
        restricted = tuple(parameter for parameter in parameters if not parameter.in_tools)
        description = " ".join((run.__doc__ or "").split())
        return Operation(
            name, group, effect, scope, run, description, offered, bundles, has_preview, restricted
        )

    return declare


def _parameters(signature: Iterable[inspect.Parameter], bundles: _Bundles) -> list[Parameter]:
    """The arguments that the parameters of a function or dataclass stand for. Groups are recorded in `bundles`."""
    parameters: list[Parameter] = []
    for declared in signature:
        kind, detail = get_args(declared.annotation)
        if isinstance(detail, Gather):
            bundles[declared.name] = (dict, [parameter.name for parameter in detail.parameters])
            parameters += detail.parameters
        elif isinstance(detail, Offer):
            fields = inspect.signature(kind).parameters
            available = {parameter.name: parameter for parameter in _parameters(fields.values(), bundles)}
            bundles[declared.name] = (kind, [name for name in fields if name in (*detail.names, *bundles)])
            for name in detail.names:
                parameters.append(replace(available[name], required=name in detail.required))
        else:
            if isinstance(kind, UnionType):
                (kind,) = (option for option in get_args(kind) if option is not NoneType)
            required = declared.default is inspect.Parameter.empty
            default = None if required else declared.default
            parameters.append(Parameter(declared.name, get_origin(kind) or kind, detail, required, default))
    return parameters
