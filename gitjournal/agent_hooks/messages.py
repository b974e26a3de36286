"""The request that a hook sends to recall, and the reply."""

from collections.abc import Callable
from typing import TypedDict


class Touch(TypedDict, total=False):
    """A file that the agent has read or edited."""

    path: str
    lines: list[int]
    """The first and last line that were read."""
    changed: int
    """About how many lines an edit changed. Absent for a read."""
    texts: list[str]
    """What an edit put in the file, or else what it took out."""


class Check(TypedDict):
    """A tool call that may set off triggers. The command, output and edits are those of a matcher's `Action`."""

    folder: str
    command: str
    output: str
    edits: list[tuple[str, str]]
    removed: dict[str, str]
    candidates: list[str]
    """The keys that the index gave."""
    started: float
    """When the hook started, as a Unix time."""


class Request(TypedDict, total=False):
    session_started: float
    """As a Unix time."""
    shown: dict[str, int]
    """The keys of the notes in the agent's context, and the characters that each took."""
    seconds: float
    catalog_only: bool
    """Asks only for flags, citing notes and the commits of files, which take no search index to find."""
    prompt: str
    touches: list[Touch]
    seen_ids: list[int]
    """The entries that the agent has just written or read through our tools."""
    wants_briefing: bool
    notes_with_briefing: bool
    """Set if the briefing replaces a missed start, where it must not displace the first prompt's or file's notes."""
    check: Check
    may_warn: Callable[[str], bool]
    """Before a tool: whether the warning with this key may still hold an action in this session."""
    edited: list[str]
    """When the agent stops: the files that it has edited, if the edits are substantial."""
    errors: dict[str, str]
    """The trigger of each error that it overcame, and the error's lines."""
    was_corrected: bool
    shown_ids: list[int]
    """The entries that it was given during the session, the latest first."""
    base: str | None
    """The checkout's commit at the first edit."""


class Note(TypedDict):
    key: str
    """Changes when the note does."""
    entry_key: str
    """Differs from `key` for an inbox item, whose entry then need not come as a note too."""
    id: int | str
    line: str
    text: str
    """The part of the line that quotes the note."""


class Hold(TypedDict):
    text: str
    notes: list[Note]
    ids: list[int]
    """The entries that hold the action, including those with no room for a note."""
    warnings: list[str]
    """The key of each of these entries' warnings. Empty for a block."""


class Reply(TypedDict, total=False):
    preface: str
    notes: list[Note]
    answers_error: bool
    known: list[str]
    """The keys of notes that the agent has already seen elsewhere."""
    hold: Hold
    dismissed: list[str]
    """The candidates that have nothing to say in this session and folder."""
    repeated: list[str]
    """The keys of the warnings that match an action which now goes ahead."""
    usage_folder: str
    """Where the journal counts what is delivered."""
    briefing: str
    briefing_ids: list[int]
    reminder: str
    head: str | None
    is_recalled: bool
    """Whether recall was asked, and so may find more with the search indexes."""
    problem: str
