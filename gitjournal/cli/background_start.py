"""Decides whether a hook or a command that worked alone starts the background process, and starts it."""

import json
import os
import re
import sys
import time
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

import click

from gitjournal.cli.settings import hook_settings
from gitjournal.errors import JournalError
from gitjournal.git.locks import is_held
from gitjournal.journal.settings import Settings

if TYPE_CHECKING:
    from gitjournal.agent_hooks.run import HookRun, Question
    from gitjournal.calls.context import CallContext

FIRST_CALLER = "_GITJOURNAL_FIRST_CALLER"
"""The variable that tells the new process what to load first."""
PROMPT, FILES = "prompt", "files"
_MIN_FILES = 1_000
_MIN_COMMITS = 2_000
_RETRY_SECONDS = 60.0
# The process outlives its starter and answers others, so it gets only what Python, git and a model's download need.
_INHERITED = re.compile(
    r"(?!.*TOKEN)(PATH|PATHEXT|HOME\w*|USER\w*|LOGNAME|EMAIL|LANG|LC_\w+|TZ|TE?MP|TMPDIR|XDG_\w+|PYTHON\w+"
    r"|GIT_(CONFIG|COMMITTER|EXEC_PATH)\w*|(DY)?LD_LIBRARY_PATH|HF_\w+|\w+_PROXY|SSL_CERT_\w+|\w+_CA_BUNDLE"
    r"|SYSTEM\w+|WINDIR|COMSPEC|(LOCAL)?APPDATA|PROGRAM\w+)",
    re.IGNORECASE,
)


class ProcessFiles:
    """The files of the background process that would answer this process."""

    def __init__(self, home: Path) -> None:
        from gitjournal import channel

        self.card = home / channel.SERVERS_FOLDER / channel.background_card_name()
        self.lock = self.card.with_suffix(".lock")
        self.attempt = self.card.with_suffix(".attempt")
        """Exists from a start until the process has answered or ended normally, so a failure is not soon repeated."""

    @property
    def is_running(self) -> bool:
        return self.lock.exists() and is_held(self.lock)

    @property
    def was_just_started(self) -> bool:
        return self.attempt.exists() and 0 <= time.time() - self.attempt.stat().st_mtime < _RETRY_SECONDS


def is_allowed(settings: Settings) -> bool:
    return settings.background and os.environ.get("CI", "").lower() in ("", "0", "false")


def purpose_of(run: "HookRun", question: "Question") -> str:
    """`PROMPT` or `FILES` if the question needs recall, and otherwise the name of its event."""
    return FILES if question.request.get("touches") else run.event.name


def start_for_hook(run: "HookRun", question: "Question") -> None:
    if (purpose := purpose_of(run, question)) not in (PROMPT, FILES):
        return
    with suppress(JournalError, OSError, click.UsageError):
        settings = hook_settings(run.options, os.environ, question.folder)
        if is_allowed(settings) and settings.recall in ("auto", purpose):
            _start(settings, run.options, purpose)


def start_for_command(context: "CallContext", name: str) -> None:
    """Starts the process if the journal or the history is large, unless an MCP server runs here."""
    settings = context.settings
    with suppress(JournalError, OSError):
        if is_allowed(settings) and ((name == "why" and _has_long_history(context)) or _is_large(context)):
            from gitjournal.channel import running_servers

            if not any(
                card.serves(str(context.checkout.root)) for card in running_servers(str(settings.home))
            ):
                _start(settings, sys.argv[1:], name)


def _is_large(context: "CallContext") -> bool:
    from gitjournal.git.index_file import file_count

    return file_count(context.open_team().repository.git_dir / "index") >= _MIN_FILES


def _has_long_history(context: "CallContext") -> bool:
    from gitjournal.recall.files import commit_index

    reach = index.follow() if (index := commit_index(context)) else None
    return reach is not None and len(reach.numbers) + len(reach.unread) >= _MIN_COMMITS


def _start(settings: Settings, arguments: list[str], purpose: str) -> None:
    from gitjournal.channel import describe_caller
    from gitjournal.integrations.detached import start_detached

    files = ProcessFiles(settings.home)
    if files.was_just_started or files.is_running:
        return
    files.card.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    files.attempt.touch()
    caller = describe_caller(arguments, str(settings.folder)) | {"purpose": purpose}
    start_detached(
        "gitjournal.cli.background_server",
        str(settings.home),
        variables={FIRST_CALLER: json.dumps(caller), "OPENBLAS_NUM_THREADS": "1"},
        inherited={name: value for name, value in os.environ.items() if _INHERITED.fullmatch(name)},
        # Windows cannot delete a process's working folder, and no system can unmount it.
        folder=Path(sys.executable).anchor,
    )
