"""The reminder to write something down: what counts as a lesson, and its text.

`run` imports this before it knows whether the journal is needed, so the journal lookups are in `reply`.
"""

import json
import re
from collections.abc import Sequence

from gitjournal.records.text import without_tags
from gitjournal.triggers.errors import message_of, normalize, stable_parts
from gitjournal.triggers.matcher import why_too_broad

_MIN_FILES = 3
_MIN_EDITS = 6
_MIN_LINES = 30
_MIN_MESSAGE_WORDS = 4
_MAX_TRIGGER_CHARACTERS = 120
_CORRECTION_CHARACTERS = 400

REMINDER_OPENING = "A reminder from gitjournal"
"""Identifies the reminder when a client hands it back as a prompt."""
STALE_NOTES_HEADING = (
    "These edits changed code that these quoted notes cite. Supersede any that is no longer true:"
)
UNRATED_NOTES_HEADING = (
    "You were shown these quoted notes. If one changed what you did, rate it `helped` with team_rate_entry or "
    "`gitjournal rate`. If one proved false, rate it `wrong` and say why. Leave the others unrated:"
)

_REJECTION = (
    r"(?:no+|nope|wrong|stop|wait|actually|(?:that|this)(?:'s| is) (?:wrong|not \w+)|not (?:like )?that)"
    r" ?[,.!:;\u2013\u2014-](?!.{0,12}\b(?:thanks|worry|bother|need|fine|that's all))"
    r".*\b(?:always|never(?! mind)|use|instead|must|should(?:n't)?|(?:don't|do not) (?!know|think|mind|care|see))"
)
_RULE = (
    r"\b(?:i (?:already |just )?told you|from now on|you (?:should|must) (?:always|never)|stop using"
    r"|we (?:always|never|don't|do not) (?:use|run|edit|commit|push))\b"
    r"|(?:^|[.!] )(?:please |remember[,:]? (?:to )?)?"
    r"(?:always \w|never (?!mind)|(?:don't|do not) (?:ever |use .{1,60}\b(?:use|instead|here)\b)|use \S+,? not )"
)
_ASSERTION = (
    r"(?i)assert|^(?:--- )?fail(?:ed)?\b|^error: test|\bexpect\(|expected:? .*\b(?:got|but was|received)\b"
)
_MISSING_FILE = (
    r"(?i)no such file|(?:file|directory|path) not found|can't open file|cannot find (?:the )?path|did not match any"
    r"|cannot find module '[./]"
)
_MISSING_DEPENDENCY = r"\.(?:h|hpp|so)\b|bad interpreter|find -l|\bspawn\b|\bexec\b"
_CODE_BUG = (
    r"\b(?:Name|UnboundLocal|Syntax|Indentation|Tab|Type|Attribute|Key|Index|Value|ZeroDivision|Reference|Range"
    r"|Recursion)Error:|\b(?:NullPointer|\w*IndexOutOfBounds|ClassCast)Exception|panicked at|^panic: runtime"
    r"|syntax error|parse error|error(?:\[E| TS| CS)(?!0432|0463|0554|0658|2307)\d"
    r"|\.(?:c|cc|cpp|java|go|pyi?):\d+:(?!.*(?:No such file|does not exist|module|go\.sum|requires|not supported))"
)
_ENVIRONMENT_VARIABLE = r"\b[A-Z]+_[A-Z_]+\b"
_SHELL_PREFIX = r"^(?:\S*/)?-?(?:ba|z|da)?sh: (?:line \d+: |\d+: )?"
# Words that differ from one run to the next: masked secrets, times, durations, ids, and a secret option's value.
_VARIABLE_WORD = (
    r"\S*(?:\0|\d\d:\d\d|\d{6}|(?=[a-f]*\d)[0-9a-f]{12})\S*|(?<!\S)\(?[\d.]+m?s\b\S*|^#\d+ [\d.]*"
    r"|(?<!\S)['\"]?--?[\w-]*(?:password|passphrase|token|secret|key)[= ].*"
)


def is_substantial(*, files: int, edits: int, lines: int) -> bool:
    """Whether a session's edits reach any of the thresholds."""
    return files >= _MIN_FILES or edits >= _MIN_EDITS or lines >= _MIN_LINES


