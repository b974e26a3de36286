"""Builds the settings from the shared options, the environment and the config file."""

import os
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from gitjournal.cli.shared_options import parse_shared
from gitjournal.errors import Misconfigured
from gitjournal.home import user_home
from gitjournal.journal.settings import SETTING_READERS, Settings, with_user_config
from gitjournal.records import fields

if TYPE_CHECKING:
    from gitjournal.journal.clone import Clone


_PREFIX = "GITJOURNAL_"
_OTHER_VARIABLES = ("home", "debug", "http_token", "own_push")
_VARIABLES = {
    "team": "GITJOURNAL_TEAM",
    "project": "GITJOURNAL_PROJECT",
    "author": "TEAM_AUTHOR",
    "flag_vocabulary": "FLAG_VOCABULARY",
    "model": "GITJOURNAL_MODEL",
    "sync": "GITJOURNAL_SYNC",
    "interval_ms": "GITJOURNAL_SYNC_INTERVAL_MS",
    "history": "GITJOURNAL_HISTORY",
    "recall": "GITJOURNAL_RECALL",
    "remind": "GITJOURNAL_REMIND",
    "briefing": "GITJOURNAL_BRIEFING",
    "usage": "GITJOURNAL_USAGE",
    "background": "GITJOURNAL_BACKGROUND",
    "tool_filter": "GITJOURNAL_TOOL_FILTER",
}


def absolute(path: str | Path) -> Path:
    return Path(path).expanduser().resolve()


def gather_settings(
    flags: Mapping[str, Any],
    variables: Mapping[str, str] = os.environ,
    folder: Path | None = None,
    home: Path | None = None,
) -> Settings:
    """Builds settings from flags, then variables, then the config file. A server passes its caller's values."""
    named = [f"--{key}" for key in ("team", "space", "personal", "remote") if key in flags]
    if len(named) > 1:
        raise click.UsageError(f"Give {named[0]} or {named[1]}, not both: each names the journal.")
    if "branch" in flags and "remote" not in flags:
        raise click.UsageError("--branch goes with --remote.")
    home = home or Path(user_home())
    current_folder = folder or Path.cwd()

    def resolve_path(typed: str) -> Path:
        return (current_folder / Path(typed).expanduser()).resolve()

    values: dict[str, Any] = {}
    for key, variable in _VARIABLES.items():
        if typed := flags.get(key) or variables.get(variable, "").strip():
            try:
                values[key] = SETTING_READERS.get(key, resolve_path)(typed)
            except ValueError as error:
                if key in flags:
                    raise click.UsageError(f"--{key.replace('_', '-')}: {error}.") from None
                raise Misconfigured(f"{variable}: {error}.", "Correct or unset that variable.") from None
    for key in ("github_token", "github_api_url"):
        values[key] = variables.get(key.upper(), "").strip() or None
    values["io_roots"] = tuple(map(resolve_path, fields.words(variables.get("ALLOWED_IO_ROOTS", ""))))
    if "project" in values and not values["project"].is_dir():
        raise Misconfigured(
            f"The project {values['project']} is not a folder.", "Correct --project or GITJOURNAL_PROJECT."
        )
    settings = Settings(
        home=home,
        folder=current_folder,
        given=frozenset(values.keys() & _VARIABLES),
        reads_config=True,
        variable_warnings=_check_variables(variables),
        space=flags.get("space"),
        allow_secrets="allow_secret" in flags,
        after_sync=_send_notifications,
        push_later=_push_later,
        **values,
    )
    return with_user_config(settings)


def hook_settings(
    options: list[str], variables: Mapping[str, str], folder: Path, home: Path | None = None
) -> Settings:
    """The settings of an agent's hook that was given these options."""
    flags = parse_shared(options)
    if "personal" in flags:
        raise click.UsageError("Hooks never bring personal notes, so leave out --personal.")
    return replace(gather_settings(flags, variables, folder, home), for_agent=True)


def _check_variables(variables: Mapping[str, str]) -> tuple[str, ...]:
    """Warns of misspelt variables, and raises if the variable was meant to select the journal or control sync."""
    prefixed = (name for name in _VARIABLES.values() if name.startswith(_PREFIX))
    valid_keys = [*(name.removeprefix(_PREFIX).lower() for name in prefixed), *_OTHER_VARIABLES]
    warnings = []
    for variable in variables:
        key = variable.removeprefix(_PREFIX).lower()
        if not variable.startswith(_PREFIX) or key in valid_keys or not variables[variable].strip():
            continue
        problem, nearest = f"{variable} is not a setting.", fields.nearest_key(key, valid_keys)
        if key in ("space", "personal"):
            raise Misconfigured(problem, f"Unset it, and use --{key}.")
        if nearest in ("team", "home", "project", "sync"):
            raise Misconfigured(problem, f"Did you mean {_PREFIX}{nearest.upper()}? Correct or unset it.")
        if nearest:
            warnings.append(f"{problem} Did you mean {_PREFIX}{nearest.upper()}?")
    return tuple(warnings)


def _send_notifications(clone: "Clone") -> None:
    # Imported late, since every command gathers settings and few of them sync.
    from gitjournal.integrations.notifications import start_sender_if_due

    start_sender_if_due(clone)


def _push_later(clone: "Clone") -> None:
    from gitjournal.cli.background import start_push_if_due

    start_push_if_due(clone)
