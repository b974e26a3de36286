"""A hook's process. It always exits in time with status 0, and prints either its answer or nothing.

It runs around every action of an agent, so until it finds that no server will answer it imports only `json` and a
few C modules. The modules that it uses until then keep to the same rule.
"""

import _thread
import gc
import json
import os
import sys
import time

from gitjournal.agent_hooks import dialects
from gitjournal.home import user_home

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator
    from pathlib import Path
    from typing import Any, NoReturn

    from gitjournal.agent_hooks.messages import Check
    from gitjournal.agent_hooks.run import StandaloneReplies


RUNS_FOLDER = "hook-runs"
MAX_SECONDS = 0.8
"""With the start of Python, that is under a second."""
MAX_TRIGGER_SECONDS = 8.0
"""For a call that may set off a trigger, which busy cores must not silence. Clients wait for 10 seconds."""
_SERVER_SHARE = 0.25
"""The part of that time after which the hook stops waiting for a server, and works by itself."""
_MAX_START_SECONDS = 20.0
# Someone who runs the briefing's hook by hand may leave its input open.
_START_INPUT_SECONDS = 0.3
_TIME_TO_FINISH_SECONDS = 0.1
_MAX_INPUT_BYTES = 16 * 1024 * 1024


def run_hook(arguments: list[str], standalone_replies: "StandaloneReplies") -> "NoReturn":
    """Runs `hook EVENT [CLIENT] [OPTION]...`, and ends the process."""
    # The process ends too soon for garbage collection to be worth its time.
    gc.disable()
    process = _HookProcess(arguments)
    _thread.start_new_thread(process.exit_at_deadline, ())
    try:
        process.work(standalone_replies)
    except Exception as error:  # noqa: BLE001 - an internal error must not break the client's session
        process.problem = _describe_error(error)
    finally:
        process.exit()


class _HookProcess:
    """Its fields record its progress, since another thread ends the process at the deadline."""

    def __init__(self, arguments: list[str]) -> None:
        self._started = time.monotonic()
        self._started_at = time.time()
        self._name, self._client, self._options = _parse_arguments(arguments)
        limits = {dialects.START: _MAX_START_SECONDS, dialects.BEFORE_TOOL: MAX_TRIGGER_SECONDS}
        self._seconds = limits.get(self._name, MAX_SECONDS)
        self._stdout = _redirect_stdout()
        # Held while printing or exiting, so that the deadline cuts neither short.
        self._lock = _thread.RLock()  # type: ignore[attr-defined,unused-ignore]
        self._deliver_best_reply: Callable[[], None] | None = None
        self._has_printed = False
        self._stage = "waiting for its input"
        self._route = ""
        self._timeout: str | None = None
        self.problem: str | None = None

    @property
    def _deadline(self) -> float:
        return self._started + self._seconds

    def work(self, standalone_replies: "StandaloneReplies") -> None:
        if self._name not in dialects.EVENTS:
            self.problem = "A client ran a hook that this version does not have. Upgrade gitjournal."
            return
        try:
            event = dialects.read_event(self._name, self._client, _read_input(self._name))
        except (ValueError, RecursionError):
            if self._name != dialects.START:
                self.problem = "Its input was not a JSON object of at most 16 MiB."
                return
            event = dialects.Event(self._name, self._client, {})
        checks: list[Check] = []
        if self._name in (dialects.BEFORE_TOOL, dialects.AFTER_TOOL):
            self._stage = "reading the tool call"
            needs_journal, checks = self._screen(event)
            if not needs_journal:
                return
        if self._name != dialects.BEFORE_TOOL:
            self._ask(event, checks[0] if checks else None, standalone_replies)
            return
        # A call may act in several checkouts, and a lesson of any of them holds it.
        for check in checks:
            self._ask(event, check, standalone_replies)
            self._deliver()
            if self._has_printed:
                return

    def _ask(
        self, event: dialects.Event, check: "Check | None", standalone_replies: "StandaloneReplies"
    ) -> None:
        from gitjournal import channel

        request = channel.describe_caller(self._options, os.path.abspath(event.folder))
        request["hook"] = {
            "name": event.name,
            "client": event.client,
            "data": event.data,
            "check": check,
            "home": user_home(),
            "pid": os.getpid(),
            "run_id": os.urandom(8).hex(),
            "deadline": self._deadline - _TIME_TO_FINISH_SECONDS,
        }
        if not self._ask_server(request):
            self._work_standalone(request, standalone_replies)

    def exit_at_deadline(self) -> None:
        # The deadline may be extended meanwhile.
        while (seconds := self._deadline - time.monotonic()) > 0:
            time.sleep(seconds)
        self.exit(is_late=True)

    def exit(self, *, is_late: bool = False) -> "NoReturn":
        self._lock.acquire()
        try:
            try:
                self._deliver()
            except Exception as error:  # noqa: BLE001 - as above
                self.problem = _describe_error(error)
            if is_late and not self._has_printed:
                self._timeout = f"It gave up after {self._seconds:g} s, {self._stage}."
            self._record_run()
        finally:
            os._exit(0)

    def _deliver(self) -> None:
        """Prints the best reply that was found with no server, at most once."""
        with self._lock:
            deliver, self._deliver_best_reply = self._deliver_best_reply, None
            if deliver:
                deliver()

    def _screen(self, event: dialects.Event) -> "tuple[bool, list[Check]]":
        """Whether a tool call needs the journal at all, and what to check against its triggers."""
        from gitjournal.agent_hooks.screening import Screening

        screening = Screening(event, user_home(), self._options, self._started_at)
        screening.record_write_size()
        checks = screening.checks()
        if checks:
            self._seconds = max(self._seconds, MAX_TRIGGER_SECONDS)
        return bool(checks) or screening.has_other_work(), checks

    def _ask_server(self, request: "dict[str, Any]") -> bool:
        """False if no server takes the request."""
        from gitjournal import channel

        if self._name == dialects.START:
            # The briefing waits for a sync, under the hook's own settings.
            return False
        self._stage, self._route = "waiting for a server", ", through a server"
        has_check = bool(request["hook"]["check"])
        deadline = time.monotonic() + self._seconds * _SERVER_SHARE if has_check else self._deadline
        try:
            return channel.ask(
                request["hook"]["home"], request, deadline, lambda answer: self._print(answer["output"])
            )
        except channel.NoAnswer:
            self._timeout = "A server took its question and did not answer in time."
            return not has_check

    def _work_standalone(self, request: "dict[str, Any]", replies: "StandaloneReplies") -> None:
        from functools import partial

        from gitjournal.agent_hooks.run import HookRun

        run = HookRun(request)
        # A server that has just been told to follow the agent may now take the request.
        if run.report_folder() and self._ask_server(request):
            return
        if self._name == dialects.START:
            self._stage = "preparing the briefing"
        else:
            self._stage, self._route = "working with no server", ", with no server"
        question = run.record_event()
        self.problem = run.problem or self.problem
        if question:
            for reply in replies(run, question):
                self.problem = reply.get("problem") or self.problem
                self._deliver_best_reply = partial(run.deliver, reply, self._print)

    def _print(self, output: str) -> None:
        if output:
            with self._lock, open(self._stdout, "wb") as stream:
                stream.write(f"{output}\n".encode(errors="replace"))
                self._has_printed = True

    def _record_run(self) -> None:
        """Writes what `last_runs` reads."""
        client = self._client if self._client in dialects.CLIENTS else "other"
        event = self._name if self._name in dialects.EVENTS else "unknown"
        milliseconds = (time.monotonic() - self._started) * 1000
        outcome = f"{'spoke' if self._has_printed else 'was silent'} in {milliseconds:.0f} ms{self._route}"
        folder = os.path.join(user_home(), RUNS_FOLDER)
        os.makedirs(folder, exist_ok=True)
        for kind, detail in (("run", outcome), ("problem", self.problem), ("timeout", self._timeout)):
            if detail:
                file = os.path.join(folder, f"{client}.{event}.{kind}")
                # Emptying the file first would make ext4 write it to disk at once, which takes up to a millisecond.
                with open(file, "r+b" if os.path.exists(file) else "wb") as stream:
                    stream.write(json.dumps([time.time(), detail]).encode())
                    stream.truncate()


