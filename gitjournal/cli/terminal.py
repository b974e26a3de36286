"""Declares commands, and holds the state of one run: settings, call context, progress bar and output."""

import functools
import inspect
import os
import signal
import sys
import tempfile
import time
from collections.abc import Callable, Mapping
from contextlib import ExitStack, closing, suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from gitjournal.cli.entry import SERVED_COMMANDS
from gitjournal.cli.settings import gather_settings
from gitjournal.cli.shared_options import given_options, remote_options, shared_options
from gitjournal.cli.text import printable, printable_json
from gitjournal.errors import JournalError, disk_errors, unexpected
from gitjournal.journal.settings import Settings
from gitjournal.messages import Argument, Wording

if TYPE_CHECKING:
    from rich.progress import Progress

    from gitjournal.calls.call import Call
    from gitjournal.calls.context import CallContext
    from gitjournal.calls.declaration import AnswerT, Operation
    from gitjournal.journal.clone import Clone

_LOG_SECONDS = 2.0
_MIN_TOTAL_FOR_BAR = 200

ANY_JOURNAL = "team space personal"
"""The shared options that name a journal."""


class IdPrefix(str):
    """The first digits of an entry's id. A command gets the whole id in place of a value of this type."""


class ProgressBar:
    """Shows progress on stderr: a bar on a terminal, else occasional lines. `close` clears it."""

    def __init__(self) -> None:
        self._bar: Progress | None = None
        self._stage = ""
        self._logged_at = 0.0

    def __call__(self, stage: str, done: int, total: int) -> None:
        if 0 < total < _MIN_TOTAL_FOR_BAR:
            return
        if sys.stderr.isatty():
            self._draw(stage, done, total)
        elif total and (stage != self._stage or time.monotonic() - self._logged_at > _LOG_SECONDS):
            click.echo(f"{stage}: {done:,} of {total:,}", err=True)
            self._logged_at = time.monotonic()
        self._stage = stage

    def close(self) -> None:
        if self._bar:
            self._bar.stop()
        self._bar = None
        self._stage = ""

    def _draw(self, stage: str, done: int, total: int) -> None:
        from rich.console import Console
        from rich.progress import Progress

        if self._bar is None or stage != self._stage:
            self.close()
            self._bar = Progress(console=Console(stderr=True), transient=True, redirect_stdout=False)
            self._bar.add_task(stage, total=total or None)
            self._bar.start()
        self._bar.update(self._bar.task_ids[0], completed=done, total=total or None)


class Terminal:
    """Passed to every command. It runs operations and prints their answers."""

    def __init__(self, flags: dict[str, Any], *, fetch_first: bool = False) -> None:
        self.flags = flags
        self._fetch_first = fetch_first and "personal" not in flags
        self.as_json = bool(flags.get("json"))
        self.progress = ProgressBar()
        self._context: CallContext | None = None
        self._cleanup = ExitStack()

    @functools.cached_property
    def settings(self) -> Settings:
        settings = gather_settings(self.flags)
        if "remote" not in self.flags:
            return settings
        # A journal that is not joined is read through a clone that lasts as long as the command.
        from gitjournal.journal.opening import clone_for_reading

        signal.signal(signal.SIGTERM, signal.default_int_handler)
        path = Path(self._cleanup.enter_context(tempfile.TemporaryDirectory(prefix="gitjournal-"))).resolve()
        self.progress("Fetching the journal", 0, 0)
        clone_for_reading(settings, self.flags["remote"], path, self.flags.get("branch"))
        return replace(settings, team=path, sync=False)

    @property
    def context(self) -> "CallContext":
        # Imported late, so that `serve` can answer its handshake first.
        from gitjournal.calls.context import CallContext

        read_later = None if "remote" in self.flags else _index_in_background
        self._context = self._context or CallContext(self.settings, read_later=read_later)
        return self._context

    def call(self, *, has_preview: bool = False) -> "Call":
        from gitjournal.calls.call import Call
        from gitjournal.sync.background import fetch_if_old

        context = self.context
        if self._fetch_first and context.settings.sync:
            self._fetch_first = False
            # The call will raise the same error if it needs a journal.
            with suppress(JournalError):
                clone = context.open_team()
                # Merging updates needs the whole catalog.
                if not (has_preview and context.preview_of(clone)):
                    fetch_if_old(clone)
        return Call(context, self.progress, personal="personal" in self.flags, for_display=not self.as_json)

    def run(self, operation: "Operation[AnswerT]", /, **arguments: Any) -> "AnswerT":
        from gitjournal.calls.declaration import Effect
        from gitjournal.calls.perform import perform

        with closing(self.progress):
            if "remote" in self.flags and operation.effect in (Effect.CHANGES, Effect.SYNCS):
                raise click.UsageError("--remote only reads. Join the journal to change it.")
            return perform(self.call(has_preview=operation.has_preview), operation, arguments)

    def full_id(self, prefix: str) -> int:
        from gitjournal.operations.entries import complete_id

        with closing(self.progress):
            return complete_id(self.call(), prefix)

    def echo(self, text: str, *, err: bool = False) -> None:
        self.progress.close()
        click.echo(text, err=err)

    def hint(self, text: str) -> None:
        if not self.as_json:
            self.echo(click.style(text, dim=True), err=True)

    def show(self, answer: Mapping[str, Any], text: str) -> None:
        """Prints an answer as JSON, or else `text`, whether the change is shared, and the answer's notices."""
        if self.as_json:
            self.echo(printable_json(answer))
            return
        self.echo(text)
        if "shared" in answer:
            if "space" in answer:
                self.echo(f"Written to the space {printable(answer['space'])}.", err=True)
            unshared = answer.get("sharing", "Not shared yet.")
            sharing = "Shared with the team." if answer["shared"] else unshared
            if "remember" in answer:
                # On standard output, since an agent that drops the errors would lose its note.
                self.echo(f"{sharing}\n\n{answer['remember']}\n")
            else:
                self.hint(sharing)
        for notice in answer.get("notices", ()):
            self.echo(click.style("note: ", fg="yellow") + printable(notice), err=True)

    def report(self, text: str, notices: list[str] | None = None, /, **keys: object) -> None:
        """Shows the outcome of a command that runs no operation. `keys` are those of its JSON answer."""
        self.show({"success": True, **keys, **({"notices": notices} if notices else {})}, text)

    def fail(self, error: JournalError) -> None:
        if self.as_json:
            self.show(error.answer(), "")
        message, suggestion = map(_OptionWording().text, (error.message, error.suggestion))
        self.echo(click.style("error: ", fg="red", bold=True) + printable(message), err=True)
        self.echo(click.style("next:  ", bold=True) + printable(suggestion), err=True)
        sys.exit(1)

    def close(self) -> None:
        self.progress.close()
        if self._context:
            self._context.close()
        self._cleanup.close()


