"""Runs hooks and read-only commands inside a server, for processes that ask over the local channel."""

import io
import logging
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cached_property
from pathlib import Path
from typing import Any, Protocol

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
from gitjournal.cli.background import is_push_waiting, start_push_if_due
from gitjournal.cli.background_start import purpose_of
from gitjournal.cli.entry import SERVED_COMMANDS
from gitjournal.cli.main import cli
from gitjournal.cli.settings import gather_settings, hook_settings
from gitjournal.cli.shared_options import given_options, parse_shared
from gitjournal.cli.terminal import Terminal
from gitjournal.cli.text import SCREEN_COLUMNS
from gitjournal.errors import JournalError, disk_errors
from gitjournal.git.roots import project_root
from gitjournal.journal.clone import Clone
from gitjournal.journal.settings import Settings
from gitjournal.server import shared_transformer
from gitjournal.server.listener import CallerGone, SendAnswer
from gitjournal.sync.background import needs_fetch

_log = logging.getLogger(__name__)


class CannotServe(Exception):
    """The request might be answered differently by the caller's own process."""


class Host(Protocol):
    """A process that answers for others: an MCP server, or the background process."""

    @property
    def home(self) -> Path: ...

    def context_for(self, settings: Settings, purpose: str) -> CallContext:
        """The context of a caller's command or hook, which `purpose` names. Raises `CannotServe`."""

    def before_stop(self) -> None:
        """Called when an agent's turn ends."""


class _McpServer:
    """Answers only about its own checkout and journal."""

    def __init__(self, get_context: Callable[[], CallContext]) -> None:
        self._get_context = get_context

    @cached_property
    def _context(self) -> CallContext:
        """Resolved on first use, which is after a hook has reported its folder."""
        return self._get_context()

    @property
    def home(self) -> Path:
        return self._context.settings.home

    def context_for(self, settings: Settings, purpose: str) -> CallContext:
        own = self._context
        if project_root(settings.project or settings.folder) != own.checkout.root:
            raise CannotServe
        has_same_model = settings.model == own.settings.model and own.model.status().state != "loading"
        if purpose in SERVED_COMMANDS and not has_same_model:
            raise CannotServe
        context = own.for_call(settings, runs_for_other_process=True)
        if _team_path(context) != _team_path(own):
            raise CannotServe
        # Open the journal under the server's settings first, so that background sync does not use the caller's.
        Call(own).has_journal()
        return context

    def before_stop(self) -> None:
        # The client may be about to kill this server. Only the server knows whether its own sync is on.
        with suppress(JournalError, OSError):
            start_push_if_due(self._context.open_team())


def serve_request(
    get_server_context: Callable[[], CallContext], request: dict[str, Any], send: SendAnswer
) -> None:
    """Answers in an MCP server, whose current context `get_server_context` returns."""
    serve(_McpServer(get_server_context), request, send)


def serve(host: Host, request: dict[str, Any], send: SendAnswer) -> None:
    """Answers under the caller's settings. Sending nothing leaves the request to another host, or to the caller."""
    try:
        with disk_errors():
            if shared_transformer.TEXT in request:
                shared_transformer.lend(request, send)
            elif "hook" in request:
                _serve_hook(host, request, send)
            else:
                _serve_command(host, request, send)
    except (JournalError, click.ClickException, CannotServe, CallerGone):
        pass
    except Exception:  # noqa: BLE001 - the caller hits the same error, and reports it
        _log.exception("Unexpected failure")


def _serve_hook(host: Host, request: dict[str, Any], send: SendAnswer) -> None:
    def context_in(folder: Path, purpose: str) -> CallContext:
        _check_environment(request)
        return host.context_for(hook_settings(run.options, request["variables"], folder, host.home), purpose)

    run = HookRun(request)
    run.report_folder()
    question = run.record_event()
    if run.event.name == dialects.STOP:
        host.before_stop()
        if not question:
            # Raises if the hook's journal is another server's, so that the stop is sent to that server too.
            context_in(run.folder, run.event.name)
    reply = Reply()
    if question:
        reply = reply_to(context_in(question.folder, purpose_of(run, question)), question.request)
    run.deliver(reply, lambda output: send({"output": output}))


def _serve_command(host: Host, request: dict[str, Any], send: SendAnswer) -> None:
    _check_environment(request)
    name, click_context = parse_command(request["arguments"])
    flags = given_options(click_context)
    # Only the caller can read its standard input.
    if flags.keys() & {"personal", "remote"} or "-" in click_context.params.values():
        raise CannotServe
    settings = gather_settings(flags, request["variables"], Path(request["folder"]), host.home)
    context = host.context_for(settings, name)
    terminal = _CapturingTerminal(flags, context, request["colors"])
    SCREEN_COLUMNS.set(request["columns"] or 0)
    with click_context, ExitStack() as stack:
        if Call(context).has_journal():
            clone = context.open_team()
            # The command would fetch or push, and only its own process has the credentials for that.
            if needs_fetch(clone) or is_push_waiting(clone):
                raise CannotServe
            terminal.notices = stack.enter_context(_notices_kept_on_error(clone))
        click_context.command.callback.__wrapped__(terminal, **click_context.params)  # type: ignore[union-attr]
        send({"out": terminal.streams[0].getvalue(), "err": terminal.streams[1].getvalue()})


def parse_command(arguments: list[str]) -> tuple[str, click.Context]:
    """The name of a served command, and its parsed arguments. Raises `click.UsageError`."""
    position, name = next(
        (position, word) for position, word in enumerate(arguments) if word in SERVED_COMMANDS
    )
    flags = parse_shared(arguments[:position])
    if not (command := cli.get_command(click.Context(cli), name)):
        raise CannotServe
    # Help would be printed on the server's own output, which belongs to its client.
    click_context = command.make_context(name, arguments[position + 1 :], help_option_names=[])
    options = given_options(click_context)
    options.update(flags | options)
    return name, click_context


def _check_environment(request: dict[str, Any]) -> None:
    if request["surroundings"] != describe_environment():
        raise CannotServe


@contextmanager
def _notices_kept_on_error(clone: Clone) -> Iterator[list[str]]:
    """Yields the pending notices that are the caller's. If it gets no answer, no notice is used up."""
    heard = clone.state("heard")
    heard_before = heard.read()
    # A server that syncs keeps its pending notices for its own agent.
    pending = [] if clone.background_sync else list(clone.pending_notices)
    try:
        yield pending
    except Exception:
        if heard.read() != heard_before:
            heard.write(heard_before)
        raise
    del clone.pending_notices[: len(pending)]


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
        self.notices: list[str] = []
        self.streams = (io.StringIO(), io.StringIO())

    def call(self, *, has_preview: bool = False) -> Call:
        return Call(self.context, notices=list(self.notices), for_display=not self.as_json)

    def run(self, operation: Operation[AnswerT], /, **arguments: Any) -> AnswerT:
        answer = perform(self.call(), operation, arguments)
        if answer.get("partial"):
            raise CannotServe
        return answer

    def echo(self, text: str, *, err: bool = False) -> None:
        click.echo(text, self.streams[err], color=self._colors[err])
