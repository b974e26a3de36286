"""Runs the installed `git`, always with a time limit and never with a prompt.

Settings and variables that would change gitjournal's behaviour are overridden. Identity, signing, credentials,
proxies, `insteadOf` and git's safety checks are left as the user set them.
"""

import errno
import os
import re
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from gitjournal.errors import JournalError, Misconfigured, disk_errors

_DROPPED_VARIABLES = re.compile(
    # Set under a git hook or `git rebase --exec`. They would point our commands at that repository.
    r"GIT_(DIR|COMMON_DIR|WORK_TREE|INDEX_FILE|NAMESPACE|PREFIX|QUARANTINE_PATH|SHALLOW_FILE"
    r"|OBJECT_DIRECTORY|ALTERNATE_OBJECT_DIRECTORIES"
    # These change what a command reads, matches, writes or prints. Other names may be a credential helper's.
    r"|CONFIG|\w+_PATHSPECS|(AUTHOR|COMMITTER)_DATE|INDEX_VERSION|ATTR_SOURCE|NOTES_\w+|DIFF_OPTS|EXTERNAL_DIFF"
    r"|PROGRESS_DELAY|CURL_VERBOSE|REDIRECT_\w+|TEST_\w+)"
)
_TRACE_SWITCH = re.compile(r"GIT_TRACE(?!2_(ENV_VARS|CONFIG_PARAMS))\w*")
# Without these, the `trace2.*` settings apply, and may write among the errors.
_NO_TRACES = {"GIT_TRACE2": "0", "GIT_TRACE2_EVENT": "0", "GIT_TRACE2_PERF": "0"}
_FIXED_VARIABLES = {
    "GIT_TERMINAL_PROMPT": "0",
    "GCM_INTERACTIVE": "never",
    "SSH_ASKPASS_REQUIRE": "never",
    # `git status` would otherwise take the index lock, and fail a person's own command at random.
    "GIT_OPTIONAL_LOCKS": "0",
    # dulwich reads neither SHA-256 journals nor reftable ones.
    "GIT_DEFAULT_HASH": "sha1",
    "GIT_DEFAULT_REF_FORMAT": "files",
    # Failures are classified by their English messages.
    "LANGUAGE": "en",
    # Replace refs and grafts show a history that neither dulwich nor any teammate sees.
    "GIT_NO_REPLACE_OBJECTS": "1",
    "GIT_GRAFT_FILE": "",
}
_FIXED_SETTINGS = {
    # Before git 2.42 this overrides the variable above.
    "core.useReplaceRefs": "false",
    # A remote's refusal is classified by its text, and shown to the user.
    **dict.fromkeys(("color.ui", "color.remote", "color.push", "color.transport", "color.advice"), "never"),
    "i18n.commitEncoding": "UTF-8",
    "i18n.logOutputEncoding": "UTF-8",
    # `git status` reads these too, and fails if the order file is missing.
    "diff.orderFile": "/dev/null",
    "diff.renameLimit": "1000",
    "status.renameLimit": "1000",
    "status.renames": "true",
}
# Not applied to a code checkout, where the user's settings control how files are stored and which are ignored.
_JOURNAL_SETTINGS = {
    # Only what the journal itself says may hide a file, convert it, or rename an author.
    **dict.fromkeys(("core.excludesFile", "core.attributesFile", "mailmap.file", "mailmap.blob"), ""),
    "core.autocrlf": "false",
    "core.safecrlf": "false",
    "core.eol": "lf",
    # Each of these could keep a hand edit from `git status`.
    "core.fsmonitor": "",
    "core.ignoreStat": "false",
    "core.untrackedCache": "false",
    # The form of the index, packs and HEAD that we read without git. `feature.manyFiles` changes the first.
    "index.version": "2",
    "index.skipHash": "false",
    "core.splitIndex": "false",
    "pack.indexVersion": "2",
    "core.preferSymlinkRefs": "false",
    # Hooks that were set for all repositories were written for code. The clone's own still run.
    "core.hooksPath": ".git/hooks",
    # Purged text would survive in the log of a scratch ref, or in a pack that is too large to be rewritten.
    "core.logAllRefUpdates": "true",
    "gc.bigPackThreshold": "0",
    # The objects of a write that is under way are not reachable yet.
    "gc.pruneExpire": "2.weeks.ago",
    # A fetch or push moves one branch, and does nothing else.
    **dict.fromkeys(
        (
            *("fetch.prune", "fetch.pruneTags", "fetch.writeCommitGraph", "submodule.recurse"),
            *("remote.origin.prune", "remote.origin.pruneTags", "remote.origin.mirror"),
            *("push.negotiate", "push.useForceIfIncludes"),
        ),
        "false",
    ),
    # A remote that takes no options refuses the whole push.
    "push.pushOption": "",
}
_COMMANDS_WITH_HOOKS = {"clone", "fetch", "push", "checkout", "gc", "init", "symbolic-ref", "update-ref"}

