"""Commands that set up agent clients and shell completion."""

import shutil
from collections.abc import Callable
from pathlib import Path
from typing import TypedDict

import click
from click.shell_completion import BashComplete, FishComplete, ZshComplete

from gitjournal.calls.declaration import Answer
from gitjournal.cli.terminal import Terminal, command, with_notices
from gitjournal.errors import InvalidInput, NotFound
from gitjournal.integrations.clients import entries
from gitjournal.integrations.clients.hook_command import HOW_TO_GET_ON_PATH, NAME
from gitjournal.integrations.clients.known import Client, known_clients
from gitjournal.integrations.clients.setup import Setup, find_project_folder
from gitjournal.records.paths import MANIFEST

_SHELLS = {"bash": BashComplete, "zsh": ZshComplete, "fish": FishComplete}
_PAST_TENSE = {"create": "Created", "change": "Changed", "remove": "Removed"}


class _FileChange(TypedDict):
    path: str
    action: str


class _Changed(Answer):
    dry_run: bool
    files: list[_FileChange]


def _client_options(function: Callable[..., None]) -> Callable[..., None]:
    for declare in (
        click.option("--dry-run", is_flag=True, help="Say which files would change, and change none."),
        click.option("--user", is_flag=True, help="Your own settings for every project, not this project's."),
        click.argument("name", metavar="[CLIENT]", required=False, type=click.Choice(list(known_clients()))),
    ):
        function = declare(function)
    return function


@command("install")
@_client_options
@click.option("--allow-writes", is_flag=True, help="Also let agents add and edit notes without asking.")
def install(terminal: Terminal, name: str | None, user: bool, dry_run: bool, allow_writes: bool) -> None:
    """Connect your agents: add the server, the hooks that bring them the team's notes, and a skill.

    CLIENT is claude-code, codex, cursor, vscode, gemini, copilot or claude-desktop. With none, it sets up
    those that it finds. The project's files are meant for committing. Run it again after an upgrade.
    The read-only tools are allowed without asking, where the client has a rule for that.

    Example: gitjournal install claude-code
    """
    if terminal.flags.keys() & {"team", "space", "personal"}:
        raise click.UsageError(
            "An agent uses the journal that the project's .gitjournal.yaml names, or else your default one. "
            "Choose that with `gitjournal space use NAME`."
        )
    project = _find_project(terminal, name, user)
    candidates = [client for client in _select_clients(name) if name or client.is_found(project)]
    clients = [client for client in candidates if client.files(project).server]
    notices = [
        f"{client.title} has no project settings: run `gitjournal install {client.name} --user`."
        for client in candidates
        if client not in clients
    ]
    if not clients:
        raise NotFound(
            "No agent's client was found to set up.",
            " ".join([*notices, f"Name one: `gitjournal install CLIENT`, of {', '.join(known_clients())}."]),
        )
    setup = Setup(project, terminal.settings.home)
    for client in clients:
        # A --tool-filter in the client's settings would override the user's own filter.
        setup.install(client, is_filtered=not terminal.settings.tool_filter, allows_writes=allow_writes)
        files = (*setup.config_files(client), setup.rules_file(client))
        if not dry_run and (allow_writes or any(file and file.is_changed for file in files)):
            notices.append(
                f"{client.title}: {client.next_step} {_approval_notice(setup, client, allow_writes)}"
            )
    notices += _edited_skill_notices(setup, clients)
    if project and not shutil.which(NAME):
        notices.append(
            f"These files run `gitjournal`, which is not on your PATH. {HOW_TO_GET_ON_PATH} "
            "Or use `gitjournal install --user`, which writes its whole path."
        )
    titles = ", ".join(client.title for client in clients)
    _save_and_report(terminal, setup, dry_run, notices, f"Already set up: {titles}.")


@command("uninstall")
@_client_options
def uninstall(terminal: Terminal, name: str | None, user: bool, dry_run: bool) -> None:
    """Take the server, the hooks and the skill out of your agents' settings. Journals stay as they are.

    Example: gitjournal uninstall cursor
    """
    project = _find_project(terminal, name, user)
    setup = Setup(project, terminal.settings.home)
    clients = _select_clients(name)
    setup.uninstall(clients)
    notices = _edited_skill_notices(setup, clients)
    for client in clients:
        server, hook = setup.config_files(client)
        if server and server.original.has_server and entries.server_program(server, client) is not None:
            notices.append(
                f"{server.path} has a gitjournal server that `install` did not add, which was left there."
            )
        if hook and entries.hook_commands(hook, client):
            if other_clients := setup.others_using(hook.path, clients):
                notices.append(
                    f"The hooks in {hook.path} were left there, since {other_clients[0].title} uses them."
                )
            else:
                notices.append(f"{hook.path} runs a hook that you wrote or wrapped, which was left there.")
    where = f"the settings of {project}. --user looks in your own" if project else "your own settings"
    _save_and_report(terminal, setup, dry_run, notices, f"Nothing that `install` added is in {where}.")


@command("completion")
@click.argument("shell", metavar="SHELL", type=click.Choice(list(_SHELLS)))
def completion(terminal: Terminal, shell: str) -> None:
    """Print a script that completes commands and options in bash, zsh or fish.

    Example: eval "$(gitjournal completion bash)"
    """
    root = click.get_current_context().find_root().command
    # As bytes, so that Windows adds no carriage returns.
    click.echo(_SHELLS[shell](root, {}, "gitjournal", "_GITJOURNAL_COMPLETE").source().encode())


def _select_clients(name: str | None) -> list[Client]:
    return [client for client in known_clients().values() if name in (None, client.name)]


def _approval_notice(setup: Setup, client: Client, allow_writes: bool) -> str:
    has_rules = setup.rules_file(client) is not None
    if allow_writes and (has_rules or client.allow_writes_on_server):
        return "It may read, add and edit notes without asking, unless your own rules say otherwise."
    if has_rules:
        return "The read-only tools are allowed without asking. To allow writing too, add --allow-writes."
    return client.approval_advice


def _edited_skill_notices(setup: Setup, clients: list[Client]) -> list[str]:
    return [
        f"{skill.path} has been edited, so it was left as it is."
        for skill in dict.fromkeys(map(setup.skill_file, clients))
        if skill and skill.is_edited
    ]


def _find_project(terminal: Terminal, name: str | None, user: bool) -> Path | None:
    project = None if user else find_project_folder(terminal.settings)
    if project is None:
        return None
    if not project.is_dir() or (project / MANIFEST).is_file():
        raise InvalidInput(
            f"{project} is {'a journal' if project.is_dir() else 'not a folder'}, and cannot hold a client's settings.",
            "Run this in your code checkout, or add --user.",
        )
    if name and not known_clients()[name].project:
        raise InvalidInput(f"{known_clients()[name].title} has no project settings.", "Add --user.")
    return project


def _save_and_report(
    terminal: Terminal, setup: Setup, dry_run: bool, notices: list[str], when_unchanged: str
) -> None:
    files: list[_FileChange] = []
    for file in setup.changed_files():
        action = "change" if file.existed else "create"
        files.append({"path": str(file.path), "action": "remove" if file.should_delete else action})
    if not dry_run:
        setup.save()

    def format_changes(answer: _Changed) -> str:
        verbs = {action: f"Would {action}" for action in _PAST_TENSE} if dry_run else _PAST_TENSE
        return (
            "\n".join(f"{verbs[file['action']]} {file['path']}" for file in answer["files"]) or when_unchanged
        )

    answer = _Changed(success=True, dry_run=dry_run, files=files)
    terminal.show(with_notices(answer, notices), format_changes)