@functools.cache
def _index_in_background(clone: "Clone") -> None:
    from gitjournal.cli.background import index_journal_in_background

    index_journal_in_background(clone)


class _OptionWording(Wording):
    """Names an argument by the running command's option: `--since` for `start_date`."""

    def value(self, value: object) -> object:
        if isinstance(value, Argument):
            params = click.get_current_context().command.params
            options = {param.name: param.opts[0] for param in params if isinstance(param, click.Option)}
            return options.get(value, value)
        return super().value(value)


def command(
    name: str,
    group: click.Group | None = None,
    *,
    example: str | None = "",
    reads: bool = False,
    fetches: bool = True,
    refuses: str = "",
) -> Callable[[Callable[..., None]], click.Command]:
    """Declares a command whose function takes a `Terminal` first, and whose errors are printed as messages.

    Its help ends with an example that has the arguments in `example`, unless that is None.
    With `reads`, the command accepts --remote, and fetches first unless `fetches` is False or a fetch is recent.
    `refuses` names the shared options that it does not accept.
    """
    path = f"gitjournal {group.name} {name}" if group else f"gitjournal {name}"

    def declare(function: Callable[..., None]) -> click.Command:
        @functools.wraps(function)
        def run_with_ids(terminal: Terminal, **typed: Any) -> None:
            function(terminal, **{key: _complete_ids(terminal, value) for key, value in typed.items()})

        @functools.wraps(run_with_ids)
        def run(**arguments: Any) -> None:
            flags = given_options(click.get_current_context())
            for key in flags.keys() & refuses.split():
                raise click.UsageError(f"`{path}` does not take --{key.replace('_', '-')}.")
            terminal = Terminal(flags, fetch_first=reads and fetches)
            try:
                with disk_errors():
                    run_with_ids(terminal, **arguments)
                    if name in SERVED_COMMANDS and not group and not flags.keys() & {"personal", "remote"}:
                        from gitjournal.cli.background_start import start_for_command

                        start_for_command(terminal.context, name)
            except JournalError as error:
                terminal.fail(error)
            except (click.ClickException, click.Abort, BrokenPipeError):
                raise
            except Exception as error:
                if os.environ.get("GITJOURNAL_DEBUG"):
                    raise
                terminal.fail(unexpected(error))
            finally:
                terminal.close()

        help_text = inspect.cleandoc(function.__doc__ or "")
        if example is not None:
            help_text += f"\n\nExample: {path} {example}"
        declared: click.Command = (group or click).command(name, help=help_text)(run)
        declared.params += shared_options(hidden=True) + (remote_options() if reads else [])
        return declared

    return declare


def _complete_ids(terminal: Terminal, value: object) -> object:
    if isinstance(value, tuple):
        return tuple(_complete_ids(terminal, item) for item in value)
    return terminal.full_id(value) if isinstance(value, IdPrefix) else value


def command_group(name: str, help_text: str, default: str | None = None) -> click.Group:
    """Declares a group of subcommands, which runs `default` if none is given."""

    def run_default() -> None:
        click_context = click.get_current_context()
        if default and click_context.invoked_subcommand is None:
            click_context.invoke(group.commands[default])

    group = click.Group(name, help=help_text, callback=run_default, invoke_without_command=bool(default))
    group.params += shared_options(hidden=True)
    return group