NO_WINDOW: int = getattr(subprocess, "CREATE_NO_WINDOW", 0)
"""Every child's `creationflags`. On Windows, a process with no console would open a window for each child."""

_SILENCE_PER_TRANSFER_SECOND = 3
_LOCAL_SECONDS = 600.0
_URL_CREDENTIALS = re.compile(r"(?<=://)[^/\s:]*:[^/\s]*@|(?:(?<=https://)|(?<=http://))[^/\s]*@")
_DISK_FULL = re.compile(r"^(?!remote:).*(No space left on device|Disk quota exceeded|Out of diskspace)", re.M)


def _parameters(settings: Mapping[str, str]) -> str:
    """Settings as `git -c` passes them on. They override every file, and do not reach a remote on this machine."""
    return " ".join(
        "=".join("'" + text.replace("'", "'\\''") + "'" for text in item) for item in settings.items()
    )


_PARAMETERS = {False: _parameters(_FIXED_SETTINGS), True: _parameters(_FIXED_SETTINGS | _JOURNAL_SETTINGS)}


def _environment(folder: Path, arguments: tuple[str, ...], *, is_journal: bool) -> dict[str, str]:
    """The user's variables, without those that would change git's behaviour, plus our fixed settings."""
    inherited = {name: value for name, value in os.environ.items() if _is_inherited_variable(name, value)}
    parameters = [inherited.get("GIT_CONFIG_PARAMETERS", ""), _PARAMETERS[is_journal]]
    if is_journal and _COMMANDS_WITH_HOOKS.intersection(arguments):
        hooks = _hooks_for_all_repositories(folder)
        parameters += (_parameters({f"{hook}.enabled": "false"}) for hook in hooks)
    return (
        _NO_TRACES
        | inherited
        | _FIXED_VARIABLES
        | ({"GIT_ATTR_NOSYSTEM": "1"} if is_journal else {})
        | {"GIT_CONFIG_PARAMETERS": " ".join(parameters).strip()}
    )


def _hooks_for_all_repositories(folder: Path) -> list[str]:
    """Each `hook.NAME` outside the clone's configuration. Git 2.54 runs these whatever `core.hooksPath` says."""
    listed = try_git(
        folder, "config", "-z", "--show-scope", "--name-only", "--get-regexp", r"^hook\..+\.event$"
    )
    fields = listed.text.split("\0")
    return [
        key.removesuffix(".event")
        for scope, key in zip(fields[::2], fields[1::2], strict=False)
        if scope not in ("local", "worktree")
    ]


def _is_inherited_variable(name: str, value: str) -> bool:
    if _TRACE_SWITCH.fullmatch(name):
        # A trace to a file does no harm. Any other would be read as git's answer.
        return Path(value).is_absolute() and not value.startswith(("/dev/std", "/dev/fd/", "/proc/"))
    return not _DROPPED_VARIABLES.fullmatch(name)


class GitTimeout(JournalError):
    """A git command was stopped for taking too long."""

    code = "SYNC_ERROR"


@dataclass
class Timeouts:
    """How long to wait for a remote. Another thread may bring `deadline` forward to end the wait."""

    quiet_seconds: float = 20.0
    """The longest silence, unless a long transfer came before it. There is no limit while git reports progress."""
    deadline: float = float("inf")
    """When to give up, on the `time.monotonic` clock."""
    grace_seconds: float = 0.0
    """More time, for when the remote is answering and the work turns out to take several pushes."""

    def use_grace(self) -> None:
        """Extends the deadline by `grace_seconds`, once."""
        self.deadline += self.grace_seconds
        self.grace_seconds = 0.0

    def end_within(self, seconds: float) -> "Timeouts":
        """Brings the deadline forward to at most `seconds` from now."""
        self.deadline = min(self.deadline, time.monotonic() + seconds)
        return self

    def seconds_left(self) -> float:
        return max(0.0, self.deadline - time.monotonic())


@dataclass(frozen=True)
class GitResult:
    """A git command's exit status, its output, and its stderr without credentials."""

    status: int
    output: bytes
    errors: str

    @property
    def text(self) -> str:
        return self.output.decode("utf-8", "surrogateescape")


