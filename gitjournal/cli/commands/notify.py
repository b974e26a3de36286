"""Commands for inbox notifications, and for the service that syncs while no agent is running."""

import os
import re
import sys
from contextlib import suppress
from dataclasses import replace
from typing import NotRequired, TypedDict

import click

from gitjournal.calls.declaration import Answer
from gitjournal.cli import render
from gitjournal.cli.terminal import Terminal, command, command_group, with_notices
from gitjournal.cli.text import text_or_stdin
from gitjournal.errors import JournalError, NotFound
from gitjournal.integrations import notifications
from gitjournal.integrations.notifications import (
    Notification,
    add_address,
    get_service_name,
    read_addresses,
    read_recipient,
    remove_address,
    send,
)
from gitjournal.integrations.service import Job, Launchd, Manager, Systemd, TaskScheduler
from gitjournal.journal.locating import locate_team
from gitjournal.operations.sync import no_remote_error
from gitjournal.sync.background import is_polled

_TEST_MESSAGE = Notification("gitjournal", "What is new in your inbox will arrive here.")
_MANAGERS: dict[str, type[Launchd | TaskScheduler | Systemd]] = {"darwin": Launchd, "win32": TaskScheduler}
_SSH_URL = re.compile(r"ssh://|[^/\\:]{2,}:(?!//)")


class _Address(TypedDict):
    number: int
    service: str
    problem: NotRequired[str]


class _Addresses(Answer):
    addresses: list[_Address]


notify = command_group(
    "notify",
    "Get your inbox on the desktop, in chat or by e-mail.\n\nExample: gitjournal notify add desktop",
    default="list",
)


@command("list", notify, refuses="personal")
def list_addresses(terminal: Terminal) -> None:
    """Show where messages go, and whether the last one failed. The addresses themselves are not shown.

    Example: gitjournal notify list
    """
    terminal.show(_describe_addresses(terminal), _format_addresses)


@command("add", notify, refuses="personal")
@click.argument("address", required=False)
def add(terminal: Terminal, address: str | None) -> None:
    """Send a test message to an address, and keep the address if that works.

    ADDRESS is `desktop`, a webhook or any apprise address. Leave it out to be asked, which keeps it out of
    your shell's history.

    Example: gitjournal notify add ntfys://ntfy.example.com/my-topic
    """
    if address is None and sys.stdin.isatty():
        address = click.prompt("Address", hide_input=True, err=True)
    address = text_or_stdin(address or "-").strip()
    send(address, _TEST_MESSAGE)
    settings = terminal.settings
    add_address(settings.home, address, settings.author if "author" in settings.given else None)
    notices = []
    with suppress(JournalError):
        if not is_polled(terminal.context.open_team()):
            notices.append(
                "Messages go out only when something syncs. `gitjournal service install` keeps syncing."
            )
    terminal.show(with_notices(_describe_addresses(terminal), notices), _format_addresses)


@command("remove", notify, refuses="personal")
@click.argument("number", type=int)
def remove(terminal: Terminal, number: int) -> None:
    """Stop sending to the address with this number in the list.

    Example: gitjournal notify remove 1
    """
    addresses = read_addresses(terminal.settings.home)
    if not 1 <= number <= len(addresses):
        raise NotFound(f"There is no address number {number}.", "`gitjournal notify list` has the numbers.")
    remove_address(terminal.settings.home, addresses[number - 1])
    terminal.show(_describe_addresses(terminal), _format_addresses)


@command("send", notify, refuses="personal author")
def send_now(terminal: Terminal) -> None:
    """Send what has not been sent yet. Each sync does this by itself.

    Example: gitjournal notify send
    """
    terminal.settings = replace(terminal.settings, author=read_recipient(terminal.settings.home))
    notifications.send_new_items(terminal.context)
    # Skip the list when a sync runs this in the background: looking up service names takes seconds.
    if terminal.as_json or sys.stdout.isatty():
        terminal.show(_describe_addresses(terminal), _format_addresses)
    clone = terminal.context.open_team()
    for address in read_addresses(terminal.settings.home):
        if problem := notifications.last_send_error(clone, address):
            terminal.echo(problem, err=True)
            sys.exit(1)


def _describe_addresses(terminal: Terminal) -> _Addresses:
    rows = []
    for number, address in enumerate(read_addresses(terminal.settings.home), 1):
        row: _Address = {"number": number, "service": "unknown"}
        try:
            row["service"] = get_service_name(address)
        except JournalError as error:
            row["problem"] = str(error)
        # Addresses are the user's, and may be set before any journal is joined.
        with suppress(JournalError):
            if problem := notifications.last_send_error(terminal.context.open_team(), address):
                row["problem"] = problem
        rows.append(row)
    return {"success": True, "addresses": rows}


def _format_addresses(answer: _Addresses) -> str:
    rows = [
        (str(row["number"]), row["service"] + (f", failing: {row['problem']}" if "problem" in row else ""))
        for row in answer["addresses"]
    ]
    return render.table(rows) or "No messages are sent. Start with `gitjournal notify add desktop`."


class _ServiceState(Answer):
    path: str
    installed: bool
    running: bool
    file: str
    log: str


service = command_group(
    "service",
    "Keep this journal in sync from login, with no agent running.\n\nExample: gitjournal service install",
)


@command("install", service, refuses="personal author sync interval_ms")
def install(terminal: Terminal) -> None:
    """Run `sync --watch` now and at each login. Install again after moving Python or git.

    Example: gitjournal service install
    """
    repository = terminal.context.open_team().repository
    if not repository.remote_url:
        raise no_remote_error(terminal.context.open_team())
    manager = _service_manager(terminal)
    manager.install()
    notices = [manager.at_logout]
    if _SSH_URL.match(repository.remote_url):
        notices.append(manager.ssh_advice)
    terminal.show(with_notices(_describe_service(manager), notices), _format_service)


@command("uninstall", service, refuses="personal")
def uninstall(terminal: Terminal) -> None:
    """Stop the service and remove it. The journal stays.

    Example: gitjournal service uninstall
    """
    manager = _service_manager(terminal)
    message = "Removed the service." if manager.uninstall() else "This journal has no service."
    terminal.show(_describe_service(manager), lambda _: message)


@command("status", service, refuses="personal")
def status(terminal: Terminal) -> None:
    """Show whether the service is running, and where its log is.

    Example: gitjournal service status
    """
    terminal.show(_describe_service(_service_manager(terminal)), _format_service)


def _service_manager(terminal: Terminal) -> Manager:
    settings = terminal.settings
    # A folder named with --team need not exist: the service of a deleted clone can still be removed.
    clone = settings.team if settings.team and not settings.space else locate_team(settings)
    job = Job(clone.resolve(), settings.home, os.environ.get("PATH", os.defpath))
    return _MANAGERS.get(sys.platform, Systemd)(job)


def _describe_service(manager: Manager) -> _ServiceState:
    installed = manager.file.exists()
    return {
        "success": True,
        "path": str(manager.job.clone),
        "installed": installed,
        "running": installed and manager.is_running(),
        "file": str(manager.file),
        "log": manager.log,
    }


def _format_service(answer: _ServiceState) -> str:
    if not answer["installed"]:
        return "This journal has no service. Add one with `gitjournal service install`."
    state = "running" if answer["running"] else "installed, but not running: see its log"
    return render.table(
        [("Service", state), ("Folder", answer["path"]), ("File", answer["file"]), ("Log", answer["log"])]
    )
