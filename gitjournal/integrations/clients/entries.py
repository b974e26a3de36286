"""Finds, adds and removes our server entry and hooks in a client's settings."""

from dataclasses import replace
from typing import Any

from gitjournal.integrations.clients import hook_command
from gitjournal.integrations.clients.config_file import ConfigFile
from gitjournal.integrations.clients.hook_command import NAME, HookCommand, HookFormat, is_standard_program
from gitjournal.integrations.clients.known import Client, known_clients
from gitjournal.integrations.clients.text_editing import Keys

# Copilot also takes a command for each shell.
_COMMAND_KEYS = ("command", "bash", "powershell")


def new_server_entry(client: Client, program: str, *, is_filtered: bool = True) -> dict[str, Any]:
    """Build the server entry for settings that have none."""
    tools = ["--tool-filter", "essential"] if is_filtered else []
    return {"command": program, "args": ["serve", *tools], **client.server_extras}


def server_program(file: ConfigFile, client: Client) -> str | None:
    """The program that our entry starts.

    Empty if it starts none, as with a URL, and None if there is no entry.
    """
    keys = (client.servers_key, NAME)
    return None if file.get(keys, dict) is None else file.get((*keys, "command"), str) or ""


def server_arguments(file: ConfigFile, client: Client) -> list[object]:
    """The arguments that our entry gives after `serve`. Those before it may be a wrapper's."""
    arguments = file.get((client.servers_key, NAME, "args"), list) or []
    return arguments[arguments.index("serve") + 1 :] if "serve" in arguments else []


def has_only_our_server(file: ConfigFile, client: Client) -> bool:
    """Whether the file holds our entry and nothing else."""
    return file.get((), dict) == {client.servers_key: {NAME: file.get((client.servers_key, NAME), dict)}}


def is_default_server(file: ConfigFile, client: Client, *, in_project: bool) -> bool:
    """Whether the entry starts the server just as a new one would."""
    arguments = file.get((client.servers_key, NAME, "args"), object)
    program = server_program(file, client) or ""
    is_default_program = is_standard_program(program) and (program == NAME) == in_project
    return is_default_program and arguments == new_server_entry(client, NAME)["args"]


def record_original_server(file: ConfigFile, client: Client) -> None:
    """Record whether the user wrote the server entry, so that uninstall keeps it."""
    program, original = server_program(file, client), file.original
    original.has_server = program is not None and not (original.is_inherited and is_standard_program(program))
    if not original.is_inherited:
        file.keep((client.servers_key,))


def add_server(file: ConfigFile, client: Client, program: str, *, is_filtered: bool) -> None:
    """Adds our entry, or updates the one that is there, which keeps its tools and the user's changes."""
    keys = (client.servers_key, NAME)
    current_program = server_program(file, client)
    with file.logging_edits(file.original.has_server):
        if not file.get(keys, dict):
            file.put(keys, new_server_entry(client, program, is_filtered=is_filtered))
        elif current_program:
            if is_standard_program(current_program):
                file.put((*keys, "command"), program)
                file.add_missing(keys, {"args": ["serve"]})
            file.add_missing(keys, client.server_extras)


def remove_server(file: ConfigFile, client: Client) -> None:
    """Removes our entry, or only our changes to it if the user wrote it."""
    if file.original.has_server:
        file.undo_edits((client.servers_key, NAME))
    elif server_program(file, client) is not None:
        file.remove((client.servers_key, NAME))


def hook_commands(file: ConfigFile, client: Client) -> dict[Keys, HookCommand]:
    """The commands that run our hooks, by their place in the file."""
    places = [place for event in client.hooks.events for place in _item_keys(file, ("hooks", event))]
    if client.hooks.is_grouped:
        places = [place for group in places for place in _item_keys(file, (*group, "hooks"))]
    return {
        (*place, key): command
        for place in places
        for key in _COMMAND_KEYS
        if (command := hook_command.parse_hook_command(file.get((*place, key), str) or ""))
    }