def without_credentials(text: str) -> str:
    """The text with passwords and tokens taken out of its URLs."""
    return _URL_CREDENTIALS.sub("", text)


def check_disk_space(folder: Path, errors: str) -> None:
    """Raises the usual disk-full error if git's stderr reports a full disk."""
    if _DISK_FULL.search(errors):
        with disk_errors():
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC), str(folder))


def git(folder: Path, *arguments: str, stdin: bytes = b"", variables: Mapping[str, str] | None = None) -> str:
    """The output of a local command that is expected to succeed."""
    result = try_git(folder, *arguments, stdin=stdin, variables=variables)
    if result.status != 0:
        check_disk_space(folder, result.errors)
        raise JournalError(
            f"git {arguments[0]} failed in {folder}: {result.errors}",
            "Fix what git reports, then try again. If that folder is a journal, run `gitjournal doctor --fix`.",
        )
    return result.text


def try_git(
    folder: Path,
    *arguments: str,
    stdin: bytes = b"",
    variables: Mapping[str, str] | None = None,
    seconds: float = _LOCAL_SECONDS,
    is_journal: bool = True,
) -> GitResult:
    """Runs a local command, and leaves its exit status to the caller. Raises `GitTimeout` after `seconds`.

    In a repository that is not a journal, the user's settings for files and hooks apply.
    """
    with _start(folder, arguments, variables, subprocess.PIPE, is_journal=is_journal) as process:
        try:
            output, errors = process.communicate(stdin, timeout=seconds)
        except subprocess.TimeoutExpired:
            raise GitTimeout(f"git {arguments[0]} did not finish in {seconds:.0f} s.", "Try again.") from None
        finally:
            _stop(process)
    return GitResult(process.returncode, output, _decode_errors(errors))


def try_remote_git(
    folder: Path, *arguments: str, timeouts: Timeouts, variables: Mapping[str, str]
) -> GitResult:
    """Runs a command that reaches a remote.

    Raises `GitTimeout` at the deadline, or if it is silent for too long.
    """
    # A file, not a pipe: its growth shows progress, and a lingering ssh master cannot block us by keeping it open.
    with tempfile.TemporaryFile() as errors, _start(folder, arguments, variables, errors) as process:
        try:
            output = _wait_while_progressing(process, errors, timeouts)
        finally:
            _stop(process)
        errors.seek(0)
        return GitResult(process.returncode, output, _decode_errors(errors.read()))


def _wait_while_progressing(
    process: "subprocess.Popen[bytes]", errors: IO[bytes], timeouts: Timeouts
) -> bytes:
    written = 0
    started = last_progress = time.monotonic()
    while True:
        with suppress(subprocess.TimeoutExpired):
            return process.communicate(timeout=0.1)[0]
        if (size := os.fstat(errors.fileno()).st_size) != written:
            written = size
            last_progress = time.monotonic()
        # After a long transfer, git silently verifies the data for about as long again.
        silence = max(timeouts.quiet_seconds, _SILENCE_PER_TRANSFER_SECOND * (last_progress - started))
        if time.monotonic() > min(timeouts.deadline, last_progress + silence):
            raise GitTimeout("It did not answer in time.", "Try again.")


def _start(
    folder: Path,
    arguments: tuple[str, ...],
    variables: Mapping[str, str] | None,
    errors: int | IO[bytes],
    *,
    is_journal: bool = True,
) -> "subprocess.Popen[bytes]":
    try:
        return subprocess.Popen(
            ["git", "-C", str(folder), *arguments],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=errors,
            env=_environment(folder, arguments, is_journal=is_journal) | dict(variables or {}),
            # With no terminal of its own, ssh fails at once where it would ask for a password.
            start_new_session=True,
            creationflags=NO_WINDOW,
        )
    except FileNotFoundError:
        raise Misconfigured(
            "git is not installed, or is not on PATH.",
            "Install git 2.31 or later: https://git-scm.com/downloads",
        ) from None


def _stop(process: "subprocess.Popen[bytes]") -> None:
    """Stops git and its helpers, with SIGTERM first so that git removes its own lock files."""
    if process.poll() is not None:
        return
    if sys.platform == "win32":
        subprocess.run(
            ["taskkill", "/F", "/T", "/PID", str(process.pid)],
            capture_output=True,
            check=False,
            creationflags=NO_WINDOW,
        )
        return
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(process.pid, signal.SIGTERM)
        with suppress(subprocess.TimeoutExpired):
            process.wait(0.5)
        os.killpg(process.pid, signal.SIGKILL)


def _decode_errors(errors: bytes) -> str:
    return without_credentials(errors.decode("utf-8", "replace").strip())
