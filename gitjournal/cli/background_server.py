"""The background process, which answers a user's hooks and read commands where no MCP server does.

It serves any checkout and journal, under each caller's settings. It never syncs: a caller that has to fetch or push
does its own work. It loads only what its callers have needed, and ending it at any moment loses nothing.
"""

import json
import os
import signal
import sys
import threading
import time
from collections.abc import Callable, Hashable, Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import click

import gitjournal
from gitjournal import channel
from gitjournal.calls.call import Call
from gitjournal.calls.context import CallContext, Resources
from gitjournal.cli.background import is_push_waiting
from gitjournal.cli.background_start import FILES, FIRST_CALLER, PROMPT, ProcessFiles
from gitjournal.cli.entry import SERVED_COMMANDS
from gitjournal.cli.served import CannotServe, parse_command, serve
from gitjournal.cli.settings import gather_settings
from gitjournal.cli.shared_options import given_options, parse_shared
from gitjournal.errors import JournalError
from gitjournal.git.locks import Busy, exclusively
from gitjournal.git.repository import Repository
from gitjournal.journal.settings import Settings
from gitjournal.server.heap import keep_heap_small
from gitjournal.server.listener import SendAnswer, listening
from gitjournal.server.warming import warm_gate, warm_history

IDLE_SECONDS = 600.0
_TICK_SECONDS = 0.5
# About how long before this process runs its starter looked for a server.
_START_SECONDS = 3.0
# A command waits this long for what is still loading, and then works by itself.
_LOADING_SECONDS = 1.0
# Nothing is closed while it runs, so beyond this many journals and checkouts the process makes way for a new one.
_MAX_OPEN = 24
_NEEDS_HISTORY = ("why", PROMPT, FILES)
_NEEDS_SEARCH = ("search", *_NEEDS_HISTORY)


