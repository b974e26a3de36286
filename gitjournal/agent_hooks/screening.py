"""Decides in the hook's own process whether a tool call may set off a trigger that its session has not dealt with.

Most calls end here, so this follows the rule in `client`. It shares its files with `session_state`.
"""

import os
from functools import cached_property

from gitjournal.agent_hooks import dialects
from gitjournal.agent_hooks.session_paths import BRIEFING_ASKED, SessionPaths, file_name
from gitjournal.agent_hooks.tool_call import EDITS, READS, ToolCall, checkout_root, join_words
from gitjournal.triggers import index
from gitjournal.triggers.matcher import Action
from gitjournal.triggers.shell import FOLDER_COMMANDS, parse_commands, parse_places

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from gitjournal.agent_hooks.messages import Check

_READING_COMMANDS = {
    *("search", "why", "show", "recall", "recent", "flags", "inbox", "briefing", "history"),
    *("status", "stats", "tags", "graph", "check", "guard", "--help", "--version"),
}
# A review can make an entry apply without changing the index.
_DISMISSAL_SECONDS = 300


def error_note_key(key: str) -> str:
    """An error brings its note even if the context has had that note for another reason."""
    return f"error-{file_name(key)}"


class Screening:
    def __init__(self, event: dialects.Event, home: str, options: list[str], hook_started: float) -> None:
        self._event = event
        self._home = home
        self._options = options
        self._started = hook_started
        self._call = ToolCall(event)
        self._root = checkout_root(os.path.realpath(event.folder))
        self._is_before = event.name == dialects.BEFORE_TOOL

    def checks(self) -> "list[Check]":
        """What to ask the journal of each checkout. None is asked if the index shows that it has nothing new to say.

        An action that goes ahead here despite an earlier warning is counted as an override.
        """
        if os.environ.get("GITJOURNAL_RECALL", "").strip().lower() == "off":
            return []
        checks: list[Check] = []
        matched: list[str] = []
        for root, action in self._planned_actions() if self._is_before else self._errors():
            folder = os.path.abspath(self._event.folder) if root == self._root else root
            keys = index.candidates(self._home, action, _named_journal(self._options, folder))
            if keys is None or not all(self._is_dealt_with(key, folder) for key in keys):
                check: Check = {
                    "folder": folder,
                    "command": action.command,
                    "output": action.output,
                    "edits": list(action.edits),
                    "removed": action.removed,
                    "candidates": keys or [],
                    "started": self._started,
                }
                checks.append(check)
            matched += keys or ()
        if self._is_before and not checks:
            for key in matched:
                self._paths.count_override(key)
        return checks

    def has_other_work(self) -> bool:
        """Whether the call matters apart from triggers. Most commands do not."""
        if self._is_before:
            return False
        call = self._call
        if call.is_patch or any(call.printed_files()) or self._has_moved():
            return True
        if self._event.may_miss_start and not os.path.exists(
            os.path.join(self._paths.session, BRIEFING_ASKED)
        ):
            return True
        if not call.command:
            # VS Code ignores a hook's matcher, and runs it after every tool.
            return call.name in READS | EDITS or call.gives_entries
        from gitjournal.agent_hooks import lessons

        return lessons.is_relevant(self._home, self._event.session_or_day, call.command, *call.result())

    def record_write_size(self) -> None:
        """Counts the lines that a whole-file write will change, since the old text is gone after it."""
        if not (self._is_before and self._call.writes_whole_file):
            return
        for path, added, removed in self._call.changes:
            try:
                os.makedirs(self._paths.agent, exist_ok=True)
                with open(self._paths.write_size_file(path), "wb") as stream:
                    stream.write(b"%d" % (max(added.count("\n"), removed.count("\n")) + 1))
            except OSError:
                # The triggers must still be checked.
                return

    def _planned_actions(self) -> "Iterator[tuple[str, Action]]":
        """What the call would do in each checkout that it changes."""
        commands = self._by_checkout(self._command())
        edits: dict[str, list[tuple[str, str]]] = {}
        removed: dict[str, dict[str, str]] = {}
        for path, added, removed_lines in self._call.changes:
            for root in dict.fromkeys([checkout_root(path, self._root), self._root]):
                if path.startswith(prefix := os.path.join(root, "")):
                    relative = path[len(prefix) :].replace(os.sep, "/") + ("/" if os.path.isdir(path) else "")
                    edits.setdefault(root, []).append((relative, added))
                    texts = removed.setdefault(root, {})
                    texts[relative] = f"{texts.get(relative, '')}{removed_lines}\n"
        for root in sorted({**commands, **edits}, key=lambda root: root != self._root):
            yield root, Action(commands.get(root, ""), edits=edits.get(root, ()), removed=removed.get(root))

    def _by_checkout(self, command: str) -> dict[str, str]:
        """The part of the command line that runs in each checkout."""
        if not command:
            return {}
        roots: dict[tuple[str, ...], str] = {}
        parts: dict[str, list[list[str]]] = {}
        may_move = any(mark in command for mark in ("cd", "pushd", "ocation", "-C"))
        for folders, words in parse_places(command) if may_move else ():
            if words[0].lower() not in FOLDER_COMMANDS:
                if (key := tuple(folders)) not in roots:
                    roots[key] = self._root_after(folders)
                parts.setdefault(roots[key], []).append(words)
        if len(parts) > 1:
            return {root: "\n".join(map(join_words, commands)) for root, commands in parts.items()}
        return {next(iter(parts), None) or self._root_after([]): command}

    def _root_after(self, folders: list[str]) -> str:
        """The checkout whose lessons apply after these `cd` commands.

        It is the session's own for a repository inside that one, and for a folder that is unknown or in no checkout.
        """
        folder = self._call.resolve(folders)
        if not folder or "\0" in folder or os.path.normpath(folder) == self._event.folder:
            return self._root
        root = checkout_root(os.path.realpath(folder), self._root)
        is_inside = root.startswith(os.path.join(self._root, ""))
        return self._root if is_inside and os.path.lexists(os.path.join(self._root, ".git")) else root

    def _errors(self) -> "Iterator[tuple[str, Action]]":
        if not (self._call.command and self._event.takes_context):
            return
        from gitjournal.triggers.errors import error_text

        output, failed = self._call.result()
        if text := error_text(self._call.command, output, failed):
            for root in self._by_checkout(self._call.command):
                yield root, Action(output=text)

    def _command(self) -> str:
        """The command line without the gitjournal commands that only read, which must always be able to run."""
        call = self._call
        if "gitjournal" not in call.command:
            return call.command
        commands = list(zip(parse_commands(call.command), parse_places(call.command), strict=True))
        others = [wrapped for words, (_, wrapped) in commands if not _only_reads_journal(words)]
        return call.command if len(others) == len(commands) else "\n".join(map(join_words, others))

    @cached_property
    def _paths(self) -> SessionPaths:
        return SessionPaths(self._home, self._event.session_or_day, self._event.subagent)

    def _is_dealt_with(self, key: str, folder: str) -> bool:
        if self._is_before and self._paths.was_warned(key, self._started):
            return True
        if not self._is_before and self._paths.was_shown(error_note_key(key)):
            return True
        try:
            dismissed_at = os.path.getmtime(self._paths.dismissal(key, self._event.name, folder))
            indexed_at = os.path.getmtime(os.path.join(self._home, "triggers"))
        except OSError:
            return False
        return dismissed_at >= max(indexed_at, self._started - _DISMISSAL_SECONDS)

    def _has_moved(self) -> bool:
        """Whether the agent has left the folder that its server was last told of."""
        try:
            with open(os.path.join(self._paths.session, "folder"), "rb") as stream:
                reported = os.fsdecode(stream.read())
        except OSError:
            return False
        return not self._event.subagent and reported != os.path.realpath(self._event.folder)


def _only_reads_journal(words: list[str]) -> bool:
    command = next((word for word in words[1:] if word != "--json"), "")
    return words[0] == "gitjournal" and command in _READING_COMMANDS


def _named_journal(options: list[str], folder: str) -> str | None:
    named = os.environ.get("GITJOURNAL_TEAM", "").strip()
    for option, following in zip(options, [*options[1:], ""], strict=False):
        if option.partition("=")[0] == "--team":
            named = option.partition("=")[2] or following
    return os.path.realpath(os.path.join(folder, os.path.expanduser(named))) if named else None
