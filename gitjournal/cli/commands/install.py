"""Commands that set up agent clients and shell completion."""

import shutil
from pathlib import Path

import click
from click.shell_completion import BashComplete, FishComplete, ZshComplete

from gitjournal.cli.terminal import Terminal, command
from gitjournal.errors import InvalidInput, NotFound
from gitjournal.integrations.clients.hook_command import HOW_TO_GET_ON_PATH, NAME
from gitjournal.integrations.clients.known import Client, known_clients
from gitjournal.integrations.clients.setup import Setup, find_project_folder
from gitjournal.records.paths import MANIFEST

_SHELLS = {"bash": BashComplete, "zsh": ZshComplete, "fish": FishComplete}

_client = click.argument("name", metavar="[CLIENT]", required=False, type=click.Choice(list(known_clients())))
_user = click.option("--user", is_flag=True, help="Your own settings for every project, not this project's.")
_dry_run = click.option("--dry-run", is_flag=True, help="Say which files would change, and change none.")


@command("install", example="claude-code")
@_client
@_user
@_dry_run
@click.option("--allow-writes", is_flag=True, help="Also let agents add and edit notes without asking.")
def install(terminal: Terminal, name: str | None, user: bool, dry_run: bool, allow_writes: bool) -> None:
    """Connect your agents: add the server, the hooks that bring them the team's notes, and a skill.

    CLIENT is claude-code, codex, cursor, vscode, gemini, copilot or claude-desktop. With none, it sets up
    those that it finds. The project's files are meant for committing. Run it again after an upgrade.
    The read-only tools are allowed without asking, where the client has a rule for that.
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
    setup.notices += notices
    for client in clients:
        # A --tool-filter in the client's settings would override the user's own filter.
        setup.install(client, is_filtered=not terminal.settings.tool_filter, allows_writes=allow_writes)
        is_changed = any(file and file.is_changed for file in setup.config_files(client))
        if not dry_run and (allow_writes or is_changed):
            approvals = _approval_notice(client, project, allow_writes)
            setup.notices.append(f"{client.title}: {client.next_step} {approvals}")
    if project and not shutil.which(NAME):
        setup.notices.append(
            f"These files run `gitjournal`, which is not on your PATH. {HOW_TO_GET_ON_PATH} "
            "Or use `gitjournal install --user`, which writes its whole path."
        )
    titles = ", ".join(client.title for client in clients)
    _save_and_report(terminal, setup, dry_run, f"Already set up: {titles}.")


@command("uninstall", example="cursor")
@_client
@_user
@_dry_run
def uninstall(terminal: Terminal, name: str | None, user: bool, dry_run: bool) -> None:
    """Take the server, the hooks and the skill out of your agents' settings. Journals stay as they are."""
    project = _find_project(terminal, name, user)
    setup = Setup(project, terminal.settings.home)
    setup.uninstall(_select_clients(name))
    where = f"the settings of {project}. --user looks in your own" if project else "your own settings"
    _save_and_report(terminal, setup, dry_run, f"Nothing that `install` added is in {where}.")


@command("completion", example=None)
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


def _approval_notice(client: Client, project: Path | None, allow_writes: bool) -> str:
    has_rules = client.files(project).rules is not None
    if allow_writes and (has_rules or client.allow_writes_on_server):
        return "It may read, add and edit notes without asking, unless your own rules say otherwise."
    if has_rules:
        return "The read-only tools are allowed without asking. To allow writing too, add --allow-writes."
    return client.approval_advice


def _find_project(terminal: Terminal, name: str | None, user: bool) -> Path | None:
    project = None if user else find_project_folder(terminal.settings)
    if project is None:
        return None
    if (project / MANIFEST).is_file():
        problem = f"{project} is a journal, and cannot hold a client's settings."
        raise InvalidInput(problem, "Run this in your code checkout, or add --user.")
    if name and not known_clients()[name].project:
        raise InvalidInput(f"{known_clients()[name].title} has no project settings.", "Add --user.")
    return project


def _save_and_report(terminal: Terminal, setup: Setup, dry_run: bool, when_unchanged: str) -> None:
    files, lines = [], []
    for file in setup.changed_files():
        action = "remove" if file.should_delete else "change" if file.existed else "create"
        files.append({"path": str(file.path), "action": action})
        lines.append(f"Would {action} {file.path}" if dry_run else f"{action.capitalize()}d {file.path}")
    if not dry_run:
        setup.save()
    terminal.report("\n".join(lines) or when_unchanged, setup.notices, dry_run=dry_run, files=files)
