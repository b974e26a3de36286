"""A command's options, derived from the arguments of the operation that it runs."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import click

from gitjournal.calls.arguments import Parameter
from gitjournal.calls.declaration import Answer, Operation
from gitjournal.cli.shared_options import complete_from
from gitjournal.cli.terminal import IdPrefix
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

    def declare(function: Command) -> Command:
        for name in reversed(names.split()):
            function = _click_option(parameters[name], overrides.get(name, Option()))(function)
        return function

    return declare


def split_commas(texts: tuple[str, ...]) -> list[str] | None:
    """The values of an option that may be repeated, or separated by commas."""
    return ",".join(texts).split(",") if texts else None


def _click_option(parameter: Parameter, override: Option) -> Callable[[Command], Command]:
    name, arg = parameter.name, parameter.arg
    default = _DEFAULT_OPTIONS.get(name, Option())
    flags = (override.flags or default.flags or f"--{name.replace('_', '-')}").split()
    help_text = override.help or default.help or arg.description
    if parameter.type is bool:
        return click.option(*flags, name, is_flag=True, default=None, help=help_text)
    derived = "YYYY-MM-DD" if arg.is_day else "N" if parameter.type is int else "|".join(arg.choices)
    metavar = override.metavar or default.metavar or derived or "TEXT"

    def parse(context: click.Context, option: click.Parameter, typed: Any) -> Any:
        if isinstance(typed, tuple):
            return split_commas(typed) if metavar == "TAG" else typed or None
        return IdPrefix(typed) if metavar == "ID" and typed else typed

    return click.option(
        *flags,
        name,
        type=int if name in _COUNTS else str,
        multiple=parameter.type is list,
        metavar=metavar,
        help=help_text,
        callback=parse,
        shell_complete=complete_from(override.completions or default.completions or arg.choices),
    )