def has_installed_hook(file: ConfigFile, client: Client) -> bool:
    """Whether a hook has the marks of one that `install` wrote: a client's name, and our timeout or guard."""
    return any(
        next(iter(command.arguments.split()), None) in known_clients()
        and (
            command.is_guarded
            or file.get((*place[:-1], "timeout"), object) == client.hooks.timeout(command.event)
        )
        for place, command in hook_commands(file, client).items()
    )


def record_original_hooks(file: ConfigFile, client: Client) -> None:
    """Record which hooks the user wrote, so that uninstall keeps them."""
    if not file.original.is_inherited:
        file.original.hooks = [file.get(place, str) or "" for place in hook_commands(file, client)]
        events = (("hooks", event) for event in client.hooks.events)
        for keys in (("hooks",), *events, *((key,) for key in client.hooks.file_extras)):
            file.keep(keys)


def add_hooks(file: ConfigFile, client: Client, program: str, journal_options: str) -> None:
    """Updates the hooks that are there, and adds the others with the same launcher and journal.

    `journal_options` are the server's, and count only where there is no hook yet.
    """
    hooks, launcher = client.hooks, hook_command.quote_launcher(program)
    for place, command in hook_commands(file, client).items():
        if place[-1] == "command" and is_standard_program(command.program or ""):
            text = replace(command, launcher=launcher).text(hooks.guard)
            is_users_hook = file.get(place, str) in file.original.hooks
            if is_users_hook and text not in file.original.hooks:
                file.original.hooks.append(text)
            with file.logging_edits(is_users_hook):
                file.put(place, text)
                if file.get((*place[:-1], "timeoutSec"), object) is None:
                    file.add_missing(place[:-1], {"timeout": hooks.timeout(command.event)})
    existing_hooks = hook_commands(file, client)
    for place in existing_hooks:
        if file.get(place, str) not in file.original.hooks:
            _update_defaults(file, hooks, place[:-1])
    if first := next(iter(existing_hooks.values()), None):
        launcher = first.launcher if first.words else launcher
        journal_options = first.journal_options
    file.add_missing((), hooks.file_extras)
    registered = {(place[1], command.event) for place, command in existing_hooks.items()}
    for name, hook in hooks.events.items():
        if (name, hook.event) not in registered:
            text = HookCommand(launcher, hook.event, f" {client.name}{journal_options}").text(hooks.guard)
            file.put(("hooks", name, len(_item_keys(file, ("hooks", name)))), hooks.entry(hook, text))


def _update_defaults(file: ConfigFile, hooks: HookFormat, place: Keys) -> None:
    """Updates a hook's timeout and matcher, if they are still those that an earlier release wrote."""
    hook = hooks.events[str(place[1])]
    timeout, matcher = (*place, "timeout"), (*place[:3], "matcher")
    if file.get(timeout, object) == hooks.default_timeout:
        file.put(timeout, hooks.timeout(hook.event))
    if hook.is_default_matcher(file.get(matcher, object)):
        file.put(matcher, hook.matcher)


def remove_hooks(file: ConfigFile, client: Client) -> None:
    """Removes our hooks, except those that the user wrote, or has wrapped in a command of their own."""
    file.undo_edits(("hooks",))
    installed_hooks = [
        place[:-1]
        for place, command in hook_commands(file, client).items()
        if (command.program or (command.is_guarded and command.words))
        and file.get(place, str) not in file.original.hooks
    ]
    for place in reversed(dict.fromkeys(installed_hooks)):
        is_alone = client.hooks.is_grouped and len(_item_keys(file, place[:-1])) == 1
        file.remove(place[:-2] if is_alone else place)
    # Hooks that came after ours may need these keys.
    if file.is_changed and (file.is_kept(("hooks",)) or file.get(("hooks",), object) is None):
        for key, value in client.hooks.file_extras.items():
            if file.get((key,), object) == value and not file.is_kept((key,)):
                file.remove((key,))


def _item_keys(file: ConfigFile, keys: Keys) -> list[Keys]:
    return [(*keys, index) for index, _ in enumerate(file.get(keys, list) or ())]
