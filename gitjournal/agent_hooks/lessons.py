"""What a session had to learn: the errors that its commands met, and which of them a later command overcame.

A hook's process imports this after every command, so it follows the import rules of `client`. Commands and output are
never stored. Of an error that may be offered, the text to offer is kept, and short hashes of its lines and command.
"""

import json
import os
from binascii import crc32

from gitjournal.agent_hooks.session_paths import SessionPaths
from gitjournal.triggers.errors import error_lines, error_text, is_viewer, may_hide_failure, normalize
from gitjournal.triggers.matcher import hash_words
from gitjournal.triggers.shell import parse_commands

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from gitjournal.agent_hooks.session_state import AgentSession

_LESSONS_FILE = "lessons.jsonl"
_COUNTS_FILE = "error-counts.json"
_MAX_RECORDS = 100
_MAX_COUNTS = 2_000
_MAX_WORDS = 12
_MAX_LINES = 3
_MIN_RECURRING_SESSIONS = 3
_WRITING_COMMANDS = {"add", "edit", "flag", "handoff"}


def is_relevant(home: str, session_id: str, command: str, output: str, failed: bool | None) -> bool:
    """Whether `record_command` is needed. A success needs nothing slow, so it is recorded here."""
    folder = SessionPaths(home, session_id, "").session
    if _is_closed(folder):
        return False
    if _writes_entry(command, failed):
        return True
    if errors := _errors(command, output, failed):
        # The most common failure is never a lesson.
        return "assert" not in errors[0].lower()
    if not failed:
        _record_success(folder, command)
    return False


def record_command(session: "AgentSession", command: str, output: str, failed: bool | None) -> None:
    """Records what a finished shell command says about the session's lessons."""
    if _writes_entry(command, failed):
        session.claim("wrote")
        forget(session)
    if _is_closed(session.session):
        return
    if errors := _errors(command, output, failed):
        _record_error(session, command, errors, error_text(command, output, failed))
    elif not failed:
        _record_success(session.session, command)


def overcome_errors(session: "AgentSession") -> dict[str, str]:
    """The trigger of each error worth a note, and its hashed lines. Those that most sessions met come first."""
    failures = _failures(session.session, are_overcome=True)
    counts = _read_counts(session)
    keys = [failure["key"] for failure in failures]
    failures.sort(key=lambda failure: (-counts.get(failure["key"], 0), -keys.count(failure["key"])))
    texts = {failure["key"]: failure for failure in failures}
    return {failure["trigger"]: failure["hashes"] for failure in texts.values()}


def forget(session: "AgentSession") -> None:
    """Deletes the session's errors."""
    (session.folder / _LESSONS_FILE).unlink(missing_ok=True)


def _is_closed(folder: str) -> bool:
    """Whether no reminder can come any more, so that nothing need be kept."""
    if os.environ.get("GITJOURNAL_REMIND", "").strip().lower() == "off":
        return True
    return any(os.path.exists(os.path.join(folder, fact)) for fact in ("reminded", "wrote"))


def _errors(command: str, output: str, failed: bool | None) -> list[str]:
    if failed is False and not may_hide_failure(command):
        return []
    lines = error_lines(error_text(command, output, failed))
    # With no exit code to go by, a line must also look like a report, as in `make: ...` or `npm ERR! ...`.
    return [line for line in lines if failed or "err" in line[:40].lower() or line.split()[0].endswith(":")]


def _writes_entry(command: str, failed: bool | None) -> bool:
    if failed or "gitjournal" not in command:
        return False
    for words in parse_commands(command):
        is_only_named = words[0] != "gitjournal" and is_viewer(words)
        if "gitjournal" in words and "--help" not in words and not is_only_named:
            first, *others = words[words.index("gitjournal") + 1 :] or [""]
            if _WRITING_COMMANDS.intersection(others[:3] if first.startswith("-") else [first]):
                return True
    return False


def _record_error(session: "AgentSession", command: str, errors: list[str], output: str) -> None:
    from gitjournal.agent_hooks.reminder import may_be_own_mistake, trigger_for
    from gitjournal.records.secret_scan import redact

    line = errors[0]
    if len(_read(session.session)) >= _MAX_RECORDS or not (trigger := trigger_for(line)):
        return
    key = f"{crc32(normalize(trigger).encode()):08x}"
    if _count_session(session, key) < _MIN_RECURRING_SESSIONS and may_be_own_mistake(line, output):
        return
    commands = parse_commands(command)
    suspects = [words for words in commands if not is_viewer(words) or f"{words[0]}:" in line]
    record = {
        "key": key,
        "trigger": trigger,
        # A note may answer the error by other words than those of our trigger.
        "hashes": hash_words(redact("\n".join(errors[:_MAX_LINES]))),
        "attempts": [_hashed_words(words) for words in (suspects or commands)[:_MAX_WORDS]],
    }
    _append(session.session, record)


def _count_session(session: "AgentSession", key: str) -> int:
    """Counts this session once among those that met the error, and returns their number."""
    counts = _read_counts(session)
    if session.claim(f"error-{key}"):
        # The most recent errors are kept.
        counts[key] = counts.pop(key, 0) + 1
        temporary = session.folder / f"error-{key}.counts"
        temporary.write_text(json.dumps(dict(list(counts.items())[-_MAX_COUNTS:])))
        temporary.replace(session.home / _COUNTS_FILE)
    return counts.get(key, 1)


def _record_success(folder: str, command: str) -> None:
    """Marks the errors of earlier commands that were much like this one as overcome."""
    if not (pending := _failures(folder, are_overcome=False)):
        return
    successes = [
        _hashed_words(words) for words in parse_commands(command) if not {"--version", "--help"} & set(words)
    ]
    for record in pending:
        if any(_is_retry(attempt, success) for attempt in record["attempts"] for success in successes):
            _append(folder, {"overcome": record["key"]})


def _hashed_words(words: list[str]) -> list[int]:
    """Whether the command is a viewer, then its program and operands as hashes too short to give the words back."""
    operands = [word.rstrip("/").rpartition("/")[2] for word in words[1:] if not word.startswith("-")]
    names = [words[0].rstrip("0123456789."), *operands[:_MAX_WORDS]]
    return [is_viewer(words), *(crc32(name.encode(errors="replace")) & 0xFFF for name in names)]


def _is_retry(attempt: list[int], success: list[int]) -> bool:
    """Whether the success has half of the attempt's words. Looking at a file does not retry running it."""
    words = set(attempt[1:])
    return success[0] <= attempt[0] and 2 * len(words.intersection(success[1:])) >= len(words)


def _failures(folder: str, *, are_overcome: bool) -> "list[dict[str, Any]]":
    records = _read(folder)
    overcome = {record.get("overcome") for record in records}
    return [record for record in records if "key" in record and (record["key"] in overcome) == are_overcome]


def _read(folder: str) -> "list[dict[str, Any]]":
    try:
        with open(os.path.join(folder, _LESSONS_FILE), "rb") as file:
            return [json.loads(line) for line in file]
    except (FileNotFoundError, ValueError):
        return []


def _append(folder: str, record: "dict[str, Any]") -> None:
    with open(os.path.join(folder, _LESSONS_FILE), "ab", buffering=0) as file:
        file.write(json.dumps(record).encode() + b"\n")


def _read_counts(session: "AgentSession") -> dict[str, int]:
    """For the hash of each recent error, the number of sessions that met it."""
    try:
        return dict(json.loads((session.home / _COUNTS_FILE).read_bytes()))
    except (FileNotFoundError, ValueError, TypeError):
        return {}