class BackgroundServer:
    def __init__(self, home: Path) -> None:
        self.home = home
        self._files = ProcessFiles(home)
        self._code = {
            file: os.stat(file).st_mtime_ns  # noqa: PTH116
            for file in map(str, Path(gitjournal.__file__).parent.rglob("*.py"))
        }
        self._asked_at = time.time() - _START_SECONDS
        self._lock = threading.Lock()
        self._resources: dict[str | None, Resources] = {}
        """By the setting for the model."""
        self._journals: set[Repository] = set()
        self._checkouts: set[Path] = set()
        self._loaders: dict[Hashable, threading.Thread] = {}

    def run(self, first_caller: dict[str, Any]) -> None:
        """Answers until it is no longer needed. Returns at once if another process already does."""
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        # A starter holds the lock for a moment, to see whether this process runs.
        with suppress(Busy), exclusively(self._files.lock, _TICK_SECONDS, "answering hooks"):
            with (
                suppress(KeyboardInterrupt),
                listening(self.home, self.home, self._handle, card_name=self._files.card.name),
            ):
                threading.Thread(target=self._load_for, args=[first_caller], daemon=True).start()
                while self._is_needed():
                    time.sleep(_TICK_SECONDS)
            self._files.attempt.unlink(missing_ok=True)
        for resources in list(self._resources.values()):
            resources.close()

    def context_for(self, settings: Settings, purpose: str) -> CallContext:
        if not settings.background or _has_relative_model(settings):
            raise CannotServe
        self._asked_at = time.time()
        context = self._context(settings)
        loaders = self._start_loading(context, purpose)
        if purpose in SERVED_COMMANDS:
            deadline = time.monotonic() + _LOADING_SECONDS
            for loader in loaders:
                loader.join(deadline - time.monotonic())
            # The caller may have a token for its own model.
            lacks_model = settings.model and context.model.status().state == "failed"
            if lacks_model or any(loader.is_alive() for loader in loaders):
                raise CannotServe
        return context

    def before_stop(self) -> None:
        """Does nothing, since this process writes nothing that must be pushed."""

    def _context(self, settings: Settings) -> CallContext:
        with self._lock:
            if settings.model not in self._resources:
                self._resources[settings.model] = Resources(settings, long_running=True, is_passive=True)
        return CallContext(
            replace(settings, push_later=None, after_sync=None),
            resources=self._resources[settings.model],
            runs_for_other_process=True,
        )

    def _start_loading(self, context: CallContext, purpose: str) -> list[threading.Thread]:
        """Starts to load what this purpose needs, and returns the threads that a command must wait for."""
        model, root = context.model, context.checkout.root
        loaders = []
        with self._lock:
            self._checkouts.add(root)
        if Call(context).has_journal():
            clone = context.open_team()
            if is_push_waiting(clone):
                raise CannotServe
            with self._lock:
                self._journals.add(clone.repository)
            loaders.append(self._once(clone.repository, clone.watch))
            if purpose in _NEEDS_SEARCH:
                loaders.append(
                    self._once((clone.repository, "search"), lambda: clone.search.start_background())
                )
        if purpose in _NEEDS_SEARCH:
            loaders.append(self._once(model, model.wait))
        if purpose in _NEEDS_HISTORY:
            self._once((model, root), lambda: warm_history(context))
        if purpose == PROMPT and context.settings.recall == "auto":
            self._once((model, "gate"), lambda: warm_gate(context))
        return loaders

    def _once(self, key: Hashable, load: Callable[[], object]) -> threading.Thread:
        def load_quietly() -> None:
            # A call that needs the result hits the same error, and its caller reports it.
            with suppress(JournalError, OSError):
                load()

        with self._lock:
            if key not in self._loaders:
                self._loaders[key] = threading.Thread(target=load_quietly, daemon=True)
                self._loaders[key].start()
            return self._loaders[key]

    def _load_for(self, caller: dict[str, Any]) -> None:
        arguments, purpose = caller["arguments"], caller["purpose"]
        with suppress(JournalError, OSError, click.UsageError, CannotServe):
            is_command = purpose in SERVED_COMMANDS
            flags = given_options(parse_command(arguments)[1]) if is_command else parse_shared(arguments)
            settings = gather_settings(flags, caller["variables"], Path(caller["folder"]), self.home)
            if not _has_relative_model(settings):
                self._start_loading(self._context(settings), purpose)

    def _handle(self, request: dict[str, Any], send: SendAnswer) -> None:
        def send_and_record(answer: Mapping[str, Any]) -> None:
            send(answer)
            self._files.attempt.unlink(missing_ok=True)

        if self._has_current_code():
            serve(self, request, send_and_record)

    def _is_needed(self) -> bool:
        with self._lock:
            journals, checkouts = list(self._journals), list(self._checkouts)
        return (
            0 <= time.time() - self._asked_at < IDLE_SECONDS
            and len(journals) + len(checkouts) <= _MAX_OPEN
            and self._files.card.exists()
            and all(journal.is_present for journal in journals)
            and self._has_current_code()
            and not (checkouts and self._is_replaced_in(checkouts))
        )

    def _is_replaced_in(self, checkouts: list[Path]) -> bool:
        """Whether an MCP server has started in each of these since the last request."""
        with suppress(OSError):
            servers = channel.running_servers(str(self.home))
            new = [card for card in servers if Path(card.file).stat().st_mtime > self._asked_at]
            return all(any(card.serves(str(root)) for card in new) for root in checkouts)
        return False

    def _has_current_code(self) -> bool:
        try:
            return all(os.stat(file).st_mtime_ns == stamp for file, stamp in self._code.items())  # noqa: PTH116
        except OSError:
            return False


def _has_relative_model(settings: Settings) -> bool:
    """Whether the model is a folder that only the caller's working folder leads to."""
    model = settings.model
    return model is not None and not Path(model).is_absolute() and (settings.folder / model).is_dir()


if __name__ == "__main__":
    keep_heap_small()
    BackgroundServer(Path(sys.argv[1])).run(json.loads(os.environ.pop(FIRST_CALLER)))
    # Threads may still be loading a model, and Python's teardown would crash them.
    os._exit(0)
