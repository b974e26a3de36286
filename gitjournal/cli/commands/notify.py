"""Commands for inbox notifications, and for the service that syncs while no agent is running."""

import os
import re
import sys
from contextlib import suppress
from dataclasses import replace

import click

from gitjournal.cli import render
from gitjournal.cli.terminal import Terminal, command, command_group
from gitjournal.cli.text import text_or_stdin
from gitjournal.errors import JournalError, NotFound
from gitjournal.integrations import notifications
from gitjournal.integrations.service import Job, Launchd, Manager, Systemd, TaskScheduler
from gitjournal.journal.locating import locate_team
from gitjournal.operations.sync import no_remote_error
from gitjournal.sync.background import is_polled

_TEST_MESSAGE = notifications.Notification("gitjournal", "What is new in your inbox will arrive here.")
_NOTHING_SYNCS = "Messages go out only when something syncs. `gitjournal service install` keeps syncing."
_MANAGERS: dict[str, type[Launchd | TaskScheduler | Systemd]] = {"darwin": Launchd, "win32": TaskScheduler}
_SSH_URL = re.compile(r"ssh://|[^/\\:]{2,}:(?!//)")

notify = command_group("notify", "Get your inbox on the desktop, in chat or by e-mail.", default="list")
service = command_group("service", "Keep this journal in sync from login, with no agent running.")


@command("list", notify, refuses="personal")
def list_addresses(terminal: Terminal) -> None:
    """Show where messages go, and whether the last one failed. The addresses themselves are not shown."""
    _show_addresses(terminal)


@command("add", notify, example="ntfys://ntfy.example.com/my-topic", refuses="personal")
@click.argument("address", required=False)
def add(terminal: Terminal, address: str | None) -> None:
    """Send a test message to an address, and keep the address if that works.

    ADDRESS is `desktop`, a webhook or any apprise address. Leave it out to be asked, which keeps it out of
    your shell's history.
    """
    if address is None and sys.stdin.isatty():
        address = click.prompt("Address", hide_input=True, err=True)
    address = text_or_stdin(address or "-").strip()
    notifications.send(address, _TEST_MESSAGE)
    settings = terminal.settings
    notifications.add_address(settings.home, address, settings.author if "author" in settings.given else None)
    notices = []
    with suppress(JournalError):
        if not is_polled(terminal.context.open_team()):
            notices.append(_NOTHING_SYNCS)
    _show_addresses(terminal, notices)


@command("remove", notify, example="1", refuses="personal")
@click.argument("number", type=int)
def remove(terminal: Terminal, number: int) -> None:
    """Stop sending to the address with this number in the list."""
    addresses = notifications.read_addresses(terminal.settings.home)
    if not 1 <= number <= len(addresses):
        raise NotFound(f"There is no address number {number}.", "`gitjournal notify list` has the numbers.")
    notifications.remove_address(terminal.settings.home, addresses[number - 1])
    _show_addresses(terminal)


@command("send", notify, refuses="personal author")
def send(terminal: Terminal) -> None:
    """Send what has not been sent yet. Each sync does this by itself."""
    home = terminal.settings.home
    terminal.settings = replace(terminal.settings, author=notifications.read_recipient(home))
    notifications.send_new_items(terminal.context)
    # Skip the list when a sync runs this in the background: looking up service names takes seconds.
    if terminal.as_json or sys.stdout.isatty():
        _show_addresses(terminal)
    for address in notifications.read_addresses(home):
        if problem := notifications.last_send_error(terminal.context.open_team(), address):
            terminal.echo(problem, err=True)
            sys.exit(1)


def _show_addresses(terminal: Terminal, notices: list[str] | None = None) -> None:
    views, rows = [], []
    for number, address in enumerate(notifications.read_addresses(terminal.settings.home), 1):
        name, problem = "unknown", None
        try:
            name = notifications.get_service_name(address)
        except JournalError as error:
            problem = str(error)
        # Addresses are the user's, and may be set before any journal is joined.
        with suppress(JournalError):
            problem = notifications.last_send_error(terminal.context.open_team(), address) or problem
        views.append({"number": number, "service": name} | ({"problem": problem} if problem else {}))
        rows.append((str(number), f"{name}, failing: {problem}" if problem else name))
    text = render.table(rows) or "No messages are sent. Start with `gitjournal notify add desktop`."
    terminal.report(text, notices, addresses=views)


@command("install", service, refuses="personal author sync interval_ms")
def install(terminal: Terminal) -> None:
    """Run `sync --watch` now and at each login. Install again after moving Python or git."""
    clone = terminal.context.open_team()
    if not (url := clone.repository.remote_url):
        raise no_remote_error(clone)
    manager = _service_manager(terminal)
    manager.install()
    notices = [manager.at_logout, manager.ssh_advice] if _SSH_URL.match(url) else [manager.at_logout]
    _show_service(terminal, manager, notices=notices)


@command("uninstall", service, refuses="personal")
def uninstall(terminal: Terminal) -> None:
    """Stop the service and remove it. The journal stays."""
    manager = _service_manager(terminal)
    message = "Removed the service." if manager.uninstall() else "This journal has no service."
    _show_service(terminal, manager, message)


@command("status", service, refuses="personal")
def status(terminal: Terminal) -> None:
    """Show whether the service is running, and where its log is."""
    when_absent = "This journal has no service. Add one with `gitjournal service install`."
    _show_service(terminal, _service_manager(terminal), when_absent)


def _service_manager(terminal: Terminal) -> Manager:
    settings = terminal.settings
    # A folder named with --team need not exist: the service of a deleted clone can still be removed.
    clone = settings.team if settings.team and not settings.space else locate_team(settings)
    job = Job(clone.resolve(), settings.home, os.environ.get("PATH", os.defpath))
    return _MANAGERS.get(sys.platform, Systemd)(job)


def _show_service(
    terminal: Terminal, manager: Manager, when_absent: str = "", notices: list[str] | None = None
) -> None:
    path, file, log = str(manager.job.clone), str(manager.file), manager.log
    installed = manager.file.exists()
    running = installed and manager.is_running()
    state = "running" if running else "installed, but not running: see its log"
    table = render.table([("Service", state), ("Folder", path), ("File", file), ("Log", log)])
    text = table if installed else when_absent
    terminal.report(text, notices, path=path, installed=installed, running=running, file=file, log=log)
