"""The program's entry point. It keeps imports minimal for agent hooks and for commands that a server can run."""

import io
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

    from gitjournal.agent_hooks.messages import Reply
    from gitjournal.agent_hooks.run import HookRun, Question

SERVED_COMMANDS = ("search", "why", "recent", "flags", "show")
_OTHER_HOOK_COMMANDS = ("install", "log", "pre-commit", "pre-push", "pre-receive", "post-merge")
_MAX_SERVER_SECONDS = 2.0


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="replace")
    arguments = sys.argv[1:]
    if _is_agents_hook(arguments):
        run_agents_hook(arguments[1:])
    if _may_be_served(arguments) and _run_in_server(arguments):
        return
    from gitjournal.cli.main import main as run_command

    run_command()


def run_agents_hook(arguments: list[str]) -> None:
    """Runs an agent hook and exits the process."""
    from gitjournal.agent_hooks.client import run_hook

    run_hook(arguments, _standalone_replies)


def _standalone_replies(run: "HookRun", question: "Question") -> "Iterable[Reply]":
    from gitjournal.cli.background_start import start_for_hook

    # Before the slow imports, since on a busy machine the hook's time may run out during them.
    start_for_hook(run, question)
    from gitjournal.cli.standalone_hook import replies

    return replies(run, question)


def _is_agents_hook(arguments: list[str]) -> bool:
    """Whether this is an agent hook. Unknown events count, since a usage error would block the prompt."""
    match arguments:
        case ["hook", event, *rest]:
            is_other = event in _OTHER_HOOK_COMMANDS or event.startswith(("-", ";", "||"))
            return not (is_other or {"-h", "--help"}.intersection(rest))
    return False


def _may_be_served(arguments: list[str]) -> bool:
    has_served_command = any(word in SERVED_COMMANDS for word in arguments)
    return has_served_command and arguments[0].startswith((*SERVED_COMMANDS, "--"))


def _run_in_server(arguments: list[str]) -> bool:
    """Has a running server run a read-only command, and prints the output. Returns False if none answered."""
    import os
    import shutil
    import time
    from contextlib import suppress

    from gitjournal import channel
    from gitjournal.home import user_home

    # Some Windows consoles need click to translate colour codes into Windows API calls.
    colors = [stream.isatty() and sys.platform != "win32" for stream in (sys.stdout, sys.stderr)]
    columns = shutil.get_terminal_size().columns if sys.stdout.isatty() else None
    answers: list[dict[str, str]] = []
    with suppress(channel.NoAnswer, OSError):
        request = channel.describe_caller(arguments, os.getcwd()) | {"colors": colors, "columns": columns}  # noqa: PTH109
        channel.ask(user_home(), request, time.monotonic() + _MAX_SERVER_SECONDS, answers.append)
    if not answers:
        return False
    with suppress(BrokenPipeError):
        for stream, text in ((sys.stdout, answers[0]["out"]), (sys.stderr, answers[0]["err"])):
            stream.write(text)
            stream.flush()
    return True