def is_correction(prompt: str, *, is_first: bool) -> bool:
    """Whether the user rejects what the agent did and says what to do, or states a rule after the task was set."""
    text = " ".join(prompt[:_CORRECTION_CHARACTERS].lower().replace("\u2019", "'").split())
    return bool(re.match(_REJECTION, text) or (not is_first and re.search(_RULE, text)))


def trigger_for(line: str) -> str | None:
    """A `when_error` text that matches the error's line in later runs too. None if the error can be no lesson."""
    from gitjournal.records.secret_scan import REDACTED, redact

    if re.search(_ASSERTION, line):
        return None
    message = re.sub(_SHELL_PREFIX, "", message_of(redact(line))).replace(REDACTED, "\0")
    if _is_missing_file(message) and (re.search(r"[/\\]", message) or len(stable_parts(message)) > 1):
        # Without its path, it would match every missing file.
        return None
    name, _, rest = message.partition(": ")
    # Other versions and wrappers give the same message under another name. A library's name is distinctive, though.
    if re.fullmatch(r"\w+(?:Error|Exception)", name):
        text = _stable_text(rest, line)
        if text and len(text.split()) >= _MIN_MESSAGE_WORDS:
            return text
    return _stable_text(message, line)


def _stable_text(message: str, line: str) -> str | None:
    """The longest part of the message that is the same in every run, and that is distinctive."""
    parts = [" ".join(stable_parts(part)) for part in re.split(_VARIABLE_WORD, message)]
    for part in sorted(parts, key=len, reverse=True):
        is_long = len(part) > _MAX_TRIGGER_CHARACTERS
        text = part[:_MAX_TRIGGER_CHARACTERS].rpartition(" ")[0] if is_long else part
        if not why_too_broad("error", text):
            return text if normalize(text) in normalize(line) else None
    return None


def may_be_own_mistake(line: str, output: str) -> bool:
    """Whether the error looks like a mistyped path or a bug in the code being written."""
    if re.search(_ENVIRONMENT_VARIABLE, line) and re.match("(?:Key|Value)Error", message_of(line)):
        return False
    if re.search(r"(?m)^E +assert |AssertionError|^--- FAIL", output) and not re.search(r"\wError:", line):
        # What a failing test logs is part of its failure.
        return True
    last_frame = "".join(re.findall(r'(?m)^ *File "(.*?)", line', output)[-1:])
    if "-packages" in last_frame:
        return _is_missing_file(line)
    is_in_inline_script = last_frame in ("<string>", "<stdin>") and not re.search("Import|Module", line)
    return is_in_inline_script or _is_missing_file(line) or bool(re.search(_CODE_BUG, line))


def reminder_text(*, errors: Sequence[str], was_corrected: bool, has_edited: bool) -> str:
    """The reminder, with a paragraph for each thing that the session had to learn."""
    lines = [f"{REMINDER_OPENING}, the team's shared memory, given once: this session has recorded nothing."]
    if errors:
        lines.append(
            "It overcame the errors below, which are quoted from output. If a teammate could meet them, write what "
            "fixed them with team_create_entry, and pass on these triggers so that the error brings the note. Add "
            "`when_running` if a command should be avoided."
        )
        lines += [f"when_error: {without_tags(json.dumps(error))}" for error in errors]
    if was_corrected:
        lines.append(
            "The user corrected you. If that is a rule for the whole team, write it in your own words with "
            "team_create_entry, and set `when_running`, `when_editing` or `when_adding` to the mistake."
        )
    if has_edited:
        lines.append(
            "It made substantial edits. If you learnt what the code will not tell the next person (a decision and "
            "its reason, a root cause, a dead end), write it with team_create_entry. If the work is unfinished, "
            "hand it off with team_hand_off or `gitjournal handoff`."
        )
    lines.append(
        "Otherwise say in one line that there is nothing to record. Write no list of the changes, and nothing that "
        "gitjournal showed you."
    )
    return "\n".join(lines)


def _is_missing_file(line: str) -> bool:
    return bool(re.search(_MISSING_FILE, line)) and not re.search(_MISSING_DEPENDENCY, line)
