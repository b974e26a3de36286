"""The options that all commands share. Every run imports this module, so it needs only click."""

from collections.abc import Callable, Iterable
from typing import Any

import click

_OPTIONS: dict[str, dict[str, Any]] = {
    "--team": {"metavar": "PATH", "help": "The team journal's folder. [GITJOURNAL_TEAM]"},
    "--space": {"metavar": "NAME", "help": "A joined team journal, by name."},
    "--personal": {"is_flag": True, "help": "Use your personal journal, which is never shared."},
    "--author": {"metavar": "NAME", "help": "Your name, if not git's user.name. [TEAM_AUTHOR]"},
    "--project": {"metavar": "PATH", "help": "The code checkout, if not the one here. [GITJOURNAL_PROJECT]"},
    "--model": {"metavar": "NAME|PATH|off", "help": "The model for search by meaning. [GITJOURNAL_MODEL]"},
    "--flag-vocabulary": {"metavar": "A,B", "help": "The flag types to allow. [FLAG_VOCABULARY]"},
    "--sync": {"metavar": "auto|off", "help": "Whether to sync automatically. [GITJOURNAL_SYNC]"},
    "--interval-ms": {
        "metavar": "MS",
        "help": "How often to check for updates. [GITJOURNAL_SYNC_INTERVAL_MS]",
    },
    "--allow-secret": {"is_flag": True, "help": "Save text even though it looks like a key or password."},
    "--json": {"is_flag": True, "help": "Print the answer as JSON, as the matching tool gives it."},
}


def shared_options(*, hidden: bool) -> list[click.Parameter]:
    """Builds the shared options. A command's help hides them, so that its own options stand out."""
    return [
        _shared_option(name, hidden=hidden and name != "--json", **details)
        for name, details in _OPTIONS.items()
    ]


def remote_options() -> list[click.Parameter]:
    return [
        _shared_option("--remote", metavar="URL", help="Read this journal without joining it."),
        _shared_option("--branch", metavar="B", help="With --remote: its branch."),
    ]


def given_options(context: click.Context) -> dict[str, Any]:
    options: dict[str, Any] = context.meta.setdefault("gitjournal.options", {})
    return options


def parse_shared(arguments: list[str]) -> dict[str, Any]:
    """The shared options in these arguments. Raises `click.UsageError` for anything else."""
    command = click.Command(None, params=shared_options(hidden=True), add_help_option=False)
    return given_options(command.make_context("gitjournal", [*arguments]))


def _shared_option(flag: str, **details: Any) -> click.Option:
    key = flag.removeprefix("--").replace("-", "_")

    def store(context: click.Context, option: click.Parameter, value: Any) -> None:
        if value:
            given_options(context)[key] = value

    # click gives one value to all options of one name, and a command may have an `author` of its own.
    return click.Option([flag, f"shared_{key}"], expose_value=False, callback=store, **details)


def complete_from(values: Iterable[str]) -> Callable[[click.Context, click.Parameter, str], list[str]]:
    """Builds a shell completion callback. Unlike `click.Choice`, it leaves validation to the operation."""
    return lambda context, parameter, typed: [value for value in values if value.startswith(typed)]
