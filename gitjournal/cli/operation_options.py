"""A command's options, derived from the arguments of the operation that it runs."""

import functools
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import click

from gitjournal.calls.arguments import Parameter
from gitjournal.calls.declaration import Answer, Operation
from gitjournal.cli.shared_options import complete_from
from gitjournal.cli.terminal import Terminal
from gitjournal.records import vocabulary

Command = Callable[..., None]


class Option(NamedTuple):
    """How an option differs from its argument. Whatever is left empty is derived."""

    flags: str = ""
    metavar: str = ""
    """An `ID` may be shortened, and several of a `TAG` may be separated by commas."""
    help: str = ""
    completions: Sequence[str] = ()


_DEFAULT_OPTIONS = {
    "as_of": Option(metavar="WHEN"),
    "assignee": Option("--to --assignee", "USER", "Whose it is."),
    "author": Option("--by", "NAME"),
    "cites": Option(
        "--cite", "PLACE", "What it is about: PATH, PATH:10-24, PATH#symbol or a URL. Repeat it."
    ),
    "due": Option(metavar="YYYY-MM-DD", help="The day it is due."),
    "end_date": Option("--until", help="The last local day."),
    "entry_type": Option("--type", "TYPE", "Such as decision or bug_fix.", vocabulary.ENTRY_TYPES),
    "expires": Option(metavar="YYYY-MM-DD", help="The last day on which it holds."),
    "flag_type": Option("--type", "TYPE", completions=vocabulary.DEFAULT_FLAG_TYPES),
    "include_archived": Option("--archived"),
    "issue_number": Option("--issue"),
    "limit": Option("--limit -n", help="How many to list."),
    "offset": Option(help="How many to skip."),
    "pr_number": Option("--pr"),
    "reviewed_only": Option("--reviewed", help="Only reviewed entries."),
    "sort_by": Option("--sort", "ORDER"),
    "start_date": Option("--since", help="The first local day."),
    "status": Option(metavar="STATUS"),
    "supersedes": Option(metavar="ID", help="The outdated entry that it replaces."),
    "tags": Option("--tag", "TAG", "Repeat it, or use commas."),
    "target_user": Option("--to", "USER"),
}
# Other numbers reach the operation as typed, since it also reads `#42`.
_COUNTS = ("limit", "offset", "depth")


def options(operation: Operation[Answer], names: str, **overrides: Option) -> Callable[[Command], Command]:
    """Adds an option for each of these arguments, in this order.

    The command gets each value under the argument's name, ready to pass on, or None if it was not given.
    """
    parameters = {parameter.name: parameter for parameter in operation.for_people().parameters}
    options_by_name = {
        name: _derive_option(parameters[name], overrides.get(name, Option())) for name in names.split()
    }

    def declare(function: Command) -> Command:
        @functools.wraps(function)
        def run(terminal: Terminal, **typed: Any) -> None:
            values = {
                name: _parse_value(terminal, option, typed[name]) for name, option in options_by_name.items()
            }
            function(terminal, **typed | values)

        declared: Command = run
        for name, option in reversed(options_by_name.items()):
            declared = _click_option(name, parameters[name].type, option)(declared)
        return declared

    return declare


def page_options(function: Command) -> Command:
    """--limit and --offset, for a command that has no other option of its operation."""
    for name in ("offset", "limit"):
        option = _merge_options(_DEFAULT_OPTIONS[name], Option(f"--{name}", "N"))
        function = _click_option(name, int, option)(function)
    return function


def split_commas(texts: tuple[str, ...]) -> list[str] | None:
    """The values of an option that may be repeated, or separated by commas."""
    return ",".join(texts).split(",") if texts else None


def _derive_option(parameter: Parameter, overrides: Option) -> Option:
    flag = "--" + parameter.name.replace("_", "-")
    derived = Option(flag, _metavar(parameter), parameter.arg.description, parameter.arg.choices)
    return _merge_options(overrides, _DEFAULT_OPTIONS.get(parameter.name, Option()), derived)


def _merge_options(*preferred_first: Option) -> Option:
    """Takes each field from the first option that sets it."""
    fields: dict[str, Any] = {}
    for option in reversed(preferred_first):
        fields |= {name: value for name, value in option._asdict().items() if value}
    return Option(**fields)


def _metavar(parameter: Parameter) -> str:
    if parameter.arg.is_day:
        return "YYYY-MM-DD"
    return "N" if parameter.type is int else "|".join(parameter.arg.choices) or "TEXT"


def _click_option(name: str, kind: type, option: Option) -> Callable[[Command], Command]:
    declarations = [*option.flags.split(), name]
    if kind is bool:
        return click.option(*declarations, is_flag=True, default=None, help=option.help)
    return click.option(
        *declarations,
        type=int if name in _COUNTS else str,
        multiple=kind is list,
        metavar=option.metavar,
        help=option.help,
        shell_complete=complete_from(option.completions),
    )


def _parse_value(terminal: Terminal, option: Option, typed: Any) -> Any:
    if isinstance(typed, tuple):
        return split_commas(typed) if option.metavar == "TAG" else typed or None
    return terminal.full_id(typed) if option.metavar == "ID" and typed else typed