def _parse_arguments(arguments: list[str]) -> tuple[str, str | None, list[str]]:
    """The event, the client and the options."""
    words = []
    for word in arguments:
        # cmd.exe passes on the guard that follows a hook's command.
        if word in (";", "||"):
            break
        words.append(word)
    event, *options = words
    client = options.pop(0).rstrip(";") if options and not options[0].startswith("-") else None
    return event, client, options


def _redirect_stdout() -> int:
    """A descriptor for the answer. Other output is dropped, since the client could take it for one."""
    stdout, devnull = os.dup(1), os.open(os.devnull, os.O_WRONLY)
    os.dup2(devnull, 1)
    if not os.environ.get("GITJOURNAL_DEBUG"):
        os.dup2(devnull, 2)
    return stdout


def _read_input(event: str) -> bytes:
    """Standard input, truncated at the limit. The rest is read too, or the client's write would fail."""
    chunks = []
    reading = _thread.allocate_lock()

    def read() -> None:
        size = 0
        try:
            while not os.isatty(0) and (chunk := os.read(0, 1 << 16)):
                size += len(chunk)
                if size <= _MAX_INPUT_BYTES:
                    chunks.append(chunk)
        except OSError:
            pass
        reading.release()

    reading.acquire()
    _thread.start_new_thread(read, ())
    reading.acquire(timeout=_START_INPUT_SECONDS if event == dialects.START else -1)
    return b"".join(chunks)


def _describe_error(error: Exception) -> str:
    from gitjournal.errors import JournalError

    if isinstance(error, JournalError | OSError):
        return str(error)
    sys.excepthook(type(error), error, error.__traceback__)
    # Its message might quote the prompt.
    return f"Internal error: {type(error).__name__}."


class Run:
    """The outcome of one run of a hook."""

    def __init__(self, client: str, event: str, time: float, detail: str) -> None:
        self.client = client
        self.event = event
        self.time = time
        self.detail = detail


def last_runs(home: "Path", kind: str) -> "Iterator[Run]":
    """The last `run`, `problem` or `timeout` of each hook of each client. Hooks are silent, so `doctor` reads this."""
    for file in sorted((home / RUNS_FOLDER).glob(f"*.*.{kind}")):
        try:
            client, event, _ = file.name.split(".")
            when, detail = json.loads(file.read_bytes())
            yield Run(client, event, float(when), str(detail))
        except (OSError, ValueError, TypeError):
            # Another hook may be writing it.
            continue
