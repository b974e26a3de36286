"""Runs hooks and read-only commands inside a server, for processes that ask over the local channel."""

import io
import logging
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import click

from gitjournal.agent_hooks import dialects
from gitjournal.agent_hooks.messages import Reply
from gitjournal.agent_hooks.reply import reply_to
from gitjournal.agent_hooks.run import HookRun
from gitjournal.calls.call import Call
from gitjournal.calls.context import CallContext
from gitjournal.calls.declaration import AnswerT, Operation
from gitjournal.calls.perform import perform
from gitjournal.channel import describe_environment
from gitjournal.cli.background import start_push_if_due
from gitjournal.cli.entry import SERVED_COMMANDS
from gitjournal.cli.main import cli
from gitjournal.cli.settings import gather_settings, hook_settings
from gitjournal.cli.shared_options import given_options, parse_shared
from gitjournal.cli.terminal import Terminal
from gitjournal.cli.text import SCREEN_COLUMNS
from gitjournal.errors import JournalError, disk_errors
from gitjournal.git.roots import project_root
from gitjournal.journal.settings import Settings
from gitjournal.server.listener import CallerGone, SendAnswer
from gitjournal.sync.background import needs_fetch

_log = logging.getLogger(__name__)


class _CannotServe(Exception):
    """The command might answer differently in a process of its own."""


def serve_request(
    get_server_context: Callable[[], CallContext], request: dict[str, Any], send: SendAnswer
) -> None:
    """Answers under the caller's settings. `get_server_context` returns the server's current context.

    Sending nothing leaves the request to another server, or to the caller.
    """
    try:
        with disk_errors():
            if "hook" in request:
                _serve_hook(get_server_context, request, send)
            else:
                send(_serve_command(get_server_context(), request))
    except (JournalError, click.ClickException, _CannotServe, CallerGone):
        pass
    except Exception:  # noqa: BLE001 - the caller hits the same error, and reports it
        _log.exception("Unexpected failure")


def _serve_hook(
    get_server_context: Callable[[], CallContext], request: dict[str, Any], send: SendAnswer
) -> None:
    def context_in(folder: Path) -> CallContext:
        server_context = get_server_context()
        settings = hook_settings(run.options, request["variables"], folder, server_context.settings.home)
        return _context_for_caller(server_context, settings, request)

    run = HookRun(request)
    run.report_folder()
    question = run.record_event()
    if run.event.name == dialects.STOP:
        # The client may be about to kill this server. Only the server knows whether its own sync is on.
        with suppress(JournalError, OSError):
            start_push_if_due(get_server_context().open_team())
        if not question:
            # Raises if the hook's journal is another server's, so that the stop is sent to that server too.
            context_in(run.folder)
    reply = reply_to(context_in(question.folder), question.request) if question else Reply()
    run.deliver(reply, lambda output: send({"output": output}))


def _serve_command(server_context: CallContext, request: dict[str, Any]) -> Mapping[str, Any]:
    arguments: list[str] = request["arguments"]
    position, name = next(
        (position, word) for position, word in enumerate(arguments) if word in SERVED_COMMANDS
    )
    flags = parse_shared(arguments[:position])
    if not (command := cli.get_command(click.Context(cli), name)):
        raise _CannotServe
    # Help would be printed on the server's own output, which belongs to its client.
    with command.make_context(name, arguments[position + 1 :], help_option_names=[]) as click_context:
        if "-" in click_context.params.values():
            # Only the caller can read its standard input.
            raise _CannotServe
        flags |= given_options(click_context)
        settings = gather_settings(
            flags, request["variables"], Path(request["folder"]), server_context.settings.home
        )
        has_same_model = (
            settings.model == server_context.settings.model
            and server_context.model.status().state != "loading"
        )
        if flags.keys() & {"personal", "remote"} or not has_same_model:
            raise _CannotServe
        terminal = _CapturingTerminal(
            flags, _context_for_caller(server_context, settings, request), request["colors"]
        )
        SCREEN_COLUMNS.set(request["columns"] or 0)
        command.callback.__wrapped__(terminal, **click_context.params)  # type: ignore[union-attr]
    return {"out": terminal.streams[0].getvalue(), "err": terminal.streams[1].getvalue()}


def _context_for_caller(
    server_context: CallContext, settings: Settings, request: dict[str, Any]
) -> CallContext:
    """Builds the caller's context. Raises `_CannotServe` unless it uses this server's checkout and journal."""
    folder = settings.project or settings.folder
    root = project_root(folder)
    if root != server_context.checkout.root or request["surroundings"] != describe_environment():
        raise _CannotServe
    caller_context = server_context.for_call(settings, runs_for_other_process=True)
    if _team_path(caller_context) != _team_path(server_context):
        raise _CannotServe
    # Open the journal under the server's settings first, so that background sync does not use the caller's.
    Call(server_context).has_journal()
    return caller_context


def _team_path(context: CallContext) -> Path | None:
    with suppress(JournalError):
        return context.team_path
    return None


class _CapturingTerminal(Terminal):
    """Runs a command in the server, and captures its output."""

    def __init__(self, flags: dict[str, Any], context: CallContext, colors: list[bool]) -> None:
        super().__init__(flags)
        self._context = context
        self._colors = colors
        self.settings = context.settings
        self.streams = (io.StringIO(), io.StringIO())

    def call(self, *, has_preview: bool = False) -> Call:
        call = Call(self.context, for_display=not self.as_json)
        # The command would fetch first, and only its own process can wait for that.
        if call.has_journal() and needs_fetch(call.unrefreshed_clone):
            raise _CannotServe
        return call

    def run(self, operation: Operation[AnswerT], /, **arguments: Any) -> AnswerT:
        answer = perform(self.call(), operation, arguments)
        if answer.get("partial"):
            raise _CannotServe
        return answer

    def echo(self, text: str, *, err: bool = False) -> None:
        click.echo(text, self.streams[err], color=self._colors[err])
