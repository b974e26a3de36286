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
    tools = ["--tool-filter", "essential"] if is_filtered else []
    return {"command": program, "args": ["serve", *tools], **client.server_extras}


def server_program(file: ConfigFile, client: Client) -> str | None:
    """The program that our entry starts. Empty if it starts none, as with a URL, and None with no entry."""
    keys = client.server_keys
    return None if file.get(keys, dict) is None else file.get((*keys, "command"), str) or ""


def has_only_our_server(file: ConfigFile, client: Client) -> bool:
    return file.get((), dict) == {client.servers_key: {NAME: file.get(client.server_keys, dict)}}


def has_custom_server(file: ConfigFile, client: Client) -> bool:
    """Whether there is an entry that `install` cannot have written."""
    program = server_program(file, client)
    return program is not None and not is_standard_program(program)


def is_default_server(file: ConfigFile, client: Client, in_project: bool) -> bool:
    """Whether the entry starts the server just as a new one would."""
    arguments = file.get((*client.server_keys, "args"), object)
    program = server_program(file, client) or ""
    is_default_program = is_standard_program(program) and (program == NAME) == in_project
    return is_default_program and arguments == new_server_entry(client, NAME)["args"]


def add_server(file: ConfigFile, client: Client, program: str, *, is_filtered: bool) -> None:
    """Adds our entry, or updates the one that is there, which keeps its tools and the user's changes."""
    keys = client.server_keys
    if not file.get(keys, dict):
        file.put(keys, new_server_entry(client, program, is_filtered=is_filtered))
    elif current_program := server_program(file, client):
        if is_standard_program(current_program):
            file.put((*keys, "command"), program)
            file.add_missing(keys, {"args": ["serve"]})
        file.add_missing(keys, client.server_extras)


def remove_server(file: ConfigFile, client: Client) -> bool:
    """Removes our entry, or only our changes to it if the user wrote it. Returns whether it is gone."""
    if file.is_users(client.server_keys):
        file.undo_edits(client.server_keys)
    elif server_program(file, client) is not None:
        file.remove(client.server_keys)
    return server_program(file, client) is None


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
    for place, command in hook_commands(file, client).items():
        has_our_timeout = file.get((*place[:-1], "timeout"), object) == client.hooks.timeout(command.event)
        names_client = next(iter(command.arguments.split()), None) in known_clients()
        if names_client and (command.is_guarded or has_our_timeout):
            return True
    return False


def add_hooks(file: ConfigFile, client: Client, program: str, server: ConfigFile) -> None:
    """Updates the hooks that are there, and adds the others with the same launcher and journal.

    Where there is no hook yet, the journal is the one that the entry in `server` names.
    """
    hooks, launcher = client.hooks, hook_command.quote_launcher(program)
    for place, command in hook_commands(file, client).items():
        is_users = file.get(place, str) in file.log.users_hooks
        if place[-1] == "command" and is_standard_program(command.program or ""):
            text = replace(command, launcher=launcher).text(hooks.guard)
            if is_users:
                file.log.users_hooks.append(text)
            file.put(place, text)
            if file.get((*place[:-1], "timeoutSec"), object) is None:
                file.add_missing(place[:-1], {"timeout": hooks.timeout(command.event)})
        if not is_users:
            _update_defaults(file, hooks, place[:-1])
    existing_hooks = hook_commands(file, client)
    if first := next(iter(existing_hooks.values()), None):
        launcher, options = first.launcher if first.words else launcher, first.journal_options
    else:
        options = hook_command.server_journal_options(server.get((*client.server_keys, "args"), list) or [])
    file.add_missing((), hooks.file_extras)
    registered = {(place[1], command.event) for place, command in existing_hooks.items()}
    for name, hook in hooks.events.items():
        if (name, hook.event) not in registered:
            text = HookCommand(launcher, hook.event, f" {client.name}{options}").text(hooks.guard)
            file.append(("hooks", name), hooks.entry(hook, text))


def _update_defaults(file: ConfigFile, hooks: HookFormat, place: Keys) -> None:
    """Updates a hook's timeout and matcher, if they are still those that an earlier release wrote."""
    hook = hooks.events[str(place[1])]
    timeout, matcher = (*place, "timeout"), (*place[:3], "matcher")
    if file.get(timeout, object) == hooks.timeout(None):
        file.put(timeout, hooks.timeout(hook.event))
    if hook.is_default_matcher(file.get(matcher, object)):
        file.put(matcher, hook.matcher)


def remove_hooks(file: ConfigFile, client: Client) -> bool:
    """Removes our hooks, except those that the user wrote or has wrapped. Returns whether all are gone."""
    file.undo_edits(("hooks",))
    installed_hooks = [
        place[:-1]
        for place, command in hook_commands(file, client).items()
        if (command.program or (command.is_guarded and command.words))
        and file.get(place, str) not in file.log.users_hooks
    ]
    for place in reversed(dict.fromkeys(installed_hooks)):
        is_alone = client.hooks.is_grouped and len(_item_keys(file, place[:-1])) == 1
        file.remove(place[:-2] if is_alone else place)
    # Hooks that came after ours may need these keys.
    if file.is_changed and (file.is_users(("hooks",)) or file.get(("hooks",), object) is None):
        for key, value in client.hooks.file_extras.items():
            if file.get((key,), object) == value and not file.is_users((key,)):
                file.remove((key,))
    return not hook_commands(file, client)


def _item_keys(file: ConfigFile, keys: Keys) -> list[Keys]:
    return [(*keys, index) for index, _ in enumerate(file.get(keys, list) or ())]
